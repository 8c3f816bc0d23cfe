"""The tree after subtree raising. Only what moved, and what lies above that, is rebuilt."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtree_fp._engine import Divider, Flat, Part, Raising, Terms, describe_groups
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import UNSEEN
from dtree_fp.scores.statistic import class_weights
from dtree_fp.tree.nodes import Leaf, Node, Tree
from dtree_fp.tree.protocols import Split
from dtree_fp.tree.splits import Missing, Shares, answers_unseen
from dtree_fp.tree.walks import with_children


class _Visit(NamedTuple):
    place: int | None  # None for the leaf of a category that the node above had not seen
    subtree: Tree | None  # what stood there before raising
    rows: Part
    has_moved: bool  # it or an ancestor, so that it has other rows than before


class _Recounted(NamedTuple):
    rows: Part
    split: Split | None = None  # None for a leaf
    missing: Missing = None


class _Above(NamedTuple):
    node: Node


def _with_new_categories(divider: Divider, split: Split, rows: Part) -> Split:
    if not answers_unseen(split):
        return split
    unseen = rows.row[divider.branches(split, rows.row) == UNSEEN]
    if not len(unseen):
        return split
    column, codes = divider.column(split)
    new = (column.levels[code] for code in np.unique(codes[unseen]))
    return attrs.evolve(split, values=[*split.groups, *zip(new)])


def _descendant(subtree: Tree, flat: Flat, top: int, node: int) -> Tree:
    """The part of `subtree`, which is the flat tree's node `top`, that is its `node`."""
    path = []
    while node != top:
        path.append(node - flat.first_child[flat.parent[node]])
        node = flat.parent[node]
    for child in reversed(path):
        subtree = subtree.children[child]
    return subtree


def _parts(
    pruned: Tree, flat: Flat, raising: Raising, data: Dataset
) -> Iterator[Tree | _Above | _Recounted]:
    """The new tree from the top down, with the subtrees that stay as they are in one piece."""
    divider, standing = Divider(data), raising.standing
    holds_a_move = flat.summed_upwards(standing != np.arange(len(standing))) > 0
    pending = [_Visit(0, pruned, Part.whole(data).some(np.flatnonzero(data.weights)), False)]
    while pending:
        place, subtree, rows, has_moved = pending.pop()
        if place is None or subtree is None:
            yield _Recounted(rows)
            continue
        if not len(rows.row):  # a branch that training never took
            yield subtree
            continue
        index = standing[place]
        node, has_moved = _descendant(subtree, flat, place, index), has_moved or index != place
        if isinstance(node, Leaf) or not (has_moved or holds_a_move[place]):
            yield _Recounted(rows) if has_moved else node
            continue
        if has_moved:
            split = _with_new_categories(divider, node.split, rows)
            policy = "fractional" if isinstance(node.missing, Shares) else node.missing
            divided, missing = divider.divide(split, policy, rows)
            yield _Recounted(rows, split, missing)
        else:
            divided = divider.divide(node.split, node.missing, rows)[0]
            yield _Above(node)
        first, children = flat.first_child[index], node.children
        for branch, part in reversed(list(enumerate(divided))):
            if branch < len(children):
                pending.append(_Visit(first + branch, children[branch], part, has_moved))
            else:
                pending.append(_Visit(None, None, part, has_moved))


def raised_tree(pruned: Tree, flat: Flat, raising: Raising, data: Dataset) -> Tree:
    """`pruned`, which is `flat` with its collapses made, once the raised nodes have moved up."""
    parts, schema = list(_parts(pruned, flat, raising, data)), flat.schema
    groups = [part.rows for part in parts if isinstance(part, _Recounted)]
    if not groups:
        return pruned
    rows, size = (
        Part._make(map(np.concatenate, zip(*groups))),
        np.array([len(g.row) for g in groups]),
    )
    terms = Terms.of(class_weights, data)
    described = describe_groups(terms, rows, size.cumsum() - size, size, schema)
    made: list[Tree] = []
    for part in reversed(parts):
        if isinstance(part, _Above):
            made.append(with_children(part.node, tuple(made.pop() for _ in part.node.children)))
        elif isinstance(part, _Recounted):
            value, stats = described.pop()
            if part.split is None:
                made.append(Leaf(value, stats=stats, schema=schema))
            else:
                children = tuple(made.pop() for _ in range(part.split.branches))
                own: dict[str, Any] = {"value": value, "stats": stats, "schema": schema}
                made.append(Node(part.split, children, missing=part.missing, **own))
        else:
            made.append(part)
    return made[0]

"""C4.5's pruning on pessimistic estimates of error (Quinlan, 1993)."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dtree_fp._engine import (
    MARGIN,
    RISK,
    WEIGHT,
    Divider,
    Flat,
    Part,
    Walk,
    estimated_errors,
    prune_and_raise,
)
from dtree_fp._support import Array
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.prune.folding import collapsed, with_statistics
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.records.schema import UNSEEN
from dtree_fp.records.targets import true_classes
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree
from dtree_fp.tree.routing import best_class
from dtree_fp.tree.splits import Multiway, Shares, Split
from dtree_fp.tree.walks import as_leaf, unfold, with_children


def _with_new_categories(divider: Divider, split: Split, rows: Part) -> Split:
    if not isinstance(split, Multiway):
        return split
    column, codes = divider.column(split)
    new = np.unique(codes[rows.row[divider.branches(split, rows.row) == UNSEEN]])
    return Multiway(split.feature, [*split.values, *(column.levels[code] for code in new)])


def _raised(
    tree: Tree, flat: Flat, data: Dataset, truth: Array, standing: Array, is_leaf: Array
) -> Tree:
    """The tree with the nodes that stand at each place; those that moved up are counted afresh."""
    divider, schema, nodes = Divider(data), flat.schema, [tree] * len(standing)
    first_child = flat.first_child.tolist()
    for index, first in enumerate(first_child):
        nodes[first : first + len(nodes[index].children)] = nodes[index].children
    moved = standing != np.arange(len(standing))
    needs_rows = (flat.summed_upwards(moved) > 0).tolist()

    def counted(rows: Part) -> dict[str, Any]:
        sums = np.bincount(truth.take(rows.row), rows.weight, len(schema.classes))
        weight = sums.sum()
        label = best_class(sums[None] / (weight or 1))[0]
        stats = Stats(rows.share.sum(), weight, weight - sums[label], sums.tolist())
        return {"value": schema.classes[label], "stats": stats, "schema": schema}

    def step(seed: tuple[int | None, Part, bool]) -> Any:
        place, rows, afresh = seed
        if place is None:
            return Leaf(**counted(rows))
        index, afresh = standing[place], afresh or moved[place]
        node = nodes[index]
        if is_leaf[index] or isinstance(node, Leaf):
            return Leaf(**counted(rows)) if afresh else as_leaf(node)
        places = range(first_child[index], first_child[index] + len(node.children))
        if not afresh:
            parts = (
                divider.divide(node.split, node.missing, rows)[0]
                if needs_rows[index]
                else [rows] * len(places)
            )
            return partial(with_children, node), [
                (p, part, False) for p, part in zip(places, parts)
            ]
        split = _with_new_categories(divider, node.split, rows)
        policy = "fractional" if isinstance(node.missing, Shares) else node.missing
        parts, missing = divider.divide(split, policy, rows)
        seeds = [
            (places[b] if b < len(places) else None, part, True) for b, part in enumerate(parts)
        ]
        return partial(Node, split, missing=missing, **counted(rows)), seeds

    return unfold((0, Part.whole(data).some(np.flatnonzero(data.weights)), False), step)


def _unraised(flat: Flat, confidence: float, z: float) -> Array:
    """The nodes to collapse."""
    pairs = flat.stats[:, [WEIGHT, RISK]].tolist()
    own = [estimated_errors(weight, errors, confidence, z) for weight, errors in pairs]
    marked, below, parent = flat.branches == 0, [0.0] * len(own), flat.parent.tolist()
    for node in reversed(range(len(own))):
        marked[node] |= own[node] <= below[node] + MARGIN
        below[parent[node]] += own[node] if marked[node] else below[node]
    return np.asarray(marked)


def pessimistic(
    tree: Tree, confidence: float = 0.25, *, data: Sequence[Record] | None = None
) -> Tree:
    """Collapse each subtree whose estimated errors are not below a leaf's by more than 0.1.

    A lower `confidence` prunes more. Given the training `data`, a node's heaviest child may also
    take its place. Weights are read as counts of rows.

    >>> len(dt.leaves(dt.prune.pessimistic(dt.id3(melons), data=melons)))
    4
    """
    from statistics import NormalDist

    if not isinstance(confidence, float) or not 0 < confidence <= 0.5:
        raise ValueError(
            f"confidence must be above 0 and at most 0.5, not {confidence!r:.60}. "
            "The training rows go in data=."
        )
    flat, z = with_statistics(tree), -NormalDist().inv_cdf(confidence)
    if not flat.schema.classes or flat.schema.loss or (flat.schema.sums and data is not None):
        raise ValueError(
            "Pessimistic pruning counts misclassified rows, so it needs a tree of classes with no "
            "loss matrix (and, to raise subtrees, no other sums). Use dt.prune.cost_complexity."
        )
    if data is None:
        return collapsed(tree, _unraised(flat, confidence, z))
    data = weighted_as_trained(flat.schema, as_dataset(data))
    truth, weight = true_classes(flat.schema, data), flat.stats[0, WEIGHT]
    if (truth < 0).any() or not math.isclose(data.weights.sum(), weight, rel_tol=1e-6):
        raise ValueError(
            f"Subtree raising needs the rows that the tree was grown on, which weigh {weight:g}; "
            f"these weigh {data.weights.sum():g} or have other classes. Pass the training data "
            "with the same weights, or leave data out."
        )
    if not tree.children:
        return tree
    standing, is_leaf = prune_and_raise(Walk.of(flat, data), truth, data.weights, confidence, z)
    return _raised(tree, flat, data, truth, standing, is_leaf)

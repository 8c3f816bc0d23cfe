"""The same splits, with answers from other rows."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from dtree_fp._engine import (
    Divider,
    Flat,
    Part,
    Terms,
    describe_groups,
    flat_of,
    tree_schema,
    walk_of,
    with_weight,
)
from dtree_fp._support import Array
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.builders.design_matrix import check_unbinned
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.relabelled_costs import with_more_classes
from dtree_fp.records.schema import Schema
from dtree_fp.records.targets import labelled_rows, with_new_classes
from dtree_fp.scores.statistic import Statistic, class_weights, moments, numeric_targets
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree, check_tree
from dtree_fp.tree.protocols import predicted
from dtree_fp.tree.walks import fold


def with_classes_of(schema: Schema, data: Dataset) -> Dataset:
    """Rows that are weighed as in a tree's training, with its classes and then any new ones."""
    labels, codes = with_new_classes(schema, data)
    known = with_more_classes(schema, labels)
    target = attrs.evolve(known.target, name=data.schema.target.name)
    own = attrs.evolve(data.schema, target=target, class_weight=known.class_weight)
    return Dataset.from_columns(
        own, data.features, codes.astype(np.int32), data.weights, data.extras, data.shares
    )


def plain_statistic(schema: Schema) -> Statistic | None:
    """The built-in statistic that a tree with this schema keeps, or None for a user's own."""
    if not schema.sums:
        return class_weights if schema.classes else moments
    return moments if schema.estimates_target and len(schema.sums) == 1 else None


def _refitted(old: Any, divider: Divider, part: Part) -> tuple[Any, float]:
    """A leaf model fitted to some rows, and its squared error on them."""
    check_unbinned(divider.data, old.features)
    targets = numeric_targets(divider.data)[part.row]
    model = old.refit(divider.given(old, part.row), targets, part.weight)
    errors = predicted(model, divider.given(model, part.row), len(targets)) - targets
    return model, float(part.weight @ errors**2)


def _merged(part: Part) -> Part:
    """With each row once, however many of its shares have landed below a node."""
    row, index = np.unique(part.row, return_inverse=True)
    return Part(row, np.bincount(index, part.weight), np.bincount(index, part.share))


def _rows_by_node(flat: Flat, data: Dataset) -> tuple[Part, Array, Array]:
    """The rows, and in the order of `subtrees`, where each node's begin and how many they are."""
    row, node, share = walk_of(flat, data).all_landings()
    place = flat.preorder.argsort()
    order = np.flatnonzero(data.weights[row] * share)
    order = order[place[node[order]].argsort(kind="stable")]
    row, node, share = row[order], node[order], share[order]
    landed = np.bincount(node, minlength=len(place))
    size = flat.summed_upwards(landed).astype(np.int64)[flat.preorder]
    first = landed[flat.preorder].cumsum() - landed[flat.preorder]
    fraction = share if data.shares is None else share * data.shares[row]
    return Part(row, data.weights[row] * share, fraction), first, size


def _described(
    flat: Flat,
    data: Dataset,
    terms: Terms,
    schema: Schema,
    answer: Callable[[Dataset], tuple[Any, float]] | None,
) -> list[tuple[Any, Stats]]:
    """Each node's answer and statistics, in the order of `subtrees`."""
    rows, first, size = _rows_by_node(flat, data)
    reached = iter(describe_groups(terms, rows, first[size > 0], size[size > 0], schema))
    parents, divider = flat.preorder.argsort()[flat.parent[flat.preorder]].tolist(), Divider(data)
    found: list[tuple[Any, Stats]] = []
    for place, count in enumerate(size.tolist()):
        if not count:
            value, above = found[parents[place]]
            found.append((value, above.unreached(len(schema.classes))))
            continue
        value, stats = next(reached)
        model = None if flat.models is None else flat.models[flat.preorder[place]]
        if answer or (hasattr(model, "refit") and not schema.classes):
            part = _merged(rows.some(first[place] + np.arange(count)))
            value, risk = answer(part.of(data)) if answer else _refitted(model, divider, part)
            stats = attrs.evolve(stats, risk=risk)
        found.append((value, stats))
    return found


def refit(
    tree: Tree,
    data: Any,
    *,
    statistic: Statistic | None = None,
    answer: Callable[[Dataset], tuple[Any, float]] | None = None,
) -> Tree:
    """The tree with every answer and statistic taken from `data`: honest leaves.

    The tree's class weights and loss still apply. A node that no row reaches has 0 rows and gives
    its parent's answer. For a tree grown with a statistic of your own, pass that statistic.

    `answer` gives a node's `(value, risk)` from its rows, as in `build`. Without it, a leaf model
    that has `refit(columns, targets, weights)`, as `Linear` does, is fitted again, and any other
    gives way to the statistic's answer.

    >>> first, second = dt.train_test_split(penguins, test=0.5)
    >>> dt.refit(dt.grow(first, dt.gini_gain, max_depth=2), second).stats.rows
    172.0
    """
    flat = flat_of(check_tree(tree))
    statistic = statistic or plain_statistic(flat.schema)
    if statistic is None:
        raise ValueError(f"The tree keeps the sums {flat.schema.sums}. Pass its statistic=.")
    rows, loss = labelled_rows(flat.schema, data), None
    if statistic.predicts_classes and flat.schema.classes:
        rows = weighted_as_trained(flat.schema, rows)
        rows = with_classes_of(flat.schema, with_weight(rows))
        loss = with_more_classes(flat.schema, rows.schema.classes).loss
    else:
        rows = with_weight(rows)
    terms = Terms.of(statistic, rows)
    schema = attrs.evolve(
        tree_schema(rows.schema, terms.layout, loss, flat.schema.missing),
        # A tree written by hand lists its features as it meets them, which is no array's order.
        features=flat.schema.features if flat.knows_column_order else (),
        notation=flat.schema.notation,
    )
    found = _described(flat, rows, terms, schema, answer)

    def fields() -> dict[str, Any]:
        value, stats = found.pop()
        return {"value": value, "stats": stats, "schema": schema}

    def inner(old: Node, children: tuple[Tree, ...]) -> Tree:
        return Node(old.split, children, missing=old.missing, **fields())

    return fold(tree, lambda _: Leaf(**fields()), inner)

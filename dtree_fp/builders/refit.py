"""The same splits, with answers from other rows."""

from typing import Any

import attrs
import numpy as np

from dtree_fp._engine import (
    Flat,
    Part,
    Terms,
    Walk,
    describe_groups,
    flat_of,
    tree_schema,
    with_weight,
)
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.records.costs import with_more_classes
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import Schema
from dtree_fp.records.targets import labelled_rows, with_new_classes
from dtree_fp.scores.statistic import Statistic, class_weights, moments
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree, check_tree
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


def _unreached(parent: tuple[Any, Stats], classes: int) -> tuple[Any, Stats]:
    """A node of no weight, whose class weights are the probabilities that it gives."""
    value, above = parent
    shares = [weight / (above.weight or 1) for weight in above.sums[:classes]]
    return value, Stats(0, 0, 0, [*shares, *[0.0] * (len(above.sums) - classes)])


def _described(flat: Flat, data: Dataset, terms: Terms, schema: Schema) -> list[tuple[Any, Stats]]:
    """Each node's answer and statistics, in the order of `subtrees`."""
    # In that order, the rows under any node lie together.
    row, node, share = Walk.of(flat, data).all_landings()
    place = flat.preorder.argsort()
    order = np.flatnonzero(data.weights[row] * share)
    order = order[place[node[order]].argsort(kind="stable")]
    row, node, share = row[order], node[order], share[order]
    landed = np.bincount(node, minlength=len(place))
    size = flat.summed_upwards(landed).astype(np.int64)[flat.preorder]
    first = landed[flat.preorder].cumsum() - landed[flat.preorder]
    fraction = share if data.shares is None else share * data.shares[row]
    rows = Part(row, data.weights[row] * share, fraction)
    reached = iter(describe_groups(terms, rows, first[size > 0], size[size > 0], schema))

    found: list[tuple[Any, Stats]] = []
    for count, parent in zip(size.tolist(), place[flat.parent[flat.preorder]].tolist()):
        found.append(next(reached) if count else _unreached(found[parent], len(schema.classes)))
    return found


def refit(tree: Tree, data: Any, *, statistic: Statistic | None = None) -> Tree:
    """The tree with every answer and statistic taken from `data`: honest leaves.

    The tree's class weights and loss still apply. A node that no row reaches has 0 rows and gives
    its parent's answer. For a tree grown with a statistic of your own, pass that statistic.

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
        tree_schema(rows.schema, terms.layout, loss),
        features=flat.schema.features,
        notation=flat.schema.notation,
    )
    found = _described(flat, rows, terms, schema)

    def fields() -> dict[str, Any]:
        value, stats = found.pop()
        return {"value": value, "stats": stats, "schema": schema}

    def inner(old: Node, children: tuple[Tree, ...]) -> Tree:
        return Node(old.split, children, missing=old.missing, **fields())

    return fold(tree, lambda _: Leaf(**fields()), inner)

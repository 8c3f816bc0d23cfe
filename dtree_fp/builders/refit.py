"""The same splits, with answers from other rows."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from dtree_fp._engine import Rows, Terms, Walk, describe_groups, flat_of, tree_schema
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.records.schema import Schema
from dtree_fp.records.targets import with_new_classes
from dtree_fp.scores.statistic import Statistic, class_weights, moments
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree, check_tree
from dtree_fp.tree.walks import fold

_TRACE = 2.0**-600  # class weights this small keep their shares, and add nothing to any sum


def _with_classes_of(schema: Schema, data: Dataset) -> Dataset:
    """The rows, with a tree's classes in its order, and then any new ones."""
    labels, codes = with_new_classes(schema, data)
    if schema.loss and labels != schema.classes:
        raise ValueError(
            f"The tree's loss matrix has no row for the class {labels[-1]!r}. Drop those rows."
        )
    target = attrs.evolve(schema.target, name=data.schema.target.name, levels=labels)
    known = attrs.evolve(data.schema, target=target)
    return Dataset.from_columns(
        known, data.features, codes.astype(np.int32), data.weights, data.extras, data.shares
    )


def refit(tree: Tree, data: Sequence[Record], *, statistic: Statistic | None = None) -> Tree:
    """The tree with every answer and statistic taken from `data`: honest leaves.

    A node that no row reaches has 0 rows and gives its parent's answer. For a tree grown with a
    statistic of your own, pass that statistic.

    >>> first, second = dt.train_test_split(penguins, test=0.5)
    >>> dt.refit(dt.grow(first, dt.gini_gain, max_depth=2), second).stats.rows
    172.0
    """
    flat, data = flat_of(check_tree(tree)), as_dataset(data)
    if statistic is None:
        if flat.schema.sums not in ((), ("y",)):
            raise ValueError(f"The tree keeps the sums {flat.schema.sums}. Pass its statistic=.")
        statistic = class_weights if flat.schema.classes else moments
    data = data.take(Rows.of(data).row)
    if statistic.predicts_classes and flat.schema.classes:
        data = _with_classes_of(flat.schema, data)
    terms = Terms.of(statistic, data)
    schema = tree_schema(
        data.schema, terms.layout, flat.schema.loss if terms.layout.classes else None
    )
    schema = attrs.evolve(schema, features=flat.schema.features)

    # In the order of `subtrees`, the rows under any node lie together.
    row, node, share = Walk.of(flat, data).all_landings()
    place = flat.preorder.argsort()
    order = np.flatnonzero(data.weights[row] * share)
    order = order[place[node[order]].argsort(kind="stable")]
    row, node, share = row[order], node[order], share[order]
    landed = np.bincount(node, minlength=len(place))
    size = flat.summed_upwards(landed).astype(np.int64)[flat.preorder]
    first = landed[flat.preorder].cumsum() - landed[flat.preorder]
    rows = Rows(
        row, data.weights[row] * share, share * (1 if data.shares is None else data.shares[row])
    )
    reached = iter(describe_groups(terms, rows, first[size > 0], size[size > 0], schema))

    found: list[tuple[Any, Stats]] = []
    for count, parent in zip(size.tolist(), place[flat.parent[flat.preorder]].tolist()):
        if count:
            found.append(next(reached))
        else:
            value, above = found[parent]
            scale = _TRACE / above.weight * bool(schema.classes) if above.weight else 1
            found.append((value, Stats(0, 0, 0, [scale * amount for amount in above.sums])))

    def fields() -> dict[str, Any]:
        value, stats = found.pop()
        return {"value": value, "stats": stats, "schema": schema}

    def inner(old: Node, children: tuple[Tree, ...]) -> Tree:
        return Node(old.split, children, missing=old.missing, **fields())

    return fold(tree, lambda _: Leaf(**fields()), inner)

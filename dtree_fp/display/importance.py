"""How much each feature's splits reduce impurity."""

import math
from collections.abc import Callable, Hashable
from functools import cache

import numpy as np
from toolz import partition_all

from dtree_fp._support import Array
from dtree_fp.records.schema import Schema
from dtree_fp.tree.nodes import Node, Tree, check_tree, subtrees
from dtree_fp.tree.protocols import is_model
from dtree_fp.tree.walks import fold
from dtree_fp.tree.whole_schema import schema_of

_BATCH_CELLS = 1 << 18  # class shares held at a time


def importances(
    tree: Tree, *, impurity: Callable[[Array], Array] | None = None
) -> dict[str, float]:
    """Each feature's share of the decrease in impurity, in column order; all 0 if there is none.

    A tree does not remember its criterion. For classes the measure is Gini's, or `impurity`, a
    function of `p[class, node]` as `decrease` takes. For numbers it is the nodes' risk, which is
    the squared error unless the statistic has its own. Splits written by hand count for nothing.
    A split on several features gives each an equal part. A tree with leaf models is refused.

    >>> shares = dt.importances(dt.id3(melons))
    >>> max(shares, key=shares.get), round(shares["纹理"], 3), shares["敲声"]
    ('纹理', 0.444, 0.0)
    """
    schema = schema_of(check_tree(tree))
    if impurity and not schema.classes:
        raise ValueError("impurity= is a function of class shares, but the tree predicts numbers.")
    parts = list(subtrees(tree))
    if any(is_model(part.value) and part.value.features for part in parts):
        raise ValueError(
            "This tree has leaf models, and importances would overlook the features in their "
            "formulas. Shuffle a column of held-out rows, and see how much dt.evaluate worsens."
        )
    if tree.children and not any(part.stats for part in parts):
        raise ValueError("Importances need training statistics, which only a grown tree has.")
    if schema.classes:
        costs = _weighted_impurities(parts, schema.classes, impurity or _gini)
    else:
        costs = [part.stats.risk if part.stats else math.nan for part in parts]
    gains = dict.fromkeys((column.name for column in schema.features), 0.0)

    def credit(node: Node, below: tuple[float, ...]) -> float:
        own = costs.pop()  # a fold visits the subtrees in reverse
        gain = own - sum(below)  # NaN beside a part that has no statistics
        # A split that gains nothing must not be blown up from rounding noise to 100%.
        if gain > 1e-12 * abs(own):
            for name in node.split.features:
                gains[name] += gain / len(node.split.features)
        return own

    fold(tree, lambda _: costs.pop(), credit)
    total = sum(gains.values()) or 1.0
    return {name: gain / total for name, gain in gains.items()}


def _gini(shares: Array) -> Array:
    return np.asarray((shares * (1 - shares)).sum(axis=0))


def _weighted_impurities(
    parts: list[Tree], labels: tuple[Hashable, ...], impurity: Callable[[Array], Array]
) -> list[float]:
    """Each part's impurity times its weight, or NaN where it has no statistics."""
    position = {label: code for code, label in enumerate(labels)}

    @cache
    def codes_of(schema: Schema) -> Array:
        return np.array([position[label] for label in schema.classes], np.intp)

    costs = np.full(len(parts), np.nan)
    grown = ((index, part, stats) for index, part in enumerate(parts) if (stats := part.stats))
    for batch in partition_all(max(_BATCH_CELLS // len(labels), 1), grown):
        weights = np.zeros((len(batch), len(labels)))
        for row, (_, part, stats) in zip(weights, batch):
            if part.schema:
                codes = codes_of(part.schema)
                row[codes] = stats.sums[: len(codes)]
            if not row.any():  # without class weights, a part is sure of its answer
                row[position[part.value]] = 1
        measured = np.asarray(impurity(weights.T / weights.sum(axis=1)))
        if measured.shape != (len(batch),) or not np.isfinite(measured).all():
            raise ValueError(
                "impurity must give one finite number for each node. Sum with axis=0, and use "
                "dt.xlogx for p log p."
            )
        places, totals = zip(*((index, stats.weight) for index, _, stats in batch))
        costs[list(places)] = measured * totals
    return list(costs.tolist())

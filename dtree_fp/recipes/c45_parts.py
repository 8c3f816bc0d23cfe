"""C4.5's rules for choosing a split, as Weka's J48 has them, from public parts."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.dataset import as_dataset
from dtree_fp.records.record import Record
from dtree_fp.scores.batch import Splits
from dtree_fp.scores.classics import divide, information_gain, split_information
from dtree_fp.scores.score import score, veto
from dtree_fp.scores.selection import Finalists, Selection
from dtree_fp.tree.nodes import Node, Tree
from dtree_fp.tree.splits import Threshold
from dtree_fp.tree.walks import fold, with_children

_SLACK = 1e-6  # J48's, in every comparison
_split_information = score(split_information)


def _too_small(least: float, s: Splits) -> Array:
    """Two branches must weigh `least`; for a number, up to 25 in a large node."""
    side = 0.1 * s.sizes.sum(axis=0) / s.children.shape[1]
    needed = np.where(s.categorical | (side <= least + _SLACK), least, np.minimum(side, 25))
    return np.asarray((s.sizes > needed - _SLACK).sum(axis=0) < 2)


def _gain_ratio_if_average(rows: int, finalists: Finalists) -> Array:
    numeric = finalists.levels == 0
    gain = finalists.score - numeric * np.log2(np.maximum(finalists.cuts, 1)) / finalists.weight
    valid = gain > np.where(numeric, _SLACK, -np.inf)
    many_valued = finalists.levels >= 0.3 * rows - _SLACK
    averaged = valid & (~many_valued | many_valued.all(axis=0))
    average = np.where(averaged, gain, 0).sum(axis=0) / averaged.sum(axis=0)
    ratio = divide(gain, finalists.rescore(_split_information))
    return np.where(valid & (gain >= average - 1e-3) & (ratio > _SLACK), ratio, -np.inf)


def c45_selection(rows: int, *, min_weight: float = 2) -> Selection:
    """J48's choice of split, for a training set of this many rows.

    Gain picks each cut and pays for the number of cuts tried; then gain ratio picks among the
    features of at least average gain.

    >>> dt.grow(melons, dt.c45_selection(17), categories="multiway").split.feature
    '纹理'
    """
    gain = veto(information_gain, when=partial(_too_small, min_weight))
    return Selection(gain, partial(_gain_ratio_if_average, rows), tolerance=_SLACK)


def snap_thresholds(tree: Tree, data: Sequence[Record]) -> Tree:
    """Move each threshold down to the nearest value in `data`, so that it reads as a real one.

    >>> dt.snap_thresholds(dt.grow(penguins, dt.gini_gain), penguins).split
    Threshold(feature='flipper_length_mm', at=206.0)
    """
    data = as_dataset(data)
    columns = {c.name: (c, values) for c, values in zip(data.schema.features, data.features)}
    seen: dict[str, Any] = {}

    def snapped(node: Node, children: tuple[Tree, ...]) -> Tree:
        split = node.split
        if (
            not isinstance(split, Threshold)
            or split.at == np.inf
            or columns[split.feature][0].floors
        ):
            return with_children(node, children)
        column, values = columns[split.feature]
        if column.name not in seen:
            seen[column.name] = (
                np.unique(values[(data.weights > 0) & (values == values)]).astype(float).data
            )
        values, at = seen[column.name], column.to_number(split.at)
        below = bisect_right(values, at)
        if 0 < below < len(values) and values[0] > -np.inf:
            # A value that is the midpoint in decimals can lie a rounding error above it in binary.
            below += values[below] - at <= min(4 * math.ulp(at), 1e-9 * (at - values[below - 1]))
        if not below or values[below - 1] == -np.inf:
            return with_children(node, children)
        moved = Threshold(column.name, column.from_number(values[below - 1]))
        return with_children(node, children, moved)

    return fold(tree, lambda leaf: leaf, snapped)

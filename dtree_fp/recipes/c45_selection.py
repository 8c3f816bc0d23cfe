"""C4.5's rules for choosing a split, as Weka's J48 has them."""

from functools import partial
from typing import Any

import numpy as np

import dtree_fp as dt

_SLACK = 1e-6  # J48's, in every comparison


def _split_information(s: dt.Splits) -> Any:
    """The entropy of the branches' weights, with the missing rows as one more branch."""
    known = s.known_share
    return -dt.xlogx(s.sizes * (known / s.sizes.sum(axis=0))).sum(axis=0) - dt.xlogx(1 - known)


def _too_small(least: float, row_weight: float, s: dt.Splits) -> Any:
    """Two branches must weigh `least`; for a number, up to 25 in a large node."""
    sizes = s.sizes if row_weight == 1 else s.sizes / row_weight
    side = 0.1 * sizes.sum(axis=0) / s.children.shape[1]
    needed = np.where(s.categorical | (side <= least + _SLACK), least, np.minimum(side, 25))
    return (sizes > needed - _SLACK).sum(axis=0) < 2


def _gain_ratio_if_average(rows: float, row_weight: float, finalists: dt.Finalists) -> Any:
    numeric = finalists.levels == 0
    cost_of_cuts = numeric * np.log2(np.maximum(finalists.cuts, 1))
    gain = finalists.score - cost_of_cuts / (finalists.weight / row_weight)
    valid = gain > np.where(numeric, _SLACK, -np.inf)
    many_valued = finalists.levels >= 0.3 * rows - _SLACK
    averaged = valid & (~many_valued | many_valued.all(axis=0))
    average = np.where(averaged, gain, 0).sum(axis=0) / averaged.sum(axis=0)
    ratio = dt.divide(gain, finalists.rescore(_SPLIT_INFORMATION))
    return np.where(valid & (gain >= average - 1e-3) & (ratio > _SLACK), ratio, -np.inf)


_SPLIT_INFORMATION = dt.score(_split_information)


def c45_selection(rows: float, *, min_weight: float = 2, row_weight: float = 1) -> dt.Selection:
    """J48's choice of split, for a training set of this many rows.

    Gain picks each cut and pays for the number of cuts tried; then gain ratio picks among the
    features of at least average gain. These rules count rows by weight, and `row_weight` is the
    weight that counts as one.

    >>> dt.grow(melons, dt.c45_selection(17), categories="multiway").split.feature
    '纹理'
    """
    if not 0 < row_weight < np.inf:
        raise ValueError(f"row_weight must be a number above 0, not {row_weight!r}.")
    gain = dt.veto(dt.information_gain, when=partial(_too_small, min_weight, row_weight))
    return dt.Selection(gain, partial(_gain_ratio_if_average, rows, row_weight), tolerance=_SLACK)

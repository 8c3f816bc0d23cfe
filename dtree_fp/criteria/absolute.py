"""Absolute error, which no fixed sums can give."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

import dtree_fp as dt
from dtree_fp.criteria._parts import Array
from dtree_fp.criteria.medians import absolute_errors, median

_BATCH = 20_000  # rows times features; small nodes have all their features searched at once


class _Cuts(NamedTuple):
    """A feature's rows as missing, known in order, and missing again, so every side is a stretch.

    `edges[:, cut]` is where the left side starts, where the right one starts, and where it ends.
    """

    feature: str
    rows: Array
    edges: Array


def _targets(rows: dt.Dataset) -> Array:
    return rows.column(rows.schema.target.name).astype(np.float64)


def _answer(rows: dt.Dataset) -> tuple[float, float]:
    y = _targets(rows)
    middle = median(y, rows.weights)
    return middle, float((np.abs(y - middle) * rows.weights).sum())


def _ordered(column: dt.Column, x: Array, y: Array, weight: Array) -> Array:
    """A feature as numbers, with NaN for missing. Categories go in order of their medians."""
    if column.kind != "category":
        return np.where(x < 0, np.nan, x) if column.is_coded else x
    codes, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    groups = np.split(x.argsort(), counts.cumsum()[:-1])
    places = np.argsort([median(y[g], weight[g]) for g in groups], kind="stable").argsort()
    return np.where(codes < 0, np.nan, places)[level]


def _cuts(feature: str, x: Array, min_leaf: int) -> _Cuts:
    order, count = x.argsort(), len(x)
    gaps = int(np.isnan(x).sum())
    x = x[order]
    at = gaps + 1 + np.flatnonzero(x[1:] > x[:-1])
    start = np.zeros_like(at)
    if gaps:  # each cut with the missing rows on the right, then on the left; then they alone
        at, start = np.append(at.repeat(2), count), np.append(np.tile([gaps, 0], len(at)), gaps)
    edges = np.array([start, at, start + count])
    large = np.diff(edges, axis=0).min(axis=0) >= max(min_leaf, 1)
    return _Cuts(feature, np.concatenate([order[count - gaps :], order]), edges[:, large])


def _errors(every: list[_Cuts], y: Array, weight: Array) -> Iterator[Array]:
    """The error that is left after each cut of each feature."""
    values, rank = np.unique(y, return_inverse=True)
    step = max(1, _BATCH // len(y))
    for first in range(0, len(every), step):
        batch = every[first : first + step]
        offsets = np.cumsum([0, *(len(cuts.rows) for cuts in batch)])
        rows = np.concatenate([cuts.rows for cuts in batch])
        edges = np.hstack([cuts.edges + offset for cuts, offset in zip(batch, offsets)])
        sides = absolute_errors(
            values, rank[rows], weight[rows], edges[:2].ravel(), edges[1:].ravel()
        )
        ends = np.cumsum([cuts.edges.shape[1] for cuts in batch])
        yield from np.split(sides.reshape(2, -1).sum(axis=0), ends[:-1])


def _choose(min_split: int, min_leaf: int, rows: dt.Dataset) -> dt.Choice | None:
    middle, error = _answer(rows)
    if not error or len(rows) < min_split:
        return None
    y = _targets(rows) - middle  # or a large offset would drown the differences
    every = [
        cuts
        for column, x in zip(rows.schema.features, rows.features)
        if (cuts := _cuts(column.name, _ordered(column, x, y, rows.weights), min_leaf)).edges.size
    ]
    if not every:
        return None
    errors = list(_errors(every, y, rows.weights))
    tied = min(map(np.min, errors)) + 1e-10 * error
    cuts, found = next(pair for pair in zip(every, errors) if pair[1].min() <= tied)
    start, at, _ = cuts.edges[:, np.argmax(found <= tied)]
    left = np.zeros(len(rows), bool)
    left[cuts.rows[start:at]] = True
    # The split that separates the two sides, for any kind of column, with its way for missing rows.
    sides = rows.select(cuts.feature).with_columns({rows.schema.target.name: left})
    return dt.greedy(dt.gini_gain)(sides)


def absolute_error(
    data: Sequence[dt.Record],
    *,
    max_depth: int | None = None,
    min_split: int = 2,
    min_leaf: int = 1,
) -> dt.Tree:
    """A tree of weighted medians, split to lower `sum(weight * |y - median|)`, which is its risk.

    As scikit-learn's "absolute_error", in n log n for each feature and node. Missing rows are
    tried on either side. Categories are cut in order of their medians, which can miss the best
    subset.

    >>> data = dt.from_arrays([[1], [2], [3], [4]], [0, 10, 11, 30])
    >>> dt.to_dict(dt.criteria.absolute_error(data, max_depth=1))
    {'x0': {'<= 3.5': 10.0, '> 3.5': 30.0}}
    """
    # A lone leaf, to have the target and the sizes checked as they are everywhere else.
    dt.grow(data, dt.variance_reduction, max_depth=0, min_split=min_split, min_leaf=min_leaf)
    choose = partial(_choose, min_split, min_leaf)
    return dt.build(data, choose, max_depth=max_depth, statistic=dt.moments, answer=_answer)

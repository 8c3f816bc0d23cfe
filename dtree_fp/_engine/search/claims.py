"""What the engine may assume of an impurity. Each claim is tested on the function itself."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from dtree_fp._support import Array, read_only
from dtree_fp.scores.checks import check_concave, ignores_class_names
from dtree_fp.scores.score import Decrease, Score
from dtree_fp.scores.statistic import Layout, Sums, class_weights

_SAMPLE = 64  # rows that a claim is tested on


class Claims(NamedTuple):
    scale: float = math.nan  # of the score, if it is the same in every node
    compact: bool = False  # absent classes can be left out
    prefixes_suffice: bool = False  # the best subset of levels is a prefix, in order of mean
    least_impurity: float = math.nan  # of any row alone, which the bounds need


def claims_of(score: Score, layout: Layout, rows: Callable[[], Array]) -> Claims:
    """`rows()` is `[entry, row]`: the terms of the rows, or the means of groups of them."""
    if not isinstance(score, Decrease):
        if not layout.only_classes:
            return Claims()
        scale = float(score.scale(Sums(np.ones((layout.classes, 1)), layout)))
        return Claims(scale if math.isfinite(scale) else 0.0)
    if not (layout.only_classes or score.statistic.centred):
        return _of_rows(score, layout, rows()) if score.concave else Claims()
    # These tests read no data, so they can be remembered for as long as the function, which may
    # read a setting of its own, gives the same at a few points.
    signature = score.of_means(_probes(layout), layout).tobytes()
    test = _of_function if _is_hashable(score.impurity) else _of_function.__wrapped__
    return test(score.impurity, score.concave, layout, signature)


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


@lru_cache(maxsize=32)
def _probes(layout: Layout) -> Array:
    means = np.arange(1.0, 2 * layout.width + 1).reshape(2, -1).T ** 2
    if layout.only_classes:
        return read_only(np.divide(means, means.sum(axis=0), order="C"))
    means[0], means[-1] = 1, 2 * (means**2).sum(axis=0)
    return read_only(means.copy())


@lru_cache(maxsize=64)
def _of_function(
    impurity: Callable[[Any], Any], concave: bool, layout: Layout, _signature: bytes
) -> Claims:
    score = Decrease(impurity, concave, class_weights)  # the layout says all that tests need
    return (_of_class_impurity if layout.only_classes else _of_centred_impurity)(score, layout)


def _of_class_impurity(score: Decrease, layout: Layout) -> Claims:
    scale = float(score.scale(Sums(np.ones((layout.classes, 1)), layout)))
    if score.concave:
        check_concave(score, layout, None)
    compact = layout.classes > 2 and ignores_class_names(score, layout.classes)
    if not score.concave:
        return Claims(scale, compact)
    corners = 2 if compact else layout.classes
    return Claims(scale, compact, True, _least(score.of_sums(np.eye(corners), Layout(corners))))


def _of_centred_impurity(score: Decrease, layout: Layout) -> Claims:
    if not score.concave:
        return Claims()
    deviations = np.random.default_rng(0).normal(size=(layout.width - 2, _SAMPLE))
    rows = np.vstack([np.ones(_SAMPLE), deviations, (deviations**2).sum(axis=0)])
    check_concave(score, layout, rows)
    # Centring moves the rows at every node, so only a constant 0 carries over.
    alone, mixed = score.of_sums(rows, layout), score.of_sums(rows.sum(1, keepdims=True), layout)
    least = 0.0 if np.abs(alone).max() <= 1e-10 * abs(mixed[0]) else math.nan
    return Claims(prefixes_suffice=_is_linear_in_squares(score, layout), least_impurity=least)


def _is_linear_in_squares(score: Decrease, layout: Layout) -> bool:
    means = np.full((layout.width, 3), 0.1)
    means[0], means[-1] = 1, layout.width * np.array([1, 2, 3])
    low, middle, high = score.of_sums(means, layout)
    return bool(abs(low + high - 2 * middle) <= 1e-12 * abs(middle))


def _of_rows(score: Decrease, layout: Layout, rows: Array) -> Claims:
    count = rows.shape[1]
    sample = rows[:, np.random.default_rng(0).choice(count, min(count, _SAMPLE), replace=False)]
    if (sample != sample[:, :1]).any():
        check_concave(score, layout, sample)
    return Claims(prefixes_suffice=True, least_impurity=_least(score.of_sums(rows, layout)))


def _least(impurities: Array) -> float:
    return float(impurities.min()) if np.isfinite(impurities).all() else math.nan

"""Ranks and tests of significance for a table of scores, after Demšar (2006)."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from dtree_fp._support import Array, import_extra
from dtree_fp._support.frozen_mapping import OverEntries
from dtree_fp._support.tabular import Tabular


@attrs.frozen(repr=False, eq=False)
class Ranks(Tabular, OverEntries[str, float]):
    """Each entry's mean rank, the best first. The best on every dataset has a rank of 1."""

    _entries: dict[str, float]

    def columns(self) -> dict[str, list[Any]]:
        return {"name": list(self), "mean_rank": list(self.values())}


class Friedman(NamedTuple):
    statistic: float
    p_value: float


class PairedTest(NamedTuple):
    """`difference` is the mean of the first entry's score less the second's."""

    first: str
    second: str
    difference: float
    p_value: float
    corrected_p_value: float


class PairedTests(Tabular, tuple[PairedTest, ...]):
    __slots__ = ()

    def columns(self) -> dict[str, list[Any]]:
        return {name: list(values) for name, values in zip(PairedTest._fields, zip(*self))}


def ranks_within(merits: Array) -> Array:
    """For `merits[dataset, entry]`, ranks from 1 for the highest. Tied entries share theirs."""
    own, others = merits[:, :, None], merits[:, None, :]
    tied = _is_rounding(own, others)
    return np.asarray(((others > own) & ~tied).sum(axis=2) + (tied.sum(axis=2) + 1) / 2)


def _is_rounding(one: Array, two: Array) -> Array:
    return np.asarray(np.abs(one - two) <= 1e-12 * np.maximum(np.abs(one), np.abs(two)))


def differences(one: Array, two: Array) -> Array:
    return np.where(_is_rounding(one, two), 0.0, one - two)


def _scipy() -> Any:
    return import_extra("scipy.stats", "stats")


def friedman_test(ranks: Array) -> Friedman:
    test = _scipy().friedmanchisquare
    if not np.ptp(ranks):
        return Friedman(0.0, 1.0)
    return Friedman(*map(float, test(*ranks.T)))


def signed_rank_p(gaps: Array) -> float:
    """Wilcoxon's test that differences on independent datasets centre on 0."""
    test = _scipy().wilcoxon
    return float(test(gaps).pvalue) if gaps.any() else 1.0


def resampled_t_p(gaps: Array, folds: int) -> float:
    """The t-test of Nadeau and Bengio (2003), for folds whose training rows overlap."""
    distribution = _scipy().t(len(gaps) - 1)
    variance = gaps.var(ddof=1) * (1 / len(gaps) + 1 / (folds - 1))
    if not variance:
        return float(not gaps.any())
    return float(2 * distribution.sf(abs(gaps.mean()) / variance**0.5))


def holm(p_values: Array) -> Array:
    """P-values that allow for the number of tests, by Holm's method."""
    order, corrected = p_values.argsort(), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(corrected, 1))

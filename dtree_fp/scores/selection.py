"""Choosing among the features, once a score has picked each feature's best candidate."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp.scores.batch import Splits
from dtree_fp.scores.score import (
    CriterionError,
    Score,
    as_score,
    check_same_statistic,
    name_of,
)
from dtree_fp.scores.statistic import Statistic
from dtree_fp.tree.splits import PlainSplit

ScoreLike: TypeAlias = Score | Callable[[Splits], Any]


@attrs.frozen
class Candidate:
    """A feature's best split at one node.

    `cuts` counts the feature's candidates that were not vetoed, and `levels` its categories in
    the schema. `splits` is a batch of this one candidate, with its statistics, for other scores.

    >>> best = dt.score_features(melons, dt.information_gain, categories="multiway")["纹理"]
    >>> round(best.score, 3), dt.gain_ratio(best.splits).round(3)
    (0.381, array([0.263]))
    """

    split: PlainSplit
    score: float
    cuts: int
    levels: int
    splits: Splits = attrs.field(eq=False, repr=False)


@attrs.frozen(eq=False)
class Finalists:
    """Each feature's best candidate at many nodes at once, as `[feature, node]` arrays.

    `score` is -inf where a feature has no candidate. `cuts` and `levels` are as in `Candidate`,
    and `weight` is each node's. `rescore(score)` gives another score of the same candidates.
    """

    score: Array
    cuts: Array
    levels: Array
    weight: Array
    rescore: Callable[[ScoreLike], Array]
    candidates: Callable[[], list[dict[int, Candidate]]] = attrs.field(repr=False)


@attrs.frozen(repr=False)
class Selection:
    """A score that picks each feature's candidate, and a merit that picks among the features.

    `merit` maps `Finalists` to a `[feature, node]` array. The highest wins, and -inf is a veto.
    Scores, and merits, within `tolerance` of the highest are tied. Pass it where a score goes.

    >>> def penalised(finalists):
    ...     return finalists.score - np.log2(np.maximum(finalists.cuts, 1)) / finalists.weight
    >>> dt.grow(penguins, dt.Selection(dt.information_gain, penalised)).split.feature
    'flipper_length_mm'
    """

    score: Score = attrs.field(converter=as_score)
    merit: Callable[[Finalists], Any]
    tolerance: float = attrs.field(default=0.0, kw_only=True)

    @property
    def statistic(self) -> Statistic:
        return self.score.statistic

    def __repr__(self) -> str:
        return f"{name_of(self.merit).lstrip('_')}({self.score!r})"


Criterion: TypeAlias = ScoreLike | Selection


def as_criterion(criterion: Criterion) -> Score | Selection:
    return criterion if isinstance(criterion, Selection) else as_score(criterion)


def _above_average(then: Score, finalists: Finalists) -> Array:
    valid = finalists.score > -np.inf
    scores = np.where(valid, finalists.score, 0)
    average = scores.sum(axis=0) / np.maximum(valid.sum(axis=0), 1)
    rounding = 1e-11 * np.abs(scores).max(axis=0) + 1e-14 * then.statistic.predicts_classes
    return np.where(finalists.score >= average - rounding, finalists.rescore(then), -np.inf)


def above_average(score: ScoreLike, *, then: ScoreLike) -> Selection:
    """Pick each cut by `score`, then the best by `then` among features of at least average score.

    >>> textbook_c45 = dt.above_average(dt.information_gain, then=dt.gain_ratio)
    >>> dt.grow(melons, textbook_c45, categories="multiway").split.feature
    '纹理'
    """
    first = as_score(score)
    second = as_score(then, first.statistic)
    check_same_statistic(first, second)
    return Selection(first, partial(_above_average, second))


Choose: TypeAlias = Callable[[Sequence[Candidate]], Candidate | None]


def _select(choose: Choose, finalists: Finalists) -> Array:
    merit = np.full(finalists.score.shape, -np.inf)
    for node, by_feature in enumerate(finalists.candidates()):
        winner = choose(tuple(by_feature.values())) if by_feature else None
        if winner is None:
            continue
        chosen = [feature for feature, candidate in by_feature.items() if candidate == winner]
        if not chosen:
            raise CriterionError(
                f"{name_of(choose)} returned {winner!r:.80}. It must return one of the candidates "
                "that it was given, or None for a leaf."
            )
        merit[chosen[0], node] = winner.score
    return merit


def select(score: ScoreLike, choose: Choose) -> Selection:
    """Let a plain function pick the winner, or None, from one node's candidates in column order.

    >>> def fewest_cuts(candidates):
    ...     return min(candidates, key=lambda candidate: candidate.cuts)
    >>> dt.grow(melons, dt.select(dt.gini_gain, fewest_cuts)).split.feature
    '触感'
    """
    return Selection(as_score(score), partial(_select, choose))

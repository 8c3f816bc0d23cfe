"""A criterion as it judges sums of features. One that asks which feature a sum is gets an error.

Any name that a sum was given would slip past a veto or a cost on the features within it.
"""

from functools import partial
from typing import Any, NoReturn

import attrs
from toolz import valmap

from dtree_fp._support import Array
from dtree_fp.scores.batch import Splits
from dtree_fp.scores.score import CriterionError, Decrease, Score, as_score
from dtree_fp.scores.selection import Candidate, Finalists, Selection
from dtree_fp.scores.statistic import Statistic, Sums


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise CriterionError(
        "This score asks which feature a split is on (by feature, per_feature or used), but an "
        "oblique split is on several. To keep a feature out, leave it out of the data with "
        "select. Or use plain splits: dt.greedy, or oblique=False in dt.tune."
    )


class _SplitsOfSums(Splits):
    feature: Any = property(_refuse)
    used: Any = property(_refuse)
    per_feature = _refuse

    def take(self, candidates: Any) -> Splits:
        return _of_sums(super().take(candidates))


def _of_sums(splits: Splits) -> Splits:
    batch = object.__new__(_SplitsOfSums)
    vars(batch).update(vars(splits))
    return batch


@attrs.frozen(eq=False)
class _CutOfSum:
    """What a selection sees in place of a candidate's `Threshold`."""

    at: float
    branches = 2
    feature = features = property(_refuse)


@attrs.frozen(repr=False)
class _ScoreOfSums(Score):
    score: Score
    statistic: Statistic

    @property
    def parts(self) -> tuple[Score, ...]:
        return (self.score,)

    def __call__(self, splits: Splits) -> Array:
        return self.score(_of_sums(splits))

    def scale(self, totals: Sums) -> Array | float:
        return self.score.scale(totals)

    def __repr__(self) -> str:
        return repr(self.score)


def _guarded(score: Score) -> Score:
    """An impurity never sees a feature, and the engine must still know it for one."""
    return score if isinstance(score, Decrease) else _ScoreOfSums(score, score.statistic)


def _unnamed(candidate: Any) -> Candidate:
    cut, splits = _CutOfSum(candidate.split.at), _of_sums(candidate.splits)
    nameless: Candidate = attrs.evolve(candidate, split=cut, splits=splits)
    return nameless


def _merit_of_sums(selection: Selection, finalists: Finalists) -> Any:
    def rescore(score: Any) -> Array:
        return finalists.rescore(_guarded(as_score(score, selection.statistic)))

    def candidates() -> list[dict[int, Candidate]]:
        return [valmap(_unnamed, of_node) for of_node in finalists.candidates()]

    return selection.merit(attrs.evolve(finalists, rescore=rescore, candidates=candidates))


def for_sums(criterion: Score | Selection) -> Score | Selection:
    if isinstance(criterion, Score):
        return _guarded(criterion)
    merit = partial(_merit_of_sums, criterion)
    return attrs.evolve(criterion, score=_guarded(criterion.score), merit=merit)

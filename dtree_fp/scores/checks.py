"""Catching wrong criteria: NaN, mixed candidates and false claims of concavity."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from dtree_fp._support import Array, read_only
from dtree_fp.scores.batch import Splits
from dtree_fp.scores.score import CriterionError, Decrease, Score, name_of
from dtree_fp.scores.statistic import Layout

_MIXING = (
    "{name} mixes candidates: one scores {together} in a batch but {alone} apart. A batch holds "
    "candidates of many nodes on its last axis, so never reduce over or index that axis: write "
    ".sum(axis=0) for .sum(), and s.parent for s.parent[:, :1]."
)


def _culprit(score: Score, fails: Callable[[Score], bool]) -> Score:
    """The innermost part of a combined score that shows the fault."""
    return next((_culprit(part, fails) for part in score.parts if fails(part)), score)


def refuse_nan(score: Score, splits: Splits, candidate: int) -> NoReturn:
    culprit = _culprit(score, lambda part: bool(np.isnan(part(splits)[candidate])))
    one = splits.take(candidate)
    raise CriterionError(
        f"{culprit!r} gave NaN for a split on {one.feature!r} with this [branch, class] table:\n"
        f"{one.children}\nAn absent class is exactly 0: use dt.xlogx for 0 log 0 and dt.divide "
        "for 0 / 0, or return -inf to veto the split."
    )


def _mixed(
    together: Array, apart: Callable[[list[int]], Array], scale: float
) -> dict[str, float] | None:
    """A candidate that scores otherwise in a small batch that runs backwards, or by itself."""
    finite = np.where(np.isfinite(together), together, 0)
    lowest, highest = int(finite.argmin()), finite.max()
    last, rounding = len(together) - 1, 1e-7 * max(highest, -finite[lowest]) + 1e-11 * scale
    backwards = list(dict.fromkeys([last, last // 2, 0]))
    has_the_best = finite[backwards].max() == highest  # which would hide a division by it
    for few in [backwards, [lowest]] if has_the_best else [backwards]:
        for one, alone in zip(together[few].tolist(), apart(few).tolist()):
            if not (alone == one or abs(alone - one) <= rounding):
                return {"together": one, "alone": alone}
    return None


def check_unmixed(score: Score, splits: Splits, scores: Array, scale: float) -> None:
    """A batch must score as its members do apart from it."""

    def mixed(part: Score) -> dict[str, float] | None:
        together = scores if part is score else part(splits)
        if np.isnan(together).any():  # a part may be NaN where another vetoes
            return None
        return _mixed(together, lambda few: part(splits.take(few)), scale)

    if mixed(score):
        culprit = _culprit(score, lambda part: bool(mixed(part)))
        raise CriterionError(_MIXING.format(name=repr(culprit), **mixed(culprit) or {}))


def refuse_not_concave(score: Decrease) -> NoReturn:
    may_be_rounding = score.statistic.terms and not score.statistic.centred
    raise CriterionError(
        f"{name_of(score.impurity)} was declared concave=True, but it is not: some mixture is "
        "purer than its parts on average. Leave out concave=True, and every cut will be scored."
        + " If it is a variance, rounding may be the cause: give its Statistic centred=True."
        * bool(may_be_rounding)
    )


def _mixtures(corners: Array, count: int, random: np.random.Generator) -> Array:
    """Points of the hull of `corners[entry, corner]`, many near its faces and corners."""
    shares = random.random((corners.shape[1], count)) ** random.choice([1, 3, 10, 40], count)
    shares *= random.random(shares.shape) < random.choice([1, 1, 0.5, 3 / len(shares)], count)
    shares[random.integers(len(shares), size=count), np.arange(count)] += 1e-3
    shares /= shares.sum(axis=0)
    return shares if corners.shape[0] == 0 else np.asarray(corners @ shares)


def _class_mixtures(classes: int, random: np.random.Generator) -> Array:
    return _mixtures(np.empty((0, classes)), max(64, min(1024, 200_000 // classes)), random)


def check_concave(score: Decrease, layout: Layout, rows: Array | None) -> None:
    """Spot-check Jensen's inequality on mixtures of classes, or of the given `[entry, row]`."""
    random = np.random.default_rng(0)
    points = (
        _class_mixtures(layout.classes, random) if rows is None else _mixtures(rows, 512, random)
    )
    # Short chords find local bends, and long ones find the rest.
    reach = random.choice([1, 1, 0.3, 0.05], points.shape[1])
    others = points + reach * (np.roll(points, 1, axis=1) - points)
    one, two, middle = (score.of_sums(p, layout) for p in (points, others, (points + others) / 2))
    if np.isnan(one + two + middle).any():
        return  # the search will show the real table that gives NaN, if there is one
    scale = float(np.abs(one).max())
    if found := _mixed(one, lambda few: score.of_sums(points[:, few], layout), scale):
        raise CriterionError(_MIXING.format(name=repr(score), **found))
    if ((one + two) / 2 - middle > 1e-7 * scale).any():
        refuse_not_concave(score)


def ignores_class_names(score: Decrease, classes: int) -> bool:
    """Whether an impurity stays the same when classes are reordered and absent ones dropped."""
    random = np.random.default_rng(0)
    for width in {2, min(4, classes), classes}:
        few = _class_mixtures(width, random)
        spread = np.zeros((classes, few.shape[1]))
        spread[:width] = few
        full = score.of_means(read_only(random.permuted(spread, axis=0)), Layout(classes))
        try:
            short = score.of_means(read_only(few), Layout(width))
        except Exception:  # it holds a cost for each class, say
            return False
        if not (np.abs(full - short) <= 1e-13 * np.abs(full).max()).all():
            return False
    return True

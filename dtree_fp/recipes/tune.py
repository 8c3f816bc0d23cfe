"""The best small tree that cross-validation can find."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias, Unpack

from numpy.typing import NDArray
from toolz import valmap

import dtree_fp as dt
from dtree_fp.recipes._options import Metric, check_options, risk_for
from dtree_fp.recipes.cart import AnyCriterion, default_score, statistic_of

_Fit: TypeAlias = Callable[[dt.Dataset], dt.Tree]
_Folds: TypeAlias = int | Sequence[int] | NDArray[Any]

_STRENGTHS = 1, 3, 10, 30, 100
_FEW_TERMS = 3
_MOST_SLOW_SPLITS = 500  # roughly: oblique nodes are searched one at a time


class _TuneOptions(dt.GrowOptions, total=False):
    oblique: bool
    linear: bool
    folds: _Folds
    metric: Metric


def _criteria(score: AnyCriterion) -> dict[str, AnyCriterion]:
    if score == dt.gini_gain:
        return {"gini": dt.gini_gain, "entropy": dt.information_gain}
    return {"variance" if score == dt.variance_reduction else "score": score}


def _oblique(
    rows: dt.Dataset, score: Any, terms: int | None, options: Mapping[str, Any]
) -> dt.Tree:
    of_nodes = dict(options)
    limits = {name: of_nodes.pop(name, None) for name in ("max_depth", "max_leaves")}
    return dt.build(rows, dt.oblique(score, max_terms=terms, **of_nodes), **limits)


def tuning(
    data: Sequence[dt.Record],
    score: AnyCriterion | None = None,
    *,
    oblique: bool = True,
    linear: bool = True,
    folds: _Folds = 5,
    metric: Metric = None,
    **options: Unpack[dt.GrowOptions],
) -> dt.prune.Trials:
    """The table of what `tune` tries, whose `tree()` is the one that it returns.

    >>> sorted({trial.name for trial in dt.tuning(penguins, oblique=False).tried})
    ['entropy', 'gini']
    """
    check_options("tune", options)
    data, risk = dt.Dataset(data), risk_for(metric)
    score = default_score(data.schema.target) if score is None else score
    max_leaves, criteria = options.pop("max_leaves", None), _criteria(score)
    has_classes = statistic_of(score).predicts_classes
    if has_classes and metric is None and options.get("loss") is None:
        metric = "brier"  # it is far less noisy than a count of errors
    strengths = _STRENGTHS if has_classes else (0, *_STRENGTHS)  # no class is quite impossible
    many_classes = has_classes and len(data.schema.classes) > 2
    shared: dict[str, Any] = {"categories": "subsets" if many_classes else "by_mean", **options}

    def bounded(fit: _Fit) -> _Fit:
        if max_leaves is None:
            return fit
        return lambda rows: dt.prune.to_size(fit(rows), max_leaves, risk=risk)

    def tried(fits: dict[str, _Fit]) -> dt.prune.Trials:
        seed = options.get("seed", 0)
        return dt.prune.trials(
            data,
            valmap(bounded, fits),
            strengths=strengths,
            folds=folds,
            seed=seed,
            risk=risk,
            metric=metric,
        )

    found = tried({name: partial(dt.grow, score=own, **shared) for name, own in criteria.items()})
    plain = found.best
    if linear and score == dt.variance_reduction:
        found += tried({"linear leaves": partial(dt.model_tree, prune=False, **options)})
    if not oblique or len(data.features) < 2:
        return found
    # A sum is of use only if it needs fewer leaves, so its tree need not grow much further.
    limits = {
        "max_leaves": 8 + 2 * plain.leaves,
        "min_split": max(5, len(data) // _MOST_SLOW_SPLITS),
    }
    slanted = partial(_oblique, score=criteria[plain.name], options=limits | shared)
    dense = tried({f"{plain.name}, oblique": partial(slanted, terms=None)})
    if (found + dense).best in dense.tried:  # it may do as well with sums that are easier to read
        name = f"{plain.name}, oblique of {_FEW_TERMS} terms"
        found += tried({name: partial(slanted, terms=_FEW_TERMS)})
    return found + dense


def tune(
    data: Sequence[dt.Record], score: AnyCriterion | None = None, **options: Unpack[_TuneOptions]
) -> dt.Tree:
    """Choose the criterion, kind of split, size, shrinkage and kind of leaf by cross-validation.

    score       Needed for a target of whole numbers, as in `cart`. Gini is tried against entropy.
    max_leaves  The most leaves.
    oblique     False rules out splits on sums of features.
    linear      False rules out linear models in the leaves of a tree of numbers.
    metric      What to choose by; by default a given `loss`, the Brier score or squared error.
    folds       A count (5), drawn with `seed`, or each row's fold.

    The other options are those of `grow`. `tuning` gives the table of what was tried.

    >>> tree = dt.tune(penguins, max_leaves=4)
    >>> len(dt.leaves(tree)) <= 4, dt.evaluate(tree, penguins).accuracy > 0.95
    (True, True)
    """
    return tuning(data, score, **options).tree()

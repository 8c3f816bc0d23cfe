"""CART (Breiman, Friedman, Olshen and Stone, 1984)."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray

import dtree_fp as dt
from dtree_fp.recipes._options import Metric, check_options, risk_for

AnyCriterion: TypeAlias = dt.Score | dt.Selection | Callable[[dt.Splits], Any]


def default_score(target: dt.Column) -> dt.Score:
    """Gini for text, booleans and two values; variance for fractions; otherwise no guess."""
    if target.kind == "whole" and len(target.levels) > 1:
        raise ValueError(
            f"The target {target.name!r} holds whole numbers, which could be classes or amounts. "
            "Pass score=dt.gini_gain for classes, or score=dt.variance_reduction for amounts."
        )
    return dt.gini_gain if target.is_coded else dt.variance_reduction


def _known_cells(data: dt.Dataset) -> NDArray[Any]:
    """For each row, how many of its features are known."""
    known = np.zeros(len(data), np.int32)
    for column, values in zip(data.schema.features, data.features):
        known += values >= 0 if column.is_coded else values == values
    return known


def statistic_of(score: AnyCriterion) -> dt.Statistic:
    return score.statistic if isinstance(score, dt.Score | dt.Selection) else dt.class_weights


def _root_schema(data: dt.Dataset, options: dt.GrowOptions) -> dt.Schema:
    """The class weights and the loss, as numbers in the order of the classes."""
    class_weight, loss = options.get("class_weight"), options.get("loss")
    schema = dt.grow(data.select([]), dt.gini_gain, class_weight=class_weight, loss=loss).schema
    assert schema is not None
    return schema


def _grown(data: dt.Dataset, score: AnyCriterion, options: dt.GrowOptions) -> dt.Tree:
    """With a loss, splits are chosen under altered priors, and then the true weights are counted.

    The altered weight of a class is in proportion to the sum of its row in the loss matrix.
    """
    loss = None if options.get("loss") is None else _root_schema(data, options).loss
    costs = None if loss is None else np.sum(loss, axis=1)[data.targets]
    if costs is None or not costs @ data.weights:
        return dt.grow(data, score, **options)
    altered = data.with_weights(data.weights * costs / np.average(costs, weights=data.weights))
    return dt.refit(dt.grow(altered, score, **options), data, statistic=statistic_of(score))


def _defaults(data: dt.Dataset, score: AnyCriterion, prune: bool) -> dt.GrowOptions:
    if statistic_of(score).predicts_classes:
        many = len(data.schema.classes) > 2
        return {"categories": "subsets" if many else "by_mean", "missing": "surrogate"}
    # Smaller nodes of numbers are noise that pruning would have to undo.
    return {"categories": "by_mean", "missing": "surrogate", "min_split": 5 if prune else 2}


def cart(
    data: Sequence[dt.Record],
    score: AnyCriterion | None = None,
    *,
    prune: bool = True,
    folds: int | Sequence[int] | NDArray[Any] = 10,
    rule: Literal["lowest", "one_se"] = "lowest",
    metric: Metric = None,
    **options: Unpack[dt.GrowOptions],
) -> dt.Tree:
    """CART (Breiman and others, 1984): two-way splits, surrogates, and cross-validated pruning.

    `folds`, `rule` and `metric` are those of `prune.cross_validated`, and `max_leaves` is that of
    `prune.to_size`. The other options are those of `grow`. `seed` also draws the folds. A `loss`
    steers the splits as well as labels and pruning.

    >>> len(dt.leaves(dt.cart(penguins, rule="one_se")))
    8
    """
    check_options("cart", options)
    if rule not in ("lowest", "one_se"):
        raise ValueError(f"rule={rule!r} is not known. Use one of 'lowest', 'one_se'.")
    if metric is not None and not prune:
        raise ValueError("metric= says how to prune, so it does not go with prune=False.")
    max_leaves, risk = options.pop("max_leaves", None), risk_for(metric)
    data = dt.Dataset(data)
    score = default_score(data.schema.target) if score is None else score
    options = _defaults(data, score, prune) | options
    if options.get("class_weight") is not None:  # so that every fold gets the same factors
        factors = _root_schema(data, options).class_weight or ()
        options["class_weight"] = dict(zip(data.schema.classes, factors))
    known, has_surrogates = _known_cells(data), options["missing"] == "surrogate"
    if has_surrogates and not known.all() and data.weights[known > 0].any():
        data = data.with_weights(data.weights * (known > 0))  # such rows have nothing to follow

    tree = _grown(data, score, options)
    if prune:
        if has_surrogates and known.min() == len(data.features):
            options["missing"] = "learn"  # the same splits, and no search for surrogates
        fit, seed = partial(_grown, score=score, options=options), options.get("seed", 0)
        tree = dt.prune.cross_validated(
            tree, data, fit, folds=folds, seed=seed, rule=rule, risk=risk, metric=metric
        )
    return tree if max_leaves is None else dt.prune.to_size(tree, max_leaves, risk=risk)

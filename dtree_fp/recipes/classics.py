"""ID3, C4.5 and CART, as recipes over public parts. Other options go on to `grow`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dtree_fp import prune as pruning
from dtree_fp._support import Array, check_choice
from dtree_fp.builders.class_costs import ClassWeight, weighted
from dtree_fp.builders.grow import grow
from dtree_fp.evaluation.folds import Folds
from dtree_fp.recipes.c45_parts import c45_selection, snap_thresholds
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.scores.classics import gini_gain, information_gain, variance_reduction
from dtree_fp.scores.score import Score
from dtree_fp.scores.selection import Criterion, as_criterion
from dtree_fp.tree.nodes import Tree

_QUINLAN: dict[str, Any] = {"categories": "multiway", "missing": "fractional"}


def id3(data: Sequence[Record], **options: Any) -> Tree:
    """Quinlan's ID3 (1986): information gain, a branch for each category, and no pruning.

    Numbers are cut at midpoints, and rows with missing values are shared among the branches.

    >>> dt.to_dict(dt.id3(melons, max_depth=1))
    {'纹理': {'清晰': '是', '稍糊': '否', '模糊': '否'}}
    """
    return grow(data, information_gain, **_QUINLAN | options)


def c45(
    data: Sequence[Record],
    *,
    prune: bool = True,
    confidence: float = 0.25,
    min_weight: float = 2,
    class_weight: ClassWeight = None,
    **options: Any,
) -> Tree:
    """Quinlan's C4.5 (1993), as Weka's J48. `confidence` and `min_weight` are its -C and -M.

    >>> dt.to_dict(dt.c45(melons))
    {'纹理': {'清晰': {'触感': {'硬滑': '是', '软粘': '否'}}, '稍糊': '否', '模糊': '否'}}
    """
    data = weighted(as_dataset(data), class_weight)
    sizes: dict[str, Any] = {"min_split": 0, "min_leaf": 0}  # the selection sets them by weight
    tree = grow(data, c45_selection(len(data), min_weight=min_weight), **_QUINLAN | sizes | options)
    tree = snap_thresholds(pruning.ineffective(tree), data)
    return pruning.pessimistic(tree, confidence, data=data) if prune else tree


def default_score(data: Dataset) -> Score:
    """Gini for text, booleans and two values; variance for fractions; otherwise no guess."""
    target = data.schema.target
    if target.kind == "whole" and len(target.levels) > 1:
        raise ValueError(
            f"The target {target.name!r} holds whole numbers, which could be classes or amounts. "
            "Pass score=dt.gini_gain for classes, or score=dt.variance_reduction for amounts."
        )
    return gini_gain if target.is_coded else variance_reduction


def _known_cells(data: Dataset) -> Array:
    """For each row, how many of its features are known."""
    pairs = zip(data.schema.features, data.features)
    return sum((v >= 0 if c.is_coded else v == v for c, v in pairs), np.zeros(len(data), np.int32))


def cart(
    data: Sequence[Record],
    score: Criterion | None = None,
    *,
    prune: bool = True,
    folds: Folds = 10,
    seed: int = 0,
    rule: str = "lowest",
    class_weight: ClassWeight = None,
    **options: Any,
) -> Tree:
    """CART (Breiman and others, 1984): two-way splits, surrogates, and cross-validated pruning.

    `folds`, `seed` and `rule` are those of `prune.cross_validated`.

    >>> len(dt.leaves(dt.cart(penguins, rule="one_se")))
    8
    """
    check_choice("rule", rule, ("lowest", "one_se"))
    data = weighted(as_dataset(data), class_weight)
    criterion = as_criterion(default_score(data) if score is None else score)
    multiclass = criterion.statistic.predicts_classes and len(data.schema.classes) > 2
    options = {
        "categories": "subsets" if multiclass else "by_mean",
        "missing": "surrogate",
        **options,
    }
    if prune and not criterion.statistic.predicts_classes:
        options.setdefault("min_split", 5)  # smaller nodes are noise that pruning must undo
    known, stand_ins = _known_cells(data), options["missing"] == "surrogate"
    if stand_ins and not known.all() and data.weights[known > 0].any():
        data = data.with_weights(data.weights * (known > 0))  # such rows have nothing to follow
    tree = grow(data, criterion, seed=seed, **options)
    if not prune:
        return tree
    if stand_ins and known.min() == len(data.features):
        options["missing"] = "learn"  # the same splits, and no search for stand-ins in each fold
    fit = partial(grow, score=criterion, seed=seed, **options)
    return pruning.cross_validated(tree, data, fit, folds=folds, seed=seed, rule=rule)

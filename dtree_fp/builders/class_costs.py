"""Unequal classes: weights for their rows, and a loss for each kind of mistake.

A dataset's `schema.class_weight` holds the factors that are already in its weights. A tree takes
its schema from its rows, so it remembers them, and no row is multiplied twice.
"""

import warnings
from collections.abc import Collection, Hashable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import partial
from numbers import Real
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np
from toolz import concat

from dtree_fp._engine import Loss
from dtree_fp._support import Array, check_choice
from dtree_fp._support.frozen_mapping import FrozenMapping
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.matching import match_levels
from dtree_fp.records.schema import Column, Schema
from dtree_fp.scores.statistic import Statistic, class_count
from dtree_fp.tree.splits import as_floats

ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None
LossLike: TypeAlias = Mapping[tuple[Any, Any], float] | Sequence[Sequence[float]] | Array | None

_ALIKE = 0.65  # one wrong letter in three


def frozen_costs(costs: Any) -> Any:
    """Class weights or a loss, in a form that can be hashed and that nobody else can change."""
    if isinstance(costs, Mapping):
        return FrozenMapping(costs)
    return costs if costs is None or isinstance(costs, str) else tuple(map(as_floats, costs))


def _likeness(one: Hashable, two: Hashable) -> float:
    return SequenceMatcher(None, str(one).casefold(), str(two).casefold()).ratio()


def _could_be_absent(name: Hashable, unnamed: list[Hashable], target: Column, option: str) -> bool:
    """Whether a name that is no class reads as one that the rows lack, and not as a typo."""
    labels = target.levels
    if not any(isinstance(label, str) for label in labels):
        return not isinstance(name, str)
    # A dataset's folds keep all its labels. An estimator, which declares an order, sees only one.
    # There, a class_weight must name every class, as in scikit-learn; a loss seldom does.
    if option != "loss" or target.kind != "ordered" or not isinstance(name, str):
        return False
    closest = max(unnamed, key=partial(_likeness, name))
    usual = (_likeness(label, closest) for label in labels if label != closest)
    return _likeness(name, closest) <= max([_ALIKE, *usual])


def _check_names(named: Collection[Hashable], target: Column, option: str) -> None:
    """Catch typos. Where every class is named, none was misspelt, and other names do no harm."""
    labels = target.levels
    strays = [name for name in named if name not in labels]
    unnamed = [label for label in labels if label not in named]
    for name in strays if unnamed else ():
        message = (
            f"{option} names {name!r}, but the classes are {labels[:20]}. Use one of those. "
            f"If it is a class that these rows lack, name every class in {option}."
        )
        if not _could_be_absent(name, unnamed, target, option):
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)


def _check_amounts(amounts: Array, option: str) -> None:
    if not (np.isfinite(amounts).all() and amounts.min() >= 0 and amounts.any()):
        raise ValueError(f"{option} must hold finite numbers of at least 0, not all of them 0.")


def _with_factors(data: Dataset, factors: Array) -> Dataset:
    """The rows with these factors in their weights, in place of any that were there."""
    recorded, before = tuple(factors.tolist()), data.schema.class_weight
    if recorded == before:
        return data
    if before is not None:
        factors = factors / np.where(before, before, 1)
    weights = data.with_weights(data.weights * factors[data.targets]).weights
    schema = attrs.evolve(data.schema, class_weight=recorded)
    return Dataset.from_columns(
        schema, data.features, data.targets, weights, data.extras, data.shares
    )


def weighted(data: Dataset, class_weight: ClassWeight) -> Dataset:
    """The rows, their weights times their class's. "balanced" gives each class the same total."""
    if class_weight is None or not len(data):
        return data
    count, labels = class_count(data), data.schema.classes
    if isinstance(class_weight, Mapping):
        _check_names(class_weight, data.schema.target, "class_weight")
        factors = np.array([class_weight.get(label, 1) for label in labels], np.float64)
        _check_amounts(factors, "class_weight")
        return _with_factors(data, factors)
    check_choice("class_weight", class_weight, ("balanced",))
    if data.schema.class_weight is not None:  # part of a larger table, whose balance holds
        return data
    factors, totals = np.ones(count), np.bincount(data.targets, data.weights, count)
    if totals.any():
        np.divide(totals.sum() / np.count_nonzero(totals), totals, out=factors, where=totals > 0)
    return _with_factors(data, factors)


def weighted_as_trained(schema: Schema, data: Dataset) -> Dataset:
    """The rows with the class weights of the tree that has this schema; 1 for a new class."""
    if schema.class_weight is None or not (len(data) and data.schema.target.is_coded):
        return data
    codes = match_levels(data.schema.classes, schema.target)
    factors = [schema.class_weight[code] if code >= 0 else 1.0 for code in codes]
    return _with_factors(data, np.array(factors))


def _matrix_of_pairs(loss: Mapping[tuple[Any, Any], float], target: Column) -> Array:
    for pair in loss:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise ValueError(f"A key of loss must be a pair (true, predicted), not {pair!r}.")
    _check_names(dict.fromkeys(concat(loss)), target, "loss")
    labels = target.levels
    matrix, code = 1 - np.eye(len(labels)), {label: i for i, label in enumerate(labels)}
    for (true, predicted), amount in loss.items():
        if true in code and predicted in code:
            matrix[code[true], code[predicted]] = amount
    return matrix


def _bare_matrix(loss: Sequence[Sequence[float]] | Array, schema: Schema) -> Array:
    matrix, labels = np.asarray(loss, np.float64), schema.classes
    if schema.target.kind != "ordered" and not all(isinstance(label, Real) for label in labels):
        raise ValueError(
            f"The classes {labels[:20]} have no declared order, so the rows of a loss matrix could "
            "mean any of them. Give a mapping from (true, predicted) to its cost, such as "
            f"loss={ {(labels[-1], labels[0]): 5} }. Any other mistake costs 1."
        )
    if matrix.shape != (len(labels), len(labels)):
        raise ValueError(
            f"loss has shape {matrix.shape}. Give {len(labels)} rows of {len(labels)}, as "
            f"[true][predicted] in the order {labels}, or a mapping from (true, predicted)."
        )
    return matrix


def loss_matrix(data: Dataset, loss: LossLike, statistic: Statistic) -> Loss:
    """`loss[true][predicted]`. A mapping from `(true, predicted)` amends the usual 0 and 1."""
    if loss is None:
        return None
    if not statistic.predicts_classes:
        raise ValueError("A loss matrix needs a score for classes, such as dt.gini_gain.")
    count = class_count(data)
    if isinstance(loss, Mapping):
        matrix = _matrix_of_pairs(loss, data.schema.target)
    else:
        matrix = _bare_matrix(loss, data.schema)
    if count == 1 and not matrix.any():  # no mistake is possible
        return None
    _check_amounts(matrix, "loss")
    return tuple(map(tuple, matrix.tolist()))

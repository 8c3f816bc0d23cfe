"""Unequal classes: weights for their rows, and a loss for each kind of mistake."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from dtree_fp._engine import Loss, keeping_sort
from dtree_fp._support import Array, check_choice
from dtree_fp.records.dataset import Dataset
from dtree_fp.scores.statistic import Statistic, class_count

ClassWeight: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None
LossLike: TypeAlias = Mapping[tuple[Any, Any], float] | Sequence[Sequence[float]] | Array | None


def _code(label: Hashable, labels: tuple[Hashable, ...], option: str) -> int:
    if label not in labels:
        raise ValueError(
            f"{option} names {label!r}, but the classes are {labels}. Use one of those."
        )
    return labels.index(label)


def _check_amounts(amounts: Array, option: str) -> None:
    if not (np.isfinite(amounts).all() and amounts.min() >= 0 and amounts.any()):
        raise ValueError(f"{option} must hold finite numbers of at least 0, not all of them 0.")


def weighted(data: Dataset, class_weight: ClassWeight) -> Dataset:
    """The rows, their weights times their class's. "balanced" gives each class the same total."""
    if class_weight is None or not len(data):
        return data
    factors = np.ones(class_count(data))
    if isinstance(class_weight, Mapping):
        for label, factor in class_weight.items():
            factors[_code(label, data.schema.classes, "class_weight")] = factor
        _check_amounts(factors, "class_weight")
    else:
        check_choice("class_weight", class_weight, ("balanced",))
        totals = np.bincount(data.targets, data.weights, len(factors))
        np.divide(totals.sum() / np.count_nonzero(totals), totals, out=factors, where=totals > 0)
    return keeping_sort(data, data.with_weights(data.weights * factors[data.targets]))


def loss_matrix(data: Dataset, loss: LossLike, statistic: Statistic) -> Loss:
    """`loss[true][predicted]`. A mapping from `(true, predicted)` amends the usual 0 and 1."""
    if loss is None:
        return None
    if not statistic.predicts_classes:
        raise ValueError("A loss matrix needs a score for classes, such as dt.gini_gain.")
    count, labels = class_count(data), data.schema.classes
    if isinstance(loss, Mapping):
        matrix = 1 - np.eye(count)
        for pair, amount in loss.items():
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise ValueError(f"A key of loss must be a pair (true, predicted), not {pair!r}.")
            matrix[_code(pair[0], labels, "loss"), _code(pair[1], labels, "loss")] = amount
    else:
        matrix = np.asarray(loss, np.float64)
    if matrix.shape != (count, count):
        raise ValueError(
            f"loss has shape {matrix.shape}. Give {count} rows of {count}, as [true][predicted] in "
            f"the order {labels}, or a mapping from (true, predicted)."
        )
    _check_amounts(matrix, "loss")
    return tuple(map(tuple, matrix.tolist()))

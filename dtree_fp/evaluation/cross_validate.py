"""Fitting on all folds but one, and evaluating on that one."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import attrs
import numpy as np

from dtree_fp._engine import depths, flat_of, timed
from dtree_fp._support import Array
from dtree_fp._support.tabular import Tabular
from dtree_fp.evaluation.folds import Fit, Folds, fold_numbers, hold_out
from dtree_fp.evaluation.held_out import Error
from dtree_fp.evaluation.metrics import Evaluation, Metric, evaluate
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.tree.nodes import check_tree


@attrs.frozen
class Fold:
    """One fold's held-out evaluation, the size of its tree, and the time that fitting took."""

    evaluation: Evaluation
    leaves: int
    depth: int
    seconds: float = attrs.field(eq=False)


@attrs.frozen(repr=False)
class CrossValidation(Tabular):
    """`score` is over all held-out rows together, and its `standard_error` is across the folds.

    `leaves`, `depth` and `seconds` are means per fold.
    """

    folds: tuple[Fold, ...]

    @property
    def metric(self) -> Metric:
        return self.folds[0].evaluation.metric

    @property
    def scores(self) -> tuple[float, ...]:
        return tuple(fold.evaluation.score for fold in self.folds)

    @property
    def score(self) -> float:
        power = 2 if self.metric == "rmse" else 1
        weights = [fold.evaluation.weight for fold in self.folds]
        return float(np.average(np.power(self.scores, power), weights=weights) ** (1 / power))

    @property
    def standard_error(self) -> float:
        return float(np.std(self.scores, ddof=1) / len(self.folds) ** 0.5)

    @property
    def leaves(self) -> float:
        return float(np.mean([fold.leaves for fold in self.folds]))

    @property
    def depth(self) -> float:
        return float(np.mean([fold.depth for fold in self.folds]))

    @property
    def seconds(self) -> float:
        return float(np.mean([fold.seconds for fold in self.folds]))

    def columns(self) -> dict[str, list[Any]]:
        others = "standard_error", "leaves", "depth", "seconds"
        return {self.metric: [self.score], **{name: [getattr(self, name)] for name in others}}


def _run_fold(fit: Fit, data: Dataset, error: Error, numbers: Array, fold: int) -> Fold:
    train, test = hold_out(data, numbers == fold)
    tree, seconds = timed(partial(fit, train))
    flat = flat_of(check_tree(tree))
    leaves, depth = int((flat.branches == 0).sum()), int(depths(flat).max())
    return Fold(evaluate(tree, test, error=error), leaves, depth, seconds)


def run_folds(
    data: Dataset, fit: Fit, numbers: Array, error: Error, executor: Executor | None
) -> Iterator[Fold]:
    """Each fold's result, in order. An executor is given all the folds at once."""
    weighty = np.flatnonzero(np.bincount(numbers, data.weights)).tolist()
    return (executor.map if executor else map)(
        partial(_run_fold, fit, data, error, numbers), weighty
    )


def cross_validate(
    data: Sequence[Record],
    fit: Fit,
    *,
    folds: Folds = 10,
    seed: int = 0,
    error: Error = None,
    executor: Executor | None = None,
) -> CrossValidation:
    """Fit on all folds but one and evaluate on that one, for each fold.

    `folds` is a count, for stratified folds drawn with `seed`, or each row's fold. With a
    `concurrent.futures` executor, such as a process pool or a Dask client's, folds run there.

    >>> result = dt.cross_validate(penguins, dt.c45, folds=5)
    >>> result.metric, result.score > 0.9
    ('accuracy', True)
    """
    data = as_dataset(data)
    return CrossValidation(
        tuple(run_folds(data, fit, fold_numbers(data, folds, seed), error, executor))
    )

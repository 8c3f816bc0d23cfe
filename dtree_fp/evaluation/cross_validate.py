"""Fitting on all folds but one, and evaluating on that one."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

import attrs
import numpy as np

from dtree_fp._engine import timed
from dtree_fp._support import Array, check_whole
from dtree_fp._support.tabular import Tabular
from dtree_fp.evaluation.folds import Folds, fold_numbers, hold_out
from dtree_fp.evaluation.held_out import Error
from dtree_fp.evaluation.measures import OF_NUMBERS, Metric, check_metric
from dtree_fp.evaluation.metrics import Evaluation, evaluation_of, r_squared
from dtree_fp.evaluation.models import collected, model_of
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record


@attrs.frozen
class Fold:
    """One fold's held-out evaluation, the size of its tree, and the time that fitting took."""

    evaluation: Evaluation
    leaves: int | None
    depth: int | None
    seconds: float = attrs.field(eq=False)


def _mean(sizes: list[Any]) -> float | None:
    return None if None in sizes else sum(sizes) / len(sizes)


def _pooled_r2(parts: list[Evaluation], weights: Array) -> float:
    means, variances = np.array([part.spread for part in parts]).T
    offsets = means - means[0]  # exact where the target is constant
    between = (offsets - np.average(offsets, weights=weights)) ** 2
    squared = np.average([part.rmse**2 for part in parts], weights=weights)
    return r_squared(float(squared), float(np.average(variances + between, weights=weights)))


@attrs.frozen(repr=False)
class CrossValidation(Tabular):
    """`score` is over all held-out rows together, and its `standard_error` is across the folds.

    For AUC or a function, `score` is the weighted mean of the folds where it is not NaN. `leaves`,
    `depth` and `seconds` are means per fold. `folds` holds those of each repeat in turn.
    """

    folds: tuple[Fold, ...]
    repeats: int = 1

    @property
    def metric(self) -> str:
        return self.folds[0].evaluation.metric

    @property
    def scores(self) -> tuple[float, ...]:
        return tuple(fold.evaluation.score for fold in self.folds)

    @property
    def score(self) -> float:
        parts = [fold.evaluation for fold in self.folds if not np.isnan(fold.evaluation.score)]
        if not parts:
            return np.nan
        weights = np.array([part.weight for part in parts])
        if self.metric == "r2":
            return _pooled_r2(parts, weights)
        power = 2 if self.metric == "rmse" else 1
        scores = np.array([part.score for part in parts])
        return float(np.average(scores**power, weights=weights) ** (1 / power))

    @property
    def standard_error(self) -> float:
        known = [score for score in self.scores if not np.isnan(score)]
        if len(known) < 2:
            return np.nan
        # Repeats use the same rows again, so they do not count as more folds.
        return float(np.std(known, ddof=1) / (len(known) / self.repeats) ** 0.5)

    @property
    def leaves(self) -> float | None:
        return _mean([fold.leaves for fold in self.folds])

    @property
    def depth(self) -> float | None:
        return _mean([fold.depth for fold in self.folds])

    @property
    def seconds(self) -> float:
        return float(np.mean([fold.seconds for fold in self.folds]))

    def columns(self) -> dict[str, list[Any]]:
        others = "standard_error", "leaves", "depth", "seconds"
        return {self.metric: [self.score], **{name: [getattr(self, name)] for name in others}}


@attrs.frozen
class FoldRunner:
    """Fits to the rest of `data`, and measures the rows that are held out."""

    data: Dataset
    fit: Callable[[Dataset], Any]
    metric: Metric
    error: Error
    name: str = "fit"
    advice: str = ""

    def run_fold(self, numbers: Array, fold: int) -> Fold:
        train, test = hold_out(self.data, numbers == fold)
        fitted, seconds = timed(partial(self._fitted, train))
        model = model_of(fitted, self.data.schema.target.is_coded and self.metric not in OF_NUMBERS)
        if model is None:
            raise TypeError(
                f"{self.name} returned {fitted!r:.80}, which is not a tree, a sequence of trees "
                f"or anything else that predicts. {self.advice}".rstrip()
            )
        leaves, depth = model.size()
        return Fold(evaluation_of(model, test, self.metric, self.error), leaves, depth, seconds)

    def _fitted(self, train: Dataset) -> Any:
        try:
            return collected(self.fit(train))
        except Exception as error:
            if self.advice:
                error.add_note(self.advice)
            raise

    def run(self, splits: list[tuple[Array, int]], executor: Executor | None) -> Iterator[Fold]:
        """Each fold's result, in order. An executor is given all the folds at once."""
        return (executor.map if executor else map)(self.run_fold, *zip(*splits))


def held_out_folds(data: Dataset, folds: Folds, seed: int, repeats: int) -> list[tuple[Array, int]]:
    """For each fit, every row's fold and the fold to hold out. Repeats take successive seeds."""
    check_whole("repeats", repeats, 1)
    check_whole("seed", seed, 0)
    if repeats > 1 and np.ndim(folds):
        raise ValueError("repeats= draws new folds each time, so give folds= as a count.")
    draws = (fold_numbers(data, folds, seed + repeat) for repeat in range(repeats))
    return [
        (numbers, fold)
        for numbers in draws
        for fold in np.flatnonzero(np.bincount(numbers, data.weights)).tolist()
    ]


def cross_validate(
    data: Sequence[Record],
    fit: Callable[[Dataset], Any],
    *,
    folds: Folds = 10,
    seed: int = 0,
    repeats: int = 1,
    metric: Metric = None,
    error: Error = None,
    executor: Executor | None = None,
) -> CrossValidation:
    """Fit on all folds but one and evaluate on that one, for each fold.

    `folds` is a count, for stratified folds drawn with `seed` and again for each of `repeats`, or
    each row's fold. `metric` and `error` are those of `evaluate`. With a `concurrent.futures`
    executor, such as a process pool or a Dask client's, folds run there.

    >>> result = dt.cross_validate(penguins, dt.c45, folds=5)
    >>> result.metric, result.score > 0.9
    ('accuracy', True)
    """
    check_metric(metric, error)
    data = as_dataset(data)
    splits = held_out_folds(data, folds, seed, repeats)
    results = FoldRunner(data, fit, metric, error).run(splits, executor)
    return CrossValidation(tuple(results), repeats)

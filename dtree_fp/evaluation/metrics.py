"""How well a tree does on rows that it has not seen."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any, ClassVar, TypeAlias

import attrs
import numpy as np

from dtree_fp._engine import clock, flat_of
from dtree_fp._support import Array, read_only
from dtree_fp._support.formatting import amount
from dtree_fp._support.tabular import Tabular, table_text
from dtree_fp.evaluation.folds import Folds, fold_numbers, hold_out
from dtree_fp.evaluation.held_out import Error, own_losses, true_numbers
from dtree_fp.prediction import flat_answers, predict
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.records.targets import with_new_classes
from dtree_fp.tree.nodes import Tree, check_tree
from dtree_fp.tree.walks import depth


@attrs.frozen(repr=False)
class ClassEvaluation:
    """`confusion[true][predicted]` is a weight of rows, in the order of `classes`."""

    metric: ClassVar[str] = "accuracy"
    accuracy: float
    weight: float
    classes: tuple[Hashable, ...]
    confusion: Array = attrs.field(eq=attrs.cmp_using(np.array_equal), hash=False)

    @property
    def score(self) -> float:
        return self.accuracy

    def __repr__(self) -> str:
        predicted = [
            (str(label), self.confusion[:, i].tolist()) for i, label in enumerate(self.classes[:20])
        ]
        return f"accuracy {self.accuracy:.1%}\n" + table_text(
            [("true \\ predicted", self.classes), *predicted]
        )


@attrs.frozen(repr=False)
class NumberEvaluation:
    """`r2` is 1 less the squared error as a share of the target's variance in these rows."""

    metric: ClassVar[str] = "rmse"
    rmse: float
    r2: float
    weight: float

    @property
    def score(self) -> float:
        return self.rmse

    def __repr__(self) -> str:
        return f"RMSE {amount(self.rmse)}, R² {self.r2:.3f}"


@attrs.frozen
class ErrorEvaluation:
    """The mean of a loss of your own."""

    metric: ClassVar[str] = "error"
    score: float
    weight: float


Evaluation: TypeAlias = ClassEvaluation | NumberEvaluation | ErrorEvaluation


def evaluate(tree: Tree, data: Sequence[Record], *, error: Error = None) -> Evaluation:
    """Accuracy and confusion for classes, or RMSE and R² for numbers, by the rows' weights.

    `error` maps predictions and their rows to losses, whose mean is then the `score`.

    >>> dt.evaluate(dt.id3(melons, max_depth=1), melons)
    accuracy 82.4%
    true \\ predicted  是  否
    是                 7   1
    否                 2   7
    """
    data, flat = as_dataset(data), flat_of(check_tree(tree))
    weights, total = data.weights, float(data.weights.sum())
    if not total:
        raise ValueError("There are no rows with any weight to evaluate on. Give at least one.")
    if error:
        return ErrorEvaluation(
            float(own_losses(error, predict(tree, data), data) @ weights) / total, total
        )
    if not flat.schema.classes:
        truth = true_numbers(flat.schema, data)
        squared, spread = (
            float(np.average((truth - guess) ** 2, weights=weights))
            for guess in (flat_answers(flat, data), np.average(truth, weights=weights))
        )
        spread *= bool(np.ptp(truth[weights > 0]))  # a constant's mean is not exact
        return NumberEvaluation(
            squared**0.5, 1 - squared / spread if spread else float(not squared), total
        )
    labels, truth = with_new_classes(flat.schema, data)
    count = len(labels)
    confusion = read_only(
        np.bincount(truth * count + flat_answers(flat, data), weights, count**2)
    ).reshape(count, count)
    return ClassEvaluation(float(confusion.trace() / confusion.sum()), total, labels, confusion)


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
    def metric(self) -> str:
        return self.folds[0].evaluation.metric

    @property
    def scores(self) -> tuple[float, ...]:
        return tuple(fold.evaluation.score for fold in self.folds)

    @property
    def score(self) -> float:
        power, weights = (
            2 if self.metric == "rmse" else 1,
            [f.evaluation.weight for f in self.folds],
        )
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


Fit: TypeAlias = Callable[[Dataset], Tree]


def _run_fold(fit: Fit, data: Dataset, error: Error, numbers: Array, fold: int) -> Fold:
    train, test = hold_out(data, numbers == fold)
    began = clock()
    tree = fit(train)
    seconds = max(clock() - began, 0.0)  # another thread's load may have begun before this fit
    leaves = int((flat_of(check_tree(tree)).branches == 0).sum())
    return Fold(evaluate(tree, test, error=error), leaves, depth(tree), seconds)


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

"""How well a tree does on some rows."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtree_fp._engine import flat_of
from dtree_fp._support import Array, read_only
from dtree_fp._support.formatting import amount
from dtree_fp._support.tabular import Tabular, table_text
from dtree_fp.evaluation.forecasts import Forecasts
from dtree_fp.evaluation.held_out import Error, check_answered, own_losses
from dtree_fp.evaluation.measures import (
    OF_PROBABILITIES,
    Metric,
    check_metric,
    measured,
    metric_name,
)
from dtree_fp.evaluation.models import Model, TreeModel
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.targets import labelled_rows
from dtree_fp.tree.nodes import Tree, check_tree

_MOST_CLASSES_SHOWN = 20


class Spread(NamedTuple):
    """Of the true numbers in some rows."""

    mean: float
    variance: float


def r_squared(squared_error: float, variance: float) -> float:
    return 1 - squared_error / variance if variance else float(not squared_error)


@attrs.frozen(repr=False)
class Evaluation(Tabular):
    """A tree's figures on some rows, whose total weight is `weight`.

    `score` is the main figure and `metric` is its name. Asking for a figure that does not apply,
    such as the `rmse` of a tree of classes, raises an AttributeError.

    >>> result = dt.evaluate(dt.id3(melons, max_depth=1), melons)
    >>> round(result.log_loss, 3), result.recall["是"]
    (0.428, 0.875)
    """

    metric: str
    weight: float
    _figures: dict[str, float] = attrs.field(hash=False)
    classes: tuple[Hashable, ...] = ()
    _confusion: Array | None = attrs.field(
        default=None, eq=attrs.cmp_using(np.array_equal), hash=False
    )
    _forecasts: Forecasts | None = attrs.field(default=None, hash=False)
    spread: Spread | None = None

    def _names(self) -> list[str]:
        return [*self._figures, *(OF_PROBABILITIES if self._forecasts else ())]

    def _lacks(self, name: str) -> AttributeError:
        return AttributeError(f"This evaluation has no {name}. It has {', '.join(self._names())}.")

    def _figure(self, name: str) -> float:
        if name not in self._names():
            raise self._lacks(name)
        return self._figures[name] if name in self._figures else getattr(self._forecasts, name)

    def _hits_among(self, totals: Array) -> dict[Hashable, float]:
        shares = self.confusion.diagonal() / np.where(totals > 0, totals, 1)
        return dict(zip(self.classes, shares.tolist()))

    @property
    def score(self) -> float:
        return self._figure(self.metric)

    @property
    def accuracy(self) -> float:
        """The share of the weight whose class is predicted rightly."""
        return self._figure("accuracy")

    @property
    def confusion(self) -> Array:
        """`confusion[true][predicted]` is a weight of rows, in the order of `classes`."""
        if self._confusion is None:
            raise self._lacks("confusion")
        return self._confusion

    @property
    def precision(self) -> dict[Hashable, float]:
        """By class, the share of its predictions that are right; 0 if there are none."""
        return self._hits_among(self.confusion.sum(axis=0))

    @property
    def recall(self) -> dict[Hashable, float]:
        """By class, the share of its rows that are found; 0 if there are none."""
        return self._hits_among(self.confusion.sum(axis=1))

    @property
    def log_loss(self) -> float:
        """The mean of -log p, where p is the probability of the true class, and at least 2**-52."""
        return self._figure("log_loss")

    @property
    def brier(self) -> float:
        """The mean squared error of the probabilities, summed over the classes unless two."""
        return self._figure("brier")

    @property
    def auc(self) -> float:
        """The mean area under the ROC curve of each class against the rest; NaN for one class."""
        return self._figure("auc")

    @property
    def rmse(self) -> float:
        """The root of the mean squared error."""
        return self._figure("rmse")

    @property
    def r2(self) -> float:
        """1 less the squared error as a share of the target's variance in these rows."""
        return self._figure("r2")

    def columns(self) -> dict[str, list[Any]]:
        return {name: [self._figure(name)] for name in self._names()} | {"weight": [self.weight]}

    def __repr__(self) -> str:
        if self.metric == "error":
            return f"mean error {amount(self.score)}"
        chosen = f"{self.metric} {amount(self.score)}"
        if self.spread:
            usual = f"RMSE {amount(self.rmse)}, R² {self.r2:.3f}"
        elif self.classes:
            shown = zip(self.classes[:_MOST_CLASSES_SHOWN], self.confusion.T)
            predicted = [(str(label), weights.tolist()) for label, weights in shown]
            confusion = table_text([("true \\ predicted", self.classes), *predicted])
            usual = f"accuracy {self.accuracy:.1%}\n{confusion}"
        else:
            return chosen
        return usual if self.metric in ("accuracy", "rmse", "r2") else f"{chosen}, {usual}"

    def _repr_html_(self) -> Any:
        return None  # the text has the confusion table, which the row of figures lacks


def _of_classes(model: Model, rows: Dataset, total: float) -> Evaluation:
    labels, truth, guesses, forecasts = model.classified(rows)
    count = len(labels)
    cells = np.bincount(truth * count + guesses, rows.weights, count**2)
    confusion = read_only(cells).reshape(count, count)
    figures = {"accuracy": float(confusion.trace() / confusion.sum())}
    return Evaluation("accuracy", total, figures, labels, confusion, forecasts)


def _of_numbers(model: Model, rows: Dataset, total: float) -> Evaluation:
    truth, shares = model.true_numbers(rows), rows.weights / total
    predictions = model.predict(rows)
    check_answered("The model", predictions)
    squared, mean = float((truth - predictions) ** 2 @ shares), float(truth @ shares)
    counted = truth[shares > 0]
    if np.ptp(counted) > 0:
        spread = Spread(mean, float((truth - mean) ** 2 @ shares))
    else:  # a constant's mean is not exact
        spread = Spread(float(counted[0]), 0.0)
    if np.ptp(counted) > 0 and not spread.variance > 1e-290:
        raise ValueError("The targets differ so little that their squares are 0. Rescale them.")
    figures = {"rmse": squared**0.5, "r2": r_squared(squared, spread.variance)}
    return Evaluation("rmse", total, figures, spread=spread)


def evaluation_of(model: Model, rows: Dataset, metric: Metric, error: Error) -> Evaluation:
    check_metric(metric, error, classes=model.predicts_classes)
    total = float(rows.weights.sum())
    if not total:
        raise ValueError("There are no rows with any weight to evaluate on. Give at least one.")
    if error:
        losses = own_losses(error, model.predict(rows), rows)
        return Evaluation("error", total, {"error": float(losses @ rows.weights) / total})
    if callable(metric):
        name = metric_name(metric)
        return Evaluation(name, total, {name: measured(metric, model.fitted, rows)})
    result = (_of_classes if model.predicts_classes else _of_numbers)(model, rows, total)
    if metric in OF_PROBABILITIES and not hasattr(result, metric):
        raise ValueError(f"metric={metric!r} needs probabilities, and there is no predict_proba.")
    return attrs.evolve(result, metric=metric) if metric else result


def evaluate(tree: Tree, data: Any, *, metric: Metric = None, error: Error = None) -> Evaluation:
    """Accuracy, confusion, precision, recall, log-loss, Brier and AUC; for numbers, RMSE and R².

    `data` is anything that `predict` takes, with the target among its columns. Rows count by their
    own weights, and not by the tree's class weights. `metric` names the figure that is the `score`,
    or is a function of the tree and the rows, higher for better. `error` maps predictions and their
    rows to losses, whose mean is then the `score`.

    >>> dt.evaluate(dt.id3(melons, max_depth=1), melons)
    accuracy 82.4%
    true \\ predicted  是  否
    是                 7   1
    否                 2   7
    """
    rows = labelled_rows(flat_of(check_tree(tree)).schema, data)
    return evaluation_of(TreeModel(tree), rows, metric, error)

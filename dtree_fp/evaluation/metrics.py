"""How well a tree does on some rows."""

from collections.abc import Hashable
from typing import Any, Literal, TypeAlias

import attrs
import numpy as np

from dtree_fp._engine import Flat, flat_of
from dtree_fp._support import Array, read_only
from dtree_fp._support.formatting import amount
from dtree_fp._support.tabular import Tabular, table_text
from dtree_fp.evaluation.held_out import Error, own_losses, true_numbers
from dtree_fp.prediction import flat_answers, predict
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.targets import labelled_rows, with_new_classes
from dtree_fp.tree.nodes import Tree, check_tree

Metric: TypeAlias = Literal["accuracy", "rmse", "error"]

_MOST_CLASSES_SHOWN = 20


@attrs.frozen(repr=False)
class Evaluation(Tabular):
    """A tree's figures on some rows, whose total weight is `weight`.

    `score` is the main figure and `metric` is its name. Asking for a figure that does not apply,
    such as the `rmse` of a tree of classes, raises an AttributeError.

    >>> dt.evaluate(dt.id3(melons), melons).columns()
    {'accuracy': [1.0], 'weight': [17.0]}
    """

    metric: Metric
    weight: float
    _figures: dict[str, float] = attrs.field(hash=False)
    classes: tuple[Hashable, ...] = ()
    _confusion: Array | None = attrs.field(
        default=None, eq=attrs.cmp_using(np.array_equal), hash=False
    )

    def _lacks(self, name: str) -> AttributeError:
        return AttributeError(f"This evaluation has no {name}. It has {', '.join(self._figures)}.")

    def _figure(self, name: str) -> float:
        if name not in self._figures:
            raise self._lacks(name)
        return self._figures[name]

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
    def rmse(self) -> float:
        """The root of the mean squared error."""
        return self._figure("rmse")

    @property
    def r2(self) -> float:
        """1 less the squared error as a share of the target's variance in these rows."""
        return self._figure("r2")

    def columns(self) -> dict[str, list[Any]]:
        return {name: [value] for name, value in (self._figures | {"weight": self.weight}).items()}

    def __repr__(self) -> str:
        if self.metric == "error":
            return f"mean error {amount(self.score)}"
        if self.metric == "rmse":
            return f"RMSE {amount(self.rmse)}, R² {self.r2:.3f}"
        shown = zip(self.classes[:_MOST_CLASSES_SHOWN], self.confusion.T)
        predicted = [(str(label), weights.tolist()) for label, weights in shown]
        confusion = table_text([("true \\ predicted", self.classes), *predicted])
        return f"accuracy {self.accuracy:.1%}\n{confusion}"

    def _repr_html_(self) -> Any:
        return None  # the text has the confusion table, which the row of figures lacks


def _of_classes(flat: Flat, data: Dataset) -> Evaluation:
    labels, truth = with_new_classes(flat.schema, data)
    count = len(labels)
    cells = np.bincount(truth * count + flat_answers(flat, data), data.weights, count**2)
    confusion = read_only(cells).reshape(count, count)
    figures = {"accuracy": float(confusion.trace() / confusion.sum())}
    return Evaluation("accuracy", float(data.weights.sum()), figures, labels, confusion)


def _of_numbers(flat: Flat, data: Dataset) -> Evaluation:
    truth, weights = true_numbers(flat, data), data.weights

    def squared_error(guesses: Any) -> float:
        return float(np.average((truth - guesses) ** 2, weights=weights))

    squared = squared_error(flat_answers(flat, data))
    varies = np.ptp(truth[weights > 0]) > 0  # a constant's mean is not exact
    variance = squared_error(np.average(truth, weights=weights)) if varies else 0
    r2 = 1 - squared / variance if variance else float(not squared)
    return Evaluation("rmse", float(weights.sum()), {"rmse": squared**0.5, "r2": r2})


def evaluate(tree: Tree, data: Any, *, error: Error = None) -> Evaluation:
    """Accuracy and confusion for classes, or RMSE and R² for numbers.

    `data` is anything that `predict` takes, with the target among its columns. Rows count by their
    own weights, and not by the tree's class weights. `error` maps predictions and their rows to
    losses, whose mean is then the `score`.

    >>> dt.evaluate(dt.id3(melons, max_depth=1), melons)
    accuracy 82.4%
    true \\ predicted  是  否
    是                 7   1
    否                 2   7
    """
    flat = flat_of(check_tree(tree))
    rows = labelled_rows(flat.schema, data)
    total = float(rows.weights.sum())
    if not total:
        raise ValueError("There are no rows with any weight to evaluate on. Give at least one.")
    if error:
        losses = own_losses(error, predict(tree, rows), rows)
        return Evaluation("error", total, {"error": float(losses @ rows.weights) / total})
    return _of_classes(flat, rows) if flat.schema.classes else _of_numbers(flat, rows)

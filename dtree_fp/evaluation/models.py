"""One view of whatever is evaluated: a tree, a forest, or anything else that predicts."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import attrs
import numpy as np

from dtree_fp._engine import depths, flat_of, walk_of
from dtree_fp._support import Array
from dtree_fp.evaluation.forecasts import Forecasts
from dtree_fp.evaluation.held_out import true_numbers
from dtree_fp.prediction import flat_answers, predict, predict_proba
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.matching import match_levels
from dtree_fp.records.targets import with_new_classes
from dtree_fp.scores.statistic import numeric_targets
from dtree_fp.tree.nodes import Leaf, Node, Tree
from dtree_fp.tree.routing import best_class


class Classified(NamedTuple):
    """`truth` and `guesses` are indices into `labels`."""

    labels: tuple[Hashable, ...]
    truth: Array
    guesses: Array
    forecasts: Forecasts | None


class Size(NamedTuple):
    leaves: int | None = None
    depth: int | None = None


class Model(Protocol):
    @property
    def fitted(self) -> Any: ...
    @property
    def predicts_classes(self) -> bool: ...
    def size(self) -> Size: ...
    def predict(self, rows: Dataset) -> Array: ...
    def true_numbers(self, rows: Dataset) -> Array: ...
    def classified(self, rows: Dataset) -> Classified: ...


def _widened(probabilities: Array, count: int) -> Array:
    extra = count - probabilities.shape[1]
    return np.pad(probabilities, ((0, 0), (0, extra))) if extra else probabilities


class TreeModel:
    def __init__(self, tree: Tree) -> None:
        self.fitted, self.flat = tree, flat_of(tree)
        self.predicts_classes = bool(self.flat.schema.classes)

    def size(self) -> Size:
        branches = self.flat.branches
        return Size(len(branches) - int(np.count_nonzero(branches)), int(depths(self.flat).max()))

    def predict(self, rows: Dataset) -> Array:
        return predict(self.fitted, rows)

    def true_numbers(self, rows: Dataset) -> Array:
        return true_numbers(self.flat, rows)

    def classified(self, rows: Dataset) -> Classified:
        labels, truth = with_new_classes(self.flat.schema, rows)
        stops, shared = walk_of(self.flat, rows).stops()
        if shared:
            guesses, group = flat_answers(self.flat, rows), np.arange(len(rows))
            probabilities = predict_proba(self.fitted, rows)
        else:
            is_reached = np.bincount(stops) > 0
            guesses, group = self.flat.answer[stops], (is_reached.cumsum() - 1)[stops]
            probabilities = self.flat.shares_at(np.flatnonzero(is_reached))
        forecasts = Forecasts(_widened(probabilities, len(labels)), group, truth, rows.weights)
        return Classified(labels, truth, guesses, forecasts)


def _places(labels: Sequence[Hashable], rows: Dataset) -> Array:
    """Where some labels are among the classes of the rows."""
    places = np.array(match_levels(labels, rows.schema.target))
    if (places < 0).any():
        raise ValueError(
            f"The model answers {labels[int(places.argmin())]!r}, which is not one of the classes "
            f"{rows.schema.classes[:20]}. If {rows.schema.target.name!r} holds amounts, give it "
            "as floats, or pass metric='rmse'."
        )
    return places


def _placed(probabilities: Array, labels: Sequence[Hashable], rows: Dataset) -> Array:
    """Probabilities with a column for each of the rows' classes, from those for some labels."""
    if probabilities.shape != (len(rows), len(labels)):
        raise ValueError(
            f"predict_proba gave the shape {probabilities.shape} for {len(rows)} rows and "
            f"{len(labels)} classes. Name its columns in an attribute classes_."
        )
    placed = np.zeros((len(rows), len(rows.schema.classes)))
    placed[:, _places(labels, rows)] = probabilities
    return placed


def _classified(rows: Dataset, guesses: Array, probabilities: Array | None) -> Classified:
    truth, forecasts = rows.targets.astype(np.int64), None
    if probabilities is not None:
        forecasts = Forecasts(probabilities, np.arange(len(rows)), truth, rows.weights)
    return Classified(rows.schema.classes, truth, guesses, forecasts)


class Forest:
    """Trees whose probabilities, or numbers, are averaged."""

    def __init__(self, trees: tuple[Tree, ...]) -> None:
        self.fitted, self._members = trees, list(map(TreeModel, trees))
        self.predicts_classes = self._members[0].predicts_classes

    def size(self) -> Size:
        leaves, depth = zip(*(member.size() for member in self._members))
        return Size(sum(leaves), max(depth))

    def predict(self, rows: Dataset) -> Array:
        if self.predicts_classes:
            return np.array(rows.schema.classes, object).take(self.classified(rows).guesses)
        return np.asarray(sum(predict(tree, rows) for tree in self.fitted) / len(self.fitted))

    def true_numbers(self, rows: Dataset) -> Array:
        return self._members[0].true_numbers(rows)

    def classified(self, rows: Dataset) -> Classified:
        each = (
            _placed(predict_proba(member.fitted, rows), member.flat.schema.classes, rows)
            for member in self._members
        )
        mean, schema = np.asarray(sum(each)) / len(self.fitted), self._members[0].flat.schema
        own = _places(schema.classes, rows)
        guesses = own[best_class(mean[:, own], schema.loss)] if schema.loss else best_class(mean)
        return _classified(rows, guesses, mean)


@attrs.frozen
class Predictor:
    """A function of rows, or an object with `predict` and perhaps `predict_proba`."""

    fitted: Any
    predicts_classes: bool

    def size(self) -> Size:
        if hasattr(self.fitted, "get_n_leaves"):
            return Size(int(self.fitted.get_n_leaves()), int(self.fitted.get_depth()))
        return Size()

    def inputs(self, rows: Dataset) -> Any:
        return rows

    def predict(self, rows: Dataset) -> Array:
        answers = np.asarray(getattr(self.fitted, "predict", self.fitted)(self.inputs(rows)))
        if answers.shape != (len(rows),):
            raise ValueError(
                f"The model's predictions have the shape {answers.shape}. "
                f"Give one for each of the {len(rows)} rows."
            )
        return answers

    def true_numbers(self, rows: Dataset) -> Array:
        return numeric_targets(rows)

    def classified(self, rows: Dataset) -> Classified:
        answers = self.predict(rows).tolist()
        labels = list(dict.fromkeys(answers))
        code = dict(zip(labels, _places(labels, rows)))
        guesses = np.fromiter(map(code.__getitem__, answers), np.int64, len(answers))
        if not hasattr(self.fitted, "predict_proba"):
            return _classified(rows, guesses, None)
        named = np.asarray(getattr(self.fitted, "classes_", rows.schema.classes), object).tolist()
        given = np.asarray(self.fitted.predict_proba(self.inputs(rows)), np.float64)
        return _classified(rows, guesses, _placed(given, named, rows))


def collected(fitted: Any) -> Any:
    """A generator's trees have not been grown until it is read."""
    return tuple(fitted) if isinstance(fitted, Iterator | list) else fitted


def model_of(fitted: Any, classes: bool) -> Model | None:
    """None for what cannot predict. `classes` is the task of a model that does not say its own."""
    if isinstance(fitted, Leaf | Node):
        return TreeModel(fitted)
    if isinstance(fitted, Predictor):
        return fitted
    if hasattr(fitted, "predict") or callable(fitted):
        return Predictor(fitted, classes)
    if isinstance(fitted, tuple) and fitted and all(isinstance(t, Leaf | Node) for t in fitted):
        return Forest(fitted)
    return None

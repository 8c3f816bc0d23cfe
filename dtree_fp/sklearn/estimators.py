"""scikit-learn estimators over `grow`."""

# ruff: noqa: E402
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import attrs
import numpy as np

from dtree_fp._support import Array, import_extra

import_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from dtree_fp._engine import flat_of
from dtree_fp.builders.class_costs import ClassWeight, LossLike, weighted
from dtree_fp.builders.grow import grow
from dtree_fp.builders.options import Categories, GrowOptions, MissingPolicy, Ties
from dtree_fp.evaluation.folds import Fit, train_test_split
from dtree_fp.prediction import apply, flat_answers, predict, predict_proba
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import MAX_CLASSES, Column
from dtree_fp.records.sources import from_arrays
from dtree_fp.records.tables import Table, table_of
from dtree_fp.scores.classics import gini_gain, variance_reduction
from dtree_fp.scores.score import Score, veto
from dtree_fp.scores.selection import Criterion, Selection, as_criterion
from dtree_fp.scores.statistic import numeric_targets
from dtree_fp.sklearn.own_importances import own_importances
from dtree_fp.tree.nodes import Tree, check_tree

_GROW_OPTIONS = GrowOptions.__optional_keys__


def _unfilled(function: Callable[..., Any]) -> set[str]:
    """The parameters after the first that have no value yet, or None."""
    _, *others = inspect.signature(function).parameters.values()
    unset = {p.name for p in others if p.default is p.empty or p.default is None}
    return unset - set(getattr(function, "keywords", ()))


def _retargeted(data: Dataset, target: Column, targets: Array) -> Dataset:
    schema = attrs.evolve(data.schema, target=target)
    return Dataset.from_columns(schema, data.features, targets, data.weights)


def _is_number_array(values: Any, dimensions: int) -> bool:
    """Whether scikit-learn's checks, which outlast a small fit, would pass this on unchanged."""
    return (
        type(values) is np.ndarray
        and values.ndim == dimensions
        and values.dtype.kind in "fiub"
        and values.size > 0
    )


def _weighing_as_rows(data: Dataset, class_weight: ClassWeight) -> Dataset:
    """The rows, scaled up if their mean weight is below 1, as it is under AdaBoost."""
    weights = weighted(data, class_weight).weights
    mean = weights.sum() / np.count_nonzero(weights)
    return data.with_weights(data.weights / mean) if mean < 1 else data


def _with_least_weight(criterion: Criterion, least: float) -> Criterion:
    """The criterion, with a veto on any branch that weighs less than `least`."""
    if isinstance(criterion, Selection):
        return attrs.evolve(criterion, score=_with_least_weight(criterion.score, least))
    return veto(criterion, when=lambda splits: splits.sizes.min(axis=0) < least)


# attrs writes the constructors, which scikit-learn wants to do nothing but store each parameter.
@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    # Not "score", which would hide the method of that name.
    criterion: Criterion | None = attrs.field(default=None, kw_only=False)
    prune: Callable[..., Tree] | None = None
    max_depth: int | None = None
    min_split: int = 2
    min_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_gain: float | None = None
    max_leaves: int | None = None
    categories: Categories = "subsets"
    missing: MissingPolicy = "learn"
    max_features: int | None = None
    ties: Ties = "first"
    categorical: Sequence[str | int] = ()
    validation_fraction: float = 0.25
    random_state: Any = 0  # not "seed": ensembles set it by this name
    threads: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow `tree_` from a data frame or a 2-D array, and prune it.

        >>> TreeRegressor().fit([[1], [1]], [0, 8], sample_weight=[3, 1]).tree_
        Leaf(2.0)
        """
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        if not (self.prune is None or callable(self.prune)):
            raise TypeError("prune must be a function of a tree, such as dt.prune.redundant.")
        share = self.min_weight_fraction_leaf
        if not 0 <= share <= 0.5:
            raise ValueError(f"min_weight_fraction_leaf must be from 0 to 0.5, not {share!r}.")
        data, self._fitted_criterion = self._task(self._dataset(X, y, sample_weight))
        criterion: Criterion = self._fitted_criterion
        options = self._grow_options()
        if isinstance(criterion, Selection):  # such as C4.5's, which counts rows by their weight
            data = _weighing_as_rows(data, options.get("class_weight"))
        if share:
            total = weighted(data, options.get("class_weight")).weights.sum()
            criterion = _with_least_weight(criterion, share * total)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        fit: Fit = partial(grow, score=criterion, seed=seed, **options)
        self.tree_ = fit(data) if self.prune is None else self._pruned(self.prune, data, fit, seed)
        return self

    def apply(self, X: Any) -> Array:
        """Each row's leaf, as an index into `dt.leaves(tree_)`; see `dt.apply`.

        >>> TreeRegressor().fit([[1], [2]], [0, 8]).apply([[5], [0]])
        array([1, 0])
        """
        rows = self._rows(X)
        return apply(self.tree_, rows)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the decrease in the criterion's own impurity, if it has one."""
        check_is_fitted(self)
        shares = own_importances(self.tree_, self._fitted_criterion)
        return np.array([shares.get(name, 0.0) for name in self._names])

    def _task(self, data: Dataset) -> tuple[Dataset, Score | Selection]:
        """The rows with the kind of target that this estimator is for, and the criterion."""
        raise NotImplementedError

    def _grow_options(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name in _GROW_OPTIONS}

    def _criterion(self, *, for_classes: bool) -> Score | Selection:
        default = gini_gain if for_classes else variance_reduction
        criterion = as_criterion(default if self.criterion is None else self.criterion)
        if criterion.statistic.predicts_classes != for_classes:
            other = "TreeRegressor" if for_classes else "TreeClassifier"
            raise ValueError(f"{criterion!r} does not suit a {type(self).__name__}. Use {other}.")
        return criterion

    def _pruned(self, prune: Callable[..., Tree], data: Dataset, fit: Fit, seed: Any) -> Tree:
        wanted, validation = _unfilled(prune), None
        if "validation" in wanted:
            data, validation = train_test_split(data, test=self.validation_fraction, seed=seed)
        offered = {"data": data, "fit": fit, "validation": validation}
        return check_tree(
            prune(fit(data), **{name: offered[name] for name in offered.keys() & wanted})
        )

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A data frame as it is, so that its columns keep their types; all else as an array."""
        if _is_number_array(X, 2) and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        if not hasattr(X, "columns"):
            array = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            # NumPy turns the numbers in rows that also hold text into text.
            X = np.array(X, object) if array.dtype.kind in "US" and array is not X else array
        return validate_data(self, X, reset=reset, skip_check_array=True)

    def _dataset(self, X: Any, y: Any, weight: Any) -> Dataset:
        X, target_name = self._checked(X, reset=True), getattr(y, "name", None)
        declared = np.atleast_1d(np.array(self.categorical, object)).tolist()
        if declared:
            by_position = dict(enumerate(table_of(X).names))
            declared = [by_position.get(column, column) for column in declared]
        if not _is_number_array(y, 1):
            y = column_or_1d(y, warn=True)
        if weight is not None and not _is_number_array(weight, 1):
            weight = check_array(weight, ensure_2d=False, input_name="sample_weight")
        try:
            data = from_arrays(X, y, weight, categorical=declared)
        except TypeError as error:
            cells = "Each cell of an argument must be a string, a number or a date."
            raise TypeError(f"{error} {cells}") from None
        self._names = tuple(column.name for column in data.schema.features)
        self._label_type = y.dtype
        if not isinstance(target_name, str) or target_name in ("", *self._names):
            return data
        return _retargeted(data, attrs.evolve(data.schema.target, name=target_name), data.targets)

    def _rows(self, X: Any) -> Any:
        """New rows, whose columns count by position once scikit-learn has checked their names."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)  # for its error
        X = self._checked(X, reset=False)
        if isinstance(X, np.ndarray):
            return X
        table = table_of(X)
        return Table(self._names, table.length, table.read)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """A tree of classes, grown by `dt.grow` with any score and pruned by any function.

    criterion     A score or a selection; by default `dt.gini_gain`.
    prune         A function from tree to tree. If it has a parameter named `data`, `fit` or
                  `validation`, it gets the training rows, the function that grew the tree, or
                  `validation_fraction` of the rows, which are then held out from growing.
    categorical   Names or positions of the columns whose numbers are labels.
    random_state  The `seed` of `dt.grow`, whose other options keep their names.
    min_weight_fraction_leaf  The share of all the weight that each branch needs.

    >>> X, y = [["oak", 80], ["elm", None], ["oak", 9]], ["sound", "rotten", "sound"]
    >>> model = TreeClassifier(dt.information_gain, prune=dt.prune.redundant).fit(X, y)
    >>> dt.to_dict(model.tree_)
    {'x0': {('oak',): 'sound', ('elm',): 'rotten'}}
    """

    class_weight: ClassWeight = None
    loss: LossLike = None

    def predict(self, X: Any) -> Array:
        """Each row's label.

        >>> TreeClassifier().fit([[1], [2]], ["b", "a"]).predict([[0]]).tolist()
        ['b']
        """
        rows = self._rows(X)
        labels: Array = self.classes_[self._places()]
        return labels.take(flat_answers(flat_of(self.tree_), rows))

    def predict_proba(self, X: Any) -> Array:
        """Each row's class probabilities, in the order of `classes_`, which is sorted.

        >>> TreeClassifier().fit([[1], [2]], ["b", "a"]).predict_proba([[0]])
        array([[0., 1.]])
        """
        rows = self._rows(X)
        shares, places = predict_proba(self.tree_, rows), self._places()
        if np.array_equal(places, np.arange(len(self.classes_))):
            return shares
        placed = np.zeros((len(shares), len(self.classes_)))
        placed[:, places] = shares
        return placed

    def _grow_options(self) -> dict[str, Any]:
        options, factors = super()._grow_options(), self.class_weight
        labels = self.classes_.tolist()
        # A number that is no class is one that this fold lacks. Text could be a typo, and
        # `grow` judges it.
        if isinstance(factors, Mapping) and not any(
            isinstance(c, str) for c in [*labels, *factors]
        ):
            options["class_weight"] = {label: factors.get(label, 1) for label in labels}
        return options

    def _places(self) -> Array:
        """Where the tree's classes are in `classes_`: a pruner may have rewritten the tree."""
        place = {label: i for i, label in enumerate(self.classes_.tolist())}
        return np.array([place[label] for label in flat_of(self.tree_).schema.classes])

    def _task(self, data: Dataset) -> tuple[Dataset, Score | Selection]:
        # The dataset has found the distinct labels, so only those are checked and sorted.
        labels = data.schema.classes
        if not labels or any(isinstance(label, float) and label % 1 for label in labels):
            raise ValueError(
                f"Unknown label type: y is continuous, or has more than {MAX_CLASSES:,} values. "
                "For numbers, use TreeRegressor."
            )
        found = np.array(labels, self._label_type)
        order = found.argsort()
        self.classes_ = found[order]
        # Declaring the order lets a bare loss matrix follow it, whatever the labels' type.
        target = Column(data.schema.target.name, "ordered", tuple(self.classes_.tolist()))
        data = _retargeted(data, target, order.argsort().astype(np.int32).take(data.targets))
        return data, self._criterion(for_classes=True)


@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A tree of numbers, by default grown with `dt.variance_reduction`.

    The parameters are those of `TreeClassifier`, less `class_weight` and `loss`.

    >>> dt.to_dict(TreeRegressor(max_depth=1).fit([[1], [2], [3]], [0, 2, 50]).tree_)
    {'x0': {'<= 2.5': 1.0, '> 2.5': 50.0}}
    """

    def predict(self, X: Any) -> Array:
        """Each row's number.

        >>> TreeRegressor().fit([[1], [2]], [0, 8]).predict([[5]])
        array([8.])
        """
        rows = self._rows(X)
        return predict(self.tree_, rows)

    def _task(self, data: Dataset) -> tuple[Dataset, Score | Selection]:
        numbers = _retargeted(data, Column(data.schema.target.name), numeric_targets(data))
        return numbers, self._criterion(for_classes=False)

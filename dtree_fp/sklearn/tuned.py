"""scikit-learn estimators over `tune`."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np
from sklearn.utils import check_random_state

from dtree_fp._engine import flat_of
from dtree_fp._support import Array
from dtree_fp.builders.class_costs import ClassWeight, LossLike
from dtree_fp.evaluation.measures import Metric
from dtree_fp.recipes.tune import tuning
from dtree_fp.scores.selection import Criterion
from dtree_fp.sklearn.estimators import TreeClassifier, TreeRegressor


def _fit(estimator: Any, X: Any, y: Any, sample_weight: Any, **options: Any) -> None:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    data, criterion = estimator._task(estimator._dataset(X, y, sample_weight))
    if len(data) < 2:
        raise ValueError("Tuning holds rows out, so it needs more than 1 sample.")
    seed = estimator.random_state
    if not isinstance(seed, int | np.integer):
        seed = check_random_state(seed).randint(2**31 - 1)
    options |= {name: getattr(estimator, name) for name in ("oblique", "folds", "metric")}
    estimator.trials_ = tuning(data, criterion, seed=seed, **options, **estimator._grow_options())
    estimator.tree_, estimator._fitted_criterion = estimator.trials_.tree(), criterion


# Only the fields that are listed here are parameters: scikit-learn reads them off the constructor.
@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class _Parameters:
    criterion: Criterion | None = attrs.field(default=None, kw_only=False)
    max_leaves: int | None = None
    oblique: bool = True
    metric: Metric = None
    folds: int = 5
    categorical: Sequence[str | int] = ()
    random_state: Any = 0
    threads: int | None = None


@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class _ClassifierParameters(_Parameters):
    class_weight: ClassWeight = None
    loss: LossLike = None


@attrs.define(slots=False, eq=False, repr=False, kw_only=True)
class _RegressorParameters(_Parameters):
    linear: bool = True


class TunedTreeClassifier(_ClassifierParameters, TreeClassifier):
    """`dt.tune` for classes. After `fit`, `tree_` is the tree and `trials_` what was tried.

    >>> X, y = [[n] for n in range(20)], ["low"] * 10 + ["high"] * 10
    >>> dt.to_dict(TunedTreeClassifier().fit(X, y).tree_)
    {'x0': {'<= 9.5': 'low', '> 9.5': 'high'}}
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        _fit(self, X, y, sample_weight)
        return self


class TunedTreeRegressor(_RegressorParameters, TreeRegressor):
    """`dt.tune` for numbers. After `fit`, `tree_` is the tree and `trials_` what was tried.

    >>> X, y = [[n] for n in range(40)], [2.0 * n for n in range(40)]
    >>> TunedTreeRegressor().fit(X, y).predict([[7.5]]).round()
    array([15.])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        _fit(self, X, y, sample_weight, linear=self.linear)
        return self

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the splits' gains, which would miss what linear leaves use."""
        shares = super().feature_importances_
        if flat_of(self.tree_).models is not None:
            raise AttributeError(
                "This tree has linear leaves, which the importances of splits would leave out. "
                "Use sklearn.inspection.permutation_importance, or linear=False."
            )
        return shares

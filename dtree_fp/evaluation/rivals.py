"""Estimators with scikit-learn's interface, fitted to a dataset."""

from copy import deepcopy
from typing import Any

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp.evaluation.models import Predictor
from dtree_fp.records.dataset import Dataset
from dtree_fp.scores.statistic import numeric_targets

_MOST_INDICATORS = 2**28  # cells


def _matrix(rows: Dataset) -> Array:
    """The features as floats, with NaN for missing and a column of 0 and 1 for each category."""
    parts: list[Array] = []
    for column, values in zip(rows.schema.features, rows.features):
        if not column.is_coded:
            parts.append(values)
        elif column.kind == "ordered":
            parts.append(np.where(values < 0, np.nan, values))
        elif len(rows) * len(column.levels) <= _MOST_INDICATORS:
            parts.append(np.equal.outer(values, np.arange(len(column.levels))))
        else:
            raise ValueError(
                f"{column.name!r} has {len(column.levels):,} categories, too many to give an "
                "estimator a column for each. Leave it out, or encode it in a recipe of your own."
            )
    return np.column_stack(parts).astype(np.float64, copy=False)


@attrs.frozen
class _FittedEstimator(Predictor):
    def inputs(self, rows: Dataset) -> Array:
        return _matrix(rows)


def is_estimator(entry: object) -> bool:
    return hasattr(entry, "fit") and hasattr(entry, "predict") and not isinstance(entry, type)


def fit_estimator(estimator: Any, rows: Dataset) -> Predictor:
    """A fresh copy of the estimator, fitted to the rows."""
    fresh = getattr(estimator, "__sklearn_clone__", lambda: deepcopy(estimator))()
    kind = fresh.__sklearn_tags__().estimator_type if hasattr(fresh, "__sklearn_tags__") else None
    classes = rows.schema.target.is_coded and kind != "regressor"
    targets = rows.column(rows.schema.target.name) if classes else numeric_targets(rows)
    weighing = {} if (rows.weights == 1).all() else {"sample_weight": rows.weights}
    fresh.fit(_matrix(rows), targets, **weighing)
    return _FittedEstimator(fresh, classes)

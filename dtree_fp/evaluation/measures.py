"""What `metric=` accepts: the name of a figure, or a function."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Literal, TypeAlias, get_args

from dtree_fp._support import check_choice
from dtree_fp.records.dataset import Dataset
from dtree_fp.scores.score import name_of

MetricName: TypeAlias = Literal["accuracy", "log_loss", "brier", "auc", "rmse", "r2"]
# From a tree and rows that hold the target, one number. Higher is better.
MetricFunction: TypeAlias = Callable[[Any, Dataset], float]
Metric: TypeAlias = MetricName | MetricFunction | None

METRICS = get_args(MetricName)
OF_NUMBERS = "rmse", "r2"
OF_PROBABILITIES = "log_loss", "brier", "auc"
LOWER_IS_BETTER = "log_loss", "brier", "rmse", "error"

_FUNCTION = (
    "A function for metric= takes the tree and the rows, and returns one number, higher for "
    "better. For a function of the predictions that gives each row's loss, use error=."
)


def check_metric(metric: Metric, error: object = None, *, classes: bool | None = None) -> None:
    """Refuse an unknown metric, or one that does not suit a tree of classes or of numbers."""
    if metric is None:
        return
    if error is not None:
        raise ValueError("metric= and error= both say what to measure. Give only one.")
    if callable(metric):
        return
    check_choice("metric", metric, METRICS)
    if classes is not None and classes == (metric in OF_NUMBERS):
        fitting = ", ".join(repr(name) for name in METRICS if classes != (name in OF_NUMBERS))
        kind = "classes" if classes else "numbers"
        raise ValueError(f"metric={metric!r} does not measure {kind}. Use one of {fitting}.")


def metric_name(function: MetricFunction) -> str:
    """Its own name, unless that could be taken for a built-in figure's."""
    name = name_of(function)
    is_plain = name.isidentifier() and name not in (*METRICS, "error", "weight")
    return name if is_plain else "metric"


def measured(function: MetricFunction, model: Any, rows: Dataset) -> float:
    try:
        value: object = function(model, rows)
    except Exception as error:
        error.add_note(_FUNCTION)
        raise
    if not isinstance(value, Real):
        raise TypeError(f"{name_of(function)} returned {value!r:.80}. {_FUNCTION}")
    return float(value)

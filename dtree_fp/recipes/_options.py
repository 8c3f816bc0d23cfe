"""What the recipes share."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias

import dtree_fp as dt


def check_options(recipe: str, options: Iterable[str]) -> None:
    """Refuse an option that `grow` lacks, in the name of the function that was called."""
    known = dt.GrowOptions.__optional_keys__
    for name in options:
        if name not in known:
            hint = "".join(
                f" Did you mean {close!r}?" for close in get_close_matches(name, known, 1)
            )
            raise TypeError(f"{recipe}() got an unexpected keyword argument {name!r}.{hint}")


Metric: TypeAlias = (
    Literal["accuracy", "log_loss", "brier", "auc", "rmse", "r2"]
    | Callable[[Any, dt.Dataset], float]
    | None
)


def risk_for(metric: Metric) -> Callable[..., Any] | None:
    """A split can improve the probabilities and save no error, so those need an impurity."""
    impurities = {"log_loss": dt.entropy, "brier": dt.gini, "auc": dt.gini}
    return impurities.get(metric) if isinstance(metric, str) else None

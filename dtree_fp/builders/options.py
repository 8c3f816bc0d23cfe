"""The options of growth, as types that a checker can hold a call to."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any, Literal, TypeAlias, TypedDict

from dtree_fp._engine import GrowthRules
from dtree_fp.builders.class_costs import ClassWeight, LossLike
from dtree_fp.scores.selection import Criterion

Categories: TypeAlias = Literal["subsets", "multiway", "one_vs_rest", "by_mean"]
MissingPolicy: TypeAlias = Literal["learn", "fractional", "surrogate"]
Ties: TypeAlias = Literal["first", "random"]


class SplitOptions(TypedDict, total=False):
    """The options of `grow` that bear on one node's split."""

    min_split: int
    min_leaf: int
    min_gain: float | None
    categories: Categories
    missing: MissingPolicy
    class_weight: ClassWeight
    loss: LossLike
    max_features: int | None
    ties: Ties
    seed: int
    threads: int | None


class GrowOptions(SplitOptions, total=False):
    """All the options of `grow`, for a recipe that passes them on as `**Unpack[GrowOptions]`."""

    max_depth: int | None
    max_leaves: int | None


def check_names(caller: str, given: Collection[str], known: Collection[str]) -> None:
    """Blame a misspelt option on the function that was called."""
    for name in given:
        if name in known:
            continue
        close = get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {', '.join(known)}."
        if name in GrowOptions.__annotations__:
            hint = f"It sees only one node. Give {name} to dt.build instead."
        raise TypeError(f"{caller} has no option {name!r}. {hint}")


def rules_from(
    caller: str, score: Criterion, options: Mapping[str, Any], kind: type
) -> GrowthRules:
    """The engine's part of some options of this `kind`, which is all but the classes' costs."""
    check_names(caller, options, kind.__annotations__)
    costs = "class_weight", "loss"
    return GrowthRules(
        score, **{name: value for name, value in options.items() if name not in costs}
    )

"""The options of growth, as types that a checker can hold a call to."""

from typing import Literal, TypeAlias, TypedDict

from dtree_fp.builders.class_costs import ClassWeight, LossLike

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

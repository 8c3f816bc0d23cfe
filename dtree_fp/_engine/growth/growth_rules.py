"""The options of growth, checked."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from dtree_fp._support import check_choice, check_whole
from dtree_fp.scores.score import Score
from dtree_fp.scores.selection import Selection, as_criterion

# In the order of their codes in `state`.
MISSING_POLICIES = "learn", "fractional", "surrogate"
CATEGORY_MODES = "subsets", "multiway", "one_vs_rest", "by_mean"
_REQUIRED = {"min_split": 0, "min_leaf": 0, "seed": 0}
_LEAST = _REQUIRED | {"max_depth": 0, "max_leaves": 1, "max_features": 1, "threads": 1}


@attrs.frozen
class GrowthRules:
    criterion: Score | Selection = attrs.field(converter=as_criterion)
    max_depth: int | None = None
    min_split: int = 2
    min_leaf: int = 1
    min_gain: float | None = None
    max_leaves: int | None = None
    categories: str = "subsets"
    missing: str = "learn"
    max_features: int | None = None
    ties: str = "first"
    seed: int = 0
    threads: int | None = attrs.field(default=None, eq=False)

    def __attrs_post_init__(self) -> None:
        check_choice("categories", self.categories, CATEGORY_MODES)
        check_choice("missing", self.missing, MISSING_POLICIES)
        check_choice("ties", self.ties, ("first", "random"))
        for name, least in _LEAST.items():
            value = getattr(self, name)
            is_plainly_right = value >= least if type(value) is int else value is None
            if not is_plainly_right or (value is None and name in _REQUIRED):
                check_whole(name, value, least)
        gain = self.min_gain
        if gain is not None and (not isinstance(gain, int | float | np.number) or gain != gain):
            raise ValueError(f"min_gain must be a number or None, not {gain!r}.")

    @property
    def score(self) -> Score:
        return self.criterion.score if isinstance(self.criterion, Selection) else self.criterion

    @property
    def is_random(self) -> bool:
        return self.max_features is not None or self.ties == "random"

    @property
    def deepest(self) -> int:
        """The depth at which every node is a leaf."""
        by_leaves = math.inf if self.max_leaves is None else self.max_leaves - 1
        return int(min(math.inf if self.max_depth is None else self.max_depth, by_leaves, 2**62))

    @property
    def fewest_to_split(self) -> float:
        return float(max(self.min_split, 2 * self.min_leaf * (self.categories != "multiway")))


class Ancestry(NamedTuple):
    """Where in a larger tree a fit's root stands."""

    branches: tuple[int, ...] = ()  # the one taken at each level above
    used: frozenset[str] = frozenset()


AT_THE_ROOT = Ancestry()

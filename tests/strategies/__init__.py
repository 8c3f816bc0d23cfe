"""Hypothesis generators that all the property tests share."""

from tests.strategies.hand_built import AWKWARD_NAME, rows, trees
from tests.strategies.tabular import (
    CATEGORIES,
    EVERY_CATEGORY_MODE,
    POLICIES,
    class_costs,
    datasets,
    draws,
    grow_options,
    grown_trees,
    limits,
    problems,
    tables,
)

__all__ = [
    "AWKWARD_NAME",
    "CATEGORIES",
    "EVERY_CATEGORY_MODE",
    "POLICIES",
    "class_costs",
    "datasets",
    "draws",
    "grow_options",
    "grown_trees",
    "limits",
    "problems",
    "rows",
    "tables",
    "trees",
]

"""Which branch takes the rows that no test has an answer for."""

from dtree_fp._engine.runtime.jit import helper
from dtree_fp._support import Array


@helper
def heaviest_branch(weights: Array) -> int:
    """The first of those that tie for the most weight, within rounding."""
    heaviest = 0
    for branch in range(len(weights)):
        if weights[branch] > weights[heaviest] * (1 + 1e-10):
            heaviest = branch
    return heaviest

"""The subtree of least risk within a number of leaves: a knapsack over the tree.

A budget is a number of leaves beyond the one that a node has in any case.
"""

from typing import NamedTuple

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.runtime.jit import expect, kernel
from dtree_fp._support import Array


class _Knapsack(NamedTuple):
    first_child: Array
    branches: Array
    risk: Array
    most: Array  # the largest budget that a node can use
    saved_at: Array
    saved: Array  # [saved_at[node] + budget]: the most risk that splitting below it saves
    given_at: Array
    given: Array  # [given_at[child] + budget]: its part of what it shares with its elder siblings


@kernel
def _fill(sack: _Knapsack) -> None:
    first_child, branches, risk, most, saved_at, saved, given_at, given = sack
    for node in range(len(risk) - 1, -1, -1):
        room = most[node] - (branches[node] - 1)
        if not branches[node] or room < 0:
            continue
        start, used, drop = saved_at[node] + branches[node] - 1, 0, risk[node]
        for child in range(first_child[node], first_child[node] + branches[node]):
            drop -= risk[child]
            if not branches[child]:
                continue
            for budget in range(min(room, used + most[child]), -1, -1):
                best = -1.0
                for part in range(max(0, budget - used), min(most[child], budget) + 1):
                    both = saved[start + budget - part] + saved[saved_at[child] + part]
                    if both > best:
                        best, given[given_at[child] + budget] = both, part
                saved[start + budget] = best
            used = min(room, used + most[child])
        for budget in range(room + 1):
            saved[start + budget] = max(saved[start + budget] + drop, 0.0)


@kernel
def _hand_down(sack: _Knapsack, budgets: Array, is_leaf: Array) -> None:
    first_child, branches, _, _, saved_at, saved, given_at, given = sack
    for node in range(len(budgets)):
        is_leaf[node] = saved[saved_at[node] + budgets[node]] <= 0
        if is_leaf[node]:
            continue
        left = budgets[node] - (branches[node] - 1)
        for child in range(first_child[node] + branches[node] - 1, first_child[node] - 1, -1):
            if branches[child]:
                budgets[child] = given[given_at[child] + left]
                left -= budgets[child]


def leaves_within(flat: Flat, risk: Array, noise: float, max_leaves: int) -> Array:
    """The nodes to collapse, for the smallest subtree whose risk is within `noise` of the least."""
    leaves = flat.summed_upwards(flat.branches == 0).astype(np.int64)
    most = np.minimum(leaves, min(max_leaves, leaves[0])) - 1
    saved_at = np.append(0, (most + 1).cumsum())
    given_at = np.append(0, ((most[flat.parent] + 1) * (flat.branches > 0)).cumsum())
    saved, given = np.zeros(saved_at[-1]), np.zeros(given_at[-1], np.int32)
    sack = _Knapsack(flat.first_child, flat.branches, risk, most, saved_at, saved, given_at, given)
    expect(len(risk) * (most[0] + 1) / 50)
    _fill(sack)
    at_root = saved[: most[0] + 1]
    budgets, is_leaf = np.zeros(len(risk), np.int64), np.empty(len(risk), bool)
    budgets[0] = np.argmax(at_root >= at_root.max() - noise)
    _hand_down(sack, budgets, is_leaf)
    return is_leaf

"""Totals along the way from the root of a flat tree."""

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.runtime.jit import expect, kernel
from dtree_fp._support import Array


@kernel
def _sum_downwards(parent: Array, totals: Array) -> None:
    for node in range(1, len(parent)):
        for k in range(totals.shape[1]):
            totals[node, k] += totals[parent[node], k]


def summed_downwards(flat: Flat, values: Array) -> Array:
    """For each node, the total of `values` over itself and its ancestors."""
    totals = np.array(values, np.float64, order="C")
    expect(totals.size / 50)
    _sum_downwards(flat.parent, totals.reshape(len(totals), -1))
    return totals

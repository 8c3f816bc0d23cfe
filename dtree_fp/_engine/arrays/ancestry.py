"""What lies above each node of a flat tree."""

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.runtime.jit import expect, kernel
from dtree_fp._support import Array


@kernel
def _count_down(parent: Array, depth: Array) -> None:
    for node in range(1, len(parent)):
        depth[node] = depth[parent[node]] + 1


def depths(flat: Flat) -> Array:
    """For each node, the splits between it and the root."""
    depth = np.zeros(len(flat.branches), np.int64)
    expect(len(depth) / 100)
    _count_down(flat.parent, depth)
    return depth


@kernel
def _climb(parent: Array, nodes: Array, passed: Array) -> None:
    count = 0
    for node in nodes:
        while node:
            passed[count] = node
            node = parent[node]
            count += 1
        passed[count] = 0
        count += 1


def paths_to_root(flat: Flat, nodes: Array, lengths: Array) -> Array:
    """Each of `nodes` followed by its ancestors. `lengths` is 1 more than their depths."""
    passed = np.empty(lengths.sum(), np.int64)
    expect(len(passed) / 100)
    _climb(flat.parent, nodes, passed)
    return passed


@kernel
def _mark_down(parent: Array, marked: Array) -> None:
    for node in range(1, len(parent)):
        marked[node] |= marked[parent[node]]


def lies_under(flat: Flat, tops: Array) -> Array:
    """Whether each node is in the subtree of a marked one, its top included."""
    marked = tops.copy()
    expect(len(marked) / 100)
    _mark_down(flat.parent, marked)
    return marked

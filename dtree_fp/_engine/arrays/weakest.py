"""Weakest-link pruning of a flat tree, in n log n."""

from typing import NamedTuple

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.runtime.jit import expect, helper, kernel
from dtree_fp._support import Array


class Links(NamedTuple):
    """By node. It is a leaf, or gone, from `alpha` on; -inf for a leaf.

    `saved` and `spent` are the risk and the leaves that the tree gives up at that alpha on this
    node's account, and 0 where an ancestor goes first.
    """

    alpha: Array
    saved: Array
    spent: Array


@helper
def _merged(one: int, two: int, alpha: Array, left: Array, right: Array) -> int:
    """Two skew heaps of nodes as one, with the largest alpha on top. -1 is the empty heap."""
    if one < 0 or two < 0:
        return max(one, two)
    if alpha[one] < alpha[two]:
        one, two = two, one
    top = last = one
    while True:
        one, right[last] = right[last], left[last]
        if one < 0:
            left[last] = two
            return top
        if alpha[one] < alpha[two]:
            one, two = two, one
        left[last] = one
        last = one


class _Risks(NamedTuple):
    first_child: Array
    branches: Array
    risk: Array
    noise: Array


@kernel
def _link(tree: _Risks, links: Links, left: Array, right: Array) -> None:
    """A node goes once its children's weaker links have gone, and takes the stronger with it."""
    first_child, branches, risk, noise = tree
    alpha, saved, spent = links
    for node in range(len(risk) - 1, -1, -1):
        alpha[node], saved[node], spent[node] = -np.inf, 0.0, 0.0
        if not branches[node]:
            continue
        heap, gain, leaves = -1, risk[node], branches[node] - 1.0
        for child in range(first_child[node], first_child[node] + branches[node]):
            gain -= risk[child]
            heap = _merged(heap, child if branches[child] else -1, alpha, left, right)
        gain = gain if abs(gain) > noise[node] else 0.0
        while heap >= 0 and alpha[heap] * leaves > gain:
            gain, leaves = gain + saved[heap], leaves + spent[heap]
            saved[heap] = spent[heap] = 0.0
            heap = _merged(left[heap], right[heap], alpha, left, right)
        alpha[node], saved[node], spent[node] = gain / max(leaves, 1.0), gain, leaves
        left[node], right[node] = heap, -1
    for node in range(len(risk)):
        for child in range(first_child[node], first_child[node] + branches[node]):
            alpha[child] = min(alpha[child], alpha[node])


def weakest_links(flat: Flat, risk: Array, noise: Array) -> Links:
    """`noise` is the drop in risk, at each node, that rounding alone could account for."""
    expect(len(risk) / 20)
    links = Links(*np.empty((3, len(risk))))
    left, right = np.empty((2, len(risk)), np.int64)
    _link(_Risks(flat.first_child, flat.branches, risk, noise), links, left, right)
    return links

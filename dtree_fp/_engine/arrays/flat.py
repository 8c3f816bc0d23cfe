"""A tree as arrays. A node's children are neighbours, and come after it."""

import attrs
import numpy as np

from dtree_fp._engine.arrays.split_arrays import SplitArrays
from dtree_fp._engine.runtime.jit import expect, kernel
from dtree_fp._support import Array, lazy
from dtree_fp.records.kinds import level_array
from dtree_fp.records.schema import Schema

ROWS, WEIGHT, RISK, SUMS = range(4)  # the columns of `stats`
_FEW_SHARES = 1 << 22  # nodes times classes


@attrs.frozen(slots=False, eq=False)
class Flat:
    schema: Schema
    branches: Array  # 0 at a leaf
    first_child: Array
    fallback: Array  # a branch, OWN or SHARED
    share: Array  # of its parent's shared rows
    first_test: Array  # a node's split, and then its surrogates
    test_count: Array
    tests: SplitArrays
    stats: Array  # NaN where a node has none; the class weights may stop short of the last class
    answer: Array  # a class's index, a number, or a row of numbers
    is_grown: bool = True  # whether the engine made it, so that its nodes can be views of it
    knows_column_order: bool = True  # a tree written by hand does not
    # The rest are by node, and None if no node has one.
    open_splits: Array | None = None  # the split, where it is not of a compiled kind
    models: Array | None = None  # the leaf model, where `answer` is NaN for that reason
    probabilities: Array | None = None  # [node, class]; all 0 where the class weights hold

    @lazy
    def is_open(self) -> Array:
        """Whether each node has an open split."""
        if self.open_splits is None:
            return np.zeros(len(self.branches), bool)
        return np.array([split is not None for split in self.open_splits], bool)

    @lazy
    def labels(self) -> Array:
        return level_array(self.schema.classes)

    @lazy
    def class_weights(self) -> Array:
        """`[node, class]`. A node whose weights are all 0 is certain of its answer."""
        return np.ascontiguousarray(self.stats[:, SUMS : SUMS + len(self.schema.classes)])

    @lazy
    def answering_weights(self) -> Array:
        """The class weights, or in their place a node's own probabilities."""
        if self.probabilities is None:
            return self.class_weights
        weights, plain = self.probabilities.copy(), ~self.probabilities.any(axis=1)
        weights[plain, : self.class_weights.shape[1]] = self.class_weights[plain]
        return weights

    @lazy
    def class_shares(self) -> Array:
        return self._shares(np.arange(len(self.branches)))

    def shares_at(self, nodes: Array) -> Array:
        """`class_shares[nodes]`, without making those of a huge tree for the sake of a few rows."""
        count = len(self.branches)
        if len(nodes) >= count or count * len(self.schema.classes) <= _FEW_SHARES:
            return self.class_shares.take(nodes, axis=0, mode="clip")
        return self._shares(np.maximum(nodes, 0))

    def _shares(self, nodes: Array) -> Array:
        shares = np.zeros((len(nodes), len(self.schema.classes)))
        if self.probabilities is None:
            weights = self.stats[nodes, SUMS : SUMS + len(self.schema.classes)]
        else:
            weights = self.answering_weights[nodes]
        totals = weights.sum(axis=1, keepdims=True)
        np.divide(weights, totals, out=shares[:, : weights.shape[1]], where=totals > 0)
        certain = np.flatnonzero(totals == 0)
        shares[certain, self.answer[nodes[certain]]] = 1
        return shares

    @lazy
    def multiway(self) -> Array:
        """Whether each node's split is a multiway one."""
        inner, found = self.branches.nonzero()[0], np.zeros(len(self.branches), bool)
        found[inner] = self.tests.multiway[self.first_test[inner]]
        return found

    @lazy
    def parent(self) -> Array:
        """Each node's parent; the root is its own."""
        parent = np.zeros(len(self.branches), np.int64)
        expect(len(parent) / 50)
        _find_parents(self.first_child, self.branches, parent)
        return parent

    @lazy
    def preorder(self) -> Array:
        """The nodes in the order of `subtrees`."""
        order, stack = np.empty((2, len(self.branches)), np.int64)
        expect(len(order) / 50)
        _preorder(self.first_child, self.branches, order, stack)
        return order

    def summed_upwards(self, values: Array) -> Array:
        """For each node, the total of `values` over its subtree."""
        totals = np.array(values, np.float64, order="C")
        expect(totals.size / 50)
        _sum_upwards(self.parent, totals.reshape(len(totals), -1))
        return totals


@kernel
def _find_parents(first_child: Array, branches: Array, parent: Array) -> None:
    for node in range(len(parent)):
        for child in range(first_child[node], first_child[node] + branches[node]):
            parent[child] = node


@kernel
def _preorder(first_child: Array, branches: Array, order: Array, stack: Array) -> None:
    stack[0], top = 0, 1
    for i in range(len(order)):
        top -= 1
        order[i] = node = stack[top]
        for child in range(first_child[node] + branches[node] - 1, first_child[node] - 1, -1):
            stack[top] = child
            top += 1


@kernel
def _sum_upwards(parent: Array, totals: Array) -> None:
    for node in range(len(parent) - 1, 0, -1):
        for k in range(totals.shape[1]):
            totals[parent[node], k] += totals[node, k]

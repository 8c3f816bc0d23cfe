"""Nodes on demand: a grown tree's nodes are views of its arrays, as a NumPy slice is a view."""

import weakref
from collections.abc import Hashable

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.split_arrays import SplitReader
from dtree_fp._support import Array
from dtree_fp.records.schema import Schema
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree, view
from dtree_fp.tree.splits import Missing, PlainSplit


def answer_at(schema: Schema, answers: Array, index: int) -> Hashable:
    if answers.ndim > 1:
        return tuple(answers[index].tolist())
    labels = schema.target.levels
    answer: Hashable = labels[answers.item(index)] if labels else answers.item(index)
    return answer


def stats_at(stats: Array, index: int) -> Stats:
    rows, weight, risk, *sums = stats[index].tolist()
    return Stats.unchecked(rows, weight, risk, tuple(sums))


class FlatSource:
    """What the nodes of one flat tree ask when one of their fields is first read."""

    def __init__(self, flat: Flat) -> None:
        self.flat, self.schema = flat, flat.schema
        self._splits = SplitReader(flat.tests, flat.schema.features)
        # A buffer gives Python's own numbers, and sooner than an array does.
        self._branches, self._first_child = flat.branches.data, flat.first_child.data
        self._first_test, self._test_count = flat.first_test.data, flat.test_count.data
        self._fallback = flat.fallback.data

    def node(self, index: int) -> Tree:
        return view(Node if self._branches[index] else Leaf, self, index)

    def children(self, index: int) -> tuple[Tree, ...]:
        first, count = self._first_child[index], self._branches[index]
        if count == 2:
            return self.node(first), self.node(first + 1)
        return tuple(map(self.node, range(first, first + count)))

    def split(self, index: int) -> PlainSplit:
        return self._splits.split(self._first_test[index])

    def missing(self, index: int) -> Missing:
        test, first = self._first_test[index], self._first_child[index]
        shares = self.flat.share[first : first + self._branches[index]]
        surrogates = range(test + 1, test + self._test_count[index])
        return self._splits.missing(self._fallback[index], shares, surrogates)

    def value(self, index: int) -> Hashable:
        return answer_at(self.schema, self.flat.answer, index)

    def stats(self, index: int) -> Stats:
        return stats_at(self.flat.stats, index)

    def probabilities(self, index: int) -> tuple[float, ...] | None:
        table = self.flat.probabilities
        return None if table is None or not table[index].any() else tuple(table[index].tolist())


class PrunedSource(FlatSource):
    """Gives the original's own subtrees where nothing changed, for as long as the original lives.

    So a pruned tree shares what it left alone, and yet does not keep a large original in memory.
    """

    def __init__(self, flat: Flat, original: Tree, is_changed: Array) -> None:
        super().__init__(flat)
        self._is_changed = is_changed
        self._originals = {0: weakref.ref(original)}

    def children(self, index: int) -> tuple[Tree, ...]:
        original = self._originals[index]() if index in self._originals else None
        if original is None:
            return super().children(index)
        children = []
        for child, old in enumerate(original.children, self._first_child[index]):
            self._originals[child] = weakref.ref(old)
            children.append(self.node(child) if self._is_changed[child] else old)
        return tuple(children)


def grown_tree(flat: Flat) -> Tree:
    return FlatSource(flat).node(0)

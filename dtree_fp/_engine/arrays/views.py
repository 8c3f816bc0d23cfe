"""Nodes on demand: a grown tree's nodes are views of its arrays, as a NumPy slice is a view."""

import weakref
from collections.abc import Hashable, Iterable
from itertools import compress, repeat

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.split_arrays import SplitReader
from dtree_fp._support import Array, collector_paused, make_many
from dtree_fp.records.schema import Schema
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree, fill, view, views
from dtree_fp.tree.splits import Missing, PlainSplit

# A caller who has opened so many nodes, and one in so many of all, will want the rest.
_MANY_NODES, _SHARE_SEEN = 32, 128


def answer_at(schema: Schema, answers: Array, index: int) -> Hashable:
    if answers.ndim > 1:
        return tuple(answers[index].tolist())
    labels = schema.target.levels
    answer: Hashable = labels[answers.item(index)] if labels else answers.item(index)
    return answer


def stats_at(stats: Array, index: int) -> Stats:
    rows, weight, risk, *sums = stats[index].tolist()
    return Stats.unchecked(rows, weight, risk, tuple(sums))


def _all_answers(flat: Flat) -> Iterable[Hashable]:
    answers, labels = flat.answer.tolist(), flat.schema.classes
    if flat.answer.ndim > 1:
        return map(tuple, answers)
    return map(labels.__getitem__, answers) if labels else answers


def _all_stats(flat: Flat) -> list[Stats]:
    rows, weight, risk, *by_entry = flat.stats.T.tolist()
    sums = zip(*by_entry) if by_entry else repeat(())
    return make_many(Stats, len(rows), rows=rows, weight=weight, risk=risk, sums=sums)


class FlatSource:
    """What the nodes of one flat tree ask when one of their fields is first read."""

    def __init__(self, flat: Flat) -> None:
        self.flat, self.schema = flat, flat.schema
        self._splits = SplitReader(flat.tests, flat.schema.features)
        # A buffer gives Python's own numbers, and sooner than an array does.
        self._branches, self._first_child = flat.branches.data, flat.first_child.data
        self._first_test, self._test_count = flat.first_test.data, flat.test_count.data
        self._fallback = flat.fallback.data
        self._opened: list[int] = []  # the nodes whose children were made one by one
        self._ready: dict[int, tuple[Tree, ...]] | None = None  # the children of their children

    def node(self, index: int) -> Tree:
        return view(Node if self._branches[index] else Leaf, self, index)

    def _all_nodes(self) -> list[Tree]:
        """Every node, with its commonest fields. Together they are made several times sooner."""
        flat, inner = self.flat, self.flat.branches.nonzero()[0]
        nodes = views(map((Leaf, Node).__getitem__, (flat.branches > 0).tolist()), self)
        fill(nodes, value=_all_answers(flat), stats=_all_stats(flat))
        first = flat.first_child[inner]
        families = map(slice, first.tolist(), (first + flat.branches[inner]).tolist())
        parents = list(map(nodes.__getitem__, inner.tolist()))
        fill(parents, children=map(tuple(nodes).__getitem__, families))
        is_cut, cuts = self._splits.cuts(flat.first_test[inner])
        fill(list(compress(parents, is_cut.tolist())), split=cuts)
        return nodes

    def _make_the_rest(self) -> None:
        """Hold only what will be asked for, or the nodes and their source would form a cycle."""
        with collector_paused():
            nodes, opened = self._all_nodes(), set(self._opened)
        self._ready = {
            place: child.children
            for parent in opened
            for place, child in enumerate(nodes[parent].children, self._first_child[parent])
            if child.children and place not in opened
        }

    def children(self, index: int) -> tuple[Tree, ...]:
        if self._ready is None:
            self._opened.append(index)
            if len(self._opened) >= max(_MANY_NODES, len(self._branches) // _SHARE_SEEN):
                self._make_the_rest()
        elif ready := self._ready.pop(index, None):
            return ready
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

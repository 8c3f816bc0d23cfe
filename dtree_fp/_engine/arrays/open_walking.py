"""Walking a tree that has splits or answers which only their own Python can work out.

The compiled loop halts rows at a node with such an open split, and the split is asked about just
the rows that are there. Those that it has no answer for go on from a twin of the node, which has
only its surrogates and its route for missing values.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import attrs
import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.walk_kernels import CHUNK_CELLS, Landings, Map, spread
from dtree_fp._engine.arrays.walking import Walk
from dtree_fp._support import Array, lazy, remembered
from dtree_fp.records.feature_table import FeatureTable
from dtree_fp.records.schema import Column
from dtree_fp.tree.protocols import FeatureArrays, LeafModel, Split, predicted, routed


def _by_node(nodes: Array) -> Iterator[tuple[int, Array]]:
    """Each of the nodes once, with its positions."""
    order = nodes.argsort(kind="stable")
    edges = np.flatnonzero(np.diff(nodes[order], prepend=-1, append=-1)).tolist()
    for first, stop in pairwise(edges):
        yield int(nodes[order[first]]), order[first:stop]


def _halting(tree: Map, halts: Array) -> Map:
    """The map with leaves in place of the nodes in `halts`, and their twins at its end."""

    def with_twins(by_node: Array, change: int = 0) -> Array:
        return np.concatenate([by_node, by_node[halts] + np.int32(change)])

    branches = with_twins(tree.branches)
    branches[halts] = 0
    return tree._replace(
        branches=branches,
        first_child=with_twins(tree.first_child),
        fallback=with_twins(tree.fallback),
        first_test=with_twins(tree.first_test, 1),
        test_count=with_twins(tree.test_count, -1),
    )


def open_readers(flat: Flat) -> Iterator[Split | LeafModel]:
    """The tree's open splits and its models."""
    for by_node in flat.open_splits, flat.models:
        if by_node is not None:
            yield from (reader for reader in by_node if reader is not None)


@remembered
def _columns_read(flat: Flat) -> dict[str, Column]:
    names = {name for reader in open_readers(flat) for name in reader.features}
    return {column.name: column for column in flat.schema.features if column.name in names}


class OpenWalk(Walk):
    def __init__(self, flat: Flat, column: Callable[[int], Array], table: FeatureTable) -> None:
        super().__init__(flat, len(table.table), column)
        self._column = column
        self._values = {name: table.values(own) for name, own in _columns_read(flat).items()}

    def _given(self, reader: Split | LeafModel, rows: Array) -> FeatureArrays:
        return {name: self._values[name].take(rows) for name in reader.features}

    @lazy
    def _landed(self) -> Landings:
        """Every row's landings, from its first branch to its last."""
        flat, size = self.flat, len(self.flat.branches)
        assert flat.open_splits is not None
        halts = np.flatnonzero(flat.is_open)
        tree, block = _halting(self.map, halts), self.block(0, self.count)
        original, twin = np.append(np.arange(size), halts), size - 1 + flat.is_open.cumsum()
        is_halt = np.append(flat.is_open, np.zeros(len(halts), bool))
        going = Landings(np.arange(self.count), np.zeros(self.count, np.int64), np.ones(self.count))
        finished = []
        while len(going.row):
            arrived = Landings.joined(spread(tree, block, going, CHUNK_CELLS))
            finished.append(arrived.some(~is_halt[arrived.node]))
            going = arrived.some(is_halt[arrived.node])
            for node, here in _by_node(going.node.copy()):
                split = flat.open_splits[node]
                branch = routed(split, self._given(split, going.row[here]))
                going.node[here] = np.where(branch < 0, twin[node], flat.first_child[node] + branch)
        landed = Landings.joined(finished)
        landed = landed._replace(node=original[landed.node])
        return landed.some(np.lexsort((flat.preorder.argsort()[landed.node], landed.row)))

    def stops(self) -> tuple[Array, bool]:
        if self.flat.open_splits is None or not self.count:
            return super().stops()
        stops = np.empty(self.count, np.int64)
        stops[self._landed.row] = self._landed.node
        stops[np.bincount(self._landed.row) > 1] = ~0
        return stops, len(self._landed.row) > self.count

    def landings(self, stops: Array, most_rows: int = CHUNK_CELLS) -> Iterator[Landings]:
        if self.flat.open_splits is None:
            yield from super().landings(stops, most_rows)
            return
        shared = self._landed.some(stops[self._landed.row] < 0)
        firsts = np.append(np.flatnonzero(stops < 0)[::most_rows], self.count)
        for first, stop in pairwise(shared.row.searchsorted(firsts)):
            yield shared.some(slice(first, stop))

    def answers(self, nodes: Array, rows: Array | None = None) -> Array:
        answers = super().answers(nodes)
        if (models := self.flat.models) is not None:
            asked = np.flatnonzero(np.isnan(answers) & (nodes >= 0))
            for node, here in _by_node(nodes[asked]):
                if (model := models[node]) is not None:
                    own = asked[here] if rows is None else rows[asked[here]]
                    answers[asked[here]] = predicted(model, self._given(model, own), len(own))
        return answers

    def lowered(self) -> Walk:
        """Each open split becomes a look-up in one more column, which holds every row's branch."""
        flat, known = self.flat, len(self.flat.schema.features)
        if flat.open_splits is None:
            return self
        splits, feature = flat.open_splits[flat.is_open], flat.tests.feature.copy()
        feature[flat.first_test[flat.is_open]] = known + np.arange(len(splits))
        features = flat.schema.features + (Column("branch", "category"),) * len(splits)
        compiled = attrs.evolve(
            flat,
            schema=attrs.evolve(flat.schema, features=features),
            tests=flat.tests._replace(feature=feature),
            open_splits=None,
        )

        def column(index: int) -> Array:
            if index < known:
                return self._column(index)
            split = splits[index - known]
            return routed(split, self._values).astype(np.min_scalar_type(-split.branches))

        return Walk(compiled, self.count, column)

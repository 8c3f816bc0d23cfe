"""Sending many rows down a flat tree."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.runtime.jit import expect, helper, int64, kernel
from dtree_fp._engine.runtime.threads import Workers
from dtree_fp._engine.state import OWN, SHARED
from dtree_fp._support import Array, read_only, remembered
from dtree_fp.records.matching import in_notation, read_columns
from dtree_fp.records.precision import float32_cuts
from dtree_fp.records.schema import MISSING

_INDEX = 0x7FFFFFFF
_CELL = 0x7FFFFFFFFFFF
_CHUNK_CELLS = 1 << 17
_MIXED_CELLS = 1 << 22
_ABREAST = 128
_NO_CLASSES = np.empty(0, np.int64)


class Map(NamedTuple):
    """What the kernels read. `slot` is a feature's place among the columns that the tree uses."""

    # By node, and in the same 16 bytes: a float for the threshold, NaN for categories; and two
    # integers, its slot and its first child.
    cuts: Array
    steps: Array
    first_child: Array
    branches: Array
    fallback: Array
    share: Array
    first_test: Array
    test_count: Array
    test_slot: Array  # by test
    test_at: Array
    flipped: Array
    multiway: Array
    first_listed: Array
    listed: Array
    codes: Array
    sides: Array


@remembered
def _map_of(flat: Flat) -> tuple[Map, list[int]]:
    """The map, and the features that it reads."""
    tests, inner = flat.tests, flat.branches > 0
    own = flat.first_test[inner]
    used = np.flatnonzero(np.bincount(tests.feature))
    place = np.zeros(len(flat.schema.features), np.int64)
    place[used] = np.arange(len(used))
    cuts = np.full((len(inner), 2), np.inf)
    steps = cuts.view(np.int32)
    steps[:, 2], steps[:, 3] = 0, np.where(inner, flat.first_child, np.arange(len(inner)))
    cuts[inner, 0], steps[inner, 2] = tests.at[own], place[tests.feature[own]]
    arrays = Map(
        cuts=cuts,
        steps=steps,
        first_child=flat.first_child,
        branches=flat.branches,
        fallback=flat.fallback,
        share=flat.share,
        first_test=flat.first_test,
        test_count=flat.test_count,
        test_slot=place[tests.feature],
        test_at=tests.at,
        flipped=tests.flipped,
        multiway=tests.multiway,
        first_listed=tests.first_listed,
        listed=tests.listed,
        codes=tests.codes,
        sides=tests.sides,
    )
    return arrays, used.tolist()


def _for_float32(tree: Map, narrow: Array) -> Map:
    """The map, with cuts that suit the slots whose values are float32."""
    cuts = tree.cuts.copy()
    cuts[:, 0] = np.where(narrow[tree.steps[:, 2]], float32_cuts(cuts[:, 0]), cuts[:, 0])
    test_at = np.where(narrow[tree.test_slot], float32_cuts(tree.test_at), tree.test_at)
    return tree._replace(cuts=cuts, steps=cuts.view(np.int32), test_at=test_at)


@helper
def branch_of(tree: Map, node: int, cells: Array, base: int, offset: Array) -> int:
    """The branch for the row that begins at `cells[base]`, or OWN, or SHARED."""
    for test in range(tree.first_test[node], tree.first_test[node] + tree.test_count[node]):
        value, at = cells[base + offset[tree.test_slot[test]]], tree.test_at[test]
        if value != value:
            continue
        if at == at:
            return int64((value > at) ^ tree.flipped[test])
        low = int64(tree.first_listed[test])
        high = low + tree.listed[test]
        while high - low > 1:
            middle = (low + high) >> 1
            below = tree.codes[middle] <= value
            low, high = middle if below else low, high if below else middle
        if low < high and tree.codes[low] == value:
            return int64(tree.sides[low] ^ tree.flipped[test])
        if tree.multiway[test]:
            return OWN
    return int64(tree.fallback[node])


@kernel
def _walk(tree: Map, cells: Array, stride: int, offset: Array, stops: Array, lanes: Array) -> int:
    """Where each row stops, or `~node` if it is shared there. Returns how many rows are.

    Rows step together, so that one's wait for memory hides another's. A leaf leads to itself, so
    finished rows need to be taken out only every few steps.
    """
    steps, cuts = tree.steps, tree.cuts
    nodes, rows, shared = lanes[0], lanes[1], 0
    for first in range(0, len(stops), len(nodes)):
        count = min(len(nodes), len(stops) - first)
        for i in range(count):
            nodes[i], rows[i] = 0, first + i
        while count:
            odd = False
            for _ in range(4):
                for i in range(count):
                    node = nodes[i] & _INDEX
                    value = cells[rows[i] * stride + offset[steps[node, 2] & _INDEX] & _CELL]
                    known = (value == value) & (cuts[node, 0] == cuts[node, 0])
                    nodes[i] = node + known * (steps[node, 3] - node) + (value > cuts[node, 0])
                    odd |= not known
            left = 0
            for i in range(count):
                row, node = rows[i] & _INDEX, nodes[i] & _INDEX
                going = steps[node, 3] != node
                while odd and going:  # a missing value or a category holds the row up
                    value = cells[row * stride + offset[steps[node, 2]]]
                    if value == value and cuts[node, 0] == cuts[node, 0]:
                        break
                    branch = branch_of(tree, node, cells, row * stride, offset)
                    shared += branch == SHARED
                    node = (
                        steps[node, 3] + branch
                        if branch >= 0
                        else ~node
                        if branch == SHARED
                        else node
                    )
                    going = branch >= 0 and steps[node, 3] != node
                stops[row], nodes[left & _INDEX], rows[left & _INDEX] = node, node, row
                left += going
            count = left
    return shared


@kernel
def _spread(
    tree: Map, cells: Array, stride: int, offset: Array, rows: Array, starts: Array,
    stack: Array, parts: Array, out_row: Array, out_node: Array, out_share: Array,
) -> tuple[int, int]:  # fmt: skip
    """List where shared rows land, while there is room. Returns the rows and landings done."""
    count = 0
    for i in range(len(rows)):
        done, top = count, 1
        stack[0], parts[0] = starts[i], 1.0
        while top:
            top -= 1
            node, part = stack[top], parts[top]
            branch = (
                branch_of(tree, node, cells, rows[i] * stride, offset)
                if tree.branches[node]
                else OWN
            )
            if branch == OWN:
                if count == len(out_row):
                    return i, done
                out_row[count], out_node[count], out_share[count] = rows[i], node, part
                count += 1
            elif branch == SHARED:
                for child in range(
                    tree.first_child[node] + tree.branches[node] - 1, tree.first_child[node] - 1, -1
                ):
                    stack[top], parts[top] = child, part * tree.share[child]
                    top += tree.share[child] > 0
            else:
                stack[top] = tree.first_child[node] + branch
                top += 1
    return len(rows), count


class Landings(NamedTuple):
    """Rows that were shared between branches, each with all its landings together."""

    row: Array
    node: Array
    share: Array


class Walk:
    """Rows on their way down one tree."""

    def __init__(
        self, flat: Flat, count: int, column: Callable[[int], Array], source: Any = None
    ) -> None:
        """`column(feature)` gives encoded values, which may be views of the matrix `source`."""
        self.flat, self.count = flat, count
        self.map, used = _map_of(flat)
        self._columns = [flat.schema.features[f] for f in used]
        self._arrays = tuple(map(column, used))
        narrow = np.array([array.dtype == np.float32 for array in self._arrays])
        if narrow.any():
            self.map = _for_float32(self.map, narrow)
        self._matrix = _in_place(source, self._arrays)
        self._step = max(_ABREAST, _CHUNK_CELLS // max(len(used), 1))
        expect(count / 5)

    @classmethod
    def of(cls, flat: Flat, rows: Any) -> "Walk":
        features, used = flat.schema.features, _map_of(flat)[1]
        # A tree written by hand knows no column order, so an array's columns are x0, x1, ...
        names = [column.name for column in features if flat.knows_column_order]
        count, arrays = read_columns(
            in_notation(rows, flat.schema.notation), [features[f] for f in used], names
        )
        return cls(flat, count, dict(zip(used, arrays)).__getitem__, rows)

    def cells(self, first: int, stop: int) -> tuple[Array, int, Array]:
        """Some rows as one run of floats, the distance between rows, and each column's offset."""
        if self._matrix:
            cells, stride, offset = self._matrix
            return cells[first * stride :], stride, offset
        block = np.empty((len(self._arrays), stop - first + 8))  # padded against cache conflicts
        for out, column, array in zip(block[:, :-8], self._columns, self._arrays):
            out[:] = own = array[first:stop]
            if column.is_coded and own.min() < 0:
                out[own < 0 if column.kind == "ordered" else own == MISSING] = np.nan
        return read_only(block.ravel()), 1, np.arange(len(block)) * block.shape[1]

    def stops(self) -> tuple[Array, bool]:
        """The node where each row stops, `~node` where it is shared; and whether any row is."""
        stops = np.zeros(self.count, np.int64)
        if not self.flat.branches[0]:
            return stops, False

        def some(first: int, stop: int) -> int:
            lanes, shared = np.empty((2, _ABREAST), np.int64), 0
            step = max(self.count, 1) if self._matrix else self._step
            for a in range(first, stop, step):
                b = min(a + step, stop)
                shared += _walk(self.map, *self.cells(a, b), stops[a:b], lanes)
            return shared

        with Workers(None) as workers:
            return stops, any(workers.over(some, self.count, 3 * self.count))

    def landings(self, stops: Array, most_rows: int = _CHUNK_CELLS) -> Iterator[Landings]:
        """The landings of the shared rows, in parts of bounded size."""
        nodes = len(self.flat.branches)
        stack, parts = np.empty(nodes + 1, np.int64), np.empty(nodes + 1)
        room = max(nodes, _CHUNK_CELLS)
        for first in range(0, self.count, self._step):
            own = stops[first : first + self._step]
            rows = np.flatnonzero(own < 0)
            cells = self.cells(first, first + len(own))
            while len(rows):
                out = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
                some = rows[:most_rows]
                done, count = _spread(self.map, *cells, some, ~own[some], stack, parts, *out)
                yield Landings(first + out[0][:count], out[1][:count], out[2][:count])
                rows = rows[done:]

    def all_landings(self) -> Landings:
        """The landings of every row, whole rows first."""
        stops, shared = self.stops()
        whole = np.flatnonzero(stops >= 0)
        parts = [
            Landings(whole, stops[whole], np.ones(len(whole))),
            *(self.landings(stops) if shared else ()),
        ]
        return Landings(*map(np.concatenate, zip(*parts)))

    def mixed(self, stops: Array) -> Iterator[tuple[Array, Array]]:
        """Shared rows, with the mixture of class shares, or of numbers, that each of them gets."""
        flat, classes = self.flat, len(self.flat.schema.classes)
        if classes:
            by_node, certain = flat.class_weights, flat.answer
        else:
            by_node, certain = flat.answer.reshape(len(flat.answer), -1), _NO_CLASSES
        width = classes or by_node.shape[1]
        for row, node, share in self.landings(stops, max(1, _MIXED_CELLS // width)):
            starts = np.flatnonzero(np.diff(row, prepend=-1))
            mixture = np.zeros((len(starts), width))
            _mix(Landings(row, node, share), by_node, certain, mixture)
            yield row[starts], mixture


@kernel
def _mix(landings: Landings, by_node: Array, certain: Array, mixture: Array) -> None:
    """Given classes, `by_node` holds their weights, and a node that has none is `certain`."""
    row, place = landings.row, 0
    for i in range(len(row)):
        place += i > 0 and row[i] != row[i - 1]
        own, total = by_node[landings.node[i]], 0.0 if len(certain) else 1.0
        for k in range(len(own) if len(certain) else 0):
            total += own[k]
        for k in range(len(own) if total else 0):
            mixture[place, k] += landings.share[i] * (own[k] / total)
        if not total:
            mixture[place, certain[landings.node[i]]] += landings.share[i]


def _in_place(rows: Any, arrays: tuple[Array, ...]) -> tuple[Array, int, Array] | None:
    """A C-ordered matrix of floats whose columns needed no conversion is read where it lies."""
    if (
        type(rows) is not np.ndarray
        or rows.dtype not in (np.float64, np.float32)
        or rows.ndim != 2
        or not rows.flags.c_contiguous
    ):
        return None
    if not (rows.flags.aligned and all(np.may_share_memory(rows, array) for array in arrays)):
        return None
    offset = [(array.ctypes.data - rows.ctypes.data) // rows.itemsize for array in arrays]
    return read_only(rows.reshape(-1).view()), rows.shape[1], np.array(offset, np.int64)

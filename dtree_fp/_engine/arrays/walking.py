"""Sending many rows down a flat tree."""

from collections.abc import Callable, Iterator

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.walk_kernels import (
    CHUNK_CELLS,
    Block,
    Landings,
    Map,
    find_stops,
    for_float32,
    map_of,
    mix,
    spread,
)
from dtree_fp._engine.runtime.jit import expect
from dtree_fp._engine.runtime.threads import Workers
from dtree_fp._support import Array, read_only, remembered
from dtree_fp.records.schema import MISSING

_MIXED_CELLS = 1 << 22
_ABREAST = 128
_NO_CLASSES = np.empty(0, np.int64)


class Walk:
    """Rows on their way down one tree."""

    def __init__(self, flat: Flat, count: int, column: Callable[[int], Array]) -> None:
        """`column(feature)` gives encoded values."""
        self.flat, self.count = flat, count
        self.map, used = map_of(flat)
        self._columns = [flat.schema.features[f] for f in used.tolist()]
        self._arrays = tuple(map(column, used.tolist()))
        narrow = [array.dtype == np.float32 for array in self._arrays]
        if any(narrow):
            self.map = for_float32(self.map, np.array(narrow))
        self._step = max(_ABREAST, CHUNK_CELLS // max(len(used), 1))
        expect(count / 5)

    def block(self, first: int, stop: int) -> Block:
        block = np.empty((len(self._arrays), stop - first + 8))  # padded against cache conflicts
        for out, column, array in zip(block[:, :-8], self._columns, self._arrays):
            out[:] = own = array[first:stop]
            if column.is_coded and own.min() < 0:
                out[own < 0 if column.kind == "ordered" else own == MISSING] = np.nan
        return Block(read_only(block.ravel()), 1, np.arange(len(block)) * block.shape[1])

    def stops(self) -> tuple[Array, bool]:
        """The node where each row stops, `~node` where it is shared; and whether any row is."""
        stops = np.zeros(self.count, np.int64)
        if not self.flat.branches[0]:
            return stops, False

        def some(first: int, stop: int) -> int:
            lanes, shared = np.empty((2, _ABREAST), np.int64), 0
            for a in range(first, stop, self._step):
                b = min(a + self._step, stop)
                shared += find_stops(self.map, *self.block(a, b), stops[a:b], lanes)
            return shared

        with Workers(None) as workers:
            return stops, any(workers.over(some, self.count, 3 * self.count))

    def landings(self, stops: Array, most_rows: int = CHUNK_CELLS) -> Iterator[Landings]:
        """The landings of the shared rows, in parts of bounded size."""
        for first in range(0, self.count, self._step):
            own = stops[first : first + self._step]
            rows = np.flatnonzero(own < 0)
            starts = Landings(rows, ~own[rows], np.ones(len(rows)))
            for part in spread(self.map, self.block(first, first + len(own)), starts, most_rows):
                yield part._replace(row=first + part.row)

    def all_landings(self) -> Landings:
        """The landings of every row, whole rows first."""
        stops, shared = self.stops()
        rows = np.flatnonzero(stops >= 0)
        whole = Landings(rows, stops[rows], np.ones(len(rows)))
        return Landings.joined([whole, *self.landings(stops)]) if shared else whole

    def answers(self, nodes: Array, rows: Array | None = None) -> Array:
        """The own answers of `nodes` for `rows`, by default all. A negative node's is arbitrary."""
        return self.flat.answer.take(nodes, axis=0, mode="clip")

    def lowered(self) -> "Walk":
        """The same walk with compiled tests alone, for sending any row through any node."""
        return self

    def mixed(self, stops: Array) -> Iterator[tuple[Array, Array]]:
        """Shared rows, with the mixture of class shares, or of numbers, that each of them gets."""
        flat, classes = self.flat, len(self.flat.schema.classes)
        width = classes or flat.answer[0].size
        for landings in self.landings(stops, max(1, _MIXED_CELLS // width)):
            starts = np.flatnonzero(np.diff(landings.row, prepend=-1))
            mixture = np.zeros((len(starts), width))
            if classes:
                mix(landings, flat.answering_weights, flat.answer, mixture)
            else:
                answers = self.answers(landings.node, landings.row).reshape(-1, width)
                mix(landings._replace(node=np.arange(len(answers))), answers, _NO_CLASSES, mixture)
            yield landings.row[starts], mixture


@remembered
def _float32_map(flat: Flat) -> Map:
    tree, used = map_of(flat)
    return for_float32(tree, np.ones(max(len(used), 1), bool))


class MatrixWalk(Walk):
    """For a matrix with all the features in order, of which the tree reads only numbers.

    Floats are read where they lie, so no Python runs for any column.
    """

    def __init__(self, flat: Flat, matrix: Array) -> None:
        self.flat, self.count, self._step = flat, len(matrix), CHUNK_CELLS
        self.map, used = map_of(flat)
        is_narrow = matrix.dtype.char == "f"
        if is_narrow:
            self.map = _float32_map(flat)
        flags = matrix.flags
        if not (matrix.dtype in (np.float64, np.float32) and flags.aligned and flags.forc):
            matrix = np.ascontiguousarray(matrix[:, used], np.float32 if is_narrow else np.float64)
            used = np.arange(len(used))
        cells = matrix.ravel("K")
        cells.setflags(write=False)  # of this view alone
        if matrix.flags.c_contiguous:
            self._whole = Block(cells, matrix.shape[1], used)
        else:
            self._whole = Block(cells, 1, used * len(matrix))
        expect(self.count / 5)

    def block(self, first: int, stop: int) -> Block:
        cells, stride, offset = self._whole
        return Block(cells[first * stride :], stride, offset) if first else self._whole

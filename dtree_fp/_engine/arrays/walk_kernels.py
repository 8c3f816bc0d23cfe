"""The loops that take rows from node to node."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.runtime.jit import helper, int64, kernel
from dtree_fp._engine.state import OWN, SHARED
from dtree_fp._support import Array, remembered
from dtree_fp.records.precision import float32_cuts

CHUNK_CELLS = 1 << 17
_INDEX = 0x7FFFFFFF
_CELL = 0x7FFFFFFFFFFF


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
def map_of(flat: Flat) -> tuple[Map, Array]:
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
    return arrays, used


def for_float32(tree: Map, narrow: Array) -> Map:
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
def find_stops(
    tree: Map, cells: Array, stride: int, offset: Array, stops: Array, lanes: Array
) -> int:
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


class Landings(NamedTuple):
    """Rows at nodes, each with the share of it that is there. A row's landings lie together."""

    row: Array
    node: Array
    share: Array

    def some(self, index: Array | slice) -> "Landings":
        return Landings(self.row[index], self.node[index], self.share[index])

    @classmethod
    def joined(cls, parts: Iterable["Landings"]) -> "Landings":
        return cls._make(map(np.concatenate, zip(*parts)))


class Block(NamedTuple):
    """Some rows as one run of floats, the distance between rows, and each slot's offset."""

    cells: Array
    stride: int
    offset: Array


@kernel
def _spread(
    tree: Map, block: Block, starts: Landings, stack: Array, parts: Array, out: Landings
) -> tuple[int, int]:
    """List where rows land, while there is room. Returns the starts and landings done."""
    cells, stride, offset = block
    count = 0
    for i in range(len(starts.row)):
        row, done, top = starts.row[i], count, 1
        stack[0], parts[0] = starts.node[i], starts.share[i]
        while top:
            top -= 1
            node, part = stack[top], parts[top]
            first, branches = tree.first_child[node], tree.branches[node]
            branch = branch_of(tree, node, cells, row * stride, offset) if branches else OWN
            if branch == OWN:
                if count == len(out.row):
                    return i, done
                out.row[count], out.node[count], out.share[count] = row, node, part
                count += 1
            elif branch == SHARED:
                for child in range(first + branches - 1, first - 1, -1):
                    stack[top], parts[top] = child, part * tree.share[child]
                    top += tree.share[child] > 0
            else:
                stack[top] = first + branch
                top += 1
    return len(starts.row), count


def spread(tree: Map, block: Block, starts: Landings, most_starts: int) -> Iterator[Landings]:
    """Where rows land that go on from `starts`, in parts of bounded size."""
    nodes = len(tree.branches)
    stack, parts = np.empty(nodes + 1, np.int64), np.empty(nodes + 1)
    room = max(nodes, min(CHUNK_CELLS, nodes * len(starts.row)))
    while len(starts.row):
        out = Landings(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
        done, count = _spread(tree, block, starts.some(slice(most_starts)), stack, parts, out)
        yield out.some(slice(count))
        starts = starts.some(slice(done, None))


@kernel
def mix(landings: Landings, by_node: Array, certain: Array, mixture: Array) -> None:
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

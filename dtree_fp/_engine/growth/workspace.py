"""Making the arrays of a fit, and larger ones when they fill up."""

import math
from typing import Any, NamedTuple

import numpy as np

from dtree_fp._engine import state
from dtree_fp._engine.growth.ranking import TALLY_CELLS, Ranking, band_bins
from dtree_fp._engine.growth.terms import NO_FLOATS
from dtree_fp._engine.search.bounds import MAX_BLOCKS
from dtree_fp._engine.state import (
    Arena,
    Batch,
    Contender,
    Contest,
    Desk,
    Fit,
    GrowingTree,
    Pending,
    Positions,
    Segment,
    Stack,
    Tally,
    Test,
    Wave,
    WaveNode,
    Window,
)
from dtree_fp._support import Array

BATCH_CELLS = 24_000  # candidates times branches times sums; a batch and its means stay in cache
_TEAM_BATCH_CELLS = 60_000  # threads wait for each other at every call of Python
KEPT_GAIN = 2  # a node keeps its counts if it has this many times as many cells as they
WAVE_NODES = 2048
WAVE_CELLS = 1 << 20  # nodes times features, and times sums if each job's are kept
_FIRST_TREE_CELLS = 1 << 25
_SEGMENTS = 2048
_CACHE_LINE = 128  # bytes
_SPARE = 48  # columns of a batch that rounding its room can lose

_NO_COUNTS = np.empty((0, 0, 0))
_NO_WINDOWS = Window.empty((0, 0, 0))
_NO_PRIORITY = np.empty((0, 0), np.uint64)
_NO_COPIES = np.empty(0, np.int32)


class Sizes(NamedTuple):
    """What the arrays of a fit must be able to hold."""

    rows: int  # of the largest node
    wave_rows: int
    wave_nodes: int
    nodes: int  # of the tree, to begin with
    features: int
    width: int
    stride: int  # the most cells of any group of a tally
    addends: int  # of a row
    means: int  # of a node
    most_codes: int
    most_levels: int
    threads: int
    has_sorted: bool
    has_bounds: bool
    has_weights: bool
    has_shares: bool
    copies_rows: bool
    keeps_counts: bool
    multiway: bool
    random_ties: bool
    by_job: bool  # whether each feature of a node has an arena
    keeps_tables: bool

    @classmethod
    def wave_nodes_for(cls, rows: int, features: int, sums: int) -> int:
        return max(1, min(WAVE_NODES, rows, WAVE_CELLS // max(features * sums, 1)))

    @classmethod
    def nodes_for(cls, rows: int, depth: int, width: int) -> int:
        return max(1, min(2 * rows, 2 << min(depth, 40), _FIRST_TREE_CELLS // (width + 8)))


def padded(width: int) -> int:
    """The cells that hold so many terms and a count of rows, in whole fours."""
    return (width + 4) // 4 * 4


def _apart(count: int, dtype: Any = np.float64) -> Array:
    """Zeros that share no cache line with another array, so that threads do not fight for it."""
    margin = -(-_CACHE_LINE // np.dtype(dtype).itemsize)
    return np.zeros(count + 2 * margin, dtype)[margin:-margin]


def kept_from(sizes: Sizes, ranks: Ranking) -> int:
    """The rows from which keeping a node's counts pays. It does not if most features are sorted."""
    counted = sizes.features - ranks.sorted_features
    if not (sizes.keeps_counts and ranks.bins and counted > ranks.sorted_features):
        return sizes.rows + 1
    return KEPT_GAIN * sizes.width * ranks.bins // counted + 1


def new_wave(sizes: Sizes) -> Wave:
    rows, nodes, addends = sizes.wave_rows, sizes.wave_nodes, sizes.addends
    return Wave(
        nodes=WaveNode.empty(nodes),
        flags=np.empty((nodes, sizes.features), np.uint8),
        totals=np.zeros((nodes, sizes.stride)),
        counts=_NO_COUNTS,
        kept=np.empty(sizes.rows * sizes.features * sizes.keeps_counts // KEPT_GAIN, np.int32),
        rows=Positions(
            np.empty(rows, np.uint32),
            np.empty(rows) if sizes.has_weights else NO_FLOATS,
            np.empty(rows) if sizes.has_shares else NO_FLOATS,
        ),
        slots=np.empty(rows, np.uint16),
        addends=(np.zeros if addends > sizes.width + 1 > 2 else np.empty)((rows, addends)),
        branch=np.empty(rows, np.int32),
        moved=np.empty(rows, np.int32),
        copies=np.empty(sizes.rows, np.int32) if sizes.copies_rows else _NO_COPIES,
    )


def new_contest(sizes: Sizes, room: int = 0) -> Contest:
    """`room` is for each thread's contenders."""
    jobs = sizes.wave_nodes * sizes.features
    contenders = sizes.threads * (room or 2 * jobs + 256)
    return Contest(
        arenas=Arena.empty(max(jobs * sizes.by_job, sizes.wave_nodes)),
        windows=Window.empty((sizes.wave_nodes, sizes.features, 2))
        if sizes.has_bounds
        else _NO_WINDOWS,
        contenders=Contender.empty(contenders),
        counts=np.empty((sizes.threads, _CACHE_LINE // 8), np.int64),
        tables=np.empty((contenders, 2, sizes.width)) if sizes.keeps_tables else _NO_COUNTS,
        priority=np.empty((sizes.wave_nodes, sizes.features), np.uint64)
        if sizes.random_ties
        else _NO_PRIORITY,
    )


def new_stack(sizes: Sizes) -> Stack:
    count = min(sizes.nodes, 4 * sizes.wave_nodes)
    return Stack(Pending.empty(count), np.empty((count, sizes.features), np.uint8))


def new_tree(sizes: Sizes) -> GrowingTree:
    nodes = sizes.nodes
    return GrowingTree(
        branches=np.empty(nodes, np.int32),
        first_child=np.empty(nodes, np.int32),
        fallback=np.empty(nodes, np.int32),
        share=np.empty(nodes),
        score=np.empty(nodes),
        rows=np.empty(nodes),
        sums=np.empty((nodes, sizes.width)),
        means=np.empty((nodes, sizes.means)),
        tests=Test.empty(nodes // 2 + state.MAX_SURROGATES),
        levels=np.empty((2 * nodes if sizes.most_levels else 1, 2), np.int32),
    )


def _counted_cells(sizes: Sizes) -> int:
    return sizes.stride * (1 + max(band_bins(sizes.width), sizes.most_codes))


def new_tally(sizes: Sizes) -> Tally:
    stride, in_order = sizes.stride, 0
    if sizes.has_sorted:
        in_order = min(
            sizes.rows, max(TALLY_CELLS // 8 // stride, MAX_BLOCKS + 1, sizes.most_levels)
        )
    groups = max(in_order, sizes.most_codes, sizes.width) + 3
    return Tally(
        cells=np.zeros(_counted_cells(sizes) + stride * in_order),
        at=_apart(groups, np.int64),
        marks=_apart(groups, np.int64),
        counted=_apart(sizes.features, np.uint64),
        present=_apart(sizes.most_codes // 64 + 1, np.int64),
        left=_apart(stride),
        total=_apart(stride),
        scratch=np.empty((2, stride)),
        order=_apart(groups, np.int64),
        means=np.empty(groups),
        sides=np.zeros(sizes.most_levels, np.int32),
        spare=np.empty(sizes.rows + 1 if sizes.has_sorted else 0, np.int64),
    )


def new_batch(sizes: Sizes) -> Batch:
    branches = min(sizes.most_levels + 1, sizes.rows) * sizes.multiway
    least = _SPARE + max(MAX_BLOCKS if sizes.has_bounds else BATCH_CELLS // 100, branches)
    usual = BATCH_CELLS if sizes.threads == 1 else _TEAM_BATCH_CELLS
    room = max(usual // 4, least)
    cells = max(usual, 2 * max(sizes.width, 3) * least)
    return Batch(
        sums=np.empty(cells),
        means=np.empty(cells),
        sizes=np.empty(2 * room),
        impurities=np.empty(2 * room),
        scores=np.empty(room),
        keys=np.empty(room, np.int64),
        segments=Segment.empty(_SEGMENTS),
    )


def new_desk(sizes: Sizes, thread: int) -> Array:
    desk = _apart(1, Desk.layout)
    desk[0]["thread"], desk[0]["pieces"] = thread, 1
    desk[0]["sorted_from"] = _counted_cells(sizes)
    return desk


def _enlarged(array: Array, used: int, needed: int) -> Array:
    """An array with room for `needed` on its first axis, and the same `used` items."""
    if needed <= len(array):
        return array
    length, *of_item = array.shape
    larger = np.empty((max(needed, 2 * length), *of_item), array.dtype)
    larger[:used] = array[:used]
    return larger


def with_tree_room(fit: Fit, nodes: int, tests: int, levels: int) -> Fit:
    """The fit, with room for so many more of each."""
    progress, tree = fit.progress[0], fit.tree
    by_node = {
        name: _enlarged(getattr(tree, name), progress.nodes, progress.nodes + nodes)
        for name in tree._fields
        if name not in ("tests", "levels")
    }
    return fit._replace(
        stack=Stack._make(
            _enlarged(a, progress.pending, progress.pending + nodes) for a in fit.stack
        ),
        tree=GrowingTree(
            **by_node,
            tests=_enlarged(tree.tests, progress.tests, progress.tests + tests),
            levels=_enlarged(tree.levels, progress.levels, progress.levels + levels),
        ),
    )


def with_positions(fit: Fit, needed: int) -> Fit:
    """The fit, with room for so many rows and copies of rows."""
    used, needed = len(fit.positions.row), math.ceil(1.5 * needed)
    sorted_at = fit.table.features["sorted_at"]
    kept = sorted_at[sorted_at >= 0]
    entries = np.empty((len(kept), needed), np.int64)
    for new, old in enumerate(kept):
        entries[new, :used] = fit.table.entries[old]
    sorted_at[sorted_at >= 0] = np.arange(len(kept))
    positions = Positions._make(np.resize(own, needed) for own in fit.positions)
    return fit._replace(
        table=fit.table._replace(entries=entries),
        positions=positions,
        wave=fit.wave._replace(copies=np.empty(needed, np.int32)),
    )

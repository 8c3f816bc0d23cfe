"""Candidates that cut a tally in two, between one group and the next."""

import math

from dtree_fp._engine.runtime.jit import helper, unsigned
from dtree_fp._engine.search.batches import reserve
from dtree_fp._engine.search.bounds import SCREENED_FROM, block_length
from dtree_fp._engine.search.keys import cut_key
from dtree_fp._engine.search.tallies import (
    clear,
    stretch,
    tally_blocks,
    tally_gaps,
    tally_values,
)
from dtree_fp._engine.state import LEARN, ROW_SLACK, SCREEN, Fit


@helper
def start_scan(fit: Fit, index: int, side: int) -> None:
    """Before the first group. The missing rows are left out, or go right, or for side 1 left."""
    desk, tally = fit.desk[0], fit.tally
    left_out = fit.settings[0].missing != LEARN
    for k in range(desk.stride):
        tally.total[k] = fit.wave.totals[unsigned(index), k] - tally.cells[k] * left_out
        tally.left[k] = tally.cells[k] * side
    if desk.stride > desk.width:
        rows = fit.tree.rows[fit.wave.nodes[index].id]
        tally.total[desk.width] = rows - tally.cells[desk.width] * left_out


@helper
def _pass_over(fit: Fit, groups: int) -> None:
    tally = fit.tally
    for group in range(groups):
        for k in range(fit.desk[0].stride):
            tally.left[k] += tally.cells[tally.at[group] + k]


@helper
def _admissible(fit: Fit, groups: int) -> tuple[int, int]:
    """The range of groups after which a cut leaves enough rows on both sides."""
    tally, width = fit.tally, fit.desk[0].width
    least = fit.settings[0].min_leaf - ROW_SLACK
    first, stop, rows = 0, 0, tally.left[width]
    for group in range(groups):
        rows += tally.cells[unsigned(tally.at[group] + width)]
        first += rows < least
        stop += tally.total[width] - rows >= least
    _pass_over(fit, first)
    tally.left[width] = rows
    return first, stop


@helper
def _offer_cuts(fit: Fit, index: int, feature: int, side: int, groups: int) -> None:
    """Add the cut after each of the tally's first groups to the batch."""
    desk, tally = fit.desk[0], fit.tally
    cells, at, marks, sums, keys = (
        tally.cells,
        tally.at,
        tally.marks,
        fit.batch.sums,
        fit.batch.keys,
    )
    first, stop = _admissible(fit, groups) if fit.settings[0].limits_rows else (0, groups)
    while first < stop:
        # A bound needs the neighbouring edges, so those of one job must stay together.
        least = stop - first if desk.phase == SCREEN else 1
        count = reserve(fit, index, feature, least, stop - first)
        column, room = desk.candidates - count, desk.room
        for k in range(desk.width):
            running, total, left = tally.left[k], tally.total[k], 2 * k * room + column
            for j in range(count):
                running += cells[unsigned(at[unsigned(first + j)] + k)]
                sums[unsigned(left + j)] = running
                sums[unsigned(left + room + j)] = total - running
            tally.left[k] = running
        for j in range(count):
            before, after = marks[unsigned(first + j)], marks[unsigned(first + j + 1)]
            keys[unsigned(column + j)] = cut_key(before, after, side)
        first += count


@helper
def _sides(fit: Fit) -> int:
    """On how many sides the missing rows are tried. With two, they can also be a branch alone."""
    return 2 if fit.desk[0].has_gaps and fit.settings[0].missing == LEARN else 1


@helper
def offer_counted_cuts(fit: Fit, index: int, feature: int, groups: int) -> None:
    sides = _sides(fit)
    for side in range(sides):
        start_scan(fit, index, side)
        _offer_cuts(fit, index, feature, side, groups - (side == sides - 1))


@helper
def offer_sorted_cuts(fit: Fit, index: int, feature: int) -> None:
    """While screening, the edges of blocks. Then every cut in the window that this leaves."""
    node, screening = fit.wave.nodes[index], fit.desk[0].phase == SCREEN
    entries = fit.table.entries[stretch(fit, node, feature)]
    known = tally_gaps(fit, node, entries)
    sides = _sides(fit)
    for side in range(sides):
        start, stop = 0, known
        if len(fit.contest.windows) and node.length >= SCREENED_FROM:
            window = fit.contest.windows[index, feature, side]
            if screening:
                window.bound, window.low, window.high = math.inf, 0, known
            elif window.bound < fit.contest.arenas[index].floor:
                continue
            start, stop = window.low, min(window.high, known)
        start_scan(fit, index, side)
        if start:
            groups = tally_blocks(fit, node, entries, 0, start, start)
            _pass_over(fit, groups)
            clear(fit, groups)
        while start < stop:
            if screening:
                groups = tally_blocks(fit, node, entries, start, stop, block_length(stop))
            else:
                groups = tally_values(fit, node, entries, start, stop)
            start = fit.tally.marks[groups]
            _offer_cuts(fit, index, feature, side, groups - (start == known and side == sides - 1))
            clear(fit, groups)

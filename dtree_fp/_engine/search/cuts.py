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
def _write_cuts(fit: Fit, first: int, count: int, side: int, keep: bool) -> None:
    """Fill in the batch's last candidates, from these groups.

    A short loop costs most where it ends, so each does two sums, the keys and the clearing.
    """
    desk, tally, sums = fit.desk[0], fit.tally, fit.batch.sums
    cells, at, marks, keys = tally.cells, tally.at, tally.marks, fit.batch.keys
    column, room, last = desk.candidates - count, desk.room, desk.width - 1
    rows_at = min(desk.width, desk.stride - 1)
    for k in range(0, last + 1, 2):
        other = min(k + 1, last)
        one_left, one_total, one_row = tally.left[k], tally.total[k], 2 * k * room + column
        two_left, two_total = tally.left[other], tally.total[other]
        two_row, spare = 2 * other * room + column, rows_at if other == last else other
        for j in range(count):
            own = at[unsigned(first + j)]
            one, two = cells[unsigned(own + k)], cells[unsigned(own + other)]
            key = cut_key(marks[unsigned(first + j)], marks[unsigned(first + j + 1)], side)
            one_left += one
            two_left += two
            sums[unsigned(one_row + j)], sums[unsigned(two_row + j)] = one_left, two_left
            sums[unsigned(one_row + room + j)] = one_total - one_left
            sums[unsigned(two_row + room + j)] = two_total - two_left
            keys[unsigned(column + j)] = key
            if not keep:
                cells[unsigned(own + k)] = cells[unsigned(own + other)] = 0.0
                cells[unsigned(own + spare)] = 0.0
        tally.left[k], tally.left[other] = one_left, two_left


@helper
def _offer_cuts(
    fit: Fit, index: int, feature: int, side: int, groups: int, cuts: int, keep: bool
) -> None:
    """Add the cut after each of the tally's first groups to the batch; and clear all, or not."""
    first, stop = _admissible(fit, cuts) if fit.settings[0].limits_rows else (0, cuts)
    clear(fit, 0, 0 if keep else first)
    while first < stop:
        # A bound needs the neighbouring edges, so those of one job must stay together.
        least = stop - first if fit.desk[0].phase == SCREEN else 1
        count = reserve(fit, index, feature, least, stop - first)
        _write_cuts(fit, first, count, side, keep)
        first += count
    clear(fit, first, 0 if keep else groups)


@helper
def _sides(fit: Fit) -> int:
    """On how many sides the missing rows are tried. With two, they can also be a branch alone."""
    return 2 if fit.desk[0].has_gaps and fit.settings[0].missing == LEARN else 1


@helper
def offer_counted_cuts(fit: Fit, index: int, feature: int, groups: int) -> None:
    sides = _sides(fit)
    for side in range(sides):
        start_scan(fit, index, side)
        is_last = side == sides - 1
        _offer_cuts(fit, index, feature, side, groups, groups - is_last, not is_last)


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
            clear(fit, 0, groups)
        while start < stop:
            if screening:
                block = block_length(stop, fit.desk[0].weights)
                groups = tally_blocks(fit, node, entries, start, stop, block)
            else:
                groups = tally_values(fit, node, entries, start, stop)
            start = fit.tally.marks[groups]
            cuts = groups - (start == known and side == sides - 1)
            _offer_cuts(fit, index, feature, side, groups, cuts, False)

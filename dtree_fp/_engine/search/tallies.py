"""Tallies, and their sources: counts by rank, sorted entries, and counts made elsewhere.

Each source fills `fit.tally` with groups and returns how many. The sums of the rows whose value
is missing go in the first cells, and `desk.has_gaps` says whether there are any.
"""

from dtree_fp._engine.runtime.jit import helper, int64, unsigned
from dtree_fp._engine.runtime.primitives import add_four, lowest_bit
from dtree_fp._engine.state import (
    COUNT,
    MISSING_RANK,
    POSITION,
    TERMS,
    WEIGHTED,
    Fit,
    WaveNode,
)
from dtree_fp._support import Array


@helper
def use_form(fit: Fit, addition: int, width: int) -> None:
    """Make tallies of this many sums. Unless rows are simply counted, a count of them follows."""
    desk = fit.desk[0]
    desk.addition, desk.width = addition, width
    desk.weights = fit.settings[0].weights if addition == TERMS else width
    desk.stride = fit.wave.addends.shape[1] if addition == TERMS else width + (addition != COUNT)


@helper
def weight_at(fit: Fit, cells: Array, at: int) -> float:
    total = 0.0
    for k in range(fit.desk[0].weights):
        total += cells[unsigned(at + k)]
    return total


@helper
def clear(fit: Fit, first: int, stop: int) -> None:
    """Empty a range of groups. By pairs, or each would become a call of `memset`."""
    cells, last = fit.tally.cells, fit.desk[0].stride - 1
    for group in range(first, stop):
        at = fit.tally.at[unsigned(group)]
        for k in range(0, last + 1, 2):
            cells[unsigned(at + k)] = cells[unsigned(at + min(k + 1, last))] = 0.0


@helper
def clear_gaps(fit: Fit) -> None:
    for k in range(fit.desk[0].stride if fit.desk[0].has_gaps else 0):
        fit.tally.cells[k] = 0.0


# Counts by rank


@helper
def count_rows(fit: Fit, node: WaveNode, features: int) -> None:
    """Add the node's rows to the counts of the first `features` in `tally.counted`.

    A row's bins lie together, and neighbouring additions go to different cells, so that none
    has to wait for the last.
    """
    desk, cells, bins, which = fit.desk[0], fit.tally.cells, fit.table.bins, fit.tally.counted
    rows, slots, addends = fit.wave.rows.row, fit.wave.slots, fit.wave.addends
    stride, width = desk.stride, desk.width
    offsets = range(unsigned(node.offset), unsigned(node.offset + node.length))
    if desk.addition == COUNT:
        for p in offsets:
            own, of_class = bins[rows[p]], cells[slots[p] :]
            for j in range(features):
                of_class[unsigned(int64(own[which[j]]) * stride)] += 1.0
    elif desk.addition == WEIGHTED:
        for p in offsets:
            own, slot, weight, share = bins[rows[p]], int64(slots[p]), addends[p, 0], addends[p, 1]
            for j in range(features):
                at = int64(own[which[j]]) * stride
                cells[unsigned(at + slot)] += weight
                cells[unsigned(at + width)] += share
    else:
        for k in range(0, stride, 4):
            for p in offsets:
                own, terms = bins[rows[p]], _four(addends, p, k)
                for j in range(features):
                    add_four(cells, int64(own[which[j]]) * stride + k, terms)


@helper
def _four(addends: Array, p: int, k: int) -> tuple[float, float, float, float]:
    """Terms are padded to a multiple of four."""
    return (
        addends[p, unsigned(k)],
        addends[p, unsigned(k + 1)],
        addends[p, unsigned(k + 2)],
        addends[p, unsigned(k + 3)],
    )


@helper
def copy_remote_counts(fit: Fit, index: int, feature: int) -> None:
    stride, first = fit.desk[0].stride, fit.table.examples[feature, 0]
    begin = fit.table.features[feature].first_bin * stride
    for code in range(fit.table.features[feature].ranks + 1):
        for k in range(stride):
            fit.tally.cells[begin + code * stride + k] = fit.wave.counts[index, first + code, k]


@helper
def tally_counted(fit: Fit, node: WaveNode, feature: int) -> int:
    """List the codes of a feature whose counts are in the cells."""
    desk, cells, at, marks = fit.desk[0], fit.tally.cells, fit.tally.at, fit.tally.marks
    ranks, first_bin = fit.table.features[feature].ranks, fit.table.features[feature].first_bin
    stride, begin, groups = desk.stride, first_bin * desk.stride, 0
    if fit.settings[0].remote or ranks * desk.weights <= node.length:
        for code in range(ranks + 1):
            at[unsigned(groups)], marks[unsigned(groups)] = begin + code * stride, code
            groups += weight_at(fit, cells, begin + code * stride) > 0
    else:  # with few rows, most codes are absent
        rows, bins, present = fit.wave.rows.row, fit.table.bins, fit.tally.present
        words = bits = 0  # a bit for each word of `present` that has any, and for each of 64 codes
        for p in range(unsigned(node.offset), unsigned(node.offset + node.length)):
            code = int64(bins[rows[p], unsigned(feature)]) - first_bin
            if ranks < 64:
                bits |= int64(1) << code
            else:
                present[unsigned(code >> 6)] |= int64(1) << (code & 63)
                words |= int64(1) << (code >> 6)
        word = 0
        while bits or words:
            if not bits:
                word = lowest_bit(words)
                bits, present[unsigned(word)] = present[unsigned(word)], 0
                words &= words - 1
            code = word * 64 + lowest_bit(bits)
            at[unsigned(groups)], marks[unsigned(groups)] = begin + code * stride, code
            groups += 1
            bits &= bits - 1
    desk.has_gaps = marks[unsigned(groups - 1)] == ranks
    if desk.has_gaps:
        groups -= 1
        for k in range(stride):
            cells[k], cells[at[groups] + k] = cells[at[groups] + k], 0.0
    marks[unsigned(groups)] = ranks
    return groups


# Sorted entries


@helper
def stretch(fit: Fit, node: WaveNode, feature: int) -> tuple[int, slice]:
    """Where a node's entries for a feature lie."""
    return fit.table.features[feature].sorted_at, slice(node.start, node.start + node.length)


@helper
def run_end(entries: Array, place: int, stop: int) -> int:
    """The first place after this one, up to `stop`, that has a higher rank."""
    last = entries[place] | POSITION
    step = 1
    while place + step < stop and entries[place + step] <= last:
        place += step
        step *= 2
    stop = min(place + step, stop)
    while stop - place > 1:
        middle = (place + stop) >> 1
        if entries[middle] <= last:
            place = middle
        else:
            stop = middle
    return stop


@helper
def _add_entries(fit: Fit, node: WaveNode, entries: Array, start: int, stop: int, at: int) -> None:
    """Add a stretch of rows to one group, in registers where that is possible."""
    desk, cells = fit.desk[0], fit.tally.cells
    slots, addends, offset = fit.wave.slots, fit.wave.addends, node.offset
    places = range(unsigned(start), unsigned(stop))
    if desk.addition == TERMS:
        for k in range(0, desk.stride, 4):
            a = b = c = d = 0.0
            for place in places:
                terms = _four(addends, unsigned(offset + (entries[place] & POSITION)), k)
                a, b, c, d = a + terms[0], b + terms[1], c + terms[2], d + terms[3]
            add_four(cells, at + k, (a, b, c, d))
    elif desk.addition == WEIGHTED:
        rows = 0.0
        for place in places:
            p = unsigned(offset + (entries[place] & POSITION))
            cells[unsigned(at + int64(slots[p]))] += addends[p, 0]
            rows += addends[p, 1]
        cells[at + desk.width] += rows
    elif desk.width == 2:
        second = 0
        for place in places:
            second += int64(slots[unsigned(offset + (entries[place] & POSITION))])
        cells[at] += stop - start - second
        cells[at + 1] += second
    else:
        for place in places:
            slot = int64(slots[unsigned(offset + (entries[place] & POSITION))])
            cells[unsigned(at + slot)] += 1.0


@helper
def tally_gaps(fit: Fit, node: WaveNode, entries: Array) -> int:
    """Add up the entries whose value is missing, which come last. Returns how many are known."""
    known = len(entries)
    while known and entries[known - 1] >> 32 == MISSING_RANK:
        known -= 1
    fit.desk[0].has_gaps = known < len(entries)
    if known < len(entries):
        _add_entries(fit, node, entries, known, len(entries), 0)
    return known


@helper
def tally_blocks(
    fit: Fit, node: WaveNode, entries: Array, start: int, stop: int, block: int
) -> int:
    """Groups of at least `block` entries each, which never part equal values."""
    at, marks, groups = fit.tally.at, fit.tally.marks, 0
    begin, stride = fit.desk[0].sorted_from, fit.desk[0].stride
    while start < stop:
        end = run_end(entries, min(start + block, stop) - 1, stop)
        at[groups], marks[groups] = begin + groups * stride, start
        _add_entries(fit, node, entries, start, end, at[groups])
        groups, start = groups + 1, end
    marks[groups] = stop
    return groups


@helper
def tally_values(fit: Fit, node: WaveNode, entries: Array, start: int, stop: int) -> int:
    """A group for each value from `start` on, for as many as there is room for."""
    desk, cells, at, marks = fit.desk[0], fit.tally.cells, fit.tally.at, fit.tally.marks
    slots, addends, offset = fit.wave.slots, fit.wave.addends, node.offset
    begin, stride, width = fit.desk[0].sorted_from, desk.stride, desk.width
    room = min(len(at) - 2, (len(cells) - begin) // stride)
    if stop - start > room:
        stop = run_end(entries, start + room - 1, stop)
    places = range(unsigned(start), unsigned(stop))
    first_rank = entries[start] >> 32
    groups, before = 0, first_rank
    for place in places:  # a new value is a coin toss, so none of these loops branches on it
        marks[unsigned(groups + 1)] = place
        groups += entries[place] >> 32 != before
        before = entries[place] >> 32
    groups += 1
    marks[0], marks[groups] = start, stop
    for group in range(groups):
        at[group] = begin + group * stride
    for k in range(0, stride if desk.addition == TERMS else 1, 4):
        own, before = begin + k, first_rank
        for place in places:
            own += stride * (entries[place] >> 32 != before)
            before = entries[place] >> 32
            p = unsigned(offset + (entries[place] & POSITION))
            if desk.addition == TERMS:
                add_four(cells, own, _four(addends, p, k))
            elif desk.addition == WEIGHTED:
                cells[unsigned(own + int64(slots[p]))] += addends[p, 0]
                cells[unsigned(own + width)] += addends[p, 1]
            else:
                cells[unsigned(own + int64(slots[p]))] += 1.0
    return groups


@helper
def tally_whole(fit: Fit, node: WaveNode, feature: int) -> int:
    """All the values of a feature that is counted or categorical, marked with their ranks."""
    if fit.table.features[feature].sorted_at < 0:
        return tally_counted(fit, node, feature)
    entries, marks = fit.table.entries[stretch(fit, node, feature)], fit.tally.marks
    groups = tally_blocks(fit, node, entries, 0, tally_gaps(fit, node, entries), 1)
    for group in range(groups):
        marks[group] = entries[marks[group]] >> 32
    return groups

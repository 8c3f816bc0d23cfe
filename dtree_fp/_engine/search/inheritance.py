"""The counts of large nodes, kept so that only the smaller of two children need be counted.

The larger child's counts are its parent's less its sibling's. This holds only where every row
weighs 1. A large node has at least `kept_from` rows, so its first position divided by that is a
place that no other large node has.
"""

from dtree_fp._engine.runtime.jit import helper, int64, unsigned
from dtree_fp._engine.state import COUNT, Fit, Pending, WaveNode
from dtree_fp._support import Array


@helper
def is_kept(fit: Fit, length: int, depth: int) -> bool:
    return bool(length >= fit.progress[0].kept_from and depth < fit.settings[0].max_depth)


@helper
def _place(fit: Fit, start: int) -> slice:
    """Of the counts, `[class, bin]`, of the large node that starts at this position."""
    size = fit.settings[0].width * fit.progress[0].bins
    first = start // fit.progress[0].kept_from * size
    return slice(first, first + size)


@helper
def _add_rows(fit: Fit, counts: Array, start: int, length: int, step: int) -> None:
    rows, labels, bins = fit.positions.row[start:], fit.terms.labels, fit.table.bins
    per_class = fit.progress[0].bins
    for i in range(length):
        own, of_class = bins[rows[i]], counts[unsigned(int64(labels[rows[i]]) * per_class) :]
        for feature in range(len(own)):
            of_class[own[feature]] += step


@helper
def count_afresh(fit: Fit, start: int, length: int) -> None:
    counts = fit.wave.kept[_place(fit, start)]
    for cell in range(len(counts)):
        counts[cell] = 0
    _add_rows(fit, counts, start, length, 1)


@helper
def hand_down(fit: Fit, node: WaveNode) -> None:
    """Turn a node's counts into those of its large children, whose rows are in place."""
    left, right = fit.stack.nodes[node.first_pending], fit.stack.nodes[node.first_pending + 1]
    large: Pending = left if left.length >= right.length else right
    small: Pending = right if left.length >= right.length else left
    if not is_kept(fit, large.length, large.depth):
        return
    inherited, counts = (
        fit.wave.kept[_place(fit, node.start)],
        fit.wave.kept[_place(fit, large.start)],
    )
    for cell in range(len(counts) if large.start != node.start else 0):
        counts[cell] = inherited[cell]
    if not is_kept(fit, small.length, small.depth):
        _add_rows(fit, counts, small.start, small.length, -1)
        return
    count_afresh(fit, small.start, small.length)
    sibling = fit.wave.kept[_place(fit, small.start)]
    for cell in range(len(counts)):
        counts[cell] -= sibling[cell]


@helper
def sum_kept(fit: Fit, node: WaveNode) -> None:
    """A node's class weights, from the bins of the first feature."""
    counts, sums, bins = (
        fit.wave.kept[_place(fit, node.start)],
        fit.tree.sums[node.id],
        fit.progress[0].bins,
    )
    for k in range(len(sums)):
        total = 0
        for cell in range(k * bins + 1, k * bins + fit.table.features[0].ranks + 2):
            total += counts[unsigned(cell)]
        sums[k] = total


@helper
def copy_kept(fit: Fit, node: WaveNode, first: int, stop: int) -> None:
    """Put a range of a node's bins in the tally's cells."""
    desk, cells, sums = fit.desk[0], fit.tally.cells, fit.tree.sums[node.id]
    counts, stride, slot = fit.wave.kept[_place(fit, node.start)], desk.stride, 0
    for k in range(len(sums)):
        if sums[k] > 0 or not fit.settings[0].compact:
            of_class = counts[k * fit.progress[0].bins :]
            for own in range(unsigned(first), unsigned(stop)):
                cells[unsigned(int64(own) * stride + slot)] = of_class[own]
            for own in range(first, stop if desk.addition != COUNT else first):
                cells[unsigned(own * stride + desk.width)] += of_class[unsigned(own)]
            slot += 1

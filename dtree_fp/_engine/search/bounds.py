"""Ruling out blocks of a sorted feature's cuts, from the scores at the blocks' edges.

Weight times a concave impurity is superadditive. So no cut in a block has less loss than the rows
left of the block, plus those right of it, plus its own rows one by one.
"""

import math

from dtree_fp._engine.runtime.jit import helper, unsigned
from dtree_fp._engine.search.best_candidates import margin_of
from dtree_fp._engine.search.keys import mark_after, side_of
from dtree_fp._engine.state import Fit

MAX_BLOCKS = 1000
SCREENED_FROM = 32  # entries


@helper
def block_length(entries: int, classes: int) -> int:
    """A bound is loose by a block's rows, and the more classes, the fewer rows a split gains."""
    length = 0.45 * math.sqrt(entries) * (2 / max(classes, 2)) ** 0.75
    return max(3, int(length), entries // MAX_BLOCKS + 1)


@helper
def narrow_windows(fit: Fit) -> None:
    """Shrink each job's window to the blocks in which a cut could still win or tie."""
    sizes, impurities, keys = fit.batch.sizes, fit.batch.impurities, fit.batch.keys
    room, columns, least = fit.desk[0].room, fit.desk[0].columns, fit.settings[0].least_impurity
    for s in range(fit.desk[0].segments):
        segment = fit.batch.segments[s]
        node, floor = fit.wave.nodes[segment.node], fit.contest.arenas[segment.node].floor
        window = fit.contest.windows[segment.node, segment.feature, side_of(keys[segment.first])]
        whole, margin = sizes[segment.parent], margin_of(node)
        before = whole * impurities[segment.parent]
        window.bound, window.low, window.high = -math.inf, node.length, 0
        low, left_size, left_loss = 0, 0.0, 0.0
        last = segment.first + segment.count
        for i in range(segment.first, last + 1):
            left, right = unsigned(i), unsigned(room + i)
            high, right_size, right_loss = node.length, 0.0, 0.0
            if i < last:
                high, right_size = mark_after(keys[left]), sizes[right]
                right_loss = right_size * impurities[unsigned(columns + i)]
            loss = left_loss + right_loss + least * (whole - left_size - right_size)
            bound = (before - loss) / node.weight + margin
            if not bound < floor:
                window.bound = max(window.bound, bound)
                window.low, window.high = min(window.low, low), high
            if i < last:
                low, left_size, left_loss = high, sizes[left], sizes[left] * impurities[left]

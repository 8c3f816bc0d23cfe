"""Collecting candidates in a batch, and having Python score it when it is full."""

import math

from dtree_fp._engine.runtime.jit import helper, unsigned
from dtree_fp._engine.runtime.primitives import call_python
from dtree_fp._engine.search.best_candidates import margin_of, sift
from dtree_fp._engine.search.bounds import narrow_windows
from dtree_fp._engine.state import BRANCH_OUT, BY_NODE, LEARN, SCREEN, SEARCH, Fit, Segment

IMPURITIES, SCORES, MULTIWAY_SCORES, REFUSE = range(4)  # what Python is asked
_FEWEST_COLUMNS = 200


@helper
def start_batch(fit: Fit) -> None:
    """An empty batch, for sums of the desk's width."""
    desk = fit.desk[0]
    room = min(len(fit.batch.sums) // (2 * desk.width), len(fit.batch.keys))
    if desk.phase == SEARCH:  # no job needs a long batch here, and a wide one would leave the cache
        room = min(room, max(2 * len(fit.batch.keys) // desk.width, _FEWEST_COLUMNS))
    # An odd number of cache lines keeps the entries' rows from evicting each other.
    desk.room = (room - 8) // 16 * 16 + 8
    desk.candidates = desk.segments = 0


@helper
def reserve(fit: Fit, index: int, feature: int, least: int, most: int) -> int:
    """Add from `least` to `most` candidates of one job to the batch, and return how many.

    They are the last ones in it, and the caller fills in their sums and keys.
    """
    desk = fit.desk[0]
    # Each segment may need one more column, for the sums that it divides.
    free = desk.room - desk.candidates - desk.segments - 1
    if free < least or desk.segments == len(fit.batch.segments):
        score_batch(fit)
        free = desk.room - 1
    segment = fit.batch.segments[unsigned(desk.segments)]
    segment.node, segment.feature, segment.parent = index, feature, index
    segment.first, segment.count = desk.candidates, min(free, most)
    desk.segments += 1
    desk.candidates += min(free, most)
    return min(free, most)


@helper
def _add_parents(fit: Fit) -> int:
    """Columns for the sums that the candidates divide, and for their nodes. Returns the end."""
    desk, sums = fit.desk[0], fit.batch.sums
    room, column, shared_by = desk.room, desk.candidates, -1
    leaves_out = fit.settings[0].missing != LEARN
    for s in range(desk.segments):
        segment = fit.batch.segments[s]
        is_own = leaves_out and fit.table.features[segment.feature].has_gaps
        if is_own or segment.node != shared_by:
            for k in range(desk.width):
                left, right = 2 * k * room, (2 * k + 1) * room
                sums[left + column] = sums[left + segment.first] + sums[right + segment.first]
                sums[right + column] = fit.wave.totals[segment.node, k]
            column, shared_by = column + 1, -1 if is_own else segment.node
        segment.parent = column - 1
    return column  # type: ignore[no-any-return]


@helper
def _weigh_branches(fit: Fit, columns: int) -> None:
    desk = fit.desk[0]
    for branch in range(2):
        sizes = fit.batch.sizes[branch * desk.room :]
        for k in range(desk.weights):
            sums = fit.batch.sums[(2 * k + branch) * desk.room :]
            for i in range(columns):
                sizes[i] = sums[i] + (sizes[i] if k else 0.0)


@helper
def _work_out_means(fit: Fit) -> None:
    desk = fit.desk[0]
    for row in range(2 * desk.width):
        sums, sizes = fit.batch.sums[row * desk.room :], fit.batch.sizes[row % 2 * desk.room :]
        means = fit.batch.means[row * desk.columns :]
        for i in range(desk.columns):
            means[i] = sums[i] / sizes[i]


@helper
def _ask(fit: Fit, question: int, number: int) -> None:
    call_python(fit.desk[0].judge, question, number, fit.desk[0].width)


@helper
def _work_out_gains(fit: Fit, segment: Segment, stop: int) -> None:
    """Scores from the impurities that Python gave, from a segment's first candidate on."""
    sizes, impurities = fit.batch.sizes, fit.batch.impurities
    node, room, columns = fit.wave.nodes[segment.node], fit.desk[0].room, fit.desk[0].columns
    if math.isnan(fit.settings[0].scale):
        whole = abs(impurities[columns + segment.parent])
        node.scale = whole if whole < math.inf else 0.0
    before, weight = sizes[segment.parent] * impurities[segment.parent], node.weight
    scores, first = fit.batch.scores, segment.first
    for i in range(stop - first):
        left = sizes[unsigned(first + i)] * impurities[unsigned(first + i)]
        right = sizes[unsigned(room + first + i)] * impurities[unsigned(columns + first + i)]
        scores[unsigned(first + i)] = (before - (left + right)) / weight


@helper
def _rivals_end(fit: Fit, s: int) -> int:
    """The end of the segments from this one on that share an arena and a parent."""
    desk, segments, stop = fit.desk[0], fit.batch.segments, s + 1
    if fit.settings[0].keep == BY_NODE and desk.phase != BRANCH_OUT:
        while stop < desk.segments and segments[unsigned(stop)].parent == segments[s].parent:
            stop += 1
    return stop


@helper
def score_batch(fit: Fit) -> None:
    """Have the batch scored, keep its contenders, and empty it."""
    desk, settings, scores = fit.desk[0], fit.settings[0], fit.batch.scores
    if not desk.candidates:
        return
    by_impurity = settings.by_impurity and desk.phase != BRANCH_OUT
    desk.columns = _add_parents(fit) if by_impurity else desk.candidates
    if desk.phase == BRANCH_OUT:
        _ask(fit, MULTIWAY_SCORES, desk.columns)
    else:
        _weigh_branches(fit, desk.columns)
        if by_impurity:
            _work_out_means(fit)
        _ask(fit, IMPURITIES if by_impurity else SCORES, desk.columns)
    s = 0
    while s < desk.segments:
        segment, rivals_end = fit.batch.segments[s], _rivals_end(fit, s)
        stop = fit.batch.segments[rivals_end - 1].first + fit.batch.segments[rivals_end - 1].count
        if by_impurity:
            _work_out_gains(fit, segment, stop)
        least = -1000 * margin_of(fit.wave.nodes[segment.node]) if settings.concave else -math.inf
        highest, is_sound = -math.inf, True
        for i in range(unsigned(segment.first), unsigned(stop)):
            highest = scores[i] if scores[i] > highest else highest
            is_sound &= scores[i] >= least
        if not is_sound:
            _ask(fit, REFUSE, stop)
        sift(fit, s, stop, highest)
        s = rivals_end
    if desk.phase == SCREEN:
        narrow_windows(fit)
    desk.candidates = desk.segments = 0

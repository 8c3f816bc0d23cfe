"""Keeping the best of scored candidates, in a way that no order of arrival can change.

Candidates compete in an arena: a node, or one job if each feature's best is wanted. Those within
rounding of the highest score so far stay in contention, and at the end the first of them wins.
"""

import math

from dtree_fp._engine.runtime.jit import helper, unsigned
from dtree_fp._engine.state import BY_NODE, KEEP_ALL, SCREEN, Contender, Fit, Segment, WaveNode

_RELATIVE_TIE = 1e-11
_ROUNDING = 2.0**-46  # times a score's scale
_LARGEST = 1.7e308


@helper
def _tied_above(fit: Fit, index: int, best: float) -> float:
    best = min(best, _LARGEST)
    slack: float = fit.wave.nodes[index].scale * _ROUNDING + fit.settings[0].tolerance
    return best - _RELATIVE_TIE * abs(best) - slack


@helper
def without_noise(node: WaveNode, score: float) -> float:
    return score if abs(score) > node.scale * _ROUNDING else 0.0


@helper
def margin_of(node: WaveNode) -> float:
    """Far more than rounding can do to a gain. A denormal weight has few digits."""
    return node.scale * 1e-9 + (1e-318 / node.weight if node.weight < 1e-290 else 0.0)


@helper
def job_of(fit: Fit, index: int, feature: int) -> int:
    return index * len(fit.table.features) + feature


@helper
def start_contest(fit: Fit) -> None:
    nodes = fit.progress[0].wave
    for place in range(nodes if fit.settings[0].keep == BY_NODE else job_of(fit, nodes, 0)):
        fit.contest.arenas[place].floor, fit.contest.arenas[place].cuts = -math.inf, 0
    for thread in range(len(fit.contest.counts)):
        fit.contest.counts[thread, 0] = 0


@helper
def sift(fit: Fit, s: int, stop: int, highest: float) -> None:
    """Raise an arena's floor, and enter its candidates that reach it: segment `s` and on to `stop`.

    Threads race on the floor. A lost update only leaves it lower, which keeps more in contention.
    """
    desk, keep, scores = fit.desk[0], fit.settings[0].keep, fit.batch.scores
    segment: Segment = fit.batch.segments[s]
    place = segment.node if keep == BY_NODE else job_of(fit, segment.node, segment.feature)
    arena = fit.contest.arenas[unsigned(place)]
    if keep != BY_NODE:
        for i in range(segment.first, stop):
            arena.cuts += scores[unsigned(i)] > -math.inf
    if keep != KEEP_ALL:
        if highest < arena.floor or highest == -math.inf:
            return
        arena.floor = max(arena.floor, _tied_above(fit, segment.node, highest))
    if desk.phase == SCREEN:
        return
    # A candidate must beat those that come before it on a tie: in its segment or a feature before.
    floor, entered, in_features_before = arena.floor, -math.inf, -math.inf
    for i in range(segment.first, stop):
        score = scores[unsigned(i)]
        if not ((score >= floor) & ((score > in_features_before) | (keep == KEEP_ALL))):
            continue
        while i >= segment.first + segment.count:
            s += 1
            if fit.batch.segments[s].feature != segment.feature and not len(fit.contest.priority):
                in_features_before = max(in_features_before, entered)
            segment, entered = fit.batch.segments[s], in_features_before
        if score > entered or keep == KEEP_ALL:
            entered = score
            _enter(fit, segment, i)


@helper
def _enter(fit: Fit, segment: Segment, candidate: int) -> None:
    desk, contest = fit.desk[0], fit.contest
    part, count = len(contest.contenders) // len(contest.counts), contest.counts[desk.thread, 0]
    if count == part:
        fit.progress[0].cramped = True
        return
    contest.counts[desk.thread, 0] += 1
    place = desk.thread * part + count
    contender = contest.contenders[place]
    contender.node, contender.feature = segment.node, segment.feature
    contender.key, contender.score = fit.batch.keys[candidate], fit.batch.scores[candidate]
    for k in range(contest.tables.shape[2]):
        for branch in range(2):
            column = (2 * k + branch) * desk.room + candidate
            contest.tables[place, branch, k] = fit.batch.sums[column]


@helper
def _comes_first(fit: Fit, one: Contender, other: Contender) -> bool:
    priority = fit.contest.priority
    if one.feature == other.feature:
        return one.key < other.key
    if len(priority):
        return bool(priority[one.node, one.feature] < priority[one.node, other.feature])
    return one.feature < other.feature


@helper
def pick_winners(fit: Fit, by_job: bool, min_score: float) -> None:
    """Give each arena its winner, or -1 if its best score does not reach `min_score`."""
    contest, nodes = fit.contest, fit.progress[0].wave
    for place in range(job_of(fit, nodes, 0) if by_job else nodes):
        contest.arenas[place].best, contest.arenas[place].winner = -math.inf, -1
    part = len(contest.contenders) // len(contest.counts)
    for best_is_known in range(2):
        for thread in range(len(contest.counts)):
            for place in range(thread * part, thread * part + contest.counts[thread, 0]):
                own = contest.contenders[place]
                arena = contest.arenas[job_of(fit, own.node, own.feature) if by_job else own.node]
                if not best_is_known:
                    arena.best = max(arena.best, own.score)
                elif (
                    own.score > -math.inf
                    and own.score >= _tied_above(fit, own.node, arena.best)
                    and arena.best >= _tied_above(fit, own.node, min_score)
                    and (
                        arena.winner < 0 or _comes_first(fit, own, contest.contenders[arena.winner])
                    )
                ):
                    arena.winner = place

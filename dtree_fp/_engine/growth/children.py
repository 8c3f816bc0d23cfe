"""From a wave's winners to their children on the stack."""

from dtree_fp._engine.arrays.heaviest import heaviest_branch
from dtree_fp._engine.growth.recording import add_test, route_by
from dtree_fp._engine.runtime.jit import helper, int64, unsigned
from dtree_fp._engine.search.best_candidates import job_of, pick_winners, without_noise
from dtree_fp._engine.search.surrogates import LEFT, RIGHT, label_by_branch, slack_of
from dtree_fp._engine.state import (
    CONSTANT,
    FRACTIONAL,
    LEARN,
    MAX_SURROGATES,
    MULTIWAY,
    OWN,
    SHARED,
    SURROGATE,
    USED,
    Fit,
    WaveNode,
)


@helper
def _is_multiway(fit: Fit, feature: int) -> bool:
    return bool(fit.table.features[feature].categorical and fit.settings[0].categories == MULTIWAY)


@helper
def pick(fit: Fit) -> None:
    """Settle each node's winner, and work out the most room that they can need in the tree."""
    settings, progress = fit.settings[0], fit.progress[0]
    pick_winners(fit, False, settings.min_score)
    progress.winners = progress.new_nodes = progress.new_levels = 0
    surrogates = MAX_SURROGATES * (settings.missing == SURROGATE and settings.most_levels > 0)
    for index in range(progress.wave):
        node = fit.wave.nodes[index]
        node.winner = fit.contest.arenas[index].winner
        if node.winner >= 0:
            feature = fit.contest.contenders[node.winner].feature
            levels = min(settings.most_levels + 1, node.length or settings.most_levels + 1)
            progress.winners += 1
            progress.new_nodes += levels if _is_multiway(fit, feature) else 2
            listing = fit.table.features[feature].categorical + surrogates
            progress.new_levels += levels * listing


@helper
def record(fit: Fit) -> None:
    """Write the winners' tests, and give their children numbers and places on the stack."""
    progress, tree = fit.progress[0], fit.tree
    for index in range(progress.wave):
        node = fit.wave.nodes[index]
        node.is_open = False
        if node.winner < 0:
            continue
        winner = fit.contest.contenders[node.winner]
        node.test = add_test(fit, index, winner.feature, winner.key, False)
        node.first_pending = progress.pending
        tree.branches[node.id] = tree.tests[node.test].branches
        tree.first_child[node.id], tree.score[node.id] = (
            progress.nodes,
            without_noise(node, winner.score),
        )
        fit.wave.flags[index, winner.feature] |= USED
        for _ in range(tree.branches[node.id]):
            child = fit.stack.nodes[progress.pending]
            child.id, child.depth = progress.nodes, node.depth + 1
            tree.share[child.id] = 0.0
            tree.branches[child.id] = tree.first_child[child.id] = tree.fallback[child.id] = 0
            progress.nodes += 1
            progress.pending += 1


@helper
def _count_branches(fit: Fit, node: WaveNode) -> None:
    """Count each child's rows and those that have no branch, and add up the children's weights."""
    branch, weights, first = fit.wave.branch, fit.wave.rows.weight, fit.tree.first_child[node.id]
    count = fit.tree.branches[node.id]
    children, known = fit.stack.nodes[node.first_pending :], fit.tree.share[first:]
    offsets, gaps = range(unsigned(node.offset), unsigned(node.offset + node.length)), 0
    if count == 2 and not len(weights):  # the common case, in registers
        second = 0
        for p in offsets:
            gaps += branch[p] < 0
            second += branch[p] > 0
        children[0].length, children[1].length = node.length - gaps - second, second
        known[0] += children[0].length
        known[1] += second
    else:
        for b in range(count):
            children[b].length = 0
        for p in offsets:
            if branch[p] < 0:
                gaps += 1
            else:
                children[unsigned(branch[p])].length += 1
                known[unsigned(branch[p])] += weights[p] if len(weights) else 1.0
    node.gaps = gaps


@helper
def route(fit: Fit, index: int) -> None:
    """Send a node's rows by its test, and settle where those that it has no answer for will go."""
    settings, node, tree = fit.settings[0], fit.wave.nodes[index], fit.tree
    test = tree.tests[node.test]
    route_by(fit, node, test)
    _count_branches(fit, node)
    first = tree.first_child[node.id]
    weights, total = tree.share[first : first + test.branches], 0.0
    heaviest = heaviest_branch(weights)
    for b in range(len(weights)):
        total += weights[b]
    for b in range(len(weights)):
        weights[b] /= total
    is_multiway = _is_multiway(fit, int64(test.feature))
    if settings.missing == FRACTIONAL:
        tree.fallback[node.id] = SHARED
    elif test.missing >= 0:
        tree.fallback[node.id] = test.missing
    else:
        tree.fallback[node.id] = OWN if is_multiway and settings.missing == LEARN else heaviest
    if settings.missing == SURROGATE and not is_multiway:
        node.is_open, node.width = True, 3
        label_by_branch(fit, index)
        for feature in range(len(fit.table.features)):
            fit.contest.arenas[job_of(fit, index, feature)].best = -1.0


@helper
def adopt_surrogates(fit: Fit, index: int) -> None:
    """Write the features that agree most, and beat going with the majority; and route by them."""
    node, arenas, slack = fit.wave.nodes[index], fit.contest.arenas, slack_of(fit, index)
    majority = max(fit.wave.totals[index, LEFT], fit.wave.totals[index, RIGHT])
    for _ in range(MAX_SURROGATES):
        best, chosen = majority, -1
        for feature in range(len(fit.table.features)):
            if arenas[job_of(fit, index, feature)].best > best + slack:
                best, chosen = arenas[job_of(fit, index, feature)].best, feature
        if chosen < 0:
            break
        arena = arenas[job_of(fit, index, chosen)]
        test = add_test(fit, index, chosen, arena.winner, True)
        arena.best = -1.0
        if node.gaps:
            route_by(fit, node, fit.tree.tests[test])
    if node.gaps:
        _count_branches(fit, node)


@helper
def divide(fit: Fit) -> None:
    """Give the children their positions: their parent's, unless copies of shared rows push them."""
    progress, end = fit.progress[0], 0
    for index in range(progress.wave):
        node = fit.wave.nodes[index]
        if node.winner < 0:
            continue
        node.new_start = end = max(node.start, end)
        fallback = fit.tree.fallback[node.id]
        for b in range(fit.tree.branches[node.id]):
            child = fit.stack.nodes[node.first_pending + b]
            child.length += node.gaps * ((fallback == SHARED) | (fallback == b))
            child.start = end
            end += child.length
            inherited, flags = fit.stack.flags[node.first_pending + b], fit.wave.flags[index]
            for feature in range(len(flags)):
                inherited[feature] = flags[feature] & (CONSTANT | USED)
    progress.positions = end

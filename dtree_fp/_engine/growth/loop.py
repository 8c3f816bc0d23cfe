"""The loop that grows a tree, a wave of nodes at a time."""

import math

from dtree_fp._engine import state
from dtree_fp._engine.growth.children import adopt_surrogates, divide, pick, record, route
from dtree_fp._engine.growth.moves import follow_rows, move_rows
from dtree_fp._engine.growth.recording import add_test
from dtree_fp._engine.growth.sums import summarise
from dtree_fp._engine.runtime.jit import helper, kernel
from dtree_fp._engine.runtime.primitives import by_reference
from dtree_fp._engine.search.best_candidates import pick_winners, start_contest
from dtree_fp._engine.search.inheritance import hand_down
from dtree_fp._engine.search.jobs import NODE_COST, own_part, search_wave
from dtree_fp._engine.state import MAX_SURROGATES, Fit

_TERMS_EFFORT = 3  # a cell of a statistic with terms takes as long as so many of classes


@helper
def _open_wave(fit: Fit) -> None:
    """Take as many nodes off the top of the stack as fit."""
    progress, stack = fit.progress[0], fit.stack
    count = rows = 0
    while count < min(progress.pending, len(fit.wave.nodes)):
        rows += stack.nodes[progress.pending - count - 1].length
        if count and rows > fit.settings[0].wave_rows:
            break
        count += 1
    progress.pending -= count
    progress.wave, progress.wave_rows = count, 0
    for index in range(count):
        node, pending = fit.wave.nodes[index], stack.nodes[progress.pending + index]
        node.id, node.start, node.length = pending.id, pending.start, pending.length
        node.depth, node.offset = pending.depth, progress.wave_rows
        node.scale = fit.settings[0].scale
        progress.wave_rows += node.length
        flags, inherited = fit.wave.flags[index], stack.flags[progress.pending + index]
        for feature in range(len(flags)):
            flags[feature] = inherited[feature]


@helper
def _prepare(fit: Fit) -> None:
    progress = fit.progress[0]
    progress.open_rows = 0
    for index in range(progress.wave):
        node = fit.wave.nodes[index]
        if node.is_open:
            # Kept counts take no longer for more rows.
            most = node.length if progress.sorted_features else progress.kept_from
            progress.open_rows += min(node.length, most) + NODE_COST
            node.weight = 0.0
            for k in range(min(fit.settings[0].weights, node.width)):
                node.weight += fit.wave.totals[index, k]
    start_contest(fit)


@helper
def _for_each_node(fit: Fit, phase: int) -> None:
    for index in range(fit.progress[0].wave):
        node = fit.wave.nodes[index]
        first, stop = own_part(fit, index, 1)
        if first == stop:
            continue
        if phase == state.SUMMARISE:
            summarise(fit, index)
        elif phase == state.ROUTE and node.winner >= 0:
            route(fit, index)
        elif phase == state.ADOPT and node.is_open:
            adopt_surrogates(fit, index)
        elif phase == state.MOVE and node.winner >= 0:
            move_rows(fit, node)
            hand_down(fit, node)


@helper
def _perform(fit: Fit, phase: int) -> None:
    fit.desk[0].phase = phase
    if phase == state.OPEN:
        _open_wave(fit)
    elif phase == state.PREPARE:
        _prepare(fit)
    elif state.SEARCHES >> phase & 1:
        search_wave(fit)
    elif phase == state.NOMINATE:
        pick_winners(fit, True, -math.inf)
    elif phase == state.PICK:
        pick(fit)
    elif phase == state.RECORD:
        record(fit)
    elif phase == state.DIVIDE:
        divide(fit)
    elif phase == state.FOLLOW:
        follow_rows(fit)
    elif phase == state.DESCRIBE:
        for place in range(fit.contest.counts[0, 0]):
            own = fit.contest.contenders[place]
            add_test(fit, own.node, own.feature, own.key, False)
    elif state.BY_NODES >> phase & 1:
        _for_each_node(fit, phase)


@helper
def work_in(fit: Fit, phase: int) -> int:
    """Roughly the cells that a phase visits, if threads can share it."""
    progress = fit.progress[0]
    if state.SEARCHES >> phase & 1:
        effort = _TERMS_EFFORT if fit.settings[0].addition == state.TERMS else 1
        return int(progress.open_rows * len(fit.table.features) * effort)
    if phase == state.FOLLOW:
        return int(progress.open_rows * progress.sorted_features // 3)
    shared = state.BY_NODES >> phase & 1 and phase != state.ADOPT and progress.wave > 1
    return int(progress.wave_rows if shared else 0)


@helper
def _needs_python(fit: Fit, phase: int) -> bool:
    settings, progress, tree = fit.settings[0], fit.progress[0], fit.tree
    if phase == state.RETRY:
        return bool(progress.cramped)
    if phase == state.RESERVE:
        tests = progress.winners * (1 + MAX_SURROGATES * (settings.missing == state.SURROGATE))
        return bool(
            progress.nodes + progress.new_nodes > len(tree.rows)
            or progress.pending + progress.new_nodes > len(fit.stack.nodes)
            or progress.tests + tests > len(tree.tests)
            or progress.levels + progress.new_levels > len(tree.levels)
        )
    if phase == state.WIDEN:
        return bool(progress.positions > len(fit.positions.row))
    return bool(settings.python_phases >> phase & 1 or work_in(fit, phase) >= settings.team_work)


@helper
def _next_phase(fit: Fit, phase: int) -> int:
    progress = fit.progress[0]
    nothing_left = (phase == state.PREPARE and not progress.open_rows) or (
        phase == state.PICK and not progress.winners
    )
    phase = state.FINISHED if nothing_left else phase + 1
    while fit.settings[0].skipped_phases >> phase & 1:
        phase += 1
    return state.OPEN if phase == state.FINISHED and progress.pending else phase


@kernel
def advance(whole: Fit, only: int) -> int:
    """Go on from the last phase up to one that Python must perform, and return that one.

    Given a phase as `only`, perform just the desk's piece of it.
    """
    fit = by_reference(whole)
    progress = fit.progress[0]
    while True:
        phase = only
        if only < 0:
            phase = progress.phase = _next_phase(fit, progress.phase)
            if phase == state.FINISHED or _needs_python(fit, phase):
                return phase
        _perform(fit, phase)
        if only >= 0:
            return phase

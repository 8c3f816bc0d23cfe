"""The one search. A job is one feature of one node: tally it, and offer what the phase asks for."""

from dtree_fp._engine.runtime.jit import helper, unsigned
from dtree_fp._engine.search.batches import score_batch, start_batch
from dtree_fp._engine.search.bounds import SCREENED_FROM
from dtree_fp._engine.search.cuts import offer_counted_cuts, offer_sorted_cuts
from dtree_fp._engine.search.inheritance import copy_kept, is_kept
from dtree_fp._engine.search.subsets import offer_multiway, offer_subsets, with_missing_level
from dtree_fp._engine.search.surrogates import mimic_with_entries, mimic_with_tally
from dtree_fp._engine.search.tallies import (
    clear,
    clear_gaps,
    copy_remote_counts,
    count_rows,
    stretch,
    tally_whole,
    use_form,
)
from dtree_fp._engine.state import (
    BRANCH_OUT,
    CONSTANT,
    GAPPED,
    MIMIC,
    MULTIWAY,
    SCREEN,
    SEARCH,
    SKIPPED,
    WEIGHTED,
    Fit,
)

NODE_COST = 8  # rows that take as long as a node's own overhead
_WORTH_A_BATCH = 3_000  # cells that a narrower batch must save, to repay one more call of Python


@helper
def own_part(fit: Fit, index: int, items: int) -> tuple[int, int]:
    """The range of a node's items, such as its features, that lies in this piece of the phase."""
    desk, node, progress = fit.desk[0], fit.wave.nodes[index], fit.progress[0]
    if desk.pieces == 1:
        return 0, items
    piece = (progress.wave_rows + NODE_COST * progress.wave) / desk.pieces
    before, cost = node.offset + NODE_COST * index, node.length + NODE_COST
    first = int((desk.piece * piece - before) / cost * items + 0.5)
    stop = int(((desk.piece + 1) * piece - before) / cost * items + 0.5)
    return min(max(first, 0), items), min(max(stop, 0), items)


@helper
def _is_wanted(fit: Fit, index: int, feature: int) -> bool:
    phase, own = fit.desk[0].phase, fit.table.features[unsigned(feature)]
    flags = fit.wave.flags[unsigned(index), unsigned(feature)]
    if phase == MIMIC:
        primary = fit.tree.tests[fit.wave.nodes[index].test].feature
        return not flags & CONSTANT and feature != primary
    if flags & (CONSTANT | SKIPPED):
        return False
    if phase == SCREEN:
        return bool(own.sorted_at >= 0 and not own.categorical)
    is_multiway = own.categorical and fit.settings[0].categories == MULTIWAY
    return bool(is_multiway == (phase == BRANCH_OUT))


@helper
def count_features(fit: Fit, index: int, first: int, stop: int, by_branch: bool) -> None:
    """Count a feature, and the wanted ones after it in its band."""
    desk, node, features = fit.desk[0], fit.wave.nodes[index], 0
    inherits = is_kept(fit, node.length, node.depth) and not by_branch
    desk.counted_to, run_start, run_stop = stop, 0, 0
    for feature in range(first, stop):
        own = fit.table.features[unsigned(feature)]
        if own.sorted_at >= 0:
            continue
        if own.first_bin == 1 and feature > first:
            desk.counted_to = feature
            break
        if feature > first and not _is_wanted(fit, index, feature):
            continue
        fit.tally.counted[unsigned(features)] = feature
        features += 1
        if fit.settings[0].remote:
            copy_remote_counts(fit, index, feature)
        elif inherits:  # neighbouring features are copied together
            if own.first_bin > run_stop:
                copy_kept(fit, node, run_start, run_stop)
                run_start = own.first_bin
            run_stop = own.first_bin + own.ranks + 1
    if inherits:
        copy_kept(fit, node, run_start, run_stop)
    else:
        count_rows(fit, node, features)


@helper
def _do_job(fit: Fit, index: int, feature: int) -> None:
    node, own, phase = fit.wave.nodes[index], fit.table.features[feature], fit.desk[0].phase
    if own.sorted_at >= 0 and not own.categorical:
        entries = fit.table.entries[stretch(fit, node, feature)]
        if entries[0] >> 32 == entries[-1] >> 32:
            fit.wave.flags[index, feature] |= CONSTANT
            return
        if phase == MIMIC:
            mimic_with_entries(fit, index, feature)
        else:
            offer_sorted_cuts(fit, index, feature)
    else:
        groups = tally_whole(fit, node, feature)
        if groups + fit.desk[0].has_gaps < 2:
            fit.wave.flags[index, feature] |= CONSTANT
        elif phase == MIMIC:
            mimic_with_tally(fit, index, feature, groups)
        elif phase == BRANCH_OUT:
            offer_multiway(fit, index, feature, with_missing_level(fit, groups))
        elif own.categorical:
            offer_subsets(fit, index, feature, with_missing_level(fit, groups))
        else:
            offer_counted_cuts(fit, index, feature, groups)
            groups = 0  # it has cleared them
        clear(fit, 0, groups)
    if fit.desk[0].has_gaps:
        fit.wave.flags[index, feature] |= GAPPED
        clear_gaps(fit)


@helper
def _search_node(fit: Fit, index: int) -> None:
    desk, node = fit.desk[0], fit.wave.nodes[index]
    if desk.phase == SCREEN and node.length < SCREENED_FROM:
        return
    first, stop = own_part(fit, index, len(fit.table.features))
    first_wins = node.length == 2 and desk.phase == SEARCH and fit.settings[0].pairs_tie
    desk.counted_to = first
    for feature in range(first, stop):
        if not _is_wanted(fit, index, feature):
            continue
        if fit.table.features[feature].sorted_at < 0 and feature >= desk.counted_to:
            last = feature + 1 if first_wins else stop
            count_features(fit, index, feature, last, desk.phase == MIMIC)
        _do_job(fit, index, feature)
        if first_wins and desk.segments and fit.batch.segments[desk.segments - 1].node == index:
            return


@helper
def _next_widths(fit: Fit, limit: int) -> tuple[int, int]:
    """The widest of the open nodes up to a limit, and the width from which nodes wait their turn.

    Nodes with few classes go apart, where narrower batches repay one more call of Python.
    """
    nodes, count = fit.wave.nodes, fit.progress[0].wave
    widest = 0
    for index in range(count):
        if nodes[index].is_open and nodes[index].width <= limit:
            widest = max(widest, nodes[index].width)
    narrower, saved = widest * 2 // 3, 0
    for index in range(count):
        if nodes[index].is_open and nodes[index].width <= narrower:
            saved += min(nodes[index].length, 32) * (widest - nodes[index].width)
    return widest, narrower if saved * len(fit.table.features) > _WORTH_A_BATCH else 0


@helper
def search_wave(fit: Fit) -> None:
    """Do this piece of the wave's jobs."""
    settings, mimics = fit.settings[0], fit.desk[0].phase == MIMIC
    widest, narrower = _next_widths(fit, settings.width + 3)
    while widest:
        use_form(fit, WEIGHTED if mimics else settings.addition, widest)
        start_batch(fit)
        for index in range(fit.progress[0].wave):
            node = fit.wave.nodes[index]
            if node.is_open and narrower < node.width <= widest:
                _search_node(fit, index)
        score_batch(fit)
        widest, narrower = _next_widths(fit, narrower)

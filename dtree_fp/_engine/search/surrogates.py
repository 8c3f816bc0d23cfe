"""How well each other feature can mimic a node's split.

Here a tally's sums are the weight that the split sends left, sends right, and has no answer for;
and its count is of the rows that it has an answer for.
"""

from dtree_fp._engine.runtime.jit import helper, unsigned
from dtree_fp._engine.search.best_candidates import job_of
from dtree_fp._engine.search.keys import cut_key
from dtree_fp._engine.search.tallies import clear, stretch, tally_gaps, tally_values
from dtree_fp._engine.state import Fit, WaveNode

LEFT, RIGHT, UNANSWERED, ANSWERED_ROWS = range(4)
_FEWEST_ROWS = 2  # on each side of a surrogate cut


@helper
def label_by_branch(fit: Fit, index: int) -> None:
    """From now on, the node's rows add to the sums above."""
    node, wave = fit.wave.nodes[index], fit.wave
    for k in range(4):
        wave.totals[index, k] = 0.0
    for p in range(unsigned(node.offset), unsigned(node.offset + node.length)):
        wave.slots[p] = slot = wave.branch[p] if wave.branch[p] >= 0 else UNANSWERED
        wave.addends[p, 0] = weight = wave.rows.weight[p] if len(wave.rows.weight) else 1.0
        wave.addends[p, 1] = slot != UNANSWERED
        wave.totals[index, slot] += weight
    wave.totals[index, ANSWERED_ROWS] = node.length - node.gaps


@helper
def slack_of(fit: Fit, index: int) -> float:
    """Agreements this close are equal."""
    return float(1e-10 * (fit.wave.totals[index, LEFT] + fit.wave.totals[index, RIGHT]))


@helper
def _best_cut(fit: Fit, index: int, feature: int, groups: int) -> None:
    """Try the cut after each of the tally's first groups. `tally.left` carries on from the last."""
    tally, arena = fit.tally, fit.contest.arenas[job_of(fit, index, feature)]
    cells, slack = tally.cells, slack_of(fit, index)
    left = fit.wave.totals[index, LEFT] - cells[LEFT]
    right = fit.wave.totals[index, RIGHT] - cells[RIGHT]
    most = fit.wave.totals[index, ANSWERED_ROWS] - cells[ANSWERED_ROWS] - _FEWEST_ROWS
    lead, rows, best = tally.left[0], tally.left[1], arena.best
    for group in range(groups):
        at = tally.at[group]
        lead += cells[unsigned(at + LEFT)] - cells[unsigned(at + RIGHT)]
        rows += cells[unsigned(at + ANSWERED_ROWS)]
        agreed = max(right + lead, left - lead)
        if (agreed > best + slack) & (rows >= _FEWEST_ROWS) & (rows <= most):
            flipped = 1 if left - lead > right + lead else 0
            best = agreed
            arena.winner = cut_key(tally.marks[group], tally.marks[group + 1], flipped)
    tally.left[0], tally.left[1], arena.best = lead, rows, best


@helper
def mimic_with_tally(fit: Fit, index: int, feature: int, groups: int) -> None:
    """Note the most weight that the feature can send the right way, in its job's arena."""
    tally = fit.tally
    if not fit.table.features[feature].categorical:
        tally.left[0] = tally.left[1] = 0.0
        _best_cut(fit, index, feature, groups - 1)
        return
    agreed = 0.0
    for group in range(groups):  # each level follows its own majority
        agreed += max(tally.cells[tally.at[group] + LEFT], tally.cells[tally.at[group] + RIGHT])
    fit.contest.arenas[job_of(fit, index, feature)].best = agreed


@helper
def mimic_with_entries(fit: Fit, index: int, feature: int) -> None:
    node: WaveNode = fit.wave.nodes[index]
    entries = fit.table.entries[stretch(fit, node, feature)]
    start, known = 0, tally_gaps(fit, node, entries)
    fit.tally.left[0] = fit.tally.left[1] = 0.0
    while start < known:
        groups = tally_values(fit, node, entries, start, known)
        start = fit.tally.marks[groups]
        _best_cut(fit, index, feature, groups - (start == known))
        clear(fit, 0, groups)

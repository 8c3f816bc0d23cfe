"""Writing chosen candidates into the tree as tests, and sending rows by them."""

from dtree_fp._engine.runtime.jit import helper, int64, unsigned
from dtree_fp._engine.search.jobs import count_features
from dtree_fp._engine.search.keys import mark_after, mark_before, side_of
from dtree_fp._engine.search.subsets import is_left, order_levels, with_missing_level
from dtree_fp._engine.search.surrogates import LEFT, RIGHT
from dtree_fp._engine.search.tallies import clear, clear_gaps, stretch, tally_whole, use_form
from dtree_fp._engine.state import (
    GAPPED,
    LEARN,
    MISSING_RANK,
    MULTIWAY,
    POSITION,
    WEIGHTED,
    Fit,
    Test,
    WaveNode,
)


@helper
def _describe_cut(fit: Fit, node: WaveNode, key: int, test: Test) -> None:
    feature = int64(test.feature)
    if fit.table.features[feature].sorted_at < 0:
        test.rank = mark_before(key)
        test.low_row = fit.table.examples[feature, mark_before(key)]
        is_known = mark_after(key) < fit.table.features[feature].ranks
        test.high_row = fit.table.examples[feature, mark_after(key)] if is_known else -1
    else:
        entries = fit.table.entries[stretch(fit, node, feature)]
        low, high = entries[mark_after(key) - 1], entries[mark_after(key)]
        test.rank = low >> 32
        test.low_row = fit.wave.rows.row[node.offset + (low & POSITION)]
        high_row = int64(fit.wave.rows.row[node.offset + (high & POSITION)])
        test.high_row = high_row if high >> 32 != MISSING_RANK else -1


@helper
def _list_level(fit: Fit, test: Test, code: int, branch: int) -> None:
    if code == MISSING_RANK:
        test.missing = branch
        return
    place = fit.progress[0].levels
    fit.tree.levels[place, 0], fit.tree.levels[place, 1] = code, branch
    fit.progress[0].levels += 1
    test.levels += 1


@helper
def _describe_subsets(fit: Fit, index: int, key: int, test: Test, groups: int) -> None:
    tally, levels = fit.tally, with_missing_level(fit, groups)
    if fit.settings[0].categories == MULTIWAY:
        test.branches = levels
        for level in range(levels):
            _list_level(fit, test, tally.marks[level], level)
        return
    order_levels(fit, index, levels)
    only_missing_left = True
    for place in range(levels):
        level, left = tally.order[place], is_left(fit, key, place, levels)
        tally.means[level] = not left
        only_missing_left &= not left or tally.marks[level] == MISSING_RANK
    for level in range(levels):
        _list_level(
            fit, test, tally.marks[level], int64((tally.means[level] > 0) ^ only_missing_left)
        )


@helper
def _describe_agreement(fit: Fit, index: int, test: Test, groups: int) -> None:
    """Each level goes the way that most of it does, or on a tie, that most of the node does."""
    tally, totals = fit.tally, fit.wave.totals
    for level in range(groups):
        left, right = tally.cells[tally.at[level] + LEFT], tally.cells[tally.at[level] + RIGHT]
        if left + right > 0:
            if abs(left - right) <= 1e-10 * left:
                left, right = totals[index, LEFT], totals[index, RIGHT]
            _list_level(fit, test, tally.marks[level], int64(right > left))


@helper
def add_test(fit: Fit, index: int, feature: int, key: int, is_surrogate: bool) -> int:
    """Write a candidate as the tree's next test, and return its number."""
    settings, progress, node = fit.settings[0], fit.progress[0], fit.wave.nodes[index]
    test = fit.tree.tests[progress.tests]
    test.node, test.feature, test.branches, test.missing = (
        node.id,
        feature,
        0 if is_surrogate else 2,
        -1,
    )
    test.first_level, test.levels, test.flipped = progress.levels, 0, 0
    test.low_row = test.high_row = 0
    progress.tests += 1
    if not fit.table.features[feature].categorical:
        _describe_cut(fit, node, key, test)
        if is_surrogate:
            test.flipped = side_of(key)
        elif settings.missing == LEARN and fit.wave.flags[index, feature] & GAPPED:
            test.missing = 1 - side_of(key)
        return int64(progress.tests - 1)
    use_form(fit, WEIGHTED if is_surrogate else settings.addition, node.width)
    if fit.table.features[feature].sorted_at < 0:
        count_features(fit, index, feature, feature + 1, is_surrogate)
    groups = tally_whole(fit, node, feature)
    if is_surrogate:
        _describe_agreement(fit, index, test, groups)
    else:
        _describe_subsets(fit, index, key, test, groups)
    clear(fit, 0, groups)
    clear_gaps(fit)
    return int64(progress.tests - 1)


@helper
def route_by(fit: Fit, node: WaveNode, test: Test) -> None:
    """Give the node's rows their branches, or -1. A surrogate is only for those that have none."""
    feature, branch, sides = int64(test.feature), fit.wave.branch[node.offset :], fit.tally.sides
    own, is_surrogate = fit.table.features[feature], not test.branches
    ranks, limit, flipped = own.ranks, test.rank, int64(test.flipped)
    listed = fit.tree.levels[test.first_level : test.first_level + test.levels]
    for level in range(len(listed)):  # as with the cells, 0 is nothing
        sides[listed[level, 0]] = listed[level, 1] + 1
    sorted_at, first_bin = own.sorted_at, own.first_bin
    rows, bins = fit.wave.rows.row[node.offset :], fit.table.bins
    if sorted_at < 0 and not (len(listed) or is_surrogate):  # the common case, without a branch
        for i in range(node.length):
            rank = int64(bins[rows[i], unsigned(feature)]) - first_bin
            branch[i] = int64(rank > limit) - 2 * (rank == ranks)
        return
    for i in range(node.length):
        if sorted_at < 0:
            p, rank = unsigned(i), int64(bins[rows[i], unsigned(feature)]) - first_bin
        else:
            entry = fit.table.entries[unsigned(sorted_at), unsigned(node.start + i)]
            p, rank = unsigned(entry & POSITION), entry >> 32
        if is_surrogate and branch[p] >= 0:
            continue
        if rank >= ranks:
            branch[p] = -1
        else:
            branch[p] = sides[unsigned(rank)] - 1 if len(listed) else (rank > limit) ^ flipped
    for level in range(len(listed)):
        sides[listed[level, 0]] = 0

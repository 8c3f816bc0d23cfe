"""Candidates that group the levels of a category, made from the levels' sums.

With B levels in a node, keys below B - 1 are the prefixes of the levels in order of their mean, and
later keys run through the other subsets in Gray code. For one against the rest, keys below B are
single levels, and later keys are a level together with the missing rows.
"""

import math

from dtree_fp._engine.runtime.jit import helper, unsigned
from dtree_fp._engine.runtime.primitives import lowest_bit
from dtree_fp._engine.search.batches import reserve
from dtree_fp._engine.search.cuts import start_scan
from dtree_fp._engine.search.tallies import weight_at
from dtree_fp._engine.state import BY_MEAN, LEARN, MISSING_RANK, ONE_VS_REST, ROW_SLACK, Fit

MAX_ENUMERATED = 12
_POWER_ITERATIONS = 10


@helper
def with_missing_level(fit: Fit, groups: int) -> int:
    """The number of levels. Where their side is learnt, the missing rows are one more, the last."""
    if not (fit.desk[0].has_gaps and fit.settings[0].missing == LEARN):
        return groups
    fit.tally.at[groups], fit.tally.marks[groups] = 0, MISSING_RANK
    return groups + 1


@helper
def _principal_component(fit: Fit, levels: int, terms: int) -> None:
    """Each level's mean, less the node's, along the axis on which those means vary most."""
    cells, at, total, means = fit.tally.cells, fit.tally.at, fit.tally.total, fit.tally.means
    axis, pull = fit.tally.scratch[0], fit.tally.scratch[1]
    whole, found = weight_at(fit, total, 0), 0
    for k in range(terms):  # any uneven start; it must not depend on absent classes
        found += total[k] != 0 or fit.desk[0].weights == 1
        axis[k] = 1 / math.sqrt(found + 0.5)
    for _ in range(_POWER_ITERATIONS):
        for k in range(terms):
            pull[k] = 0.0
        for level in range(levels):
            sums, own, along = cells[at[level] :], weight_at(fit, cells, at[level]), 0.0
            for k in range(terms):
                along += (sums[k] / own - total[k] / whole) * axis[k]
            means[level] = along
            for k in range(terms):
                pull[k] += (sums[k] / whole - total[k] / whole * (own / whole)) * along
        longest = 0.0
        for k in range(terms):
            longest = max(longest, abs(pull[k]))
        if not longest:
            break
        for k in range(terms):
            axis[k] = pull[k] / longest


@helper
def _sort_by_mean(fit: Fit, levels: int) -> None:
    """Shell sort, with ties in code order."""
    order, means, gap = fit.tally.order, fit.tally.means, levels
    rounding = 0.0
    for level in range(levels):
        rounding = max(rounding, 1e-13 * abs(means[level]))
    while gap > 1:
        gap = 1 if gap < 12 else gap * 5 // 11
        for i in range(gap, levels):
            level, j = order[i], i
            while j >= gap:
                other = order[j - gap]
                rise = means[level] - means[other]
                if rise > rounding or (rise >= -rounding and other < level):
                    break
                order[j] = other
                j -= gap
            order[j] = level


@helper
def order_levels(fit: Fit, index: int, levels: int) -> int:
    """Put the levels in order, and return how many keys there are to try.

    Where the means vary along one line, and prefixes suffice for the score, the best subset is a
    prefix unless `min_leaf` rules one out. Otherwise the order is by the first principal component
    of the means (Coppersmith, Hong and Hosking).
    """
    settings, desk, tally = fit.settings[0], fit.desk[0], fit.tally
    start_scan(fit, index, 0)
    for level in range(levels):
        tally.order[level] = level
    if levels < 3:
        return max(levels - 1, 0)
    if settings.categories == ONE_VS_REST:
        with_missing = levels > 3 and tally.marks[levels - 1] == MISSING_RANK
        return 2 * levels - 1 if with_missing else levels
    terms = desk.width - settings.centred
    varying, lead = terms - 1, 1
    if terms == desk.weights:
        varying = -1
        for k in range(terms - 1, -1, -1):
            if tally.total[k]:
                varying, lead = varying + 1, k
    few = levels <= MAX_ENUMERATED and settings.categories != BY_MEAN
    if varying <= 1:
        for level in range(levels):
            at = tally.at[level]
            tally.means[level] = tally.cells[at + lead] / weight_at(fit, tally.cells, at)
    elif not few:
        _principal_component(fit, levels, terms)
    if varying <= 1 or not few:
        _sort_by_mean(fit, levels)
    binds = False
    if settings.limits_rows:
        first, last = tally.at[tally.order[0]], tally.at[tally.order[levels - 1]]
        fewest = min(tally.cells[first + desk.width], tally.cells[last + desk.width])
        binds = fewest < settings.min_leaf - ROW_SLACK
    if few and (varying > 1 or binds or not settings.prefixes_suffice):
        return levels - 1 + (1 << levels - 1) - 1
    return levels - 1


@helper
def is_left(fit: Fit, key: int, place: int, levels: int) -> bool:
    """Whether a key sends the level at this place in the order to the left."""
    if fit.settings[0].categories == ONE_VS_REST:
        return place == key % levels or (key >= levels and place == levels - 1)
    if key < levels - 1:
        return place <= key
    step = key - levels + 2
    return (step ^ step >> 1) >> place & 1 == 1


@helper
def _move_level(fit: Fit, level: int, sign: int) -> int:
    """Move a level to the left, or back. Returns the change in the left's known levels."""
    tally = fit.tally
    for k in range(fit.desk[0].stride):
        tally.left[k] += sign * tally.cells[unsigned(tally.at[level] + k)]
    return sign if tally.marks[level] != MISSING_RANK else 0


@helper
def offer_subsets(fit: Fit, index: int, feature: int, levels: int) -> None:
    settings, desk, tally, sums = fit.settings[0], fit.desk[0], fit.tally, fit.batch.sums
    one_vs_rest, least = settings.categories == ONE_VS_REST, settings.min_leaf - ROW_SLACK
    known_left, is_first = 0, True
    for key in range(order_levels(fit, index, levels)):
        if one_vs_rest or key == levels - 1:
            start_scan(fit, index, 0)
            known_left = 0
        # From one key to the next, one level changes sides.
        place, sign, is_prefix_again = key - levels * (key >= levels), 1, False
        if one_vs_rest and key >= levels:
            _move_level(fit, levels - 1, 1)
        elif not one_vs_rest and key >= levels - 1:
            step = key - levels + 2
            subset, place = step ^ step >> 1, lowest_bit(step)
            sign, is_prefix_again = 1 if subset >> place & 1 else -1, subset & subset + 1 == 0
        known_left += _move_level(fit, tally.order[place], sign)
        if is_prefix_again:
            continue
        if settings.limits_rows:
            rows = tally.left[desk.width]
            if min(rows, tally.total[desk.width] - rows) < least:
                continue
        if is_first or desk.candidates + desk.segments >= desk.room:
            reserve(fit, index, feature, 1, 1)
            is_first = False
        else:
            fit.batch.segments[desk.segments - 1].count += 1
            desk.candidates += 1
        # The missing rows alone are the second branch, as they are for a number.
        column, side = desk.candidates - 1, 0 if known_left else 1
        for k in range(desk.width):
            sums[unsigned((2 * k + side) * desk.room + column)] = tally.left[k]
            sums[unsigned((2 * k + 1 - side) * desk.room + column)] = tally.total[k] - tally.left[k]
        fit.batch.keys[column] = key


@helper
def offer_multiway(fit: Fit, index: int, feature: int, levels: int) -> None:
    """One candidate, whose branches each take a column of the batch."""
    settings, desk, tally = fit.settings[0], fit.desk[0], fit.tally
    if levels < 2:
        return
    # Rounded up, so that a sliver of a shared row cannot rule out the whole split.
    for level in range(levels if settings.min_leaf > 1 else 0):
        if tally.cells[tally.at[level] + desk.width] <= settings.min_leaf - 1 + ROW_SLACK:
            return
    reserve(fit, index, feature, levels, levels)
    column = desk.candidates - levels
    for level in range(levels):
        for k in range(desk.width):
            fit.batch.sums[2 * k * desk.room + column + level] = tally.cells[tally.at[level] + k]
    # Python writes the score in the first of those columns, and reads their number from its key.
    fit.batch.keys[column] = levels
    fit.batch.segments[desk.segments - 1].count = 1

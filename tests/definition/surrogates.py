"""Surrogates: the splits on other columns that best mimic a node's own."""

from itertools import pairwise

from toolz import groupby

import dtree_fp as dt
from tests.definition.rows import ROUNDING, branch, first_highest, heaviest, known_weights
from tests.definition.splits import cut_between, in_order

MOST_SURROGATES = 5
FEWEST_ROWS = 2  # on each side of a surrogate's cut


def by_levels(by_value, column, split, majority):
    """Each level goes where most of its weight went, or on a tie to the heavier child."""
    sides, agreement = ([], []), 0.0
    for level in in_order(by_value, column):
        left, right = known_weights(by_value[level], split)
        if left or right:
            is_tie = abs(left - right) <= ROUNDING * left
            sides[majority if is_tie else int(right > left)].append(level)
            agreement += max(left, right)
    yield agreement, dt.Surrogate(dt.Subset(column.name, *sides))


def by_cuts(by_value, column, split):
    """Every cut from the lowest up, as it stands and flipped."""
    values = in_order(by_value, column)
    known = {v: [row for row in by_value[v] if branch(split, row) is not None] for v in values}
    everyone = [row for value in values for row in known[value]]
    all_left, all_right = known_weights(everyone, split)
    rows_below, left_below, right_below = 0, 0.0, 0.0
    for low, high in pairwise(values):
        left, right = known_weights(known[low], split)
        left_below, right_below = left_below + left, right_below + right
        rows_below += len(known[low])
        if min(rows_below, len(everyone) - rows_below) >= FEWEST_ROWS:
            cut = cut_between(low, high, column)
            yield left_below + all_right - right_below, dt.Surrogate(cut)
            yield right_below + all_left - left_below, dt.Surrogate(cut, flipped=True)


def surrogates(rows, split, columns):
    """Each other column's best mimic, if it beats going with the majority; the best five of those.

    A mimic's agreement is the weight that it sends the same way as the split.
    """
    known = known_weights(rows, split)
    majority, slack = heaviest(known), ROUNDING * sum(known)

    def best(offers):
        return offers[first_highest([agreement for agreement, _ in offers], slack)]

    finalists = []
    for column in columns:
        by_value = groupby(lambda row, name=column.name: row.cells[name], rows)
        if column.kind == "category":
            offers = by_levels(by_value, column, split, majority)
        else:
            offers = by_cuts(by_value, column, split)
        useful = [offer for offer in offers if offer[0] > max(known) + slack]
        if useful and column.name != split.feature:
            finalists.append(best(useful))
    ranked = []
    while finalists and len(ranked) < MOST_SURROGATES:
        ranked.append(best(finalists))
        finalists.remove(ranked[-1])
    return dt.Surrogates([surrogate for _, surrogate in ranked], majority) if ranked else majority

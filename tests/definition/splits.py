"""Every way to split a node on one column, with its gain, in the order that settles ties."""

import math
from decimal import Decimal
from functools import reduce
from itertools import accumulate
from operator import add
from typing import NamedTuple

from toolz import groupby

import dtree_fp as dt
from tests.definition.rows import class_weights, mean, size, weight

MOST_ENUMERATED = 12  # levels, counting "missing" as one where its side is learnt
ROW_SLACK = 1e-9


class Sums(NamedTuple):
    rows: float
    weight: float
    terms: tuple  # the classes' weights; or the weighted sums of the target and of its square

    def __add__(self, other):
        terms = tuple(map(add, self.terms, other.terms))
        return Sums(self.rows + other.rows, self.weight + other.weight, terms)

    @property
    def means(self):
        return [term / self.weight for term in self.terms]


class Candidate(NamedTuple):
    column: dt.Column
    groups: tuple  # each branch's levels, or its value next to the cut; None is the missing rows
    sums: tuple  # of each branch
    gain: float


IMPURITIES = {
    "gini": lambda shares: 1 - sum(p * p for p in shares),
    "entropy": lambda shares: -sum(p * math.log2(p) for p in shares if p),
    "variance": lambda means: means[1] - means[0] ** 2,
}


def in_order(values, column):
    """Known values from low to high, or categories in the order of the column's levels."""
    return sorted(set(values) - {None}, key=column.levels.index if column.levels else None)


def tally(rows, column, rules):
    """The sums of each value in order, and last of the missing rows if they are in the search."""
    centre = 0 if rules.classes else mean(rows)  # small squares keep their digits

    def sums(own):
        if rules.classes:
            return Sums(size(own), weight(own), tuple(class_weights(own, rules.classes)))
        terms = (
            math.fsum(r.weight * (r.target - centre) ** power for r in own) for power in (1, 2)
        )
        return Sums(size(own), weight(own), tuple(terms))

    by_value = groupby(lambda row: row.cells[column.name], rows)
    values = in_order(by_value, column)
    if None in by_value and rules.missing == "learn":
        values.append(None)
    return {value: sums(by_value[value]) for value in values}


def grouped(groups, table):
    return groups, tuple(reduce(add, map(table.get, group)) for group in groups)


def cuts(table):
    """From the lowest cut up, with the missing rows right and then left; last, those rows alone."""
    known = [value for value in table if value is not None]
    below = list(accumulate(table[value] for value in known))
    above = list(accumulate(table[value] for value in reversed(known)))[::-1]
    for cut in range(1, len(known)):
        low, high = known[cut - 1], known[cut]
        if None in table:
            yield ([low], [high, None]), (below[cut - 1], above[cut] + table[None])
            yield ([low, None], [high]), (below[cut - 1] + table[None], above[cut])
        else:
            yield ([low], [high]), (below[cut - 1], above[cut])
    if None in table:
        yield ([known[-1]], [None]), (below[-1], table[None])


def principal_scores(table, present):
    """Where each level lies along the first principal component of the levels' class shares.

    The component is what ten steps of the power method make of an uneven start.
    """
    whole = reduce(add, table.values())
    offsets = {v: [own.means[k] - whole.means[k] for k in present] for v, own in table.items()}
    axis = [(place + 1.5) ** -0.5 for place in range(len(present))]
    for _ in range(10):
        along = {v: sum(a * b for a, b in zip(offsets[v], axis)) for v in table}
        pull = [
            sum(table[v].weight * offsets[v][k] * along[v] for v in table) for k in range(len(axis))
        ]
        longest = max(map(abs, pull)) or 1
        axis = [entry / longest for entry in pull]
    return along


def positions(table, rules):
    """What the levels are sorted by, or None where they keep the column's order."""
    if len(table) < 3 or rules.categories in ("multiway", "one_vs_rest"):
        return None
    if not rules.classes:
        return {value: own.means[0] for value, own in table.items()}
    present = [k for k, own in enumerate(reduce(add, table.values()).terms) if own]
    if len(present) <= 2:
        return {value: own.means[present[0]] for value, own in table.items()}
    return None if is_enumerated(table, rules) else principal_scores(table, present)


def is_enumerated(table, rules):
    return rules.categories == "subsets" and len(table) <= MOST_ENUMERATED


def left_sides(table, rules):
    """The sets of levels that may go left: prefixes first, then the others in Gray code."""
    if rules.categories == "one_vs_rest":
        yield from ({value} for value in table)
        yield from ({value, None} for value in table if None in table)
        return
    position = positions(table, rules)
    order = sorted(table, key=position.get) if position else list(table)
    yield from (set(order[:count]) for count in range(1, len(order)))
    if is_enumerated(table, rules):
        for step in range(1, 2 ** (len(order) - 1)):
            gray = step ^ (step >> 1)
            yield {value for place, value in enumerate(order) if gray >> place & 1}


def subsets(table, rules):
    for side in left_sides(table, rules):
        left, right = [v for v in table if v in side], [v for v in table if v not in side]
        if right:
            yield grouped((right, left) if left == [None] else (left, right), table)


def is_multiway(column, rules):
    return column.kind == "category" and rules.categories == "multiway"


def is_large_enough(sums, column, rules):
    fewest = min(own.rows for own in sums)
    if is_multiway(column, rules):  # a sliver of a shared row rounds up
        return max(1, math.ceil(fewest - ROW_SLACK)) >= rules.min_leaf
    return fewest >= rules.min_leaf - ROW_SLACK


def scored(groupings, table, rows, column, rules):
    """The groupings that `min_leaf` allows. Rows left out of the search dilute the gain."""

    def loss(sums):
        return sums.weight * IMPURITIES[rules.impurity](sums.means)

    before, whole = loss(reduce(add, table.values())), weight(rows)
    return [
        Candidate(column, groups, sums, (before - sum(map(loss, sums))) / whole)
        for groups, sums in groupings
        if is_large_enough(sums, column, rules)
    ]


def candidates(rows, column, rules):
    table = tally(rows, column, rules)
    if len(table) < 2:
        return []
    if is_multiway(column, rules):
        groupings = [grouped([[value] for value in table], table)]
    elif column.kind == "category":
        groupings = subsets(table, rules)
    else:
        groupings = cuts(table)
    return scored(groupings, table, rows, column, rules)


def cut_between(low, high, column):
    """The split halfway between two values; if `high` is None, between known and missing."""
    if column.kind == "ordered":
        rank = column.levels.index
        count = len(column.levels) if high is None else (rank(low) + rank(high)) // 2 + 1
        return dt.Subset(column.name, column.levels[:count], column.levels[count:])
    if high is None:
        return dt.Threshold(column.name, math.inf)
    if column.kind == "number":
        return dt.Threshold(column.name, float((Decimal(repr(low)) + Decimal(repr(high))) / 2))
    return dt.Threshold(column.name, low + (high - low) // 2)


def as_split(candidate, rules):
    column = candidate.column
    if is_multiway(column, rules):
        return dt.Multiway(column.name, [value for (value,) in candidate.groups])
    left, right = (in_order(group, column) for group in candidate.groups)
    if column.kind == "category":
        return dt.Subset(column.name, left, right)
    return cut_between(left[0], right[0] if right else None, column)

"""Rows, the rules of a fit, and what a node makes of its rows."""

import math
from typing import NamedTuple

import dtree_fp as dt

ROUNDING = 1e-10  # two weights, or two counts of shared rows, are equal if they are this close


class Row(NamedTuple):
    cells: dict  # None is a missing value
    target: object
    weight: float
    fraction: float = 1.0  # what is left of a row that was shared between branches


class Rules(NamedTuple):
    """The table's columns and classes, the name of an impurity, and the options of `dt.grow`."""

    columns: tuple
    classes: tuple  # empty if the tree predicts numbers
    impurity: str
    max_depth: int | None = None
    min_split: int = 2
    min_leaf: int = 1
    min_gain: float | None = None
    categories: str = "subsets"
    missing: str = "learn"
    loss: dict | None = None


def weight(rows):
    return math.fsum(row.weight for row in rows)


def size(rows):
    return math.fsum(row.fraction for row in rows)


def mean(rows):
    return math.fsum(row.weight * row.target for row in rows) / weight(rows)


def class_weights(rows, classes):
    return [weight(row for row in rows if row.target == label) for label in classes]


def first_highest(amounts, slack):
    return next(i for i, amount in enumerate(amounts) if amount >= max(amounts) - slack)


def heaviest(weights):
    return first_highest(weights, ROUNDING * max(weights))


def rows_of(records, class_weight=None):
    """The rows that count, each weighted by its class. A row of weight 0 does not exist."""
    rows = [Row(dict(r.features), r.target, r.weight) for r in records if r.weight]
    factors = class_weight or {}
    if class_weight == "balanced":
        present = list({row.target for row in rows})
        each = weight(rows) / len(present)
        factors = {label: each / own for label, own in zip(present, class_weights(rows, present))}
    weighted = (row._replace(weight=row.weight * factors.get(row.target, 1)) for row in rows)
    return tuple(row for row in weighted if row.weight)


def leaf(rows, rules):
    """The answer of least risk: the mean, or the first class of least loss."""
    total = weight(rows)
    if not rules.classes:
        value = mean(rows)
        risk = math.fsum(row.weight * (row.target - value) ** 2 for row in rows)
        return dt.Leaf(value, stats=dt.Stats(size(rows), total, risk, [value * total]))
    sums, loss = class_weights(rows, rules.classes), rules.loss or {}
    risks = [
        sum(own * loss.get((true, label), true != label) for true, own in zip(rules.classes, sums))
        for label in rules.classes
    ]
    best = first_highest([-risk for risk in risks], 1e-12 * total)
    return dt.Leaf(rules.classes[best], stats=dt.Stats(size(rows), total, risks[best], sums))


def node(rows, rules, split, missing, children):
    own = leaf(rows, rules)
    return dt.Node(split, children, missing=missing, value=own.value, stats=own.stats)


def branch(split, row):
    """The child that a split gives a row, or None if it has no answer."""
    value = row.cells[split.feature]
    if value is None:
        return None
    if isinstance(split, dt.Threshold):
        return 0 if split.at == math.inf or value <= split.at else 1
    if isinstance(split, dt.Subset):
        return 0 if value in split.left else 1 if value in split.right else None
    return split.values.index(value) if value in split.values else None


def known_weights(rows, split):
    """The weight that the split itself sends to each child."""
    children = range(split.branches)
    return [weight(row for row in rows if branch(split, row) == child) for child in children]


def shares(rows, split):
    known = known_weights(rows, split)
    return dt.Shares([own / sum(known) for own in known])


def destinations(row, split, missing):
    """The children that a row goes to, each with its share of the row."""
    if (child := branch(split, row)) is not None:
        return [(child, 1.0)]
    if isinstance(missing, dt.Shares):
        return list(enumerate(missing.shares))
    if isinstance(missing, dt.Surrogates):
        for surrogate in missing.stand_ins:
            if (child := branch(surrogate.split, row)) is not None:
                return [(1 - child if surrogate.flipped else child, 1.0)]
        return [(missing.otherwise, 1.0)]
    return [(missing, 1.0)]


def divide(rows, split, missing):
    """Each child's rows."""
    parts = [[] for _ in range(split.branches)]
    for row in rows:
        for child, share in destinations(row, split, missing):
            parts[child].append(
                Row(row.cells, row.target, row.weight * share, row.fraction * share)
            )
    return [tuple(part) for part in parts]

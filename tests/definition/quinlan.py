"""C4.5: its choice of split, and its pessimistic pruning with subtree raising."""

import math
from functools import partial
from statistics import NormalDist, fmean

import dtree_fp as dt
from tests.definition.growth import grow
from tests.definition.rows import divide, first_highest, heaviest, leaf, node, shares, weight
from tests.definition.splits import IMPURITIES, candidates, in_order

SLACK = 1e-6  # in every comparison


def finalist(rows, column, rules, min_weight):
    """A column's split of highest gain. A cut pays for the number of cuts that were tried."""

    def is_heavy_enough(candidate):
        weights, needed = [own.weight for own in candidate.sums], min_weight
        tenth = 0.1 * sum(weights) / len(rules.classes)
        if column.kind != "category" and tenth > min_weight + SLACK:
            needed = min(tenth, 25)
        return sum(own > needed - SLACK for own in weights) >= 2

    found = list(filter(is_heavy_enough, candidates(rows, column, rules)))
    if not found:
        return None
    best = found[first_highest([candidate.gain for candidate in found], SLACK)]
    if column.kind == "category":
        return best
    gain = best.gain - math.log2(len(found)) / weight(rows)
    return best._replace(gain=gain) if gain > SLACK else None


def gain_ratio(candidate, rows):
    """The rows that lack the column count as one more branch."""
    known = [own.weight / weight(rows) for own in candidate.sums]
    return candidate.gain / IMPURITIES["entropy"]([*known, max(0, 1 - sum(known))])


def highest_ratio(rows, rules, path, *, training_rows, min_weight):
    """The highest gain ratio among the columns of at least average gain."""

    def has_many_levels(column):
        return column.kind == "category" and len(column.levels) >= 0.3 * training_rows - SLACK

    found = [best for c in rules.columns if (best := finalist(rows, c, rules, min_weight))]
    all_have_many = all(map(has_many_levels, rules.columns))
    averaged = [each.gain for each in found if all_have_many or not has_many_levels(each.column)]
    if not averaged:
        return None
    good = [c for c in found if c.gain >= fmean(averaged) - 1e-3 and gain_ratio(c, rows) > SLACK]
    return good[first_highest([gain_ratio(c, rows) for c in good], SLACK)] if good else None


def leaves(tree):
    return [end for child in tree.children for end in leaves(child)] if tree.children else [tree]


def tidied(tree, rows):
    """Without subtrees that save no training errors, and with thresholds moved down to values."""
    if sum(end.stats.risk for end in leaves(tree)) >= tree.stats.risk - 1e-3:
        return dt.Leaf(tree.value, stats=tree.stats)
    split = tree.split
    if isinstance(split, dt.Threshold):
        values = {row.cells[split.feature] for row in rows} - {None}
        split = dt.Threshold(split.feature, max(value for value in values if value <= split.at))
    children = [tidied(child, rows) for child in tree.children]
    return dt.Node(split, children, missing=tree.missing, value=tree.value, stats=tree.stats)


def upper_limit(total, errors, confidence):
    """The pessimistic estimate of the errors in a leaf of this weight."""
    if errors < 1:
        flawless = total * (1 - confidence ** (1 / total))
        return (1 - errors) * flawless + errors * upper_limit(total, 1, confidence)
    if errors + 0.5 >= total:
        return max(total, errors)
    rate, z = (errors + 0.5) / total, NormalDist().inv_cdf(1 - confidence)
    spread = z * math.sqrt(rate * (1 - rate) / total + z * z / (4 * total * total))
    return total * (rate + z * z / (2 * total) + spread) / (1 + z * z / total)


def estimated_errors(tree, confidence):
    return sum(upper_limit(end.stats.weight, end.stats.risk, confidence) for end in leaves(tree))


def refitted(tree, rows, rules):
    """The same splits, counted afresh on other rows. A new category gets a leaf of its own."""
    if not tree.children:
        return leaf(rows, rules)
    split, missing, subtrees = tree.split, tree.missing, list(tree.children)
    if isinstance(split, dt.Multiway):
        (column,) = (column for column in rules.columns if column.name == split.feature)
        present = in_order((row.cells[column.name] for row in rows), column)
        new = [value for value in present if value not in split.values]
        if missing is None and any(row.cells[column.name] is None for row in rows):
            new, missing = [*new, None], split.branches + len(new)
        split = dt.Multiway(column.name, [*split.values, *new])
        subtrees += [dt.Leaf(value) for value in new]
    if isinstance(missing, dt.Shares):
        missing = shares(rows, split)
    parts = divide(rows, split, missing)
    children = [refitted(subtree, part, rules) for subtree, part in zip(subtrees, parts)]
    return node(rows, rules, split, missing, children)


def pruned(tree, rows, rules, confidence, raising):
    """From the bottom up, the smallest of three trees that is within 0.1 errors of the others."""
    as_leaf = leaf(rows, rules)
    if not tree.children:
        return as_leaf
    prune = partial(pruned, rules=rules, confidence=confidence, raising=raising)
    children = list(map(prune, tree.children, divide(rows, tree.split, tree.missing)))
    kept = node(rows, rules, tree.split, tree.missing, children)
    last_first = children[::-1]
    largest = last_first[heaviest([child.stats.weight for child in last_first])]
    raised = refitted(largest, rows, rules) if raising else kept

    def will_do(smaller, larger):
        return estimated_errors(smaller, confidence) <= (
            estimated_errors(larger, confidence) + 0.1 + SLACK
        )

    if will_do(as_leaf, kept) and will_do(as_leaf, raised):
        return as_leaf
    return prune(raised, rows) if raising and will_do(raised, kept) else kept


def as_counts(rows):
    """Weights are read as counts of rows. If their mean is below 1, it is scaled up to 1."""
    unit = min(1, weight(rows) / len(rows))
    return tuple(row._replace(weight=row.weight / unit) for row in rows)


def pessimistic(tree, rows, rules, confidence, raising=True):
    """The pruned tree, with its statistics in the rows' own weights."""
    return refitted(pruned(tree, as_counts(rows), rules, confidence, raising), rows, rules)


def c45(rows, rules, prune=True, confidence=0.25, min_weight=2):
    rules = rules._replace(categories="multiway", missing="fractional", min_split=0, min_leaf=0)
    choose = partial(highest_ratio, training_rows=len(rows), min_weight=min_weight)
    grown, _ = grow(as_counts(rows), rules, choose)
    tree = tidied(grown, rows)
    return pessimistic(tree, rows, rules, confidence) if prune else refitted(tree, rows, rules)

"""Holding the library's trees to the definition's.

The definition settles every tie itself. It follows the library's choice at a node only where a
random draw or rounding decides, and only after checking that some draw or rounding could give it.
"""

from collections import Counter
from functools import partial
from itertools import combinations

import pytest

import dtree_fp as dt
from tests.definition import growth, splits
from tests.definition.rows import Rules, leaf, rows_of, weight

SCORES = {"gini": dt.gini_gain, "entropy": dt.information_gain, "variance": dt.variance_reduction}

close_to = partial(pytest.approx, rel=1e-9, abs=0)


def rules_for(data, impurity, **options):
    classes = () if impurity == "variance" else data.schema.classes
    own = {name: value for name, value in options.items() if name in Rules._fields}
    return Rules(data.schema.features, classes, impurity, **own)


def is_same_split(one, two):
    if isinstance(one, dt.Threshold) and isinstance(two, dt.Threshold) and type(one.at) is float:
        return one.feature == two.feature and two.at == pytest.approx(one.at, rel=1e-13, abs=1e-15)
    return one == two


def is_same_route(one, two):
    if isinstance(one, dt.Shares) and isinstance(two, dt.Shares):
        return one.shares == close_to(two.shares)
    if isinstance(one, dt.Surrogates) and isinstance(two, dt.Surrogates):
        pairs = zip(one.stand_ins, two.stand_ins)
        return (one.otherwise, len(one.stand_ins)) == (two.otherwise, len(two.stand_ins)) and all(
            a.flipped == b.flipped and is_same_split(a.split, b.split) for a, b in pairs
        )
    if isinstance(one, dt.Surrogates) and not one.stand_ins:
        return one.otherwise == two
    return one == two


def assert_same_tree(tree, defined, path=()):
    """Splits, routes for missing rows, answers and statistics, at every node."""
    stats, expected, where = tree.stats, defined.stats, f"At {path}, {tree!r:.300}"
    noise = 1e-11 * expected.weight
    assert (stats.rows, stats.weight) == close_to((expected.rows, expected.weight)), where
    assert stats.risk == close_to(expected.risk, abs=noise), where
    assert stats.sums == close_to(expected.sums, abs=noise), where
    answer = close_to(defined.value, abs=1e-11) if type(defined.value) is float else defined.value
    assert tree.value == answer, where
    assert len(tree.children) == len(defined.children), f"{where} should be {defined!r:.300}"
    if tree.children:
        assert is_same_split(tree.split, defined.split), f"{where} should have {defined.split}"
        assert is_same_route(tree.missing, defined.missing), (
            f"{where} has {tree.missing}, and should have {defined.missing}"
        )
    for child, pair in enumerate(zip(tree.children, defined.children)):
        assert_same_tree(*pair, (*path, child))


def describes(candidate, tree, rules):
    """Whether a candidate, or None for a leaf, is what the root of `tree` does."""
    if candidate is None or not tree.children:
        return candidate is None and not tree.children
    learnt = [child for child, group in enumerate(candidate.groups) if None in group]
    return (
        candidate.column.name == tree.split.feature
        and learnt in ([], [tree.missing])
        and is_same_split(tree.split, splits.as_split(candidate, rules))
    )


def column_orders(rows, rules, max_features, ties):
    """Every list of columns that the draws could have a node search; the first wins a tie."""
    varying = [c for c in rules.columns if len({row.cells[c.name] for row in rows}) > 1]
    for drawn in combinations(varying, min(len(varying), max_features or len(varying))):
        yield drawn
        if ties == "random":
            yield from ((first, *drawn) for first in drawn[1:])


def tied_levels(rows, column, rules):
    """The levels' positions, if two lie so close that rounding puts them in order; or else None."""
    table = splits.tally(rows, column, rules)
    position = splits.positions(table, rules) if column.kind == "category" else None
    if not position:
        return None
    two_classes = rules.classes and len({row.target for row in rows}) == 2
    if two_classes and all(row.weight == int(row.weight) for row in rows):
        return None  # equal shares of whole numbers are equal floats
    scale = 1 if rules.classes else (leaf(rows, rules).stats.risk / weight(rows)) ** 0.5
    rounded = {value: round(place / scale, 9) for value, place in position.items()}
    return rounded if len(set(rounded.values())) < len(rounded) else None


def holds_in_any_order(candidate, position, rules):
    """Whether a subset is tried however the tied levels are ordered."""
    if splits.is_enumerated(position, rules):
        return True
    left, right = ({position[value] for value in group} for group in candidate.groups)
    return not left & right


def as_candidate(tree, rows, column, position, rules):
    """The tree's subset, if `min_leaf` allows it and some order of the tied levels offers it."""
    table = splits.tally(rows, column, rules)
    groups = list(tree.split.left), list(tree.split.right)
    if None in table:
        groups[tree.missing].append(None)
    if {*groups[0], *groups[1]} != set(table) or not all(groups):
        return []
    left, right = ([position[value] for value in group] for group in groups)
    is_prefix = max(left) <= min(right) or (groups[1] == [None] and right[0] <= min(left))
    if not (is_prefix or splits.is_enumerated(table, rules)):
        return []
    return splits.scored([splits.grouped(groups, table)], table, rows, column, rules)


def left_to_rounding(tree, rows, rules, columns, found):
    """The choices that rounding could make among these columns, beside the definition's own."""
    offered, certain, own = [], [], []
    for column in columns:
        position = tied_levels(rows, column, rules)
        offered += found[column]
        if position is None:
            certain += found[column]
            continue
        certain += [c for c in found[column] if holds_in_any_order(c, position, rules)]
        if tree.children and tree.split.feature == column.name:
            own = as_candidate(tree, rows, column, position, rules)
    best = growth.first_best(certain, rows, rules)
    yield best  # no subset that depends on the order was as good
    for candidate in own:
        if growth.first_best([candidate, *certain], rows, rules) is candidate:
            yield candidate
    # Slivers of shared rows can put a gain at the very edge of a tie.
    top = max((candidate.gain for candidate in offered), default=0)
    slack = growth.tie_slack(top, rows, rules)
    if any(slack / 4 < top - candidate.gain < slack * 4 for candidate in offered):
        yield from (candidate for candidate in offered if top - candidate.gain < slack * 4)


class Referee:
    """Compares grown trees, and counts the nodes that it judged and that it left to rounding."""

    def __init__(self):
        self.seen = Counter()

    def choose(self, whole, max_features, ties, rows, rules, path):
        found = {column: splits.candidates(rows, column, rules) for column in rules.columns}
        orders = list(column_orders(rows, rules, max_features, ties))
        winners = [
            growth.first_best([c for column in order for c in found[column]], rows, rules)
            for order in orders
        ]
        tree = growth.subtree_at(whole, path)
        self.seen["nodes"] += 1
        for winner in winners:
            if describes(winner, tree, rules):
                return winner
        self.seen["left to rounding"] += 1
        for order in orders:
            for winner in left_to_rounding(tree, rows, rules, order, found):
                if describes(winner, tree, rules):
                    return winner
        expected = winners[0] and splits.as_split(winners[0], rules)
        raise AssertionError(f"At {path}, {tree!r:.300} should have {expected}: {winners[0]}")

    def check_growth(self, data, impurity, max_leaves=None, **options):
        grow = partial(dt.grow, data, SCORES[impurity], **options)
        whole = grow()
        choose = partial(self.choose, whole, options.get("max_features"), options.get("ties"))
        rows = rows_of(data, options.get("class_weight"))
        defined, worth = growth.grow(rows, rules_for(data, impurity, **options), choose)
        assert_same_tree(whole, defined)
        if max_leaves is not None:
            small = grow(max_leaves=max_leaves)
            taken = frozenset(split_paths(small))
            assert taken in growth.best_first(defined, worth, max_leaves - 1)
            assert_same_tree(small, growth.keeping(defined, taken))

    def assert_was_strict(self, nodes):
        assert self.seen["nodes"] >= nodes
        assert self.seen["left to rounding"] <= 0.03 * self.seen["nodes"]


def split_paths(tree, path=()):
    if tree.children:
        yield path
    for index, child in enumerate(tree.children):
        yield from split_paths(child, (*path, index))

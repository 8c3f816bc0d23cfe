"""The recursion that `dt.grow` computes."""

import dtree_fp as dt
from tests.definition.rows import divide, heaviest, known_weights, leaf, node, shares, size, weight
from tests.definition.splits import ROW_SLACK, as_split, candidates
from tests.definition.surrogates import surrogates


def tie_slack(gain, rows, rules):
    """How far below `gain` another may lie, and still be tied with it."""
    scale = 1 if rules.classes else leaf(rows, rules).stats.risk / weight(rows)
    return 1e-11 * abs(gain) + 2e-14 * scale


def first_best(found, rows, rules):
    """The first candidate of highest gain, if that reaches `min_gain`."""
    if not found:
        return None
    top, least = max(candidate.gain for candidate in found), rules.min_gain
    if least is not None and top < least - tie_slack(least, rows, rules):
        return None
    floor = top - tie_slack(top, rows, rules)
    return next(candidate for candidate in found if candidate.gain >= floor)


def highest_gain(rows, rules, path):
    found = [each for column in rules.columns for each in candidates(rows, column, rules)]
    return first_best(found, rows, rules)


def route_for_missing(rows, rules, winner, split):
    is_multiway = isinstance(split, dt.Multiway)
    if rules.missing == "fractional":
        return shares(rows, split)
    if rules.missing == "surrogate" and not is_multiway:
        return surrogates(rows, split, rules.columns)
    for child, group in enumerate(winner.groups):
        if None in group:
            return child
    if rules.missing == "learn" and is_multiway:
        return None
    return heaviest(known_weights(rows, split))


def grow(rows, rules, choose=highest_gain, path=()):
    """The tree, and each split's gain times its node's weight, by the branches that lead to it."""
    is_pure = len({row.target for row in rows}) == 1
    stops = is_pure or len(path) == rules.max_depth or size(rows) < rules.min_split - ROW_SLACK
    winner = None if stops else choose(rows, rules, path)
    if winner is None:
        return leaf(rows, rules), {}
    split = as_split(winner, rules)
    missing = route_for_missing(rows, rules, winner, split)
    children, worth = [], {path: winner.gain * weight(rows)}
    for child, part in enumerate(divide(rows, split, missing)):
        subtree, worth_below = grow(part, rules, choose, (*path, child))
        children.append(subtree)
        worth |= worth_below
    return node(rows, rules, split, missing, children), worth


def subtree_at(tree, path):
    return subtree_at(tree.children[path[0]], path[1:]) if path else tree


def best_first(tree, worth, spare, waiting=((),)):
    """The paths of the splits that add at most `spare` leaves, with the worthiest taken first.

    A split that does not fit is skipped. Which of two equals goes first is open, so this yields
    every outcome.
    """
    fitting = [p for p in waiting if p in worth and len(subtree_at(tree, p).children) - 1 <= spare]
    if not fitting:
        yield frozenset()
        return
    top = max(worth[path] for path in fitting)
    for path in fitting:
        if worth[path] >= top - 1e-11 * abs(top) - 1e-13 * tree.stats.risk:
            below = [(*path, child) for child in range(len(subtree_at(tree, path).children))]
            rest = [other for other in fitting if other != path] + below
            for taken in best_first(tree, worth, spare - len(below) + 1, rest):
                yield taken | {path}


def keeping(tree, paths, path=()):
    """The tree with only the splits at these paths."""
    if path not in paths:
        return dt.Leaf(tree.value, stats=tree.stats)
    children = [keeping(child, paths, (*path, i)) for i, child in enumerate(tree.children)]
    return dt.Node(tree.split, children, missing=tree.missing, value=tree.value, stats=tree.stats)

"""A tree's feature importances, measured by the impurity that its criterion decreases."""

import numpy as np

from dtree_fp._support import Array
from dtree_fp.display.importance import importances
from dtree_fp.records.schema import Column, Schema
from dtree_fp.scores.classics import gain_ratio, information_gain
from dtree_fp.scores.score import Arithmetic, Decrease, Score
from dtree_fp.scores.selection import Selection
from dtree_fp.scores.statistic import Layout, Statistic
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree, subtrees
from dtree_fp.tree.walks import fold


def _decreases(score: Score | Selection | float) -> list[tuple[float, Decrease]]:
    """The decreases in impurity that a score rewards, each with its factor."""
    match score:
        case Decrease():
            return [(1.0, score)]
        case Selection():
            return _decreases(score.score)
        case Arithmetic("+", left, right):
            return _decreases(left) + _decreases(right)
        case Arithmetic("*", float(factor), part) | Arithmetic("*", part, float(factor)):
            return [(factor * own, decrease) for own, decrease in _decreases(part) if factor > 0]
        case Arithmetic("/", part, float(divisor)):
            return [(own / divisor, decrease) for own, decrease in _decreases(part) if divisor > 0]
        case Arithmetic("*", left, right):
            return _decreases(left) or _decreases(right)
        case Score() if score == gain_ratio:
            return _decreases(information_gain)
        case Score() if score.parts:  # the rest of a veto, a difference or a ratio is a penalty
            return _decreases(score.left if isinstance(score, Arithmetic) else score.parts[0])
    return []


def _layout(schema: Schema, statistic: Statistic) -> Layout:
    """Where the statistic's sums lie, from the names that the tree keeps for them."""
    spans: list[tuple[str, int, int | None]] = []
    first = max(len(schema.classes), 1)
    for name, _ in statistic.terms:
        entries = sum(kept.startswith(f"{name}[") for kept in schema.sums)
        spans.append((name, first, entries or None))
        first += entries or 1
    if statistic.centred:
        spans.append(("squares", first, None))
    return Layout(len(schema.classes), tuple(spans))


def _sums(stats: Stats, statistic: Statistic) -> tuple[float, ...]:
    """A node's sums as a score sees them."""
    if statistic.predicts_classes:
        return stats.sums
    if statistic.centred:
        return stats.weight, *(0.0 for _ in stats.sums), stats.risk
    return stats.weight, *stats.sums


def own_importances(tree: Tree, criterion: Score | Selection) -> dict[str, float]:
    """As `importances`, whose own measure stays for a criterion that has no impurity."""
    decreases, statistic = _decreases(criterion), criterion.statistic
    lacks_squares = statistic.centred and statistic.risk is not None
    if not decreases or lacks_squares or tree.schema is None or tree.stats is None:
        return importances(tree)
    grown = [part.stats for part in subtrees(tree) if part.stats and part.stats.weight]
    sums = np.array([_sums(stats, statistic) for stats in grown]).T
    layout = _layout(tree.schema, statistic)
    impurities: Array = np.sum(
        [factor * decrease.of_sums(sums, layout) for factor, decrease in decreases], axis=0
    )
    # The importances of a tree of numbers come from its risks, so the impurities go there.
    measured: dict[Stats | None, Stats] = {
        stats: Stats(stats.rows, stats.weight, stats.weight * impurity, ())
        for stats, impurity in zip(grown, impurities.tolist())
    }
    schema = Schema(tree.schema.features, Column("impurity"))

    def leaf(old: Leaf) -> Tree:
        return Leaf(0.0, stats=measured.get(old.stats, old.stats), schema=schema)

    def node(old: Node, children: tuple[Tree, ...]) -> Tree:
        stats = measured.get(old.stats, old.stats)
        return Node(old.split, children, value=0.0, stats=stats, schema=schema)

    return importances(fold(tree, leaf, node))

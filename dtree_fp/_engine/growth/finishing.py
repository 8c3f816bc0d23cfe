"""From the arrays of a fit to a flat tree, whose cuts are values and no longer rows."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dtree_fp._engine.arrays.flat import WEIGHT, Flat
from dtree_fp._engine.arrays.split_arrays import SplitArrays
from dtree_fp._engine.arrays.surgery import extracted
from dtree_fp._engine.growth.growth_rules import GrowthRules
from dtree_fp._engine.growth.node_predictions import answers
from dtree_fp._engine.growth.steering import best_first
from dtree_fp._engine.growth.terms import Terms
from dtree_fp._engine.growth.thresholds import midpoint
from dtree_fp._engine.runtime.jit import kernel
from dtree_fp._engine.state import GrowingTree, Progress, Test
from dtree_fp._support import Array
from dtree_fp.records.schema import Column, Schema

# From cuts' features, and their rows as `[(low, high), cut]`, the values in those rows.
Neighbours = Callable[[Array, Array], Array]


class Outcome(NamedTuple):
    """What a fit has made so far, without all that is as large as the table."""

    tree: GrowingTree
    progress: Progress
    features: Array
    rules: GrowthRules
    terms: Terms


@kernel
def _unpack(tests: Array, features: Array, multiway: bool, first_level: int, fields: Array) -> None:
    for t in range(len(tests)):
        test = tests[t]
        fields[0, t], fields[1, t] = test.low_row, test.high_row
        fields[2, t], fields[3, t] = test.feature, test.flipped
        fields[4, t] = test.branches * (multiway and features[test.feature].categorical)
        fields[5, t], fields[6, t] = test.first_level - first_level, test.levels


@kernel
def _place_thresholds(tests: Array, values: Array, at: Array) -> None:
    for t in range(len(tests)):
        if tests[t].levels:
            at[t] = math.nan
        else:
            at[t] = math.inf if tests[t].high_row < 0 else midpoint(values[0, t], values[1, t])


def valued_tests(
    outcome: Outcome,
    tests: Array,
    first_level: int,
    columns: tuple[Column, ...],
    neighbours: Neighbours,
) -> SplitArrays:
    """`tests` are those that list the levels from `first_level` on."""
    fields, at = np.empty((7, len(tests)), np.int32), np.empty(len(tests))
    _unpack(tests, outcome.features, outcome.rules.categories == "multiway", first_level, fields)
    feature = fields[2]
    _place_thresholds(tests, neighbours(feature, fields[:2]), at)
    if dated := [f for f, column in enumerate(columns) if column.kind in ("date", "datetime")]:
        np.floor(at, out=at, where=np.isin(feature, dated))  # to whole days or microseconds
    listed = outcome.tree.levels[first_level : outcome.progress["levels"]].T.copy()
    return SplitArrays(
        feature, at, fields[3], fields[4], fields[5], fields[6], listed[0], listed[1]
    )


@kernel
def _order_tests(tests: Array, first_test: Array, test_count: Array, ordered: Array) -> None:
    """Put the tests in order of node. Those of one node keep their order."""
    for t in range(len(ordered)):
        test_count[tests[t].node] += 1
    end = 0
    for node in range(len(first_test)):
        first_test[node] = end = end + test_count[node]
    for t in range(len(ordered) - 1, -1, -1):
        first_test[tests[t].node] -= 1
        ordered[first_test[tests[t].node]] = tests[t]


def skeleton(
    outcome: Outcome, schema: Schema, neighbours: Neighbours, stats: Array, answer: Array
) -> Flat:
    """The tree so far. Its arrays are copies, which hold none of the fit's spare room."""
    tree, progress = outcome.tree, outcome.progress
    count, tests = int(progress["nodes"]), Test.empty(progress["tests"])
    first_test, test_count = np.empty(count, np.int32), np.zeros(count, np.int32)
    _order_tests(tree.tests, first_test, test_count, tests)
    return Flat(
        schema,
        branches=tree.branches[:count].copy(),
        first_child=tree.first_child[:count].copy(),
        fallback=tree.fallback[:count].copy(),
        share=tree.share[:count].copy(),
        first_test=first_test,
        test_count=test_count,
        tests=valued_tests(outcome, tests, 0, schema.features, neighbours),
        stats=stats,
        answer=answer,
    )


def finished(outcome: Outcome, schema: Schema, neighbours: Neighbours) -> Flat:
    tree, count = outcome.tree, int(outcome.progress["nodes"])
    stats, answer = answers(
        outcome.terms, tree.rows[:count], tree.sums[:count], tree.means[:count], schema.loss
    )
    flat = skeleton(outcome, schema, neighbours, stats, answer)
    if outcome.rules.max_leaves is None:
        return flat
    gains = (tree.score[:count] * stats[:, WEIGHT]).tolist()
    children = list(
        map(range, flat.first_child.tolist(), (flat.first_child + flat.branches).tolist())
    )
    is_leaf = np.ones(count, bool)
    is_leaf[best_first(gains.__getitem__, children.__getitem__, outcome.rules.max_leaves)] = False
    return extracted(flat, is_leaf=is_leaf)[0]

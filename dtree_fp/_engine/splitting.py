"""One step of growth, whatever the source of the sums: split a level, and record the result."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtree_fp._engine import descent
from dtree_fp._engine.conditions import Tests, route
from dtree_fp._engine.descent import Parents
from dtree_fp._engine.entries import POSITION
from dtree_fp._engine.flat import Flat
from dtree_fp._engine.frontier import Features, Frontier, Lineage, Rules
from dtree_fp._engine.ledger import Ledger, Loss, tree_schema
from dtree_fp._engine.search import Search
from dtree_fp._engine.sums import Rows, Terms
from dtree_fp._engine.surrogates import find_stand_ins
from dtree_fp._engine.threads import Workers
from dtree_fp._engine.traits import Traits
from dtree_fp._support import Array, filled
from dtree_fp.records.precision import as_written
from dtree_fp.records.schema import Schema


class Level(NamedTuple):
    frontier: Frontier
    by_position: Rows
    first: Array  # by node: its first position, and how many it has
    size: Array
    ids: Array


class Descent(NamedTuple):
    """Split nodes whose children, numbered from `first_id`, are still to be made."""

    level: Level
    parents: Parents
    feature: Array
    branch: Array
    first_id: int
    whole_level: bool

    def lineage(self, kept: Array) -> Lineage:
        parents = self.parents
        return self.level.frontier.lineage.of_children(
            parents.node, self.feature, parents.child, kept
        )


class Splitter:
    """`columns[feature][row]` is the value of a row that the levels' positions refer to."""

    def __init__(
        self,
        schema: Schema,
        columns: tuple[Array, ...],
        terms: Terms,
        rules: Rules,
        workers: Workers,
        loss: Loss,
    ) -> None:
        self.columns, self.terms, self.rules, self.workers = columns, terms, rules, workers
        self.features, self.traits = Features.of(schema.features), Traits(rules.score, terms)
        self.search = Search(self.features, rules, self.traits, workers)
        self.ledger = Ledger(
            terms.statistic, terms.layout, tree_schema(schema, terms.layout, loss), rules.max_leaves
        )

    def finished(self) -> Flat:
        return self.ledger.flat(self._values)

    def _values(self, feature: Array, low: Array, high: Array) -> tuple[Array, Array]:
        """Each feature's values in two rows, as floats."""
        order = feature.argsort(kind="stable")
        rows, values = np.array([low[order], high[order]]), np.empty((2, len(feature)))
        for f, (a, b) in enumerate(pairwise([0, *np.bincount(feature).cumsum().tolist()])):
            if a < b:
                column, found = self.features.columns[f], self.columns[f][rows[:, a:b]]
                found = as_written(found)
                if column.is_coded:
                    found = np.where(found < 0, np.nan, found)
                if column.floors:  # a binned value stands for the top of its bin
                    floors = np.array(column.floors)
                    found[1] = np.minimum(
                        found[1], floors[floors.searchsorted(found[1], "right") - 1]
                    )
                values[:, order[a:b]] = found
        return values[0], values[1]

    def neighbours(
        self, level: Level, feature: Array, low: Array, high: Array
    ) -> tuple[Array, Array]:
        row = level.by_position.row
        return self._values(feature, row[low & POSITION], row[high & POSITION])

    def split(self, level: Level) -> Descent | None:
        frontier, weight, rules = level.frontier, level.by_position.weight, self.rules
        tests, branches, learnt, gain = self.search.best(frontier, partial(self.neighbours, level))
        if not len(branches):
            return None
        nodes, branch = tests.node, filled(len(level.by_position.row), -1, np.int32)
        route(frontier, tests, branch)
        self._record(level, tests)
        multiway = self.search.is_multiway(tests.feature)
        fallback = descent.fallback_for(rules, learnt, multiway)
        extent = nodes, level.first[nodes], level.size[nodes], branches, fallback
        parents = descent.weigh(*extent, branch, weight)
        if rules.missing == "surrogate":
            two = np.flatnonzero(~multiway)
            primary = (
                nodes[two],
                tests.feature[two],
                parents.known[parents.child[two, None] + np.arange(2)],
            )
            stand_ins = find_stand_ins(
                frontier, self.features, *primary, branch, weight, self.workers
            )
            self._record(level, stand_ins)
            if parents.gaps.any():
                route(frontier, stand_ins, branch)
                parents = descent.weigh(*extent, branch, weight)
        if rules.max_leaves is not None:
            gain = gain * frontier.totals[nodes, : self.terms.layout.weight_entries].sum(axis=1)
        ids = level.ids[nodes]
        first_id = self.ledger.add_splits(
            ids, branches, parents.child, fallback, multiway, parents.share, gain
        )
        return Descent(level, parents, tests.feature, branch, first_id, True)

    def worth_growing(self, step: Descent, is_open: Array) -> Array:
        """The open children whose parent's split can still be among the `max_leaves` best."""
        if self.rules.max_leaves is None or self.rules.categories == "multiway":
            return is_open
        wanted = np.isin(step.level.ids[step.parents.node], self.ledger.best_first())
        return np.asarray(is_open & wanted.repeat(2))

    def _record(self, level: Level, tests: Tests) -> None:
        row = level.by_position.row
        low, high = row[tests.low & POSITION], row[tests.high & POSITION]
        self.ledger.add_tests(Tests(level.ids[tests.node], *tests[1:3], low, high, *tests[5:]))

"""The sums of given groups of rows, by the same loop that sums a growing tree's nodes."""

from collections.abc import Hashable
from typing import NamedTuple

import attrs
import numpy as np

from dtree_fp._engine import state
from dtree_fp._engine.arrays.row_partition import Part
from dtree_fp._engine.arrays.views import answer_at, stats_at
from dtree_fp._engine.growth import workspace
from dtree_fp._engine.growth.driver import Growth
from dtree_fp._engine.growth.growth_rules import AT_THE_ROOT, GrowthRules
from dtree_fp._engine.growth.node_predictions import answers
from dtree_fp._engine.growth.plan import Source, Task
from dtree_fp._engine.growth.ranking import Ranking
from dtree_fp._engine.growth.terms import Terms
from dtree_fp._engine.runtime.jit import expect
from dtree_fp._engine.runtime.threads import Workers
from dtree_fp._engine.search.claims import Claims
from dtree_fp._engine.state import Feature, Positions, RankedTable
from dtree_fp._support import Array
from dtree_fp.records.schema import Schema
from dtree_fp.scores.score import score
from dtree_fp.tree.nodes import Stats

_NO_TABLE = RankedTable(
    Feature.empty(0),
    np.empty((0, 0), np.uint16),
    np.empty((0, 0), np.int32),
    np.empty((0, 0), np.int64),
)
_NO_RANKS = Ranking(_NO_TABLE, 0, None, 0, 0, 0, False)


class GroupSums(NamedTuple):
    rows: Array
    sums: Array
    means: Array


@np.errstate(all="ignore")
def sum_groups(terms: Terms, positions: Positions, first: Array, length: Array) -> GroupSums:
    """Each group is a stretch of the positions that is not empty. Stretches may overlap."""
    expect(length.sum() / 50)
    count = len(first)
    terms = terms._replace(statistic=attrs.evolve(terms.statistic, pure=None))
    own = Positions(*map(np.array, positions, (np.uint32, np.float64, np.float64)))
    never_called = GrowthRules(score(len, statistic=terms.statistic))
    with Workers(1) as workers:
        source = Source((), terms, _NO_RANKS, own)
        growth = Growth(
            source, never_called, Claims(0.0), workers, Task(state.BY_NODE), AT_THE_ROOT
        )
        growth.fit = fit = workspace.with_tree_room(growth.fit, count, 0, 0)
        pending = fit.stack.nodes[:count]
        pending["id"], pending["start"], pending["length"] = np.arange(count), first, length
        pending["depth"], fit.progress[0]["pending"] = 0, count
        for _ in growth.run():
            pass
    tree = fit.tree
    found = GroupSums(tree.rows[:count].copy(), tree.sums[:count].copy(), tree.means[:count].copy())
    growth.loan.give_back()
    return found


@np.errstate(all="ignore")
def describe_groups(
    terms: Terms, rows: Part, first: Array, length: Array, schema: Schema
) -> list[tuple[Hashable, Stats]]:
    """Each group's answer and statistics, as a node of a tree with this schema has them."""
    stats, answer = answers(terms, *sum_groups(terms, Positions(*rows), first, length), schema.loss)
    return [
        (answer_at(schema, answer, group), stats_at(stats, group)) for group in range(len(first))
    ]

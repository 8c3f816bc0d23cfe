"""What the engine does with a dataset in memory: grow a tree, or look into one node."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from dtree_fp._engine import state
from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.split_arrays import SplitReader
from dtree_fp._engine.growth.driver import Growth
from dtree_fp._engine.growth.finalists import Finals, all_contenders, described
from dtree_fp._engine.growth.finishing import Neighbours, finished, valued_tests
from dtree_fp._engine.growth.growth_rules import AT_THE_ROOT, Ancestry, GrowthRules
from dtree_fp._engine.growth.node_predictions import Loss, tree_schema
from dtree_fp._engine.growth.plan import Source, Task
from dtree_fp._engine.growth.ranking import rank, values_at
from dtree_fp._engine.growth.terms import Terms, positions_of, with_weight
from dtree_fp._engine.runtime.threads import Workers
from dtree_fp._engine.search.claims import claims_of
from dtree_fp._engine.search.judge import MixingGuard
from dtree_fp._support import Array
from dtree_fp.records.dataset import Dataset
from dtree_fp.scores.selection import Candidate, Selection
from dtree_fp.tree.splits import Missing, PlainSplit


def keep_for(rules: GrowthRules) -> int:
    return state.BY_JOB if isinstance(rules.criterion, Selection) else state.BY_NODE


def run_with_selection(growth: Growth, neighbours: Neighbours) -> Iterator[int]:
    """`growth.run`, with the finals left to the criterion."""
    criterion = growth.rules.criterion
    if not isinstance(criterion, Selection):
        yield from growth.run()
        return
    guard = MixingGuard()
    for phase in growth.run():
        if phase == state.SELECT:
            Finals(growth, neighbours, guard).select(criterion)
        else:
            yield phase


def _begin(
    data: Dataset, rules: GrowthRules, workers: Workers, task: Task, ancestry: Ancestry
) -> tuple[Growth, Neighbours]:
    weighty = with_weight(data)
    terms = Terms.of(rules.score.statistic, data)
    if weighty is not data:  # a term may depend on all the rows, so it is worked out first
        terms = terms.of_rows(data.weights.nonzero()[0])
    ranks, positions = rank(weighty, terms.layout.width, workers), positions_of(weighty)
    if rules.missing == "fractional" and ranks.has_gaps:
        count = len(weighty)
        weight, share = (
            own if len(own) else np.ones(count) for own in (positions.weight, positions.share)
        )
        positions = positions._replace(weight=weight, share=share)
    source = Source(data.schema.features, terms, ranks, positions)
    claims = claims_of(rules.score, terms.layout, lambda: terms.table)
    growth = Growth(source, rules, claims, workers, task, ancestry)
    return growth, partial(values_at, weighty, ranks.values)


@np.errstate(all="ignore")
def grow_flat(data: Dataset, rules: GrowthRules, loss: Loss) -> Flat:
    with Workers(rules.threads) as workers:
        growth, neighbours = _begin(data, rules, workers, Task(keep_for(rules)), AT_THE_ROOT)
        for _ in run_with_selection(growth, neighbours):
            pass
    outcome = growth.outcome()
    loan = growth.loan if growth.is_small else None
    del growth  # its ranks and workspace are as large as the table
    schema = tree_schema(data.schema, outcome.terms.layout, loss, rules.missing)
    flat = finished(outcome, schema, neighbours)
    if loan:
        loan.give_back()
    return flat


class RootSplit(NamedTuple):
    split: PlainSplit
    missing: Missing
    score: float


@np.errstate(all="ignore")
def root_split(data: Dataset, rules: GrowthRules, ancestry: Ancestry) -> RootSplit | None:
    """The split that a tree would have at its root, without making the children."""
    has_classes = rules.score.statistic.predicts_classes and data.schema.target.is_coded
    if has_classes and len(data) and not np.count_nonzero(data.targets != data.targets[0]):
        return None  # half of all nodes are pure, and need no workspace
    with Workers(rules.threads) as workers:
        task = Task(keep_for(rules), pauses=1 << state.DIVIDE)
        growth, neighbours = _begin(data, rules, workers, task, ancestry)
        if next(run_with_selection(growth, neighbours), None) is None:
            growth.loan.give_back()
            return None
    outcome, columns = growth.outcome(), data.schema.features
    tree, tests = outcome.tree, int(outcome.progress.tests)
    reader = SplitReader(valued_tests(outcome, tree.tests[:tests], 0, columns, neighbours), columns)
    shares = tree.share[1 : 1 + tree.branches[0]]
    missing = reader.missing(int(tree.fallback[0]), shares, range(1, tests))
    found = RootSplit(reader.split(0), missing, float(tree.score[0]))
    growth.loan.give_back()
    return found


@contextmanager
def _searched(
    data: Dataset, rules: GrowthRules, ancestry: Ancestry, keep: int, only: int | None = None
) -> Iterator[tuple[Growth, Neighbours] | None]:
    """A fit that has searched its root, or None if that is a leaf. `only` is one feature."""
    with Workers(rules.threads) as workers, np.errstate(all="ignore"):
        growth, neighbours = _begin(data, rules, workers, Task(keep), ancestry)
        if only is not None:
            growth.fit.stack.flags[0, np.arange(len(data.features)) != only] |= state.SKIPPED
        yield None if next(growth.run(), None) is None else (growth, neighbours)


def feature_candidates(data: Dataset, rules: GrowthRules, ancestry: Ancestry) -> list[Candidate]:
    """Each feature's best candidate at the root."""
    with _searched(data, rules, ancestry, state.BY_JOB) as found:
        if found is None:
            return []
        return list(Finals(*found, MixingGuard()).finalists().candidates()[0].values())


def all_candidates(
    data: Dataset, rules: GrowthRules, ancestry: Ancestry, feature: int
) -> tuple[list[PlainSplit], Array, Array]:
    """Every split on one feature, in order; their scores; and their branches for missing rows."""
    with _searched(data, rules, ancestry, state.KEEP_ALL, feature) as found:
        if found is None:
            return [], np.empty(0), np.empty(0, np.int64)
        growth, neighbours = found
        contenders = all_contenders(growth)
        contenders = contenders[contenders["key"].argsort()]
        splits, missing = described(growth, contenders, neighbours)
        return splits, contenders["score"], missing

"""From the options and the table to the settings and sizes of a fit."""

import math
from typing import NamedTuple

from dtree_fp._engine import state
from dtree_fp._engine.growth.growth_rules import CATEGORY_MODES, MISSING_POLICIES, GrowthRules
from dtree_fp._engine.growth.ranking import Ranking
from dtree_fp._engine.growth.terms import Terms
from dtree_fp._engine.growth.workspace import Sizes, padded
from dtree_fp._engine.runtime import threads
from dtree_fp._engine.search.claims import Claims
from dtree_fp._engine.state import Positions, Settings
from dtree_fp._support import Array
from dtree_fp.records.schema import Column
from dtree_fp.scores.score import Decrease
from dtree_fp.scores.selection import Selection
from dtree_fp.scores.statistic import Layout

BOUNDS_FROM = 8_000  # sorted cells; below this, a second pass costs more than it saves
WAVE_ROW_CELLS = 1 << 22  # rows times features
_SMALL_CELLS = 1 << 18  # rows times features and sums


class Source(NamedTuple):
    """What a fit grows from."""

    columns: tuple[Column, ...]
    terms: Terms
    ranks: Ranking
    positions: Positions
    remote_nodes: int = 0  # if the rows lie elsewhere: the nodes that one pass can count

    @property
    def most_rows(self) -> int:
        return 2**31 if self.remote_nodes else len(self.positions.row)


class Task(NamedTuple):
    """What is wanted of a fit."""

    keep: int  # whose best candidates stay in contention
    pauses: int = 0  # a bit for each phase at which the caller takes over


class Case(NamedTuple):
    """All that the settings and sizes of a fit depend on. Many small fits have the same."""

    task: Task
    claims: Claims
    layout: Layout
    is_small: bool
    rows: int  # rounded up if the table is small
    features: int
    most_codes: int
    most_levels: int
    has_sorted: bool
    has_bounds: bool
    has_gaps: bool
    has_weights: bool
    has_shares: bool
    remote_nodes: int
    by_impurity: bool
    concave: bool
    centred: bool
    tolerance: float
    is_steered: bool
    is_best_first: bool
    samples_features: bool
    random_ties: bool
    min_split: float
    min_leaf: int
    min_gain: float | None
    max_depth: int
    missing: str
    categories: str
    threads: int


def _power_of_two_from(count: int) -> int:
    return 1 << int(count - 1).bit_length()


def case_of(source: Source, rules: GrowthRules, claims: Claims, task: Task, threads: int) -> Case:
    columns, terms, ranks, positions, remote_nodes = source
    criterion, score = rules.criterion, rules.score
    rows = source.most_rows
    is_small = rows * (len(columns) + terms.layout.width) <= _SMALL_CELLS
    has_bounds = (
        ranks.sorted_features * rows >= max(BOUNDS_FROM, 1)
        and task.keep == state.BY_NODE
        and not math.isnan(claims.least_impurity)
    )
    # By position, which is twice as quick.
    return Case(
        task,
        claims,
        terms.layout,
        is_small,
        _power_of_two_from(max(rows, 64)) if is_small else rows,
        len(columns),
        _power_of_two_from(max(ranks.most_codes, 64)),
        ranks.most_levels,
        ranks.sorted_features > 0,
        has_bounds,
        ranks.has_gaps,
        len(positions.weight) > 0,
        len(positions.share) > 0,
        remote_nodes,
        isinstance(score, Decrease),
        isinstance(score, Decrease) and score.concave,
        terms.statistic.centred,
        criterion.tolerance if isinstance(criterion, Selection) else 0.0,
        terms.statistic.pure is not None or rules.is_random,
        rules.max_leaves is not None,
        rules.max_features is not None,
        rules.ties == "random",
        rules.fewest_to_split,
        rules.min_leaf,
        rules.min_gain,
        rules.deepest,
        rules.missing,
        rules.categories,
        threads,
    )


def _limits_rows(case: Case) -> bool:
    return case.min_leaf > (0 if case.has_shares or case.remote_nodes else 1)


def _addition(case: Case) -> int:
    if not case.layout.only_classes:
        return state.TERMS
    is_weighted = case.has_weights or _limits_rows(case) or case.remote_nodes
    return state.WEIGHTED if is_weighted else state.COUNT


def _keeps_counts(case: Case) -> bool:
    """Whether rows weigh 1, and part in two, for a search of all the features at many nodes."""
    return case.layout.only_classes and not (
        case.has_weights
        or case.has_shares
        or case.remote_nodes
        or (case.categories == "multiway" and case.most_levels)
        or case.samples_features
        or case.task.pauses
    )


def _wave_rows(case: Case) -> int:
    if case.remote_nodes:
        return 0
    return max(case.rows, min(8 * case.rows, 1 << 16)) if case.has_shares else case.rows


def sizes_for(case: Case) -> Sizes:
    width, by_node = case.layout.width, case.task.keep == state.BY_NODE
    has_terms = _addition(case) == state.TERMS
    stride = padded(width) if has_terms else max(width + 1, 4)
    return Sizes(
        rows=case.rows,
        wave_rows=_wave_rows(case),
        wave_nodes=case.remote_nodes
        or Sizes.wave_nodes_for(_wave_rows(case), case.features, 1 if by_node else width),
        nodes=Sizes.nodes_for(1 << 12 if case.remote_nodes else case.rows, case.max_depth, width),
        features=case.features,
        width=width,
        stride=stride,
        addends=stride if has_terms else 2,
        means=width - 2 if case.centred else 0,
        most_codes=case.most_codes,
        most_levels=case.most_levels,
        threads=case.threads,
        has_sorted=case.has_sorted,
        has_bounds=case.has_bounds,
        has_weights=case.has_weights,
        has_shares=case.has_shares,
        copies_rows=case.missing == "fractional" and case.has_gaps and not case.remote_nodes,
        keeps_counts=_keeps_counts(case),
        multiway=case.categories == "multiway",
        random_ties=case.random_ties,
        by_job=case.missing == "surrogate" or not by_node,
        keeps_tables=case.task.keep == state.BY_JOB,
    )


def _phases(conditions: dict[int, object]) -> int:
    return sum(1 << phase for phase, holds in conditions.items() if holds)


def _skipped_phases(case: Case) -> int:
    by_node, surrogates = case.task.keep == state.BY_NODE, case.missing == "surrogate"
    multiway = case.categories == "multiway" and case.most_levels > 0
    # The kernel finds each node's scale from the impurity, but only in a search of two-way splits.
    needs_scales = math.isnan(case.claims.scale) and (multiway or not case.by_impurity)
    return _phases(
        {
            state.STEER: not (needs_scales or case.is_steered or case.is_best_first),
            state.SCREEN: not case.has_bounds,
            state.BRANCH_OUT: not multiway,
            state.NOMINATE: by_node,
            state.SELECT: by_node,
            state.WEIGH: not case.remote_nodes,
            state.MIMIC: not surrogates,
            state.ADOPT: not surrogates,
            state.FOLLOW: not case.has_sorted,
        }
    )


def settings_for(case: Case) -> Array:
    layout, claims, remote = case.layout, case.claims, case.remote_nodes > 0
    by_node, wave_rows = case.task.keep == state.BY_NODE, _wave_rows(case)
    if not case.is_best_first:  # there, the wider a wave, the sooner the hopeless nodes are known
        wave_rows = min(wave_rows, WAVE_ROW_CELLS // (case.features + 1))
    always_python = {state.STEER: True, state.SELECT: True, state.WEIGH: True}
    return Settings.of(
        min_split=case.min_split,
        min_leaf=case.min_leaf,
        max_depth=case.max_depth if case.features else 0,
        min_score=-math.inf if case.min_gain is None else case.min_gain,
        missing=MISSING_POLICIES.index(case.missing),
        categories=CATEGORY_MODES.index(case.categories),
        keep=case.task.keep,
        addition=_addition(case),
        width=layout.width,
        weights=layout.weight_entries,
        has_classes=layout.classes > 0,
        centred=case.centred,
        compact=claims.compact and by_node and not remote,
        limits_rows=_limits_rows(case),
        by_impurity=case.by_impurity,
        concave=case.concave,
        least_impurity=claims.least_impurity,
        prefixes_suffice=claims.prefixes_suffice,
        pairs_tie=case.by_impurity and by_node and not (case.random_ties or case.has_shares),
        samples_features=case.samples_features,
        scale=claims.scale,
        tolerance=case.tolerance,
        most_levels=case.most_levels,
        wave_rows=wave_rows,
        remote=remote,
        skipped_phases=_skipped_phases(case) & ~case.task.pauses,
        python_phases=_phases({state.SUMMARISE: remote, **always_python}) | case.task.pauses,
        team_work=threads.team_work(case.threads),
    )

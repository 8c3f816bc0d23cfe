"""From the options and the table to the settings and sizes of a fit."""

import math
from typing import NamedTuple

from dtree_fp._engine import state
from dtree_fp._engine.growth.ranking import Ranks
from dtree_fp._engine.growth.rules import CATEGORY_MODES, MISSING_POLICIES, Rules
from dtree_fp._engine.growth.terms import Terms
from dtree_fp._engine.growth.workspace import Sizes, padded
from dtree_fp._engine.runtime import threads
from dtree_fp._engine.search.claims import Claims
from dtree_fp._engine.state import Positions, Settings
from dtree_fp._support import Array
from dtree_fp.records.schema import Column
from dtree_fp.scores.score import Decrease
from dtree_fp.scores.selection import Selection

BOUNDS_FROM = 8_000  # sorted cells; below this, a second pass costs more than it saves
WAVE_ROW_CELLS = 1 << 22  # rows times features


class Source(NamedTuple):
    """What a fit grows from."""

    columns: tuple[Column, ...]
    terms: Terms
    ranks: Ranks
    positions: Positions
    remote_nodes: int = 0  # if the rows lie elsewhere: the nodes that one pass can count


class Plan(NamedTuple):
    settings: Array
    sizes: Sizes


def _phases(conditions: dict[int, object]) -> int:
    return sum([1 << phase for phase, holds in conditions.items() if holds])


def plan(source: Source, rules: Rules, claims: Claims, keep: int, depth: int) -> Plan:
    """`depth` is the root's, and `keep` says whose best candidates are wanted."""
    terms, ranks, positions = source.terms, source.ranks, source.positions
    layout, score, features = terms.layout, rules.score, len(source.columns)
    remote = source.remote_nodes > 0
    rows = 2**31 if remote else len(positions.row)
    most_levels = max([len(c.levels) for c in source.columns if c.kind == "category"], default=0)
    multiway = rules.categories == "multiway" and most_levels > 0
    surrogates, shared = rules.missing == "surrogate", len(positions.share) > 0
    limits_rows = rules.min_leaf > (0 if shared or remote else 1)
    addition = state.WEIGHTED if len(positions.weight) or limits_rows or remote else state.COUNT
    addition = addition if layout.only_classes else state.TERMS
    by_impurity = isinstance(score, Decrease)
    by_node = keep == state.BY_NODE
    has_bounds = (
        by_node
        and not math.isnan(claims.least_impurity)
        and ranks.sorted_features * rows >= max(BOUNDS_FROM, 1)
    )
    # The kernel finds each node's scale from the impurity, but only in a search of two-way splits.
    needs_scales = math.isnan(claims.scale) and (multiway or not by_impurity)
    steers = needs_scales or rules.is_random or rules.max_leaves or terms.statistic.pure
    wave_rows = 0 if remote else max(rows, min(8 * rows, 1 << 16)) if shared else rows
    sizes = Sizes(
        rows=rows,
        wave_rows=wave_rows,
        wave_nodes=source.remote_nodes
        or Sizes.wave_nodes_for(wave_rows, features, 1 if by_node else layout.width),
        nodes=Sizes.nodes_for(1 << 12 if remote else rows, rules.deepest - depth, layout.width),
        features=features,
        width=layout.width,
        stride=padded(layout.width) if addition == state.TERMS else max(layout.width + 1, 4),
        most_levels=most_levels,
        has_bounds=has_bounds,
        by_job=surrogates or not by_node,
        keeps_tables=keep == state.BY_JOB,
    )
    settings = Settings.of(
        min_split=rules.fewest_to_split,
        min_leaf=rules.min_leaf,
        max_depth=rules.deepest if features else 0,
        min_score=-math.inf if rules.min_gain is None else rules.min_gain,
        missing=MISSING_POLICIES.index(rules.missing),
        categories=CATEGORY_MODES.index(rules.categories),
        keep=keep,
        addition=addition,
        width=layout.width,
        weights=layout.weight_entries,
        has_classes=layout.classes > 0,
        centred=terms.statistic.centred,
        compact=claims.compact and by_node and not remote,
        limits_rows=limits_rows,
        by_impurity=by_impurity,
        concave=isinstance(score, Decrease) and score.concave,
        least_impurity=claims.least_impurity,
        prefixes_suffice=claims.prefixes_suffice,
        pairs_tie=by_impurity and by_node and rules.ties == "first" and not shared,
        samples_features=rules.max_features is not None,
        scale=claims.scale,
        tolerance=rules.criterion.tolerance if isinstance(rules.criterion, Selection) else 0.0,
        most_levels=most_levels,
        sorted_features=ranks.sorted_features,
        # With max_leaves, the wider a wave, the sooner the hopeless nodes are known.
        wave_rows=wave_rows
        if rules.max_leaves
        else min(wave_rows, WAVE_ROW_CELLS // (features + 1)),
        remote=remote,
        skipped_phases=_phases(
            {
                state.STEER: not steers,
                state.SCREEN: not has_bounds,
                state.BRANCH_OUT: not multiway,
                state.NOMINATE: by_node,
                state.SELECT: by_node,
                state.WEIGH: not remote,
                state.MIMIC: not surrogates,
                state.ADOPT: not surrogates,
                state.FOLLOW: not ranks.sorted_features,
            }
        ),
        python_phases=_phases(
            {state.SUMMARISE: remote, state.STEER: True, state.SELECT: True, state.WEIGH: True}
        ),
        team_work=threads.team_work(rules.threads),
    )
    return Plan(settings, sizes)

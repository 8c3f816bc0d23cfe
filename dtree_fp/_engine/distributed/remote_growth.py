"""Growing a tree from counts that are made elsewhere. The search is the one for rows in memory."""

from collections.abc import Callable
from itertools import pairwise

import attrs
import numpy as np

from dtree_fp._engine import state
from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.distributed.partitions import BinSums, Request
from dtree_fp._engine.growth.driver import Growth
from dtree_fp._engine.growth.finishing import finished, skeleton
from dtree_fp._engine.growth.fits import keep_for, run_with_selection
from dtree_fp._engine.growth.growth_rules import AT_THE_ROOT, GrowthRules
from dtree_fp._engine.growth.node_predictions import Loss, tree_schema
from dtree_fp._engine.growth.plan import Source, Task
from dtree_fp._engine.growth.ranking import bin_floors, kinds_of, ranks_of
from dtree_fp._engine.growth.terms import NO_FLOATS, NO_LABELS, Terms
from dtree_fp._engine.growth.workspace import padded
from dtree_fp._engine.runtime.jit import expect
from dtree_fp._engine.runtime.threads import Workers
from dtree_fp._engine.search.claims import Claims, claims_of
from dtree_fp._engine.state import Feature, Positions, RankedTable
from dtree_fp._support import Array
from dtree_fp.records.schema import Column, Schema
from dtree_fp.scores.statistic import Layout

PASS_BYTES = 32 * 2**20  # the largest set of counts; a level that needs more takes several passes

_NO_ROWS = Positions(np.empty(0, np.uint32), NO_FLOATS, NO_FLOATS)


def _make_exact(bins: Array, offsets: Array, weights: int) -> Array:
    """Round bins as rows are rounded, and make every feature's add up to one total, returned."""
    magnitude = np.add.reduceat(np.abs(bins), offsets[:-1], axis=1).max(axis=1, keepdims=True)
    grid = np.ldexp(1.0, np.maximum(np.frexp(magnitude)[1] - 51, -1074))
    rounded = np.rint(bins / grid)
    rounded[:, :, :weights] = np.maximum(rounded[:, :, :weights], bins[:, :, :weights] > 0)
    np.multiply(rounded, grid, out=bins)
    by_feature = np.add.reduceat(bins, offsets[:-1], axis=1)
    totals = by_feature.max(axis=1)
    # The few units that a feature is short go to its largest bin, so that zeros stay zeros.
    node, entry = np.indices(totals.shape)
    for feature, (first, stop) in enumerate(pairwise(offsets)):
        own = np.abs(bins[:, first:stop])
        has_rows = own[:, :, :weights].any(axis=2, keepdims=True)
        largest = first + np.where(has_rows, own, -1).argmax(axis=1)
        bins[node, largest, entry] += totals - by_feature[:, feature]
    return np.asarray(totals)


class RemoteGrowth:
    """One fit. `tops[feature]` holds its bins' greatest values, or its codes; `fetch` is a pass.

    In place of a row, a cut's neighbour is a bin, counted through all the features.
    """

    def __init__(
        self,
        schema: Schema,
        tops: list[Array],
        layout: Layout,
        rules: GrowthRules,
        fetch: Callable[[Request], BinSums],
    ) -> None:
        self.schema, self.layout, self.rules, self.fetch = schema, layout, rules, fetch
        self.offsets = np.cumsum([0, *(len(own) + 1 for own in tops)])
        # A partition has each feature's missing rows first, and the search wants them last.
        self.order = np.concatenate(
            [NO_LABELS, *(np.roll(np.arange(a, b), -1) for a, b in pairwise(self.offsets))]
        )
        self.tops = np.concatenate([NO_FLOATS, *(np.append(own, np.nan) for own in tops)])
        self.floors = self.tops.copy()
        for column, (first, stop) in zip(schema.features, pairwise(self.offsets)):
            if column.floors:
                self.floors[first : stop - 1] = bin_floors(
                    column.floors, self.tops[first : stop - 1]
                )
        # The partitions route rows by their codes, so there every number is an ordered category.
        coded = (
            Column(c.name, "category" if c.kind == "category" else "ordered")
            for c in schema.features
        )
        self.coded_schema = attrs.evolve(schema, features=tuple(coded))

    def _values(self, _feature: Array, bins: Array) -> Array:
        return np.array([self.tops[bins[0]], self.floors[bins[1]]])

    def _codes(self, feature: Array, bins: Array) -> Array:
        return np.asarray(bins - self.offsets[feature], np.float64)

    def _source(self) -> Source:
        sizes, columns = np.diff(self.offsets), self.schema.features
        features = Feature.zeros(len(columns))
        features["ranks"], features["sorted_at"], features["has_gaps"] = sizes - 1, -1, True
        features["categorical"] = [column.kind == "category" for column in columns]
        examples = self.offsets[:-1, None] + np.arange(sizes.max(initial=0))
        table = RankedTable(
            features,
            np.empty((0, 0), np.uint16),
            examples.astype(np.int32),
            np.empty((0, 0), np.int64),
        )
        ranks = ranks_of(table, self.layout.width, kinds_of(columns).most_levels, None)
        terms = Terms(self.rules.score.statistic, self.layout, NO_LABELS, np.empty((0, 0)))
        per_pass = PASS_BYTES // (8 * (self.offsets[-1] + 1) * (self.layout.width + 1))
        return Source(columns, terms, ranks, _NO_ROWS, remote_nodes=int(np.clip(per_pass, 1, 4096)))

    @np.errstate(all="ignore")
    def flat(self, loss: Loss) -> Flat:
        source, rules, layout = self._source(), self.rules, self.layout
        with Workers(rules.threads) as workers:
            claims = claims_of(rules.score, layout, lambda: self._root_means(source, workers))
            growth = Growth(source, rules, claims, workers, Task(keep_for(rules)), AT_THE_ROOT)
            for phase in run_with_selection(growth, self._values):
                (self._summarise if phase == state.SUMMARISE else self._weigh)(growth)
        schema = tree_schema(self.schema, layout, loss, rules.missing)
        return finished(growth.outcome(), schema, self._values)

    def _request(self, growth: Growth, nodes: Array, wants_bins: bool) -> BinSums:
        tree = skeleton(growth.outcome(), self.coded_schema, self._codes, NO_FLOATS, NO_FLOATS)
        return self.fetch(Request(tree, nodes, self.offsets[: None if wants_bins else 0]))

    def _root_means(self, source: Source, workers: Workers) -> Array:
        """With no row at hand, claims are tested on the means of the root's bins."""
        growth = Growth(source, self.rules, Claims(), workers, Task(state.BY_NODE), AT_THE_ROOT)
        found = self._request(growth, np.zeros(1, np.int64), bool(source.columns))
        sums = np.vstack([found.sums, found.bins[0, :, :-1]]).T
        weights = self.layout.read(sums, "weight")
        return np.asarray(sums[:, weights > 0] / weights[weights > 0])

    def _summarise(self, growth: Growth) -> None:
        fit, width = growth.fit, self.layout.width
        nodes, settings = fit.wave.nodes[: fit.progress[0].wave], fit.settings[0]
        ids, may_split = nodes["id"].copy(), nodes["depth"] < settings.max_depth
        found = self._request(growth, ids, bool(may_split.any()))
        fit.tree.rows[ids], fit.tree.sums[ids] = found.rows, found.sums
        fit.tree.means[ids] = found.means
        may_split &= found.rows >= settings.min_split - state.ROW_SLACK
        nodes["is_open"] = may_split & (found.least < found.most).any(axis=1)
        nodes["width"] = width
        if not may_split.any():
            return
        expect(found.bins.size / 10)
        stride = width + 1 if self.layout.only_classes else padded(width)
        counts = np.zeros((len(ids), len(self.order), stride))
        counts[:, :, : width + 1] = found.bins[:, self.order]
        totals = _make_exact(counts[:, :, :width], self.offsets, self.layout.weight_entries)
        fit.wave.totals[: len(ids), :width] = totals
        present = np.add.reduceat(counts[:, :, width] > 0, self.offsets[:-1], axis=1, dtype=int)
        fit.wave.flags[: len(ids)][present < 2] |= state.CONSTANT
        growth.fit = fit._replace(wave=fit.wave._replace(counts=counts))

    def _weigh(self, growth: Growth) -> None:
        """Give each child the weight of the bins that its parent's test sends to it."""
        wave, tree = growth.fit.wave, growth.fit.tree
        for index, node in enumerate(wave.nodes[: growth.fit.progress[0].wave]):
            if node.winner < 0:
                continue
            test = tree.tests[node.test]
            known = slice(self.offsets[test.feature], self.offsets[test.feature + 1] - 1)
            weights = wave.counts[index, known, : self.layout.weight_entries].sum(axis=1)
            sides = np.arange(len(weights)) > test.rank
            if test.levels:
                codes, sides = tree.levels[test.first_level : test.first_level + test.levels].T
                weights = weights[codes]
            first = tree.first_child[node.id]
            tree.share[first : first + test.branches] = np.bincount(sides, weights, test.branches)

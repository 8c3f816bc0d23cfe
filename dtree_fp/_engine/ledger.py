"""The record of a tree while it grows, and its conversion to a finished one."""

import heapq
from collections.abc import Callable
from itertools import count
from typing import Any

import attrs
import numpy as np

from dtree_fp._engine.conditions import Neighbours, Tests
from dtree_fp._engine.flat import OWN, RISK, ROWS, SUMS, WEIGHT, Flat, flat_of, own_objects, to_tree
from dtree_fp._engine.jit import expect
from dtree_fp._engine.sums import NO_FLOATS, Rows, Terms, summarise
from dtree_fp._engine.threads import Workers
from dtree_fp._support import Array
from dtree_fp.records.schema import Column, Schema
from dtree_fp.scores.score import CriterionError, name_of
from dtree_fp.scores.statistic import Layout, Statistic, Sums
from dtree_fp.tree.nodes import Stats
from dtree_fp.tree.routing import best_class

Loss = tuple[tuple[float, ...], ...] | None


def tree_schema(data: Schema, layout: Layout, loss: Loss = None) -> Schema:
    """A tree's schema: the dataset's, with the names of the sums that its nodes keep."""
    names = [
        name if entries is None else f"{name}[{i}]"
        for name, _, entries in layout.spans
        for i in range(entries or 1)
        if name != "squares"
    ]
    target = data.target if layout.classes else Column(data.target.name)
    features = tuple(attrs.evolve(c, floors=()) if c.floors else c for c in data.features)
    return attrs.evolve(
        data,
        features=features,
        target=target,
        extra=(),
        sums=tuple(names),
        loss=loss,
        estimates_target=layout.estimates_target,
    )


def _of_sums(function: Callable[[Sums], Any], sums: Sums, dimensions: tuple[int, ...]) -> Array:
    result, nodes = np.asarray(function(sums), np.float64), sums.array.shape[1]
    if result.ndim not in dimensions or result.shape[-1] != nodes:
        raise CriterionError(
            f"{name_of(function)} returned shape {result.shape} for {nodes} nodes. It must return "
            "one number per node, on the last axis."
        )
    if not np.isfinite(result).all():
        node = int(np.nonzero(~np.isfinite(result))[-1][0])
        shown = {name: sums[name][..., node].tolist() for name in sums}
        raise CriterionError(
            f"{name_of(function)} gave {result[..., node]} for a node with the sums {shown}. "
            "Use dt.divide for 0 / 0."
        )
    return result.T


def answers(
    statistic: Statistic, layout: Layout, rows: Array, sums: Array, means: Array, loss: Loss
) -> tuple[Array, Array]:
    """Nodes' statistics as a flat tree holds them, and their answers."""
    classes, centred = layout.classes, statistic.centred
    kept = sums[:, 0 if classes else 1 : layout.width - centred]
    stats = np.empty((len(rows), SUMS + kept.shape[1]))
    stats[:, ROWS], stats[:, SUMS:] = rows, kept
    stats[:, WEIGHT] = weight = sums[:, : layout.weight_entries].sum(axis=1)
    if classes:
        answer = best_class(sums[:, :classes] / weight[:, None], loss)
        if loss is None:
            stats[:, RISK] = weight - sums[np.arange(len(rows)), answer]
        else:
            stats[:, RISK] = (sums[:, :classes] * np.array(loss).T[answer]).sum(axis=1)
    elif centred:
        answer = means[:, 1:-1] if layout.width > 3 else means[:, 1]
        stats[:, RISK] = sums[:, -1]
    if statistic.value or statistic.risk:
        named = Sums(sums.T.copy(), layout)
        if statistic.value:
            answer = _of_sums(statistic.value, named, (1, 2))
        if statistic.risk:
            stats[:, RISK] = _of_sums(statistic.risk, named, (1,))
    return stats, np.ascontiguousarray(answer)


def describe_groups(
    terms: Terms, rows: Rows, first: Array, size: Array, schema: Schema
) -> list[tuple[Any, Stats]]:
    """The answer and statistics of each non-empty stretch of rows. Stretches may overlap."""
    expect(size.sum() / 50)
    with Workers(1) as workers, np.errstate(all="ignore"):
        summary = summarise(terms, rows, first, size, np.inf, workers)
        stats, answer = answers(terms.statistic, terms.layout, *summary[:3], schema.loss)
    values, packed = own_objects(schema, answer, stats)
    return list(zip(values, map(Stats.unpacked, packed)))


class Ledger:
    def __init__(
        self, statistic: Statistic, layout: Layout, schema: Schema, max_leaves: int | None
    ) -> None:
        self.statistic, self.layout, self.schema, self.max_leaves = (
            statistic,
            layout,
            schema,
            max_leaves,
        )
        self.count = 1
        self._nodes: list[tuple[Array, Array, Array, Array]] = []
        self._answered: list[tuple[Array, Array, Array]] = []
        self._waiting = 0
        self._splits: list[tuple[Array, ...]] = []
        self._tests: list[Tests] = []
        self._shares = [np.zeros(1)]
        self._offers: dict[int, tuple[float, int, int]] = {}

    def add_nodes(self, first_id: int, rows: Array, sums: Array, means: Array) -> None:
        self._nodes.append((np.arange(first_id, first_id + len(rows)), rows, sums, means))
        self._waiting += sums.size
        if self._waiting > 2**21:
            self._answer()

    def _answer(self) -> None:
        """In batches, large enough to be quick and small enough to be copied."""
        if self._nodes:
            ids, rows, sums, means = map(np.concatenate, zip(*self._nodes))
            self._answered.append(
                (ids, *answers(self.statistic, self.layout, rows, sums, means, self.schema.loss))
            )
            self._nodes, self._waiting = [], 0

    def add_tests(self, tests: Tests) -> None:
        """Tests whose `node` is an id. A node's own comes before its stand-ins."""
        self._tests.append(tests)

    def add_splits(
        self,
        ids: Array,
        branches: Array,
        child: Array,
        fallback: Array,
        multiway: Array,
        share: Array,
        gain: Array,
    ) -> int:
        """Record splits, and return the id of the first of their children."""
        base = self.count
        first_child = base + child[:-1]
        self._splits.append((ids, branches, first_child, fallback, multiway))
        self._shares.append(share)
        self.count += len(share)
        if self.max_leaves is not None:
            self._offers.update(
                zip(ids.tolist(), zip(gain.tolist(), first_child.tolist(), branches.tolist()))
            )
        return base

    def best_first(self) -> list[int]:
        """The splits that fit in `max_leaves`, taken in order of gain among those known so far.

        Learning of more two-way splits can only delay one, so whatever is left out now need not be
        grown further. A multiway split that does not fit is skipped.
        """
        assert self.max_leaves is not None
        offers, arrival, spare = self._offers, count(), self.max_leaves - 1
        queue = [(0.0, next(arrival), 0)] if offers else []
        taken = []
        while queue and spare:
            node = heapq.heappop(queue)[2]
            _, first_child, branches = offers[node]
            if branches - 1 <= spare:
                spare -= branches - 1
                taken.append(node)
                for child in range(first_child, first_child + branches):
                    if child in offers:
                        heapq.heappush(queue, (-offers[child][0], next(arrival), child))
        return taken

    def skeleton(self, schema: Schema, neighbours: Neighbours) -> Flat:
        """The splits so far, with no statistics or answers."""
        fields = np.zeros((4, self.count), np.int64)
        fields[2] = OWN
        if self._splits:
            ids, *by_split = map(np.concatenate, zip(*self._splits))
            fields[:, ids] = by_split
        branches, first_child, fallback, multiway = fields
        tests = Tests.joined(self._tests)
        test_count = np.bincount(tests.node, minlength=self.count)
        return Flat(
            schema, branches, first_child, fallback, np.concatenate(self._shares), multiway,
            test_count.cumsum() - test_count, test_count, tests.valued(neighbours), NO_FLOATS,
            NO_FLOATS,
        )  # fmt: skip

    def flat(self, neighbours: Neighbours) -> Flat:
        self._answer()
        stats = np.empty((self.count, self._answered[0][1].shape[1]))
        answer = np.empty((self.count, *self._answered[0][2].shape[1:]), self._answered[0][2].dtype)
        while self._answered:
            ids, *own = self._answered.pop()
            stats[ids], answer[ids] = own
        flat = attrs.evolve(self.skeleton(self.schema, neighbours), stats=stats, answer=answer)
        if self.max_leaves is None:
            return flat
        taken, branches = self.best_first(), np.zeros_like(flat.branches)
        branches[taken] = flat.branches[taken]
        return flat_of(to_tree(attrs.evolve(flat, branches=branches)))  # without what was cut off

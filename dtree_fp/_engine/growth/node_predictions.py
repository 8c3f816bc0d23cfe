"""From nodes' sums to their statistics and answers."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np

from dtree_fp._engine.arrays.flat import RISK, ROWS, SUMS, WEIGHT
from dtree_fp._engine.growth.terms import Terms
from dtree_fp._engine.runtime.jit import kernel
from dtree_fp._support import Array
from dtree_fp.records.kinds import unbinned
from dtree_fp.records.schema import Column, Schema
from dtree_fp.scores.score import CriterionError, name_of
from dtree_fp.scores.statistic import Layout, Sums
from dtree_fp.tree.routing import CLASS_TIE, best_class

Loss = tuple[tuple[float, ...], ...] | None

_BLOCK_CELLS = 1 << 20  # with many classes, a copy of all the sums would be large


def tree_schema(data: Schema, layout: Layout, loss: Loss, missing: Any) -> Schema:
    """A tree's schema: the dataset's, with the names of its nodes' sums and its missing policy."""
    names = [
        name if entries is None else f"{name}[{i}]"
        for name, _, entries in layout.spans
        for i in range(entries or 1)
        if name != "squares"
    ]
    is_binned = any(map(attrgetter("floors"), data.features))
    return Schema(
        tuple(map(unbinned, data.features)) if is_binned else data.features,
        data.target if layout.classes else Column(data.target.name),
        (),
        tuple(names),
        loss,
        class_weight=data.class_weight,
        notation=data.notation,
        missing=missing,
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


@kernel
def _fill_stats(
    rows: Array, sums: Array, classes: int, tie: float, stats: Array, best: Array
) -> None:
    """With classes, also each node's first class of highest share, and the weight of the rest."""
    first = 0 if classes else 1
    for node in range(len(rows)):
        for k in range(stats.shape[1] - SUMS):
            stats[node, SUMS + k] = sums[node, first + k]
        weight = most = 0.0
        for k in range(max(classes, 1)):
            weight += sums[node, k]
            most = max(most, sums[node, k])
        stats[node, ROWS], stats[node, WEIGHT] = rows[node], weight
        stats[node, RISK] = sums[node, -1]
        for k in range(classes):
            if not sums[node, k] / weight < most / weight - tie:
                best[node], stats[node, RISK] = k, weight - sums[node, k]
                break


def _weigh_losses(weights: Array, loss: Loss, stats: Array, best: Array) -> None:
    """Give each node the class of least expected loss instead."""
    step = max(1, _BLOCK_CELLS // weights.shape[1])
    for first in range(0, len(weights), step):
        some = slice(first, first + step)
        best[some] = best_class(weights[some] / stats[some, WEIGHT, None], loss)
        stats[some, RISK] = (weights[some] * np.array(loss).T[best[some]]).sum(axis=1)


def answers(
    terms: Terms, rows: Array, sums: Array, means: Array, loss: Loss
) -> tuple[Array, Array]:
    """Nodes' statistics as a flat tree holds them, and their answers."""
    statistic, layout = terms.statistic, terms.layout
    stats = np.empty((len(rows), SUMS + layout.width - statistic.centred - (not layout.classes)))
    answer: Array = np.empty(len(rows), np.int64)
    _fill_stats(rows, sums, layout.classes, CLASS_TIE, stats, answer)
    if layout.classes and loss is not None:
        _weigh_losses(sums[:, : layout.classes], loss, stats, answer)
    if statistic.centred:
        answer = means.copy() if means.shape[1] > 1 else means[:, 0].copy()
    if statistic.value or statistic.risk:
        named = Sums(sums.T.copy(), layout)
        if statistic.value:
            answer = np.ascontiguousarray(_of_sums(statistic.value, named, (1, 2)))
        if statistic.risk:
            stats[:, RISK] = _of_sums(statistic.risk, named, (1,))
    return stats, answer

"""From nodes' sums to their statistics and answers."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from dtree_fp._engine.arrays.flat import RISK, ROWS, SUMS, WEIGHT
from dtree_fp._engine.growth.terms import Terms
from dtree_fp._support import Array
from dtree_fp.records.schema import Column, Schema
from dtree_fp.scores.score import CriterionError, name_of
from dtree_fp.scores.statistic import Layout, Sums
from dtree_fp.tree.routing import best_class

Loss = tuple[tuple[float, ...], ...] | None

_BLOCK_CELLS = 1 << 20  # with many classes, a copy of all the sums would be large


def tree_schema(data: Schema, layout: Layout, loss: Loss = None) -> Schema:
    """A tree's schema: the dataset's, with the names of the sums that its nodes keep."""
    names = [
        name if entries is None else f"{name}[{i}]"
        for name, _, entries in layout.spans
        for i in range(entries or 1)
        if name != "squares"
    ]
    return attrs.evolve(
        data,
        features=tuple([attrs.evolve(c, floors=()) if c.floors else c for c in data.features]),
        target=data.target if layout.classes else Column(data.target.name),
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


def _class_answers(weights: Array, stats: Array, loss: Loss) -> Array:
    """The best class of each node. Its risk goes in `stats`."""
    answer, step = np.empty(len(weights), np.int64), max(1, _BLOCK_CELLS // weights.shape[1])
    for first in range(0, len(weights), step):
        some = slice(first, first + step)
        own, total = weights[some], stats[some, WEIGHT]
        answer[some] = best = best_class(own / total[:, None], loss)
        if loss is None:
            stats[some, RISK] = total - own[np.arange(len(own)), best]
        else:
            stats[some, RISK] = (own * np.array(loss).T[best]).sum(axis=1)
    return answer


def answers(
    terms: Terms, rows: Array, sums: Array, means: Array, loss: Loss
) -> tuple[Array, Array]:
    """Nodes' statistics as a flat tree holds them, and their answers."""
    statistic, layout = terms.statistic, terms.layout
    kept = sums[:, 0 if layout.classes else 1 : layout.width - statistic.centred]
    stats = np.empty((len(rows), SUMS + kept.shape[1]))
    stats[:, ROWS], stats[:, SUMS:] = rows, kept
    stats[:, WEIGHT] = np.add.reduce(sums[:, : layout.weight_entries], axis=1)
    if layout.classes:
        answer = _class_answers(sums[:, : layout.classes], stats, loss)
    elif statistic.centred:
        answer = means.copy() if means.shape[1] > 1 else means[:, 0].copy()
        stats[:, RISK] = sums[:, -1]
    if statistic.value or statistic.risk:
        named = Sums(sums.T.copy(), layout)
        if statistic.value:
            answer = np.ascontiguousarray(_of_sums(statistic.value, named, (1, 2)))
        if statistic.risk:
            stats[:, RISK] = _of_sums(statistic.risk, named, (1,))
    return stats, answer

"""What a tree's answers cost on rows that it has not seen."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dtree_fp._engine import Flat, Landings, depths, paths_to_root, walk_of
from dtree_fp._support import Array, lazy
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.evaluation.forecasts import brier_losses, log_losses
from dtree_fp.evaluation.measures import Metric
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import Schema
from dtree_fp.records.targets import labelled_rows, true_classes
from dtree_fp.scores.score import CriterionError, name_of
from dtree_fp.scores.statistic import numeric_targets

# From predictions and the rows that they are for, each row's loss.
Error: TypeAlias = Callable[[Array, Dataset], Any] | None

_VISITS_AT_A_TIME = 2**18
_OWN_ERROR = "Pass error=, a function of the predictions and the rows that gives each row's loss."


def true_numbers(flat: Flat, data: Dataset) -> Array:
    """The targets that a tree of numbers estimates."""
    if flat.answer.ndim > 1:
        raise ValueError(
            f"The tree answers with {flat.answer.shape[1]} numbers, and the target is only one. "
            + _OWN_ERROR
        )
    if flat.schema.sums and not flat.schema.estimates_target:
        raise ValueError(
            f"The tree keeps the sums {flat.schema.sums}, so its answers may not estimate the "
            f"target. {_OWN_ERROR} Or, for squared error, grow it with "
            "dt.Statistic(..., estimates_target=True)."
        )
    return numeric_targets(data)


def check_answered(model: str, predictions: Array) -> None:
    if np.isnan(predictions).any():
        raise ValueError(
            f"{model} answers NaN for some of these rows, so its error cannot be measured. "
            "Give it an answer for missing values, as fill= does in dt.Linear."
        )


def own_losses(error: Callable[[Array, Dataset], Any], predictions: Array, rows: Dataset) -> Array:
    losses = np.asarray(error(predictions, rows), np.float64)
    if losses.shape != (len(rows),) or not np.isfinite(losses).all():
        raise CriterionError(f"{name_of(error)} must return one finite loss for each row.")
    return losses


class NodeLosses(NamedTuple):
    """Weighted totals `[(loss, squared loss), node]` of each node's own answer."""

    passing: Array  # over all the rows that reach the node
    stopping: Array  # over those that go no further


class HeldOut:
    """Held-out rows in a tree, weighed as in training: where they land, and what answers cost."""

    def __init__(self, flat: Flat, rows: Any, error: Error, whole: Schema | None = None) -> None:
        """For a fold's tree, `whole` is the schema of the tree whose class weights hold."""
        self.flat, self.error = flat, error
        self.data = weighted_as_trained(whole or flat.schema, labelled_rows(flat.schema, rows))
        if not len(self.data):
            raise ValueError("The validation set has no rows. Give at least one.")
        self._walk = walk_of(self.flat, self.data)
        self.landings = self._walk.all_landings()

    def answers(self, nodes: Array, rows: Array) -> Array:
        """The nodes' own answers for some rows, in the form of `Flat.answer`."""
        answers = self._walk.answers(nodes, rows)
        if self.flat.models is not None:
            check_answered("A leaf model", answers)
        return answers

    @lazy
    def truth(self) -> Array:
        if self.flat.schema.classes:
            return true_classes(self.flat.schema, self.data)
        return true_numbers(self.flat, self.data)

    def losses(self, answers: Array, rows: Array) -> Array:
        """Unweighted, for answers in the form of `Flat.answer`."""
        schema = self.flat.schema
        if self.error:
            shown = self.flat.labels[answers] if schema.classes else answers
            return own_losses(self.error, shown, self.data.take(rows))
        truth = self.truth[rows]
        if not schema.classes:
            return np.asarray((answers - truth) ** 2)
        if schema.loss is None:
            return np.asarray(answers != truth, np.float64)
        return np.where(
            truth < 0, np.max(schema.loss), np.array(schema.loss)[np.maximum(truth, 0), answers]
        )

    def _losses_at(self, nodes: Array, rows: Array, metric: Metric, other: Flat | None) -> Array:
        if metric in ("log_loss", "brier"):
            judge = log_losses if metric == "log_loss" else brier_losses
            return judge((other or self.flat).class_shares, nodes, self.truth[rows])
        answers = other.answer[nodes] if other else self.answers(nodes, rows)
        if metric == "accuracy":  # whatever the tree's loss
            return np.asarray(answers != self.truth[rows], np.float64)
        return self.losses(answers, rows)

    def by_node(
        self, landings: Landings, unit: float = 1, metric: Metric = None, other: Flat | None = None
    ) -> NodeLosses:
        """The losses of these landings, in multiples of `unit`, at each node on their way.

        `other` is the same tree with other answers, which are judged in place of its own.
        """
        depth, size = depths(self.flat), len(self.flat.branches)
        totals = NodeLosses(np.zeros((2, size)), np.zeros((2, size)))
        step = max(1, max(_VISITS_AT_A_TIME, size) // (depth.max() + 1))
        for start in range(0, len(landings.row), step):
            row, node, share = (field[start : start + step] for field in landings)
            lengths = depth[node] + 1
            passed, stops = paths_to_root(self.flat, node, lengths), lengths.cumsum() - lengths
            visitors = row.repeat(lengths)
            losses = self._losses_at(passed, visitors, metric, other) / unit
            amounts = (share * self.data.weights[row]).repeat(lengths)
            for passing, stopping in zip(*totals):
                with np.errstate(over="ignore"):
                    amounts *= losses
                passing += np.bincount(passed, amounts, size)
                stopping += np.bincount(node, amounts[stops], size)
        return totals

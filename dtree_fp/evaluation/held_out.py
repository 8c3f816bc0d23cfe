"""What a tree's answers cost on rows that it has not seen."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dtree_fp._engine import Flat, Landings, Walk
from dtree_fp._support import Array, lazy
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.records.schema import Schema
from dtree_fp.records.targets import true_classes
from dtree_fp.scores.score import CriterionError, name_of
from dtree_fp.scores.statistic import numeric_targets

# From predictions and the rows that they are for, each row's loss.
Error: TypeAlias = Callable[[Array, Dataset], Any] | None


def true_numbers(schema: Schema, data: Dataset) -> Array:
    """The targets that a tree of numbers estimates."""
    if schema.sums and schema.sums[0] != "y":
        raise ValueError(
            f"The tree keeps the sums {schema.sums}, so its answers may not estimate the target. "
            "Pass error=, a function of the predictions and the rows that gives each row's loss; "
            "or, for squared error, name the statistic's first term 'y'."
        )
    return numeric_targets(data)


def own_losses(error: Callable[[Array, Dataset], Any], predictions: Array, rows: Dataset) -> Array:
    losses = np.asarray(error(predictions, rows), np.float64)
    if losses.shape != (len(rows),) or not np.isfinite(losses).all():
        raise CriterionError(f"{name_of(error)} must return one finite loss for each row.")
    return losses


class HeldOut:
    """Held-out rows in a tree: where they land, and what any node's answer would cost them."""

    def __init__(self, flat: Flat, data: Sequence[Record], error: Error) -> None:
        self.flat, self._error = flat, error
        self.data = weighted_as_trained(flat.schema, as_dataset(data))
        if not len(self.data):
            raise ValueError("The validation set has no rows. Give at least one.")
        self.landings = Walk.of(self.flat, self.data).all_landings()

    @lazy
    def _truth(self) -> Array:
        schema = self.flat.schema
        return (true_classes if schema.classes else true_numbers)(schema, self.data)

    def losses(self, answers: Array, rows: Array) -> Array:
        """Unweighted, for answers in the form of `Flat.answer`."""
        schema = self.flat.schema
        if self._error:
            shown = self.flat.labels[answers] if schema.classes else answers
            return own_losses(self._error, shown, self.data.take(rows))
        truth = self._truth[rows]
        if not schema.classes:
            return np.asarray((answers - truth) ** 2)
        if schema.loss is None:
            return np.asarray(answers != truth, np.float64)
        return np.where(
            truth < 0, np.max(schema.loss), np.array(schema.loss)[np.maximum(truth, 0), answers]
        )

    def by_node(self, landings: Landings, unit: float = 1) -> tuple[Array, Array]:
        """Weighted `[node, (loss, squared loss)]`: of the rows that pass, and that stop."""
        row, node, share = landings
        weight, totals = share * self.data.weights[row], np.zeros((2, len(self.flat.branches)))
        stopped = None
        while stopped is None or len(row):
            losses = self.losses(self.flat.answer[node], row) / unit if len(row) else weight
            np.add.at(totals[0], node, weight * losses)
            with np.errstate(over="ignore"):
                np.add.at(totals[1], node, weight * losses**2)
            stopped = totals.copy() if stopped is None else stopped
            below_root = np.flatnonzero(node)
            row, node, weight = (
                row[below_root],
                self.flat.parent[node[below_root]],
                weight[below_root],
            )
        return totals.T, stopped.T

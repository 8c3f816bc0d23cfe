"""What a fit adds up: a statistic's terms, and the rows that have any weight."""

from typing import NamedTuple

import numpy as np

from dtree_fp._engine.state import Positions
from dtree_fp._support import Array
from dtree_fp.records.dataset import Dataset
from dtree_fp.scores.statistic import Layout, Statistic, row_terms

NO_FLOATS = np.empty(0)
NO_LABELS = np.empty(0, np.uint16)
MAX_ROWS = 2**31 - 2


class Terms(NamedTuple):
    """A statistic on a dataset: class codes alone, or else every term as `[entry, row]`."""

    statistic: Statistic
    layout: Layout
    labels: Array
    table: Array

    @classmethod
    def of(cls, statistic: Statistic, data: Dataset) -> "Terms":
        layout, table = row_terms(statistic, data)
        if layout.only_classes:
            return cls(statistic, layout, data.targets.astype(np.uint16), table)
        lead, whole = (
            layout.weight_entries,
            np.empty((layout.weight_entries + len(table), len(data))),
        )
        whole[:lead] = data.targets == np.arange(lead)[:, None] if layout.classes else 1.0
        whole[lead:] = table
        return cls(statistic, layout, NO_LABELS, whole)

    def of_rows(self, rows: Array) -> "Terms":
        labels = self.labels[rows] if len(self.labels) else self.labels
        return self._replace(labels=labels, table=self.table.take(rows, axis=1))


def with_weight(data: Dataset) -> Dataset:
    """The rows that count. A row of weight 0 does not exist."""
    if not len(data):
        raise ValueError("The dataset has no rows. A tree needs at least one.")
    if len(data) > MAX_ROWS:
        raise ValueError(f"The limit is {MAX_ROWS:,} rows. For more, use dtree_fp.dask.")
    count = np.count_nonzero(data.weights)
    if not count:
        raise ValueError("Every row has weight 0. Give at least one row a positive weight.")
    return data if count == len(data) else data.take(data.weights > 0)


def positions_of(data: Dataset) -> Positions:
    """Every row, in arrays of the fit's own."""
    rows = np.arange(len(data), dtype=np.uint32)
    if data.shares is None and not np.count_nonzero(data.weights != 1):
        return Positions(rows, NO_FLOATS, NO_FLOATS)
    if not data.weights.sum() < 1e150:
        raise ValueError("The weights add up to more than 1e150. Divide them by a constant.")
    shares = NO_FLOATS if data.shares is None else data.shares.copy()
    return Positions(rows, data.weights.copy(), shares)

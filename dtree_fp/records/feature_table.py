"""A table's columns as values, not codes: the form in which splits and leaf models get them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.cells import as_labels
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.matching import cell_reader, read_columns
from dtree_fp.records.precision import as_written
from dtree_fp.records.schema import UNSEEN, Column
from dtree_fp.records.sources import held_table
from dtree_fp.records.tables import table_of

_MICROSECONDS = {"date": 86_400_000_000, "datetime": 1}


class FeatureTable:
    """Reads each column once, when it is first asked for. `names` is the order of an array."""

    def __init__(self, rows: Any, names: Sequence[str] = ()) -> None:
        self.table = held_table(rows) if isinstance(rows, Dataset) else table_of(rows)
        if self.table.names:
            self.table = self.table.by_position(names)
        self._values: dict[Column, Array] = {}

    def values(self, column: Column) -> Array:
        """Floats with NaN, labels with None, or datetime64 with NaT."""
        if column not in self._values:
            self._values[column] = self._read(column)
        return self._values[column]

    def _read(self, column: Column) -> Array:
        held = read_columns(self.table, [column], ())[1][0]
        if column.kind == "number":
            return as_written(held)
        if not column.is_coded:
            return np.asarray(np.rint(held * _MICROSECONDS[column.kind]).astype("datetime64[us]"))
        if not (held == UNSEEN).any():
            return np.fromiter([*column.levels, None], object).take(held)
        labels = as_labels(self.table.cells(column.name)).as_they_appear()
        read = cell_reader(column, self.table.notation)
        return labels.spread(map(read, labels.levels), None, object)

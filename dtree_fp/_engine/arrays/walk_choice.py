"""The walk that suits a tree and a table."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.open_walking import OpenWalk, open_readers
from dtree_fp._engine.arrays.walk_kernels import map_of
from dtree_fp._engine.arrays.walking import MatrixWalk, Walk
from dtree_fp._support import Array, remembered
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.feature_table import FeatureTable
from dtree_fp.records.matching import in_notation, read_columns
from dtree_fp.records.schema import Column
from dtree_fp.tree.protocols import advising_on_kinds


@remembered
def _tested(flat: Flat) -> dict[int, Column]:
    return {feature: flat.schema.features[feature] for feature in map_of(flat)[1].tolist()}


@remembered
def _column_order(flat: Flat) -> tuple[str, ...]:
    """A tree written by hand knows none, so an array's columns are x0, x1, ..."""
    return tuple(column.name for column in flat.schema.features if flat.knows_column_order)


@remembered
def _takes_numbers_as_they_are(flat: Flat) -> bool:
    kinds = {column.kind for column in _tested(flat).values()}
    return kinds <= {"number"} and not flat.schema.notation.missing


def _encoded(flat: Flat, rows: Any) -> tuple[int, Callable[[int], Array]]:
    """The number of rows, and by feature, the columns that the compiled tests read."""
    tested, rows = _tested(flat), in_notation(rows, flat.schema.notation)
    count, arrays = read_columns(rows, list(tested.values()), _column_order(flat))
    return count, dict(zip(tested, arrays)).__getitem__


def walk_of(flat: Flat, rows: Any) -> Walk:
    """A walk of rows in any form that `predict` takes."""
    names = _column_order(flat)
    if flat.open_splits is not None or flat.models is not None:
        table = FeatureTable(in_notation(rows, flat.schema.notation), names)
        with advising_on_kinds(() if flat.knows_column_order else open_readers(flat)):
            return OpenWalk(flat, _encoded(flat, table.table)[1], table)
    if isinstance(rows, Dataset) and rows.schema.features is flat.schema.features:
        # Part of the table that the tree was grown from, such as a fold, is encoded already.
        if rows.matrix is not None and _takes_numbers_as_they_are(flat):
            return MatrixWalk(flat, rows.matrix.T)
        if not flat.schema.notation.missing:
            return Walk(flat, len(rows), rows.features.__getitem__)
    if type(rows) is np.ndarray and names and rows.shape[1:] == (len(names),):
        if _takes_numbers_as_they_are(flat) and rows.dtype.char in "dfbhilqBHILQ?":
            return MatrixWalk(flat, rows)
        if _tested(flat) and rows.dtype.kind in "biufO":
            rows = {column.name: rows[:, feature] for feature, column in _tested(flat).items()}
    return Walk(flat, *_encoded(flat, rows))

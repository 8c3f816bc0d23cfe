"""The walk that suits a tree and a table."""

from typing import Any

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.open_walking import OpenWalk
from dtree_fp._engine.arrays.stepping import map_of
from dtree_fp._engine.arrays.walking import MatrixWalk, Walk
from dtree_fp._support import remembered
from dtree_fp.records.feature_table import FeatureTable
from dtree_fp.records.matching import in_notation, read_columns
from dtree_fp.records.schema import Column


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


def walk_of(flat: Flat, rows: Any) -> Walk:
    """A walk of rows in any form that `predict` takes."""
    tested, names = _tested(flat), _column_order(flat)
    table = None
    if flat.open_splits is not None or flat.models is not None:
        table = FeatureTable(in_notation(rows, flat.schema.notation), names)
        rows = table.table
    elif type(rows) is np.ndarray and names and rows.shape[1:] == (len(names),):
        if _takes_numbers_as_they_are(flat) and rows.dtype.char in "dfbhilqBHILQ?":
            return MatrixWalk(flat, rows)
        if tested and rows.dtype.kind in "biufO":
            rows = {column.name: rows[:, feature] for feature, column in tested.items()}
    rows = in_notation(rows, flat.schema.notation)
    count, arrays = read_columns(rows, list(tested.values()), names)
    column = dict(zip(tested, arrays)).__getitem__
    return Walk(flat, count, column) if table is None else OpenWalk(flat, column, table)

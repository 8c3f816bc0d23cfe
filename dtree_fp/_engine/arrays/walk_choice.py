"""The walk that suits a tree and a table."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.open_walking import OpenWalk, open_readers
from dtree_fp._engine.arrays.walk_kernels import map_of
from dtree_fp._engine.arrays.walking import MatrixWalk, Walk
from dtree_fp._support import Array, remembered
from dtree_fp.records.cells import as_labels
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.feature_table import FeatureTable
from dtree_fp.records.matching import in_notation, read_columns
from dtree_fp.records.schema import UNSEEN, Column
from dtree_fp.records.tables import Table
from dtree_fp.tree.protocols import advising_on_kinds
from dtree_fp.tree.splits import check_not_groups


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


@remembered
def _multiway_features(flat: Flat) -> list[int]:
    return sorted(set(flat.tests.feature[flat.tests.multiway > 0].tolist()))


def _multiway_groups(flat: Flat, feature: int) -> Iterator[list[Hashable]]:
    """The categories of each branch of each multiway test of a feature."""
    tests, levels = flat.tests, flat.schema.features[feature].levels
    for test in np.flatnonzero((tests.multiway > 0) & (tests.feature == feature)):
        own = tests.first_listed[test] + np.arange(tests.listed[test])
        for side in range(tests.multiway[test]):
            yield [levels[code] for code in tests.codes[own][tests.sides[own] == side]]


def _check_new_categories(flat: Flat, table: Table, features: Iterable[int]) -> None:
    for feature in features:
        column = flat.schema.features[feature]
        if column.name in table:
            held, known = as_labels(table.cells(column.name)).as_they_appear(), set(column.levels)
            new = (level for level in held.levels if level not in known)
            check_not_groups(column.name, new, _multiway_groups(flat, feature))


def _encoded(flat: Flat, rows: Any) -> tuple[int, Callable[[int], Array]]:
    """The number of rows, and by feature, the columns that the compiled tests read."""
    tested, names, multiway = _tested(flat), _column_order(flat), _multiway_features(flat)
    rows = in_notation(rows, flat.schema.notation)
    if multiway:  # it may be read twice
        rows = FeatureTable(rows, names).table
    try:
        count, arrays = read_columns(rows, list(tested.values()), names)
    except ValueError:  # a tuple beside numbers is of the wrong kind, but this may be why
        _check_new_categories(flat, rows, multiway)
        raise
    encoded = dict(zip(tested, arrays))
    _check_new_categories(flat, rows, (each for each in multiway if UNSEEN in encoded[each]))
    return count, encoded.__getitem__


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

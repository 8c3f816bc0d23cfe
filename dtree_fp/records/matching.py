"""Reading new rows against the columns that a tree was grown from."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any, TypeAlias

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp.records import kinds
from dtree_fp.records.cells import Cells, Labels, as_labels
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.files.cell_text import missing_marks
from dtree_fp.records.precision import as_written
from dtree_fp.records.reading import (
    label_reader,
    meaning_of,
    moment_reader,
    number_in,
    number_reader,
)
from dtree_fp.records.schema import MISSING, UNSEEN, Column, Notation, Schema
from dtree_fp.records.sources import held_table
from dtree_fp.records.tables import Table, no_such_column, table_of

CellReader: TypeAlias = Callable[[Any], Any]

_USUAL = Notation()


def reader_call(column: Column, notation: Notation) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """The function that makes a column's reader, and its arguments."""
    word_marks, number_marks = missing_marks(notation.missing)
    worded = any(isinstance(level, str) for level in column.levels)
    marks = tuple(sorted(word_marks if worded else number_marks))
    if column.is_coded:
        spelling = notation.decimal, notation.date_format
        return label_reader, (column.name, column.levels, marks, *spelling)
    if column.kind == "number":
        return number_reader, (column.name, marks, notation.decimal)
    return moment_reader, (column.name, marks, notation.date_format)


def cell_reader(column: Column, notation: Notation) -> CellReader:
    """A function from a cell to its value in a column, with None for missing."""
    make, arguments = reader_call(column, notation)
    reader: CellReader = make(*arguments)
    return reader


def feature_readers(schema: Schema) -> Callable[[str], CellReader]:
    """The reader of each feature by name, made when it is first needed."""
    columns, notation = {column.name: column for column in schema.features}, schema.notation
    return cache(lambda name: cell_reader(columns[name], notation))


def match_levels(
    levels: Sequence[Hashable], column: Column, notation: Notation | None = None
) -> list[int]:
    """The code of each level in a coded column, or UNSEEN. Text matches the value it spells.

    Given a notation, a mark of a missing value gets MISSING. Without one, it is a label.
    """
    position = {level: code for code, level in enumerate(column.levels)}
    if all(level in position for level in levels):
        return [position[level] for level in levels]
    if notation is None:
        read = label_reader(column.name, column.levels, (), None, None)
    else:
        read = cell_reader(column, notation)
    return [MISSING if v is None else position.get(v, UNSEEN) for v in map(read, levels)]


def respelt(labels: Labels, column: Column, notation: Notation | None = None) -> Labels:
    """Labels as the levels of a coded column that they spell; new ones take the same type."""
    is_text = any(isinstance(level, str) for level in column.levels)

    def spelling(level: Hashable, code: int) -> Hashable:
        if code != UNSEEN:
            return None if code == MISSING else column.levels[code]
        if is_text:
            return str(level)
        sort, key = meaning_of(level)
        return key if isinstance(level, str) and sort != "text" else level

    return labels.renamed(
        map(spelling, labels.levels, match_levels(labels.levels, column, notation))
    )


def _numbers(cells: Array, notation: Notation) -> Array:
    """What `number_reader` gives, for a whole array of numbers. Float32 stays as it is stored."""
    values = kinds.as_floats(cells)
    spelt = (number_in(mark, notation.decimal) for mark in notation.missing or ())
    gaps = [number for number in spelt if number is not None]
    return np.where(np.isin(as_written(values), gaps), np.nan, values) if gaps else values


def match_cells(cells: Cells, column: Column, notation: Notation = _USUAL) -> Array:
    """Cells in the encoding of a column."""
    if not (column.is_coded or isinstance(cells, Labels)):
        if cells.dtype.kind == "M" and column.kind != "number":
            return kinds.moments_as_floats(cells, column.kind)
        if cells.dtype.kind != "M" and column.kind == "number":
            return _numbers(cells, notation)
    labels = as_labels(cells)
    if column.is_coded and labels.levels == column.levels:
        return labels.codes.astype(np.int32, copy=False)
    labels = labels.as_they_appear()  # a level that no row has is no reason to refuse
    if column.is_coded:
        return labels.spread(match_levels(labels.levels, column, notation), MISSING, np.int32)
    values = map(cell_reader(column, notation), labels.levels)
    numbers = (np.nan if value is None else column.to_number(value) for value in values)
    return labels.spread(numbers, np.nan, np.float64)


def _as_table(rows: Any) -> Table:
    return held_table(rows) if isinstance(rows, Dataset) else table_of(rows)


def in_notation(rows: Any, notation: Notation) -> Any:
    """The rows, for `read_columns` to read as a tree's training file was read."""
    return rows if notation == _USUAL else attrs.evolve(_as_table(rows), notation=notation)


def read_columns(
    rows: Any, columns: Sequence[Column], names: Sequence[str]
) -> tuple[int, tuple[Array, ...]]:
    """The number of rows, and each of `columns` in its own encoding.

    Tables are read by name. Arrays and lists of lists are read by position in `names`. A result
    can be a view of the caller's memory.

    >>> read_columns({"纹理": ["模糊", "?", "new"]}, melons.schema.features[3:4], ["纹理"])
    (3, (array([ 2, -1, -2], dtype=int32),))
    """
    table = _as_table(rows)
    if not table.length and not table.names:
        return 0, tuple(np.empty(0, np.int32 if c.is_coded else np.float64) for c in columns)
    table = table.by_position(names)
    for column in columns:
        if column.name not in table:
            raise no_such_column(column.name, table.names, "in these rows, and the tree needs it")
    return table.length, tuple(match_cells(table.cells(c.name), c, table.notation) for c in columns)

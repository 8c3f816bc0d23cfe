"""Reading new rows against the columns that a tree was grown from."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import numpy as np
from toolz import groupby

from dtree_fp._support import Array
from dtree_fp.records import kinds
from dtree_fp.records.cells import Cells, Labels, as_labels
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.files.cell_text import NUMBER_MARKS
from dtree_fp.records.schema import MISSING, UNSEEN, Column, as_datetime
from dtree_fp.records.sources import held_table
from dtree_fp.records.tables import Table, no_such_column, table_of

_TRUTHS = {"true": True, "false": False}
_PARSERS: tuple[Callable[[str], Any], ...] = (int, float, datetime.fromisoformat)


def _meaning(value: Any) -> Any:
    """The number, truth value or moment that a value spells; other text is its own meaning."""
    if isinstance(value, str):
        for parse in _PARSERS:
            with suppress(ValueError):
                return _meaning(parse(value))
        return _TRUTHS.get(value.lower(), value)
    return as_datetime(value) if isinstance(value, date) else value


def _family(value: Any) -> type:
    meaning = _meaning(value)
    return float if isinstance(meaning, bool) or kinds.is_number(meaning) else type(meaning)


def _mismatch(column: Column, value: Any) -> ValueError:
    held = f"labels such as {column.levels[0]!r}" if column.levels else f"{column.kind}s"
    return ValueError(
        f"Column {column.name!r} holds {value!r}, but the tree was grown on {held} there. "
        "Give it values of that kind, with None for missing."
    )


def match_levels(levels: Sequence[Hashable], column: Column) -> list[int]:
    """The code of each level in a coded column, or UNSEEN. Text matches the value it spells."""
    position = {level: code for code, level in enumerate(column.levels)}
    codes = [position.get(level, UNSEEN) for level in levels]
    if UNSEEN not in codes or set(map(type, [*levels, *position])) == {str}:
        return codes
    spellings = groupby(_meaning, column.levels)
    for at, level in enumerate(levels):
        if codes[at] == UNSEEN:
            alike = spellings.get(_meaning(level), ())
            alike = [a for a in alike if not (isinstance(a, str) and isinstance(level, str))]
            if len(alike) > 1:
                raise ValueError(
                    f"In column {column.name!r}, {level!r} could be the tree's {alike[0]!r} or "
                    f"its {alike[1]!r}. Give the column as text: categorical=[{column.name!r}]."
                )
            codes[at] = position[alike[0]] if alike else UNSEEN
    families = set(map(_family, position))
    if families and max(codes) == UNSEEN and families.isdisjoint(map(_family, levels)):
        raise _mismatch(column, levels[0])
    return codes


def respelt(labels: Labels, column: Column) -> Labels:
    """Text labels as the levels of a coded column that they spell; new ones take the same type."""
    pairs = zip(labels.levels, match_levels(labels.levels, column))
    unseen: Callable[[Any], Any] = str if str in map(type, column.levels) else _meaning
    return labels.renamed(column.levels[code] if code >= 0 else unseen(v) for v, code in pairs)


def _as_number(value: Any, column: Column) -> float:
    if value in NUMBER_MARKS:
        return np.nan
    meaning = _meaning(value)
    if _family(meaning) is not (float if column.kind == "number" else datetime):
        raise _mismatch(column, value)
    kinds.check_exact([meaning], column.name)
    return column.to_number(meaning)


def match_cells(cells: Cells, column: Column) -> Array:
    """Cells in the encoding of a column."""
    if column.is_coded:
        labels = as_labels(cells)
        if labels.levels == column.levels:
            return labels.codes.astype(np.int32, copy=False)
        return labels.spread(match_levels(labels.levels, column), MISSING, np.int32)
    if not isinstance(cells, Labels):
        if cells.dtype.kind == "M" and column.kind != "number":
            return kinds.moments_as_floats(cells, column.kind)
        if cells.dtype.kind != "M" and column.kind == "number":
            return kinds.as_floats(cells, column.name)
    labels = as_labels(cells).as_they_appear()
    return labels.spread((_as_number(v, column) for v in labels.levels), np.nan, np.float64)


def read_columns(
    rows: Any, columns: Sequence[Column], names: Sequence[str]
) -> tuple[int, tuple[Array, ...]]:
    """The number of rows, and each of `columns` in its own encoding.

    Tables are read by name. Arrays and lists of lists are read by position in `names`. A result
    can be a view of the caller's memory.

    >>> read_columns({"纹理": ["模糊", None, "?"]}, melons.schema.features[3:4], ["纹理"])
    (3, (array([ 2, -1, -2], dtype=int32),))
    """
    table = held_table(rows) if isinstance(rows, Dataset) else table_of(rows)
    if not table.length and not table.names:
        return 0, tuple(np.empty(0, np.int32 if c.is_coded else np.float64) for c in columns)
    if not table.named and names:
        if len(table.names) != len(names):
            raise ValueError(
                f"The rows have {len(table.names)} columns, but the tree was grown on "
                f"{len(names)}. Give all its features in order, or a table with column names."
            )
        table = Table(tuple(names), table.length, table.read)
    for column in columns:
        if column.name not in table:
            raise no_such_column(column.name, table.names, "in these rows, and the tree needs it")
    return table.length, tuple(match_cells(table.cells(c.name), c) for c in columns)

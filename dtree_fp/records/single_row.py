"""One row of any table, as a mapping from names to cells."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Number
from typing import Any

import attrs
import numpy as np

from dtree_fp.records.cells import Cells, as_labels, cells_of, narwhals_view
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.record import Record
from dtree_fp.records.tables import Table, field_names, table_of


def _plain_values(cells: Cells) -> list[Any]:
    labels = as_labels(cells)
    return list(labels.spread(labels.levels, None, object))


@attrs.frozen(eq=False)
class _OnlyRow(Mapping[str, Any]):
    """The row of a table that has just one. A cell is read only when it is asked for."""

    table: Table

    def __getitem__(self, name: str) -> Any:
        return _plain_values(self.table.cells(name))[0]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.table

    def __iter__(self) -> Iterator[str]:
        return iter(self.table.names)

    def __len__(self) -> int:
        return len(self.table.names)


def row_cells(row: Any, feature_order: Callable[[], Sequence[str]]) -> Mapping[Any, Any]:
    """A row's cells by name. `feature_order` gives the names for a row that has none."""
    if isinstance(row, Record):
        return row.features
    if isinstance(row, Mapping):
        return row
    if names := field_names(row):
        return {name: getattr(row, name) for name in names}
    if isinstance(row, np.void) and row.dtype.names:
        return {name: row[name] for name in row.dtype.names}
    if isinstance(row, Dataset) and len(row) == 1:
        return {**row[0].extra, **row[0].features}
    if _is_flat(row):
        if len(row) == len(names := feature_order()) and not _is_text_array(row):
            return dict(zip(names, row))
        return _only_row(row[None] if isinstance(row, np.ndarray) else [row], feature_order)
    if row is None or isinstance(row, str | bytes | Number):
        raise TypeError(f"A row is needed, such as a dict from names to values, not {row!r}.")
    import narwhals as nw

    view = narwhals_view(row)
    if nw.dependencies.is_pandas_series(row):
        return dict(zip(row.index, row.array))
    if isinstance(view, nw.Series):
        return row_cells(_plain_values(cells_of(view, "row")), feature_order)
    if view is row and callable(keys := getattr(row, "keys", None)):  # such as a database's row
        return {key: row[key] for key in keys()}
    return _only_row(row, feature_order)


def _only_row(rows: Any, feature_order: Callable[[], Sequence[str]]) -> Mapping[str, Any]:
    table = table_of(rows)
    if table.length != 1:
        raise TypeError(
            f"One row is needed, but this {type(rows).__name__} has {table.length}. "
            "For several rows, use dt.predict."
        )
    return _OnlyRow(table if table.named else table.by_position(feature_order()))


def _is_flat(row: Any) -> bool:
    """Whether it is a list or an array of cells, and not of rows."""
    if isinstance(row, np.ndarray):
        return row.ndim == 1 and not row.dtype.names
    if not isinstance(row, list | tuple):
        return False
    first = next(iter(row), None)
    return not (isinstance(first, Mapping | list | tuple | np.ndarray) or field_names(first))


def _is_text_array(row: Any) -> bool:
    return isinstance(row, np.ndarray) and row.dtype.kind in "US"

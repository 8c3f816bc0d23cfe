"""One view of every kind of table: its column names, its length, and each column on demand."""

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp._support.errors import InputError, Option, Wording
from dtree_fp.records.cells import Cells, cells_of, narwhals_view, taken
from dtree_fp.records.record import Record, aligned_values
from dtree_fp.records.schema import Notation

_NONE_FOR_MISSING = Wording(", with None for missing")


@attrs.frozen(eq=False)
class Table:
    """Columns are read only when asked for. An unnamed table has made-up names: x0, x1, ..."""

    names: tuple[str, ...]
    length: int
    read: Callable[[int], Any] = attrs.field(repr=False)
    named: bool = True
    owned: bool = False  # nobody else holds the arrays, so they need no copying
    notation: Notation = attrs.field(default=Notation(), kw_only=True)  # of its text
    _positions: dict[str, int] = attrs.field(init=False, repr=False)

    @_positions.default
    def _index(self) -> dict[str, int]:
        positions = {name: position for position, name in enumerate(self.names)}
        if len(positions) < len(self.names):
            name = Counter(self.names).most_common(1)[0][0]
            raise ValueError(f"More than one column is named {name!r}. Rename all but one.")
        return positions

    def __len__(self) -> int:
        return self.length

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def cells(self, name: str) -> Cells:
        cells = cells_of(self.read(self._positions[name]), name)
        if len(cells) != self.length:
            raise InputError(
                f"Column {name!r} has {len(cells)} values, but {self.names[0]!r} has "
                f"{self.length}. Give every column one value a row",
                _NONE_FOR_MISSING,
                ".",
            )
        return cells

    def by_position(self, names: Sequence[str]) -> "Table":
        """With a tree's feature names, if it has no names of its own and the tree has an order."""
        if self.named or not names:
            return self
        if len(self.names) != len(names):
            raise ValueError(
                f"The rows have {len(self.names)} columns, but the tree was grown on "
                f"{len(names)}. Give all its features in order, or a table with column names."
            )
        return attrs.evolve(self, names=tuple(names), named=True)

    def take(self, rows: Array) -> "Table":
        """The table of the rows at some positions."""
        return Table(
            self.names, len(rows), lambda at: taken(self.cells(self.names[at]), rows), self.named
        )


def as_names(names: Any) -> tuple[str, ...]:
    """Column names as text, from one name or several."""
    if names is None or (type(names) is tuple and not names):
        return ()
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(map(str, names)) if several else (str(names),)


def no_such_column(name: str, names: Collection[str], *use: str | Option | Wording) -> InputError:
    """The error for a column that is not there, with the nearest name."""
    folded = {other.casefold(): other for other in names}
    close = [folded[match] for match in get_close_matches(name.casefold(), folded, n=1)]
    listed = ", ".join(map(repr, list(names)[:20])) + ", ..." * (len(names) > 20)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return InputError(f"There is no column {name!r} ", *use, f". {hint}The columns are: {listed}.")


def made_up_names(width: int) -> tuple[str, ...]:
    """The names of columns that came without any."""
    return tuple(f"x{position}" for position in range(width))


def _of_array(array: Any) -> Table:
    if array.dtype.names:
        return _of_columns(array, array.dtype.names, len(array))
    if array.ndim != 2:
        if array.ndim == 1 and (array.dtype == object or not len(array)):
            return _of_rows(array.tolist())
        raise ValueError(
            f"A table of rows and columns is needed, but this array has shape {array.shape}. "
            "Use X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one row."
        )

    def read(position: int) -> Any:
        column = array[:, position]
        if column.dtype.kind in "US":  # NumPy turns numbers into text when they sit beside text
            with suppress(ValueError):
                return column.astype(np.float64)
        return column

    return Table(made_up_names(array.shape[1]), len(array), read, named=False)


def _of_columns(source: Any, keys: Iterable[Any], length: int) -> Table:
    keys = list(keys)
    return Table(tuple(map(str, keys)), length, lambda position: source[keys[position]])


def _of_mapping(source: Mapping[Any, Any]) -> Table:
    if not source:
        return _of_rows([])
    key, first = next(iter(source.items()))
    if not isinstance(first, Sized) or isinstance(first, str | Mapping):
        source = {**source, key: cells_of(first, str(key))}
    return _of_columns(source, source, len(source[key]))


def _of_sequences(rows: Sequence[Any], names: Sequence[str] | None = None) -> Table:
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        at = next(index for index, row in enumerate(rows) if len(row) != width)
        raise InputError(
            f"Row {at} has {len(rows[at])} values, but row 0 has {width}. "
            "Give every row the same columns",
            _NONE_FOR_MISSING,
            ".",
        )
    flat = cache(lambda: list(chain.from_iterable(rows)))
    shown = made_up_names(width) if names is None else tuple(names)
    return Table(shown, len(rows), lambda j: flat()[j::width], named=names is not None)


def _of_fields(rows: Sequence[Any], keys: Sequence[Any], getter: Callable[[Any], Any]) -> Table:
    def read(position: int) -> list[Any]:
        try:
            return list(map(getter(keys[position]), rows))
        except (KeyError, AttributeError, TypeError):
            key = keys[position]
            has = (key in row if isinstance(row, Mapping) else hasattr(row, key) for row in rows)
            at = next((index for index, found in enumerate(has) if not found), None)
            if at is None:
                raise TypeError("The rows are of different types. Use one for all.") from None
            raise ValueError(
                f"Row {at} has no {key!r}, which other rows have. Give None if it is missing."
            ) from None

    return Table(tuple(map(str, keys)), len(rows), read)


def field_names(row: Any) -> Sequence[str]:
    """The fields of an attrs instance, a dataclass or a named tuple; none for anything else."""
    if attrs.has(type(row)):
        return [field.name for field in attrs.fields(type(row))]
    if dataclasses.is_dataclass(row):
        return [field.name for field in dataclasses.fields(row)]
    return getattr(row, "_fields", ())


def _of_rows(rows: Sequence[Any]) -> Table:
    if not rows:
        return Table((), 0, [].__getitem__)
    first = rows[0]
    if isinstance(first, Record):
        return _of_rows([row.features if isinstance(row, Record) else row for row in rows])
    if isinstance(first, Mapping):
        if values := aligned_values(rows):
            return _of_sequences(values, tuple(first))
        same = set(map(len, rows)) == {len(first)}
        return _of_fields(rows, list(first if same else dict.fromkeys(chain(*rows))), itemgetter)
    if names := field_names(first):
        return _of_fields(rows, names, attrgetter)
    if all(hasattr(kind, "keys") for kind in set(map(type, rows))):  # a Series, a database's row
        return _of_rows([dict(row) for row in rows])
    if all(issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, rows))):
        return _of_sequences(rows)
    raise TypeError(
        f"A row must be a dict, a list, a named tuple, a dataclass or an attrs instance, not "
        f"{first!r}. Put a single row in a list: [row]."
    )


def _of_frame(source: Any) -> Table | None:
    """A data frame of any library that narwhals knows, or that can hand over Arrow data."""
    import narwhals as nw

    try:
        frame = narwhals_view(source)
    except nw.exceptions.DuplicateError as error:
        counts = " ".join(str(error).split())
        raise ValueError(f"Columns share a name, so rename all but one. {counts}.") from None
    if isinstance(frame, nw.DataFrame):
        keys = frame.columns
        return Table(tuple(map(str, keys)), len(frame), lambda at: frame.get_column(keys[at]))
    if isinstance(frame, nw.Series):
        raise TypeError("A table is needed, not one Series. Pass a data frame instead.")
    if isinstance(frame, nw.LazyFrame) and not frame.implementation.is_duckdb():
        raise TypeError("This table is lazy. Pass table.collect() instead.")
    if hasattr(source, "__arrow_c_stream__"):
        import pyarrow as pa

        return _of_frame(pa.table(source))
    return None


def table_of(source: Any) -> Table:
    """A data frame, a dict of columns, a 2-D array, or rows. Of Records it shows the features."""
    if isinstance(source, Table):
        return source
    if isinstance(source, np.ndarray):
        return _of_array(source)
    if hasattr(source, "nnz"):
        raise TypeError("Sparse matrices are not supported. Pass X.toarray() instead.")
    if isinstance(source, Mapping):
        return _of_mapping(source)
    if isinstance(source, str | bytes | os.PathLike):
        raise TypeError(f"A table is needed, not the text {source!r}. Use dt.read_csv for a file.")
    if isinstance(source, list | tuple):
        return _of_rows(source)
    if hasattr(type(source), "compute"):  # narwhals does not know all of Dask's collections
        raise TypeError("This table is lazy. Pass table.compute() instead.")
    if (table := _of_frame(source)) is not None:
        return table
    if hasattr(source, "__array__"):
        return _of_array(np.asarray(source))
    if isinstance(source, Iterable):
        return _of_rows(list(source))
    raise TypeError(
        f"A {type(source).__name__} is not a table. "
        "Pass a data frame, a dict of columns, a 2-D array or a list of rows."
    )

"""A column from any library, reduced to one of two forms: a NumPy array, or coded labels."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from datetime import datetime
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.precision import as_written, is_narrow
from dtree_fp.records.reading import as_datetime, plain
from dtree_fp.records.schema import MISSING, in_class_order

if TYPE_CHECKING:
    import narwhals as nw

EXACT = 2**53  # floats hold every whole number up to here
_FEW = 512  # up to this many values, a dict beats NumPy's set-up cost


@attrs.frozen(eq=False)
class Labels:
    """Positions in `levels`, or MISSING.

    `declared` is what the source said of them: "labels" if only that they are not amounts,
    "category" if it also listed them in an order of its choice, "ordered" if that order ranks them.
    """

    codes: Array
    levels: tuple[Hashable, ...]
    declared: Literal["labels", "category", "ordered"] | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def spread(self, per_level: Iterable[Any], missing: Any, dtype: Any) -> Array:
        """One entry for each row, from one for each level."""
        return np.fromiter([*per_level, missing], dtype).take(self.codes)  # MISSING is -1

    def renamed(self, names: Iterable[Hashable]) -> "Labels":
        """With a new name for each level: equal names merge, and None is missing."""
        names = list(names)
        levels = tuple(name for name in dict.fromkeys(names) if name is not None)
        if len(levels) == len(names):
            return Labels(self.codes, levels, self.declared)
        position = {name: code for code, name in enumerate(levels)}
        codes = self.spread((position.get(name, MISSING) for name in names), MISSING, np.int32)
        return Labels(codes, levels, self.declared)

    def as_they_appear(self) -> "Labels":
        """With only the levels that occur, in order of first appearance."""
        return self.with_only(_first_appearances(self.codes, len(self.levels)))

    def in_class_order(self) -> "Labels":
        """With the levels sorted, if all are numbers or booleans."""
        levels = in_class_order(self.levels)
        if levels == self.levels:
            return self
        position = {level: code for code, level in enumerate(self.levels)}
        return self.with_only(np.array([position[level] for level in levels]))

    def with_only(self, order: Array) -> "Labels":
        """With the levels at these positions, in this order."""
        moved = np.full(len(self.levels) + 1, MISSING, np.int32)
        moved[order] = np.arange(len(order))
        levels = tuple(map(self.levels.__getitem__, order.tolist()))
        return Labels(moved.take(self.codes), levels, self.declared)


# An array here is 1-D, holds numbers, booleans or datetime64, and may be the caller's own memory.
Cells: TypeAlias = Array | Labels


def _first_appearances(codes: Array, count: int) -> Array:
    first = np.full(count + 1, len(codes))
    for part in (codes[:_FEW], codes):  # most columns show all their levels early
        np.minimum.at(first, part, np.arange(len(part)))
        seen = np.flatnonzero(first[:count] < len(codes))
        if len(seen) == count:
            break
    return seen[np.argsort(first[seen])]


def _level(value: Any) -> Hashable:
    value = plain(value)
    return as_datetime(value) if isinstance(value, datetime) else value


def _code_objects(values: Sequence[Any]) -> Labels:
    position = {value: code for code, value in enumerate(dict.fromkeys(values))}
    codes = np.fromiter(map(position.__getitem__, values), np.int32, len(values))
    return Labels(codes, tuple(position)).renamed(map(_level, position))


def _code_span(values: Array) -> Labels | None:
    """Whole numbers or booleans as positions in their range, if that is short."""
    if values.dtype.kind not in "iub" or not len(values):
        return None
    low, high = values.item(values.argmin()), values.item(values.argmax())  # quicker than min
    if high - low >= len(values) or high >= EXACT:
        return None
    span = (False, True)[low : high + 1] if values.dtype.kind == "b" else range(low, high + 1)
    return Labels(np.subtract(values, low, dtype=np.intp), tuple(span))


def _code_array(values: Array) -> Labels:
    if len(values) <= _FEW and values.dtype.kind != "M":
        return _code_objects((as_written(values) if is_narrow(values) else values).tolist())
    if spanned := _code_span(values):
        return spanned.as_they_appear()
    # Looking values up among those of a sample is much cheaper than sorting them all.
    levels = np.unique(values[:: len(values) // _FEW + 1])
    codes = np.searchsorted(levels[:-1], values)
    others = np.flatnonzero(levels.take(codes) != values)
    more, positions = np.unique(values[others], return_inverse=True)
    codes[others] = positions + len(levels)
    found = tuple(map(_level, np.concatenate([levels, more])))
    return Labels(codes, found).renamed(found).as_they_appear()


def _code_numbers(values: Array) -> Labels:
    """With the levels in ascending order."""
    ascending = np.sort(values)
    if ascending[-1] != ascending[-1]:  # some are missing
        return _code_array(values).in_class_order()
    is_new = np.empty(len(values), bool)
    is_new[0], is_new[1:] = True, ascending[1:] != ascending[:-1]
    levels = ascending[is_new]
    written = as_written(levels) if is_narrow(levels) else levels
    return Labels(levels.searchsorted(values), tuple(written.tolist()))


def as_labels(cells: Cells) -> Labels:
    """Any cells as labels; an array's levels come in order of first appearance."""
    return cells if isinstance(cells, Labels) else _code_array(cells)


def as_classes(cells: Cells) -> Labels:
    """Any cells as classes: in their declared order, or sorted, or else as they appear."""
    if isinstance(cells, Labels):
        if cells.declared in ("category", "ordered"):
            return cells
        return (cells.as_they_appear() if cells.declared else cells).in_class_order()
    if spanned := _code_span(cells):
        if len(spanned.levels) <= 2:  # both ends of a range occur
            return spanned
        present = np.bincount(spanned.codes).nonzero()[0]
        return spanned if len(present) == len(spanned.levels) else spanned.with_only(present)
    if cells.dtype.kind in "fiu" and len(cells):
        return _code_numbers(cells)
    return _code_array(cells).in_class_order()


def taken(cells: Cells, rows: Array) -> Cells:
    """Some rows' cells, as if the others had never been there."""
    if not isinstance(cells, Labels):
        return cells.take(rows)
    some = attrs.evolve(cells, codes=cells.codes.take(rows))
    return some if cells.declared else some.as_they_appear()


def _from_objects(values: Sequence[Any], name: str) -> Cells:
    types = set(map(type, values))
    if types == {np.float32}:
        return np.array(values, np.float32)
    if np.float32 in types or np.float16 in types:
        return _from_objects([plain(value) for value in values], name)
    if all(t in (int, float, NoneType) or issubclass(t, np.floating) for t in types):
        try:
            numbers = np.fromiter(values, np.int64 if types == {int} else np.float64, len(values))
            if types == {int} or int not in types or not (np.abs(numbers) >= EXACT).any():
                return numbers
        except OverflowError:
            pass  # as labels, huge whole numbers stay exact
    try:
        return _code_objects(values)
    except (TypeError, ValueError):
        odd = sorted(t.__name__ for t in types if not issubclass(t, Hashable)) or ["nested"]
        raise TypeError(
            f"Column {name!r} holds {odd[0]} values. A cell must be one number, label or date: "
            "spread them over several columns, or leave this one out."
        ) from None


def _from_numpy(values: Array, name: str) -> Cells:
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(
            f"Column {name!r} has shape {values.shape}. Give a 1-D array, with one value a row."
        )
    kind = values.dtype.kind
    if isinstance(values, np.ma.MaskedArray) and kind == "f":
        return np.asarray(np.ma.filled(values, np.nan))
    if kind in "OT" or isinstance(values, np.ma.MaskedArray):
        return _from_objects(values.tolist(), name)
    if kind in "US":
        return _code_array(values.astype(str, copy=False))
    if kind not in "fiubM":
        raise TypeError(
            f"Column {name!r} holds {values.dtype} values, which a tree cannot split. "
            "Turn them into real numbers, or leave the column out."
        )
    return values


def arrow_numbers(array: Any, dtype: Any, gap: Any = None) -> Array:
    """An Arrow array as `dtype`, with NaN, MISSING or `gap` for null.

    Its own `to_numpy` would load pandas.
    """
    if not len(array):
        return np.empty(0, dtype)
    known, data = array.buffers()
    start, stop = array.offset, array.offset + len(array)
    values = np.frombuffer(data, dtype, stop)[start:]
    if not array.null_count:
        return values
    if gap is None:
        gap = np.nan if values.dtype.kind == "f" else MISSING
    bits = np.unpackbits(np.frombuffer(known, np.uint8), count=stop, bitorder="little")[start:]
    return np.where(bits.view(bool), values, gap)


def _arrow_amounts(array: Any) -> Array | None:
    """An Arrow array of numbers or times in NumPy's types, if they can hold it exactly."""
    import pyarrow as pa

    kind = array.type
    if pa.types.is_date(kind):
        days = arrow_numbers(array.cast(pa.date32()).cast(pa.int32()).cast(pa.float64()), float)
        return days.astype("datetime64[D]")
    if pa.types.is_timestamp(kind):
        return arrow_numbers(array, f"datetime64[{kind.unit}]", np.datetime64("NaT", kind.unit))
    if pa.types.is_duration(kind):
        return arrow_numbers(array, f"timedelta64[{kind.unit}]", np.timedelta64("NaT", kind.unit))
    if pa.types.is_floating(kind):
        return arrow_numbers(array, f"float{kind.bit_width}")
    if pa.types.is_integer(kind):
        values = arrow_numbers(array, str(kind), np.nan)
        return None if array.null_count and (np.abs(values) >= EXACT).any() else values
    return None


def _from_arrow(column: Any, name: str) -> Cells:
    import pyarrow as pa

    kind, types = column.type, pa.types
    is_opaque = isinstance(kind, pa.BaseExtensionType) or types.is_nested(kind)
    if is_opaque or types.is_null(kind) or types.is_decimal(kind):
        return _from_objects(column.to_pylist(), name)
    if types.is_integer(kind) or types.is_floating(kind) or types.is_temporal(kind):
        column = _in_one_piece(column)
        if (amounts := _arrow_amounts(column)) is not None:
            return _from_numpy(amounts, name)
    coded = _in_one_piece(column if types.is_dictionary(kind) else column.dictionary_encode())
    found = coded.dictionary
    levels = tuple(map(_level, found if types.is_floating(found.type) else found.to_pylist()))
    labels = Labels(arrow_numbers(coded.indices.cast("int32"), np.int32), levels).renamed(levels)
    if types.is_dictionary(kind):
        return attrs.evolve(labels, declared="ordered" if kind.ordered else "labels")
    return labels


def _in_one_piece(column: Any) -> Any:
    import pyarrow as pa

    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _from_pandas(series: "nw.Series[Any]", name: str) -> Cells:
    """pandas has types that Arrow lacks, and holds the commonest in NumPy's arrays already."""
    import pandas as pd

    column = series.to_native()
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype) or (isinstance(dtype, np.dtype) and dtype.kind != "O"):
        return _from_numpy(column.to_numpy(), name)
    if isinstance(dtype, pd.CategoricalDtype):
        levels = tuple(map(_level, dtype.categories.array))
        return Labels(column.array.codes, levels, "ordered" if dtype.ordered else "category")
    if isinstance(dtype, pd.ArrowDtype) or dtype.kind in "iufM":
        return _from_arrow(series.to_arrow(), name)
    # Unhashable cells, or none: the general route has the answer for both.
    with suppress(TypeError, IndexError):
        if dtype.name != "object" or isinstance(column.array[0], str):
            codes, found = column.factorize()
            levels = tuple(map(_level, found.tolist()))
            return Labels(codes, levels).renamed(levels)
    return _from_objects(column.tolist(), name)


def _from_series(series: "nw.Series[Any]", name: str) -> Cells:
    import narwhals as nw

    if series.implementation.is_pandas():
        return _from_pandas(series, name)
    if series.implementation.is_pyarrow():
        return _from_arrow(series.to_native(), name)
    if series.dtype in (nw.Object, nw.Int128, nw.UInt128):  # Arrow has no such types
        return _from_objects(series.to_list(), name)
    cells = _from_arrow(series.to_arrow(), name)
    if isinstance(cells, Labels) and series.dtype == nw.Enum:  # older polars does not tell Arrow
        return attrs.evolve(cells, declared="ordered")
    return cells


def narwhals_view(source: Any) -> Any:
    """A data frame or a column of any library as narwhals shows it, and anything else as it is."""
    import narwhals as nw

    # narwhals knows only the main column type of each library. These look-ups import nothing.
    pd, pa = nw.dependencies.get_pandas(), nw.dependencies.get_pyarrow()
    if pd and isinstance(source, pd.Index | pd.api.extensions.ExtensionArray):
        source = pd.Series(source.to_flat_index() if isinstance(source, pd.MultiIndex) else source)
    elif pa and isinstance(source, pa.Array):
        source = pa.chunked_array([source])
    return nw.from_native(source, allow_series=True, pass_through=True)


def cells_of(column: Any, name: str) -> Cells:
    """A list, an array, or a column of a data frame, taken by position."""
    if isinstance(column, Labels):
        return column
    if isinstance(column, np.ndarray):
        return _from_numpy(np.asarray(column) if isinstance(column, np.matrix) else column, name)
    if isinstance(column, list | tuple | range):
        return _from_objects(column, name)
    import narwhals as nw

    if isinstance(series := narwhals_view(column), nw.Series):
        return _from_series(series, name)
    if hasattr(column, "__array__") and isinstance(column, Collection):
        return _from_numpy(np.asarray(column), name)
    if isinstance(column, str | bytes | Mapping | Set) or not isinstance(column, Iterable):
        raise TypeError(
            f"Column {name!r} must be a list or an array, with one value a row, not a "
            f"{type(column).__name__}. Put a single row in a list: [row]."
        )
    return _from_objects(list(column), name)

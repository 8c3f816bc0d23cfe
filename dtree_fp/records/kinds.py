"""Deciding what a column is, and moving between its values and the array that holds them."""

from collections.abc import Hashable, Iterable
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp._support.errors import InputError, Option, Wording
from dtree_fp.records.cells import EXACT, Cells, Labels, as_classes, as_labels, cells_of
from dtree_fp.records.precision import as_written
from dtree_fp.records.schema import MAX_CLASSES, MISSING, Column

Encoded: TypeAlias = tuple[Column, Array]  # the array is new, never the caller's

_DECLARED: dict[str, Any] = {"category": "labels", "ordered": "ordered"}
_UNITS = {"date": "datetime64[D]", "datetime": "datetime64[us]"}


def is_number(value: Any) -> bool:
    """Whether a value is a quantity; booleans are labels."""
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)


def check_exact(values: Iterable[Any], name: str) -> None:
    """Refuse whole numbers that floats would merge."""
    for value in values:
        if isinstance(value, int) and abs(value) > EXACT:
            raise InputError(
                f"Column {name!r} holds {value}, and whole numbers beyond 2**53 cannot be told "
                "apart as floats. Subtract an offset, or list it in ",
                Option("categorical"),
                " or ",
                Option("ignore"),
                ".",
            )


def check_exact_array(values: Array, name: str) -> None:
    if values.dtype.kind in "iu" and values.itemsize == 8 and values.size:
        check_exact((int(values.min()), int(values.max())), name)


def as_floats(values: Array) -> Array:
    """Numbers as they are held: float32 as it is, and all else as float64. It may not be a copy."""
    if values.dtype.kind == "f" and values.itemsize == 4:
        return values.astype(np.float32, copy=False)
    return as_written(values)


def moments_as_floats(values: Array, kind: str) -> Array:
    """datetime64 values in the unit of a "date" or "datetime" column."""
    elapsed = values.astype("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(elapsed / np.timedelta64(1, "D" if kind == "date" else "us"))


def _coded(name: str, labels: Labels) -> Encoded:
    if labels.declared == "ordered":
        return Column(name, "ordered", labels.levels), labels.codes.astype(np.int32)
    if labels.declared:
        labels = labels.as_they_appear()
    return Column(name, "category", labels.levels), labels.codes.astype(np.int32)


def _own(values: Array, given: Array) -> Array:
    return values.copy() if values is given else values


def _infer(name: str, cells: Cells) -> Encoded:
    if not isinstance(cells, Labels):
        if cells.dtype.kind == "b":
            return _coded(name, as_labels(cells))
        if cells.dtype.kind != "M":
            check_exact_array(cells, name)
            return Column(name), _own(as_floats(cells), cells)
        column = Column(name, "date" if np.datetime_data(cells.dtype)[0] in "YMWD" else "datetime")
        return column, moments_as_floats(cells, column.kind)
    levels = cells.levels
    if cells.declared:
        return _coded(name, cells)
    if all(map(is_number, levels)):
        check_exact(levels, name)
        column = Column(name)
    elif all(isinstance(level, date) for level in levels):
        column = Column(name, "datetime" if datetime in map(type, levels) else "date")
    elif all(isinstance(level, timedelta) for level in levels):
        raise TypeError(f"Column {name!r} holds durations. Turn them into a number of seconds.")
    else:
        return _coded(name, cells)
    return column, cells.spread(map(column.to_number, levels), np.nan, np.float64)


def _within(like: Column | None, cells: Cells) -> Encoded | None:
    """Cells under a coded column that they had before, if it has a level for every one."""
    if like is None or not like.is_coded:
        return None
    if isinstance(cells, Labels) and cells.declared:
        if like.kind != ("ordered" if cells.declared == "ordered" else "category"):
            return None
        if cells.declared == "ordered" and cells.levels != like.levels:
            return None
    labels = as_labels(cells)
    position = {level: code for code, level in enumerate(like.levels)}
    if not all(level in position for level in labels.levels):
        return None
    return like, labels.spread(map(position.get, labels.levels), MISSING, np.int32)


def widened(like: Column | None, cells: Cells) -> Column | None:
    """A coded column with any new levels added, unless the cells are of another type altogether."""
    if like is None or not like.is_coded:
        return like
    levels = as_labels(cells).levels
    if {*map(type, like.levels)}.isdisjoint(map(type, levels)):
        return like
    return attrs.evolve(like, levels=tuple(dict.fromkeys(like.levels + levels)))


def _is_whole(value: Any) -> bool:
    return isinstance(value, float) and value.is_integer() and abs(value) <= EXACT


def encode_feature(
    name: str, cells: Cells, categorical: bool = False, like: Column | None = None
) -> Encoded:
    """A feature's kind and array. `like` is what the column was before, and stays if it fits."""
    if kept := _within(like, cells):
        return kept
    if categorical:
        labels = as_labels(cells)
        if all(map(_is_whole, labels.levels)):  # a gap turns whole numbers into floats
            labels = labels.renamed(int(level) for level in labels.levels)  # type: ignore[call-overload]
        return _coded(name, labels)
    column, values = _infer(name, cells)
    if column.is_coded and not getattr(cells, "declared", None):
        _check_unmixed(column)
    if column.is_coded and not column.levels:
        return Column(name), np.full(len(values), np.nan)
    if not like or like.is_coded or column.is_coded:
        return column, values
    fits = np.isnan(values).all() or (like.kind == column.kind and _one_to_a_bin(like, values))
    return like if fits else column, values


def unbinned(column: Column) -> Column:
    """A column without the bins that it had, for values that did not come from them."""
    return attrs.evolve(column, floors=()) if column.floors else column


def _one_to_a_bin(column: Column, values: Array) -> bool:
    """Whether a column has bins, and each known value could be the one that stands for its bin."""
    if not column.floors:
        return False
    bins = np.searchsorted(column.floors, as_written(np.unique(values[~np.isnan(values)])), "right")
    return bool((np.diff(bins, prepend=0) > 0).all())


def _check_unmixed(column: Column) -> None:
    examples = dict(zip(map(type, column.levels), column.levels)).values()
    for first in (value for value in examples if is_number(value) or isinstance(value, date)):
        same = is_number if is_number(first) else lambda value: isinstance(value, date)
        other = next(value for value in examples if not same(value))
        raise InputError(
            f"Column {column.name!r} mixes values such as {first!r} with {other!r}. ",
            Wording("Use None for", "Leave a cell blank for"),
            " a missing value, or pass ",
            Option("categorical", [column.name]),
            " if they are all labels.",
        )


def encode_extra(
    name: str, cells: Cells, categorical: bool = False, like: Column | None = None
) -> Encoded:
    """As a feature, but never refused for its values: what is not a number is kept as labels."""
    try:
        return encode_feature(name, cells, categorical, like)
    except (TypeError, ValueError):
        return encode_feature(name, cells, True)


def _check_known(name: str, lacking: Array, what: str = "missing") -> None:
    if lacking.any():
        raise ValueError(
            f"The target {name!r} is {what} in {lacking.sum()} of {len(lacking)} rows, first in "
            f"row {lacking.argmax()} (counting from 0). Drop those rows, or fill them in."
        )


def _has_three_values(values: Array) -> bool:
    return len(set(values[:16].tolist())) > 2 or len(np.unique(values)) > 2


def _is_fractional(values: Array) -> bool:
    return bool(np.count_nonzero(values != np.rint(values)))


def encode_target(
    name: str, cells: Cells, categorical: bool = False, like: Column | None = None
) -> Encoded:
    """A target's kind and array: classes, whole numbers that can serve as either, or numbers."""
    if isinstance(cells, Labels):
        _check_known(name, cells.codes < 0)
        categorical = categorical or bool(cells.declared) or not all(map(is_number, cells.levels))
        if not categorical and not all(isinstance(level, int) for level in cells.levels):
            cells = _infer(name, cells)[1]
    if not isinstance(cells, Labels):
        categorical = categorical or cells.dtype.kind in "bM"
        if cells.dtype.kind in "fM" and np.count_nonzero(np.isfinite(cells)) < len(cells):
            _check_known(name, np.isnan(cells))
            _check_known(name, np.isinf(cells), "infinite")
    is_listed = isinstance(cells, Labels) and cells.declared in ("category", "ordered")
    if not is_listed and (kept := _within(like, cells)):
        return _in_class_order(*kept)
    fractional = not isinstance(cells, Labels) and cells.dtype.kind == "f" and _is_fractional(cells)
    numbers = (like and not like.is_coded) or (fractional and _has_three_values(cells))  # type: ignore[arg-type]
    if categorical or not numbers:
        labels = as_classes(cells)
        count, codes = len(labels.levels), labels.codes.astype(np.int32)
        if categorical or count == 2:
            return Column(name, "ordered" if is_listed else "category", labels.levels), codes
        if not fractional and count <= MAX_CLASSES:
            return Column(name, "whole", labels.levels), codes
    return Column(name), as_written(_infer(name, cells)[1])


def _in_class_order(target: Column, codes: Array) -> Encoded:
    if target.kind == "ordered":
        return target, codes
    labels = Labels(codes, target.levels).in_class_order()
    return attrs.evolve(target, levels=labels.levels), labels.codes


def row_numbers(given: Any, rows: int, what: str) -> Array:
    """A new array of one number for each row, such as its "weight"."""
    cells = cells_of(given, what)
    if isinstance(cells, Labels):
        for level in cells.levels:
            if not isinstance(level, Real | Decimal):
                raise ValueError(
                    f"{what.title()}s must be numbers, and {level!r} is not. Correct it."
                )
        cells = cells.spread(cells.levels, np.nan, np.float64)
    if cells.dtype.kind == "M":
        raise ValueError(f"{what.title()}s must be numbers, not dates. Choose another column.")
    if len(cells) != rows:
        raise ValueError(f"There are {len(cells)} {what}s for {rows} rows. Give one for each row.")
    return _own(as_written(cells), cells)


def encode_weights(weights: Any, count: int) -> Array:
    """Checked row weights, as a new array; all 1 for None."""
    if weights is None:
        (ones := np.empty(count)).fill(1)  # np.ones takes longer than a small table does
        return ones
    values = row_numbers(weights, count, "weight")
    bad = ~((values >= 0) & (values < np.inf))
    if bad.any():
        raise ValueError(
            f"The weight of row {bad.argmax()} (counting from 0) is {values[bad.argmax()]}. A "
            "weight cannot be negative, missing or infinite: correct it, or use 0 to skip the row."
        )
    if count and not values.any():
        raise ValueError("All weights are zero. Give at least one row a positive weight.")
    return values


def level_array(levels: tuple[Hashable, ...]) -> Array:
    """Levels as an array: of their own type if all are numbers or booleans, else of objects."""
    types = set(map(type, levels))
    if types in ({bool}, {float}) or (types == {int} and max(map(abs, levels)) < 2**63):  # type: ignore[arg-type]
        return np.array(levels)
    return np.fromiter(levels, object, len(levels))


def held_cells(column: Column, values: Array) -> Cells:
    """A dataset's array as cells again."""
    if column.is_coded:
        return Labels(values, column.levels, _DECLARED.get(column.kind))
    return values if column.kind == "number" else values.astype(_UNITS[column.kind])


def decode(column: Column, values: Array) -> Array:
    """The values that an array stands for, with NaN, NaT or None for missing."""
    cells = held_cells(column, values)
    if not isinstance(cells, Labels):
        return as_written(cells) if column.kind == "number" else cells
    gaps = (None,) if (values < 0).any() else ()
    return level_array(column.levels + gaps).take(values)


def decode_plain(column: Column, values: Array) -> list[Any]:
    """The same as a list of Python values, with None for missing."""
    decoded = decode(column, values)
    if column.kind == "number" and (gaps := np.isnan(values)).any():
        decoded = decoded.astype(object)
        decoded[gaps] = None
    return decoded.tolist()  # type: ignore[no-any-return]

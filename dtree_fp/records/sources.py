"""Datasets from tables and arrays."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

import attrs
import numpy as np

from dtree_fp._support import Array, read_only
from dtree_fp._support.errors import InputError, Option
from dtree_fp.records import kinds
from dtree_fp.records.cells import Cells, cells_of
from dtree_fp.records.counts import checked_counts
from dtree_fp.records.dataset import Dataset, as_dataset, assemble
from dtree_fp.records.precision import as_written
from dtree_fp.records.record import Record
from dtree_fp.records.schema import Column, Schema
from dtree_fp.records.tables import Table, as_names, made_up_names, no_such_column, table_of

_BLOCK = 16_384  # cells transposed at a time, so that both sides stay in cache


@attrs.frozen
class Roles:
    """What each column of a table is for."""

    features: tuple[str, ...]
    target: str
    categorical: frozenset[str]
    weight: str | None
    extra: tuple[str, ...]
    counts: str | None = None


def _if_name(option: Any) -> tuple[str, ...]:
    """The name in an option that takes either a column's name or a value for each row."""
    return (str(option),) if isinstance(option, str | int | np.integer) else ()


def assign_roles(
    names: tuple[str, ...],
    target: Any,
    ignore: Any,
    categorical: Any,
    weight: Any,
    extra: Any,
    counts: Any = None,
) -> Roles:
    """Check the options that name columns, and settle the target and the features."""
    if isinstance(target, Iterable) and not isinstance(target, str | tuple):
        raise TypeError(
            "target= takes the name of one column. For separate values use dt.from_arrays(X, y)."
        )
    given = {
        "target": () if target is None or target is ... else (str(target),),
        "ignore": as_names(ignore),
        "weight": _if_name(weight),
        "counts": _if_name(counts),
        "extra": tuple(dict.fromkeys(as_names(extra))),
        "categorical": as_names(categorical),
    }
    known, role = dict.fromkeys(names), dict[str, str]()
    for option, listed in given.items():
        for name in listed:
            if name not in known:
                raise no_such_column(name, names, "for ", Option(option))
            if option != "categorical" and role.setdefault(name, option) == "target" != option:
                raise InputError(f"{name!r} is the target, so take it out of ", Option(option), ".")
    if given["counts"] and given["counts"] == given["weight"]:
        raise InputError(
            f"{given['counts'][0]!r} would count twice. Give it as ",
            Option("counts"),
            " or as ",
            Option("weight"),
            ", not as both.",
        )
    free = [name for name in names if name not in role]
    if not (given["target"] or free):
        raise InputError(
            "No column is left to be the target. Name one with ", Option("target"), "."
        )
    chosen = given["target"][0] if given["target"] else free.pop()
    return Roles(
        features=tuple(free),
        target=chosen,
        categorical=frozenset(given["categorical"]),
        weight=next(iter(given["weight"]), None),
        extra=given["extra"],
        counts=next(iter(given["counts"]), None),
    )


def check_rows(count: int) -> None:
    """Refuse an empty table."""
    if not count:
        raise ValueError("The table has no rows. A dataset needs at least one.")


def encode_table(
    table: Table, roles: Roles, weight: Any, known: Mapping[str, Column], counts: Any = None
) -> Dataset:
    """The dataset of a table whose columns have their roles, and keep the kinds that are known.

    `weight` and `counts` are the values for each row, unless `roles` names a column for them.
    """
    check_rows(table.length)
    weight = weight if roles.weight is None else table.cells(roles.weight)
    times = _counts(table, roles, counts)
    if times is None:
        return _encoded(table, roles, weight, known)
    # A row that stands for no record must not give its column a level or a kind.
    kept = np.flatnonzero(times)
    if len(kept) < table.length:
        weight = (
            kinds.row_numbers(weight, table.length, "weight")[kept] if weight is not None else None
        )
        table = table.take(kept)
    return _encoded(table, roles, weight, known).take(np.arange(len(kept)).repeat(times[kept]))


def _counts(table: Table, roles: Roles, counts: Any) -> Array | None:
    counts = counts if roles.counts is None else table.cells(roles.counts)
    width = len(roles.features) + len(roles.extra) + 2  # with the target and the weight
    return None if counts is None else checked_counts(counts, table.length, width)


def _encoded(table: Table, roles: Roles, weight: Any, known: Mapping[str, Column]) -> Dataset:
    def encoded(encode: Callable[..., kinds.Encoded], name: str) -> kinds.Encoded:
        cells, declared = table.cells(name), name in roles.categorical
        like = None if declared else kinds.widened(known.get(name), cells)
        is_ready = table.owned and not declared and encode is kinds.encode_feature
        if is_ready and isinstance(cells, np.ndarray) and cells.dtype == np.float64:
            return Column(name), cells
        return encode(name, cells, declared, like)

    return assemble(
        [encoded(kinds.encode_feature, name) for name in roles.features],
        encoded(kinds.encode_target, roles.target),
        kinds.encode_weights(weight, table.length),
        [encoded(kinds.encode_extra, name) for name in roles.extra],
    )


def _held(data: Dataset) -> dict[str, kinds.Encoded]:
    schema = data.schema
    pairs = zip(schema.features + schema.extra, data.features + data.extras)
    held = {column.name: (column, values) for column, values in pairs}
    held.setdefault(schema.target.name, (schema.target, data.targets))
    return held


def held_table(data: Dataset) -> Table:
    """Every column of a dataset, the target last."""
    pairs = list(_held(data).values())
    return Table(tuple(c.name for c, _ in pairs), len(data), lambda j: kinds.held_cells(*pairs[j]))


def dataset(
    source: Any,
    target: Any = None,
    *,
    ignore: Any = (),
    categorical: Any = (),
    weight: Any = None,
    counts: Any = None,
    extra: Any = (),
) -> Dataset:
    """A dataset from a pandas, polars or Arrow table, a dict of columns, or rows.

    Rows can be dicts, attrs instances, dataclasses or named tuples. `target` is by default the
    last column that has no other role. `categorical` names columns whose numbers are labels,
    `weight` is a column's name or one number for each row, and `extra` names columns to carry
    along that are neither feature nor target. `counts`, a column's name or one whole number for
    each row, repeats each row that many times.

    >>> data = dt.dataset({"wood": ["oak", "elm"], "age": [80, None], "sound": ["yes", "no"]})
    >>> data[1]
    Record({'wood': 'elm', 'age': None}, 'no')
    """
    if isinstance(source, list | tuple) and source and isinstance(source[0], Record):
        source = as_dataset(source)
    if isinstance(source, Dataset):
        return _reassigned(source, target, ignore, categorical, weight, counts, extra)
    table = table_of(source)
    check_rows(table.length)
    roles = assign_roles(table.names, target, ignore, categorical, weight, extra, counts)
    return encode_table(table, roles, weight, {}, counts)


def _reassigned(
    data: Dataset, target: Any, ignore: Any, categorical: Any, weight: Any, counts: Any, extra: Any
) -> Dataset:
    """A dataset with new roles. Columns keep their kinds, and rows their weights and shares."""
    table, moved = held_table(data), {*as_names(ignore), str(target)}
    extra = [*(c.name for c in data.schema.extra if c.name not in moved), *as_names(extra)]
    roles = assign_roles(table.names, target, ignore, categorical, weight, extra, counts)
    # A feature that becomes the target, or the reverse, has its kind inferred for its new role.
    switched = {roles.target} ^ {data.schema.target.name}
    known = {name: column for name, (column, _) in _held(data).items() if name not in switched}
    new = encode_table(table, roles, data.weights if weight is None else weight, known, counts)
    shares, times = data.shares, _counts(table, roles, counts)
    return assemble(
        list(zip(new.schema.features, new.features)),
        (new.schema.target, new.targets),
        new.weights,
        list(zip(new.schema.extra, new.extras)),
        shares if shares is None or times is None else shares.repeat(times),
        origin=data.schema,
    )


@lru_cache(maxsize=16)
def _number_columns(width: int) -> tuple[Column, ...]:
    return tuple(map(Column, made_up_names(width)))


def _transposed(X: Array) -> Array:
    kinds.check_exact_array(X, "X")
    if X.dtype.kind == "f" and X.itemsize == 2:
        X = as_written(X)
    is_float32 = X.dtype.kind == "f" and X.itemsize == 4
    columns = np.empty(X.shape[::-1], np.float32 if is_float32 else np.float64)
    step = len(X) if X.flags.f_contiguous else max(_BLOCK // X.shape[1], 64)
    for start in range(0, len(X), step):
        columns[:, start : start + step] = X[start : start + step].T
    return read_only(columns)


def from_arrays(
    X: Any, y: Any, weight: Any = None, *, categorical: Any = (), counts: Any = None
) -> Dataset:
    """A dataset from `X[row, feature]` and one target for each row.

    The features are named x0, x1, ..., unless X is a table with names of its own, and the target
    is named y. `categorical` and `counts` are as in `dataset`.

    >>> dt.from_arrays([[1.5, 7], [2.5, 9]], ["low", "high"])[0]
    Record({'x0': 1.5, 'x1': 7.0}, 'low')
    """
    is_matrix = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiu" and X.size
    if is_matrix and counts is None and not as_names(categorical):
        target, targets = kinds.encode_target("y", _target_cells(y, "y", len(X)))
        schema = Schema(_number_columns(X.shape[1]), target)
        weights = kinds.encode_weights(weight, len(X))
        return Dataset.from_columns(schema, _transposed(X), targets, weights)
    features, name = table_of(X), "y"
    check_rows(features.length)
    while name in features:
        name += "_"
    cells, width = _target_cells(y, name, features.length), len(features.names)
    table = Table(
        (*features.names, name),
        features.length,
        lambda at: features.read(at) if at < width else cells,
    )
    roles = assign_roles(table.names, name, (), categorical, None, (), counts)
    return encode_table(table, roles, weight, {}, counts)


def _target_cells(y: Any, name: str, rows: int) -> Cells:
    cells = cells_of(y, name)
    if len(cells) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(cells)}. Give one target a row.")
    return cells

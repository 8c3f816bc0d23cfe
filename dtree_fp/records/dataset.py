"""A tuple of records, held as columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import escape
from itertools import chain, repeat
from operator import index
from typing import Any, NoReturn, overload

import attrs
import numpy as np
from toolz import unique

from dtree_fp._support import Array, collector_paused, make_many, read_only
from dtree_fp._support.tabular import table_html, table_text
from dtree_fp.records import kinds
from dtree_fp.records.cells import cells_of
from dtree_fp.records.dataset_table import DatasetTable
from dtree_fp.records.from_records import encode_records, partial_shares, remembered_schemas
from dtree_fp.records.kinds import Encoded
from dtree_fp.records.precision import as_written
from dtree_fp.records.record import Record, make_rows
from dtree_fp.records.schema import Column, Schema
from dtree_fp.records.tables import as_names, no_such_column

_BATCH = 4096  # records made at a time while iterating


def _locked(array: Array) -> Array:
    return read_only(array) if array.flags.writeable or array.base is None else array


class Dataset(Sequence[Record]):
    """An immutable sequence of Records that equals, hashes and adds as their tuple does.

    It is held as read-only arrays, described by `schema`: `features`, `targets`, `weights`,
    `extras`, and `shares`, which is None when every row is whole.

    >>> melons
    <Dataset: 17 rows, 6 features, target '好瓜'>
    >>> melons[:5] + tuple(melons[5:]) == melons == tuple(melons)
    True
    """

    __slots__ = (
        "__weakref__",
        "_hash",
        "extras",
        "features",
        "matrix",
        "schema",
        "shares",
        "targets",
        "weights",
    )
    _hash: int  # set when it is first asked for
    schema: Schema
    features: tuple[Array, ...]
    matrix: Array | None  # the features again, as `[feature, row]`, if they lie in one array
    targets: Array
    weights: Array
    extras: tuple[Array, ...]
    shares: Array | None

    def __new__(cls, records: Iterable[Record] = ()) -> "Dataset":
        return as_dataset(records)

    @classmethod
    def from_columns(
        cls,
        schema: Schema,
        features: Iterable[Array],
        targets: Array,
        weights: Array,
        extras: Iterable[Array] = (),
        shares: Array | None = None,
    ) -> "Dataset":
        """A dataset of arrays that are already encoded. They are locked, not checked or copied.

        >>> m = melons
        >>> dt.Dataset.from_columns(m.schema, m.features, m.targets, np.full(17, 2.0))[0].weight
        2.0
        """
        data, put = object.__new__(cls), object.__setattr__
        put(data, "schema", schema)
        is_matrix = isinstance(features, np.ndarray) and features.ndim == 2
        matrix = _locked(np.asarray(features)) if is_matrix else None
        put(data, "matrix", matrix)
        put(data, "features", tuple(map(_locked, features) if matrix is None else matrix))
        put(data, "targets", _locked(targets))
        put(data, "weights", _locked(weights))
        put(data, "extras", tuple(map(_locked, extras)))
        put(data, "shares", None if shares is None else _locked(shares))
        return data

    def column(self, name: str) -> Array:
        """The values of a feature, an extra column or the target.

        >>> penguins.column("sex")[:4]
        array(['male', 'female', 'female', None], dtype=object)
        """
        features, extras = self._by_name()
        found = {self.schema.target.name: (self.schema.target, self.targets), **extras, **features}
        if str(name) not in found:
            raise no_such_column(str(name), found, "in this dataset")
        return kinds.decode(*found[str(name)])

    def take(self, indices: Any) -> "Dataset":
        """The rows at some positions, or where a boolean mask is true.

        >>> melons.take([0, -1]).column("好瓜")
        array(['是', '否'], dtype=object)
        """
        rows = np.asarray(indices if hasattr(indices, "__array__") else list(indices))
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iub"):
            raise TypeError("take needs a flat list of whole row numbers, or a boolean mask.")
        if rows.dtype.kind == "b":
            if len(rows) != len(self):
                raise IndexError(f"The mask has {len(rows)} entries for {len(self)} rows.")
            rows = np.flatnonzero(rows)
        rows = rows.astype(np.intp, copy=False)
        return self._mapped(lambda values: values.take(rows, axis=-1))

    def filter(self, predicate: Callable[[Record], object]) -> "Dataset":
        """The records for which `predicate` is true.

        >>> len(melons.filter(lambda melon: melon.features["纹理"] == "清晰"))
        9
        """
        return self.take(np.fromiter(map(bool, map(predicate, self)), bool, len(self)))

    def select(self, names: Iterable[str] | str) -> "Dataset":
        """With only the named features, in the order given.

        >>> melons.select(["触感", "色泽"])[0]
        Record({'触感': '硬滑', '色泽': '青绿'}, '是')
        """
        features, extras = self._by_name()
        wanted = tuple(unique(as_names(names)))
        for name in wanted:
            if name not in features:
                raise no_such_column(name, features, "among the features")
        return self._rebuilt(map(features.__getitem__, wanted), extras.values())

    def with_columns(
        self, columns: Mapping[str, Any], *, extra: bool = False, categorical: Any = ()
    ) -> "Dataset":
        """With columns replaced by name. New names become features, or extras if `extra`.

        A replaced target has its kind inferred afresh. Any other coded column keeps its kind and
        levels if they cover the new values.

        >>> heavy = penguins.with_columns({"heavy": penguins.column("body_mass_g") > 3760})
        >>> heavy.schema.features[-1]
        Column(name='heavy', kind='category', levels=(False, True))
        """
        features, extras = self._by_name()
        target, declared = (self.schema.target, self.targets), as_names(categorical)
        given = {str(name): values for name, values in columns.items()}
        for name in declared:
            if name not in given:
                raise no_such_column(name, given, "for categorical=")
        for name, values in given.items():
            cells = cells_of(values, name)
            if len(cells) != len(self):
                raise ValueError(
                    f"Column {name!r} has {len(cells)} values for {len(self)} rows. "
                    "Give one for each row."
                )
            if name == target[0].name and name not in features and name not in extras:
                target = kinds.encode_target(name, cells, name in declared)
                continue
            is_extra = name in extras or (extra and name not in features)
            group = extras if is_extra else features
            encode = kinds.encode_extra if is_extra else kinds.encode_feature
            like, old = group.get(name, (None, np.empty(0)))
            column, new = encode(name, cells, name in declared, like)
            if column.floors and not (np.isin(as_written(new), old) | np.isnan(new)).all():
                column = kinds.unbinned(column)
            group[name] = column, new
        return self._rebuilt(features.values(), extras.values(), target)

    def with_weights(self, weights: Any) -> "Dataset":
        """With a new weight for each row; None makes them all 1.

        >>> melons.with_weights(range(17))[3].weight
        3.0
        """
        checked = kinds.encode_weights(weights, len(self))
        return self.from_columns(
            self.schema, self.features, self.targets, checked, self.extras, self.shares
        )

    def to_frame(self, library: Any = "pandas") -> Any:
        """The rows as a data frame of "pandas", "polars" or "pyarrow".

        It has the features, the extra columns, "weight" unless every weight is 1, and the target.

        >>> melons.select("色泽")[:2].to_frame("pyarrow").to_pydict()
        {'色泽': ['青绿', '乌黑'], '好瓜': ['是', '是']}
        """
        return self._table().to_frame(library)

    def _table(self) -> DatasetTable:
        features, extras = self._by_name()
        columns = features | extras
        added = [(Column("weight"), self.weights)] if (self.weights != 1).any() else []
        for column, values in [*added, (self.schema.target, self.targets)]:
            name = column.name
            while name in columns or (name == self.schema.target.name and values is self.weights):
                name += "_"
            columns[name] = attrs.evolve(column, name=name), values
        return DatasetTable(list(columns.values()))

    def _by_name(self) -> tuple[dict[str, Encoded], dict[str, Encoded]]:
        return (
            {c.name: (c, values) for c, values in zip(self.schema.features, self.features)},
            {c.name: (c, values) for c, values in zip(self.schema.extra, self.extras)},
        )

    def _rebuilt(
        self, features: Iterable[Encoded], extras: Iterable[Encoded], target: Encoded | None = None
    ) -> "Dataset":
        target = target or (self.schema.target, self.targets)
        return assemble(
            list(features), target, self.weights, list(extras), self.shares, self.schema
        )

    def _mapped(self, change: Callable[[Array], Array]) -> "Dataset":
        """`change` works along the last axis."""
        return self.from_columns(
            self.schema,
            map(change, self.features) if self.matrix is None else change(self.matrix),
            change(self.targets),
            change(self.weights),
            map(change, self.extras),
            None if self.shares is None else change(self.shares),
        )

    def _records(self, start: int, stop: int) -> list[Record]:
        def rows(columns: tuple[Column, ...], arrays: tuple[Array, ...]) -> Iterable[Any]:
            values = [kinds.decode_plain(c, a[start:stop]) for c, a in zip(columns, arrays)]
            return make_rows([column.name for column in columns], values)

        weights = self.weights[start:stop].tolist()
        with collector_paused():
            return make_many(
                Record,
                len(weights),
                features=rows(self.schema.features, self.features),
                target=kinds.decode_plain(self.schema.target, self.targets[start:stop]),
                weight=weights,
                extra=rows(self.schema.extra, self.extras),
                share=repeat(1.0) if self.shares is None else self.shares[start:stop].tolist(),
                schema=repeat(self.schema),
            )

    def __len__(self) -> int:
        return len(self.targets)

    @overload
    def __getitem__(self, at: int) -> Record: ...
    @overload
    def __getitem__(self, at: slice) -> "Dataset": ...
    def __getitem__(self, at: int | slice) -> "Record | Dataset":
        if isinstance(at, slice):
            return self._mapped(lambda values: np.ascontiguousarray(values[..., at]))
        try:
            row = range(len(self))[index(at)]
        except TypeError:
            raise TypeError(
                "A Dataset is indexed by a row number or a slice. "
                "Use .column(name) for a column, and .take(indices) for several rows."
            ) from None
        except IndexError:
            raise IndexError(f"There is no row {at} among {len(self)} rows.") from None
        return self._records(row, row + 1)[0]

    def __iter__(self) -> Iterator[Record]:
        starts = range(0, len(self), _BATCH)
        return chain.from_iterable(self._records(start, start + _BATCH) for start in starts)

    def __reversed__(self) -> Iterator[Record]:
        return iter(self[::-1])

    def __add__(self, other: "Dataset | tuple[Record, ...]") -> "Dataset":
        return _joined(self, other) if isinstance(other, Dataset | tuple) else NotImplemented

    def __radd__(self, other: tuple[Record, ...]) -> "Dataset":
        return _joined(other, self) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, times: int) -> "Dataset":
        return self._mapped(lambda values: np.tile(values, max(index(times), 0)))

    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Dataset | tuple):
            return NotImplemented
        if isinstance(other, Dataset) and self.schema == other.schema:
            pairs = _paired_arrays(self, other)
            return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)
        return len(self) == len(other) and all(a == b for a, b in zip(self, other))

    def __hash__(self) -> int:
        if not hasattr(self, "_hash"):
            object.__setattr__(self, "_hash", hash(tuple(self)))
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self.schema, self.features, self.targets, self.weights, self.extras, self.shares
        return Dataset.from_columns, parts

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise attrs.exceptions.FrozenInstanceError

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        sizes = {"row": len(self), "feature": len(self.features)}
        counts = ", ".join(f"{count:,} {what}{'s' * (count != 1)}" for what, count in sizes.items())
        return f"<Dataset: {counts}, target {self.schema.target.name!r}>"

    def __str__(self) -> str:
        return f"{self!r}\n{table_text(self._table().in_short())}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>\n{table_html(self._table().in_short())}"


def _arrays(data: Dataset) -> tuple[Array, ...]:
    shares = np.ones(len(data)) if data.shares is None else data.shares
    return *data.features, data.targets, data.weights, shares, *data.extras


def _paired_arrays(first: Dataset, second: Dataset) -> Iterator[tuple[Array, Array]]:
    """The arrays of two datasets of one schema, each pair in one precision."""
    for one, two in zip(_arrays(first), _arrays(second)):
        yield (one, two) if one.dtype == two.dtype else (as_written(one), as_written(two))


def _joined(*parts: Dataset | tuple[Record, ...]) -> Dataset:
    first, second = parts
    if not (first and second):
        return as_dataset(first or second or next(p for p in parts if isinstance(p, Dataset)))
    if isinstance(first, Dataset) and isinstance(second, Dataset) and first.schema == second.schema:
        arrays = [np.concatenate(pair) for pair in _paired_arrays(first, second)]
        width = len(first.features)
        targets, weights, shares, *extras = arrays[width:]
        return Dataset.from_columns(
            first.schema, arrays[:width], targets, weights, extras, partial_shares(shares)
        )
    return as_dataset((*first, *second))


def assemble(
    features: Sequence[Encoded],
    target: Encoded,
    weights: Array,
    extras: Sequence[Encoded] = (),
    shares: Array | None = None,
    origin: Schema | None = None,
) -> Dataset:
    """A dataset of encoded columns, which keeps the notation and class weights of its `origin`."""
    schema = Schema(tuple(c for c, _ in features), target[0], tuple(c for c, _ in extras))
    if origin:
        schema = attrs.evolve(schema, notation=origin.notation)
    if origin and origin.class_weight and origin.target.name == schema.target.name:
        factors = dict(zip(origin.classes, origin.class_weight))
        if not factors.keys().isdisjoint(schema.classes):
            kept = tuple(factors.get(label, 1.0) for label in schema.classes)
            schema = attrs.evolve(schema, class_weight=kept)
    return Dataset.from_columns(
        schema, (a for _, a in features), target[1], weights, (a for _, a in extras), shares
    )


def as_dataset(data: Iterable[Record]) -> Dataset:
    """A Dataset as it is, or the Dataset of some Records.

    >>> as_dataset(tuple(melons)[:3]).schema == melons.schema
    True
    """
    if isinstance(data, Dataset):
        return data
    records = tuple(data) if isinstance(data, list | tuple | Iterator) else (data,)
    if not all(issubclass(kind, Record) for kind in set(map(type, records))):
        raise TypeError(
            f"This {type(data).__name__} is not a Dataset or a tuple of Records. Make one with "
            "dt.dataset(table, target=...), dt.from_arrays(X, y) or dt.read(path)."
        )
    return assemble(*encode_records(records), origin=next(iter(remembered_schemas(records)), None))

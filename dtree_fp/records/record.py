"""One row of a table, as an immutable value."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from operator import attrgetter
from typing import Any

import attrs

from dtree_fp._support import make_many
from dtree_fp.records.reading import plain
from dtree_fp.records.schema import Schema


@lru_cache(maxsize=64)
def _positions(names: tuple[str, ...]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}


@attrs.frozen(eq=False, repr=False, weakref_slot=False)
class Row(Mapping[str, Any]):
    """A read-only, hashable mapping. The rows of one table share their keys."""

    _positions: dict[str, int]
    _values: tuple[Any, ...]

    def __getitem__(self, name: str) -> Any:
        return self._values[self._positions[name]]

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Row) and self._positions == other._positions:
            return self._values == other._values
        return Mapping.__eq__(self, other)

    def __hash__(self) -> int:
        return hash(frozenset(zip(self._positions, self._values)))

    def __or__(self, other: Mapping[str, Any]) -> "Row":
        return _as_row({**self, **other})

    def __repr__(self) -> str:
        return repr(dict(self))


def _as_row(cells: Mapping[Any, Any]) -> Row:
    if isinstance(cells, Row):
        return cells
    if not isinstance(cells, Mapping):
        raise TypeError(
            f"A record holds a mapping from name to value, not a {type(cells).__name__}. "
            'Write Record({"colour": "red"}, "yes").'
        )
    positions = _positions(tuple(map(str, cells)))
    if len(positions) < len(cells):
        raise ValueError(f"Two of the names {list(cells)} are the same as text. Rename one.")
    return Row(positions, tuple(map(plain, cells.values())))


_NO_CELLS = _as_row({})


def make_rows(names: Sequence[str], columns: Sequence[list[Any]]) -> Iterable[Row]:
    """Rows from columns of plain values; without columns, empty rows for as long as asked."""
    if not columns:
        return repeat(_NO_CELLS)
    positions = repeat(_positions(tuple(names)))
    return make_many(Row, len(columns[0]), _positions=positions, _values=zip(*columns))


def aligned_values(rows: Sequence[Any]) -> list[tuple[Any, ...]] | None:
    """Each row's values, if all are Rows with the same names in the same order."""
    if set(map(type, rows)) != {Row}:
        return None
    positions = list(map(attrgetter("_positions"), rows))
    if positions.count(positions[0]) < len(rows):
        return None
    return list(map(attrgetter("_values"), rows))


@attrs.frozen(weakref_slot=False)
class Record:
    """A row: its features by name, with None for missing, its target and its weight.

    `extra` holds columns that are neither feature nor target, and `share` is the fraction of the
    row that is left after a fractional partition. A record taken from a dataset remembers the
    `schema`, which comparisons leave out.

    >>> record = dt.Record({"colour": "green", "sugar": float("nan")}, "ripe")
    >>> record
    Record({'colour': 'green', 'sugar': None}, 'ripe')
    >>> melons[0].features["色泽"], melons[0].target
    ('青绿', '是')
    """

    features: Mapping[str, Any] = attrs.field(converter=_as_row)
    target: Hashable = attrs.field(converter=plain)
    weight: float = attrs.field(default=1.0, converter=float)
    extra: Mapping[str, Any] = attrs.field(default=_NO_CELLS, converter=_as_row, kw_only=True)
    share: float = attrs.field(default=1.0, converter=float, kw_only=True)
    schema: Schema | None = attrs.field(default=None, eq=False, kw_only=True)

    def __repr__(self) -> str:
        usual = {"weight": 1.0, "extra": _NO_CELLS, "share": 1.0}
        rest = [f"{k}={getattr(self, k)!r}" for k, v in usual.items() if getattr(self, k) != v]
        return f"Record({', '.join([repr(self.features), repr(self.target), *rest])})"

"""One column that covers several: of joined datasets, of a tree's parts, of a table's parts."""

from collections.abc import Iterable

import attrs
from toolz import concat, unique

from dtree_fp.records.schema import Column, in_class_order


def can_merge(columns: Iterable[Column]) -> bool:
    """Whether there are any columns, and all hold labels, or all numbers, or all moments."""
    return len({(column.is_coded, column.kind == "number") for column in columns}) == 1


def merged_column(columns: Iterable[Column]) -> Column:
    """The first column, with the levels of all in order of appearance.

    Dates beside datetimes become datetimes, and bins are kept only if all have the same.

    >>> merged_column([dt.Column("a", "category", (2, 1)), dt.Column("a", "category", (3, 1))])
    Column(name='a', kind='category', levels=(2, 1, 3))
    """
    parts = list(columns)
    first = parts[0]
    if not can_merge(parts):
        other = next(part for part in parts if not can_merge([first, part]))
        raise ValueError(
            f"Column {first.name!r} is read both as a {first.kind} and as a {other.kind}. "
            "Give it one kind throughout."
        )
    return attrs.evolve(
        first,
        kind="datetime" if any(part.kind == "datetime" for part in parts) else first.kind,
        levels=tuple(unique(concat(part.levels for part in parts))),
        floors=first.floors if all(part.floors == first.floors for part in parts) else (),
    )


def merged_target(columns: Iterable[Column]) -> Column:
    """The same for a target. A declared order holds only if it lists all the classes."""
    parts = list(columns)
    merged = merged_column(parts)
    for part in parts:
        if part.kind == "ordered" and len(part.levels) == len(merged.levels):
            return attrs.evolve(part, name=merged.name)
    kind = "category" if merged.kind == "ordered" else merged.kind
    return attrs.evolve(merged, kind=kind, levels=in_class_order(merged.levels))

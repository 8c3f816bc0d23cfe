"""Learning a table's columns and bins from its partitions, and encoding each against them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dtree_fp._engine.distributed.bins import Bins
from dtree_fp._engine.distributed.partitions import BinnedPart
from dtree_fp._engine.growth.terms import NO_FLOATS, Terms
from dtree_fp._support import Array
from dtree_fp.records import kinds
from dtree_fp.records.cells import Cells, Labels
from dtree_fp.records.counts import checked_counts
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.matching import match_cells
from dtree_fp.records.merging import merged_column
from dtree_fp.records.precision import as_written, is_narrow
from dtree_fp.records.schema import MAX_CLASSES, Column, Schema
from dtree_fp.records.sources import Roles
from dtree_fp.records.tables import Table, table_of
from dtree_fp.scores.statistic import Statistic

_FINER = 8  # a summary keeps this many bins for each one that is wanted in the end
_NO_BINS = Bins.of(NO_FLOATS)

# What a column holds. Partitions must agree on it, and an error names it in these words.
_NUMBERS, _LABELS, _ORDERED = "numbers", "labels", "ordered categories"
_LISTED = "pandas categories"  # of a target, where they set the order of the classes
_HELD_BY_KIND = {
    "date": "dates",
    "datetime": "times",
    "category": _LABELS,
    "ordered": _ORDERED,
}


class ColumnSummary(NamedTuple):
    column: Column
    holds: str | None  # None if every value is missing, which suits any kind
    bins: Bins = _NO_BINS


class TableSummary(NamedTuple):
    """What some neighbouring partitions hold. `class_totals` is the weight of each class."""

    rows: int
    features: list[ColumnSummary]
    target: ColumnSummary
    extras: list[ColumnSummary]
    class_totals: dict[Hashable, float]


def _records(partition: Any, roles: Roles) -> Table:
    """A partition's table, with each row as many times as its count says."""
    table = table_of(partition)
    if roles.counts is None or not table.length:
        return table
    counts = table.cells(roles.counts)
    if not kinds.row_numbers(counts, table.length, "count").any():  # others may have records
        return table.take(np.arange(0))
    times = checked_counts(counts, table.length, len(table.names))
    return table.take(np.arange(table.length).repeat(times))


def _weights(table: Table, roles: Roles) -> Array:
    cells = None if roles.weight is None else table.cells(roles.weight)
    if cells is not None and not kinds.row_numbers(cells, table.length, "weight").any():
        return np.zeros(table.length)  # other partitions may have weight
    return kinds.encode_weights(cells, table.length)


def _numbers_in(cells: Cells) -> str:
    # A float32 0.3 means 0.3, but joining it to float64 makes it 0.30000001: the two cannot mix.
    if isinstance(cells, Labels) or not is_narrow(cells):
        return _NUMBERS
    return f"{cells.dtype.name} numbers"


def _column_summary(column: Column, values: Array, most_bins: int = 0) -> ColumnSummary:
    if column.is_coded:
        return ColumnSummary(column, _HELD_BY_KIND[column.kind])
    if np.isnan(values).all():
        return ColumnSummary(column, None)
    holds = _numbers_in(values) if column.kind == "number" else _HELD_BY_KIND[column.kind]
    bins = Bins.of(as_written(values)).at_most(most_bins) if most_bins else _NO_BINS
    return ColumnSummary(column, holds, bins)


def _target_summary(table: Table, roles: Roles) -> tuple[ColumnSummary, Array]:
    """A target keeps its distinct values for as long as the whole table could have classes."""
    cells, categorical = table.cells(roles.target), roles.target in roles.categorical
    declared = cells.declared if isinstance(cells, Labels) else None
    column, values = kinds.encode_target(roles.target, cells, categorical)
    if not column.is_coded and (values == values[:1]).all():  # it may be one of two classes
        column, values = kinds.encode_target(roles.target, cells, True)
    holds: str | None
    if column.kind == "ordered":
        holds = _ORDERED if declared == "ordered" else _LISTED
    elif not table.length:
        holds = None
    elif categorical or declared or not all(map(kinds.is_number, column.levels)):
        holds = _LABELS
    else:
        holds = _numbers_in(cells)
    return ColumnSummary(column, holds), values


def summarise_partition(partition: Any, roles: Roles, max_bins: int) -> TableSummary | None:
    if not len(partition):
        return None
    table = _records(partition, roles)

    def summary(encode: Any, name: str, most_bins: int = 0) -> ColumnSummary:
        column, values = encode(name, table.cells(name), name in roles.categorical)
        return _column_summary(column, values, most_bins)

    target, codes = _target_summary(table, roles)
    classes = target.column.levels
    totals = np.bincount(codes, _weights(table, roles), len(classes)).tolist() if classes else []
    return TableSummary(
        rows=table.length,
        features=[summary(kinds.encode_feature, n, _FINER * max_bins) for n in roles.features],
        target=target,
        extras=[summary(kinds.encode_extra, name) for name in roles.extra],
        class_totals=dict(zip(classes, totals)),
    )


def _check_agreement(one: ColumnSummary, other: ColumnSummary) -> None:
    name = one.column.name
    if one.holds != other.holds:
        raise ValueError(
            f"Column {name!r} holds {one.holds} in one partition and {other.holds} in another. "
            f"Give it one type, with frame.astype({{{name!r}: ...}}) or the reader's dtype=."
        )
    if one.holds == _ORDERED and one.column.levels != other.column.levels:
        raise ValueError(
            f"Column {name!r} is ordered as {one.column.levels!r:.200} in one partition and as "
            f"{other.column.levels!r:.200} in another. Give it one order, with "
            f"frame[{name!r}].cat.set_categories([...], ordered=True)."
        )


def _merged_summary(parts: Sequence[ColumnSummary], most_bins: int) -> ColumnSummary:
    """Levels keep their order of first appearance."""
    telling = [part for part in parts if part.holds]
    if not telling:  # a column of nothing but gaps is one of numbers, unless it has a type
        return next((part for part in parts if part.column.kind != "number"), parts[0])
    for other in telling[1:]:
        _check_agreement(telling[0], other)
    # A target of numbers is coded only in the partitions where it could be classes.
    if uncoded := [part for part in telling if not part.column.is_coded]:
        binned = [part.bins for part in uncoded if len(part.bins.tops)]
        bins = Bins.merged(binned).at_most(most_bins) if binned else _NO_BINS
        return uncoded[0]._replace(bins=bins)
    return telling[0]._replace(column=merged_column(part.column for part in telling))


def _within_class_limit(target: ColumnSummary) -> ColumnSummary:
    name = target.column.name
    if len(target.column.levels) <= MAX_CLASSES:
        return target
    if target.holds in (_LABELS, _LISTED, _ORDERED):
        raise ValueError(
            f"The target {name!r} has more than {MAX_CLASSES:,} labels, the limit for classes."
        )
    return target._replace(column=Column(name))


def merge_summaries(summaries: list[TableSummary | None], max_bins: int) -> TableSummary | None:
    """One summary of neighbouring partitions, or an error if they differ in a column's type."""
    parts, most_bins = [part for part in summaries if part], _FINER * max_bins
    if not parts:
        return None
    target = _within_class_limit(_merged_summary([part.target for part in parts], most_bins))
    totals: Counter[Hashable] = Counter()
    for part in parts if target.column.is_coded else ():
        totals.update(part.class_totals)
    return TableSummary(
        rows=sum(part.rows for part in parts),
        features=[_merged_summary(own, most_bins) for own in zip(*(p.features for p in parts))],
        target=target,
        extras=[_merged_summary(own, most_bins) for own in zip(*(p.extras for p in parts))],
        class_totals=dict(totals),
    )


def final_target(summary: ColumnSummary) -> Column:
    """The target with the kind and the order of classes that all the rows together give it."""
    column = _within_class_limit(summary).column
    if not column.is_coded or column.kind == "ordered":
        return column
    distinct = Labels(np.arange(len(column.levels)), column.levels)
    return kinds.encode_target(column.name, distinct, summary.holds == _LABELS)[0]


def encode_partition(
    partition: Any,
    roles: Roles,
    schema: Schema,
    bins: list[Bins],
    factors: Array | None,
    statistic: Statistic,
) -> BinnedPart | None:
    """A partition's rows in bins. `factors` are the classes' weights."""
    table = _records(partition, roles)
    if not table.length:
        return None
    features, extras, (targets,) = (
        [np.array(match_cells(table.cells(c.name), c)) for c in group]
        for group in (schema.features, schema.extra, [schema.target])
    )
    weights = _weights(table, roles) * (1 if factors is None else factors[targets])
    targets = targets if schema.target.is_coded else as_written(targets)
    data = Dataset.from_columns(schema, features, targets, weights, extras)
    if not weights.all():
        data = data.take(weights > 0)
    if not len(data):
        return None
    most = max([len(c.levels) or len(own.tops) for c, own in zip(schema.features, bins)], default=0)
    codes = np.empty((len(data), len(features)), np.min_scalar_type(most))
    for f, (column, values) in enumerate(zip(schema.features, data.features)):
        codes[:, f] = (values if column.is_coded else bins[f].codes(as_written(values))) + 1
    return BinnedPart(
        codes, Terms.of(statistic, data), NO_FLOATS if (data.weights == 1).all() else data.weights
    )

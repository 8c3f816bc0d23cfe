"""Learning a table's schema and bins from its parts, and encoding each part against them."""

from typing import Any, NamedTuple

import attrs
import numpy as np
from toolz import concat, unique

from dtree_fp._engine.bins import Bins
from dtree_fp._engine.sums import NO_FLOATS, Terms
from dtree_fp._engine.tallies import BinnedPart
from dtree_fp._support import Array
from dtree_fp.records import kinds
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.matching import match_cells
from dtree_fp.records.merging import merged_target
from dtree_fp.records.schema import MAX_CLASSES, Column, Schema
from dtree_fp.records.sources import Roles
from dtree_fp.records.tables import Table, table_of
from dtree_fp.scores.statistic import Statistic

_FINER = 8  # a survey keeps this many bins for each one that is wanted in the end


class Survey(NamedTuple):
    schema: Schema
    bins: list[Bins]  # by feature; empty for a coded one
    class_totals: dict[Any, float]


def _weights(table: Table, roles: Roles) -> Array:
    cells = None if roles.weight is None else table.cells(roles.weight)
    if isinstance(cells, np.ndarray) and not cells.any():  # other parts may have weight
        return np.zeros(table.length)
    return kinds.encode_weights(cells, table.length)


def survey(frame: Any, roles: Roles, labelled: bool, max_bins: int) -> Survey | None:
    table, declared = table_of(frame), roles.categorical
    if not table.length:
        return None
    features = [kinds.encode_feature(n, table.cells(n), n in declared) for n in roles.features]
    extras = tuple(kinds.encode_extra(n, table.cells(n), n in declared)[0] for n in roles.extra)
    target, codes = kinds.encode_target(roles.target, table.cells(roles.target), labelled)
    if not labelled and all(map(kinds.is_number, target.levels)):
        target = Column(target.name)
    _check_classes(target)
    totals = np.bincount(codes, _weights(table, roles), len(target.levels)) if labelled else ()
    bins = [
        Bins.of(values[: 0 if c.is_coded else None]).at_most(_FINER * max_bins)
        for c, values in features
    ]
    return Survey(
        Schema(tuple(c for c, _ in features), target, extras),
        bins,
        dict(zip(target.levels, totals)),
    )


def _check_classes(target: Column) -> None:
    if len(target.levels) > MAX_CLASSES:
        raise ValueError(
            f"The target {target.name!r} has more than {MAX_CLASSES:,} values, the limit for "
            "classes. For numbers, use dt.variance_reduction."
        )


def _merged_column(*parts: Column) -> Column:
    # A part in which the column is all missing takes it for a number.
    telling = [column for column in parts if column.kind != "number"] or parts
    return attrs.evolve(telling[0], levels=tuple(unique(concat(c.levels for c in telling))))


def merged(surveys: list[Survey | None], max_bins: int) -> Survey | None:
    """One survey of neighbouring parts. Levels keep their order of first appearance."""
    parts = [part for part in surveys if part]
    if not parts:
        return None
    schemas = [part.schema for part in parts]
    schema = Schema(
        tuple(map(_merged_column, *(s.features for s in schemas))),
        merged_target(s.target for s in schemas),
        tuple(map(_merged_column, *(s.extra for s in schemas))),
    )
    _check_classes(schema.target)
    bins = [
        Bins.merged(list(own)).at_most(_FINER * max_bins) for own in zip(*(p.bins for p in parts))
    ]
    totals = {label: sum(p.class_totals.get(label, 0.0) for p in parts) for label in schema.classes}
    return Survey(schema, bins, totals)


def encoded(
    frame: Any,
    roles: Roles,
    schema: Schema,
    bins: list[Bins],
    factors: Array | None,
    statistic: Statistic,
) -> BinnedPart | None:
    """A part's rows in bins. `factors` are the classes' weights."""
    table = table_of(frame)
    if not table.length:
        return None
    features, extras, (targets,) = (
        [np.array(match_cells(table.cells(c.name), c)) for c in group]
        for group in (schema.features, schema.extra, [schema.target])
    )
    weights = _weights(table, roles) * (1 if factors is None else factors[targets])
    targets = targets if schema.target.is_coded else targets.astype(np.float64)
    data = Dataset.from_columns(schema, features, targets, weights, extras)
    if not weights.all():
        data = data.take(weights > 0)
    if not len(data):
        return None
    most = max([len(c.levels) or len(own.tops) for c, own in zip(schema.features, bins)], default=0)
    codes = np.empty((len(data), len(features)), np.min_scalar_type(most))
    for f, (column, values) in enumerate(zip(schema.features, data.features)):
        codes[:, f] = (values if column.is_coded else bins[f].codes(values)) + 1
    return BinnedPart(
        codes, Terms.of(statistic, data), NO_FLOATS if (data.weights == 1).all() else data.weights
    )

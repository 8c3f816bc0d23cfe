"""From records back to columns, under the schemas that they remember."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import attrs
import numpy as np
from toolz import groupby, unique

from dtree_fp._support import Array
from dtree_fp.records import kinds
from dtree_fp.records.cells import cells_of
from dtree_fp.records.kinds import Encoded
from dtree_fp.records.merging import can_merge, merged_column, merged_target
from dtree_fp.records.record import Record
from dtree_fp.records.schema import Column, Schema
from dtree_fp.records.tables import table_of


def partial_shares(shares: Array) -> Array | None:
    """Shares as a dataset holds them: None when every row is whole."""
    if not ((shares >= 0) & (shares < np.inf)).all():
        raise ValueError("A record's share is a fraction of a row. Give one between 0 and 1.")
    return None if (shares == 1).all() else shares


def _merged(
    columns: Iterable[Column], merge: Callable[[list[Column]], Column] = merged_column
) -> Column | None:
    """One column that covers several; None if they disagree, so that the values decide."""
    distinct = list(unique(columns))
    return merge(distinct) if can_merge(distinct) else None


def remembered_schemas(records: Sequence[Record]) -> list[Schema]:
    """The schemas that some records came from, each once."""
    schemas = list(map(attrgetter("schema"), records))
    return [schema for schema in dict(zip(map(id, schemas), schemas)).values() if schema]


def _encode_rows(
    rows: list[Any], remembered: Iterable[Column], encode: Callable[..., Encoded]
) -> list[Encoded]:
    table, known = table_of(rows), groupby(attrgetter("name"), remembered)
    columns = ((name, table.cells(name), _merged(known.get(name, ()))) for name in table.names)
    return [encode(name, cells, like=kinds.widened(like, cells)) for name, cells, like in columns]


def encode_records(
    records: Sequence[Record],
) -> tuple[list[Encoded], Encoded, Array, list[Encoded], Array | None]:
    """The features, target, weights, extras and shares of some records."""

    def field(name: str) -> list[Any]:
        return list(map(attrgetter(name), records))

    remembered, schemas = field("schema"), remembered_schemas(records)
    name = schemas[0].target.name if schemas else "target"
    targets, like = (
        cells_of(field("target"), name),
        _merged((s.target for s in schemas), merged_target),
    )
    if like and not any(isinstance(level, float) or type(level) is int for level in like.levels):
        wider = kinds.widened(like, targets)  # new numbers may be amounts, not further classes
        if wider and wider != like:
            like = merged_target([like, attrs.evolve(wider, kind="category")])
    features: Iterable[Column] = chain.from_iterable(schema.features for schema in schemas)
    if any(schema is None for schema in remembered):  # records made by hand were never binned
        features = map(kinds.unbinned, features)
    extras = chain.from_iterable(schema.extra for schema in schemas)
    return (
        _encode_rows(field("features"), features, kinds.encode_feature),
        kinds.encode_target(name, targets, like=like),
        kinds.encode_weights(np.array(field("weight")), len(records)),
        _encode_rows(field("extra"), extras, kinds.encode_extra),
        partial_shares(np.array(field("share"))),
    )

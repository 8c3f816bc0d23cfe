"""New rows that hold their targets, read against a tree's schema."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp._support.errors import Wording
from dtree_fp.records import kinds
from dtree_fp.records.cells import Labels, as_labels
from dtree_fp.records.dataset import Dataset, as_dataset, assemble
from dtree_fp.records.kinds import Encoded
from dtree_fp.records.matching import match_cells, match_levels, respelt
from dtree_fp.records.record import Record
from dtree_fp.records.schema import Column, Schema
from dtree_fp.records.sources import check_rows
from dtree_fp.records.tables import Table, no_such_column, table_of


def labelled_rows(schema: Schema, rows: Any) -> Dataset:
    """Any rows that `predict` takes and that also hold the target, as a Dataset.

    A Dataset is returned as it is, and Records keep their weights. A table's columns are read as
    the schema has them, and those that it does not name become extras. An array holds the
    features in order, and then the target.

    >>> labelled_rows(melons.schema, [{"纹理": "模糊", "好瓜": "否", "编号": 1}])[0]
    Record({'纹理': '模糊'}, '否', extra={'编号': 1.0})
    """
    rows = tuple(rows) if isinstance(rows, Iterator) else rows
    if isinstance(rows, Dataset):
        return rows
    if isinstance(rows, list | tuple) and (not rows or isinstance(rows[0], Record)):
        return as_dataset(rows)
    table = attrs.evolve(_named(table_of(rows), schema), notation=schema.notation)
    name = schema.target.name
    check_rows(table.length)
    if name not in table:
        advice = Wording(" (name another with dt.dataset(rows, target=...))")
        raise no_such_column(name, table.names, "in these rows to be the target", advice)
    features = [_feature(table, column) for column in schema.features if column.name in table]
    weights = kinds.encode_weights(None, table.length)
    extras = list(_extras(table, schema))
    # These rows have not been weighted by class, whatever the training rows were.
    origin = attrs.evolve(schema, class_weight=None)
    return assemble(features, _target(table, schema.target), weights, extras, origin=origin)


def _named(table: Table, schema: Schema) -> Table:
    if table.named or not table.length:
        return table
    names = tuple(column.name for column in (*schema.features, schema.target))
    if len(names) != len(table.names):
        raise ValueError(
            f"The rows have {len(table.names)} columns, but the tree's features and then its "
            f"target make {len(names)}. Give all of them in order, or use dt.from_arrays(X, y)."
        )
    return Table(names, table.length, table.read)


def _feature(table: Table, column: Column) -> Encoded:
    cells = table.cells(column.name)
    if not column.is_coded:
        return kinds.unbinned(column), np.array(match_cells(cells, column, table.notation))
    labels = respelt(as_labels(cells).as_they_appear(), column, table.notation)
    wider = attrs.evolve(column, levels=tuple(dict.fromkeys(column.levels + labels.levels)))
    return wider, np.array(match_cells(labels, wider))


def _target(table: Table, column: Column) -> Encoded:
    read, values = _feature(table, column)
    cells = Labels(values, read.levels) if read.is_coded else values
    if read.kind == "ordered" and read != column:  # nobody declared the place of the new classes
        read = attrs.evolve(read, kind="category")
    return kinds.encode_target(column.name, cells, like=read)


def _extras(table: Table, schema: Schema) -> Iterator[Encoded]:
    spoken_for = {column.name for column in (*schema.features, schema.target)}
    for name in table.names:
        if name not in spoken_for:
            with suppress(TypeError):  # a column of lists, say, which `predict` passes over too
                yield kinds.encode_extra(name, table.cells(name))


def true_classes(schema: Schema, data: Dataset) -> Array:
    """Each row's class as an index into a tree's classes; negative where the tree lacks it."""
    if not data.schema.target.is_coded:
        raise ValueError(
            f"The tree predicts classes, but the target {data.schema.target.name!r} is continuous. "
            "Pass the target that the tree was grown for. In a tree written by hand, numbers are "
            "floats: Leaf(10.0), not Leaf(10)."
        )
    return np.array(match_levels(data.schema.classes, schema.target))[data.targets]


def with_new_classes(schema: Schema, data: Dataset) -> tuple[tuple[Hashable, ...], Array]:
    """A tree's classes and then those that only the rows have; and each row's among them."""
    truth = true_classes(schema, data)
    if not np.count_nonzero(truth < 0):
        return schema.classes, truth
    new, place = np.unique(data.targets[truth < 0], return_inverse=True)
    truth[truth < 0] = len(schema.classes) + place
    return (*schema.classes, *(data.schema.classes[code] for code in new)), truth

"""The schema of a whole tree: the columns that it reads, and the answers that it can give."""

from collections.abc import Hashable, Iterator
from datetime import date, datetime
from numbers import Real
from operator import attrgetter
from typing import TypeGuard

import attrs
import numpy as np
from toolz import concat, groupby, unique

from dtree_fp._support import remembered
from dtree_fp.records.costs import with_more_classes
from dtree_fp.records.merging import merged_column
from dtree_fp.records.schema import Column, Schema
from dtree_fp.tree.nodes import Node, Tree, check_tree, place_of, subtrees
from dtree_fp.tree.splits import Multiway, Split, Subset, Surrogates, Threshold

_MOST_CLASSES_ADDED_TO_A_LOSS = 1_000  # the matrix grows with the square of the classes


def splits_of(node: Node) -> Iterator[Split]:
    """A node's split, then its surrogates."""
    yield node.split
    if isinstance(node.missing, Surrogates):
        yield from (stand_in.split for stand_in in node.missing.stand_ins)


def column_read_by(split: Split) -> Column:
    match split:
        case Threshold(name, datetime()):
            return Column(name, "datetime")
        case Threshold(name, date()):
            return Column(name, "date")
        case Subset(name, left, right):
            return Column(name, "category", left + right)
        case Multiway(name, values):
            return Column(name, "category", tuple(v for v in values if v is not None))
    return Column(split.feature)


def _asks_only_if_known(split: Split) -> bool:
    return isinstance(split, Threshold) and split.at == np.inf


def _reading(split: Split) -> object:
    """What is the same for splits that read a column in the same way."""
    if isinstance(split, Threshold):
        return split.feature, type(split.at), _asks_only_if_known(split)
    return split


def _is_own_node(part: Tree) -> TypeGuard[Node]:
    """Whether it may read or answer what its schema does not cover."""
    return isinstance(part, Node) and place_of(part)[0] is None


def _parts_to_read(tree: Tree) -> list[Tree]:
    """As `subtrees`, but not inside those that are known to be of one schema."""
    parts, pending = [], [tree]
    while pending:
        parts.append(part := pending.pop())
        pending += part.children[::-1] if _is_own_node(part) else ()
    return parts


def _features(parts: list[Tree], grown: tuple[Column, ...]) -> tuple[Column, ...]:
    every = concat(splits_of(part) for part in parts if _is_own_node(part))
    splits = list(unique(every, key=_reading))
    columns = [*grown, *map(column_read_by, splits)]
    dated = {column.name for column in columns if column.kind in ("date", "datetime")}
    # A cut at infinity suits dates as well as numbers.
    telling = (s for s in splits if not (_asks_only_if_known(s) and s.feature in dated))
    by_name = groupby(attrgetter("name"), [*grown, *map(column_read_by, telling)])
    return tuple(map(merged_column, by_name.values()))


def _is_numeric(value: Hashable) -> bool:
    return all(isinstance(part, Real) for part in (value if isinstance(value, tuple) else [value]))


def _with_labels(schema: Schema, labels: tuple[Hashable, ...]) -> Schema:
    if labels == schema.classes:
        return schema
    added = len(labels) - len(schema.classes)
    if schema.loss and added > _MOST_CLASSES_ADDED_TO_A_LOSS:
        raise ValueError(
            f"The tree has {added:,} labels that its loss matrix does not cover, and the limit is "
            f"{_MOST_CLASSES_ADDED_TO_A_LOSS:,}. Grow it again with all its classes."
        )
    wider = with_more_classes(schema, labels)
    return wider if schema.target.kind == "ordered" else wider.with_classes_in_order()


@remembered
def schema_of(tree: Tree) -> Schema:
    """The schema that covers a whole tree, the parts that were written by hand included.

    A tree with no grown part predicts numbers if its answers are numeric and one is a float.
    """
    if source := place_of(tree)[0]:
        return source.schema
    parts = _parts_to_read(tree)
    schemas = {id(part.schema): part.schema for part in parts if part.schema}.values()
    grown = next(iter(schemas), None)
    base = grown or Schema((), Column("target"))
    base = attrs.evolve(base, features=_features(parts, base.features))
    values = [part.value for part in sorted(parts, key=lambda part: isinstance(part, Node))]
    fractional = not grown.classes if grown else any(isinstance(v, float | tuple) for v in values)
    if fractional and all(map(_is_numeric, values)):
        return base
    return _with_labels(base, tuple(unique([*concat(s.classes for s in schemas), *values])))


@remembered
def feature_order(tree: Tree) -> tuple[str, ...]:
    """The names of an array's columns; empty for a tree written by hand, which knows no order."""
    is_grown = any(part.schema for part in subtrees(tree))  # a grown root ends the walk
    return tuple(column.name for column in schema_of(tree).features) if is_grown else ()


def classes(tree: Tree) -> tuple[Hashable, ...]:
    """The labels that a tree knows; empty if it predicts numbers.

    They are in their declared order if they have one. Otherwise numbers and booleans are sorted,
    and other labels are in order of first appearance.

    >>> dt.classes(dt.id3(melons))
    ('是', '否')
    """
    return schema_of(check_tree(tree)).classes

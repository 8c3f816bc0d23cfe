"""The schema of a whole tree: the columns that it reads, and the answers that it can give."""

from collections.abc import Hashable, Iterator
from numbers import Real
from operator import attrgetter
from typing import Any, TypeGuard

import attrs
import numpy as np
from toolz import concat, groupby, unique, valmap

from dtree_fp._support import remembered
from dtree_fp.records.merging import merged_column
from dtree_fp.records.relabelled_costs import with_more_classes
from dtree_fp.records.schema import Column, Schema
from dtree_fp.tree.nodes import Node, Tree, check_tree, place_of, subtrees
from dtree_fp.tree.protocols import LeafModel, Split, declared_columns, is_model, kind_name
from dtree_fp.tree.splits import Multiway, PlainSplit, Surrogates, Threshold, check_groups

_MOST_CLASSES_ADDED_TO_A_LOSS = 1_000  # the matrix grows with the square of the classes


def splits_of(node: Node) -> Iterator[PlainSplit | Any]:
    """A node's split, then its surrogates."""
    yield node.split
    if isinstance(node.missing, Surrogates):
        yield from (stand_in.split for stand_in in node.missing.stand_ins)


def _asks_only_if_known(split: Split | LeafModel) -> bool:
    return type(split) is Threshold and split.at == np.inf


def _reading(split: Split | LeafModel) -> object:
    """What is the same for splits that read a column in the same way."""
    if type(split) is Threshold:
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
    splits = concat(splits_of(part) for part in parts if _is_own_node(part))
    models = (part.value for part in parts if is_model(part.value))
    readers = list(unique(concat([splits, models]), key=_reading))
    columns = [*grown, *concat(map(declared_columns, readers))]
    dated = {column.name for column in columns if column.kind in ("date", "datetime")}
    # A cut at infinity suits dates as well as numbers.
    telling = (r for r in readers if not (_asks_only_if_known(r) and r.feature in dated))
    by_name = groupby(attrgetter("name"), [*grown, *concat(map(declared_columns, telling))])
    undeclared = unique(name for r in readers for name in r.features if name not in by_name)
    merged = valmap(merged_column, by_name)
    for reader in readers:
        if isinstance(reader, Multiway):
            check_groups(reader, merged[reader.feature])
    return (*merged.values(), *map(Column, undeclared))


def _check_beside_model(model: LeafModel, values: list[Hashable], base: Schema) -> None:
    others = [*base.classes, *(v for v in values if not (is_model(v) or isinstance(v, Real)))]
    if others:
        raise ValueError(
            f"A leaf model such as this {kind_name(model)} predicts one number, but the tree also "
            f"has the answer {others[0]!r:.80}. Give every node a number or a model, and "
            "build with statistic=dt.moments."
        )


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
    if models := list(filter(is_model, values)):
        _check_beside_model(models[0], values, base)
        return base
    fractional = not grown.classes if grown else any(isinstance(v, float | tuple) for v in values)
    if fractional and all(map(_is_numeric, values)):
        return base
    return _with_labels(base, tuple(unique([*concat(s.classes for s in schemas), *values])))


@remembered
def feature_order(tree: Tree) -> tuple[str, ...]:
    """The names of an array's columns; empty for a tree written by hand, which knows no order."""
    is_grown = any(part.schema and part.schema.features for part in subtrees(tree))
    return tuple(column.name for column in schema_of(tree).features) if is_grown else ()


def classes(tree: Tree) -> tuple[Hashable, ...]:
    """The labels that a tree knows; empty if it predicts numbers.

    They are in their declared order if they have one. Otherwise numbers and booleans are sorted,
    and other labels are in order of first appearance.

    >>> dt.classes(dt.id3(melons))
    ('是', '否')
    """
    return schema_of(check_tree(tree)).classes

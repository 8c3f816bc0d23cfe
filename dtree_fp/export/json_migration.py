"""Bringing a file of format version 1 up to today's. Damage is left for the reader to name."""

from decimal import Decimal
from typing import Any

import attrs
import numpy as np
from toolz import concat, unique

from dtree_fp.export.json_format import distinct_schemas
from dtree_fp.records.schema import Column, Schema
from dtree_fp.tree.nodes import Tree, subtrees
from dtree_fp.tree.whole_schema import schema_of

_FLOAT32_DIGITS = 9  # no float32 needs more to be told from its neighbours
_NEW_IN_SCHEMAS = {
    "estimates_target": False,
    "class_weight": None,
    "notation": {"decimal": None, "missing": None, "date_format": None},
}


def schema_from_version_1(schema: Any, policy: str | None) -> Any:
    """`policy` is the one for missing values, as far as the nodes show it."""
    added = _NEW_IN_SCHEMAS | {"missing": policy}
    match schema:
        case {"sums": ["y", *_], "target": {"levels": []}}:  # this name was how version 1 said so
            return added | {"estimates_target": True} | schema
    return added | schema if isinstance(schema, dict) else schema


def node_from_version_1(node: Any) -> Any:
    match node:
        case {"missing": {"surrogates": list(surrogates)} as missing}:
            node = node | {"missing": missing | {"surrogates": list(map(_with_split, surrogates))}}
    return _with_split(node)


def _with_split(holder: Any) -> Any:
    match holder:
        case {"split": {"at": float(at)} as split}:
            return holder | {"split": split | {"at": _threshold(at)}}
        case {"split": {"values": list(values)} as split}:  # an array was one category, no group
            groups = [[value] if isinstance(value, list) else value for value in values]
            return holder | {"split": split | {"values": groups}}
    return holder


def _threshold(at: float) -> float:
    """A threshold that keeps a float32 value on its side, now that it means its shortest decimal.

    Version 1 held a float32 5.1 as 5.099999904632568, and C4.5 cuts at values of the data.
    """
    if at.is_integer() or len(Decimal(repr(at)).as_tuple().digits) <= _FLOAT32_DIGITS:
        return at
    narrow = np.float32(at)
    return max(at, float(str(narrow))) if float(narrow) == at else at


def with_classes_of_version_1(tree: Tree) -> Tree:
    """The tree, with a schema at its root that keeps the classes that version 1 worked out.

    Labels that the first schema lacked came in order of appearance, even if they were numbers,
    and set its loss matrix aside. Both the order and the loss decide a mixed answer.
    """
    today, parts = schema_of(tree), list(subtrees(tree))
    if not today.classes:
        return tree
    schemas = distinct_schemas(parts)
    first = schemas[0] if schemas else Schema((), Column("target"))
    answers = (part.value for part in sorted(parts, key=lambda part: bool(part.children)))
    labels = tuple(unique(concat([*(schema.classes for schema in schemas), answers])))
    if labels == first.classes or (labels == today.classes and first.loss is None):
        return tree
    target = Column(first.target.name, "category", labels)
    stats, own = tree.stats, len(first.classes)
    if stats:  # sums mean nothing without a schema
        sums = stats.sums if tree.schema else (0.0,) * (own + len(first.sums))
        stats = attrs.evolve(stats, sums=sums[:own] + (0.0,) * (len(labels) - own) + sums[own:])
    return attrs.evolve(tree, stats=stats, schema=attrs.evolve(first, target=target, loss=None))

"""What a tree means: which columns it reads, where a row goes, and how answers are mixed."""

from collections.abc import Hashable, Iterator, Mapping
from datetime import date, datetime
from numbers import Real
from typing import Any

import attrs
import numpy as np
from toolz import concat, unique

from dtree_fp._support import Array, once_per_object
from dtree_fp.records.costs import with_more_classes
from dtree_fp.records.record import plain
from dtree_fp.records.schema import Column, Schema, is_missing
from dtree_fp.tree.nodes import Node, Tree, check_tree, subtrees
from dtree_fp.tree.splits import Multiway, Shares, Split, Subset, Surrogates, Threshold

# Classes this close, as a share of the whole, are tied: fractions of rows do not add up exactly.
CLASS_TIE = 1e-9


def splits_of(node: Node) -> Iterator[Split]:
    """A node's split, then its stand-ins."""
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


def _reading(split: Split) -> object:
    """What is the same for splits that read a column in the same way."""
    if isinstance(split, Threshold):
        return split.feature, type(split.at), split.at == np.inf
    return split


def _is_numeric(value: Hashable) -> bool:
    return all(isinstance(part, Real) for part in (value if isinstance(value, tuple) else [value]))


@once_per_object
def schema_of(tree: Tree) -> Schema:
    """The schema that covers a whole tree, the parts that were written by hand included.

    A tree with no grown part predicts numbers if its answers are numeric and one is a float.
    """
    parts = list(subtrees(tree))
    schemas = {id(part.schema): part.schema for part in parts if part.schema}.values()
    grown = next(iter(schemas), None)
    columns = {column.name: column for column in grown.features} if grown else {}
    levels = {name: dict.fromkeys(column.levels) for name, column in columns.items()}
    splits = (s for part in parts if isinstance(part, Node) for s in splits_of(part))
    for split in unique(splits, key=_reading):
        read = column_read_by(split)
        known = columns.setdefault(read.name, read)
        # A cut at infinity only asks whether the value is known, so it suits dates too.
        if known.is_coded != read.is_coded or (
            (known.kind == "number") != (read.kind == "number")
            and getattr(split, "at", None) != np.inf
        ):
            raise ValueError(
                f"The tree reads {read.name!r} both as a {known.kind} and as a {read.kind}. "
                "Use one kind of split on it."
            )
        levels.setdefault(read.name, {}).update(dict.fromkeys(read.levels))
    features = tuple(attrs.evolve(c, levels=tuple(levels[name])) for name, c in columns.items())

    values = [p.value for p in parts if not p.children] + [p.value for p in parts if p.children]
    fractional = not grown.classes if grown else any(isinstance(v, float | tuple) for v in values)
    base = grown or Schema((), Column("target"))
    if fractional and all(map(_is_numeric, values)):
        return attrs.evolve(base, features=features)
    labels = tuple(unique([*concat(schema.classes for schema in schemas), *values]))
    if labels != base.classes:
        base = with_more_classes(base, labels)
        base = base if grown and grown.target.kind == "ordered" else base.with_classes_in_order()
    return attrs.evolve(base, features=features)


def classes(tree: Tree) -> tuple[Hashable, ...]:
    """The labels that a tree knows; empty if it predicts numbers.

    They are in their declared order if they have one. Otherwise numbers and booleans are sorted,
    and other labels are in order of first appearance.

    >>> dt.classes(dt.id3(melons))
    ('是', '否')
    """
    return schema_of(check_tree(tree)).classes


def class_shares(tree: Tree, labels: tuple[Hashable, ...]) -> tuple[float, ...]:
    """A subtree's own probability for each label; without class weights it is sure of its value."""
    own = tree.schema.classes if tree.schema else ()
    weights = tree.stats.sums[: len(own)] if tree.stats and tree.value in own else ()
    total = sum(weights)
    by_label = {c: w / total for c, w in zip(own, weights)} if total > 0 else {tree.value: 1.0}
    return tuple(by_label.get(label, 0.0) for label in labels)


def best_class(shares: Array, loss: tuple[tuple[float, ...], ...] | None = None) -> Array:
    """For `shares[row, class]`, the first class of highest share, or of least expected loss."""
    merit = shares if loss is None else shares @ (np.array(loss) / -np.max(loss))
    return np.asarray((merit >= merit.max(axis=1, keepdims=True) - CLASS_TIE).argmax(axis=1))


def cell(row: Mapping[Any, Any], feature: str) -> Any:
    """A row's value for a feature. An absent key is an error, never a missing value."""
    if feature in row:
        return plain(row[feature])
    for key in row:  # column names are text, but a table's need not have been
        if str(key) == feature:
            return plain(row[key])
    raise KeyError(f"The row has no {feature!r}, which the tree needs. Give None if it is missing.")


def next_steps(node: Node, row: Mapping[Any, Any]) -> tuple[tuple[int, float], ...]:
    """The children that a row goes to, each with its share; none if the node itself answers."""
    value = cell(row, node.split.feature)
    child = node.split.branch(value)
    if child is not None:
        return ((child, 1.0),)
    if isinstance(node.split, Multiway) and not is_missing(value):
        return ()
    match node.missing:
        case None:
            return ()
        case Shares(shares):
            return tuple((index, share) for index, share in enumerate(shares) if share > 0)
        case Surrogates(stand_ins, otherwise):
            answers = (s.branch(cell(row, s.split.feature)) for s in stand_ins)
            return ((next((a for a in answers if a is not None), otherwise), 1.0),)
        case index:
            return ((index, 1.0),)


def landings(tree: Tree, row: Mapping[Any, Any]) -> list[tuple[Tree, float]]:
    """The subtrees whose own answers a row gets, from first branch to last, each with its share."""
    found: list[tuple[Tree, float]] = []
    pending = [(tree, 1.0)]
    while pending:
        tree, share = pending.pop()
        # The common case, a float at a threshold, without the checks that other values need.
        while type(tree) is Node and type(split := tree.split) is Threshold:
            value, at = row.get(split.feature), split.at
            if not (isinstance(value, float) and type(at) is float and value == value):
                break
            tree = tree.children[1 if value > at else 0]
        steps = next_steps(tree, row) if isinstance(tree, Node) else ()
        if not steps:
            found.append((tree, share))
        pending += [(tree.children[child], share * part) for child, part in reversed(steps)]
    return found


def mixed_answer(tree: Tree, landed: list[tuple[Tree, float]]) -> Any:
    """One landing's own value; for several, their mean or the best class of their mixed shares."""
    if len(landed) == 1:
        return landed[0][0].value
    schema = schema_of(tree)
    labels = schema.classes
    own = [np.array(class_shares(t, labels) if labels else t.value) for t, _ in landed]
    mixed = np.asarray(sum(share * answer for answer, (_, share) in zip(own, landed)))
    if labels:
        return labels[best_class(mixed[None], schema.loss)[0]]
    return tuple(mixed.tolist()) if mixed.ndim else float(mixed)

"""Where one row goes in a tree, and how the answers that it gets are mixed."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from dtree_fp._support import Array, remembered
from dtree_fp.records.cells import EXACT
from dtree_fp.records.matching import feature_readers
from dtree_fp.records.reading import cell_in
from dtree_fp.records.schema import Column
from dtree_fp.records.single_row import row_cells
from dtree_fp.tree.nodes import Node, Tree
from dtree_fp.tree.protocols import (
    FeatureArrays,
    LeafModel,
    Split,
    advising_on_kinds,
    as_column,
    is_model,
    predicted,
    routed,
)
from dtree_fp.tree.splits import (
    Shares,
    Surrogate,
    Surrogates,
    Threshold,
    answers_unseen,
    check_not_groups,
    is_plain,
)
from dtree_fp.tree.whole_schema import feature_order, schema_of

# Classes this close, as a share of the whole, are tied: fractions of rows do not add up exactly.
CLASS_TIE = 1e-9

How: TypeAlias = Literal["test", "default", "surrogate", "shared"]
Landed: TypeAlias = list[tuple[Tree, float]]


def own_shares(tree: Tree) -> dict[Hashable, float]:
    """A subtree's own probability by label; without class weights it is sure of its value."""
    own = tree.schema.classes if tree.schema else ()
    weights = tree.probabilities or (tree.stats.sums[: len(own)] if tree.stats else ())
    weights = weights if tree.value in own else ()
    total = sum(weights)
    if total > 0:
        return {label: weight / total for label, weight in zip(own, weights) if weight}
    return {tree.value: 1.0}


def class_shares(tree: Tree, labels: tuple[Hashable, ...]) -> tuple[float, ...]:
    """A subtree's own probability for each of some labels."""
    by_label = own_shares(tree)
    return tuple(by_label.get(label, 0.0) for label in labels)


def best_class(shares: Array, loss: tuple[tuple[float, ...], ...] | None = None) -> Array:
    """For `shares[row, class]`, the first class of highest share, or of least expected loss."""
    merit = shares if loss is None else shares @ (np.array(loss) / -np.max(loss))
    return np.asarray((merit >= merit.max(axis=1, keepdims=True) - CLASS_TIE).argmax(axis=1))


class Turn(NamedTuple):
    """What a node does with a row.

    `value` is the row's value as read, or unless the split is a plain one, a tuple with one for
    each of its features. `ways` has each child that the row goes to, with its share, and is empty
    if the node itself answers.
    """

    value: Any
    how: How
    ways: tuple[tuple[int, float], ...]
    surrogate: Surrogate | None = None


def cells_for(tree: Tree, row: Any) -> Mapping[Any, Any]:
    """One of whatever `predict` takes, as a mapping from names to cells."""
    return row if type(row) is dict else row_cells(row, lambda: feature_order(tree))


@remembered
def _readers(tree: Tree) -> Callable[[str], Callable[[Any], Any]]:
    return feature_readers(schema_of(tree))


def _value(root: Tree, cells: Mapping[Any, Any], feature: str) -> Any:
    cell = cell_in(cells, feature)
    return None if cell is None else _readers(root)(feature)(cell)


def _values(root: Tree, cells: Mapping[Any, Any], reader: Split | LeafModel) -> tuple[Any, ...]:
    with advising_on_kinds(() if root.schema else [reader]):
        return tuple(_value(root, cells, name) for name in reader.features)


@remembered
def _columns_by_name(tree: Tree) -> dict[str, Column]:
    return {column.name: column for column in schema_of(tree).features}


def _as_columns(root: Tree, features: Sequence[str], values: Sequence[Any]) -> FeatureArrays:
    known = _columns_by_name(root)
    return {name: as_column([value], known[name]) for name, value in zip(features, values)}


def own_answer(part: Tree, root: Tree, cells: Mapping[Any, Any]) -> Any:
    """A subtree's own value, or if that is a model, what it predicts for a row."""
    if not is_model(answer := part.value):
        return answer
    values = _values(root, cells, answer)
    return predicted(answer, _as_columns(root, answer.features, values), 1).item()


def _tested(node: Node, root: Tree, cells: Mapping[Any, Any]) -> tuple[Any, int | None]:
    """What a node's split reads of a row, and the child that it gives, if any."""
    split = node.split
    if answers_unseen(split):
        cell = cell_in(cells, name := split.feature)
        if isinstance(cell, tuple | frozenset) and cell not in _columns_by_name(root)[name].levels:
            check_not_groups(name, [cell], split.groups)
    if is_plain(split):
        value = _value(root, cells, split.feature)
        return value, split.branch(value)
    values = _values(root, cells, split)
    child = routed(split, _as_columns(root, split.features, values)).item()
    return values, child if child >= 0 else None


def turn_at(node: Node, root: Tree, cells: Mapping[Any, Any]) -> Turn:
    """Where a row goes from a node. Its cells are read against the columns of the whole tree."""
    value, child = _tested(node, root, cells)
    if child is not None:
        return Turn(value, "test", ((child, 1.0),))
    if answers_unseen(node.split) and value is not None:
        return Turn(value, "default", ())
    match node.missing:
        case None:
            return Turn(value, "default", ())
        case Shares(shares):
            ways = tuple((index, share) for index, share in enumerate(shares) if share > 0)
            return Turn(value, "shared" if len(ways) > 1 else "default", ways)
        case Surrogates(stand_ins, otherwise):
            for surrogate in stand_ins:
                child = surrogate.branch(_value(root, cells, surrogate.split.feature))
                if child is not None:
                    return Turn(value, "surrogate", ((child, 1.0),), surrogate)
            return Turn(value, "default", ((otherwise, 1.0),))
        case index:
            return Turn(value, "default", ((index, 1.0),))


def _past_plain_tests(tree: Tree, cells: Mapping[Any, Any]) -> Tree:
    """Follow a row for as long as its cells need no reading: known numbers, and listed text."""
    while isinstance(tree, Node):
        split = tree.split
        if type(split) is Threshold:
            value, at = cells.get(split.feature), split.at
            if type(value) is int and -EXACT <= value <= EXACT:
                value = float(value)
            if not (isinstance(value, float) and type(at) is float and value == value):
                break
            tree = tree.children[1 if value > at else 0]
        elif (
            is_plain(split)
            and type(value := cells.get(split.feature)) is str
            and (child := split.branch(value)) is not None
        ):
            tree = tree.children[child]
        else:
            break
    return tree


def landings(root: Tree, cells: Mapping[Any, Any]) -> Landed:
    """The subtrees whose own answers a row gets, from first branch to last, each with its share."""
    # A training file's own mark for a missing value can be a number, such as -999.
    has_own_marks = (root.schema or schema_of(root)).notation.missing
    found: Landed = []
    pending = [(root, 1.0)]
    while pending:
        tree, share = pending.pop()
        if not has_own_marks:
            tree = _past_plain_tests(tree, cells)
        if isinstance(tree, Node) and (ways := turn_at(tree, root, cells).ways):
            pending += [(tree.children[child], share * part) for child, part in reversed(ways)]
        else:
            found.append((tree, share))
    return found


def mixed_shares(landed: Landed, labels: tuple[Hashable, ...]) -> list[float]:
    """The probability of each label for a row that has these landings."""
    mixed = dict.fromkeys(labels, 0.0)
    for tree, share in landed:
        for label, own in own_shares(tree).items():
            mixed[label] += share * own
    return list(mixed.values())


def mixed_answer(tree: Tree, landed: Landed, cells: Mapping[Any, Any]) -> Any:
    """One landing's own value; for several, their mean or the best class of their mixed shares."""
    if len(landed) == 1:
        return own_answer(landed[0][0], tree, cells)
    schema = schema_of(tree)
    if labels := schema.classes:
        return labels[best_class(np.array([mixed_shares(landed, labels)]), schema.loss)[0]]
    parts = (share * np.array(own_answer(part, tree, cells)) for part, share in landed)
    mixed = np.asarray(sum(parts))
    return tuple(mixed.tolist()) if mixed.ndim else float(mixed)

"""`Leaf | Node`. Comparing, hashing, printing and pickling are iterative, so depth is no limit."""

import struct
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, TypeAlias

import attrs
import numpy as np

import dtree_fp as dt
from dtree_fp._support import collector_paused
from dtree_fp.records.schema import Schema
from dtree_fp.tree.splits import Missing, Multiway, Shares, Split, Surrogates, as_tuple

_HEAD = struct.Struct("3d")


@attrs.frozen(init=False, repr=False, weakref_slot=False)
class Stats:
    """What a node saw in training.

    `rows` counts a row that was shared between branches by its fraction. `risk` is the loss of
    the node as a leaf: misclassified weight, squared error, or a statistic's own. `sums` holds
    the class weights, if the tree predicts classes, and then the sums that its schema names.

    >>> dt.id3(melons).stats
    Stats(rows=17.0, weight=17.0, risk=8.0, sums=(8.0, 9.0))
    """

    # One bytes object a node, not one float object a class.
    packed: bytes

    def __init__(self, rows: float, weight: float, risk: float, sums: Iterable[float]) -> None:
        numbers = (rows, weight, risk, *sums)
        object.__setattr__(self, "packed", struct.pack(f"{len(numbers)}d", *numbers))

    @classmethod
    def unpacked(cls, packed: bytes) -> "Stats":
        stats = object.__new__(cls)
        object.__setattr__(stats, "packed", packed)
        return stats

    @property
    def rows(self) -> float:
        return _HEAD.unpack_from(self.packed)[0]  # type: ignore[no-any-return]

    @property
    def weight(self) -> float:
        return _HEAD.unpack_from(self.packed)[1]  # type: ignore[no-any-return]

    @property
    def risk(self) -> float:
        return _HEAD.unpack_from(self.packed)[2]  # type: ignore[no-any-return]

    @property
    def sums(self) -> tuple[float, ...]:
        return struct.unpack_from(f"{len(self.packed) // 8 - 3}d", self.packed, _HEAD.size)

    def __repr__(self) -> str:
        return f"Stats(rows={self.rows}, weight={self.weight}, risk={self.risk}, sums={self.sums})"


def _answer(value: Any) -> Hashable:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    answer: Hashable = tuple(value) if isinstance(value, list) else value
    if not isinstance(answer, Hashable):
        raise TypeError(f"A tree's answer must be a label, a number or a tuple, not {value!r}.")
    return answer


def _packed(stats: Stats | bytes | None) -> bytes | None:
    if not isinstance(stats, Stats | bytes | None):
        raise TypeError(f"stats must be a dt.Stats or None, not {stats!r}.")
    return stats.packed if isinstance(stats, Stats) else stats


class _Tree:
    __slots__ = ()

    @property
    def stats(self: Any) -> Stats | None:
        """What the subtree saw in training. It is made on demand, to halve a tree's objects."""
        return None if self._stats is None else Stats.unpacked(self._stats)

    # The package's namespace is lazy, so a tree can show itself without importing the display.

    def __str__(self: Any) -> str:
        return dt.to_text(self)

    def _repr_svg_(self: Any) -> str:
        return dt.to_svg(self)


@attrs.frozen(repr=False)
class Leaf(_Tree):
    """An answer: a class label, a number, or a tuple of numbers.

    >>> dt.predict_one(dt.Leaf("yes"), {})
    'yes'
    """

    value: Any = attrs.field(converter=_answer)
    _stats: bytes | None = attrs.field(default=None, kw_only=True, converter=_packed, alias="stats")
    schema: Schema | None = attrs.field(default=None, kw_only=True)

    @property
    def children(self) -> tuple["Tree", ...]:
        return ()

    def __repr__(self) -> str:
        return f"Leaf({self.value!r})"


@attrs.frozen(eq=False, repr=False, getstate_setstate=False)
class Node(_Tree):
    """A split, with one subtree for each of its branches.

    `missing` says where a row goes when the split has no answer for it. `value` is the node's own
    answer, which it gives when `missing` is None and to a category that a multiway split does not
    list. Left out, it is the children's most common answer, or their mean if they are floats.

    >>> tree = dt.Node(dt.Threshold("age", 17), (dt.Leaf("child"), dt.Leaf("adult")), missing=1)
    >>> dt.predict_one(tree, {"age": 9}), dt.predict_one(tree, {"age": None})
    ('child', 'adult')
    """

    split: Split
    children: tuple["Tree", ...] = attrs.field(converter=as_tuple)
    missing: Missing = attrs.field(default=None, kw_only=True)
    value: Any = attrs.field(default=None, kw_only=True, converter=_answer)
    _stats: bytes | None = attrs.field(default=None, kw_only=True, converter=_packed, alias="stats")
    schema: Schema | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        _check_node(self)
        if self.value is None:
            object.__setattr__(self, "value", _vote(self.children))
        if self.missing is None and isinstance(self.split, Multiway) and None in self.split.values:
            object.__setattr__(self, "missing", self.split.values.index(None))
        if self.split.advice is not None:
            object.__setattr__(self, "split", attrs.evolve(self.split, advice=None))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node):
            return NotImplemented
        pairs: list[tuple[Tree, Tree]] = [(self, other)]
        alike: tuple[Schema | None, Schema | None] = None, None  # compare long schemas once
        while pairs:
            one, two = pairs.pop()
            if one is two:
                continue
            if one.schema is not alike[0] or two.schema is not alike[1]:
                if one.schema != two.schema:
                    return False
                alike = one.schema, two.schema
            if _own_fields(one) != _own_fields(two):
                return False
            pairs.extend(zip(one.children, two.children))
        return True

    def __hash__(self) -> int:
        return hash(tuple(hash(_own_fields(tree)) for tree in subtrees(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _reassemble, ([(*_own_fields(tree), tree.schema) for tree in subtrees(self)],)

    def __repr__(self) -> str:
        pieces: list[str] = []
        pending: list[Tree | str] = [self]
        while pending:
            item = pending.pop()
            if isinstance(item, Node):
                pieces.append(f"Node({item.split!r}, (")
                pending.append("))")
                for child in reversed(item.children):
                    pending += child, ", "
                pending.pop()
            else:
                pieces.append(item if isinstance(item, str) else repr(item))
        return "".join(pieces)


Tree: TypeAlias = Leaf | Node


def subtrees(tree: Tree) -> Iterator[Tree]:
    """Every subtree, each before its children, and children in order.

    >>> sum(1 for _ in dt.subtrees(dt.id3(melons)))
    13
    """
    pending = [check_tree(tree)]
    while pending:
        tree = pending.pop()
        yield tree
        pending += tree.children[::-1]


def check_tree(tree: object) -> Tree:
    if not isinstance(tree, Leaf | Node):
        raise TypeError(f"Expected a Leaf or a Node, not {type(tree).__name__}.")
    return tree


def _own_fields(tree: Tree) -> tuple[Any, ...]:
    if isinstance(tree, Leaf):
        return None, None, tree.value, tree._stats
    return tree.split, tree.missing, tree.value, tree._stats


def _reassemble(fields: list[tuple[Any, ...]]) -> Tree:
    made: list[Tree] = []
    with collector_paused():
        for split, missing, value, stats, schema in reversed(fields):
            if split is None:
                made.append(Leaf(value, stats=stats, schema=schema))
            else:
                children = tuple(made.pop() for _ in range(split.branches))
                made.append(
                    Node(split, children, missing=missing, value=value, stats=stats, schema=schema)
                )
    return made[0]


def _vote(children: tuple[Tree, ...]) -> Hashable:
    weights = [
        child.stats.weight if child.stats and child.stats.weight else 1 for child in children
    ]
    values = [child.value for child in children]
    if all(isinstance(value, float) for value in values):
        return float(np.average(values, weights=weights))
    votes: Counter[Hashable] = Counter()
    for value, weight in zip(values, weights):
        votes.update({value: weight})
    return votes.most_common(1)[0][0]


def _check_node(node: Node) -> None:
    if not isinstance(node.split, Split):
        raise TypeError(f"A node's split is a Threshold, Subset or Multiway, not {node.split!r}.")
    for child in node.children:
        check_tree(child)
    count, name = node.split.branches, node.split.feature
    if len(node.children) != count or not count:
        raise ValueError(
            f"The split on {name!r} has {count} branches but {len(node.children)} children. "
            "Give one child for each branch."
        )
    match node.missing:
        case None:
            fits = True
        case Shares(shares):
            fits = len(shares) == count
        case Surrogates(stand_ins, child_index):
            fits = child_index in range(count) and (count == 2 or not stand_ins)
        case child_index:
            fits = type(child_index) is int and 0 <= child_index < count
    if not fits:
        raise ValueError(
            f"missing={node.missing!r} does not fit the {count} children of the split on {name!r}. "
            "Give a child's index, Shares, Surrogates or None."
        )

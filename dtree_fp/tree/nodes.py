"""`Leaf | Node`. Comparing, hashing, printing and pickling are iterative, so depth is no limit."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import count, repeat
from types import MappingProxyType
from typing import Any, Protocol, TypeAlias

import attrs
import numpy as np

import dtree_fp as dt
from dtree_fp.records.schema import Schema
from dtree_fp.tree.protocols import Split, check_model, check_split, is_model
from dtree_fp.tree.splits import (
    Missing,
    PlainSplit,
    Shares,
    Surrogates,
    as_floats,
    as_tuple,
    is_plain,
    missing_branch,
)

_set = object.__setattr__

# In a union, this lets a type checker accept what holds for a grown tree, such as `stats.rows`
# and `split.feature`, without ruling out what a tree written by hand may have there.
_Otherwise: TypeAlias = Any


@attrs.frozen(weakref_slot=False)
class Stats:
    """What a node saw in training.

    `rows` counts a row that was shared between branches by its fraction. `risk` is the loss of
    the node as a leaf: misclassified weight, squared error, or a statistic's own. `sums` holds
    the class weights, if the tree predicts classes, and then the sums that its schema names.

    >>> dt.id3(melons).stats
    Stats(rows=17.0, weight=17.0, risk=8.0, sums=(8.0, 9.0))
    """

    rows: float = attrs.field(converter=float)
    weight: float = attrs.field(converter=float)
    risk: float = attrs.field(converter=float)
    sums: tuple[float, ...] = attrs.field(converter=as_floats)

    @classmethod
    def unchecked(cls, rows: float, weight: float, risk: float, sums: tuple[float, ...]) -> "Stats":
        """From floats that are known to be such, several times sooner."""
        stats = object.__new__(cls)
        _set(stats, "rows", rows)
        _set(stats, "weight", weight)
        _set(stats, "risk", risk)
        _set(stats, "sums", sums)
        return stats

    def unreached(self, classes: int) -> "Stats":
        """Those of a child with no rows. Its class weights are the probabilities that it gives."""
        shares = [weight / (self.weight or 1) for weight in self.sums[:classes]]
        return Stats(0, 0, 0, shares + [0.0] * (len(self.sums) - classes))


def _answer(value: Any) -> Hashable:
    if is_model(value):
        check_model(value)
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    answer: Hashable = tuple(value) if isinstance(value, list) else value
    if not isinstance(answer, Hashable):
        raise TypeError(
            f"A tree's answer must be a label, a number, a tuple or a leaf model, not {value!r}."
        )
    return answer


def _checked_stats(stats: Stats | None) -> Stats | None:
    if not isinstance(stats, Stats | None):
        raise TypeError(f"stats must be a dt.Stats or None, not {stats!r}.")
    return stats


def _probabilities(given: Iterable[float] | None) -> tuple[float, ...] | None:
    return None if given is None else as_floats(given)


def _check_probabilities(tree: "Tree", _field: object, given: tuple[float, ...] | None) -> None:
    if given is None:
        return
    labels = tree.schema.classes if tree.schema else ()
    if len(given) != len(labels) or not (abs(sum(given) - 1) < 1e-9 and min(given) >= 0):
        raise ValueError(
            f"probabilities needs a share for each of the {len(labels)} classes of the node's "
            f"schema, each at least 0 and adding up to 1, not {given!r:.80}."
        )


class NodeSource(Protocol):
    """Holds a whole tree of one schema in another form, and gives a node's fields by its index."""

    schema: Schema

    def split(self, index: int) -> Split: ...
    def children(self, index: int) -> tuple["Tree", ...]: ...
    def missing(self, index: int) -> Missing: ...
    def value(self, index: int) -> Hashable: ...
    def stats(self, index: int) -> Stats: ...
    def probabilities(self, index: int) -> tuple[float, ...] | None: ...


class _OnDemand:
    """A field that a view takes from its source when first read. Other nodes have their own."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, tree: Any, _owner: type) -> Any:
        if tree is None:
            return self
        _set(tree, self._name, value := getattr(tree._source, self._name)(tree._index))
        return value


class _Tree:
    # No part of the value: where the same subtree can be found in another form, if anywhere.
    _source: NodeSource | None = None
    _index = 0

    @property
    def sums(self: Any) -> Mapping[str, Any]:
        """The training sums by name: a number, or a tuple for a sum with several entries.

        >>> dict(dt.id3(melons).sums)
        {'weight': 17.0, 'classes': (8.0, 9.0)}
        """
        return MappingProxyType(_named_sums(self.stats, self.schema) if self.stats else {})

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return _reassemble, ([(*_own_fields(tree), tree.schema) for tree in subtrees(self)],)

    # The package's namespace is lazy, so a tree can show itself without importing the display.

    def __str__(self: Any) -> str:
        return dt.to_text(self)

    def _repr_svg_(self: Any) -> str:
        return dt.to_svg(self)


@attrs.frozen(repr=False, slots=False)
class Leaf(_Tree):
    """An answer: a class label, a number, a tuple of numbers, or a leaf model such as `Linear`.

    `probabilities`, one for each class of the schema, take the place of the classes' shares in
    `stats`, which stay what training saw.

    >>> dt.predict_one(dt.Leaf("yes"), {})
    'yes'
    """

    value: Any = attrs.field(converter=_answer)
    stats: Stats | _Otherwise = attrs.field(default=None, kw_only=True, converter=_checked_stats)
    schema: Schema | None = attrs.field(default=None, kw_only=True)
    probabilities: tuple[float, ...] | None = attrs.field(
        default=None, kw_only=True, converter=_probabilities, validator=_check_probabilities
    )

    @property
    def children(self) -> tuple["Tree", ...]:
        return ()

    def __repr__(self) -> str:
        return f"Leaf({self.value!r})"


@attrs.frozen(eq=False, repr=False, slots=False)
class Node(_Tree):
    """A split, with one subtree for each of its branches.

    `missing` says where a row goes when the split has no answer for it. `value` is the node's own
    answer, which it gives when `missing` is None and to a category that a multiway split does not
    list. Left out, it is the children's most common answer, or their mean if they are floats.
    `probabilities` are as in a `Leaf`.

    >>> tree = dt.Node(dt.Threshold("age", 17), (dt.Leaf("child"), dt.Leaf("adult")), missing=1)
    >>> dt.predict_one(tree, {"age": 9}), dt.predict_one(tree, {"age": None})
    ('child', 'adult')
    """

    split: PlainSplit | _Otherwise
    children: tuple["Tree", ...] = attrs.field(converter=as_tuple)
    missing: Missing = attrs.field(default=None, kw_only=True)
    value: Any = attrs.field(default=None, kw_only=True, converter=_answer)
    stats: Stats | _Otherwise = attrs.field(default=None, kw_only=True, converter=_checked_stats)
    schema: Schema | None = attrs.field(default=None, kw_only=True)
    probabilities: tuple[float, ...] | None = attrs.field(
        default=None, kw_only=True, converter=_probabilities, validator=_check_probabilities
    )

    def __attrs_post_init__(self) -> None:
        _check_node(self)
        if self.value is None:
            _set(self, "value", _vote(self.children))
        if self.missing is None:
            _set(self, "missing", missing_branch(self.split))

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

for _kind in Leaf, Node:
    for _name in attrs.fields_dict(_kind).keys() - {"schema"}:
        setattr(_kind, _name, _OnDemand(_name))


def view(kind: type[Tree], source: NodeSource, index: int) -> Tree:
    """A node that makes its fields when they are first read, and is otherwise like any other."""
    tree: Tree = object.__new__(kind)
    _set(tree, "_source", source)
    _set(tree, "_index", index)
    _set(tree, "schema", source.schema)
    return tree


def views(kinds: Iterable[type[Tree]], source: NodeSource) -> list[Tree]:
    """`view` for each index from 0 on, many times sooner."""
    trees: list[Tree] = list(map(object.__new__, kinds))
    fill(trees, _source=repeat(source), _index=count(), schema=repeat(source.schema))
    return trees


def fill(trees: list[Tree], **fields: Iterable[Any]) -> None:
    """Give new views some of their fields before they ask."""
    for name, values in fields.items():
        deque(map(_set, trees, repeat(name), values), maxlen=0)


def place_of(tree: Tree) -> tuple[NodeSource | None, int]:
    return tree._source, tree._index


def note_place(tree: Tree, source: NodeSource, index: int) -> None:
    _set(tree, "_index", index)
    _set(tree, "_source", source)


def unchecked_node(**fields: Any) -> Node:
    """A node from all its fields, which are known to fit together."""
    node = object.__new__(Node)
    vars(node).update(fields)
    return node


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
        return None, None, tree.value, tree.stats, tree.probabilities
    return tree.split, tree.missing, tree.value, tree.stats, tree.probabilities


def _named_sums(stats: Stats, schema: Schema | None) -> dict[str, Any]:
    named: dict[str, Any] = {"weight": stats.weight}
    count = len(schema.classes) if schema else 0
    if count:
        named["classes"] = stats.sums[:count]
    for name, amount in zip(schema.sums if schema else (), stats.sums[count:]):
        stem, is_entry, _ = name.partition("[")
        named[stem] = (*named.get(stem, ()), amount) if is_entry else amount
    return named


def _reassemble(fields: list[tuple[Any, ...]]) -> Tree:
    made: list[Tree] = []
    for split, missing, value, stats, probabilities, schema in reversed(fields):
        own = {"value": value, "stats": stats, "schema": schema, "probabilities": probabilities}
        if split is None:
            made.append(Leaf(**own))
        else:
            children = tuple(made.pop() for _ in range(split.branches))
            made.append(Node(split, children, missing=missing, **own))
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
    if not is_plain(node.split):
        check_split(node.split)
    for child in node.children:
        check_tree(child)
    count, name = node.split.branches, ", ".join(map(repr, node.split.features))
    if len(node.children) != count or not count:
        raise ValueError(
            f"The split on {name} has {count} branches but {len(node.children)} children. "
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
            f"missing={node.missing!r} does not fit the {count} children of the split on {name}. "
            "Give a child's index, Shares, Surrogates or None."
        )

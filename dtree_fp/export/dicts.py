"""The nested dicts of the tutorials: `{feature: {branch: subtree or label}}`."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from datetime import date
from functools import partial
from typing import Any

import attrs
from toolz import isdistinct

from dtree_fp.display.branches import EVERYTHING, Branch, Categories, Reach, branches
from dtree_fp.display.conditions import KNOWN, MISSING, comparison, split_conditions
from dtree_fp.records.reading import moment_in, number_in
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree
from dtree_fp.tree.protocols import Split
from dtree_fp.tree.splits import Multiway, PlainSplit, Subset, Threshold, is_plain
from dtree_fp.tree.walks import fold, top_down, unfold


def to_dict(tree: Tree) -> Any:
    """The tree as `{feature: {branch: subtree or label}}`; for a lone leaf, its label.

    A branch is a category, a tuple of categories, or text such as "<= 0.3815". An oblique split
    or a user's own stands in the feature's place. Statistics and the routes of missing values are
    left out: `to_json` is the exact form.

    >>> dt.to_dict(dt.id3(melons).children[1])
    {'触感': {'硬滑': '否', '软粘': '是'}}
    """
    parts = top_down((check_tree(tree), EVERYTHING), _below)
    keys = [_keys(part, reach) for part, reach in parts if isinstance(part, Node)]

    def nested(node: Node, below: tuple[Any, ...]) -> Any:
        head = node.split.feature if is_plain(node.split) else node.split
        return {head: dict(zip(keys.pop(), below))}  # a fold goes in reverse

    return fold(tree, lambda leaf: leaf.value, nested)


def _branches(node: Node, reach: Reach) -> list[Branch]:
    """Dicts keep no routes for missing values, so an unlisted category gets no further."""
    return branches(attrs.evolve(node, missing=None), reach)


def _below(seed: tuple[Tree, Reach]) -> list[tuple[Tree, Reach]]:
    part, reach = seed
    return [(b.child, b.reach) for b in _branches(part, reach)] if isinstance(part, Node) else []


def _keys(node: Node, reach: Reach) -> tuple[Hashable, ...]:
    split = node.split
    if not is_plain(split):
        return _descriptions(split)
    if isinstance(split, Threshold):
        return tuple(map(comparison, split_conditions(split, missing=1)))
    arriving = reach.get(split.feature, Categories())
    # An empty tuple marks the branch for missing values, so a dead branch keeps its list.
    groups = tuple(
        (arriving.among(group) or group) if None not in group else group for group in split.groups
    )
    return groups if isinstance(split, Subset) else Multiway(split.feature, groups).values


def _descriptions(split: Split) -> tuple[Hashable, ...]:
    """The key of each branch: its description, or if two are described alike, its index."""
    texts = tuple(map(split.describe, range(split.branches)))
    return texts if isdistinct(texts) else tuple(range(split.branches))


def from_dict(nested: Any, *, categorical: Collection[str] = ()) -> Tree:
    """The tree for nested dicts such as `to_dict` gives.

    The keys "<= 3" and "> 3" make a threshold, and a tuple is a group of categories. On the
    features named in `categorical`, each key is one category. A missing or unlisted value gets the
    most common answer of the node's children.

    >>> tree = dt.from_dict({"age": {"<= 17": "child", "> 17": {"job": {0: "idle", 1: "busy"}}}})
    >>> dt.predict_one(tree, {"age": 40, "job": 1})
    'busy'
    """
    literal = {categorical} if isinstance(categorical, str) else set(categorical)
    above: dict[int, None] = {}  # the dicts from the root to here, to catch one that holds itself

    def step(seed: tuple[Any, int]) -> Any:
        item, level = seed
        if not isinstance(item, Mapping):
            return item if isinstance(item, Leaf | Node) else Leaf(item)
        while len(above) > level:
            above.popitem()
        if id(item) in above:
            raise ValueError("The dict contains itself, so it is no tree.")
        above[id(item)] = None
        feature, options = next(iter(item.items()), (None, None))
        if len(item) != 1 or not isinstance(options, Mapping) or not options:
            raise ValueError(
                f"Expected {{feature: {{branch: subtree or label}}}} at depth {level}, with one "
                f"feature and at least one branch, but found the keys {list(item)[:5]}."
            )
        keys = list(options)
        if isinstance(feature, Split):
            return feature, [(options[key], level + 1) for key in _in_order(feature, keys)]
        split = Multiway.one_each(feature, keys) if feature in literal else _split(feature, keys)
        if isinstance(split, Threshold):
            keys.sort(key=lambda key: not (key == KNOWN or key.lstrip().startswith("<=")))
        gap = next((index for index, key in enumerate(keys) if key in ((), MISSING)), None)
        make = partial(Node, split, missing=None if isinstance(split, Multiway) else gap)
        return make, [(options[key], level + 1) for key in keys]

    return unfold((nested, 0), step)


def _in_order(split: Split, keys: list[Any]) -> Iterable[Hashable]:
    for expected in _descriptions(split), range(split.branches):
        if set(keys) == set(expected):
            return expected
    raise ValueError(
        f"The branches of {split!r:.80} need the keys {list(_descriptions(split))}, or their "
        f"indices, not {keys[:5]}."
    )


def _split(feature: Any, keys: list[Any]) -> PlainSplit:
    if len(keys) == 2 and all(isinstance(k, tuple | frozenset) and None not in k for k in keys):
        return Subset(feature, *keys)
    if len(keys) == 2 and all(isinstance(key, str) for key in keys):
        low, high = sorted(key.strip() for key in keys)
        if (low, high) == (KNOWN, MISSING):
            return Threshold(feature, math.inf)
        if low.startswith("<=") and high.startswith(">"):
            at = _read_cut(low[2:].strip())
            if at is not None and at == _read_cut(high[1:].strip()):
                return Threshold(feature, at)
    return Multiway(feature, [None if key == () else key for key in keys])


def _read_cut(text: str) -> float | date | None:
    number = number_in(text)
    return moment_in(text) if number is None else number

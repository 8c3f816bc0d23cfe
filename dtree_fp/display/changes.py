"""Where two trees differ."""

from collections.abc import Hashable
from typing import Literal

import attrs

from dtree_fp._support.formatting import plain
from dtree_fp.display.conditions import can_answer, sole_route
from dtree_fp.display.wording import cut_text
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree
from dtree_fp.tree.splits import Multiway, Shares, Split, Subset, Surrogates, Threshold
from dtree_fp.tree.walks import TreePath


@attrs.frozen
class Change:
    """One difference: in the "split", in the "answer", or in where "missing" values go."""

    path: TreePath
    kind: Literal["split", "answer", "missing"]
    before: Tree = attrs.field(repr=False)
    after: Tree = attrs.field(repr=False)

    def __str__(self) -> str:
        return f"{self.path} {self.kind}: {self._side(self.before)} -> {self._side(self.after)}"

    def _side(self, tree: Tree) -> str:
        if isinstance(tree, Leaf) or self.kind == "answer":
            return plain(tree.value)
        if self.kind == "missing":
            return repr(tree.missing)
        name = plain(tree.split.feature)
        match tree.split:
            case Threshold(_, at):
                return f"split on {name} at {cut_text(at)}"
            case Subset(_, left, right):
                return f"split on {name} into {left} and {right}"
            case Multiway(_, values):
                return f"split on {name} into {values}"


def diff(before: Tree, after: Tree) -> tuple[Change, ...]:
    """The places where two trees can answer differently, by their paths in `before`.

    Nothing is listed below a changed split. Statistics and the order of categories are ignored.

    >>> tree = dt.id3(melons)
    >>> print(*dt.diff(tree, dt.collapse_at(tree, (1,))))
    (1,) split: split on 触感 into ('硬滑', '软粘') -> 否
    """
    changes: list[Change] = []
    path: list[int] = []
    pending: list[tuple[Tree, Tree, int, TreePath]] = [
        (check_tree(before), check_tree(after), 0, ())
    ]
    while pending:
        one, two, level, last = pending.pop()
        path[level:] = last
        if one is two:
            continue
        if isinstance(one, Leaf) and isinstance(two, Leaf):
            changes += [Change(tuple(path), "answer", one, two)] if one.value != two.value else []
        elif (
            isinstance(one, Node)
            and isinstance(two, Node)
            and _branches(one.split).keys() == (places := _branches(two.split)).keys()
        ):
            order = [places[key] for key in _branches(one.split)]
            if _route(one, list(range(len(order)))) != _route(two, order):
                changes.append(Change(tuple(path), "missing", one, two))
            if one.value != two.value and can_answer(one) and can_answer(two):
                changes.append(Change(tuple(path), "answer", one, two))
            pending += [
                (one.children[index], two.children[other], len(path), (index,))
                for index, other in reversed(list(enumerate(order)))
            ]
        else:
            changes.append(Change(tuple(path), "split", one, two))
    return tuple(changes)


def _branches(split: Split) -> dict[Hashable, int]:
    """Each branch's index, under a key that does not depend on the order of categories."""
    keys: list[Hashable]
    if isinstance(split, Threshold):
        keys = [(split.at, 0), (split.at, 1)]
    elif isinstance(split, Subset):
        keys = [frozenset(split.left) or 0, frozenset(split.right) or 1]
    else:
        keys = list(split.values)
    return {(type(split), split.feature, key): index for index, key in enumerate(keys)}


def _route(node: Node, order: list[int]) -> object:
    """Where missing values go, with the children taken in the given order."""
    if (child := sole_route(node)) is not None:
        return order.index(child)
    match node.missing:
        case Shares(shares):
            return [shares[index] for index in order]
        case Surrogates(stand_ins, otherwise):
            return [(s.split, order[s.flipped]) for s in stand_ins], order[otherwise]
    return None

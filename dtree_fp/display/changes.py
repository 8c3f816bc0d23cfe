"""Where two trees differ."""

from collections.abc import Hashable, Iterator
from typing import Literal, TypeAlias

import attrs

from dtree_fp._support.formatting import plain
from dtree_fp.display.conditions import (
    can_answer,
    comparison,
    heading,
    sole_route,
    split_conditions,
)
from dtree_fp.display.wording import bracketed, confidence, evidence_text, share_wording, value_text
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree
from dtree_fp.tree.protocols import Split
from dtree_fp.tree.routing import own_shares
from dtree_fp.tree.splits import Multiway, Shares, Subset, Surrogates, Threshold, in_full, is_plain
from dtree_fp.tree.walks import TreePath, top_down

ChangeKind: TypeAlias = Literal["split", "answer", "missing"]


@attrs.frozen
class Change:
    """One difference: in the "split", in the "answer", or in where "missing" values go."""

    path: TreePath
    kind: ChangeKind
    before: Tree = attrs.field(repr=False)
    after: Tree = attrs.field(repr=False)

    def __str__(self) -> str:
        before, after = self._side(self.before), self._side(self.after)
        if before == after:  # they differ in what their short forms leave out
            before, after = self._in_detail(self.before), self._in_detail(self.after)
        return f"{self.path} {self.kind}: {before} -> {after}"

    def _side(self, tree: Tree) -> str:
        if isinstance(tree, Leaf) or self.kind == "answer":
            return _answer_text(tree)
        return repr(tree.missing) if self.kind == "missing" else _split_text(tree.split)

    def _in_detail(self, tree: Tree) -> str:
        if isinstance(tree, Node) and self.kind != "answer":
            return plain(repr(tree.split if self.kind == "split" else tree.missing))
        return plain(repr(tree.value)) + bracketed(", ".join(map(str, tree.probabilities or ())))


def _answer_text(tree: Tree) -> str:
    text = plain(tree.value) if isinstance(tree.value, float) else value_text(tree.value)
    share = confidence(tree) if tree.probabilities else None
    return text + bracketed(evidence_text(None, share, share_wording(tree, weighted=False)))


def _split_text(split: Split) -> str:
    start = f"split on {heading(split)[0]}"
    if not is_plain(split):
        return f"{start} into {' | '.join(map(comparison, split_conditions(split)))}"
    match split:
        case Threshold(_, at):
            return f"{start} at {in_full(at)}"
        case Subset(_, left, right):
            return f"{start} into {left} and {right}"
        case Multiway(_, values):
            return f"{start} into {values}"


def diff(before: Tree, after: Tree) -> tuple[Change, ...]:
    """The places where two trees can answer differently, by their paths in `before`.

    Nothing is listed below a changed split. Statistics and the order of categories are ignored.

    >>> tree = dt.id3(melons)
    >>> print(*dt.diff(tree, dt.collapse_at(tree, (1,))))
    (1,) split: split on 触感 into ('硬滑', '软粘') -> 否
    """
    pairs = top_down(_Pair(check_tree(before), check_tree(after), None, 0), _child_pairs)
    return tuple(
        Change(_path(pair), kind, pair.before, pair.after)
        for pair in pairs
        for kind in _differences(pair.before, pair.after)
    )


@attrs.frozen(eq=False)
class _Pair:
    """Subtrees in the same place. A link to the parent is cheaper than a path in a deep tree."""

    before: Tree
    after: Tree
    parent: "_Pair | None"
    branch: int


def _path(pair: _Pair) -> TreePath:
    upwards = []
    while pair.parent:
        upwards.append(pair.branch)
        pair = pair.parent
    return tuple(reversed(upwards))


def _child_pairs(pair: _Pair) -> Iterator[_Pair]:
    one, two = pair.before, pair.after
    if one is not two:
        for index, other in enumerate(_matching_branches(one, two)):
            yield _Pair(one.children[index], two.children[other], pair, index)


def _differences(one: Tree, two: Tree) -> Iterator[ChangeKind]:
    if one is two:
        return
    if isinstance(one, Leaf) and isinstance(two, Leaf):
        if _answers_differ(one, two):
            yield "answer"
    elif (
        isinstance(one, Node) and isinstance(two, Node) and (order := _matching_branches(one, two))
    ):
        if _route(one, list(range(len(order)))) != _route(two, order):
            yield "missing"
        if _answers_differ(one, two) and can_answer(one) and can_answer(two):
            yield "answer"
    else:
        yield "split"


def _answers_differ(one: Tree, two: Tree) -> bool:
    """Probabilities that were set, as by shrinking, are part of an answer."""
    are_set = bool(one.probabilities or two.probabilities)
    return bool(one.value != two.value) or (are_set and own_shares(one) != own_shares(two))


def _matching_branches(one: Tree, two: Tree) -> list[int]:
    """For each branch of one tree, the other's with the same test; none if the splits differ."""
    if isinstance(one, Leaf) or isinstance(two, Leaf):
        return []
    own, places = _branches(one.split), _branches(two.split)
    return [places[key] for key in own] if own.keys() == places.keys() else []


def _branches(split: Split) -> dict[Hashable, int]:
    """Each branch's index, under a key that does not depend on the order of categories."""
    if not is_plain(split) or isinstance(split, Threshold):
        return {(split, index): index for index in range(split.branches)}
    return {
        (type(split), split.feature, frozenset(group) or index): index
        for index, group in enumerate(split.groups)
    }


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

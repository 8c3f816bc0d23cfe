"""A node's routing as guard clauses, which is how both Python and SQL are written.

The largest subtree always comes last and needs no nesting, so code is nested at most
log2(leaves) deep, however deep the tree is.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

import attrs

from dtree_fp.display.conditions import (
    Condition,
    Interval,
    OnBranch,
    OneOf,
    conditions,
    sole_route,
    split_conditions,
)
from dtree_fp.tree.nodes import Node, Tree, subtrees
from dtree_fp.tree.protocols import UNKNOWN
from dtree_fp.tree.splits import Shares, Subset, Surrogates, Threshold, answers_unseen, is_plain
from dtree_fp.tree.walks import as_leaf

S = TypeVar("S")


@attrs.frozen(weakref_slot=False)
class Guard:
    """The verdict beside the first condition that holds, or else `otherwise`."""

    cases: tuple[tuple[Condition, bool], ...]
    otherwise: bool = False


@attrs.frozen(weakref_slot=False)
class Way:
    """A row that passes `guard` goes to `tree`, and so does this `share` of a row at the fork."""

    guard: Guard
    tree: Tree
    share: float = 0.0


@attrs.frozen(weakref_slot=False)
class Routing:
    """Every row passes exactly one guard: a way's, or the `fork` that shares it between them."""

    ways: tuple[Way, ...]
    fork: Guard | None


def _holds(condition: Condition) -> Guard:
    return Guard(((condition, True),))


def _fails(condition: Condition) -> Guard:
    return Guard(((condition, False),), True)


def _no_branch(node: Node) -> tuple[Guard, Guard | None]:
    """The guards of the rows that count as missing, and of unlisted categories that do not."""
    split = node.split
    if not is_plain(split):
        return _holds(OnBranch(split, UNKNOWN)), None
    is_gap = _holds(OneOf(split.feature, (), missing=True))
    if isinstance(split, Threshold):
        return is_gap, None
    listed = split.reads[0].levels
    if answers_unseen(split):
        return is_gap, _fails(OneOf(split.feature, listed, missing=node.missing is not None))
    return _fails(OneOf(split.feature, listed)), None


def _guards(node: Node) -> tuple[list[Guard], Guard | None, Guard | None]:
    """The guards of the children, of the node's own answer, and of the fork."""
    sole, branches = sole_route(node), conditions(node)
    guards = [_holds(condition) for condition in branches]
    unknown, unlisted = _no_branch(node)
    if sole is not None and type(node.split) is Subset:  # unlisted categories go there too
        guards[sole] = _fails(branches[1 - sole])
    if sole is not None:
        return guards, unlisted, None
    if isinstance(node.missing, Shares):
        return guards, unlisted, unknown
    if isinstance(node.missing, Surrogates):
        cases: list[tuple[Condition, int | None]] = list(zip(branches, (0, 1)))
        cases += [(Interval(node.split.feature), None)] if unlisted else []
        for stand_in in node.missing.stand_ins:
            cases += zip(split_conditions(stand_in.split), (1, 0) if stand_in.flipped else (0, 1))
        guards = [
            Guard(tuple((c, to == child) for c, to in cases), child == node.missing.otherwise)
            for child in (0, 1)
        ]
        return guards, unlisted, None
    return guards, unlisted or unknown, None


def routing(node: Node) -> Routing:
    """The routing of a node, with its largest subtree last."""
    guards, own, fork = _guards(node)
    shared = node.missing.shares if fork and isinstance(node.missing, Shares) else None
    ways = list(map(Way, guards, node.children, shared or [0.0] * len(guards)))
    ways += [Way(own, as_leaf(node))] if own else []
    ways.append(ways.pop(_largest([way.tree for way in ways])))
    return Routing(tuple(ways), fork)


def _largest(trees: list[Tree]) -> int:
    """The position of the last of the largest trees.

    They are walked in step until one is left, so a deep tree is not counted again at each level.
    """
    walks = dict(enumerate(map(subtrees, trees)))
    while len(walks) > 1:
        unfinished = {index: walk for index, walk in walks.items() if next(walk, None)}
        if not unfinished:
            break
        walks = unfinished
    return max(walks)


def has_forks(tree: Tree) -> bool:
    """Whether a row can be shared between branches anywhere in the tree."""
    return any(
        isinstance(part, Node) and isinstance(part.missing, Shares) and sole_route(part) is None
        for part in subtrees(tree)
    )


def spell(seed: tuple[Tree, S], step: Callable[[Tree, S], Iterable[str | tuple[Tree, S]]]) -> str:
    """Unfold text from the top down; joining from the bottom up would copy it at every level."""
    pieces: list[str] = []
    pending: list[str | tuple[Tree, S]] = [seed]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
        else:
            pending += reversed(list(step(*item)))
    return "".join(pieces)

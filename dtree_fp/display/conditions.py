"""What a row must satisfy to take a branch: the one description that every display shares."""

import math
import re
from collections.abc import Hashable
from datetime import date
from typing import Any, TypeAlias

import attrs

from dtree_fp._support.formatting import plain
from dtree_fp.display.inputs import bounds_note, fills_every_gap
from dtree_fp.records.schema import as_datetime
from dtree_fp.tree.nodes import Node
from dtree_fp.tree.protocols import Split
from dtree_fp.tree.splits import Shares, Surrogates, Threshold, answers_unseen, in_full, is_plain

KNOWN, MISSING = "is known", "is missing"
_MOST_LISTED = 30
_COMPARISON = re.compile(r" (?=(?:[<>=!]?=|[<>≤≥≠]|in|is) )")


@attrs.frozen(weakref_slot=False)
class Interval:
    """`above < x <= up_to`, where None is no bound; or, if `missing`, no value at all."""

    feature: str
    above: float | date | None = None
    up_to: float | date | None = None
    missing: bool = False

    def __str__(self) -> str:
        return describe(self, missing=True)


@attrs.frozen(weakref_slot=False)
class OneOf:
    """One of `values`; or, if `missing`, no value at all."""

    feature: str
    values: tuple[Hashable, ...]
    missing: bool = False

    def __str__(self) -> str:
        return describe(self, missing=True)


@attrs.frozen(weakref_slot=False)
class OnBranch:
    """The `split` sends a row to `branch`; or, if `missing`, it has no answer for the row.

    This is the condition of an oblique split, and of a user's own.
    """

    split: Split
    branch: int
    missing: bool = False

    def __str__(self) -> str:
        return describe(self, missing=True)


OnFeature: TypeAlias = Interval | OneOf
Condition: TypeAlias = OnFeature | OnBranch


def split_conditions(split: Split, missing: object = None) -> tuple[Condition, ...]:
    """A condition for each branch, where `missing` may be the branch that takes missing values."""
    if not is_plain(split):
        return tuple(OnBranch(split, index, missing == index) for index in range(split.branches))
    name = split.feature
    if isinstance(split, Threshold):
        if split.at == math.inf:
            return Interval(name, missing=missing == 0), OneOf(name, (), missing == 1)
        return (
            Interval(name, None, split.at, missing == 0),
            Interval(name, split.at, None, missing == 1),
        )
    return tuple(
        OneOf(name, tuple(level for level in group if level is not None), missing == index)
        for index, group in enumerate(split.groups)
    )


def conditions(node: Node) -> tuple[Condition, ...]:
    """The condition for each of a node's children."""
    return split_conditions(node.split, sole_route(node))


def sole_route(node: Node) -> int | None:
    """The child that takes all missing values whatever else the row holds, if there is one."""
    match node.missing:
        case int(child) | Surrogates((), child):
            return child
        case Shares(shares) if shares.count(0) == len(shares) - 1:
            return shares.index(max(shares))
    return None


def takes_missing(node: Node, child: int) -> bool:
    """Whether a missing value can go down a branch, wholly or in part."""
    if isinstance(node.missing, Shares):
        return node.missing.shares[child] > 0
    return node.missing is not None and sole_route(node) in (child, None)


def can_answer(node: Node) -> bool:
    """Whether any row can get an inner node's own answer."""
    return node.missing is None or answers_unseen(node.split)


def subject(condition: Condition) -> object:
    """What is the same for conditions that can be merged into one."""
    if isinstance(condition, OnBranch):
        return condition.split, condition.branch
    return condition.feature


def both(one: Condition, two: Condition) -> Condition:
    """The condition that holds where two conditions with one `subject` do."""
    missing = one.missing and two.missing
    if isinstance(one, OnBranch):
        return attrs.evolve(one, missing=missing)
    if isinstance(one, Interval) and isinstance(two, Interval):
        lows = [at for at in (one.above, two.above) if at is not None]
        highs = [at for at in (one.up_to, two.up_to) if at is not None]
        low, high = max(lows, key=_rank, default=None), min(highs, key=_rank, default=None)
        if low is None or high is None or _rank(low) < _rank(high):
            return Interval(one.feature, low, high, missing)
    if isinstance(one, OneOf) and isinstance(two, OneOf):
        allowed = set(two.values)
        return OneOf(one.feature, tuple(v for v in one.values if v in allowed), missing)
    return OneOf(one.feature, (), missing)


def _rank(at: float | date) -> Any:
    return as_datetime(at) if isinstance(at, date) else at


def heading(split: Split) -> tuple[str, int]:
    """What a split asks about, and the length of that text where its descriptions begin with it.

    That is the sum of an oblique split, and the "distance" in "distance <= 1" and "distance > 1".
    """
    if not is_plain(split):
        first, *others = (_description(split, index) for index in range(split.branches))
        for end in reversed([found.start() for found in _COMPARISON.finditer(first)]):
            if all(t.startswith(first[:end]) and _COMPARISON.match(t, end) for t in others):
                return first[:end], end + 1
    return ", ".join(map(plain, split.features)), 0


def _description(split: Split, branch: int) -> str:
    return plain(split.describe(branch))


def mentions_missing(condition: Condition) -> bool:
    """Whether "or missing" is true of a condition, and adds to it."""
    if isinstance(condition, OnBranch):
        return condition.missing and not fills_every_gap(condition.split)
    return condition.missing and not is_only_missing(condition)


def is_only_missing(condition: Condition) -> bool:
    return isinstance(condition, OneOf) and not condition.values


def comparison(condition: Condition, *, missing: bool = False, most: int = _MOST_LISTED) -> str:
    """A condition without its split's `heading`, such as "<= 2.5", listing at `most` categories.

    Most nodes have a route for missing values that no training row took, so it is mentioned
    only if `missing` is set or the branch has no other use.
    """
    match condition:
        case OnBranch(split, branch):
            text = _description(split, branch)[heading(split)[1] :] + bounds_note(split)
        case OneOf(_, ()):
            return MISSING if condition.missing else "in {}"
        case OneOf(_, (value,)):
            text = f"= {plain(value)}"
        case OneOf(_, values):
            shown = values if len(values) <= most else values[: most - 1]
            listed = [plain(value, listed=True) for value in shown]
            listed += [f"... {len(values) - len(shown)} more"] * (len(shown) < len(values))
            text = f"in {{{', '.join(listed)}}}"
        case Interval(_, above, up_to):
            bounds = [(sign, at) for sign, at in ((">", above), ("<=", up_to)) if at is not None]
            text = " and ".join(f"{sign} {in_full(at)}" for sign, at in bounds)
    return (text or KNOWN) + (" or missing" if missing and mentions_missing(condition) else "")


def describe(condition: Condition, *, missing: bool = False, most: int = _MOST_LISTED) -> str:
    """A condition in words, such as "age <= 2.5" or "1 < age <= 2.5"."""
    if isinstance(condition, OnBranch):
        text = _description(condition.split, condition.branch) + bounds_note(condition.split)
        return text + (" or missing" if missing and mentions_missing(condition) else "")
    name = plain(condition.feature)
    match condition:
        case Interval(_, above, up_to) if above is not None and up_to is not None:
            name = f"{in_full(above)} < {name}"
            condition = attrs.evolve(condition, above=None)
    return f"{name} {comparison(condition, missing=missing, most=most)}"

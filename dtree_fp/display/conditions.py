"""What a row must satisfy to take a branch: the one description that every display shares."""

import math
from collections.abc import Hashable
from datetime import date
from typing import Any, TypeAlias

import attrs

from dtree_fp._support.formatting import plain
from dtree_fp.display.wording import cut_text
from dtree_fp.records.schema import as_datetime
from dtree_fp.tree.nodes import Node
from dtree_fp.tree.splits import Multiway, Shares, Split, Subset, Surrogates, Threshold

KNOWN, MISSING = "is known", "is missing"
_MOST_LISTED = 30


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


Condition: TypeAlias = Interval | OneOf


def split_conditions(split: Split, missing: object = None) -> tuple[Condition, ...]:
    """A condition for each branch, where `missing` may be the branch that takes missing values."""
    name = split.feature
    if isinstance(split, Threshold):
        if split.at == math.inf:
            return Interval(name, missing=missing == 0), OneOf(name, (), missing == 1)
        return (
            Interval(name, None, split.at, missing == 0),
            Interval(name, split.at, None, missing == 1),
        )
    if isinstance(split, Subset):
        return OneOf(name, split.left, missing == 0), OneOf(name, split.right, missing == 1)
    return tuple(
        OneOf(name, () if value is None else (value,), missing == index)
        for index, value in enumerate(split.values)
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
    return node.missing is None or isinstance(node.split, Multiway)


def both(one: Condition, two: Condition) -> Condition:
    """The condition that holds where two conditions on one feature do."""
    missing = one.missing and two.missing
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


def comparison(condition: Condition, *, missing: bool = False, most: int = _MOST_LISTED) -> str:
    """A condition without its feature's name, such as "<= 2.5", listing at `most` categories.

    Most nodes have a route for missing values that no training row took, so it is mentioned
    only if `missing` is set or the branch has no other use.
    """
    match condition:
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
            text = " and ".join(f"{sign} {cut_text(at)}" for sign, at in bounds)
    return (text or KNOWN) + (" or missing" if missing and condition.missing else "")


def describe(condition: Condition, *, missing: bool = False, most: int = _MOST_LISTED) -> str:
    """A condition in words, such as "age <= 2.5" or "1 < age <= 2.5"."""
    name = plain(condition.feature)
    match condition:
        case Interval(_, above, up_to) if above is not None and up_to is not None:
            name = f"{cut_text(above)} < {name}"
            condition = attrs.evolve(condition, above=None)
    return f"{name} {comparison(condition, missing=missing, most=most)}"

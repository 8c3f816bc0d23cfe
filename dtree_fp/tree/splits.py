"""The three tests of one feature, and what a node can do when its test has no answer."""

from collections.abc import Hashable, Iterable, Set
from datetime import date, datetime
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, TypeAlias, TypeGuard

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp._support.formatting import plain
from dtree_fp.records.schema import Column, as_datetime, is_missing
from dtree_fp.tree.protocols import UNKNOWN, FeatureArrays

_GROUP = (tuple, list, Set)


def _levels(values: Iterable[Hashable]) -> tuple[Hashable, ...]:
    if isinstance(values, str):
        raise TypeError(f"Give a collection of categories, such as ({values!r},), not one string.")
    ordered = sorted(values, key=repr) if isinstance(values, Set) else values
    return tuple(v.item() if isinstance(v, np.generic) else v for v in ordered)


def _branch_values(values: Iterable[Any]) -> tuple[Hashable, ...]:
    """Each branch's category or group. A group of one is its category, unless that is a tuple."""

    def entry(value: Any) -> Hashable:
        group = _levels(value) if isinstance(value, _GROUP) else (value,)
        if not group:
            raise ValueError("A branch of a multiway split needs at least one category.")
        return group if len(group) > 1 or isinstance(group[0], _GROUP) else group[0]

    return tuple(map(entry, _levels(values)))


def in_full(at: float | date) -> str:
    """A number or date with all its digits, so that what is printed is true as printed."""
    return str(at) if isinstance(at, date) else repr(at + 0.0).removesuffix(".0")


def _one_of(feature: str, group: tuple[Hashable, ...]) -> str:
    known = [level for level in group if level is not None]
    listed = ", ".join(plain(level, listed=True) for level in known)
    tests = [f"= {plain(known[0])}" if len(known) == 1 else f"in {{{listed}}}"]
    if None in group:
        tests = [*tests, "missing"] if known else ["is missing"]
    return f"{plain(feature)} {' or '.join(tests)}"


def as_floats(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(map(float, values))


def as_tuple(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(values)


def _cut(at: Any) -> float | date:
    if is_missing(at) or not isinstance(at, Real | date):
        raise ValueError(f"A threshold must be a number or a date, not {at!r}.")
    return at if isinstance(at, date) else float(at)


def _check_distinct(feature: str, levels: tuple[Hashable, ...]) -> None:
    if len(set(levels)) != len(levels):
        raise ValueError(f"A split on {feature!r} lists a category twice. Give each one branch.")


@attrs.frozen(weakref_slot=False)
class _Test:
    feature: str = attrs.field(converter=str)

    @property
    def features(self) -> tuple[str, ...]:
        return (self.feature,)

    def branch(self, value: Any) -> int | None:
        raise NotImplementedError

    def route(self, columns: FeatureArrays) -> Array:
        """Each row's child, or -1 where `branch` has none."""
        children = map(self.branch, np.asarray(columns[self.feature]).tolist())
        return np.array([UNKNOWN if child is None else child for child in children], np.int64)


@attrs.frozen(weakref_slot=False)
class Threshold(_Test):
    """Sends `x <= at` to child 0, and larger values to child 1.

    >>> dt.Threshold("age", 30).branch(30), dt.Threshold("age", 30).branch(None)
    (0, None)
    """

    at: float | date = attrs.field(converter=_cut)

    @classmethod
    def unchecked(cls, feature: str, at: float) -> "Threshold":
        """From a name and a float that are known to be such, several times sooner."""
        split = object.__new__(cls)
        object.__setattr__(split, "feature", feature)
        object.__setattr__(split, "at", at)
        return split

    @property
    def branches(self) -> int:
        return 2

    @property
    def reads(self) -> tuple[Column, ...]:
        if isinstance(self.at, date):
            return (Column(self.feature, "datetime" if isinstance(self.at, datetime) else "date"),)
        return (Column(self.feature),)

    def describe(self, branch: int) -> str:
        if self.at == np.inf:
            return f"{plain(self.feature)} is {'missing' if branch else 'known'}"
        return f"{plain(self.feature)} {'>' if branch else '<='} {in_full(self.at)}"

    def route(self, columns: FeatureArrays) -> Array:
        """Each row's child, or -1 where `branch` has none."""
        values = np.asarray(columns[self.feature])
        is_inherited = type(self).branch is Threshold.branch
        if is_inherited and values.dtype == np.float64 and isinstance(self.at, float):
            return np.where(np.isnan(values), UNKNOWN, values > self.at)
        return _Test.route(self, columns)

    def branch(self, value: Any) -> int | None:
        """The child for a value, or None if it is missing."""
        if is_missing(value):
            return None
        if isinstance(value, date | np.datetime64):
            if isinstance(self.at, date):
                return int(as_datetime(value) > as_datetime(self.at))
            if self.at == np.inf:  # it asks only whether the value is known
                return 0
        elif isinstance(self.at, float) and isinstance(value, Real | Decimal | np.bool_):
            # float() keeps NumPy from rounding the threshold to a float32 value's precision.
            return int((value if isinstance(value, int) else float(value)) > self.at)
        wanted = "a date" if isinstance(self.at, date) else "a number"
        raise ValueError(f"{self.feature!r} must be {wanted} or None, not {value!r}.")


@attrs.frozen(weakref_slot=False)
class Subset(_Test):
    """Sends the categories in `left` to child 0, and those in `right` to child 1.

    >>> split = dt.Subset("wood", ["oak", "elm"], ["fir"])
    >>> split.branch("fir"), split.branch("yew")
    (1, None)
    """

    left: tuple[Hashable, ...] = attrs.field(converter=_levels)
    right: tuple[Hashable, ...] = attrs.field(converter=_levels)

    def __attrs_post_init__(self) -> None:
        _check_distinct(self.feature, self.left + self.right)

    @property
    def branches(self) -> int:
        return 2

    @property
    def groups(self) -> tuple[tuple[Hashable, ...], ...]:
        """The categories of each branch."""
        return self.left, self.right

    @property
    def reads(self) -> tuple[Column, ...]:
        return (Column(self.feature, "category", self.left + self.right),)

    def describe(self, branch: int) -> str:
        return _one_of(self.feature, self.groups[branch])

    def branch(self, value: Any) -> int | None:
        """The child for a value, or None if it is missing or on neither side."""
        if is_missing(value):
            return None
        return 0 if value in self.left else 1 if value in self.right else None


@attrs.frozen(weakref_slot=False)
class Multiway(_Test):
    """Sends each entry of `values`, a category or a tuple of categories, to a child of its own.

    None marks the branch that missing values take. A category that is itself a tuple is written
    as a group of one, which `one_each` does for you.

    >>> split = dt.Multiway("wood", [("oak", "elm"), "fir"])
    >>> split.branch("elm"), split.branch("fir"), split.describe(0)
    (0, 1, 'wood in {oak, elm}')
    """

    values: tuple[Hashable, ...] = attrs.field(converter=_branch_values)
    _branch_of: dict[Hashable, int] = attrs.field(init=False, repr=False, eq=False)

    def __attrs_post_init__(self) -> None:
        pairs = [(level, branch) for branch, group in enumerate(self.groups) for level in group]
        _check_distinct(self.feature, tuple(level for level, _ in pairs))
        object.__setattr__(self, "_branch_of", dict(pairs))

    @classmethod
    def one_each(cls, feature: str, categories: Iterable[Hashable]) -> "Multiway":
        """With a branch for each category, even for one that is a tuple."""
        return cls(feature, zip(categories))

    @property
    def groups(self) -> tuple[tuple[Hashable, ...], ...]:
        """The categories of each branch."""
        return tuple(value if isinstance(value, tuple) else (value,) for value in self.values)

    @property
    def missing_branch(self) -> int | None:
        """The branch that lists None, if one does."""
        return self._branch_of.get(None)

    @property
    def reads(self) -> tuple[Column, ...]:
        levels = tuple(level for level in self._branch_of if level is not None)
        return (Column(self.feature, "category", levels),)

    def describe(self, branch: int) -> str:
        value = self.values[branch]
        return _one_of(self.feature, value if isinstance(value, tuple) else (value,))

    @property
    def branches(self) -> int:
        return len(self.values)

    def branch(self, value: Any) -> int | None:
        """The child for a value, or None if it is missing or not listed."""
        return None if is_missing(value) else self._branch_of.get(value)


def check_not_groups(
    feature: str, categories: Iterable[Any], groups: Iterable[Iterable[Hashable]]
) -> None:
    """Refuse a category that no branch lists, if it is the very collection that a branch has."""
    collections = [each for each in categories if isinstance(each, tuple | frozenset)]
    members = [frozenset(group) - {None} for group in groups] if collections else []
    for category in collections:
        if category and frozenset(category) - {None} in members:
            raise ValueError(
                f"{category!r} is a category of {feature!r}, but in a Multiway a tuple is a group "
                "of categories. Use dt.Multiway.one_each(feature, categories)."
            )


def check_groups(split: object, column: Column) -> None:
    """Refuse a multiway split that takes one of a column's categories for a group."""
    if isinstance(split, Multiway) and (groups := [g for g in split.groups if len(g) > 1]):
        unlisted = (level for level in column.levels if split.branch(level) is None)
        check_not_groups(column.name, unlisted, groups)


PlainSplit: TypeAlias = Threshold | Subset | Multiway


def is_plain(split: object) -> TypeGuard[PlainSplit]:
    """Whether its fields say all that it does. A subclass may route rows in its own way."""
    return type(split) in (Threshold, Subset, Multiway)


def answers_unseen(split: object) -> TypeGuard[Multiway]:
    """Whether a category that it does not list stops at its node, and does not count as missing."""
    return type(split) is Multiway


def missing_branch(split: object) -> int | None:
    """The branch that the split itself keeps for missing values, if any."""
    return split.missing_branch if isinstance(split, Multiway) else None


@attrs.frozen(weakref_slot=False)
class Shares:
    """A row with no answer goes down every branch, in these shares, and the results are mixed.

    >>> dt.id3(melons).children[1].missing
    Shares(shares=(0.8, 0.2))
    """

    shares: tuple[float, ...] = attrs.field(converter=as_floats)

    def __attrs_post_init__(self) -> None:
        if not (all(share >= 0 for share in self.shares) and abs(sum(self.shares) - 1) < 1e-9):
            raise ValueError(f"Shares must be at least 0 and add up to 1, not {self.shares}.")


@attrs.frozen(weakref_slot=False)
class Surrogate:
    """A two-way split that stands in for a node's own, with its children swapped if `flipped`.

    >>> dt.Surrogate(dt.Threshold("height", 150), flipped=True).branch(140)
    1
    """

    split: Threshold | Subset = attrs.field()
    flipped: bool = False

    def __attrs_post_init__(self) -> None:
        if type(self.split) not in (Threshold, Subset):
            raise TypeError(f"A surrogate is a Threshold or a Subset, not {self.split!r:.80}.")

    def branch(self, value: Any) -> int | None:
        """The node's child for a value of the stand-in feature, or None."""
        child = self.split.branch(value)
        return child if child is None else child ^ self.flipped


@attrs.frozen(weakref_slot=False)
class Surrogates:
    """A row with no answer follows the first stand-in that has one, or goes to child `otherwise`.

    >>> dt.grow(penguins, dt.gini_gain, missing="surrogate").missing.stand_ins[0].split.feature
    'bill_depth_mm'
    """

    stand_ins: tuple[Surrogate, ...] = attrs.field(converter=as_tuple)
    otherwise: int


# A child's index, or None where the node itself answers.
Missing: TypeAlias = int | Shares | Surrogates | None


def policy_shown(routes: Iterable[Missing]) -> Literal["fractional", "surrogate"] | None:
    """The missing policy that some nodes' routes give away, if they do."""
    kinds = set(map(type, routes))
    return "fractional" if Shares in kinds else "surrogate" if Surrogates in kinds else None

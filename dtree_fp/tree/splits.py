"""The three tests that a node can make, and what it can do when a test has no answer."""

from collections.abc import Hashable, Iterable, Set
from datetime import date
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import attrs
import numpy as np

from dtree_fp.records.schema import as_datetime, is_missing


def _levels(values: Iterable[Hashable]) -> tuple[Hashable, ...]:
    if isinstance(values, str):
        raise TypeError(f"Give a collection of categories, such as ({values!r},), not one string.")
    ordered = sorted(values, key=repr) if isinstance(values, Set) else values
    return tuple(v.item() if isinstance(v, np.generic) else v for v in ordered)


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

    def branch(self, value: Any) -> int | None:
        """The child for a value, or None if it is missing or on neither side."""
        if is_missing(value):
            return None
        return 0 if value in self.left else 1 if value in self.right else None


@attrs.frozen(weakref_slot=False)
class Multiway(_Test):
    """Sends each category in `values` to a child of its own.

    A None among the values marks a branch that only missing values take.

    >>> dt.Multiway("wood", ["oak", "elm", "fir"]).branch("fir")
    2
    """

    values: tuple[Hashable, ...] = attrs.field(converter=_levels)

    def __attrs_post_init__(self) -> None:
        _check_distinct(self.feature, self.values)

    @property
    def branches(self) -> int:
        return len(self.values)

    def branch(self, value: Any) -> int | None:
        """The child for a value, or None if it is missing or not listed."""
        return None if is_missing(value) or value not in self.values else self.values.index(value)


Split: TypeAlias = Threshold | Subset | Multiway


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

    split: Threshold | Subset = attrs.field(
        validator=attrs.validators.instance_of((Threshold, Subset))
    )
    flipped: bool = False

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

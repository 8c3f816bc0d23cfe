"""Users' own splits and leaf models, and generators of trees that mix them with the built-in."""

from datetime import datetime

import attrs
import numpy as np
from hypothesis import strategies as st

import dtree_fp as dt
from dtree_fp.tree.linear import Linear, Oblique
from tests.strategies.hand_built import (
    AWKWARD,
    AWKWARD_NAME,
    VALUES,
    multiway_splits,
    rows,
    trees,
    two_way_splits,
)

UNSEEN = "never in training"


@attrs.frozen
class Rings:
    """By the distance from the origin: within the first radius, within the next, and so on."""

    features: tuple[str, str]
    radii: tuple[float, ...]

    @property
    def branches(self):
        return len(self.radii) + 1

    def route(self, columns):
        x, y = (columns[name] for name in self.features)
        with np.errstate(over="ignore"):
            ring = np.searchsorted(self.radii, np.hypot(x, y))
        return np.where(np.isnan(x) | np.isnan(y), -1, ring)

    def describe(self, branch):
        return f"in ring {branch}"


@attrs.frozen
class LongName:
    feature: str
    letters: int
    branches = 2

    @property
    def features(self):
        return (self.feature,)

    @property
    def reads(self):
        return (dt.Column(self.feature, "category"),)

    def route(self, columns):
        return [-1 if name is None else len(name) > self.letters for name in columns[self.feature]]

    def describe(self, branch):
        return f"{self.feature} is {'long' if branch else 'short'}"


@attrs.frozen
class Morning:
    features = ("at",)
    reads = (dt.Column("at", "datetime"),)
    branches = 2

    def route(self, columns):
        early = columns["at"] < np.datetime64(datetime(2024, 3, 1, 0, 0, 0, 5000))
        return np.where(np.isnat(columns["at"]), -1, early)

    def describe(self, branch):
        return "early" if branch else "late"


class Backwards(dt.Threshold):
    def route(self, columns):
        child = super().route(columns)
        return np.where(child < 0, -1, 1 - child)


class Strict(dt.Threshold):
    def branch(self, value):
        return 1 if value == self.at else super().branch(value)


@attrs.frozen
class Wave:
    height: float
    features = ("x",)

    def predict(self, columns):
        return self.height * np.sign(np.nan_to_num(columns["x"]))


_TENTHS = st.integers(-30, 30).map(lambda tenths: tenths / 10)
_KEYS = st.sampled_from(
    ["x", AWKWARD_NAME, ("select", AWKWARD[0]), ("select", ""), ("dt_class", 7), ("flag", False)]
)


@st.composite
def obliques(draw):
    coefficients = draw(st.dictionaries(_KEYS, _TENTHS, min_size=1, max_size=4))
    some = st.sampled_from(list(coefficients))
    bounds = draw(st.dictionaries(some, st.just((-1.0, 0.5))))
    fill = draw(st.dictionaries(some, _TENTHS))
    return Oblique(coefficients, draw(_TENTHS), bounds=bounds, fill=fill)


@st.composite
def linears(draw):
    """Each gives a finite answer for every row."""
    coefficients = draw(st.dictionaries(_KEYS, _TENTHS, max_size=4))
    bounds = dict.fromkeys(coefficients, (-3.0, 2.0))
    fill = {key: draw(_TENTHS) for key in coefficients}
    return Linear(coefficients, draw(_TENTHS), bounds=bounds, fill=fill)


@st.composite
def grouped_splits(draw):
    levels = draw(st.lists(st.sampled_from([*AWKWARD, None]), min_size=3, unique=True))
    count = draw(st.integers(2, 3))
    return dt.Multiway("select", [tuple(levels[first::count]) for first in range(count)])


def library_splits():
    return st.one_of(obliques(), grouped_splits(), two_way_splits(), multiway_splits())


def own_splits():
    return st.one_of(
        st.sampled_from([(1.0,), (0.3, 2.5)]).map(lambda radii: Rings(("x", AWKWARD_NAME), radii)),
        st.builds(LongName, st.just("select"), st.sampled_from([3, 16])),
        st.just(Morning()),
        st.builds(Backwards, st.just("x"), st.sampled_from(VALUES["x"])),
        st.builds(Strict, st.just("x"), st.sampled_from(VALUES["x"])),
    )


def open_trees(targets=("classes", "numbers"), users=True):
    """Trees of every kind of split and answer; without `users`, only the library's own kinds."""
    splits = st.one_of([own_splits()] * users + [library_splits()])
    models = st.one_of([linears()] + [st.builds(Wave, _TENTHS)] * users)
    return trees(targets, splits=splits, models=models)


def open_rows():
    """As `rows`, with a category that no tree knows in place of the blank, which may be a gap."""
    return rows().map(lambda row: row | {"select": UNSEEN} if row["select"] == "" else row)

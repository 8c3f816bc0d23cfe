"""Users' kinds that write themselves, and generated trees that hold every kind."""

import math
from datetime import datetime

import attrs
import numpy as np
from hypothesis import strategies as st

import dtree_fp as dt
from tests.strategies import AWKWARD_NAME, rows, trees
from tests.strategies.hand_built import CATEGORIES, VALUES, missing_routes

# PostgreSQL stops at an overflow, so sums get no huge or tiny numbers. Tenths do not add exactly.
NUMBERS = (-math.inf, -2.5, -0.0, 0.1, 0.2, 0.3, 1.0, 3.0, math.inf)
FINITE = NUMBERS[1:-1]
INPUTS = ("x", AWKWARD_NAME) * 6 + tuple((c, level) for c in CATEGORIES for level in VALUES[c])


@attrs.frozen
class SilentCircle:
    radius: float
    features = ("x", AWKWARD_NAME)
    branches = 2

    def route(self, columns):
        x, y = columns["x"], columns[AWKWARD_NAME]
        return np.where(np.isnan(x) | np.isnan(y), -1, x * x + y * y > self.radius * self.radius)

    def describe(self, branch):
        return "outside" if branch else "inside"


class SavedByFields:
    def to_json(self):
        return attrs.asdict(self)

    @classmethod
    def from_json(cls, data):
        return cls(**data)


@attrs.frozen
class Circle(SilentCircle, SavedByFields):
    def to_sql(self, cells):
        x, y = cells.values()
        return f"{x} * {x} + {y} * {y} > {self.radius * self.radius!r}"

    def to_python(self, cells):
        x, y = cells.values()
        return f"None if math.isnan({x}) or math.isnan({y}) else {self.to_sql(cells)}"


@attrs.frozen
class Length(SavedByFields):
    """Three branches, by the length of a text category."""

    middle: int
    features, branches = ("select",), 3
    reads = (dt.Column("select", "category", VALUES["select"]),)

    def route(self, columns):
        return [-1 if v is None else np.sign(len(v) - self.middle) + 1 for v in columns["select"]]

    def describe(self, branch):
        return f"length of <select> {'<=>'[branch]} {self.middle}"

    def to_python(self, cells):
        length = f"len({cells['select']})"
        branch = f"({length} >= {self.middle}) + ({length} > {self.middle})"
        return f"-1 if {cells['select']} is None else {branch}"

    def to_sql(self, cells):
        return f"SIGN(LENGTH({cells['select']}) - {self.middle}) + 1"


@attrs.frozen
class Morning(SavedByFields):
    features, branches = ("at",), 2
    reads = (dt.Column("at", "datetime"),)
    end = datetime(2024, 3, 1, 9)

    def route(self, columns):
        return np.where(np.isnat(columns["at"]), -1, columns["at"] > np.datetime64(self.end))

    def describe(self, branch):
        return "late\nor later" if branch else "early"

    def to_python(self, cells):
        return f"{cells['at']} and {cells['at']} > {self.end!r}"

    def to_sql(self, cells):
        return f"{cells['at']} > '{self.end}'"


@attrs.frozen
class Parabola(SavedByFields):
    height: float
    features = ("x",)

    def predict(self, columns):
        return columns["x"] * columns["x"] + self.height

    def to_python(self, cells):
        return f"{cells['x']} * {cells['x']} + {self.height!r}"

    to_sql = to_python


KINDS = (Circle, Length, Morning, Parabola)


@st.composite
def linear_forms(draw, kind):
    number = st.sampled_from(FINITE)
    keys = draw(st.lists(st.sampled_from(INPUTS), min_size=kind is dt.Oblique, max_size=4))
    ends = st.lists(st.sampled_from(NUMBERS), min_size=2, max_size=2, unique=True).map(sorted)
    return kind(
        {key: draw(number) for key in keys},
        draw(number),
        bounds={key: draw(ends) for key in keys if draw(st.booleans())},
        fill={key: draw(number) for key in keys if draw(st.booleans())},
    )


@st.composite
def grouped_splits(draw, branches):
    name = draw(st.sampled_from([c for c in CATEGORIES if len(VALUES[c]) >= branches]))
    levels = draw(st.permutations([*VALUES[name], None]))
    levels = levels[: draw(st.integers(branches + 1, len(levels)))]
    return dt.Multiway(name, [levels[first::branches] for first in range(branches)])


def _splits(branches):
    two_way = [linear_forms(dt.Oblique)] * 3 + [st.just(Circle(1.0)), st.just(Morning())]
    others = {2: two_way, 3: [st.builds(Length, st.integers(3, 5))]}.get(branches, [])
    return st.sampled_from([*others, grouped_splits(branches)]).flatmap(lambda splits: splits)


@st.composite
def open_trees(draw, targets=("classes", "numbers"), routes=missing_routes):
    """As `trees`, with oblique, grouped and users' splits, leaf models, and set probabilities."""
    tree = draw(trees(targets, routes))
    labels = dt.classes(tree)
    models = linear_forms(dt.Linear) | st.builds(Parabola, st.sampled_from(FINITE))

    def changed(part, **fields):
        if not labels and draw(st.booleans()):
            fields["value"] = draw(models)
        elif labels and part.schema and draw(st.booleans()):
            weights = np.array([draw(st.integers(1, 3)) for _ in labels])
            fields["probabilities"] = weights / weights.sum()
        return attrs.evolve(part, **fields)

    def node(old, children):
        split = draw(_splits(len(children))) if draw(st.integers(0, 3)) < 3 else old.split
        return changed(old, split=split, children=children)

    return dt.fold(tree, changed, node)


def tame_rows():
    numbers = st.sampled_from([*NUMBERS, *FINITE, *[None] * 5])
    return st.builds(lambda row, x, y: row | {"x": x, AWKWARD_NAME: y}, rows(), numbers, numbers)

"""Hypothesis generators for hand-built trees of every shape, and for rows to send down them."""

import math
from datetime import date, datetime

import numpy as np
from hypothesis import strategies as st

import dtree_fp as dt

AWKWARD_NAME = 'pipe 3" <R&D>'
AWKWARD = ("x,y", "it's", "a\nb", "{0}\\N", "'); DROP TABLE t; --", "纹理 </text>&amp;", "%s ?", "")
NUMBERS = (
    *(-math.inf, -1.6e308, -2.5, -0.0, 5e-324, 3e-9, 0.1, 0.38149999999999995, 0.3815, 1.0),
    *(1.0000000000000002, 20250704.0, 20250704.5, 1.2345678901234567e-200, 1.4e308, math.inf),
)
VALUES = {
    "x": NUMBERS,
    AWKWARD_NAME: NUMBERS,
    "day": (date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1)),
    "at": (datetime(2024, 3, 1), datetime(2024, 3, 1, 0, 0, 0, 5000), datetime(2024, 3, 1, 9, 30)),
    "select": AWKWARD,
    "dt_class": (-1, 0, 7, 2**40),
    "flag": (False, True),
}
KINDS = {"x": "number", AWKWARD_NAME: "number", "day": "date", "at": "datetime"}
CATEGORIES = [name for name in VALUES if name not in KINDS]
FEATURES = tuple(
    dt.Column(name, KINDS[name]) if name in KINDS else dt.Column(name, "category", values)
    for name, values in VALUES.items()
)
LABELS = (AWKWARD[:5], (3, 1, 2), (True, False), (0.5, -1e-7), VALUES["day"])


def rows():
    """Rows with many gaps. Every value is also a threshold, and most splits leave some unlisted."""
    return st.fixed_dictionaries(
        {
            name: st.sampled_from([*values, *[None] * (len(values) // 2 + 1)])
            for name, values in VALUES.items()
        }
    )


@st.composite
def two_way_splits(draw):
    name = draw(st.sampled_from(list(VALUES)))
    if name in KINDS:
        return dt.Threshold(name, draw(st.sampled_from(VALUES[name])))
    levels = draw(st.lists(st.sampled_from(VALUES[name]), min_size=1, max_size=5, unique=True))
    cut = draw(st.integers(1, len(levels)))
    return dt.Subset(name, levels[:cut], levels[cut:])


@st.composite
def multiway_splits(draw):
    name = draw(st.sampled_from(CATEGORIES))
    levels = st.sampled_from([*VALUES[name], None])
    return dt.Multiway(name, draw(st.lists(levels, min_size=1, max_size=4, unique=True)))


def _weights(count):
    return st.lists(st.integers(0, 4), min_size=count, max_size=count).filter(any)


def missing_routes(branches, mixing=True):
    child = st.integers(0, branches - 1)
    stand_ins = st.lists(
        st.builds(dt.Surrogate, two_way_splits(), st.booleans()), max_size=3 * (branches == 2)
    )
    shares = _weights(branches).map(lambda parts: dt.Shares(np.divide(parts, sum(parts))))
    return st.one_of(
        *[shares, shares.map(lambda same: same)] * mixing,
        child,
        st.builds(dt.Surrogates, stand_ins, child),
        st.none(),
    )


@st.composite
def trees(
    draw, targets=("classes", "numbers", "tuples"), routes=missing_routes, splits=None, models=None
):
    """Trees with every split and missing-value route, with statistics or as written by hand."""
    target, grown = draw(st.sampled_from(targets)), draw(st.booleans())
    labels = draw(st.sampled_from(LABELS)) if target == "classes" else ()
    loss = None
    if labels and draw(st.booleans()):
        span = range(len(labels))
        loss = tuple(tuple(float(i != j and draw(st.integers(1, 3))) for j in span) for i in span)
    column = dt.Column("y", "category", labels) if labels else dt.Column("y")
    schema = dt.Schema(FEATURES, column, loss=loss) if grown else None
    number = st.integers(-80, 80).map(lambda tenths: tenths / 10)

    def own():
        weights = draw(_weights(len(labels))) if labels else []
        if labels:
            costs = np.dot(weights, loss or 1 - np.eye(len(labels)))
            value, risk = labels[costs.argmin()], costs.min()
        else:
            value, risk = draw(number if target == "numbers" else st.tuples(number, number)), 0.5
        if models is not None and target == "numbers" and draw(st.booleans()):
            value = draw(models)
        size = sum(weights) or 3
        stats = dt.Stats(size, size, risk, weights) if grown else None
        return {"value": value, "stats": stats, "schema": schema}

    def subtree(levels):
        if not levels or draw(st.integers(0, 4)) == 4:
            return dt.Leaf(**own())
        split = draw(two_way_splits() | multiway_splits() if splits is None else splits)
        missing = draw(routes(split.branches))
        children = [subtree(levels - 1) for _ in range(split.branches)]
        if draw(st.integers(0, 9)) == 9:
            children[-1] = children[0]  # one object in two places
        return dt.Node(split, children, missing=missing, **own())

    return subtree(3)

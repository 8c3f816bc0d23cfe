"""Hypothesis generators for tables, and for the options and trees of growing on them.

A row is drawn as a few bytes, one for each cell. A failing table therefore shrinks row by row and
cell by cell, towards the lowest values and no gaps.
"""

from datetime import date, datetime, timedelta
from typing import NamedTuple

import pandas as pd
from hypothesis import strategies as st

import dtree_fp as dt

# "by_mean" stands apart: where levels have equal means, its candidates depend on their order.
CATEGORIES = ("subsets", "multiway", "one_vs_rest")
EVERY_CATEGORY_MODE = (*CATEGORIES, "by_mean")
POLICIES = ("learn", "fractional", "surrogate")

GRADES = ("poor", "fair", "good", "fine", "great", "superb", "perfect")
CELLS = {
    "eighths": lambda code: code / 8,
    "tenths": lambda code: (code - 5) / 10,
    "category": lambda code: f"v{code}",
    "ordered": lambda code: GRADES[code],
    "date": lambda code: date(1969, 12, 20) + timedelta(days=3 * code),
    "datetime": lambda code: datetime(2024, 2, 28) + timedelta(hours=7 * code, microseconds=code),
}

# Kinds of feature, each with its number of distinct values.
NUMBERS = (("eighths", 3), ("eighths", 15), ("eighths", 256))
FEW_LEVELS = (("category", 2), ("category", 4), ("category", 6))
EVERY_KIND = (
    *NUMBERS,
    *FEW_LEVELS,
    ("tenths", 12),
    ("category", 20),
    ("ordered", len(GRADES)),
    ("date", 10),
    ("datetime", 40),
)

WEIGHTS = ((1.0,), (1.0, 2.0, 3.0), (0.1, 0.7, 1.3))
EVERY_WEIGHTING = (*WEIGHTS, (1.0, 0.0, 2.5, 4.0))


class Feature(NamedTuple):
    kind: str
    spread: int  # its number of distinct values
    gaps: float  # the share of its cells that are missing
    effect: float  # on the target


def table_of(rows, features, classes, noise, weights):
    """Columns by name. A row has two bytes for each feature, then one of noise and one of weight.

    `classes` is their number, or None for a numeric target.
    """
    columns, signal = {}, [noise * row[-2] / 256 for row in rows]
    for index, (kind, spread, gaps, effect) in enumerate(features):
        codes = [row[2 * index] % spread for row in rows]
        is_known = [row[2 * index + 1] < 256 * (1 - gaps) for row in rows]
        cells = [CELLS[kind](code) if known else None for code, known in zip(codes, is_known)]
        if kind == "ordered":
            cells = pd.Categorical(cells, GRADES, ordered=True)
        columns[f"f{index}"] = cells
        signal = [sofar + effect * code / spread for sofar, code in zip(signal, codes)]
    if classes:
        ranked = sorted(signal)
        columns["y"] = [f"c{ranked.index(own) * classes // len(rows)}" for own in signal]
    else:
        columns["y"] = [round(own * (3 if noise < 1 else 1000)) + 0.1 for own in signal]
    # The first row always counts, so that the weights are never all zero.
    columns["w"] = [weights[0], *(weights[row[-1] % len(weights)] for row in rows[1:])]
    return columns


@st.composite
def tables(
    draw, target="classes", *, rows=40, gaps=True, weights=True, categorical=True, varied=False
):
    """Columns by name, with repeated values; "y" is the target and "w" the weight.

    A `varied` table may have up to seven features, with dates, ordered columns and many levels,
    and rows of weight 0.
    """
    kinds = EVERY_KIND if varied else NUMBERS + FEW_LEVELS * categorical
    feature = st.builds(
        lambda kind, share, effect: Feature(*kind, share, effect),
        st.sampled_from(kinds),
        st.sampled_from([0, 0, 0.1, 0.4] if gaps else [0]),
        st.sampled_from([1, -1, 0.4, 0]),
    )
    features = draw(st.lists(feature, min_size=1, max_size=7 if varied else 4))
    width, fewest = 2 * len(features) + 2, draw(st.sampled_from([2, rows // 2, rows * 3 // 4]))
    row = st.binary(min_size=width, max_size=width)
    weightings = EVERY_WEIGHTING if varied else WEIGHTS
    return table_of(
        draw(st.lists(row, min_size=max(fewest, 2), max_size=rows)),
        features,
        classes=draw(st.sampled_from([2, 2, 3, 7])) if target == "classes" else None,
        noise=draw(st.sampled_from([0.2, 2])),
        weights=draw(st.sampled_from(weightings)) if weights else (1.0,),
    )


def as_dataset(table):
    return dt.dataset(table, target="y", weight="w")


def datasets(target="classes", **options):
    """Small datasets whose target is "classes" or "numbers"."""
    return tables(target, **options).map(as_dataset)


def problems(**options):
    """A dataset, and a built-in impurity decrease that suits it."""
    by_class = st.sampled_from([dt.gini_gain, dt.information_gain])
    return st.tuples(datasets("classes", **options), by_class) | st.tuples(
        datasets("numbers", **options), st.just(dt.variance_reduction)
    )


def grow_options(categories=CATEGORIES, missing=POLICIES):
    """The options that shape the search at a node."""
    return st.fixed_dictionaries(
        {
            "categories": st.sampled_from(categories),
            "missing": st.sampled_from(missing),
            "min_leaf": st.sampled_from([1, 1, 2, 4]),
            "min_split": st.sampled_from([2, 2, 7]),
        }
    )


def limits():
    """The options that stop growth early, each given or not."""
    return st.fixed_dictionaries(
        {
            "max_depth": st.sampled_from([None, None, None, None, 3, 1]),
            "min_gain": st.sampled_from([None, None, None, 0.0, 0.02, 0.125]),
            "max_leaves": st.sampled_from([None, 1, 3, 4, 5, 7]),
        }
    )


def draws():
    """The options that are left to a seed."""
    return st.fixed_dictionaries(
        {
            "max_features": st.sampled_from([None, 1, 2, 3]),
            "ties": st.sampled_from(["random", "first"]),
            "seed": st.integers(0, 1000),
        }
    )


def class_costs(classes):
    """`class_weight` and `loss` for these classes, each given or not."""
    label, amount = st.sampled_from(classes), st.sampled_from([2.0, 0.5, 3.3])
    factors = st.dictionaries(label, amount, min_size=1)
    return st.fixed_dictionaries(
        {
            "class_weight": st.sampled_from([None, None, "balanced"]) | factors,
            "loss": st.none() | st.dictionaries(st.tuples(label, label), amount, min_size=1),
        }
    )


@st.composite
def grown_trees(draw, **options):
    """A tree, and the dataset that it was grown on."""
    data, score = draw(problems(**options))
    return dt.grow(data, score, **draw(grow_options())), data

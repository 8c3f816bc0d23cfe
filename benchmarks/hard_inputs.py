"""Inputs on which a plain implementation takes quadratic time, at one size and at ten times it."""

from functools import partial

import numpy as np

import dtree_fp as dt
from benchmarks.problems import synthetic, with_gaps
from benchmarks.timing import best_time, duration, header, row, seconds_of
from benchmarks.user_code import GINI, load_kernels
from dtree_fp._support.errors import InputError


def customer_numbers(rows):
    X, y = synthetic(rows, 5, 2)
    customers = np.random.default_rng(1).integers(rows // 5, size=rows)
    X = np.column_stack([with_gaps(customers, 0.1), X])
    return lambda: dt.c45(dt.from_arrays(X, y, categorical="x0"))


def identifiers(classes):
    rows = 2000
    X, y = synthetic(rows, 5, classes)
    X = np.column_stack([np.arange(rows), X])
    return lambda: dt.cart(dt.from_arrays(X, y, categorical="x0"), GINI)


def _gapped(rows, seed):
    X, y = synthetic(rows, 10, 2, seed)
    return with_gaps(X, 0.3), y


def id3(rows):
    X, y = _gapped(rows, 0)
    return lambda: dt.id3(dt.from_arrays(X, y))


def reduced_error(rows):
    tree, (X, y) = id3(rows)(), _gapped(rows // 2, 1)
    return lambda: dt.prune.reduced_error(tree, dt.from_arrays(X, y))


def saved_tree(labels):
    """A stump with a label for each branch. A row that lacks its feature reaches every leaf."""
    leaves = [dt.Leaf(f"label {index}") for index in range(labels)]
    shares = dt.Shares([1 / labels] * labels)
    text = dt.to_json(dt.Node(dt.Multiway("x", range(labels)), leaves, missing=shares))
    return lambda: dt.predict(dt.from_json(text), [{"x": None}])


CASES = (
    ("`c45`, customer numbers with 10% gaps", "rows", 400, customer_numbers),
    ("The same", "rows", 10_000, customer_numbers),
    ("`cart`, an identifier for each of 2,000 rows", "classes", 10, identifiers),
    ("`id3`, 30% gaps", "rows", 2000, id3),
    ("`reduced_error` on that tree", "rows", 2000, reduced_error),
    ("Loading a saved tree, and one prediction", "labels", 3000, saved_tree),
)


def outcome(run, measure):
    """The seconds that it takes, and whether it ends in a refusal."""
    refusals = []

    def attempt():
        try:
            run()
        except InputError as error:
            refusals.append(str(error))

    return measure(attempt), bool(refusals)


def main(setup):
    load_kernels()
    header("Work", "Size", "Time", "At ten times the size", "Ratio")
    for work, unit, size, prepare in CASES:
        size = 2 if setup.smoke and unit == "classes" else setup.size(size)
        (small, small_refused), (large, large_refused) = (
            outcome(prepare(size), partial(best_time, most=3)),
            outcome(prepare(10 * size), seconds_of),
        )
        row(
            work,
            f"{size:,} {unit}",
            "refused in " * small_refused + duration(small),
            "refused in " * large_refused + duration(large),
            "" if small_refused or large_refused else f"{large / small:.1f}",
        )

"""`model_tree` on fixed folds of the tables of numbers, beside `cart`."""

from functools import partial

import dtree_fp as dt
from benchmarks.held_out import cross_validated, is_labelled, mean_of
from benchmarks.timing import header, row


def main(setup):
    header("Data set", "`cart`", "`model_tree`")
    fits, results = (partial(dt.cart, score=dt.variance_reduction), dt.model_tree), []
    for name in setup.names():
        data = setup.dataset(name)
        if not is_labelled(data):
            results.append([cross_validated(fit, data, setup.folds(name)) for fit in fits])
            row(name, *results[-1])
    row("**Mean**", *map(mean_of, zip(*results)))

"""`c45` and `cart` on the real tables, with their categories and gaps, against release 0.1.0."""

import numpy as np

import dtree_fp as dt
from benchmarks.problems import Unavailable, has_classes
from benchmarks.processes import both_versions
from benchmarks.timing import best_time, speed_table
from benchmarks.user_code import score_for


def seconds(recipe, table):
    X, y = table.X.copy(), table.y
    codes = X[:, table.categorical]
    X[:, table.categorical] = np.where(codes < 0, np.nan, codes)
    names = [f"x{column}" for column in table.categorical]
    options = {"score": score_for(y)} if recipe == "cart" else {}
    grow = getattr(dt, recipe)
    return best_time(lambda: grow(dt.from_arrays(X, y, categorical=names), **options), most=5)


def main(setup):
    if not setup.released:
        raise Unavailable("it needs a checkout of 0.1.0, as --released.")
    tables = {name: setup.table(name) for name in setup.names()}
    with both_versions(setup.released) as call:

        def measure(table):
            recipes = ["cart", "c45"] if has_classes(table.y) else ["cart"]
            return {f"`{name}`": tuple(call(seconds, name, table).values()) for name in recipes}

        speed_table("0.1.0", {name: measure(table) for name, table in tables.items()})

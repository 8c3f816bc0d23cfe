"""The real tables on one thread, against scikit-learn."""

from functools import partial

import dtree_fp as dt
from benchmarks import peers
from benchmarks.problems import has_classes
from benchmarks.timing import pair, side_by_side, speed_table
from benchmarks.user_code import TWOING, fit, load_kernels


def measure(X, y):
    ours, theirs = partial(fit, X, y, threads=1), partial(peers.scikit_learn, X, y)
    tree, model = ours(), theirs()
    fits = {"ours": ours, "theirs": theirs}
    if has_classes(y):
        fits["twoing"] = partial(ours, score=TWOING)
    full = side_by_side(fits, budget=1)
    times = {
        "Fully grown": (full["ours"], full["theirs"]),
        "Depth 6": pair(partial(ours, 6), partial(theirs, 6), budget=1),
        "`predict`": pair(partial(dt.predict, tree, X), partial(model.predict, X)),
    }
    if has_classes(y):
        times["Twoing, fully grown"] = full["twoing"], full["theirs"]
    return times


def main(setup):
    tables = {name: setup.table(name) for name in setup.names()}
    load_kernels()
    speed_table("scikit-learn", {name: measure(t.X, t.y) for name, t in tables.items()})

"""A large table of floats, against three libraries and release 0.1.0."""

from functools import partial
from itertools import product

from benchmarks.problems import synthetic, target_name
from benchmarks.processes import both_versions
from benchmarks.timing import best_time, duration, header, row, side_by_side, versus
from benchmarks.user_code import fit

RIVALS = "scikit-learn", "XGBoost exact", "LightGBM"


def seconds(X, y, depth):
    return best_time(partial(fit, X, y, depth), budget=1, most=5)


def main(setup):
    from benchmarks import peers  # the processes that time `seconds` do not need them

    rows = setup.size(200_000)
    header(f"{rows:,} × 20", "Depth", "dtree_fp", *RIVALS, "0.1.0")
    with both_versions(setup.released) as call:
        for depth, classes in product((8, None), (2, 10, 0)):
            X, y = synthetic(rows, 20, classes)
            fits = {"scikit-learn": peers.scikit_learn}
            if classes <= 2:
                fits["XGBoost exact"] = peers.xgboost_exact
                if depth:
                    fits["LightGBM"] = peers.lightgbm_tree
            rivals = {name: partial(peer, X, y, depth) for name, peer in fits.items()}
            times = call(seconds, X, y, depth) | side_by_side(rivals, budget=1, most=5)
            cells = (versus(times, name) for name in (*RIVALS, "released"))
            row(target_name(classes), depth or "full", duration(times["ours"]), *cells)

"""Awkward shapes against scikit-learn: many classes, many features, and gaps."""

from functools import partial

import dtree_fp as dt
from benchmarks import peers
from benchmarks.problems import synthetic, with_gaps
from benchmarks.timing import duration, header, row, side_by_side, versus
from benchmarks.user_code import fit, load_kernels


def show(theirs, works):
    times = side_by_side({"theirs": theirs, **works}, budget=1)
    for work in works:
        row(work, duration(times[work]), versus(times | {"ours": times[work]}, "theirs"))


def main(setup):
    load_kernels()
    header("Work on one thread", "dtree_fp", "scikit-learn")
    rows, features = setup.size(50_000), setup.size(6000)
    ours = partial(fit, threads=1)

    X, y = synthetic(rows, 20, 60)
    work = f"{rows:,} × 20, 60 classes, fully grown"
    show(partial(peers.scikit_learn, X, y), {work: partial(ours, X, y)})

    X, y = synthetic(300, features, 2)
    wide = f"300 × {features:,}"
    show(partial(peers.scikit_learn, X, y), {f"{wide}, fully grown": partial(ours, X, y)})
    tree, model = ours(X, y), peers.scikit_learn(X, y)
    show(partial(model.predict, X), {f"{wide}, `predict`": partial(dt.predict, tree, X)})

    X, y = synthetic(rows, 20, 2)
    X = with_gaps(X, 0.3)
    policies = {
        f'{rows:,} × 20, 30% gaps, depth 8, `"{policy}"`': partial(ours, X, y, 8, missing=policy)
        for policy in ("learn", "surrogate", "fractional")
    }
    show(partial(peers.scikit_learn, X, y, 8), policies)

"""Every additive criterion at depth 8, against scikit-learn's built-in one."""

from functools import partial

import numpy as np

import dtree_fp as dt
from benchmarks import peers
from benchmarks.problems import synthetic
from benchmarks.timing import duration, header, row, side_by_side
from benchmarks.user_code import GINI, THREADS, TWOING, VARIANCE, gini_index, load_kernels
from dtree_fp import criteria

PLAIN = (
    "misclassification",
    "dkm",
    "twoing",
    "hellinger",
    "chi_square",
    "kolmogorov_smirnov",
    "mantaras",
)
FOR_CLASSES = {
    "`gini_gain`": dt.gini_gain,
    "A user's Gini, `concave=True`": GINI,
    "A user's Gini, every cut scored": dt.decrease(gini_index),
    "A user's twoing": TWOING,
    "`information_gain`": dt.information_gain,
    "`gain_ratio`": dt.gain_ratio,
    **{f"`{name}`": getattr(criteria, name) for name in PLAIN},
    "`tsallis(1.5)`": criteria.tsallis(1.5),
    "`renyi(2.3)`": criteria.renyi(2.3),
    "`eg2`": criteria.eg2({f"x{j}": 1 + j % 3 for j in range(20)}),
    "`fairness_gain`": criteria.fairness_gain("arm"),
    "`uplift_euclidean`": criteria.uplift_euclidean("arm"),
    "`uplift_kl`": criteria.uplift_kl("arm"),
}
FOR_NUMBERS = {
    "`variance_reduction`": dt.variance_reduction,
    "A user's variance, `concave=True`": VARIANCE,
    "`poisson`": criteria.poisson,
    "`second_order`": criteria.second_order(),
    "`multi_output_variance`": criteria.multi_output_variance(["y", "other"]),
}


def show(X, y, extra, scores):
    def fit(score):
        data = dt.from_arrays(X, y).with_columns(extra, extra=True)
        return dt.grow(data, score, max_depth=8, threads=THREADS)

    fits = {name: partial(fit, score) for name, score in scores.items()}
    times = side_by_side({"peer": partial(peers.scikit_learn, X, y, 8), **fits}, most=3)
    for name in scores:
        row(name, duration(times[name]), f"{times['peer'] / times[name]:.1f}x")


def main(setup):
    load_kernels()
    rows = setup.size(100_000)
    header(f"{rows:,} × 20, depth 8", "Time", "Against scikit-learn's Gini or squared error")
    X, y = synthetic(rows, 20, 2)
    show(X, y, {"arm": np.random.default_rng(1).integers(2, size=rows)}, FOR_CLASSES)
    X, y = synthetic(rows, 20, 0)
    extra = {"gradient": -y, "hessian": np.ones(rows), "other": X[:, 5] + y}
    show(X, np.exp(y / 3), extra, FOR_NUMBERS)

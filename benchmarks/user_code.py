"""The criteria and the fit that are timed, as a user would write them. They also run on 0.1.0."""

import numpy as np

import dtree_fp as dt
from benchmarks.problems import has_classes, synthetic, with_gaps

THREADS = 2


def gini_index(p):
    return 1 - (p * p).sum(axis=0)


def shannon_entropy(p):
    return -dt.xlogx(p).sum(axis=0)


def mean_square_deviation(means):
    return means["squares"] - means["y"] ** 2


def twoing(s):
    left, right = s.children / s.sizes[:, None]
    balance = s.sizes.prod(axis=0) / s.sizes.sum(axis=0) ** 2
    return balance * np.abs(left - right).sum(axis=0) ** 2 / 4


GINI = dt.decrease(gini_index, concave=True)
ENTROPY = dt.decrease(shannon_entropy, concave=True)
VARIANCE = dt.decrease(mean_square_deviation, concave=True, statistic=dt.moments)
TWOING = dt.score(twoing)


def score_for(y):
    return GINI if has_classes(y) else VARIANCE


def fit(X, y, depth=None, score=None, threads=THREADS, **options):
    data = dt.from_arrays(X, y)
    return dt.grow(data, score or score_for(y), max_depth=depth, threads=threads, **options)


def load_kernels():
    """Run growth, both recipes and prediction once, on large and small nodes."""
    for classes in 3, 0:
        X, y = synthetic(10_000, 10, classes)
        dt.predict(fit(X, y), X)
        X[:, 9] = X[:, 9].round()
        for rows in X[:1000], with_gaps(X[:1000], 0.1):
            data = dt.from_arrays(rows, y[:1000], categorical="x9")
            dt.predict(dt.cart(data, score_for(y), folds=2), data)
            if classes:
                dt.predict(dt.c45(data), data)

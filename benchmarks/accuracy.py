"""Default `cart` on fixed folds, beside the stored results of J48, rpart and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd

import dtree_fp as dt
from benchmarks.timing import header, row

NAMES = "cart", "j48", "rpart", "sklearn"


def main(setup):
    names = setup.names()
    table = pd.read_csv(setup.data / "reference" / "cv.csv", index_col="dataset")
    table = table.loc[names].sort_values("metric", kind="stable")
    header("Data set", "Metric", "`cart` (leaves)", "J48", "rpart", "scikit-learn")
    for name in table.index:
        score = dt.gini_gain if table.metric[name] == "accuracy" else dt.variance_reduction
        cart = partial(dt.cart, score=score)
        result = dt.cross_validate(setup.dataset(name), cart, folds=setup.folds(name))
        table.loc[name, ["cart", "cart_leaves"]] = result.score, result.leaves
        own = table.loc[name]
        digits = 4 if own.metric == "accuracy" else 1
        row(
            name,
            own.metric,
            *(
                f"{own[n]:.{digits}f} ({own[n + '_leaves']:.0f})" if own[n] > 0 else ""
                for n in NAMES
            ),
        )
    labelled = table[table.metric == "accuracy"]
    means = (
        f"{labelled[n].mean():.4f} ({np.exp(np.log(labelled[n + '_leaves']).mean()):.1f})"
        for n in NAMES
    )
    row("**Mean** (geometric for leaves)", "accuracy", *means)

"""`compare` of two criteria on the smaller real tables, against `cross_val_score`."""

from sklearn.model_selection import PredefinedSplit, cross_val_score

import dtree_fp as dt
from benchmarks import peers
from benchmarks.problems import has_classes
from benchmarks.timing import pair, speed_table
from benchmarks.user_code import ENTROPY, GINI, VARIANCE, load_kernels

# By scikit-learn's names for them.
FOR_CLASSES = {"gini": GINI, "entropy": ENTROPY}
FOR_NUMBERS = {"squared_error": VARIANCE, "poisson": dt.criteria.poisson}


def measure(table, folds):
    X, y = table.X, table.y
    criteria = FOR_CLASSES if has_classes(y) else FOR_NUMBERS

    def ours():
        return dt.compare(dt.from_arrays(X, y), criteria, folds=folds, threads=1)

    def theirs():
        models = [peers.estimator(y, criterion=name) for name in criteria]
        return [cross_val_score(model, X, y, cv=PredefinedSplit(folds)) for model in models]

    return {"Two criteria, ten folds": pair(ours, theirs, most=5)}


def main(setup):
    names = setup.names(lambda rows, features: rows < 15_000)
    load_kernels()
    results = {name: measure(setup.table(name), setup.folds(name)) for name in names}
    speed_table("scikit-learn", results)

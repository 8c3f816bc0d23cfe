"""One tree from each other library, from raw arrays, on two threads where it can use them."""

import lightgbm
import xgboost
import ydf
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.problems import has_classes
from benchmarks.user_code import THREADS

ydf.verbose(0)


def estimator(y, **options):
    kind = DecisionTreeClassifier if has_classes(y) else DecisionTreeRegressor
    return kind(random_state=0, **options)


def scikit_learn(X, y, depth=None):
    return estimator(y, max_depth=depth).fit(X, y)


def xgboost_exact(X, y, depth):
    """Squared error, which for two classes picks Gini's cuts. It has no one multiclass tree."""
    options = {
        "tree_method": "exact",
        "max_depth": depth or 1000,
        "nthread": THREADS,
        "eta": 1,
        "lambda": 0,
        "min_child_weight": 0,
    }
    return xgboost.train(options, xgboost.DMatrix(X, y, nthread=THREADS), 1)


def lightgbm_tree(X, y, depth):
    options = {
        "max_depth": depth,
        "num_leaves": 2**depth,
        "min_data_in_leaf": 1,
        "verbose": -1,
        "num_threads": THREADS,
    }
    return lightgbm.train(options, lightgbm.Dataset(X, y), 1)


def ydf_cart(X, y):
    """Fully grown."""
    learner = ydf.CartLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if has_classes(y) else ydf.Task.REGRESSION,
        max_depth=-1,
        min_examples=1,
        validation_ratio=0.0,
        sorting_strategy="PRESORT",
        num_threads=THREADS,
    )
    return learner.train({**{f"x{j}": X[:, j] for j in range(X.shape[1])}, "y": y})

"""`tune` finds the kind of tree that made the data, and its table is true."""

from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn.base import clone

import dtree_fp as dt
from dtree_fp.__main__ import main
from dtree_fp.sklearn import TunedTreeClassifier, TunedTreeRegressor

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(200, 3)), RANDOM.normal(size=200)
SLANTED = dt.from_arrays(X, X[:, 0] + X[:, 1] > 0)


def kinds(tree):
    return {type(node.split) for node in dt.subtrees(tree) if node.children}


def test_a_sum_is_taken_only_where_it_helps_and_is_allowed():
    assert kinds(dt.tune(SLANTED)) == {dt.Oblique}
    assert kinds(dt.tune(dt.from_arrays(X, X[:, 0] > 0))) == {dt.Threshold}
    plain = dt.tune(SLANTED, oblique=False, max_leaves=4)
    assert kinds(plain) == {dt.Threshold} and len(dt.leaves(plain)) <= 4


def test_a_line_gets_a_linear_leaf_unless_that_is_ruled_out():
    data = dt.from_arrays(X, 3 * X[:, 0] + NOISE / 10)
    assert isinstance(dt.tune(data, oblique=False).value, dt.Linear)
    assert isinstance(dt.tune(data, oblique=False, linear=False).value, float)


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "auc", "rmse"])
def test_a_trial_has_the_error_of_pruning_and_shrinking_each_fold(metric):
    y, score = X[:, 0] + NOISE, dt.variance_reduction if metric == "rmse" else dt.gini_gain
    data = dt.from_arrays(X, y if metric == "rmse" else y > 0)
    fit = partial(dt.grow, score=score, max_depth=3)
    first = dt.prune.trials(data, {"own": fit}, strengths=[20], metric=metric).tried[0]

    def whole(rows):
        return dt.shrink(dt.prune.cost_complexity(fit(rows), 0), 20)

    held = dt.cross_validate(data, whole, folds=5, metric=metric).score
    assert first.error == approx({"rmse": held**2, "log_loss": held}.get(metric, 1 - held))


def test_the_estimators_and_the_command_give_the_tree_of_tune(tmp_path):
    y = X[:, 0] + X[:, 1] + NOISE / 4
    model = clone(TunedTreeRegressor(max_leaves=3, linear=False)).fit(X, y)
    assert model.tree_ == dt.tune(dt.from_arrays(X, y), max_leaves=3, linear=False)
    assert not hasattr(TunedTreeRegressor(oblique=False).fit(X, y), "feature_importances_")
    labels = clone(TunedTreeClassifier(max_leaves=2)).fit(X, y > 0)
    assert labels.score(X, y > 0) > 0.9 and labels.feature_importances_.sum() == approx(1)
    saved = str(tmp_path / "tree.json")
    line = "data/penguins.csv --target species --algorithm tune --no-oblique --max-leaves 3 -o"
    assert main([*line.split(), saved]) == 0
    penguins = dt.read("data/penguins.csv", target="species")
    assert dt.load(saved) == dt.tune(penguins, oblique=False, max_leaves=3)

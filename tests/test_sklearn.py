"""The estimators behave as scikit-learn's own, and converted trees answer as their sources do."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

import dtree_fp as dt
from dtree_fp.sklearn import TreeClassifier, TreeRegressor, from_sklearn

ROOT = Path(__file__).parents[1]
FRAME = pd.read_csv(ROOT / "data/penguins.csv")
BIRDS, SPECIES = FRAME.drop(columns="species"), FRAME["species"]


def sample(rows=300, gaps=0.0):
    """Features that float32 holds exactly, noisy numbers and labels, and tie-breaking weights."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4)).astype(np.float32).astype(float)
    numbers = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=rows) / 2
    labels = np.array(["c", "a", "b"])[np.digitize(numbers, [-0.5, 0.5])]
    X[rng.random(X.shape) < gaps] = np.nan
    # Weights that add up exactly, or scikit-learn splits pure nodes on its rounding errors.
    return X, numbers, labels, rng.integers(2**15, 2**17, rows) / 2**16


X, NUMBERS, LABELS, WEIGHTS = sample()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [TreeClassifier, TreeRegressor])
def test_passes_scikit_learns_checks(estimator):
    check_estimator(estimator())
    check_dataframe_column_names_consistency(estimator.__name__, estimator())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({}, {}),
        ({"criterion": dt.information_gain}, {"criterion": "entropy"}),
        ({"min_leaf": 30}, {"min_samples_leaf": 30}),
        ({"min_weight_fraction_leaf": 0.1},) * 2,
        ({"class_weight": {"a": 5}}, {"class_weight": {"a": 5, "b": 1, "c": 1}}),
        ({"class_weight": {"a": 5, "b": 1, "c": 2, "absent": 3}},) * 2,
        (
            {"prune": partial(dt.prune.cost_complexity, alpha=0.03, risk=dt.gini)},
            {"ccp_alpha": 0.03},
        ),
    ],
)
def test_classifier_agrees_with_scikit_learns(ours, theirs):
    model = TreeClassifier(max_depth=3, **ours).fit(X, LABELS, WEIGHTS)
    peer = DecisionTreeClassifier(max_depth=3, random_state=0, **theirs).fit(X, LABELS, WEIGHTS)
    assert model.classes_.tolist() == list(dt.classes(model.tree_)) == ["a", "b", "c"]
    assert_array_equal(model.predict(X), peer.predict(X), strict=True)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), atol=1e-12)
    assert model.score(X, LABELS) == peer.score(X, LABELS)


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (TreeClassifier, DecisionTreeClassifier, LABELS),
        (TreeRegressor, DecisionTreeRegressor, NUMBERS),
        (TreeRegressor, DecisionTreeRegressor, NUMBERS.round().astype(int)),
    ],
)
def test_leaves_and_importances_agree_with_gaps(ours, theirs, y):
    gappy = sample(gaps=0.1)[0]
    model = ours(max_depth=2).fit(gappy, y, WEIGHTS)
    peer = theirs(max_depth=2, random_state=0).fit(gappy, y, WEIGHTS)
    assert_array_equal(model.apply(gappy), np.unique(peer.apply(gappy), return_inverse=True)[1])
    assert_allclose(model.feature_importances_, peer.feature_importances_)
    assert model.score(gappy, y) == pytest.approx(peer.score(gappy, y))


def never(splits):
    return splits.sizes[0] < 0


@pytest.mark.parametrize(
    "criterion",
    [
        dt.information_gain,
        dt.veto(dt.information_gain, when=never),
        dt.above_average(dt.information_gain, then=dt.information_gain),
        3 * dt.information_gain / 2 - dt.score(never),
        dt.decrease(lambda sums: dt.entropy(sums["classes"]), statistic=dt.Statistic({"x": "x0"})),
    ],
)
def test_importances_use_the_criterions_own_impurity(criterion):
    options = {"max_depth": 3, "min_weight_fraction_leaf": 0.05}
    model = TreeClassifier(criterion, **options).fit(X, LABELS, WEIGHTS)
    peer = DecisionTreeClassifier(criterion="entropy", **options).fit(X, LABELS, WEIGHTS)
    model.set_params(criterion=dt.gini_gain)  # it is the fitted criterion that counts
    assert_allclose(model.feature_importances_, peer.feature_importances_)


def shares_of(labels):
    return np.unique(labels, return_counts=True)[1] / len(labels)


def entropy_of(labels):
    return -shares_of(labels) @ np.log2(shares_of(labels))


@pytest.mark.parametrize(
    ("model", "y", "impurity"),
    [
        (TreeClassifier(dt.gain_ratio), LABELS, entropy_of),
        (TreeClassifier(dt.c45_selection(300)), LABELS, entropy_of),
        (
            TreeClassifier(0.9 * dt.gini_gain + dt.information_gain / 10),
            LABELS,
            lambda y: 0.9 * (1 - shares_of(y) @ shares_of(y)) + entropy_of(y) / 10,
        ),
        (
            TreeRegressor(
                dt.decrease(
                    lambda m: abs(m["squares"] - m["y"] ** 2) ** 0.5,
                    statistic=dt.variance_reduction.statistic,
                )
            ),
            NUMBERS,
            np.std,
        ),
    ],
)
def test_importances_are_the_drops_in_impurity_over_the_rows(model, y, impurity):
    model.set_params(max_depth=6, min_leaf=20).fit(X, y)
    drops, pending = np.zeros(4), [(model.tree_, np.arange(len(X)))]
    for node, rows in pending:
        if node.children:
            column = int(node.split.feature[1:])
            sides = rows[X[rows, column] <= node.split.at], rows[X[rows, column] > node.split.at]
            drops[column] += len(rows) * impurity(y[rows])
            drops[column] -= sum(len(side) * impurity(y[side]) for side in sides)
            pending += zip(node.children, sides)
    assert np.count_nonzero(drops) > 1
    assert_allclose(model.feature_importances_, drops / drops.sum())


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_frames_with_text_and_gaps_give_the_tree_of_grow(convert):
    model = TreeClassifier(max_depth=3).fit(convert(BIRDS), SPECIES)
    grown = dt.grow(dt.dataset(FRAME, "species"), dt.gini_gain, max_depth=3)
    assert str(model.tree_) == str(grown)
    assert "island" in str(grown)
    assert_array_equal(model.predict(convert(BIRDS)), dt.predict(grown, FRAME))


def test_columns_without_names_count_by_position():
    model = TreeClassifier().fit([["oak", 1], ["oak", 10], ["oak", 2]], [0, 1, 0])
    assert model.tree_.split == dt.Threshold("x1", 6)
    assert model.predict(pd.DataFrame([["oak", 7], ["elm", 5]])).tolist() == [1, 0]


@pytest.mark.parametrize("categorical", [["zone"], "zone", [0], np.array([0])])
def test_numbers_can_be_categories(categorical):
    model = TreeClassifier(categorical=categorical).fit(
        pd.DataFrame({"zone": [1, 2, 3]}), [0, 1, 0]
    )
    assert {model.tree_.split.left, model.tree_.split.right} == {(1, 3), (2,)}


def test_a_loss_matrix_is_in_the_order_of_the_sorted_classes():
    model = TreeClassifier(loss=[[0, 5], [1, 0]]).fit([[0]] * 3, ["b", "b", "a"])
    assert model.predict([[0]]).tolist() == ["a"]


@pytest.mark.filterwarnings("ignore:loss names")
@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ([4, 7], {"class_weight": {7: 3, 9: 5}}),
        ([4, 7], {"loss": {(7, 4): 3, (9, 4): 5}}),
        (["low", "mid"], {"class_weight": {"low": 1, "mid": 3, "top": 5}}),
        (["low", "mid"], {"loss": {("mid", "low"): 3, ("top", "low"): 5}}),
    ],
)
def test_costs_may_name_a_class_that_a_fold_lacks(labels, options):
    common, dear = labels
    assert TreeClassifier(**options).fit([[0]] * 3, [common, common, dear]).predict([[0]]) == [dear]


@pytest.mark.parametrize(
    "prune", [None, dt.prune.pessimistic, dt.prune.cross_validated, dt.prune.reduced_error]
)
def test_class_weights_are_kept_and_applied_once(prune):
    factors = {"a": 6, "b": 1, "c": 2}
    model = TreeClassifier(class_weight=factors, prune=prune, max_depth=4).fit(X, LABELS)
    peer = TreeClassifier(prune=prune, max_depth=4).fit(X, LABELS, [*map(factors.get, LABELS)])
    assert model.tree_.schema.class_weight == (6, 1, 2)
    assert_allclose(model.predict_proba(X), peer.predict_proba(X))
    assert model.tree_.stats == peer.tree_.stats


def test_pruners_get_what_they_name():
    data, fit = dt.from_arrays(X, NUMBERS), partial(dt.grow, score=dt.variance_reduction)
    train, validation = dt.train_test_split(data, test=0.4, seed=3)
    expected = {
        partial(dt.prune.cross_validated, folds=3): dt.prune.cross_validated(
            fit(data), data, fit, folds=3
        ),
        dt.prune.reduced_error: dt.prune.reduced_error(fit(train), validation),
        partial(dt.prune.pre_pruned, validation=train): dt.prune.pre_pruned(fit(data), train),
    }
    for prune, tree in expected.items():
        model = TreeRegressor(prune=prune, validation_fraction=0.4, random_state=3)
        assert model.fit(X, NUMBERS).tree_ == tree


def test_probabilities_stay_aligned_when_a_pruner_writes_its_own_tree():
    model = TreeClassifier(prune=lambda tree: dt.Leaf("b")).fit(X, LABELS)
    assert model.predict(X[:1]).tolist() == ["b"]
    assert model.predict_proba(X[:1]).tolist() == [[0, 1, 0]]
    assert model.feature_importances_.tolist() == [0] * 4


def test_a_selection_takes_a_least_weight():
    selection = dt.above_average(dt.information_gain, then=dt.gain_ratio)
    model = clone(TreeClassifier(selection, min_weight_fraction_leaf=0.2)).fit(X, LABELS)
    assert 60 <= np.bincount(model.apply(X)).min() <= 150


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (TreeClassifier(), NUMBERS, "use TreeRegressor"),
        (TreeClassifier(dt.variance_reduction), LABELS, "Use TreeRegressor"),
        (TreeRegressor(dt.gini_gain), NUMBERS, "Use TreeClassifier"),
        (TreeRegressor(), LABELS, "numeric target"),
        (TreeRegressor(prune=True), NUMBERS, "prune must be a function"),
        (TreeRegressor("squared_error"), NUMBERS, "such as dt.gini_gain"),
        (TreeRegressor(min_weight_fraction_leaf=2), NUMBERS, "from 0 to 0.5"),
        (TreeClassifier(class_weight={"typo": 2}), LABELS, "'typo'"),
    ],
)
def test_misuse_is_named(model, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, y)


def test_in_a_pipeline_that_keeps_text():
    impute = make_column_transformer(
        (SimpleImputer(), ["flipper_length_mm"]), ("passthrough", ["island", "sex"])
    )
    pipeline = make_pipeline(impute, TreeClassifier(max_depth=1)).fit(BIRDS, SPECIES)
    assert pipeline[-1].tree_.split == dt.Threshold("x0", 206.5)
    long = BIRDS["flipper_length_mm"] > 206.5
    assert_array_equal(pipeline.predict(BIRDS), np.where(long, "Gentoo", "Adelie"))


def test_in_a_parallel_grid_search():
    own = dt.decrease(lambda p: 1 - (p**2).sum(axis=0))
    ours = {"criterion": [own, dt.information_gain], "max_depth": [1, 2]}
    theirs = ours | {"criterion": ["gini", "entropy"]}
    found = GridSearchCV(TreeClassifier(), ours, n_jobs=2, cv=3).fit(X, LABELS)
    peer = GridSearchCV(DecisionTreeClassifier(random_state=0), theirs, cv=3).fit(X, LABELS)
    assert_allclose(found.cv_results_["mean_test_score"], peer.cv_results_["mean_test_score"])


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_in_an_ensemble(ensemble):
    ours, theirs = (
        ensemble(member(max_depth=1), n_estimators=8, random_state=0).fit(X, LABELS)
        for member in (TreeClassifier, DecisionTreeClassifier)
    )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize(
    "options", [{"prune": dt.prune.pessimistic}, {"criterion": dt.c45_selection(300)}]
)
def test_boosting_with_its_tiny_weights_still_grows_trees(options):
    member = TreeClassifier(max_depth=3, **options)
    boosted = AdaBoostClassifier(member, n_estimators=8, random_state=0).fit(X, LABELS)
    assert_array_equal(boosted.estimators_[0].predict(X), member.fit(X, LABELS).predict(X))
    assert boosted.score(X, LABELS) > member.score(X, LABELS)


def test_scikit_learn_is_an_extra():
    code = (
        "import sys, dtree_fp; assert 'sklearn' not in sys.modules;"
        "sys.modules['sklearn'] = None; import dtree_fp.sklearn"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert 'pip install ".[sklearn]"' in done.stderr


def rows_around_thresholds(model, rows):
    """For each split, a row that reaches it, with every nearby value at which rounding turns."""
    source, reached = model.tree_, model.decision_path(rows).toarray().argmax(axis=0)
    for node in np.flatnonzero((source.children_left >= 0) & np.isfinite(source.threshold)):
        at = np.float32(source.threshold[node])
        steps = np.array([np.nextafter(at, -np.inf), at, np.nextafter(at, np.inf)], float)
        edges = np.array([*steps, *(steps[1:] + steps[:-1]) / 2, source.threshold[node]])
        for value in *edges, *np.nextafter(edges, np.inf), *np.nextafter(edges, -np.inf), np.nan:
            row = rows[reached[node]].copy()
            row[source.feature[node]] = value
            yield row


@pytest.mark.parametrize(("scale", "gaps"), [(1, 0), (1, 0.3), (1e-3, 0), (1e30, 0)])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (DecisionTreeClassifier(class_weight="balanced"), LABELS),
        (DecisionTreeClassifier(max_leaf_nodes=20), NUMBERS > 0),
        (ExtraTreeClassifier(max_depth=5), LABELS),
        (DecisionTreeRegressor(max_depth=5), NUMBERS),
        (DecisionTreeRegressor(max_depth=3, criterion="absolute_error"), NUMBERS),
        (DecisionTreeRegressor(max_depth=3), np.column_stack([NUMBERS, WEIGHTS])),
    ],
)
def test_a_converted_tree_predicts_as_its_source(model, y, scale, gaps):
    rows = sample(gaps=gaps)[0] * scale
    model = clone(model).set_params(random_state=0).fit(rows, y)
    tree, rows = from_sklearn(model), np.vstack([rows, *rows_around_thresholds(model, rows)])
    assert_array_equal(dt.predict(tree, rows), model.predict(rows))
    if dt.classes(tree):
        assert_allclose(dt.predict_proba(tree, rows), model.predict_proba(rows))
    assert dt.from_json(dt.to_json(tree)) == tree
    assert dt.to_svg(tree).startswith("<svg")


@pytest.mark.parametrize(
    ("model", "y", "risk"),
    [
        (DecisionTreeClassifier(random_state=0), LABELS, dt.gini),
        (DecisionTreeClassifier(random_state=0, criterion="entropy"), LABELS, dt.entropy),
        (DecisionTreeRegressor(random_state=0, max_depth=6), NUMBERS, None),
        (DecisionTreeRegressor(random_state=0, max_depth=6), X[:, :2], None),
    ],
)
def test_a_converted_tree_has_its_sources_pruning_path(model, y, risk):
    tree = from_sklearn(model.fit(X, y, WEIGHTS))
    path, peer = dt.prune.path(tree, risk=risk), model.cost_complexity_pruning_path(X, y, WEIGHTS)
    assert_allclose([step.alpha for step in path], peer.ccp_alphas, atol=1e-12)
    assert_allclose([step.risk for step in path], peer.impurities, atol=1e-12)
    assert_allclose(list(dt.importances(tree, impurity=risk).values()), model.feature_importances_)


def test_a_converted_tree_has_names_and_statistics():
    frame = pd.DataFrame({"flat": 0, "size": [0.1, 0.2, 0.3, 0.4, 0.5]})
    model = DecisionTreeClassifier(max_depth=1).fit(frame, list("bbaab"), [1, 1, 3, 3, 0.5])
    tree = from_sklearn(model, exact=False)
    assert tree.split == dt.Threshold("size", 0.25)
    assert (tree.stats.rows, tree.stats.weight) == (5, 8.5)
    assert (tree.stats.risk, *tree.stats.sums) == pytest.approx((2.5, 6, 2.5))
    assert from_sklearn(model, feature_names=["u", "v"]).split.feature == "v"
    assert from_sklearn(DecisionTreeRegressor().fit([[0], [0]], [1, 2])).value == 1.5


def test_a_converted_tree_keeps_its_class_weights():
    model = DecisionTreeClassifier(class_weight={"c": 4, "a": 2}).fit(X, LABELS)
    assert from_sklearn(model).schema.class_weight == (2, 1, 4)


def test_what_cannot_be_converted_is_refused():
    with pytest.raises(NotFittedError):
        from_sklearn(DecisionTreeClassifier())
    with pytest.raises(TypeError, match="estimators_"):
        from_sklearn(RandomForestClassifier())
    with pytest.raises(ValueError, match="several outputs"):
        from_sklearn(DecisionTreeClassifier().fit(X, X[:, :2] > 0))
    doubled = type("Doubled", (DecisionTreeRegressor,), {"predict": lambda self, X: 2 * X})
    with pytest.raises(TypeError, match="Doubled has its own predict"):
        from_sklearn(doubled().fit(X, NUMBERS))
    with pytest.raises(ValueError, match="4 different names"):
        from_sklearn(DecisionTreeClassifier().fit(X, LABELS), feature_names=list("aabc"))

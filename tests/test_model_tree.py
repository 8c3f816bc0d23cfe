"""Model trees recover planted linear pieces, and stay sane on rows unlike those they saw."""

import numpy as np
import pytest

import dtree_fp as dt


def inputs(rows, seed):
    random = np.random.default_rng(seed)
    columns = {name: random.uniform(-1, 1, rows) for name in "abcde"}
    return columns | {"wood": random.choice(["oak", "elm", "fir"], rows)}


def table(columns, target, noise=0.0):
    return dt.dataset(
        {**columns, "y": target + np.random.default_rng(7).normal(0, noise, len(target))}
    )


def models(tree):
    return [leaf.value for leaf in dt.leaves(tree)]


PIECES = {
    "a jump": (2, lambda c: np.where(c["c"] < 0.2, 1 + 3 * c["a"], -2 - c["b"])),
    "a bend": (2, lambda c: 4 * np.maximum(c["a"] - 0.5, 0) + c["b"]),
    "slopes that cancel": (2, lambda c: np.where(c["c"] < 0, 2, -2) * c["a"]),
    "a small change on a steep slope": (2, lambda c: 50 * c["a"] + (c["c"] > 0.3) * 2 * c["b"]),
    "a slope for one category": (2, lambda c: np.where(c["wood"] == "elm", 3, -1) * c["a"]),
    "three pieces": (
        3,
        lambda c: np.select([c["c"] < 0, c["d"] < 0.3], [5 + 2 * c["a"], -3 * c["b"]], c["a"] - 4),
    ),
    "a plane": (1, lambda c: 1 + 2 * c["a"] - c["b"] + (c["wood"] == "oak")),
}


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("name", PIECES)
def test_planted_pieces_are_recovered(name, noise):
    count, truth = PIECES[name]
    seen, new = inputs(1000, 0), inputs(2000, 1)
    tree = dt.model_tree(table(seen, truth(seen), noise), rule="one_se")
    assert len(dt.leaves(tree)) == count
    # A few new rows fall between the two seen rows that a cut lies between.
    assert np.quantile(np.abs(dt.predict(tree, new) - truth(new)), 0.99) < 0.03 + noise / 2


def test_exact_pieces_get_their_own_terms_and_no_others():
    seen = inputs(500, 0)
    low, high = models(dt.model_tree(table(seen, PIECES["a jump"][1](seen))))
    assert (dict(low.coefficients), low.intercept) == ({"a": 3}, 1)
    assert (dict(high.coefficients), high.intercept) == ({"b": -1}, -2)


def test_the_difference_of_two_columns_that_nearly_agree_is_found():
    seen = inputs(300, 0)
    seen["e"] = seen["a"] + seen["e"] / 50
    tree = dt.model_tree(table(seen, 50 * (seen["e"] - seen["a"]), 0.05), max_terms=2, max_depth=0)
    assert dict(tree.value.coefficients) == pytest.approx({"a": -50, "e": 50}, rel=0.02)


def test_a_model_of_many_rows_is_their_weighted_least_squares():
    seen = inputs(4000, 0)
    data = table(seen, np.exp(seen["a"]) + 2 * seen["b"], 0.1).select(["a", "b"])
    weights = np.where(seen["a"] > 0, 5.0, 1.0)
    model = dt.model_tree(data.with_weights(weights), max_depth=0).value
    X = np.column_stack([np.ones(4000), seen["a"], seen["b"]]) * np.sqrt(weights)[:, None]
    expected = np.linalg.lstsq(X, data.column("y") * np.sqrt(weights))[0]
    assert [model.intercept, *model.coefficients.values()] == pytest.approx(expected, abs=0.005)


@pytest.fixture(scope="module")
def gappy():
    seen = inputs(400, 0)
    target = PIECES["three pieces"][1](seen)
    for index, name in enumerate("abc"):
        seen[name][index::13] = np.nan
    return table(seen, target, 0.5)


def test_wild_and_missing_inputs_give_answers_like_those_seen(gappy):
    tree, y = dt.model_tree(gappy), gappy.column("y")
    random = np.random.default_rng(0)
    wild = {name: random.choice([-np.inf, -1e12, np.nan, 0, 1e12], 500) for name in "abcde"}
    answers = dt.predict(tree, wild | {"wood": ["yew", None] * 250})
    assert y.min() - np.ptp(y) / 2 < answers.min() < answers.max() < y.max() + np.ptp(y) / 2


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_the_leaves_risk_is_the_squared_error_of_their_answers(gappy, missing):
    data = gappy.with_weights(np.arange(len(gappy)) % 3)
    tree = dt.model_tree(data, prune=False, missing=missing)
    error = data.weights @ (dt.predict(tree, data) - data.column("y")) ** 2
    assert sum(leaf.stats.risk for leaf in dt.leaves(tree)) == pytest.approx(error)


@pytest.mark.parametrize("most", [0, 1, 2])
def test_max_terms_limits_every_model(gappy, most):
    tree = dt.model_tree(gappy, max_terms=most, prune=False)
    assert max(len(part.value.coefficients) for part in dt.subtrees(tree)) == most


def test_noise_is_pruned_to_one_leaf():
    tree = dt.model_tree(table(inputs(300, 0), np.zeros(300), 1), rule="one_se")
    assert isinstance(tree, dt.Leaf)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_change_the_coefficients_and_not_the_answers(unit):
    seen = inputs(400, 0)
    target = PIECES["a jump"][1](seen)
    seen["a"] = (seen["a"] + 1000) / unit
    tree = dt.model_tree(table(seen, target * unit))
    assert dt.predict(tree, seen) / unit == pytest.approx(target, abs=1e-4)


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1.0], "y": [2.5]},
        {"a": np.arange(50.0), "y": np.full(50, 0.1)},
        {"a": np.full(50, np.nan), "y": np.arange(50) / 7},
        {"y": np.arange(50) / 7},
    ],
    ids=["one row", "a constant target", "an empty column", "no feature"],
)
def test_with_nothing_to_learn_the_answer_is_the_mean(columns):
    data = dt.dataset(columns)
    assert dt.predict(dt.model_tree(data), data) == pytest.approx(np.mean(columns["y"]), rel=0.05)


def test_any_tree_takes_linear_leaves_and_an_unreached_leaf_answers_as_its_parent():
    seen = inputs(600, 0)
    target = np.where(seen["a"] + seen["b"] > 0, 9 + seen["c"], -2 * seen["d"])
    data = table(seen, target)
    stump = dt.build(data, dt.oblique(dt.variance_reduction), max_depth=1)
    assert np.median(np.abs(dt.predict(dt.linear_leaves(stump, data), data) - target)) < 0.1
    one_sided = dt.linear_leaves(stump, dt.rows_at(stump, data, [0]))
    assert one_sided.children[1].value == one_sided.value


def test_bad_input_is_named():
    labelled = dt.dataset({"a": np.arange(40.0), "y": ["no", "yes"] * 20})
    with pytest.raises(ValueError, match="needs a numeric target"):
        dt.model_tree(labelled)
    numbers = labelled.with_columns({"y": np.arange(40) / 3})
    with pytest.raises(ValueError, match="max_terms must be a whole number"):
        dt.model_tree(numbers, max_terms=-1)
    with pytest.raises(ValueError, match="class_weight is for classes"):
        dt.model_tree(numbers, class_weight="balanced")
    with pytest.raises(TypeError, match="Did you mean 'min_leaf'"):
        dt.model_tree(numbers, min_leafs=3)
    with pytest.raises(ValueError, match="rule='best' is not known"):
        dt.model_tree(numbers, rule="best")


@pytest.mark.parametrize("max_depth", [0, 1])
def test_importances_that_would_overlook_the_formulas_are_refused(max_depth):
    columns = inputs(200, 0)
    data = table(columns, 9 * columns["a"] + (columns["b"] > 0))
    with pytest.raises(ValueError, match="leaf models"):
        dt.importances(dt.model_tree(data, max_depth=max_depth, prune=False))


def test_formulas_are_not_fitted_to_the_tops_of_bins():
    columns = inputs(200, 0)
    data = table(columns, 9 * columns["a"])
    coarse, tree = dt.binned(data, 4), dt.model_tree(data)
    for fit in dt.model_tree, dt.oblique(dt.variance_reduction), lambda rows: dt.refit(tree, rows):
        with pytest.raises(ValueError, match="'a' is binned"):
            fit(coarse)


def test_the_leaves_of_a_tree_written_by_hand_may_use_any_feature_of_the_data():
    columns = inputs(200, 0)
    target = 9 * columns["a"] + 2 * (columns["wood"] == "oak")
    by_hand = dt.Node(dt.Threshold("b", 0), (dt.Leaf(0.0), dt.Leaf(0.0)))
    tree = dt.linear_leaves(by_hand, table(columns, target))
    assert dt.predict(tree, columns) == pytest.approx(target, abs=1e-3)

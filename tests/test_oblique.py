"""`oblique` finds planted hyperplanes, and is an ordinary chooser in every other way."""

import pickle

import numpy as np
import pytest

import dtree_fp as dt


def planted(rows=1500, seed=0):
    """Two of five columns decide the class, in units that differ a hundredfold."""
    random = np.random.default_rng(seed)
    columns = {name: random.normal(size=rows) for name in "abcde"}
    columns["b"] = 5000 + 100 * random.exponential(size=rows)
    return columns, columns["a"] - 0.02 * columns["b"] > -101.5


def table(columns, target, **options):
    return dt.dataset({**columns, "y": target}, **options)


def splits_of(tree):
    return [part.split for part in dt.subtrees(tree) if part.children]


def accuracy(tree, columns, target):
    return np.mean(dt.predict(tree, columns) == target)


@pytest.mark.parametrize(
    "score",
    [
        dt.gini_gain,
        dt.gain_ratio,
        dt.above_average(dt.information_gain, then=dt.gain_ratio),
        lambda s: s.children.max(axis=1).sum(axis=0) / s.sizes.sum(axis=0),
    ],
    ids=["gini", "gain ratio", "selection", "function"],
)
def test_a_planted_hyperplane_is_found_at_the_root(score):
    stump = dt.build(table(*planted()), dt.oblique(score), max_depth=1)
    found = stump.split.coefficients
    assert found.keys() == {"a", "b"}
    assert found["b"] / found["a"] == pytest.approx(-0.02, rel=0.05)
    assert accuracy(stump, *planted(seed=1)) > 0.99


def test_a_step_in_a_number_is_found_along_a_hyperplane_of_many_terms():
    def sample(seed):
        X = np.random.default_rng(seed).uniform(-1, 1, (3000, 8))
        return X, np.where(X @ [3, -2, 2, 1, -1, 1, 0, 0] > 1, 7.5, 0.5)

    stump = dt.build(dt.from_arrays(*sample(0)), dt.oblique(dt.variance_reduction), max_depth=1)
    X, y = sample(1)
    assert np.mean((dt.predict(stump, X) > 4) == (y > 4)) > 0.98


def test_classes_in_slanted_bands_need_a_leaf_each():
    a, b = np.random.default_rng(0).normal(size=(2, 1000))
    bands = np.array(["low", "middle", "high"])[np.digitize(a + b, [-0.5, 0.7])]
    tree = dt.build(table({"a": a, "b": b}, bands), dt.oblique(dt.gini_gain), max_leaves=3)
    assert accuracy(tree, {"a": a, "b": b}, bands) > 0.99


def test_the_difference_of_two_columns_that_nearly_agree_is_found():
    columns, _ = planted(300)
    columns["e"] = columns["a"] + columns["e"] / 50
    data = table(columns, columns["e"] > columns["a"])
    found = dt.oblique(dt.gini_gain, max_terms=2)(data).split.coefficients
    assert found["e"] / found["a"] == pytest.approx(-1, rel=0.01)


def test_a_category_shifts_the_hyperplane():
    random = np.random.default_rng(0)
    columns = {"a": random.normal(size=900), "wood": random.choice(["oak", "elm", "fir"], 900)}
    data = table(columns, columns["a"] + 1.5 * (columns["wood"] == "elm") > 0.5)
    found = dt.oblique(dt.gini_gain, max_terms=2)(data).split.coefficients
    assert found["wood", "elm"] / found["a"] == pytest.approx(1.5, rel=0.05)


def test_a_boundary_along_an_axis_gets_a_plain_split():
    columns, _ = planted()
    data = table(columns, columns["c"] > 0.3)
    assert dt.build(data, dt.oblique(dt.gini_gain)) == dt.grow(data, dt.gini_gain)


@pytest.fixture(scope="module")
def noisy():
    random = np.random.default_rng(2)
    X = random.normal(size=(400, 6)).round(1)
    y = X.sum(axis=1) + random.normal(size=400) > 0
    X[random.random(X.shape) < 0.05] = np.nan
    return dt.from_arrays(X, y)


@pytest.mark.parametrize("most", [2, 3])
def test_splits_have_few_terms_and_few_digits(noisy, most):
    tree = dt.build(noisy, dt.oblique(dt.gini_gain, max_terms=most))
    forms = [split.coefficients for split in splits_of(tree) if isinstance(split, dt.Oblique)]
    assert max(map(len, forms)) == most
    assert all(1 in form.values() for form in forms)
    assert all(float(f"{each:.3g}") == each for form in forms for each in form.values())


def test_one_term_is_greedy(noisy):
    choose = dt.oblique(dt.gini_gain, max_terms=1, min_leaf=3)
    assert dt.build(noisy, choose) == dt.grow(noisy, dt.gini_gain, min_leaf=3)


@pytest.mark.parametrize("missing", ["learn", "fractional", "surrogate"])
def test_a_choice_has_the_score_and_the_sizes_of_the_rows_that_it_divides(noisy, missing):
    choose = dt.oblique(dt.gini_gain, min_leaf=15, missing=missing)
    tree = dt.build(noisy, choose)
    assert isinstance(tree.split, dt.Oblique)
    assert min(leaf.stats.rows for leaf in dt.leaves(tree)) >= 15
    route = {"learn": int, "fractional": dt.Shares, "surrogate": (dt.Surrogates, int)}[missing]
    assert isinstance(tree.missing, route)

    def impurity(labels):
        return len(labels) - np.square(np.bincount(labels)).sum() / len(labels)

    side, y = (
        tree.split.route({name: noisy.column(name) for name in tree.split.features}),
        noisy.targets,
    )
    assert (side >= 0).all() == (missing == "learn")
    drop = impurity(y[side >= 0]) - impurity(y[side == 0]) - impurity(y[side == 1])
    assert choose(noisy).score == pytest.approx(drop / len(noisy))


def test_sums_that_differ_only_by_rounding_are_not_cut_apart():
    a, b = np.random.default_rng(0).integers(0, 30, (2, 3000)) / 10
    a, b = np.append(a, b), np.append(b, a)  # so that the coefficients are equal
    split = dt.oblique(dt.gini_gain)(table({"a": a, "b": b}, a + b > 3.3)).split
    assert dict(split.coefficients) == {"a": 1, "b": 1}
    assert np.abs(a + b - split.at).min() > 0.02


def test_weights_count_by_their_ratios_and_a_row_without_any_does_not_exist(noisy):
    weights = np.random.default_rng(0).integers(0, 4, len(noisy))
    choose = dt.oblique(dt.gini_gain)
    split = choose(noisy.with_weights(weights)).split
    assert split == choose(noisy.with_weights(weights * 2.0**-40).take(weights > 0)).split
    assert split != choose(noisy).split


def test_columns_that_cannot_be_terms_are_passed_over():
    columns, target = planted(300)
    odd = {
        "constant": np.ones(300),
        "empty": np.full(300, np.nan),
        "endless": np.where(np.arange(300) % 7, 1.0, np.inf),
        "huge": columns["c"] * 1e300,
        "twin": columns["a"],
        "day": np.datetime64("2020-01-01") + np.arange(300),
    }
    found = dt.oblique(dt.gini_gain, max_terms=2)(table(columns | odd, target))
    assert found.split.features == ("a", "b")


def test_a_wide_table_and_a_long_one_are_sampled_without_losing_the_hyperplane():
    columns, target = planted(600)
    wide = {f"n{index}": np.random.default_rng(index + 9).random(600) for index in range(150)}
    choose = dt.oblique(dt.gini_gain, max_terms=2)
    assert choose(table(wide | columns, target)).split.features == ("a", "b")
    columns, target = planted(30_000)
    assert accuracy(dt.build(table(columns, target), choose, max_depth=1), columns, target) > 0.995


def test_a_statistic_of_ones_own_may_read_the_features():
    columns, target = planted(500)
    data = table(columns, np.full(500, 0.5))
    data = data.with_columns({"rate": target * 1.0}, extra=True)
    statistic = dt.Statistic({"rate": "rate", "tiny": lambda c: c["a"] / 1e3}, centred=True)
    score = dt.score(lambda s: (s["rate"] ** 2 / s.sizes).sum(axis=0), statistic=statistic)
    found = dt.oblique(score)(data).split.coefficients
    assert found["b"] / found["a"] == pytest.approx(-0.02, rel=0.1)


def test_the_chooser_is_a_value():
    choose = dt.oblique(dt.gini_gain, max_terms=3, class_weight="balanced")
    assert pickle.loads(pickle.dumps(choose)) == choose != dt.oblique(dt.gini_gain, max_terms=3)


def test_bad_options_are_named():
    with pytest.raises(ValueError, match="max_terms must be a whole number of at least 1"):
        dt.oblique(dt.gini_gain, max_terms=0)
    with pytest.raises(TypeError, match="oblique has no option 'max_depth'"):
        dt.oblique(dt.gini_gain, max_depth=3)


def gini_without_a(splits):
    return np.where(splits.feature == "a", -np.inf, dt.gini_gain(splits))


@pytest.mark.parametrize(
    "score",
    [
        gini_without_a,
        dt.veto(dt.gini_gain, when=lambda s: s.feature == "a"),
        dt.veto(dt.gini_gain, when=lambda s: s.used),
        dt.gini_gain - dt.score(lambda s: s.per_feature({"a": 1}, default=0)),
        dt.scalar(lambda s: float(s.feature != "a")),
        dt.above_average(dt.gini_gain, then=gini_without_a),
        dt.select(dt.gini_gain, lambda all: next(c for c in all if c.split.feature != "a")),
    ],
)
def test_a_score_that_tells_features_by_name_is_refused(score):
    with pytest.raises(dt.CriterionError, match="which feature a split is on"):
        dt.oblique(score)(table(*planted(100)))


def test_a_selection_that_reads_no_names_may_choose_a_sum():
    best = dt.select(dt.gini_gain, lambda candidates: max(candidates, key=lambda c: c.score))
    data = table(*planted(100))
    assert dt.oblique(best)(data).split == dt.oblique(dt.gini_gain)(data).split

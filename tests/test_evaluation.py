"""Held-out figures, against scikit-learn's metrics."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from sklearn import metrics

import dtree_fp as dt
from tests.strategies import grow_options, problems

RANDOM = np.random.default_rng(0)
X, WEIGHTS = RANDOM.normal(size=(300, 3)), RANDOM.random(300)
NUMBERS = X[:, 0] + RANDOM.normal(size=300)
LABELS = np.digitize(NUMBERS, [-1.5, 0])


def test_accuracy_and_confusion_with_a_class_that_the_tree_never_saw():
    tree = dt.grow(dt.from_arrays(X[LABELS > 0], LABELS[LABELS > 0]), dt.gini_gain, max_depth=3)
    result, guesses = dt.evaluate(tree, dt.from_arrays(X, LABELS, WEIGHTS)), dt.predict(tree, X)
    assert result.accuracy == pytest.approx(
        metrics.accuracy_score(LABELS, guesses, sample_weight=WEIGHTS)
    )
    expected = metrics.confusion_matrix(
        LABELS, guesses, labels=list(result.classes), sample_weight=WEIGHTS
    )
    assert result.confusion == pytest.approx(expected)


def test_rmse_and_r2():
    data = dt.from_arrays(X, NUMBERS, WEIGHTS)
    tree = dt.grow(data[:100], dt.variance_reduction, max_depth=3)
    result, pair = dt.evaluate(tree, data), (NUMBERS, dt.predict(tree, X))
    assert result.rmse == pytest.approx(
        metrics.root_mean_squared_error(*pair, sample_weight=WEIGHTS)
    )
    assert result.r2 == pytest.approx(metrics.r2_score(*pair, sample_weight=WEIGHTS))


def test_train_test_split_is_a_seeded_stratified_partition():
    data = dt.from_arrays(X, LABELS)
    train, test = dt.train_test_split(data, test=0.2, seed=1)
    assert Counter(train + test) == Counter(data)
    for label, count in Counter(test.column("y").tolist()).items():
        assert abs(count - 0.2 * np.sum(label == LABELS)) <= 1
    assert (
        test
        == dt.train_test_split(data, test=0.2, seed=1)[1]
        != dt.train_test_split(data, test=0.2)[1]
    )


def test_cross_validation_pools_the_held_out_predictions():
    data, folds, guesses = dt.from_arrays(X, NUMBERS), np.arange(300) % 7, np.empty(300)
    fit = partial(dt.grow, score=dt.variance_reduction, max_depth=2)
    for fold in range(7):
        guesses[folds == fold] = dt.predict(fit(data.take(folds != fold)), X[folds == fold])
    result = dt.cross_validate(data, fit, folds=folds)
    assert result.score == pytest.approx(metrics.root_mean_squared_error(NUMBERS, guesses))
    with ThreadPoolExecutor(2) as pool:
        assert dt.cross_validate(data, fit, folds=folds, executor=pool) == result


@given(problems(), grow_options())
def test_a_fold_that_reuses_the_sort_gives_the_same_tree(problem, options):
    data, score = problem

    def fit(rows):
        tree = dt.grow(rows, score, **options)
        assert tree == dt.grow(tuple(rows), score, **options)
        return tree

    dt.cross_validate(data, fit, folds=2)


def test_cart_asks_rather_than_guess_what_whole_numbers_are():
    assert dt.classes(dt.cart(dt.from_arrays(X, LABELS > 0), prune=False))
    assert not dt.classes(dt.cart(dt.from_arrays(X, NUMBERS), max_depth=2))
    with pytest.raises(ValueError, match=r"score=dt\.gini_gain for classes"):
        dt.cart(dt.from_arrays(X, LABELS))


def test_an_evaluation_prints_converts_and_names_what_it_has():
    data = dt.dataset({"x": [0, 0, 1, 1], "y": [0.5, 2.5, 4.5, 6.5]})
    tree = dt.grow(data, dt.variance_reduction)
    result = dt.evaluate(tree, data.with_weights([2] * 4))
    assert (str(result), result.score) == ("RMSE 1, R² 0.800", 1)
    assert result.to_frame().to_dict("list") == {"rmse": [1], "r2": [0.8], "weight": [8]}
    with pytest.raises(AttributeError, match=r"no accuracy\. It has rmse, r2"):
        _ = result.accuracy
    own = dt.evaluate(tree, data, error=lambda guesses, rows: abs(guesses - rows.column("y")))
    assert str(own) == "mean error 1"


def test_answers_that_may_not_estimate_the_target_need_an_error():
    data = dt.dataset({"x": [0, 1], "y": [0.5, 4.5], "z": [1, 2]}, target="y", extra=["z"])
    pairs = dt.grow(data, dt.criteria.multi_output_variance(["y", "z"]))
    for judge in dt.evaluate, dt.prune.reduced_error:
        for tree in pairs, dt.Leaf((1.0, 2.0)):
            with pytest.raises(ValueError, match="answers with 2 numbers"):
                judge(tree, data)

    def grown(name, **options):
        statistic = dt.Statistic({name: lambda columns: columns.target}, centred=True, **options)
        return dt.grow(data, dt.score(lambda s: s.sizes[0], statistic=statistic))

    with pytest.raises(ValueError, match="estimates_target=True"):
        dt.evaluate(grown("y"), data)
    saved = dt.to_json(grown("price", estimates_target=True))
    assert dt.evaluate(dt.from_json(saved), data).rmse == 0


@pytest.mark.parametrize("recipe", [dt.id3, dt.c45, dt.cart])
def test_a_misspelt_option_is_blamed_on_the_function_that_was_called(recipe):
    data = dt.from_arrays(X, LABELS > 0)
    with pytest.raises(TypeError, match=rf"^{recipe.__name__}\(\) got .*'max_dept'.*'max_depth'"):
        recipe(data, max_dept=3)
    with pytest.raises(TypeError, match=r"^compare\(\) got .*'max_dept'"):
        dt.compare(data, [dt.gini_gain], max_dept=3)


def test_thresholds_snap_to_the_decimal_that_a_float32_stands_for():
    data = dt.dataset({"x": np.float32([0.1, 0.3, 0.7, 0.9]), "y": list("aabb")})
    assert dt.c45(data).split.at == 0.3


def test_an_error_that_cannot_be_measured_is_refused():
    formula = dt.Leaf(dt.Linear({"x": 1.0}))
    with pytest.raises(ValueError, match="answers NaN"):
        dt.evaluate(formula, dt.dataset({"x": [1, None, 3], "y": [1.5, 2.5, 3.5]}))
    with pytest.raises(ValueError, match="Rescale"):
        dt.evaluate(dt.Leaf(0.0), dt.dataset({"x": [1, 2, 3], "y": [1e-170, 2e-170, 4e-170]}))

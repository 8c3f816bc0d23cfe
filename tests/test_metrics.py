"""Metrics against scikit-learn's, and tests of significance against SciPy's."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score

import dtree_fp as dt

RANDOM = np.random.default_rng(0)
X, WEIGHTS = RANDOM.normal(size=(240, 3)), RANDOM.random(240)
NUMBERS = X[:, 0] + X[:, 1] + RANDOM.normal(size=240)
FOLDS = np.arange(240) % 4
DATA = dt.from_arrays(X, NUMBERS > 0)
SHALLOW = partial(dt.grow, score=dt.gini_gain, max_depth=3)


@pytest.mark.parametrize("cuts", [[0], [-1, 0, 2]])
@pytest.mark.parametrize("missing", ["learn", "fractional"])
def test_weighted_figures_are_scikit_learns(cuts, missing):
    y, gappy = np.digitize(NUMBERS, cuts), np.where(X > 1.5, np.nan, X)
    data = dt.from_arrays(gappy, y, WEIGHTS)
    tree = dt.grow(data[:150], dt.gini_gain, max_depth=4, missing=missing)
    result, own = dt.evaluate(tree, data), {"sample_weight": WEIGHTS}
    p = dt.predict_proba(tree, data)[:, np.argsort(dt.classes(tree))].clip(0, 1)
    assert result.log_loss == approx(metrics.log_loss(y, p, **own))
    assert result.brier == approx(metrics.brier_score_loss(y, p, **own))
    scores = p if len(cuts) > 1 else p[:, 1]
    assert result.auc == approx(metrics.roc_auc_score(y, scores, multi_class="ovr", **own), 1e-4)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        y, dt.predict(tree, data).astype(int), zero_division=0, **own
    )
    assert result.precision == approx(dict(enumerate(precision)))
    assert result.recall == approx(dict(enumerate(recall)))


def test_an_unsuitable_metric_is_refused():
    tree = SHALLOW(DATA)
    for metric, message in ("f1", "not known"), ("r2", "does not measure classes"):
        with pytest.raises(ValueError, match=message):
            dt.evaluate(tree, DATA, metric=metric)
    with pytest.raises(TypeError, match="use error="):
        dt.evaluate(tree, DATA, metric=dt.predict)
    with pytest.warns(match="negate"):
        dt.cart(DATA, folds=2, metric=lambda tree, rows: dt.evaluate(tree, rows).brier)


@pytest.mark.parametrize("metric", ["accuracy", "log_loss", "brier", "auc"])
def test_each_step_has_the_error_of_pruning_each_fold(metric):
    steps = dt.prune.cross_validated_path(
        SHALLOW(DATA), DATA, SHALLOW, folds=FOLDS, metric=metric, risk=dt.gini
    )
    for step, following in pairwise(steps):
        prune = partial(dt.prune.cost_complexity, alpha=(step.alpha * following.alpha) ** 0.5)
        score = dt.cross_validate(
            DATA, lambda rows, f=prune: f(SHALLOW(rows), risk=dt.gini), folds=FOLDS, metric=metric
        ).score
        assert step.error == approx(1 - score if metric in ("accuracy", "auc") else score)


def test_a_function_prunes_as_the_name_does():
    own = dt.cart(DATA, folds=FOLDS, metric=lambda tree, rows: dt.evaluate(tree, rows).accuracy)
    assert own == dt.cart(DATA, folds=FOLDS, metric="accuracy") == dt.cart(DATA, folds=FOLDS)


@pytest.mark.parametrize("y", [NUMBERS > 0, np.digitize(NUMBERS, [-1, 1]), np.sign(NUMBERS)])
def test_an_estimator_scores_as_in_scikit_learn(y):
    model = LogisticRegression()
    result = dt.compare(dt.from_arrays(X, y), [model], folds=FOLDS, metric="log_loss")
    expected = cross_val_score(model, X, y, cv=PredefinedSplit(FOLDS), scoring="neg_log_loss")
    assert result["LogisticRegression()"].scores == approx(tuple(-expected))
    assert not hasattr(model, "coef_")


def test_r2_is_pooled_over_the_folds():
    data, model = dt.from_arrays(X, NUMBERS), LinearRegression()
    guesses = cross_val_predict(model, X, NUMBERS, cv=PredefinedSplit(FOLDS))
    result = dt.compare(data, {"line": model}, folds=FOLDS, metric="r2")["line"]
    assert (result.score, result.leaves) == (approx(metrics.r2_score(NUMBERS, guesses)), None)


def test_forests_and_functions_are_entries():
    entries = {
        "tree": SHALLOW,
        "forest": lambda rows: (SHALLOW(rows) for _ in range(2)),
        "function": lambda rows: partial(dt.predict, SHALLOW(rows)),
    }
    result = dt.compare(DATA, entries, folds=FOLDS)
    assert result["tree"].scores == result["forest"].scores == result["function"].scores
    assert result["forest"].leaves == 2 * result["tree"].leaves
    assert dict(result.ranks()) == dict.fromkeys(entries, 2)
    with pytest.raises(ValueError, match="needs probabilities"):
        dt.compare(DATA, entries, folds=FOLDS, metric="auc")


ENTRIES = {str(depth): partial(SHALLOW, max_depth=depth) for depth in (0, 1, 4)}


def test_ranks_and_tests_over_datasets_are_scipys():
    tables = {str(i): DATA[i * 30 : i * 30 + 60] for i in range(7)}
    result = dt.compare(tables, ENTRIES, folds=3, metric="brier")
    scores = np.array([[result[data, name].score for data in tables] for name in ENTRIES])
    assert dict(result.ranks()) == approx(
        dict(zip(ENTRIES, stats.rankdata(scores, axis=0).mean(1)))
    )
    assert result.friedman() == approx(tuple(stats.friedmanchisquare(*scores)))
    p = [stats.wilcoxon(scores[a], scores[b]).pvalue for a, b in [(0, 1), (0, 2), (1, 2)]]
    tests = result.paired_tests()
    assert [test.p_value for test in tests] == approx(p)
    holm = np.maximum.accumulate(np.sort(p) * [3, 2, 1]).clip(max=1)
    assert sorted(test.corrected_p_value for test in tests) == approx(holm)
    assert [label.get_text() for label in result.plot().get_yticklabels()] == list(result.ranks())


def test_repeats_draw_new_folds_and_the_t_test_allows_for_their_overlap():
    result = dt.compare(DATA, ENTRIES, folds=4, repeats=2, seed=3)
    apart = [dt.cross_validate(DATA, ENTRIES["1"], folds=4, seed=seed).scores for seed in (3, 4)]
    assert result["1"].scores == apart[0] + apart[1]
    t = stats.ttest_rel(result["0"].scores, result["1"].scores).statistic / (1 + 8 / 3) ** 0.5
    assert result.paired_tests()[0].p_value == approx(2 * stats.t.sf(abs(t), 7))

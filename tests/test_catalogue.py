"""The catalogue's scores: against their formulas, each other, and other libraries."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import chi2_contingency, ks_2samp
from sklearn.tree import DecisionTreeRegressor

import dtree_fp as dt
from dtree_fp import criteria
from tests import strategies
from tests.catalogue_formulas import ENTRIES, expected_score, furnished

TWO_WAY = "subsets", "one_vs_rest"
random = np.random.default_rng
# Thresholds between these are the same in the float32 of the other libraries.
GRID = random(0).permuted(np.tile(np.arange(600.0), (4, 1)), axis=1).T / 256
SIGNAL = GRID[:, 0] - GRID[:, 1] * GRID[:, 2] / 2


@pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
class TestEveryEntry:
    @settings(max_examples=10)
    @given(table=strategies.tables(rows=24), multiway=st.booleans())
    def test_scores_every_split_as_its_formula_does(self, entry, table, multiway):
        data, rows = furnished(table, entry)
        categories = "multiway" if multiway and not entry.two_way else "subsets"
        for feature in table.keys() - {"y", "w"}:
            cuts = dt.score_cuts(
                data, entry.score, feature, missing="fractional", categories=categories
            )
            expected = [expected_score(entry, rows, split) for split in cuts.splits]
            assert list(cuts.scores) == approx(expected, abs=1e-9)

    @settings(max_examples=6)
    @given(table=strategies.tables(rows=24), draw=st.data())
    def test_grows_as_the_recursion_does_whatever_the_row_order_or_scale(self, entry, table, draw):
        data, _ = furnished(table, entry)
        options = draw.draw(
            strategies.grow_options(TWO_WAY if entry.two_way else strategies.CATEGORIES)
        )
        tree = dt.grow(data, entry.score, max_depth=3, **options)
        built = dt.build(
            data,
            dt.greedy(entry.score, **options),
            max_depth=3,
            statistic=entry.score.statistic,
        )
        assert built == tree
        other = data[::-1].with_weights(data.weights[::-1] * (2**-40 if entry.scale_free else 1))
        scores, same = (dt.score_features(d, entry.score, **options) for d in (data, other))
        assert [c.score for c in same.values()] == approx([c.score for c in scores.values()])
        assert dt.from_json(dt.to_json(tree)) == tree
        assert len(dt.predict(tree, data)) == len(data)
        assert dt.depth(dt.prune.cost_complexity(tree, 1e9)) == 0

    def test_finds_the_best_cut_of_a_large_table_and_survives_pickling(self, entry):
        x = random(1).normal(size=(4, 6000))
        labels = np.digitize(x[0] + x[1] + random(2).normal(size=6000), [-1, 1]).astype(str)
        table = {f"f{i}": x[i].tolist() for i in range(4)} | {"y": labels.tolist()}
        data, _ = furnished(table | {"w": [1.0] * 6000}, entry)
        copy = pickle.loads(pickle.dumps(entry.score))
        best = max(dt.score_features(data, entry.score).values(), key=lambda found: found.score)
        assert copy == entry.score
        assert dt.grow(data, copy, max_depth=1).split == best.split


def test_every_score_has_a_formula():
    tested = {name.split()[0] for name in ENTRIES} | {"absolute_error", "lookahead"}
    assert tested == set(criteria.__all__)


def test_the_catalogue_imports_only_the_public_api():
    for path in Path(criteria.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("dtree_fp"):
                assert node.module.startswith("dtree_fp.criteria"), path


class TestIdentities:
    two = dt.Splits(random(0).integers(1, 50, (2, 2, 200)))
    many = dt.Splits(random(1).random((3, 4, 200)) * (random(2).random((3, 4, 200)) > 0.2) + 1e-9)

    def test_tsallis_of_order_two_is_gini(self):
        assert criteria.tsallis(2)(self.many) == approx(dt.gini_gain(self.many))

    @pytest.mark.parametrize("order", [1, 1 - 1e-16, 1 + 1e-12])
    def test_order_one_is_entropy(self, order):
        bits = dt.information_gain(self.many)
        assert criteria.tsallis(order)(self.many) == approx(bits * np.log(2))
        assert criteria.renyi(order)(self.many) == approx(bits)

    def test_twoing_of_two_classes_is_half_the_gini_gain(self):
        assert criteria.twoing(self.two) == approx(dt.gini_gain(self.two) / 2)

    def test_chi_square_of_two_classes_is_the_relative_gini_gain(self):
        before = dt.gini(self.two.parent / self.two.parent.sum(axis=0))
        assert criteria.chi_square(self.two) == approx(dt.gini_gain(self.two) / before)

    def test_plain_second_order_gain_is_the_drop_in_squared_error(self):
        data = dt.from_arrays(GRID, SIGNAL)
        score = criteria.second_order(lambda c: -c.target, lambda c: c.target**0, l2=0)
        own, variance = (dt.score_cuts(data, s, "x1") for s in (score, dt.variance_reduction))
        assert own.scores == approx(variance.scores)

    def test_hellinger_ignores_the_balance_of_two_classes(self):
        skewed = dt.Splits(self.two.children * np.array([[1e-9], [1]]))
        assert criteria.hellinger(skewed) == approx(criteria.hellinger(self.two))

    @pytest.mark.parametrize("name", ["hellinger", "kolmogorov_smirnov", "chi_square", "mantaras"])
    def test_an_absent_class_changes_nothing(self, name):
        score, wider = getattr(criteria, name), np.insert(self.two.children, 1, 0, axis=1)
        assert score(dt.Splits(wider)) == approx(score(self.two))
        assert score(dt.Splits([[[3], [0]], [[2], [0]]])) == approx([0])


class TestPeers:
    def test_chi_square_and_kolmogorov_smirnov_are_scipys(self):
        table = np.array([[12, 5, 9], [3, 14, 8], [7, 7, 1]])
        own = criteria.chi_square(dt.Splits(table[..., None])) * table.sum()
        assert own == approx([chi2_contingency(table).statistic])
        x, y = GRID[:, 0], SIGNAL > 0.4
        best = dt.score_features(dt.from_arrays(GRID, y), criteria.kolmogorov_smirnov)["x0"]
        assert best.score == approx(ks_2samp(x[y], x[~y]).statistic)

    def test_poisson_grows_and_prunes_scikit_learns_tree(self):
        y, w = random(1).poisson(np.exp(SIGNAL - 1)), random(2).random(600) + 0.5
        tree = dt.grow(dt.from_arrays(GRID, y, w), criteria.poisson, max_depth=4, min_leaf=8)
        for alpha in 0, 0.01:
            peer = DecisionTreeRegressor(
                criterion="poisson", max_depth=4, min_samples_leaf=8, ccp_alpha=alpha
            ).fit(GRID, y, w)
            assert dt.predict(dt.prune.cost_complexity(tree, alpha), GRID) == approx(
                peer.predict(GRID)
            )

    def test_poisson_orders_many_categories_by_rate(self):
        level = random(0).integers(30, size=900)
        y = random(1).poisson(0.5 + level % 7) * np.where(level % 3, 1, random(2).choice(9, 900))
        rate = (np.bincount(level, y) / np.bincount(level))[level]
        data = dt.dataset({"level": level, "rate": rate, "y": y}, target="y", categorical=["level"])
        found = dt.score_features(data, criteria.poisson)
        assert found["level"].score == approx(found["rate"].score)

    def test_multi_output_variance_grows_scikit_learns_tree(self):
        y = np.column_stack([SIGNAL, GRID[:, 3] ** 2]) + random(1).normal(size=(600, 2))
        data = dt.from_arrays(GRID, y[:, 0]).with_columns({"a": y[:, 0], "b": y[:, 1]}, extra=True)
        tree = dt.grow(data, criteria.multi_output_variance(["a", "b"]), max_depth=4)
        peer = DecisionTreeRegressor(max_depth=4).fit(GRID, y)
        assert dt.predict(tree, GRID) == approx(peer.predict(GRID))

    @pytest.mark.parametrize(("l2", "min_hessian"), [(1, 0), (5, 2.5)])
    def test_second_order_is_one_round_of_xgboost(self, l2, min_hessian):
        xgboost = pytest.importorskip("xgboost")
        g, h = SIGNAL + random(1).normal(size=600), random(2).random(600) + 0.1
        settings = {"tree_method": "exact", "max_depth": 4, "eta": 1, "base_score": 0, "nthread": 1}
        settings |= {"lambda": l2, "min_child_weight": min_hessian}
        matrix = xgboost.DMatrix(GRID)
        peer = xgboost.train(settings, matrix, 1, obj=lambda *_: (g, h))
        data = dt.from_arrays(GRID, SIGNAL).with_columns({"gradient": g, "hessian": h}, extra=True)
        tree = dt.grow(data, criteria.second_order(l2=l2, min_hessian=min_hessian), max_depth=4)
        assert dt.predict(tree, GRID) == approx(peer.predict(matrix), abs=1e-5)


@pytest.mark.parametrize("make", [criteria.uplift_kl, criteria.uplift_euclidean])
def test_uplift_finds_a_planted_subgroup_and_not_the_stronger_main_effect(make):
    x, arm = random(0).random((12_000, 3)), random(1).integers(2, size=12_000)
    planted = (x[:, 1] > 0.5) & (x[:, 2] > 0.4)
    y = random(2).random(12_000) < 0.1 + 0.5 * (x[:, 0] > 0.5) + 0.35 * arm * planted
    data = dt.from_arrays(x, y).with_columns({"arm": arm}, extra=True)
    tree = dt.grow(data, make("arm", min_per_arm=200), max_leaves=3)
    effect = dt.predict(tree, x)
    assert dt.best_split(data, dt.gini_gain).feature == "x0"
    assert ((effect > 0.2) == planted).mean() > 0.97
    assert effect[planted].mean() == approx(0.35, abs=0.04)
    for leaf in range(3):
        assert np.bincount(arm[dt.apply(tree, x) == leaf]).min() >= 200
    untreated = dt.refit(tree, data.take(arm == 0), statistic=make("arm").statistic)
    assert not dt.predict(untreated, x).any()


def test_eg2_can_charge_for_a_feature_only_once():
    rows = {"dear": [1, 2, 3, 4, 5, 6], "cheap": [0, 1, 0, 0, 1, 1], "y": list("aabbcc")}
    data, costs = dt.dataset(rows, target="y"), {"dear": 9, "cheap": 0}
    above = dt.Node(dt.Threshold("dear", 2.5), [dt.Leaf("a"), dt.Leaf("b")])
    for pay_once, expected in (False, 0.1), (True, 1):
        score = criteria.eg2(costs, pay_once=pay_once)
        assert dt.score_features(data, score, tree=above, path=[1])["dear"].score == approx(
            expected
        )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: criteria.twoing, "twoing is defined for two branches, but 'x' would make 3"),
        (lambda: criteria.kolmogorov_smirnov, "categories='subsets'"),
        (lambda: criteria.tsallis(0), "q must be a finite number above 0"),
        (lambda: criteria.renyi(float("nan")), "alpha must be a finite"),
        (lambda: criteria.renyi(1000), "at most 64"),
        (lambda: criteria.eg2({"x": -1}), "The cost of 'x'"),
        (lambda: criteria.eg2({}), "no value for"),
        (lambda: criteria.fairness_gain("amount"), r"categorical=\['amount'\]"),
        (lambda: criteria.fairness_gain("gappy"), "one row has None"),
        (lambda: criteria.poisson, "cannot be negative"),
        (lambda: criteria.second_order("amount", "y"), "Hessians cannot be negative"),
        (lambda: criteria.second_order("x", "amount"), "'x' must hold numbers"),
        (lambda: criteria.uplift_kl("x"), "Pass one of .* as treated="),
        (lambda: criteria.uplift_kl("x", treated="a"), "target of 0 and 1"),
        (lambda: criteria.uplift_euclidean("x", min_per_arm=0), "min_per_arm"),
        (lambda: criteria.multi_output_variance([]), "at least one column"),
    ],
)
def test_misuse_is_explained(make, message):
    rows = {"x": list("abc"), "amount": [1, 2, 3], "gappy": ["u", None, "v"], "y": [-1, 0, 1]}
    data = dt.dataset(rows, target="y", extra=["amount", "gappy"])
    with pytest.raises((ValueError, KeyError), match=message):
        dt.grow(data, make(), categories="multiway")

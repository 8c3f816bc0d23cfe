"""Statistics of one's own, and the context, vetoes, selections and seeds that steer growth."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from pytest import approx

import dtree_fp as dt
from tests import strategies


def rate(sums):
    return sums["claims"] / sums["years"]


def squared_error(sums):
    return sums["spread"] - sums["claims"] * rate(sums)


def spread(columns):
    return columns["claims"] ** 2 / columns["years"]


def rate_error(predictions, rows):
    return (rows.column("claims") - predictions * rows.column("years")) ** 2 / rows.column("years")


# Claims per year: the same as a regression on claims / years, weighted by years.
RATES = dt.Statistic(
    {"claims": "claims", "years": "years", "spread": spread}, value=rate, risk=squared_error
)
RATE_GAIN = dt.decrease(squared_error, concave=True, statistic=RATES)


def policies(seed, count=300):
    random = np.random.default_rng(seed)
    age, years = random.random(count), random.random(count) + 0.5
    region = random.choice(["north", "east", "west"], count)
    claims = years * random.gamma(2, 1 + 3 * (age > 0.6) + (region == "east"))
    columns = {"age": age, "region": region, "years": years, "claims": claims}
    own = dt.dataset(columns, target="claims", extra=["years"])
    return own, own.with_columns({"claims": claims / years}).with_weights(years)


def splits(tree):
    return [node.split for node in dt.subtrees(tree) if isinstance(node, dt.Node)]


class TestOwnStatistic:
    (data, weighted), (fresh, fresh_weighted) = policies(0), policies(1)

    @pytest.fixture
    def trees(self):
        return (
            dt.grow(self.data, RATE_GAIN, max_depth=4),
            dt.grow(self.weighted, dt.variance_reduction, max_depth=4),
        )

    def assert_alike(self, own, regression):
        assert len(splits(own)) == len(splits(regression))  # a subset's sides may be swapped
        assert dt.predict(own, self.fresh) == approx(dt.predict(regression, self.fresh))

    def test_grows_the_tree_of_its_weighted_regression(self, trees):
        self.assert_alike(*trees)
        assert trees[0].stats.risk == approx(trees[1].stats.risk)

    def test_builds_as_it_grows(self, trees):
        built = dt.build(self.data, dt.greedy(RATE_GAIN), max_depth=4)
        assert built == trees[0]

    def test_cost_complexity_uses_its_risk(self, trees):
        own = dt.prune.cost_complexity(trees[0], 100 / len(self.data))
        assert 1 < len(dt.leaves(own)) < len(dt.leaves(trees[0]))
        self.assert_alike(own, dt.prune.cost_complexity(trees[1], 100 / trees[1].stats.weight))

    @pytest.mark.parametrize("prune", [dt.prune.reduced_error, dt.prune.pre_pruned])
    def test_held_out_pruning_needs_and_uses_its_error(self, trees, prune):
        own = prune(trees[0], self.fresh, error=rate_error)
        self.assert_alike(own, prune(trees[1], self.fresh_weighted))
        with pytest.raises(ValueError, match="error="):
            prune(trees[0], self.fresh)

    def test_cross_validated_pruning_finds_the_planted_step(self, trees):
        def fit(rows):
            return dt.grow(rows, RATE_GAIN, max_depth=4)

        pruned = dt.prune.cross_validated(
            trees[0], self.data, fit, error=rate_error, folds=5, rule="one_se"
        )
        assert splits(pruned)[0].at == approx(0.6, abs=0.03)
        assert len(dt.leaves(pruned)) <= 4

    def test_refit_and_apply_give_each_leaf_the_rate_of_its_new_rows(self, trees):
        tree = dt.refit(trees[0], self.fresh, statistic=RATES)
        leaf = dt.apply(tree, self.fresh)
        claims, years = (np.bincount(leaf, self.fresh.column(c))[leaf] for c in ("claims", "years"))
        assert dt.predict(tree, self.fresh) == approx(claims / years)
        assert splits(tree) == splits(trees[0])
        with pytest.raises(ValueError, match="statistic="):
            dt.refit(trees[0], self.fresh)

    def test_trees_hold_no_function_so_they_print_and_save(self):
        rows = {"age": [20, 30, 60], "years": [1, 3, 2], "claims": [2, 3, 9]}
        statistic = dt.Statistic(RATES.terms, value=lambda s: rate(s), risk=squared_error)
        score = dt.decrease(squared_error, statistic=statistic)
        tree = dt.grow(dt.dataset(rows, target="claims", extra=["years"]), score, max_depth=1)
        assert dt.to_dict(tree) == {"age": {"<= 45": 1.25, "> 45": 4.5}}
        assert "1.25" in str(tree) and "4.5" in str(tree)
        assert dt.predict_one(tree, {"age": 50}) == 4.5
        assert dt.from_json(dt.to_json(tree)) == pickle.loads(pickle.dumps(tree)) == tree

    def test_pure_stops_growth(self):
        statistic = dt.Statistic(
            RATES.terms, value=rate, risk=squared_error, pure=lambda sums: sums["years"] < 50
        )
        tree = dt.grow(self.data, dt.decrease(squared_error, statistic=statistic))
        for node in dt.subtrees(tree):
            assert isinstance(node, dt.Leaf) == (node.stats.sums[1] < 50)

    def test_a_categorical_term_and_a_value_can_have_several_entries(self):
        statistic = dt.Statistic(
            {"wood": "wood"},
            value=lambda sums: sums["wood"] / sums["weight"],
            risk=lambda sums: sums["weight"] - sums["wood"].max(axis=0),
        )
        rows = {"x": [1, 2, 3, 4], "wood": ["oak", "oak", "elm", "fir"], "y": [0.5] * 4}
        score = dt.decrease(lambda means: dt.gini(means["wood"]), statistic=statistic)
        tree = dt.grow(dt.dataset(rows, target="y", extra=["wood"]), score, max_depth=1)
        assert dt.predict(tree, {"x": [1, 4]}).tolist() == [[1, 0, 0], [0, 0.5, 0.5]]
        assert dt.from_json(dt.to_json(tree)) == tree
        assert "0.5" in str(tree)

    @settings(max_examples=20)
    @given(strategies.datasets(), strategies.grow_options())
    def test_classes_with_an_unused_term_grow_the_plain_tree(self, data, options):
        statistic = dt.Statistic({"unused": lambda columns: np.ones(len(columns["y"]))})
        score = dt.decrease(lambda means: dt.gini(means["classes"]), statistic=statistic)
        own, plain = (dt.grow(data, s, max_depth=1, **options) for s in (score, dt.gini_gain))
        assert dt.predict_proba(own, data) == approx(dt.predict_proba(plain, data))

    @pytest.mark.parametrize(
        ("changes", "message"),
        [
            ({"terms": {"weight": "years"}}, "'weight' is built in"),
            ({"terms": {"claims": lambda c: c["claims"][:5]}}, r"'claims' has shape \(5,\)"),
            ({"terms": {"claims": lambda c: c["claims"] * np.nan}}, "nan in row 0"),
            ({"risk": None}, "needs risk="),
            ({"value": lambda sums: sums["years"].sum()}, "one number per node"),
            ({"value": lambda sums: sums["years"] / 0}, "dt.divide"),
            ({"value": lambda sums: sums["yeras"]}, "no sum named 'yeras'"),
        ],
    )
    def test_mistakes_are_explained(self, changes, message):
        with pytest.raises((ValueError, KeyError), match=message):
            given = {"terms": RATES.terms, "value": rate, "risk": squared_error} | changes
            score = dt.score(lambda s: s.sizes[0], statistic=dt.Statistic(**given))
            dt.grow(self.data, score, max_depth=1)


def noisy(count=400, width=5):
    random = np.random.default_rng(0)
    x = random.random((count, width))
    return dt.from_arrays(x, x @ np.arange(width, 0, -1) + random.normal(size=count) > 7.5)


def paths(tree):
    if isinstance(tree, dt.Leaf):
        return [()]
    return [(tree.split.feature, *rest) for child in tree.children for rest in paths(child)]


class TestSteering:
    data = noisy()

    def test_a_score_sees_the_depth_and_feature(self):
        def out_of_turn(s):
            return s.per_feature({f"x{i}": i for i in range(5)}) != s.depth

        found = paths(dt.grow(self.data, dt.veto(dt.gini_gain, when=out_of_turn)))
        assert set(found) <= {tuple(f"x{i}" for i in range(n)) for n in range(1, 6)}
        assert max(map(len, found)) == 5

    def test_a_score_sees_which_features_were_used_above(self):
        once = paths(dt.grow(self.data, dt.veto(dt.gini_gain, when=lambda s: s.used)))
        assert all(len(set(path)) == len(path) for path in once) and max(map(len, once)) == 5
        only = dt.veto(dt.gini_gain, when=lambda s: ~s.used & (s.depth > 0))
        assert {name for path in paths(dt.grow(self.data, only)) for name in path} == {"x0"}

    def test_a_score_sees_what_is_left_out(self):
        data = dt.dataset({"x": [1, 2, None, None, None], "y": list("ababb")}, target="y")
        s = dt.score_features(data, dt.gini_gain, missing="fractional")["x"].splits
        assert (s.missing.tolist(), s.known_share.tolist()) == ([[1], [2]], [0.4])

    def test_a_veto_on_size_is_min_leaf(self):
        score = dt.veto(dt.gini_gain, when=lambda s: s.sizes.min(axis=0) < 15)
        assert dt.grow(self.data, score) == dt.grow(self.data, dt.gini_gain, min_leaf=15)

    def test_a_veto_stands_through_any_arithmetic(self):
        never = dt.veto(dt.gini_gain, when=lambda s: s.depth >= 0)
        for score in -never, 0 * never, dt.gini_gain - never, dt.gini_gain / never:
            assert isinstance(dt.grow(self.data, score), dt.Leaf)

    def test_select_picks_the_winner_or_a_leaf(self):
        def highest_if_good(candidates):
            best = max(candidates, key=lambda candidate: candidate.score)
            return best if best.score >= 0.05 else None

        options = {"min_leaf": 25}
        own = dt.grow(self.data, dt.select(dt.gini_gain, highest_if_good), **options)
        assert own == dt.grow(self.data, dt.gini_gain, min_gain=0.05, **options)
        last = dt.grow(self.data, dt.select(dt.gini_gain, lambda found: found[-1]), max_depth=3)
        assert {split.feature for split in splits(last)} == {"x4"}

    def test_sampled_features_are_seeded_even_and_drawn_at_each_node(self):
        def grown(seed, **options):
            return dt.grow(self.data, dt.gini_gain, max_features=1, seed=seed, **options)

        assert grown(1) == grown(1, threads=1) != grown(2)
        assert len({split.feature for split in splits(grown(1))}) == 5
        roots = Counter(grown(seed, max_depth=1).split.feature for seed in range(200))
        assert len(roots) == 5 and min(roots.values()) > 20  # 40 expected, give or take 6
        assert dt.grow(self.data, dt.gini_gain, max_features=5) == dt.grow(self.data, dt.gini_gain)

    def test_random_ties_are_seeded_and_choose_only_among_the_best(self):
        data = dt.from_arrays([[1, 1, 1], [2, 3, 2], [3, 2, 3], [4, 4, 4]], list("aabb"))

        def roots(ties):
            return [dt.best_split(data, dt.gini_gain, ties=ties, seed=s).feature for s in range(20)]

        assert roots("random") == roots("random")
        assert (set(roots("random")), set(roots("first"))) == ({"x0", "x2"}, {"x0"})

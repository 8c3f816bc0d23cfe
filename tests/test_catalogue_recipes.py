"""The catalogue's entries that go through `build`: absolute error and lookahead."""

from datetime import date
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from sklearn.tree import DecisionTreeRegressor

import dtree_fp as dt
from dtree_fp.criteria import absolute_error, lookahead
from tests import strategies


def least_error(y, weight):
    return min((np.abs(y - centre) * weight).sum() for centre in y)


class TestAbsoluteError:
    @pytest.mark.parametrize(("weight", "at"), [([6, 1, 1, 1], 1.5), (None, 3.5)])
    def test_weights_move_the_cut(self, weight, at):
        data = dt.from_arrays([[1], [2], [3], [4]], [0, 10, 11, 30], weight)
        assert absolute_error(data, max_depth=1).split == dt.Threshold("x0", at)

    @settings(max_examples=40)
    @given(strategies.datasets("numbers", categorical=False), st.sampled_from([1, 3]))
    def test_no_cut_leaves_less_error(self, data, min_leaf):
        y, w = data.column("y").astype(float), data.weights
        errors = [least_error(y, w)]
        for x in (x for x in data.features if x.dtype.kind == "f"):
            for at, gaps_left in product(x[~np.isnan(x)], (False, True)):
                left = (x <= at) | (np.isnan(x) & gaps_left)
                if min(left.sum(), (~left).sum()) >= min_leaf:
                    errors.append(least_error(y[left], w[left]) + least_error(y[~left], w[~left]))
        stump = absolute_error(data, max_depth=1, min_leaf=min_leaf)
        assert sum(leaf.stats.risk for leaf in dt.leaves(stump)) == approx(min(errors))
        assert np.abs(dt.predict(stump, data) - y) @ w == approx(min(errors))

    @pytest.mark.parametrize("rows", [300, 8000])
    def test_grows_scikit_learns_tree(self, rows):
        random = np.random.default_rng(0)
        x, w = random.random((rows, 4), np.float32), random.random(rows) + 0.5
        y = 4 * x[:, 3] - 3 * x[:, 1] * x[:, 2] + random.standard_t(2, rows)
        tree = absolute_error(dt.from_arrays(x, y, w), max_depth=3, min_leaf=10)
        peer = DecisionTreeRegressor(criterion="absolute_error", max_depth=3, min_samples_leaf=10)
        assert dt.predict(tree, x) == approx(peer.fit(x, y, w).predict(x))

    def test_categories_are_grouped_by_median_whatever_the_outliers(self):
        wood = ["oak"] * 3 + ["elm"] * 3 + ["fir"] * 3 + [None] * 2
        data = dt.dataset({"wood": wood, "y": [1, 1, 900, 8, 8, 8, 1, 1, 1, 8, 8]}, target="y")
        tree = absolute_error(data, max_depth=1)
        assert dt.predict(tree, {"wood": ["oak", "fir", "elm", None]}).tolist() == [1, 1, 8, 8]

    def test_dates_large_offsets_and_even_medians(self):
        days, y = [date(2020, 1, day) for day in (1, 2, 8, 9)], 1e12 + np.array([0, 1, 10, 11])
        tree = absolute_error(dt.dataset({"day": days, "y": y}, target="y"), min_split=3)
        assert (dt.predict(tree, {"day": days}) - 1e12).tolist() == [0.5, 0.5, 10.5, 10.5]

    def test_is_pruned_by_absolute_error(self):
        # Each lower split saves 2 of error, and the root 100 - 4, over 4 rows.
        tree = absolute_error(dt.from_arrays([[1], [2], [3], [4]], [0, 2, 50, 52]))
        assert [step.alpha for step in dt.prune.path(tree)] == approx([0, 0.5, 24])

    def test_labels_are_refused(self):
        with pytest.raises(ValueError, match="numeric target"):
            absolute_error(dt.from_arrays([[1], [2]], ["a", "b"]))


class TestLookahead:
    def test_sees_an_exclusive_or_past_a_decoy(self):
        random = np.random.default_rng(0)
        x = np.array(list(product(range(8), repeat=2)) * 2)
        y = (x[:, 0] > 3) ^ (x[:, 1] > 3)
        data = dt.from_arrays(np.column_stack([y ^ (random.random(128) < 0.3), x]), y)
        assert dt.grow(data, dt.gini_gain).split.feature == "x0"
        tree = lookahead(data)
        assert (dt.depth(tree), dt.evaluate(tree, data).accuracy) == (2, 1)

    def test_two_levels_are_the_best_possible(self):
        random = np.random.default_rng(1)
        x, y = random.integers(5, size=(40, 3)), random.normal(size=40)
        sides = [x[:, feature] <= at for feature, at in product(range(3), range(4))]

        def least_below(part):
            halves = ((y[part & side], y[part & ~side]) for side in sides)
            return min(sum(h.var() * len(h) for h in pair if len(h)) for pair in halves)

        tree = lookahead(dt.from_arrays(x, y), dt.variance_reduction, max_depth=2)
        best = min(least_below(side) + least_below(~side) for side in sides)
        assert ((dt.predict(tree, x) - y) ** 2).sum() == approx(best)

    def test_takes_categories_and_missing_values(self):
        rows = {"wood": ["oak", "oak", "elm", "fir", None], "y": list("aabca")}
        tree = lookahead(dt.dataset(rows, target="y"), categories="multiway")
        assert tree.missing == dt.Shares([0.5, 0.25, 0.25])

    def test_a_score_sees_the_features_used_above(self):
        random = np.random.default_rng(2)
        x = np.where(random.random((80, 3)) < 0.1, np.nan, random.integers(6, size=(80, 3)))
        data = dt.from_arrays(x, random.normal(size=80))
        tree = lookahead(data, dt.veto(dt.variance_reduction, when=lambda s: s.used))
        assert dt.depth(tree) == 3
        assert sum(leaf.stats.weight for leaf in dt.leaves(tree)) == approx(80)

    @pytest.mark.parametrize("categories", ["subsets", "multiway"])
    def test_it_is_greedy_where_the_score_forbids_going_deeper(self, categories):
        data = dt.read(Path(__file__).parents[1] / "data/penguins.csv", target="species")[::4]
        shallow = dt.veto(dt.gini_gain, when=lambda s: s.depth > 1)
        assert lookahead(data, shallow, categories=categories) == lookahead(
            data, max_depth=2, categories=categories
        )

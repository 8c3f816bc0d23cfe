"""The ways in which the engine saves memory and work leave no trace in its results."""

import numpy as np
import pytest

import dtree_fp as dt
from tests.definition.agreement import Referee


@pytest.mark.parametrize("repeats", [3, 7])
def test_each_gap_between_values_is_one_cut_and_equal_values_stay_together(repeats):
    """There are more values here than one tally holds."""
    distinct, random = 9_000, np.random.default_rng(repeats)
    x = random.permutation(np.arange(distinct).repeat(repeats))
    y = random.random(len(x)) < x / distinct

    left = repeats * np.arange(1, distinct)
    true_left = np.bincount(x, y).cumsum()[:-1]

    def impure(true, rows):
        return 2 * true * (rows - true) / rows

    after = impure(true_left, left) + impure(y.sum() - true_left, len(y) - left)
    gains = (impure(y.sum(), len(y)) - after) / len(y)

    cuts = dt.score_cuts(dt.from_arrays(x[:, None], y), dt.gini_gain, "x0")
    assert [split.at for split in cuts.splits] == (np.arange(distinct - 1) + 0.5).tolist()
    np.testing.assert_allclose(cuts.scores, gains, atol=1e-12)


@pytest.mark.parametrize("seed", range(2))
def test_best_first_growth_finds_strong_splits_below_a_weak_one(seed):
    """In a parity table, splits gain next to nothing until the last bit is known."""
    random = np.random.default_rng(seed)
    bits = random.integers(2, size=(150, 6))
    data = dt.from_arrays(bits, bits.sum(axis=1) % 2)
    referee = Referee()
    for most in range(8, 15):
        referee.check_growth(data, "gini", max_leaves=most)
    referee.assert_was_strict(nodes=30)

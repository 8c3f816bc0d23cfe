"""Extreme numbers, sizes and shapes."""

import copy
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtree_fp as dt

pytestmark = pytest.mark.properties
BUILDERS = [dt.id3, lambda data: dt.cart(data, prune=False), lambda d: dt.grow(d, dt.gain_ratio)]


def table(x, y, **options):
    return dt.dataset({"x": x, "y": list(y)}, **options)


@pytest.mark.parametrize(
    "pair",
    [
        (1.0000000000000002, 1.0000000000000004),
        (1.2e308, 1.6e308),
        (-1.6e308, 1.6e308),
        (3e-9, 5e-9),
        (20250704, 20250705),
        (0.2, 0.7),
        (0.0, 5e-324),
        (-5e-324, -0.0),
        (5e-324, 1e-323),
        (-np.inf, 1.0),
        (1.0, np.inf),
        (-np.inf, np.inf),
        (2**53 - 1, 2**53),
    ],
)
def test_neighbours_are_separated_by_a_finite_threshold(pair):
    for builder in BUILDERS:
        tree = builder(table(pair, "AB"))
        at = tree.split.at
        assert pair[0] <= at < pair[1]
        assert np.isfinite(at)
        rows = [pair[0], at, math.nextafter(at, math.inf), pair[1]]
        assert dt.predict(tree, np.array(rows)[:, None]).tolist() == list("AABB")
        assert [dt.predict_one(tree, {"x": x}) for x in rows] == list("AABB")


@given(
    st.lists(
        st.floats(allow_nan=False) | st.floats(1, 1 + 1e-14), min_size=2, max_size=40, unique=True
    ),
    st.randoms(),
)
def test_any_distinct_floats_can_be_told_apart(values, random):
    labels = [random.choice("AB") for _ in values]
    data = table(values, labels)
    assert dt.predict(dt.id3(data), data).tolist() == labels


def test_many_values_that_differ_only_in_their_last_bits():
    steps = np.random.default_rng(0).permutation(3000)
    data = table(
        np.append(1 + steps * 2.0**-52, [np.nan, -3]), np.append(steps > 1234, [True, False])
    )
    assert dt.best_split(data, dt.gini_gain).at == 1 + 1234 * 2.0**-52


def test_signed_zeros_are_one_value():
    assert isinstance(dt.id3(table([-0.0, 0.0], "AB")), dt.Leaf)


@pytest.mark.parametrize("y", [[2e-10, 2e-10, 7e-10, 7e-10], 1e10 + np.array([0, 0, 1, 1])])
def test_targets_that_look_constant_are_split(y):
    tree = dt.grow(table([1, 2, 3, 4], y), dt.variance_reduction)
    assert dt.to_dict(tree) == {"x": {"<= 2.5": y[0], "> 2.5": y[3]}}


def test_targets_at_two_very_different_scales():
    y = [1e-12] * 3 + [3e-12] * 3 + [1e12] * 2 + [1e12 + 0.25] * 4
    tree = dt.grow(table(range(12), y), dt.variance_reduction)
    assert [leaf.value for leaf in dt.leaves(tree)] == sorted(set(y))
    assert len(dt.leaves(dt.prune.cost_complexity(tree, 0))) == 4


def test_a_constant_column_with_gaps():
    data = table([6, 6, None, None, None], "AABBB")
    assert dt.predict(dt.grow(data, dt.gini_gain), data).tolist() == list("AABBB")
    assert isinstance(dt.c45(data), dt.Leaf)


def test_xor_is_learnt_and_a_constant_column_is_never_used():
    tree = dt.id3(dt.from_arrays([[7, 0, 0], [7, 0, 1], [7, 1, 0], [7, 1, 1]], list("ABBA")))
    assert len(dt.leaves(tree)) == 4
    assert {node.split.feature for node in dt.subtrees(tree) if node.children} == {"x1", "x2"}


def test_an_unseen_category_gets_a_multiway_nodes_own_answer():
    tree = dt.id3(table(["oak", "oak", "elm"], "AAB"))
    assert dt.predict_one(tree, {"x": "fir"}) == "A"
    assert dt.predict_proba(tree, {"x": ["fir"]})[0] == pytest.approx([2 / 3, 1 / 3])


def test_equal_alphas_go_together():
    path = dt.prune.path(dt.grow(table([1, 2, 3, 4], [0, 2, 50, 52]), dt.variance_reduction))
    assert [(step.alpha, step.leaves) for step in path] == [(0, 4), (0.5, 2), (625, 1)]


def test_ties_go_to_the_first_column_in_every_row_order():
    data = dt.from_arrays([[1, 10], [2, 20], [3, 30], [4, 40]], list("AABB"))
    for rows in data, data[::-1]:
        assert dt.id3(rows).split == dt.Threshold("x0", 2.5)


def test_a_deep_tree_overflows_nothing():
    data = table(range(1500), np.arange(1500) % 2)
    tree = dt.grow(data, dt.gini_gain)
    assert dt.depth(tree) == 1499
    assert dt.evaluate(tree, data).accuracy == 1
    assert dt.predict_one(tree, {"x": 1499}) == 1
    for twin in (
        pickle.loads(pickle.dumps(tree)),
        copy.deepcopy(tree),
        dt.from_json(dt.to_json(tree)),
    ):
        assert (twin, hash(twin)) == (tree, hash(tree))
    assert str(tree).count("\n") == repr(tree).count("Node") * 2
    assert dt.prune.cost_complexity(tree, 0) is dt.prune.reduced_error(tree, data) is tree
    assert len(dt.leaves(dt.prune.pessimistic(tree))) < 1500


def test_a_missing_value_mixes_c45s_branches():
    tree = dt.c45(table([1, 2, 3, 8, 9], "AAABB"))
    assert dt.predict_proba(tree, {"x": [None]})[0] == pytest.approx([0.6, 0.4])


def test_rows_of_weight_zero_do_not_exist():
    data = table([1, 2, 5, 9], "ABAB", weight=[1, 0, 0, 1])
    assert dt.id3(data) == dt.id3(data.take([0, 3]))


@pytest.mark.parametrize("tiny", [1e-20, 1e-300, 5e-324])
def test_rows_of_tiny_weight_still_count(tiny):
    for weights in [1, tiny, 1, tiny], [tiny] * 4:
        data = table([1, 2, 3, 4], "ABAB", weight=weights)
        assert dt.predict(dt.id3(data), data).tolist() == list("ABAB")
        numbers = table([1, 2, 3, 4], [0.5, 1.5, 2.5, 3.5], weight=weights)
        assert dt.predict(dt.grow(numbers, dt.variance_reduction), numbers).tolist() == [
            0.5,
            1.5,
            2.5,
            3.5,
        ]


@pytest.mark.parametrize("builder", [*BUILDERS, dt.c45, dt.cart])
def test_nothing_to_split_gives_a_leaf(builder):
    for data in (
        table([1], "A"),
        table([1, 2], "AA"),
        table([None] * 3, "ABA"),
        dt.dataset({"y": list("AAB")}),
    ):
        assert builder(data) == dt.as_leaf(builder(data))
        assert dt.predict(builder(data), data).tolist() == ["A"] * len(data)


def test_prediction_never_reads_an_absent_column_as_missing():
    tree = dt.id3(dt.from_arrays([[0, 1], [0, 2]], ["A", "B"]))
    with pytest.raises((KeyError, ValueError), match="x1"):
        dt.predict(tree, {"x0": [1]})
    with pytest.raises(KeyError, match="x1"):
        dt.predict_one(tree, {"x0": 1})
    with pytest.raises(ValueError, match="3 columns"):
        dt.predict(tree, np.zeros((1, 3)))


@pytest.mark.parametrize("missing", [2, -1, True, "left", dt.Shares([1]), dt.Surrogates([], 5)])
def test_a_hand_written_node_is_validated(missing):
    with pytest.raises(ValueError, match="does not fit the 2 children"):
        dt.Node(dt.Threshold("x", 1), (dt.Leaf("A"), dt.Leaf("B")), missing=missing)
    with pytest.raises(ValueError, match="2 branches but 1 children"):
        dt.Node(dt.Threshold("x", 1), (dt.Leaf("A"),))


@pytest.mark.parametrize(
    "values", [(0.3, 0.1 + 0.2, 1), (-np.inf, 0, 1), (1.7e15, 1.7e15 + 1, 3e15), (1, 1 + 6e-16, 2)]
)
def test_c45_never_moves_a_threshold_onto_the_upper_neighbour(values):
    data = table(np.repeat(values, 5), "A" * 5 + "B" * 10)
    assert dt.evaluate(dt.c45(data), data).accuracy == 1


def test_pruning_keeps_small_effects_beside_a_huge_one():
    data = table(np.repeat(range(5), 50), np.repeat([0.5, 1.5, 2.5, 3.5, 1e9], 50))
    tree = dt.cart(data)
    assert len(dt.leaves(tree)) == 5
    assert [step.risk for step in dt.prune.path(tree)[:3]] == pytest.approx([0, 0.2, 1])


@pytest.mark.parametrize("scale", [1e-320, 1e-200, 1e-160, 1e-90, 1e90, 1e149])
def test_the_scale_of_a_target_changes_no_split(scale):
    y = (np.arange(40) > 20) + np.random.default_rng(0).normal(0, 0.1, 40)
    data = table(range(40), y * scale)
    assert dt.best_split(data, dt.variance_reduction).at == 20.5
    if scale > 1e-150:
        assert len(dt.leaves(dt.cart(data, dt.variance_reduction, rule="one_se"))) == len(
            dt.leaves(dt.cart(table(range(40), y), rule="one_se"))
        )


def test_denormal_weights_are_not_blamed_on_the_impurity():
    labels = np.random.default_rng(0).choice(list("ABC"), 200)
    data = table(range(200), labels, weight=[5e-324] * 200)
    assert dt.predict(dt.grow(data, dt.gini_gain), data).tolist() == labels.tolist()


def test_refit_keeps_the_order_of_the_classes():
    refitted = dt.refit(dt.id3(table([1, 2], "AB")), table([1, 2, 3], "CBB"))
    assert dt.classes(refitted) == ("A", "B", "C")
    assert dt.predict_proba(refitted, {"x": [1, 2]}).tolist() == [[0, 0, 1], [0, 1, 0]]


def test_r2_of_a_constant_target():
    assert dt.evaluate(dt.Leaf(0.2), table([1, 2, 3], [0.1] * 3)).r2 == 0


def test_one_row_of_intervals_is_read_as_a_table_of_them_is():
    frame = pd.DataFrame({"x": pd.cut([1, 2, 8, 9], 2), "y": list("AABB")})
    tree = dt.id3(dt.dataset(frame))
    assert [dt.predict_one(tree, row) for row in frame.to_dict("records")] == list("AABB")

"""`build` is the pure unfold, and `grow` its fused equal."""

import pickle
from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtree_fp as dt
from tests.strategies import (
    EVERY_CATEGORY_MODE,
    class_costs,
    datasets,
    draws,
    grow_options,
    limits,
    problems,
)

pytestmark = pytest.mark.properties
ANY_OPTIONS = grow_options(EVERY_CATEGORY_MODE)


def assert_builders_agree(data, score, options):
    sizes = {name: options.pop(name) for name in ("max_depth", "max_leaves") if name in options}
    built = dt.build(data, dt.greedy(score, **options), **sizes)
    assert built == dt.grow(data, score, **options, **sizes)


@given(problems(varied=True), ANY_OPTIONS, limits(), st.just({}) | draws())
def test_build_with_greedy_equals_grow(problem, options, limit, drawn):
    assert_builders_agree(*problem, options | limit | drawn)


def by_context(s):
    return dt.gini_gain(s) * np.where(s.used, 0.5, 1) ** s.depth + 0.01 * s.categorical * s.depth


@given(datasets(varied=True), ANY_OPTIONS, limits(), st.data())
def test_they_agree_for_any_criterion_and_costs(data, options, limit, more):
    criteria = [
        by_context,
        dt.above_average(dt.information_gain, then=dt.gain_ratio),
        dt.c45_selection(len(data)),
        dt.select(dt.gini_gain, lambda found: found[-1]),
    ]
    costs = more.draw(class_costs(data.schema.classes))
    assert_builders_agree(data, more.draw(st.sampled_from(criteria)), options | limit | costs)


@given(problems(), grow_options())
def test_a_bare_split_gets_the_route_for_missing_rows_that_grow_gives_it(problem, options):
    data, score = problem
    score = dt.gini_gain if score is dt.information_gain else score
    options.update(min_leaf=1, categories="multiway")  # so that the side is free, and has no twin
    choose = partial(dt.best_split, score=score, **options)
    built = dt.build(data, choose, missing=options["missing"], statistic=score.statistic)
    assert built == dt.grow(data, score, **options)


def test_a_result_does_not_depend_on_earlier_calls():
    data = dt.from_arrays([[1], [2], [3], [4]], [0, 1, 5, 5])
    choose = cache(lambda rows: dt.best_split(rows, dt.variance_reduction))
    first, second = (dt.build(data, choose, statistic=dt.moments) for _ in range(2))
    assert first == second == dt.grow(data, dt.variance_reduction)


def test_equal_splits_divide_rows_alike():
    data = dt.dataset({"x": [1, 2, 3, 9, None], "y": list("aaabb")})
    found = dt.best_split(data, dt.gini_gain)
    assert (
        dt.partition(data, found)
        == dt.partition(data, dt.Threshold("x", 6))
        == (data[:3], data[3:])
    )
    assert dt.partition(data, dt.Choice(found, missing=0))[1] == data[3:4]


def test_whole_numbers_could_be_classes_or_amounts():
    data = dt.from_arrays([[1], [2], [3]], [0, 1, 5])
    with pytest.raises(ValueError, match=r"whole numbers.*statistic=dt\.moments"):
        dt.build(data, lambda rows: None)
    assert dt.build(data, dt.Chooser(lambda rows, place: None, statistic=dt.moments)).value == 2


def test_a_chooser_is_told_the_branches_above():
    data, seen = dt.from_arrays([[0], [1], [2], [3]], list("abcd")), {}

    def halve(rows, place):
        seen[place.branches] = place.depth, [split.at for split in place.splits], len(rows)
        return dt.Threshold("x0", rows.column("x0").mean())

    dt.build(data, dt.Chooser(halve))
    assert seen[()] == (0, [], 4) and seen[1, 0] == (2, [1.5, 2.5], 1)


def test_best_first_growth_needs_scores():
    data = dt.from_arrays([[0], [1], [2], [3]], list("abcd"))
    with pytest.raises(ValueError, match=r"dt\.Choice\(split, score"):
        dt.build(data, lambda rows: dt.Threshold("x0", rows.column("x0").mean()), max_leaves=3)


def test_a_chooser_is_a_value():
    loss = {("a", "b"): 3}
    one, two = (dt.greedy(dt.gini_gain, min_leaf=5, loss=dict(loss)) for _ in range(2))
    assert one == two == pickle.loads(pickle.dumps(one)) and hash(one) == hash(two)
    mine = dt.greedy(dt.gini_gain, min_leaf=5, loss=loss)
    loss.clear()
    assert mine == one != dt.greedy(dt.gini_gain, min_leaf=5)


@pytest.mark.parametrize("function", [dt.best_split, dt.score_features])
def test_a_misspelt_option_is_blamed_on_the_function_that_was_called(function):
    with pytest.raises(TypeError, match=f"{function.__name__} has no option 'min_lef'.*'min_leaf'"):
        function(dt.from_arrays([[0], [1]], [0, 1]), dt.gini_gain, min_lef=2)
    with pytest.raises(TypeError, match=r"Give max_depth to dt\.build"):
        dt.greedy(dt.gini_gain, max_depth=2)


@pytest.mark.parametrize("factor", [0.1, 1 / 3, 7.7])
def test_rounding_decides_no_tie(factor):
    tied_gains = dt.from_arrays(np.arange(10)[:, None], list("CACCCCBAAB"))
    tied_means = dt.dataset({"a": list("qprrpp"), "y": list("BBBAAB")}, weight=[1, 2, 2, 1, 2, 2])
    for data, options in (
        (tied_gains, {"max_leaves": 3}),
        (tied_means, {"categories": "by_mean", "min_leaf": 2}),
    ):
        scaled = data.with_weights(data.weights * factor)
        one, two = (dt.grow(rows, dt.gini_gain, **options) for rows in (data, scaled))
        assert dt.to_dict(one) == dt.to_dict(two)


def test_a_node_is_inspected_with_any_rows_that_evaluate_takes():
    table = {"x": [1, 2, 3, 4], "z": [0, 1, 0, 1], "y": ["a", "a", "b", "c"]}
    tree = dt.grow(dt.dataset(table), dt.gini_gain)
    assert dt.rows_at(tree, table, (1,)).column("y").tolist() == ["b", "c"]
    assert dt.score_features(table, dt.gini_gain, tree=tree, path=(1,))["z"].score == 0.5

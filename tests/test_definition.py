"""Whole trees equal those of an independent definition, on small tables and on medium ones."""

import random
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtree_fp as dt
from tests import strategies
from tests.definition import growth, quinlan
from tests.definition.agreement import Referee, assert_same_tree, column_orders, rules_for
from tests.definition.rows import rows_of
from tests.strategies.tabular import Feature, as_dataset, table_of

pytestmark = pytest.mark.properties

EXAMPLES = 35  # for each pair of a category mode and a missing policy
LABELLED_TABLES = strategies.tables(rows=60, varied=True)


@st.composite
def fits(draw, categories=strategies.EVERY_CATEGORY_MODE, missing=strategies.POLICIES):
    """A table, an impurity that suits it, and options for `grow`."""
    impurity = draw(st.sampled_from(["gini", "entropy", "variance"]))
    table = draw(strategies.tables("numbers" if impurity == "variance" else "classes", varied=True))
    options = draw(strategies.grow_options(categories, missing)) | draw(strategies.limits())
    if impurity != "variance":
        options |= draw(strategies.class_costs(sorted(set(table["y"]))))
    return table, impurity, options


def seeded_table(rows, features, classes, weights=(1.0,)):
    seeded = random.Random(rows)
    cells = [seeded.randbytes(2 * len(features) + 2) for _ in range(rows)]
    return as_dataset(table_of(cells, features, classes, 1, weights))


def medium_table(rows, classes, weights=(1.0,), gaps=0.1):
    features = [
        Feature("eighths", 256, gaps, 1),
        Feature("tenths", 12, 0, -0.6),
        Feature("category", 5, gaps, 0.7),
        Feature("category", 40, gaps / 2, 0.8),
        Feature("ordered", 7, gaps, 0.5),
        Feature("date", 256, 0, -0.8),
        Feature("category", 2, 0, 0.2),
    ]
    return seeded_table(rows, features, classes, weights)


@pytest.mark.parametrize("missing", strategies.POLICIES)
@pytest.mark.parametrize("categories", strategies.EVERY_CATEGORY_MODE)
def test_grow_equals_the_definition(categories, missing):
    referee = Referee()

    @settings(max_examples=EXAMPLES)
    @given(fits(categories=[categories], missing=[missing]))
    def check(fit):
        table, impurity, options = fit
        referee.check_growth(as_dataset(table), impurity, **options)

    check()
    referee.assert_was_strict(nodes=50)


def test_with_random_draws_each_split_is_the_best_of_some_draw():
    referee = Referee()

    @given(fits(), strategies.draws())
    def check(fit, draws):
        table, impurity, options = fit
        referee.check_growth(as_dataset(table), impurity, **options, **draws)

    check()
    referee.assert_was_strict(nodes=100)


@pytest.mark.parametrize(("max_features", "ties"), [(1, "first"), (3, "first"), (None, "random")])
def test_every_split_that_a_draw_can_give_comes_from_some_seed(max_features, ties):
    data = medium_table(40, 2).select(["f0", "f1", "f2"])
    data = data.with_columns({"twin": data.column("f1"), "constant": [1.0] * len(data)})
    rows, rules = rows_of(data), rules_for(data, "gini")
    possible = {
        growth.highest_gain(rows, rules._replace(columns=columns), ()).column.name
        for columns in column_orders(rows, rules, max_features, ties)
    }
    options = {"max_depth": 1, "max_features": max_features, "ties": ties}
    roots = {dt.grow(data, dt.gini_gain, seed=seed, **options).split.feature for seed in range(50)}
    assert len(possible) > 1
    assert roots == possible


@pytest.mark.parametrize(("levels", "gaps"), [(12, 0), (13, 0), (11, 0.1), (12, 0.1)])
def test_subsets_are_all_tried_up_to_twelve_levels_counting_missing_as_one(levels, gaps):
    referee, heuristic_differs = Referee(), []
    for rows in range(150, 156):
        data = seeded_table(rows, [Feature("category", levels, gaps, 0)], classes=8)
        referee.check_growth(data, "gini", max_depth=1)
        stump = partial(dt.grow, data, dt.gini_gain, max_depth=1)
        heuristic_differs.append(stump().split != stump(categories="by_mean").split)
    assert any(heuristic_differs) == (levels + bool(gaps) <= 12)


@pytest.mark.parametrize(
    ("rows", "classes", "weights", "impurity", "options"),
    [
        (1500, 2, (1.0,), "gini", {"max_leaves": 20}),
        (1000, 12, (1.0,), "entropy", {"categories": "by_mean", "min_leaf": 5}),
        (600, 12, (1.0, 0.0, 2.5), "gini", {"categories": "one_vs_rest", "missing": "surrogate"}),
        (300, 5, (1.0,), "gini", {"class_weight": "balanced", "min_split": 30}),
        (500, 3, (0.1, 0.7), "entropy", {"categories": "multiway", "missing": "fractional"}),
        (400, 2, (1.0,), "entropy", {"categories": "by_mean", "missing": "fractional"}),
        (1200, None, (1.0,), "variance", {"categories": "by_mean", "min_leaf": 7}),
        (700, None, (1.0, 2.0), "variance", {"missing": "surrogate", "max_depth": 4}),
    ],
)
def test_grow_equals_the_definition_on_medium_tables(rows, classes, weights, impurity, options):
    referee = Referee()
    referee.check_growth(medium_table(rows, classes, weights), impurity, **options)
    referee.assert_was_strict(nodes=10)


@pytest.mark.parametrize(
    ("classes", "gaps", "impurity", "options"),
    [
        (2, 0, "gini", {"max_depth": 4}),
        (9, 0.05, "entropy", {"max_depth": 2, "min_leaf": 40}),
        (None, 0.05, "variance", {"max_depth": 3, "missing": "fractional"}),
    ],
)
def test_grow_equals_the_definition_where_every_value_is_distinct(classes, gaps, impurity, options):
    """In large nodes such as these, the engine skips cuts that it can prove are not the best."""
    seeded, rows = random.Random(0), 2000
    values = {f"x{i}": [seeded.gauss(0, 1) for _ in range(rows)] for i in range(12)}
    signal = [sum(row) + seeded.gauss(0, 2) for row in zip(*values.values())]
    table = {
        name: [None if seeded.random() < gaps else value for value in column]
        for name, column in values.items()
    }
    table["y"] = [f"c{int(own // 4) % classes}" for own in signal] if classes else signal
    referee = Referee()
    referee.check_growth(dt.dataset(table), impurity, **options)
    referee.assert_was_strict(nodes=3)


@pytest.mark.parametrize(
    ("rows", "values", "classes", "options"),
    [
        (1500, [2, 3, 5, 4], 4, {}),
        (1500, [4, 3, 6], 3, {"min_leaf": 9, "missing": "surrogate", "max_depth": 6}),
        (1200, [3, 5000, 4, 2], 3, {"max_depth": 5}),
        (400, [250] * 6, 40, {"max_depth": 2}),
    ],
)
def test_grow_equals_the_definition_where_values_are_few(rows, values, classes, options):
    """Here large nodes inherit their counts; and in the last, not all features fit in one tally."""
    seeded = random.Random(0)
    codes = {f"x{i}": seeded.choices(range(most), k=rows) for i, most in enumerate(values)}
    table = {
        name: [None if seeded.random() < 0.03 else code for code in column]
        for name, column in codes.items()
    }
    signal = (
        first + 2 * third + seeded.randrange(2) for first, _, third, *_ in zip(*codes.values())
    )
    table["y"] = [f"c{own // 2 % classes}" for own in signal]
    referee = Referee()
    referee.check_growth(dt.dataset(table), "gini", **options)
    referee.assert_was_strict(nodes=2)


@settings(max_examples=3 * EXAMPLES)
@given(
    LABELLED_TABLES,
    st.sampled_from([None, "balanced", {"c0": 0.5}]),
    st.fixed_dictionaries(
        {
            "prune": st.booleans(),
            "confidence": st.sampled_from([0.25, 0.5]),
            "min_weight": st.sampled_from([2, 1, 3.5]),
        }
    ),
)
def test_c45_equals_the_definition(table, class_weight, options):
    data = as_dataset(table)
    defined = quinlan.c45(rows_of(data, class_weight), rules_for(data, "entropy"), **options)
    assert_same_tree(dt.c45(data, class_weight=class_weight, **options), defined)


@pytest.mark.parametrize(
    ("rows", "classes", "weights"),
    [(1500, 2, (1.0,)), (500, 12, (1.0, 0.0, 2.5)), (300, 3, (0.1, 0.7))],
)
def test_c45_equals_the_definition_on_medium_tables(rows, classes, weights):
    data = medium_table(rows, classes, weights)
    assert_same_tree(dt.c45(data), quinlan.c45(rows_of(data), rules_for(data, "entropy")))


def check_pruning(data, options, confidence):
    """Says whether raising changed the result."""
    grown = dt.grow(data, dt.information_gain, **options)
    arguments = grown, rows_of(data), rules_for(data, "entropy"), confidence
    plain, raised = quinlan.pessimistic(*arguments, raising=False), quinlan.pessimistic(*arguments)
    assert_same_tree(dt.prune.pessimistic(grown, confidence), plain)
    assert_same_tree(dt.prune.pessimistic(grown, confidence, data=data), raised)
    return raised != plain


@settings(max_examples=2 * EXAMPLES)
@given(LABELLED_TABLES, strategies.grow_options(), st.sampled_from([0.25, 0.5, 0.05]))
def test_pessimistic_pruning_equals_the_definition(table, options, confidence):
    check_pruning(as_dataset(table), options, confidence)


@pytest.mark.parametrize("missing", strategies.POLICIES)
@pytest.mark.parametrize("categories", ["multiway", "one_vs_rest"])
def test_subtree_raising_equals_the_definition(categories, missing):
    options = {"categories": categories, "missing": missing}
    features = [
        Feature("category", 2, 0, 0.1),
        Feature("category", 6, 0.05, 0.4),
        Feature("category", 4, 0.1, 0.3),
        Feature("eighths", 15, 0.1, 0.4),
        Feature("ordered", 7, 0, -0.3),
    ]
    weightings = [(1.0,), (1.0, 0.0, 2.5), (0.1, 0.7)]
    tables = [
        seeded_table(rows, features, 2 + rows % 2, weightings[rows % 3]) for rows in range(80, 88)
    ]
    was_raised = [check_pruning(data, options, 0.25) for data in tables]
    assert any(was_raised)

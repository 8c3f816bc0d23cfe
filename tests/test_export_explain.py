"""Explanations, rules and importances."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtree_fp as dt
from dtree_fp.tree.routing import landings
from tests.export_support import chain, melons, stump
from tests.strategies import rows, trees


@given(trees(), rows())
def test_an_explanation_gives_the_prediction(tree, row):
    story = dt.explain(tree, row)
    assert story.answer == dt.predict_one(tree, row)
    shares = dt.predict_proba(tree, [row])[0].tolist() if dt.classes(tree) else []
    assert [p for _, p in story.probabilities] == pytest.approx(shares)
    ends = [(dt.subtree_at(tree, end.path), end.share) for end in story.landings]
    assert ends == landings(tree, row)
    assert len(str(story).splitlines()) == len(story.steps) + len(ends) + (len(ends) > 1)


STAND_IN = dt.Surrogates([dt.Surrogate(dt.Threshold("z", 5), flipped=True)], 0)
AT_1 = dt.Threshold("x", 1)


@pytest.mark.parametrize(
    ("tree", "row", "text"),
    [
        (stump(AT_1), {"x": 3.0}, "x > 1 (it is 3)\n-> B"),
        (stump(AT_1), {"x": math.nan}, "-> A, as x is missing"),
        (stump(AT_1, 1), {"x": None}, "x > 1 (missing: this is the default branch)\n-> B"),
        (stump(AT_1, STAND_IN), {"x": None, "z": 2}, "x > 1 (missing: z <= 5 stands in)\n-> B"),
        (stump(dt.Threshold("x", math.inf), 1), {"x": None}, "x is missing\n-> B"),
        (stump(dt.Multiway("x", [1, 2]), 1), {"x": 3}, "-> A, as x is 3, not seen here"),
        (
            stump(dt.Subset("x", [1], [2]), 1),
            {"x": 3},
            "x = 2 (3, not seen here: this is the default branch)\n-> B",
        ),
        (
            stump(dt.Threshold("x", 0.44999999999999996)),
            {"x": 0.45},
            "x > 0.44999999999999996 (it is 0.45)\n-> B",
        ),
    ],
)
def test_each_way_down_is_explained(tree, row, text):
    assert str(dt.explain(tree, row)) == text


def test_a_record_can_be_explained_and_an_absent_key_cannot():
    assert dt.explain(dt.id3(melons()), melons()[0]).answer == "是"
    with pytest.raises(KeyError, match="纹理"):
        dt.explain(dt.id3(melons()), {})


def meets(condition, value):
    if value is None:
        return condition.missing
    if hasattr(condition, "values"):
        return value in condition.values
    above, up_to = condition.above, condition.up_to
    return (above is None or value > above) and (up_to is None or value <= up_to)


@given(trees(routes=lambda branches: st.integers(0, branches - 1)), rows())
def test_a_row_meets_only_the_rule_of_its_leaf(tree, row):
    rules, story = dt.to_rules(tree, missing=True), dt.explain(tree, row)
    met = [r.path for r in rules if all(meets(c, row[c.feature]) for c in r.conditions)]
    listed = all(step.how == "test" or step.value is None for step in story.steps)
    (end,) = story.landings
    assert met == ([end.path] if listed and not end.tree.children else [])
    assert all(len({c.feature for c in r.conditions}) == len(r.conditions) for r in rules)


def test_rules_merge_conditions():
    assert list(map(str, dt.to_rules(chain(2)))) == [
        "if x <= 0.5 then 0",
        "if 0.5 < x <= 1.5 then 1",
        "if x > 1.5 then 0",
    ]
    assert str(dt.to_rules(chain(2), missing=True)[0]) == "if (x <= 0.5 or missing) then 0"
    assert str(*dt.to_rules(dt.Leaf("A"))) == "always A"


def test_rules_carry_support_and_confidence():
    rules = dt.to_rules(dt.id3(melons(), max_depth=1))
    assert [rule.support for rule in rules] == pytest.approx([9 / 17, 5 / 17, 3 / 17])
    assert [rule.confidence for rule in rules] == pytest.approx([7 / 9, 4 / 5, 1])


def test_deep_trees_are_explained():
    assert len(dt.explain(chain(1499), {"x": 1499}).steps) == 1499
    assert str(dt.to_rules(chain(1499))[-2]) == "if 1497.5 < x <= 1498.5 then 0"


def entropy(p):
    return -dt.xlogx(p).sum(axis=0)


@pytest.mark.parametrize(
    ("score", "peer", "impurity"),
    [
        (dt.gini_gain, DecisionTreeClassifier(), None),
        (dt.information_gain, DecisionTreeClassifier(criterion="entropy"), entropy),
        (dt.variance_reduction, DecisionTreeRegressor(), None),
    ],
)
def test_importances_are_scikit_learns(score, peer, impurity):
    chance = np.random.default_rng(0)
    X, weight = chance.integers(0, 1000, (400, 4)).astype(float), chance.uniform(1, 2, 400)
    y = X @ [1, 0.7, 0.5, 0] + chance.normal(0, 200, 400)
    y = y if isinstance(peer, DecisionTreeRegressor) else np.digitize(y, [900, 1300])
    tree = dt.grow(dt.from_arrays(X, y, weight), score, max_depth=3, min_leaf=20)
    peer.set_params(max_depth=3, min_samples_leaf=20).fit(X, y, weight)
    shares = dt.importances(tree, impurity=impurity)
    assert list(shares) == ["x0", "x1", "x2", "x3"]
    assert list(shares.values()) == pytest.approx(peer.feature_importances_)


def test_importances_without_gain_or_statistics():
    assert set(dt.importances(dt.id3(melons(), max_depth=0)).values()) == {0}
    with pytest.raises(ValueError, match="training statistics"):
        dt.importances(chain(2))
    with pytest.raises(ValueError, match="axis=0"):
        dt.importances(dt.id3(melons()), impurity=lambda p: 1 - (p**2).sum())

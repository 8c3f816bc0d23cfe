"""Converted trees answer as their sources do on the categorical features of scikit-learn 1.10."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

import dtree_fp as dt
from dtree_fp.sklearn import from_sklearn

pytest.importorskip("sklearn", "1.10")

MODELS = [DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor]


def shops(seed, gaps, towns=70):
    """A number between two categorical columns. `towns` spans several words of a bit set."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "town": random.choice([f"town {i}" for i in range(towns)], 400),
            "area": random.normal(size=400),
            "zone": random.choice([40, 10, 30, 20, towns], 400),
        }
    )
    return frame.mask(random.random(frame.shape) < gaps)


def fitted(model, X, **options):
    y = np.random.default_rng(1).normal(size=len(X))
    return model(random_state=0, **options).fit(X, y > 0 if "Class" in model.__name__ else y)


def assert_same_answers(model, rows):
    tree = from_sklearn(model)
    assert any(isinstance(getattr(t, "split", None), dt.Subset) for t in dt.subtrees(tree))
    assert_array_equal(dt.predict(tree, rows), model.predict(rows))
    if dt.classes(tree):
        assert_allclose(dt.predict_proba(tree, rows), model.predict_proba(rows))
    return tree


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("model", MODELS)
def test_categories_gaps_and_unseen_categories_go_the_same_way(model, gaps):
    kinds = {"town": "category", "zone": "category"}
    source = fitted(model, shops(0, gaps).astype(kinds), categorical_features="from_dtype")
    rows = shops(2, 0.2, towns=90).astype(kinds)
    tree = assert_same_answers(source, rows)
    exec(dt.to_python(tree), module := {})
    expected = source.predict(rows).tolist()
    assert [module["predict"](row) for row in rows.to_dict("records")] == expected
    assert dt.from_json(dt.to_json(tree)) == tree
    assert dt.to_svg(tree).startswith("<svg")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("convert", "categorical"),
    [
        (lambda frame: frame, ["town", "zone"]),
        (lambda frame: frame.to_numpy(), [0, 2]),
        (lambda frame: frame[["area", "zone"]].to_numpy() / 8, [False, True]),
        (lambda frame: frame.assign(town=frame.town < "town 4"), ["town"]),
        (lambda frame: pl.from_pandas(frame.fillna({"town": "?"})), ["town"]),
    ],
)
def test_any_container_and_type_of_category(model, convert, categorical):
    source = fitted(model, convert(shops(0, 0.1)), categorical_features=categorical, ccp_alpha=1e-4)
    assert_same_answers(source, convert(shops(2, 0.1, towns=90)))


def test_an_extra_tree_has_more_categories_than_a_bit_set_holds():
    rows = np.arange(600).reshape(-1, 1) * 3
    assert_same_answers(fitted(ExtraTreeRegressor, rows, categorical_features=[0]), rows)


def test_a_split_lists_only_the_categories_that_can_reach_it():
    rows = pd.DataFrame({"wood": ["elm", "fir", "oak"]})
    tree = from_sklearn(DecisionTreeRegressor(categorical_features=[0]).fit(rows, [0, 1, 9]))
    assert dt.to_dict(tree) == {
        "wood": {("elm", "fir"): {"wood": {("elm",): 0, ("fir",): 1}}, ("oak",): 9}
    }


def test_none_as_a_category_is_translated_only_if_it_goes_with_the_gaps():
    rows = np.array([["oak"], [None], [np.nan]], object)
    model = DecisionTreeClassifier(categorical_features=[0])
    assert_same_answers(model.fit(rows, [0, 1, 1]), rows)
    with pytest.raises(ValueError, match="None in 'x0'"):
        from_sklearn(model.fit(rows, [0, 0, 1]))


def test_a_member_of_a_forest_lacks_its_categories():
    forest = fitted(RandomForestClassifier, shops(0, 0), categorical_features=["town"])
    with pytest.raises(ValueError, match="only codes for the categories of 'x0'"):
        from_sklearn(forest.estimators_[0])


def test_an_unknown_kind_of_split_is_refused():
    model = DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    model.tree_.split_kind[0] = 3
    with pytest.raises(ValueError, match="split_kind 3"):
        from_sklearn(model)

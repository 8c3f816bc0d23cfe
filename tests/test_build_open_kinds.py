"""`build` takes a user's split and a leaf model."""

import numpy as np
import pytest

import dtree_fp as dt
from tests.strategies.open_kinds import LongName, Rings


@pytest.fixture(scope="module")
def disc():
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 200))
    label = np.where(np.hypot(x, y) > 0.7, "out", "in")
    x[:20] = np.nan
    return dt.dataset({"x": x, "y": y, "label": label})


@pytest.mark.parametrize("missing", ["learn", "fractional", "surrogate"])
def test_a_branch_that_no_row_takes_answers_as_its_node(disc, missing):
    rings = Rings(("x", "y"), (0.7, 5.0))
    tree = dt.build(disc, lambda _: rings, missing=missing, max_depth=1)
    assert dt.predict(tree, disc[20:]).tolist() == [row.target for row in disc[20:]]
    far = [{"x": 9, "y": 9}]
    assert tree.children[2].stats.rows == 0
    assert dt.predict_proba(tree, far)[0] == pytest.approx(np.divide(tree.stats.sums, 200))
    assert dt.prune.pessimistic(tree, data=disc) == tree

    def leaf(rows):
        return dt.build(rows, lambda _: None, missing=missing)

    assert dt.force_split(leaf(disc), (), rings, disc, leaf) == tree  # the leaf knows its policy


def test_a_split_gets_categories_as_labels_and_the_place_knows_its_features():
    data = dt.dataset({"wood": ["oak", "birch", "elm", None], "y": list("slsl")})
    used = []

    def choose(_, place):
        used.append(place.used)
        return LongName("wood", 3)

    tree = dt.build(data, dt.Chooser(choose))
    assert dt.predict(tree, {"wood": ["yew", "poplar", None]}).tolist() == list("sll")
    assert used == [set(), {"wood"}, {"wood"}]


def test_leaf_models_come_from_answer():
    x = np.arange(-10.0, 11)
    data = dt.dataset({"x": x, "y": np.abs(x) + 0.5})

    def line(rows):
        (slope, intercept), risk, *_ = np.polyfit(rows.column("x"), rows.targets, 1, full=True)
        return dt.Linear({"x": slope}, intercept), risk.sum()

    tree = dt.build(data, lambda _: dt.Threshold("x", 0), answer=line)
    assert dt.predict(tree, {"x": [-3.25, 20]}) == pytest.approx([3.75, 20.5])
    assert dt.evaluate(tree, data).rmse == pytest.approx(0, abs=1e-9)

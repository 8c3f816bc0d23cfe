"""Oblique, grouped and users' splits, leaf models and set probabilities, in every export."""

import io
import json
import math
import sqlite3
from itertools import product

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtree_fp as dt
from dtree_fp.cli.messages import reason
from tests.export_kinds import (
    KINDS,
    Circle,
    Length,
    Parabola,
    SavedByFields,
    SilentCircle,
    open_trees,
    tame_rows,
)
from tests.export_support import DATABASES, python_module, run_sql, stored, stump

HALVES = dt.Shares((0.5, 0.5))
some_rows = st.lists(tame_rows(), min_size=10, max_size=10)
pytestmark = pytest.mark.filterwarnings("ignore:invalid value")  # infinities of both signs mix


def assert_all_give(expected, tree, table, types):
    assert dt.predict(tree, table).tolist() == expected
    assert list(map(python_module(tree)["predict"], table)) == expected
    for dialect in DATABASES:
        assert run_sql(tree, table, dialect, types) == expected


@given(open_trees())
def test_json_gives_the_tree_back(tree):
    text = dt.to_json(tree)
    json.loads(text, parse_constant=pytest.fail)
    assert dt.from_json(text, kinds=KINDS) == tree


@given(open_trees(targets=["classes"]).filter(dt.classes), some_rows)
def test_code_gives_the_same_labels_and_probabilities(tree, table):
    expected, shares = dt.predict(tree, table).tolist(), dt.predict_proba(tree, table)
    assert list(map(python_module(tree)["predict"], table)) == expected
    found = list(map(python_module(tree, proba=True)["predict_proba"], table))
    assert np.array(found) == pytest.approx(shares)
    for dialect in DATABASES:
        assert run_sql(tree, table, dialect) == [stored(label, dialect) for label in expected]
        found = run_sql(tree, table, dialect, probability_of=dt.classes(tree)[0])
        assert found == pytest.approx(shares[:, 0].tolist())


@given(open_trees(targets=["numbers"]), some_rows)
def test_code_gives_the_same_numbers(tree, table):
    expected = pytest.approx(dt.predict(tree, table).tolist(), nan_ok=True)
    assert list(map(python_module(tree)["predict"], table)) == expected
    for dialect in DATABASES:
        found = run_sql(tree, table, dialect)
        assert [math.nan if number is None else number for number in found] == expected
        assert not any(number != number for number in found)


def test_a_sum_is_rounded_alike_on_the_boundary():
    tenths = [tenth / 10 for tenth in range(6)]
    table = [{"a": a, "b": b, "c": c} for a, b, c in product(tenths, repeat=3)]
    expected = ["AB"[r["a"] + r["b"] + r["c"] > 0.6] for r in table]
    assert expected != ["AB"[r["a"] + (r["b"] + r["c"]) > 0.6] for r in table]
    tree = stump(dt.Oblique({"a": 1, "b": 1, "c": 1}, 0.6))
    assert_all_give(expected, tree, table, dict.fromkeys("abc", "DOUBLE PRECISION"))


def test_a_model_clips_fills_and_gives_an_unseen_category_nothing():
    model = dt.Linear(
        {"a": 2, ("wood", "it's"): 100},
        1,
        bounds={"a": (0, 10)},
        fill={"a": 5, ("wood", "it's"): 0.5},
    )
    cells = [(3, "it's"), (99, "new"), (-4, " it's "), (None, "NA"), (1, None)]
    table = [{"a": a, "wood": wood} for a, wood in cells]
    assert_all_give([107, 21, 101, 61, 53], dt.Leaf(model), table, {"a": "INTEGER", "wood": "TEXT"})


@pytest.mark.parametrize("unreached", [dt.Linear({"z": 1}), math.inf])
def test_a_leaf_that_a_shared_row_does_not_reach_spoils_nothing(unreached):
    inner = stump(dt.Threshold("y", 0), 0, labels=[4.0, unreached])
    tree = dt.Node(dt.Threshold("x", 0), (inner, dt.Leaf(2.0)), missing=HALVES)
    table = [{"x": None, "y": -1, "z": None}]
    assert_all_give([3.0], tree, table, dict.fromkeys("xyz", "INTEGER"))


def test_a_models_cells_are_read_as_the_training_file_was():
    data = dt.read_csv(io.StringIO("x,y\n1,0.5\n2,1.5\n"), missing=["-999"])
    grown = dt.grow(data, dt.variance_reduction, max_depth=0)
    tree = attrs.evolve(grown, value=dt.Linear({"x": 2}, fill={"x": 7}))
    assert_all_give([6, 14, 14], tree, [{"x": x} for x in ("3", "-999", "")], {"x": "TEXT"})
    with pytest.raises(sqlite3.Error, match="column x must hold"):
        run_sql(tree, [{"x": "12 kg"}], "sqlite", {"x": "TEXT"})


@pytest.mark.parametrize(
    ("levels", "cells", "kind"),
    [
        (("oak", " elm"), [" oak", "elm", "NA", "new"], "TEXT"),
        (("007", "x"), [7, None], "INTEGER"),
        ((1, 2), ["1", "2.0", "", "3"], "TEXT"),
    ],
)
def test_a_users_code_gets_a_category_as_the_tree_spells_it(levels, cells, kind):
    @attrs.frozen
    class Position:
        features, branches, reads = ("x",), 3, (dt.Column("x", "category", levels),)
        describe = str

        def route(self, columns):
            return [{None: -1, levels[0]: 0, levels[1]: 1}.get(v, 2) for v in columns["x"]]

        def to_python(self, cells):
            return f"{{None: -1, {levels[0]!r}: 0, {levels[1]!r}: 1}}.get({cells['x']}, 2)"

        def to_sql(self, cells):
            cases = (
                f"WHEN {cells['x']} = {levels[0]!r} THEN 0 WHEN {cells['x']} = {levels[1]!r} THEN 1"
            )
            return f"CASE {cases} WHEN {cells['x']} IS NOT NULL THEN 2 END"

    tree = dt.Node(Position(), map(dt.Leaf, "ABC"), value="?")
    expected = list("AB?C" if len(cells) == 4 else "A?")
    assert_all_give(expected, tree, [{"x": cell} for cell in cells], {"x": kind})


def test_long_sums_work_up_to_the_limit_of_sql():
    def leaf(count):
        return dt.Leaf(dt.Linear({("x", level): level for level in range(count)}))

    assert run_sql(leaf(500), [{"x": 499}], "sqlite", {"x": "INTEGER"}) == [499]
    assert python_module(leaf(5000))["predict"]({"x": 4999}) == 4999
    with pytest.raises(ValueError, match="501 terms"):
        dt.to_sql(leaf(501))


class Reversed(dt.Threshold):
    def route(self, columns):
        return columns[self.feature] <= self.at


class Squared(dt.Linear):
    def predict(self, columns):
        return self.total(columns) ** 2


@pytest.mark.parametrize("export", [dt.to_json, dt.to_python, dt.to_sql])
@pytest.mark.parametrize(
    ("tree", "name"),
    [
        (stump(SilentCircle(1.0)), "SilentCircle"),
        (stump(Reversed("x", 1)), "Reversed"),
        (dt.Leaf(Squared({"x": 1})), "Squared"),
    ],
    ids=["split", "subclass", "model"],
)
def test_a_kind_that_does_not_write_itself_is_refused_by_name(export, tree, name):
    with pytest.raises(TypeError, match=f"holds a {name}, .* {export.__name__}"):
        export(tree)


def test_loading_finds_a_kind_only_among_those_given(tmp_path):
    dt.save(tree := stump(Circle(1.0)), path := tmp_path / "tree.json")
    assert dt.load(path, kinds=[Circle]) == tree
    with pytest.raises(ValueError, match=r"json: The saved tree holds .*=\[Circle\]") as error:
        dt.load(path, kinds=[Parabola])
    assert reason(error.value).endswith("Load it in Python.")
    qualified = dt.to_json(tree).replace("Circle", f"{Circle.__module__}.Circle")
    with pytest.raises(ValueError, match="Pass its class"):
        dt.from_json(qualified, kinds=[Circle])
    with pytest.raises(TypeError, match="kinds must list classes"):
        dt.load(path, kinds=["Circle"])


def test_a_kind_that_would_not_come_back_is_not_saved():
    @attrs.frozen
    class Curve(SavedByFields):
        points: tuple

    with pytest.raises(ValueError, match="tuples into lists"):
        dt.to_json(dt.Leaf(Curve((1, 2))))
    with pytest.raises(TypeError, match=r"Circle\.to_json must give"):
        dt.to_json(stump(Circle(math.inf)))
    namesake = type("Circle", (Length,), {})
    with pytest.raises(ValueError, match="Two classes are named Circle"):
        dt.to_json(dt.Node(namesake(3), [stump(Circle(1.0))] * 3))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"coefficient": 2.0', '"coefficient": "2"', "list of numbers"),
        ('"coefficient": 2.0', '"coefficient": {"float": "inf"}', "finite"),
        ('"input": "b"', '"input": "a"', "two terms"),
        ('"input": "b"', '"input": 3', "column's name"),
        ("[0.0, 9.0]", "[9.0, 0.0]", "Bounds"),
        ('"at": 0.5', '"at": true', "list of numbers"),
        ('"radius"', '"width"', r"node 2: Circle\.from_json raised"),
        ('{"value": 1.0}', '{"value": "no"}', "predicts one number"),
        ('{"value": 1.0}', '{"value": 1.0, "probabilities": [1.0]}', "probabilities needs"),
    ],
)
def test_damage_is_named(old, new, message):
    model = dt.Leaf(dt.Linear({"a": 1}, bounds={"a": (0, 9)}))
    circle = stump(Circle(1.0), labels=[1.0, 2.0])
    text = dt.to_json(dt.Node(dt.Oblique({"a": 2, "b": 1}, 0.5), (model, circle)))
    assert old in text
    with pytest.raises(ValueError, match=f"damaged.*{message}"):
        dt.from_json(text.replace(old, new, 1), kinds=KINDS)


def test_an_array_in_version_1_is_one_category():
    text = dt.to_json(stump(dt.Multiway("x", [(1, 2), 3]), labels="AB"))
    table = [{"x": (1, 2)}, {"x": 2}, {"x": 3}]
    older = dt.from_json(text.replace('"version": 2', '"version": 1'))
    assert [dt.explain(older, row).landings[0].path for row in table] == [(0,), (), (1,)]
    assert dt.from_json(dt.to_json(older)) == older != dt.from_json(text)
    assert dt.from_dict(dt.to_dict(older)) == older

"""Exported Python and SQL answer as the tree does."""

import ast
import enum
import math
import random
import sqlite3
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtree_fp as dt
from tests.export_support import (
    DATABASES,
    balanced,
    chain,
    penguins,
    python_module,
    run_sql,
    stored,
    stump,
)
from tests.strategies import rows, trees

FORMS = 1 + len(DATABASES)
HALVES = dt.Shares((0.5, 0.5))
some_rows = st.lists(rows(), min_size=8, max_size=8)


def everywhere(tree, table, **options):
    """The answers of the Python and of each database."""
    in_python = list(map(python_module(tree)["predict"], table))
    return [in_python, *(run_sql(tree, table, dialect, **options) for dialect in DATABASES)]


@given(trees(targets=["classes"]), some_rows)
def test_every_form_gives_the_same_labels_and_probabilities(tree, table):
    expected = [dt.predict_one(tree, row) for row in table]
    loaded, module = dt.from_json(dt.to_json(tree)), python_module(tree)
    assert [dt.predict_one(loaded, row) for row in table] == pytest.approx(expected)
    assert [module["predict"](row) for row in table] == pytest.approx(expected)
    for dialect in DATABASES:
        assert run_sql(tree, table, dialect) == pytest.approx(
            [stored(e, dialect) for e in expected]
        )
    if labels := dt.classes(tree):  # floats written by hand are numbers
        assert dt.predict(tree, table).tolist() == expected
        shares = dt.predict_proba(tree, table)
        module = python_module(tree, proba=True)
        assert module["CLASSES"] == labels
        assert np.array(list(map(module["predict_proba"], table))) == pytest.approx(shares)
        for dialect in DATABASES:
            found = run_sql(tree, table, dialect, probability_of=labels[-1])
            assert found == pytest.approx(shares[:, -1].tolist())


@given(trees(targets=["numbers", "tuples"]), some_rows)
def test_every_form_gives_the_same_numbers(tree, table):
    expected = np.array([dt.predict_one(tree, row) for row in table])
    assert dt.predict(dt.from_json(dt.to_json(tree)), table) == pytest.approx(expected)
    assert np.array(list(map(python_module(tree)["predict"], table))) == pytest.approx(expected)
    output, wanted = (1, expected[:, 1]) if expected.ndim == 2 else (None, expected)
    for dialect in DATABASES:
        assert run_sql(tree, table, dialect, output=output) == pytest.approx(wanted.tolist())


@pytest.mark.parametrize("missing", ["learn", "fractional", "surrogate"])
@pytest.mark.parametrize("categories", ["subsets", "multiway"])
def test_grown_trees_agree_on_rows_with_gaps(missing, categories):
    data = penguins()
    tree = dt.grow(data, dt.gini_gain, missing=missing, categories=categories)
    chance = random.Random(0)
    table = [
        {name: None if chance.random() < 0.3 else value for name, value in row.features.items()}
        for row in data[::4]
    ]
    types = {c.name: "TEXT" if c.is_coded else "DOUBLE PRECISION" for c in data.schema.features}
    assert everywhere(tree, table, types=types) == [dt.predict(tree, table).tolist()] * FORMS


def test_a_missing_value_is_shared_as_in_training():
    data = dt.dataset({"x": [1, 2, 3, 8, 9], "y": list("AAABB")}, target="y")
    tree, gap = dt.grow(data, dt.information_gain, missing="fractional"), {"x": None}
    assert python_module(tree, proba=True)["predict_proba"](gap) == pytest.approx([0.6, 0.4])
    assert everywhere(tree, [gap]) == [["A"]] * FORMS
    for dialect in DATABASES:
        assert run_sql(tree, [gap], dialect, probability_of="B") == pytest.approx([0.4])


def test_thresholds_are_exact():
    chance = random.Random(0)
    cuts = [chance.random() * 10.0 ** chance.randint(-e, e) for e in (5, 300) for _ in range(300)]
    cuts = sorted({*cuts, *(round(cut, 6) for cut in cuts), 20250704.5, 1.0000000000000002})
    tree = dt.Leaf(len(cuts))
    for index, cut in reversed(list(enumerate(cuts))):
        tree = dt.Node(dt.Threshold("x", cut), (dt.Leaf(index), tree), missing=0)
    table = [{"x": x} for cut in cuts for x in (cut, math.nextafter(cut, math.inf))]
    expected = [index + above for index in range(len(cuts)) for above in (0, 1)]
    assert everywhere(tree, table) == [expected] * FORMS


def test_a_cut_at_infinity_asks_whether_a_date_is_known():
    data = dt.dataset({"day": [date(2024, 1, 1), None], "y": ["A", "B"]}, target="y")
    table = [{"day": date(1999, 1, 1)}, {"day": None}]
    assert everywhere(dt.grow(data, dt.gini_gain), table) == [["A", "B"]] * FORMS


def test_narrow_and_whole_number_columns_compare_as_doubles():
    tree = stump(dt.Threshold("x", 0.1))
    assert python_module(tree)["predict"]({"x": np.float32(0.1)}) == "A"
    table = [{"x": 20250704}, {"x": 20250705}]
    tree = stump(dt.Threshold("x", 20250704.5))
    assert everywhere(tree, table, types={"x": "BIGINT"}) == [["A", "B"]] * FORMS


@pytest.mark.parametrize("gap", [math.nan, pd.NA, pd.NaT, np.datetime64("NaT", "s")])
def test_python_knows_every_kind_of_missing(gap):
    for split in dt.Threshold("x", 1), dt.Threshold("x", date.min), dt.Multiway("x", [0, 1]):
        assert python_module(stump(split, missing=1))["predict"]({"x": gap}) == "B"


def test_nan_is_missing_in_duckdb():
    expression = dt.to_sql(stump(dt.Threshold("x", 1), missing=0), dialect="duckdb")
    assert duckdb.execute(f"SELECT {expression} FROM (SELECT 'NaN'::DOUBLE x)").fetchall() == [
        ("A",)
    ]


def test_python_compares_times_in_utc():
    predict = python_module(stump(dt.Threshold("at", datetime(2024, 1, 1, 12, tzinfo=UTC))))[
        "predict"
    ]
    east = timezone(timedelta(hours=8))
    moments = [datetime(2024, 1, 1, 20, tzinfo=east), np.datetime64("2024-01-01T12:01")]
    assert [predict({"at": at}) for at in [*moments, date(2024, 1, 1)]] == ["A", "B", "A"]


def test_python_refuses_absent_keys_and_text_for_numbers():
    predict = python_module(stump(dt.Threshold("0", 1), missing=0))["predict"]
    assert predict({0: 5}) == "B"
    with pytest.raises(KeyError):
        predict({})
    assert predict({"0": "5"}) == "B"
    with pytest.raises(ValueError, match="grown on numbers"):
        predict({"0": "five"})


def test_python_imports_only_what_its_values_need():
    class Colour(enum.StrEnum):
        RED = "red"

    assert "import" not in dt.to_python(dt.Leaf("A"))
    labels = [Decimal("1.10"), time(9), timedelta(days=1), b"'", (1,), None, Colour.RED]
    tree = stump(dt.Multiway("x", range(7)), labels=labels)
    imports = [n for n in ast.parse(dt.to_python(tree)).body if isinstance(n, ast.Import)]
    assert {"datetime", "decimal"} <= {n.names[0].name for n in imports} <= sys.stdlib_module_names
    assert [python_module(tree)["predict"]({"x": x}) for x in range(7)] == labels


def test_any_depth_works_without_mixing():
    table = [{"x": x} for x in (0, 1, 750, 1498, 1499)]
    assert everywhere(chain(1499), table) == [[0, 1, 0, 0, 1]] * FORMS


def test_sql_says_when_a_mixing_tree_is_too_deep():
    table = [{"x": None}, {"x": 1}]
    assert list(map(python_module(chain(1499, HALVES))["predict"], table)) == [0, 1]
    assert run_sql(chain(40, HALVES), table, "sqlite") == [0, 1]
    assert run_sql(chain(150, HALVES), table, "duckdb") == [0, 1]
    for dialect in ("sqlite", "duckdb", "postgres"):
        with pytest.raises(ValueError, match="depth 1499, is too deep"):
            dt.to_sql(chain(1499, HALVES), dialect=dialect)


@pytest.mark.skipif(sqlite3.sqlite_version_info >= (3, 46), reason="its parser has no fixed stack")
def test_sql_says_when_an_older_sqlite_cannot_parse_it():
    with pytest.raises(ValueError, match="too deep for SQLite"):
        dt.to_sql(chain(120, HALVES))


def test_wide_and_bushy_trees_mix():
    wide = stump(dt.Multiway("x", range(1100)), dt.Shares([1 / 1100] * 1100), np.arange(1100.0))
    table = [{"x": None}, {"x": 7}]
    for tree, mean in (wide, 549.5), (balanced(256, HALVES), 127.5):
        assert everywhere(tree, table, types={"x": "INTEGER"}) == [pytest.approx([mean, 7])] * FORMS


@pytest.mark.parametrize(
    ("tree", "options", "message"),
    [
        (dt.Leaf("A"), {"dialect": "mysql"}, "Use one of 'sqlite'"),
        (dt.Leaf("A"), {"probability_of": "B"}, "not one of the classes"),
        (dt.Leaf("A"), {"output": 0}, "Leave out output"),
        (dt.Leaf((1.0, 2.0)), {}, "output=0 to 1"),
        (dt.Leaf("a\0b"), {}, "cannot hold"),
        (stump(dt.Threshold("", 1)), {}, "empty text"),
        (stump(dt.Threshold("x", 1), labels=["A", 1]), {"dialect": "duckdb"}, "several types"),
        (stump(dt.Multiway("x", ["A", 1])), {"dialect": "postgres"}, "several types"),
        (dt.from_dict({"a": {0: "A", 1: {"A": {0: "A", 1: "B"}}}}), {}, "cannot tell"),
    ],
)
def test_sql_refuses_what_it_cannot_say(tree, options, message):
    with pytest.raises(ValueError, match=message):
        dt.to_sql(tree, **options)

"""One row has one answer, however it is spelt and whichever route it takes."""

import csv
import dataclasses
import io
import json
import sqlite3
import subprocess
import sys
import tracemalloc
from collections import namedtuple
from datetime import date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtree_fp as dt
from dtree_fp.records.schema import Notation
from dtree_fp.records.targets import labelled_rows
from tests.export_support import python_module, stump


def routes(tree):
    """Each way from one row to an answer."""
    return {
        "predict": lambda row: dt.predict(tree, [row])[0],
        "predict_one": lambda row: dt.predict_one(tree, row),
        "explain": lambda row: dt.explain(tree, row).answer,
        "record": lambda row: dt.predict_one(tree, dt.Record(row, "?")),
        "exported": python_module(tree)["predict"],
    }


def assert_answers(tree, rows, expected):
    assert dt.predict(tree, rows).tolist() == expected
    for name, route in routes(tree).items():
        assert list(map(route, rows)) == expected, name


NOON = datetime(2024, 5, 1, 12)
POOLS = {
    "amount": [-1.5, 0.1, 0.3, 2.0, 1200.0, 1e20],
    "visits": [0, 1, 2, 7],
    "member": [True, False],
    "region": ["north", "south", "Zürich", "5more"],
    "grade": [1, 2, 30],
    "day": [date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1)],
    "moment": [NOON, NOON + timedelta(microseconds=1), NOON + timedelta(hours=12)],
}
CELLS = {name: st.sampled_from([*values, None]) for name, values in POOLS.items()}
TABLES = st.lists(
    st.fixed_dictionaries(CELLS | {"y": st.sampled_from("pqr")}), min_size=4, max_size=14
)


def read_back(text):
    return list(csv.DictReader(io.StringIO(text)))


def spellings(rows):
    in_pandas, in_polars = pd.DataFrame(rows), pl.DataFrame(rows)
    return {
        "pandas": in_pandas.to_dict("records"),
        "nullable pandas": [dict(row) for _, row in in_pandas.convert_dtypes().iterrows()],
        "polars": in_polars.to_dicts(),
        "json": json.loads(json.dumps(rows, default=lambda value: value.isoformat())),
        "pandas json": json.loads(
            in_pandas.to_json(orient="records", date_format="iso", date_unit="us")
        ),
        "pandas csv": read_back(in_pandas.to_csv(index=False)),
        "polars csv": read_back(in_polars.write_csv()),
    }


@settings(max_examples=25)
@given(
    TABLES,
    st.sampled_from(
        [dt.c45, dt.id3, lambda data: dt.grow(data, dt.gini_gain, missing="surrogate")]
    ),
)
def test_every_spelling_of_a_row_gets_its_answer_by_every_route(rows, fit):
    data = dt.dataset(rows, "y", categorical="grade")
    tree = fit(data)
    expected = dt.predict(tree, data).tolist()  # from the codes, with no cell read
    for spelt in spellings(rows).values():
        assert_answers(tree, spelt, expected)
    for frame in pd.DataFrame(rows), pl.DataFrame(rows), pa.Table.from_pylist(rows):
        assert dt.predict(tree, frame).tolist() == expected
        assert dt.predict_one(tree, frame[:1]) == expected[0]


def telling_apart(values):
    """A tree that answers "one" and "two" for two values, and "gap" for a missing one."""
    data = dt.dataset({"x": values, "y": ["one", "two"]})
    split = dt.grow(data, dt.gini_gain).split
    first = split.branch(data[0].features["x"])
    leaves = [dt.Leaf("one"), dt.Leaf("two")][:: -1 if first else 1]
    schema = attrs.evolve(data.schema, target=dt.Column("y", "category", ("one", "two", "gap")))
    return dt.Node(split, leaves, value="gap", schema=schema)


ONE, TWO = UUID(int=2**100), UUID(int=2**101 + 11)
TOKYO = pd.Timestamp("2024-05-01 21:00", tz="Asia/Tokyo")


@pytest.mark.parametrize(
    ("trained", "ones", "twos"),
    [
        (["TRUE", "FALSE"], [True, np.True_, "true", 1], [False, " FALSE "]),
        ([True, False], ["True", 1.0, "1"], ["false", 0]),
        (["2", "5more"], [2, 2.0, np.int8(2), Decimal("2.0")], ["5more "]),
        (["Zürich", "Bern"], ["Zu\u0308rich"], [pa.scalar("Bern")]),
        (pd.Categorical([0.1, 0.7]), [np.float32(0.1), Decimal("0.1")], ["0.7", np.float16(0.7)]),
        (pd.cut([1, 9], [0, 5, 10]), [pd.Interval(0.0, 5.0), "(0.0, 5.0]"], [pd.Interval(5, 10)]),
        ([ONE, TWO], [ONE, str(ONE)], [str(TWO)]),
        ([str(ONE), str(TWO)], [ONE], [TWO]),
        ([1, 2], ["1", " 1.5", True, Decimal(1), -(10**400)], ["2e0", "1,234.5", 2**70, "inf"]),
        (
            pd.period_range("2024-01", periods=2, freq="M"),
            [pd.Period("2024-01"), "2024-01", "2024Q1"],
            [pd.Period("2024-02"), "2024-02", np.datetime64("2024-02")],
        ),
        (
            [NOON, NOON + timedelta(microseconds=1)],
            [TOKYO, TOKYO + pd.Timedelta(999, "ns"), "2024-05-01T21:00:00.000000999+09:00"],
            [TOKYO + pd.Timedelta(1, "us"), np.datetime64("2024-05-01T12:00:00.000001000")],
        ),
        (pd.Categorical([NOON, datetime(2025, 1, 1)]), [TOKYO, str(NOON)], [date(2025, 1, 1)]),
    ],
)
def test_a_cell_is_read_as_what_it_spells(trained, ones, twos):
    tree = telling_apart(trained)
    gaps = [None, np.nan, pd.NA, pd.NaT, "", "  ", "NA", "?"]
    for cells, answer in (ones, "one"), (twos, "two"), (gaps, "gap"):
        for cell in cells:
            assert_answers(tree, [{"x": cell}], [answer])


def test_a_mark_is_missing_unless_it_is_a_level():
    tree = stump(dt.Multiway("x", ["EU", "NA", "AS"]), missing=2, labels="ABC")
    assert_answers(tree, [{"x": x} for x in ("NA", "?", "", "Mars")], list("BCCA"))


def test_cells_are_read_in_the_training_files_notation():
    features = dt.Column("price"), dt.Column("day", "date")
    notation = Notation(",", ("-999", "k.A."), "%d.%m.%Y")
    schema = dt.Schema(features, dt.Column("y", "category", tuple("ABC")), notation=notation)
    by_price = dt.Node(dt.Threshold("price", 1000), map(dt.Leaf, "AB"), value="C", schema=schema)
    prices = ["12.500", "950,5", "k.A.", "-999", -999, -999.0, -998.0]
    assert_answers(by_price, [{"price": price} for price in prices], list("BACCCCA"))
    assert dt.predict(by_price, {"price": np.float32([-999, 5])}).tolist() == ["C", "A"]
    by_day = attrs.evolve(by_price, split=dt.Threshold("day", date(2024, 1, 31)))
    assert_answers(by_day, [{"day": "02.01.2024"}, {"day": "01.02.2024"}], ["A", "B"])


@pytest.mark.parametrize(
    ("trained", "cell", "message"),
    [
        ([1, 2], "tall", "grown on numbers"),
        ([1, 2], "1,234", "grown on numbers"),
        ([1, 2], NOON, "grown on numbers"),
        ([NOON, datetime(2025, 1, 1)], 19000, "grown on dates"),
        (["a", "b"], 3, "labels such as 'a'"),
        (["1", "01"], 1, "could be"),
    ],
)
def test_every_route_refuses_a_cell_of_the_wrong_kind(trained, cell, message):
    for route in routes(telling_apart(trained)).values():
        with pytest.raises(ValueError, match=message):
            route({"x": cell})


@pytest.mark.parametrize("trained", ["f8", "f4", "f2"])
@pytest.mark.parametrize("asked", ["f8", "f4", "f2"])
def test_a_cut_on_a_value_holds_in_every_precision(trained, asked):
    for x in [0.05, 0.1, 0.4, 0.9], [6.6, 6.7, 7.3, 7.9]:
        tree = dt.c45(dt.from_arrays(np.array(x, trained)[:, None], list("aabb")))
        assert tree.split.at == x[1]
        column = np.array(x, asked)
        assert_answers(tree, [{"x0": cell} for cell in column], list("aabb"))
        mixed = pd.DataFrame({"other": np.zeros(4), "x0": column})
        for rows in column[:, None], mixed, pa.table({"x0": column}):
            assert dt.predict(tree, rows).tolist() == list("aabb")
        assert dt.predict_one(tree, column[1:2]) == "a"


LOGS = {"wood": ["oak", "oak", "elm", "elm"], "age": [9, 80, 9, 80], "sound": list("nynn")}


def from_database():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    return database.execute("SELECT 80 AS age, 'oak' AS wood").fetchone()


@pytest.mark.parametrize(
    "row",
    [
        dt.dataset(LOGS)[1],
        dt.dataset(LOGS)[1:2],
        attrs.make_class("Log", ["age", "wood"])(80, "oak"),
        dataclasses.make_dataclass("Log", ["age", "wood"])(80, "oak"),
        namedtuple("Log", ["age", "wood"])(80, "oak"),
        pd.DataFrame(LOGS).iloc[1],
        pd.DataFrame(LOGS)[1:2],
        pl.DataFrame(LOGS)[1],
        pd.DataFrame(LOGS).to_records()[1],
        from_database(),
        ["oak", 80],
        ("oak", 80),
        np.array(["oak", 80], object),
        np.array(["oak", 80]),
        np.array([["oak", 80]], object),
    ],
    ids=lambda row: type(row).__name__,
)
def test_one_row_can_be_of_any_type(row):
    tree = dt.id3(dt.dataset(LOGS))
    assert dt.predict_one(tree, row) == dt.explain(tree, row).answer == "y"


@pytest.mark.parametrize(
    ("row", "message"),
    [(pd.DataFrame(LOGS), "has 4"), (["oak"], "1 columns"), ("oak", "A row is"), (3, "A row is")],
)
def test_what_is_not_one_row_is_refused(row, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dt.predict_one(dt.id3(dt.dataset(LOGS)), row)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", ">f4", "i8", "u1", "O"])
def test_a_matrix_gets_the_same_answers_in_every_layout(dtype):
    random = np.random.default_rng(0)
    matrix = random.integers(0, 9, (60, 5))
    tree = dt.grow(dt.from_arrays(matrix, matrix[:, 1] * 0.5 - matrix[:, 4]), dt.variance_reduction)
    expected = [dt.predict_one(tree, row) for row in matrix.tolist()]
    matrix = matrix.astype(dtype)
    for rows in matrix, np.asfortranarray(matrix), matrix.repeat(2, axis=1)[:, ::2]:
        assert dt.predict(tree, rows).tolist() == expected
        assert dt.predict(tree, rows[::-1]).tolist() == expected[::-1]
        assert dt.predict(tree, rows[:0]).tolist() == []
        assert rows.flags.writeable


def test_rows_with_keys_can_be_predicted_together():
    tree = dt.id3(dt.dataset(LOGS))
    assert dt.predict(tree, [pd.DataFrame(LOGS).iloc[0], from_database()]).tolist() == ["n", "y"]


def test_labelled_rows_are_read_against_the_tree():
    tree = dt.id3(dt.dataset({"member": [True, False], "age": [9, 80], "y": [1, 0]}))
    rows = [
        {"y": "0", "age": "80", "member": "false", "arm": "b", "tags": []},
        {"y": "2", "age": "", "member": "true", "arm": "a", "tags": [1]},
    ]
    data = labelled_rows(tree.schema, rows)
    assert tuple(data) == (
        dt.Record({"member": False, "age": 80}, 0, extra={"arm": "b"}),
        dt.Record({"member": True, "age": None}, 2, extra={"arm": "a"}),
    )
    assert labelled_rows(tree.schema, data) is data
    assert labelled_rows(tree.schema, [[False, 80, 0]])[0] == attrs.evolve(data[0], extra={})
    with pytest.raises(ValueError, match="no column 'y'"):
        labelled_rows(tree.schema, {"age": [1]})


def test_one_answer_among_very_many_labels_takes_little_memory():
    count = 30_000
    shares = dt.Shares([2 / (count + 1)] + [1 / (count + 1)] * (count - 1))
    tree = stump(dt.Multiway("x", range(count)), shares, [f"l{i}" for i in range(count)])
    tracemalloc.start()
    try:
        assert dt.predict_one(tree, {"x": None}) == dt.explain(tree, {"x": None}).answer == "l0"
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_polars_and_arrow_tables_need_no_pandas():
    program = """
import sys, datetime, polars, dtree_fp
day = datetime.date(2024, 1, 1)
columns = {"a": [1, None], "b": [0.5, None], "c": [day, None], "d": [True, None], "y": ["p", "q"]}
frame = polars.DataFrame(columns).with_columns(e=polars.col("c").cast(polars.Datetime))
dtree_fp.dataset(frame, "y")
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_rows_are_divided_as_they_are_predicted():
    tree = dt.id3(dt.dataset({"member": ["True", "False"], "y": ["in", "out"]}))
    data = dt.dataset({"member": [False, True, False], "y": ["out", "in", "out"]})
    assert dt.partition(data, tree.split) == (data.take([1]), data.take([0, 2]))
    assert dt.rows_at(tree, data, (1,)) == data.take([0, 2])

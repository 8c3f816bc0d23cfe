"""SQL reads a cell as `predict` does, whatever the type of its column.

The PostgreSQL cases run where DTREE_FP_TEST_POSTGRES holds a connection string.
"""

import io
import sqlite3
from datetime import UTC, date, datetime, timedelta

import duckdb
import numpy as np
import psycopg
import pytest

import dtree_fp as dt
from tests.export_support import POSTGRES, connection, run_sql, stump

ERRORS = (sqlite3.Error, duckdb.Error, psycopg.Error)
HALVES = dt.Shares((0.5, 0.5))
postgres = pytest.param("postgres", marks=pytest.mark.skipif(not POSTGRES, reason="no server"))
each_database = pytest.mark.parametrize("dialect", ["sqlite", "duckdb", postgres])
typed_databases = pytest.mark.parametrize("dialect", ["duckdb", postgres])


def answers(split, cells, dialect, kind):
    """A for the first branch, B for the second, C for a third, and ? where the node answers."""
    tree = dt.Node(split, map(dt.Leaf, "ABC"[: split.branches]), value="?")
    return "".join(run_sql(tree, [{"x": cell} for cell in cells], dialect, {"x": kind}))


@each_database
@pytest.mark.parametrize("microsecond", [0, 1, 123_789, 500_000, 999_499, 999_999])
def test_a_time_on_the_cut_goes_left_and_one_a_microsecond_later_right(dialect, microsecond):
    at, tick = datetime(2023, 12, 31, 23, 59, 59, microsecond), timedelta(microseconds=1)
    cells = [at - tick, at, at + tick, None]
    assert answers(dt.Threshold("x", at), cells, dialect, "TIMESTAMP") == "AAB?"


def test_sqlite_reads_each_iso_spelling_of_a_time():
    split = dt.Threshold("x", datetime(2024, 3, 1, 9, 30, 0, 250_000))
    left = ["2024-03-01", "2024-03-01T09:30", "2024-03-01T09:30:00.25", "2024-03-01 11:30+02:00"]
    left += ["2024-03-01T09:30:00.250000999Z", "2024-03-01 04:30:00.250-05:00"]
    right = ["2024-03-02", "2024-03-01T09:30:00.250001", "2024-03-01 09:30:01Z"]
    right += ["2024-03-01T11:30:00.250001+02:00", "2024-03-01 09:30:00-00:01"]
    assert answers(split, [*left, *right, "", "NaT"], "sqlite", "TEXT") == "AAAAAABBBBB??"


@each_database
def test_a_date_is_its_midnight(dialect):
    day, midnight = date(2024, 3, 1), datetime(2024, 3, 1)
    cells = [midnight, midnight + timedelta(microseconds=1)]
    assert answers(dt.Threshold("x", day), cells, dialect, "TIMESTAMP") == "AB"
    cells = [day, day + timedelta(1)]
    assert answers(dt.Threshold("x", midnight), cells, dialect, "DATE") == "AB"
    assert answers(dt.Multiway("x", cells), [midnight], dialect, "TIMESTAMP") == "A"


@typed_databases
def test_the_sessions_time_zone_decides_nothing(dialect):
    at = datetime(2024, 3, 1, 12)
    cells = [at, at + timedelta(seconds=1)]
    connection(dialect).execute("SET TimeZone = 'Asia/Tokyo'")
    try:
        assert answers(dt.Threshold("x", at), cells, dialect, "TIMESTAMP") == "AB"
        zoned = [cell.replace(tzinfo=UTC) for cell in cells]
        assert answers(dt.Threshold("x", at), zoned, dialect, "TIMESTAMPTZ") == "AB"
    finally:
        connection(dialect).execute("RESET TimeZone")


@each_database
def test_numbers_in_text_are_numbers_and_blanks_are_missing(dialect):
    cells = ["9", " 10.5 ", "1e2", "", "  ", "NaN", None]
    assert answers(dt.Threshold("x", 10), cells, dialect, "TEXT") == "ABB????"


@pytest.mark.parametrize("kind", ["REAL", "INTEGER", "TEXT", ""])
def test_sqlite_knows_the_marks_for_missing(kind):
    cells = [0, "2", "", "\t", "NA", "?", "-"]
    assert answers(dt.Threshold("x", 1), cells, "sqlite", kind) == "AB?????"


@each_database
@pytest.mark.parametrize("at", [1, date(2024, 1, 1)])
@pytest.mark.parametrize("cell", ["12 kg", "1,5", "01/02/2024"])
def test_other_text_is_an_error(dialect, at, cell):
    with pytest.raises(ERRORS, match="column x must hold" if dialect == "sqlite" else None):
        answers(dt.Threshold("x", at), [cell], dialect, "TEXT")


@each_database
@pytest.mark.parametrize("table", [None, "t"])
@pytest.mark.parametrize("name", ["age", "True", "a`b"])
def test_an_absent_column_is_an_error(dialect, table, name):
    for tree in stump(dt.Threshold(name, 1), HALVES), stump(dt.Multiway(name, ["a", "b"])):
        with pytest.raises(ERRORS, match=r"(?i)column"):
            run_sql(tree, [{"x": 1}], dialect, table=table)


@each_database
@pytest.mark.parametrize("missing", [0, 1, HALVES])
def test_columns_may_be_named_true_and_false(dialect, missing):
    stand_in = dt.Surrogates([dt.Surrogate(dt.Threshold("False", 5))], 0)
    inner = stump(dt.Threshold("True", 1), stand_in, labels=[True, False])
    tree = dt.Node(dt.Subset("a`b", ["a"], ["b"]), (inner, dt.Leaf(False)), missing=missing)
    table = [
        {"a`b": label, "True": one, "False": two}
        for label in ("a", "b", "c", None)
        for one in (0, 7, None)
        for two in (0, 7)
    ]
    types = {"a`b": "TEXT", "True": "INTEGER", "False": "INTEGER"}
    assert run_sql(tree, table, dialect, types) == [dt.predict_one(tree, row) for row in table]


@each_database
def test_a_collation_does_not_merge_categories(dialect):
    kind = "TEXT COLLATE NOCASE"
    if dialect == "postgres":
        connection(dialect).execute(
            "CREATE COLLATION IF NOT EXISTS pg_temp.nocase"
            " (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
        kind = "TEXT COLLATE pg_temp.nocase"
    cells = ["oak", "Oak", "OAK", "ELM"]
    assert answers(dt.Multiway("x", ["oak", "Oak"]), cells, dialect, kind) == "AB??"
    assert answers(dt.Subset("x", ["oak", "elm"], ["Oak", "fir"]), cells, dialect, kind) == "AB??"


@each_database
def test_booleans_compare_as_numbers(dialect):
    cells = [False, True, None]
    assert answers(dt.Threshold("x", 0.5), cells, dialect, "BOOLEAN") == "AB?"
    assert answers(dt.Multiway("x", [0, 1]), cells, dialect, "BOOLEAN") == "AB?"
    assert answers(dt.Multiway("x", [False, True]), [0, 1, 2], dialect, "INTEGER") == "AB?"


@typed_databases
@pytest.mark.parametrize("kind", ["REAL", "DOUBLE PRECISION"])
@pytest.mark.parametrize("at", [0.3, 5.1, -0.7, 1.1e-9, 123456.8, 123456792.0, 987654336.0])
def test_a_float32_on_the_cut_goes_left(dialect, kind, at):
    narrow = np.float32 if kind == "REAL" else np.float64
    cells = [float(narrow(at)), float(np.nextafter(narrow(at), narrow(np.inf))), np.nan]
    assert answers(dt.Threshold("x", at), cells, dialect, kind) == "AB?"
    assert answers(dt.Threshold("x", np.nextafter(at, -np.inf)), cells, dialect, kind) == "BB?"


@each_database
@pytest.mark.parametrize(
    ("levels", "cells", "kind", "expected"),
    [
        (["True", "False"], [False, True, None], "BOOLEAN", "BA?"),
        (["1", "02", "3+"], [1, 2, 3], "INTEGER", "AB?"),
        (["1", "2.50", "3+"], [1.0, 2.5, 3.0], "DOUBLE PRECISION", "AB?"),
        (["1", "02", "3+"], ["1", "2", "02", "1.0"], "TEXT", "A?B?"),
        (["oak", " elm", "True"], [" oak ", "elm", "TRUE", "Oak"], "TEXT", "ABC?"),
        (["oak", " oak"], [" oak", "oak", "oak "], "TEXT", "BA?"),
        (["oak", "NA", None], ["oak", "NA", "", " ? ", "elm", None], "TEXT", "ABCC?C"),
        ([1, 2, None], ["2", "", "3"], "TEXT", "BC?"),
        ([1, 2, 3], ["1", "2.0", "03", "4"], "TEXT", "ABC?"),
        ([True, False], ["True", "FALSE", "1"], "TEXT", "ABA"),
        ([2**60, 2**60 + 1], [2**60 + 1, 2**60, 2**60 + 2], "BIGINT", "BA?"),
    ],
)
def test_a_cell_matches_the_label_that_spells_it(dialect, levels, cells, kind, expected):
    split = dt.Multiway("x", levels)
    assert answers(split, cells, dialect, kind) == expected
    tree = dt.Node(split, map(dt.Leaf, "ABC"[: len(levels)]), value="?")
    assert "".join(dt.predict(tree, {"x": cells})) == expected


@each_database
@pytest.mark.parametrize("kind", ["INTEGER", "DOUBLE PRECISION", "TEXT"])
def test_a_number_that_marked_gaps_in_training_is_missing(dialect, kind):
    data = dt.read_csv(io.StringIO("x,y\n1,A\n2,A\n8,B\n9,B\n-999,B\n"), missing=["-999"])
    cells = list(map(str, [-999, -998, 8])) if kind == "TEXT" else [-999, -998, 8]
    tree = dt.grow(data, dt.gini_gain)
    assert run_sql(tree, [{"x": cell} for cell in cells], dialect, {"x": kind}) == list("BAB")


def test_sqlite_tells_a_number_from_its_text_where_both_are_levels():
    assert answers(dt.Multiway("x", ["1", 1, "a"]), [1, "1", "a", 2], "sqlite", "") == "BAC?"


@typed_databases
def test_nan_among_numeric_categories_is_missing(dialect):
    split = dt.Multiway("x", [1.5, None])
    assert answers(split, [1.5, np.nan, 2.5], dialect, "DOUBLE PRECISION") == "AB?"


@each_database
def test_a_tree_can_define_a_generated_column(dialect):
    inner = stump(dt.Threshold("day", date(2024, 1, 1)), 0)
    inner = dt.Node(dt.Subset("job", ["cook"], ["clerk"]), (inner, dt.Leaf("C")), missing=1)
    tree = dt.Node(dt.Threshold("age", 17), (dt.Leaf("D"), inner), missing=0)
    database = connection(dialect)
    kept = "VIRTUAL" if dialect == "duckdb" else "STORED"
    database.execute(
        "CREATE TEMPORARY TABLE people (age INTEGER, job TEXT, day DATE,"
        f" answer TEXT GENERATED ALWAYS AS ({dt.to_sql(tree, dialect=dialect)}) {kept})"
    )
    database.execute("INSERT INTO people (age, job, day) VALUES (40, 'cook', '2024-01-02')")
    assert database.execute("SELECT answer FROM people").fetchall() == [("B",)]

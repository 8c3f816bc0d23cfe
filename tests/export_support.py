"""Trees of known shape, and ways to run exported code."""

import os
import sqlite3
import tracemalloc
from datetime import date
from functools import cache
from pathlib import Path

import duckdb
from toolz import partition

import dtree_fp as dt
from tests.strategies import AWKWARD_NAME

DATA = Path(__file__).parents[1] / "data"
# A connection string for a PostgreSQL on which the tests may make temporary tables.
POSTGRES = os.environ.get("DTREE_FP_TEST_POSTGRES")
DATABASES = ("sqlite", "duckdb", "postgres") if POSTGRES else ("sqlite", "duckdb")
TYPES = {
    "x": "DOUBLE PRECISION",
    AWKWARD_NAME: "DOUBLE PRECISION",
    "day": "DATE",
    "at": "TIMESTAMP",
    "select": "TEXT",
    "dt_class": "BIGINT",
    "flag": "BOOLEAN",
}


@cache
def melons():
    return dt.read_csv(DATA / "watermelon.csv", ignore=["编号"])


@cache
def penguins():
    return dt.read_csv(DATA / "penguins.csv", target="species")


def stump(split, missing=None, labels="AB"):
    return dt.Node(split, map(dt.Leaf, labels), missing=missing)


def chain(depth, missing=0):
    """The tree for y = x mod 2 on x = 0..depth, one leaf peeled off at each level."""
    tree = dt.Leaf(depth % 2)
    for x in reversed(range(depth)):
        tree = dt.Node(dt.Threshold("x", x + 0.5), (dt.Leaf(x % 2), tree), missing=missing)
    return tree


def balanced(count, missing=0):
    """The tree for y = x on x = 0..count - 1."""

    def halve(span):
        if len(span) == 1:
            return dt.Leaf(float(span[0]))
        middle = len(span) // 2
        split = dt.Threshold("x", span[middle] - 0.5)
        return lambda below: dt.Node(split, below, missing=missing), [span[:middle], span[middle:]]

    return dt.unfold(range(count), halve)


def with_peak_memory(function, argument):
    """A call's result, and the most bytes that it held at once."""
    tracemalloc.start()
    try:
        return function(argument), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def python_module(tree, **options):
    module = {}
    exec(dt.to_python(tree, **options), module)
    return module


@cache
def connection(dialect):
    if dialect == "postgres":
        import psycopg

        return psycopg.connect(
            POSTGRES,
            autocommit=True,
            cursor_factory=psycopg.RawCursor,
            prepare_threshold=None,
            options="-c jit=off",
        )
    return sqlite3.connect(":memory:") if dialect == "sqlite" else duckdb.connect()


def stored(value, dialect):
    """SQLite keeps dates as text, and booleans as 0 and 1."""
    if dialect == "sqlite" and isinstance(value, bool):
        return int(value)
    return str(value) if dialect == "sqlite" and isinstance(value, date) else value


def run_sql(tree, rows, dialect, types=TYPES, **options):
    database, names = connection(dialect), list(rows[0])
    columns = ", ".join('"' + name.replace('"', '""') + f'" {types[name]}' for name in names)
    cells = [stored(c, dialect) for i, row in enumerate(rows) for c in (i, *map(row.get, names))]
    marks = [f"${i + 1}" if dialect == "postgres" else "?" for i in range(len(cells))]
    tuples = ", ".join(f"({', '.join(row)})" for row in partition(1 + len(names), marks))
    database.execute(f"DROP TABLE IF EXISTS {'pg_temp.t' if dialect == 'postgres' else 't'}")
    database.execute(f"CREATE TEMPORARY TABLE t (place INTEGER, {columns})")
    database.execute(f"INSERT INTO t VALUES {tuples}", cells)
    query = f"SELECT {dt.to_sql(tree, dialect=dialect, **options)} FROM t ORDER BY place"
    return [answer for (answer,) in database.execute(query).fetchall()]

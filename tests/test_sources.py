"""Every kind of table gives one dataset, and new rows are matched to its columns."""

import dataclasses
from collections import namedtuple
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import attrs
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import dtree_fp as dt
from dtree_fp import Column
from dtree_fp.records.matching import read_columns
from dtree_fp.records.precision import as_written, float32_cuts

COLUMNS = {
    "wood": ["oak", None, "elm", "oak"],
    "rings": [3, 1, None, 2],
    "width": [0.5, None, -np.inf, 2.0],
    "dry": [True, False, None, True],
    "felled": [date(2024, 1, 2), None, date(1960, 1, 1), date(2024, 1, 3)],
    "sold": [datetime(2024, 1, 2, 3, 4, 5, 6), None, datetime(1960, 1, 1), datetime(2024, 1, 3)],
    "sound": ["yes", "no", "no", "yes"],
}
ROWS = [dict(zip(COLUMNS, row)) for row in zip(*COLUMNS.values())]
ARROW = pa.table(COLUMNS)


def rows_of(kind):
    return tuple(kind(**row) for row in ROWS)


SOURCES = {
    "columns": lambda: COLUMNS,
    "pandas": lambda: pd.DataFrame(COLUMNS, index=[7, 2, 9, 0]),
    "objects": lambda: pd.DataFrame(COLUMNS, dtype=object).fillna(pd.NA),
    "nullable": lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
    "arrow-backed": lambda: ARROW.to_pandas(types_mapper=pd.ArrowDtype),
    "categorical": lambda: pd.DataFrame(COLUMNS).astype({"wood": "category", "sound": "category"}),
    "zoned": lambda: pd.DataFrame(COLUMNS).assign(
        sold=lambda frame: frame["sold"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars categorical": lambda: pl.DataFrame(COLUMNS).cast({"wood": pl.Categorical}),
    "arrow": lambda: ARROW,
    "chunks": lambda: pa.concat_tables([ARROW[:1], ARROW[1:1], ARROW[1:]]),
    "duckdb": lambda: duckdb.from_arrow(ARROW),
    "dicts": lambda: iter(ROWS),
    "named tuples": lambda: rows_of(namedtuple("Log", COLUMNS)),
    "dataclasses": lambda: rows_of(dataclasses.make_dataclass("Log", COLUMNS)),
    "attrs": lambda: rows_of(attrs.make_class("Log", list(COLUMNS))),
    "dataset": lambda: dt.dataset(COLUMNS),
    "records": lambda: tuple(dt.dataset(COLUMNS)),
}


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_every_source_gives_the_same_dataset(source):
    data = dt.dataset(source())
    assert data.schema.features == (
        Column("wood", "category", ("oak", "elm")),
        Column("rings"),
        Column("width"),
        Column("dry", "category", (True, False)),
        Column("felled", "date"),
        Column("sold", "datetime"),
    )
    declared = source is SOURCES["categorical"]
    kind, classes = ("ordered", ("no", "yes")) if declared else ("category", ("yes", "no"))
    assert data.schema.target == Column("sound", kind, classes)
    assert [{**r.features, "sound": r.target} for r in data] == ROWS
    count, arrays = read_columns(source(), data.schema.features, [])
    assert count == 4
    for read, held in zip(arrays, data.features):
        assert_array_equal(read, held)
    rings = dt.dataset(source(), categorical="rings").schema.features[1]
    assert repr(rings.levels) == "(3, 1, 2)"


def test_ordered_categories_keep_their_declared_levels():
    sizes, levels = ["L", None, "S"], ["S", "M", "L"]
    for column in pd.Categorical(sizes, levels, True), pl.Series(sizes, dtype=pl.Enum(levels)):
        data = dt.dataset({"size": column, "y": list("aba")})
        assert data.schema.features == (Column("size", "ordered", ("S", "M", "L")),)
        assert data.features[0].tolist() == [2, -1, 0]
        assert dt.Dataset(tuple(data)).schema == data.schema


def test_roles():
    frame = pd.DataFrame([[1, 2, 3, 4, 5], [6, 7, 8, 9, 10]])
    data = dt.dataset(frame, ignore=0, weight=4, extra=[3])
    assert data[1] == dt.Record({"1": 7}, 8, 10, extra={"3": 9})
    assert dt.dataset(data, target="1")[1] == dt.Record({"2": 8}, 7, 10, extra={"3": 9})


@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize(
    ("values", "kind", "levels"),
    [
        (["b", "a", "c"], "category", ("b", "a", "c")),
        ([True, False, True], "category", (False, True)),
        ([1, 0, 1], "category", (0, 1)),
        ([1.5, 0.5, 1.5], "category", (0.5, 1.5)),
        ([7, -2, 5], "whole", (-2, 5, 7)),
        ([2**60 + 1, 2**60, 0], "whole", (0, 2**60, 2**60 + 1)),
        ([7.0, 2.0, 5.0], "whole", (2.0, 5.0, 7.0)),
        ([7.0, 2.0, 5.5], "number", ()),
    ],
)
def test_target_kinds(values, kind, levels, wrap, repeats):
    y = [value for value in values for _ in range(repeats)]
    data = dt.from_arrays(np.zeros((len(y), 1)), wrap(y))
    assert repr(data.schema.target) == repr(Column("y", kind, levels))
    assert data.column("y").tolist() == y


@pytest.mark.parametrize("dtype", ["i1", "u1", "u8", ">i4", "f2", "f4", "U4"])
def test_rare_labels_of_any_type_are_found(dtype):
    y = np.array([100, 0] * 999 + [0, 127, 3, 100]).astype(dtype)
    data = dt.from_arrays(np.zeros((len(y), 1)), y)
    order = [100, 0, 127, 3] if dtype == "U4" else [0, 3, 100, 127]
    assert data.schema.classes == tuple(np.array(order).astype(dtype).tolist())
    assert_array_equal(data.column("y"), y)


def test_too_many_whole_numbers_are_numbers():
    assert dt.from_arrays(np.zeros((10_001, 1)), np.arange(10_001)).schema.target.kind == "number"


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "i8", "u2", object, str])
@pytest.mark.parametrize("order", "CF")
def test_arrays_are_copied_in_any_layout(dtype, order):
    values = np.arange(30_000).reshape(-1, 3) % 1000
    X, y, weight = values.astype(dtype, order=order), np.arange(10_000) / 3, np.ones(10_000)
    data = dt.from_arrays(X, y, weight)
    X[:], y[:], weight[:] = 0, 0, 0
    assert_array_equal(data.features, values.T)
    assert data.features[0].dtype == (np.float32 if dtype == "f4" else np.float64)
    assert data[3] == dt.Record({"x0": 9, "x1": 10, "x2": 11}, 1.0)


def test_unusual_columns():
    data = dt.dataset(
        {
            "none": [None, None],
            "no text": pd.Series([None, None], dtype="string"),
            "masked": np.ma.array([1, 2], mask=[True, False]),
            "money": [Decimal("1.25"), None],
            "sparse": pd.arrays.SparseArray([0, 1.5]),
            "y": ["a", "b"],
        }
    )
    assert {column.kind for column in data.schema.features} == {"number"}
    assert list(data[0].features.values()) == [None, None, None, 1.25, 0]


@pytest.mark.parametrize(
    "column",
    [[2**53 + 1, None], [10**30, 1], np.array([2**53 + 1, 0]), pd.array([2**53 + 1, None])],
)
def test_huge_whole_numbers_are_labels_or_refused(column):
    table = {"id": column, "y": ["a", "b"]}
    with pytest.raises(ValueError, match=r"'id'.*2\*\*53.*categorical="):
        dt.dataset(table)
    assert dt.dataset(table, categorical="id")[0].features["id"] == column[0]


AB = {"a": [1, 2], "y": ["p", "q"]}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([], {}, "no rows"),
        (pd.DataFrame(AB)[:0], {}, "no rows"),
        (AB, {"target": "Y"}, "no column 'Y' for target=. Did you mean 'y'"),
        (AB, {"target": "y", "ignore": "y"}, "take it out of ignore="),
        (AB, {"target": [0, 1]}, "from_arrays"),
        ({"a": [1, 2], "y": ["p"]}, {}, "'y' has 1 values, but 'a' has 2"),
        ([[1, 2], [1]], {}, "Row 1 has 1 values"),
        ([{"a": 1, "y": 1}, {"y": 2}], {}, "Row 1 has no 'a'"),
        ({"a": [1, 2], "y": ["p", None]}, {}, "missing in 1 of 2 rows, first in row 1"),
        ({"a": [1, 2], "y": [np.inf, 1]}, {}, "infinite"),
        (AB, {"weight": [1, -1]}, "row 1 .* is -1"),
        (AB, {"weight": [np.nan, 1]}, "row 0 .* is nan"),
        (AB, {"weight": [0, 0]}, "All weights are zero"),
        (AB, {"weight": [1]}, "1 weights for 2 rows"),
        (AB | {"a": [1.5, "?"]}, {}, r"mixes values such as 1.5 with '\?'"),
        (AB | {"a": [[1], [2]]}, {}, "holds list values"),
        (AB | {"a": np.array([1j, 2])}, {}, "complex"),
        (AB | {"a": pd.to_timedelta([1, 2])}, {}, "timedelta"),
        ({"a": 1, "y": 2}, {}, "single row"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "a", "y"]), {}, "share a name.*'a' 2 times"),
        (scipy.sparse.eye(2), {}, "toarray"),
        (scipy.sparse.dok_matrix((2, 2)), {}, "toarray"),
        (pl.LazyFrame(AB), {}, "collect"),
        ("table.csv", {}, "read_csv"),
        (np.zeros(3), {}, "reshape"),
    ],
)
def test_bad_tables_name_the_cause(source, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        dt.dataset(source, **options)


def matched(values, column):
    return read_columns({"c": values, "unused": [[]]}, [column], ["c"])[1][0].tolist()


@pytest.mark.parametrize(
    ("levels", "values", "codes"),
    [
        (("a", "b"), ["b", None, "z"], [1, -1, -2]),
        (("a", "b"), [np.nan, np.nan], [-1, -1]),
        ((3, 4), ["4", "3.0", "5"], [1, 0, -2]),
        (("1", "2", "x"), [2.0, 1.0, 7.0], [1, 0, -2]),
        (("007", "x"), [7], [0]),
        (("007", "x"), ["7"], [-2]),
        ((True, False), ["FALSE", "true"], [1, 0]),
        (("TRUE", "FALSE"), [False], [1]),
        (("2024-01-02", "never"), [date(2024, 1, 2)], [0]),
    ],
)
def test_categories_match_by_value(levels, values, codes):
    assert matched(values, Column("c", "category", levels)) == codes


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        (Column("c", "category", ("a", "b")), [0, 1], "grown on labels such as 'a'"),
        (Column("c", "category", (1, 2)), ["a"], "grown on labels such as 1"),
        (Column("c", "category", ("1", "01")), [1], "could be"),
        (Column("c"), ["tall"], "grown on numbers"),
        (Column("c"), [date(2024, 1, 1)], "grown on numbers"),
        (Column("c", "date"), [19000], "grown on dates"),
        (Column("d"), [1], "no column 'd'"),
    ],
)
def test_a_mismatch_is_an_error(column, values, message):
    with pytest.raises(ValueError, match=message):
        matched(values, column)


def test_text_matches_numbers_and_dates():
    assert matched(["1.5", "2"], Column("c")) == [1.5, 2]
    assert matched(["1970-01-03", datetime(1970, 1, 1, 12)], Column("c", "date")) == [2, 0.5]


def test_arrays_are_read_by_position_without_copying():
    X = np.arange(6.0).reshape(3, 2)
    count, (second,) = read_columns(X, [Column("b")], ["a", "b"])
    assert count == 3 and second.tolist() == [1, 3, 5] and np.shares_memory(second, X)
    with pytest.raises(ValueError, match="2 columns, but the tree was grown on 3"):
        read_columns(X.tolist(), [], ["a", "b", "c"])


@pytest.mark.parametrize(
    "rows", [[], ARROW[:0], pd.DataFrame(COLUMNS)[:0], pl.DataFrame(ARROW[:0])]
)
def test_no_rows_are_fine(rows):
    count, arrays = read_columns(rows, dt.dataset(COLUMNS).schema.features, [])
    assert count == 0 and [len(array) for array in arrays] == [0] * 6


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (pd.date_range("2024-01-01", periods=4, freq="h"), "datetime"),
        (pd.date_range("2024-01-01", periods=4, freq="h", tz="Asia/Tokyo"), "datetime"),
        (pd.period_range("2024-01", periods=4, freq="M"), "date"),
        (pd.interval_range(0, 4), "category"),
    ],
)
def test_pandas_scalars_in_rows_are_read_as_in_their_frame(values, kind):
    frame = pd.DataFrame({"x": values, "y": list("ppqq")})
    rows, data = frame.to_dict("records"), dt.dataset(frame)
    assert data.schema.features[0].kind == kind
    assert dt.dataset(rows) == data
    tree = dt.from_json(dt.to_json(dt.grow(data, dt.gini_gain)))
    assert dt.predict(tree, rows).tolist() == list("ppqq")


def test_bins_from_pandas_cut_match_in_rows_and_in_exported_python():
    frame = pd.DataFrame({"x": pd.cut([1, 2, 3, 4], 4), "y": list("ppqq")})
    tree, rows, module = dt.grow(dt.dataset(frame), dt.gini_gain), frame.to_dict("records"), {}
    exec(dt.to_python(tree), module)
    assert dt.predict(tree, rows).tolist() == list(map(module["predict"], rows)) == list("ppqq")


def test_bins_are_kept_only_with_the_binned_values():
    raw = dt.dataset({"x": [*range(12), None], "y": [*"pq" * 6, "p"]})
    data = dt.binned(raw, 3)
    x = data.column("x")
    kept = [
        dt.Dataset(tuple(data)),
        data[:2] + tuple(data[9:]),
        data.with_columns({"x": x[::-1]}),
        dt.dataset(data, target="y"),
    ]
    dropped = [
        data + raw[:1],
        data + dt.binned(raw, 2),
        dt.Dataset((data[0], data[1], dt.Record({"x": 5}, "p"))),
        data.with_columns({"x": x - 0.5}),
        dt.Dataset(attrs.evolve(a, features=b.features) for a, b in zip(data, raw)),
    ]
    assert [each.schema.features[0].floors for each in kept] == [(0, 4, 8)] * len(kept)
    assert [each.schema.features[0].floors for each in dropped] == [()] * len(dropped)


def test_wide_types_hold_the_same_values():
    days, y = [date(2024, 1, 1), None], ["p", "q"]
    table = pa.table({"x": pa.array(days, pa.date64()), "y": y})
    assert dt.dataset(table) == dt.dataset({"x": days, "y": y})
    frame = pl.DataFrame({"x": pl.Series([1, None], dtype=pl.Int128), "y": y})
    assert dt.dataset(frame) == dt.dataset({"x": [1, None], "y": y})


def test_columns_of_uuids_hold_their_values():
    shops, y = [UUID(int=7), None, UUID(int=7), UUID(int=9)], list("pqpq")
    in_arrow = pa.array([shop and shop.bytes for shop in shops], pa.binary(16)).cast(pa.uuid())
    for table in pl.DataFrame({"x": shops, "y": y}), pa.table({"x": in_arrow, "y": y}):
        assert dt.dataset(table).column("x").tolist() == shops


@pytest.mark.parametrize(
    "y",
    [
        pd.Categorical([3, 1, 3], [3, 2, 1]),
        pd.Categorical([3, 1, 3], [3, 2, 1], ordered=True),
        pa.DictionaryArray.from_arrays([0, 2, 0], [3, 2, 1], ordered=True),
        pl.Series(["a", "c", "a"], dtype=pl.Enum(["c", "b", "a"])),
    ],
)
def test_a_targets_declared_order_is_kept(y):
    data = dt.from_arrays(np.zeros((3, 1)), y)
    assert data.schema.target.kind == "ordered"
    assert data.schema.classes in [(3, 2, 1), ("c", "b", "a")]
    for same in dt.Dataset(tuple(data)), dt.dataset(data), data[:1] + tuple(data[1:]):
        assert same.schema == data.schema


def test_classes_that_are_numbers_are_sorted_on_every_route():
    high, low = dt.dataset({"x": [1, 2], "y": [9, 5]}), dt.dataset({"x": [1, 2], "y": [7, 0]})
    by_hand = dt.Dataset(dt.Record({"x": 1}, y) for y in (9, 5, 7, 0))
    coded = dt.dataset({"y": pa.array([9, 5, 7, 0]).dictionary_encode()})
    for data in high + low, by_hand, coded, by_hand.with_columns({"target": [9, 5, 7, 0]}):
        assert data.schema.classes == (0, 5, 7, 9)
        assert [record.target for record in data] == [9, 5, 7, 0]
    assert dt.classes(dt.Node(dt.Threshold("x", 0), map(dt.Leaf, [True, False]))) == (False, True)


COUNTED = {"size": ["XL", "S", "M"], "w": [5, 1, 0.5], "n": [0, 3, 2], "y": [2.5, 1, 0]}


def test_counts_give_the_long_table():
    long = {"size": list("SSSMM"), "w": [1, 1, 1, 0.5, 0.5], "y": [1.0, 1, 1, 0, 0]}
    expected, sizes = dt.dataset(long, weight="w"), {"size": COUNTED["size"]}
    for data in (
        dt.dataset(COUNTED, weight="w", counts="n"),
        dt.dataset(COUNTED, weight=COUNTED["w"], counts=COUNTED["n"], ignore=["w", "n"]),
        dt.from_arrays(sizes, COUNTED["y"], COUNTED["w"], counts=COUNTED["n"]),
        dt.from_arrays(sizes | {"n": COUNTED["n"]}, COUNTED["y"], COUNTED["w"], counts="n"),
    ):
        assert data == expected and data.schema == expected.schema


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([1, 1.5, 1], "row 1 .* is 1.5"),
        ([1, 1, -1], "row 2 .* is -1"),
        ([None, 1, 1], "row 0 .* is nan"),
        ([0, 0, 0], "All counts are zero"),
        ([1, 1], "2 counts for 3 rows"),
        ([1, 1, 10**12], "limit is 200,000,000 cells.*weight="),
        ("y", "take it out of counts="),
    ],
)
def test_bad_counts_are_refused(counts, message):
    with pytest.raises(ValueError, match=message):
        dt.dataset(COUNTED, "y", counts=counts)


def test_a_float32_means_its_shortest_decimal():
    chance = np.random.default_rng(0)
    any_bits = chance.integers(0, 0x7F800000, 20_000).astype("u4").view("f4")
    values = np.concatenate([any_bits, -any_bits, np.float32(2.0 ** np.arange(-149, 128))])
    expected = [float(v) if v.is_integer() else float(str(v)) for v in values]
    assert as_written(values).tolist() == expected


@given(st.floats(allow_nan=False) | st.floats(width=32).map(lambda v: float(str(np.float32(v)))))
def test_a_float32_cut_is_the_last_value_read_at_or_below_the_threshold(at):
    cut = float32_cuts(np.array([at])).astype("f4")
    if not np.isfinite(at):
        assert_array_equal(cut, [at])
        return
    with np.errstate(over="ignore"):
        assert as_written(cut) <= at < as_written(np.nextafter(cut, np.float32(np.inf)))

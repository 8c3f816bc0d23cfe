"""Parquet, ARFF and Excel files give the dataset of the table that was saved in them."""

import gzip
import io
import random
import sys
import zipfile
from datetime import date, datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dtree_fp as dt
from dtree_fp._support.errors import InputError

TABLE = {
    "wood": ["oak, old", "érable", None, "松"],
    "girth": [1.125, None, 950.0, 0.1],
    "felled": [date(2024, 1, 2), date(2024, 2, 1), None, date(1999, 12, 31)],
    "seen": [datetime(2024, 1, 2, 10, 30), None, datetime(2024, 1, 3, 0, 0, 5), None],
    "sound": ["yes", "no", "no", "yes"],
}
ROWS = [list(TABLE), *map(list, zip(*TABLE.values()))]
ARFF = """\
% Logs, by the river
@RELATION 'the logs'

@attribute wood string
@ATTRIBUTE\t'girth'\tINTEGER  % in cm
@attribute felled date "dd/MM/yyyy"
@attribute seen date
@attribute sound { 'yes', 'no' }
@data
'oak, old',1.125,02/01/2024,2024-01-02T10:30:00,yes
% a remark
érable\t? 01/02/2024, ?, no  % cracked

?,950,?,2024-01-03T00:00:05,'no'
"松",0.1,31/12/1999,?,yes
"""


def parquet(table):
    pq.write_table(pa.table(table), file := io.BytesIO())
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save(file := io.BytesIO())
    return file.getvalue()


def archive(name, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr(name, content)
    return file.getvalue()


def read(content, **options):
    return dt.read(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


FILES = {
    "parquet": parquet(TABLE),
    "parquet with row labels": pd.DataFrame(TABLE, index=[7, 3, 9, 8]).to_parquet(),
    "arff": ARFF.encode(),
    "arff from windows": ARFF.replace("\n", "\r\n").encode("utf-8-sig"),
    "compressed arff": gzip.compress(ARFF.encode()),
    "excel": workbook(logs=ROWS),
    "excel with a title and a margin": workbook(
        logs=[[None, "Logs"], [], *([None, None, *row] for row in ROWS)]
    ),
    "excel with other sheets": workbook(
        hidden=[["a"], [1]],
        empty=[],
        cover=[["Logs"], ["by", "us"]],
        logs=ROWS,
        sums=[["a", "b"], [1, 2]],
    ),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_every_format_gives_the_table(content):
    data = read(content)
    assert data == dt.dataset(TABLE)
    assert data.schema.features == dt.dataset(TABLE).schema.features
    assert data.schema.notation == dt.Notation()


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_every_format_gives_rows_to_predict(content):
    tree = dt.id3(dt.dataset(TABLE, ignore="wood"))
    assert dt.predict(tree, dt.read_rows(io.BytesIO(content), tree)).tolist() == TABLE["sound"]
    assert read(content, like=tree) == dt.dataset(TABLE, ignore="wood")


@pytest.mark.parametrize("save", [parquet, lambda t: workbook(a=[list(t), *zip(*t.values())])])
def test_stored_numbers_are_not_read_with_a_trees_decimal_comma(save):
    tree = dt.id3(read("a;y\n0,5;low\n2.000;high\n"))
    rows = dt.read_rows(io.BytesIO(save({"a": [1.125, 1500]})), tree)
    assert dt.predict(tree, rows).tolist() == ["low", "high"]


LEVELS = """\
@relation r
@attribute 'wind speed' {calm, 'very high', 2, light}
@attribute n numeric
@attribute go {never, no, yes}
@data
light,3,yes
{0 'very high', 2 no}
{1 2, 2 no}
"""


@pytest.mark.parametrize("options", [{}, {"categorical": ["wind speed", "go"]}])
def test_arff_keeps_its_declared_levels(options):
    data = read(LEVELS, **options)
    levels = "calm", "very high", "2", "light"
    assert data.schema.features[0] == dt.Column("wind speed", "category", levels)
    assert data.schema.target == dt.Column("go", "ordered", ("never", "no", "yes"))
    assert dt.classes(dt.c45(data)) == ("never", "no", "yes")
    assert dt.classes(dt.c45(read(LEVELS, target="wind speed"))) == levels


def test_a_sparse_arff_row_leaves_out_zeros_and_first_levels():
    assert [tuple(row.features.values()) for row in read(LEVELS)[1:]] == [
        ("very high", 0),
        ("calm", 2),
    ]


def test_roles_apply_to_typed_files():
    assert read(LEVELS, counts="n").column("go").tolist() == ["yes"] * 3 + ["no"] * 2
    data = read(parquet({"a": ["010", "020"], "b": [1, 2], "y": [0, 1]}), numeric="a", weight="b")
    assert data[1] == dt.Record({"a": 20}, 1, 2)


def test_a_cell_merged_over_rows_belongs_to_each():
    rows = [["site", "y"], ["hill", "p"], [None, "q"], [None, "p"]]
    book = openpyxl.load_workbook(io.BytesIO(workbook(a=rows)))
    book.active.merge_cells("A2:A3")
    book.save(file := io.BytesIO())
    assert read(file.getvalue()).column("site").tolist() == ["hill", "hill", None]


def test_numbers_that_a_workbook_holds_as_text_show_their_own_decimal_mark():
    data = read(workbook(a=[["a", "b", "y"], ["0,5", "3.000", "p"], [1.125, 4, "q"]]))
    assert [tuple(row.features.values()) for row in data] == [(0.5, 3000), (1.125, 4)]


def test_a_sheet_is_chosen_by_name():
    content = workbook(first=[["a", "y"], [1, "p"]], second=[["b", "y"], ["n/a", 1], ["007", 0]])
    assert read(content, sheet="second") == (dt.Record({"b": None}, 1), dt.Record({"b": "007"}, 0))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (LEVELS.replace("light,3", "gale,3"), {}, "Line 6 has a value that is not among"),
        (LEVELS.replace("light,3", "light,x"), {}, "Line 6 has a word where a number"),
        (LEVELS.replace("light,3", "light"), {}, "Line 6 does not have one value for each"),
        (LEVELS.replace("n numeric", "n relational"), {}, "Line 3 is not an attribute"),
        (LEVELS.replace("3,yes", "3,?"), {}, "'go' is missing in 1 of 3 rows, first in row 1 "),
        (LEVELS.partition("light,3")[0], {}, "no rows"),
        (ARFF.replace("31/12", "31/13"), {}, "'felled' holds '31/13/1999'"),
        (LEVELS, {"separator": ";"}, "separator=';' does not apply to an ARFF file"),
        (FILES["parquet"], {"header": False}, "does not apply to a Parquet file"),
        (FILES["parquet"][:-20], {}, "Parquet file is damaged"),
        (FILES["excel"][:-20], {}, "workbook is damaged"),
        (FILES["excel"], {"sheet": "May"}, "no sheet 'May'.*'logs'"),
        (workbook(a=[]), {}, "empty"),
        (workbook(sums=[["a", "b"], [1, 2]], logs=ROWS), {}, "all hold tables.*sheet='logs'"),
        (workbook(a=[["a", "y"], [950, "p"], ["1.200", "q"]]), {}, "'1.200' has a point"),
        (workbook(a=[[], ["a", "y"], [1.5, "p"], ["x", "q"]]), {}, "Line 4, column 'a': 'x'"),
        (archive("table.csv", "a,y\n1,p\n"), {}, "zip archive.*Unpack it"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_name_the_cause(content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_a_small_workbook_may_not_unpack_to_a_huge_one():
    with pytest.raises(ValueError, match="unpacks to more than 128 MiB"):
        read(archive("xl/workbook.xml", bytes(130 << 20)))


@pytest.mark.parametrize("name", ["parquet", "arff", "excel"])
def test_damaged_files_give_a_dataset_or_a_plain_error(name):
    draw, refused = random.Random(0), 0
    for _ in range(150):
        content = bytearray(FILES[name])
        content[draw.randrange(len(content))] = draw.choice(b"\0\xff,' {}%\n9")
        try:
            read(bytes(content))
        except ValueError as error:
            assert type(error) in (ValueError, InputError)
            refused += 1
    assert refused


@pytest.mark.parametrize(("extra", "module"), [("arff", "arff"), ("excel", "python_calamine")])
def test_a_lacking_library_names_its_extra(monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"\[{extra}\]"):
        read(FILES[extra])

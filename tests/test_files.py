"""Files as people save them give the clean file's dataset, or an error that names the place."""

import bz2
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import pytest

import dtree_fp as dt

ROOT = Path(__file__).parents[1]
CLEAN = "city,price,count,sold\nZürich,1234.5,3,yes\nKöln,-0.25,,no\nZürich,7,12000,no\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(content, **options):
    content = content.encode() if isinstance(content, str) else content
    return dt.read_csv(io.BytesIO(content), **options)


def column(cells, **options):
    text = "a\ty\n" + "".join(f"{cell}\t{'pq'[row % 2]}\n" for row, cell in enumerate(cells))
    return [record.features["a"] for record in read(text, **options)]


FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "wide commas": CLEAN.replace(",", "，"),
    "spaces": CLEAN.replace(",,", ",?,").replace(",", "   "),
    "spaces and decimal commas": EUROPEAN.replace(";;", ";NA;").replace(";", " "),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("12000", "12.000"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"').replace("12000", '"12,000"'),
    "padding": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "padded quotes": CLEAN.replace(",no", ', "no"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "empty rows": CLEAN.replace("no\n", "no\n\n,,,\n  \n"),
    "bare separators": CLEAN + ",,,\n , , , \n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on data": CLEAN.replace("no\n", "no,\n"),
    "trailing separator on names": CLEAN.replace("sold", "sold,"),
    "title": "Sales, by city\n\n" + CLEAN,
    "title of three cells": "Sales, by city, 2024\n" + CLEAN,
    "title as wide as the table": "Sales, by city, May, final\n\n" + CLEAN,
    "wider title": "Sales, by city, May, final, checked\n" + CLEAN,
    "comments as wide as the table": "# a, b, c, d\n# e, f, g, h\n" + CLEAN,
    "empty row under the names": CLEAN.replace("\n", "\n\n", 1),
    "padded title": "Sales,,,\nExported:,2024-01-01,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "row labels": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_reads_as_the_clean_file(content):
    assert read(content) == (
        dt.Record({"city": "Zürich", "price": 1234.5, "count": 3}, "yes"),
        dt.Record({"city": "Köln", "price": -0.25, "count": None}, "no"),
        dt.Record({"city": "Zürich", "price": 7, "count": 12000}, "no"),
    )


def test_chinese_encodings():
    path = ROOT / "data/watermelon.csv"
    assert read(path.read_text(encoding="utf-8").encode("gbk")) == dt.read_csv(path)


@pytest.mark.parametrize("name", ["größe", "t °C in €", "size µm", "niño"])
def test_small_western_files(name):
    assert read(f"{name};preis;y\n1,5;2;ja\n2,5;3;nein\n".encode("cp1252"))[0].features[name] == 1.5


def test_a_title_above_labels():
    table = "a b y\n" + "u v p\nw x q\n" * 2
    assert read("My data set\n\n" + table) == read("All of my data\n" + table) == read(table)


def test_a_second_stray_is_added_to_the_marks_given():
    with pytest.raises(ValueError, match=r"'void'.*add it to missing="):
        column([1.5, 2.5, "oops", "void"], missing=["oops"])


def test_quoted_cells_keep_what_they_hold():
    data = read('"pipe 3"" <R&D>",y\n"x,y",p\n"two\n\nlines",q\n5" nail,p\n')
    assert data.column('pipe 3" <R&D>').tolist() == ["x,y", "two\n\nlines", '5" nail']


@pytest.mark.parametrize(
    "cells",
    [
        ["yes", "no", "None"],
        ["TRUE", "FALSE"],
        ["+", "-"],
        ["007", "12", "0"],
        ["2", "3", "4", "5more"] * 2,
        ["1st", "2nd", "3rd"],
        ["10-14", "0-4"],
    ],
)
def test_labels_stay_as_typed(cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1", "?", "NA", "n/a", "-", "", " ? ", "2e1"], {}, [1, *[None] * 6, 20]),
        (["0.1", "1.0000000000000002", "-inf"], {}, [0.1, 1.0000000000000002, -float("inf")]),
        (["EU", "NA", "?"], {}, ["EU", None, None]),
        (["EU", "NA", ""], {"missing": []}, ["EU", "NA", None]),
        (["1.5", "-999"], {"missing": [-999]}, [1.5, None]),
        (["1.5", "oops", "NA", "-"], {"missing": ["oops"]}, [1.5, None, None, None]),
        (["EU", "oops", "?", "-"], {"missing": ["oops"]}, ["EU", None, None, "-"]),
        (["EU", "NA", "?"], {"missing": ["?"]}, ["EU", "NA", None]),
        (["1.50", "2"], {"categorical": "a"}, ["1.50", "2"]),
        (["1,234", "5"], {"decimal": ","}, [1.234, 5]),
        (["1,234", "5"], {"decimal": "."}, [1234, 5]),
        (["2024-01-31", "-"], {}, [date(2024, 1, 31), None]),
        (["1969-12-31", "NA"], {}, [date(1969, 12, 31), None]),
        (["2024-01-31", "9999-01-01 10:00"], {}, [datetime(2024, 1, 31), datetime(9999, 1, 1, 10)]),
        (["31/01/2024", "01/02/2024"], {}, [date(2024, 1, 31), date(2024, 2, 1)]),
        (["01/02/2024"], {"date_format": "%m/%d/%Y"}, [date(2024, 1, 2)]),
        (["2024-01-31T10:00+02:00"], {}, [datetime(2024, 1, 31, 8)]),
    ],
)
def test_cells_are_read_as_what_they_spell(cells, options, values):
    assert column(cells, **options) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*range(500), "oops", "oops"], "Line 502, column 'a': 'oops' is not a number"),
        ([1, 2, "l", 2], "Line 4, column 'a': 'l' is not a number"),
        ([1.5, "tall"], "'tall' is not a number"),
        (["5", "1,234"], "Line 3.*decimal="),
        (["$1.50", "$2"], "with a unit"),
        (["01/02/2024"], "date_format="),
        (["2024-01-01", "2024-01-02", "2024-13-01"], "Line 4.*is not a date"),
        ([2**53 + 1, 1], r"9007199254740993.*2\*\*53"),
    ],
)
def test_doubtful_cells_are_errors(cells, message):
    with pytest.raises(ValueError, match=message):
        column(cells)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,y\n", "no rows"),
        ("a,y", "no rows"),
        ("a,b,y\n1,2,p\n\n3,q\n4,5,p\n", "Line 4 has 2 cells, but line 1 has 3"),
        ("a,b,y\n1,2,p\n3,4,5,q\n4,5,p\n", "Line 3 has 4 cells"),
        ("a,b,y\n1,2,p\nq\n4,5,p\n", "Line 3 has 1 cell,"),
        ("a,b,a\n1,2,p\n", "both column 1 and column 3 'a'"),
        ("a,,b,y\n1,2,3,p\n", "Column 2 has no name"),
        ('a,y\n1,p\n2,"q\n3,p\n', "Line 3 has a quote that is not closed"),
        ("a,y\n" + "1,p\n" * 200 + '2,"q\n3,p\n', "Line 202 has a quote"),
        ("Title\n\na,y\n1,p\n\n2,NA\n", "'y' is missing in 1 of 2 rows, first in line 6"),
        ("a,y\np,1\nq,2\nTotal,3\n", "Line 4.*totals"),
        ("a,b,y\nmm,g,\n1,2,p\n3,4,q\n", "Line 2 looks like units.*mm, g"),
        ("Sales, May, north\na,b,y\n" + "u,v,p\nw,x,q\n" * 2, "Line 2.*skip=1 if these are"),
        ("a,b,y\n-,-,\n1,2,p\n3,4,q\n", "Line 2 has no target.*row of units"),
        ("1.5,p\n2.5,q\n", "header=False"),
        ("red,p\nblue,q\nred,p\n", "header=False"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        (b"PK\x03\x04" + bytes(range(256)), "not text"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_bad_files_name_the_place(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_options_override_what_is_found():
    assert read("1,5;p;\n2,5;q;\n", header=False)[0] == dt.Record({"x0": 1.5}, "p")
    assert read("2019,y\n1,p\n", skip=0)[0] == dt.Record({"2019": 1}, "p")
    assert read("a,b\nc:y\n1:p\n", skip=1, separator=":")[0] == dt.Record({"c": 1}, "p")
    assert read("é,y\n1,p".encode("cp437"), encoding="cp437")[0].features == {"é": 1}
    data = read("w,id,a,y\n2,x1,5,p\n0.5,7,6,q\n", weight="w", extra="id")
    assert data[1] == dt.Record({"a": 6}, "q", 0.5, extra={"id": "7"})


def test_whole_targets_are_ints():
    assert repr(read("a,y\n1,1\n2,0\n").schema.classes) == "(0, 1)"
    assert read("a,y\n1,1\n2,0\n", categorical="y").schema.classes == ("1", "0")


def test_a_large_file_reads_as_a_small_one():
    names, rows = CLEAN.split("\n", 1)
    assert read(f"{names}\n{rows * 25_000}") == read(CLEAN) * 25_000


TRAIN = "doors,age,y\n1,5,p\n2,6,q\nx,7,r\n1,8,p\n-,9,s\nx,5,r\n"


def test_new_files_take_their_kinds_from_the_tree():
    train = read(TRAIN)
    tree, test = dt.id3(train), "note,age,doors,y\nnew,,2,q\nold,,1,p\n"
    assert dt.predict(tree, read(test)).tolist() == ["q", "p"]
    assert read(test, like=tree).schema == train.schema
    assert dt.predict(tree, dt.read_rows(io.StringIO("doors\n2\n-\n"), tree)).tolist() == ["q", "s"]
    rows = dt.read_rows(io.StringIO("2,\n1,\n"), tree, header=False)
    assert dt.predict(tree, rows).tolist() == ["q", "p"]
    assert read("doors,age,y\n9,05,t\n", like=tree)[0] == dt.Record({"doors": "9", "age": 5}, "t")
    with pytest.raises(ValueError, match="read_rows"):
        read("doors,age\n1,5\n", like=tree)


def test_levels_keep_the_type_that_they_have_in_the_tree():
    train = dt.dataset({"n": [3, 4], "dry": [True, False], "y": [0, 1]}, categorical="n")
    data = read("n,dry,y\n4,TRUE,1\n5,false,0\n", like=train)
    assert repr(data[1]) == "Record({'n': 5, 'dry': False}, 0)"


def test_damaged_files_give_a_dataset_or_a_value_error():
    draw = random.Random(0)
    pieces = [*(bytes([byte]) for byte in b',;" \t\r\n\0\xff-.0'), b"", b"NA", b"9" * 30, b"1e999"]
    for _ in range(500):
        content = bytearray(draw.choice([CLEAN, EUROPEAN, "a,y\n1,2\n"]).encode())
        for _ in range(4):
            at = draw.randrange(len(content) + 1)
            content[at : at + draw.choice([0, 1, 5])] = draw.choice(pieces)
        try:
            data = read(bytes(content), header=draw.random() < 0.7)
        except ValueError as error:
            assert type(error) is ValueError
        else:
            assert dt.Dataset(tuple(data)) == data


def test_reading_loads_no_data_frame_library():
    code = (
        "import sys, dtree_fp as dt; assert 'pyarrow' not in sys.modules; "
        "dt.read_csv('data/penguins.csv'); assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_real_tables_need_no_options(shared):
    for entry in json.loads((shared / "real/manifest.json").read_bytes())["datasets"].values():
        data = dt.read_csv(shared / "real" / entry["file"])
        coded = {column.name for column in data.schema.features if column.is_coded}
        assert coded == {*entry["categorical"]} - {*entry["categorical_that_look_numeric"]}
        gaps = sum((a < 0 if a.dtype.kind == "i" else a != a).sum() for a in data.features)
        assert (len(data), gaps) == (entry["rows"], entry["missing_cells"])


def test_files_as_found(shared):
    def values(data):
        return sorted((*record.features.values(), record.target) for record in data)

    short, full = (dt.read_csv(ROOT / f"data/watermelon{v}.csv") for v in ("", "-3.0"))
    found = shared / "as-found"
    assert dt.read_csv(found / "watermelon2-gbk.csv") == short
    assert dt.read_csv(found / "watermelon3-bom-crlf.csv") == full
    tabs = dt.read_csv(found / "watermelon2-tabs.txt")
    assert values(tabs) == values(dt.dataset(short, ignore="编号"))
    assert dt.read_csv(found / "watermelon2a-empty-cells.txt")[0].features["色泽"] is None
    for name, same in ("gbk-trailing-spaces", full), ("spaces", dt.dataset(full, ignore="编号")):
        assert values(dt.read_csv(found / f"watermelon3-{name}.txt", header=False)) == values(same)
        with pytest.raises(ValueError, match="header=False"):
            dt.read_csv(found / f"watermelon3-{name}.txt")

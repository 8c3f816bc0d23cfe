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
from dtree_fp._support.errors import InputError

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
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n"
        for line in CLEAN.replace("\n", "\n:--,--:,---,:-:\n", 1).splitlines()
    ),
    "short markdown rule": "".join(
        f"|{line.replace(',', '|')}|\n" for line in CLEAN.replace("\n", "\n-,-,-,-\n", 1).split()
    ),
    "underlined names": CLEAN.replace(",", " | ").replace("\n", "\n-----+----+---+---\n", 1),
    "blanks and a tab": CLEAN.replace(",,", ",?,")
    .replace(",no", "\tno")
    .replace(",yes", "\tyes")
    .replace(",", "  "),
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


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_cell_does_not_set_the_encoding(encoding):
    text = "page,city,y\n<meta charset=koi8-r>,Zürich,p\nnone,Köln,q\n"
    assert read(text.encode(encoding)).column("city").tolist() == ["Zürich", "Köln"]


def test_na_beside_codes_is_missing_where_it_also_marks_numbers():
    data = read("state,age,y\nNY,31,p\nNA,NA,q\nTX,40,p\n")
    assert data[1].features == {"state": None, "age": None}


def test_blanks_and_a_tab_without_a_header():
    data = read('18.0  8  307.\t"old coupe"\n15.5  ?  350.\t"new van"\n', header=False)
    assert data[1] == dt.Record({"x0": 15.5, "x1": None, "x2": 350}, "new van")


def test_tabs_divide_cells_that_hold_spaces():
    data = read("first seen\tpeople\n2024-01-02 10:00\t1 200\n2024-01-03 11:00\t3 400\n")
    assert data[0] == dt.Record({"first seen": datetime(2024, 1, 2, 10)}, 1200)


@pytest.mark.parametrize(
    "text",
    [
        "0,1,y\n" + "4,5,p\n6,7,q\n" * 2,
        "0,1\n" + "0.5,1\n2.25,0\n" * 3,
        ",0,1\n0,4,5\n1,6,7\n",
        "0,1,2\n4,5,p\n6,7,q\n",
    ],
)
def test_the_names_that_pandas_gives_are_names(text):
    assert read(text).schema.features[0].name == "0"


def test_padding_before_a_quote_is_found_anywhere():
    data = read("a,y\n" + "some words,p\n" * 100_000 + 'other, "q"\n')
    assert data.schema.classes == ("p", "q")


def test_a_header_longer_than_any_cell_may_be():
    names = [f"measurement_{number:09}" for number in range(7000)]
    data = read(",".join(names) + ",y\n" + "3," * 7000 + "p\n" + "4," * 7000 + "q\n")
    assert data[1] == dt.Record(dict.fromkeys(names, 4), "q")


def test_a_row_of_several_megabytes():
    names, long = [f"c{number}" for number in range(40)], "word" * 25_000
    rows = [names, ["u"] * 40, [long] * 40, ["v"] * 40]
    assert read("\n".join(map(",".join, rows)))[1].target == long


@pytest.mark.parametrize("blank", ["\n", "\r\n", "  \n"])
def test_blank_lines_are_passed_over_in_bulk_and_still_counted(blank):
    gap = blank * 5_000_000
    with pytest.raises(ValueError, match="first in line 10000003"):
        read(f"{gap}a,y\n1,p\n{gap}2,\n{gap}")


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_small_file_may_not_unpack_to_a_huge_one(compress):
    with pytest.raises(ValueError, match="unpacks to more than 128 MiB"):
        read(compress(bytes(1 << 20)) * 10_000)  # 10 GiB, in streams that follow each other


@pytest.mark.parametrize(
    ("targets", "advised"), [("p,,q", False), ("p,NA,", False), ("1,NA,2", False), ("p,NA,q", True)]
)
def test_keeping_marks_as_labels_is_advised_only_where_it_helps(targets, advised):
    text = "a,y\n" + "".join(f"{row},{y}\n" for row, y in enumerate(targets.split(",")))
    with pytest.raises(ValueError, match="first in line 3") as caught:
        read(text)
    assert ("missing=[]" in str(caught.value)) == advised


def test_counts_repeat_rows():
    assert read("a,y,n\n1,p,2\n5,r,0\n2,q,1\n", counts="n") == read("a,y\n1,p\n1,p\n2,q\n")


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
        [*map(str, range(7100, 7130)), "A/5 2117", "CA 2144", "PC 1759", "W.E.P. 573", "LINE"],
    ],
)
def test_labels_stay_as_typed(cells):
    assert column(cells) == cells


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1", "?", "NA", "n/a", "-", "", " ? ", "2e1"], {}, [1, *[None] * 6, 20]),
        (["0.1", "1.0000000000000002", "-inf"], {}, [0.1, 1.0000000000000002, -float("inf")]),
        (["oak", "NA", "?"], {}, ["oak", None, None]),
        (["YES", "NO", "NA"], {}, ["YES", "NO", None]),
        (["EU", "NA", "?"], {}, ["EU", "NA", None]),
        (["APAC", "NA", ""], {}, ["APAC", "NA", None]),
        (["ZA", "NA", "BW"], {}, ["ZA", "NA", "BW"]),
        (["EU", "NA"], {"missing": ["NA"]}, ["EU", None]),
        (["0150", "0020"], {"numeric": "a"}, [150, 20]),
        (["0150", "-0020"], {}, [150, -20]),
        (["1,5", "-999"], {"missing": [-999]}, [1.5, None]),
        ([*["7"] * 150, "1.200", "0,5"], {}, [*[7] * 150, 1200, 0.5]),
        (["1.125", "2.375"], {}, [1.125, 2.375]),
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
        (["640", "3.425"], "Line 3.*has a point.*decimal="),
        ([*range(20), "3 kg", "4 kg", "5 kg", "6 kg"], "'3 kg' is not a number"),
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
        ("a,b,y\n-,-,\n1,2,p\n3,4,q\n", "first in line 2.*row of units"),
        ("1.5,p\n2.5,q\n", "header=False"),
        ("red,p\nblue,q\nred,p\n", "header=False"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        (b"\x89PNG" + bytes(range(256)), "not text"),
        ("a;y\n1.250;p\n2.125;q\n", "Line 2.*'1.250' has a point.*decimal="),
        ("a,y\n640,p\n3.400,q\n", "Line 3.*'3.400' has a point"),
        ("a;b;y\nx;640;p\n1,5;3.400;q\nz;7;p\nw;8;q\n", "'3.400' has a point"),
        ("0,1\n1,0\n1,1\n0,0\n", "Line 1 looks like data"),
        ("0,1,p\n1,0,q\n", "Line 1 looks like data"),
        ("Trees, by site, May\nwood,site,y\noak,hill,p\nelm,dale,q\n", "Line 2 could hold the"),
        ("Trees,2nd survey\n\nwood,y\noak,p\nelm,q\n", "Line 3 could hold the names"),
        ("a,y\n" + "1,p\n" * 200 + "x" * 3_000_000 + ",q\n", "Line 202.*131,072 characters"),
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


def new_values(text, like, **options):
    """Column a of a new file, through both of the functions that read one."""
    rows = dt.read_rows(io.StringIO(text), like, **options)
    labelled = read(text, like=like, **options)
    assert dt.predict(like, rows).tolist() == dt.predict(like, labelled).tolist()
    return [record.features["a"] for record in labelled]


@pytest.mark.parametrize(
    ("trained", "options", "new", "values"),
    [
        ("a;y\n0,5;p\n9000;q\n", {}, "a;y\n2.500;p\n", [2500]),
        ("a;y\n0,5;p\n9000;q\n", {}, "a;y\n2,500;p\n", [2.5]),
        ("a;y\n0,5;p\n9000;q\n", {}, "a,y\n2.500,p\n0.25,q\n", [2.5, 0.25]),
        ("a;y\n0.5;p\n9000;q\n", {}, "a;y\n2.500;p\n", [2.5]),
        ("a,y\n0.5,p\n9000,q\n", {}, "a;y\n2.500;p\n0,25;q\n", [2500, 0.25]),
        ('a,y\n0.5,p\n"9,000",q\n', {}, 'a,y\n"2,500",p\n', [2500]),
        ("a;y\n5;p\n9.000;q\n", {"decimal": ","}, "a;y\n2.500;p\n", [2500]),
        ("a,y\n5,p\n9,q\n", {"missing": [-1]}, "a,y\n-1,p\n4,q\n", [None, 4]),
        ("a,y\nu,p\nv,q\n", {"missing": []}, "a,y\n?,p\nv,q\n", ["?", "v"]),
        ("a,y\n1/31/2024,p\n5/6/2024,q\n", {}, "a,y\n2/3/2024,p\n", [date(2024, 2, 3)]),
        ("a,y\n31/1/2024,p\n5/6/2024,q\n", {}, "a,y\n2024-02-03,p\n", [date(2024, 2, 3)]),
    ],
)
def test_a_tree_reads_new_files_in_its_own_notation(trained, options, new, values):
    tree = dt.from_json(dt.to_json(dt.id3(read(trained, **options))))
    assert new_values(new, tree) == values


def test_a_new_file_that_disputes_the_decimal_mark_is_not_guessed_at():
    tree, new = dt.id3(read("a;y\n0,5;p\n9000;q\n")), "rate,a,y\n0.25,2.125,p\n"
    with pytest.raises(ValueError, match=r"'2\.125' has a point"):
        new_values(new, tree)
    assert new_values(new, tree, decimal=".") == [2.125]


@pytest.mark.parametrize("separator", ",\t")
def test_an_ordinary_file_grows_the_tree_of_its_table(separator):
    text = "a,day,y\n0.5,2024-01-02,p\nNA,2024-03-04,q\n7,2024-05-06,q\n".replace(",", separator)
    days = [date(2024, 1, 2), date(2024, 3, 4), date(2024, 5, 6)]
    table = dt.dataset({"a": [0.5, None, 7], "day": days, "y": list("pqq")})
    assert read(text).schema == table.schema


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("a,b\n9,0\n,\n\n9,0\n", "qpq"),
        ('a,b\n,\n9,0\n"",""\n , \n', "pqpp"),
        ("a\n9\n\n9\n\n\n", "qpq"),
        ('a\n9\n""\n9\n""\n', "qpqp"),
    ],
)
def test_a_row_of_empty_cells_gets_its_prediction(text, answers):
    tree = dt.id3(read("a,y\n1,p\n2,p\n9,q\n"))
    assert "".join(dt.predict(tree, dt.read_rows(io.StringIO(text), tree))) == answers


def test_lines_are_counted_past_the_empty_rows_that_are_kept():
    tree = dt.id3(read("a,y\n1,p\n9,q\n"))
    with pytest.raises(ValueError, match="Line 5, column 'a': 'x'"):
        dt.predict(tree, dt.read_rows(io.StringIO("a,b\n1,1\n,\n\nx,1\n2,1\n"), tree))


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
            assert type(error) in (ValueError, InputError)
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


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('{"a":1,"y":2}\n{"a":2,"y":3}\n', "JSON"),
        (json.dumps([{"a": 1, "y": "p"}, {"a": 2, "y": "q"}], indent=1), "JSON"),
        ("\n\n<!DOCTYPE html>\n<p>a,y</p>\n<p>1,p</p>\n", "a web page"),
        ('<?xml version="1.0"?>\n<row>1,p</row>\n', "XML"),
    ],
)
def test_another_format_is_named_and_not_cut_at_its_commas(content, name):
    with pytest.raises(InputError, match=f"The file is {name}"):
        read(content)


def test_names_in_brackets_are_still_a_table():
    assert len(read("[mm],<y>\n1,p\n2,q\n")) == 2
    assert len(read("[[mm]],y\n1,p\n2,q\n", skip=0)) == 2


@pytest.mark.parametrize("form", ["%d/%m/%y %H:%M:%S", "%d/%m/%y %X"])
def test_a_date_format_may_hold_the_time_of_day(form):
    cells = ["01/02/20 10:30:00", "03/02/20 00:00:00"]
    assert column(cells, date_format=form) == [datetime(2020, 2, 1, 10, 30), datetime(2020, 2, 3)]


@pytest.mark.parametrize("form", ["DD.MM.YY", "%d.%d.%y", "%Q", ""])
def test_a_date_format_that_could_read_no_date_is_refused(form):
    with pytest.raises(InputError, match="is not a format for dates"):
        column(["01.02.20", "03.02.20"], date_format=form)


@pytest.mark.parametrize("cell", ["01/02/20", "01-02-2020", "01/02/2020"])
def test_the_date_format_that_an_error_advises_reads_the_dates(cell):
    with pytest.raises(InputError) as refusal:
        column([cell, cell])
    advised = refusal.value.args[-2]
    assert column([cell, cell], **{advised.name: advised.value}) == [date(2020, 2, 1)] * 2


def test_dates_written_in_digits_alone_follow_the_given_format():
    text = "day,code,y\n31012020,20200131,p\n01022020,112020,q\n"
    data = read(text, date_format="%d%m%Y")
    assert data[1].features == {"day": date(2020, 2, 1), "code": 112020}
    tree = dt.id3(data.select("day"))
    new = dt.read_rows(io.StringIO("id,day\n1,30012020\n2,02022020\n"), tree)
    assert dt.predict(tree, new).tolist() == ["p", "q"]

"""The command, run as a user runs it."""

import csv
import io
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import pandas as pd
import pytest

import dtree_fp as dt
from dtree_fp.__main__ import main

ROOT = Path(__file__).parents[1]
MELONS = "data/watermelon.csv --ignore 编号"
# Zhou's figure 4.4, and its rows' labels.
TEXTBOOK = {
    "纹理": {
        "清晰": {
            "根蒂": {
                "蜷缩": "是",
                "稍蜷": {"色泽": {"青绿": "是", "乌黑": {"触感": {"硬滑": "是", "软粘": "否"}}}},
                "硬挺": "否",
            }
        },
        "稍糊": {"触感": {"软粘": "是", "硬滑": "否"}},
        "模糊": "否",
    }
}
RIPE = ["是"] * 8 + ["否"] * 9


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


def write(name, *lines):
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(lines)


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def start(line, *python, stdout=subprocess.PIPE, **environment):
    return subprocess.Popen(
        [sys.executable, *python, "-m", "dtree_fp", *shlex.split(line)],
        env={**os.environ, "PYTHONPATH": str(ROOT), **environment},
        stdout=stdout,
        stderr=subprocess.PIPE,
    )


def test_id3_prints_and_saves_the_textbooks_tree(run):
    status, out, err = run(f"{MELONS} --target 好瓜 --algorithm id3 -o tree.json")
    assert (status, err) == (0, "")
    assert dt.to_dict(dt.load("tree.json")) == TEXTBOOK
    assert out == f"{dt.load('tree.json')}\n\nID3, 8 leaves. Training accuracy 100.0% (17 rows).\n"


@pytest.mark.parametrize(
    ("flags", "recipe"),
    [
        ("", dt.c45),
        ("--no-prune --min-leaf 9", lambda data: dt.c45(data, prune=False, min_leaf=9)),
        ("--algorithm cart --seed 4", lambda data: dt.cart(data, seed=4)),
        ("--algorithm cart --no-prune", lambda data: dt.cart(data, prune=False)),
    ],
)
def test_the_tree_is_the_recipes(run, flags, recipe):
    out = run(f"data/penguins.csv --target species --format json {flags}").out
    assert dt.from_json(out) == recipe(dt.read_csv("data/penguins.csv", "species"))


def test_numbers_get_cart_and_an_rmse(run):
    write(
        "t.csv", "xy", *[(x, y) for x, base in ((0, 0.5), (9, 50.5)) for y in [base, base + 4] * 9]
    )
    assert run("t.csv").out.endswith("CART, 2 leaves. Training RMSE 2 (36 rows).\n")
    assert "C4.5, 2 leaves. Training accuracy 50.0%" in run("t.csv --task classes").out


@pytest.mark.parametrize(
    ("values", "taken", "other", "metric"),
    [(3, "classes", "numbers", "accuracy"), (30, "numbers", "classes", "RMSE")],
)
def test_whole_numbers_are_never_guessed_silently(run, values, taken, other, metric):
    write("t.csv", "xy", *[(x / 2, x % values) for x in range(30)])
    _, out, err = run("t.csv --target y")
    assert metric in out
    assert f"taken as {taken}. To predict {other}, pass --task {other}" in err
    _, out, err = run(f"t.csv --target y --task {other}")
    assert "Training" in out and metric not in out and not err


@pytest.mark.parametrize(
    ("column", "remark"),
    [
        ([1, 2, 3, 4, 5, 6], "a row number"),
        ([1004, 1001, 1002, 1006, 1000, 1003], "a row number"),
        (["ann", "bo", "cy", "di", "ed", "flo"], "an identifier"),
        ([23, 31, 38, 39, 52, 70], None),
        ([1, 2, 3, 4, 5, 5], None),
        (["ann", "bo", "cy", "di", "ed", "ann"], None),
    ],
)
def test_identifiers_are_pointed_out(run, column, remark):
    write("t.csv", ("my key", "y"), *zip(column, "aaabbb"))
    note = f"dtree-fp: note: 'my key' looks like {remark}. Leave it out with --ignore 'my key'\n"
    assert run("t.csv --target y").err == (note if remark else "")


@pytest.mark.parametrize("twin", ["OAK", "oak.", "ｏａｋ"])
def test_labels_that_are_nearly_one_are_pointed_out(run, twin):
    write("t.csv", ("wood", "y"), ("oak", "a"), ("elm", "A"), (twin, "a"))
    note = f"dtree-fp: note: 'wood' has both 'oak' and {twin!r}, taken as two labels.\n"
    assert run("t.csv --target y").err == note


def test_held_out_rows_are_not_trained_on(run):
    # Each row has a name of its own, so a tree knows its training rows and nothing else.
    write("t.csv", ("name", "y"), *[(f"n{i}", "aaab"[i % 4]) for i in range(40)])
    assert run("t.csv --algorithm id3 --holdout 0.2").out.endswith(
        "Training accuracy 100.0% (32 rows).\nHeld-out accuracy 75.0% (8 rows).\n"
    )
    assert run("t.csv --algorithm id3 --cv 5").out.endswith(
        "(40 rows).\nCross-validated accuracy 75.0% (5 folds, standard error 0.0%).\n"
    )


def test_categories_and_weights_reach_the_reader(run):
    write("t.csv", ("zone", "y", "n"), (1, "a", 1), (1, "b", 3), (2, "a", 1), (3, "b", 5))
    out = run("t.csv --categorical zone --weight n --algorithm id3").out
    assert "zone = 1: b (2 rows, 75% by weight)" in out
    assert "accuracy 90.0%" in out


def test_whole_weights_point_to_counts(run):
    rows = [("a", "p", 40), ("a", "q", 10), ("b", "p", 10), ("b", "q", 40)]
    write("t.csv", ("plan", "y", "n"), *rows)
    assert "pass --counts n in place of --weight" in run("t.csv --weight n").err
    _, out, err = run("t.csv --target y --counts n --cv 5")
    assert "(100 rows).\nCross-validated accuracy 80.0%" in out and not err
    write("t.csv", ("plan", "y", "n"), ("a", "p", 0.5), ("b", "q", 2))
    assert not run("t.csv --target y --weight n").err


def test_padded_numbers_are_pointed_out(run):
    write("t.csv", ("sum", "y"), *[("0040", "p"), ("0150", "q")] * 2)
    assert "If it holds amounts, pass --numeric sum\n" in run("t.csv --target y").err
    assert not run("t.csv --target y --categorical sum").err
    _, out, err = run("t.csv --target y --numeric sum")
    assert "sum <= 40" in out and not err


def test_numbers_among_labels_and_na_as_a_label_are_pointed_out(run):
    tickets = [*range(500, 520), "PC 17", "CA 21", "SC 9", 500]
    write("t.csv", ("ticket", "area", "y"), *zip(tickets, ["EU", "NA"] * 12, "pq" * 12))
    err = run("t.csv --target y").err
    assert "'ticket' has text such as 'PC 17'" in err and "'area' has NA among its labels" in err


def test_predicting_uses_the_training_files_notation_and_keeps_empty_rows(run):
    Path("t.csv").write_text("a;y\n0,5;p\n7;p\nvoid;p\n4.000;q\n")
    Path("new.csv").write_text("id;a\n1;3.500\n;\n3;void\n4;3\n")
    run("t.csv --missing void --algorithm id3 -o tree.json")
    assert run("new.csv --predict tree.json --keep id").out == "id,prediction\n1,q\n,p\n3,p\n4,p\n"


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.arff"])
def test_other_formats_are_grown_from_and_predicted(run, name):
    frame = pd.DataFrame({"n": [1, 2, 8, 9], "y": list("ppqq")})
    frame.to_parquet("t.parquet")
    frame.to_excel("t.xlsx", index=False)
    head = "@relation r\n@attribute n real\n@attribute y {p,q}\n@data\n"
    Path("t.arff").write_text(head + frame.to_csv(header=False, index=False))
    assert "accuracy 100.0% (4 rows)" in run(f"{name} -o tree.json").out
    rows = cells(run(f"{name} --predict tree.json --keep n").out)[1:]
    assert [(float(n), answer) for n, answer in rows] == list(zip(frame.n, frame.y))


@pytest.mark.parametrize("separator", ["tab", "'\\t'"])
def test_file_options_reach_the_reader(run, separator):
    lines = "a\tb\tc", "día\tn\ty", "01/02/2024\t1,500\tNA", "05/02/2024\t2,500\tb", "void\tvoid\tb"
    Path("t.txt").write_text("\n".join(lines), "cp850")
    line = (
        f"t.txt --separator {separator} --skip 1 --encoding cp850 --decimal , --missing void '' "
        "--date-format %d/%m/%Y"
    )
    assert "día <= 2024-02-03" in run(f"{line} --algorithm id3").out
    assert "n <= 2:" in run(f"{line} --algorithm id3 --ignore día -o tree.json").out
    assert run(f"{line} --predict tree.json").out == "prediction\nNA\nb\nb\n"


def test_a_table_can_be_piped_in(run, monkeypatch):
    table = Path("data/watermelon.csv").read_text("utf-8").encode("gbk")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table)))
    assert (
        dt.to_dict(dt.from_json(run("- --ignore 编号 --algorithm id3 --format json").out))
        == TEXTBOOK
    )


def test_every_format_is_written(run):
    files = " ".join(f"-o t.{suffix}" for suffix in ["txt", "svg", "dot", "rules", "py", "sql"])
    assert run(f"{MELONS} --algorithm id3 {files}").status == 0
    text = {path.suffix: path.read_text("utf-8") for path in Path().glob("t.*")}
    names, *rows = cells(Path("data/watermelon.csv").read_text("utf-8"))
    assert text[".txt"].startswith("好瓜 (17 rows)\n├─ 纹理 = 清晰\n")
    assert ElementTree.fromstring(text[".svg"]).tag.endswith("svg")
    assert text[".dot"].count("->") == 12
    assert text[".rules"].splitlines()[7:] == ["if 纹理 = 模糊 then 否 (3 rows)"]
    exec(text[".py"], module := {})
    assert [module["predict"](dict(zip(names, row))) for row in rows] == RIPE
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE melons ({','.join(names)})")
    database.executemany(f"INSERT INTO melons VALUES ({','.join('?' * 8)})", rows)
    assert [label for (label,) in database.execute(f"SELECT {text['.sql']} FROM melons")] == RIPE
    database.close()


def test_a_printed_format_is_alone_on_stdout(run):
    line = "data/watermelon-3.0.csv --ignore 编号 --format sql --dialect postgres"
    _, out, err = run(line)
    run(f"{line} -o query.txt")
    assert out == Path("query.txt").read_text("utf-8")
    assert "DOUBLE PRECISION" in out and "Training accuracy" in err


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_inputs_are_never_replaced(run, link):
    run(f"{MELONS} -o tree.json")
    link("data/watermelon.csv", "alias.txt")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    for flags in (
        "-o alias.txt",
        "--format text -o data/../data/watermelon.csv",
        "--predict tree.json -o alias.txt",
        "--predict tree.json -o tree.json",
    ):
        status, _, err = run(f"data/watermelon.csv {flags}")
        assert status == 1 and "would replace the input" in err
    assert before == {path: path.read_bytes() for path in Path().rglob("*.*")}


def test_predicting_takes_kinds_from_the_tree(run):
    write("t.csv", ("code", "y"), ("007", "a"), ("7", "b"), ("x", "b"), ("x", "b"))
    write("new.csv", ("id", "code"), ("01", "7"), ("1.50", "007"), ("NA", ""))
    run("t.csv --algorithm id3 -o tree.json")
    assert run("new.csv --predict tree.json --keep id --proba") == (
        0,
        "id,prediction,p(a),p(b)\n01,b,0.0,1.0\n1.50,a,1.0,0.0\nNA,b,0.25,0.75\n",
        "",
    )


def test_a_file_without_a_header_is_grown_and_predicted(run):
    write("t.csv", (1.5, "a"), (2.5, "a"), (7.5, "b"), (8.5, "b"))
    assert "--no-header" in run("t.csv").err
    assert "accuracy 100.0% (4 rows)" in run("t.csv --no-header -o tree.json").out
    assert run("t.csv --no-header --predict tree.json -o p.csv") == (0, "", "")
    assert Path("p.csv").read_text() == "prediction\na\na\nb\nb\n"


def test_predictions_cannot_become_formulas(run):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", "-1\n"]
    safe = ["-2.5", "+1e3", "-", "a=b", 'x,"y"', "a\r=1", "a\n=1"]
    labels = risky + safe
    keys = [f"k{i}" for i in range(len(labels))]
    dt.save(dt.Node(dt.Multiway("=key", keys), map(dt.Leaf, labels)), "tree.json")
    write("t.csv", ("=key", "note"), *[(key, "=2") for key in keys])
    names, *rows = cells(run("t.csv --predict tree.json --keep =key note").out)
    assert names == ["'=key", "note", "prediction"]
    assert [row[1:] for row in rows] == [["'=2", "'" * (v in risky) + v] for v in labels]


@pytest.mark.parametrize(
    ("value", "lines"),
    [(-2.5, "prediction\n-2.5\n"), ((-1.0, 2.0), "prediction 0,prediction 1\n-1.0,2.0\n")],
)
def test_negative_numbers_stay_numbers(run, value, lines):
    dt.save(dt.Leaf(value), "tree.json")
    write("t.csv", "xz", (1, 2))
    assert run("t.csv --predict tree.json").out == lines
    assert "Leave out --proba" in run("t.csv --predict tree.json --proba").err


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("", 2, "required: TABLE"),
        ("absent.csv", 1, "absent.csv"),
        ("data", 1, "data"),
        ("empty.csv", 1, "empty"),
        ("data/penguins.csv --target Species", 1, "for --target. Did you mean 'species'?"),
        ("data/penguins.csv --ignore target=", 1, "no column 'target=' for --ignore"),
        ("data/penguins.csv --target year --ignore year", 1, "take it out of --ignore"),
        ("data/penguins.csv --target sex", 1, "missing in 11 of 344 rows"),
        ("data/penguins.csv --weight island", 1, "Torgersen"),
        ("stray.csv", 1, "--missing oops if it means missing, or --categorical x if"),
        ("stray.csv --separator ab", 1, "--separator must be one character"),
        ("stray.csv --encoding klingon", 1, "with --encoding."),
        ("stray.csv --sheet May", 1, "--sheet May does not apply to a text file"),
        ("stray.csv --numeric z", 1, "no column 'z' for --numeric"),
        ("stray.csv --ignore x", 1, "no column besides the target"),
        (f"{MELONS} --task numbers", 1, "holds labels"),
        ("data/watermelon-3.0.csv --target 密度 --algorithm c45", 1, "--algorithm cart"),
        (f"{MELONS} --algorithm j48", 2, "'c45'"),
        (f"{MELONS} --holdout 25", 2, "--holdout: '25' is not a share"),
        (f"{MELONS} --cv 1", 2, "--cv: '1' is not a whole number of at least 2"),
        (f"{MELONS} --dialect duckdb", 2, "--dialect needs"),
        (f"{MELONS} --proba", 2, "--proba needs --predict"),
        (f"{MELONS} -o tree.gif", 1, "--format"),
        (f"{MELONS} -o absent/tree.json", 1, "absent/tree.json: No such file"),
        (f"{MELONS} --predict tree.json", 2, "--ignore does not go with --predict"),
        ("data/penguins.csv --predict tree.json", 1, "纹理"),
        ("data/watermelon.csv --predict tree.json --keep id", 1, "'id' for --keep"),
        ("data/watermelon.csv --predict stray.csv", 1, ".json"),
    ],
)
def test_bad_input_gets_one_line(run, line, status, message):
    write("empty.csv")
    write("stray.csv", "xy", *[(x / 2, "ab"[x % 2]) for x in range(30)], ("oops", "a"))
    dt.save(dt.from_dict(TEXTBOOK), "tree.json")
    result = run(line)
    (error,) = (text for text in result.err.splitlines() if not text.startswith("dtree-fp: note:"))
    assert (result.status, result.out) == (status, "")
    assert error.startswith("dtree-fp: error: ") and message in error
    assert not re.search(r"\bdt\.\w|=\[|=False", error)


@pytest.mark.parametrize(
    "line", ["data/watermelon.csv", "data/penguins.csv", "data/penguins.csv --target species"]
)
def test_a_first_run_imports_nothing_heavy(line, tmp_path):
    # A copy has no compiled kernels, as after a fresh install.
    package = tmp_path / "dtree_fp"
    shutil.copytree(ROOT / "dtree_fp", package, ignore=shutil.ignore_patterns("*.nb?"))
    out, err = start(line, "-X", "importtime", DTREE_FP_COMPILE="auto").communicate()
    assert b"Training accuracy" in out
    assert not re.search(rb"\| +(numba|pandas|sklearn)$", err, re.MULTILINE)


@pytest.mark.parametrize("flags", ["-o tree.json", "--format svg", "--help"])
def test_a_closed_pipe_is_quiet(flags):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(f"{MELONS} --target 好瓜 {flags}", stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == b""
    assert process.returncode == (0 if flags == "--help" else 141)
    assert Path("tree.json").exists() == ("tree.json" in flags)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_is_quiet():
    process = start("data/penguins.csv --algorithm cart --cv 300", DTREE_FP_COMPILE="never")
    assert b"note:" in process.stderr.readline()  # it has begun
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in process.communicate(timeout=20)[1]
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("encoding", "line"), [("ascii", r"`- \u7eb9\u7406 = "), ("gbk", "└─ 纹理 = 模糊: 否")]
)
def test_a_terminal_of_another_encoding(encoding, line):
    assert line in start(MELONS, PYTHONIOENCODING=encoding).communicate()[0].decode(encoding)


def test_piped_formats_are_utf8_whatever_the_terminal():
    out, _ = start(f"{MELONS} --format rules", PYTHONIOENCODING="ascii").communicate()
    assert "if 纹理 = 模糊 then 否" in out.decode()


def test_the_manuals_examples(capsys, monkeypatch):
    manual = (ROOT / "docs/command.md").read_text("utf-8")
    examples = re.findall(r"^\$ dtree-fp (.*)\n((?:(?!\$ |```).*\n)*)", manual, re.MULTILINE)
    assert len(examples) == manual.count("\n$ ") > 0
    monkeypatch.setattr(sys, "stderr", sys.stdout)
    for line, shown in examples:
        main(shlex.split(line))
        pattern = re.escape(shown).replace(re.escape("...\n"), "(.*\n)+")
        assert re.fullmatch(pattern, out := capsys.readouterr().out), f"{line}\n{out}"


def test_a_limit_on_leaves_and_class_weights_reach_the_recipe(run):
    data = dt.read("data/penguins.csv", target="year")
    for typed, weights in ("2008=3", {2008: 3}), ("balanced", "balanced"):
        line = f"data/penguins.csv --target year --max-leaves 4 -o t.json --class-weight {typed}"
        assert run(line).status == 0
        assert dt.load("t.json") == dt.c45(data, max_leaves=4, class_weight=weights)
    assert "names '1999'" in run("data/penguins.csv --target year --class-weight 1999=2").err


def test_a_saved_tree_is_scored(run):
    run(f"{MELONS} --max-depth 1 -o t.json -o t.png")
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")
    assert run("data/watermelon.csv --score t.json").out.startswith("17 rows, accuracy 82.4%")
    assert run("data/watermelon.csv --score t.json --max-depth 2").status == 2

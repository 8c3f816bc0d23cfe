"""The command's flags."""

import argparse
import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import attrs

from dtree_fp.cli.output import SUFFIXES, tell
from dtree_fp.export.sql_dialects import DIALECTS
from dtree_fp.records.files.file_options import FileOptions

ROLE_OPTIONS = "target", "ignore", "categorical", "numeric", "weight", "counts"
FILE_OPTIONS = tuple(attrs.fields_dict(FileOptions))
_TREE_OPTIONS = (
    "algorithm",
    "task",
    "max_depth",
    "max_leaves",
    "min_leaf",
    "no_prune",
    "class_weight",
)
_TUNING = "no_oblique", "no_linear"
_GROWING = *ROLE_OPTIONS, *_TREE_OPTIONS, *_TUNING, "holdout", "cv", "format", "dialect"
_PREDICTING = "keep", "proba"
_SCORING = "target", "weight", "counts"
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        tell(f"error: {message}. See dtree-fp --help.")
        self.exit(2)


def _number(kind: type, fits: Callable[[Any], bool], wanted: str) -> Callable[[str], Any]:
    def read(text: str) -> Any:
        with suppress(ValueError):
            if fits(value := kind(text)):
                return value
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")

    return read


def _whole(least: int) -> Callable[[str], Any]:
    return _number(int, lambda n: least <= n < 2**63, f"a whole number of at least {least}")


def _class_weight(text: str) -> str | tuple[str, float]:
    if text == "balanced":
        return text
    label, is_pair, factor = text.rpartition("=")
    if not is_pair:
        raise argparse.ArgumentTypeError(f"{text!r} is neither CLASS=WEIGHT nor balanced")
    return label, _number(float, lambda x: 0 <= x < math.inf, "a weight of at least 0")(factor)


def _parser() -> _Parser:
    parser = _Parser(
        prog="dtree-fp",
        usage="%(prog)s TABLE [--target C] [--ignore C ...] [options]\n"
        "       %(prog)s TABLE --predict TREE.json [options]\n"
        "       %(prog)s TABLE --score TREE.json [options]",
        description="Grow a decision tree from a table, or apply a saved tree to a table.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "table", metavar="TABLE", help="a CSV, Parquet, ARFF or Excel file, or - for standard input"
    )
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    columns: dict[str, Any] = several | {"metavar": "C"}

    add = parser.add_argument_group("columns").add_argument
    add("--target", metavar="C", help="the column to predict (default: the last)")
    add("--ignore", **columns, help="columns to leave out")
    add("--categorical", **columns, help="columns whose numbers are labels")
    add("--numeric", **columns, help="columns that hold amounts, despite leading zeros")
    add("--weight", metavar="C", help="the column that holds each row's weight")
    add("--counts", metavar="C", help="the column that says how many records a row stands for")

    add = parser.add_argument_group("file (all but the header is found unless given)").add_argument
    add(
        "--no-header",
        dest="header",
        action="store_const",
        const=False,
        help="the first row is data, and the columns are x0, x1, ...",
    )
    add(
        "--separator",
        type=lambda text: _SEPARATORS.get(text, text),
        metavar="CHAR",
        help='one character, "tab" or "space"',
    )
    add("--decimal", choices=(".", ","), metavar="MARK", help='"." or ","')
    add("--missing", **several, metavar="MARK", help="more marks that mean missing")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--skip", type=_whole(0), metavar="N", help="the number of lines above the table")
    add("--encoding", metavar="NAME", help="such as gbk")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the first)")

    add = parser.add_argument_group("tree").add_argument
    add(
        "--algorithm",
        choices=("id3", "c45", "cart", "tune"),
        help="default: c45, or cart for numbers",
    )
    add("--task", choices=("classes", "numbers"), help="what a target of numbers stands for")
    add("--max-depth", type=_whole(0), metavar="N", help="the most splits on a path")
    add("--max-leaves", type=_whole(1), metavar="N", help="the most leaves")
    add("--min-leaf", type=_whole(1), metavar="N", help="the rows that each branch needs")
    add("--no-prune", action="store_const", const=True, help="keep the whole tree")
    add("--no-oblique", action="store_const", const=True, help="tune: no sums in the splits")
    add("--no-linear", action="store_const", const=True, help="tune: no models in the leaves")
    add(
        "--class-weight",
        **several,
        type=_class_weight,
        metavar="CLASS=W",
        help='a factor for the rows of a class, or "balanced"',
    )

    group = parser.add_argument_group("checking")
    add = group.add_mutually_exclusive_group().add_argument
    share = _number(float, lambda x: 0 < x < 1, "a share between 0 and 1")
    add(
        "--holdout",
        type=share,
        nargs="?",
        const=0.25,
        metavar="SHARE",
        help="test on this share of the rows (0.25), and grow on the rest",
    )
    add("--cv", type=_whole(2), nargs="?", const=10, metavar="FOLDS", help="cross-validate (10)")
    group.add_argument(
        "--seed", type=_whole(0), default=0, metavar="N", help="for drawing rows (0)"
    )

    add = parser.add_argument_group("output").add_argument
    add(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help="write the tree in the format of the suffix, or the predictions; repeatable",
    )
    add("--format", choices=SUFFIXES, help="the format of the files, or else of what is printed")
    add("--dialect", choices=DIALECTS, help="for SQL (default: sqlite)")

    add = parser.add_argument_group("a saved tree").add_argument
    add("--score", metavar="TREE.json", help="measure this tree on TABLE, which holds the target")
    add("--predict", metavar="TREE.json", help="write this tree's answers for TABLE as CSV")
    add("--keep", **columns, help="columns to copy beside the answers")
    add("--proba", action="store_const", const=True, help="add each class's probability")
    return parser


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of some options that were set, so that the library's defaults cover the others."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def source(options: argparse.Namespace) -> Any:
    """The table's path, or standard input for "-"."""
    return sys.stdin.buffer if options.table == "-" else options.table


def flag(name: str) -> str:
    """The flag that sets an option."""
    return "--" + name.replace("_", "-")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """The options. One that would have no effect is refused."""
    parser = _parser()
    options = parser.parse_args(arguments)
    predicts = options.predict is not None
    if options.score is not None:
        unused = {*given(options, *_GROWING, *_PREDICTING, "predict")} - {*_SCORING}
        for name in sorted(unused) + ["output"] * bool(options.output):
            parser.error(f"{flag(name)} does not go with --score")
    if "balanced" in (options.class_weight or ()) and len(options.class_weight) > 1:
        parser.error("--class-weight takes either balanced or weights, not both")
    for name in given(options, *(_GROWING if predicts else _PREDICTING)):
        parser.error(f"{flag(name)} {'does not go with' if predicts else 'needs'} --predict")
    is_tuned = options.algorithm == "tune"
    for name in given(options, *(["no_prune"] if is_tuned else _TUNING)):
        parser.error(f"{flag(name)} {'does not go with' if is_tuned else 'needs'} --algorithm tune")
    files = options.output if not options.format else [SUFFIXES[options.format]]
    if options.dialect and not any(name.lower().endswith(".sql") for name in files):
        parser.error("--dialect needs --format sql, or an --output that ends in .sql")
    return options

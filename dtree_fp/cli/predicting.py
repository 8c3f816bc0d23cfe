"""A saved tree's answers for a table, as CSV."""

import csv
import re
from argparse import Namespace
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

from dtree_fp._support.errors import Option
from dtree_fp.cli.flags import FILE_OPTIONS, given, source
from dtree_fp.cli.output import check_not_input, emit
from dtree_fp.export.saving import load, write_text
from dtree_fp.prediction import predict, predict_proba
from dtree_fp.records.files.file_options import FileOptions
from dtree_fp.records.files.formats import FileTable, open_table
from dtree_fp.records.files.readers import rows_like
from dtree_fp.records.tables import no_such_column
from dtree_fp.tree.whole_schema import classes, schema_of

# What starts a formula, also at full width. A signed number, or a sign alone, is harmless.
_FORMULA = re.compile(r"(?![-+]((\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?)?\Z)\s*[-=+@－＝＋＠]|[\t\r]")


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv_text(columns: Iterable[tuple[str, Iterable[Any]]]) -> str:
    """Columns as CSV, with an apostrophe before any text that a spreadsheet would run.

    >>> print(csv_text([("a", ["=1+1", "-2+3"]), ("b", [-2.5, "-7"])]))
    a,b
    '=1+1,-2.5
    '-2+3,-7
    """
    # With its own line ending, which is cut off here, the writer quotes both kinds of break.
    writer = csv.writer(SimpleNamespace(write=lambda line: line.removesuffix("\r\n")))
    rows = zip(*(map(_inert, [name, *values]) for name, values in columns))
    return "\n".join(map(writer.writerow, rows))


def _kept(file: FileTable, names: list[str]) -> list[tuple[str, list[Any]]]:
    """The columns to copy, as they were typed and not as the tree reads them."""
    for name in names:
        if name not in file.names:
            raise no_such_column(name, file.names, "for ", Option("keep"))
    return [(name, file.as_typed(name)) for name in names]


def predict_table(options: Namespace) -> None:
    """Print or write one line of CSV for each row of the table."""
    for path in options.output:
        check_not_input(path, options.table, options.predict)
    tree = load(options.predict)
    if options.proba and not classes(tree):
        raise ValueError(
            "This tree predicts numbers, so it has no probabilities. Leave out --proba."
        )
    schema, file_options = schema_of(tree), FileOptions(**given(options, *FILE_OPTIONS))
    file = open_table(source(options), file_options, schema, keep_blank_rows=True)
    rows, columns = rows_like(file, schema), _kept(file, options.keep or [])
    answers = predict(tree, rows)
    if answers.ndim == 1:
        columns.append(("prediction", answers.tolist()))
    else:
        columns += [(f"prediction {i}", part) for i, part in enumerate(answers.T.tolist())]
    if options.proba:
        shares = predict_proba(tree, rows).T.tolist()
        columns += [(f"p({label})", share) for label, share in zip(classes(tree), shares)]
    text = csv_text(columns)
    for path in options.output:
        write_text(path, text + "\n")
    if not options.output:
        emit(text)

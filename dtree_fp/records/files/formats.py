"""Opening a file as a table. Its format is told from its content, since a pipe has no name."""

import re
from collections.abc import Collection
from typing import Any, TypeAlias

import attrs

from dtree_fp._support.errors import InputError, Option
from dtree_fp.records.files import workbooks
from dtree_fp.records.files.arff_files import arff_table, is_arff
from dtree_fp.records.files.contents import as_text, read_content
from dtree_fp.records.files.delimited import read_sheet
from dtree_fp.records.files.file_options import FileOptions
from dtree_fp.records.files.parquet_files import is_parquet, parquet_table
from dtree_fp.records.files.text_tables import TextTable, text_table
from dtree_fp.records.files.typed_tables import TypedTable
from dtree_fp.records.schema import Schema

FileTable: TypeAlias = TextTable | TypedTable

_OF_CELLS = "header", "decimal", "missing", "date_format", "skip"
_NOT_TABLES = {
    "JSON": re.compile(rb'\s*(\{\s*"|\[\s*[\[{])'),
    "a web page": re.compile(rb"\s*<(!doctype html|html\b)", re.IGNORECASE),
    "XML": re.compile(rb"\s*<\?xml"),
}


def _refuse_other_formats(text: bytes) -> None:
    """Their commas would divide them into columns of nonsense."""
    for name, start in _NOT_TABLES.items():
        if start.match(text[:1000]):
            raise InputError(
                f"The file is {name}, which cannot be read. Save the table as CSV. "
                "If it is delimited text after all, pass ",
                Option("skip", 0),
                ".",
            )


def open_table(
    source: Any,
    options: FileOptions,
    like: Schema | None,
    *,
    labels: Collection[str] = (),
    keep_blank_rows: bool = False,
) -> FileTable:
    """The table at a path or in an open file. The columns in `labels` are known to hold labels."""
    content = read_content(source)
    if isinstance(content, bytes) and is_parquet(content):
        options.check_only((), "a Parquet file")
        return parquet_table(content)
    decimal = None
    if isinstance(content, bytes) and workbooks.is_workbook(content):
        options.check_only((*_OF_CELLS, "sheet"), "a workbook")
        rows = workbooks.workbook_rows(content, options.sheet)
        trained = like.notation.decimal if like else None
        decimal = options.decimal or workbooks.workbook_decimal(rows, trained)
        text = workbooks.workbook_text(rows, decimal or ".")
        options = attrs.evolve(options, separator=workbooks.SEPARATOR)
    else:
        text = as_text(content, options.encoding)
        if is_arff(text):
            options.check_only(["encoding"], "an ARFF file")
            return arff_table(text)
        options.check_only((*_OF_CELLS, "separator", "encoding"), "a text file")
        if options.skip is None:
            _refuse_other_formats(text)
    sheet = read_sheet(
        text,
        header=options.header,
        separator=options.separator,
        skip=options.skip,
        keep_blank_rows=keep_blank_rows,
    )
    return text_table(sheet, options, like, labels, decimal)

"""A table whose cells are text, from a delimited file or a workbook, read a column at a time."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import attrs
from toolz import unique

from dtree_fp._support.errors import InputError, Option
from dtree_fp.records.cells import Cells, Labels
from dtree_fp.records.files.arrow_text import any_match, is_blank, may_hold
from dtree_fp.records.files.cell_text import (
    NUMBER_MARKS,
    Spelling,
    labels_without,
    missing_marks,
    read_cells,
    read_labels,
)
from dtree_fp.records.files.dates import shown_order
from dtree_fp.records.files.delimited import Sheet
from dtree_fp.records.files.file_options import FileOptions
from dtree_fp.records.files.number_text import shown_decimals, starts_with_numbers
from dtree_fp.records.matching import respelt
from dtree_fp.records.schema import Column, Notation, Schema
from dtree_fp.records.tables import made_up_names


@attrs.frozen(eq=False)
class TextTable:
    """A sheet, and how it writes its values. `noted` is the part of that which a tree keeps."""

    sheet: Sheet
    spelling: Spelling
    noted: Notation

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.sheet.columns)

    @property
    def length(self) -> int:
        return self.sheet.length

    @property
    def declared(self) -> Mapping[str, Column]:
        return {}

    def as_typed(self, name: str) -> list[Any]:
        return [cell or "" for cell in self.sheet.columns[name].to_pylist()]

    def as_labels(self, name: str) -> Cells:
        return read_labels(self.sheet.columns[name], self.spelling)

    def as_found(self, name: str, *, numeric: bool = False, ints: bool = False) -> Cells:
        kind = "number" if numeric else None
        return read_cells(self.sheet.columns[name], name, self.spelling, kind, ints)

    def as_in(self, column: Column) -> Cells:
        texts, spelling = self.sheet.columns[column.name], self.spelling
        if not column.is_coded:
            return read_cells(texts, column.name, spelling, column.kind)
        worded = any(isinstance(level, str) for level in column.levels)
        marks = (spelling.marks if worded else spelling.number_marks).difference(column.levels)
        return respelt(labels_without(texts, marks), column)

    def place_of(self, row: int) -> str:
        return f"line {self.sheet.line_of(row)}"

    def advice_on_gaps(self, name: str, cells: Cells, rows: list[int]) -> list[str | Option]:
        """What else could be done about a column's missing values, besides filling them in."""
        first = {(texts[0].as_py() or "").strip() for texts in self.sheet.columns.values()}
        if rows == [0] and first <= NUMBER_MARKS:
            return [" That line has no other value either, so it looks like a row of units."]
        typed = self.as_typed(name)
        marks = {typed[row].strip() for row in rows}
        is_worded = isinstance(cells, Labels) and all(isinstance(v, str) for v in cells.levels)
        if "" in marks or not is_worded:
            return []
        return [f" If {min(marks)!r} is a label here, pass ", Option("missing", []), "."]

    def notation(self, schema: Schema) -> Notation:
        """How the file wrote the columns of a dataset that was read from it."""
        if self.noted.date_format:
            return self.noted
        columns = (*schema.features, *schema.extra)
        dated = (self.sheet.columns[c.name] for c in columns if c.kind in ("date", "datetime"))
        cells = ((cell.as_py() for cell in texts if cell.is_valid) for texts in dated)
        orders = {shown_order(unique(map(str.strip, column))) for column in cells} - {None}
        return attrs.evolve(self.noted, date_format=orders.pop() if len(orders) == 1 else None)


def _without_blank_end(sheet: Sheet, least: int) -> Sheet:
    """A headerless file without the columns made by separators at the end of each line."""
    columns = list(sheet.columns.items())
    while len(columns) > least and is_blank(columns[-1][1]):
        columns.pop()
    return attrs.evolve(sheet, columns=dict(columns))


def _renamed_by_position(sheet: Sheet, schema: Schema) -> Sheet:
    """A headerless file with a schema's names: its features in order, then perhaps its target."""
    names, width = [column.name for column in schema.features], len(sheet.columns)
    as_trained = {*names} <= {*sheet.columns} and schema.target.name in made_up_names(width + 1)
    if as_trained and width != len(names):
        return sheet
    if width - len(names) not in (0, 1):
        raise InputError(
            f"The file has {width} columns and no header, but the tree has {len(names)} features. "
            "Give all of them in order, or add a header."
        )
    columns = dict(zip([*names, schema.target.name], sheet.columns.values()))
    return attrs.evolve(sheet, columns=columns)


def _usual_decimal(
    sheet: Sheet, like: Schema | None, labels: Collection[str], marks: Collection[str]
) -> tuple[str | None, bool]:
    """The decimal mark for numbers that could have either, and whether the evidence conflicts."""
    known = (*like.features, *like.extra, like.target) if like else ()
    labels = {*labels, *(column.name for column in known if column.kind != "number")}
    columns = {name: texts for name, texts in sheet.columns.items() if name not in labels}
    needed = (columns[column.name] for column in known if column.name in columns)
    shown = shown_decimals(needed, marks)
    if not shown:
        # A column that the tree has never seen cannot overrule its training file.
        trained = {like.notation.decimal} if like and like.notation.decimal else set()
        shown = shown_decimals(columns.values(), marks) | trained
    return (shown.pop(), False) if len(shown) == 1 else (None, bool(shown))


def text_table(
    sheet: Sheet,
    options: FileOptions,
    like: Schema | None,
    labels: Collection[str],
    decimal: str | None,
) -> TextTable:
    """A sheet, spelt as the options say, or else as it shows, or else as `like` was.

    The columns in `labels` say nothing about how numbers are written. `decimal` is the mark that
    the sheet's text was made with, if it was made from a workbook.
    """
    if not options.header:
        sheet = _without_blank_end(sheet, len(like.features) if like else 1)
        sheet = _renamed_by_position(sheet, like) if like else sheet
    trained = like.notation if like else Notation()
    missing = trained.missing if options.missing is None else options.missing
    marks, number_marks = missing_marks(missing)
    usual, is_disputed = options.decimal or decimal, False
    if usual is None:
        usual, is_disputed = _usual_decimal(sheet, like, labels, number_marks)
    separator = sheet.layout.separator if sheet.layout.width > 1 else ","

    @cache
    def number_columns() -> list[Any]:
        columns = (texts for name, texts in sheet.columns.items() if name not in labels)
        return [texts for texts in columns if starts_with_numbers(texts, number_marks)]

    @cache
    def na_marks_numbers() -> bool:
        return any(any_match(texts, " *NA *") for texts in number_columns())

    spelling = Spelling(
        marks=marks,
        number_marks=number_marks,
        # Between commas, "1,2" in quotes is a label once other cells show decimal points.
        decimals=options.decimal
        or ("." if (usual, sheet.layout.separator) == (".", ",") else ".,"),
        usual=usual,
        separator=";" if is_disputed else separator,
        date_format=options.date_format or trained.date_format,
        na_marks_numbers=na_marks_numbers,
        line_of=sheet.line_of,
    )
    # The point goes without saying, unless it has settled what a separator or a comma left open.
    is_notable = usual != "." or options.decimal or trained.decimal or separator == ";"
    is_notable = is_notable or any(may_hold(texts, ",") for texts in number_columns())
    noted = Notation(usual if is_notable else None, missing, spelling.date_format)
    return TextTable(sheet, spelling, noted)

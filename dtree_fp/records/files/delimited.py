"""Delimited text as named columns of cells, as they were typed. Arrow parses it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from unicodedata import normalize

import attrs

from dtree_fp._support.errors import InputError, Option
from dtree_fp.records.files.arrow_text import is_blank
from dtree_fp.records.files.lines import Line, lines_of, sample_of
from dtree_fp.records.files.table_finding import (
    find_separator,
    is_data,
    is_second_header,
    may_be_title,
    rules_in,
    table_start,
)
from dtree_fp.records.tables import made_up_names

_TOTAL = re.compile(r"((grand )?totals?|sum|合计|总计):?", re.IGNORECASE)
_LARGEST_BLOCK = 2**31 - 1  # bytes that Arrow can parse at a time


@attrs.frozen(eq=False)
class RowsInText:
    """Where the rows of a table are in a text."""

    text: bytes = attrs.field(repr=False)
    separator: str
    first: Line
    header: bool
    keeps_blank_rows: bool

    @property
    def width(self) -> int:
        return len(self.first.cells)

    @property
    def start(self) -> int:
        return self.first.stop if self.header else self.first.start

    def _blank_rows(self, start: int, stop: int, is_end: bool = False) -> int:
        """The rows among blank lines. An empty line is one only within a table of one column."""
        if not self.keeps_blank_rows or start == stop:
            return 0
        if self.width == 1:
            return self.text.count(b'""' if is_end else b"\n", start, stop)
        if self.separator == " ":
            return 0
        row = re.compile(re.escape(self.separator.encode()) + b".*")
        return sum(1 for _ in row.finditer(self.text, start, stop))

    def rows(self) -> Iterator[tuple[int, Line | None]]:
        """Each row that holds something, and then None, each with the blank rows kept before it."""
        stop = self.start
        for line in islice(
            lines_of(self.text, self.separator, self.first.number - 1), self.header, None
        ):
            yield self._blank_rows(stop, line.start), line
            stop = line.stop
        yield self._blank_rows(stop, len(self.text), is_end=True), None


@attrs.frozen(eq=False)
class Sheet:
    """Arrow columns of text by name, with null for an empty cell."""

    columns: dict[str, Any]
    length: int
    layout: RowsInText

    def line_of(self, row: int) -> int:
        """The number of the line in which a row that holds something starts."""
        number = self.layout.first.number
        for blank_rows, line in self.layout.rows():
            number, row = line.number if line else number, row - blank_rows - 1
            if row < 0:
                break
        return number


def _parsed(text: bytes, start: int, separator: str, width: int, longest: int = 0) -> Any:
    import pyarrow as pa
    import pyarrow.csv as arrow

    names = made_up_names(width)
    # Every row has to fit in a block, and a block costs time for every column.
    block = min(max(1 << 20, width << 12, longest), _LARGEST_BLOCK)
    return arrow.read_csv(
        pa.py_buffer(memoryview(text)[start:] or b"\n"),
        arrow.ReadOptions(column_names=names, block_size=block, use_threads=len(text) > block),
        arrow.ParseOptions(delimiter=separator, newlines_in_values=b'"' in text),
        arrow.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=not text.isascii(),
        ),
    )


def _has_blank_row(table: Any) -> bool:
    import pyarrow.compute as pc

    blank = None
    for column in table.itercolumns():
        empty = pc.or_kleene(pc.utf8_is_space(column), column.is_null())
        blank = empty if blank is None else pc.and_(blank, empty)
        if not pc.any(blank).as_py():
            return False
    return True


def _has_padded_quote(text: bytes, separator: str) -> bool:
    """Whether a space comes before an opening quote. Arrow would take the quote as text."""
    starts = (re.escape(start.encode()) for start in (separator, "\n"))
    return b' "' in text and any(re.search(start + b' +"', text) for start in starts)


def _parsed_if_tidy(layout: RowsInText) -> Any:
    """The table, or None if the text has to be put in order first."""
    import pyarrow as pa

    text, start, separator = layout.text, layout.start, layout.separator
    quoted = text.find(b'"', start) >= 0
    if separator == " " or not separator.isascii() or layout.width == 1:
        return None
    if quoted and _has_padded_quote(text, separator):
        return None
    try:
        table = _parsed(text, start, separator, layout.width)
    except pa.ArrowInvalid:
        return None
    if quoted and table.num_rows != text.count(b"\n", start) + (not text.endswith(b"\n")):
        return None  # perhaps a quote was left open
    return None if _has_blank_row(table) else table


def _parsed_row_by_row(layout: RowsInText) -> Any:
    """The table, without padding or surplus separators."""
    first, width, out = layout.first, layout.width, io.StringIO()
    least = width
    while layout.header and not first.cells[least - 1]:
        least -= 1
    writer, longest = csv.writer(out), 0
    for blank_rows, line in layout.rows():
        if blank_rows:
            out.write(('""' + "," * (width - 1) + "\n") * blank_rows)
        if line is None:
            break
        cells = line.cells
        if len(cells) < least or any(cells[width:]):
            raise InputError(
                f"Line {line.number} has {len(cells)} cell{'s' * (len(cells) > 1)}, but line "
                f"{first.number} has {least}. Give every row a cell for each column, blank if it "
                f"is missing, and put quotes around a cell that holds {layout.separator!r}."
            )
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
        longest = max(longest, line.stop - line.start)
    # Written again, a row can have twice the quotes, and a separator for each cell that it lacked.
    return _parsed(out.getvalue().encode(), 0, ",", width, 2 * longest + 4 * width)


def _named(first: Line, table: Any) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    names = [normalize("NFC", name) for name in first.cells]
    for at, (name, column) in enumerate(zip(names, table.columns)):
        if name in columns:
            raise InputError(
                f"Line {first.number} names both column {names.index(name) + 1} and column "
                f"{at + 1} {name!r}. Rename one, or pass ",
                Option("header", False),
                " if that line is data.",
            )
        if name:
            columns[name] = column
            continue
        # pandas and R write their row labels as a first column without a name.
        are_row_labels = at == 0 and len(column.drop_null().unique()) == len(column.drop_null())
        if not (are_row_labels or is_blank(column)):
            raise InputError(
                f"Column {at + 1} has no name in line {first.number}. Name it, or if the names "
                "are further down, give the number of lines above them with ",
                Option("skip"),
                ".",
            )
    return columns


def _check_no_total(sheet: Sheet) -> None:
    column = next(iter(sheet.columns.values()))
    last = (column[-1].as_py() or "") if sheet.length > 2 else ""
    if _TOTAL.fullmatch(last.strip()) and column.to_pylist().count(last) == 1:
        raise InputError(
            f"Line {sheet.line_of(sheet.length - 1)} starts with {last!r}, so it looks like a "
            "row of totals. Delete it, or if it is data, move it up."
        )


def _check_names(text: bytes, separator: str, rows: list[Line]) -> None:
    """Refuse to guess where the row that would give the names may be something else."""
    first = rows[0]
    as_it_is = Option("skip", first.number - 1)
    if is_data(first, rows[1:]):
        raise InputError(
            f"Line {first.number} looks like data, not column names: "
            f"{', '.join(first.cells[:6])}. Pass ",
            Option("header", False),
            ", or ",
            as_it_is,
            " if these are the names.",
        )
    if is_second_header(rows[1:]):
        problem = "looks like units or more names, not data"
    elif may_be_title(text, separator, rows):
        problem = f"could hold the names, with a title in line {first.number}"
    else:
        return
    second = rows[1]
    raise InputError(
        f"Line {second.number} {problem}: {', '.join(filter(None, second.cells))[:60]}. "
        "Delete the line that is not part of the table, or pass ",
        Option("skip", second.number - 1),
        " if these are the names, or ",
        as_it_is,
        " if it is data.",
    )


def read_sheet(
    text: bytes, *, header: bool, separator: str | None, skip: int | None, keep_blank_rows: bool
) -> Sheet:
    """The table in a text."""
    separator = separator or find_separator(text, skip or 0)
    rows = sample_of(text, separator, skip or 0)
    if rules := rules_in(text, rows):
        # They become empty lines, so that the others keep their numbers.
        text = re.sub(b"(?m)^(%b)$" % b"|".join(map(re.escape, rules)), b"", text)
        rows = sample_of(text, separator, skip or 0)
    if not rows:
        raise InputError("The file is empty: it has no rows. Check that it was saved in full.")
    if skip is None:
        rows = rows[table_start(rows, header) :]
        if header:
            _check_names(text, separator, rows)
    layout = RowsInText(text, separator, rows[0], header, keep_blank_rows)
    table = _parsed_if_tidy(layout)
    if table is None:
        table = _parsed_row_by_row(layout)
    columns = _named(rows[0], table) if header else dict(zip(table.column_names, table.columns))
    sheet = Sheet(columns, table.num_rows, layout)
    _check_no_total(sheet)
    return sheet

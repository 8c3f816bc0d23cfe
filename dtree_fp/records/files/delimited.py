"""A file as named columns of text. chardet decodes it, and Arrow parses it."""

import codecs
import csv
import importlib
import io
import re
import zlib
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import attrs

from dtree_fp.records.files.table_finding import (
    Line,
    find_separator,
    is_data,
    is_second_header,
    lines_of,
    sample_of,
    table_start,
)
from dtree_fp.records.tables import made_up_names

_COMPRESSED = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_EXAMINED = 1 << 22  # bytes from which the encoding is told
_PADDING_SEEN = 1 << 20  # bytes searched for a space before a quote, which Arrow would keep
_TOTAL = re.compile(r"((grand )?totals?|sum|合计|总计):?", re.IGNORECASE)


def read_text(source: Any, encoding: str | None) -> bytes:
    """The text of a path or an open file, as UTF-8."""
    content = source.read() if hasattr(source, "read") else Path(source).expanduser().read_bytes()
    text = content.encode() if isinstance(content, str) else _as_utf8(_unpacked(content), encoding)
    text = text.removeprefix(codecs.BOM_UTF8)
    return text.replace(b"\0", b"") if b"\0" in text else text


def _unpacked(content: bytes) -> bytes:
    for start, name in _COMPRESSED.items():
        if re.match(start, content):
            module = importlib.import_module(name)
            damaged = OSError, EOFError, zlib.error, getattr(module, "LZMAError", OSError)
            try:
                return bytes(module.decompress(content))
            except damaged as error:
                raise ValueError(f"The {name} file is damaged: {error}. Copy it again.") from None
    return content


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    import chardet

    # With DOS and Mac code pages among the candidates, small Western files are often misjudged.
    era = chardet.EncodingEra.MODERN_WEB
    encoding = (
        encoding or chardet.detect(content, encoding_era=era, max_bytes=_EXAMINED)["encoding"]
    )
    if encoding is None:
        raise ValueError(
            "The file is not text. Save it as CSV, or load it with its own library and pass the "
            "table to dt.dataset."
        )
    try:
        is_utf8 = codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig")
        return content if is_utf8 else content.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"The file cannot be read as {encoding}: {error}. Give its encoding with encoding=."
        ) from None


@attrs.frozen(eq=False)
class Sheet:
    """Arrow columns of text by name, and what is needed to find a row in the file again."""

    columns: dict[str, Any]
    length: int
    sample: list[Line]
    separator: str
    text: bytes = attrs.field(repr=False)

    def line_of(self, row: int) -> int:
        rows = lines_of(self.text, self.separator, self.sample[0].number - 1)
        return next(islice(rows, row, None), self.sample[-1]).number


def _parsed(text: bytes, start: int, separator: str, width: int, marks: Collection[str]) -> Any:
    import pyarrow as pa
    import pyarrow.csv as arrow

    names = made_up_names(width)
    # Every row has to fit in a block, and a block costs time for every column.
    block = max(1 << 20, width << 12)
    return arrow.read_csv(
        pa.py_buffer(memoryview(text)[start:] or b"\n"),
        arrow.ReadOptions(column_names=names, block_size=block, use_threads=len(text) > block),
        arrow.ParseOptions(delimiter=separator, newlines_in_values=b'"' in text),
        arrow.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=list(marks),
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


def _count_lines(text: bytes, start: int) -> int:
    end = b"\n" if b"\n" in text else b"\r"
    return text.count(end, start) + (not text.endswith(end))


def _parsed_if_tidy(
    text: bytes, start: int, separator: str, width: int, marks: Collection[str]
) -> Any:
    """The table, or None if the text has to be put in order first."""
    import pyarrow as pa

    quoted = text.find(b'"', start) >= 0
    if separator == " " or not separator.isascii() or width == 1:
        return None
    if quoted and re.search(rb'[\r\n%b] +"' % re.escape(separator.encode()), text[:_PADDING_SEEN]):
        return None
    try:
        table = _parsed(text, start, separator, width, marks)
    except pa.ArrowInvalid:
        return None
    if quoted and table.num_rows != _count_lines(text, start):  # perhaps a quote was left open
        return None
    return None if _has_blank_row(table) else table


def _tidied(text: bytes, separator: str, first: Line, header: bool) -> bytes:
    """The rows as plain CSV, without padding, empty rows or surplus separators."""
    width, out = len(first.cells), io.StringIO()
    least = width
    while header and not first.cells[least - 1]:
        least -= 1
    writer = csv.writer(out)
    for cells, number, *_ in islice(lines_of(text, separator, first.number - 1), header, None):
        if len(cells) < least or any(cells[width:]):
            raise ValueError(
                f"Line {number} has {len(cells)} cell{'s' * (len(cells) > 1)}, but line "
                f"{first.number} has {least}. Give every row a cell for each column, blank if it "
                f"is missing, and put quotes around a cell that holds {separator!r}."
            )
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
    return out.getvalue().encode()


def _named(first: Line, table: Any) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    names = [normalize("NFC", name) for name in first.cells]
    for at, (name, column) in enumerate(zip(names, table.columns)):
        if name in columns:
            raise ValueError(
                f"Line {first.number} names both column {names.index(name) + 1} and column "
                f"{at + 1} {name!r}. Rename one, or pass header=False if that line is data."
            )
        if name:
            columns[name] = column
        # pandas and R write their row labels as a first column without a name.
        elif not (is_blank(column) or (at == 0 and len(column.unique()) == len(column))):
            raise ValueError(
                f"Column {at + 1} has no name in line {first.number}. Name it, or if the names "
                "are further down, give the number of lines above them with skip=."
            )
    return columns


def is_blank(column: Any) -> bool:
    """Whether a column of text holds nothing."""
    return not any(cell and cell.strip() for cell in column.unique().to_pylist())


def _check_no_total(sheet: Sheet) -> None:
    column = next(iter(sheet.columns.values()))
    last = (column[-1].as_py() or "") if sheet.length > 2 else ""
    if _TOTAL.fullmatch(last.strip()) and column.to_pylist().count(last) == 1:
        raise ValueError(
            f"Line {sheet.line_of(sheet.length - 1)} starts with {last!r}, so it looks like a "
            "row of totals. Delete it, or if it is data, move it up."
        )


def read_sheet(
    text: bytes, header: bool, separator: str | None, skip: int | None, marks: Collection[str]
) -> Sheet:
    """The table in a text. Cells that are exactly one of `marks` are null."""
    separator = separator or find_separator(text, skip or 0)
    rows = sample_of(text, separator, skip or 0)
    if not rows:
        raise ValueError("The file is empty: it has no rows. Check that it was saved in full.")
    rows = rows[table_start(rows, header) if skip is None else 0 :]
    first = rows[0]
    if header and skip is None and is_data(first, rows[1:]):
        raise ValueError(
            f"Line {first.number} looks like data, not column names: {', '.join(first.cells[:6])}. "
            f"Pass header=False, or skip={first.number - 1} if these are the names."
        )
    if header and skip is None and is_second_header(rows[1:]):
        raise ValueError(
            f"Line {rows[1].number} looks like units or more names, not data: "
            f"{', '.join(filter(None, rows[1].cells))[:60]}. Delete it, or pass "
            f"skip={rows[1].number - 1} if these are the names, or skip={first.number - 1} if it "
            "is data."
        )
    width, start = len(first.cells), first.stop if header else first.start
    table = _parsed_if_tidy(text, start, separator, width, marks)
    if table is None:
        table = _parsed(_tidied(text, separator, first, header), 0, ",", width, marks)
    columns = _named(first, table) if header else dict(zip(table.column_names, table.columns))
    sheet = Sheet(columns, table.num_rows, rows[header:], separator, text)
    _check_no_total(sheet)
    return sheet

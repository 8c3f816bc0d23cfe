"""Excel and OpenDocument workbooks, which calamine reads."""

import csv
import io
import zipfile
from datetime import datetime
from typing import Any, TypeAlias

from dtree_fp._support import import_extra
from dtree_fp._support.errors import InputError, Option
from dtree_fp.records.files.contents import check_unpacked_size
from dtree_fp.records.files.number_text import decimals_in

Rows: TypeAlias = list[list[Any]]  # with "" for an empty cell

SEPARATOR = "\t"
_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


def _check_archive(content: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"The workbook is damaged: {error}. Copy it again.") from None
    if not any(member.filename.startswith(("xl/", "content.xml")) for member in members):
        raise InputError("The file is a zip archive, not a table. Unpack it first.")
    size = sum(member.file_size for member in members)
    check_unpacked_size(size, len(content), "If it is meant to be that large, save it as CSV.")


def _filled_down(rows: Rows, merged: list[Any]) -> Rows:
    """The rows, in which a cell that is merged over several rows has its value in each."""
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(map(str, row)):
                row[left] = rows[top][left]
    return rows


def _sheet_rows(workbook: Any, name: str, calamine: Any) -> Rows:
    try:
        found = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged = found.merged_cell_ranges
    except calamine.MergedCellsNotSupported:  # in OpenDocument
        found, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
    return _filled_down(found.to_python(skip_empty_area=False), merged)


def _size(rows: Rows) -> tuple[bool, int]:
    """Whether a sheet holds a table and not just notes, and how many of its cells are filled."""
    filled = [len(row) - row.count("") for row in rows]
    return sum(count > 1 for count in filled) > 1, sum(filled)


def _main_sheet(sheets: dict[str, Rows]) -> Rows:
    """The first table. One that is followed by a larger one may be only a cover or a summary."""
    sizes = {name: _size(rows) for name, rows in sheets.items()}
    tables = [name for name, (is_table, _) in sizes.items() if is_table]
    largest = max(sizes, key=sizes.__getitem__, default=None)
    if tables and tables[0] != largest:
        raise InputError(
            f"The sheets {', '.join(map(repr, tables))} all hold tables. Choose one, as in ",
            Option("sheet", largest),
            ".",
        )
    return [] if largest is None else sheets[largest]


def workbook_rows(content: bytes, sheet: str | None) -> Rows:
    """The cells of the sheet of that name, or else of the visible sheet that holds the table."""
    if content.startswith(_ZIP):
        _check_archive(content)
    calamine = import_extra("python_calamine", "excel")
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            if sheet in workbook.sheet_names:
                return _sheet_rows(workbook, str(sheet), calamine)
            if sheet is not None:
                listed = ", ".join(map(repr, workbook.sheet_names))
                raise InputError(
                    f"There is no sheet {sheet!r} for ", Option("sheet"), f". There are: {listed}."
                )
            wanted = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
            shown = [s.name for s in workbook.sheets_metadata if (s.typ, s.visible) == wanted]
            return _main_sheet({name: _sheet_rows(workbook, name, calamine) for name in shown})
    except calamine.CalamineError as error:
        raise InputError(f"The workbook cannot be read: {error}. Save its table as CSV.") from None


def workbook_decimal(rows: Rows, trained: str | None) -> str | None:
    """The decimal mark for a sheet's text, which must suit the numbers that it holds as text."""
    shown = decimals_in({cell.strip() for row in rows for cell in row if isinstance(cell, str)})
    if len(shown) == 1:
        return shown.pop()
    has_fractions = any(isinstance(c, float) and not c.is_integer() for row in rows for c in row)
    return trained or ("." if has_fractions else None)


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        # A spreadsheet has no separate type for whole numbers.
        is_whole = cell.is_integer() and abs(cell) < 1e16
        return str(int(cell)) if is_whole else repr(cell).replace(".", decimal)
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    return str(cell).replace("\r", "").replace("\0", "")


def workbook_text(rows: Rows, decimal: str) -> bytes:
    """A sheet as delimited text, since people lay out both alike, with titles, marks and totals."""
    margin = min(
        (next(at for at, c in enumerate(row) if c != "") for row in rows if any(map(str, row))),
        default=0,
    )
    out = io.StringIO()
    writer = csv.writer(out, delimiter=SEPARATOR, lineterminator="\n")
    writer.writerows([_text(cell, decimal) for cell in row[margin:]] for row in rows)
    return out.getvalue().encode()

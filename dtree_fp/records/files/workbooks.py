"""Excel and OpenDocument workbooks, which calamine reads."""

import csv
import io
import zipfile
from datetime import datetime
from typing import Any

from dtree_fp._support import import_extra
from dtree_fp._support.errors import InputError, Option
from dtree_fp.records.files.contents import check_unpacked_size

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


def _filled_down(rows: list[list[Any]], merged: list[Any]) -> list[list[Any]]:
    """The rows, in which a cell that is merged over several rows has its value in each."""
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(map(str, row)):
                row[left] = rows[top][left]
    return rows


def _rows(content: bytes, sheet: str | None) -> list[list[Any]]:
    calamine = import_extra("python_calamine", "excel")
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            if sheet is not None and sheet not in workbook.sheet_names:
                listed = ", ".join(map(repr, workbook.sheet_names))
                raise InputError(
                    f"There is no sheet {sheet!r} for ", Option("sheet"), f". There are: {listed}."
                )
            visible = calamine.SheetVisibleEnum.Visible
            shown = [about.name for about in workbook.sheets_metadata if about.visible == visible]
            for name in shown if sheet is None else [sheet]:
                try:
                    found = workbook.get_sheet_by_name(name, load_merged_cells=True)
                    merged = found.merged_cell_ranges
                except calamine.MergedCellsNotSupported:  # in OpenDocument
                    found, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
                if rows := found.to_python(skip_empty_area=False):
                    return _filled_down(rows, merged)
    except calamine.CalamineError as error:
        raise InputError(f"The workbook cannot be read: {error}. Save its table as CSV.") from None
    return []


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        # A spreadsheet has no separate type for whole numbers.
        is_whole = cell.is_integer() and abs(cell) < 1e16
        return str(int(cell)) if is_whole else repr(cell).replace(".", decimal)
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    return str(cell).replace("\r", "").replace("\0", "")


def workbook_text(content: bytes, sheet: str | None, decimal: str) -> bytes:
    """A sheet as delimited text, since people lay out both alike, with titles, marks and totals.

    It is the sheet of that name, or the first visible one that holds something.
    """
    if content.startswith(_ZIP):
        _check_archive(content)
    rows = _rows(content, sheet)
    margin = min(
        (next(at for at, c in enumerate(row) if c != "") for row in rows if any(map(str, row))),
        default=0,
    )
    out = io.StringIO()
    writer = csv.writer(out, delimiter=SEPARATOR, lineterminator="\n")
    writer.writerows([_text(cell, decimal) for cell in row[margin:]] for row in rows)
    return out.getvalue().encode()

"""Finding the table in UTF-8 text: its separator, where it starts, and whether it has names."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from dtree_fp.records.files.cell_text import NUMBER_MARKS, looks_measured

_SEPARATORS = ("\t", ";", "|", ",", "，")  # a comma is last to win a tie: it can be a decimal mark
_SAMPLE = 100  # rows
_TITLES = 5  # lines above the names that may look like rows themselves
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class Line(NamedTuple):
    """A row of cells, with the number of its first line and its place in the text."""

    cells: list[str]
    number: int
    start: int
    stop: int


def lines_of(text: bytes, separator: str, skip: int = 0, check: bool = True) -> Iterator[Line]:
    """The rows that hold something, with padding removed. A space stands for any run of blanks."""
    spans: list[re.Match[bytes]] = []

    def feed() -> Iterator[str]:
        for match in islice(_LINE.finditer(text), skip, None):
            spans.append(match)
            line = match[0].decode().rstrip("\r\n")
            yield (line.replace("\t", " ").strip() if separator == " " else line) + "\n"

    number = skip + 1
    try:
        for row in csv.reader(feed(), delimiter=separator, skipinitialspace=True):
            if check and len(spans) > 1:  # a cell with a line break, or a quote left open
                again = (span[0].decode().rstrip() for span in spans)
                next(csv.reader(again, delimiter=separator, skipinitialspace=True, strict=True))
            cells = list(map(str.strip, row))
            if any(cells) and not (len(cells) == 1 and cells[0].startswith("```")):
                yield Line(cells, number, spans[0].start(), spans[-1].end())
            number += len(spans)
            spans.clear()
    except UnicodeDecodeError:
        raise ValueError(
            f"Line {number} is not UTF-8, as the lines above it are. Give the file's encoding, as "
            'in encoding="cp1252".'
        ) from None
    except csv.Error as error:
        if check:
            raise ValueError(
                f"Line {number} has a quote that is not closed, or a cell that is too long "
                f'({error}). Close the quote, and write a quote inside a quoted cell as "".'
            ) from None


def sample_of(text: bytes, separator: str, skip: int, check: bool = True) -> list[Line]:
    """The first rows of a text."""
    return list(islice(lines_of(text, separator, skip, check), _SAMPLE))


def _usual_width(rows: Sequence[Line]) -> int:
    counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(counts, key=lambda width: (counts[width] * width, counts[width]), default=1)


def _regularity(rows: Sequence[Line]) -> float:
    """The share of rows that are divided, with half marks for an unusual width."""
    width = _usual_width(rows)
    marks = sum((len(row.cells) > 1) + (len(row.cells) == width > 1) for row in rows)
    return marks / (2 * len(rows) or 1)


def find_separator(text: bytes, skip: int) -> str:
    """The separator that divides the first rows most evenly."""
    spaced = sample_of(text, " ", skip, check=False)
    head = text[spaced[0].start : spaced[-1].stop].decode() if spaced else ""
    fit = {s: _regularity(sample_of(text, s, skip, False)) if s in head else 0 for s in _SEPARATORS}
    best = max(fit, key=fit.__getitem__)
    only_in_numbers = best == "," and not re.search(r"(?<!\d),|,(?!\d)", head)
    doubtful = fit[best] < (1 if only_in_numbers else 0.3)
    return " " if doubtful and _regularity(spaced) > max(fit[best], 0.5) else best


def _filled(row: Line) -> int:
    return sum(map(bool, row.cells))


def table_start(rows: Sequence[Line], header: bool) -> int:
    """How many rows are titles, notes or export details above the table."""
    width = _usual_width(rows)
    used = max(_filled(row) for row in rows if len(row.cells) == width)

    def is_above(row: Line) -> bool:
        if len(row.cells) != width and (len(row.cells) == 1 or row.cells[0].startswith("#")):
            return True
        # Without a header, a row with few cells is a row of data.
        unnamed_index = not row.cells[0] and _filled(row) == used - 1
        labelled = row.cells[0].endswith(":") and _filled(row) < used
        return header and not unnamed_index and (_filled(row) <= used / 2 or labelled)

    def is_under_titles(at: int) -> bool:
        """Whether a row holds the names, though the lines above it could pass for them."""
        row, above = rows[at], rows[start:at]
        set_off = above[-1].stop < row.start and row.stop == rows[at + 1].start
        apart = set_off or all(
            line.cells[0].startswith("#")
            or (len(line.cells) != len(row.cells) and _filled(line) != _filled(row))
            for line in above
        )
        return apart and _filled(row) >= max(used - 1, 2) and _stands_out(row, rows[at + 1 :])

    start = next((at for at, row in enumerate(rows) if not is_above(row)), 0)
    further = range(start + 1, min(start + _TITLES + 1, len(rows) - 1)) if header else ()
    return next(filter(is_under_titles, further), start)


def _columns_under(first: Line, below: Sequence[Line]) -> Iterator[tuple[str, list[str]]]:
    """Each cell of a row that holds something, with the known cells under it if there are any."""
    full = (row.cells for row in below if len(row.cells) >= len(first.cells))
    for name, *cells in zip(first.cells, *full):
        known = [cell for cell in cells if cell not in NUMBER_MARKS]
        if known and name not in NUMBER_MARKS:
            yield name, known


def _stands_out(row: Line, below: Sequence[Line]) -> bool:
    """Whether a row holds only new words, above numbers or above labels that all recur."""
    columns = list(_columns_under(row, below))
    if any(looks_measured(name) or name in cells for name, cells in columns):
        return False
    if any(all(map(looks_measured, cells)) for _, cells in columns):
        return True
    return sum(min(Counter(cells).values()) > 1 for _, cells in columns) > max(1, len(columns) / 2)


def is_second_header(rows: Sequence[Line]) -> bool:
    """Whether the first row under a header is plainly units or names. One odd cell is a stray."""
    if len(rows) < 3 or not _stands_out(rows[0], rows[1:]):
        return False
    columns = [cells for _, cells in _columns_under(rows[0], rows[1:])]
    return len(columns) > 2 or sum(all(map(looks_measured, cells)) for cells in columns) > 1


def is_data(first: Line, below: Sequence[Line]) -> bool:
    """Whether a supposed header is plainly a row like those below it."""
    numbers, repeats, words = [], 0, 0
    for name, known in _columns_under(first, below):
        if not all(map(looks_measured, known)):
            words, repeats = words + 1, repeats + (name in known)
        elif looks_measured(name):
            numbers.append(name)
        else:
            return False  # a word above a column of numbers
    counted = len(numbers) > 1 and numbers == [str(n) for n in range(len(numbers))]  # by pandas
    return bool(numbers and not counted) or 2 * repeats >= words > 0

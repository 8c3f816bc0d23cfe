"""Finding the table in UTF-8 text: its separator, where it starts, and whether it has names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from dtree_fp.records.files.cell_text import NUMBER_MARKS, looks_measured
from dtree_fp.records.files.lines import Line, sample_of

_SEPARATORS = ("\t", ";", "|", ",", "，")  # a comma is last to win a tie: it can be a decimal mark
_TITLES = 5  # lines above the names that may look like rows themselves
_TELLING = 5  # cells that are needed to tell what a column is like
_LONG_COUNT = 10  # a row of data hardly ever counts 0, 1, 2, ... this far
_RULE = re.compile(rb"(?=.*(---|===))[-=+:|,;\s]+|\s*\|( *:?-+:? *\|)+\s*")


def _usual_width(rows: Sequence[Line]) -> int:
    counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(counts, key=lambda width: (counts[width] * width, counts[width]), default=1)


def _regularity(rows: Sequence[Line]) -> float:
    """The share of rows that are divided, with half marks for an unusual width."""
    width = _usual_width(rows)
    marks = sum((len(row.cells) > 1) + (len(row.cells) == width > 1) for row in rows)
    return marks / (2 * len(rows) or 1)


def _is_run_of_numbers(cell: str) -> bool:
    parts = cell.split()
    are_values = all(looks_measured(part) or part in NUMBER_MARKS for part in parts)
    return len(parts) > 1 and are_values and not looks_measured(cell)


def _tabs_are_blanks(tabbed: Sequence[Line], spaced: Sequence[Line]) -> bool:
    """Whether tabs are only some of the blanks that divide the rows."""
    is_wider = _usual_width(spaced) > _usual_width(tabbed)
    if is_wider and 2 * sum(any(map(_is_run_of_numbers, r.cells)) for r in tabbed) > len(tabbed):
        return _regularity(spaced) > 0.8
    # A first line without tabs is a title, if the tabs divide all the others as the blanks do.
    return _regularity(spaced) == 1 > _regularity(tabbed if is_wider else tabbed[1:])


def find_separator(text: bytes, skip: int) -> str:
    """The separator that divides the first rows most evenly."""
    present = [separator for separator in _SEPARATORS if separator.encode() in text]
    samples = {separator: sample_of(text, separator, skip, check=False) for separator in present}
    best = max(present, key=lambda separator: _regularity(samples[separator]), default=",")
    rows = samples.get(best, [])
    fit = _regularity(rows)
    spaced = sample_of(text, " ", skip, check=False) if b" " in text or b"\t" in text else []
    if best == "\t" and _tabs_are_blanks(rows, spaced):
        return " "
    head = b"".join(text[row.start : row.stop] for row in rows)
    only_in_numbers = best == "," and not re.search(rb"(?<!\d),|,(?!\d)", head)
    if fit < (1 if only_in_numbers else 0.3) and _regularity(spaced) > max(fit, 0.5):
        return " "
    return best if fit else "\t"  # one column, in which a comma can be a decimal mark


def rules_in(text: bytes, rows: Sequence[Line]) -> set[bytes]:
    """The lines drawn above or under the names, such as Markdown's |---|---|."""
    if _usual_width(rows) == 1:
        return set()
    lines = (text[row.start : row.stop].removesuffix(b"\n") for row in rows[: _TITLES + 3])
    return set(filter(_RULE.fullmatch, lines))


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


def may_be_title(text: bytes, separator: str, rows: Sequence[Line]) -> bool:
    """Whether the first row is written unlike the rest, above a row that could hold the names."""
    if len(rows) < 3 or len(rows[0].cells) < 2:
        return False
    first, second, third = rows[0], rows[1], rows[2]
    is_set_off = first.stop < second.start and second.stop == third.start
    gap = f"{separator} ".encode()
    is_prose = [gap in text[row.start : row.stop] for row in (first, second)] == [True, False]
    columns = list(_columns_under(second, rows[2:]))
    return (
        (is_set_off or (is_prose and separator != " "))
        and len(columns) == len(second.cells)
        and not any(looks_measured(name) or name in cells for name, cells in columns)
    )


def _are_positions(numbers: list[str], columns: list[tuple[str, list[str]]]) -> bool:
    """Whether 0, 1, ... are the names that pandas gives columns, as they are unlike the cells."""
    if len(numbers) < 2 or numbers != [str(position) for position in range(len(numbers))]:
        return False

    def is_unlike(name: str, cells: list[str]) -> bool:
        if all(map(looks_measured, cells)):
            return len(cells) >= _TELLING and not any(cell.lstrip("-").isdigit() for cell in cells)
        return name not in cells and (name.isdigit() or min(Counter(cells).values()) > 1)

    return len(numbers) >= _LONG_COUNT or any(is_unlike(name, cells) for name, cells in columns)


def is_data(first: Line, below: Sequence[Line]) -> bool:
    """Whether a supposed header is plainly a row like those below it, or could as well be one."""
    columns = list(_columns_under(first, below))
    numbers, repeats, words = [], 0, 0
    for name, known in columns:
        if not all(map(looks_measured, known)):
            words, repeats = words + 1, repeats + (name in known)
        elif looks_measured(name):
            numbers.append(name)
        else:
            return False  # a word above a column of numbers
    counted = [name for name in first.cells if looks_measured(name)]
    has_row_labels = not first.cells[0] and [row.cells[0] for row in below[:2]] == ["0", "1"]
    are_names = has_row_labels or _are_positions(counted, columns)
    return bool(numbers and not are_names) or 2 * repeats >= words > 0

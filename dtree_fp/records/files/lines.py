"""The rows of a text, one at a time, each with its line number."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dtree_fp._support.errors import InputError
from dtree_fp.records.files.contents import not_utf8

_SAMPLE = 100  # rows
_STRIDE = 1 << 14  # bytes of blank lines that are passed over at a time


class Line(NamedTuple):
    """A row of cells, with the number of its first line and its place in the text."""

    cells: list[str]
    number: int
    start: int
    stop: int


def _end_of_line(text: bytes, start: int) -> int:
    return text.find(b"\n", start) + 1 or len(text)


def _after_blank_lines(text: bytes, start: int, blanks: bytes, run: re.Pattern[bytes]) -> int:
    """The start of the first line, from `start` on, that holds more than `blanks`."""
    at = start
    while (match := run.match(text, at, at + _STRIDE)) and match.end() == at + _STRIDE:
        at += _STRIDE
        # This is several times quicker than the pattern.
        while at + _STRIDE < len(text) and not text[at : at + _STRIDE].translate(None, blanks):
            at += _STRIDE
    return max(start, text.rfind(b"\n", start, match.end() if match else at) + 1)


def lines_of(text: bytes, separator: str, skip: int = 0, check: bool = True) -> Iterator[Line]:
    """The rows that hold something, with padding removed. A space stands for any run of blanks."""
    blanks = b" \t\n" + separator.encode("ascii", "ignore")
    run = re.compile(b"[%b]+" % re.escape(blanks))
    start = stop = 0
    for _ in range(skip):
        if (stop := _end_of_line(text, stop)) == len(text):
            return
    number = skip + 1
    lines: list[str] = []  # those of the row that is being read

    def feed() -> Iterator[str]:
        nonlocal start, stop, number
        while stop < len(text):
            if not lines:
                start = _after_blank_lines(text, stop, blanks, run)
                number += text.count(b"\n", stop, start)
                stop = start
            begin, stop = stop, _end_of_line(text, stop)
            lines.append(line := text[begin:stop].decode().removesuffix("\n"))
            yield (line.replace("\t", " ").strip() if separator == " " else line) + "\n"

    try:
        for row in csv.reader(feed(), delimiter=separator, skipinitialspace=True):
            if check and len(lines) > 1:  # a cell with a line break, or a quote left open
                again = map(str.rstrip, lines)
                next(csv.reader(again, delimiter=separator, skipinitialspace=True, strict=True))
            cells = list(map(str.strip, row))
            if any(cells) and not (len(cells) == 1 and cells[0].startswith("```")):
                yield Line(cells, number, start, stop)
            number += len(lines)
            lines.clear()
    except UnicodeDecodeError:
        raise not_utf8(number) from None
    except csv.Error:
        if check:
            raise InputError(
                f"Line {number} has a quote that is not closed, or a cell of more than "
                f"{csv.field_size_limit():,} characters, which is the limit. Close the quote, and "
                'write a quote inside a quoted cell as "".'
            ) from None


def sample_of(text: bytes, separator: str, skip: int, check: bool = True) -> list[Line]:
    """The first rows of a text."""
    return list(islice(lines_of(text, separator, skip, check), _SAMPLE))

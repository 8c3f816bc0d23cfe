"""The ways that files write numbers."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.cells import arrow_numbers
from dtree_fp.records.files.arrow_text import any_match, distinct, floats, matches, may_hold
from dtree_fp.records.reading import number_pattern

_HEAD = 100  # cells
_BLOCK = 1 << 15  # numbers checked at a time, in cache
_GROUPING = " \u00a0\u202f'"
_OTHER = {".": ",", ",": "."}


_NUMBER = {mark: number_pattern(mark) for mark in _OTHER}
ANY_NUMBER = f"{_NUMBER['.']}|{_NUMBER[',']}"
WITH_UNIT = rf"(-?[$€£¥￥] ?)?(?P<number>{ANY_NUMBER})(?P<unit> ?([^\W\d]|[%$€£°℃])[^\d\s]*)?"
_is_number = re.compile(ANY_NUMBER).fullmatch


def _cells_at_head(texts: Any, marks: Collection[str]) -> set[str]:
    return {cell.strip() for cell in texts[:_HEAD].to_pylist() if cell}.difference(marks)


def starts_with_numbers(texts: Any, marks: Collection[str]) -> bool:
    """Whether most of a column's first values, if it has any, are numbers."""
    cells = _cells_at_head(texts, marks)
    return not cells or 2 * sum(map(bool, map(_is_number, cells))) > len(cells)


def _marks_shown(texts: Any) -> set[str]:
    if not (may_hold(texts, ".") or may_hold(texts, ",")):
        return set()
    _, levels = distinct(texts)
    readable = {mark: levels.filter(matches(levels, _NUMBER[mark])) for mark in _OTHER}
    return {
        mark
        for mark, cells in readable.items()
        if len(cells.filter(matches(cells, _NUMBER[_OTHER[mark]]))) < len(cells)
    }


def decimals_in(cells: Iterable[str]) -> set[str]:
    """The decimal marks without which some cell is not a number, as with the comma in 0,5."""
    point, comma = (re.compile(_NUMBER[mark]).fullmatch for mark in ".,")
    return {"." if point(cell) else "," for cell in cells if bool(point(cell)) != bool(comma(cell))}


def shown_decimals(columns: Iterable[Any], marks: Collection[str]) -> set[str]:
    """The same for those columns that hold numbers. Their first rows mostly settle it."""
    numeric = [texts for texts in columns if starts_with_numbers(texts, marks)]
    early = decimals_in({cell for texts in numeric[:200] for cell in _cells_at_head(texts, marks)})
    return early or {mark for texts in numeric for mark in _marks_shown(texts)}


def plain_numbers(texts: Any, decimal: str | None) -> Array | None:
    """The short way, for a column in which every cell is a number as Python writes it."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if decimal != "." and may_hold(texts, "."):
        return None
    if decimal == ",":
        texts = pc.replace_substring(texts, ",", ".")
    try:
        floats(texts[:_HEAD])  # failing on a whole column is slow
        return floats(texts)
    except pa.ArrowInvalid:
        return None


def numbers_with(decimal: str, levels: Any) -> Array:
    """The number that each level spells with a decimal mark, or NaN."""
    import pyarrow.compute as pc

    fits = matches(levels, _NUMBER[decimal])
    bare = pc.replace_substring_regex(levels.filter(fits), f"[{_OTHER[decimal]}{_GROUPING}]", "")
    bare = pc.replace_substring(pc.replace_substring(bare, ",", "."), "−", "-")
    numbers = np.full(len(levels), np.nan)
    numbers[arrow_numbers(fits.cast("int8"), np.int8) > 0] = floats(bare)
    return numbers


def point_may_group(levels: Any, separator: str) -> bool:
    """Whether numbers such as 1.200, with three digits after every point, could be thousands."""
    if separator == ";":  # which is chosen where the comma is the decimal mark
        return True
    # A program that writes 950 without decimals would not write 1.2 as 1.200.
    grouped = r".*\.[0-9]{2}0" if separator == "," else r".*\.[0-9]{3}"
    return any_match(levels, "[-+−]?[0-9]{1,3}") and any_match(levels, grouped)


def is_whole(numbers: Array) -> bool:
    parts = (numbers[at : at + _BLOCK] for at in range(0, len(numbers), _BLOCK))
    return not any((np.floor(part) < part).any() for part in parts)


def are_padded_codes(texts: Any) -> bool:
    """Whether whole numbers have leading zeros, as postal codes do, and none has a sign."""
    import pyarrow.compute as pc

    zeros = texts.filter(pc.starts_with(texts, "0")).unique()
    return any_match(zeros, "0[0-9]+") and not any_match(texts, "[-−][0-9]+")

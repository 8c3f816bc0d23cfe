"""What a column of text spells: numbers, dates or labels."""

import re
from collections.abc import Callable, Collection, Iterable
from datetime import date, datetime
from functools import partial
from typing import Any
from unicodedata import normalize

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.cells import EXACT, Cells, Labels, arrow_numbers
from dtree_fp.records.files.dates import DATE_SHAPE, date_readings, iso_dates

MARKS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan"})
# These are labels in a column of labels, and missing in a column of numbers or dates.
NUMBER_MARKS = MARKS | {"-", "--", "–", "—", ".", "na", "null", "NULL", "NaT"}

_FEW_CODES = 12  # more distinct numbers than this are measurements, not codes among labels
_RARE = 0.02  # words in no more than this share of the cells are strays
_BLOCK = 1 << 15  # numbers checked at a time, in cache
_GROUPING = " \u00a0\u202f'"
_OTHER = {".": ",", ",": "."}


def _number_pattern(mark: str) -> str:
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}([{_OTHER[mark]}{_GROUPING}][0-9]{{3}})+)"
    digits = f"({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"
    return f"[-+−]?({digits}|[iI]nf|INF|[iI]nfinity)"


_NUMBER = {mark: _number_pattern(mark) for mark in _OTHER}
_ANY_NUMBER = f"{_NUMBER['.']}|{_NUMBER[',']}"
_WITH_UNIT = rf"(-?[$€£¥￥] ?)?(?P<number>{_ANY_NUMBER})(?P<unit> ?([^\W\d]|[%$€£°℃])[^\d\s]*)?"


def missing_marks(given: Collection[str] | None) -> tuple[frozenset[str], frozenset[str]]:
    """The marks of a missing label, and of a missing number or date."""
    # To name a usual mark would add nothing, so such a list must be meant as the whole set.
    if given is not None and not (given and MARKS.isdisjoint(given)):
        return frozenset({"", *given}), frozenset({"", *given})
    return MARKS.union(given or ()), NUMBER_MARKS.union(given or ())


def looks_measured(cell: str) -> bool:
    """Whether a cell is a number or a date, however written."""
    return bool(re.fullmatch(_ANY_NUMBER, cell) or DATE_SHAPE.match(cell))


def shown_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some cells can be read with one only, and none only with the other."""
    point, comma = (re.compile(_NUMBER[mark]).fullmatch for mark in ".,")
    shown = {(bool(point(cell)), bool(comma(cell))) for cell in cells if not cell.isdigit()}
    return {(True, False): ".", (False, True): ","}.get(
        ((True, False) in shown, (False, True) in shown)
    )


@attrs.frozen
class Spelling:
    """How a file writes its values. `decimals` are the marks allowed, `usual` settles doubt."""

    marks: frozenset[str]
    number_marks: frozenset[str]
    decimals: str
    usual: str | None
    date_format: str | None
    line_of: Callable[[int], int]

    def error(self, name: str, rows: Array, value: str, problem: str) -> ValueError:
        """An error at the first of the rows in a mask."""
        line = self.line_of(int(rows.argmax()))
        return ValueError(f"Line {line}, column {name!r}: {value!r} {problem}")


def _distinct(texts: Any) -> tuple[Array, Any]:
    """Each row's position among the distinct cells, and those cells without their padding."""
    import pyarrow.compute as pc

    coded = texts.dictionary_encode()
    if not coded.num_chunks:
        return np.empty(0, np.int32), texts
    coded = coded.combine_chunks()
    return arrow_numbers(coded.indices, np.int32), pc.utf8_trim_whitespace(coded.dictionary)


def _labels(codes: Array, levels: Any, marks: frozenset[str]) -> Labels:
    # An accent can be stored as a character of its own, and still looks the same.
    names = (None if v in marks else normalize("NFC", v) for v in levels.to_pylist())
    return Labels(codes, ()).renamed(names)


def read_labels(texts: Any, marks: frozenset[str]) -> Labels:
    """Arrow text as labels, as typed."""
    return _labels(*_distinct(texts), marks)


def _floats(texts: Any) -> Array:
    numbers = texts.cast("float64")
    parts = getattr(numbers, "chunks", [numbers])
    return np.concatenate([np.empty(0), *(arrow_numbers(part, np.float64) for part in parts)])


def _all_match(texts: Any, pattern: str) -> bool:
    import pyarrow.compute as pc

    return bool(pc.all(pc.match_substring_regex(texts, f"^({pattern})$")).as_py())


def _plain_numbers(texts: Any, spelling: Spelling) -> Array | None:
    """The short way, for a column in which every cell is a number as Python writes it."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if spelling.usual == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    try:
        _floats(texts[:64])  # failing on a whole column is slow
        return _floats(texts)
    except pa.ArrowInvalid:
        return None


def _numbers_with(mark: str, levels: Any) -> Array:
    """The number that each level spells with a decimal mark, or NaN."""
    import pyarrow.compute as pc

    fits = pc.match_substring_regex(levels, f"^({_NUMBER[mark]})$")
    bare = pc.replace_substring_regex(levels.filter(fits), f"[{_OTHER[mark]}{_GROUPING}]", "")
    bare = pc.replace_substring(pc.replace_substring(bare, ",", "."), "−", "-")
    numbers = np.full(len(levels), np.nan)
    numbers[arrow_numbers(fits.cast("int8"), np.int8) > 0] = _floats(bare)
    return numbers


def _level_numbers(name: str, codes: Array, levels: Any, spelling: Spelling) -> Array:
    """The number that each level spells, or NaN, with the decimal mark that suits most levels."""
    readings = {mark: _numbers_with(mark, levels) for mark in spelling.decimals}
    unread = {mark: np.isnan(numbers).sum() for mark, numbers in readings.items()}
    best = {mark: readings[mark] for mark in readings if unread[mark] == min(unread.values())}
    if len(best) == 2 and not spelling.usual:
        for at in np.flatnonzero(np.abs(best["."]) > np.abs(best[","]))[:1]:
            problem = 'has a comma that could mark decimals or thousands. Pass decimal="," or ".".'
            raise spelling.error(name, codes == at, levels[at].as_py(), problem)
    return best.get(spelling.usual or ".", next(iter(best.values())))


def _is_whole(numbers: Array) -> bool:
    parts = (numbers[at : at + _BLOCK] for at in range(0, len(numbers), _BLOCK))
    return not any((np.floor(part) < part).any() for part in parts)


def _has_leading_zero(texts: Any) -> bool:
    import pyarrow.compute as pc

    zeros = texts.filter(pc.starts_with(texts, "0")).unique()
    return bool(pc.any(pc.match_substring_regex(zeros, "^0[0-9]+$")).as_py())


def _are_strays(counts: Array, is_value: Array, is_word: Array, fractional: bool) -> bool:
    """Whether words among numbers are mistakes, and not labels beside codes as in 2, 3, 5more."""
    values, words = counts[is_value].sum(), counts[is_word].sum()
    if is_value.sum() > max(_FEW_CODES, is_word.sum()):
        return True
    if fractional:
        return bool(values >= words)
    return bool(values > words and (counts[is_word].max() == 1 or words <= _RARE * values))


def _stray(name: str, codes: Array, at: int, value: str, what: str, s: Spelling) -> ValueError:
    mark = f"pass missing=[{value!r}]" if s.marks == MARKS else "add it to missing="
    problem = (
        f"is not a {what}, in a column of {what}s. Correct it, {mark} if it "
        f"means missing, or categorical=[{name!r}] if the column holds labels."
    )
    return s.error(name, codes == at, value, problem)


def _read_dates(name: str, labels: Labels, spelling: Spelling, wanted: bool) -> Labels | None:
    levels: tuple[Any, ...] = labels.levels
    readings = date_readings(levels, spelling.date_format)
    if not readings and not wanted:
        return None
    dates: list[date | datetime | None] = readings[0] if readings else [None] * len(levels)
    unread = [at for at, moment in enumerate(dates) if moment is None]
    if unread and (wanted or 2 * len(unread) <= len(levels)):
        raise _stray(name, labels.codes, unread[0], levels[unread[0]], "date", spelling)
    if unread:
        return None
    for at in (at for other in readings[1:] for at in range(len(dates)) if other[at] != dates[at]):
        problem = 'could start with the day or the month. Say which, as in date_format="%d/%m/%Y".'
        raise spelling.error(name, labels.codes == at, levels[at], problem)
    return labels.renamed(dates)


def _check_no_unit(name: str, labels: Labels, spelling: Spelling) -> None:
    levels: tuple[Any, ...] = labels.levels
    units, fractional = set(), False
    for match in map(partial(re.fullmatch, _WITH_UNIT), levels):
        if not match:
            return
        units.add(match["unit"])
        fractional = fractional or "." in match["number"] or "," in match["number"]
    if len(units) == 1 and (fractional or len(levels) > _FEW_CODES):
        problem = f"is a number with a unit. Remove the units, or pass categorical=[{name!r}]."
        raise spelling.error(name, labels.codes == 0, levels[0], problem)


def _read_words(name: str, codes: Array, levels: Any, spelling: Spelling) -> Labels:
    known = _labels(codes, levels, spelling.number_marks)
    if dates := _read_dates(name, known, spelling, wanted=False):
        return dates
    _check_no_unit(name, known, spelling)
    if len(known.levels) == len(levels):  # no cell is a mark of either sort
        return known
    return _labels(codes, levels, spelling.marks)


def read_cells(
    texts: Any, name: str, spelling: Spelling, kind: str | None = None, ints: bool = False
) -> Cells:
    """Arrow text as what it spells, or as the uncoded `kind` that it has to be.

    With `ints`, plain whole numbers stay whole numbers and are not made floats.
    """
    if kind != "number" and not spelling.date_format and (dates := iso_dates(texts)) is not None:
        return dates
    if kind not in (None, "number"):
        labels = read_labels(texts, spelling.number_marks)
        return _read_dates(name, labels, spelling, wanted=True) or labels
    numbers, spelt = _plain_numbers(texts, spelling), texts
    if numbers is None:
        codes, levels = _distinct(texts)
        numbers = _level_numbers(name, codes, levels, spelling)
        is_value = ~np.isnan(numbers)
        if not (kind or is_value.any()):
            return _read_words(name, codes, levels, spelling)
        spelt, is_word = _among(levels, is_value), ~is_value
        others = _among(levels, is_word).to_pylist()
        is_word[~is_value] = [other not in spelling.number_marks for other in others]
        if is_word.any():
            counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
            if kind or _are_strays(counts, is_value, is_word, not _is_whole(numbers)):
                at = int(is_word.argmax())
                raise _stray(name, codes, at, levels[at].as_py(), "number", spelling)
            return _labels(codes, levels, spelling.marks)
        numbers = np.append(numbers, np.nan).take(codes)
    if not _is_whole(numbers):
        return numbers
    if not kind and _has_leading_zero(spelt):
        return read_labels(texts, spelling.marks)
    huge = max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)) >= EXACT
    if (huge or ints) and _all_match(spelt, "[-+]?[0-9]{1,400}"):
        labels = read_labels(texts, spelling.number_marks)
        return labels.renamed(int(str(level)) for level in labels.levels)
    return numbers


def _among(levels: Any, mask: Array) -> Any:
    import pyarrow as pa

    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))  # pa.array would load pandas
    return levels.filter(pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits]))

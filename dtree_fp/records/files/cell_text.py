"""What a column of text spells: numbers, dates or labels."""

import re
from collections.abc import Callable, Collection
from datetime import date, datetime
from functools import partial
from typing import Any
from unicodedata import normalize

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp._support.errors import InputError, Option
from dtree_fp.records.cells import EXACT, Cells, Labels
from dtree_fp.records.files.arrow_text import all_match, among, distinct, without
from dtree_fp.records.files.dates import DATE_SHAPE, date_readings, example_in, iso_dates
from dtree_fp.records.files.number_text import (
    ANY_NUMBER,
    WITH_UNIT,
    are_padded_codes,
    is_whole,
    numbers_with,
    plain_numbers,
    point_may_group,
)
from dtree_fp.records.reading import moment_in_form

MARKS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan"})
# These are labels in a column of labels, and missing in a column of numbers or dates.
NUMBER_MARKS = MARKS | {"-", "--", "–", "—", ".", "na", "null", "NULL", "NaT"}

_FEW_CODES = 12  # more distinct numbers than this are measurements, not codes among labels
_RARE = 0.02  # words in no more than this share of the cells are strays
_SERIAL = re.compile(r"[A-Z].*\d|\d{4,}[A-Z]")  # such as PC 17599, C536379 and 85123A
_REGIONS = frozenset({"EU", "EUR", "EMEA", "APAC", "APJ", "LATAM", "MENA", "ANZ", "ASIA"})


def missing_marks(given: Collection[str] | None) -> tuple[frozenset[str], frozenset[str]]:
    """The marks of a missing label, and of a missing number or date."""
    # To name a usual mark would add nothing, so such a list must be meant as the whole set.
    if given is not None and not (given and MARKS.isdisjoint(given)):
        return frozenset({"", *given}), frozenset({"", *given})
    return MARKS.union(given or ()), NUMBER_MARKS.union(given or ())


def looks_measured(cell: str) -> bool:
    """Whether a cell is a number or a date, however written."""
    return bool(re.fullmatch(ANY_NUMBER, cell) or DATE_SHAPE.match(cell))


@attrs.frozen(kw_only=True)
class Spelling:
    """How a file writes its values."""

    marks: frozenset[str]
    number_marks: frozenset[str]
    decimals: str  # the decimal marks that a column may use
    usual: str | None  # the one that settles a doubt
    separator: str  # where there is no usual mark, this says how likely each one is
    date_format: str | None
    na_marks_numbers: Callable[[], bool]  # whether the file writes NA for a missing number
    line_of: Callable[[int], int]

    def error(self, name: str, rows: Array, value: str, *problem: str | Option) -> InputError:
        """An error at the first of the rows in a mask."""
        line = self.line_of(int(rows.argmax()))
        return InputError(f"Line {line}, column {name!r}: {value!r} ", *problem)


def _labels(codes: Array, levels: Any, marks: frozenset[str]) -> Labels:
    # An accent can be stored as a character of its own, and still looks the same.
    names = (None if v in marks else normalize("NFC", v) for v in levels.to_pylist())
    return Labels(codes, ()).renamed(names)


def labels_without(texts: Any, marks: frozenset[str]) -> Labels:
    """Arrow text as labels, as typed, of which `marks` are missing."""
    return _labels(*distinct(texts), marks)


def _na_is_code(others: set[str], spelling: Spelling) -> bool:
    """Whether NA, beside these labels, is North America, Namibia or another code like them."""
    if not _REGIONS.isdisjoint(others):
        return True
    are_codes = len(others) > 1 and all(re.fullmatch("[A-Z]{2}", other) for other in others)
    return are_codes and not spelling.na_marks_numbers()


def _spelt_labels(codes: Array, levels: Any, spelling: Spelling) -> Labels:
    marks, found = spelling.marks, set(levels.to_pylist())
    is_default = marks >= MARKS  # otherwise the marks were listed, and NA is one if it was
    if "NA" in found and is_default and _na_is_code(found - marks, spelling):
        marks -= {"NA"}
    return _labels(codes, levels, marks)


def read_labels(texts: Any, spelling: Spelling) -> Labels:
    """Arrow text as labels, with the file's marks for missing."""
    return _spelt_labels(*distinct(texts), spelling)


def _level_numbers(name: str, codes: Array, levels: Any, spelling: Spelling) -> Array:
    """The number that each level spells, or NaN, with the decimal mark that suits most levels."""
    readings = {mark: numbers_with(mark, levels) for mark in spelling.decimals}
    unread = {mark: np.isnan(numbers).sum() for mark, numbers in readings.items()}
    best = {mark: readings[mark] for mark in readings if unread[mark] == min(unread.values())}
    if len(best) == 2 and not spelling.usual:
        by_point, by_comma = np.abs(best["."]), np.abs(best[","])
        doubtful = by_point > by_comma
        if point_may_group(levels, spelling.separator):
            doubtful |= by_point < by_comma
        for at in np.flatnonzero(doubtful)[:1]:
            value = levels[at].as_py()
            raise spelling.error(
                name,
                codes == at,
                value,
                f"has a {'comma' if ',' in value else 'point'} that could mark decimals or "
                "thousands. Say which the decimal mark is: pass ",
                Option("decimal", ","),
                " or ",
                Option("decimal", "."),
                " as the case may be.",
            )
    return best.get(spelling.usual or ".", next(iter(best.values())))


def _are_strays(words: list[str], of_words: Array, of_values: Array, fractional: bool) -> bool:
    """Whether words among numbers are mistakes, and not labels beside codes as in 2, 3, 5more.

    The arrays count the rows of each word, and of each number.
    """
    word_rows, value_rows = of_words.sum(), of_values.sum()
    is_rare = word_rows <= _RARE * value_rows
    serials = sum(map(bool, map(_SERIAL.match, words)))
    if not fractional and serials > max(len(words) / 2, _FEW_CODES if is_rare else 2):
        return False
    if len(of_values) > max(_FEW_CODES, len(words)):
        return True
    if fractional:
        return bool(value_rows >= word_rows)
    return bool(value_rows > word_rows and (of_words.max() == 1 or is_rare))


def _stray(
    name: str, rows: Array, value: str, kind: str, spelling: Spelling, wanted: bool
) -> InputError:
    """The error for a word in a column whose kind is `wanted`, or else shown by its other cells."""
    form = f" of the form {spelling.date_format}" if kind == "date" and spelling.date_format else ""
    is_first = spelling.marks == MARKS
    advice: list[str | Option] = (
        ["pass ", Option("missing", [value])] if is_first else ["add it to ", Option("missing")]
    )
    advice.append(" if it means missing")
    if not wanted:
        advice += [", or ", Option("categorical", [name]), " if the column holds labels"]
    problem = f"is not a {kind}{form}, in a column of {kind}s. Correct it, {'or ' * wanted}"
    return spelling.error(name, rows, value, problem, *advice, ".")


def _read_dates(name: str, labels: Labels, spelling: Spelling, wanted: bool) -> Labels | None:
    levels: tuple[Any, ...] = labels.levels
    by_form = date_readings(levels, spelling.date_format)
    readings = list(by_form.values())
    if not readings and not wanted:
        return None
    dates: list[date | datetime | None] = readings[0] if readings else [None] * len(levels)
    unread = [at for at, moment in enumerate(dates) if moment is None]
    if unread and (wanted or 2 * len(unread) <= len(levels)):
        raise _stray(name, labels.codes == unread[0], levels[unread[0]], "date", spelling, wanted)
    if unread:
        return None
    for at in (at for other in readings[1:] for at in range(len(dates)) if other[at] != dates[at]):
        problem = "could start with the day or the month. Say which, as in "
        advice = Option("date_format", next(iter(by_form)))
        raise spelling.error(name, labels.codes == at, levels[at], problem, advice, ".")
    return labels.renamed(dates)


def _check_no_unit(name: str, labels: Labels, spelling: Spelling) -> None:
    levels: tuple[Any, ...] = labels.levels
    units, fractional = set(), False
    for match in map(partial(re.fullmatch, WITH_UNIT), levels):
        if not match:
            return
        units.add(match["unit"])
        fractional = fractional or "." in match["number"] or "," in match["number"]
    if len(units) == 1 and (fractional or len(levels) > _FEW_CODES):
        problem = "is a number with a unit. Remove the units, or pass "
        advice = Option("categorical", [name])
        raise spelling.error(name, labels.codes == 0, levels[0], problem, advice, ".")


def _read_words(name: str, codes: Array, levels: Any, spelling: Spelling) -> Labels:
    known = _labels(codes, levels, spelling.number_marks)
    if dates := _read_dates(name, known, spelling, wanted=False):
        return dates
    _check_no_unit(name, known, spelling)
    if len(known.levels) == len(levels):  # no cell is a mark of either sort
        return known
    return _spelt_labels(codes, levels, spelling)


def _are_dates_of_digits(texts: Any, spelling: Spelling) -> bool:
    """Whether every cell fits a given form such as %d%m%Y, whose dates would pass for numbers."""
    form = spelling.date_format
    if not form or not (example := example_in(form)).isdigit():
        return False
    cells = list(map(str, labels_without(texts, spelling.number_marks).levels))
    return bool(cells) and all(len(c) == len(example) and moment_in_form(c, form) for c in cells)


def _read_the_short_way(texts: Any, spelling: Spelling, kind: str | None) -> Array | None:
    """The values of a column that Arrow can convert by itself."""
    head = (cell for cell in texts[:16].to_pylist() if cell and cell not in spelling.marks)
    if not looks_measured(next(head, "0")):
        return None
    known = without(texts, spelling.marks)
    may_be_iso = not (spelling.date_format or "").startswith("%Y")
    if kind != "number" and may_be_iso and (dates := iso_dates(known)) is not None:
        return dates
    return plain_numbers(known, spelling.usual) if kind in (None, "number") else None


def read_cells(
    texts: Any, name: str, spelling: Spelling, kind: str | None = None, ints: bool = False
) -> Cells:
    """Arrow text as what it spells, or as the uncoded `kind` that it has to be.

    With `ints`, plain whole numbers stay whole numbers and are not made floats.
    """
    if not kind and _are_dates_of_digits(texts, spelling):
        kind = "date"
    numbers, spelt = _read_the_short_way(texts, spelling, kind), texts
    if numbers is not None and numbers.dtype.kind == "M":
        return numbers
    if kind not in (None, "number"):
        labels = labels_without(texts, spelling.number_marks)
        return _read_dates(name, labels, spelling, wanted=True) or labels
    if numbers is None:
        codes, levels = distinct(texts)
        numbers = _level_numbers(name, codes, levels, spelling)
        if spelling.marks != MARKS:  # a mark that was given can look like a number
            numbers[[level in spelling.marks for level in levels.to_pylist()]] = np.nan
        is_value = ~np.isnan(numbers)
        if not (kind or is_value.any()):
            return _read_words(name, codes, levels, spelling)
        spelt, is_word = among(levels, is_value), ~is_value
        others = among(levels, is_word).to_pylist()
        is_word[~is_value] = [other not in spelling.number_marks for other in others]
        if words := among(levels, is_word).to_pylist():
            counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
            if kind or _are_strays(words, counts[is_word], counts[is_value], not is_whole(numbers)):
                rows = codes == is_word.argmax()
                raise _stray(name, rows, words[0], "number", spelling, bool(kind))
            return _spelt_labels(codes, levels, spelling)
        numbers = np.append(numbers, np.nan).take(codes)
    if not is_whole(numbers):
        return numbers
    if not kind and are_padded_codes(spelt):
        return read_labels(texts, spelling)
    huge = max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0)) >= EXACT
    if (huge or ints) and all_match(without(spelt, spelling.marks), "[-+]?[0-9]{1,400}"):
        labels = labels_without(texts, spelling.number_marks)
        return labels.renamed(int(str(level)) for level in labels.levels)
    return numbers

"""What one cell means in one column. Every route from a row to an answer reads cells here.

`to_python` copies these definitions into the modules that it writes, so they use nothing but the
standard library, and know the values of NumPy, pandas and Arrow only by the names of their types.
"""

import datetime
import decimal
import numbers
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA has no truth value
        return True


def as_datetime(value: Any) -> datetime.datetime:
    """A date or time as a plain datetime: midnight for a date, and UTC where it has a zone."""
    moment = value if isinstance(value, datetime.date) else value.astype("datetime64[us]").item()
    if not isinstance(moment, datetime.datetime):
        return datetime.datetime(moment.year, moment.month, moment.day)
    return moment.astimezone(datetime.UTC).replace(tzinfo=None) if moment.tzinfo else moment


def plain(value: Any) -> Any:
    """A value as Python's own type, with None for every spelling of missing."""
    kind = type(value)
    if kind is str or kind is int or kind is bool:
        return value
    library, name = kind.__module__.partition(".")[0], kind.__name__
    if library == "pyarrow" and name.endswith("Scalar"):
        is_narrow = name in ("FloatScalar", "HalfFloatScalar") and value.is_valid
        return plain(value.type.to_pandas_dtype()(value.as_py()) if is_narrow else value.as_py())
    if name == "MaskedConstant" or is_missing(value):
        return None
    if library == "numpy":
        if name == "datetime64":
            is_day = value.dtype.str.endswith(("Y]", "M]", "W]", "D]"))
            return as_datetime(value).date() if is_day else as_datetime(value)
        if name in ("float32", "float16") and not value.is_integer():
            return float(str(value))  # its shortest decimal
        return value if name == "ndarray" else value.item()
    if library == "pandas":
        if name == "Period":
            start = plain(value.start_time)
            return start if start.time() != datetime.time() else start.date()
        if name == "Timestamp":
            return value.to_pydatetime(warn=False)
        if name == "Interval":
            return str(value)
    return value


def cell_in(row: Mapping[Any, Any], name: str) -> Any:
    """A row's cell for a feature. An absent key is an error, never a missing value."""
    if name in row:
        return row[name]
    for key, value in row.items():  # column names are text, but a table's need not have been
        if str(key) == name:
            return value
    raise KeyError(f"The row has no {name!r}, which the tree needs. Give None if it is missing.")


def number_pattern(mark: str) -> str:
    """How numbers are written with a decimal mark, and perhaps with thousands set apart."""
    grouping = ("," if mark == "." else ".") + " \u00a0\u202f'"
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}([{grouping}][0-9]{{3}})+)"
    digits = f"({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)([eE][-+]?[0-9]+)?"
    return f"[-+\u2212]?({digits}|[iI]nf|INF|[iI]nfinity)"


def number_in(text: str, mark: str | None = None) -> int | float | None:
    """The number that text spells, if any. The decimal `mark` settles what "1.200" is."""
    if text.isascii() and text.isdigit():
        return int(text)
    for each in (mark or ".", "." if mark == "," else ","):
        if re.fullmatch(number_pattern(each), text):
            if not mark and re.fullmatch(r"[-+\u2212]?[1-9][0-9]{0,2},[0-9]{3}", text):
                return None  # nothing says whether this comma marks decimals or thousands
            bare = re.sub(f"[^-+0-9A-Za-z{each}]", "", text.replace("\u2212", "-"))
            return int(bare) if bare.lstrip("-+").isdigit() else float(bare.replace(",", "."))
    return None


def moment_in_form(text: str, form: str) -> datetime.date | None:
    """The date or time that text spells in a `strptime` form, perhaps with a time of day added."""
    for time in "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p":
        with suppress(ValueError, OverflowError, re.error):
            moment = as_datetime(datetime.datetime.strptime(text, form + time))
            has_time = re.search("%[HIXc]", form + time) or moment.time() != datetime.time()
            return moment if has_time else moment.date()
    return None


def moment_in(text: str, form: str | None = None) -> datetime.date | None:
    """The date or time that text spells in ISO 8601 or in a `strptime` form, if any."""
    if form and (in_form := moment_in_form(text, form)):
        return in_form
    with suppress(ValueError, OverflowError):
        # pandas writes a year, a month or a quarter so. A period stands for its start.
        if period := re.fullmatch(r"([0-9]{4})(?:-([0-9]{2})|Q([1-4]))?", text):
            year, month, quarter = period.groups()
            return datetime.date(int(year), int(month or 3 * int(quarter or 1) - 2), 1)
        moment = as_datetime(datetime.datetime.fromisoformat(text))
        return moment if len(text) > len("2000-01-01") else moment.date()
    return None


def meaning_of(value: Any, mark: str | None = None, form: str | None = None) -> tuple[str, Any]:
    """The sort of thing that a plain value is or spells, and a key that all its spellings share."""
    if isinstance(value, datetime.date):
        return "moment", as_datetime(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        with suppress(OverflowError):  # an infinity has no whole part
            if (whole := int(value)) == value:  # type: ignore[arg-type]
                return "number", whole
        return "number", float(value)
    text = unicodedata.normalize("NFC", str(value).strip())
    if text.lower() in ("true", "false"):
        return "number", text.lower() == "true"
    if text[:1].isalpha() and not form and text[:3].lower() != "inf":
        return "text", text
    if (number := number_in(text, mark)) is not None:
        return "number", number
    if moment := moment_in(text, form):
        return "moment", as_datetime(moment)
    if interval := re.fullmatch(r"([(\[])([^,]+), ([^,]+)([)\]])", text):
        opening, low, high, closing = interval.groups()  # a gap makes pandas' bounds floats
        return "text", (opening, meaning_of(low), meaning_of(high), closing)
    return "text", text


def wrong_kind(name: str, value: Any, held: str) -> ValueError:
    return ValueError(
        f"Column {name!r} holds {value!r}, but the tree was grown on {held} there. "
        "Give it values of that kind."
    )


def number_reader(
    name: str, marks: Collection[str], mark: str | None
) -> Callable[[Any], float | None]:
    """Reads a cell as a float, or as None if it is missing or one of the missing `marks`."""
    gaps = {number_in(each, mark) for each in marks}

    def read(cell: Any) -> float | None:
        number = value = cell if type(cell) is float else plain(cell)
        if isinstance(value, str):
            text = value.strip()
            if text in marks or text.lower() == "nan":
                return None
            truths = {"true": 1, "false": 0}
            number = truths[text.lower()] if text.lower() in truths else number_in(text, mark)
        if is_missing(value):
            return None
        if not isinstance(number, float | int | numbers.Real | decimal.Decimal):
            raise wrong_kind(name, value, "numbers")
        try:
            return None if float(number) in gaps else float(number)
        except OverflowError:
            return float("-inf" if str(number).startswith("-") else "inf")

    return read


def moment_reader(
    name: str, marks: Collection[str], form: str | None
) -> Callable[[Any], datetime.date | None]:
    """Reads a cell as a date or a datetime in UTC, or as None if it is missing."""

    def read(cell: Any) -> datetime.date | None:
        moment = value = plain(cell)
        if value is None or (isinstance(value, str) and value.strip() in marks):
            return None
        if isinstance(value, str):
            moment = moment_in(value.strip(), form)
        if not isinstance(moment, datetime.date):
            raise wrong_kind(name, value, "dates")
        return as_datetime(moment) if isinstance(moment, datetime.datetime) else moment

    return read


def label_reader(
    name: str, levels: Sequence[Any], marks: Collection[str], mark: str | None, form: str | None
) -> Callable[[Any], Any]:
    """Reads a cell as the level that it is or spells, or as None. A new label stays itself."""
    exact = {level: level for level in levels}
    has_text = any(isinstance(level, str) for level in levels)
    gaps = {number_in(each, mark) for each in marks}
    by_meaning: dict[tuple[str, Any], list[Any]] = {}  # filled when a cell first needs it
    sorts: set[str] = set()

    def spelt_alike(value: Any, meaning: tuple[str, Any]) -> list[Any]:
        if not by_meaning:
            found: dict[tuple[str, Any], list[Any]] = {}
            for level in levels:
                found.setdefault(meaning_of(level, mark, form), []).append(level)
            sorts.update(sort for sort, _ in found)
            by_meaning.update(found)
        alike = by_meaning.get(meaning, [])
        if isinstance(value, str) and meaning[0] == "number" and not isinstance(meaning[1], bool):
            # As text, 007 and 7 are two codes.
            return [a for a in alike if not isinstance(a, str) or a.strip() == value.strip()]
        return alike

    def read(cell: Any) -> Any:
        value = plain(cell)
        try:
            if value is None or value in exact:
                return exact.get(value)
        except TypeError:
            raise wrong_kind(name, value, "single labels") from None
        is_text, meaning = isinstance(value, str), meaning_of(value, mark, form)
        alike = spelt_alike(value, meaning)
        if len(alike) == 1:
            return alike[0]
        if value.strip() in marks if is_text else meaning[1] in gaps:
            return None
        if is_text and has_text:
            return value
        if alike:
            raise ValueError(
                f"In column {name!r}, {value!r} could be the tree's {alike[0]!r} or its "
                f"{alike[1]!r}. Give the column as text."
            )
        if levels and meaning[0] not in sorts:
            raise wrong_kind(name, value, f"labels such as {levels[0]!r}")
        return value

    return read

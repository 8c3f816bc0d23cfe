"""The ways that files write dates."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.cells import arrow_numbers
from dtree_fp.records.reading import moment_in, moment_in_form

_DAYS = {
    r"\d{4}-\d\d?-\d\d?": ("%Y-%m-%d",),
    r"\d{4}/\d\d?/\d\d?": ("%Y/%m/%d",),
    r"\d{4}年\d\d?月\d\d?日": ("%Y年%m月%d日",),
    r"\d\d?\.\d\d?\.\d{4}": ("%d.%m.%Y",),
    r"\d\d?/\d\d?/\d{4}": ("%d/%m/%Y", "%m/%d/%Y"),
    r"\d\d?/\d\d?/\d\d": ("%d/%m/%y", "%m/%d/%y"),
    r"\d\d?-\d\d?-\d{4}": ("%d-%m-%Y", "%m-%d-%Y"),
    r"\d\d? [A-Za-z]{3,9} \d{4}": ("%d %b %Y", "%d %B %Y"),
    r"\d\d?-[A-Za-z]{3}-\d{4}": ("%d-%b-%Y",),
    r"[A-Za-z]{3,9} \d\d?, \d{4}": ("%b %d, %Y", "%B %d, %Y"),
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
DATE_SHAPE = re.compile(f"(?:{'|'.join(f'({shape})' for shape in _DAYS)})(?:$|[ T]\\d)")


def _parsed(text: str, form: str) -> date | None:
    is_iso = form == "%Y-%m-%d" and _ISO.match(text)
    return moment_in(text) if is_iso else moment_in_form(text, form)


def example_in(form: str) -> str:
    return datetime(2000, 1, 31, tzinfo=UTC).strftime(form)


def is_date_form(form: str) -> bool:
    """Whether `strptime` can read what a form writes, and the form has a field at all."""
    return "%" in form and moment_in_form(example_in(form), form) is not None


def iso_dates(texts: Any) -> Array | None:
    """The short way, for Arrow text in which every cell is ISO 8601 of one sort."""
    import pyarrow as pa

    head = texts[:16]
    if not _ISO.match(next(filter(None, head.to_pylist()), "")):
        return None
    for held, whole, unit in (
        (pa.date32(), "int32", "D"),
        (pa.timestamp("us"), "int64", "us"),
        (pa.timestamp("us", "UTC"), "int64", "us"),
    ):
        with suppress(pa.ArrowInvalid):
            head.cast(held)  # failing on a whole column is slow
            numbers = texts.cast(held).cast(whole).cast("float64").combine_chunks()
            return arrow_numbers(numbers, np.float64).astype(f"datetime64[{unit}]")
    return None


def date_readings(texts: Sequence[str], form: str | None) -> dict[str, list[date | None]]:
    """The forms that fit most texts, each with the texts as dates, None where one does not fit."""
    head = texts[:20]
    if form and any(_parsed(text, form) for text in head):
        forms: Sequence[str] = [form]
    elif shape := next(filter(None, map(DATE_SHAPE.match, head)), None):
        forms = list(_DAYS.values())[(shape.lastindex or 1) - 1]
    else:
        return {}
    readings = {each: [_parsed(text, each) for text in texts] for each in forms}
    fewest = min(reading.count(None) for reading in readings.values())
    return {each: reading for each, reading in readings.items() if reading.count(None) == fewest}


def shown_order(texts: Iterable[str]) -> str | None:
    """The form of dates that could start with the day or the month, once one shows which."""
    for text in texts:
        if shape := DATE_SHAPE.match(text):
            forms = list(_DAYS.values())[(shape.lastindex or 1) - 1]
            if not forms[-1].startswith("%m"):
                return None
            if len(fitting := [form for form in forms if _parsed(text, form)]) == 1:
                return fitting[0]
    return None

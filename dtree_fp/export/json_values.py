"""Labels, categories and numbers in strict JSON, keeping their types."""

import math
from collections.abc import Callable, Hashable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

_MICROSECOND = timedelta(microseconds=1)
_NOT_FINITE = ("inf", "-inf", "nan", "-nan")

# tag: (type, to text, from text). A datetime is also a date, so it comes first.
_TAGGED: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Hashable]]] = {
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "microseconds": (timedelta, lambda v: str(v // _MICROSECOND), lambda t: int(t) * _MICROSECOND),
    "decimal": (Decimal, str, Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "uuid": (UUID, UUID.__str__, UUID),
}


def encode(value: Any) -> Any:
    if isinstance(value, float):
        if math.isfinite(value):
            return value
        # Statistics are compared bit by bit, so even a NaN keeps its sign.
        return {"float": "-" * (math.copysign(1, value) < 0) + str(abs(value))}
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, tuple):
        return [encode(part) for part in value]
    if isinstance(value, np.generic) and not isinstance(value.item(), np.generic):
        return encode(value.item())
    for tag, (kind, write, _) in _TAGGED.items():
        if isinstance(value, kind):
            return {tag: write(value)}
    raise TypeError(
        f"{value!r} ({type(value).__name__}) cannot be exported. Use text, numbers, booleans or "
        "dates as labels and categories: convert the column, as with .astype(str), and grow again."
    )


def decode(item: Any) -> Any:
    if isinstance(item, float) and not math.isfinite(item):
        raise ValueError('a number is not finite; write infinity as {"float": "inf"}')
    if isinstance(item, list):
        return tuple(map(decode, item))
    if not isinstance(item, dict):
        return item
    tag, text = next(iter(item.items()), ("", None))
    if len(item) == 1 and tag == "float" and text in _NOT_FINITE:
        return float(text)
    if len(item) == 1 and tag in _TAGGED and isinstance(text, str):
        return _TAGGED[tag][2](text)
    raise ValueError(f"{item!r:.60} is no value that this format knows")

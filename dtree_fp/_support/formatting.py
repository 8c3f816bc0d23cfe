"""How names, counts and shares are written for people."""

import math
from collections.abc import Hashable

_ROUNDING_NOISE = 1e-7  # in percent: fractions of rows do not add up exactly


def plain(value: Hashable, *, listed: bool = False) -> str:
    """A name or label as it is, or quoted where it could hide, break a line or steer a terminal."""
    text = str(value)
    unclear = not text or text != text.strip() or text[0] in "'\"" or not text.isprintable()
    return repr(text) if unclear or (listed and any(mark in text for mark in ",{}")) else text


def amount(number: float, digits: int = 4) -> str:
    """A measured number to a few significant digits, never rounding its whole part."""
    return f"{number:.0f}" if 10**digits <= abs(number) < 1e15 else f"{number + 0.0:.{digits}g}"


def counted(number: float, one: str, many: str = "") -> str:
    text = amount(number)
    return f"{text} {one if text == '1' else many or one + 's'}"


def percent(share: float) -> str:
    """A share in whole percents, but near none or all with two digits of what is rare.

    >>> percent(0.964), percent(0.996), percent(1 / 3000)
    ('96%', '99.6%', '0.033%')
    """
    rare = 100 * min(share, 1 - share)
    if not _ROUNDING_NOISE < rare < 1.5:
        return f"{share:.0%}"
    places = 1 - math.floor(math.log10(rare))
    return f"{100 * share:.{places}f}".rstrip("0").rstrip(".") + "%"

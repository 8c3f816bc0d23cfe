"""How names, counts and shares are written for people."""

from collections.abc import Hashable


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
    """A share that reads 0% or 100% only if it is."""
    text = f"{share:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 1e-9 < share < 1 - 1e-9 else text

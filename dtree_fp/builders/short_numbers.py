"""Numbers with no more digits than they need, so that a fitted formula can be read."""

import math


def to_digits(number: float, digits: int) -> float:
    """A number rounded to so many significant digits.

    >>> to_digits(0.012345, 3), to_digits(98765.0, 2)
    (0.0123, 99000.0)
    """
    return float(f"{number:.{digits - 1}e}")


def rounded_within(number: float, slack: float) -> float:
    """A number rounded to the coarsest decimal place that cannot move it by more than `slack`.

    >>> rounded_within(1234.567, 0.06), rounded_within(1234.567, 70)
    (1234.6, 1200.0)
    """
    return round(number, -math.floor(math.log10(2 * slack))) + 0.0 if slack else number


def shortest_between(low: float, high: float) -> float:
    """The number of fewest digits from `low` to `high`, and of those the nearest to the middle.

    >>> shortest_between(1.234, 1.31), shortest_between(-0.2, 7.0)
    (1.3, 0.0)
    """
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    candidates = (to_digits(middle, digits) for digits in range(1, 18))
    return next((number for number in candidates if low <= number <= high), middle)

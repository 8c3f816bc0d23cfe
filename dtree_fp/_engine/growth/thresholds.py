"""Where a threshold goes between two neighbouring values."""

import math

import numpy as np

from dtree_fp._engine.runtime.jit import helper

_EXACT_POWERS = np.array([float(10**power) for power in range(23)])  # a float holds no higher one


@helper
def _is_binary_fraction(number: float) -> bool:
    """Whether it is a whole number of 1024ths, as 17 and 2.5 are. Those carry no noise."""
    return bool(number * 1024 == np.rint(number * 1024))


@helper
def _short_decimal(at: float, digits: int, noise: int) -> float:
    """The decimal of so many digits within so many units in the last place, or else NaN."""
    places = max(digits - 1 - math.floor(math.log10(abs(at))), 0)
    if places >= len(_EXACT_POWERS):
        return math.nan
    short: float = np.rint(at * _EXACT_POWERS[places]) / _EXACT_POWERS[places]
    last_place = math.ldexp(1.0, math.frexp(at)[1] - 53)
    is_noise = abs(short - at) <= noise * last_place and not _is_binary_fraction(short)
    return short if is_noise else math.nan


@helper
def midpoint(low: float, high: float) -> float:
    """A threshold with `low <= at < high`.

    Halving the sum of two decimals leaves noise in the last bits, most of all where their signs
    differ. It is removed, so that a threshold can be printed exactly and still be read.

    >>> 0.3 / 2 + 0.6 / 2, float(midpoint(0.3, 0.6))
    (0.44999999999999996, 0.45)
    """
    if low == -math.inf:  # the largest finite threshold that separates the two
        return float(np.nextafter(high, -math.inf))
    at = low / 2 + high / 2
    if not low <= at < high:
        at = low
    if _is_binary_fraction(at):
        return at
    for digits, noise in (6, 64), (14, 2):
        short = _short_decimal(at, digits, noise)
        if low <= short < high:
            return short
    return at

"""Where a threshold goes between two neighbouring values."""

import numpy as np

from dtree_fp._support import Array

# Halving the sum of two decimals leaves noise in the last bits, most of all where their signs
# differ. These are the (significant digits, units in the last place) that count as such noise.
# A later entry overrules an earlier one.
_NOISE = ((14, 2), (6, 64))
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])  # a float holds no higher one


def midpoints(low: Array, high: Array) -> Array:
    """Thresholds with `low <= at < high`; infinity where `high` is missing.

    A midpoint within rounding noise of a short decimal is that decimal, so that a threshold can
    be printed exactly and still be read.

    >>> 0.3 / 2 + 0.6 / 2, midpoints(np.array([0.3]), np.array([0.6])).tolist()
    (0.44999999999999996, [0.45])
    """
    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    with np.errstate(all="ignore"):  # infinite and missing neighbours are settled last
        middle = low / 2 + high / 2
        at = np.where((low <= middle) & (middle < high), middle, low)
        noisy = np.flatnonzero(~_is_binary_fraction(at) & np.isfinite(at))
        if len(noisy):
            at[noisy] = _without_noise(at[noisy], low[noisy], high[noisy])
        # Next to minus infinity, take the largest finite threshold that separates the two.
        at = np.where(low == -np.inf, np.nextafter(high, -np.inf), at)
    return np.where(np.isnan(high), np.inf, at)


def _is_binary_fraction(numbers: Array) -> Array:
    """Whether each is a whole number of 1024ths, as 17 and 2.5 are. Those carry no noise."""
    scaled = numbers * 1024
    return np.asarray(scaled == np.rint(scaled))


def _without_noise(at: Array, low: Array, high: Array) -> Array:
    size = np.abs(at)
    exponents, last_place = np.floor(np.log10(size)).astype(np.int64), np.spacing(size)
    tidy = at
    for digits, units in _NOISE:
        short = _rounded(at, digits - 1 - exponents)
        is_noise = (np.abs(short - at) <= units * last_place) & ~_is_binary_fraction(short)
        tidy = np.where(is_noise & (low <= short) & (short < high), short, tidy)
    return tidy


def _rounded(numbers: Array, places: Array) -> Array:
    """The float nearest to each number's decimal of so many places, or of none if that is more."""
    scale = _EXACT_POWERS.take(places, mode="clip")
    rounded: Array = np.rint(numbers * scale) / scale
    for tiny in np.flatnonzero(places >= len(_EXACT_POWERS)):
        rounded[tiny] = round(float(numbers[tiny]), int(places[tiny]))
    return rounded

"""What a narrow float means: its shortest decimal, so that a float32 0.3 is 0.3.

Whole numbers mean themselves. The reading keeps the order of values and tells them all apart, so
a float32 column can be sorted and compared as it is stored.
"""

import numpy as np

from dtree_fp._support import Array

_FEW = 24  # up to this many values, text beats the set-up cost of the arithmetic
_BLOCK = 1 << 14  # values read at a time, in cache
_POWERS = np.array([float(10**exponent) for exponent in range(23)])  # all exact in a float64
_SMALLEST = 1e-4  # from here up, a float32 times each power that it needs is exact too


def is_narrow(values: Array) -> bool:
    """Whether an array holds floats of less than double precision."""
    return values.dtype.kind == "f" and values.itemsize < 8


def as_written(values: Array) -> Array:
    """Numbers as float64, each narrow float as its shortest decimal. Float64 is not copied.

    >>> as_written(np.array([0.3, 5.1, 123456792, np.nan], np.float32)).tolist()
    [0.3, 5.1, 123456792.0, nan]
    """
    if not is_narrow(values):
        return values.astype(np.float64, copy=False)
    narrow = values.ravel()
    wide = narrow.astype(np.float64)
    read = _by_arithmetic if values.itemsize == 4 else _by_text
    for start in range(0, len(wide), _BLOCK):
        block = wide[start : start + _BLOCK]
        fractions = start + np.flatnonzero(np.floor(block) < block)
        wide[fractions] = read(narrow[fractions])
    return wide.reshape(values.shape)


def _by_text(values: Array) -> Array:
    distinct, position = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[position]


def _by_arithmetic(values: Array) -> Array:
    """Round to 9, 8, 7 and 6 digits, and keep the last result that is still the same float32."""
    if len(values) <= _FEW:
        return values.astype(str).astype(np.float64)
    wide = values.astype(np.float64)
    size = np.abs(wide)
    leading = np.floor(np.log10(np.maximum(size, _SMALLEST))).astype(np.intp)
    shortest = wide
    for digits in (9, 8, 7, 6):  # rounding to 6 also finds every shorter decimal
        scale = _POWERS.take(digits - 1 - leading, mode="clip")
        rounded = np.rint(wide * scale) / scale
        shortest = np.where(rounded.astype(np.float32) == values, rounded, shortest)
    tiny = np.flatnonzero(size < _SMALLEST)
    if len(tiny):
        shortest[tiny] = _by_text(values[tiny])
    return shortest


def float32_cuts(thresholds: Array) -> Array:
    """For each threshold, the largest float32 whose reading is at most the threshold.

    A stored float32 is at most the result just when its reading is at most the threshold. The
    result is float64, and NaN and infinities pass through.

    >>> (np.float32([0.3, 5.1]) <= float32_cuts(np.array([0.3, 5.09999999]))).tolist()
    [True, False]
    """
    with np.errstate(over="ignore", under="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.nextafter(nearest, np.float32(-np.inf))
    return np.where(as_written(nearest) > thresholds, below, nearest).astype(np.float64)

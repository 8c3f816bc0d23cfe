"""The four built-in scores, in the same NumPy that a user writes."""

from typing import Any

import numpy as np

from dtree_fp._support import Array
from dtree_fp.scores.batch import Splits
from dtree_fp.scores.score import decrease, score
from dtree_fp.scores.statistic import Sums, moments

_SMALLEST = np.finfo(np.float64).smallest_normal


def xlogx(x: Any) -> Array:
    """`x * log2(x)`, and 0 where x is 0. In bits, so `-xlogx(p).sum(axis=0)` is the entropy.

    >>> dt.xlogx([0, 0.5, 2]) + 0
    array([ 0. , -0.5,  2. ])
    """
    x = np.asarray(x)
    if x.ndim > 1 and len(x) > 4 and x.size > 2000:  # with many classes, most may be absent
        known = np.flatnonzero(x != 0)
        if len(known) < x.size / 2:
            result = np.zeros(x.shape)
            result.ravel()[known] = xlogx(x.ravel()[known])
            return result
    return np.asarray(np.log2(x + _SMALLEST) * x)


def divide(numerator: Any, denominator: Any) -> Array:
    """`numerator / denominator`, and 0 where the denominator is 0.

    >>> dt.divide([1, 0], [4, 0])
    array([0.25, 0.  ])
    """
    return np.asarray(np.divide(numerator, np.where(denominator, denominator, np.inf)))


def _gini(p: Array) -> Array:
    """The Gini index: the chance that two rows drawn from a node differ in class."""
    return np.asarray(1 - (p * p).sum(axis=0))


def _entropy(p: Array) -> Array:
    """The entropy of a node's classes, in bits."""
    return np.asarray(0 - xlogx(p).sum(axis=0))


def _as_shares(weights: Any) -> Array:
    return divide(weights, np.sum(weights, axis=0))


def gini(p: Array) -> Array:
    """The Gini index of `p[class, candidate]`, which holds class shares or counts.

    >>> dt.gini(np.array([[0.5, 3], [0.5, 1]]))
    array([0.5  , 0.375])
    """
    return _gini(_as_shares(p))


def entropy(p: Array) -> Array:
    """The entropy, in bits, of `p[class, candidate]`, which holds class shares or counts.

    >>> dt.entropy(np.array([[0.5, 8], [0.5, 9]])).round(4)
    array([1.    , 0.9975])
    """
    return _entropy(_as_shares(p))


def variance(means: Sums) -> Array:
    """The mean squared deviation of a node's targets from their mean."""
    return np.asarray(means["squares"] - means["y"] ** 2)


def split_information(s: Splits) -> Array:
    """The entropy of the branch weights, with the rows that are left out as one more branch."""
    if not s.context.leaves_out:
        return _entropy(s.sizes / s.sizes.sum(axis=0))
    known = s.known_share
    return np.asarray(_entropy(s.sizes * (known / s.sizes.sum(axis=0))) - xlogx(1 - known))


def _gain_ratio(s: Splits) -> Array:
    """The information gain of a split, divided by the entropy of its branches' weights."""
    return divide(information_gain(s), split_information(s))


_gini.__name__, _entropy.__name__, _gain_ratio.__name__ = "gini", "entropy", "gain_ratio"

gini_gain = decrease(_gini, concave=True)
information_gain = decrease(_entropy, concave=True)
variance_reduction = decrease(variance, concave=True, statistic=moments)
gain_ratio = score(_gain_ratio)

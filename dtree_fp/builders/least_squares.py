"""Small regressions on standardised terms, for oblique splits and linear leaves."""

from typing import NamedTuple

import numpy as np

from dtree_fp._support import Array

_NEWTON_STEPS = 5
_TIE = 1 - 1e-9  # gains this close are equal, and the first term wins
_LEAST_FREEDOM = 5  # rows beyond the number of terms, for an estimate of the noise
_LEAST_GAIN = 1e-8  # of the variance; less is rounding
_BEYOND_CHANCE = 12  # a chi-square of one degree that noise reaches once in 2,000 times


class Evidence(NamedTuple):
    """What a fit with no penalty shows about the penalty that is called for.

    `noise` is the share of the variance that no slopes can explain. `steepness` is 1, or more if
    the slopes are surely large, as they are for the difference of two columns that nearly agree.
    """

    noise: float = 1.0
    steepness: float = 1.0


def evidence(gram: Array, cross: Array, variance: float, count: float) -> Evidence:
    """From the covariances of the terms, and of `[term, response]`, over `count` rows."""
    if not len(gram) or not variance > 0 or count - 1 - len(gram) < _LEAST_FREEDOM:
        return Evidence()
    spreads, axes = np.linalg.eigh(gram)
    spreads, axes = spreads[spreads > 1e-9], axes[:, spreads > 1e-9]
    explained = ((axes.T @ cross) ** 2).sum(axis=1) / spreads
    by_chance = max(variance - explained.sum(), 0) / (count - 1 - len(spreads))
    squared_slopes = np.maximum(explained - _BEYOND_CHANCE * by_chance, 0) @ (1 / spreads)
    return Evidence(min(by_chance * count / variance, 1), max(squared_slopes / variance, 1))


def _best_pair(gram: Array, cross: Array, free: Array) -> tuple[list[int], float]:
    """The two `free` terms that together lower squared error most, and by how much."""
    spread = np.sqrt(gram.diagonal()[free])
    alike, alone = gram[free][:, free] / spread / spread[:, None], cross[free] / spread
    added = (alone - alike * alone[:, None]) ** 2 / np.maximum(1 - alike * alike, 1e-12)
    gains = np.triu(alone[:, None] ** 2 + added, 1).ravel()
    best = int((gains >= gains.max() * _TIE).argmax())
    return free[list(divmod(best, len(free)))].tolist(), float(gains[best])


def forward_selection(
    gram: Array, cross: Array, variance: float, count: float, price: float, sizes: range
) -> list[int]:
    """Terms in the order taken: at each step, the one that lowers squared error most.

    `gram` is the terms' covariance with a ridge added, and `cross` their covariance with the
    response. A term must save `price` times what noise would, except to reach the least of the
    `sizes`. Two that only help together are looked for at the start and before giving up.
    Each step is one column of a Cholesky factor, and reads no rows.
    """
    terms, cross, left = list[int](), cross.copy(), gram.diagonal().copy()
    factor = np.zeros((min(sizes[-1], len(cross)), len(cross)))
    least_gain, among_many = _LEAST_GAIN * variance, _BEYOND_CHANCE + 2 * np.log1p(len(cross))
    while len(terms) < len(factor):
        gains = cross * cross / left
        term = int((gains >= gains.max() * _TIE).argmax())
        by_chance = (variance - gains[term]) / count
        taken = [term] if gains[term] > max(price * by_chance, least_gain) else []
        for_a_pair = max(among_many * by_chance, 3 * gains[term], least_gain)
        if not (terms and taken) and len(terms) + 2 <= len(factor) and for_a_pair < variance:
            pair, gain = _best_pair(gram - factor.T @ factor, cross, np.flatnonzero(left < np.inf))
            taken = pair if gain > for_a_pair else taken
        if not taken and len(terms) >= sizes[0]:
            break
        for each in taken or [term]:
            root = left[each] ** 0.5
            factor[len(terms)] = column = (gram[each] - factor[:, each] @ factor) / root
            variance -= cross[each] ** 2 / left[each]
            cross -= column * (cross[each] / root)
            left -= column * column
            left[each] = np.inf
            terms.append(each)
    return terms


def ridge_logistic(
    terms: Array, chosen: Array, sides: Array, weights: Array, ridge: float
) -> Array:
    """Many logistic regressions at once, by Newton's method, as `[fit, term]` coefficients.

    `terms` is `[term, row]`, and `chosen` marks the `[fit, term]` that may be used. `sides` is
    `[fit, row]` of -1 or 1, and each fit's `weights` add up to 1.
    """
    terms = np.concatenate([terms, np.ones((1, terms.shape[1]))])
    free = np.concatenate([chosen, np.ones((len(chosen), 1), bool)], axis=1)
    pairs, penalty = free[:, :, None] & free[:, None], ridge * np.eye(len(terms))
    coefficients = np.zeros(free.shape)
    for _ in range(_NEWTON_STEPS):
        margin = coefficients @ terms
        fitted = np.tanh(margin)
        # A floor under the curvature keeps a step from overshooting where the rows are all sure.
        curvature = weights * np.maximum(1 - fitted * fitted, 1e-3)
        hessian = (curvature[:, None] * terms) @ terms.T * pairs + penalty
        gradient = (weights * (sides - fitted)) @ terms.T * free - ridge * coefficients
        coefficients += np.linalg.solve(hessian, gradient[..., None])[..., 0]
    return coefficients[:, :-1]

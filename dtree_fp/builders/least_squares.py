"""Small regressions on standardised terms, for oblique splits and linear leaves."""

import numpy as np

from dtree_fp._support import Array

_NEWTON_STEPS = 5
_TIE = 1 - 1e-9  # gains this close are equal, and the first term wins


def forward_selection(
    gram: Array, cross: Array, total: float, price: float, most: int, least_gain: float = 0.0
) -> list[int]:
    """Take the term that lowers squared error most, while it saves over `price` of what is left.

    `gram` is the terms' covariance with a ridge added, `cross` their covariance with the response,
    and `total` its variance. Each step is one column of a Cholesky factor, and reads no rows.
    """
    terms, cross, left = list[int](), cross.copy(), gram.diagonal().copy()
    factor = np.zeros((min(most, len(cross)), len(cross)))
    for step in range(len(factor)):
        gains = cross * cross / left
        term = int((gains >= gains.max() * _TIE).argmax())
        gain = float(gains[term])
        total -= gain
        if not gain > max(price * total, least_gain):
            break
        terms.append(term)
        root = left[term] ** 0.5
        factor[step] = column = (gram[term] - factor[:, term] @ factor) / root
        cross -= column * (cross[term] / root)
        left -= column * column
        left[term] = np.inf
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

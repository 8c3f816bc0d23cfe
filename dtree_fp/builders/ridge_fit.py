"""A node's sparse linear model, drawn towards its parent's as far as its rows are few or noisy."""

from typing import NamedTuple

import numpy as np

from dtree_fp._support import Array
from dtree_fp.builders.design_matrix import Design
from dtree_fp.builders.least_squares import forward_selection

_PRIOR_ROWS = 30  # what the parent's slopes count for, where the rows show nothing but noise
_LEAST_RIDGE = 1e-9
_LEAST_GAIN = 1e-8  # of the variance; the least ridge alone gives less
_LEAST_FREEDOM = 5  # rows beyond the number of terms, for an estimate of the noise


class RidgeFit(NamedTuple):
    """The `slopes` of some standardised `terms`, and each row's error.

    `noise` is the share of the prior's squared error that no slopes could remove.
    """

    terms: list[int]
    slopes: Array
    residuals: Array
    noise: float


def ridge_fit(
    design: Design, deviations: Array, shares: Array, prior: Array, max_terms: int
) -> RidgeFit:
    """Fit `deviations` from the mean, with a penalty on the distance from the `prior` slopes."""
    count, variance = 1 / (shares @ shares), deviations**2 @ shares
    weighted, identity = design.standard * shares, np.eye(len(prior))
    gram, cross = weighted @ design.standard.T, weighted @ deviations

    errors = deviations - prior @ design.standard
    inverse = np.linalg.inv(gram + identity * _LEAST_RIDGE)
    least_errors = errors - inverse @ (weighted @ errors) @ design.standard
    freedom = count - 1 - np.vdot(inverse, gram)
    before, after = errors**2 @ shares * freedom, least_errors**2 @ shares * count
    noise = float(after / before) if freedom >= _LEAST_FREEDOM and after < before else 1.0

    ridge = max(_PRIOR_ROWS * noise / count, _LEAST_RIDGE)
    gram, cross = gram + ridge * identity, cross + ridge * prior
    total = variance + ridge * (prior @ prior)
    terms = forward_selection(gram, cross, total, 1 / count, max_terms, _LEAST_GAIN * total)
    slopes = np.linalg.solve(gram[terms][:, terms], cross[terms])
    return RidgeFit(terms, slopes, deviations - slopes @ design.standard[terms], noise)

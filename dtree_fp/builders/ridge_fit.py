"""A node's sparse linear model, drawn towards its parent's as far as its rows are few or noisy."""

from typing import NamedTuple

import numpy as np

from dtree_fp._support import Array
from dtree_fp.builders.design_matrix import Design
from dtree_fp.builders.least_squares import evidence, forward_selection

_PRIOR_ROWS = 30  # what the parent's slopes count for, where the rows show nothing but noise
_LEAST_RIDGE = 1e-9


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
    noise, steepness = evidence(gram, (weighted @ errors)[:, None], errors**2 @ shares, count)
    ridge = max(_PRIOR_ROWS * noise / steepness / count, _LEAST_RIDGE)
    gram, cross = gram + ridge * identity, cross + ridge * prior
    total = variance + ridge * (prior @ prior)
    terms = forward_selection(gram, cross, total, count, 1, range(max_terms + 1))
    slopes = np.linalg.solve(gram[terms][:, terms], cross[terms])
    return RidgeFit(terms, slopes, deviations - slopes @ design.standard[terms], noise)

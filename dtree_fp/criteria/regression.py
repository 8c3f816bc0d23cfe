"""Criteria for numbers, each with a statistic of its own."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

import dtree_fp as dt
from dtree_fp.criteria._parts import Array, Formula, amount

Term: TypeAlias = str | Callable[[Any], Any]


def _numbers(term: Term, columns: Any) -> Array:
    values = columns[term] if isinstance(term, str) else term(columns)
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{term!r} must hold numbers: {error}.") from None


def _not_negative(what: str, values: Array) -> Array:
    if (values < 0).any():
        raise ValueError(f"{what} cannot be negative, but one is {np.nanmin(values):g}.")
    return values


def _counts(columns: Any) -> Array:
    return _not_negative("Poisson targets", columns.target)


def _rate(sums: dt.Sums) -> Array:
    return sums["y"] / sums["weight"]


def _poisson_loss(sums: dt.Sums) -> Array:
    # Half the deviance, less a term for each row alone. Summing that term too would stop the
    # engine from ordering categories by their rate.
    return sums["y"] - np.log(2) * sums["weight"] * dt.xlogx(_rate(sums))


@np.errstate(divide="ignore", invalid="ignore")
def _poisson(s: dt.Splits) -> Array:
    """The drop in half the mean Poisson deviance: `sum(Y log(rate / parent's rate)) / weight`.

    As in scikit-learn, a branch whose counts are all 0 is vetoed, so no leaf predicts 0. For
    counts with exposures, make the target their ratio and the weight the exposure.

    >>> visits = dt.from_arrays([[1], [2], [3], [4]], [0, 1, 7, 9])
    >>> dt.to_dict(dt.grow(visits, dt.criteria.poisson, max_depth=1))
    {'x0': {'<= 2.5': 0.5, '> 2.5': 8.0}}
    """
    y, weight = s["y"], s.sizes.sum(axis=0)
    ratio = y / s.sizes
    ratio *= weight / y.sum(axis=0)
    gain = np.multiply(np.log(ratio, out=ratio), y, out=ratio).sum(axis=0) / weight
    return np.fmax(gain * s.known_share, -np.inf)  # such a branch gave NaN


poisson = dt.score(
    Formula(_poisson),
    statistic=dt.Statistic({"y": _counts}, value=_rate, risk=_poisson_loss, estimates_target=True),
)


def _hessians(term: Term, columns: Any) -> Array:
    return _not_negative("Hessians", _numbers(term, columns))


def _step(l2: float, g: Array, h: Array) -> Array:
    return g / (h + l2) if l2 else dt.divide(g, h)


def _newton_value(l2: float, sums: dt.Sums) -> Array:
    return 0 - _step(l2, sums["gradient"], sums["hessian"])


def _newton_risk(l2: float, sums: dt.Sums) -> Array:
    return sums["gradient"] * _newton_value(l2, sums)


def _second_order(l2: float, gamma: float, min_hessian: float, s: dt.Splits) -> Array:
    g, h = s["gradient"], s["hessian"]
    whole = g.sum(axis=0)
    before, after = whole * _step(l2, whole, h.sum(axis=0)), (g * _step(l2, g, h)).sum(axis=0)
    gain = (after - before) * s.known_share / s.sizes.sum(axis=0)
    gain[after * (1 + 1e-12) < before + gamma] = -np.inf  # no gain, but for rounding, will do
    if min_hessian:
        gain[h.min(axis=0) < min_hessian * (1 - 1e-12)] = -np.inf
    return gain


def second_order(
    gradient: Term = "gradient",
    hessian: Term = "hessian",
    *,
    l2: float = 1,
    gamma: float = 0,
    min_hessian: float = 0,
) -> dt.Score:
    """The branches' `sum(G**2 / (H + l2))` less the node's, per unit of weight.

    G and H sum a column, or a function of the columns, and leaves predict `-G / (H + l2)`. A split
    needs a total gain of `gamma`, and `min_hessian` in each branch. From XGBoost's "Introduction
    to boosted trees"; its names are reg_lambda, gamma and min_child_weight.

    >>> rows = {"x": [1, 2, 3], "gradient": [-3, -3, 4], "hessian": [1, 1, 1], "y": [3, 3, -4]}
    >>> data = dt.dataset(rows, target="y", extra=["gradient", "hessian"])
    >>> dt.to_dict(dt.grow(data, dt.criteria.second_order()))
    {'x': {'<= 2.5': 2.0, '> 2.5': -2.0}}
    """
    l2, limits = amount("l2", l2), (amount("gamma", gamma), amount("min_hessian", min_hessian))
    statistic = dt.Statistic(
        {"gradient": Formula(_numbers, gradient), "hessian": Formula(_hessians, hessian)},
        value=Formula(_newton_value, l2),
        risk=Formula(_newton_risk, l2),
    )
    return dt.score(Formula(_second_order, l2, *limits), statistic=statistic)


def _outputs(names: tuple[str, ...], columns: Any) -> Array:
    return [_numbers(name, columns) for name in names]


def _total_variance(means: dt.Sums) -> Array:
    return means["squares"] - np.square(means["outputs"]).sum(axis=0)


def multi_output_variance(outputs: Iterable[str]) -> dt.Score:
    """The drop in the summed variances of some columns, whose means the leaves predict.

    Name the target and extra columns, on scales that are comparable. scikit-learn's squared error
    is this over the number of outputs.

    >>> data = dt.dataset({"x": [1, 2], "a": [0, 4], "b": [5, 1]}, target="a", extra=["b"])
    >>> dt.predict(dt.grow(data, dt.criteria.multi_output_variance(["a", "b"])), {"x": [2]})
    array([[4., 1.]])
    """
    names = (outputs,) if isinstance(outputs, str) else tuple(outputs)
    if not names:
        raise ValueError("multi_output_variance needs the name of at least one column.")
    statistic = dt.Statistic({"outputs": Formula(_outputs, names)}, centred=True)
    return dt.decrease(Formula(_total_variance), concave=True, statistic=statistic)

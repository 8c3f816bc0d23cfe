"""`linear_leaves`: the same splits, with a sparse linear model at every node."""

from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtree_fp._engine import Divider, Part, with_weight
from dtree_fp._support import Array, check_whole
from dtree_fp.builders.design_matrix import (
    MOST_TERMS,
    Design,
    most_related,
    standardised,
    term_values,
)
from dtree_fp.builders.refit import refit
from dtree_fp.builders.ridge_fit import ridge_fit
from dtree_fp.builders.short_numbers import rounded_within
from dtree_fp.records.targets import labelled_rows
from dtree_fp.scores.statistic import moments, numeric_targets
from dtree_fp.tree.linear import Key, Linear
from dtree_fp.tree.nodes import Leaf, Node, Tree
from dtree_fp.tree.walks import unfold
from dtree_fp.tree.whole_schema import feature_order, schema_of

_PRIOR_ROWS = 10  # what the parent's level counts for
_REACH = 0.1  # how far beyond a node's range an input may go, as a share of that range


def _answers(model: Linear, inputs: dict[Key, Array], rows: Array) -> Array:
    """A model's answers for rows that it was fitted to, and which no bound therefore clips."""
    total = np.full(len(rows), model.intercept)
    for key, coefficient in model.coefficients.items():
        values = inputs[key].take(rows)
        values[np.isnan(values)] = model.fill[key]
        total += coefficient * values
    return total


def _readable(used: Design, slopes: Array, mean: float, slack: float) -> Linear:
    """The model in the columns' own units. No rounding moves its answers by over `slack`."""
    coefficients, bounds, fill = {}, {}, {}
    lows, highs = np.fmin.reduce(used.values, axis=1), np.fmax.reduce(used.values, axis=1)
    numbers = np.array([slopes, used.mean, used.spread, lows, highs]).T.tolist()
    for key, (slope, centre, spread, low, high) in zip(used.keys, numbers):
        if coefficient := rounded_within(slope / spread, slack / spread):
            coefficients[key], fill[key] = coefficient, rounded_within(centre, spread / 100)
            mean -= coefficient * centre
            if isinstance(key, str):
                reach = _REACH * (high - low)
                bounds[key] = (
                    rounded_within(low - reach, reach / 5),
                    rounded_within(high + reach, reach / 5),
                )
    return Linear(coefficients, rounded_within(mean, slack), bounds=bounds, fill=fill)


class _Parent(NamedTuple):
    """A node's model, and the mean of its answers for the rows of one child."""

    model: Linear
    level: float


def _model(
    design: Design, targets: Array, shares: Array, parent: _Parent | None, max_terms: int
) -> Linear:
    mean, count = float(targets[0] + (targets - targets[0]) @ shares), 1 / float(shares @ shares)
    deviations = targets - mean
    design = most_related(design, (deviations * shares)[None])
    above = parent.model.coefficients if parent else {}
    prior = np.array([above.get(key, 0.0) for key in design.keys]) * design.spread
    fit = ridge_fit(design, deviations, shares, prior, max_terms)
    if parent:
        mean += (parent.level - mean) * _PRIOR_ROWS * fit.noise / (count + _PRIOR_ROWS * fit.noise)
    standard_error = np.sqrt(fit.residuals**2 @ shares / count)
    slack = standard_error / 5 + 1e-7 * np.sqrt(deviations**2 @ shares)
    return _readable(design.some(np.array(fit.terms, np.intp)), fit.slopes, mean, float(slack))


def linear_leaves(tree: Tree, data: Any, *, max_terms: int | None = None) -> Tree:
    """The tree with a `Linear` model of `data` at every node, so that it can still be pruned.

    Each model is a ridge regression that is drawn towards its parent's, on at most `max_terms`
    terms that pay their way. It clips each input to the node's range and a tenth more, and fills
    a gap with the node's mean. A node's risk is its model's squared error.

    >>> x = np.arange(100.0)
    >>> data = dt.dataset({"x": x, "y": np.where(x < 50, 2 * x, 400.5 - x)})
    >>> stump = dt.linear_leaves(dt.grow(data, dt.variance_reduction, max_depth=1), data)
    >>> [leaf.value.describe() for leaf in dt.leaves(stump)]
    ['2 * x', '400.5 - x']
    """
    if max_terms is not None:
        check_whole("max_terms", max_terms, 0)
    most = MOST_TERMS if max_terms is None else max_terms
    schema = schema_of(tree)
    rows = with_weight(labelled_rows(schema, data))
    targets, divider = numeric_targets(rows), Divider(rows)
    features = schema.features if feature_order(tree) else rows.schema.features
    known = {(column.name, column.is_coded) for column in features}
    usable = [c.name for c in rows.schema.features if (c.name, c.is_coded) in known]
    keys, values = term_values(rows, usable)
    inputs = dict(zip(keys, values))

    def step(seed: tuple[Tree, Part, Linear | None]) -> Any:
        node, part, above = seed
        assert node.stats is not None
        model, risk = above, 0.0
        if part.weight.any():
            own, shares = targets.take(part.row), part.weight / part.weight.sum()
            parent = None
            if above is not None:
                parent = _Parent(above, float(_answers(above, inputs, part.row) @ shares))
            design = standardised(keys, values.take(part.row, axis=1), shares)
            model = _model(design, own, shares, parent, most)
            risk = (own - _answers(model, inputs, part.row)) ** 2 @ part.weight
        fields: dict[str, Any] = {
            "value": model,
            "stats": attrs.evolve(node.stats, risk=risk),
            "schema": node.schema,
        }
        if isinstance(node, Leaf):
            return Leaf(**fields)
        parts, _ = divider.divide(node.split, node.missing, part)
        below = [(child, its, model) for child, its in zip(node.children, parts)]
        return partial(Node, node.split, missing=node.missing, **fields), below

    root: tuple[Tree, Part, Linear | None] = (
        refit(tree, rows, statistic=moments),
        Part.whole(rows),
        None,
    )
    return unfold(root, step)

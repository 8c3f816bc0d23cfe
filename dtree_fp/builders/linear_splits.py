"""`linear_splits`: a chooser that divides the rows where one linear model stops fitting them."""

from typing import Unpack

import attrs
import numpy as np

from dtree_fp._engine import Ancestry, GrowthRules, root_split, with_weight
from dtree_fp._support import Array
from dtree_fp.builders.choosers import Choice, Chooser, Place
from dtree_fp.builders.design_matrix import Design, most_related, standardised, term_values
from dtree_fp.builders.options import SplitOptions, rules_from
from dtree_fp.builders.ridge_fit import RidgeFit, ridge_fit
from dtree_fp.records.dataset import Dataset
from dtree_fp.scores.batch import Splits
from dtree_fp.scores.classics import variance_reduction
from dtree_fp.scores.score import score
from dtree_fp.scores.statistic import Statistic, moments, numeric_targets
from dtree_fp.tree.splits import Threshold

_FITTED_TERMS = 8
_HIDDEN_TERMS = 2
_LEVERAGE = 2.0  # in standard deviations; a row further out pulls on a slope no harder
_EXACT = 1e-12  # the share of the variance below which a model's error is only rounding
_TARGET_ROWS = 100  # what the target itself counts for beside the gradient
_RIDGE_ROWS = 10  # so that terms which nearly repeat each other are not blown up
_GRID = 16  # cuts that are tried in each round of the exact search


def _slopes_to_watch(design: Design, fit: RidgeFit, shares: Array) -> Array:
    """The model's terms and a few more, uncorrelated and of variance 1, as `[term, row]`.

    A slope that is up in some rows and down in others cancels out of the model. It shows in
    errors that are larger where the term is far from its mean.
    """
    squares = fit.residuals**2
    distance = np.minimum(design.standard**2, _LEVERAGE**2)
    widening = distance @ (shares * (squares - squares @ shares))
    widening[fit.terms] = 0
    hidden = (-widening).argsort(kind="stable")[:_HIDDEN_TERMS]
    terms = design.standard[[*fit.terms, *hidden[widening[hidden] > 0]]]
    gram = (terms * shares) @ terms.T + np.eye(len(terms)) * _RIDGE_ROWS * (shares @ shares)
    return np.asarray(np.linalg.inv(np.linalg.cholesky(gram)) @ terms)


def _instability(splits: Splits) -> Array:
    """The drop in squared error from one step along each child's gradient, per unit of weight."""
    steps = np.einsum("btc,btc->bc", splits["gradient"], splits["gradient"]) / splits.sizes
    return np.asarray(steps.sum(axis=0) / splits.sizes.sum(axis=0) * splits.known_share)


def _two_model_errors(products: Array, whole: Array) -> Array:
    """The squared error left by a model on each side, from one side's `[cut, term, term]`."""
    sides = np.stack([products, whole - products])
    gram, cross = sides[..., :-1, :-1], sides[..., :-1, -1:]
    slopes = np.linalg.solve(gram + 1e-9 * np.eye(len(whole) - 1), cross)
    return np.asarray(whole[-1, -1] - (slopes * cross).sum(axis=(0, 2, 3)))


def _sharpened(split: Threshold, values: Array, table: Array, min_leaf: int) -> Threshold:
    """The cut on the same feature that two models fit best, if they fit far better than one.

    The gradient finds a bend only roughly. `table` is `[term, row]`, and ends in the residuals.
    """
    order = values.argsort(kind="stable")[: np.count_nonzero(values == values)]
    values, table = values[order], table[:, order]
    cuts = np.flatnonzero(values[:-1] < values[1:]) + 1
    fewest = max(min_leaf, 2 * len(table))
    cuts = cuts[(cuts >= fewest) & (cuts <= len(values) - fewest)]
    whole = table @ table.T
    while len(cuts):
        tried = np.unique(np.linspace(0, len(cuts) - 1, _GRID).astype(int))
        blocks = np.split(table, cuts[tried], axis=1)[:-1]
        errors = _two_model_errors(np.cumsum([block @ block.T for block in blocks], axis=0), whole)
        best = int(errors.argmin())
        if errors[best] > whole[-1, -1] / 2:
            break
        if len(tried) == len(cuts):
            low, high = values[cuts[best] - 1 : cuts[best] + 1].tolist()
            middle = low / 2 + high / 2
            return Threshold(split.feature, middle if middle < high else low)
        cuts = cuts[tried[max(best - 1, 0)] : tried[min(best + 1, len(tried) - 1)] + 1]
    return split


def _gradient(deviations: Array, residuals: Array, terms: Array, shares: Array) -> Array:
    """What each row adds to the search, as `[entry, row]`.

    Its pull on the model's level and on each slope, and then its target, scaled to match. Where
    rows are few the gradient is mostly noise, and like targets are the better guide.
    """
    say = min(0.5, _TARGET_ROWS * (shares @ shares))
    scale = np.sqrt(say * (residuals**2 @ shares) / (deviations**2 @ shares))
    slopes = residuals * terms.clip(-_LEVERAGE, _LEVERAGE)
    return np.vstack([residuals, slopes, scale * deviations])


@attrs.frozen
class _WhereTheModelChanges:
    rules: GrowthRules

    def __call__(self, rows: Dataset, place: Place) -> Choice | None:
        rows = with_weight(rows)
        if len(rows) < self.rules.fewest_to_split:
            return None
        targets, shares = numeric_targets(rows), rows.weights / rows.weights.sum()
        deviations = targets - targets[0]
        deviations -= deviations @ shares
        design = most_related(standardised(*term_values(rows), shares), (deviations * shares)[None])
        fit = ridge_fit(design, deviations, shares, np.zeros(len(design.keys)), _FITTED_TERMS)
        error = fit.residuals**2 @ shares
        if error <= _EXACT * (deviations**2 @ shares):
            return None

        terms = _slopes_to_watch(design, fit, shares)
        gradient = _gradient(deviations, fit.residuals, terms, shares)
        statistic = Statistic({"gradient": lambda _: gradient}, centred=True)
        rules = attrs.evolve(self.rules, criterion=score(_instability, statistic=statistic))
        best = root_split(rows, rules, Ancestry(place.branches, place.used))
        if best is None:
            return None
        split, by_chance = best.split, len(gradient) * (shares @ shares)
        is_clear = best.score > error * max(0.1, 4 * by_chance)
        if is_clear and isinstance(split, Threshold) and split.feature in design.keys:
            index = design.keys.index(split.feature)
            table = np.vstack([np.ones(len(rows)), terms, design.standard[index], fit.residuals])
            split = _sharpened(split, design.values[index], table * np.sqrt(shares), rules.min_leaf)
        return Choice(split, best.missing, best.score)


def linear_splits(**options: Unpack[SplitOptions]) -> Chooser:
    """The chooser of splits for `linear_leaves`: those across which a linear model changes most.

    It fits a model to a node's rows, and takes the split whose children pull hardest on its level
    and slopes. Rows that the model fits exactly make a leaf. The options are those of `greedy`.

    >>> x = np.arange(100.0)
    >>> dt.linear_splits()(dt.dataset({"x": x, "y": abs(x - 30.5)})).split
    Threshold(feature='x', at=30.5)
    """
    rules = rules_from("linear_splits", variance_reduction, options, SplitOptions)
    for name in "class_weight", "loss":
        if options.get(name) is not None:
            raise ValueError(f"{name} is for classes, and a linear model predicts numbers.")
    return Chooser(_WhereTheModelChanges(rules), statistic=moments)

"""Directions in which a node's rows may divide well, whatever the score.

A contrast is a mixture of the statistic's terms, such as some classes against others. Forward
selection picks the features that predict it, and a logistic regression on its sign weighs them.
"""

from typing import NamedTuple

import numpy as np

from dtree_fp._support import Array
from dtree_fp.builders.design_matrix import (
    Design,
    most_related,
    standardised,
    term_values,
    values_of,
)
from dtree_fp.builders.least_squares import evidence, forward_selection, ridge_logistic
from dtree_fp.builders.short_numbers import rounded_within, to_digits
from dtree_fp.records.dataset import Dataset
from dtree_fp.scores.statistic import Statistic, row_terms
from dtree_fp.tree.linear import Key

_MOST_ROWS = 10_000  # that directions are fitted to; every row has its say in the search
_MOST_CLASSES = 32
_CONTRASTS = 3
_DIGITS = 3
_PRICE = 2  # of a term, as in Akaike's criterion

# In rows, so that they fade as a node grows.
_SELECTION_RIDGE = 10
_LOGISTIC_RIDGE = 3


class Direction(NamedTuple):
    """A linear form in the columns' own units, and its value for each row."""

    coefficients: dict[Key, float]
    fill: dict[Key, float]
    sums: Array

    @property
    def name(self) -> str:
        return " + ".join([f"{factor} * {key}" for key, factor in self.coefficients.items()])


def _sample(rows: Dataset) -> Dataset:
    if len(rows) <= _MOST_ROWS:
        return rows
    times = np.random.default_rng(0).multinomial(_MOST_ROWS, rows.weights / rows.weights.sum())
    return rows.take(times > 0).with_weights(times[times > 0])


def _responses(rows: Dataset, statistic: Statistic, shares: Array) -> Array:
    """What the statistic adds up, centred, as `[entry, row]`. The heaviest class comes first."""
    layout, table = row_terms(statistic, rows)
    if layout.classes:
        weights = np.bincount(rows.targets, shares)
        count = min(int(np.count_nonzero(weights)), _MOST_CLASSES)
        heaviest = (-weights).argsort(kind="stable")[:count]
        # Of two classes, either says all that the other does.
        table = np.concatenate([rows.targets == heaviest[: count - (count == 2), None], table])
    table = table - table[:, :1]  # so that a constant is exactly 0
    table = table[table.any(axis=1)]
    table -= (table @ shares)[:, None]
    return np.asarray(table / np.abs(table).max(initial=0))


def _contrasts(responses: Array, cross: Array, gram: Array) -> Array:
    """The first response, and the mixtures that the terms predict best, as `[contrast, row]`."""
    if len(responses) == 1:
        return responses
    strength, mixtures = np.linalg.eigh(cross.T @ np.linalg.solve(gram, cross))
    leading = np.flatnonzero(strength > 1e-9 * abs(strength[-1]))[::-1][:_CONTRASTS]
    return np.concatenate([mixtures[:, leading].T @ responses, responses[:1]])


def _slopes(standard: Array, responses: Array, shares: Array, max_terms: int) -> Array:
    """`[direction, term]`: for each contrast, its best two terms, and all that pay their way."""
    count, weighted = 1 / (shares @ shares), standard * shares
    gram, cross = weighted @ standard.T, weighted @ responses.T
    one_row = 1 / count / evidence(gram, cross, (responses**2 @ shares).sum(), count).steepness
    gram += np.eye(len(gram)) * (_SELECTION_RIDGE * one_row)
    aims, chosen = list[Array](), list[Array]()
    for contrast in _contrasts(responses, cross, gram):
        variance, sizes = contrast**2 @ shares, range(2, max_terms + 1)
        terms = forward_selection(gram, weighted @ contrast, variance, count, _PRICE, sizes)
        for size in sorted({2, len(terms)}):
            aims.append(contrast)
            chosen.append(np.bincount(terms[:size], minlength=len(gram)) > 0)
    slopes, used = np.zeros((len(aims), len(gram))), np.any(chosen, axis=0)
    stakes = np.abs(aims) * shares
    stakes /= stakes.sum(axis=1, keepdims=True)
    slopes[:, used] = ridge_logistic(
        standard[used], np.array(chosen)[:, used], np.sign(aims), stakes, _LOGISTIC_RIDGE * one_row
    )
    return slopes


def _readable(rows: Dataset, design: Design, slopes: Array, fills_gaps: bool) -> Direction:
    """With short coefficients, and 1 for the term that matters most."""
    used, slopes = design.some(slopes.nonzero()[0]), slopes[slopes != 0]
    own = slopes / used.spread
    own /= own[np.abs(slopes).round(9).argmax()]
    short = [to_digits(factor, _DIGITS) for factor in own.tolist()]
    values, fill = used.values, []
    if values.shape[1] != len(rows):
        values = np.array([values_of(rows, key) for key in used.keys])
    if fills_gaps:
        fill = list(map(rounded_within, used.mean.tolist(), (used.spread / 100).tolist()))
        values = np.where(np.isnan(values), np.array(fill)[:, None], values)
    # Sums that differ only by rounding must not be cut apart.
    grain = 2.0 ** np.floor(np.log2(np.abs(short) @ (np.abs(used.mean) + used.spread)) - 40)
    with np.errstate(all="ignore"):
        sums = np.rint(short @ values / grain) * grain
    return Direction(dict(zip(used.keys, short)), dict(zip(used.keys, fill)), sums)


def directions(
    rows: Dataset, features: list[str], statistic: Statistic, max_terms: int, fills_gaps: bool
) -> list[Direction]:
    """A few directions in some of the features, each of 2 to `max_terms` terms."""
    sample = _sample(rows)
    shares = sample.weights / sample.weights.sum()
    responses = _responses(sample, statistic, shares)
    if not len(responses):
        return []
    terms = term_values(sample, features)
    design = most_related(standardised(*terms, shares), responses * shares)
    if len(design.keys) < 2:
        return []
    found = _slopes(design.standard, responses, shares, max_terms)
    return [_readable(rows, design, own, fills_gaps) for own in found if np.count_nonzero(own) > 1]

"""A dataset's features as the standardised terms of a linear form."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.precision import as_written
from dtree_fp.tree.linear import Key

MOST_TERMS = 64  # that one fit chooses among
MOST_LEVELS = 32  # of one category, the heaviest
_LEAST_SPREAD = 1e-9  # as a share of a term's size; less would be lost in the rounding of a sum
_SIZES = 1e-100, 1e100  # beyond these, squares and coefficients could overflow


class Design(NamedTuple):
    """The terms that vary among some rows.

    `values` is `[term, row]`, with NaN for gaps. `standard` is the same less each term's `mean`
    and over its `spread`, with 0 for gaps.
    """

    keys: list[Key]
    values: Array
    standard: Array
    mean: Array
    spread: Array

    def some(self, terms: Array) -> "Design":
        keys = [self.keys[term] for term in terms.tolist()]
        return Design(
            keys, self.values[terms], self.standard[terms], self.mean[terms], self.spread[terms]
        )


def check_unbinned(rows: Dataset, features: Collection[str]) -> None:
    for column in rows.schema.features:
        if column.floors and column.kind == "number" and column.name in features:
            raise ValueError(
                f"{column.name!r} is binned, and a formula fitted to the tops of bins would be off "
                "for real values. Give the rows as they were before dt.binned or, in dt.tune, "
                "oblique=False and linear=False."
            )


def term_values(rows: Dataset, features: Iterable[str] | None = None) -> tuple[list[Key], Array]:
    """Each number, and a 0 or 1 for each level of a category, as `[term, row]`. Dates are out."""
    wanted = {c.name for c in rows.schema.features} if features is None else set(features)
    check_unbinned(rows, wanted)
    keys: list[Key] = []
    blocks = [np.empty((0, len(rows)))]
    for column, values in zip(rows.schema.features, rows.features):
        if column.name not in wanted:
            continue
        if column.kind == "number":
            keys.append(column.name)
            blocks.append(as_written(values)[None])
        elif column.is_coded:
            weights = np.bincount(values + 1, rows.weights)
            present = weights[1:].nonzero()[0]
            # Of two levels, either says all that the other does.
            count = MOST_LEVELS if len(present) > 2 else len(present) - 1
            if count < len(present):
                present = np.sort(present[(-weights[1:][present]).argsort(kind="stable")[:count]])
            keys += [(column.name, column.levels[code]) for code in present.tolist()]
            block = values == present[:, None]
            blocks.append(np.where(values < 0, np.nan, block) if weights[0] else block)
    return keys, np.concatenate(blocks)


def values_of(rows: Dataset, key: Key) -> Array:
    """One line of `term_values`."""
    if isinstance(key, str):
        return rows.column(key)
    name, level = key
    index = [column.name for column in rows.schema.features].index(name)
    codes, levels = rows.features[index], rows.schema.features[index].levels
    return np.where(codes < 0, np.nan, codes == levels.index(level))


@np.errstate(all="ignore")
def standardised(keys: list[Key], values: Array, shares: Array) -> Design:
    """`shares` are the rows' weights, and add up to 1. A term with an infinity is left out."""
    gaps = np.isnan(values)
    if gaps.any():
        known = ~gaps @ shares
        mean = np.where(gaps, 0, values) @ shares / known
        centred = np.where(gaps, 0, values - mean[:, None])
    else:
        mean = values @ shares
        centred = values - mean[:, None]
    spread = np.sqrt(centred**2 @ shares)
    least, most = _SIZES
    varies = (spread > np.maximum(_LEAST_SPREAD * np.abs(mean), least)) & (spread < most)
    centred /= spread[:, None]
    design = Design(keys, values, centred, mean, spread)
    return design if varies.all() else design.some(varies.nonzero()[0])


def most_related(design: Design, weighted_responses: Array) -> Design:
    """At most `MOST_TERMS` terms: those that go best with some `[response, row]`."""
    if len(design.keys) <= MOST_TERMS:
        return design
    strength = ((design.standard @ weighted_responses.T) ** 2).sum(axis=1)
    return design.some(np.sort((-strength).argsort(kind="stable")[:MOST_TERMS]))

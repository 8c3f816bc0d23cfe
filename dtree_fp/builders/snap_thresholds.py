"""Thresholds that are values of the data, as C4.5 prints them."""

from typing import Any

import numpy as np
from toolz import valfilter

from dtree_fp._engine import Flat, flat_of, with_cuts
from dtree_fp._support import Array
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.matching import read_columns
from dtree_fp.records.precision import as_written
from dtree_fp.records.targets import labelled_rows
from dtree_fp.tree.nodes import Node, Tree, check_tree
from dtree_fp.tree.splits import Threshold
from dtree_fp.tree.walks import fold, with_children


def _moved_down(cuts: Array, values: Array) -> Array:
    """Each cut at the largest of the ascending `values` that is not above it, if that is finite."""
    padded = np.concatenate([[-np.inf], values, [np.inf]])
    place = values.searchsorted(cuts, side="right")
    below, above = padded[place], padded[place + 1]
    with np.errstate(invalid="ignore", over="ignore"):
        # A value that is the midpoint in decimals can lie a rounding error above it in binary.
        rounding = np.minimum(4 * np.spacing(np.abs(cuts)), 1e-9 * (cuts - below))
        nearest = np.where(above - cuts <= rounding, above, below)
    return np.where(np.isfinite(below) & np.isfinite(cuts), nearest, cuts)


def _snapped_cuts(flat: Flat, data: Dataset) -> Array:
    """`flat.tests.at`, with the nodes' own thresholds moved."""
    cuts, own = flat.tests.at.copy(), flat.first_test[flat.branches > 0]
    features = flat.tests.feature[own]
    binned = {column.name for column in data.schema.features if column.floors}  # bins stay whole
    used = {int(feature): flat.schema.features[feature] for feature in np.unique(features)}
    columns = valfilter(lambda column: not (column.is_coded or column.name in binned), used)
    arrays, counted = read_columns(data, list(columns.values()), ())[1], data.weights > 0
    for feature, values in zip(columns, arrays):
        tests = own[features == feature]
        distinct = as_written(np.unique(values[counted & (values == values)]))
        cuts[tests] = _moved_down(cuts[tests], distinct)
    return cuts


def _with_cuts(tree: Tree, flat: Flat, cuts: Array) -> Tree:
    tests = flat.first_test[flat.preorder[flat.branches[flat.preorder] > 0]]
    moved = np.where(cuts == flat.tests.at, np.nan, cuts)
    if np.isnan(moved).all():
        return tree
    pending = list(zip(flat.tests.feature[tests].tolist(), moved[tests].tolist()))

    def snapped(node: Node, children: tuple[Tree, ...]) -> Tree:
        feature, cut = pending.pop()
        if cut != cut:
            return with_children(node, children)
        column = flat.schema.features[feature]
        return with_children(node, children, Threshold(column.name, column.from_number(cut)))

    return fold(tree, lambda leaf: leaf, snapped)


def snap_thresholds(tree: Tree, data: Any) -> Tree:
    """Move each threshold down to the nearest value in `data`, so that it reads as a real one.

    >>> dt.snap_thresholds(dt.grow(penguins, dt.gini_gain), penguins).split
    Threshold(feature='flipper_length_mm', at=206.0)
    """
    flat = flat_of(check_tree(tree))
    cuts = _snapped_cuts(flat, labelled_rows(flat.schema, data))
    return with_cuts(tree, cuts) or _with_cuts(tree, flat, cuts)

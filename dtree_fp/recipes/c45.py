"""C4.5 (Quinlan, 1993), as Weka's J48 has it."""

from collections.abc import Sequence
from functools import partial
from typing import Unpack

import numpy as np
from toolz import identity, pipe

import dtree_fp as dt
from dtree_fp.recipes._options import check_options


def _size(data: dt.Dataset, options: dt.GrowOptions) -> tuple[float, float]:
    """How many rows there are, and their total weight once the class weights are in it."""
    class_weight = options.get("class_weight")
    if class_weight is None and data.shares is None:
        return float(np.count_nonzero(data.weights)), float(data.weights.sum())
    root = dt.grow(data.select([]), dt.gini_gain, class_weight=class_weight).stats
    assert root is not None
    return root.rows, root.weight


def c45(
    data: Sequence[dt.Record],
    *,
    prune: bool = True,
    confidence: float = 0.25,
    min_weight: float = 2,
    **options: Unpack[dt.GrowOptions],
) -> dt.Tree:
    """Quinlan's C4.5 (1993), as Weka's J48. `confidence` and `min_weight` are its -C and -M.

    Weights are read as counts of rows; if their mean is below 1, they are first scaled so that it
    is 1. `max_leaves` is that of `prune.to_size`; if wide splits leave half of those leaves unused,
    splits into two sets of categories are tried too. The other options are those of `grow`.

    >>> dt.to_dict(dt.c45(melons))
    {'纹理': {'清晰': {'触感': {'硬滑': '是', '软粘': '否'}}, '稍糊': '否', '模糊': '否'}}
    """
    check_options("c45", options)
    max_leaves, data = options.pop("max_leaves", None), dt.Dataset(data)
    rows, weight = _size(data, options)
    row_weight = weight / rows if 0 < weight < rows else 1.0
    selection = dt.c45_selection(rows, min_weight=min_weight, row_weight=row_weight)
    defaults: dt.GrowOptions = {
        "categories": "multiway",
        "missing": "fractional",
        "min_split": 0,  # the selection limits sizes, by weight
        "min_leaf": 0,
    }

    def finished(options: dt.GrowOptions) -> dt.Tree:
        tree: dt.Tree = pipe(
            dt.grow(data, selection, **options),
            dt.prune.ineffective,
            partial(dt.snap_thresholds, data=data),
            partial(dt.prune.pessimistic, confidence=confidence, data=data) if prune else identity,
        )
        return tree

    tree = finished(defaults | options)
    if max_leaves is None:
        return tree
    small = dt.prune.to_size(tree, max_leaves)
    is_wasteful = 2 * len(dt.leaves(small)) <= max_leaves < len(dt.leaves(tree))
    has_wide_splits = "categories" not in options and any(
        column.kind == "category" and len(column.levels) > 2 for column in data.schema.features
    )
    if not (is_wasteful and has_wide_splits):
        return small
    defaults["categories"] = "subsets"
    return min(small, dt.prune.to_size(finished(defaults | options), max_leaves), key=_risk)


def _risk(tree: dt.Tree) -> float:
    return sum(leaf.stats.risk for leaf in dt.leaves(tree) if leaf.stats)

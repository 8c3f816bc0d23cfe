"""A regression tree with a linear model in each leaf."""

from collections.abc import Sequence
from functools import partial
from math import isqrt
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

import dtree_fp as dt
from dtree_fp.recipes._options import check_options


def _grown(data: dt.Dataset, max_terms: int | None, options: dict[str, Any]) -> dt.Tree:
    of_nodes = options.copy()
    limits = {name: of_nodes.pop(name, None) for name in ("max_depth", "max_leaves")}
    splits = dt.build(data, dt.linear_splits(**of_nodes), **limits)
    return dt.linear_leaves(splits, data, max_terms=max_terms)


def model_tree(
    data: Sequence[dt.Record],
    *,
    max_terms: int | None = None,
    prune: bool = True,
    folds: int | Sequence[int] | NDArray[Any] = 5,
    rule: Literal["lowest", "one_se"] = "lowest",
    **options: Unpack[dt.GrowOptions],
) -> dt.Tree:
    """A tree for numbers: `linear_splits`, `linear_leaves`, and cross-validated pruning.

    `max_terms` limits each leaf's model. `folds` and `rule` are those of `prune.cross_validated`,
    and the other options are those of `grow`. A model needs more rows than a mean does, so
    `min_leaf` is by default half the square root of the number of rows, and at least 10.

    >>> x = np.arange(100.0)
    >>> tree = dt.model_tree(dt.dataset({"x": x, "y": abs(x - 30.5)}))
    >>> tree.split, [leaf.value.describe() for leaf in dt.leaves(tree)]
    (Threshold(feature='x', at=30.5), ['30.5 - x', '-30.5 + x'])
    """
    check_options("model_tree", options)
    if rule not in ("lowest", "one_se"):
        raise ValueError(f"rule={rule!r} is not known. Use one of 'lowest', 'one_se'.")
    data = dt.Dataset(data)
    min_leaf = max(10, isqrt(np.count_nonzero(data.weights)) // 2)
    defaults = {"min_leaf": min_leaf, "categories": "by_mean"}
    fit = partial(_grown, max_terms=max_terms, options={**defaults, **options})
    tree = fit(data)
    if not prune:
        return tree
    seed = options.get("seed", 0)
    return dt.prune.cross_validated(tree, data, fit, folds=folds, seed=seed, rule=rule)

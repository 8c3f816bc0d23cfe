"""Choosing alpha by cross-validation."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from dtree_fp._engine import Flat
from dtree_fp._support import Array, check_choice
from dtree_fp.builders.grow import grow, grow_flat
from dtree_fp.evaluation.folds import Folds, fold_numbers, hold_out
from dtree_fp.evaluation.held_out import Error, HeldOut
from dtree_fp.prune.complexity import (
    SAME_ALPHA,
    Path,
    Risk,
    cost_complexity,
    links_of,
    path_columns,
)
from dtree_fp.prune.folding import with_statistics
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.tree.nodes import Tree, check_tree
from dtree_fp.tree.routing import classes


def _fitted(fit: Callable[[Dataset], Tree], train: Dataset) -> Flat:
    if isinstance(fit, partial) and fit.func is grow and not fit.args:
        return grow_flat(train, **fit.keywords)
    return with_statistics(fit(train))


def _held_out_losses(
    flat: Flat, test: Dataset, alphas: Array, risk: Risk, error: Error, unit: float
) -> Array:
    """The total `[alpha, (loss, squared loss)]` of the tree pruned at each alpha, in one pass."""
    held = HeldOut(flat, test, error)
    passing, stopping = held.by_node(held.landings, unit)
    # A node answers for all its rows from its own alpha to its parent's, and before that only
    # for those that stop there.
    begins = (alphas * SAME_ALPHA).searchsorted(links_of(flat, risk)[0].alpha)
    ends = np.append(len(alphas), begins[held.flat.parent[1:]])
    changes = np.zeros((len(alphas) + 1, 2))
    changes[0] = stopping.sum(axis=0)
    for k in 0, 1:
        changes[:, k] += np.bincount(begins, passing[:, k] - stopping[:, k], len(changes))
        changes[:, k] -= np.bincount(ends, passing[:, k], len(changes))
    return changes.cumsum(axis=0)[:-1]


def cross_validated_path(
    tree: Tree,
    data: Sequence[Record],
    fit: Callable[[Dataset], Tree],
    *,
    folds: Folds = 10,
    seed: int = 0,
    risk: Risk = None,
    error: Error = None,
) -> Path:
    """The `path` of `tree = fit(data)`, with each step's held-out error and its standard error.

    Each fold's tree is pruned at the geometric mean of a step's alpha and the next. `folds` is a
    count, for stratified folds drawn with `seed`, or each row's fold.

    >>> fit = lambda rows: dt.grow(rows, dt.gini_gain, max_depth=2)
    >>> dt.prune.cross_validated_path(fit(penguins), penguins, fit)
      alpha  leaves     risk    error  standard_error
          0       4  0.03779  0.05233         0.01201
    0.01453       3  0.05233  0.06686         0.01347
      0.157       2   0.2093   0.2151         0.02215
     0.3488       1   0.5581   0.5581         0.02678
    """
    data = as_dataset(data)
    alpha, leaves, risks = path_columns(tree, risk)
    typical = np.append(np.sqrt(alpha[:-1]) * np.sqrt(alpha[1:]), np.inf)
    unit = 1.0 if error or classes(tree) else abs(risks[-1]) or 1.0  # keeps squared losses in range
    numbers, totals, weights = fold_numbers(data, folds, seed), np.zeros((len(alpha), 2)), []
    for fold in range(numbers.max() + 1):
        train, test = hold_out(data, numbers == fold)
        if train.weights.any() and test.weights.any():
            totals += _held_out_losses(_fitted(fit, train), test, typical, risk, error, unit)
            weights.append(test.weights)
    if not weights:
        raise ValueError("Cross-validation needs rows with weight in at least two folds.")
    weight = np.concatenate(weights)
    mean, mean_square = totals.T / weight.sum()
    # With this effective number of rows, rescaling the weights changes nothing.
    rows = 1 / ((weight / weight.sum()) ** 2).sum()
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0) / rows)
    return Path.of(alpha, leaves, risks, mean * unit, spread * unit)


def cross_validated(
    tree: Tree,
    data: Sequence[Record],
    fit: Callable[[Dataset], Tree],
    *,
    rule: str = "lowest",
    **options: Any,
) -> Tree:
    """The smallest subtree of `tree = fit(data)` with the lowest cross-validated error.

    `rule="one_se"` takes the smallest within one standard error of that. Other options are those
    of `cross_validated_path`.

    >>> fit = lambda rows: dt.grow(rows, dt.gini_gain)
    >>> len(dt.leaves(dt.prune.cross_validated(fit(penguins), penguins, fit, rule="one_se")))
    8
    """
    check_choice("rule", rule, ("lowest", "one_se"))
    if not check_tree(tree).children:
        return tree
    steps = cross_validated_path(tree, data, fit, **options).columns()
    errors = np.array(steps["error"])
    # Each error is a running sum over the steps before it, and has their rounding.
    allowed = errors.min() + 1e-10 * np.maximum.accumulate(np.abs(errors))
    if rule == "one_se":
        allowed += steps["standard_error"][np.flatnonzero(errors <= allowed)[-1]]
    alpha = steps["alpha"][np.flatnonzero(errors <= allowed)[-1]]
    return cost_complexity(tree, alpha, risk=options.get("risk"))

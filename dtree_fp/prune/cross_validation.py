"""Choosing alpha by cross-validation."""

from typing import Any

import numpy as np

from dtree_fp._support import Array, check_choice
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.evaluation.folds import Fit, Folds, fold_numbers, hold_out
from dtree_fp.evaluation.held_out import Error, HeldOut
from dtree_fp.prune.complexity import (
    RULES,
    SAME_ALPHA,
    Path,
    Risk,
    Rule,
    cost_complexity,
    links_of,
    path_columns,
)
from dtree_fp.prune.folding import with_statistics
from dtree_fp.records.targets import labelled_rows
from dtree_fp.tree.nodes import Leaf, Tree, check_tree


def _held_out_losses(held: HeldOut, alphas: Array, risk: Risk, unit: float) -> Array:
    """The total `[(loss, squared loss), alpha]` of the tree pruned at each alpha, in one pass."""
    flat = held.flat
    # A node answers for all its rows from its own alpha to its parent's, and before that only
    # for those that stop there.
    begins = (alphas * SAME_ALPHA).searchsorted(links_of(flat, risk)[0].alpha)
    ends = np.append(len(alphas), begins[flat.parent[1:]])

    def totals(passing: Array, stopping: Array) -> Array:
        changes = np.bincount(begins, passing - stopping, len(alphas) + 1)
        changes -= np.bincount(ends, passing, len(alphas) + 1)
        return np.asarray(stopping.sum() + changes.cumsum()[:-1])

    losses = held.by_node(held.landings, unit)
    return np.array(list(map(totals, losses.passing, losses.stopping)))


def cross_validated_path(
    tree: Tree,
    data: Any,
    fit: Fit,
    *,
    folds: Folds = 10,
    seed: int = 0,
    risk: Risk = None,
    error: Error = None,
) -> Path:
    """The `path` of `tree = fit(data)`, with each step's held-out error and its standard error.

    Each fold's tree is pruned at the geometric mean of a step's alpha and the next. `folds` is a
    count, for stratified folds drawn with `seed`, or each row's fold. Held-out rows count by the
    tree's class weights.

    >>> fit = lambda rows: dt.grow(rows, dt.gini_gain, max_depth=2)
    >>> dt.prune.cross_validated_path(fit(penguins), penguins, fit)
      alpha  leaves     risk    error  standard_error
          0       4  0.03779  0.05233         0.01201
    0.01453       3  0.05233  0.06686         0.01347
      0.157       2   0.2093   0.2151         0.02215
     0.3488       1   0.5581   0.5581         0.02678
    """
    schema = with_statistics(tree).schema
    rows = labelled_rows(schema, data)
    alpha, leaves, risks = path_columns(tree, risk)
    typical = np.append(np.sqrt(alpha[:-1]) * np.sqrt(alpha[1:]), np.inf)
    # Numbers are measured against the root's risk, which keeps their squared losses in range.
    unit = 1.0 if error or schema.classes else abs(risks[-1]) or 1.0
    numbers, totals, weights = fold_numbers(rows, folds, seed), np.zeros((2, len(alpha))), []
    counts = weighted_as_trained(schema, rows).weights > 0
    for fold in range(numbers.max() + 1):
        in_fold = numbers == fold
        if counts[in_fold].any() and counts[~in_fold].any():
            train, test = hold_out(rows, in_fold)
            held = HeldOut(with_statistics(fit(train)), test, error, schema)
            totals += _held_out_losses(held, typical, risk, unit)
            weights.append(held.data.weights)
    if not weights:
        raise ValueError("Cross-validation needs rows with weight in at least two folds.")
    weight = np.concatenate(weights)
    mean, mean_square = totals / weight.sum()
    # With this effective number of rows, rescaling the weights changes nothing.
    effective = 1 / ((weight / weight.sum()) ** 2).sum()
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0) / effective)
    return Path.of(alpha, leaves, risks, mean * unit, spread * unit)


def cross_validated(
    tree: Tree,
    data: Any,
    fit: Fit,
    *,
    rule: Rule = "lowest",
    folds: Folds = 10,
    seed: int = 0,
    risk: Risk = None,
    error: Error = None,
) -> Tree:
    """The smallest subtree of `tree = fit(data)` with the lowest cross-validated error.

    `rule="one_se"` takes the smallest within one standard error of that. Other options are those
    of `cross_validated_path`.

    >>> fit = lambda rows: dt.grow(rows, dt.gini_gain)
    >>> len(dt.leaves(dt.prune.cross_validated(fit(penguins), penguins, fit, rule="one_se")))
    8
    """
    check_choice("rule", rule, RULES)
    if isinstance(check_tree(tree), Leaf):
        return tree
    steps = cross_validated_path(tree, data, fit, folds=folds, seed=seed, risk=risk, error=error)
    return cost_complexity(tree, steps.best(rule).alpha, risk=risk)

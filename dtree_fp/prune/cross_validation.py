"""Choosing alpha by cross-validation."""

import warnings
from typing import Any

from dtree_fp._support import check_choice
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.evaluation.folds import Fit, Folds, fold_numbers
from dtree_fp.evaluation.held_out import Error
from dtree_fp.evaluation.measures import Metric, check_metric, measured
from dtree_fp.prune.complexity import RULES, Path, Risk, Rule, cost_complexity, path_columns
from dtree_fp.prune.fold_trees import (
    adds_up,
    fold_trees,
    held_out_errors,
    spaced_steps,
    typical_alphas,
)
from dtree_fp.prune.folding import with_statistics
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.targets import labelled_rows
from dtree_fp.tree.nodes import Leaf, Tree, check_tree
from dtree_fp.tree.walks import as_leaf


def check_direction(metric: Metric, tree: Tree, rows: Dataset) -> None:
    """Point out a function that seems to be a loss. It may also charge for size on purpose."""
    if not callable(metric):
        return
    rows = weighted_as_trained(with_statistics(tree).schema, rows)
    if measured(metric, tree, rows) < measured(metric, as_leaf(tree), rows):
        warnings.warn(
            "metric= must be higher for a better tree, but on the training rows it rates a single "
            "leaf above the whole tree. If it is a loss, negate it.",
            stacklevel=3,
        )


def cross_validated_path(
    tree: Tree,
    data: Any,
    fit: Fit,
    *,
    folds: Folds = 10,
    seed: int = 0,
    risk: Risk = None,
    metric: Metric = None,
    error: Error = None,
) -> Path:
    """The `path` of `tree = fit(data)`, with each step's held-out error and its standard error.

    Each fold's tree is pruned at the geometric mean of a step's alpha and the next. `folds` is a
    count, for stratified folds drawn with `seed`, or each row's fold. Held-out rows count by the
    tree's class weights. With a `metric`, the error is the log-loss, the Brier score, the squared
    error, 1 less the accuracy or the AUC, or a function's value negated.

    >>> fit = lambda rows: dt.grow(rows, dt.gini_gain, max_depth=2)
    >>> dt.prune.cross_validated_path(fit(penguins), penguins, fit)
      alpha  leaves     risk    error  standard_error
          0       4  0.03779  0.05233         0.01201
    0.01453       3  0.05233  0.06686         0.01347
      0.157       2   0.2093   0.2151         0.02215
     0.3488       1   0.5581   0.5581         0.02678
    """
    schema = with_statistics(tree).schema
    check_metric(metric, error, classes=bool(schema.classes))
    rows = labelled_rows(schema, data)
    check_direction(metric, tree, rows)
    alpha, leaves, risks = path_columns(tree, risk)
    unit = 1.0 if error or schema.classes else abs(risks[-1]) or 1.0
    steps = slice(None) if adds_up(metric) else spaced_steps(leaves)
    grown = fold_trees(rows, fit, fold_numbers(rows, folds, seed), schema, risk, error)
    errors = held_out_errors(grown, typical_alphas(alpha)[steps], metric, unit)
    return Path.of(alpha[steps], leaves[steps], risks[steps], *errors)


def cross_validated(
    tree: Tree,
    data: Any,
    fit: Fit,
    *,
    rule: Rule = "lowest",
    folds: Folds = 10,
    seed: int = 0,
    risk: Risk = None,
    metric: Metric = None,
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
    check_metric(metric, error)
    if isinstance(check_tree(tree), Leaf):
        return tree
    steps = cross_validated_path(
        tree, data, fit, folds=folds, seed=seed, risk=risk, metric=metric, error=error
    )
    return cost_complexity(tree, steps.best(rule).alpha, risk=risk)

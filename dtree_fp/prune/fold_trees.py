"""The folds' trees, and their held-out errors at many sizes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import attrs
import numpy as np

from dtree_fp._engine import collapsed
from dtree_fp._support import Array
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.evaluation.folds import Fit, hold_out
from dtree_fp.evaluation.held_out import Error, HeldOut
from dtree_fp.evaluation.measures import Metric
from dtree_fp.evaluation.metrics import evaluate
from dtree_fp.prune.complexity import SAME_ALPHA, Risk, links_of
from dtree_fp.prune.folding import with_statistics
from dtree_fp.prune.shrinkage import shrink, shrunk_answers
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import Schema
from dtree_fp.tree.nodes import Tree

_MOST_SIZES = 50
_NO_FOLDS = "Cross-validation needs rows with weight in at least two folds."


class FoldTree(NamedTuple):
    tree: Tree
    held: HeldOut
    alpha: Array  # by node: it is a leaf, or gone, from here on


def fold_trees(
    rows: Dataset, fit: Fit, numbers: Array, schema: Schema, risk: Risk, error: Error
) -> Iterator[FoldTree]:
    """`schema` is that of the tree of all the rows, whose class weights hold."""
    counts = weighted_as_trained(schema, rows).weights > 0
    for fold in range(numbers.max() + 1):
        in_fold = numbers == fold
        if counts[in_fold].any() and counts[~in_fold].any():
            train, test = hold_out(rows, in_fold)
            tree = fit(train)
            flat = with_statistics(tree)
            yield FoldTree(tree, HeldOut(flat, test, error, schema), links_of(flat, risk)[0].alpha)


def typical_alphas(alpha: Array) -> Array:
    """For each step of a path, the geometric mean of its alpha and the next."""
    return np.append(np.sqrt(alpha[:-1]) * np.sqrt(alpha[1:]), np.inf)


def adds_up(metric: Metric) -> bool:
    """Whether it is a mean of the rows' losses, so that one pass measures every size."""
    return not callable(metric) and metric != "auc"


def spaced_steps(leaves: Array) -> Array:
    """The steps of a path to measure one by one: all, or some at even ratios of size."""
    if len(leaves) <= _MOST_SIZES:
        return np.arange(len(leaves))
    wanted = np.geomspace(leaves[0], leaves[-1], _MOST_SIZES)
    return np.unique((-leaves).searchsorted(-wanted).clip(max=len(leaves) - 1))


def _losses(fold: FoldTree, alphas: Array, metric: Metric, strength: float, unit: float) -> Array:
    """The total `[(loss, squared loss), alpha]` of the tree pruned at each alpha, in one pass."""
    flat = fold.held.flat
    # A node answers for all its rows from its own alpha to its parent's, and before that only
    # for those that stop there.
    begins = (alphas * SAME_ALPHA).searchsorted(fold.alpha)
    ends = np.append(len(alphas), begins[flat.parent[1:]])

    def totals(passing: Array, stopping: Array) -> Array:
        changes = np.bincount(begins, passing - stopping, len(alphas) + 1)
        changes -= np.bincount(ends, passing, len(alphas) + 1)
        return np.asarray(stopping.sum() + changes.cumsum()[:-1])

    if strength:
        answer, probabilities = shrunk_answers(flat, strength)
        flat = attrs.evolve(flat, answer=answer, probabilities=probabilities)
    losses = fold.held.by_node(fold.held.landings, unit, metric, flat if strength else None)
    return np.array(list(map(totals, losses.passing, losses.stopping)))


def _over_rows(
    folds: Iterable[FoldTree], alphas: Array, metric: Metric, strength: float, unit: float
) -> Array:
    totals, weights = np.zeros((2, len(alphas))), []
    for fold in folds:
        totals += _losses(fold, alphas, metric, strength, unit)
        weights.append(fold.held.data.weights)
    if not weights:
        raise ValueError(_NO_FOLDS)
    weight = np.concatenate(weights)
    mean, mean_square = totals / weight.sum()
    # With this effective number of rows, rescaling the weights changes nothing.
    effective = 1 / ((weight / weight.sum()) ** 2).sum()
    spread = np.sqrt(np.maximum(mean_square - mean**2, 0) / effective)
    return np.array([mean * unit, spread * unit])


def _over_folds(folds: Iterable[FoldTree], alphas: Array, metric: Metric, strength: float) -> Array:
    scores, weights = [], []
    for tree, held, alpha in folds:
        shrunk = shrink(tree, strength)
        subtrees = (collapsed(shrunk, alpha <= each * SAME_ALPHA) for each in alphas)
        own = [evaluate(subtree, held.data, metric=metric).score for subtree in subtrees]
        if np.isfinite(own).all():
            scores.append(own)
            weights.append(held.data.weights.sum())
    if len(scores) < 2:
        raise ValueError(
            "The metric must be a finite number in at least two folds. AUC needs two classes "
            "in a fold. Use fewer folds, or another metric."
        )
    errors = (metric == "auc") - np.array(scores)
    spread = errors.std(axis=0, ddof=1) / len(errors) ** 0.5
    return np.array([np.average(errors, axis=0, weights=weights), spread])


def held_out_errors(
    folds: Iterable[FoldTree], alphas: Array, metric: Metric, unit: float, strength: float = 0
) -> Array:
    """`[(error, standard error), alpha]`, for ascending alphas, with the trees shrunk.

    `unit` is the size of a usual loss, which keeps the squares of losses in range.
    """
    if adds_up(metric):
        return _over_rows(folds, alphas, metric, strength, unit)
    return _over_folds(folds, alphas, metric, strength)

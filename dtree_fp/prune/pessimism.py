"""C4.5's pruning on pessimistic estimates of error (Quinlan, 1993)."""

import math
from typing import Any

from dtree_fp._engine import WEIGHT, collapsed, prune_and_raise, prune_without_raising, walk_of
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.builders.refit import with_classes_of
from dtree_fp.prune.folding import row_weight, with_statistics
from dtree_fp.prune.raised_tree import raised_tree
from dtree_fp.records.targets import labelled_rows
from dtree_fp.tree.nodes import Leaf, Tree


def pessimistic(tree: Tree, confidence: float = 0.25, *, data: Any = None) -> Tree:
    """Collapse each subtree whose estimated errors are not below a leaf's by more than 0.1.

    A lower `confidence` prunes more. Given the training `data`, a node's heaviest child may also
    take its place. Weights are read as counts of rows; if their mean is below 1, they are first
    scaled so that it is 1.

    >>> len(dt.leaves(dt.prune.pessimistic(dt.id3(melons), data=melons)))
    4
    """
    from statistics import NormalDist

    if not isinstance(confidence, float) or not 0 < confidence <= 0.5:
        raise ValueError(
            f"confidence must be above 0 and at most 0.5, not {confidence!r:.60}. "
            "The training rows go in data=."
        )
    flat, z = with_statistics(tree), -NormalDist().inv_cdf(confidence)
    if not flat.schema.classes or flat.schema.loss or (flat.schema.sums and data is not None):
        raise ValueError(
            "Pessimistic pruning counts misclassified rows, so it needs a tree of classes with no "
            "loss matrix (and, to raise subtrees, no other sums). Use dt.prune.cost_complexity."
        )
    if data is None:
        return collapsed(tree, prune_without_raising(flat, row_weight(flat), confidence, z))
    rows = weighted_as_trained(flat.schema, labelled_rows(flat.schema, data))
    rows, weight = with_classes_of(flat.schema, rows), flat.stats[0, WEIGHT]
    same_weight = math.isclose(rows.weights.sum(), weight, rel_tol=1e-6)
    if rows.schema.classes != flat.schema.classes or not same_weight:
        raise ValueError(
            f"Subtree raising needs the rows that the tree was grown on, which weigh {weight:g}; "
            f"these weigh {rows.weights.sum():g} or have other classes. Pass the training data "
            "with the same weights, or leave data out."
        )
    if isinstance(tree, Leaf):
        return tree
    counts = rows.weights / row_weight(flat)
    raising = prune_and_raise(walk_of(flat, rows), rows.targets, counts, confidence, z)
    return raised_tree(collapsed(tree, raising.is_leaf), flat, raising, rows)

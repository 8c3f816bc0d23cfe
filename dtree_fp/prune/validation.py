"""Pruning on a validation set: reduced error from the bottom, and pre-pruning from the top."""

from typing import Any, Literal

import numpy as np

from dtree_fp._engine import Landings, OwnPrice, Prices, collapsed, flat_of, reducing_collapses
from dtree_fp._support import Array, check_choice
from dtree_fp.evaluation.held_out import Error, HeldOut
from dtree_fp.tree.nodes import Tree, check_tree


def _prices(held: HeldOut, rows: Array) -> Prices | OwnPrice:
    """What it costs to give each of these rows a mixed answer."""
    weight, classes = held.data.weights[rows], len(held.flat.schema.classes)
    if classes:
        by_class = np.zeros((len(rows), classes))
        for label in range(classes if len(rows) else 0):
            by_class[:, label] = held.losses(np.full(len(rows), label), rows)
        return Prices(True, by_class, np.empty(0), weight)
    if held.error is None:
        return Prices(False, np.empty((0, 0)), held.truth[rows].astype(np.float64), weight)

    def price(some: Array, mixtures: Array) -> float:
        answers = (mixtures if held.flat.answer.ndim > 1 else mixtures[:, 0]).copy()
        return float(held.losses(answers, rows[some]) @ weight[some])

    return price


def _collapses(held: HeldOut, prune_ties: bool) -> Array:
    landings = held.landings
    row_is_shared = np.bincount(landings.row) > 1
    is_shared = row_is_shared[landings.row]
    losses = held.by_node(landings.some(~is_shared))
    shared = Landings(
        row=(row_is_shared.cumsum() - 1)[landings.row[is_shared]],
        node=landings.node[is_shared],
        share=landings.share[is_shared],
    )
    shared_rows = np.flatnonzero(row_is_shared)
    return reducing_collapses(
        held.flat,
        shared,
        _prices(held, shared_rows),
        passing=losses.passing[0],
        stopping=losses.stopping[0],
        prune_ties=prune_ties,
        model_answers=lambda nodes, rows: held.answers(nodes, shared_rows[rows]),
    )


def reduced_error(
    tree: Tree, validation: Any, *, ties: Literal["prune", "keep"] = "prune", error: Error = None
) -> Tree:
    """From the bottom up, collapse each subtree that does no better than a leaf on `validation`.

    `ties="keep"` collapses only where the error strictly falls, as in Zhou's textbook. `error`
    maps predictions and their rows to losses, in place of errors or squared error.

    >>> train, validation = dt.train_test_split(penguins)
    >>> len(dt.leaves(dt.prune.reduced_error(dt.grow(train, dt.gini_gain), validation)))
    5
    """
    check_choice("ties", ties, ("prune", "keep"))
    held = HeldOut(flat_of(check_tree(tree)), validation, error)
    return collapsed(tree, _collapses(held, ties == "prune"))


def pre_pruned(tree: Tree, validation: Any, *, error: Error = None) -> Tree:
    """From the top down, keep a split only if its children, as leaves, beat it on `validation`.

    This is the tree that Zhou's pre-pruning grows. A shared row counts in each branch by its share.

    >>> train, validation = dt.train_test_split(penguins)
    >>> len(dt.leaves(dt.prune.pre_pruned(dt.grow(train, dt.gini_gain), validation)))
    5
    """
    held = HeldOut(flat_of(check_tree(tree)), validation, error)
    losses = held.by_node(held.landings)
    passing, stopping = losses.passing[0], losses.stopping[0]
    after = stopping + np.bincount(held.flat.parent[1:], passing[1:], len(passing))
    return collapsed(tree, after >= passing - 1e-12 * np.abs(passing))

"""Pruning on a validation set: reduced error from the bottom, and pre-pruning from the top."""

from collections.abc import Sequence

import numpy as np

from dtree_fp._engine import Landings, flat_of
from dtree_fp._support import Array, check_choice
from dtree_fp.evaluation.held_out import Error, HeldOut
from dtree_fp.prune.folding import collapsed
from dtree_fp.records.record import Record
from dtree_fp.tree.nodes import Tree, check_tree
from dtree_fp.tree.routing import best_class


def _leaf_wins(as_leaf: float, below: float, ties: str) -> bool:
    rounding = 1e-12 * max(abs(as_leaf), abs(below))
    return as_leaf <= below + rounding if ties == "prune" else as_leaf < below - rounding


class _SharedRows:
    """Rows that get a mixture of answers. A collapse is judged by what it does to the mixture."""

    def __init__(self, held: HeldOut, landings: Landings) -> None:
        flat, self.held = held.flat, held
        place = flat.preorder.argsort()
        self.row, node, self.share = (field[place[landings.node].argsort()] for field in landings)
        # In this order, the landings under any node lie together.
        self.first = place[node].searchsorted(place)
        self.count = flat.summed_upwards(np.bincount(node, minlength=len(place))).astype(int)
        self.own = flat.class_shares if flat.schema.classes else flat.answer
        self.parts = (self.own[node].T * self.share).T
        self.mixture = np.zeros((len(held.data), *self.own.shape[1:]))
        np.add.at(self.mixture, self.row, self.parts)

    def _loss(self, mixture: Array, rows: Array) -> float:
        schema = self.held.flat.schema
        answers = best_class(mixture, schema.loss) if schema.classes else mixture
        return float(self.held.losses(answers, rows) @ self.held.data.weights[rows])

    def try_collapse(self, node: int, as_leaf: float, below: float, ties: str) -> bool:
        own = slice(self.first[node], self.first[node] + self.count[node])
        rows, which = np.unique(self.row[own], return_inverse=True)
        parts, after = np.multiply.outer(self.share[own], self.own[node]), self.mixture[rows]
        np.add.at(after, which, parts - self.parts[own])
        wins = _leaf_wins(
            as_leaf + self._loss(after, rows), below + self._loss(self.mixture[rows], rows), ties
        )
        if wins:
            self.parts[own], self.mixture[rows] = parts, after
        return wins


def _reduced_once(tree: Tree, held: HeldOut, ties: str) -> tuple[Tree, bool]:
    flat, landings = held.flat, held.landings
    is_shared = np.bincount(landings.row)[landings.row] > 1
    passing, stopping = held.by_node(Landings(*(field[~is_shared] for field in landings)))
    shared = (
        _SharedRows(held, Landings(*(field[is_shared] for field in landings)))
        if is_shared.any()
        else None
    )
    as_leaf, below = passing[:, 0].tolist(), stopping[:, 0].tolist()
    marked, inner, parent = np.zeros(len(below), bool), flat.branches.tolist(), flat.parent.tolist()
    for node in reversed(range(len(below))):
        if inner[node]:
            if shared and shared.count[node]:
                wins = shared.try_collapse(node, as_leaf[node], below[node], ties)
            else:
                wins = _leaf_wins(as_leaf[node], below[node], ties)
            if wins:
                marked[node], below[node] = True, as_leaf[node]
        below[parent[node]] += below[node]
    return collapsed(tree, marked), bool(shared and marked.any())


def reduced_error(
    tree: Tree, validation: Sequence[Record], *, ties: str = "prune", error: Error = None
) -> Tree:
    """From the bottom up, collapse each subtree that does no better than a leaf on `validation`.

    `ties="keep"` collapses only where the error strictly falls, as in Zhou's textbook. `error`
    maps predictions and their rows to losses, in place of errors or squared error.

    >>> train, validation = dt.train_test_split(penguins)
    >>> len(dt.leaves(dt.prune.reduced_error(dt.grow(train, dt.gini_gain), validation)))
    5
    """
    check_choice("ties", ties, ("prune", "keep"))
    again = True
    while again:  # shared rows tie one branch's choices to another's
        tree, again = _reduced_once(
            tree, HeldOut(flat_of(check_tree(tree)), validation, error), ties
        )
    return tree


def pre_pruned(tree: Tree, validation: Sequence[Record], *, error: Error = None) -> Tree:
    """From the top down, keep a split only if its children, as leaves, beat it on `validation`.

    This is the tree that Zhou's pre-pruning grows. A shared row counts in each branch by its share.

    >>> train, validation = dt.train_test_split(penguins)
    >>> len(dt.leaves(dt.prune.pre_pruned(dt.grow(train, dt.gini_gain), validation)))
    5
    """
    held = HeldOut(flat_of(check_tree(tree)), validation, error)
    passing, stopping = (losses[:, 0] for losses in held.by_node(held.landings))
    after = stopping + np.bincount(held.flat.parent[1:], passing[1:], len(passing))
    return collapsed(tree, after >= passing - 1e-12 * np.abs(passing))

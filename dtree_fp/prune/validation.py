"""Pruning on a validation set: reduced error from the bottom, and pre-pruning from the top."""

from typing import Any, Literal

import numpy as np

from dtree_fp._engine import (
    SHARED,
    Flat,
    Landings,
    OwnPrice,
    Prices,
    collapsed,
    flat_of,
    reducing_collapses,
    walk_of,
)
from dtree_fp._support import Array, check_choice
from dtree_fp.evaluation.held_out import Error, HeldOut
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.targets import labelled_rows
from dtree_fp.tree.nodes import Tree, check_tree

MOST_PARTS = 20_000_000  # into which the validation rows may be shared; each takes memory
_SAMPLED_ROWS = 200


def _most_sharing_feature(flat: Flat, nodes: Array) -> str:
    """The feature whose gaps made the most parts of a row that has landed at `nodes`."""
    visited = flat.summed_upwards(np.bincount(nodes, minlength=len(flat.branches))) > 0
    ways = np.bincount(flat.parent[1:], visited[1:], len(visited))
    sharing = np.flatnonzero(ways > 1)
    parts = np.bincount(flat.tests.feature[flat.first_test[sharing]], ways[sharing] - 1)
    return flat.schema.features[parts.argmax()].name


def _check_parts(flat: Flat, data: Dataset) -> None:
    """Rows with gaps spread over more leaves as a tree grows, so the work outgrows the rows."""
    if len(data) * len(flat.branches) <= MOST_PARTS or SHARED not in flat.fallback:
        return
    count = min(len(data), _SAMPLED_ROWS)
    sample = data.take(np.random.default_rng(0).choice(len(data), count, replace=False))
    row, node, _ = walk_of(flat, sample).all_landings()
    if (parts := (len(row) - count) * len(data) / count) > MOST_PARTS:
        feature = _most_sharing_feature(flat, node[row == np.bincount(row).argmax()])
        raise ValueError(
            f"Gaps, above all in {feature!r}, share these {len(data):,} rows among the leaves in "
            f"about {parts:,.0f} parts, and the limit is {MOST_PARTS:,}. Give fewer rows, or grow "
            'the tree with missing="learn" or a larger min_leaf.'
        )


def _held_out(tree: Tree, validation: Any, error: Error) -> HeldOut:
    flat = flat_of(check_tree(tree))
    data = labelled_rows(flat.schema, validation)
    _check_parts(flat, data)
    return HeldOut(flat, data, error)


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
    maps predictions and their rows to losses, in place of errors or squared error. Rows whose gaps
    would share them among the leaves in more than 20 million parts are refused.

    >>> train, validation = dt.train_test_split(penguins)
    >>> len(dt.leaves(dt.prune.reduced_error(dt.grow(train, dt.gini_gain), validation)))
    5
    """
    check_choice("ties", ties, ("prune", "keep"))
    held = _held_out(tree, validation, error)
    return collapsed(tree, _collapses(held, ties == "prune"))


def pre_pruned(tree: Tree, validation: Any, *, error: Error = None) -> Tree:
    """From the top down, keep a split only if its children, as leaves, beat it on `validation`.

    This is the tree that Zhou's pre-pruning grows. A shared row counts in each branch by its share.

    >>> train, validation = dt.train_test_split(penguins)
    >>> len(dt.leaves(dt.prune.pre_pruned(dt.grow(train, dt.gini_gain), validation)))
    5
    """
    held = _held_out(tree, validation, error)
    losses = held.by_node(held.landings)
    passing, stopping = losses.passing[0], losses.stopping[0]
    after = stopping + np.bincount(held.flat.parent[1:], passing[1:], len(passing))
    return collapsed(tree, after >= passing - 1e-12 * np.abs(passing))

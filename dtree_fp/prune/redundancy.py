"""Merging the splits that cannot change a prediction."""

import numpy as np

from dtree_fp._engine import OWN, SHARED, Flat, flat_of, lies_under
from dtree_fp._support import Array
from dtree_fp.prune.folding import bottom_up
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree
from dtree_fp.tree.routing import CLASS_TIE, best_class
from dtree_fp.tree.walks import as_leaf

_ROUNDING = 1e-12


def _extremes(flat: Flat, values: Array, counted: Array) -> tuple[Array, Array]:
    """The least and the greatest of `values[node, entry]` among each subtree's counted nodes."""
    start = np.arange(len(values))  # in preorder, a subtree's nodes lie together
    size = flat.summed_upwards(np.ones(len(values))).astype(np.int64)[flat.preorder]
    edges = np.column_stack([start, start + size]).ravel()

    def reduced(pick: np.ufunc, neutral: float) -> Array:
        own = np.where(counted[:, None], values, neutral)[np.append(flat.preorder, 0)]
        return np.asarray(pick.reduceat(own, edges)[::2][flat.preorder.argsort()])

    return reduced(np.minimum, np.inf), reduced(np.maximum, -np.inf)


def _has_sure_mixture(flat: Flat, shares: Array) -> Array:
    """Whether one class wins for all rows shared at a node, wherever their parts land or merge."""
    loss = flat.schema.loss
    merit = shares @ (np.array(loss) / -np.max(loss)) if loss else shares
    least, most = np.zeros((2, *merit.shape))
    for mixed, bound in zip((least, most), _extremes(flat, merit, np.ones(len(merit), bool))):
        np.add.at(mixed, flat.parent[1:], (flat.share[:, None] * bound)[1:])
    most[np.arange(len(most)), least.argmax(axis=1)] = -np.inf
    return np.asarray(least.max(axis=1) > most.max(axis=1) + 2 * CLASS_TIE)


def _keeps_mixtures(flat: Flat, can_answer: Array, label: Array) -> Array:
    """Whether a leaf of `label` in each node's place leaves the shared rows their classes."""
    sharing = (flat.branches > 0) & (flat.fallback == SHARED)
    if not sharing.any():
        return np.ones(len(label), bool)
    # Only in an edited tree can a label differ from the one that its probabilities give.
    contrary = can_answer & (best_class(flat.class_shares, flat.schema.loss) != flat.answer)
    mixes_contrary = (flat.summed_upwards(sharing) > 0) & (flat.summed_upwards(contrary) > 0)

    shares, relabelled = flat.class_shares.copy(), np.flatnonzero(label != flat.answer)
    shares[relabelled] = np.arange(shares.shape[1]) == label[relabelled, None]
    least, most = _extremes(flat, flat.class_shares, can_answer)
    same_shares = (np.maximum(most - shares, shares - least) <= _ROUNDING).all(axis=1)
    in_doubt = (sharing & ~_has_sure_mixture(flat, shares))[flat.parent] & (flat.share > 0)
    in_doubt[0] = False
    return np.asarray(~mixes_contrary & (same_shares | ~lies_under(flat, in_doubt)))


def _comparable_answers(flat: Flat) -> Array:
    """`[node, entry]`, the same for two nodes just if they have the same answer or model."""
    if flat.models is None:
        return flat.answer.reshape(len(flat.answer), -1)
    number = {model: index for index, model in enumerate(flat.models)}
    numbers = [number[model] for model in flat.models]
    return np.column_stack([np.where(np.isnan(flat.answer), 0, flat.answer), numbers])


def _merged_once(tree: Tree) -> Tree:
    flat = flat_of(tree)
    can_answer = (flat.branches == 0) | (flat.fallback == OWN) | (flat.multiway > 0)
    least, most = _extremes(flat, _comparable_answers(flat), can_answer)
    merges = (least == most).all(axis=1)
    if flat.schema.classes:
        label = np.where(merges, least[:, 0], flat.answer).astype(np.int64)
        merges &= _keeps_mixtures(flat, can_answer, label)
    verdicts = merges[flat.preorder[flat.branches[flat.preorder] > 0]].tolist()

    def rule(node: Node) -> Tree:
        if not verdicts.pop():
            return node
        leaf: Tree = node
        while leaf.children:
            leaf = leaf.children[0]
        if leaf.value == node.value:
            return as_leaf(node)
        return Leaf(
            leaf.value, stats=None if flat.schema.classes else node.stats, schema=node.schema
        )

    return bottom_up(tree, rule)


def redundant(tree: Tree) -> Tree:
    """Merge the splits that change no prediction, for any row: those that always give one answer.

    A row that is shared between branches gets mixed probabilities, which merging can change. Below
    a node that shares rows, a split therefore stays unless its leaves have the same probabilities
    too, or one class is sure to win the mixture.

    >>> grown = dt.grow(penguins, dt.gini_gain, max_depth=3, min_leaf=20)
    >>> len(dt.leaves(grown)), len(dt.leaves(dt.prune.redundant(grown)))
    (6, 3)
    """
    merged = _merged_once(check_tree(tree))
    while merged is not tree:  # a merge narrows the mixtures, which can allow another
        tree, merged = merged, _merged_once(merged)
    return tree

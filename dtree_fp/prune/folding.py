"""The one fold that every pruner uses, and the rule that needs only training risks."""

from collections.abc import Callable

import numpy as np

from dtree_fp._engine import RISK, ROWS, WEIGHT, Flat, collapsed, flat_of
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree
from dtree_fp.tree.walks import fold, with_children


def bottom_up(tree: Tree, rule: Callable[[Node], Tree]) -> Tree:
    """Replace each node, once its children have been pruned, with what `rule` makes of it.

    The rule returns the node to keep it, `as_leaf(node)` to collapse it, or any other tree.

    >>> def at_least_six_rows(node):
    ...     return node if node.stats.rows >= 6 else dt.as_leaf(node)
    >>> len(dt.leaves(dt.prune.bottom_up(dt.id3(melons), at_least_six_rows)))
    5
    """

    def inner(node: Node, children: tuple[Tree, ...]) -> Tree:
        result = rule(with_children(node, children))
        if not isinstance(result, Leaf | Node):
            raise TypeError(f"A rule must return the node or dt.as_leaf(node), not {result!r:.80}.")
        return result

    return fold(tree, lambda leaf: leaf, inner)


def with_statistics(tree: Tree) -> Flat:
    flat = flat_of(check_tree(tree))
    if np.isnan(flat.stats[:, RISK]).any():
        raise ValueError(
            "This needs training statistics at every node, and part of the tree was written by "
            "hand. Add them with dt.refit(tree, data)."
        )
    return flat


def row_weight(flat: Flat) -> float:
    """The weight that C4.5's rules count as one row: 1, or the mean weight if that is less."""
    rows, weight = flat.stats[0, ROWS], flat.stats[0, WEIGHT]
    return float(weight / rows) if 0 < weight < rows else 1.0


def ineffective(tree: Tree, *, tolerance: float = 1e-3) -> Tree:
    """Collapse each subtree whose training risk is not below its root's by more than `tolerance`.

    C4.5 does this to every tree, pruned or not. Where the mean weight of a row is below 1, the
    tolerance is in units of that mean.

    >>> grown = dt.grow(penguins, dt.gini_gain, max_depth=3, min_leaf=20)
    >>> len(dt.leaves(dt.prune.ineffective(grown)))
    3
    """
    flat = with_statistics(tree)
    risk = flat.stats[:, RISK]
    in_leaves = flat.summed_upwards(risk * (flat.branches == 0))
    return collapsed(tree, in_leaves >= risk - tolerance * row_weight(flat))

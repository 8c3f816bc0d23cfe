"""The best subtree of a given size."""

import numpy as np

from dtree_fp._engine import WEIGHT, collapsed, leaves_within
from dtree_fp._support import check_whole
from dtree_fp.prune.complexity import Risk, node_risks
from dtree_fp.prune.folding import with_statistics
from dtree_fp.tree.nodes import Tree


def to_size(tree: Tree, max_leaves: int, *, risk: Risk = None) -> Tree:
    """The subtree of least risk that has at most `max_leaves` leaves; of several, the smallest.

    It finds the sizes that `cost_complexity` skips, too. `risk` is as it is there.

    >>> len(dt.leaves(dt.prune.to_size(dt.grow(penguins, dt.gini_gain), 5)))
    5
    """
    check_whole("max_leaves", max_leaves, 1)
    flat = with_statistics(tree)
    risks = np.array(node_risks(flat, risk))
    noise = 1e-13 * abs(risks[0])
    if flat.schema.classes and not flat.schema.loss:  # errors are a difference of two weights
        noise += 1e-13 * flat.stats[0, WEIGHT]
    return collapsed(tree, leaves_within(flat, risks, noise, min(int(max_leaves), len(risks))))

"""Hierarchical shrinkage (Agarwal, Tan, Ronen, Singh and Yu, 2022)."""

import math
from numbers import Real

import numpy as np

from dtree_fp._engine import ROWS, Flat, summed_downwards, with_answers
from dtree_fp._support import Array
from dtree_fp.prune.folding import with_statistics
from dtree_fp.tree.nodes import Tree
from dtree_fp.tree.routing import best_class


def check_strength(strength: object) -> None:
    if not (isinstance(strength, Real) and 0 <= float(strength) < math.inf):
        raise ValueError(f"strength must be a number of rows, at least 0, not {strength!r}.")


def shrunk_answers(flat: Flat, strength: float) -> tuple[Array, Array | None]:
    """Each node's answer and, for classes, its probabilities. The strength is above 0."""
    own = flat.class_shares if flat.schema.classes else flat.answer
    own, rows = own.reshape(len(own), -1), flat.stats[flat.parent, ROWS]
    steps = (own - own[flat.parent]) * (rows / (rows + strength))[:, None]
    steps[0] = own[0]
    shrunk = summed_downwards(flat, steps)
    if not flat.schema.classes:
        return shrunk.reshape(flat.answer.shape), None
    shrunk = np.maximum(shrunk, 0)  # of rounding
    shrunk /= shrunk.sum(axis=1, keepdims=True)
    return best_class(shrunk, flat.schema.loss), shrunk


def shrink(tree: Tree, strength: float) -> Tree:
    """Pull each node's probabilities, or its number, towards those of its ancestors.

    Each step from parent to child is divided by `1 + strength / parent's rows`. A node's label
    follows its new probabilities. The splits and the training statistics stay as they are.

    >>> stump = dt.id3(melons, max_depth=1)
    >>> dt.predict_proba(dt.shrink(stump, 17), {"纹理": ["模糊"]}).round(3)
    array([[0.235, 0.765]])
    """
    check_strength(strength)
    flat = with_statistics(tree)
    if not strength or not flat.branches[0]:
        return tree
    if flat.models is not None:
        raise ValueError(
            "shrink works on probabilities and numbers, and this tree has leaf models."
        )
    return with_answers(tree, *shrunk_answers(flat, strength))

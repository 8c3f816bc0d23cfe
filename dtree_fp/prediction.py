"""A tree's answers for new rows."""

from typing import Any

import numpy as np

from dtree_fp._engine import Flat, flat_of, walk_of
from dtree_fp._support import Array
from dtree_fp.tree.nodes import Tree, check_tree
from dtree_fp.tree.routing import best_class, cells_for, landings, mixed_answer


def predict(tree: Tree, rows: Any) -> Array:
    """Each row's label or number.

    `rows` is a Dataset or any table that `dataset` takes, read by column name; or a 2-D array
    with all the features in their order.

    >>> dt.predict(dt.id3(melons), melons[7:9])
    array(['是', '否'], dtype=object)
    """
    flat = flat_of(check_tree(tree))
    answers = flat_answers(flat, rows)
    return flat.labels.take(answers) if flat.schema.classes else answers


def flat_answers(flat: Flat, rows: Any) -> Array:
    """Predictions, with a class's index in place of its label."""
    walk = walk_of(flat, rows)
    stops, shared = walk.stops()
    answers = walk.answers(stops)
    if shared and flat.schema.classes:
        for some, shares in walk.mixed(stops):
            answers[some] = best_class(shares, flat.schema.loss)
    elif shared:
        for some, means in walk.mixed(stops):
            answers[some] = means if answers.ndim > 1 else means[:, 0]
    return answers


def predict_proba(tree: Tree, rows: Any) -> Array:
    """Each row's class probabilities, with columns in the order of `classes(tree)`.

    >>> dt.predict_proba(dt.id3(melons, max_depth=1), {"纹理": ["稍糊"]})
    array([[0.2, 0.8]])
    """
    flat = flat_of(check_tree(tree))
    if not flat.schema.classes:
        raise ValueError("This tree predicts numbers, so it has no probabilities. Use dt.predict.")
    walk = walk_of(flat, rows)
    stops, shared = walk.stops()
    shares: Array = flat.shares_at(stops)
    for some, mixture in walk.mixed(stops) if shared else ():
        shares[some] = mixture
    return shares


def predict_one(tree: Tree, row: Any) -> Any:
    """The answer for one row. It needs only the features on its path, with None for missing.

    `row` is one of whatever `predict` takes: a mapping, a Record, an attrs instance, a dataclass,
    a named tuple, a pandas Series, a frame of one row, or a list or array in feature order.

    >>> dt.predict_one(dt.id3(melons), {"纹理": "模糊"})
    '否'
    """
    cells = cells_for(check_tree(tree), row)
    return mixed_answer(tree, landings(tree, cells), cells)


def apply(tree: Tree, rows: Any) -> Array:
    """Each row's leaf, as an index into `leaves(tree)`.

    A row that is shared between branches gets the leaf with its largest share. One that an inner
    node answers, as with an unseen category, gets -1.

    >>> dt.apply(dt.id3(melons, max_depth=1), {"纹理": ["稍糊", "清晰", "new"]})
    array([ 1,  0, -1])
    """
    flat = flat_of(check_tree(tree))
    walk = walk_of(flat, rows)
    stops, shared = walk.stops()
    for row, node, share in list(walk.landings(stops)) if shared else ():
        order = np.lexsort((-share, row))
        best = order[np.flatnonzero(np.diff(row[order], prepend=-1))]
        stops[row[best]] = node[best]
    leaves = flat.preorder[flat.branches[flat.preorder] == 0]
    index = np.full(len(flat.branches), -1)
    index[leaves] = np.arange(len(leaves))
    return index[stops]

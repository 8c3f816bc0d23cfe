"""Overruling one split, and growing the tree again below it."""

from collections.abc import Callable, Iterable
from typing import Any

import attrs

from dtree_fp.builders.build import build
from dtree_fp.builders.class_costs import weighted_as_trained
from dtree_fp.builders.inspection import rows_at
from dtree_fp.builders.options import MissingPolicy
from dtree_fp.builders.partition import partition
from dtree_fp.builders.refit import refit
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.targets import labelled_rows
from dtree_fp.scores.statistic import class_weights, moments
from dtree_fp.tree.edits import replace_at, trail
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree, subtrees
from dtree_fp.tree.protocols import Split
from dtree_fp.tree.splits import policy_shown
from dtree_fp.tree.walks import unreached_leaf
from dtree_fp.tree.whole_schema import schema_of


def force_split(
    tree: Tree,
    path: Iterable[int],
    split: Split,
    data: Any,
    grow: Callable[[Dataset], Tree],
    *,
    missing: MissingPolicy | None = None,
) -> Tree:
    """The tree with `split` at a path, and under each branch what `grow` makes of its rows.

    `data` is the whole tree's training data, and `grow` gets its rows with the tree's class weights
    in them. `missing` is the new node's policy, as in `dt.grow`; left out, it is the one
    that the tree was grown with.

    >>> by_touch = dt.Multiway("触感", ["硬滑", "软粘"])
    >>> tree = dt.force_split(dt.id3(melons), (), by_touch, melons, dt.id3)
    >>> tree.split.feature, [child.stats.rows for child in tree.children]
    ('触感', [12.0, 5.0])
    """
    steps = tuple(index for _, index in trail(tree, path)[0])
    schema = schema_of(tree)
    rows = rows_at(tree, weighted_as_trained(schema, labelled_rows(schema, data)), steps)
    if not len(rows):
        raise ValueError(f"No row of the data reaches {steps}. Give the tree's training data.")
    routes = (part.missing for part in subtrees(tree) if isinstance(part, Node))
    stump = build(
        rows,
        lambda _: split,
        max_depth=1,
        missing=missing or schema.missing or policy_shown(routes) or "learn",
        statistic=class_weights if schema.classes else moments,
    )
    if isinstance(stump, Leaf):
        raise ValueError(f"{split} sends every row at {steps} the same way. Choose another split.")
    parts = partition(rows, stump.split, missing=stump.missing)
    own = check_tree(grow(rows))  # only `grow` knows its statistic and its costs
    node = Node(
        stump.split,
        [check_tree(grow(part)) if len(part) else unreached_leaf(own) for part in parts],
        missing=stump.missing,
        value=own.value,
        stats=own.stats,
        schema=own.schema,
        probabilities=own.probabilities,
    )
    if schema.loss and own.schema and not own.schema.loss and own.schema.classes == schema.classes:
        # `grow` was not told of the tree's loss, which must still decide the labels.
        costly = attrs.evolve(node, schema=attrs.evolve(own.schema, loss=schema.loss))
        return replace_at(tree, steps, refit(costly, rows))
    return replace_at(tree, steps, node)

"""`grow`: the fast builder, for any score."""

from __future__ import annotations  # so that help() shows the short names of the types

from collections.abc import Sequence

from dtree_fp._engine import GrowthRules, grow_flat, grown_tree
from dtree_fp.builders.class_costs import ClassWeight, LossLike, loss_matrix, weighted
from dtree_fp.builders.options import Categories, MissingPolicy, Ties
from dtree_fp.records.dataset import as_dataset
from dtree_fp.records.record import Record
from dtree_fp.scores.selection import Criterion
from dtree_fp.tree.nodes import Tree


def grow(
    data: Sequence[Record],
    score: Criterion,
    *,
    max_depth: int | None = None,
    min_split: int = 2,
    min_leaf: int = 1,
    min_gain: float | None = None,
    max_leaves: int | None = None,
    categories: Categories = "subsets",
    missing: MissingPolicy = "learn",
    class_weight: ClassWeight = None,
    loss: LossLike = None,
    max_features: int | None = None,
    ties: Ties = "first",
    seed: int = 0,
    threads: int | None = None,
) -> Tree:
    """Grow a tree that takes, at each node, the split with the highest score.

    max_depth     The most splits on a path.
    min_split     The rows that a node needs in order to split.
    min_leaf      The rows that each branch needs.
    min_gain      The score that a split needs. With None, any split that is not vetoed will do.
    max_leaves    Take the best splits first, by score times node weight, up to this many leaves.
    categories    "subsets", "multiway", "one_vs_rest", or "by_mean" for the subsets that are
                  prefixes of the levels in order of their mean.
    missing       "learn" tries missing rows on either side, "fractional" shares them among the
                  branches, and "surrogate" follows splits on other features.
    class_weight  A factor for each class's rows, or "balanced".
    loss          The cost of each `(true, predicted)`, for labels and for pruning.
    max_features  Search only this many features at each node, drawn with `seed`.
    ties          Between features: the "first" column, or a "random" one, drawn with `seed`.
    threads       By default, the cores available. It never changes the result.

    >>> dt.to_dict(dt.grow(penguins, dt.gini_gain, max_depth=1))
    {'flipper_length_mm': {'<= 206.5': 'Adelie', '> 206.5': 'Gentoo'}}
    """
    rules = GrowthRules(
        score,
        max_depth=max_depth,
        min_split=min_split,
        min_leaf=min_leaf,
        min_gain=min_gain,
        max_leaves=max_leaves,
        categories=categories,
        missing=missing,
        max_features=max_features,
        ties=ties,
        seed=seed,
        threads=threads,
    )
    rows = weighted(as_dataset(data), class_weight)
    return grown_tree(grow_flat(rows, rules, loss_matrix(rows, loss, rules.score.statistic)))

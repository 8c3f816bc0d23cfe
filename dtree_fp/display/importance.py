"""How much each feature's splits reduce impurity."""

from collections.abc import Callable

import numpy as np

from dtree_fp._support import Array
from dtree_fp.tree.nodes import Node, Stats, Tree, check_tree, subtrees
from dtree_fp.tree.routing import class_shares, schema_of

_BATCH = 4096


def importances(
    tree: Tree, *, impurity: Callable[[Array], Array] | None = None
) -> dict[str, float]:
    """Each feature's share of the decrease in impurity, in column order; all 0 if there is none.

    A tree does not remember its criterion. For classes the measure is Gini's, or `impurity`, a
    function of `p[class, node]` as `decrease` takes. For numbers it is the nodes' risk, which is
    the squared error unless the statistic has its own. Splits written by hand count for nothing.

    >>> shares = dt.importances(dt.id3(melons))
    >>> max(shares, key=shares.get), round(shares["纹理"], 3), shares["敲声"]
    ('纹理', 0.444, 0.0)
    """
    schema = schema_of(check_tree(tree))
    if impurity and not schema.classes:
        raise ValueError("impurity= is a function of class shares, but the tree predicts numbers.")
    grown = [(part, part.stats) for part in subtrees(tree) if part.stats]
    if tree.children and not grown:
        raise ValueError("Importances need training statistics, which only a grown tree has.")
    cost: dict[int, float] = {}  # by identity: a subtree costs the same wherever it stands
    for start in range(0, len(grown), _BATCH):
        batch = grown[start : start + _BATCH]
        cost.update(zip((id(part) for part, _ in batch), _costs(batch, schema.classes, impurity)))
    gains = dict.fromkeys((column.name for column in schema.features), 0.0)
    for part, _ in grown:
        if isinstance(part, Node) and all(child.stats for child in part.children):
            gain = cost[id(part)] - sum(cost[id(child)] for child in part.children)
            # A split that gains nothing must not be blown up from rounding noise to 100%.
            gains[part.split.feature] += gain if gain > 1e-12 * abs(cost[id(part)]) else 0.0
    total = sum(gains.values()) or 1.0
    return {name: gain / total for name, gain in gains.items()}


def _costs(
    parts: list[tuple[Tree, Stats]],
    labels: tuple[object, ...],
    impurity: Callable[[Array], Array] | None,
) -> list[float]:
    if not labels:
        return [stats.risk for _, stats in parts]
    shares = np.array([class_shares(part, labels) for part, _ in parts]).T
    measured = np.asarray(impurity(shares) if impurity else (shares * (1 - shares)).sum(axis=0))
    if measured.shape != (len(parts),) or not np.isfinite(measured).all():
        raise ValueError(
            "impurity must give one finite number for each node. Sum with axis=0, and use "
            "dt.xlogx for p log p."
        )
    return [stats.weight * each for (_, stats), each in zip(parts, measured.tolist())]

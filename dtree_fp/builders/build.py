"""The definition of growth, as a pure recursion over datasets. `grow` is its fast equal."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtree_fp._engine import (
    MISSING_POLICIES,
    Divider,
    Part,
    Rows,
    Terms,
    describe_groups,
    stand_ins_for,
    tree_schema,
)
from dtree_fp._support import check_choice, check_whole
from dtree_fp.builders.class_costs import ClassWeight, LossLike, loss_matrix
from dtree_fp.builders.grow import grow
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.scores.selection import Criterion, as_criterion
from dtree_fp.scores.statistic import Statistic, class_weights, moments
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree
from dtree_fp.tree.splits import Missing, Multiway, Shares, Split, Surrogates
from dtree_fp.tree.walks import unfold


class _Advice(NamedTuple):
    missing: Missing


class _Search(NamedTuple):
    statistic: Statistic
    loss: LossLike
    class_weight: ClassWeight


# While `build` chooses its root, `best_split` lists its searches here: a None can carry no advice.
# It only writes, so its own result never depends on this.
_searches: ContextVar[list[_Search] | None] = ContextVar("searches", default=None)


def best_split(data: Sequence[Record], score: Criterion, **options: Any) -> Split | None:
    """The split that `grow` would put at the root, or None for a leaf.

    Options are `grow`'s, less those that limit a whole tree.

    >>> dt.best_split(penguins, dt.gini_gain)
    Threshold(feature='flipper_length_mm', at=206.5)
    """
    if any(options.pop(name, None) is not None for name in ("max_depth", "max_leaves")):
        raise TypeError("best_split sees only one node. Give max_depth to dt.build instead.")
    criterion, searches = as_criterion(score), _searches.get()
    if searches is not None:
        searches.append(
            _Search(criterion.statistic, options.get("loss"), options.get("class_weight"))
        )
    stump = grow(data, criterion, max_depth=1, **options)
    return (
        None
        if isinstance(stump, Leaf)
        else attrs.evolve(stump.split, advice=_Advice(stump.missing))
    )


def _root_choice(
    rows: Dataset, choose: Callable[[Dataset], Split | None]
) -> tuple[Split | None, _Search | None]:
    searches: list[_Search] = []
    token = _searches.set(searches)
    try:
        split = choose(rows)
    finally:
        _searches.reset(token)
    if any(search.class_weight is not None for search in searches):
        raise ValueError(
            "class_weight belongs to a whole tree, not to each of its splits. "
            "Give build rows that have those weights: data.with_weights(...)."
        )
    return split, searches[0] if searches else None


def _divided(data: Dataset, split: Split, missing: Missing | str) -> tuple[list[Dataset], Missing]:
    if not isinstance(split, Split):
        raise TypeError(f"Expected a Threshold, Subset or Multiway, not {split!r:.80}.")
    if isinstance(missing, str):
        check_choice("missing", missing, MISSING_POLICIES)
    divide = partial(Divider(data).divide, split, part=Part.whole(data))
    parts, route = divide(missing)
    surrogate = missing == "surrogate" and not isinstance(split, Multiway)
    if surrogate and isinstance(route, int) and (stand_ins := stand_ins_for(data, split)):
        parts, route = divide(Surrogates(stand_ins, route))
    return [part.of(data) for part in parts], route


def partition(
    data: Sequence[Record], split: Split, *, missing: Missing | str = None
) -> tuple[Dataset, ...]:
    """The rows of each branch.

    `missing` is a node's `missing`, or "fractional" or "surrogate". Left out, rows with no branch
    go where `best_split` chose, or else to the heaviest branch. Rows with a category that a
    multiway split does not list are in no part.

    >>> [len(part) for part in dt.partition(melons, dt.Multiway("触感", ["硬滑", "软粘"]))]
    [12, 5]
    """
    if missing is None:
        advice = getattr(split, "advice", None)
        missing = "learn" if advice is None or advice.missing is None else advice.missing
    return tuple(_divided(as_dataset(data), split, missing)[0])


def build(
    data: Sequence[Record],
    choose: Callable[[Dataset], Split | None],
    *,
    max_depth: int | None = None,
    missing: str | None = None,
    statistic: Statistic | None = None,
    answer: Callable[[Dataset], tuple[Any, float]] | None = None,
) -> Tree:
    """Unfold a tree: `choose` gives each node's split from its rows, or None for a leaf.

    A split that leaves all rows on one side makes a leaf. `missing` and `statistic` default to
    those of the `best_split` that made a split; otherwise missing rows join the heaviest branch,
    and the target decides between classes and means. `answer` gives a node's `(value, risk)` from
    its rows, for what sums cannot express, such as a median.

    >>> by_gini = dt.build(melons, lambda rows: dt.best_split(rows, dt.gini_gain))
    >>> by_gini == dt.grow(melons, dt.gini_gain)
    True
    """
    if max_depth is not None:
        check_whole("max_depth", max_depth, 0)
    rows = as_dataset(data)
    rows = rows.take(Rows.of(rows).row)
    first, search = _root_choice(rows, choose)
    if statistic is None:
        target = rows.schema.target
        labelled = target.kind == "category" if answer else target.is_coded
        statistic = search.statistic if search else class_weights if labelled else moments
    loss = loss_matrix(rows, search.loss if search else None, statistic)
    schema = tree_schema(rows.schema, Terms.of(statistic, rows).layout, loss)

    def own_fields(part: Dataset) -> dict[str, Any]:
        terms, every = Terms.of(statistic, part), Rows.of(part)
        ((value, stats),) = describe_groups(
            terms, every, np.zeros(1, np.int64), np.full(1, len(part)), schema
        )
        if answer:
            value, risk = answer(part)
            stats = Stats(stats.rows, stats.weight, risk, stats.sums)
        return {"value": value, "stats": stats, "schema": schema}

    def step(seed: tuple[Dataset, int]) -> Any:
        part, depth = seed
        split = None if depth == max_depth else choose(part) if depth else first
        if split is None:
            return Leaf(**own_fields(part))
        advice = getattr(split, "advice", None)
        children, route = _divided(part, split, missing or (advice.missing if advice else "learn"))
        filled = [index for index, child in enumerate(children) if len(child)]
        if len(filled) < 2:
            return Leaf(**own_fields(part))
        if isinstance(split, Multiway) and len(filled) < len(children):
            split, route = _without_empty_branches(split, route, filled)
        node = partial(Node, split, missing=route, **own_fields(part))
        return node, [(children[index], depth + 1) for index in filled]

    return unfold((rows, 0), step)


def _without_empty_branches(
    split: Multiway, route: Missing, filled: list[int]
) -> tuple[Multiway, Missing]:
    if isinstance(route, Shares):
        route = Shares([route.shares[index] for index in filled])
    elif isinstance(route, int):
        route = filled.index(route) if route in filled else None
    return Multiway(split.feature, [split.values[index] for index in filled]), route

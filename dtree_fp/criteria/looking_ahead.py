"""Lookahead: judging a split by what can follow it, which needs the rows themselves."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np

import dtree_fp as dt


def _offers(
    rows: dt.Dataset, score: dt.Score, tries: int, options: dict[str, Any]
) -> Iterator[tuple[float, dt.Split]]:
    """Each feature's best split, and `tries` more at even steps along its cuts."""
    for feature in dt.score_features(rows, score, **options):
        cuts = dt.score_cuts(rows, score, feature, **options)
        spread = np.arange(1, tries + 1) * len(cuts.splits) // (tries + 1)
        for i in sorted({int(np.argmax(cuts.scores)), *spread.tolist()}):
            if cuts.scores[i] > -np.inf:
                yield cuts.scores[i], cuts.splits[i]


def _choose(
    score: dt.Score, tries: int, options: dict[str, Any], rows: dt.Dataset
) -> dt.Split | None:
    def next_gain(part: dt.Dataset) -> float:
        gains = [found.score for found in dt.score_features(part, score, **options).values()]
        return float(max(gains, default=0) * part.weights.sum() / rows.weights.sum())

    offers = list(_offers(rows, score, tries, options))
    if not offers:
        return None
    totals = np.array(
        [
            gain + sum(map(next_gain, dt.partition(rows, split, missing="fractional")))
            for gain, split in offers
        ]
    )
    # Two splits gain as much in either order; the one that gains more at once goes first.
    tied = np.flatnonzero(totals >= totals.max() - 1e-10 * abs(totals.max()))
    return max((offers[i] for i in tied), key=lambda offer: offer[0])[1]


def lookahead(
    data: Sequence[dt.Record],
    score: dt.Score = dt.gini_gain,
    *,
    tries: int = 7,
    max_depth: int | None = None,
    min_split: int = 2,
    min_leaf: int = 1,
    categories: str = "subsets",
) -> dt.Tree:
    """A tree whose splits maximise their own score plus the best that their branches can add.

    It tries each feature's best cut and `tries` others, with a search of the branches for each,
    so it is slow. The last level before `max_depth` is greedy. Missing rows are shared.

    >>> rows = {"hint": [0, 0, 1, 1, 0, 1, 0, 0], "a": [0, 1, 0, 1] * 2, "b": [0, 1, 1, 0] * 2}
    >>> xor = dt.dataset(rows | {"y": list("nnyy" * 2)}, target="y")
    >>> dt.depth(dt.grow(xor, dt.gini_gain)), dt.depth(dt.criteria.lookahead(xor))
    (3, 2)
    """
    if not isinstance(tries, int) or tries < 0:
        raise ValueError(f"tries must be a whole number of at least 0, not {tries!r}.")
    score = score if isinstance(score, dt.Score) else dt.score(score)
    options: dict[str, Any] = {
        "min_split": min_split, "min_leaf": min_leaf, "categories": categories,
        "missing": "fractional",
    }  # fmt: skip
    if max_depth in (0, 1):
        return dt.grow(data, score, max_depth=max_depth, **options)
    build = partial(dt.build, missing="fractional", statistic=score.statistic)
    choose = partial(_choose, score, tries, options)
    if max_depth is None:
        return build(data, choose)

    def finished(tree: dt.Tree, rows: Sequence[dt.Record]) -> dt.Tree:
        """With one more level, which is greedy because nothing can follow it."""
        if isinstance(tree, dt.Leaf):
            return dt.grow(rows, score, max_depth=1, **options)
        parts = dt.partition(rows, tree.split, missing=tree.missing)
        return attrs.evolve(tree, children=tuple(map(finished, tree.children, parts)))

    return finished(build(data, choose, max_depth=max_depth - (max_depth > 0)), data)

"""Lookahead: judging a split by what can follow it, which needs the rows themselves."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

import dtree_fp as dt


def _way_to(place: dt.Place) -> dt.Tree:
    """A tree that leads to a place, and sends all missing rows along, so none is shared again."""
    tree: dt.Tree = dt.Leaf(0)
    for split, branch in zip(reversed(place.splits), reversed(place.branches)):
        children = [tree if other == branch else dt.Leaf(0) for other in range(split.branches)]
        tree = dt.Node(split, children, missing=branch)
    return tree


def _offers(
    rows: dt.Dataset, place: dt.Place, score: dt.Score, tries: int, options: dict[str, Any]
) -> Iterator[tuple[float, dt.Split]]:
    """Each feature's best split, and `tries` more at even steps along its cuts."""
    here: dict[str, Any] = {"tree": _way_to(place), "path": place.branches, **options}
    for feature in dt.score_features(rows, score, **here):
        cuts = dt.score_cuts(rows, score, feature, **here)
        spread = np.arange(1, tries + 1) * len(cuts.splits) // (tries + 1)
        for i in sorted({int(np.argmax(cuts.scores)), *spread.tolist()}):
            if cuts.scores[i] > -np.inf:
                yield cuts.scores[i], cuts.splits[i]


def _choose(
    score: dt.Score,
    tries: int,
    max_depth: int | None,
    options: dict[str, Any],
    rows: dt.Dataset,
    place: dt.Place,
) -> dt.Split | dt.Choice | None:
    greedy = dt.greedy(score, **options)
    if place.depth + 1 == max_depth:  # nothing can follow
        return greedy(rows, place)

    def gain_below(split: dt.Split) -> float:
        total = 0.0
        for branch, part in enumerate(dt.partition(rows, split, missing="fractional")):
            best = greedy(part, place.below(split, branch))
            if best and best.score:
                total += best.score * part.weights.sum()
        return float(total / rows.weights.sum())

    offers = list(_offers(rows, place, score, tries, options))
    if not offers:
        return None
    totals = np.array([gain + gain_below(split) for gain, split in offers])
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
    categories: Literal["subsets", "multiway", "one_vs_rest", "by_mean"] = "subsets",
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
        "min_split": min_split,
        "min_leaf": min_leaf,
        "categories": categories,
        "missing": "fractional",
    }
    choose = partial(_choose, score, tries, max_depth, options)
    chooser = dt.Chooser(choose, statistic=score.statistic)
    return dt.build(data, chooser, max_depth=max_depth, missing="fractional")

"""`oblique`: a chooser that may also split on a weighted sum of features."""

from typing import Unpack

import attrs
import numpy as np

from dtree_fp._engine import Ancestry, GrowthRules, root_split, with_weight
from dtree_fp._support import Array, check_whole
from dtree_fp.builders.choosers import Choice, Chooser, Place, greedy
from dtree_fp.builders.design_matrix import MOST_TERMS
from dtree_fp.builders.directions import Direction, directions
from dtree_fp.builders.nameless_sums import for_sums
from dtree_fp.builders.options import SplitOptions, rules_from
from dtree_fp.builders.short_numbers import shortest_between
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import Column
from dtree_fp.scores.selection import Criterion
from dtree_fp.tree.linear import Oblique
from dtree_fp.tree.splits import Threshold

_FEWEST_ROWS = 10  # among fewer, some hyperplane fits by chance
_MARGIN = 0.02  # of the plain split's score, which an oblique one must add to be worth reading


def _short_threshold(sums: Array, at: float) -> float:
    """A short number well inside the gap around `at`, where no rounding of a sum can cross it."""
    below, above = float(sums[sums <= at].max()), float(sums[sums > at].min(initial=np.inf))
    quarter = (above - below) / 4
    return shortest_between(below + quarter, above - quarter) if quarter < np.inf else np.nan


def _best_of(
    found: list[Direction], rows: Dataset, rules: GrowthRules, place: Place, to_beat: float
) -> Choice | None:
    """One search over all the directions, each as a feature of its own."""
    by_name = {direction.name: direction for direction in found}
    schema = attrs.evolve(
        rows.schema,
        features=tuple(map(Column, by_name)),
        extra=rows.schema.extra + rows.schema.features,  # for a statistic that reads them
    )
    sums = [direction.sums for direction in by_name.values()]
    projected = Dataset.from_columns(
        schema, sums, rows.targets, rows.weights, rows.extras + rows.features, rows.shares
    )
    # Stand-ins must be real features, so they are left to `build`. The search is the same.
    has_surrogates = rules.missing == "surrogate"
    missing = "fractional" if has_surrogates else rules.missing
    rules = attrs.evolve(
        rules, criterion=for_sums(rules.criterion), missing=missing, max_features=None
    )
    best = root_split(projected, rules, Ancestry(place.branches))
    if best is None or best.score <= to_beat:
        return None
    assert isinstance(best.split, Threshold) and isinstance(best.split.at, float)
    direction = by_name[best.split.feature]
    at = _short_threshold(direction.sums, best.split.at)
    if np.isnan(at):  # only gaps or infinities lie on one side
        return None
    split = Oblique(direction.coefficients, at, fill=direction.fill)
    return Choice(split, "surrogate" if has_surrogates else best.missing, best.score)


def _offered(rows: Dataset, rules: GrowthRules, place: Place) -> list[str]:
    """The features that a node's sums may use."""
    names = [column.name for column in rows.schema.features]
    if rules.max_features is None:
        return names
    draw = np.random.default_rng([rules.seed, place.depth, *place.branches])
    return [names[index] for index in draw.permutation(len(names))[: rules.max_features]]


@attrs.frozen
class _PlainOrOblique:
    plain: Chooser
    rules: GrowthRules
    max_terms: int

    def __call__(self, rows: Dataset, place: Place) -> Choice | None:
        plain, rules = self.plain(rows, place), self.rules
        rows = with_weight(rows)
        if len(rows) < max(_FEWEST_ROWS, rules.fewest_to_split) or self.max_terms < 2:
            return plain
        features, fills_gaps = _offered(rows, rules, place), rules.missing == "learn"
        found = directions(rows, features, rules.score.statistic, self.max_terms, fills_gaps)
        rival = -np.inf if plain is None or plain.score is None else plain.score
        to_beat = rival * (1 + _MARGIN * np.sign(rival))
        return (_best_of(found, rows, rules, place, to_beat) if found else None) or plain


def oblique(
    score: Criterion, *, max_terms: int | None = None, **options: Unpack[SplitOptions]
) -> Chooser:
    """The chooser that takes the better of the best plain split and the best `Oblique` one.

    A term is a number or one level of a category, and a sum has at most `max_terms` of them. Its
    score must be 2% above the plain split's. The other options are those of `greedy`. With
    `missing="learn"`, a gap in a sum counts as the term's mean in the node.

    >>> a, b = np.indices((20, 20)).reshape(2, -1)
    >>> data = dt.dataset({"a": a, "b": b, "wins": a > b})
    >>> dt.build(data, dt.oblique(dt.gini_gain)).split.describe(0)
    'a - b <= 0.5'
    """
    rules = rules_from("oblique", score, options, SplitOptions)
    if max_terms is not None:
        check_whole("max_terms", max_terms, 1)
    plain = greedy(score, **options)
    return attrs.evolve(plain, function=_PlainOrOblique(plain, rules, max_terms or MOST_TERMS))

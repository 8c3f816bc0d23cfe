"""What `build` asks at each node, and what it can be told."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack, cast

import attrs

from dtree_fp._engine import Ancestry, GrowthRules, root_split
from dtree_fp.builders.class_costs import ClassWeight, LossLike, frozen_costs, weighted
from dtree_fp.builders.options import MissingPolicy, SplitOptions, rules_from
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.scores.selection import Criterion
from dtree_fp.scores.statistic import Statistic
from dtree_fp.tree.protocols import Split
from dtree_fp.tree.splits import Missing, PlainSplit


@attrs.frozen
class Place:
    """Where a node stands: the `splits` above it, from the root down, and the `branches` taken.

    >>> dt.Place().below(dt.Threshold("age", 17), 1).depth
    1
    """

    splits: tuple[Split, ...] = ()
    branches: tuple[int, ...] = ()

    @property
    def depth(self) -> int:
        return len(self.branches)

    @property
    def used(self) -> frozenset[str]:
        """The features that were tested on the way here."""
        return frozenset([name for split in self.splits for name in split.features])

    def below(self, split: Split, branch: int) -> "Place":
        return Place((*self.splits, split), (*self.branches, branch))


@attrs.frozen
class Choice:
    """A split, with its route for rows that it has no answer for, and its score.

    `missing` is a node's `missing`, or the name of a policy; None leaves it to `build`. The
    score is per unit of the node's weight, and lets `build` take the best splits first.

    >>> dt.greedy(dt.gini_gain)(penguins)
    Choice(split=Threshold(feature='flipper_length_mm', at=206.5), missing=0, score=0.32...)
    """

    split: PlainSplit | Any  # any Split, typed so that a plain one's `feature` can be read
    missing: Missing | MissingPolicy = None
    score: float | None = None


ROOT = Place()


@attrs.frozen
class Chooser:
    """A function of a node's rows and its `Place`, which gives a split, a `Choice` or None.

    It also carries what belongs to the whole tree: the `statistic` that the nodes keep, the
    `loss` and the `class_weight`, as in `grow`; and the `missing` policy, in place of `build`'s.

    >>> def alternate(rows, place):
    ...     feature = ["bill_length_mm", "flipper_length_mm"][place.depth % 2]
    ...     return dt.best_split(rows.select(feature), dt.gini_gain)
    >>> dt.build(penguins, dt.Chooser(alternate), max_depth=2).children[1].split.feature
    'flipper_length_mm'
    """

    function: Callable[[Dataset, Place], Split | Choice | None] = attrs.field(
        validator=attrs.validators.is_callable()
    )
    statistic: Statistic | None = attrs.field(default=None, kw_only=True)
    loss: LossLike = attrs.field(default=None, kw_only=True, converter=frozen_costs)
    class_weight: ClassWeight = attrs.field(default=None, kw_only=True, converter=frozen_costs)
    missing: MissingPolicy | None = attrs.field(default=None, kw_only=True)

    def __call__(self, rows: Sequence[Record], place: Place = ROOT) -> Choice | None:
        """The function's answer for some rows, as a `Choice` or None."""
        answer = self.function(weighted(as_dataset(rows), self.class_weight), place)
        return answer if answer is None or isinstance(answer, Choice) else Choice(answer)


@attrs.frozen
class _Greedy:
    rules: GrowthRules

    def __call__(self, rows: Dataset, place: Place) -> Choice | None:
        found = root_split(rows, self.rules, Ancestry(place.branches, place.used))
        return found and Choice(*found)


def _greedy(caller: str, score: Criterion, options: SplitOptions) -> Chooser:
    rules = rules_from(caller, score, options, SplitOptions)
    costs = {name: options.get(name) for name in ("loss", "class_weight")}
    return Chooser(
        _Greedy(rules),
        statistic=rules.score.statistic,
        missing=cast(MissingPolicy, rules.missing),
        **costs,
    )


def greedy(score: Criterion, **options: Unpack[SplitOptions]) -> Chooser:
    """The chooser that takes the split with the highest score, so that `build` equals `grow`.

    The options are those of `grow`, less `max_depth` and `max_leaves`, which go to `build`.

    >>> choose = dt.greedy(dt.gini_gain, min_leaf=5)
    >>> built = dt.build(penguins, choose, max_depth=3)
    >>> built == dt.grow(penguins, dt.gini_gain, min_leaf=5, max_depth=3)
    True
    """
    return _greedy("greedy", score, options)


def best_split(
    data: Sequence[Record], score: Criterion, **options: Unpack[SplitOptions]
) -> PlainSplit | None:
    """The split that `grow` would put at the root, or None for a leaf. Options are `greedy`'s.

    >>> dt.best_split(penguins, dt.gini_gain)
    Threshold(feature='flipper_length_mm', at=206.5)
    """
    choice = _greedy("best_split", score, options)(data)
    return choice.split if choice else None

"""Splits as arrays: first on a level's entries, then on values, then as objects."""

from collections.abc import Callable, Sequence
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from dtree_fp._engine.entries import MISSING_RANK, POSITION, known_end, run_end
from dtree_fp._engine.frontier import Frontier
from dtree_fp._engine.jit import kernel
from dtree_fp._support import Array, make_many
from dtree_fp.records.schema import Column
from dtree_fp.tree.splits import Multiway, Split, Subset, Threshold
from dtree_fp.tree.thresholds import midpoints

_NO_INTS = np.empty(0, np.int64)

# The values on either side of cuts, from their features, `low` and `high`.
Neighbours = Callable[[Array, Array, Array], tuple[Array, Array]]


class ValueTests(NamedTuple):
    """`x <= at`, or where `at` is NaN a look-up in ascending `codes`, `listed[test]` of them."""

    feature: Array
    at: Array
    flipped: Array
    listed: Array
    codes: Array
    sides: Array


class Tests(NamedTuple):
    """As `ValueTests`, but a cut is a place in its node's entries, between `low` and `high`."""

    node: Array
    feature: Array
    cut: Array
    low: Array
    high: Array
    flipped: Array
    listed: Array
    codes: Array
    sides: Array

    @classmethod
    def of_cuts(
        cls, frontier: Frontier, jobs: Array, keys: Array, learn: bool
    ) -> tuple["Tests", Array]:
        """Tests from keys of cuts, and the branch that each gave to missing rows, or -1."""
        fields = np.zeros((8, len(jobs)), np.int64)
        _read_cuts(frontier.entries, frontier.start, frontier.size, jobs, keys, learn, fields)
        node, feature, cut, low, high = fields[0], fields[1], fields[2], fields[3], fields[4]
        return cls(node, feature, cut, low, high, fields[5], fields[6], _NO_INTS, _NO_INTS), fields[
            7
        ]

    @classmethod
    def joined(cls, parts: list["Tests"]) -> "Tests":
        """All the tests, in order of node; those of one node keep their order."""
        tests = cls(*map(np.concatenate, zip([_NO_INTS] * len(cls._fields), *parts)))
        order = tests.node.argsort(kind="stable")
        codes, sides = tests.codes, tests.sides
        if len(codes):
            listed, begin = tests.listed[order], (tests.listed.cumsum() - tests.listed)[order]
            levels = np.repeat(begin - (listed.cumsum() - listed), listed) + np.arange(len(codes))
            codes, sides = codes[levels], sides[levels]
        return cls(*(field[order] for field in tests[:-2]), codes, sides)  # type: ignore[call-arg]

    def with_levels(self, test: Array, codes: Array, sides: Array) -> "Tests":
        listed = np.bincount(test, minlength=len(self.node))
        return self._replace(listed=listed, codes=codes, sides=sides)

    def valued(self, neighbours: Neighbours) -> ValueTests:
        cuts = self.listed == 0
        at = np.full(len(cuts), np.nan)
        at[cuts] = midpoints(*neighbours(self.feature[cuts], self.low[cuts], self.high[cuts]))
        return ValueTests(self.feature, at, self.flipped, self.listed, self.codes, self.sides)


@kernel
def _read_cuts(
    entries: Array, start: Array, size: Array, jobs: Array, keys: Array, learn: bool, fields: Array
) -> None:
    for t in range(len(jobs)):
        node, feature = jobs[t] // len(entries), jobs[t] % len(entries)
        column, last = entries[feature], start[node] + size[node] - 1
        cut = min(max(keys[t] >> 1, start[node] + 1), last)  # a subset's key is no place
        fields[0, t], fields[1, t], fields[2, t] = node, feature, cut
        fields[3, t], fields[4, t] = column[cut - 1], column[cut]
        fields[7, t] = 1 - (keys[t] & 1) if learn and column[last] >> 32 == MISSING_RANK else -1


@kernel
def _route(
    entries: Array, start: Array, size: Array, node: Array, feature: Array, cut: Array,
    flipped: Array, listed: Array, codes: Array, sides: Array, branch: Array,
) -> None:  # fmt: skip
    level = 0
    for t in range(len(node)):
        column, place = entries[feature[t]], start[node[t]]
        stop = known_end(column, place, place + size[node[t]])
        last_level = level + listed[t]
        while place < stop:
            if listed[t]:
                end, code = run_end(column, place, stop), column[place] >> 32
                while level < last_level and codes[level] < code:
                    level += 1
                side = sides[level] if level < last_level and codes[level] == code else -1
            else:
                end, side = (cut[t], flipped[t]) if place < cut[t] else (stop, 1 - flipped[t])
            for i in range(place & POSITION, end):
                position = column[i] & POSITION
                branch[position] = side if branch[position] < 0 else branch[position]
            place = end
        level = last_level


def route(frontier: Frontier, tests: Tests, branch: Array) -> None:
    """Give each row that has no branch yet the one that its node's first usable test gives."""
    _route(frontier.entries, frontier.start, frontier.size, *tests[:3], *tests[5:], branch)


def as_splits(
    tests: ValueTests, columns: Sequence[Column], multiway: Array, branches: Array
) -> list[Split]:
    """The tests as objects. A multiway test with a branch to spare keeps it for missing values."""
    names = np.array([column.name for column in columns], object)[tests.feature]
    plain = np.array([column.kind == "number" for column in columns], bool)[tests.feature]
    count, no_advice = int(plain.sum()), repeat(None)
    thresholds = make_many(
        Threshold,
        count,
        feature=names[plain].tolist(),
        at=tests.at[plain].tolist(),
        advice=no_advice,
    )
    if count == len(plain):
        return list(thresholds)
    splits = np.empty(len(plain), object)
    splits[plain] = np.fromiter(thresholds, object, count)
    ends = np.cumsum(tests.listed)
    codes, right, left = tests.codes.tolist(), tests.sides.tolist(), (tests.sides == 0).tolist()
    others = np.flatnonzero(~plain)
    subsets: dict[int, tuple[tuple[Any, ...], tuple[Any, ...]]] = {}
    for t, feature, at, listed, end in zip(
        *(field.tolist() for field in (others, tests.feature[others], tests.at[others])),
        tests.listed[others].tolist(),
        ends[others].tolist(),
    ):
        column, own = columns[feature], slice(end - listed, end)
        levels = list(map(column.levels.__getitem__, codes[own]))
        if multiway[t]:
            splits[t] = Multiway(column.name, levels + [None] * (branches[t] - listed))
        elif listed:
            subsets[t] = tuple(compress(levels, left[own])), tuple(compress(levels, right[own]))
        elif column.is_coded:  # ordered: the levels up to the cut, and those after it
            stop = int(min(at + 1, len(column.levels)))
            subsets[t] = column.levels[:stop], column.levels[stop:]
        else:
            splits[t] = Threshold(column.name, at if at == np.inf else column.from_number(at // 1))
    lefts, rights = (pair[0] for pair in subsets.values()), (pair[1] for pair in subsets.values())
    made = make_many(
        Subset,
        len(subsets),
        feature=names[list(subsets)],
        left=lefts,
        right=rights,
        advice=no_advice,
    )
    splits[list(subsets)] = np.fromiter(made, object, len(made))
    return splits.tolist()

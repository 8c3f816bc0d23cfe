"""Splits as arrays, and back."""

import math
from collections.abc import Hashable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from dtree_fp._engine.state import OWN, SHARED
from dtree_fp._support import Array, make_many
from dtree_fp.records.schema import Column
from dtree_fp.tree.protocols import Split
from dtree_fp.tree.splits import (
    Missing,
    Multiway,
    PlainSplit,
    Shares,
    Subset,
    Surrogate,
    Surrogates,
    Threshold,
    is_plain,
)


class SplitArrays(NamedTuple):
    """By test: `x <= at`, or where `at` is NaN, a look-up among `listed` ascending `codes`."""

    feature: Array
    at: Array
    flipped: Array
    multiway: Array  # its number of branches, or 0 if it has two sides
    first_listed: Array
    listed: Array
    codes: Array  # these two are by listed level
    sides: Array

    def take(self, tests: Array) -> "SplitArrays":
        by_test = {name: getattr(self, name).take(tests) for name in self._fields[:-2]}
        return self._replace(**by_test)


class SplitReader:
    """Makes the values that tests stand for, one at a time."""

    def __init__(self, tests: SplitArrays, columns: Sequence[Column]) -> None:
        self._tests, self._columns = tests, columns
        self._feature, self._at = tests.feature.data, tests.at.data  # these give Python's numbers

    def split(self, test: int) -> PlainSplit:
        column, at = self._columns[self._feature[test]], self._at[test]
        if column.kind == "number" or (at == math.inf and not column.is_coded):
            return Threshold.unchecked(column.name, at)
        if not column.is_coded:
            return Threshold(column.name, column.from_number(at))
        if at == at:  # ordered: the levels up to the cut, and those after it
            stop = int(min(at + 1, len(column.levels)))
            return Subset(column.name, column.levels[:stop], column.levels[stop:])
        tests = self._tests
        own = slice(tests.first_listed[test], tests.first_listed[test] + tests.listed[test])
        levels = [column.levels[code] for code in tests.codes[own].tolist()]
        if branches := int(tests.multiway[test]):  # one to spare is for missing values
            return Multiway.one_each(column.name, levels + [None] * (branches - len(levels)))
        right = tests.sides[own].tolist()
        left = [not side for side in right]
        return Subset(column.name, compress(levels, left), compress(levels, right))

    def cuts(self, tests: Array) -> tuple[Array, list[Threshold]]:
        """Which of some tests are thresholds on numbers, and those splits."""
        names = np.array([column.name for column in self._columns], object)
        is_cut = np.array([column.kind == "number" for column in self._columns], bool)
        is_cut = is_cut[self._tests.feature[tests]]
        feature, at = self._tests.feature[tests[is_cut]], self._tests.at[tests[is_cut]]
        return is_cut, make_many(Threshold, len(at), feature=names[feature], at=at.tolist())

    def missing(self, fallback: int, shares: Array, surrogates: range) -> Missing:
        """A node's route for missing values, given its children's shares and its later tests."""
        if fallback == SHARED:
            return Shares(shares.tolist())
        if surrogates:
            flipped = self._tests.flipped
            stand_ins = [Surrogate(self.split(t), bool(flipped[t])) for t in surrogates]  # type: ignore[arg-type]
            return Surrogates(stand_ins, fallback)
        return None if fallback == OWN else fallback


def held_cut(split: Threshold, column: Column) -> float:
    """A threshold in the units that its column is held in."""
    return split.at if isinstance(split.at, float) else column.to_number(split.at)


def branch_by_level(split: Subset | Multiway) -> dict[Hashable, int]:
    groups = split.groups
    return {level: b for b, group in enumerate(groups) for level in group if level is not None}


def encode_splits(splits: list[tuple[Split, bool]], columns: tuple[Column, ...]) -> SplitArrays:
    """Splits, each with whether it is flipped, as arrays.

    An open split, of any other kind, is lowered to a look-up of the branch that it gives.
    """
    index = {column.name: i for i, column in enumerate(columns)}
    code_of: dict[int, dict[Hashable, int]] = {}
    fields: list[tuple[int, ...]] = []
    pairs: list[tuple[int, int]] = []
    cuts = []
    for split, is_flipped in splits:
        f, first = index[split.features[0]], len(pairs)
        if not is_plain(split):
            pairs += [(branch, branch) for branch in range(split.branches)]
            cuts.append(math.nan)
        elif isinstance(split, Threshold):
            cuts.append(held_cut(split, columns[f]))
        else:
            if f not in code_of:
                code_of[f] = {level: code for code, level in enumerate(columns[f].levels)}
            pairs += sorted((code_of[f][level], b) for level, b in branch_by_level(split).items())
            cuts.append(math.nan)
        branches = split.branches if type(split) is Multiway else 0
        fields.append((f, is_flipped, branches, first, len(pairs) - first))
    feature, flipped, multiway, first_listed, listed = (
        np.array(fields, np.int32).reshape(-1, 5).T.copy()
    )
    codes, sides = np.array(pairs, np.int32).reshape(-1, 2).T.copy()
    return SplitArrays(
        feature, np.array(cuts), flipped, multiway, first_listed, listed, codes, sides
    )

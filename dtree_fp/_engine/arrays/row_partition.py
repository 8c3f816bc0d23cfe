"""Dividing a dataset's rows at one node, for the builders and pruners that go a node at a time."""

from typing import NamedTuple

import numpy as np

from dtree_fp._engine.arrays.heaviest import heaviest_branch
from dtree_fp._engine.arrays.split_arrays import branch_by_level, held_cut
from dtree_fp._engine.state import LEAST_WEIGHT
from dtree_fp._support import Array, lazy
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.feature_table import FeatureTable
from dtree_fp.records.matching import match_levels, read_columns
from dtree_fp.records.merging import can_merge
from dtree_fp.records.precision import float32_cuts
from dtree_fp.records.schema import MISSING, UNSEEN, Column
from dtree_fp.tree.protocols import FeatureArrays, LeafModel, Split, declared_columns, routed
from dtree_fp.tree.splits import (
    Missing,
    Multiway,
    PlainSplit,
    Shares,
    Surrogates,
    Threshold,
    answers_unseen,
    check_groups,
    is_plain,
    missing_branch,
)


class Part(NamedTuple):
    """Some of a dataset's rows, with their weights and the fraction that is left of each."""

    row: Array
    weight: Array
    share: Array

    @classmethod
    def whole(cls, data: Dataset) -> "Part":
        shares = np.ones(len(data)) if data.shares is None else data.shares
        return cls(np.arange(len(data)), data.weights, shares)

    def some(self, index: Array) -> "Part":
        return Part(self.row.take(index), self.weight.take(index), self.share.take(index))

    def of(self, data: Dataset) -> Dataset:
        row, matrix = self.row, data.matrix
        return Dataset.from_columns(
            data.schema,
            [own.take(row) for own in data.features] if matrix is None else matrix.take(row, 1),
            data.targets.take(row),
            self.weight,
            [values.take(row) for values in data.extras],
            self.share if np.count_nonzero(self.share != 1) else None,
        )


class Divider:
    """Applies splits to the rows of one dataset."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._columns = {
            c.name: (c, values) for c, values in zip(data.schema.features, data.features)
        }
        self._lookups: dict[Split, Array] = {}

    @lazy
    def _table(self) -> FeatureTable:
        return FeatureTable(self.data)

    def given(self, reader: Split | LeafModel, rows: Array) -> FeatureArrays:
        """Some rows of the columns that a split or a model reads."""
        declared = {column.name: column for column in declared_columns(reader)}

        def column(name: str) -> Column:
            stated = declared.get(name)
            if name not in self._columns:
                return stated or Column(name)  # an extra column, or a clear error
            own = self._columns[name][0]
            if stated and not (can_merge([own, stated]) and set(stated.levels) <= set(own.levels)):
                return stated  # these rows may spell its categories in another way
            return own

        return {name: self._table.values(column(name)).take(rows) for name in reader.features}

    def column(self, split: PlainSplit) -> tuple[Column, Array]:
        column, values = self._columns.get(split.feature, (None, None))
        if column is None or values is None or column.is_coded == isinstance(split, Threshold):
            column = split.reads[0]  # an extra column, another kind, or a clear error
            values = read_columns(self.data, [column], ())[1][0]
        return column, values

    def branches(self, split: Split, rows: Array) -> Array:
        """Each row's branch, or MISSING; or UNSEEN for a category that a multiway split lacks."""
        if not is_plain(split):
            return routed(split, self.given(split, rows))
        column, values = self.column(split)
        values = values.take(rows)
        if isinstance(split, Threshold):
            at = np.float64(held_cut(split, column))
            if values.dtype == np.float32:
                at = float32_cuts(np.array([at]))[0]
            return np.asarray((values > at).view(np.int8) - np.isnan(values).view(np.int8))
        if split not in self._lookups:
            check_groups(split, column)
            side = branch_by_level(split)
            other = UNSEEN if isinstance(split, Multiway) else MISSING
            if side.keys() <= set(column.levels):
                branches = [side.get(level, other) for level in column.levels]
            else:  # these rows may spell the split's categories in another way
                listed = split.reads[0]
                codes = match_levels(column.levels, listed, self.data.schema.notation)
                by_code = [*map(side.__getitem__, listed.levels), other, MISSING]
                branches = [by_code[code] for code in codes]
            self._lookups[split] = np.array([*branches, other, MISSING])
        return np.asarray(self._lookups[split][values])

    def divide(
        self, split: Split, missing: Missing | str, part: Part
    ) -> tuple[list[Part], Missing]:
        """Each child's rows, and where the missing ones went. `missing` may name a policy."""
        branch, count = self.branches(split, part.row), split.branches
        if isinstance(missing, str):
            missing = _settled(split, missing, branch, part.weight)
        gaps = np.flatnonzero(branch == MISSING)
        if len(gaps) and isinstance(missing, Surrogates):
            for stand_in in missing.stand_ins:
                found = self.branches(stand_in.split, part.row[gaps])
                branch[gaps[found >= 0]] = found[found >= 0] ^ stand_in.flipped
                gaps = gaps[found < 0]
            branch[gaps] = missing.otherwise
        elif isinstance(missing, int):
            branch[gaps] = missing
        if count <= 4:
            groups = [np.flatnonzero(branch == b) for b in range(count)]
        else:
            order = branch.argsort(kind="stable")
            groups = np.split(order, branch[order].searchsorted(np.arange(count)))[1:]
        if not (len(gaps) and isinstance(missing, Shares)):
            return [part.some(group) for group in groups], missing
        children = []
        for group, share in zip(groups, missing.shares):
            index = np.sort(np.concatenate([group, gaps])) if share else group
            child, fraction = part.some(index), np.where(branch[index] == MISSING, share, 1)
            least = LEAST_WEIGHT * (child.weight > 0)
            children.append(
                Part(child.row, np.maximum(child.weight * fraction, least), child.share * fraction)
            )
        return children, missing


def _settled(split: Split, policy: str, branch: Array, weight: Array) -> Missing:
    known = np.bincount(branch + np.int64(2), weight, split.branches + 2)[2:]
    if policy == "fractional" and known.any():
        return Shares((known / known.cumsum()[-1]).tolist())
    if missing_branch(split) is not None:
        return missing_branch(split)
    if answers_unseen(split) and policy == "learn" and not (branch == MISSING).any():
        return None
    return heaviest_branch(known)

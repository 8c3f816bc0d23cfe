"""Quantile bins of a column, from its values and their counts."""

from typing import NamedTuple

import attrs
import numpy as np

from dtree_fp._engine.runtime.jit import expect, kernel
from dtree_fp._support import Array
from dtree_fp.records.precision import as_written
from dtree_fp.records.schema import Column


class Bins(NamedTuple):
    """Disjoint ranges in order: the least value, the greatest value and the rows of each."""

    floors: Array
    tops: Array
    counts: Array

    @classmethod
    def of(cls, values: Array) -> "Bins":
        """A bin for each distinct known value."""
        ordered = as_written(np.sort(values))
        ordered = ordered[: ordered.searchsorted(np.inf, "right")]
        ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], len(ordered) > 0))
        return cls(ordered[ends], ordered[ends], np.diff(ends, prepend=-1))

    def at_most(self, count: int) -> "Bins":
        """Neighbours joined into bins of about equal rows. A common value keeps a bin to itself."""
        if len(self.tops) <= count:
            return self
        heaviest = np.sort(self.counts)[::-1][:count]
        # Capping the common values leaves the bins that they cannot use to the rest.
        fair = (self.counts.sum() - heaviest.cumsum() + heaviest) / np.arange(count, 0, -1)
        reached = np.minimum(self.counts, fair[(heaviest <= fair).argmax()]).cumsum()
        wanted = reached[-1] * np.arange(1, count + 1) / count
        ends = np.unique(reached.searchsorted(wanted * (1 - 1e-12)))
        ends[-1] = len(reached) - 1
        starts = np.append(0, ends[:-1] + 1)
        return Bins(self.floors[starts], self.tops[ends], np.add.reduceat(self.counts, starts))

    @classmethod
    def merged(cls, parts: list["Bins"]) -> "Bins":
        """Bins for the rows of all the parts. It is exact if every bin holds one value."""
        floors, tops, counts = map(np.concatenate, zip(*parts))
        distinct, which = np.unique(tops, return_inverse=True)
        total = np.bincount(which, counts, len(distinct))
        if (floors == tops).all():
            return cls(distinct, distinct, total)
        return cls(np.append(floors.min(), np.nextafter(distinct[:-1], np.inf)), distinct, total)

    def describe(self, column: Column) -> Column:
        """The column, with what a threshold needs in order to fall between two of these bins."""
        if (self.floors == self.tops).all():
            return column
        floors = self.floors
        if column.floors:  # it was binned before, and its values are the tops of those bins
            floors = np.array(column.floors)[np.searchsorted(column.floors, floors, "right") - 1]
        return attrs.evolve(column, floors=tuple(floors.tolist()))

    def codes(self, values: Array) -> Array:
        """Each value's bin, or -1 where it is missing."""
        padded = np.full(1 << len(self.tops).bit_length(), np.inf)
        padded[: max(len(self.tops) - 1, 0)] = self.tops[:-1]
        codes = np.empty(len(values), np.int32)
        expect(len(values) / 10)
        _search(padded, as_written(values).copy(), codes)
        return codes


@kernel
def _search(tops: Array, values: Array, codes: Array) -> None:
    """A bisection without branches, a step at a time over many values, so that they overlap."""
    for first in range(0, len(values), 256):
        some, found = values[first : first + 256], codes[first : first + 256]
        for i in range(len(some)):
            found[i] = 0
        step = len(tops) >> 1
        while step:
            for i in range(len(some)):
                found[i] += step * (tops[found[i] + step - 1 & 0x7FFFFFFF] < some[i])
            step >>= 1
        for i in range(len(some)):
            found[i] = found[i] if some[i] == some[i] else -1

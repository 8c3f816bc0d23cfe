"""A dataset's columns as a table: in short to look at, and in full as a data frame."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from dtree_fp._support.tabular import Tabular
from dtree_fp.records.kinds import Encoded, decode_plain

_END_ROWS = 5  # shown from each end of a long table
_END_COLUMNS = 6


@attrs.frozen(eq=False, repr=False)
class DatasetTable(Tabular):
    """Some columns of equal length."""

    encoded: Sequence[Encoded]

    def columns(self) -> dict[str, list[Any]]:
        return {column.name: decode_plain(column, values) for column, values in self.encoded}

    def in_short(self) -> list[tuple[str, list[Any]]]:
        """The first and last few rows of the first and last few columns."""
        first, last = self.encoded[:_END_COLUMNS], self.encoded[-_END_COLUMNS:]
        if len(self.encoded) <= 2 * _END_COLUMNS:
            return list(map(_ends, self.encoded))
        left, right = list(map(_ends, first)), list(map(_ends, last))
        height = len(left[0][1])
        return [*left, ("...", ["..."] * height), *right]


def _ends(encoded: Encoded) -> tuple[str, list[Any]]:
    column, values = encoded
    if len(values) <= 2 * _END_ROWS:
        return column.name, decode_plain(column, values)
    shown = decode_plain(column, np.concatenate([values[:_END_ROWS], values[-_END_ROWS:]]))
    shown.insert(_END_ROWS, "...")
    return column.name, shown

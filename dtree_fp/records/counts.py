"""Tables in which one row stands for several records."""

from typing import Any

import numpy as np

from dtree_fp._support import Array
from dtree_fp._support.errors import InputError, Option
from dtree_fp.records.kinds import row_numbers

MAX_CELLS = 200_000_000  # of the long table, which then takes at most 1.6 GB


def checked_counts(counts: Any, rows: int, columns: int) -> Array:
    """How many records each row stands for, if a table of so many records can be held."""
    values = row_numbers(counts, rows, "count")
    bad = ~((values >= 0) & (values < np.inf) & (values == np.floor(values)))
    if bad.any():
        raise InputError(
            f"The count of row {bad.argmax()} (counting from 0) is {values[bad.argmax()]}. A count "
            "is a whole number of at least 0: correct it, or for fractions use ",
            Option("weight"),
            ".",
        )
    total = values.sum()
    if not total:
        raise InputError("All counts are zero. Give at least one row a positive count.")
    if total * columns > MAX_CELLS:
        raise InputError(
            f"The counts add up to {total:,.0f} records of {columns} cells each, and the limit is "
            f"{MAX_CELLS:,} cells. Divide the counts by a common factor, or give them as ",
            Option("weight"),
            ", under which sizes and folds count each row once.",
        )
    return values.astype(np.intp)

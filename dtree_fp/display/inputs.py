"""What a split or a leaf model makes of a row's cells, which its description leaves out."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dtree_fp._support.formatting import amount, plain
from dtree_fp.tree.linear import Linear, Oblique, Term
from dtree_fp.tree.protocols import LeafModel, Split
from dtree_fp.tree.splits import in_full


def terms_of(reader: Any) -> tuple[Term, ...]:
    """The terms of the library's own linear kinds. A subclass may use them in its own way."""
    return reader.terms if type(reader) in (Oblique, Linear) else ()


def fills_every_gap(split: Split) -> bool:
    terms = terms_of(split)
    return bool(terms) and all(term.fill is not None for term in terms)


def fill_notes(split: Split) -> list[str]:
    return [
        f"missing {term.name} counts as {amount(term.fill, 6)}"
        for term in terms_of(split)
        if term.fill is not None
    ]


def bounds_note(split: Split) -> str:
    """What must follow a split's description, for that to be true of every row."""
    clipped = [
        f"{term.name} to [{in_full(term.low)}, {in_full(term.high)}]"
        for term in terms_of(split)
        if (term.low, term.high) != (-math.inf, math.inf)
    ]
    return f", clipping {' and '.join(clipped)}" if clipped else ""


def cell_text(value: Any) -> str:
    if value is None:
        return "missing"
    return in_full(value) if isinstance(value, float) else plain(value)


def inputs_text(reader: Split | LeafModel, values: Sequence[Any]) -> str:
    """Such as "a is 1000, taken as 10; b is 2", for a row's values in the order of `features`."""
    numbers = {term.feature: term for term in terms_of(reader) if term.level is None}
    filled = {term.feature for term in terms_of(reader) if term.fill is not None}

    def said(name: str, value: Any) -> str:
        text = f"{plain(name)} is {cell_text(value)}"
        if name in numbers:
            taken = numbers[name].inputs({name: np.array([value], float)}).item()
            if taken != value and not math.isnan(taken):
                text += f", taken as {amount(taken, 6)}"
        elif value is None and name in filled:
            text += ", taken as its categories' fill values"
        return text

    return "; ".join(map(said, reader.features, values))

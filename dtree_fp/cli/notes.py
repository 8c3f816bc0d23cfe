"""What the command points out about a table: things that may be meant, but often are not."""

import re
import unicodedata
from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from dtree_fp._support import Array
from dtree_fp._support.errors import Option
from dtree_fp.cli.messages import typed
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import Column

_FEWEST_ROWS = 5  # in fewer, any column can look like an identifier


def _looks_like_identifier(column: Column, values: Array) -> bool:
    if len(values) < _FEWEST_ROWS:
        return False
    if column.is_coded:
        return len(column.levels) == len(values) == len(np.unique(values))
    if column.kind != "number" or not np.isfinite(values).all() or (values % 1).any():
        return False
    # In any order, and with some rows deleted: no value repeats, and most follow another.
    steps = np.diff(np.sort(values))
    return bool(steps.min() == 1 and (steps == 1).mean() >= 0.75)


def _near_twins(labels: list[str]) -> tuple[str, str] | None:
    """The first two labels that differ only in case, in width or by a final period."""
    seen: dict[str, str] = {}
    # Single letters are often codes, in which case does count.
    for label in (label for label in labels if len(label) > 1):
        first = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            return first, label
    return None


def _on_labels(column: Column, options: Namespace) -> Iterator[str]:
    name, labels = column.name, [level for level in column.levels if isinstance(level, str)]
    if twins := _near_twins(labels):
        yield f"{name!r} has both {twins[0]!r} and {twins[1]!r}, taken as two labels."
    if "NA" in labels and options.missing is None:
        yield f"{name!r} has NA among its labels. If that means missing, leave those cells blank."
    if name in (options.categorical or ()):
        return
    words = [label for label in labels if not label.isdecimal()]
    padded = [label for label in labels if re.fullmatch(r"0\d+", label)]
    if padded and not words:
        yield (
            f"{name!r} has leading zeros, as in {padded[0]!r}, so it is taken as labels. "
            f"If it holds amounts, pass {typed(Option('numeric', name))}"
        )
    elif 0 < 2 * len(words) < len(labels):
        yield f"{name!r} has text such as {words[0]!r} among its numbers, so it is taken as labels."


def notes_on(data: Dataset, options: Namespace) -> Iterator[str]:
    """The notes on a dataset that was read with some options."""
    if options.target is None:
        yield f"the target is {data.schema.target.name!r}. Choose another with --target."
    if options.weight is not None and not (data.weights % 1).any() and data.weights.max() > 1:
        yield (
            f"the weights in {options.weight!r} are whole numbers. If each row stands for that "
            f"many records, pass {typed(Option('counts', options.weight))} in place of --weight."
        )
    for column, values in zip(data.schema.features, data.features):
        if _looks_like_identifier(column, values):
            what = "an identifier" if column.is_coded else "a row number"
            fix = typed(Option("ignore", column.name))
            yield f"{column.name!r} looks like {what}. Leave it out with {fix}"
    for column in *data.schema.features, data.schema.target:
        yield from _on_labels(column, options)

"""What each row adds to a node, and what a leaf makes of the sums."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import MAX_CLASSES

LARGEST_TERM = 1e150  # its square must be finite


@attrs.frozen(cache_hash=True)
class Layout:
    """Where each sum lies: first the class weights, or else the weight, then the named ones."""

    classes: int
    spans: tuple[tuple[str, int, int | None], ...] = ()  # name, first entry, and count if several
    estimates_target: bool = attrs.field(default=False, kw_only=True)

    weight_entries: int = attrs.field(init=False, eq=False)
    width: int = attrs.field(init=False, eq=False)
    _entries: dict[str, int | slice] = attrs.field(init=False, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        named = sum(count or 1 for _, _, count in self.spans)
        object.__setattr__(self, "weight_entries", max(self.classes, 1))
        object.__setattr__(self, "width", self.weight_entries + named)
        entries: dict[str, int | slice] = (
            {"classes": slice(self.classes)} if self.classes else {"weight": 0}
        )
        for name, first, count in self.spans:
            entries[name] = first if count is None else slice(first, first + count)
        object.__setattr__(self, "_entries", entries)

    @property
    def only_classes(self) -> bool:
        return self.classes > 0 and not self.spans

    @property
    def names(self) -> tuple[str, ...]:
        return ("classes",) * bool(self.classes) + ("weight", *(name for name, _, _ in self.spans))

    def read(self, sums: Array, name: str) -> Array:
        """One named sum from an array whose first axis runs over the entries."""
        if name in self._entries:
            return sums[self._entries[name], ...]
        if name == "weight":
            return np.asarray(sums[: self.classes].sum(axis=0))
        raise KeyError(f"The statistic has no sum named {name!r}. It has {self.names}.")


layout_of = lru_cache(maxsize=256)(Layout)


@attrs.frozen(eq=False)
class Sums(Mapping[str, Array]):
    """A statistic's sums by name, each with one entry per node or candidate on its last axis."""

    array: Array
    layout: Layout

    def __getitem__(self, name: str) -> Array:
        return self.layout.read(self.array, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.layout.names)

    def __len__(self) -> int:
        return len(self.layout.names)


@attrs.frozen
class Columns:
    """What a term's function is given: `columns["name"]`, and `columns.target` as numbers."""

    _data: Dataset

    def __getitem__(self, name: str) -> Array:
        return self._data.column(name)

    def levels(self, name: str) -> tuple[Any, ...]:
        """A categorical column's levels, whether or not these rows hold them; none for numbers."""
        schema = self._data.schema
        columns = (*schema.features, *schema.extra, schema.target)
        return next((column.levels for column in columns if column.name == name), ())

    @property
    def target(self) -> Array:
        return numeric_targets(self._data)


Term: TypeAlias = str | Callable[[Columns], Any]
OfSums: TypeAlias = Callable[[Sums], Any]


def _pairs(
    terms: Mapping[str, Term] | tuple[tuple[str, Term], ...],
) -> tuple[tuple[str, Term], ...]:
    return tuple(dict(terms).items())


@attrs.frozen
class Statistic:
    """Named terms that every row adds to its node, times the row's weight.

    A term is a column's name, or a function of the columns that gives `[row]` or `[entry, row]`.
    A categorical column gives one entry for each level. `value`, `risk` and `pure` are functions
    of the nodes' sums. Without `value` the tree predicts classes, and the sums include "classes";
    they always include "weight".

    With `centred=True`, scores see each term less its mean in the node, and "squares", the sum of
    their squares. That keeps variances accurate at any scale. The value is then the terms' means
    and the risk their squared error, unless given.

    `estimates_target=True` says that the value estimates the target, so that `evaluate` and the
    pruners may judge it by squared error.

    >>> rate = dt.Statistic(
    ...     {"year": "year", "male": lambda columns: columns["sex"] == "male"},
    ...     value=lambda sums: sums["male"] / sums["weight"],
    ...     risk=lambda sums: sums["male"] * (1 - sums["male"] / sums["weight"]),
    ... )
    >>> score = dt.decrease(lambda means: means["male"] * (1 - means["male"]), statistic=rate)
    >>> dt.grow(penguins, score, max_depth=1).split.feature
    'sex'
    """

    terms: tuple[tuple[str, Term], ...] = attrs.field(default=(), converter=_pairs)
    value: OfSums | None = attrs.field(default=None, kw_only=True)
    risk: OfSums | None = attrs.field(default=None, kw_only=True)
    pure: OfSums | None = attrs.field(default=None, kw_only=True)
    centred: bool = attrs.field(default=False, kw_only=True)
    estimates_target: bool = attrs.field(default=False, kw_only=True)

    def __attrs_post_init__(self) -> None:
        for name, _ in self.terms:
            if name in ("weight", "classes", "squares"):
                raise ValueError(f"The sum {name!r} is built in. Give your term another name.")
        if self.centred and not self.terms:
            raise ValueError("A centred statistic needs at least one term.")
        if self.value and not (self.risk or self.centred):
            raise ValueError(
                "A statistic with its own value needs risk=: a node's loss as a leaf, for pruning."
            )

    @property
    def predicts_classes(self) -> bool:
        return self.value is None and not self.centred


def _target(columns: Columns) -> Array:
    return columns.target


class_weights = Statistic()
moments = Statistic({"y": _target}, centred=True, estimates_target=True)


def numeric_targets(data: Dataset) -> Array:
    """The targets as floats, or an error if they are labels."""
    column = data.schema.target
    if not column.is_coded:
        return data.targets
    if not all(issubclass(kind, int | float) for kind in set(map(type, column.levels))):
        level = next(level for level in column.levels if not isinstance(level, int | float))
        raise ValueError(
            f"This needs a numeric target, but {column.name!r} holds labels such as {level!r}. "
            "Use a score for classes, such as dt.gini_gain."
        )
    return np.fromiter(column.levels, np.float64, len(column.levels)).take(data.targets)


def class_count(data: Dataset) -> int:
    """The number of classes, or an error if the target is continuous."""
    column = data.schema.target
    if not column.is_coded or len(column.levels) > MAX_CLASSES:
        raise ValueError(
            f"This needs classes, but the target {column.name!r} is continuous or has more than "
            f"{MAX_CLASSES:,} values. For numbers, use dt.variance_reduction. If it does hold a "
            f"few labels, pass categorical=[{column.name!r}] when you make the dataset."
        )
    return len(column.levels)


def row_terms(statistic: Statistic, data: Dataset) -> tuple[Layout, Array]:
    """The layout of the sums, and the unweighted named terms as `[entry, row]`."""
    classes = class_count(data) if statistic.predicts_classes else 0
    spans: list[tuple[str, int, int | None]] = []
    blocks = []
    first = max(classes, 1)
    for name, term in statistic.terms:
        values = _evaluate(name, term, data)
        spans.append((name, first, len(values) if values.ndim == 2 else None))
        blocks.append(values if values.ndim == 2 else values[None])
        first += len(blocks[-1])
    if statistic.centred:
        spans.append(("squares", first, None))
    layout = layout_of(classes, tuple(spans), estimates_target=statistic.estimates_target)
    return layout, np.concatenate(blocks) if blocks else np.empty((0, len(data)))


def _evaluate(name: str, term: Term, data: Dataset) -> Array:
    if isinstance(term, str):
        values = data.column(term)
        schema = data.schema
        arrays = (*data.features, *data.extras, data.targets)
        for column, codes in zip((*schema.features, *schema.extra, schema.target), arrays):
            if column.name == term and column.kind in ("category", "ordered"):
                values = codes == np.arange(len(column.levels))[:, None]
    else:
        values = term(Columns(data))
    values = np.asarray(values, dtype=np.float64)
    if values.ndim not in (1, 2) or values.shape[-1] != len(data):
        raise ValueError(
            f"The term {name!r} has shape {values.shape}. Give [row] or [entry, row], "
            f"with {len(data)} rows."
        )
    usable = np.abs(values) <= LARGEST_TERM
    if np.count_nonzero(usable) < usable.size:
        row = int(np.nonzero(~usable)[-1].min())
        raise ValueError(
            f"The term {name!r} is {values[..., row]} in row {row}. Terms must be known and within "
            f"±{LARGEST_TERM:g}: drop such rows, or rescale the column."
        )
    return values

"""What the columns of a table are, and how their values are held in arrays."""

from collections.abc import Hashable, Iterable
from datetime import datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, TypeAlias

import attrs

from dtree_fp.records.reading import as_datetime as as_datetime
from dtree_fp.records.reading import is_missing as is_missing

Kind: TypeAlias = Literal["number", "date", "datetime", "category", "ordered", "whole"]

MISSING = -1  # the code of a missing category
UNSEEN = -2  # the code of a category that is not among a column's levels
MAX_CLASSES = 10_000

_EPOCH = datetime(1970, 1, 1)


def in_class_order(labels: Iterable[Any]) -> tuple[Hashable, ...]:
    """Classes with no declared order: sorted if all are numbers or booleans, else as they come.

    >>> in_class_order([2, 0.5]), in_class_order(["b", "a"])
    ((0.5, 2), ('b', 'a'))
    """
    labels = tuple(labels)
    sortable = all(issubclass(kind, Real | Decimal) for kind in set(map(type, labels)))
    return tuple(sorted(labels)) if sortable else labels


@attrs.frozen(cache_hash=True)
class Column:
    """A column's name and kind.

    Numbers, dates (days since 1970) and datetimes (microseconds since 1970, UTC) are held as
    floats, with NaN for missing. The other kinds are held as int32 positions in `levels`.
    "whole" is for a target of whole numbers, which can serve as classes or as numbers. A target
    is "ordered" if the order of its classes was declared.

    >>> melons.schema.target
    Column(name='好瓜', kind='category', levels=('是', '否'))
    """

    name: str
    kind: Kind = "number"
    levels: tuple[Hashable, ...] = ()
    # After `binned`, the least value of each bin, so that thresholds can fall between bins.
    floors: tuple[float, ...] = attrs.field(default=(), kw_only=True, repr=False)

    @property
    def is_coded(self) -> bool:
        return self.kind in ("category", "ordered", "whole")

    def to_number(self, value: Any) -> float:
        """How a known value of an uncoded column is held."""
        if self.kind == "number":
            return float(value)
        return (as_datetime(value) - _EPOCH) / self._unit

    def from_number(self, number: float) -> Any:
        """The value of an uncoded column that is held as `number`."""
        if self.kind == "number":
            return number
        moment = _EPOCH + int(number) * self._unit
        return moment.date() if self.kind == "date" else moment

    @property
    def _unit(self) -> timedelta:
        return timedelta(days=1) if self.kind == "date" else timedelta(microseconds=1)


@attrs.frozen
class Notation:
    """How a file wrote its values, in the terms of `read_csv`'s options. None is the usual way."""

    decimal: str | None = None
    missing: tuple[str, ...] | None = None
    date_format: str | None = None


@attrs.frozen(cache_hash=True)
class Schema:
    """The columns of a dataset, or of the dataset that a tree was grown from.

    In a tree's schema the target has levels only if the tree predicts classes, `sums` names the
    entries of each node's `stats.sums` after the class weights, and `loss[true][predicted]` is
    the cost of an answer, where one was given. `class_weight` is the factor by which each class's
    rows were weighted in training, and `notation` is how the training file wrote its values.
    `estimates_target` is that field of the statistic that gave the sums, and `missing` is the
    policy for missing values that the tree was grown with, where that is known.

    >>> [column.name for column in melons.schema.features]
    ['色泽', '根蒂', '敲声', '纹理', '脐部', '触感']
    """

    features: tuple[Column, ...]
    target: Column
    extra: tuple[Column, ...] = ()
    sums: tuple[str, ...] = ()
    loss: tuple[tuple[float, ...], ...] | None = None
    class_weight: tuple[float, ...] | None = attrs.field(default=None, kw_only=True)
    notation: Notation = attrs.field(default=Notation(), kw_only=True)
    estimates_target: bool = attrs.field(default=False, kw_only=True)
    missing: Literal["learn", "fractional", "surrogate"] | None = attrs.field(
        default=None, kw_only=True
    )

    @property
    def classes(self) -> tuple[Hashable, ...]:
        return self.target.levels

    def with_classes_in_order(self) -> "Schema":
        """With the classes sorted, if all are numbers or booleans. Costs follow their classes."""
        labels, weights, loss = in_class_order(self.classes), self.class_weight, self.loss
        position = {label: code for code, label in enumerate(self.classes)}
        order = [position[label] for label in labels]
        return attrs.evolve(
            self,
            target=attrs.evolve(self.target, levels=labels),
            class_weight=weights and tuple(weights[code] for code in order),
            loss=loss and tuple(tuple(loss[true][said] for said in order) for true in order),
        )

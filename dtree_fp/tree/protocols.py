"""What any split and any leaf model must have, and the checked way to call them."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias, TypeGuard, runtime_checkable

import numpy as np

from dtree_fp._support import Array, read_only
from dtree_fp.records.schema import Column, as_datetime

# By feature: floats with NaN, labels with None, or datetime64 with NaT.
FeatureArrays: TypeAlias = Mapping[str, Array]

UNKNOWN = -1  # the branch of a row that a split has no answer for


@runtime_checkable
class Split(Protocol):
    """A test that sends each row to one of its branches: any hashable value with these members.

    A feature has the kind that it had in training. In a tree written by hand it holds numbers,
    unless the split has `reads`, a tuple of `Column`s, to say otherwise.

    >>> split = dt.Threshold("age", 30)
    >>> split.route({"age": np.array([20, 40, np.nan])}).tolist(), split.describe(1)
    ([0, 1, -1], 'age > 30')
    """

    @property
    def features(self) -> Sequence[str]:
        """The names of the columns that it reads."""

    @property
    def branches(self) -> int:
        """How many children its node has."""

    def route(self, columns: FeatureArrays, /) -> Any:
        """Each row's child, or -1 for unknown. A row's child depends on that row alone."""

    def describe(self, branch: int, /) -> str:
        """What is true of the rows that take a branch."""


class LeafModel(Protocol):
    """An answer that is a function of the row: any hashable value with these members.

    >>> dt.predict_one(dt.Leaf(dt.Linear({"age": 2.0}, intercept=1.0)), {"age": 3})
    7.0
    """

    @property
    def features(self) -> Sequence[str]:
        """The names of the columns that it reads."""

    def predict(self, columns: FeatureArrays, /) -> Any:
        """One number for each row."""


def is_model(answer: object) -> TypeGuard[LeafModel]:
    return hasattr(answer, "predict")


def kind_name(value: object) -> str:
    return type(value).__name__


def _check_reader(reader: Any, role: str, members: tuple[str, ...]) -> None:
    name = kind_name(reader)
    if isinstance(reader, type):
        raise TypeError(f"A {role} is a value, not a class. Give {reader.__name__}(...).")
    if lacking := [member for member in members if not hasattr(reader, member)]:
        raise TypeError(
            f"{reader!r:.80} is not a {role}: it has no {', '.join(lacking)}. "
            f"A {role} needs {', '.join(members)}."
        )
    try:
        hash(reader)
    except TypeError:
        raise TypeError(
            f"A {role} must be hashable, and this {name} is not. "
            "Make its class frozen, with tuples in place of lists and arrays."
        ) from None
    features = reader.features
    if not (isinstance(features, tuple | list) and all(isinstance(f, str) for f in features)):
        raise TypeError(f"{name}.features must be a tuple of column names, not {features!r:.80}.")


def check_split(split: Any) -> None:
    _check_reader(split, "split", ("features", "branches", "route", "describe"))
    if not split.features:
        raise ValueError(f"{kind_name(split)}.features must name at least one column.")
    if not isinstance(split.branches, int | np.integer) or split.branches < 1:
        raise TypeError(
            f"{kind_name(split)}.branches must be its number of children, not {split.branches!r}."
        )


def check_model(model: Any) -> None:
    _check_reader(model, "leaf model", ("features", "predict"))


def declared_columns(reader: Split | LeafModel) -> tuple[Column, ...]:
    """The columns whose kinds a split or a model states."""
    return tuple(getattr(reader, "reads", ()))


@contextmanager
def advising_on_kinds(readers: Iterable[Split | LeafModel]) -> Iterator[None]:
    """Add to an error in reading cells for a tree written by hand, if a kind was left unsaid."""
    try:
        yield
    except ValueError as error:
        if silent := [reader for reader in readers if not declared_columns(reader)]:
            error.add_note(
                f"In a tree written by hand, {kind_name(silent[0])} gets numbers unless it says "
                'otherwise, as with reads = (dt.Column("wood", "category"),).'
            )
        raise


class _Asked(dict[str, Array]):
    """The columns that were asked for, with a clear error for any other."""

    def __init__(self, reader: Split | LeafModel, columns: FeatureArrays) -> None:
        super().__init__({name: read_only(columns[name].view()) for name in reader.features})
        self._reader = reader

    def __missing__(self, name: str) -> Array:
        raise ValueError(
            f"{kind_name(self._reader)} reads {name!r}, which is not among its features "
            f"{tuple(self)}. List it there."
        )


def routed(split: Split, columns: FeatureArrays) -> Array:
    """What a split's `route` gives, as checked whole numbers."""
    count, name = len(columns[split.features[0]]), kind_name(split)
    if not count:
        return np.empty(0, np.int64)
    found = np.asarray(split.route(_Asked(split, columns)))
    if found.shape != (count,):
        raise ValueError(
            f"{name}.route gave shape {found.shape} for {count} rows. "
            "It must give one child for each row."
        )
    if found.dtype.kind in "biuf":
        valid = (found >= UNKNOWN) & (found < split.branches) & (found == np.floor(found + 0.0))
        if valid.all():
            return found.astype(np.int64)
        found = found[~valid]
    stray = next((child for child in found.tolist() if type(child) is not int), found.item(0))
    raise ValueError(
        f"{name}.route gave {stray!r}, but it has {split.branches} branches. It must give an "
        f"array of whole numbers from 0 to {split.branches - 1}, with -1 for unknown."
    )


def predicted(model: LeafModel, columns: FeatureArrays, count: int) -> Array:
    """What a model's `predict` gives for `count` rows, as checked floats."""
    found = np.asarray(model.predict(_Asked(model, columns)))
    is_constant = not model.features and found.size == 1  # no column tells it the number of rows
    if found.dtype.kind not in "biuf" or not (found.shape == (count,) or is_constant):
        raise ValueError(
            f"{kind_name(model)}.predict gave {found.dtype} of shape {found.shape} for {count} "
            "rows. A leaf model must give one number for each row."
        )
    return np.broadcast_to(found.astype(np.float64), count)


def as_column(values: Sequence[Hashable], column: Column) -> Array:
    """Cells that have been read, with None for missing, in the form that splits and models get."""
    if column.is_coded:
        return np.fromiter(values, object, len(values))
    if column.kind == "number":
        return np.array(values, np.float64)
    return np.array([value and as_datetime(value) for value in values], "datetime64[us]")

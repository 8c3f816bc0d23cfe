"""One linear form, as a split and as a leaf model."""

import math
from collections.abc import Callable, Hashable, Mapping
from numbers import Real
from typing import Any, NamedTuple, TypeAlias, TypeVar

import attrs
import numpy as np
from toolz import groupby

from dtree_fp._support import Array, lazy
from dtree_fp._support.formatting import amount, plain
from dtree_fp._support.frozen_mapping import FrozenMapping
from dtree_fp.records.schema import Column, is_missing
from dtree_fp.tree.protocols import UNKNOWN, FeatureArrays
from dtree_fp.tree.splits import in_full

Key: TypeAlias = str | tuple[str, Hashable]  # a feature of numbers, or a feature and one level
V = TypeVar("V")


def _key(key: Any) -> Key:
    if isinstance(key, str):
        return str(key)
    match key:
        case (str(feature), level) if not is_missing(level):
            return str(feature), level.item() if isinstance(level, np.generic) else level
    raise TypeError(f"A term's key is a column's name or (name, category), not {key!r}.")


def _feature_and_level(key: Key) -> tuple[str, Hashable]:
    return (key, None) if isinstance(key, str) else key


class ByKey(FrozenMapping[Key, V]):
    """A frozen mapping. It is sorted, so that equal forms add up their terms in one order."""

    def __init__(self, given: Mapping[Any, Any], convert: Callable[[Any], V]) -> None:
        pairs = [(_key(key), convert(value)) for key, value in dict(given).items()]
        pairs.sort(key=lambda pair: tuple(map(str, _feature_and_level(pair[0]))))
        super().__init__(pairs)


def _finite(number: Any) -> float:
    if not (isinstance(number, Real) and math.isfinite(number)):
        raise ValueError(f"A linear form is made of finite numbers, not {number!r}.")
    return float(number)


def _range(bounds: Any) -> tuple[float, float]:
    match tuple(bounds) if np.iterable(bounds) else None:
        case (Real() as low, Real() as high) if float(low) <= float(high):
            return float(low), float(high)
    raise ValueError(f"Bounds are two numbers, (low, high), not {bounds!r}.")


def _numbers(given: Mapping[Any, float]) -> ByKey[float]:
    return ByKey(given, _finite)


def _ranges(given: Mapping[Any, tuple[float, float]]) -> ByKey[tuple[float, float]]:
    return ByKey(given, _range)


class Term(NamedTuple):
    """A coefficient times an input: a number, or if there is a `level`, 1 for it and else 0."""

    feature: str
    level: Hashable
    coefficient: float
    low: float
    high: float
    fill: float | None

    def inputs(self, columns: FeatureArrays) -> Array:
        """Each row's input, within the bounds. A gap is the fill value, or else NaN."""
        if self.level is None:
            values = np.asarray(columns[self.feature], np.float64)
        else:
            labels, level = np.asarray(columns[self.feature], object), np.empty((), object)
            level[()] = self.level  # NumPy would take a bare tuple for an array
            values = np.where(np.equal(labels, np.array(None)), np.nan, labels == level)
        if self.low > -math.inf or self.high < math.inf:
            values = np.minimum(np.maximum(values, self.low), self.high)
        return values if self.fill is None else np.where(np.isnan(values), self.fill, values)

    @property
    def name(self) -> str:
        feature = plain(self.feature)
        return feature if self.level is None else f"[{feature} = {plain(self.level)}]"


@attrs.frozen(slots=False, repr=False)
class LinearForm:
    """A sum of terms, added one at a time in the order of `terms`, in double precision."""

    coefficients: ByKey[float] = attrs.field(converter=_numbers)
    bounds: ByKey[tuple[float, float]] = attrs.field(factory=dict, kw_only=True, converter=_ranges)
    fill: ByKey[float] = attrs.field(factory=dict, kw_only=True, converter=_numbers)

    def __attrs_post_init__(self) -> None:
        for key in (*self.bounds, *self.fill):
            if key not in self.coefficients:
                raise ValueError(f"{key!r} has bounds or a fill value, but no coefficient.")
        for key in self.coefficients:
            if isinstance(key, tuple) and key[0] in self.coefficients:
                raise ValueError(f"{key[0]!r} is used both as a number and as a category.")

    @lazy
    def terms(self) -> tuple[Term, ...]:
        def term(key: Key, coefficient: float) -> Term:
            low, high = self.bounds.get(key, (-math.inf, math.inf))
            return Term(*_feature_and_level(key), coefficient, low, high, self.fill.get(key))

        return tuple(term(key, coefficient) for key, coefficient in self.coefficients.items())

    @lazy
    def reads(self) -> tuple[Column, ...]:
        def column(name: str, terms: list[Term]) -> Column:
            levels = tuple(term.level for term in terms if term.level is not None)
            return Column(name, "category" if levels else "number", levels)

        by_feature = groupby(lambda term: term.feature, self.terms)
        return tuple(column(name, terms) for name, terms in by_feature.items())

    @lazy
    def features(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.reads)

    @property
    def _start(self) -> float:
        return 0.0

    def total(self, columns: FeatureArrays) -> Array:
        """Each row's sum; NaN where an input is missing and has no fill value."""
        total = np.asarray(self._start)
        with np.errstate(all="ignore"):
            for term in self.terms:
                total = total + term.coefficient * term.inputs(columns)
        return total

    def formula(self, number: Callable[[float], str] = in_full) -> str:
        """The sum as text, such as "1 + a - 2 * b"."""
        text = number(self._start) if self._start or not self.terms else ""
        for term in self.terms:
            size = abs(term.coefficient)
            product = term.name if size == 1 else f"{number(size)} * {term.name}"
            plus, minus = (" + ", " - ") if text else ("", "-")
            text += (minus if term.coefficient < 0 else plus) + product
        return text

    def __repr__(self) -> str:
        given = attrs.asdict(self, recurse=False)
        coefficients, guards = given.pop("coefficients"), ("bounds", "fill")
        shown = [name for name in given if name not in guards] + [g for g in guards if given[g]]
        options = "".join(f", {name}={given[name]!r}" for name in shown)
        return f"{type(self).__name__}({coefficients!r}{options})"


@attrs.frozen(slots=False, repr=False)
class Oblique(LinearForm):
    """Sends a row to child 0 if a weighted sum of its features is at most `at`, else to child 1.

    A key is the name of a feature of numbers, or `(name, category)` for an input that is 1 for
    that category and 0 for any other. `bounds` and `fill` are as in `Linear`. The split has no
    answer for a row that lacks an input with no fill value.

    >>> split = dt.Oblique({"a": 1.0, "b": -2.0, ("wood", "oak"): 0.25}, at=0.5)
    >>> split.describe(0)
    'a - 2 * b + 0.25 * [wood = oak] <= 0.5'
    """

    at: float = attrs.field(converter=_finite)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if not self.coefficients:
            raise ValueError("An oblique split needs at least one term.")

    @property
    def branches(self) -> int:
        return 2

    def route(self, columns: FeatureArrays) -> Array:
        total = self.total(columns)
        return np.where(np.isnan(total), UNKNOWN, total > self.at)

    def describe(self, branch: int) -> str:
        return f"{self.formula()} {'>' if branch else '<='} {in_full(self.at)}"


@attrs.frozen(slots=False, repr=False)
class Linear(LinearForm):
    """A leaf model that answers with `intercept` plus a weighted sum of a row's features.

    Keys are as in `Oblique`. `bounds` gives a key the `(low, high)` that its input is clipped to,
    and `fill` the number that stands in for a gap. Without one, a gap makes the answer NaN.

    >>> model = dt.Linear({"a": 3.0}, intercept=1.0, bounds={"a": (0, 10)}, fill={"a": 5})
    >>> model.predict({"a": np.array([2, 1000, np.nan])}).tolist(), model.describe()
    ([7.0, 31.0, 16.0], '1 + 3 * a')
    """

    intercept: float = attrs.field(default=0.0, converter=_finite)

    @property
    def _start(self) -> float:
        return self.intercept

    def predict(self, columns: FeatureArrays) -> Array:
        return self.total(columns)

    def refit(self, columns: FeatureArrays, targets: Array, weights: Array) -> "Linear":
        """The same terms by weighted least squares, clipped to these rows' ranges.

        A gap stands at the mean. A term that does not vary here is dropped,
        and with fewer than two rows for each number to be fitted, so are all.
        """
        inputs, bounds, fill = {}, {}, {}
        for key, term in zip(self.coefficients, self.terms):
            values = term._replace(low=-math.inf, high=math.inf, fill=None).inputs(columns)
            known = np.isfinite(values)
            if known.any() and np.ptp(values[known]):
                bounds[key] = values[known].min(), values[known].max()
                fill[key] = np.average(values[known], weights=weights[known])
                inputs[key] = np.nan_to_num(values.clip(*bounds[key]), nan=fill[key])
        mean, root = np.average(targets, weights=weights), np.sqrt(weights)
        if not inputs or len(targets) < 2 * (len(inputs) + 1):
            return Linear({}, mean)
        design = np.column_stack(list(inputs.values()))
        design_means = np.average(design, axis=0, weights=weights)
        design = (design - design_means) * root[:, None]
        scale = np.abs(design).max(axis=0)
        slopes = np.linalg.lstsq(design / scale, (targets - mean) * root, rcond=1e-8)[0] / scale
        intercept = mean - slopes @ design_means
        return Linear(dict(zip(inputs, slopes)), intercept, bounds=bounds, fill=fill)

    def describe(self) -> str:
        return self.formula(lambda number: amount(number, 6))

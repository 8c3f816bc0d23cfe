"""Scores: functions from a batch of splits to one number for each, and their arithmetic."""

import inspect
from collections.abc import Callable
from numbers import Real
from typing import Any, ClassVar

import attrs
import numpy as np

from dtree_fp._support import Array, read_only
from dtree_fp.scores.batch import Splits
from dtree_fp.scores.statistic import Layout, Statistic, Sums, class_weights

_FLOAT = np.dtype(np.float64)


class CriterionError(ValueError):
    """A user's criterion broke a rule. The message names the function and the fix.

    >>> dt.grow(melons, dt.decrease(lambda p: 1 - (p**2).sum()))
    Traceback (most recent call last):
    dtree_fp.scores.score.CriterionError: <lambda> returned shape ()...axis=0...
    """


def name_of(function: object) -> str:
    function = getattr(function, "func", function)  # see through functools.partial
    return getattr(function, "__name__", None) or type(function).__name__


def call_checked(function: Callable[[Any], Any], argument: Any, shape: tuple[int, ...]) -> Array:
    """A user's function's result as floats of the promised shape."""
    try:
        result = function(argument)
    except CriterionError:
        raise  # an inner function is at fault, and has been named
    except Exception as error:
        if isinstance(error, ValueError) and "read-only" in str(error):
            raise CriterionError(
                f"{name_of(function)} writes into its argument, which is read-only. "
                "Write `x = x / y` instead of `x /= y`, or work on `x.copy()`."
            ) from error
        if isinstance(error, TypeError) and "Splits" in str(error):
            raise CriterionError(
                f"{name_of(function)} uses the batch of splits as if it were an array. If it is an "
                "impurity of class shares, wrap it in dt.decrease(...); a score reads s.children."
            ) from error
        error.add_note(f"This was raised in the criterion {name_of(function)}.")
        raise
    if type(result) is np.ndarray and result.dtype == _FLOAT and result.shape == shape:
        return result
    values = np.asarray(result)
    if values.dtype.kind not in "fiub":
        raise CriterionError(
            f"{name_of(function)} returned {result!r:.80}. It must return real numbers."
        )
    if values.shape != shape:
        raise CriterionError(
            f"{name_of(function)} returned shape {values.shape}, but must return one number per "
            f"candidate: shape {shape}. The candidate axis is last, so reduce over the others, as "
            "in .sum(axis=0). For a function of one split at a time, use dt.scalar."
        )
    return values.astype(np.float64, copy=False)


class _Help:
    """What `help` shows for a score: its own functions' words, and not its class's methods."""

    def __init__(self, of_class: str | None) -> None:
        self._of_class = of_class

    def __get__(self, score: "Score | None", _owner: type) -> str | None:
        if score is None:
            return self._of_class
        use = "A score, for dt.grow, dt.cart or dt.greedy. Higher is better; see help(dt.Score)."
        return "\n\n".join([use, *filter(None, map(inspect.getdoc, score.functions))])


class Score:
    """A function from `Splits` to one number per candidate. Higher is better, and -inf is a veto.

    Scores combine with each other and with numbers through `+ - * /`. A veto in any part stands.

    >>> 0.7 * dt.gini_gain + 0.3 * dt.information_gain
    ((0.7 * decrease(gini)) + (0.3 * decrease(entropy)))
    """

    __slots__ = ()
    __array_ufunc__: ClassVar[None] = None  # so that a NumPy scalar defers to __rmul__
    statistic: Statistic

    def __init_subclass__(cls) -> None:
        cls.__doc__ = _Help(cls.__doc__)  # type: ignore[assignment]

    def __call__(self, splits: Splits) -> Array:
        raise NotImplementedError

    @property
    def functions(self) -> tuple[Callable[[Any], Any], ...]:
        """The users' functions that it is made of."""
        return tuple(function for part in self.parts for function in part.functions)

    @property
    def parts(self) -> tuple["Score", ...]:
        return ()

    def scale(self, totals: Sums) -> Array | float:
        """For each node, the size of the numbers whose rounding errors end up in the score."""
        raise NotImplementedError

    def __add__(self, other: Any) -> "Score":
        return _combine("+", self, other)

    def __radd__(self, other: Any) -> "Score":
        return _combine("+", other, self)

    def __sub__(self, other: Any) -> "Score":
        return _combine("-", self, other)

    def __rsub__(self, other: Any) -> "Score":
        return _combine("-", other, self)

    def __mul__(self, other: Any) -> "Score":
        return _combine("*", self, other)

    def __rmul__(self, other: Any) -> "Score":
        return _combine("*", other, self)

    def __truediv__(self, other: Any) -> "Score":
        return _combine("/", self, other)

    def __rtruediv__(self, other: Any) -> "Score":
        return _combine("/", other, self)

    def __neg__(self) -> "Score":
        return _combine("*", -1, self)


@attrs.frozen(repr=False)
class _Plain(Score):
    function: Callable[[Splits], Any]
    statistic: Statistic
    one_at_a_time: bool = False

    @property
    def functions(self) -> tuple[Callable[[Any], Any], ...]:
        return (self.function,)

    def __call__(self, splits: Splits) -> Array:
        if not self.one_at_a_time:
            return call_checked(self.function, splits, (len(splits),))
        return np.array(
            [call_checked(self.function, splits.take(i), ()) for i in range(len(splits))]
        )

    def scale(self, totals: Sums) -> float:
        # Class shares are of size 1. Other sums have units that the score may or may not have.
        return float(self.statistic.predicts_classes)

    def __repr__(self) -> str:
        return name_of(self.function)


def _per_weight(sums: Array, weight: Array) -> Array:
    return read_only(np.divide(sums, weight, order="C"))


@attrs.frozen(repr=False)
class Decrease(Score):
    """The drop in an impurity. The engine sees this shape, and bounds it if it is concave."""

    impurity: Callable[[Any], Any]
    concave: bool
    statistic: Statistic

    @property
    def functions(self) -> tuple[Callable[[Any], Any], ...]:
        return (self.impurity,)

    def of_means(self, means: Array, layout: Layout) -> Array:
        """The impurity of read-only `[entry, candidate]` sums per unit of weight."""
        argument = Sums(means, layout) if layout.spans or not layout.classes else means
        return call_checked(self.impurity, argument, means.shape[1:])

    def of_sums(self, sums: Array, layout: Layout) -> Array:
        return self.of_means(_per_weight(sums, layout.read(sums, "weight")), layout)

    def __call__(self, splits: Splits) -> Array:
        layout, sizes = splits.context.layout, splits.sizes
        means = _per_weight(splits.children.swapaxes(0, 1), sizes)
        after = self.of_means(means.reshape(len(means), -1), layout).reshape(sizes.shape)
        weight = sizes.sum(axis=0)
        if len(splits) < 200:
            gain = self.of_means(_per_weight(splits.parent, weight), layout)
        else:  # neighbouring candidates mostly share a parent
            first, lengths = splits.runs()
            parents = _per_weight(splits.children[:, :, first].sum(axis=0), weight[first])
            gain = self.of_means(parents, layout).repeat(lengths)
        gain = gain - (sizes * after).sum(axis=0) / weight
        return np.asarray(gain * splits.known_share) if splits.context.leaves_out else gain

    def scale(self, totals: Sums) -> Array | float:
        if totals.layout.spans or not totals.layout.classes:
            return np.abs(self.of_sums(totals.array, totals.layout))
        # Not the node's own: 1 - sum(p * p) rounds no better where it is nearly 0.
        classes = totals.layout.classes
        probes = np.ones((classes, 2))
        probes[1:, 1] = 0
        return float(np.nan_to_num(np.abs(self.of_sums(probes, totals.layout)), posinf=0).max())

    def __repr__(self) -> str:
        return f"decrease({name_of(self.impurity)})"


_OPERATIONS: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


@attrs.frozen(repr=False)
class Arithmetic(Score):
    symbol: str
    left: Score | float
    right: Score | float
    statistic: Statistic

    @property
    def parts(self) -> tuple[Score, ...]:
        return tuple(side for side in (self.left, self.right) if isinstance(side, Score))

    def __call__(self, splits: Splits) -> Array:
        sides = [s(splits) if isinstance(s, Score) else s for s in (self.left, self.right)]
        with np.errstate(invalid="ignore"):
            result: Array = _OPERATIONS[self.symbol](*sides)
        for side in sides:
            if isinstance(side, np.ndarray) and not side.min() > -np.inf:
                result[side == -np.inf] = -np.inf
        return result

    def scale(self, totals: Sums) -> Array | float:
        left, right = (
            s.scale(totals) if isinstance(s, Score) else abs(s) for s in (self.left, self.right)
        )
        if self.symbol == "/":
            return left if isinstance(self.right, Score) else left / right
        return left * right if self.symbol == "*" else left + right

    def __repr__(self) -> str:
        return f"({self.left!r} {self.symbol} {self.right!r})"


@attrs.frozen(repr=False)
class _Vetoed(Score):
    score: Score
    when: Callable[[Splits], Any]
    statistic: Statistic

    @property
    def parts(self) -> tuple[Score, ...]:
        return self.score, _Plain(self.when, self.statistic)

    def __call__(self, splits: Splits) -> Array:
        vetoed = call_checked(self.when, splits, (len(splits),))
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(vetoed, -np.inf, self.score(splits))

    def scale(self, totals: Sums) -> Array | float:
        return self.score.scale(totals)

    def __repr__(self) -> str:
        return f"veto({self.score!r}, when={name_of(self.when)})"


def _combine(symbol: str, left: Any, right: Any) -> Score:
    if not all(isinstance(side, Real) or callable(side) for side in (left, right)):
        return NotImplemented  # type: ignore[no-any-return]
    statistics = [side.statistic for side in (left, right) if isinstance(side, Score)]
    check_same_statistic(left, right)
    if symbol == "/" and right == 0:
        raise ZeroDivisionError(f"{left!r} cannot be divided by 0.")
    first, second = (
        float(side) if isinstance(side, Real) else as_score(side, statistics[0])
        for side in (left, right)
    )
    return Arithmetic(symbol, first, second, statistics[0])


def check_same_statistic(one: object, other: object) -> None:
    if isinstance(one, Score) and isinstance(other, Score) and one.statistic != other.statistic:
        raise CriterionError(
            f"{one!r} and {other!r} read different statistics, so they cannot be combined. "
            "Make one dt.Statistic with all the terms, and pass it to both."
        )


def as_score(function: Any, statistic: Statistic = class_weights) -> Score:
    """A score as it is, and a plain function of `Splits` as a score."""
    return function if isinstance(function, Score) else score(function, statistic=statistic)


def _checked(function: Any, statistic: Statistic) -> Any:
    if not callable(function):
        raise TypeError(f"A score is a function, such as dt.gini_gain, not {function!r}.")
    if not isinstance(statistic, Statistic):
        raise TypeError(f"statistic must be a dt.Statistic, not {statistic!r}.")
    return function


def score(function: Callable[[Splits], Any], *, statistic: Statistic = class_weights) -> Score:
    """A score from a function of a whole batch of `Splits`.

    >>> def accuracy(s):
    ...     return s.children.max(axis=1).sum(axis=0) / s.sizes.sum(axis=0)
    >>> dt.grow(melons, dt.score(accuracy)).split.feature
    '纹理'
    """
    return _Plain(_checked(function, statistic), statistic)


def scalar(function: Callable[[Splits], Any], *, statistic: Statistic = class_weights) -> Score:
    """A score from a function of one split, whose arrays have no candidate axis. It is slow.

    >>> def accuracy(s):
    ...     return sum(max(branch) for branch in s.children) / sum(s.sizes)
    >>> dt.grow(melons, dt.scalar(accuracy)).split.feature
    '纹理'
    """
    return _Plain(_checked(function, statistic), statistic, one_at_a_time=True)


def decrease(
    impurity: Callable[[Any], Any], *, concave: bool = False, statistic: Statistic = class_weights
) -> Score:
    """The drop in an impurity from a node to its children, times the share of known rows.

    The impurity is given class shares as `p[class, candidate]` or, with a statistic of your own,
    its sums per unit of weight, by name. `concave=True` lets the engine skip cuts that cannot win.

    >>> def tsallis(p):
    ...     return (1 - (p**1.5).sum(axis=0)) / 0.5
    >>> dt.grow(melons, dt.decrease(tsallis, concave=True)).split.feature
    '纹理'
    """
    return Decrease(_checked(impurity, statistic), bool(concave), statistic)


def veto(score: Score | Callable[[Splits], Any], *, when: Callable[[Splits], Any]) -> Score:
    """The score, but -inf for the candidates where `when` is true.

    >>> def lacks_a_class(s):
    ...     return s.children.min(axis=(0, 1)) < 1
    >>> tree = dt.grow(melons, dt.veto(dt.gini_gain, when=lacks_a_class))
    >>> min(min(leaf.stats.sums) for leaf in dt.leaves(tree))
    1.0
    """
    inner = as_score(score)
    return _Vetoed(inner, _checked(when, inner.statistic), inner.statistic)

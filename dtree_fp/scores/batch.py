"""The batch of candidate splits that a score is given."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np

from dtree_fp._support import Array, lazy, read_only
from dtree_fp.records.schema import Column
from dtree_fp.scores.statistic import Layout


class Context(NamedTuple):
    """What the candidates of some nodes share. A job is `node * len(columns) + feature`."""

    layout: Layout
    columns: tuple[Column, ...]
    depth: Array  # [node]
    totals: Array  # [node, entry], with the rows that are left out of the children
    used: Array  # [node, feature]
    leaves_out: bool  # whether any row is left out


class Splits:
    """Candidate splits, read-only, with the candidate axis last.

    children     [branch, class, candidate]  the weight of each class in each branch
    parent       [class, candidate]          `children.sum(axis=0)`
    sizes        [branch, candidate]         the weight of each branch, never 0
    missing      [class, candidate]          the weight left out because the feature is missing
    known_share  [candidate]                 the share of the node's weight that is not left out
    feature, categorical, depth, used  [candidate]

    With a statistic of your own, `splits["name"]` is that sum as `[branch, candidate]`, or as
    `[branch, entry, candidate]` if it has several entries. To try a score, make a batch by hand:

    >>> dt.gini_gain(dt.Splits([[[3], [0]], [[0], [3]]]))
    array([0.5])
    """

    children: Array
    context: Context
    _run_jobs: Array  # the job of each run of candidates
    _run_lengths: Array | None  # None if all are 1

    def __init__(self, children: Any, *, missing: Any = None) -> None:
        table = np.array(children, dtype=np.float64)
        if table.ndim != 3:
            raise ValueError(f"children must be [branch, class, candidate], not {table.shape}.")
        _, classes, count = table.shape
        totals = table.sum(axis=0) + (0 if missing is None else np.asarray(missing))
        depth, used = np.zeros(count, np.int64), np.zeros((count, 1), bool)
        context = Context(
            Layout(classes), (Column("x0"),), depth, totals.T, used, missing is not None
        )
        vars(self).update(vars(Splits.of(read_only(table), context, np.arange(count), None)))

    @classmethod
    def of(
        cls, children: Array, context: Context, jobs: Array, lengths: Array | None, **known: Any
    ) -> "Splits":
        """The engine's way in: read-only sums, and the job and length of each run of them."""
        batch = object.__new__(cls)
        vars(batch).update(known, children=children, context=context)
        vars(batch).update(_run_jobs=jobs, _run_lengths=lengths)
        return batch

    def take(self, candidates: Any) -> "Splits":
        """Some of the candidates; a lone index drops the candidate axis."""
        children = read_only(self.children.take(candidates, axis=-1))
        return Splits.of(children, self.context, self.jobs[candidates], None)

    def runs(self) -> tuple[Array, Array]:
        """The first of each run of candidates that divide the same rows, and the runs' lengths."""
        lengths = self._run_lengths
        lengths = np.ones(len(self), np.int64) if lengths is None else lengths.copy()
        return lengths.cumsum() - lengths, lengths

    def spans_nodes(self) -> bool:
        features = len(self.context.columns)
        return bool(self._run_jobs[0] // features != self._run_jobs[-1] // features)

    def __len__(self) -> int:
        return self.children.shape[2] if self.children.ndim == 3 else 1

    def __getitem__(self, name: str) -> Array:
        sums = self.context.layout.read(self.children.swapaxes(0, 1), name)
        return sums.swapaxes(0, 1) if sums.ndim == self.children.ndim else sums

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise ValueError(f"the batch is read-only, so {name} cannot be set")

    def __repr__(self) -> str:
        return f"Splits(children={np.array2string(self.children, prefix='Splits(children=')})"

    @lazy
    def parent(self) -> Array:
        return _locked(self.children.sum(axis=0))

    @lazy
    def sizes(self) -> Array:
        return _locked(self["weight"])

    @lazy
    def missing(self) -> Array:
        if not self.context.leaves_out:
            return _constant(0.0, self.children.shape[1:])
        return _locked(np.take(self.context.totals.T, self.node, axis=1) - self.parent)

    @lazy
    def known_share(self) -> Array:
        if not self.context.leaves_out:
            return _constant(1.0, self.children.shape[2:])
        weights = self.context.layout.read(self.context.totals.T, "weight")
        return _locked(np.minimum(self.sizes.sum(axis=0) / weights[self.node], 1))

    @lazy
    def feature(self) -> Array:
        return self._look_up(np.array([column.name for column in self.context.columns], object))

    @lazy
    def categorical(self) -> Array:
        return self._look_up(np.array([c.kind == "category" for c in self.context.columns]))

    @lazy
    def depth(self) -> Array:
        return _locked(self.context.depth[self.node])

    @lazy
    def used(self) -> Array:
        return self._by_candidate(self.context.used.reshape(-1)[self._run_jobs] != 0)

    @lazy
    def node(self) -> Array:
        """A number that is the same for the candidates of one node."""
        return self._by_candidate(self._run_jobs // len(self.context.columns))

    @lazy
    def jobs(self) -> Array:
        return self._by_candidate(self._run_jobs)

    def per_feature(self, values: Mapping[str, float], default: float | None = None) -> Array:
        """Each candidate's value in a mapping from feature names, such as costs."""
        names = [column.name for column in self.context.columns]
        if unknown := values.keys() - set(names):
            raise KeyError(f"{sorted(unknown)} are not among the features, which are {names}.")
        if default is None and (lacking := [name for name in names if name not in values]):
            raise KeyError(f"There is no value for {lacking}. Add them, or give a default.")
        return self._look_up(np.array([values.get(name, default) for name in names], np.float64))

    def _look_up(self, by_feature: Array) -> Array:
        return self._by_candidate(by_feature[self._run_jobs % len(by_feature)])

    def _by_candidate(self, by_run: Array) -> Array:
        return _locked(by_run if self._run_lengths is None else by_run.repeat(self._run_lengths))


def _constant(value: float, shape: tuple[int, ...]) -> Array:
    """As `np.broadcast_to`, whose checks would cost more than many a small batch."""
    one = np.array(value)
    return np.ndarray(shape, one.dtype, one.tobytes(), strides=(0,) * len(shape))


def _locked(values: Any) -> Array:
    return read_only(values) if isinstance(values, np.ndarray) else cast(Array, values)

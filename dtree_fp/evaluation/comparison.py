"""Several criteria or recipes, cross-validated on the same folds."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from functools import partial
from typing import Any, Literal, Protocol, TypeAlias, Unpack

import attrs
from toolz import frequencies

from dtree_fp.builders.grow import grow
from dtree_fp.builders.options import GrowOptions
from dtree_fp.evaluation.cross_validate import CrossValidation, Fold, FoldRunner, held_out_folds
from dtree_fp.evaluation.folds import Folds
from dtree_fp.evaluation.held_out import Error
from dtree_fp.evaluation.measures import Metric, check_metric
from dtree_fp.evaluation.progress import progress
from dtree_fp.evaluation.rivals import fit_estimator, is_estimator
from dtree_fp.evaluation.standings import Comparison as Comparison
from dtree_fp.evaluation.standings import Key
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.scores.score import Score, name_of
from dtree_fp.scores.selection import Criterion, Selection


class _Estimator(Protocol):
    def fit(self, X: Any, y: Any, /) -> Any: ...
    def predict(self, X: Any, /) -> Any: ...


Entry: TypeAlias = Score | Selection | Callable[..., Any] | _Estimator

_RECIPE = (
    "compare takes a plain function as a recipe, from a dataset and the options to a tree. "
    "If {name!r} is a score, wrap it in dt.score; if an impurity, in dt.decrease."
)


class _EntryOptions(GrowOptions, total=False):
    """The options of `grow` and of the built-in recipes."""

    score: Criterion
    prune: bool
    confidence: float
    min_weight: float
    rule: Literal["lowest", "one_se"]


def _name_of(entry: Entry) -> str:
    is_value = isinstance(entry, Score | Selection) or is_estimator(entry)
    return " ".join(repr(entry).split()) if is_value else name_of(entry)


def _named(entries: Mapping[str, Entry] | Iterable[Entry]) -> dict[str, Entry]:
    if isinstance(entries, str) or is_estimator(entries) or not isinstance(entries, Iterable):
        raise TypeError(f"Give a list or a dict of criteria or recipes, not {entries!r}.")
    if isinstance(entries, Mapping):
        pairs = [(str(name), entry) for name, entry in entries.items()]
    else:
        pairs = [(_name_of(entry), entry) for entry in entries]
    for name, entry in pairs:
        if not (callable(entry) or isinstance(entry, Selection) or is_estimator(entry)):
            raise TypeError(f"{entry!r:.80} is neither a criterion nor a recipe, in {name!r}.")
    for name, count in frequencies(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{count} entries are called {name!r}. Name them in a dict.")
    return dict(pairs)


def _check_options(name: str, entry: Any, options: Mapping[str, Any]) -> None:
    if isinstance(entry, partial) and (both := sorted(entry.keywords.keys() & options)):
        raise ValueError(f"{name!r} sets {both}, and so does compare. Set it in one place.")
    if not options:
        return
    if is_estimator(entry):
        raise TypeError(
            f"compare() cannot pass {sorted(options)} to the estimator {name!r}. "
            "Set the options of each entry, with functools.partial."
        )
    own = inspect.signature(grow if isinstance(entry, Score | Selection) else entry)
    try:
        own.bind_partial(**options)
    except TypeError as error:
        raise TypeError(f"compare() {error}, which {name!r} does not take.") from None


def _runner(
    rows: Dataset, name: str, entry: Any, options: Mapping[str, Any], metric: Metric, error: Error
) -> FoldRunner:
    if isinstance(entry, Score | Selection):
        return FoldRunner(rows, partial(grow, score=entry, **options), metric, error)
    if is_estimator(entry):
        return FoldRunner(rows, partial(fit_estimator, entry), metric, error)
    advice = _RECIPE.format(name=name)
    return FoldRunner(rows, partial(entry, **options), metric, error, repr(name), advice)


@attrs.frozen
class _Cancelling(Executor):
    """Lends an executor, and cancels what is still waiting there once `cleanup` closes."""

    executor: Executor
    cleanup: ExitStack

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = self.executor.submit(function, *args, **kwargs)
        self.cleanup.callback(future.cancel)
        return future


def compare(
    data: Sequence[Record] | Mapping[str, Sequence[Record]],
    entries: Mapping[str, Entry] | Iterable[Entry],
    *,
    folds: Folds = 10,
    repeats: int = 1,
    metric: Metric = None,
    error: Error = None,
    executor: Executor | None = None,
    **options: Unpack[_EntryOptions],
) -> Comparison:
    """Cross-validate each entry on a dataset, or on each of a dict of them, with shared folds.

    An entry is a `Score` or a `Selection` to grow with, a scikit-learn estimator, or else a recipe
    such as `dt.c45`: wrap a plain function of `Splits` in `dt.score`. A recipe may return a tree, a
    sequence of trees, a function of rows, or an object with `predict`. Other options go to every
    entry. `folds`, `seed`, `repeats`, `metric`, `error` and `executor` are `cross_validate`'s.

    >>> result = dt.compare(penguins, {"gini": dt.gini_gain, "C4.5": dt.c45}, max_depth=2)
    >>> {name: (row.depth, row.score > 0.9) for name, row in result.items()}
    {'gini': (2.0, True), 'C4.5': (2.0, True)}
    """
    check_metric(metric, error)
    seed = options.pop("seed", 0)  # of the folds; an entry has its own
    given = data.items() if isinstance(data, Mapping) else [(None, data)]
    tables, named = [(label, as_dataset(rows)) for label, rows in given], _named(entries)
    if not (tables and named):
        raise ValueError("compare needs at least one dataset, and one criterion or recipe.")
    for name, entry in named.items():
        _check_options(name, entry, options)
    splits = [held_out_folds(rows, folds, seed, repeats) for _, rows in tables]

    with ExitStack() as cleanup:
        pool = _Cancelling(executor, cleanup) if executor else None
        advance = cleanup.enter_context(progress(len(named) * sum(map(len, splits))))
        # Every run is submitted before any is awaited.
        runs: dict[Key, Iterator[Fold]] = {
            name if label is None else (str(label), name): _runner(
                rows, name, entry, options, metric, error
            ).run(shared, pool)
            for (label, rows), shared in zip(tables, splits)
            for name, entry in named.items()
        }

        def finished(run: Iterator[Fold]) -> Iterator[Fold]:
            for fold in run:
                advance()
                yield fold

        results = {key: tuple(finished(run)) for key, run in runs.items()}
    return Comparison({key: CrossValidation(own, repeats) for key, own in results.items()})

"""Several criteria or recipes, cross-validated on the same folds."""

import inspect
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from functools import partial
from typing import Any, Literal, TypeAlias, Unpack

import attrs
from toolz import frequencies

from dtree_fp._support.tabular import Tabular
from dtree_fp.builders.grow import grow
from dtree_fp.builders.options import GrowOptions
from dtree_fp.evaluation.cross_validate import CrossValidation, Fold, run_folds
from dtree_fp.evaluation.folds import Folds, fold_numbers
from dtree_fp.evaluation.held_out import Error
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.scores.score import Score, name_of
from dtree_fp.scores.selection import Criterion, Selection
from dtree_fp.tree.nodes import Leaf, Node, Tree

Entry: TypeAlias = Score | Selection | Callable[..., Tree]
Key: TypeAlias = str | tuple[str, str]

QUIET_SECONDS = 1.0  # a run shorter than this shows no progress bar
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


@attrs.frozen(repr=False, eq=False)
class Comparison(Tabular, Mapping[Key, CrossValidation]):
    """Each entry's `CrossValidation`, by name, or by `(data, name)` where the data were named.

    >>> result = dt.compare(penguins, {"gini": dt.gini_gain}, folds=3)
    >>> len(result["gini"].scores), result.to_frame().shape
    (3, (1, 7))
    """

    _results: dict[Key, CrossValidation]

    def __getitem__(self, key: Key) -> CrossValidation:
        return self._results[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def columns(self) -> dict[str, list[Any]]:
        keys = [key if isinstance(key, tuple) else (key,) for key in self]
        names = dict(zip(("data", "name")[-len(keys[0]) :], map(list, zip(*keys))))
        figures = "metric", "score", "standard_error", "leaves", "depth", "seconds"
        return names | {name: [getattr(row, name) for row in self.values()] for name in figures}


def _named(entries: Mapping[str, Entry] | Iterable[Entry]) -> dict[str, Entry]:
    if isinstance(entries, str) or not isinstance(entries, Iterable):
        raise TypeError(f"Give a list or a dict of criteria or recipes, not {entries!r}.")
    if isinstance(entries, Mapping):
        pairs = [(str(name), entry) for name, entry in entries.items()]
    else:
        pairs = [(repr(e) if isinstance(e, Score | Selection) else name_of(e), e) for e in entries]
    for name, entry in pairs:
        if not (callable(entry) or isinstance(entry, Selection)):
            raise TypeError(f"{entry!r:.80} is neither a criterion nor a recipe, in {name!r}.")
    for name, count in frequencies(name for name, _ in pairs).items():
        if count > 1:
            raise ValueError(f"{count} entries are called {name!r}. Name them in a dict.")
    return dict(pairs)


def _check_options(name: str, entry: Entry, options: Mapping[str, Any]) -> None:
    if isinstance(entry, partial) and (both := sorted(entry.keywords.keys() & options)):
        raise ValueError(f"{name!r} sets {both}, and so does compare. Set it in one place.")
    if not options:
        return
    own = inspect.signature(grow if isinstance(entry, Score | Selection) else entry)
    try:
        own.bind_partial(**options)
    except TypeError as error:
        raise TypeError(f"compare() {error}, which {name!r} does not take.") from None


def _fit(name: str, entry: Entry, options: Mapping[str, Any], data: Dataset) -> Tree:
    if isinstance(entry, Score | Selection):
        return grow(data, entry, **options)
    try:
        tree: object = entry(data, **options)
    except Exception as error:
        error.add_note(_RECIPE.format(name=name))
        raise
    if not isinstance(tree, Leaf | Node):
        raise TypeError(f"{name!r} returned {tree!r:.80}, but {_RECIPE.format(name=name)}")
    return tree


@attrs.frozen
class _Cancelling(Executor):
    """Lends an executor, and cancels what is still waiting there once `cleanup` closes."""

    executor: Executor
    cleanup: ExitStack

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = self.executor.submit(function, *args, **kwargs)
        self.cleanup.callback(future.cancel)
        return future


def _progress(total: int, cleanup: ExitStack) -> Callable[[], object]:
    """A function to call after each fit, which moves a bar if somebody is there to see it."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if not (in_notebook or (sys.stderr and sys.stderr.isatty())):
        return lambda: None
    from tqdm import tqdm

    bar = cleanup.enter_context(tqdm(total=total, unit="fit", delay=QUIET_SECONDS, leave=False))
    return lambda: bar.update()


def compare(
    data: Sequence[Record] | Mapping[str, Sequence[Record]],
    entries: Mapping[str, Entry] | Iterable[Entry],
    *,
    folds: Folds = 10,
    error: Error = None,
    executor: Executor | None = None,
    **options: Unpack[_EntryOptions],
) -> Comparison:
    """Cross-validate each entry on a dataset, or on each of a dict of them, with shared folds.

    An entry is a `Score` or a `Selection` to grow with, or else a recipe such as `dt.c45`: wrap a
    plain function of `Splits` in `dt.score`. Other options go to every entry. `folds`, `seed`,
    `error` and `executor` are those of `cross_validate`.

    >>> result = dt.compare(penguins, {"gini": dt.gini_gain, "C4.5": dt.c45}, max_depth=2)
    >>> {name: (row.depth, row.score > 0.9) for name, row in result.items()}
    {'gini': (2.0, True), 'C4.5': (2.0, True)}
    """
    seed = options.pop("seed", 0)  # of the folds; an entry has its own
    given = data.items() if isinstance(data, Mapping) else [(None, data)]
    tables, named = [(label, as_dataset(rows)) for label, rows in given], _named(entries)
    if not (tables and named):
        raise ValueError("compare needs at least one dataset, and one criterion or recipe.")
    for name, entry in named.items():
        _check_options(name, entry, options)
    numbers = [fold_numbers(rows, folds, seed) for _, rows in tables]
    fits = [len(named) * len(set(n[rows.weights > 0])) for n, (_, rows) in zip(numbers, tables)]

    with ExitStack() as cleanup:
        pool = _Cancelling(executor, cleanup) if executor else None
        advance = _progress(sum(fits), cleanup)
        # Every run is submitted before any is awaited.
        runs: dict[Key, Iterator[Fold]] = {
            name if label is None else (str(label), name): run_folds(
                rows, partial(_fit, name, entry, options), shared, error, pool
            )
            for (label, rows), shared in zip(tables, numbers)
            for name, entry in named.items()
        }

        def finished(run: Iterator[Fold]) -> Iterator[Fold]:
            for fold in run:
                advance()
                yield fold

        return Comparison({key: CrossValidation(tuple(finished(run))) for key, run in runs.items()})

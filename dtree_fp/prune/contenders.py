"""Several ways to grow a tree, each tried at every size on the same folds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp._support.tabular import Tabular
from dtree_fp.evaluation.folds import Fit, Folds, fold_numbers
from dtree_fp.evaluation.measures import Metric, check_metric
from dtree_fp.evaluation.progress import progress
from dtree_fp.prune.complexity import Risk, cost_complexity, path_columns
from dtree_fp.prune.cross_validation import check_direction
from dtree_fp.prune.fold_trees import (
    adds_up,
    fold_trees,
    held_out_errors,
    spaced_steps,
    typical_alphas,
)
from dtree_fp.prune.folding import with_statistics
from dtree_fp.prune.shrinkage import check_strength, shrink
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.tree.nodes import Tree

_EVEN = 0.25  # standard errors: a smaller lead is no reason for a larger tree


class Trial(NamedTuple):
    """The tree called `name`, pruned at `alpha` and shrunk, with its held-out error."""

    name: str
    alpha: float
    leaves: int
    shrinkage: float
    error: float
    standard_error: float


@attrs.frozen(repr=False)
class Trials(Tabular):
    """Every `Trial`, as a table. Those of the same rows and folds can be joined with `+`."""

    tried: tuple[Trial, ...]
    _grown: dict[str, tuple[Tree, Risk]] = attrs.field(hash=False)

    @property
    def best(self) -> Trial:
        """The one of fewest leaves within a quarter of a standard error of the lowest error."""
        lowest = min(self.tried, key=lambda trial: trial.error)
        rounding = 1e-10 * max(abs(trial.error) for trial in self.tried)
        allowed = lowest.error + _EVEN * lowest.standard_error + rounding
        even = (trial for trial in self.tried if trial.error <= allowed)
        return min(even, key=lambda trial: trial.leaves)

    def tree(self, trial: Trial | None = None) -> Tree:
        """The tree of a trial, by default the best, as grown on all the rows."""
        trial = trial or self.best
        grown, risk = self._grown[trial.name]
        return shrink(cost_complexity(grown, trial.alpha, risk=risk), trial.shrinkage)

    def __add__(self, other: "Trials") -> "Trials":
        if shared := sorted(self._grown.keys() & other._grown):
            raise ValueError(f"Both have trials called {shared[0]!r}. Rename one.")
        return Trials(self.tried + other.tried, self._grown | other._grown)

    def columns(self) -> dict[str, list[Any]]:
        return {name: list(values) for name, values in zip(Trial._fields, zip(*self.tried))}


def _steps(
    tree: Tree,
    rows: Dataset,
    fit: Fit,
    numbers: Array,
    risk: Risk,
    metric: Metric,
    strengths: Sequence[float],
) -> Iterator[tuple[Any, ...]]:
    """Each size's alpha, leaves, best strength, error and standard error."""
    flat = with_statistics(tree)
    check_metric(metric, classes=bool(flat.schema.classes))
    check_direction(metric, tree, rows)
    alpha, leaves, risks = path_columns(tree, risk)
    steps = slice(None) if adds_up(metric) else spaced_steps(leaves)
    typical, unit = (
        typical_alphas(alpha)[steps],
        1.0 if flat.schema.classes else abs(risks[-1]) or 1,
    )
    folds = list(fold_trees(rows, fit, numbers, flat.schema, risk, None))
    if any(each.models is not None for each in (flat, *(fold.held.flat for fold in folds))):
        strengths = (0,)
    # Labels hardly tell one strength from another, and probabilities do.
    judge: Metric = ("brier" if metric == "brier" else "log_loss") if flat.schema.classes else None
    by_strength = np.array([held_out_errors(folds, typical, judge, unit, s) for s in strengths])
    best = by_strength[:, 0].argmin(axis=0)
    chosen = np.array(strengths, np.float64)[best]
    errors = by_strength[best, :, np.arange(len(best))].T
    for strength in np.unique(chosen).tolist() if metric != judge else ():
        own = chosen == strength
        errors[:, own] = held_out_errors(folds, typical[own], metric, unit, strength)
    return zip(*(column.tolist() for column in (alpha[steps], leaves[steps], chosen, *errors)))


def _counted(fit: Fit, advance: Callable[[], object]) -> Fit:
    def counted(rows: Dataset) -> Tree:
        tree = fit(rows)
        advance()
        return tree

    return counted


def trials(
    data: Sequence[Record],
    fits: Mapping[str, Fit],
    *,
    strengths: Sequence[float] = (0, 1, 3, 10, 30, 100),
    folds: Folds = 5,
    seed: int = 0,
    risk: Risk = None,
    metric: Metric = None,
) -> Trials:
    """The `cross_validated_path` of each named function's tree, with shrinkage, on shared folds.

    Each size is shrunk by the best of `strengths`, as judged by squared error or log-loss, or by
    the Brier score if that is the metric. A tree with leaf models is not shrunk. The other options
    are those of `cross_validated_path`.

    >>> fits = {"stump": lambda rows: dt.id3(rows, max_depth=1), "whole": dt.id3}
    >>> dt.prune.trials(penguins, fits).best.name
    'whole'
    """
    check_metric(metric)
    if not (isinstance(fits, Mapping) and fits and len(strengths)):
        raise ValueError("trials needs a dict of at least one function, and at least one strength.")
    for strength in strengths:
        check_strength(strength)
    rows = as_dataset(data)
    numbers, tried, grown = fold_numbers(rows, folds, seed), [], {}
    with progress(len(fits) * (int(numbers.max()) + 2)) as advance:
        for name, plain_fit in fits.items():
            fit = _counted(plain_fit, advance)
            tree = fit(rows)
            grown[name] = tree, risk
            steps = _steps(tree, rows, fit, numbers, risk, metric, strengths)
            tried += [Trial(name, *step) for step in steps]
    return Trials(tuple(tried), grown)

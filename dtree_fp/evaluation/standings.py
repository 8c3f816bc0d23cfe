"""The result of a comparison, and what can be concluded from it."""

from itertools import combinations
from typing import Any, TypeAlias

import attrs
import numpy as np

from dtree_fp._support import Array
from dtree_fp._support.frozen_mapping import OverEntries
from dtree_fp._support.tabular import Tabular
from dtree_fp.display.plots import plot_estimates
from dtree_fp.evaluation import significance
from dtree_fp.evaluation.cross_validate import CrossValidation
from dtree_fp.evaluation.measures import LOWER_IS_BETTER
from dtree_fp.evaluation.significance import Friedman, PairedTest, PairedTests, Ranks

Key: TypeAlias = str | tuple[str, str]


@attrs.frozen(repr=False, eq=False)
class Comparison(Tabular, OverEntries[Key, CrossValidation]):
    """Each entry's `CrossValidation`, by name, or by `(data, name)` where the data were named.

    >>> result = dt.compare(penguins, {"gini": dt.gini_gain}, folds=3)
    >>> len(result["gini"].scores), result.to_frame().shape
    (3, (1, 7))
    """

    _entries: dict[Key, CrossValidation]

    def columns(self) -> dict[str, list[Any]]:
        keys = [key if isinstance(key, tuple) else (key,) for key in self]
        names = dict(zip(("data", "name")[-len(keys[0]) :], map(list, zip(*keys))))
        figures = "metric", "score", "standard_error", "leaves", "depth", "seconds"
        return names | {name: [getattr(row, name) for row in self.values()] for name in figures}

    def _grid(self) -> dict[str, dict[str, CrossValidation]]:
        """The results by dataset, and then by entry."""
        grid: dict[str, dict[str, CrossValidation]] = {}
        for key, result in self.items():
            data, name = key if isinstance(key, tuple) else ("", key)
            if np.isnan(result.score):
                raise ValueError(f"The {result.metric} of {key!r} is NaN, so it has no rank.")
            grid.setdefault(data, {})[name] = result
        for data, row in grid.items():
            if len(metrics := {result.metric for result in row.values()}) > 1:
                where = f" on {data!r}" * bool(data)
                raise ValueError(f"The entries have different metrics{where}: {sorted(metrics)}.")
        return grid

    def _ranked(self) -> tuple[list[str], Array]:
        """The entries' names, and their ranks as `[dataset, entry]`."""
        rows = list(self._grid().values())
        merits = [
            [-own.score if own.metric in LOWER_IS_BETTER else own.score for own in row.values()]
            for row in rows
        ]
        return list(rows[0]), significance.ranks_within(np.array(merits))

    def ranks(self) -> Ranks:
        """Each entry's mean rank over the datasets, the best first.

        >>> dt.compare(penguins, {"stump": lambda rows: dt.id3(rows, max_depth=1), "ID3": dt.id3}
        ... ).ranks()
        name   mean_rank
        ID3            1
        stump          2
        """
        names, ranks = self._ranked()
        means = zip(names, ranks.mean(axis=0).tolist())
        return Ranks(dict(sorted(means, key=lambda pair: pair[1])))

    def friedman(self) -> Friedman:
        """Friedman's test that all entries have the same mean rank. It needs SciPy."""
        ranks = self._ranked()[1]
        if ranks.shape[0] < 2 or ranks.shape[1] < 3:
            raise ValueError(
                "Friedman's test needs at least two datasets and three entries. "
                "With fewer, use paired_tests()."
            )
        return significance.friedman_test(ranks)

    def paired_tests(self) -> PairedTests:
        """A two-sided test of each pair of entries, with Holm's correction. It needs SciPy.

        Over several datasets it is Wilcoxon's signed-rank test. On one, it is the t-test over the
        folds, with the correction of Nadeau and Bengio for their shared training rows.
        """
        first, *others = rows = list(self._grid().values())
        if len(first) < 2:
            raise ValueError("A paired test needs at least two entries.")
        if len(metrics := {result.metric for result in self.values()}) > 1:
            raise ValueError(
                f"Differences in {sorted(metrics)} cannot be ranked together. Compare the "
                "datasets of classes and those of numbers apart."
            )

        def tested(one: str, two: str) -> tuple[float, float]:
            if others:
                scores = ([row[name].score for row in rows] for name in (one, two))
                gaps = significance.differences(*map(np.array, scores))
                return float(gaps.mean()), significance.signed_rank_p(gaps)
            gaps = significance.differences(*(np.array(first[n].scores) for n in (one, two)))
            folds, gaps = round(len(gaps) / first[one].repeats), gaps[~np.isnan(gaps)]
            return float(gaps.mean()), significance.resampled_t_p(gaps, folds)

        pairs = list(combinations(first, 2))
        means, p_values = zip(*(tested(*pair) for pair in pairs))
        corrected = significance.holm(np.array(p_values)).tolist()
        return PairedTests(map(PairedTest, *zip(*pairs), means, p_values, corrected))

    def plot(self, *, ax: Any = None) -> Any:
        """Mean ranks, or the scores on one dataset, with standard errors. Returns the axes.

        >>> dt.compare(penguins, [dt.id3, dt.c45], folds=3).plot().get_xlabel()
        'accuracy ± standard error'
        """
        (names, ranks), (first, *others) = self._ranked(), self._grid().values()
        if others:
            values, label = ranks.mean(axis=0), f"mean rank on {len(ranks)} datasets"
            errors = ranks.std(axis=0, ddof=1) / len(ranks) ** 0.5
        else:
            values, errors = np.array([(r.score, r.standard_error) for r in first.values()]).T
            label = first[names[0]].metric
        order = ranks.mean(axis=0).argsort(kind="stable")
        return plot_estimates([names[i] for i in order], values[order], errors[order], label, ax)

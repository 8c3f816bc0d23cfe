"""Python's part in the search: calling the user's function on a full batch."""

import math
from collections import Counter
from typing import NamedTuple, NoReturn

import numpy as np

from dtree_fp._engine.runtime.threads import Workers
from dtree_fp._engine.search import batches
from dtree_fp._engine.state import BRANCH_OUT, USED, Batch, Wave
from dtree_fp._support import Array, read_only
from dtree_fp.records.schema import Column
from dtree_fp.scores.batch import Context, Splits
from dtree_fp.scores.checks import check_unmixed, refuse_nan, refuse_not_concave
from dtree_fp.scores.score import Decrease, Score
from dtree_fp.scores.statistic import Layout, layout_of

_FLOAT = np.dtype(np.float64)


class Scoring(NamedTuple):
    """What the judges of one fit share."""

    score: Score
    layout: Layout
    columns: tuple[Column, ...]
    leaves_out: bool  # whether any row is left out of the candidates
    is_unmixed: bool  # whether it has been shown already not to mix candidates
    progress: Array
    wave: Wave
    workers: Workers
    multiway: list[Splits] | None  # the wave's multiway candidates, if a selection needs them

    def layout_at(self, width: int) -> Layout:
        """The layout of sums of this width, which may leave out absent classes."""
        return self.layout if width == self.layout.width else layout_of(width)

    def context(self, width: int) -> Context:
        """Copies, since the wave's arrays are used again."""
        count = self.progress["wave"][0]
        return Context(
            self.layout_at(width),
            self.columns,
            self.wave.nodes["depth"][:count].copy(),
            self.wave.totals[:count, :width].copy(),
            self.wave.flags[:count] & USED,
            self.leaves_out,
        )


class MixingGuard:
    """Scores parts of some batches again: the first few, and then ever more rarely."""

    def __init__(self) -> None:
        self._seen: Counter[tuple[int, bool]] = Counter()

    def is_due(self, score: Score, several_nodes: bool) -> bool:
        self._seen[id(score), several_nodes] += 1
        seen = self._seen[id(score), several_nodes]
        return (several_nodes and seen <= 3) or seen in (1, 16, 64, 256, 1024, 4096)

    def is_due_for(self, score: Score, splits: Splits) -> bool:
        return len(splits) > 1 and self.is_due(score, splits.spans_nodes())


class Judge:
    """Scores the batches of one thread."""

    def __init__(self, scoring: Scoring, desk: Array, batch: Batch) -> None:
        self.scoring, self.desk, self.batch = scoring, desk[0], batch
        self._guard: MixingGuard | None = None if scoring.is_unmixed else MixingGuard()

    def answer(self, question: int, count: int, width: int) -> None:
        """What the kernel calls, with the number of columns and the width of their sums."""
        self.scoring.workers.check()
        if question == batches.IMPURITIES:
            self._give_impurities(2 * count, width)
        elif question == batches.SCORES:
            self.batch.scores[:count] = self._checked_scores(self._splits(width))
        elif question == batches.MULTIWAY_SCORES:
            self._give_multiway_scores(width)
        else:
            self._refuse(self.batch.scores[:count], width)

    def _refuse(self, scores: Array, width: int) -> NoReturn:
        """One of these scores is NaN, or else a loss, which a concave impurity cannot give."""
        score = self.scoring.score
        if self.desk["phase"] != BRANCH_OUT and np.isnan(scores).any():
            refuse_nan(score, self._splits(width), int(np.isnan(scores).argmax()))
        assert isinstance(score, Decrease)
        refuse_not_concave(score)

    def _sums(self, width: int) -> Array:
        """`[entry, branch, candidate]`, with room to spare."""
        return self.batch.sums[: 2 * width * self.desk["room"]].reshape(width, 2, -1)

    def _give_impurities(self, count: int, width: int) -> None:
        score = self.scoring.score
        assert isinstance(score, Decrease)
        # An array over bytes is the user's own copy, and cannot be written to.
        means = np.ndarray((width, count), _FLOAT, self.batch.means[: width * count].tobytes())
        self.batch.impurities[:count] = score.of_means(means, self.scoring.layout_at(width))
        if self._guard and self._guard.is_due(score, False):
            splits = self._splits(width)
            check_unmixed(score, splits, score(splits), self._scale())

    def _scale(self) -> float:
        segment = self.batch.segments[self.desk["segments"] - 1]
        scale = float(self.scoring.wave.nodes[segment["node"]]["scale"])
        return scale if math.isfinite(scale) else 0.0

    def _jobs(self, segments: Array) -> Array:
        return np.asarray(segments["node"] * len(self.scoring.columns) + segments["feature"])

    def _splits(self, width: int) -> Splits:
        """The batch, as the user's own copy."""
        sums, sizes = self._sums(width), self.batch.sizes[: 2 * self.desk["room"]].reshape(2, -1)
        count, segments = self.desk["candidates"], self.batch.segments[: self.desk["segments"]]
        return Splits.of(
            read_only(sums[:, :, :count].swapaxes(0, 1).copy()),
            self.scoring.context(width),
            self._jobs(segments),
            segments["count"].copy(),
            sizes=read_only(sizes[:, :count].copy()),
        )

    def _checked_scores(self, splits: Splits) -> Array:
        scores = self.scoring.score(splits)
        if self._guard and self._guard.is_due_for(self.scoring.score, splits):
            check_unmixed(self.scoring.score, splits, scores, self._scale())
        return scores

    def _give_multiway_scores(self, width: int) -> None:
        """One call for each number of branches, since no branch of a candidate may be empty."""
        sums = self._sums(width)
        segments = self.batch.segments[: self.desk["segments"]]
        first, jobs, context = (
            segments["first"],
            self._jobs(segments),
            self.scoring.context(len(sums)),
        )
        branches = self.batch.keys[first]
        for count in set(branches.tolist()):
            alike = (branches == count).nonzero()[0]
            children = sums[:, 0, first[alike] + np.arange(count)[:, None]].swapaxes(0, 1).copy()
            splits = Splits.of(read_only(children), context, jobs[alike], None)
            self.batch.scores[first[alike]] = scores = self._checked_scores(splits)
            if np.isnan(scores).any():
                refuse_nan(self.scoring.score, splits, int(np.isnan(scores).argmax()))
            if self.scoring.multiway is not None:
                self.scoring.multiway.append(splits)

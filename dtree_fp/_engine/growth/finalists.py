"""Each job's best candidate, for a selection to judge or a user to look at."""

from functools import partial

import numpy as np

from dtree_fp._engine import state
from dtree_fp._engine.arrays.split_arrays import SplitReader
from dtree_fp._engine.growth.driver import Growth
from dtree_fp._engine.growth.finishing import Neighbours, valued_tests
from dtree_fp._engine.growth.loop import advance
from dtree_fp._engine.growth.workspace import with_tree_room
from dtree_fp._engine.search.judge import MixingGuard
from dtree_fp._support import Array, read_only
from dtree_fp.scores.batch import Splits
from dtree_fp.scores.checks import check_unmixed, refuse_nan
from dtree_fp.scores.score import CriterionError, as_score, call_checked, check_same_statistic
from dtree_fp.scores.selection import Candidate, Finalists, ScoreLike, Selection
from dtree_fp.tree.splits import PlainSplit


def _enter_alone(growth: Growth, contenders: Array) -> None:
    """Make these the only contenders. They all count as the first thread's."""
    contest = growth.fit.contest
    contest.contenders[: len(contenders)] = contenders
    contest.counts[:] = 0
    contest.counts[0, 0] = len(contenders)


def all_contenders(growth: Growth) -> Array:
    contest = growth.fit.contest
    parts = np.split(contest.contenders, len(contest.counts))
    return np.concatenate([part[:count] for part, count in zip(parts, contest.counts[:, 0])])


def described(
    growth: Growth, contenders: Array, neighbours: Neighbours
) -> tuple[list[PlainSplit], Array]:
    """Contenders as splits, and the branch that each gives to missing rows, or -1."""
    features, progress = growth.fit.table.features[contenders["feature"]], growth.fit.progress[0]
    levels = int((features["ranks"] * features["categorical"]).sum())
    growth.fit = fit = with_tree_room(growth.fit, 0, len(contenders), levels)
    first_test, first_level = progress.tests, progress.levels
    _enter_alone(growth, contenders)
    advance(fit, state.DESCRIBE)
    tests = fit.tree.tests[first_test : progress.tests]
    columns = growth.source.columns
    reader = SplitReader(
        valued_tests(growth.outcome(), tests, first_level, columns, neighbours), columns
    )
    progress["tests"], progress["levels"] = first_test, first_level
    splits = [reader.split(test) for test in range(len(tests))]
    return splits, tests["missing"].copy()


class Finals:
    """The finalists of one wave."""

    def __init__(self, growth: Growth, neighbours: Neighbours, guard: MixingGuard) -> None:
        self._growth, self._neighbours, self._guard = growth, neighbours, guard
        fit, self._features = growth.fit, len(growth.source.columns)
        self._nodes = fit.wave.nodes[: fit.progress[0].wave]
        self._open = self._nodes["is_open"].nonzero()[0]
        self._arenas = fit.contest.arenas[: len(self._nodes) * self._features]
        self._jobs = (self._arenas["winner"] >= 0).nonzero()[0]
        self._places = self._arenas["winner"][self._jobs]
        self._best = fit.contest.contenders[self._places]
        self._batches = self._as_batches()

    def _as_batches(self) -> list[Splits]:
        """The finalists' sums, in a batch for each number of branches."""
        scoring, contest = self._growth.scoring, self._growth.fit.contest
        assert scoring.multiway is not None
        is_left, batches = self._arenas["winner"] >= 0, []
        for splits in scoring.multiway:
            won = is_left[splits.jobs]
            is_left[splits.jobs] = False
            batches += [splits if won.all() else splits.take(won.nonzero()[0])] if won.any() else []
        scoring.multiway.clear()
        two_way = is_left[self._jobs]
        if two_way.any():
            children = read_only(contest.tables[self._places[two_way]].transpose(1, 2, 0).copy())
            context = scoring.context(scoring.layout.width)
            batches.append(Splits.of(children, context, self._jobs[two_way], None))
        return batches

    def _table(self, by_job: Array) -> Array:
        return read_only(by_job.reshape(-1, self._features)[self._open]).T

    def _rescore(self, function: ScoreLike) -> Array:
        first = self._growth.rules.score
        score, by_job = as_score(function, first.statistic), np.full(len(self._arenas), -np.inf)
        check_same_statistic(first, score)
        for splits in self._batches:
            by_job[splits.jobs] = scores = score(splits)
            if np.isnan(scores).any():
                refuse_nan(score, splits, int(np.isnan(scores).argmax()))
            if self._guard.is_due_for(score, splits):
                check_unmixed(score, splits, scores, self._nodes["scale"][self._open[0]])
        return self._table(by_job)

    def _candidates(self, levels: Array) -> list[dict[int, Candidate]]:
        alone = {
            job: splits.take([place])
            for splits in self._batches
            for place, job in enumerate(splits.jobs.tolist())
        }
        by_node: dict[int, dict[int, Candidate]] = {node: {} for node in self._open.tolist()}
        splits = described(self._growth, self._best, self._neighbours)[0]
        for job, split, score in zip(self._jobs.tolist(), splits, self._best["score"].tolist()):
            node, feature = divmod(job, self._features)
            cuts = int(self._arenas["cuts"][job])
            by_node[node][feature] = Candidate(split, score, cuts, int(levels[feature]), alone[job])
        return list(by_node.values())

    def finalists(self) -> Finalists:
        features = self._growth.fit.table.features
        levels = features["ranks"] * features["categorical"]
        scores = np.full(len(self._arenas), -np.inf)
        scores[self._jobs] = self._best["score"]
        return Finalists(
            self._table(scores),
            self._table(self._arenas["cuts"]),
            read_only(levels[:, None].repeat(len(self._open), axis=1)),
            self._nodes["weight"][self._open],
            self._rescore,
            partial(self._candidates, levels),
        )

    def select(self, selection: Selection) -> None:
        """Leave the finalists in contention, with their merits for scores."""
        finalists = self.finalists()
        merit = np.empty((len(self._nodes), self._features))
        merit[self._open] = call_checked(selection.merit, finalists, finalists.score.shape).T
        self._best["score"] = merit.ravel()[self._jobs]
        if np.isnan(self._best["score"]).any():
            raise CriterionError(
                f"{selection!r} gave a feature a merit of NaN. Use -inf for a veto."
            )
        _enter_alone(self._growth, self._best)

"""One fit: runs the compiled loop, and performs the phases that it leaves to Python."""

from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import NamedTuple

from dtree_fp._engine import state
from dtree_fp._engine.growth import workspace
from dtree_fp._engine.growth.finishing import Outcome
from dtree_fp._engine.growth.growth_rules import Ancestry, GrowthRules
from dtree_fp._engine.growth.loop import advance, work_in
from dtree_fp._engine.growth.plan import Source, Task, case_of
from dtree_fp._engine.growth.spares import borrow
from dtree_fp._engine.growth.steering import Steering
from dtree_fp._engine.runtime.threads import Workers
from dtree_fp._engine.search.claims import Claims
from dtree_fp._engine.search.judge import Judge, Scoring
from dtree_fp._engine.state import Batch, Fit, RowTerms, Tally
from dtree_fp._support import Array
from dtree_fp._support.errors import InputError, Option, Wording

MAX_COPIES_PER_ROW = 100  # of the table, among the children of one node
FEW_COPIES = 2_000_000  # are never too many for a small table
MAX_COPIED_CELLS = 500_000_000
_PIECE_CELLS = 4_000_000  # short pieces keep the threads even, and Ctrl-C prompt
_UNEVEN_CELLS = 1_000_000  # below this, more pieces cost more than waiting for the slowest thread


class _Hand(NamedTuple):
    """What one thread works with. The kernel knows the judge only by its address."""

    desk: Array
    tally: Tally
    batch: Batch
    judge: Callable[[int, int, int], None]


class Growth:
    def __init__(
        self,
        source: Source,
        rules: GrowthRules,
        claims: Claims,
        workers: Workers,
        task: Task,
        ancestry: Ancestry,
    ) -> None:
        self.source, self.rules, self._workers, self._ancestry = source, rules, workers, ancestry
        columns, terms, ranks, positions, _ = source
        threads = workers.count(source.most_rows * len(columns))
        case = case_of(source, rules, claims, task, threads)
        self.loan, self.is_small = borrow(case), case.is_small
        self._sizes, settings, progress, stack, wave, contest, tree, desk, tally, batch = (
            self.loan.space
        )
        self.scoring = Scoring(
            rules.score,
            terms.layout,
            columns,
            leaves_out=ranks.has_gaps and rules.missing != "learn",
            is_unmixed=case.concave,
            progress=progress,
            wave=wave,
            workers=workers,
            multiway=[] if task.keep == state.BY_JOB else None,
        )
        self._hands = [self._hand(desk, tally, batch)]
        self._steering: Steering | None = None
        self.fit = Fit(
            settings,
            progress,
            ranks.table,
            RowTerms(terms.labels, terms.table),
            positions,
            stack,
            wave,
            contest,
            tree,
            desk,
            tally,
            batch,
        )
        self._plant_root()

    def _plant_root(self) -> None:
        fit, ancestry, ranks = self.fit, self._ancestry, self.source.ranks
        progress, tree = fit.progress[0], fit.tree
        progress["phase"], progress["pending"], progress["nodes"] = state.OPEN - 1, 1, 1
        progress["tests"] = progress["levels"] = 0
        progress["sorted_features"], progress["bins"] = ranks.sorted_features, ranks.bins
        progress["kept_from"] = workspace.kept_from(self._sizes, ranks)
        fit.stack.nodes[0] = 0, 0, len(fit.positions.row), len(ancestry.branches)
        tree.branches[0] = tree.first_child[0] = tree.fallback[0] = tree.share[0] = 0
        fit.stack.flags[0] = 0
        if ancestry.used:
            fit.stack.flags[0] = [
                state.USED * (c.name in ancestry.used) for c in self.source.columns
            ]

    def _hand(self, desk: Array, tally: Tally, batch: Batch) -> _Hand:
        judge = Judge(self.scoring, desk, batch)
        judge.desk["judge"] = id(answer := judge.answer)
        return _Hand(desk, tally, batch, answer)

    def _new_hand(self, thread: int) -> _Hand:
        tally, batch = workspace.new_tally(self._sizes), workspace.new_batch(self._sizes)
        return self._hand(workspace.new_desk(self._sizes, thread), tally, batch)

    def run(self) -> Iterator[int]:
        """Grow, and yield each phase that is the caller's to perform."""
        while (phase := advance(self.fit, -1)) != state.FINISHED:
            if phase in _DUTIES:
                _DUTIES[phase](self)
            elif self.fit.settings[0].python_phases >> phase & 1:
                yield phase
            else:
                self._share_out(phase)

    def outcome(self) -> Outcome:
        fit = self.fit
        return Outcome(fit.tree, fit.progress[0], fit.table.features, self.rules, self.source.terms)

    def _share_out(self, phase: int) -> None:
        """Perform a large phase in pieces, on several threads if there are several."""
        work = work_in(self.fit, phase)
        threads = min(self._workers.count(work), self._sizes.threads)
        pieces = threads * (1 + work // (_PIECE_CELLS * threads) + (work > _UNEVEN_CELLS))
        self._hands += [self._new_hand(thread) for thread in range(len(self._hands), threads)]
        idle: SimpleQueue[Fit] = SimpleQueue()
        for desk, tally, batch, _ in self._hands[:threads]:
            idle.put(self.fit._replace(desk=desk, tally=tally, batch=batch))

        def perform(piece: int) -> None:
            fit = idle.get()
            try:
                fit.desk[0]["piece"], fit.desk[0]["pieces"] = piece, pieces
                advance(fit, phase)
            finally:
                idle.put(fit)

        self._workers.map(perform, range(pieces), work)
        self.fit.desk[0]["piece"], self.fit.desk[0]["pieces"] = 0, 1

    def _steer(self) -> None:
        if self._steering is None:
            self._steering = Steering(self.rules, self.source.terms, self._ancestry.branches)
        self._steering.steer(self.fit)

    def _retry(self) -> None:
        old, progress = self.fit.contest, self.fit.progress[0]
        room = 4 * len(old.contenders) // self._sizes.threads
        contest = workspace.new_contest(self._sizes, room)
        self.fit = self.fit._replace(contest=contest._replace(priority=old.priority))
        progress["cramped"], progress["phase"] = False, state.PREPARE - 1
        if self.scoring.multiway:
            self.scoring.multiway.clear()

    def _reserve(self) -> None:
        progress = self.fit.progress[0]
        tests = progress.winners * (1 + state.MAX_SURROGATES * (self.rules.missing == "surrogate"))
        self.fit = workspace.with_tree_room(
            self.fit, progress.new_nodes, tests, progress.new_levels
        )

    def _widen(self) -> None:
        self._check_copies()
        self.fit = workspace.with_positions(self.fit, self.fit.progress[0].positions)

    def _check_copies(self) -> None:
        """Branches times gaps can grow as the square of the table."""
        fit, rows = self.fit, len(self.source.positions.row)
        nodes = fit.wave.nodes[: fit.progress[0].wave]
        nodes = nodes[nodes["winner"] >= 0]
        copies = nodes["gaps"] * fit.tree.branches[nodes["id"]]
        by_rows = max(MAX_COPIES_PER_ROW * rows, FEW_COPIES)
        by_memory = max(MAX_COPIED_CELLS // (self._sizes.features + 4), 2 * rows)
        if copies.max() > (limit := min(by_rows, by_memory)):
            name = self.source.columns[fit.tree.tests[nodes["test"][copies.argmax()]].feature].name
            raise InputError(
                f"Sharing the rows that lack {name!r} among all its branches would make "
                f"{copies.max():,} copies, past the limit of {limit:,} for this table. If it is an "
                "identifier, leave it out with ",
                Option("ignore", [name]),
                ". Otherwise use ",
                Wording("missing='learn' or categories='subsets'", "--algorithm cart"),
                ".",
            )


_DUTIES: dict[int, Callable[[Growth], None]] = {
    state.STEER: Growth._steer,
    state.RETRY: Growth._retry,
    state.RESERVE: Growth._reserve,
    state.WIDEN: Growth._widen,
}

"""Threads that live for one call, so that forks and concurrent callers share nothing."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

WORTH_A_THREAD = 80_000  # cells; below this, waking a thread costs more than it saves

_running: set[int] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_running.clear)


def default_threads() -> int:
    """The cores that this process may use, shared among the calls that are running in it.

    joblib and Dask tell their worker processes their share through OMP_NUM_THREADS.
    """
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit) if limit.isdigit() else cores) // max(1, len(_running)))


def team_work(threads: int | None) -> int:
    """The cells from which work is done in pieces: for threads, or else to let Ctrl-C through."""
    return 8_000_000 if threads == 1 else 2 * WORTH_A_THREAD


class Workers:
    """Runs tasks on the calling thread and on `threads - 1` others."""

    def __init__(self, threads: int | None) -> None:
        self._threads = threads
        self._pool: ThreadPoolExecutor | None = None
        self._stopping = False

    def __enter__(self) -> Self:
        _running.add(id(self))
        return self

    def __exit__(self, *_: object) -> None:
        _running.discard(id(self))
        if self._pool:
            self._stopping = True
            self._pool.shutdown()

    def count(self, cells: float) -> int:
        """How many threads this much work deserves."""
        if cells < 2 * WORTH_A_THREAD:
            return 1
        return min(self._threads or default_threads(), int(cells // WORTH_A_THREAD))

    def check(self) -> None:
        """Long tasks call this, so that an error or Ctrl-C in another thread ends them."""
        if self._stopping:
            raise CancelledError

    def map(self, function: Callable[[T], R], tasks: Sequence[T], cells: float) -> list[R]:
        threads = min(self.count(cells), len(tasks))
        if threads <= 1:
            return [function(task) for task in tasks]
        results: list[Any] = [None] * len(tasks)
        queue = iter(list(enumerate(tasks)))
        errors: list[BaseException] = []

        def work() -> None:
            try:
                with np.errstate(all="ignore"):
                    for index, task in queue:
                        self.check()
                        results[index] = function(task)
            except BaseException as error:
                errors.append(error)
                self._stopping = True

        self._pool = self._pool or ThreadPoolExecutor(self._threads or os.cpu_count())
        others = [self._pool.submit(work) for _ in range(threads - 1)]
        work()
        for other in others:
            other.result()
        if errors:
            raise errors[0]
        return results

    def over(self, function: Callable[[int, int], R], count: int, cells: float) -> list[R]:
        """Call `function(first, stop)` on even ranges that cover `count` equal items."""
        if cells < 2 * WORTH_A_THREAD:
            return [function(0, count)]
        # Short tasks keep Ctrl-C prompt.
        pieces = min(count, self.count(cells) * (1 + int(cells // 8_000_000)))
        ranges = [(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]
        return self.map(lambda span: function(*span), ranges, cells)

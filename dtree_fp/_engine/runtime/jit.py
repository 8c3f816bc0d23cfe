"""Kernels: plain Python while the work is tiny, compiled by Numba once that would be quicker.

Both forms give the same results, so the switch can come at any moment. Kernels allocate nothing,
which lets Numba leave out reference counting. This module does not import Numba.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from threading import Lock
from time import perf_counter
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

from dtree_fp._support import check_choice, collector_paused

P = ParamSpec("P")
R = TypeVar("R")

_WORTH_COMPILING = 5_000  # cells of a table
_SECONDS_TO_LOAD, _SECONDS_TO_COMPILE = 0.6, 5.0  # of plain Python, before either is worth it

# Numba's int() keeps a narrow type narrow, and uncompiled NumPy integers overflow.
int64 = cast(Callable[[Any], int], np.int64)
# An unsigned index spares a hot loop the test for a negative one.
unsigned = cast(Callable[[Any], int], np.uint64)


class _State:
    mode = os.environ.get("DTREE_FP_COMPILE", "auto")
    check_choice("DTREE_FP_COMPILE", mode, ("auto", "always", "never"))
    compiled = mode == "always"
    importing = Lock()
    uncompiled_seconds = 0.0
    loading_seconds = loaded_at = 0.0


_helpers: list[Callable[..., Any]] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_State, "importing", Lock()))


@cache
def _is_cached() -> bool:
    """Whether there seem to be compiled kernels on disk. A wrong guess costs only time."""
    folder = os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).parents[1]
    return any(Path(folder).rglob("*.nbc"))


def expect(cells: float) -> None:
    """Switch to compiled kernels if this much work, or what went before, would pay for it."""
    if _State.mode == "auto" and not _State.compiled:
        spent = _State.uncompiled_seconds
        is_slow = spent > _SECONDS_TO_LOAD and (spent > _SECONDS_TO_COMPILE or _is_cached())
        _State.compiled = cells > _WORTH_COMPILING or is_slow


def timed(work: Callable[[], R]) -> tuple[R, float]:
    """A result, and the seconds that it took apart from compiling or loading kernels."""
    if _State.mode == "auto" and not _State.compiled and _is_cached():
        _State.compiled = True  # or the first of several timings would be of plain Python
    began, loading = perf_counter(), _State.loading_seconds
    result = work()
    # Another thread's load may have begun before this work did.
    return result, max(perf_counter() - began - (_State.loading_seconds - loading), 0.0)


@contextmanager
def _loading() -> Iterator[None]:
    began = perf_counter()
    with collector_paused():  # Numba makes millions of objects
        yield
    # Threads wait for the same load, which must count only once.
    began, _State.loaded_at = max(began, _State.loaded_at), perf_counter()
    _State.loading_seconds += _State.loaded_at - began


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call."""
    _helpers.append(function)
    return function


@_loading()
def _compile(function: Callable[P, R]) -> Any:
    with _State.importing:  # a second thread could otherwise meet a half-imported Numba
        from dtree_fp._engine.runtime import compiler, helper_code

        while _helpers:
            helper_code.register(_helpers.pop())
    return compiler.compiled(function, _loading())


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a loop over arrays that releases the GIL when compiled."""
    fast: Any = None

    @wraps(function)
    def run(*arguments: Any) -> R:
        nonlocal fast
        if _State.compiled:
            if fast is None:
                fast = _compile(function)
            return fast(*arguments)  # type: ignore[no-any-return]
        began = perf_counter()
        result = function(*arguments)  # type: ignore[call-arg]
        _State.uncompiled_seconds += perf_counter() - began
        expect(0)
        return result

    return run  # type: ignore[return-value]

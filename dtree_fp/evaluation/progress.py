"""A bar for runs of many fits."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

QUIET_SECONDS = 1.0  # a run shorter than this shows no progress bar

_has_bar = ContextVar("has_bar", default=False)  # a fit within a run gets none of its own


@contextmanager
def progress(total: int) -> Iterator[Callable[[], object]]:
    """Gives a function to call after each fit, which moves a bar if somebody is there to see it."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if _has_bar.get() or not (in_notebook or (sys.stderr and sys.stderr.isatty())):
        yield lambda: None
        return
    from tqdm import tqdm

    token = _has_bar.set(True)
    try:
        with tqdm(total=total, unit="fit", delay=QUIET_SECONDS, leave=False) as bar:
            yield bar.update
    finally:
        _has_bar.reset(token)

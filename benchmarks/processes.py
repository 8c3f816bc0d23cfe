"""Running a measurement in another process, on this code or on a release."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path


def _import_from(folder):
    """Take only dtree_fp from there, since a checkout has benchmarks of its own."""
    sys.path.insert(0, str(folder))
    found = Path(import_module("dtree_fp").__file__)
    del sys.path[0]
    if not found.is_relative_to(folder):
        raise ImportError(f"dtree_fp came from {found}, and not from {folder}.")


@contextmanager
def new_process(checkout=Path(__file__).parents[1]):
    """Gives `call(function, *arguments)`, which runs there, with the kernels already loaded."""
    from benchmarks.user_code import load_kernels  # the new process must not import it early

    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, _import_from, (checkout.resolve(),)) as pool:

        def call(function, *arguments):
            return pool.submit(function, *arguments).result()

        call(load_kernels)
        yield call


@contextmanager
def both_versions(released):
    """Gives a `call` whose result is a dict: "ours", and "released" if there is a checkout."""
    with ExitStack() as stack:
        calls = {"ours": stack.enter_context(new_process())}
        if released:
            calls["released"] = stack.enter_context(new_process(released))
        yield lambda *job: {name: call(*job) for name, call in calls.items()}

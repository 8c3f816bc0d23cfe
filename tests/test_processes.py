"""Threads, forks, interrupts and start-up."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import dtree_fp as dt
from dtree_fp._engine.runtime.threads import default_threads

X = np.random.default_rng(0).normal(size=(30_000, 8))
DATA = dt.from_arrays(X, X[:, 0] * X[:, 1] + X[:, 2] > 0)


def test_fits_from_several_threads_give_the_serial_tree():
    serial = dt.grow(DATA, dt.gini_gain, threads=1)
    with ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(lambda _: dt.grow(DATA, dt.gini_gain, threads=2), range(4)))
            == [serial] * 4
        )


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
)
def test_a_fit_in_another_process_gives_the_serial_tree(method):
    serial = dt.grow(DATA, dt.information_gain, threads=2)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(dt.grow, DATA, dt.information_gain, threads=2).result(120) == serial


@pytest.mark.parametrize(
    "score",
    [
        dt.gini_gain,
        dt.information_gain,
        dt.gain_ratio,
        dt.variance_reduction,
        1 - 2 * dt.gain_ratio,
        dt.above_average(dt.information_gain, then=dt.gain_ratio),
        dt.c45_selection(100),
    ],
    ids=repr,
)
def test_built_in_scores_pickle(score):
    assert dt.grow(DATA[:100], pickle.loads(pickle.dumps(score))) == dt.grow(DATA[:100], score)


@pytest.mark.skipif(os.name != "posix", reason="sends itself a signal")
def test_an_interrupt_ends_every_thread_of_a_fit(request):
    # A process that was started in the background ignores the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    calls, before = [], threading.active_count()

    def slow(s):
        calls.append(1)
        time.sleep(0.01)
        if len(calls) == 10:
            os.kill(os.getpid(), signal.SIGINT)
        return dt.gini_gain(s)

    with pytest.raises(KeyboardInterrupt):
        dt.grow(DATA, slow, threads=2)
    assert len(calls) < 40
    assert threading.active_count() == before


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs CPU affinity")
def test_the_default_thread_count_respects_affinity_and_joblib(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert default_threads() == 3
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert default_threads() == 1


def test_a_first_small_fit_imports_nothing_heavy():
    program = (
        "import sys, dtree_fp as dt\n"
        "heavy = {'numba', 'sklearn', 'pandas', 'matplotlib', 'dask', 'sqlglot', 'tqdm'}\n"
        "data = dt.dataset({'x': [1, 2, 3, 4], 'y': list('aabb')})\n"
        "print(dt.predict(dt.id3(data), data)[-1], heavy & set(sys.modules))"
    )
    clean = {name: value for name, value in os.environ.items() if name != "DTREE_FP_COMPILE"}
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=clean
    )
    assert done.stdout == "b set()\n"


def test_a_fit_works_with_numbas_compiler_turned_off():
    program = "import dtree_fp as dt; print(dt.id3(dt.from_arrays([[1], [2]], [0, 1])).split.at)"
    switches = {"NUMBA_DISABLE_JIT": "1", "DTREE_FP_COMPILE": "always"}
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=os.environ | switches
    )
    assert done.stdout == "1.5\n"

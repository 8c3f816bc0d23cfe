"""`compare`: shared folds, an honest table, executors and the progress bar."""

import io
import multiprocessing
import subprocess
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from pytest import approx
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import dtree_fp as dt
from dtree_fp.evaluation import progress

X = np.random.default_rng(0).random((200, 3), np.float32)
Y = X[:, 0] + X[:, 1] + np.random.default_rng(1).normal(size=200) / 4 < 1
assert not Y[0]  # a tied leaf goes to the first class here, and to the lowest in scikit-learn
DATA = dt.from_arrays(X, Y)
ENTRIES = {"gini": dt.gini_gain, "twoing": dt.criteria.twoing, "C4.5": dt.c45}


def test_the_figures_are_scikit_learns_on_the_same_folds():
    folds, entries = np.arange(200) % 4, {"gini": dt.gini_gain, "entropy": dt.information_gain}
    result = dt.compare(DATA, entries, folds=folds, max_depth=2)
    for name, row in result.items():
        peer = DecisionTreeClassifier(criterion=name, max_depth=2)
        scores = cross_val_score(peer, X, Y, cv=PredefinedSplit(folds))
        assert (row.score, row.standard_error) == approx((scores.mean(), scores.std(ddof=1) / 2))
        assert (row.leaves, row.depth) == (4, 2)


def test_every_entry_gets_the_same_seeded_folds():
    def trained_on(seed):
        seen = [], []
        entries = {i: lambda rows, i=i: seen[i].append(rows) or dt.Leaf(True) for i in (0, 1)}
        dt.compare(DATA, entries, folds=3, seed=seed)
        assert seen[0] == seen[1] and len(set(seen[0])) == 3
        return seen[0]

    assert trained_on(0) == trained_on(0) != trained_on(1)


def test_a_list_is_named_after_its_entries():
    textbook = dt.above_average(dt.information_gain, then=dt.gain_ratio)
    entries = [dt.criteria.tsallis(1.5), dt.criteria.tsallis(3), textbook, dt.id3]
    assert list(dt.compare(tuple(DATA), entries, folds=2, max_depth=1)) == [
        "decrease(tsallis(1.5))",
        "decrease(tsallis(3.0))",
        "above_average(decrease(entropy))",
        "id3",
    ]


def test_several_datasets_make_one_table():
    steps = dt.from_arrays([[0], [1], [8], [9]], list("aabb"))
    flat = dt.from_arrays([[0]] * 4, [0.5, 0.7, 1.5, 1.3])  # both folds have a mean of 1
    data = {"steps": steps, "<flat>": flat}
    result = dt.compare(data, {"cart": dt.cart}, folds=[0, 1, 0, 1], prune=False)
    assert result["steps", "cart"].score == 1
    assert result["<flat>", "cart"].score == approx(np.hypot(0.5, 0.3) / 2**0.5)
    assert [line.split()[:-1] for line in str(result).splitlines()] == [
        ["data", "name", "metric", "score", "standard_error", "leaves", "depth"],
        ["steps", "cart", "accuracy", "1", "0", "2", "1"],
        ["<flat>", "cart", "rmse", "0.4123", "0.1", "1", "0"],
    ]
    assert ">&lt;flat&gt;</td>" in result._repr_html_()
    assert result.to_frame().to_dict("list") == result.columns()
    assert result.to_frame("polars")["metric"].to_list() == ["accuracy", "rmse"]


def test_an_error_of_ones_own_is_the_score():
    def twice_wrong(predictions, rows):
        return 2 * (predictions != rows.column("y"))

    plain, own = (dt.compare(DATA, [dt.id3], folds=2, error=e)["id3"] for e in (None, twice_wrong))
    assert own.score == approx(2 * (1 - plain.score))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"mine": lambda s: s.sizes[0]}, "If 'mine' is a score, wrap it in dt.score"),
        ({"mine": lambda s: np.ones(len(s))}, "'mine' returned .* dt.score"),
        ([dt.gini], "dt.decrease"),
        ([lambda rows: dt.id3(rows), lambda rows: dt.c45(rows)], "Name them in a dict"),
        (["gini"], "neither a criterion nor a recipe"),
        (dt.gini_gain, "a list or a dict"),
        ([], "at least one"),
    ],
)
def test_a_doubtful_entry_is_refused(entries, message):
    with pytest.raises(Exception, match=f"(?s){message}"):
        dt.compare(DATA, entries, folds=2)


def test_options_are_never_dropped_or_overridden():
    with pytest.raises(TypeError, match="max_depth"):
        dt.compare(DATA, [lambda rows: dt.id3(rows)], max_depth=1)
    with pytest.raises(ValueError, match="one place"):
        dt.compare(DATA, [partial(dt.id3, max_depth=3)], max_depth=1)


@pytest.mark.parametrize(
    "pool",
    [
        partial(ThreadPoolExecutor, 2),
        partial(ProcessPoolExecutor, 1, multiprocessing.get_context("spawn")),
    ],
    ids=["threads", "processes"],
)
def test_an_executor_changes_no_result(pool):
    with pool() as executor:
        result = dt.compare(DATA, ENTRIES, folds=2, executor=executor, max_depth=2)
    assert result == dt.compare(DATA, ENTRIES, folds=2, max_depth=2)


def test_a_sweep_is_submitted_at_once_and_cancelled_when_a_fit_fails():
    futures = []

    class FailsFirst(Executor):
        def submit(self, *_):
            futures.append(Future())
            if len(futures) == 1:
                futures[0].set_exception(ZeroDivisionError())
            return futures[-1]

    with pytest.raises(ZeroDivisionError):
        dt.compare({"a": DATA, "b": DATA}, ENTRIES, folds=4, executor=FailsFirst())
    assert [future.cancelled() for future in futures] == [False] + [True] * 23


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "quiet_seconds", "shown"),
    [(Terminal, 0, True), (Notebook, 0, True), (io.StringIO, 0, False), (Terminal, 600, False)],
)
def test_progress_shows_only_for_long_runs_that_are_watched(
    monkeypatch, stream, quiet_seconds, shown
):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet_seconds)
    dt.compare(DATA, ENTRIES, folds=2, max_depth=1)
    assert "/6" in sys.stderr.getvalue() if shown else not sys.stderr.getvalue()


def test_loading_the_kernels_is_charged_to_no_entry():
    script = """
import sys, time, numpy as np, dtree_fp as dt
assert not {"tqdm", "numba"} & sys.modules.keys()
x = np.random.default_rng(0).random((4000, 3))
data = dt.from_arrays(x, x[:, 0] > x[:, 1])
began = time.perf_counter()
result = dt.compare(data, {"first": dt.gini_gain}, folds=2, max_depth=2)
print(2 * result["first"].seconds / (time.perf_counter() - began))
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 0.3

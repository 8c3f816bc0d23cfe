"""Trees from partitions equal trees from the same rows in memory."""

import os
from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

import dtree_fp as dt
import dtree_fp.dask as dtd
from dtree_fp._engine.distributed import remote_growth
from tests.brute_force import shape
from tests.strategies import datasets, grow_options, tables

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RANDOM.integers(200, size=3000) / 7,
        "b": np.where(RANDOM.random(3000) < 0.2, np.nan, RANDOM.integers(30, size=3000)),
        "c": RANDOM.choice(list("pqrst"), 3000),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RANDOM.integers(50, size=3000), "D"),
    }
)
SIGNAL = TABLE.a / 9 + TABLE.b.fillna(40) / 9 + 2 * (TABLE.c < "r") + RANDOM.normal(size=3000)
LABELLED = TABLE.assign(y=np.digitize(SIGNAL, [3, 5]))


def in_parts(table, edges):
    pieces = [table.iloc[a:b] for a, b in zip([0, *edges], [*edges, len(table)])]
    return dd.from_delayed(list(map(dask.delayed, pieces)), meta=table.iloc[:0])


def assert_alike(one, two):
    assert shape(one) == shape(two)
    for a, b in zip(dt.subtrees(one), dt.subtrees(two)):
        assert a.value == (b.value if dt.classes(one) else pytest.approx(b.value))
        numbers = [(s.rows, s.weight, s.risk, *s.sums) for s in (a.stats, b.stats)]
        assert numbers[0] == pytest.approx(numbers[1], abs=1e-7)
        assert a.schema == b.schema


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.mark.properties
@settings(max_examples=80)
@given(
    st.data(),
    st.sampled_from(["classes", "numbers"]),
    grow_options(missing=("learn", "fractional")),
)
def test_with_a_bin_for_every_value_any_partitioning_gives_the_local_tree(data, target, options):
    table = pd.DataFrame(data.draw(tables(target)))
    edges = sorted(data.draw(st.lists(st.integers(0, len(table)), max_size=5)))
    score = dt.gini_gain if target == "classes" else dt.variance_reduction
    options |= data.draw(
        st.sampled_from([{}, {"max_depth": 2}, {"max_features": 1, "ties": "random"}])
    )
    with dask.config.set(scheduler="synchronous"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(remote_growth, "PASS_BYTES", data.draw(st.sampled_from([5000, 2**25])))
        tree = dtd.grow(in_parts(table, edges), score, target="y", weight="w", **options)
    assert_alike(tree, dt.grow(dt.dataset(table, "y", weight="w"), score, **options))


@pytest.mark.parametrize(
    ("score", "options"),
    [
        (dt.gini_gain, {"max_leaves": 9}),
        (dt.c45_selection(3000), {"categories": "multiway", "max_depth": 3}),
        (lambda s: dt.gini_gain(s) / (1 + s.used), {"max_depth": 4, "loss": {(0, 1): 3}}),
        (dt.information_gain, {"max_depth": 3, "class_weight": {2: 4}}),
    ],
)
def test_a_cluster_grows_the_local_tree(client, score, options):
    with client.as_current(), dask.config.set(scheduler=client):
        tree = dtd.grow(in_parts(LABELLED, [1, 700, 700, 2999]), score, **options)
        answers = dtd.predict(tree, in_parts(LABELLED, [1000])).compute()
    assert tree == dt.grow(dt.dataset(LABELLED), score, **options)
    assert answers.tolist() == dt.predict(tree, LABELLED).tolist()


def test_a_statistic_of_ones_own_runs_unchanged(client):
    table = LABELLED.assign(h=RANDOM.random(3000) + 0.1, g=SIGNAL - 4)
    newton = dt.Statistic(
        {"g": "g", "h": "h"},
        value=lambda t: -t["g"] / (t["h"] + 1),
        risk=lambda t: -(t["g"] ** 2) / (t["h"] + 1),
        pure=lambda t: t["h"] < 300,
    )
    score = dt.score(lambda s: (s["g"] ** 2 / (s["h"] + 1)).sum(axis=0), statistic=newton)
    with dask.config.set(scheduler=client):
        tree = dtd.grow(in_parts(table, [900]), score, target="y", extra=["g", "h"])
    assert_alike(tree, dt.grow(dt.dataset(table, "y", extra=["g", "h"]), score))


def test_a_worker_that_dies_in_the_middle_changes_nothing(client):
    ended = []

    def fatal(s):
        if s.depth[0] == 2 and not ended:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            ended.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(ended[0], 9)
        return dt.gini_gain(s)

    with dask.config.set(scheduler=client):
        tree = dtd.grow(in_parts(LABELLED, [500, 1000, 1500, 2000]), fatal, max_depth=4, threads=1)
    assert ended[0] not in client.run(os.getpid).values()
    assert tree == dt.grow(dt.dataset(LABELLED), dt.gini_gain, max_depth=4)


def test_folds_run_on_a_cluster(client):
    data, fit = dt.dataset(LABELLED), partial(dt.id3, max_depth=3)
    assert dt.cross_validate(
        data, fit, folds=3, executor=client.get_executor()
    ) == dt.cross_validate(data, fit, folds=3)


def joined(*parts):
    """A frame whose partitions keep their own types, as those of separate files do."""
    tables = [pd.DataFrame(part) for part in parts]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(list(map(dask.delayed, tables)), tables[0][:0], verify_meta=False)


def ranked(values, order):
    return pd.Categorical(values, order, ordered=True)


DAYS = pd.to_datetime(["2021-03-01", "2021-03-05"])


@pytest.mark.parametrize(
    ("first", "second", "whole"),
    [
        ([1, 2], [2.5, np.nan], [1, 2, 2.5, None]),
        ([np.nan] * 2, ["oak", "elm"], [None, None, "oak", "elm"]),
        ([None] * 2, DAYS, [None, None, *DAYS]),
        (pd.to_datetime([None] * 2), [3, 4], [None, None, 3, 4]),
        (pd.array([None] * 2, "string"), np.float32([0.3, 0.7]), [None, None, 0.3, 0.7]),
        ([True, False], [None, True], [True, False, None, True]),
        (pd.Categorical([7, 3]), pd.Categorical([5, 7], [7, 5]), pd.Categorical([7, 3, 5, 7])),
        (["oak", "elm"], pd.Categorical(["fir", "oak"]), ["oak", "elm", "fir", "oak"]),
        ([np.nan] * 2, ranked([1, 2], [2, 3, 1]), ranked([None, None, 1, 2], [2, 3, 1])),
    ],
)
def test_a_feature_whose_type_differs_between_partitions(first, second, whole):
    frame = joined({"x": first, "y": ["p", "q"]}, {"x": second, "y": ["q", "p"]})
    data = dt.dataset({"x": whole, "y": list("pqqp")})
    tree = dtd.grow(frame, dt.gini_gain)
    assert tree == dt.grow(data, dt.gini_gain)
    assert dtd.predict(tree, frame).compute().tolist() == dt.predict(tree, data).tolist()


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ([1, 2], ["1", "few"], "numbers in one partition and labels in another"),
        ([True, False], [2, 3], "labels in one partition and numbers in another"),
        (DAYS, [2, 3], "and numbers in another"),
        (np.float32([0.3, 0.7]), [0.3, 0.7], "float32 numbers in one partition and numbers"),
        (ranked([1, 2], [1, 2]), ranked([1, 2], [2, 1]), r"\(1, 2\) in one .* \(2, 1\) in another"),
        (ranked([1, 2], [1, 2]), pd.Categorical([1, 2]), "ordered categories in one partition"),
    ],
)
def test_partitions_that_disagree_are_refused(column, first, second, message):
    usual = {"x": [0, 1], "y": [0, 1]}
    with pytest.raises(ValueError, match=f"Column '{column}' .*{message}"):
        dtd.grow(joined(usual | {column: first}, usual | {column: second}), dt.gini_gain)


@pytest.mark.parametrize(
    ("first", "second", "classes"),
    [
        ([5, 5], [9, 1], (1, 5, 9)),
        ([True, True], [False, True], (False, True)),
        ([1.5, 1.5], [0.5, 0.5], (0.5, 1.5)),
        ([2, 2], [1.0, 0.0], (0, 1, 2)),
        (["q", "q"], ["r", "p"], ("q", "r", "p")),
        (ranked([1, 1], [3, 2, 1]), ranked([3, 1], [3, 2, 1]), (3, 2, 1)),
        (pd.Categorical(["r", "q"]), pd.Categorical(["q", "p"]), ("q", "r", "p")),
    ],
)
def test_classes_come_in_the_local_order(first, second, classes):
    frame = joined({"x": [0, 1], "y": first}, {"x": [2, 3], "y": second})
    tree = dtd.grow(frame, dt.gini_gain, class_weight="balanced")
    assert dt.classes(tree) == classes
    assert_alike(tree, dt.grow(dt.dataset(frame.compute()), dt.gini_gain, class_weight="balanced"))


@pytest.mark.parametrize("column", ["b", "c", "day", "y"])
def test_categories_that_are_not_yet_known(column):
    frame = in_parts(LABELLED[:200], [3, 40]).astype({column: "category"})
    tree, table = dtd.grow(frame, dt.gini_gain, categories="one_vs_rest"), frame.compute()
    assert tree == dt.grow(dt.dataset(table), dt.gini_gain, categories="one_vs_rest")
    assert dtd.predict(tree, frame).compute().tolist() == dt.predict(tree, table).tolist()


@pytest.mark.parametrize("score", [dt.gini_gain, dt.variance_reduction])
def test_a_row_with_a_count_stands_for_that_many(score):
    table = LABELLED[:90].assign(n=[0] * 10 + [0, 1, 2, 7] * 20)
    long = table.loc[table.index.repeat(table.n)].drop(columns="n")
    tree = dtd.grow(in_parts(table, [10, 50]), score, counts="n", min_leaf=8)
    assert_alike(tree, dt.grow(dt.dataset(long), score, min_leaf=8))


def test_coarse_bins_keep_thresholds_in_the_original_units():
    table = pd.DataFrame({"x": RANDOM.normal(1e6, 1, 20_000)})
    table["y"] = table.x + RANDOM.normal(size=len(table))
    tree = dtd.grow(in_parts(table, [5000, 9000]), dt.variance_reduction, max_bins=16)
    rows = [leaf.stats.rows for leaf in dt.leaves(tree)]
    assert np.bincount(dt.apply(tree, table)).tolist() == rows
    assert rows == pytest.approx([20_000 / 16] * 16, rel=0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing": "surrogate"}, "Use missing='learn'"),
        ({"weight": [1, 2]}, "must name a column"),
        ({"max_dept": 2}, "dask.grow has no option 'max_dept'. Did you mean 'max_depth'"),
        ({"counts": [1, 2]}, "counts must name a column"),
        ({"target": "a"}, "continuous"),
        ({"target": "z"}, "'z'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    with pytest.raises((ValueError, TypeError, KeyError), match=message):
        dtd.grow(in_parts(LABELLED, [9]), dt.gini_gain, **options)


@given(datasets(rows=100), st.integers(2, 9))
def test_a_binned_tree_sends_the_original_rows_where_it_sends_the_binned(data, most):
    for coarse in dt.binned(data, max_bins=most), dt.binned(dt.binned(data, 2 * most), most):
        for column, values in zip(coarse.schema.features, coarse.features):
            assert column.is_coded or len(np.unique(values[values == values])) <= most
        tree = dt.grow(coarse, dt.gini_gain)
        assert dt.apply(tree, data).tolist() == dt.apply(tree, coarse).tolist()
    assert dt.binned(data, max_bins=100) == data


def test_a_common_value_does_not_use_up_the_bins():
    data = dt.dataset({"x": [0] * 900 + list(range(1, 101)), "y": [0, 1] * 500})
    assert np.unique(dt.binned(data, 5).column("x")).tolist() == [0, 25, 50, 75, 100]


def test_two_bins_are_not_two_rows():
    table = pd.DataFrame({"a": [0, 1, 0, 1], "b": [0, 0, 1, 1], "y": list("ppqq")})
    assert dtd.grow(in_parts(table, []), dt.gini_gain).split == dt.Threshold("b", 0.5)

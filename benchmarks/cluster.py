"""One tree from Parquet files on a local Dask cluster, against XGBoost."""

import logging
import tempfile
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
import xgboost.dask
from distributed import Client, LocalCluster
from xgboost.collective import Config

import dtree_fp.dask
from benchmarks.problems import synthetic
from benchmarks.timing import duration, header, row, seconds_of, versus
from benchmarks.user_code import GINI

FILES, FEATURES, DEPTH, HOST = 8, 10, 8, "127.0.0.1"


def ours(_client, frame):
    return dtree_fp.dask.grow(frame, GINI, target="y", max_depth=DEPTH)


def xgboost_hist(client, frame):
    table = frame.to_dask_array()
    matrix = xgboost.dask.DaskQuantileDMatrix(client, table[:, :-1], table[:, -1])
    options = {"tree_method": "hist", "max_depth": DEPTH}
    return xgboost.dask.train(client, options, matrix, 1, coll_cfg=Config(tracker_host_ip=HOST))


def main(setup):
    logging.disable(logging.INFO)
    rows = setup.size(500_000)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host=HOST, dashboard_address=None)
    with cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"{index}.parquet" for index in range(FILES)]
        for seed, path in enumerate(files):
            X, y = synthetic(rows, FEATURES, 2, seed)
            pd.DataFrame(X).add_prefix("x").assign(y=y).to_parquet(path, use_dictionary=False)
        times = {}
        for name, fit in ("ours", ours), ("theirs", xgboost_hist):
            fit(client, dd.read_parquet(files[:2]))  # imports, and loads the kernels
            times[name] = seconds_of(partial(fit, client, dd.read_parquet(files)))
    header("Rows", "dtree_fp", "XGBoost `hist`")
    row(f"{FILES * rows:,}", duration(times["ours"]), versus(times, "theirs"))

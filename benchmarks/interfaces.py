"""Predicting, reading and converting."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dtree_fp as dt
from benchmarks import peers
from benchmarks.problems import synthetic
from benchmarks.timing import duration, header, row, side_by_side, versus
from benchmarks.user_code import fit, load_kernels


def show(work, ours, peer, theirs):
    ours()
    times = side_by_side({"ours": ours, peer: theirs})
    row(work, duration(times["ours"]), peer, versus(times, peer))


def predicting(rows):
    X, y = synthetic(rows // 4, 20, 2)
    tree, model = fit(X, y), peers.scikit_learn(X, y)
    new, _ = synthetic(rows, 20, 2, seed=1)
    ours, theirs = partial(dt.predict, tree, new), partial(model.predict, new)
    show(f"`predict`, {rows:,} new rows", ours, "scikit-learn", theirs)
    one = {f"x{column}": cell for column, cell in enumerate(new[0].tolist())}
    ours, theirs = partial(dt.predict_one, tree, one), partial(model.predict, new[:1])
    show("`predict_one`", ours, "scikit-learn", theirs)


def converting(rows):
    X, y = synthetic(rows, 10, 2)
    words = np.array([f"level {i}" for i in range(40)])
    frame = pd.DataFrame(X.round(5), columns=list("abcdefghij"))
    frame = frame.assign(k=words[np.arange(rows) % 40], y=np.array(["no", "yes"])[y])
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder) / "table.csv", index=False)
        work = f"`read_csv`, {path.stat().st_size / 1e6:.0f} MB"
        show(work, partial(dt.read_csv, path), "pandas", partial(pd.read_csv, path))
    dicts, data = frame.to_dict("records"), dt.dataset(frame)
    ours, theirs = partial(dt.dataset, dicts), partial(pd.DataFrame, dicts)
    show(f"{rows:,} dicts to a Dataset", ours, "`DataFrame(rows)`", theirs)
    ours, theirs = partial(tuple, data), partial(frame.to_dict, "records")
    show(f"A Dataset to {rows:,} Records", ours, '`to_dict("records")`', theirs)


def main(setup):
    load_kernels()
    header("Work", "dtree_fp", "Peer", "Its time")
    predicting(setup.size(200_000))
    converting(setup.size(200_000))

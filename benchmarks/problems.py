"""The tables that are timed."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import dtree_fp as dt

SMOKE_TABLES = "labor", "iris", "cpu"


class Unavailable(Exception):
    """A section lacks a folder that it needs."""


class Table(NamedTuple):
    X: np.ndarray  # categories are codes, and a missing one is -1
    y: np.ndarray  # whole numbers for classes, floats for amounts
    categorical: list[int]


class Setup(NamedTuple):
    """What every section is given."""

    data: Path
    released: Path | None
    smoke: bool

    def size(self, count):
        return max(count // 200, 10) if self.smoke else count

    def _manifest(self):
        path = self.data / "real" / "manifest.json"
        if not path.exists():
            raise Unavailable(f"{path} does not exist. Give the tables' folder as --data.")
        return json.loads(path.read_text(encoding="utf-8"))["datasets"]

    def names(self, keep=lambda rows, features: True):
        """The real tables of the wanted shapes, from the fewest cells to the most."""
        shapes = {name: (own["rows"], own["features"]) for name, own in self._manifest().items()}
        wanted = SMOKE_TABLES if self.smoke else [name for name in shapes if keep(*shapes[name])]
        return sorted(wanted, key=lambda name: np.prod(shapes[name]))

    def table(self, name):
        entry = self._manifest()[name]
        text = dict.fromkeys(entry["categorical"], str)
        frame = pd.read_csv(
            self.data / "real" / entry["file"], dtype=text, keep_default_na=False, na_values=[""]
        )
        y = frame.pop(entry["target"])
        coded = frame.assign(**{column: frame[column].factorize()[0] for column in text})
        return Table(
            np.array(coded, float, order="C"),
            y.factorize()[0] if entry["task"] == "classification" else np.array(y, float),
            [frame.columns.get_loc(column) for column in text],
        )

    def dataset(self, name):
        """A real table with its own names, categories and gaps."""
        entry = self._manifest()[name]
        labels = [entry["target"]] if entry["task"] == "classification" else []
        path = self.data / "real" / entry["file"]
        return dt.read_csv(path, categorical=entry["categorical"] + labels)

    def folds(self, name):
        return pd.read_csv(self.data / "reference" / "folds" / f"{name}.csv").iloc[:, 0].to_numpy()


def synthetic(rows, features, classes, seed=0):
    """Normal features; the target has linear and non-linear parts and noise. 0 classes: numbers."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, features))
    y = (
        X[:, 0]
        + X[:, 1] * X[:, 2]
        + np.sin(2 * X[:, 3])
        + X[:, 4] / 2
        + random.normal(0, 0.5, rows)
    )
    return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y


def with_gaps(X, share):
    return np.where(np.random.default_rng(2).random(X.shape) < share, np.nan, X)


def has_classes(y):
    return y.dtype.kind != "f"


def target_name(classes):
    return f"{classes} classes" if classes else "numbers"

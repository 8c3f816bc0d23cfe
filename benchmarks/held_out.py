"""A learner's held-out quality, size and time."""

from time import process_time
from typing import NamedTuple

import numpy as np

import dtree_fp as dt
from benchmarks.timing import duration


class Outcome(NamedTuple):
    quality: float  # accuracy, or R²
    leaves: float
    seconds: float  # of processor time, for one fit

    def __str__(self):
        return f"{self.quality:.3f}, {self.leaves:.1f}, {duration(self.seconds)}"


def is_labelled(data):
    return data.schema.target.kind in ("category", "ordered")


def cross_validated(fit, data, folds):
    seconds = []

    def timed(rows):
        began = process_time()
        tree = fit(rows)
        seconds.append(process_time() - began)
        return tree

    result = dt.cross_validate(data, timed, folds=folds)
    if is_labelled(data):
        return Outcome(result.score, result.leaves, np.median(seconds))
    variance = data.column(data.schema.target.name).astype(float).var()
    return Outcome(1 - result.score**2 / variance, result.leaves, np.median(seconds))


def mean_of(outcomes):
    """Geometric for leaves and times."""
    qualities, leaves, seconds = zip(*outcomes)
    return Outcome(np.mean(qualities), *np.exp(np.log([leaves, seconds]).mean(axis=1)))

"""Holding rows out: one test set, or folds. Classes are stratified, and every draw is seeded."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from dtree_fp._support import Array, check_whole
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.tree.nodes import Tree

Folds: TypeAlias = int | Sequence[int] | Array
Fit: TypeAlias = Callable[[Dataset], Tree]


def _shuffled(data: Dataset, seed: int) -> Array:
    """The rows in random order, but class by class, so that any even spacing is stratified."""
    check_whole("seed", seed, 0)
    order = np.random.default_rng(seed).permutation(len(data))
    if not data.schema.target.is_coded:
        return order
    return order[data.targets[order].argsort(kind="stable")]


def fold_numbers(data: Dataset, folds: Folds, seed: int) -> Array:
    """Each row's fold, counting from 0. `folds` is how many, or a fold's name for each row."""
    if np.ndim(folds) == 0:
        check_whole("folds", folds, 2)
        numbers = np.empty(len(data), np.int64)
        numbers[_shuffled(data, seed)] = np.arange(len(data)) % folds
    elif np.shape(folds) == (len(data),):
        numbers = np.unique(np.asarray(folds), return_inverse=True)[1]
    else:
        raise ValueError(f"folds must be a count, or a fold for each of the {len(data)} rows.")
    if not numbers.any():
        raise ValueError("Cross-validation needs at least two rows, in at least two folds.")
    return numbers


def hold_out(data: Dataset, held: Array) -> tuple[Dataset, Dataset]:
    """The other rows, and the rows where `held` is true."""
    return data.take(~held), data.take(held)


def train_test_split(
    data: Sequence[Record], *, test: float = 0.25, seed: int = 0
) -> tuple[Dataset, Dataset]:
    """A training set and a test set, which gets the share `test` of the rows.

    >>> [len(part) for part in dt.train_test_split(penguins)]
    [258, 86]
    """
    data = as_dataset(data)
    if not 0 < test < 1:
        raise ValueError(f"test must be a share between 0 and 1, such as 0.25, not {test!r}.")
    if len(data) < 2:
        raise ValueError("Holding rows out needs at least two rows.")
    count = min(max(round(test * len(data)), 1), len(data) - 1)
    held = np.zeros(len(data), bool)
    held[_shuffled(data, seed)[((np.arange(count) + 0.5) * len(data) / count).astype(int)]] = True
    return data.take(~held), data.take(held)

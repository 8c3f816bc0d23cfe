"""Class probabilities beside the true classes, and the figures that judge them."""

import attrs
import numpy as np

from dtree_fp._support import Array, lazy

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # as scikit-learn clips it
_SAME = attrs.cmp_using(np.array_equal)


def _of_truth(probabilities: Array, group: Array, truth: Array) -> Array:
    is_known = (truth >= 0) & (truth < probabilities.shape[1])
    return np.asarray(probabilities[group, truth * is_known] * is_known)


def log_losses(probabilities: Array, group: Array, truth: Array) -> Array:
    """By row, for `probabilities[group]`. A class that has no column has a probability of 0."""
    given = _of_truth(probabilities, group, truth)
    return np.asarray(-np.log(given.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)))


def brier_losses(probabilities: Array, group: Array, truth: Array) -> Array:
    """Squared errors summed over the classes; with two classes, that of either one."""
    squares = np.einsum("gc,gc->g", probabilities, probabilities)[group]
    total = np.maximum(squares - 2 * _of_truth(probabilities, group, truth) + 1, 0)
    return np.asarray(total / 2 if probabilities.shape[1] == 2 else total)


def _area(probability: Array, positive: Array, negative: Array) -> float:
    """The chance that a positive row outranks a negative one, where a tie counts half."""
    rank = np.unique(probability, return_inverse=True)[1]
    hits, misses = np.bincount(rank, positive), np.bincount(rank, negative)
    return float((hits / hits.sum()) @ (misses.cumsum() - misses / 2) / misses.sum())


@attrs.frozen(slots=False)
class Forecasts:
    """Rows that reach one leaf share a `group`, so that a row costs little for many classes."""

    probabilities: Array = attrs.field(eq=_SAME)  # [group, class]
    group: Array = attrs.field(eq=_SAME)
    truth: Array = attrs.field(eq=_SAME)
    weights: Array = attrs.field(eq=_SAME)

    def _mean(self, losses: Array) -> float:
        return float(np.average(losses, weights=self.weights))

    @lazy
    def log_loss(self) -> float:
        return self._mean(log_losses(self.probabilities, self.group, self.truth))

    @lazy
    def brier(self) -> float:
        return self._mean(brier_losses(self.probabilities, self.group, self.truth))

    @lazy
    def auc(self) -> float:
        present = np.flatnonzero(np.bincount(self.truth, self.weights))
        if len(present) < 2:
            return np.nan
        groups, areas = len(self.probabilities), []
        for label in present:
            is_own = self.truth == label
            sides = (np.bincount(self.group, self.weights * s, groups) for s in (is_own, ~is_own))
            areas.append(_area(self.probabilities[:, label], *sides))
        return float(np.mean(areas))

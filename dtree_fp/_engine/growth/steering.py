"""Python's say before a wave is searched, for the options that need one."""

import heapq
import math
from collections.abc import Callable
from functools import reduce
from itertools import count

import numpy as np

from dtree_fp._engine.growth.growth_rules import GrowthRules
from dtree_fp._engine.growth.terms import Terms
from dtree_fp._engine.state import CONSTANT, SKIPPED, Fit
from dtree_fp._support import Array
from dtree_fp.scores.score import call_checked
from dtree_fp.scores.statistic import Sums

_SAMPLING, _TIES = -2, -3  # what a node's seed is salted with, for each of its draws


def _scrambled(seeds: Array, salt: Array | int) -> Array:
    """SplitMix64. A node's randomness depends only on its path, not on when it is grown."""
    step = (np.asarray(salt).astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = seeds + step
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ mixed >> np.uint64(31))


def _comparable(gains: Array | float) -> Array:
    """Gains to 36 bits, so that those which differ only by rounding are tied."""
    fraction, exponent = np.frexp(gains)
    return np.asarray(np.ldexp(np.rint(fraction * 2.0**36), exponent - 36))


def best_first(
    gain: Callable[[int], float], children: Callable[[int], range], most: int
) -> list[int]:
    """The splits that fit in `most` leaves, taken in order of gain. Node 0 is the root.

    Of equal gains, the one that was offered first goes first. A multiway split that does not fit
    is skipped.
    """
    arrival, spare, taken = count(), most - 1, []
    queue = [(0.0, next(arrival), 0)] if children(0) else []
    while queue and spare:
        node = heapq.heappop(queue)[2]
        if len(children(node)) - 1 <= spare:
            spare -= len(children(node)) - 1
            taken.append(node)
            for child in filter(children, children(node)):
                heapq.heappush(queue, (-float(_comparable(gain(child))), next(arrival), child))
    return taken


class Steering:
    """Hands each node what it inherits, and closes it or rules out features accordingly."""

    def __init__(self, rules: GrowthRules, terms: Terms, branches: tuple[int, ...]) -> None:
        """`branches` are those taken above the root."""
        self._rules, self._terms = rules, terms
        self._seeds = np.array([int(rules.seed) % 2**64], np.uint64)
        if rules.is_random:
            self._seeds = reduce(_scrambled, branches, self._seeds)
        self._least_gain = np.array([math.inf])  # on the path to each node
        self._best_offers = np.empty(0)
        self._last_wave = np.empty(0, np.int64)

    def steer(self, fit: Fit) -> None:
        rules, statistic = self._rules, self._terms.statistic
        nodes = fit.wave.nodes[: fit.progress[0].wave]
        ids, is_open = nodes["id"].copy(), nodes["is_open"]
        if rules.is_random or rules.max_leaves:
            self._inherit(fit)
            self._last_wave = ids
        # Best-first growth takes splits in order of the least gain on their paths.
        is_full = rules.max_leaves and len(self._best_offers) >= max(rules.max_leaves - 1, 1)
        if is_full and rules.categories != "multiway":
            is_open &= self._least_gain[ids] >= self._best_offers[0]
        if statistic.pure:
            sums = Sums(fit.tree.sums[ids].T.copy(), self._terms.layout)
            is_open &= call_checked(statistic.pure, sums, (len(ids),)) == 0
        if math.isnan(fit.settings[0].scale) and is_open.any():
            totals = fit.wave.totals[: len(ids), : self._terms.layout.width][is_open]
            scale = rules.score.scale(Sums(totals.T, self._terms.layout))
            nodes["scale"][is_open] = np.where(np.isfinite(scale), scale, 0)
        if rules.is_random:
            self._draw(fit, self._seeds[ids])

    def _inherit(self, fit: Fit) -> None:
        """For the children of the last wave."""
        tree, total = fit.tree, fit.progress[0].nodes
        parents = self._last_wave[tree.branches[self._last_wave] > 0]
        parent = parents.repeat(tree.branches[parents])
        children = np.arange(total - len(parent), total)
        if total > len(self._seeds):
            self._seeds = np.resize(self._seeds, 2 * total)
            self._least_gain = np.resize(self._least_gain, 2 * total)
        if self._rules.is_random:
            self._seeds[children] = _scrambled(
                self._seeds[parent], children - tree.first_child[parent]
            )
        if self._rules.max_leaves:
            weight = tree.sums[parents, : self._terms.layout.weight_entries].sum(axis=1)
            least = np.minimum(self._least_gain[parents], _comparable(tree.score[parents] * weight))
            least[parents == 0] = math.inf  # the root's split is taken whatever it gains
            self._least_gain[children] = least.repeat(tree.branches[parents])
            offers = np.sort(np.concatenate([self._best_offers, least]))
            self._best_offers = offers[-max(self._rules.max_leaves - 1, 1) :]

    def _draw(self, fit: Fit, seeds: Array) -> None:
        flags, most = fit.wave.flags[: len(seeds)], self._rules.max_features
        features = np.arange(flags.shape[1])
        if most is not None and most < len(features):
            draws = _scrambled(_scrambled(seeds, _SAMPLING)[:, None], features) >> np.uint64(1)
            draws[flags & CONSTANT > 0] |= np.uint64(1 << 63)
            flags[draws > np.partition(draws, most - 1, axis=1)[:, most - 1, None]] |= SKIPPED
        if self._rules.ties == "random":
            fit.contest.priority[: len(seeds)] = _scrambled(
                _scrambled(seeds, _TIES)[:, None], features
            )

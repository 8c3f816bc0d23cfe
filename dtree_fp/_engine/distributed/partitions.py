"""Sums by node and bin, made where a partition of the rows lies, and merged."""

from typing import NamedTuple

import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.walking import Walk
from dtree_fp._engine.growth.groups import sum_groups
from dtree_fp._engine.growth.terms import NO_FLOATS, Terms
from dtree_fp._engine.runtime.jit import expect, int64, kernel, unsigned
from dtree_fp._engine.state import LEAST_WEIGHT, Positions
from dtree_fp._support import Array


class BinnedPart(NamedTuple):
    """Rows that have weight. `bins[row, feature]` is 0 for missing, and otherwise 1 + the code."""

    bins: Array
    terms: Terms
    weight: Array


class Request(NamedTuple):
    """Which leaves of a tree, whose thresholds are on codes, to sum up; and how."""

    tree: Flat
    nodes: Array
    offsets: Array  # where each feature's bins begin; empty if only the nodes' own sums are wanted


class BinSums(NamedTuple):
    """By node. With a centred statistic, `bins` holds deviations from these rows' own `means`."""

    rows: Array
    sums: Array
    means: Array
    least: Array  # these two are of each term, or of the class, to tell whether the rows differ
    most: Array
    bins: Array  # [node, bin, entry]; the entry after the sums counts rows


@kernel
def _add_to_bins(
    bins: Array,
    offsets: Array,
    rows: Positions,
    node: Array,
    labels: Array,
    terms: Array,
    sums: Array,
) -> None:
    """`terms[position, entry]` is unweighted, and empty if the rows' classes are all that count."""
    last = sums.shape[2] - 1
    for p in range(len(node)):
        codes, own = bins[rows.row[p]], sums[node[p]]
        weight, share = rows.weight[p], rows.share[p]
        label = labels[rows.row[p]] if len(labels) else 0
        for f in range(len(codes)):
            at = unsigned(offsets[f] + int64(codes[f]))
            own[at, unsigned(last)] += share
            if len(labels):
                own[at, unsigned(label)] += weight
            for k in range(terms.shape[1]):
                own[at, k] += weight * terms[p, k]


def _landed(part: BinnedPart, request: Request) -> tuple[Positions, Array]:
    """The rows in the wanted nodes, node after node, and each one's node among those."""
    count = len(request.nodes)
    walk = Walk(request.tree, len(part.bins), lambda f: part.bins[:, f].astype(np.int32) - 1)
    row, node, share = walk.all_landings()
    wanted = np.full(len(request.tree.branches), count, np.min_scalar_type(count))
    wanted[request.nodes] = np.arange(count)
    node = wanted[node]
    order = node.argsort(kind="stable")[: np.count_nonzero(node < count)]
    row, share = row[order], share[order]
    weight = np.maximum(share * part.weight[row], LEAST_WEIGHT) if len(part.weight) else share
    return Positions(row, weight, share), node[order].astype(np.int64)


def sum_partition(part: BinnedPart, request: Request) -> BinSums:
    terms, count, width = part.terms, len(request.nodes), part.terms.layout.width
    centred, telling = terms.statistic.centred, terms.layout.classes or len(terms.table)
    expect(part.bins.size)
    rows, node = _landed(part, request)
    values = terms.labels[None, rows.row] if len(terms.labels) else terms.table[:, rows.row]
    differing = values[:telling]
    found = BinSums(
        rows=np.zeros(count),
        sums=np.zeros((count, width)),
        means=np.zeros((count, width - 2 if centred else 0)),
        least=np.full((count, len(differing)), np.inf),
        most=np.full((count, len(differing)), -np.inf),
        bins=np.zeros((count, request.offsets[-1] if len(request.offsets) else 0, width + 1)),
    )
    if not len(node):
        return found
    lengths = np.bincount(node, minlength=count)
    reached = lengths.nonzero()[0]
    first = (lengths.cumsum() - lengths)[reached]
    own = sum_groups(terms, rows, first, lengths[reached])
    found.rows[reached], found.sums[reached], found.means[reached] = own
    found.least[reached] = np.minimum.reduceat(differing, first, axis=1).T
    found.most[reached] = np.maximum.reduceat(differing, first, axis=1).T
    if len(request.offsets):
        if centred:
            values[1:] -= found.means[node].T
            values = np.vstack([values, np.square(values[1:]).sum(axis=0)])
        added = NO_FLOATS.reshape(0, 0) if len(terms.labels) else values.T.copy()
        _add_to_bins(part.bins, request.offsets, rows, node, terms.labels, added, found.bins)
    return found


def merged(parts: list[BinSums], centred: bool) -> BinSums:
    total = parts[0]
    for other in parts[1:]:
        one, two = _about_common_means(total, other) if centred else (total, other)
        total = BinSums(
            rows=one.rows + two.rows,
            sums=one.sums + two.sums,
            means=one.means,
            least=np.minimum(one.least, two.least),
            most=np.maximum(one.most, two.most),
            bins=one.bins + two.bins,
        )
    return total


def _about_common_means(one: BinSums, two: BinSums) -> tuple[BinSums, BinSums]:
    """Both, with their deviations and squares taken from the mean of all their rows."""
    weights = one.sums[:, :1] + two.sums[:, :1]
    pull = np.divide(two.sums[:, :1], weights, out=np.zeros_like(weights), where=weights > 0)
    means = one.means + (two.means - one.means) * pull
    squares = one.sums.shape[1] - 1

    def shifted(own: BinSums) -> BinSums:
        shift = own.means - means
        sums, bins, length = own.sums.copy(), own.bins.copy(), (shift**2).sum(axis=1)
        sums[:, squares] += sums[:, 0] * length
        cross = np.einsum("nbk,nk->nb", bins[:, :, 1:squares], shift)
        bins[:, :, squares] += 2 * cross + bins[:, :, 0] * length[:, None]
        bins[:, :, 1:squares] += bins[:, :, :1] * shift[:, None]
        return own._replace(sums=sums, means=means, bins=bins)

    return shifted(one), shifted(two)

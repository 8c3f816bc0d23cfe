"""C4.5's pruning with subtree raising, as one loop over a stack of calls.

Whether a child can replace its parent depends on all the parent's rows, sent through the child
afresh. A category that is new to a multiway node then makes a leaf that the tree does not yet have.
"""

import math
from typing import NamedTuple

import numpy as np

from dtree_fp._engine.arrays.flat import RISK, WEIGHT, Flat
from dtree_fp._engine.arrays.walk_kernels import Map, branch_of
from dtree_fp._engine.arrays.walking import Walk
from dtree_fp._engine.runtime.jit import expect, helper, int64, kernel
from dtree_fp._engine.state import OWN, SHARED
from dtree_fp._support import Array

_MARGIN = 0.1 + 1e-6  # the smaller tree wins if it is this close
_KEEP, _COLLAPSE, _RAISE = range(3)

# A call's fields. PLACE is where in the tree its node stands, or -1 if it only makes an estimate.
NODE, PLACE, FIRST, STOP, CALLER, PHASE, HEAVIEST, TOP = range(8)
GATHERED, BELOW = range(2)  # its amounts of estimated errors
_BEGINNING, _AFTER_CHILDREN, _AFTER_TRIAL = range(3)  # its phases
_NEW_LEAF = -1


@helper
def _upper_limit(weight: float, errors: float, z: float) -> float:
    if errors + 0.5 >= weight:
        return max(weight, errors)
    rate, pull = (errors + 0.5) / weight, z * z / weight  # the Wilson bound
    spread = math.sqrt(pull * (rate * (1 - rate) + pull / 4))
    return weight * (rate + pull / 2 + spread) / (1 + pull)


@helper
def estimated_errors(weight: float, errors: float, confidence: float, z: float) -> float:
    """The upper confidence limit on a leaf's errors; `z` is the normal quantile of `confidence`."""
    if errors >= 1:
        return _upper_limit(weight, errors, z)
    flawless: float = weight * (1 - confidence ** (1 / weight)) if weight else 0.0
    return (1 - errors) * flawless + errors * _upper_limit(weight, 1.0, z)


@helper
def _verdict(as_leaf: float, below: float, raised: float) -> int:
    """From the estimated errors of a leaf, the pruned subtree, and the heaviest child alone."""
    if as_leaf <= min(below, raised) + _MARGIN:
        return _COLLAPSE
    return _RAISE if raised <= below + _MARGIN else _KEEP


@kernel
def _collapse_upwards(
    parent: Array, stats: Array, confidence: float, z: float, below: Array, is_leaf: Array
) -> None:
    for node in range(len(parent) - 1, -1, -1):
        as_leaf = estimated_errors(stats[node, 0], stats[node, 1], confidence, z)
        if _verdict(as_leaf, below[node], np.inf) == _COLLAPSE:
            is_leaf[node] = True
        below[parent[node]] += as_leaf if is_leaf[node] else below[node]


def prune_without_raising(flat: Flat, row_weight: float, confidence: float, z: float) -> Array:
    """Which nodes end up as leaves. This needs only the training statistics."""
    is_leaf = flat.branches == 0
    stats = np.ascontiguousarray(flat.stats[:, [WEIGHT, RISK]] / row_weight)
    expect(len(is_leaf) / 20)
    _collapse_upwards(flat.parent, stats, confidence, z, np.zeros(len(is_leaf)), is_leaf)
    return np.asarray(is_leaf)


class _Problem(NamedTuple):
    cells: Array
    offset: Array  # of each column in `cells`
    labels: Array
    confidence: float
    z: float


class Raising(NamedTuple):
    standing: Array  # the node that ends up at each place in the tree
    is_leaf: Array  # by node


class _Work(NamedTuple):
    row: Array  # a stack of the calls' rows
    weight: Array
    calls: Array
    amounts: Array
    branch: Array  # the rest is scratch space
    sums: Array
    group_of: Array
    known: Array
    cursor: Array


@helper
def _as_leaf(problem: _Problem, work: _Work, first: int, stop: int) -> float:
    sums, total, most = work.sums, 0.0, 0.0
    for i in range(first, stop):
        sums[problem.labels[work.row[i]]] += work.weight[i]
    for k in range(len(sums)):
        total, most, sums[k] = total + sums[k], max(most, sums[k]), 0.0
    return estimated_errors(total, total - most, problem.confidence, problem.z)


@helper
def _group(
    tree: Map, problem: _Problem, work: _Work, node: int, first: int, stop: int
) -> tuple[int, int]:
    """Weigh and count the rows of each branch, new ones too. Returns those, and the shared rows."""
    groups, shared, cells, offset = tree.branches[node], 0, problem.cells, problem.offset
    known, cursor, group_of = work.known, work.cursor, work.group_of
    for b in range(groups):
        known[b], cursor[b] = 0.0, 0
    column, at = cells[offset[tree.steps[node, 2]] :], tree.cuts[node, 0]
    for i in range(first, stop):
        value = column[work.row[i]]
        b = int64(value > at)
        if value != value or at != at:
            b = branch_of(tree, node, cells, work.row[i], offset)
        if b == OWN:
            code = int(value) + 2 if value == value else 1
            b = group_of[0, code]
            if not (tree.branches[node] <= b < groups and group_of[1, b] == code):
                b, groups = groups, groups + 1
                group_of[0, code], group_of[1, b], known[b], cursor[b] = b, code, 0.0, 0
        work.branch[i - first] = b
        if b == SHARED:
            shared += 1
        else:
            known[b] += work.weight[i]
            cursor[b] += 1
    return groups, shared


@helper
def _call_children(
    tree: Map, work: _Work, standing: Array, caller: int, groups: int, shared: int, top: int
) -> int:
    """Push a call for each group, with its rows. Returns the new top of the rows."""
    call, known, cursor = work.calls[caller], work.known, work.cursor
    node, total, most = call[NODE], 0.0, 0.0
    for b in range(groups):
        total += known[b]
        place = tree.first_child[node] + b if b < tree.branches[node] else _NEW_LEAF
        if known[b] >= most * (1 - 1e-12):
            most, call[HEAVIEST] = known[b], place
        child = work.calls[caller + 1 + b]
        child[NODE] = standing[place] if place >= 0 else _NEW_LEAF
        child[PLACE] = place if call[PLACE] >= 0 else -1
        child[CALLER], child[PHASE] = caller, _BEGINNING
        child[FIRST], child[STOP] = top, top + cursor[b] + shared
        cursor[b], top = top, child[STOP]
    for i in range(call[FIRST], call[STOP]):
        own = work.branch[i - call[FIRST]]
        if own != SHARED:
            work.row[cursor[own]], work.weight[cursor[own]] = work.row[i], work.weight[i]
            cursor[own] += 1
            continue
        for b in range(groups):
            share = known[b] / total if total else 1 / groups
            work.row[cursor[b]], work.weight[cursor[b]] = work.row[i], work.weight[i] * share
            cursor[b] += 1
    return top


@helper
def _call_trial(work: _Work, standing: Array, caller: int, depth: int) -> None:
    """Push a call that sends all the caller's rows through its heaviest child."""
    call, trial = work.calls[caller], work.calls[depth]
    trial[NODE] = standing[call[HEAVIEST]] if call[HEAVIEST] >= 0 else _NEW_LEAF
    trial[FIRST], trial[STOP] = call[FIRST], call[STOP]
    trial[PLACE], trial[CALLER], trial[PHASE] = -1, caller, _BEGINNING


@kernel
def _run(
    tree: Map, problem: _Problem, work: _Work, found: Raising, depth: int, top: int
) -> tuple[int, int, bool]:
    """Go on for a while. Returns the heights of both stacks, and whether they need more room."""
    standing, is_leaf = found
    budget = 10_000_000
    while depth and budget > 0:
        own = depth - 1
        call, amounts = work.calls[own], work.amounts[own]
        node, first, stop = call[NODE], call[FIRST], call[STOP]
        budget -= stop - first + 10
        if node < 0 or is_leaf[node]:
            result = _as_leaf(problem, work, first, stop)
        elif call[PHASE] == _BEGINNING:
            groups, shared = _group(tree, problem, work, node, first, stop)
            rows = stop - first + shared * groups
            if depth + groups > len(work.calls) or top + rows > len(work.row):
                return depth, top, True
            call[PHASE], call[TOP], amounts[GATHERED] = _AFTER_CHILDREN, top, 0.0
            top = _call_children(tree, work, standing, own, groups, shared, top)
            depth += groups
            continue
        elif call[PLACE] < 0:
            result, top = amounts[GATHERED], call[TOP]
        elif call[PHASE] == _AFTER_CHILDREN:
            call[PHASE], top = _AFTER_TRIAL, call[TOP]
            amounts[BELOW], amounts[GATHERED] = amounts[GATHERED], 0.0
            _call_trial(work, standing, own, depth)
            depth += 1
            continue
        else:
            result = amounts[BELOW]
            verdict = _verdict(_as_leaf(problem, work, first, stop), result, amounts[GATHERED])
            if verdict == _COLLAPSE:
                is_leaf[node] = True
                continue
            if verdict == _RAISE:
                standing[call[PLACE]] = call[NODE] = standing[call[HEAVIEST]]
                call[PHASE] = _BEGINNING
                continue
        work.amounts[call[CALLER], GATHERED] += result
        depth -= 1
    return depth, top, False


def _doubled(array: Array) -> Array:
    return np.concatenate([array, array])


def prune_and_raise(
    walk: Walk, labels: Array, weights: Array, confidence: float, z: float
) -> Raising:
    """Prune the walk's tree on its rows, whose `weights` are read as counts."""
    walk = walk.lowered()
    flat = walk.flat
    found = Raising(np.arange(len(flat.branches)), flat.branches == 0)
    cells, _, offset = walk.block(0, walk.count)
    problem, row = _Problem(cells, offset, labels, confidence, z), np.flatnonzero(weights)
    most = int(flat.branches.max()) + max(len(c.levels) for c in flat.schema.features) + 3
    work = _Work(
        row=np.tile(row, 4),
        weight=np.tile(weights[row], 4),
        calls=np.zeros((64, 8), np.int64),
        amounts=np.zeros((64, 2)),
        branch=np.empty(len(row), np.int64),
        sums=np.zeros(len(flat.schema.classes)),
        group_of=np.zeros((2, most), np.int64),
        known=np.empty(most),
        cursor=np.empty(most, np.int64),
    )
    work.calls[0, STOP] = len(row)
    expect(len(row))
    depth, top = 1, len(row)
    while depth:
        depth, top, cramped = _run(walk.map, problem, work, found, depth, top)
        if cramped and depth + most > len(work.calls):
            work = work._replace(calls=_doubled(work.calls), amounts=_doubled(work.amounts))
        elif cramped:
            work = work._replace(row=_doubled(work.row), weight=_doubled(work.weight))
    return found

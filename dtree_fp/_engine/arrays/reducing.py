"""Reduced-error pruning of a flat tree, where a validation row may be shared between branches.

A shared row gets a mixture of answers, so a collapse is judged by what it does to the mixtures of
the rows that visit the node. Each node lists those rows, with what its subtree adds to their
mixtures, and makes its list from its children's. A sweep therefore reads each visit once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dtree_fp._engine.arrays.ancestry import depths, lies_under
from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.walk_kernels import Landings
from dtree_fp._engine.runtime.jit import expect, helper, kernel
from dtree_fp._support import Array
from dtree_fp.tree.routing import CLASS_TIE

_NODES_AT_A_TIME = 4096  # between calls, Ctrl-C gets through


class Prices(NamedTuple):
    """What a shared row's answer costs: `by_class[row, class]`, or its weighted squared error."""

    for_classes: bool
    by_class: Array
    truth: Array
    weight: Array


# From some shared rows' numbers and their answers, the total loss.
OwnPrice = Callable[[Array, Array], float]


class _JudgedNodes(NamedTuple):
    parent: Array
    first_child: Array
    branches: Array
    answer: Array  # [node, entry], in a form that mixes linearly
    by_visit: bool  # whether `answer` is [visit, entry], as that of a leaf model must be
    passing: Array  # the loss of its own answer, for the whole rows that reach it
    stopping: Array  # the same for those that go no further
    below: Array  # the loss in its pruned subtree, for the whole rows that reach it
    collapsed: Array
    stale: Array  # whether a child's visits have changed since its own were listed


class _Stops(NamedTuple):
    """The shared rows' landings. A node's run from its `first` to the next node's."""

    first: Array
    row: Array
    share: Array


class _Visits(NamedTuple):
    """The shared rows that reach each node, `length[node]` of them from `first[node]` on."""

    first: Array
    length: Array
    row: Array
    share: Array
    part: Array  # [visit, entry]: what the node's subtree adds to the row's mixture
    slot: Array  # [row]: its visit to the node that is being listed, or -1


class _Sweep(NamedTuple):
    nodes: _JudgedNodes
    stops: _Stops
    visits: _Visits
    mixture: Array  # [row, entry]
    lead: Array  # [row]: how far its best class is ahead of the next
    proposed: Array  # [entry]: scratch space
    prune_ties: bool


# From nodes and the shared rows that visit them, the nodes' own answers for those rows.
ModelAnswers = Callable[[Array, Array], Array]


@kernel
def _sort_and_mix(state: _Sweep, landings: Landings, cursor: Array) -> None:
    stops, mixture = state.stops, state.mixture
    for i in range(len(landings.row)):
        row, node, share = landings.row[i], landings.node[i], landings.share[i]
        stops.row[cursor[node]], stops.share[cursor[node]] = row, share
        cursor[node] += 1
        for k in range(mixture.shape[1]):
            mixture[row, k] += share * state.nodes.answer[node, k]
    for row in range(len(mixture)):
        state.lead[row] = _lead(mixture[row])


@helper
def _lead(mixture: Array) -> float:
    best = second = -np.inf
    for merit in mixture:
        best, second = max(best, merit), max(second, min(best, merit))
    return best - second


@helper
def _add_visit(visits: _Visits, node: int, row: int, share: float) -> int:
    """Add a share of a row to a node's list. Returns the row's place there."""
    at: int = visits.slot[row]
    if at < 0:
        at = visits.first[node] + visits.length[node]
        visits.length[node] += 1
        visits.slot[row], visits.row[at], visits.share[at] = at, row, 0.0
        for k in range(visits.part.shape[1]):
            visits.part[at, k] = 0.0
    visits.share[at] += share
    return at


@helper
def _refresh(state: _Sweep, node: int) -> None:
    """Bring a node's visits and its loss up to date with its children, if they have changed."""
    nodes, stops, visits = state.nodes, state.stops, state.visits
    if not nodes.stale[node]:
        return
    nodes.stale[nodes.parent[node]] = True
    nodes.stale[node], nodes.below[node], visits.length[node] = False, nodes.stopping[node], 0
    for i in range(stops.first[node], stops.first[node + 1]):
        at = _add_visit(visits, node, stops.row[i], stops.share[i])
        own = at if nodes.by_visit else node
        for k in range(visits.part.shape[1]):
            visits.part[at, k] += stops.share[i] * nodes.answer[own, k]
    for child in range(nodes.first_child[node], nodes.first_child[node] + nodes.branches[node]):
        nodes.below[node] += nodes.below[child]
        for i in range(visits.first[child], visits.first[child] + visits.length[child]):
            at = _add_visit(visits, node, visits.row[i], visits.share[i])
            for k in range(visits.part.shape[1]):
                visits.part[at, k] += visits.part[i, k]
    for i in range(visits.first[node], visits.first[node] + visits.length[node]):
        visits.slot[visits.row[i]] = -1


@helper
def _settle(state: _Sweep, node: int, before: float, after: float) -> None:
    """Collapse the node if that pays, given the loss of its shared rows before and after."""
    nodes, visits = state.nodes, state.visits
    kept, collapsed = nodes.below[node] + before, nodes.passing[node] + after
    rounding = 1e-12 * max(abs(kept), abs(collapsed))
    if not (collapsed <= kept + rounding if state.prune_ties else collapsed < kept - rounding):
        return
    nodes.collapsed[node], nodes.below[node] = True, nodes.passing[node]
    nodes.stale[nodes.parent[node]] = True
    for i in range(visits.first[node], visits.first[node] + visits.length[node]):
        row, own = visits.row[i], i if nodes.by_visit else node
        for k in range(visits.part.shape[1]):
            part = visits.share[i] * nodes.answer[own, k]
            state.mixture[row, k] += part - visits.part[i, k]
            visits.part[i, k] = part
        state.lead[row] = _lead(state.mixture[row])


@helper
def _price(prices: Prices, row: int, mixture: Array) -> float:
    if not prices.for_classes:
        return float(prices.weight[row] * (mixture[0] - prices.truth[row]) ** 2)
    most, best = mixture[0], 0
    for merit in mixture:
        most = max(most, merit)
    while mixture[best] < most - CLASS_TIE:
        best += 1
    return float(prices.weight[row] * prices.by_class[row, best])


@kernel
def _judge(state: _Sweep, prices: Prices, order: Array) -> None:
    visits, answer, proposed = state.visits, state.nodes.answer, state.proposed
    for node in order:
        _refresh(state, node)
        if not state.nodes.branches[node]:
            continue
        before = after = 0.0
        for i in range(visits.first[node], visits.first[node] + visits.length[node]):
            row, share = visits.row[i], visits.share[i]
            if prices.for_classes and state.lead[row] > 2 * (share + CLASS_TIE):
                continue  # so small a share of the row cannot change its class
            own = i if state.nodes.by_visit else node
            for k in range(len(proposed)):
                proposed[k] = state.mixture[row, k] + (share * answer[own, k] - visits.part[i, k])
            before += _price(prices, row, state.mixture[row])
            after += _price(prices, row, proposed)
        _settle(state, node, before, after)


_refresh_one, _settle_one = kernel(_refresh), kernel(_settle)


def _judge_in_python(state: _Sweep, price: OwnPrice, order: Array) -> None:
    visits = state.visits
    for node in order.tolist():
        _refresh_one(state, node)
        if not state.nodes.branches[node]:
            continue
        own = slice(visits.first[node], visits.first[node] + visits.length[node])
        rows, before, after = visits.row[own], 0.0, 0.0
        if len(rows):
            answers = state.nodes.answer[own if state.nodes.by_visit else node]
            change = visits.share[own, None] * answers - visits.part[own]
            before = price(rows, state.mixture[rows])
            after = price(rows, state.mixture[rows] + change)
        _settle_one(state, node, before, after)


def _mixable_answers(flat: Flat) -> Array:
    """For classes, the merit of each, of which `best_class` takes the highest."""
    if not flat.schema.classes:
        return flat.answer.reshape(len(flat.answer), -1)
    loss = flat.schema.loss
    return flat.class_shares @ (np.array(loss) / -np.max(loss)) if loss else flat.class_shares


def _started(
    flat: Flat, shared: Landings, passing: Array, stopping: Array, prune_ties: bool
) -> _Sweep:
    size, rows = len(flat.branches), int(shared.row.max(initial=-1)) + 1
    nodes = _JudgedNodes(
        parent=flat.parent,
        first_child=flat.first_child,
        branches=flat.branches,
        answer=np.array(_mixable_answers(flat), np.float64, order="C"),
        by_visit=False,
        passing=passing,
        stopping=stopping,
        below=np.zeros(size),
        collapsed=np.zeros(size, bool),
        stale=np.ones(size, bool),
    )
    landed, width = np.bincount(shared.node, minlength=size), nodes.answer.shape[1]
    stops = _Stops(np.append(0, landed.cumsum()), shared.row.copy(), shared.share.copy())
    room = np.minimum(flat.summed_upwards(landed), rows).astype(np.int64)
    visits = _Visits(
        first=room.cumsum() - room,
        length=np.zeros(size, np.int64),
        row=np.empty(room.sum(), np.int64),
        share=np.empty(room.sum()),
        part=np.empty((room.sum(), width)),
        slot=np.full(rows, -1),
    )
    mixture, lead = np.zeros((rows, width)), np.empty(rows)
    state = _Sweep(nodes, stops, visits, mixture, lead, np.empty(width), prune_ties)
    _sort_and_mix(state, shared, stops.first.copy())
    return state


@kernel
def _refresh_all(state: _Sweep) -> None:
    for node in range(len(state.nodes.stale) - 1, -1, -1):
        state.nodes.stale[node] = True
        _refresh(state, node)


def _with_models(state: _Sweep, answers: ModelAnswers) -> _Sweep:
    """With an answer for each visit. A node lists its visits in the same order every time."""
    _refresh_all(state)
    visits, lengths = state.visits, state.visits.length
    used = np.arange(lengths.sum()) + (visits.first - lengths.cumsum() + lengths).repeat(lengths)
    answer = np.zeros(visits.part.shape)
    answer[used, 0] = answers(np.arange(len(lengths)).repeat(lengths), visits.row[used])
    state = state._replace(nodes=state.nodes._replace(answer=answer, by_visit=True))
    _refresh_all(state)
    state.mixture[visits.row[: lengths[0]]] = visits.part[: lengths[0]]
    return state


def reducing_collapses(
    flat: Flat,
    shared: Landings,
    prices: Prices | OwnPrice,
    *,
    passing: Array,
    stopping: Array,
    prune_ties: bool,
    model_answers: ModelAnswers,
) -> Array:
    """The nodes to collapse. Sweeps go from the deepest level up, and from right to left.

    `shared` has the landings of the shared rows, which are numbered from 0. `passing` and
    `stopping` are, by node, the loss of its answer for the other rows that pass it or stop there.
    """
    expect((len(flat.branches) + len(shared.row)) / 5)
    state = _started(flat, shared, passing, stopping, prune_ties)
    if flat.models is not None:
        state = _with_models(state, model_answers)
    collapsed = state.nodes.collapsed
    order = flat.preorder[depths(flat)[flat.preorder].argsort(kind="stable")[::-1]]
    while True:
        if isinstance(prices, Prices):
            for start in range(0, len(order), _NODES_AT_A_TIME):
                _judge(state, prices, order[start : start + _NODES_AT_A_TIME])
        else:
            _judge_in_python(state, prices, order)
        # Shared rows tie one branch's choices to another's, so a collapse can open up more.
        if not (len(shared.row) and collapsed[order].any()):
            return collapsed
        order = order[~lies_under(flat, collapsed)[order]]

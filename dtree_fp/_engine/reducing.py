"""Reduced-error pruning of a flat tree, where a validation row may be shared between branches.

A shared row gets a mixture of answers, so a collapse is judged by what it does to the mixtures of
the rows under the node. Each subtree keeps a list of their landings. A node joins its children's
lists, and a collapse shortens the list to one landing for each row. The work therefore follows the
number of landings, and not that number times the depth.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dtree_fp._engine.ancestry import depths
from dtree_fp._engine.flat import Flat
from dtree_fp._engine.jit import expect, helper, kernel
from dtree_fp._engine.walking import Landings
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


class _Nodes(NamedTuple):
    first_child: Array
    branches: Array
    answer: Array  # [node, entry], in a form that mixes linearly
    as_leaf: Array  # the loss of the whole rows that pass the node, were it to answer
    below: Array  # the loss of the same rows in its pruned subtree
    collapsed: Array
    first: Array  # where its list of landings begins
    listed: Array  # its length


class _Trial(NamedTuple):
    """The shared rows under one node, and what they would get if it were a leaf."""

    slot: Array  # [row]: its place in the other three, or -1
    row: Array
    share: Array
    mixture: Array


class _State(NamedTuple):
    nodes: _Nodes
    lists: Landings
    mixture: Array  # [row, entry]
    trial: _Trial
    prune_ties: bool


@kernel
def _fill_lists(state: _State, landings: Landings) -> None:
    nodes, lists, mixture = state.nodes, state.lists, state.mixture
    for i in range(len(landings.row)):
        row, node, share = landings.row[i], landings.node[i], landings.share[i]
        at = nodes.first[node] + nodes.listed[node]
        lists.row[at], lists.node[at], lists.share[at] = row, node, share
        nodes.listed[node] += 1
        for k in range(mixture.shape[1]):
            mixture[row, k] += share * nodes.answer[node, k]


@helper
def _join_children(nodes: _Nodes, lists: Landings, node: int) -> None:
    end = nodes.first[node] + nodes.listed[node]
    for child in range(nodes.first_child[node], nodes.first_child[node] + nodes.branches[node]):
        nodes.below[node] += nodes.below[child]
        for i in range(nodes.first[child], nodes.first[child] + nodes.listed[child]):
            lists.row[end] = lists.row[i]
            lists.node[end] = lists.node[i]
            lists.share[end] = lists.share[i]
            end += 1
    nodes.listed[node] = end - nodes.first[node]


@helper
def _propose(state: _State, node: int) -> int:
    """Fill the trial for a node whose children are pruned. Returns its number of rows."""
    nodes, lists, trial, rows = state.nodes, state.lists, state.trial, 0
    _join_children(nodes, lists, node)
    for i in range(nodes.first[node], nodes.first[node] + nodes.listed[node]):
        row, share = lists.row[i], lists.share[i]
        if trial.slot[row] < 0:
            trial.slot[row], trial.row[rows], trial.share[rows] = rows, row, 0.0
            for k in range(state.mixture.shape[1]):
                trial.mixture[rows, k] = state.mixture[row, k]
            rows += 1
        slot = trial.slot[row]
        trial.share[slot] += share
        for k in range(state.mixture.shape[1]):
            change = nodes.answer[node, k] - nodes.answer[lists.node[i], k]
            trial.mixture[slot, k] += share * change
    for slot in range(rows):
        trial.slot[trial.row[slot]] = -1
    return rows


@helper
def _settle(state: _State, node: int, rows: int, before: float, after: float) -> None:
    """Collapse the node if that pays, given the loss of the trial's rows before and after."""
    nodes, lists, trial = state.nodes, state.lists, state.trial
    kept, collapsed = nodes.below[node] + before, nodes.as_leaf[node] + after
    rounding = 1e-12 * max(abs(kept), abs(collapsed))
    if not (collapsed <= kept + rounding if state.prune_ties else collapsed < kept - rounding):
        return
    nodes.collapsed[node], nodes.below[node], nodes.listed[node] = True, nodes.as_leaf[node], rows
    for slot in range(rows):
        at, row = nodes.first[node] + slot, trial.row[slot]
        lists.row[at], lists.node[at], lists.share[at] = row, node, trial.share[slot]
        for k in range(state.mixture.shape[1]):
            state.mixture[row, k] = trial.mixture[slot, k]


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
def _judge(state: _State, prices: Prices, order: Array) -> None:
    for node in order:
        rows, before, after = _propose(state, node), 0.0, 0.0
        for slot in range(rows):
            row = state.trial.row[slot]
            before += _price(prices, row, state.mixture[row])
            after += _price(prices, row, state.trial.mixture[slot])
        _settle(state, node, rows, before, after)


_propose_one, _settle_one = kernel(_propose), kernel(_settle)


def _judge_in_python(state: _State, price: OwnPrice, order: Array) -> None:
    for node in order.tolist():
        count = _propose_one(state, node)
        rows, proposed = state.trial.row[:count], state.trial.mixture[:count]
        before, after = (
            (price(rows, state.mixture[rows]), price(rows, proposed)) if count else (0.0, 0.0)
        )
        _settle_one(state, node, count, before, after)


def _mixable_answers(flat: Flat) -> Array:
    """For classes, the merit of each, of which `best_class` takes the highest."""
    if not flat.schema.classes:
        return flat.answer.reshape(len(flat.answer), -1)
    loss = flat.schema.loss
    return flat.class_shares @ (np.array(loss) / -np.max(loss)) if loss else flat.class_shares


def reducing_collapses(
    flat: Flat,
    shared: Landings,
    prices: Prices | OwnPrice,
    *,
    passing: Array,
    stopping: Array,
    prune_ties: bool,
) -> Array:
    """The nodes to collapse in one sweep, from the deepest level up and from right to left.

    `shared` has the landings of the shared rows, which are numbered from 0. `passing` and
    `stopping` are, by node, the loss of its answer for the other rows that pass it or stop there.
    """
    size, rows = len(flat.branches), int(shared.row.max(initial=-1)) + 1
    expect((size + len(shared.row)) / 10)
    landed = np.bincount(shared.node, minlength=size)[flat.preorder]
    first = np.empty(size, np.int64)
    first[flat.preorder] = landed.cumsum() - landed  # so a subtree's landings lie together
    nodes = _Nodes(
        first_child=flat.first_child,
        branches=flat.branches,
        answer=np.array(_mixable_answers(flat), np.float64, order="C"),
        as_leaf=passing.copy(),
        below=stopping.copy(),
        collapsed=np.zeros(size, bool),
        first=first,
        listed=np.zeros(size, np.int64),
    )
    mixture = np.zeros((rows, nodes.answer.shape[1]))
    trial = _Trial(np.full(rows, -1), np.empty(rows, np.int64), np.empty(rows), mixture.copy())
    state = _State(nodes, Landings(*map(np.empty_like, shared)), mixture, trial, prune_ties)
    _fill_lists(state, shared)

    inner = flat.preorder[flat.branches[flat.preorder] > 0]
    order = inner[depths(flat)[inner].argsort(kind="stable")[::-1]]
    if isinstance(prices, Prices):
        for start in range(0, len(order), _NODES_AT_A_TIME):
            _judge(state, prices, order[start : start + _NODES_AT_A_TIME])
    else:
        _judge_in_python(state, prices, order)
    return nodes.collapsed

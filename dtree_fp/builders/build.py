"""The definition of growth, as an unfold over datasets. `grow` is its fast equal."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from dtree_fp._engine import (
    MISSING_POLICIES,
    Divider,
    Part,
    Terms,
    best_first,
    describe_groups,
    tree_schema,
    with_weight,
)
from dtree_fp._support import check_choice, check_whole
from dtree_fp.builders.choosers import ROOT, Choice, Chooser, Place
from dtree_fp.builders.class_costs import loss_matrix, weighted
from dtree_fp.builders.options import MissingPolicy
from dtree_fp.builders.partition import divided, statistic_for
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.scores.statistic import Statistic, moments
from dtree_fp.tree.nodes import Leaf, Node, Tree
from dtree_fp.tree.protocols import Split
from dtree_fp.tree.splits import Missing, Multiway, Shares, answers_unseen, policy_shown
from dtree_fp.tree.walks import unfold


class _Division(NamedTuple):
    split: Split
    missing: Missing
    score: float | None
    children: range  # their numbers


def _without_empty_branches(
    split: Multiway, route: Missing, filled: list[int]
) -> tuple[Multiway, Missing]:
    if isinstance(route, Shares):
        route = Shares([route.shares[index] for index in filled])
    elif isinstance(route, int):
        route = filled.index(route) if route in filled else None
    return Multiway(split.feature, [split.values[index] for index in filled]), route


class _Nodes:
    """The nodes of the whole tree, numbered as they are met, and divided when first asked about."""

    def __init__(
        self, data: Dataset, chooser: Chooser, terms: Terms, policy: str, max_depth: int | None
    ) -> None:
        self._divider, self._chooser, self._terms = Divider(data), chooser, terms
        self._policy, self._max_depth = policy, max_depth
        self.parts = [Part.whole(data).some(np.flatnonzero(data.weights))]
        self._places, self._divisions = {0: ROOT}, dict[int, _Division | None]()

    def division(self, node: int) -> _Division | None:
        if node not in self._divisions:
            self._divisions[node] = self._divide(self.parts[node], self._places.pop(node))
        return self._divisions[node]

    def children(self, node: int) -> range:
        return division.children if (division := self.division(node)) else range(0)

    def gain(self, node: int) -> float:
        division = self.division(node)
        if division is None or division.score is None:
            raise ValueError(
                "max_leaves takes the best splits first, so it needs their scores. Return "
                "dt.Choice(split, score=...) in place of a bare split, or use dt.greedy."
            )
        return division.score * float(self.parts[node].weight.sum())

    def _divide(self, part: Part, place: Place) -> _Division | None:
        if place.depth == self._max_depth or not len(part.row):
            return None
        choice = self._chooser(part.of(self._divider.data), place)
        if choice is None:
            return None
        split, route = choice.split, self._policy if choice.missing is None else choice.missing
        parts, missing = divided(self._divider, part, split, route, self._terms)
        filled = [branch for branch, child in enumerate(parts) if len(child.row)]
        if len(filled) < 2:
            return None
        if answers_unseen(split) and len(filled) < len(parts):
            split, missing = _without_empty_branches(split, missing, filled)
            parts = [parts[branch] for branch in filled]
        children = range(len(self.parts), len(self.parts) + len(parts))
        self.parts += parts
        self._places |= {child: place.below(split, b) for b, child in enumerate(children)}
        return _Division(split, missing, choice.score, children)


def _statistic(given: Statistic | None, data: Dataset, has_own_answer: bool) -> Statistic:
    statistic = given or statistic_for(data.schema.target)
    if statistic is None and not has_own_answer:
        raise ValueError(
            f"The target {data.schema.target.name!r} holds whole numbers, which could be classes "
            "or amounts. Pass statistic=dt.class_weights for classes, or statistic=dt.moments for "
            "amounts; or build with dt.greedy(score), which knows."
        )
    return statistic or moments


def _ignoring_place(choose: Callable[[Dataset], Any], rows: Dataset, _: Place) -> Any:
    return choose(rows)


def build(
    data: Sequence[Record],
    choose: Chooser | Callable[[Dataset], Split | Choice | None],
    *,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    missing: MissingPolicy = "learn",
    statistic: Statistic | None = None,
    answer: Callable[[Dataset], tuple[Any, float]] | None = None,
) -> Tree:
    """Unfold a tree: `choose` gives each node's split from its rows, or None for a leaf.

    choose      A `Chooser`, such as `greedy` makes, or a plain function of the rows. A split
                that leaves all rows on one side makes a leaf. A branch that no row takes answers
                as its node does.
    max_leaves  Take the best splits first, by score times node weight, up to this many leaves.
    missing     The policy for a split that comes without a route for missing rows.
    statistic   What the nodes keep. By default the chooser's, or else what suits the target.
    answer      A node's `(value, risk)` from its rows, for what sums cannot express.

    >>> dt.build(melons, dt.greedy(dt.gini_gain)) == dt.grow(melons, dt.gini_gain)
    True
    """
    for name, limit, least in ("max_depth", max_depth, 0), ("max_leaves", max_leaves, 1):
        if limit is not None:
            check_whole(name, limit, least)
    chooser = choose if isinstance(choose, Chooser) else Chooser(partial(_ignoring_place, choose))
    for policy in filter(None, (missing, chooser.missing)):
        check_choice("missing", policy, MISSING_POLICIES)
    missing = chooser.missing or missing or "learn"
    rows = weighted(as_dataset(data), chooser.class_weight)
    with_weight(rows)
    terms = Terms.of(_statistic(statistic or chooser.statistic, rows, bool(answer)), rows)
    loss = loss_matrix(rows, chooser.loss, terms.statistic)
    nodes = _Nodes(rows, chooser, terms, missing, max_depth)

    taken = None if max_leaves is None else set(best_first(nodes.gain, nodes.children, max_leaves))
    divisions, pending = dict[int, _Division | None](), [0]
    while pending:
        node = pending.pop()
        divisions[node] = division = (
            nodes.division(node) if taken is None or node in taken else None
        )
        pending += reversed(division.children) if division else ()

    # A chooser that names no policy may still bring routes of its own.
    routes = (division.missing for division in divisions.values() if division)
    schema = tree_schema(rows.schema, terms.layout, loss, policy_shown(routes) or missing)
    reached = [node for node in divisions if len(nodes.parts[node].row)]
    parts = [nodes.parts[node] for node in reached]
    lengths = np.array([len(part.row) for part in parts])
    together = Part._make(map(np.concatenate, zip(*parts)))
    found = describe_groups(terms, together, lengths.cumsum() - lengths, lengths, schema)
    described = dict(zip(reached, found))

    def step(node: int) -> Any:
        value, stats = described[node]
        if answer and stats.rows:
            value, risk = answer(nodes.parts[node].of(rows))
            stats = attrs.evolve(stats, risk=risk)
        if not (division := divisions[node]):
            return Leaf(value, stats=stats, schema=schema)
        for child in division.children:
            if child not in described:  # no row takes this branch
                described[child] = value, stats.unreached(len(schema.classes))
        own: dict[str, Any] = {
            "missing": division.missing,
            "value": value,
            "stats": stats,
            "schema": schema,
        }
        return partial(Node, division.split, **own), division.children

    return unfold(0, step)

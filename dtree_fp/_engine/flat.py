"""A tree as arrays, made once per tree. A node's children are neighbours, and come after it."""

from collections.abc import Hashable
from itertools import repeat
from typing import Any

import attrs
import numpy as np

from dtree_fp._engine.conditions import ValueTests, as_splits
from dtree_fp._engine.jit import expect, kernel
from dtree_fp._support import (
    Array,
    collector_paused,
    finish,
    lazy,
    make_many,
    once_per_object,
    unfinished,
)
from dtree_fp.records.kinds import level_array
from dtree_fp.records.schema import Column, Schema
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree
from dtree_fp.tree.routing import class_shares, schema_of
from dtree_fp.tree.splits import (
    Missing,
    Multiway,
    Shares,
    Split,
    Subset,
    Surrogate,
    Surrogates,
    Threshold,
)

OWN = -1  # the node itself answers
SHARED = -2  # the row goes down every branch
ROWS, WEIGHT, RISK, SUMS = range(4)  # the columns of `stats`


@attrs.frozen(slots=False, eq=False)
class Flat:
    schema: Schema
    branches: Array  # 0 at a leaf
    first_child: Array
    fallback: Array  # a branch, OWN or SHARED
    share: Array  # of its parent's shared rows
    multiway: Array
    first_test: Array  # a node's split, and then its stand-ins
    test_count: Array
    tests: ValueTests
    stats: Array  # NaN where a node has none
    answer: Array  # a class's index, a number, or a row of numbers
    by_hand: Array | None = None  # class shares, where they are not simply those of `stats`
    grown: bool = True  # whether any part has a schema of its own

    @lazy
    def labels(self) -> Array:
        return level_array(self.schema.classes)

    @lazy
    def class_shares(self) -> Array:
        if self.by_hand is not None:
            return self.by_hand
        weights = self.stats[:, SUMS : SUMS + len(self.schema.classes)]
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    @lazy
    def parent(self) -> Array:
        """Each node's parent; the root is its own."""
        inner = np.flatnonzero(self.branches)
        inner = inner[self.first_child[inner].argsort()]
        return np.concatenate([[0], np.repeat(inner, self.branches[inner])])

    @lazy
    def preorder(self) -> Array:
        """The nodes in the order of `subtrees`."""
        order, stack = np.empty((2, len(self.branches)), np.int64)
        expect(len(order) / 50)
        _preorder(self.first_child, self.branches, order, stack)
        return order

    def summed_upwards(self, values: Array) -> Array:
        """For each node, the total of `values` over its subtree."""
        totals = np.array(values, np.float64, order="C")
        expect(totals.size / 50)
        _sum_upwards(self.parent, totals.reshape(len(totals), -1))
        return totals


@kernel
def _preorder(first_child: Array, branches: Array, order: Array, stack: Array) -> None:
    stack[0], top = 0, 1
    for i in range(len(order)):
        top -= 1
        order[i] = node = stack[top]
        for child in range(first_child[node] + branches[node] - 1, first_child[node] - 1, -1):
            stack[top] = child
            top += 1


@kernel
def _sum_upwards(parent: Array, totals: Array) -> None:
    for node in range(len(parent) - 1, 0, -1):
        for k in range(totals.shape[1]):
            totals[parent[node], k] += totals[node, k]


def _objects(items: Any, count: int = -1) -> Array:
    return np.fromiter(items, object, count)


def own_objects(schema: Schema, answer: Array, stats: Array) -> tuple[list[Any], list[bytes]]:
    """Some nodes' values and packed statistics."""
    values = (_objects(schema.classes)[answer] if schema.classes else answer).tolist()
    packed = stats.view(f"V{stats.shape[1] * 8}")[:, 0].tolist()
    return list(map(tuple, values)) if answer.ndim == 2 else values, packed


def to_tree(flat: Flat) -> Tree:
    """The objects, made a field at a time over all the nodes."""
    with collector_paused():
        # The collector's first pass is quicker if it meets every object's owner before the object.
        owners: list[Any] = []
        tree = _to_tree(flat, owners)
    return tree


def grown_tree(flat: Flat) -> Tree:
    """The objects, for which the arrays are then at hand."""
    tree = to_tree(flat)
    flat_of.remember(tree, flat)
    schema_of.remember(tree, flat.schema)
    return tree


def _to_tree(flat: Flat, owners: list[Any]) -> Tree:
    count, step = len(flat.branches), max(1, 2**20 // flat.stats.shape[1])

    def own(which: Array) -> dict[str, Any]:
        values, stats = [], []
        for first in range(0, len(which), step):  # with many classes, one copy would be large
            some = which[first : first + step]
            found = own_objects(flat.schema, flat.answer[some], flat.stats.take(some, axis=0))
            values += found[0]
            stats += found[1]
        return {"value": values, "_stats": stats, "schema": repeat(flat.schema)}

    outer, inner = (flat.branches == 0).nonzero()[0], flat.branches.nonzero()[0]
    leaves = make_many(Leaf, len(outer), **own(outer))
    if not flat.branches[0]:
        return leaves[0]
    nodes, trees = unfinished(Node, len(inner)), np.empty(count, object)
    trees[outer], trees[inner] = _objects(leaves, len(outer)), _objects(nodes, len(inner))

    first, branches, test = flat.first_child[inner], flat.branches[inner], flat.first_test[inner]
    multiway, test_branches = np.zeros((2, len(flat.tests.at)), np.int64)
    multiway[test], test_branches[test] = flat.multiway[inner], branches
    splits = as_splits(flat.tests, flat.schema.features, multiway, test_branches)

    def by_parent(by_child: Array) -> Any:
        if branches.min() == 2 == branches.max():
            return zip(by_child[first].tolist(), by_child[first + 1].tolist())
        spans = map(slice, first.tolist(), (first + branches).tolist())
        return map(tuple(by_child.tolist()).__getitem__, spans)

    fallback = flat.fallback[inner]
    missing: list[Missing] = fallback.tolist()
    if fallback[0] == SHARED:
        missing = list(make_many(Shares, len(inner), shares=by_parent(flat.share)))
    elif fallback.min() == OWN:
        missing = [None if branch == OWN else branch for branch in missing]
    if flat.test_count.max() > 1:
        flipped = flat.tests.flipped.astype(bool).tolist()
        stand_ins = tuple(make_many(Surrogate, len(splits), split=splits, flipped=flipped))
        which = np.flatnonzero(flat.test_count[inner] > 1)
        spans = map(
            slice, (test[which] + 1).tolist(), (test + flat.test_count[inner])[which].tolist()
        )
        found = make_many(
            Surrogates,
            len(which),
            stand_ins=map(stand_ins.__getitem__, spans),
            otherwise=fallback[which].tolist(),
        )
        for i, surrogates in zip(which.tolist(), found):
            missing[i] = surrogates
    owners += leaves + nodes + splits
    own_splits = map(splits.__getitem__, test.tolist())
    return finish(
        Node, nodes, split=own_splits, children=by_parent(trees), missing=missing, **own(inner)
    )[0]


def held_cut(split: Threshold, column: Column) -> float:
    """A threshold in the units that its column is held in."""
    return split.at if isinstance(split.at, float) else column.to_number(split.at)


def branch_by_level(split: Subset | Multiway) -> dict[Hashable, int]:
    groups = (split.left, split.right) if isinstance(split, Subset) else zip(split.values)
    return {level: b for b, group in enumerate(groups) for level in group if level is not None}


def encode_tests(splits: list[tuple[Split, bool]], columns: tuple[Column, ...]) -> ValueTests:
    """Splits, each with whether it is flipped, as arrays."""
    index = {column.name: i for i, column in enumerate(columns)}
    code_of: dict[int, dict[Hashable, int]] = {}
    feature, at, listed = [], [], []
    pairs: list[tuple[int, int]] = []
    for split, _ in splits:
        feature.append(f := index[split.feature])
        if isinstance(split, Threshold):
            at.append(held_cut(split, columns[f]))
            listed.append(0)
            continue
        if f not in code_of:
            code_of[f] = {level: code for code, level in enumerate(columns[f].levels)}
        own = [(code_of[f][level], branch) for level, branch in branch_by_level(split).items()]
        pairs += sorted(own)
        at.append(np.nan)
        listed.append(len(own))
    codes, sides = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
    flipped = np.array([flip for _, flip in splits], np.int64)
    return ValueTests(
        np.array(feature, np.int64), np.array(at), flipped, np.array(listed, np.int64), codes, sides
    )


def _flatten(tree: Tree) -> Flat:
    schema, trees = schema_of(check_tree(tree)), [tree]
    splits: list[tuple[Split, bool]] = []
    fields: list[tuple[int, ...]] = []
    share = [0.0]
    for node in trees:
        if isinstance(node, Leaf):
            fields.append((0, 0, OWN, 0, 0, 0))
            continue
        count, missing, first_test = len(node.children), node.missing, len(splits)
        splits.append((node.split, False))
        if isinstance(missing, Surrogates):
            splits += [(s.split, bool(s.flipped)) for s in missing.stand_ins]
            missing = missing.otherwise
        share += missing.shares if isinstance(missing, Shares) else [0.0] * count
        fallback = SHARED if isinstance(missing, Shares) else OWN if missing is None else missing
        multiway = isinstance(node.split, Multiway)
        fields.append((count, len(trees), fallback, multiway, first_test, len(splits) - first_test))
        trees += node.children
    branches, first_child, fallbacks, multiways, first_tests, counts = np.array(
        fields, np.int64
    ).T.copy()

    packed = [t._stats or b"" for t in trees]
    sizes = set(map(len, packed))
    alike = len(sizes) == 1 and 0 not in sizes
    if not alike:  # parts of different trees agree only on rows, weight and risk
        packed = [own[:24] or np.full(3, np.nan).tobytes() for own in packed]
    stats = np.frombuffer(b"".join(packed)).reshape(len(trees), -1).copy()

    by_hand, labels = None, schema.classes
    if labels:
        code = {label: i for i, label in enumerate(labels)}
        answer = np.array([code[t.value] for t in trees])
        schemas = {id(t.schema): t.schema for t in trees}.values()
        alike = alike and all(s and s.classes == labels for s in schemas)
        if not (
            alike
            and stats.shape[1] >= SUMS + len(labels)
            and stats[:, SUMS : SUMS + len(labels)].any(axis=1).all()
        ):
            by_hand = np.array([class_shares(t, labels) for t in trees])
    else:
        answer = np.array([t.value for t in trees], np.float64)
    return Flat(
        schema, branches, first_child, fallbacks, np.array(share), multiways, first_tests, counts,
        encode_tests(splits, schema.features), stats, answer, by_hand, any(t.schema for t in trees),
    )  # fmt: skip


@once_per_object
def flat_of(tree: Tree) -> Flat:
    with collector_paused():
        return _flatten(tree)

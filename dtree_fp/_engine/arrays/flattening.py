"""Any tree as arrays. The parts that already lie in arrays are copied from there, not visited."""

from functools import partial
from itertools import repeat
from operator import attrgetter
from typing import Any

import attrs
import numpy as np

from dtree_fp._engine.arrays.flat import SUMS, Flat
from dtree_fp._engine.arrays.split_arrays import encode_splits
from dtree_fp._engine.arrays.surgery import extracted, side_by_side
from dtree_fp._engine.arrays.views import FlatSource, PrunedSource, answer_at, grown_tree
from dtree_fp._engine.state import OWN, SHARED
from dtree_fp._support import Array, remembered
from dtree_fp.records.schema import Column, Schema
from dtree_fp.tree.nodes import Node, Tree, check_tree, note_place, place_of
from dtree_fp.tree.protocols import Split, is_model
from dtree_fp.tree.splits import Shares, Surrogates, is_plain
from dtree_fp.tree.walks import Assemble, as_leaf, unfold, with_children
from dtree_fp.tree.whole_schema import feature_order, schema_of

_NO_STATS = (np.nan,) * SUMS


def _starts_with(whole: Column, part: Column) -> bool:
    if (whole.name, whole.kind) != (part.name, part.kind):
        return False
    return whole.levels[: None if whole.kind == "ordered" else len(part.levels)] == part.levels


def _has_same_codes(whole: Schema, part: Schema) -> bool:
    """Whether features, levels and classes have the same numbers in both."""
    return (
        len(whole.features) >= len(part.features)
        and all(map(_starts_with, whole.features, part.features))
        and whole.classes[: len(part.classes)] == part.classes
        and bool(whole.classes) == bool(part.classes)
    )


def _stats_array(trees: list[Tree], schema: Schema) -> Array:
    """Parts of different trees agree only on rows, weight, risk and the weights of classes."""
    code = {label: i for i, label in enumerate(schema.classes)}
    every = list(map(attrgetter("stats"), trees))
    heads = [(own.rows, own.weight, own.risk) if own else _NO_STATS for own in every]
    weighed: dict[Schema, list[int]] = {}
    for index, (tree, stats) in enumerate(zip(trees, every)):
        if code and stats and tree.schema and 0 < len(tree.schema.classes) <= len(stats.sums):
            weighed.setdefault(tree.schema, []).append(index)
    width = max((code[label] + 1 for own in weighed for label in own.classes), default=0)
    table = np.zeros((len(trees), SUMS + width))
    table[:, :SUMS] = heads
    for own, indices in weighed.items():
        labels = set(own.classes)
        indices = [i for i in indices if trees[i].value in labels]  # the others are overruled
        sums = np.array([every[i].sums[: len(labels)] for i in indices]).reshape(-1, len(labels))
        table[np.ix_(indices, [SUMS + code[label] for label in own.classes])] = sums
    return table


def _probabilities_array(trees: list[Tree], schema: Schema) -> Array | None:
    having = [(index, tree) for index, tree in enumerate(trees) if tree.probabilities]
    if not having:
        return None
    code = {label: i for i, label in enumerate(schema.classes)}
    table = np.zeros((len(trees), len(code)))
    for index, tree in having:
        if tree.schema and tree.value in tree.schema.classes:  # or else it is overruled
            table[index, [code[label] for label in tree.schema.classes]] = tree.probabilities
    return table


def _objects(by_node: dict[int, Any], count: int) -> Array | None:
    return np.fromiter(map(by_node.get, range(count)), object, count) if by_node else None


def _flatten_own_nodes(
    root: Tree, schema: Schema
) -> tuple[Flat, list[Tree], dict[FlatSource, list[tuple[int, int]]]]:
    """The arrays, their nodes, and by source, the leaves here that stand for a subtree there."""
    trees, share = [root], [0.0]
    splits: list[tuple[Split, bool]] = []
    open_splits: dict[int, Split] = {}
    links: list[tuple[int, ...]] = []
    grafts: dict[FlatSource, list[tuple[int, int]]] = {}
    for index, node in enumerate(trees):
        source, place = place_of(node)
        is_graft = (
            isinstance(node, Node)
            and isinstance(source, FlatSource)
            and (source in grafts or _has_same_codes(schema, source.schema))
        )
        if is_graft:
            grafts.setdefault(source, []).append((index, place))  # type: ignore[arg-type]
        if is_graft or not isinstance(node, Node):
            links.append((0, 0, 0, 0, 0))
            continue
        count, missing, first_test = len(node.children), node.missing, len(splits)
        splits.append((node.split, False))
        if not is_plain(node.split):
            open_splits[index] = node.split
        if isinstance(missing, Surrogates):
            splits += [(s.split, bool(s.flipped)) for s in missing.stand_ins]
            missing = missing.otherwise
        share += missing.shares if isinstance(missing, Shares) else repeat(0.0, count)
        fallback = SHARED if isinstance(missing, Shares) else OWN if missing is None else missing
        links.append((count, len(trees), fallback, first_test, len(splits) - first_test))
        trees += node.children
    branches, first_child, fallbacks, first_tests, test_counts = np.array(links, np.int32).T.copy()
    code = {label: i for i, label in enumerate(schema.classes)}
    values = [code[tree.value] if code else tree.value for tree in trees]
    models = {} if code else {i: value for i, value in enumerate(values) if is_model(value)}
    for index in models:
        values[index] = np.nan
    flat = Flat(
        schema,
        branches=branches,
        first_child=first_child,
        fallback=fallbacks,
        share=np.array(share),
        first_test=first_tests,
        test_count=test_counts,
        tests=encode_splits(splits, schema.features),
        stats=_stats_array(trees, schema),
        answer=np.array(values, np.int64 if code else np.float64),
        is_grown=False,
        knows_column_order=bool(feature_order(root)),
        open_splits=_objects(open_splits, len(trees)),
        models=_objects(models, len(trees)),
        probabilities=_probabilities_array(trees, schema),
    )
    return flat, trees, grafts


def _only_class_sums(flat: Flat) -> Flat:
    return attrs.evolve(flat, stats=flat.stats[:, : SUMS + len(flat.schema.classes)])


@remembered
def flat_of(tree: Tree) -> Flat:
    source, place = place_of(tree)
    if isinstance(source, FlatSource):
        return extracted(source.flat, place)[0] if place else source.flat
    schema = schema_of(check_tree(tree))
    own, trees, grafts = _flatten_own_nodes(tree, schema)
    if not grafts:
        if (
            len(trees) > 1
            and all(node.schema is tree.schema for node in trees)
            and tree.schema == schema
        ):
            source = FlatSource(own)  # so that an edit of this tree need not visit it again
            for index, node in enumerate(trees):
                note_place(node, source, index)
        return own
    parts = [own, *(_only_class_sums(source.flat) for source in grafts)]
    whole = side_by_side(parts)
    standing, first = np.arange(len(whole.branches)), len(trees)
    for source, pairs in grafts.items():
        leaves, places = np.array(pairs).T
        standing[leaves] = first + places
        first += len(source.flat.branches)
    return extracted(whole, standing=standing)[0]


def collapsed(tree: Tree, marked: Array) -> Tree:
    """The tree with leaves in place of the nodes that are marked, in its flat order."""
    flat = flat_of(tree)
    marked = marked & (flat.branches > 0)
    is_changed = flat.summed_upwards(marked) > 0
    if not is_changed[0]:
        return tree
    if flat.is_grown:
        smaller, old = extracted(flat, is_leaf=marked)
        return PrunedSource(smaller, tree, is_changed[old]).node(0)

    def step(seed: tuple[int, Tree]) -> Tree | tuple[Assemble, enumerate[Tree]]:
        index, node = seed
        if marked[index] or not is_changed[index]:
            return as_leaf(node) if marked[index] else node
        assert isinstance(node, Node)
        return partial(with_children, node), enumerate(node.children, flat.first_child[index])

    return unfold((0, tree), step)


def with_answers(tree: Tree, answer: Array, probabilities: Array | None = None) -> Tree:
    """The tree with other answers and probabilities, given as its flat form holds them.

    Training statistics stay as they are, and so does a leaf model where its answer is still NaN.
    """
    flat = flat_of(tree)
    if flat.is_grown:
        return grown_tree(attrs.evolve(flat, answer=answer, probabilities=probabilities))
    code = {label: i for i, label in enumerate(flat.schema.classes)}
    # Listed features would be taken for the order of an array's columns.
    schema = flat.schema if flat.knows_column_order else attrs.evolve(flat.schema, features=())

    def step(seed: tuple[int, Tree]) -> Tree | tuple[Assemble, enumerate[Tree]]:
        index, old = seed
        value = answer_at(flat.schema, answer, index)
        own: dict[str, Any] = {"value": value if value == value else old.value}
        own["probabilities"] = None
        if probabilities is not None:
            own |= {"probabilities": probabilities[index], "schema": schema}
            if old.stats and old.schema and old.schema.classes != flat.schema.classes:
                count, weights = len(old.schema.classes), np.zeros(len(code))
                weights[[code[label] for label in old.schema.classes]] = old.stats.sums[:count]
                own["stats"] = attrs.evolve(
                    old.stats, sums=np.append(weights, old.stats.sums[count:])
                )
        new: Any = attrs.evolve(old, **own)
        if not old.children:
            return check_tree(new)
        return partial(with_children, new), enumerate(old.children, flat.first_child[index])

    return unfold((0, tree), step)


def with_cuts(tree: Tree, cuts: Array) -> Tree | None:
    """A grown tree with other thresholds in place of `tests.at`; None for any other tree."""
    flat = flat_of(tree)
    if not flat.is_grown:
        return None
    return grown_tree(attrs.evolve(flat, tests=flat.tests._replace(at=cuts)))

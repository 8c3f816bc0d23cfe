"""A grown tree makes its nodes on demand, and no caller can tell."""

import copy
import gc
import pickle
import tracemalloc
import weakref
from operator import attrgetter

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtree_fp as dt
from dtree_fp.tree.walks import walk
from tests.strategies import grown_trees

pytestmark = pytest.mark.properties
X = np.random.default_rng(0).normal(size=(4000, 3))
NUMBERS = dt.from_arrays(X, X[:, 0] + X[:, 1] * X[:, 2])


def by_hand(tree):
    return dt.fold(tree, attrs.evolve, lambda node, below: attrs.evolve(node, children=below))


def nodes_in_memory():
    return sum(type(thing) in (dt.Node, dt.Leaf) for thing in gc.get_objects())


@given(grown_trees(varied=True))
def test_a_grown_tree_is_the_value_that_its_fields_spell(grown):
    tree, _ = grown
    twin = by_hand(tree)
    assert (tree, hash(tree), type(tree)) == (twin, hash(twin), type(twin))
    assert pickle.loads(pickle.dumps(tree)) == copy.copy(tree) == twin
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        tree.value = 1


@given(grown_trees(varied=True), st.data())
def test_edits_and_subtrees_predict_as_their_copies_by_hand_do(grown, more):
    tree, data = grown
    tree = more.draw(st.sampled_from([tree, by_hand(tree)]))
    for _ in range(3):
        dt.predict(tree, data)
        parts = st.sampled_from(list(walk(tree)))
        (path, _), (_, graft) = more.draw(parts), more.draw(parts)
        new = dt.Leaf("new" if dt.classes(tree) else 7.5)
        tree = dt.replace_at(
            tree, path, more.draw(st.sampled_from([graft, dt.as_leaf(graft), new]))
        )
        for own in tree, graft:
            predict = dt.predict_proba if dt.classes(own) else dt.predict
            assert predict(own, data) == pytest.approx(predict(by_hand(own), data))
            assert dt.apply(own, data).tolist() == dt.apply(by_hand(own), data).tolist()


def test_growing_pruning_editing_and_predicting_make_few_nodes():
    gc.collect()
    before = nodes_in_memory()
    tree = dt.grow(NUMBERS, dt.variance_reduction)
    edited = dt.collapse_at(dt.prune.cost_complexity(tree, 1e-7), (0, 1, 0))
    assert dt.evaluate(edited, NUMBERS).r2 > 0.5
    assert nodes_in_memory() - before < 50 < 1000 < len(dt.leaves(edited))


def test_a_pickle_holds_only_its_subtree():
    tree = dt.grow(NUMBERS, dt.variance_reduction)
    assert len(pickle.dumps(dt.leaves(tree)[0])) < 1000 < len(pickle.dumps(tree)) / 100


def test_a_pruned_tree_shares_what_it_left_alone_but_does_not_keep_the_original():
    data = dt.from_arrays([[1], [2], [3], [4]], [0.0, 0.5, 50.0, 90.0])
    tree = dt.grow(data, dt.variance_reduction)
    pruned, unread = (dt.prune.cost_complexity(tree, 1) for _ in range(2))
    assert pruned.children[1] is tree.children[1]
    original = weakref.ref(tree)
    del tree
    assert original() is None and unread == pruned


def test_one_prediction_from_many_labels_takes_little_memory():
    count = 30_000
    leaves = [dt.Leaf(f"label {i}") for i in range(count)]
    shared = dt.Shares([2 / (count + 1)] + [1 / (count + 1)] * (count - 1))
    tree = dt.Node(dt.Multiway("id", range(count)), leaves, missing=shared)
    dt.predict(
        dt.Node(dt.Threshold("x", 0), leaves[:2], missing=dt.Shares([0.5, 0.5])), {"x": [None]}
    )
    tracemalloc.start()
    answers = dt.predict(tree, {"id": [7, None]}).tolist()
    shares = dt.predict_proba(tree, {"id": [7, None]})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answers == ["label 7", "label 0"] and shares.sum(axis=1) == pytest.approx(1)
    assert peak < 200e6


def test_stats_is_an_ordinary_frozen_value():
    match attrs.evolve(dt.Stats(2, 2, 1, [1, 1]), risk=0):
        case dt.Stats(rows, _, risk, sums):
            assert (rows, risk, sums) == (2, 0, (1, 1))


@pytest.mark.parametrize("target", ["label", "amount"])
def test_nodes_are_the_same_when_most_of_a_large_tree_is_visited(target):
    random = np.random.default_rng(0)
    table = {
        "number": random.normal(size=300),
        "kind": random.choice(["a", "b", "c"], 300),
        "day": np.datetime64("2020-01-01") + random.integers(40, size=300),
        "y": random.choice(["u", "v", "w"], 300) if target == "label" else random.normal(size=300),
    }
    data, score = dt.dataset(table), dt.gini_gain if target == "label" else dt.variance_reduction
    grown, built = dt.grow(data, score), dt.build(data, dt.greedy(score))
    fields = attrgetter("value", "stats", "schema")
    assert len(dt.leaves(grown)) > 100
    for one, other in zip(dt.subtrees(grown), dt.subtrees(built), strict=True):
        assert fields(one) == fields(other)
        assert not one.children or one.split == other.split

"""Edits share what they leave alone, and keep labels and probabilities consistent."""

import attrs
import numpy as np
import pytest
from hypothesis import given

import dtree_fp as dt
from tests.export_support import chain, melons, penguins, stump
from tests.strategies import trees

BLURRED, UNSEEN = {"纹理": ["模糊"]}, {"纹理": ["new"]}


def assert_consistent(tree, data):
    shares = dt.predict_proba(tree, data)
    assert shares.sum(axis=1) == pytest.approx(1)
    assert [dt.classes(tree)[i] for i in shares.argmax(axis=1)] == dt.predict(tree, data).tolist()
    assert dt.from_json(dt.to_json(tree)) == tree


def steps(gaps=False):
    return dt.dataset({"x": [1, 2, 3, None if gaps else 4], "y": [0.5, 2, 50, 52]}, target="y")


def test_replacing_shares_the_rest():
    tree = dt.id3(melons())
    edited = dt.replace_at(tree, (0, 1), dt.Leaf("ask"))
    assert dt.subtree_at(edited, (0, 1)) == dt.Leaf("ask")
    assert all(dt.subtree_at(edited, p) is dt.subtree_at(tree, p) for p in [(0, 0), (1,), (2,)])
    assert tree == dt.id3(melons())
    assert_consistent(edited, melons())


def test_a_path_picks_one_of_two_places_that_hold_one_object():
    twice = stump(dt.Threshold("y", 0))
    edited = dt.replace_at(dt.Node(dt.Threshold("x", 0), (twice, twice)), (1, 0), dt.Leaf("C"))
    assert [leaf.value for leaf in dt.leaves(edited)] == ["A", "B", "C", "B"]


def test_an_overruled_leaf_does_not_keep_contrary_probabilities():
    tree = dt.id3(melons(), max_depth=1)
    edited = dt.replace_at(tree, (2,), attrs.evolve(tree.children[2], value="是"))
    assert dt.predict_proba(edited, BLURRED).tolist() == [[1, 0]]
    assert_consistent(edited, melons())


def test_collapsing_keeps_the_statistics():
    leaf = dt.collapse_at(dt.id3(melons()), (0,)).children[0]
    assert (leaf.children, leaf.value, leaf.stats.sums) == ((), "是", (7, 2))


@pytest.mark.parametrize(
    ("path", "error", "message"),
    [
        ((3,), IndexError, r"no child 3 at \(\), which has children 0 to 2"),
        ((-1,), IndexError, "no child -1"),
        ((2, 0), IndexError, r"at \(2,\), which is a leaf"),
        (("清晰",), TypeError, "child indices"),
        (0, TypeError, "child indices"),
    ],
)
def test_a_bad_path_is_named(path, error, message):
    with pytest.raises(error, match=message):
        dt.subtree_at(dt.id3(melons()), path)


@given(trees())
def test_doing_nothing_returns_the_same_tree(tree):
    assert dt.map_leaves(tree, lambda leaf: leaf.value) is tree
    assert dt.diff(tree, dt.from_json(dt.to_json(tree))) == ()


def test_mapping_every_label_replaces_the_classes():
    tree = dt.map_leaves(dt.id3(melons(), max_depth=1), lambda leaf: leaf.value == "是")
    assert dt.classes(tree) == (False, True)
    assert dt.predict(tree, UNSEEN).tolist() == [False]
    assert_consistent(tree, melons())


def test_mapping_some_labels_keeps_the_other_leaves():
    tree = dt.id3(melons())
    wary = dt.map_leaves(tree, lambda leaf: leaf if leaf.stats.rows > 1 else dt.Leaf("?"))
    assert dt.classes(wary) == ("是", "否", "?")
    assert wary.children[2] is tree.children[2]
    assert_consistent(wary, melons())


def test_classes_can_become_numbers_and_numbers_classes():
    odds = dt.map_leaves(dt.id3(melons(), max_depth=1), lambda x: x.stats.sums[0] / x.stats.weight)
    assert dt.predict(odds, {"纹理": ["清晰", None]}) == pytest.approx([7 / 9, 8 / 17])
    tree = dt.grow(steps(), dt.variance_reduction)
    large = dt.map_leaves(tree, lambda leaf: leaf.value > 10)
    assert dt.classes(large) == (False, True)
    assert_consistent(large, steps())
    clipped = dt.map_leaves(tree, lambda leaf: max(leaf.value - 10, 0))
    assert (dt.classes(clipped), dt.predict(clipped, steps()).tolist()) == ((), [0, 0, 40, 42])


def test_renaming_keeps_probabilities_and_costs():
    tree = dt.grow(penguins(), dt.gini_gain, max_depth=2)
    renamed = dt.relabel(tree, str.upper)
    assert dt.classes(renamed) == ("ADELIE", "GENTOO", "CHINSTRAP")
    assert (dt.predict_proba(renamed, penguins()) == dt.predict_proba(tree, penguins())).all()
    assert dt.relabel(renamed, str.title) == tree


@given(trees(targets=["classes"]))
def test_renaming_there_and_back_changes_no_answer(tree):
    if tree.schema:
        names = dict(enumerate(dt.classes(tree)))
        assert dt.relabel(dt.relabel(tree, dt.classes(tree).index), names) == tree


def test_merged_classes_can_outvote_the_old_answer():
    leaf = dt.relabel(dt.grow(penguins(), dt.gini_gain, max_depth=0), {"Chinstrap": "Gentoo"})
    assert (leaf.value, leaf.stats) == ("Gentoo", dt.Stats(344, 344, 152, [152, 124 + 68]))


def test_relabel_refuses_numbers_and_unknown_labels():
    with pytest.raises(ValueError, match="Use map_leaves"):
        dt.relabel(dt.Leaf(0.5), str)
    with pytest.raises(ValueError, match="'b' is not one of the classes"):
        dt.relabel(dt.Leaf("a"), {"b": "c"})


def test_diff_finds_each_kind_of_change():
    inner = stump(dt.Threshold("y", 0), 0)
    before = dt.Node(dt.Multiway("x", [1, 2, 3]), (inner, inner, inner), missing=0)
    changed = stump(dt.Threshold("y", 1), 0), stump(inner.split, 1), stump(inner.split, 0, "AC")
    assert list(map(str, dt.diff(before, attrs.evolve(before, children=changed)))) == [
        "(0,) split: split on y at 0 -> split on y at 1",
        "(1,) missing: 0 -> 1",
        "(2, 1) answer: B -> C",
    ]


def test_diff_ignores_the_order_of_categories():
    one, two = dt.Subset("x", [1, 2], [3]), dt.Subset("x", [3], [2, 1])
    assert dt.diff(stump(one, 0, "AB"), stump(two, 1, "BA")) == ()
    assert [c.kind for c in dt.diff(stump(one, 0, "AB"), stump(two, 0, "BA"))] == ["missing"]


def test_deep_trees_can_be_edited():
    tree, path = chain(1499), (1,) * 1499
    assert [c.path for c in dt.diff(tree, dt.replace_at(tree, path, dt.Leaf(7)))] == [path]
    assert dt.depth(dt.collapse_at(tree, path[:1000])) == 1000
    assert dt.classes(dt.relabel(dt.map_leaves(tree, lambda x: x.value + 1), str)) == ("1", "2")


@pytest.mark.parametrize("missing", ["learn", "fractional", "surrogate"])
def test_forcing_the_split_that_was_chosen_changes_nothing(missing):
    def grow(data):
        return dt.grow(data, dt.gini_gain, missing=missing)

    tree = grow(penguins())
    forced = dt.force_split(tree, (0,), tree.children[0].split, penguins(), grow)
    assert [change for change in dt.diff(tree, forced) if change.kind != "missing"] == []
    assert type(forced.children[0].missing) is type(tree.children[0].missing)
    assert forced.children[1] is tree.children[1]


def test_a_forced_split_is_regrown_below():
    def grow(data):
        return dt.grow(data, dt.variance_reduction, max_depth=1, missing="fractional")

    tree = dt.force_split(grow(steps()), (), dt.Threshold("x", 1.5), steps(), grow)
    assert dt.to_dict(tree) == {"x": {"<= 1.5": 0.5, "> 1.5": {"x": {"<= 2.5": 2, "> 2.5": 51}}}}
    assert tree.value == np.mean([0.5, 2, 50, 52])
    tree = dt.force_split(tree, (), dt.Threshold("x", 1.5), steps(gaps=True), grow)
    assert [child.stats.rows for child in tree.children] == pytest.approx([4 / 3, 8 / 3])
    with pytest.raises(ValueError, match="the same way"):
        dt.force_split(tree, (), dt.Threshold("x", 9), steps(), grow)


def test_a_tree_written_by_hand_reads_an_array_as_it_did_before_refit():
    X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), list("pqrs")
    below = [dt.Node(dt.Threshold("x0", 0.5), map(dt.Leaf, pair)) for pair in ("pr", "qs")]
    tree = dt.refit(dt.Node(dt.Threshold("x1", 0.5), below), dt.from_arrays(X, y))
    for same in tree, dt.from_json(dt.to_json(tree)), dt.shrink(tree, 1e-3):
        assert dt.predict(same, X).tolist() == y
    three = dt.prune.to_size(tree, 3)
    assert (dt.predict(three, X) == dt.predict(three, {"x0": X[:, 0], "x1": X[:, 1]})).all()

"""Oblique, grouped and users' splits, leaf models and set probabilities, as people see them."""

import math
from xml.etree import ElementTree

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtree_fp as dt
from dtree_fp.display.conditions import OnBranch
from tests.export_kinds import Circle, Length, Morning, Parabola, open_trees, tame_rows
from tests.export_support import stump

SLOPE = dt.Oblique({"a": 1, "b": -2, ("wood", "oak"): 0.25}, 0.5)
SUM = "a - 2 * b + 0.25 * [wood = oak]"
MODEL = dt.Linear({"a": 3, "b": -1}, 1, bounds={"a": (0, 10)}, fill={"b": 4})
pytestmark = pytest.mark.filterwarnings("ignore:invalid value")  # infinities of both signs mix


def drawn(tree, **options):
    root = ElementTree.fromstring(dt.to_svg(tree, **options))
    return [text.text for text in root.findall(".//{*}text")]


@given(open_trees(), tame_rows(), st.booleans())
def test_every_display_takes_every_kind(tree, row, missing):
    count = len(list(dt.subtrees(tree)))
    assert len(dt.to_text(tree, missing=missing).splitlines()) == count
    assert len(str(dt.to_rules(tree, missing=missing)).splitlines()) == len(dt.leaves(tree))
    assert dt.to_dot(tree, missing=missing).count("fillcolor") == count
    picture = ElementTree.fromstring(dt.to_svg(tree, row=row, missing=missing, max_depth=None))
    assert len(picture.findall("{*}g")) == count
    story = dt.explain(tree, row)
    assert story.answer == pytest.approx(dt.predict(tree, [row]).tolist()[0], nan_ok=True)
    ends = len(story.landings)
    assert len(str(story).splitlines()) == len(story.steps) + ends + (ends > 1)


@given(open_trees(), open_trees())
def test_a_diff_names_a_change_only_where_there_is_one(one, two):
    assert dt.diff(one, dt.fold(one, attrs.evolve, lambda n, c: attrs.evolve(n, children=c))) == ()
    for change in dt.diff(one, two):
        before, _, after = str(change).partition(": ")[2].partition(" -> ")
        assert before != after


@given(open_trees())
def test_dicts_round_trip(tree):
    assert dt.to_dict(dt.from_dict(dt.to_dict(tree))) == dt.to_dict(tree)


def test_a_split_is_printed_in_its_own_words():
    tree = dt.Node(SLOPE, (stump(Morning(), 1), dt.Leaf("C")), missing=dt.Shares((0.6, 0.4)))
    assert dt.to_text(tree, missing=True).splitlines()[1:] == [
        f"├─ {SUM} <= 0.5 [60% of missing]",
        "│  ├─ early: A",
        r"│  └─ 'late\nor later' or missing: B",
        f"└─ {SUM} > 0.5 [40% of missing]: C",
    ]
    rule = dt.to_rules(tree)[0]
    assert rule.conditions == (OnBranch(SLOPE, 0), OnBranch(Morning(), 0))
    assert str(rule) == f"if {SUM} <= 0.5 and early then A"


def test_an_oblique_split_says_what_it_clips_and_fills():
    tree = stump(dt.Oblique({"a": 2}, 1, bounds={"a": (0, 9)}, fill={"a": 3}), missing=0)
    line = dt.to_text(tree, missing=True).splitlines()[1]
    assert line == "├─ 2 * a <= 1, clipping a to [0, 9] [missing a counts as 3]: A"


def test_a_subclass_is_asked_and_not_taken_for_its_base():
    class Reversed(dt.Threshold):
        def route(self, columns):
            return columns["x"] <= self.at

        def describe(self, branch):
            return super().describe(1 - branch)

    assert str(dt.explain(stump(Reversed("x", 1)), {"x": 5})) == "x > 1 (x is 5)\n-> A"


def test_a_picture_puts_what_the_branches_share_in_the_box():
    assert drawn(stump(dt.Oblique({"a": 1, "b": -2}, 0.5)))[:3] == ["a - 2 * b", "≤ 0.5", "A"]
    assert drawn(stump(Length(3), labels="ABC"))[:2] == ["length of <select>", "< 3"]
    assert drawn(stump(Morning()))[:2] == ["at", "early"]


def test_a_long_sum_wraps_between_its_terms():
    model = dt.Linear({f"feature {number}": 2 + number for number in range(9)}, 1)
    lines = drawn(dt.Leaf(model))
    assert " ".join(lines) == model.describe()
    assert len(lines) > 2
    assert all(line.startswith("+ ") for line in lines[1:])


@pytest.mark.parametrize(
    ("tree", "row", "text"),
    [
        (
            stump(SLOPE),
            {"a": 1, "b": 2.5, "wood": "elm"},
            f"{SUM} <= 0.5 (a is 1; b is 2.5; wood is elm)\n-> A",
        ),
        (
            stump(Morning(), 0),
            {"at": None},
            "early (at is missing: this is the default branch)\n-> A",
        ),
        (stump(Morning()), {"at": None}, "-> A, as the split has no answer (at is missing)"),
        (
            dt.Leaf(MODEL),
            {"a": 50, "b": None},
            "-> 27, from 1 + 3 * a - b (a is 50, taken as 10; b is missing, taken as 4)",
        ),
        (
            dt.Leaf(dt.Linear({("x", "a"): 4}, fill={("x", "a"): 0.5})),
            {"x": None},
            "-> 2, from 4 * [x = a] (x is missing, taken as its categories' fill values)",
        ),
        (dt.Leaf(Parabola(1.0)), {"x": 3}, "-> 10, from Parabola(height=1.0) (x is 3)"),
        (stump(dt.Multiway("x", [(1, 2), 3])), {"x": 2}, "x in {1, 2}\n-> A"),
    ],
)
def test_an_explanation_gives_the_inputs(tree, row, text):
    assert str(dt.explain(tree, row)) == text


def test_a_long_answer_is_shortened_unless_it_says_how_it_prints():
    @attrs.frozen
    class Curve:
        points: tuple

    class Survival(Curve):
        def describe(self):
            return f"median {np.median(self.points)}"

    curve = tuple(map(float, range(1000, 0, -1)))
    assert str(dt.Leaf(curve)) == "(1000, 999, 998, 997, ... 995 more, 1)"
    assert str(dt.Leaf(Survival(curve))) == "median 500.5"
    for answer in curve, Curve(curve):
        tree = stump(dt.Threshold("x", 1), dt.Shares((0.5, 0.5)), labels=[answer, answer])
        shown = tree, dt.to_rules(tree), dt.explain(tree, {"x": None}), dt.to_dot(tree)
        assert max(len(str(each)) for each in (*shown, *dt.diff(tree, dt.Leaf(answer)))) < 800
        assert len(dt.to_svg(tree)) < 3000


def test_a_set_probability_is_not_called_a_share_of_the_rows():
    pure = dt.grow(dt.dataset({"x": [1, 2, 3], "y": list("AAB")}), dt.gini_gain)
    leaf = attrs.evolve(pure.children[0], probabilities=(0.8, 0.2))
    tree = attrs.evolve(pure, children=(leaf, pure.children[1]))
    for shown in tree, dt.to_rules(tree), dt.explain(tree, {"x": 1}), dt.to_svg(tree):
        assert "2 rows, probability 80%" in str(shown)
    assert str(*dt.diff(pure, tree)) == "(0,) answer: A -> A (probability 80%)"
    assert dt.importances(tree) == dt.importances(pure)


@pytest.mark.parametrize(
    ("before", "after", "texts"),
    [
        (
            stump(SLOPE),
            stump(Morning()),
            [f"() split: split on {SUM} into <= 0.5 | > 0.5 -> split on at into early"],
        ),
        (stump(Circle(1.0)), stump(Circle(2.0)), ["() split: Circle(radius=1.0) -> Circle("]),
        (dt.Leaf(MODEL), dt.Leaf(dt.Linear({"a": 2})), ["() answer: 1 + 3 * a - b -> 2 * a"]),
        (
            stump(dt.Multiway("x", [(1, 2), 3]), 0),
            dt.Node(dt.Multiway("x", [3, (2, 1)]), map(dt.Leaf, "BA"), missing=1, value="A"),
            [],
        ),
    ],
)
def test_changes_are_worded(before, after, texts):
    changes = list(map(str, dt.diff(before, after)))
    assert len(changes) == len(texts)
    assert all(map(str.startswith, changes, texts))


def test_the_features_of_a_split_share_its_gain():
    def leaf(risk):
        return dt.Leaf(0.0, stats=dt.Stats(1, 1, risk, ()))

    inner = dt.Node(dt.Threshold("a", 0), (leaf(1), leaf(1)), stats=dt.Stats(2, 2, 4, ()))
    split = dt.Oblique({"a": 1, "b": 9}, 0)
    tree = dt.Node(split, (inner, leaf(0)), stats=dt.Stats(3, 3, 12, ()))
    assert dt.importances(tree) == {"a": (4 + 2) / 10, "b": 4 / 10}


def test_tuple_keys_are_groups():
    tree = dt.from_dict({"x": {(1, 2): "A", (3, 4): "B", (5,): "C", (): "D"}})
    assert dt.predict(tree, {"x": [2, 3, 5, math.nan]}).tolist() == list("ABCD")
    whole = dt.from_dict({"x": {(1, 2): "A", (3, 4): "B"}}, categorical=["x"])
    assert dt.predict_one(whole, {"x": (3, 4)}) == "B"


def test_a_split_can_be_the_key_of_a_dict():
    tree = stump(Circle(1.0))
    assert dt.to_dict(tree) == {Circle(1.0): {"inside": "A", "outside": "B"}}
    assert dt.from_dict({Circle(1.0): {1: "B", 0: "A"}}) == tree
    with pytest.raises(ValueError, match="need the keys"):
        dt.from_dict({Circle(1.0): {"in": "A", "out": "B"}})

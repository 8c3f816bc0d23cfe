"""Users' splits, oblique splits, groups and leaf models work wherever the plain kinds do."""

import math
import pickle
from collections import Counter

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import dtree_fp as dt
from dtree_fp._engine import flat_of, with_answers
from dtree_fp.tree.linear import Linear, Oblique
from dtree_fp.tree.walks import walk
from tests.strategies.open_kinds import (
    Backwards,
    LongName,
    Morning,
    Rings,
    Strict,
    Wave,
    open_rows,
    open_trees,
)

ROWS = st.lists(open_rows(), min_size=1, max_size=8)


def by_hand(form, row, total):
    """The linear form's sum, in plain Python."""
    for key, coefficient in form.coefficients.items():
        cell = row[key] if isinstance(key, str) else row[key[0]]
        if cell is None:
            value = form.fill.get(key, math.nan)
        else:
            low, high = form.bounds.get(key, (-math.inf, math.inf))
            value = min(max(cell if isinstance(key, str) else float(cell == key[1]), low), high)
        total = total + coefficient * value
    return total


def child_of(split, row):
    cells = [row[name] for name in split.features]
    if isinstance(split, Oblique):
        total = by_hand(split, row, 0.0)
        return None if math.isnan(total) else int(total > split.at)
    if None in cells:
        return None
    match split:
        case Rings(_, radii):
            return sum(math.hypot(*cells) > radius for radius in radii)
        case LongName(_, letters):
            return int(len(cells[0]) > letters)
        case Morning():
            return int(cells[0].microsecond == cells[0].hour == 0)
        case Backwards():
            return int(cells[0] <= split.at)
        case Strict():
            return int(cells[0] >= split.at)
        case dt.Threshold():
            return int(cells[0] > split.at)
    return next((child for child, group in enumerate(split.groups) if cells[0] in group), None)


def ends(tree, row, share=1.0, path=()):
    """The subtrees that answer a row, by the definition."""
    here = [(path, tree, share)]
    if not tree.children:
        return here
    child, missing = child_of(tree.split, row), tree.missing
    if child is None and type(tree.split) is dt.Multiway and row[tree.split.feature] is not None:
        return here
    if child is None and isinstance(missing, dt.Surrogates):
        found = ((child_of(s.split, row), s.flipped) for s in missing.stand_ins)
        child = next((c ^ flipped for c, flipped in found if c is not None), missing.otherwise)
    if child is None and missing is None:
        return here
    child = missing if child is None else child
    ways = enumerate(child.shares) if isinstance(child, dt.Shares) else [(child, 1.0)]
    return [
        end
        for index, part in ways
        if part
        for end in ends(tree.children[index], row, share * part, (*path, index))
    ]


def number_at(part, row):
    if isinstance(part.value, Linear):
        return by_hand(part.value, row, part.value.intercept)
    if isinstance(part.value, Wave):
        return part.value.height * np.sign(row["x"] or 0)
    return part.value


def number_for(tree, row):
    return sum(share * number_at(part, row) for _, part, share in ends(tree, row))


@settings(max_examples=100)
@given(open_trees(["numbers"]), ROWS)
def test_every_route_gives_the_number_of_the_definition(tree, rows):
    expected = [number_for(tree, row) for row in rows]
    assert dt.predict(tree, rows).tolist() == expected
    assert dt.predict(tree, pd.DataFrame(rows)).tolist() == expected
    assert [dt.predict_one(tree, row) for row in rows] == expected
    copy = pickle.loads(pickle.dumps(tree))
    assert (copy, hash(copy)) == (tree, hash(tree))
    assert dt.predict(copy, rows).tolist() == expected
    assert dt.predict(dt.prune.redundant(tree), rows) == pytest.approx(expected)
    assert dt.predict(tree, rows[:0]).tolist() == []


@settings(max_examples=100)
@given(open_trees(["classes"]), ROWS)
def test_every_route_gives_the_classes_and_leaves_of_the_definition(tree, rows):
    assume(labels := dt.classes(tree))  # written by hand, floats are numbers
    leaves = [path for path, part in walk(tree) if not part.children]
    for row, shares, leaf in zip(rows, dt.predict_proba(tree, rows), dt.apply(tree, rows)):
        expected, landed = Counter(), ends(tree, row)
        for _, part, share in landed:
            own = dict(zip(part.schema.classes, part.stats.sums)) if part.stats else {part.value: 1}
            expected.update({label: share * w / sum(own.values()) for label, w in own.items()})
        assert shares == pytest.approx([expected[label] for label in labels])
        path = max(landed, key=lambda end: end[2])[0]
        assert leaf == (leaves.index(path) if path in leaves else -1)
    assert dt.predict(tree, rows).tolist() == [dt.predict_one(tree, row) for row in rows]


@given(open_trees(["numbers"]), ROWS)
def test_an_edit_of_a_tree_that_has_predicted_keeps_its_other_parts(tree, rows):
    dt.predict(tree, rows)
    edited = dt.replace_at(tree, (0,) if tree.children else (), dt.Leaf(Wave(9.0)))
    for part in edited, *tree.children:
        assert dt.predict(part, rows).tolist() == [number_for(part, row) for row in rows]


@given(open_trees(["numbers"]), ROWS, st.randoms(use_true_random=False))
def test_reduced_error_leaves_no_collapse_that_would_pay(tree, rows, random):
    rows = [row | {"y": random.uniform(-8, 8)} for row in rows]
    rows = [row | {"target": row["y"]} for row in rows]

    def error(tree):
        return sum((number_for(tree, row) - row["y"]) ** 2 for row in rows)

    pruned = dt.prune.reduced_error(tree, rows)
    assert error(pruned) <= error(tree) + 1e-9
    for path, part in walk(pruned):
        if part.children:
            assert error(dt.collapse_at(pruned, path)) > error(pruned) - 1e-9


def test_terms_are_added_in_one_order_however_they_were_given():
    row = {"a": 1e16, "b": 1.0, "c": -1e16}
    one, two = (Linear(dict.fromkeys(order, 1.0)) for order in ("abc", "acb"))
    assert (one, hash(one)) == (two, hash(two))
    assert dt.predict_one(dt.Leaf(two), row) == (1e16 + 1.0) - 1e16 == 0
    assert eval(repr(shifted := attrs.evolve(one, intercept=2, fill={"a": 1}))) == shifted


def test_a_model_reads_float32_as_it_is_written():
    leaf = dt.Leaf(Linear({"x0": 1.0}))
    assert dt.predict(leaf, np.float32([[0.3]])).tolist() == [0.3]
    assert dt.predict_one(leaf, {"x0": np.float32(0.3)}) == 0.3


@pytest.mark.parametrize("category", [("a", "b"), (1, 2), ("a",), frozenset("ab")])
def test_a_row_whose_category_was_taken_for_a_group_is_refused(category):
    leaves = dt.Leaf("p"), dt.Leaf("q")
    tree = dt.Node(dt.Multiway("k", [category, (7, 8)]), leaves)
    with pytest.raises(ValueError, match="one_each"):
        dt.predict(tree, {"k": [category]})
    for answer in dt.predict_one, dt.explain:
        with pytest.raises(ValueError, match="one_each"):
            answer(tree, {"k": category})
    meant = dt.Node(dt.Multiway.one_each("k", [(7, 8), category]), leaves)
    assert dt.predict(meant, {"k": [category, (9, 9)]}).tolist() == ["q", "p"]


def test_exported_python_refuses_a_category_that_was_taken_for_a_group():
    tree, module = dt.from_dict({"k": {("a", "b"): "p", "c": "q"}}), {}
    exec(source := dt.to_python(tree), module)
    assert "dtree_fp" not in source and module["predict"]({"k": "b"}) == "p"
    with pytest.raises(ValueError, match="one_each"):
        module["predict"]({"k": ("a", "b")})


def test_an_edit_that_takes_a_known_category_for_a_group_is_refused():
    data = dt.dataset({"k": [("a", "b"), ("c", "d")], "y": ["p", "q"]})
    by_hand = dt.from_dict({"k": {("a", "b"): "p", ("c", "d"): "q", "e": "p"}})
    with pytest.raises(ValueError, match="one_each"):
        dt.predict(dt.replace_at(dt.id3(data), (1,), by_hand), data)


def test_a_tuple_is_a_group_unless_it_is_wrapped():
    grouped, single = dt.Multiway("k", [(1, 2), 3]), dt.Multiway.one_each("k", [(1, 2), 3])
    assert [grouped.branch(value) for value in (1, 2, (1, 2), 3)] == [0, 0, None, 1]
    assert [single.branch(value) for value in (1, 2, (1, 2), 3)] == [None, None, 0, 1]
    assert single == dt.Multiway("k", single.values) == dt.Multiway("k", single.groups)
    assert grouped == dt.Multiway("k", [[1, 2], {3}])
    data = dt.dataset({"k": [(1, 2), (3, 4)], "y": ["a", "b"]})
    assert dt.predict(dt.id3(data), data).tolist() == ["a", "b"]
    assert dt.predict_one(dt.id3(data), {"k": (3, 4)}) == "b"
    with pytest.raises(ValueError, match="one_each"):
        dt.partition(data, dt.Multiway("k", [(1, 2), (3, 4)]))


@pytest.fixture(scope="module")
def plane():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 400))
    y = np.where((a + random.normal(size=400) > 0) ^ (b > 1), "p", "q")
    a[random.random(400) < 0.15] = np.nan
    return dt.dataset({"a": a, "b": b, "c": a + b + random.normal(size=400), "y": y})


def opened(tree):
    """The same tree, with each threshold written as an oblique split."""

    def node(old, children):
        split = Oblique({old.split.feature: 1.0}, min(old.split.at, 1e300))
        return attrs.evolve(old, split=split, children=children)

    return dt.fold(tree, lambda leaf: leaf, node)


@pytest.mark.parametrize("missing", ["learn", "fractional", "surrogate"])
@pytest.mark.parametrize(
    "change",
    [
        lambda tree, *_: dt.prune.cost_complexity(tree, 0.005),
        lambda tree, *_: dt.prune.ineffective(tree),
        lambda tree, *_: dt.prune.redundant(tree),
        lambda tree, *_: dt.prune.pessimistic(tree),
        lambda tree, train, _: dt.prune.pessimistic(tree, data=train),
        lambda tree, _, other: dt.prune.reduced_error(tree, other),
        lambda tree, _, other: dt.prune.pre_pruned(tree, other),
        lambda tree, _, other: dt.refit(tree, other),
        lambda tree, *_: dt.relabel(tree, str.upper),
    ],
)
def test_an_open_split_is_treated_as_the_threshold_that_it_equals(plane, missing, change):
    train, other = plane[:300], plane[300:]
    tree = dt.grow(train, dt.gini_gain, missing=missing, max_depth=7)
    changed = change(tree, train, other)
    assert change(opened(tree), train, other) == opened(changed)


@pytest.mark.parametrize("missing", ["learn", "fractional", "surrogate"])
def test_an_open_split_divides_rows_as_the_threshold_that_it_equals(plane, missing):
    parts = dt.partition(plane, Oblique({"a": 2.0}, 1.0), missing=missing)
    assert parts == dt.partition(plane, dt.Threshold("a", 0.5), missing=missing)
    assert dt.partition(plane, Backwards("b", 0.5)) == dt.partition(plane, Strict("b", 0.5))[::-1]


def test_refit_fits_linear_leaves_again():
    x = np.arange(-10.0, 11)
    data = dt.dataset({"x": x, "y": np.where(x > 0, 3 * x + 0.5, -x)})
    tree = dt.Node(dt.Threshold("x", 0), [dt.Leaf(Linear({"x": 9.0}))] * 2)
    fitted = dt.refit(tree, data)
    assert dt.predict(fitted, {"x": [-4, 4, 1000]}) == pytest.approx([4, 12.5, 30.5])
    assert [leaf.stats.risk for leaf in dt.leaves(fitted)] == pytest.approx([0, 0])
    assert fitted.stats.risk == pytest.approx(np.polyfit(x, data.targets, 1, full=True)[1][0])
    counted = dt.refit(tree, data, answer=lambda rows: (Wave(len(rows)), 0.0))
    assert dt.predict(counted, {"x": [-4, 4]}).tolist() == [-11, 10]


@pytest.mark.parametrize("form", [lambda tree: tree, opened])
def test_own_probabilities_answer_while_statistics_stay(plane, form):
    tree = form(dt.grow(plane, dt.gini_gain, missing="fractional", max_depth=3))
    flat = flat_of(tree)
    softer = with_answers(tree, flat.answer, (flat.class_shares + 0.5) / 2)
    expected = (dt.predict_proba(tree, plane) + 0.5) / 2
    assert softer != tree
    assert [part.stats for part in dt.subtrees(softer)] == [p.stats for p in dt.subtrees(tree)]
    copy = pickle.loads(pickle.dumps(softer))
    grafted = dt.replace_at(softer, (0,), copy.children[0])
    for same in softer, copy, grafted, dt.relabel(softer, str.upper):
        assert dt.predict_proba(same, plane) == pytest.approx(expected)
    root = dt.prune.cost_complexity(softer, 1.0)
    assert dt.predict_proba(root, plane[:1])[0] == pytest.approx(softer.probabilities)
    assert dt.refit(softer, plane).probabilities is None


def test_sums_are_read_by_name():
    data = dt.dataset({"x": [1, 2, 6], "wood": ["oak", "elm", "oak"], "y": ["a", "b", "b"]})
    statistic = dt.Statistic({"x": "x", "wood": "wood"})
    leaf = dt.build(data, lambda _: None, statistic=statistic)
    assert leaf.sums == {"weight": 3, "classes": (1, 2), "x": 9, "wood": (2, 1)}


def own_split(**members):
    usual = {
        "features": ("a",),
        "branches": 2,
        "route": lambda _, columns: columns["a"] > 0,
        "describe": lambda _, branch: "",
    }
    return type("Mine", (), usual | members)()


@pytest.mark.parametrize(
    ("split", "message"),
    [
        (own_split(route=lambda _, columns: [0]), "one child for each row"),
        (own_split(route=lambda _, columns: np.full(len(columns["a"]), 2)), "gave 2, but it has 2"),
        (own_split(route=lambda _, columns: columns["a"] * np.nan), "gave nan"),
        (own_split(route=lambda _, columns: [None] * len(columns["a"])), "gave None"),
        (own_split(route=lambda _, columns: columns["b"] > 0), "not among its features"),
        (own_split(route=lambda _, columns: columns["a"].sort()), "read-only"),
        (own_split(__hash__=None), "hashable"),
        (own_split(features="a"), "tuple of column names"),
        (own_split(features=("aa",)), "no column 'aa'"),
        (own_split(branches=2.0), "number of children"),
        ("a", "is not a split"),
    ],
)
def test_a_bad_split_gets_a_clear_error(plane, split, message):
    with pytest.raises((TypeError, ValueError), match=message):
        dt.build(plane, lambda _: split)
    with pytest.raises((TypeError, ValueError), match=message):
        dt.predict(dt.Node(split, map(dt.Leaf, "pq")), plane)


def test_a_split_written_by_hand_is_told_how_to_read_text():
    tree = dt.Node(own_split(), map(dt.Leaf, "pq"))
    for route, rows in (dt.predict, [{"a": "oak"}]), (dt.predict_one, {"a": "oak"}):
        with pytest.raises(ValueError, match="reads = "):
            route(tree, rows)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Oblique({}, 0), "at least one term"),
        (lambda: Oblique({"a": math.nan}, 0), "finite"),
        (lambda: Linear({"a": 1}, fill={"b": 0}), "no coefficient"),
        (lambda: Linear({"a": 1}, bounds={"a": (2, 1)}), "low, high"),
        (lambda: Linear({"a": 1, ("a", "oak"): 1}), "both as a number"),
        (lambda: dt.Multiway("a", [(1, 2), 2]), "twice"),
        (lambda: dt.Surrogate(Backwards("a", 0)), "Threshold or a Subset"),
        (lambda: dt.Leaf("p", probabilities=[1.0]), "each of the 0 classes"),
        (
            lambda: dt.classes(dt.Node(dt.Threshold("x", 0), [dt.Leaf(Wave(1)), dt.Leaf("p")])),
            "also has the answer 'p'",
        ),
        (
            lambda: dt.prune.reduced_error(dt.Leaf(Linear({"a": 1})), [{"a": None, "target": 0.5}]),
            "answers NaN",
        ),
    ],
)
def test_what_cannot_work_is_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()

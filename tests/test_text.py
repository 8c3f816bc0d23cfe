"""Conditions in words, printed trees and nested dicts."""

import json
import math
from datetime import date, datetime
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtree_fp as dt
from dtree_fp._engine.growth.thresholds import midpoint
from dtree_fp._support.formatting import percent
from dtree_fp._support.tabular import Tabular
from dtree_fp.tree.splits import in_full
from tests.export_support import chain, melons, stump, with_peak_memory
from tests.strategies import trees


def cut_between(low, high):
    return float(midpoint(float(low), float(high)))


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (0.36, 0.403, "0.3815"),
        (0.2, 0.7, "0.45"),
        (-1.1, 1.2, "0.05"),
        (2e-15, 7e-15, "4.5e-15"),
        (0.123456789011, 0.123456789014, "0.1234567890125"),
        (20250704, 20250705, "20250704.5"),
        (1.0000000000000002, 1.0000000000000004, "1.0000000000000002"),
        (0.29999999999999993, 0.3, "0.29999999999999993"),
        (2.0**52 - 1, 2.0**52, "4503599627370495.5"),
        (1.7976931348623157e308, math.inf, "1.7976931348623157e+308"),
        (-math.inf, 0.0, "-5e-324"),
        (-1, 1, "0"),
        (16, 18, "17"),
    ],
)
def test_midpoints_lose_their_noise_and_nothing_else(low, high, text):
    assert in_full(cut_between(low, high)) == text


def test_midpoints_of_decimals_are_decimals():
    for low in range(-300, 300, 7):
        for high in range(low + 1, low + 40, 3):
            assert cut_between(low / 100, high / 100) == (low + high) / 200


@given(st.floats(allow_nan=False, max_value=1e308), st.integers(1, 200), st.floats(0, 1e300))
def test_a_midpoint_separates_its_neighbours(low, steps, gap):
    high = low
    for _ in range(steps):
        high = math.nextafter(high, math.inf)
    assert low <= cut_between(low, high) < high
    assert low <= cut_between(low, high + gap) < high + gap


@pytest.mark.parametrize("at", [0.44999999999999996, 0.45, 1e-7 / 3, 17.0, -math.inf])
def test_a_printed_threshold_is_the_threshold(at):
    tree = stump(dt.Threshold("x", at))
    assert float(str(tree).splitlines()[1].removeprefix("├─ x <= ").removesuffix(": A")) == at
    assert dt.from_dict(dt.to_dict(tree)) == tree


def test_a_row_on_a_printed_midpoint_goes_where_the_rule_says():
    tree = dt.id3(dt.dataset({"x": [0.2, 0.7], "y": ["A", "B"]}))
    assert str(dt.to_rules(tree)[0]) == "if x <= 0.45 then A (1 row)"
    assert dt.predict_one(tree, {"x": 0.45}) == "A"


def test_a_table_in_a_notebook_keeps_text_as_text():
    class Prices(Tabular):
        def columns(self):
            return {"<b>item": ["R&D </td>", None] * 50, "price": [1.5, 2] * 50}

    table = ElementTree.fromstring(Prices()._repr_html_())
    rows = [[cell.text for cell in row] for row in table.iter("tr")]
    assert rows[:3] == [["<b>item", "price"], ["R&D </td>", "1.5"], [None, "2"]]
    assert len(rows) == len(repr(Prices()).splitlines()) < 100


def test_a_share_is_all_or_nothing_only_if_it_is():
    shares = (0, 1e-6, 0.01, 0.014, 0.5, 0.996, 0.999, 0.99996, 1 - 1e-15)
    texts = ["0%", "0.0001%", "1%", "1.4%", "50%", "99.6%", "99.9%", "99.996%", "100%"]
    assert list(map(percent, shares)) == texts


def every_display(tree, row):
    texts = tree, dt.to_rules(tree), dt.explain(tree, row), dt.to_svg(tree), dt.to_dot(tree)
    return list(map(str, texts))


@pytest.mark.parametrize(
    ("weights", "class_weight"),
    [
        ([1] * 6, {"ill": 3}),
        ([3, 1, 3, 1, 1, 1], None),
        ([1.5, 0.5, 2, 2, 2, 2], None),  # the first leaf weighs as much as it has rows
    ],
)
def test_a_share_of_weight_says_so(weights, class_weight):
    table = {"x": [0, 0, 1, 1, 1, 1], "y": ["ill", "well", "well", "well", "well", "well"]}
    data = dt.dataset(table | {"w": weights}, target="y", weight="w")
    for text in every_display(dt.grow(data, dt.gini_gain, class_weight=class_weight), {"x": 0}):
        assert "2 rows, 75% by weight" in text
        assert "(bars by weight)" in text or not text.startswith("<svg")
    for text in every_display(dt.grow(dt.dataset(table), dt.gini_gain), {"x": 0}):
        assert "2 rows, 50%" in text
        assert "weight" not in text.replace("font-weight", "")


def test_ordered_levels_are_listed_only_where_they_can_go():
    sizes = ["XS", "S", "M", "L", "XL"]
    table = pd.DataFrame({"size": pd.Categorical(sizes, sizes, ordered=True), "y": list("ABBCC")})
    tree = dt.grow(dt.dataset(table), dt.gini_gain)
    assert dt.to_dict(tree) == {
        "size": {("XS", "S", "M"): {"size": {("XS",): "A", ("S", "M"): "B"}}, ("L", "XL"): "C"}
    }
    for text in every_display(tree, {"size": "S"}):
        assert "in {S, M}" in text
        assert "M, L" not in text


@pytest.mark.parametrize(("missing", "listed"), [(0, "x in {a, new}"), (1, "x = a")])
def test_a_category_that_is_unlisted_above_arrives_with_the_missing_values(missing, listed):
    inner = stump(dt.Subset("x", ["a", "c", "new"], ["b"]))
    tree = dt.Node(dt.Subset("x", ["a", "b"], ["c"]), (inner, dt.Leaf("C")), missing=missing)
    assert str(tree).splitlines()[2] == f"│  ├─ {listed}: A"
    assert dt.predict_one(tree, {"x": "new"}) == "AC"[missing]


def test_surrogates_are_listed_in_turn_and_without_what_is_ruled_out():
    splits = dt.Subset("x", ["a", "c"], ["b"]), dt.Threshold("z", 5)
    inner = stump(dt.Threshold("w", 1), dt.Surrogates(map(dt.Surrogate, splits), 0))
    tree = dt.Node(dt.Subset("x", ["a", "b"], ["c"]), (inner, dt.Leaf("C")), missing=0)
    assert "w <= 1 [if missing: x = a; else z <= 5; else here]" in dt.to_text(tree, missing=True)


def test_rules_print_one_to_a_line_and_make_a_frame():
    table = {"x": [1, 2, 3, 4], "y": list("AABA")}
    rules = dt.to_rules(dt.id3(dt.dataset(table), max_depth=1))
    assert isinstance(rules, tuple)
    assert str(rules) == "if x <= 2.5 then A (2 rows)\nif x > 2.5 then A (2 rows, 50%)"
    assert rules.to_frame().to_dict("list") == {
        "conditions": ["x <= 2.5", "x > 2.5"],
        "value": ["A", "A"],
        "rows": [2, 2],
        "support": [0.5, 0.5],
        "confidence": [1, 0.5],
    }
    assert dt.to_rules(dt.Leaf("A")).to_frame("polars").rows() == [("", "A", None, None, None)]


def test_a_rule_lists_all_its_categories():
    rule, _ = dt.to_rules(stump(dt.Subset("x", range(40), [-1])))
    assert str(rule) == f"if x in {{{', '.join(map(str, range(40)))}}} then A"


def test_importances_of_many_classes_take_little_memory():
    count = 2000
    table = {"x": np.arange(count), "z": np.zeros(count), "y": list(map(str, range(count)))}
    schema = dt.dataset(table).schema
    leaves = [dt.Leaf(label, stats=dt.Stats(1, 1, 0, [])) for label in schema.classes]
    stats = dt.Stats(count, count, count - 1, [1] * count)
    tree = dt.Node(dt.Multiway("w", range(count)), leaves, stats=stats, schema=schema)
    shares, peak = with_peak_memory(dt.importances, tree)
    assert shares == {"x": 0, "z": 0, "w": 1}
    assert peak < 8 * count**2 / 2  # half of one dense matrix


def test_print_shows_each_branch_with_its_rows():
    assert str(dt.id3(melons(), max_depth=2)).splitlines() == [
        "好瓜 (17 rows)",
        "├─ 纹理 = 清晰",
        "│  ├─ 根蒂 = 蜷缩: 是 (5 rows)",
        "│  ├─ 根蒂 = 稍蜷: 是 (3 rows, 67%)",
        "│  └─ 根蒂 = 硬挺: 否 (1 row)",
        "├─ 纹理 = 稍糊",
        "│  ├─ 触感 = 硬滑: 否 (4 rows)",
        "│  └─ 触感 = 软粘: 是 (1 row)",
        "└─ 纹理 = 模糊: 否 (3 rows)",
    ]
    assert str(dt.Leaf("yes")) == "yes"


STAND_IN = dt.Surrogates([dt.Surrogate(dt.Threshold("z", 5), flipped=True)], 1)


@pytest.mark.parametrize(
    ("split", "missing", "first", "second"),
    [
        (dt.Threshold("x", math.inf), 1, "x is known", "x is missing"),
        (dt.Subset("x", ["a", "b"], []), 1, "x in {a, b}", "x is missing"),
        (dt.Multiway("x", ["a", None]), None, "x = a", "x is missing"),
        (dt.Threshold("x", 1), 0, "x <= 1 or missing", "x > 1"),
        (
            dt.Threshold("x", 1),
            dt.Shares((0.6, 0.4)),
            "x <= 1 [60% of missing]",
            "x > 1 [40% of missing]",
        ),
        (
            dt.Threshold("x", 1),
            STAND_IN,
            "x <= 1 [if missing: z > 5]",
            "x > 1 [if missing: z <= 5; else here]",
        ),
    ],
)
def test_missing_values_are_worded(split, missing, first, second):
    text = dt.to_text(stump(split, missing), missing=True)
    assert text == f"tree\n├─ {first}: A\n└─ {second}: B"


def test_text_cannot_break_a_line_or_steer_a_terminal():
    tree = stump(dt.Subset("a\nb", ["x,y", ""], ["\x1b[2J"]), labels=["\u202eA", " B"])
    assert str(tree).splitlines()[1:] == [
        r"├─ 'a\nb' in {'x,y', ''}: '\u202eA'",
        r"└─ 'a\nb' = '\x1b[2J': ' B'",
    ]


def test_a_long_list_of_categories_is_counted():
    assert "27, 28, ... 971 more}" in str(stump(dt.Subset("x", range(1000), [-1])))


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((1e10, 1e10 + 1), ["10000000000", "10000000001"]),
        ((1000.00001, 1000.00002), ["1000.00001", "1000.00002"]),
        ((2e-10, 1 / 3), ["2e-10", "0.333333"]),
        (((1.0, 2.5), (0.0, 1.0)), ["(1, 2.5)", "(0, 1)"]),
    ],
)
def test_numbers_keep_the_digits_that_tell_them_apart(values, texts):
    lines = str(stump(dt.Threshold("x", 1), labels=values)).splitlines()
    assert [line.partition(": ")[2] for line in lines[1:]] == texts


def test_deep_trees_print_and_convert():
    tree = chain(1499)
    assert len(str(tree).splitlines()) == 2999
    assert dt.depth(dt.from_dict(dt.to_dict(tree))) == 1499
    assert dt.to_text(tree, max_depth=0).endswith("1500 leaves hidden")


def test_the_books_tree_reads_and_predicts(shared):
    book = json.loads((shared / "textbook/expected.json").read_text(encoding="utf-8"))
    nested = book["watermelon-2.0"]["figure_4.4"]["tree"]
    tree, data = dt.from_dict(nested), melons()
    assert dt.to_dict(tree) == nested
    assert dt.predict(tree, data).tolist() == [record.target for record in data]


@pytest.mark.parametrize(
    ("branches", "split"),
    [
        ({"> 0.5": "B", "<=0.5": "A"}, dt.Threshold("x", 0.5)),
        ({"is missing": "B", "is known": "A"}, dt.Threshold("x", math.inf)),
        ({"<= 2024-02-29": "A", "> 2024-02-29": "B"}, dt.Threshold("x", date(2024, 2, 29))),
        (
            {"<= 2024-02-29 09:30:00": "A", "> 2024-02-29 09:30:00": "B"},
            dt.Threshold("x", datetime(2024, 2, 29, 9, 30)),
        ),
        ({(1, 2): "A", (3,): "B"}, dt.Subset("x", [1, 2], [3])),
        ({"<= 1": "A", "> 2": "B"}, dt.Multiway("x", ["<= 1", "> 2"])),
        ({"<=50K": "A", ">50K": "B"}, dt.Multiway("x", ["<=50K", ">50K"])),
    ],
)
def test_keys_decide_the_split(branches, split):
    tree = dt.from_dict({"x": branches})
    assert (tree.split, [leaf.value for leaf in tree.children]) == (split, ["A", "B"])


def test_categories_that_look_like_a_threshold_can_be_declared():
    tree = dt.from_dict({"age": {"<=30": "A", ">30": "B"}}, categorical=["age"])
    assert dt.predict_one(tree, {"age": ">30"}) == "B"


@given(trees())
def test_dicts_round_trip(tree):
    assert dt.to_dict(dt.from_dict(dt.to_dict(tree))) == dt.to_dict(tree)


def test_what_is_no_tree_is_refused():
    loop = {"x": {}}
    loop["x"][0] = loop
    for nested in {}, {"x": "A"}, {"x": {}}, {"x": {0: "A"}, "y": {0: "B"}}, loop:
        with pytest.raises(ValueError, match=r"Expected \{feature|contains itself"):
            dt.from_dict(nested)
    twice = {"y": {0: "A", 1: "B"}}
    assert len(dt.leaves(dt.from_dict({"x": {0: twice, 1: twice}}))) == 4

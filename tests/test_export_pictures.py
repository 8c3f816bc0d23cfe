"""SVG, DOT and charts."""

import shutil
import subprocess
from collections import defaultdict
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.image import imread

import dtree_fp as dt
from dtree_fp.display.boxes import ACCENT, INK
from dtree_fp.display.placement import centres, text_width
from dtree_fp.prune.complexity import Path, Step
from tests.export_support import balanced, chain, melons, stump
from tests.strategies import rows, trees

SVG = "{http://www.w3.org/2000/svg}"
MARKUP = ['pipe 3" <R&D>', "</text><a>", "&lt;\\N{b}", 'x"]; 9 [x="\\', "$a^{$"]


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def marked(svg):
    """The titles of the boxes on the highlighted path."""
    return [
        next(text.text for text in group.iter(f"{SVG}text") if text.get("font-weight"))
        for group in ElementTree.fromstring(svg).iter(f"{SVG}g")
        if any(rect.get("stroke") == ACCENT for rect in group)
    ]


@given(trees(), rows(), st.sampled_from(["auto", None, 0, 1]), st.booleans())
def test_a_picture_is_plain_shapes_inside_its_frame(tree, row, max_depth, missing):
    root = ElementTree.fromstring(dt.to_svg(tree, row=row, max_depth=max_depth, missing=missing))
    tags = {element.tag.removeprefix(SVG) for element in root.iter()}
    assert tags <= {"svg", "g", "title", "path", "rect", "text"}
    for rect in root.iter(f"{SVG}rect"):
        for start, size in ("x", "width"), ("y", "height"):
            assert 0 <= float(rect.get(start)) <= float(root.get(size)) - float(rect.get(size))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(1, 90)), max_size=60))
def test_boxes_never_overlap_and_parents_are_centred(shape):
    parents, widths, levels, spine = [-1], [30], defaultdict(list), [0]
    for climb, width in shape:
        del spine[max(len(spine) - climb, 1) :]
        levels[len(spine)].append(len(parents))
        parents.append(spine[-1])
        spine.append(len(widths))
        widths.append(width)
    xs = centres(parents, widths, 10)
    assert min(x - width / 2 for x, width in zip(xs, widths)) == pytest.approx(0)
    for a, b in (pair for level in levels.values() for pair in pairwise(level)):
        assert xs[b] - xs[a] >= (widths[a] + widths[b]) / 2 + 10 - 1e-9
    for parent in set(parents[1:]):
        below = [x for x, above in zip(xs, parents) if above == parent]
        assert xs[parent] == pytest.approx((below[0] + below[-1]) / 2)


def test_chinese_is_one_em_wide_and_accents_take_no_room():
    assert text_width("纹理", 13) == 26
    assert text_width("e\u0301", 13) == text_width("e", 13)


def test_a_notebook_shows_the_picture():
    shown = texts(dt.id3(melons(), max_depth=1)._repr_svg_())
    assert shown[:2] + shown[-3:] == ["纹理", "17 rows", "好瓜", "是", "否"]
    assert shown[2:5] == ["清晰", "是", "9 rows, 78%"]


def test_a_rows_path_is_marked():
    tree = dt.id3(melons())
    assert marked(dt.to_svg(tree)) == []
    assert marked(dt.to_svg(tree, row={"纹理": "稍糊", "触感": "软粘"})) == ["纹理", "触感", "是"]
    assert marked(dt.to_svg(tree, row={"纹理": "稍糊", "触感": None})) == [
        "纹理",
        "触感",
        "否",
        "是",
    ]
    assert marked(dt.to_svg(balanced(512), row={"x": 77})) == ["x"] * 9 + ["77"]


def test_what_is_cut_off_is_counted():
    assert texts(dt.to_svg(balanced(512))).count("32 leaves hidden") == 16
    assert texts(dt.to_svg(balanced(512), max_depth=1)).count("256 leaves hidden") == 2
    wide = texts(dt.to_svg(stump(dt.Multiway("x", range(100)), labels=range(100))))
    assert {"81 branches hidden", "92 other classes"} <= set(wide)
    with pytest.raises(ValueError, match="max_depth"):
        dt.to_svg(chain(2), max_depth="all")


def test_a_long_list_of_categories_wraps():
    trades = [f"trade and craft {number}" for number in range(25)]
    tree = stump(dt.Subset("job", trades, ["none"]))
    lines = [text for text in texts(dt.to_svg(tree)) if "trade" in text]
    assert " ".join(lines) == f"in {{{', '.join(trades)}}}"
    assert max(map(len, lines)) < 50
    assert "\\n ".join(lines) in dt.to_dot(tree)


@pytest.mark.parametrize(
    ("missing", "words"),
    [
        (1, ["> 1 or missing"]),
        (dt.Shares((0.6, 0.4)), ["60% of missing", "40% of missing"]),
        (
            dt.Surrogates([dt.Surrogate(dt.Threshold("z", 5), flipped=True)], 1),
            ["if missing: z > 5", "if missing: z <= 5", "else here"],
        ),
    ],
)
def test_pictures_can_show_where_missing_values_go(missing, words):
    tree = stump(dt.Threshold("x", 1), missing)
    assert set(words) <= set(texts(dt.to_svg(tree, missing=True))) - set(texts(dt.to_svg(tree)))
    assert all(word in dt.to_dot(tree, missing=True) for word in words)
    assert "missing" not in dt.to_dot(tree)


def test_a_png_is_the_picture_with_its_text(tmp_path):
    tree = stump(dt.Threshold("width", 1))
    dt.save(tree, tmp_path / "tree.png", scale=3)
    pixels, frame = imread(tmp_path / "tree.png"), ElementTree.fromstring(dt.to_svg(tree))
    assert pixels.shape == (3 * int(frame.get("height")), 3 * int(frame.get("width")), 4)
    assert ((pixels * 255).round() == [*bytes.fromhex(INK[1:]), 255]).all(axis=2).any()


def test_a_png_has_a_limit(tmp_path):
    with pytest.raises(ValueError, match="Lower max_depth or scale"):
        dt.save(chain(300), tmp_path / "tree.png", max_depth=None)


def test_deep_trees_are_drawn():
    assert texts(dt.to_svg(chain(1499), max_depth=None)).count("x") == 1499
    assert dt.to_dot(chain(1499)).count(" -> ") == 2998


def awkward_tree():
    return stump(dt.Multiway(MARKUP[0], [*MARKUP, "a\nb\0"]), labels=[*MARKUP, "\ufffe"])


def test_markup_stays_text_in_svg():
    assert {*MARKUP, r"'a\nb\x00'", r"'\ufffe'"} == set(texts(dt.to_svg(awkward_tree())))


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_markup_stays_text_in_graphviz():
    source = dt.to_dot(awkward_tree()).encode()
    drawn = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, check=True).stdout
    shown = {text.strip().removeprefix("= ") for text in texts(drawn)}
    assert shown == {*MARKUP, r"'a\nb\x00'", r"'\ufffe'"}


def test_importances_are_charted_largest_first_as_plain_text():
    ax = dt.plot_importances({"a": 0.1, MARKUP[-1]: 0.7, "c": 0.2}, top=2, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_yticklabels()] == [MARKUP[-1], "c"]
    assert [bar.get_width() for bar in ax.patches] == [0.7, 0.2]


def test_the_pruning_chart_rings_the_one_standard_error_choice():
    table = [Step(0, 9, 0, 0.2, 0.05), Step(0.01, 4, 0.1, 0.24, 0.05), Step(0.2, 1, 0.5, 0.5, 0.1)]
    lines = dt.plot_pruning(Path(table), ax=Figure().subplots()).lines
    assert lines[0].get_xydata().tolist() == [[1, 0.5], [4, 0.1], [9, 0]]
    assert lines[-1].get_xydata().tolist() == [[4, 0.24]]
    bare = [step._replace(error=None, standard_error=None) for step in table]
    assert len(dt.plot_pruning(bare, ax=Figure().subplots()).lines) == 1

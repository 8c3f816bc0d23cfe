"""A tree as a picture that needs no other program.

All text stands on an opaque card and lines are mid-grey, so any page colour will do. There are
no style sheets or ids, which would leak between the pictures in a notebook.
"""

from collections.abc import Iterator

from dtree_fp._support.formatting import counted, plain
from dtree_fp.display.boxes import (
    ACCENT,
    FAINT,
    INK,
    LINE,
    OTHER,
    SCALE,
    Box,
    Depth,
    Palette,
    boxes_of,
    palette_of,
)
from dtree_fp.display.explanations import Row
from dtree_fp.display.placement import centres, shortened, text_width
from dtree_fp.display.wording import is_weighted, value_text
from dtree_fp.tree.nodes import Tree

_FONTS = "Helvetica, Arial, 'Liberation Sans', 'Noto Sans CJK SC', sans-serif"
_TITLE, _SMALL = 13, 11  # font sizes
_WIDEST_TITLE = 20  # in ems
_BOLD = 1.07  # how much wider bold text is
_MARGIN, _GAP, _PAD, _ROW, _BAR = 8, 10, 8, 15, 8
_PILL_ROW, _STEM = 13, 10  # a line on a branch, and the bare edge above and below those lines


def to_svg(
    tree: Tree, *, max_depth: Depth = "auto", row: Row | None = None, missing: bool = False
) -> str:
    """A picture of the tree, as a notebook shows it, with the path of `row` marked.

    What lies below `max_depth` is counted, not drawn. "auto" keeps to about 20 boxes side by
    side, and None draws everything. `missing` shows where missing values go.

    >>> svg = dt.to_svg(dt.id3(melons), max_depth=1, row={"纹理": "模糊"})
    >>> svg.startswith("<svg"), "5 leaves hidden" in svg
    (True, True)
    """
    boxes = boxes_of(tree, max_depth, row, missing)
    palette = palette_of(tree, boxes)
    bars = [palette.bar(box.tree) if box.tree else [] for box in boxes]
    widths = [_box_width(box) for box in boxes]
    heights = [_box_height(box) + (_BAR + 4) * bool(bar) for box, bar in zip(boxes, bars)]
    spans = [max(width, _pill_width(box.edge)) for box, width in zip(boxes, widths)]
    xs = centres([box.parent for box in boxes], spans, _GAP)
    width = max(x + span / 2 for x, span in zip(xs, spans))
    legend, legend_width, legend_height = _legend(tree, palette, max(width, 320))
    xs = [x + _MARGIN + max(legend_width - width, 0) / 2 for x in xs]
    forks, ys = _levels(boxes, heights, _MARGIN + legend_height)

    edges: dict[bool, list[str]] = {False: [], True: []}
    shapes: list[str] = []
    for index, box in enumerate(boxes):
        x, y = xs[index], ys[index]
        if box.parent >= 0:
            start = f"M{xs[box.parent]:.1f} {ys[box.parent] + heights[box.parent]}"
            edges[box.on_path].append(f"{start}V{forks[index]}H{x:.1f}V{y}")
        shapes += _box(box, palette, bars[index], x, y, widths[index], heights[index])
    lines = [
        f'<path d="{path}" fill="none" stroke-linejoin="round" {_stroke(marked, LINE, 1.25)}/>'
        for marked, paths in edges.items()
        for path in paths
    ]
    full_width = round(max(width, legend_width) + 2 * _MARGIN)
    full_height = max(y + height for y, height in zip(ys, heights)) + _MARGIN
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{full_width}" height="{full_height}" '
        f'viewBox="0 0 {full_width} {full_height}" role="img" aria-label="Decision tree" '
        f'font-family="{_FONTS}" font-size="{_SMALL}" text-anchor="middle" fill="{INK}">'
    )
    return "\n".join([head, *lines, *shapes, *legend, "</svg>\n"])


def _levels(boxes: list[Box], heights: list[int], first: int) -> tuple[list[int], list[int]]:
    """For each box, the height at which its branch leaves its siblings', and its own top."""
    levels: list[int] = []
    tallest_box: dict[int, int] = {}
    tallest_pill: dict[int, int] = {}
    for box, height in zip(boxes, heights):
        level = levels[box.parent] + 1 if levels else 0
        levels.append(level)
        tallest_box[level] = max(height, tallest_box.get(level, 0))
        tallest_pill[level] = max(_pill_height(box.edge), tallest_pill.get(level, 0))
    forks, tops = [first], [first]
    for level in range(1, len(tallest_box)):
        forks.append(tops[-1] + tallest_box[level - 1] + 12)
        tops.append(forks[-1] + tallest_pill[level] + 2 * _STEM)
    return [forks[level] for level in levels], [tops[level] for level in levels]


def _box_width(box: Box) -> float:
    widths = [text_width(line, _TITLE * _BOLD) for line in box.title_lines(_WIDEST_TITLE)]
    widths += [text_width(shortened(line), _SMALL) for line in box.notes]
    return max(*widths, 40) + 2 * _PAD


def _box_height(box: Box) -> int:
    return _ROW * (len(box.title_lines(_WIDEST_TITLE)) + len(box.notes)) + 10


def _pill_width(edge: tuple[str, ...]) -> float:
    return max((text_width(line, _SMALL) for line in _edge_text(edge)), default=0) + 12


def _pill_height(edge: tuple[str, ...]) -> int:
    return _PILL_ROW * len(edge) + 5


def _edge_text(edge: tuple[str, ...]) -> list[str]:
    if not edge:
        return []
    first, *rest = edge
    return ["≤" + first[2:] if first.startswith("<=") else first.removeprefix("= "), *rest]


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _text(x: float, y: float, text: str, extra: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}"{extra and " "}{extra}>{_escaped(text)}</text>'


def _rect(x: float, y: float, width: float, height: float, fill: str, extra: str = "") -> str:
    size = f'width="{width:.1f}" height="{height}"'
    return f'<rect x="{x:.1f}" y="{y}" {size} fill="{fill}"{extra and " "}{extra}/>'


def _stroke(marked: bool, colour: str, width: float = 1) -> str:
    return f'stroke="{ACCENT if marked else colour}" stroke-width="{3 if marked else width}"'


def _box(
    box: Box,
    palette: Palette,
    bar: list[tuple[str, float]],
    x: float,
    y: int,
    width: float,
    height: int,
) -> Iterator[str]:
    tip = "\n".join(line for line in (box.tip, box.title, *box.notes) if line)
    yield f"<g><title>{_escaped(tip)}</title>"
    if box.edge:
        pill, tall = _pill_width(box.edge), _pill_height(box.edge)
        top = y - _STEM - tall
        outline = f'rx="9" stroke="{ACCENT if box.on_path else OTHER}"'
        yield _rect(x - pill / 2, top, pill, tall, "#f4f5f7", outline)
        for number, line in enumerate(_edge_text(box.edge), 1):
            yield _text(x, top + _PILL_ROW * number, line)
    outline = f'rx="{3 if box.is_open else 8}" {_stroke(box.on_path, LINE)}'
    if not box.is_open and (not box.tree or box.tree.children):
        outline += ' stroke-dasharray="4 3"'
    yield _rect(x - width / 2, y, width, height, palette.fill(box), outline)
    y += 2
    for line in box.title_lines(_WIDEST_TITLE):
        y += _ROW
        yield _text(x, y, line, f'font-size="{_TITLE}" font-weight="bold"')
    if bar:
        left, length = x - width / 2 + _PAD, width - 2 * _PAD
        if not palette.labels:
            yield _rect(left, y + 6, length, _BAR, "#dfe2e6")
        for colour, share in bar:
            yield _rect(left, y + 6, length * share, _BAR, colour)
            left += length * share
        y += _BAR + 4
    for number, line in enumerate(map(shortened, box.notes), 1):
        yield _text(x, y + _ROW * number, line, f'fill="{FAINT}"')
    yield "</g>"


def _legend(tree: Tree, palette: Palette, room: float) -> tuple[list[str], float, int]:
    """The legend's shapes, its width, and the height that it takes from the top of the picture."""
    entries: list[tuple[tuple[str, ...], str]]
    entries = [
        ((colour,), shortened(value_text(label))) for label, colour in palette.colours.items()
    ]
    if others := len(palette.labels) - len(palette.colours):
        entries.append(((OTHER,), counted(others, "other class", "other classes")))
    if palette.low < palette.high:
        ends = (value_text(end, palette.high - palette.low) for end in (palette.low, palette.high))
        entries.append((SCALE, " to ".join(ends)))
    if not entries:
        return [], 0, 0
    shapes, left = [], _MARGIN + _PAD
    x, y, right = float(left), _MARGIN + 17, 0.0
    if tree.schema:
        name = shortened(plain(tree.schema.target.name))
        name += " (bars by weight)" if palette.labels and is_weighted(tree) else ""
        shapes.append(_text(x, y, name, 'text-anchor="start" font-weight="bold"'))
        x = right = x + text_width(name, _SMALL * _BOLD) + 12
    for colours, text in entries:
        swatch = 11 * len(colours) + 5
        length = swatch + text_width(text, _SMALL) + 10
        if x + length > min(room, 900) + _MARGIN and x > left:
            x, y = left, y + _ROW + 3
        shapes += [_rect(x + 11 * i, y - 10, 11, 11, colour) for i, colour in enumerate(colours)]
        shapes.append(_text(x + swatch, y, text, 'text-anchor="start"'))
        x += length
        right = max(right, x)
    width, height = right - _MARGIN, y + 9 - _MARGIN
    card = _rect(_MARGIN, _MARGIN, width, height, "#ffffff", f'rx="3" stroke="{OTHER}"')
    return [card, *shapes], width, height + 12

"""What a picture of a tree shows, whatever draws it: the boxes, their words and their colours."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

import attrs
from toolz import concat

from dtree_fp._support import check_whole
from dtree_fp._support.formatting import counted
from dtree_fp.display.branches import EVERYTHING, Reach, branches, missing_notes
from dtree_fp.display.conditions import comparison, describe, heading
from dtree_fp.display.explanations import Explanation, Row, explain
from dtree_fp.display.placement import shortened, wrapped
from dtree_fp.display.text import hidden_text
from dtree_fp.display.wording import evidence_for, evidence_text, is_weighted, spread_of, value_text
from dtree_fp.tree.nodes import Node, Tree, check_tree
from dtree_fp.tree.protocols import is_model
from dtree_fp.tree.routing import class_shares
from dtree_fp.tree.walks import top_down
from dtree_fp.tree.whole_schema import classes

Depth: TypeAlias = int | Literal["auto"] | None
_Way: TypeAlias = dict[int, "_Way"]  # the branches that a row takes, and its way from each

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
_CLASS_COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
    "#222222",
)
# Steps of viridis, whose lightness alone gives the order.
SCALE = ("#440154", "#443983", "#31688e", "#21918c", "#35b779", "#90d743", "#fde725")
OTHER, INK, FAINT, LINE, ACCENT = "#c4c8cc", "#1b1f23", "#555d66", "#8b939c", "#e8590c"

_AUTO_ENDS, _AUTO_LEVELS, _AUTO_BRANCHES = 20, 10, 19
_MOST_DRAWN, _MOST_IN_TIP = 50, 500  # categories on a branch
_MOST_TITLE_LINES = 12


@attrs.frozen(weakref_slot=False)
class Box:
    """A node, a leaf, a subtree that is cut off, or (with no `tree`) branches that are left out."""

    tree: Tree | None
    parent: int  # its position among the boxes; -1 for the root
    edge: tuple[str, ...]  # the lines on the branch that leads to it
    tip: str  # the condition in full
    title: str
    notes: tuple[str, ...]  # the lines under the title
    is_open: bool  # its children are drawn
    on_path: bool

    def title_lines(self, ems: float) -> list[str]:
        """The title, wrapped if it is a long list or sum, and else shortened to a width."""
        lines = wrapped(self.title, ems)
        if len(lines) > _MOST_TITLE_LINES:
            shown = lines[: _MOST_TITLE_LINES - 1]
            return [*shown, "…"]
        return lines if len(lines) > 1 else [shortened(self.title, ems)]


class _Place(NamedTuple):
    """Where a box goes. With no `tree`, `tip` counts the branches that are left out."""

    tree: Tree | None
    level: int
    reach: Reach = EVERYTHING
    way: _Way | None = None
    edge: tuple[str, ...] = ()
    tip: str = ""


def boxes_of(tree: Tree, max_depth: Depth, row: Row | None, missing: bool) -> list[Box]:
    """The boxes to draw, each before its children."""
    check_tree(tree)
    auto = max_depth == "auto"
    if not auto and max_depth is not None:
        check_whole("max_depth", max_depth, 0)
    limit = _fitting_depth(tree) if auto else max_depth
    story = None if row is None else explain(tree, row)
    follow = auto and story is not None and len(story.landings) == 1
    spread, weighted = spread_of(tree), is_weighted(tree)

    def is_open(place: _Place) -> bool:
        wanted = not isinstance(limit, int) or place.level < limit or (follow and bool(place.way))
        return isinstance(place.tree, Node) and wanted

    def below(place: _Place) -> Iterator[_Place]:
        node, way, level = place.tree, place.way or {}, place.level + 1
        if not (isinstance(node, Node) and is_open(place)):
            return
        found = branches(node, place.reach)
        most = _AUTO_BRANCHES if auto and len(found) > _AUTO_ENDS else len(found)
        shown = [index for index in range(len(found)) if index < most or (follow and index in way)]
        for index in shown:
            condition, child, reach = found[index]
            notes = missing_notes(node, index, place.reach) if missing else []
            edge = _edge_lines([comparison(condition, missing=missing, most=_MOST_DRAWN), *notes])
            tip = describe(condition, missing=True, most=_MOST_IN_TIP)
            yield _Place(child, level, reach, way.get(index), edge, tip)
        if rest := len(found) - len(shown):
            yield _Place(None, level, tip=f"{counted(rest, 'branch', 'branches')} hidden")

    boxes: list[Box] = []
    ancestors = [-1]  # the position of the latest box on each level, after the root's parent
    for place in top_down(_Place(tree, 0, way=_way_of(story) if story else None), below):
        part, opened, parent = place.tree, is_open(place), ancestors[place.level]
        ancestors[place.level + 1 :] = [len(boxes)]
        title, *notes = _lines(part, opened, spread, weighted) if part else (place.tip,)
        tip, on_path = place.tip if part else "", place.way is not None
        boxes.append(Box(part, parent, place.edge, tip, title, tuple(notes), opened, on_path))
    return boxes


def _way_of(story: Explanation) -> _Way:
    levels: list[_Way] = [{}]
    for step in story.steps:
        level = len(step.path)
        levels[level:] = [levels[level - 1].setdefault(step.path[-1], {})]
    return levels[0]


def _edge_lines(texts: list[str]) -> tuple[str, ...]:
    return tuple(concat(map(wrapped, texts)))


def _fitting_depth(tree: Tree) -> int:
    """The greatest depth at which a picture can still be read."""
    level, ends = [tree], 1
    for depth in range(_AUTO_LEVELS):
        ends += sum(min(len(part.children), _AUTO_ENDS) - 1 for part in level if part.children)
        if ends > _AUTO_ENDS:
            return depth
        level = [child for part in level for child in part.children[:_AUTO_ENDS]]
    return _AUTO_LEVELS


def _lines(part: Tree, is_open: bool, spread: float, weighted: bool) -> tuple[str, ...]:
    answer, rows = value_text(part.value, spread), part.stats.rows if part.stats else None
    if isinstance(part, Node) and is_open:
        title, evidence = heading(part.split)[0], evidence_text(rows, None)
        if evidence and part.schema and not (part.schema.classes or is_model(part.value)):
            evidence += f": {answer}"
    else:
        title, evidence = answer, evidence_for(part, weighted)
    hidden = hidden_text(part) if isinstance(part, Node) and not is_open else ""
    return tuple(line for line in (title, evidence, hidden) if line)


@attrs.frozen
class Palette:
    """A colour for each of the most prominent classes, or a scale from `low` to `high`."""

    labels: tuple[Hashable, ...]
    colours: Mapping[Hashable, str]
    low: float = 0.0
    high: float = 0.0

    def bar(self, part: Tree) -> list[tuple[str, float]]:
        """Colours and their shares of a bar: the classes, or how far up the scale a number is."""
        if not self.labels:
            place = self._place(part)
            return [] if place is None else [(self.colour(part), 0.04 + 0.96 * place)]
        if part.children and not (part.stats or part.probabilities):
            return []
        shares = class_shares(part, tuple(self.colours))
        parts = [*zip(self.colours.values(), shares), (OTHER, 1 - sum(shares))]
        return [(colour, share) for colour, share in parts if share > 1e-9]

    def fill(self, box: Box) -> str:
        return "#ffffff" if box.is_open or not box.tree else _tint(self.colour(box.tree))

    def colour(self, part: Tree) -> str:
        """The colour of a subtree's own answer."""
        place = None if self.labels else self._place(part)
        if place is None:
            return self.colours.get(part.value, OTHER)
        return SCALE[min(int(place * len(SCALE)), len(SCALE) - 1)]

    def _place(self, part: Tree) -> float | None:
        value = _typical_number(part)
        span = self.high / 2 - self.low / 2  # halves cannot overflow
        if not span or not self.low <= value <= self.high:
            return None
        return float((value / 2 - self.low / 2) / span)


def _typical_number(part: Tree) -> float:
    """A subtree's answer, or for a model the mean target of its rows; NaN if there is none."""
    if is_model(part.value):
        sums = part.sums
        is_known = isinstance(sums.get("y"), float) and sums["weight"]
        return float(sums["y"] / sums["weight"]) if is_known else math.nan
    return float(part.value) if isinstance(part.value, Real) else math.nan


def palette_of(tree: Tree, boxes: list[Box]) -> Palette:
    labels = classes(tree)
    parts = [(box.tree, box.is_open) for box in boxes if box.tree]
    if not labels:
        finite = list(filter(math.isfinite, (_typical_number(part) for part, _ in parts)))
        return Palette((), {}, min(finite, default=0.0), max(finite, default=0.0))
    # No larger set of colours can be told apart, so they go to the answers that cover most rows.
    weights: Counter[Hashable] = Counter(dict.fromkeys(labels, 0))
    for part, is_open in parts:
        weights.update({part.value: 0 if is_open else part.stats.weight if part.stats else 1})
    chosen = dict(weights.most_common(len(_CLASS_COLOURS)))
    return Palette(labels, dict(zip((c for c in labels if c in chosen), _CLASS_COLOURS)))


def _tint(colour: str, strength: float = 0.16) -> str:
    """A colour mixed with enough white for dark text to be read on it."""
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - (255 - channel) * strength) for channel in channels).hex()

"""Measuring text, and placing boxes as a tidy tree."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

# Widths in ems, a little above Helvetica's, so that a wider fallback font still fits.
_EMS = {
    **dict.fromkeys("ABCDGHKNOQRUVXYZ&w", 0.77),
    **dict.fromkeys("EFPST<=>+~#^", 0.69),
    **dict.fromkeys("MWm%@…", 1.0),
    **dict.fromkeys("ijlI.,:;'|! ", 0.31),
    **dict.fromkeys('frt()[]{}-/\\"', 0.41),
}
_WIDEST_ITEM, _NARROWEST_LIST = 32, 14  # in ems
# After a comma; or before a sign, "and" or "or", unless that is part of a category in brackets.
_BETWEEN_ITEMS = re.compile(r"(?<=, )|(?<= )(?=(?:[-+]|and|or) )(?![^\[{]{0,200}[]}])")


@lru_cache(maxsize=4096)
def _ems(char: str) -> float:
    if char.isascii() or char in _EMS:
        return _EMS.get(char, 0.6)
    from wcwidth import wcwidth

    emoji = char >= "\U0001f000" and char < "\U00020000"
    return {0: 0.0, 2: 1.3 if emoji else 1.0}.get(wcwidth(char), 0.8 if char.isupper() else 0.66)


def text_width(text: str, size: float) -> float:
    return size * sum(map(_ems, text))


def shortened(text: str, ems: float = 20) -> str:
    """Text cut in the middle to fit, since long names tend to differ at their ends."""
    width = text_width(text, 1)
    if width <= ems:
        return text
    keep = max(1, int(len(text) * ems / width / 2))
    return f"{text[:keep]}…{text[-keep:]}"


def wrapped(text: str, ems: float = math.inf) -> list[str]:
    """A list or a sum, broken between its items. A longer one gets longer lines, up to `ems`."""
    items = [shortened(item, _WIDEST_ITEM) for item in _BETWEEN_ITEMS.split(text)]
    widths = [text_width(item, 1) for item in items]
    room = min(max(_NARROWEST_LIST, 1.5 * math.sqrt(sum(widths))), ems)
    lines, used = [""], 0.0
    for item, width in zip(items, widths):
        if used and used + width > room:
            lines.append("")
            used = 0.0
        lines[-1] += item
        used += width
    return [line.rstrip() for line in lines]


def centres(parents: Sequence[int], widths: Sequence[float], gap: float) -> list[float]:
    """Where each box's centre goes, given boxes that come before their children.

    As in Reingold and Tilford's method, subtrees are pushed together until their outlines are
    `gap` apart, and a parent is centred over its children.
    """
    children: list[list[int]] = [[] for _ in parents]
    for index, parent in enumerate(parents[1:], 1):
        children[parent].append(index)
    offsets = [0.0] * len(parents)  # from the parent's centre
    outlines: dict[int, _Outline] = {}
    for index in reversed(range(len(parents))):
        below = children[index]
        outline = outlines.pop(below[0]) if below else _Outline()
        for child in below[1:]:
            offsets[child], outline = outline.beside(outlines.pop(child), gap)
        middle = offsets[below[-1]] / 2 if below else 0.0
        for child in below:
            offsets[child] -= middle
        outline.shift -= middle
        outline.levels.append([side * widths[index] / 2 - outline.shift for side in (-1, 1)])
        outlines[index] = outline
    offsets[0] = -min(left for left, _ in outlines[0].levels) - outlines[0].shift
    for index, parent in enumerate(parents[1:], 1):
        offsets[index] += offsets[parent]
    return offsets


class _Outline:
    """The left and right edge of each level, deepest first, all still to be moved by `shift`."""

    def __init__(self) -> None:
        self.levels: list[list[float]] = []
        self.shift = 0.0

    def beside(self, other: "_Outline", gap: float) -> tuple[float, "_Outline"]:
        """How far right `other` must move, and the joint outline, in the shorter one's time."""
        pairs = list(zip(reversed(self.levels), reversed(other.levels)))
        move = gap + self.shift - other.shift + max(mine[1] - theirs[0] for mine, theirs in pairs)
        other.shift += move
        apart = other.shift - self.shift
        for mine, theirs in pairs:
            mine[1], theirs[0] = theirs[1] + apart, mine[0] - apart
        return move, max(self, other, key=lambda outline: len(outline.levels))

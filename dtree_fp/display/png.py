"""A tree's picture as pixels."""

from typing import Any

from dtree_fp._support import import_extra
from dtree_fp.display.svg import to_svg
from dtree_fp.tree.nodes import Tree

MAX_PIXELS = 100_000_000


def to_png(tree: Tree, *, scale: float = 2, **options: Any) -> bytes:
    """The picture that `to_svg` draws with these options, at `scale` pixels to each of its own."""
    from xml.etree import ElementTree

    if not scale > 0:
        raise ValueError(f"scale must be above 0, not {scale!r}.")
    svg = to_svg(tree, **options)
    frame = ElementTree.fromstring(svg).attrib
    width, height = float(frame["width"]) * scale, float(frame["height"]) * scale
    if width * height > MAX_PIXELS:
        raise ValueError(
            f"The picture would be {width:.0f} by {height:.0f} pixels, and a PNG may have "
            f"{MAX_PIXELS:,} in all. Lower max_depth or scale, or save it as .svg."
        )
    return bytes(import_extra("vl_convert", "png").svg_to_png(svg, scale=scale))

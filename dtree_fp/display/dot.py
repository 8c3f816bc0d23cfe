"""A tree in Graphviz's language."""

from dtree_fp.display.boxes import ACCENT, INK, LINE, Depth, boxes_of, palette_of
from dtree_fp.display.explanations import Row
from dtree_fp.display.placement import shortened
from dtree_fp.tree.nodes import Tree

_WIDEST_LINE = 60  # in ems


def to_dot(
    tree: Tree, *, max_depth: Depth = None, row: Row | None = None, missing: bool = False
) -> str:
    r"""Source for Graphviz's `dot`. The options are those of `to_svg`, but all is drawn by default.

    >>> print(dt.to_dot(dt.id3(melons).children[1]))
    digraph tree {
    ...
      0 [label="触感\n5 rows", fillcolor="#ffffff", style="filled"];
      1 [label="否\n4 rows", fillcolor="#fbf0d6", style="filled,rounded"];
      0 -> 1 [label=" = 硬滑"];
    ...
    """
    boxes = boxes_of(tree, max_depth, row, missing)
    palette = palette_of(tree, boxes)
    look = f'fontname="Helvetica", color="{LINE}", fontcolor="{INK}"'
    lines = [
        "digraph tree {",
        '  graph [ordering="out"];',
        f'  node [shape="box", {look}];',
        f"  edge [{look}];",
    ]
    for index, box in enumerate(boxes):
        fill = palette.fill(box)
        is_leaf = box.tree and not box.tree.children
        style = "filled" if box.is_open else "filled,rounded" + ("" if is_leaf else ",dashed")
        mark = f', color="{ACCENT}", penwidth=3' if box.on_path else ""
        label = _quoted(*box.title_lines(_WIDEST_LINE), *box.notes)
        lines.append(f'  {index} [label={label}, fillcolor="{fill}", style="{style}"{mark}];')
        if box.parent >= 0:
            label = _quoted(*(f" {line}" for line in box.edge))
            lines.append(f"  {box.parent} -> {index} [label={label}{mark}];")
    return "\n".join([*lines, "}\n"])


def _quoted(*lines: str) -> str:
    """Graphviz reads backslash codes and HTML entities even inside quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return (
        '"' + "\\n".join(shortened(line, _WIDEST_LINE).translate(escapes) for line in lines) + '"'
    )

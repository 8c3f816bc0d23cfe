"""A tree as indented text."""

from collections.abc import Iterator
from typing import NamedTuple

from dtree_fp._support import check_whole
from dtree_fp._support.formatting import counted, plain
from dtree_fp.display.branches import EVERYTHING, Reach, branches, missing_notes
from dtree_fp.display.conditions import describe
from dtree_fp.display.wording import answer_text, is_weighted, spread_of
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree
from dtree_fp.tree.walks import leaves, top_down


class _Line(NamedTuple):
    tree: Tree
    start: str  # all but the answer
    indent: str  # of the lines below
    level: int
    reach: Reach


def to_text(tree: Tree, *, max_depth: int | None = None, missing: bool = False) -> str:
    """One line for each branch, as `print(tree)` shows it.

    A leaf shows its training rows and, unless all agree, the share that has its label.
    `max_depth` hides what is deeper, and `missing` shows where missing values go.

    >>> print(dt.to_text(dt.id3(melons), max_depth=1))
    好瓜 (17 rows)
    ├─ 纹理 = 清晰: 是 (9 rows, 78%) ... 5 leaves hidden
    ├─ 纹理 = 稍糊: 否 (5 rows, 80%) ... 2 leaves hidden
    └─ 纹理 = 模糊: 否 (3 rows)
    """
    if max_depth is not None:
        check_whole("max_depth", max_depth, 0)
    spread, weighted = spread_of(check_tree(tree)), is_weighted(tree)
    if isinstance(tree, Leaf):
        return answer_text(tree, spread, weighted)
    title = plain(tree.schema.target.name) if tree.schema else "tree"
    if tree.stats and max_depth != 0:
        title += f" ({counted(tree.stats.rows, 'row')})"

    def below(line: _Line) -> Iterator[_Line]:
        node = line.tree
        if isinstance(node, Leaf) or line.level == max_depth:
            return
        for index, (condition, child, reach) in enumerate(branches(node, line.reach)):
            test = describe(condition, missing=missing)
            if missing and (notes := missing_notes(node, index, line.reach)):
                test += f" [{'; '.join(notes)}]"
            fork, rail = ("├─ ", "│  ") if index + 1 < len(node.children) else ("└─ ", "   ")
            yield _Line(child, line.indent + fork + test, line.indent + rail, line.level + 1, reach)

    def written(line: _Line) -> str:
        if isinstance(line.tree, Node) and line.level != max_depth:
            return line.start
        hidden = f" ... {hidden_text(line.tree)}" if isinstance(line.tree, Node) else ""
        return f"{line.start}: {answer_text(line.tree, spread, weighted)}{hidden}"

    return "\n".join(map(written, top_down(_Line(tree, title, "", 0, EVERYTHING), below)))


def hidden_text(node: Node) -> str:
    return f"{counted(len(leaves(node)), 'leaf', 'leaves')} hidden"

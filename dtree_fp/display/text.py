"""A tree as indented text."""

from dtree_fp._support import check_whole
from dtree_fp._support.formatting import counted, plain
from dtree_fp.display.conditions import conditions, describe, missing_note
from dtree_fp.display.wording import answer_text, spread_of
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree
from dtree_fp.tree.walks import leaves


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
    if isinstance(check_tree(tree), Leaf):
        return answer_text(tree)
    spread = spread_of(tree)
    title = plain(tree.schema.target.name) if tree.schema else "tree"
    if tree.stats and max_depth != 0:
        title += f" ({counted(tree.stats.rows, 'row')})"
    lines = []
    pending = [(tree, title, "", 0)]
    while pending:
        tree, line, indent, level = pending.pop()
        if isinstance(tree, Leaf):
            line += f": {answer_text(tree, spread)}"
        elif level == max_depth:
            line += f": {answer_text(tree, spread)} ... {hidden_text(tree)}"
        else:
            for index, condition in reversed(list(enumerate(conditions(tree)))):
                test = describe(condition, missing=missing)
                test += missing_note(tree, index) if missing else ""
                fork, rail = ("├─ ", "│  ") if index + 1 < len(tree.children) else ("└─ ", "   ")
                pending.append(
                    (tree.children[index], indent + fork + test, indent + rail, level + 1)
                )
        lines.append(line)
    return "\n".join(lines)


def hidden_text(node: Node) -> str:
    return f"{counted(len(leaves(node)), 'leaf', 'leaves')} hidden"

"""Why one row gets its answer."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import attrs

from dtree_fp._support.formatting import percent, plain
from dtree_fp.display.branches import EVERYTHING, Reach, branches, narrowed
from dtree_fp.display.conditions import Condition, Interval, describe, split_conditions
from dtree_fp.display.wording import answer_text, is_weighted, spread_of, value_text
from dtree_fp.tree.nodes import Node, Tree, check_tree
from dtree_fp.tree.routing import How, Turn, cells_for, mixed_answer, mixed_shares, turn_at
from dtree_fp.tree.walks import TreePath
from dtree_fp.tree.whole_schema import classes

Row: TypeAlias = Any  # whatever `predict_one` takes


@attrs.frozen
class BranchTaken:
    """One branch that a row took, to the subtree at `path`.

    `how` is "test" if the row's `value` meets the `condition`. Otherwise the value was missing
    or a category that the split does not list, and the row took the "default" branch, followed a
    "surrogate" whose `stand_in` condition it meets, or was "shared" between branches.
    `share` is how much of the whole row came this way.
    """

    path: TreePath
    condition: Condition
    value: Any
    how: How
    share: float
    stand_in: Condition | None = None

    def __str__(self) -> str:
        if self.how == "test":
            if not isinstance(self.condition, Interval):
                return describe(self.condition)
            test = describe(self.condition)
            return f"{test} (it is {plain(self.value).removesuffix('.0')})"
        reason = {
            "default": "this is the default branch",
            "surrogate": f"{self.stand_in} stands in",
            "shared": f"{percent(self.share)} of the row goes this way",
        }[self.how]
        return f"{describe(self.condition)} ({_unknown(self.value)}: {reason})"


@attrs.frozen
class Landing:
    """A subtree that gave its own answer: a leaf, or a node with no branch for the row's value."""

    path: TreePath
    tree: Tree = attrs.field(repr=False)
    share: float
    value: Any = None

    def text(self, spread: float, weighted: bool) -> str:
        text = f"-> {answer_text(self.tree, spread, weighted)}"
        if isinstance(self.tree, Node):
            text += f", as {plain(self.tree.split.feature)} is {_unknown(self.value)}"
        return text


@attrs.frozen
class Explanation:
    """The answer for a row, its probability for each class, and how both came about."""

    answer: Any
    probabilities: tuple[tuple[Any, float], ...]
    steps: tuple[BranchTaken, ...]
    landings: tuple[Landing, ...]
    _spread: float = attrs.field(default=0.0, repr=False)
    _weighted: bool = attrs.field(default=False, repr=False)

    def __str__(self) -> str:
        lines = []
        indents: list[int] = [0]  # for each depth; only a fork indents what follows it
        events: list[BranchTaken | Landing] = [*self.steps, *self.landings]
        for event in sorted(events, key=lambda event: event.path):
            level = len(event.path)
            if isinstance(event, BranchTaken):
                indents[level:] = [indents[level - 1] + (event.how == "shared")]
                lines.append("  " * indents[level - 1] + str(event))
            else:
                lines.append("  " * indents[level] + event.text(self._spread, self._weighted))
        if len(self.landings) > 1:
            odds = ", ".join(f"{plain(c)} {percent(p)}" for c, p in self.probabilities if p > 0)
            mixed = value_text(self.answer, self._spread)
            lines.append(f"mixed: {mixed}" + (f" ({odds})" if odds else ""))
        return "\n".join(lines)


def explain(tree: Tree, row: Row) -> Explanation:
    """The tests that a row passes, how its missing values are handled, and its answer.

    `row` is anything that `predict_one` takes.

    >>> print(dt.explain(dt.id3(melons), {"纹理": "稍糊", "触感": None}))
    纹理 = 稍糊
    触感 = 硬滑 (missing: 80% of the row goes this way)
      -> 否 (4 rows)
    触感 = 软粘 (missing: 20% of the row goes this way)
      -> 是 (1 row)
    mixed: 否 (是 20%, 否 80%)
    """
    cells = cells_for(check_tree(tree), row)
    steps, ends = [], []
    pending: list[tuple[Tree, Reach, BranchTaken | None]] = [(tree, EVERYTHING, None)]
    while pending:
        part, reach, step = pending.pop()
        path, share = (step.path, step.share) if step else ((), 1.0)
        steps += [step] if step else []
        if isinstance(part, Node) and (turn := turn_at(part, tree, cells)).ways:
            pending += reversed(list(_onward(part, reach, turn, path, share)))
        else:
            ends.append(Landing(path, part, share, turn.value if part.children else None))
    labels, landed = classes(tree), [(end.tree, end.share) for end in ends]
    return Explanation(
        mixed_answer(tree, landed, cells),
        tuple(zip(labels, mixed_shares(landed, labels))) if labels else (),
        tuple(steps),
        tuple(ends),
        spread_of(tree),
        is_weighted(tree),
    )


def _onward(
    node: Node, reach: Reach, turn: Turn, path: TreePath, share: float
) -> Iterator[tuple[Tree, Reach, BranchTaken]]:
    found = branches(node, reach)
    for index, part in turn.ways:
        condition, stand_in = found[index].condition, None
        if surrogate := turn.surrogate:
            stand_in = narrowed(split_conditions(surrogate.split)[index ^ surrogate.flipped], reach)
        only_missing = turn.value is None and getattr(condition, "values", None) == ()
        how = "test" if only_missing and turn.how == "default" else turn.how
        step = BranchTaken((*path, index), condition, turn.value, how, share * part, stand_in)
        yield found[index].child, found[index].reach, step


def _unknown(value: Any) -> str:
    return "missing" if value is None else f"{plain(value)}, not seen here"

"""Why one row gets its answer."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

import attrs

from dtree_fp._support.formatting import percent, plain
from dtree_fp.display.conditions import Condition, Interval, describe, split_conditions
from dtree_fp.display.conditions import conditions as conditions_of
from dtree_fp.display.wording import answer_text, spread_of, value_text
from dtree_fp.records.record import Record
from dtree_fp.records.schema import is_missing
from dtree_fp.tree.nodes import Node, Tree, check_tree
from dtree_fp.tree.routing import cell, class_shares, classes, mixed_answer, next_steps
from dtree_fp.tree.splits import Shares, Surrogates
from dtree_fp.tree.walks import TreePath

Row: TypeAlias = Mapping[Any, Any] | Record


@attrs.frozen
class Step:
    """One branch that a row took, to the subtree at `path`.

    `how` is "test" if the row's `value` meets the `condition`. Otherwise the value was missing
    or a category that the split does not list, and the row took the "default" branch, followed a
    "surrogate" whose `stand_in` condition it meets, or was "shared" between branches.
    `share` is how much of the whole row came this way.
    """

    path: TreePath
    condition: Condition
    value: Any
    how: Literal["test", "default", "surrogate", "shared"]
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

    def text(self, spread: float) -> str:
        text = f"-> {answer_text(self.tree, spread)}"
        if isinstance(self.tree, Node):
            text += f", as {plain(self.tree.split.feature)} is {_unknown(self.value)}"
        return text


@attrs.frozen
class Explanation:
    """The answer for a row, its probability for each class, and how both came about."""

    answer: Any
    probabilities: tuple[tuple[Any, float], ...]
    steps: tuple[Step, ...]
    landings: tuple[Landing, ...]
    _spread: float = attrs.field(default=0.0, repr=False)

    def __str__(self) -> str:
        lines = []
        indents: list[int] = [0]  # for each depth; only a fork indents what follows it
        events: list[Step | Landing] = [*self.steps, *self.landings]
        for event in sorted(events, key=lambda event: event.path):
            level = len(event.path)
            if isinstance(event, Step):
                indents[level:] = [indents[level - 1] + (event.how == "shared")]
                lines.append("  " * indents[level - 1] + str(event))
            else:
                lines.append("  " * indents[level] + event.text(self._spread))
        if len(self.landings) > 1:
            odds = ", ".join(f"{plain(c)} {percent(p)}" for c, p in self.probabilities if p > 0)
            mixed = value_text(self.answer, self._spread)
            lines.append(f"mixed: {mixed}" + (f" ({odds})" if odds else ""))
        return "\n".join(lines)


def explain(tree: Tree, row: Row) -> Explanation:
    """The tests that a row passes, how its missing values are handled, and its answer.

    >>> print(dt.explain(dt.id3(melons), {"纹理": "稍糊", "触感": None}))
    纹理 = 稍糊
    触感 = 硬滑 (missing: 80% of the row goes this way)
      -> 否 (4 rows)
    触感 = 软粘 (missing: 20% of the row goes this way)
      -> 是 (1 row)
    mixed: 否 (是 20%, 否 80%)
    """
    cells = row.features if isinstance(row, Record) else row
    if not hasattr(cells, "keys"):
        raise TypeError(f"A row is a mapping or a Record, not {type(row).__name__}.")
    steps, ends = [], []
    pending: list[tuple[Tree, Step | None]] = [(check_tree(tree), None)]
    while pending:
        part, step = pending.pop()
        path, share = (step.path, step.share) if step else ((), 1.0)
        steps += [step] if step else []
        onward = list(_steps_from(part, cells, path, share)) if isinstance(part, Node) else []
        if not onward:
            value = cell(cells, part.split.feature) if isinstance(part, Node) else None
            ends.append(Landing(path, part, share, value))
        pending += [(part.children[step.path[-1]], step) for step in reversed(onward)]
    labels = classes(tree)
    parts = [[end.share * p for p in class_shares(end.tree, labels)] for end in ends]
    return Explanation(
        mixed_answer(tree, [(end.tree, end.share) for end in ends]),
        tuple(zip(labels, map(sum, zip(*parts)))),
        tuple(steps),
        tuple(ends),
        spread_of(tree),
    )


def _steps_from(node: Node, row: Mapping[Any, Any], path: TreePath, share: float) -> Iterator[Step]:
    value, taken = cell(row, node.split.feature), next_steps(node, row)
    how: Any = "test" if node.split.branch(value) is not None else "default"
    stand_in = None
    if how == "default" and isinstance(node.missing, Shares) and len(taken) > 1:
        how = "shared"
    elif how == "default" and isinstance(node.missing, Surrogates) and taken:
        for surrogate in node.missing.stand_ins:
            side = surrogate.split.branch(cell(row, surrogate.split.feature))
            if side is not None:
                how, stand_in = "surrogate", split_conditions(surrogate.split)[side]
                break
    branches = conditions_of(node)
    value = None if is_missing(value) else value
    for child, part in taken:
        only_missing = value is None and getattr(branches[child], "values", None) == ()
        way: Any = "test" if only_missing and how == "default" else how
        yield Step((*path, child), branches[child], value, way, share * part, stand_in)


def _unknown(value: Any) -> str:
    return "missing" if is_missing(value) else f"{plain(value)}, not seen here"

"""Why one row gets its answer."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import attrs

from dtree_fp._support.formatting import percent, plain
from dtree_fp.display.branches import EVERYTHING, Reach, branches, narrowed
from dtree_fp.display.conditions import (
    Condition,
    Interval,
    OnBranch,
    describe,
    is_only_missing,
    split_conditions,
)
from dtree_fp.display.inputs import cell_text, inputs_text
from dtree_fp.display.wording import bracketed, evidence_for, is_weighted, spread_of, value_text
from dtree_fp.records.matching import feature_readers
from dtree_fp.records.reading import cell_in
from dtree_fp.tree.nodes import Node, Tree, check_tree
from dtree_fp.tree.protocols import LeafModel, is_model
from dtree_fp.tree.routing import (
    How,
    Turn,
    cells_for,
    mixed_answer,
    mixed_shares,
    own_answer,
    turn_at,
)
from dtree_fp.tree.splits import is_plain
from dtree_fp.tree.walks import TreePath
from dtree_fp.tree.whole_schema import classes, schema_of

Row: TypeAlias = Any  # whatever `predict_one` takes


@attrs.frozen
class BranchTaken:
    """One branch that a row took, to the subtree at `path`.

    `how` is "test" if the row's `value` meets the `condition`. Otherwise the value was missing
    or a category that the split does not list, and the row took the "default" branch, followed a
    "surrogate" whose `stand_in` condition it meets, or was "shared" between branches.
    `share` is how much of the whole row came this way. For an oblique split or a user's own,
    `value` is a tuple with an entry for each of the split's features.
    """

    path: TreePath
    condition: Condition
    value: Any
    how: How
    share: float
    stand_in: Condition | None = None

    def __str__(self) -> str:
        test = describe(self.condition)
        if isinstance(self.condition, OnBranch):
            found = inputs_text(self.condition.split, self.value)
        elif self.how == "test":
            found = f"it is {cell_text(self.value)}" if isinstance(self.condition, Interval) else ""
        else:
            found = _unknown(self.value)
        if self.how == "test":
            return test + bracketed(found)
        reason = {
            "default": "this is the default branch",
            "surrogate": f"{self.stand_in} stands in",
            "shared": f"{percent(self.share)} of the row goes this way",
        }[self.how]
        return f"{test} ({found}: {reason})"


@attrs.frozen
class Landing:
    """A subtree that gave its own answer: a leaf, or a node with no branch for the row's `value`.

    If the subtree holds a model, `answer` is its prediction from the row's `inputs`.
    """

    path: TreePath
    tree: Tree = attrs.field(repr=False)
    share: float
    value: Any = None
    answer: Any = None
    inputs: tuple[Any, ...] = ()

    def text(self, spread: float, weighted: bool) -> str:
        tree = self.tree
        text = f"-> {value_text(self.answer, spread)}{bracketed(evidence_for(tree, weighted))}"
        if is_model(model := tree.value):
            text += f", from {value_text(model)}{bracketed(inputs_text(model, self.inputs))}"
        if not isinstance(tree, Node):
            return text
        if is_plain(tree.split):
            return f"{text}, as {plain(tree.split.feature)} is {_unknown(self.value)}"
        return f"{text}, as the split has no answer ({inputs_text(tree.split, self.value)})"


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
            odds = ", ".join(
                f"{value_text(c)} {percent(p)}" for c, p in self.probabilities if p > 0
            )
            mixed = value_text(self.answer, self._spread)
            lines.append(f"mixed: {mixed}" + bracketed(odds))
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
            value, answer = turn.value if part.children else None, own_answer(part, tree, cells)
            inputs = _inputs(part.value, tree, cells) if is_model(part.value) else ()
            ends.append(Landing(path, part, share, value, answer, inputs))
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
        only_missing = turn.value is None and is_only_missing(condition)
        how = "test" if only_missing and turn.how == "default" else turn.how
        step = BranchTaken((*path, index), condition, turn.value, how, share * part, stand_in)
        yield found[index].child, found[index].reach, step


def _inputs(model: LeafModel, tree: Tree, cells: Mapping[Any, Any]) -> tuple[Any, ...]:
    reader = feature_readers(schema_of(tree))
    return tuple(reader(name)(cell_in(cells, name)) for name in model.features)


def _unknown(value: Any) -> str:
    return "missing" if value is None else f"{plain(value)}, not seen here"

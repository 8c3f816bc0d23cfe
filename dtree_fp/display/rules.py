"""A tree as one rule for each leaf."""

from typing import Any

import attrs

from dtree_fp.display.conditions import Condition, OneOf, both, conditions, sole_route
from dtree_fp.display.wording import confidence, evidence_text, spread_of, value_text
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree
from dtree_fp.tree.walks import TreePath


@attrs.frozen
class Rule:
    """If all the `conditions` hold, the answer is `value`.

    `rows` counts the training rows that reached the leaf at `path`, `support` is their share of
    the tree's weight, and `confidence` is the share of theirs that has the label. Each is None
    where the tree does not know it.
    """

    conditions: tuple[Condition, ...]
    value: Any
    path: TreePath
    rows: float | None = None
    support: float | None = None
    confidence: float | None = None
    _spread: float = attrs.field(default=0.0, repr=False, eq=False)

    def __str__(self) -> str:
        tests = [
            f"({c})" if c.missing and not _only_missing(c) else str(c) for c in self.conditions
        ]
        start = f"if {' and '.join(tests)} then" if tests else "always"
        evidence = evidence_text(self.rows, self.confidence)
        end = f" ({evidence})" if evidence else ""
        return f"{start} {value_text(self.value, self._spread)}{end}"


def to_rules(tree: Tree, *, missing: bool = False) -> tuple[Rule, ...]:
    """A rule for each leaf, in order, with the conditions on each feature merged into one.

    With `missing`, a condition also says whether a row that lacks the feature can reach the leaf.

    >>> rule = dt.to_rules(dt.id3(melons))[0]
    >>> print(rule)
    if 纹理 = 清晰 and 根蒂 = 蜷缩 then 是 (5 rows)
    >>> round(rule.support, 3), rule.confidence
    (0.294, 1.0)
    """
    root = check_tree(tree).stats
    total = root.weight if root else 0.0
    spread = spread_of(tree)
    rules = []
    path: list[int] = []
    pending: list[tuple[Tree, dict[str, Condition], int, TreePath]] = [(tree, {}, 0, ())]
    while pending:
        part, met, level, last = pending.pop()
        path[level:] = last
        if isinstance(part, Leaf):
            tests = tuple(c if missing else _without_missing(c) for c in met.values())
            rows = part.stats.rows if part.stats else None
            support = part.stats.weight / total if part.stats and total else None
            rules.append(
                Rule(tests, part.value, tuple(path), rows, support, confidence(part), spread)
            )
            continue
        name = part.split.feature
        for index, new in reversed(list(enumerate(_reachable(part)))):
            merged = both(met[name], new) if name in met else new
            pending.append((part.children[index], {**met, name: merged}, len(path), (index,)))
    return tuple(rules)


def _reachable(node: Node) -> tuple[Condition, ...]:
    """Shares and surrogates can send a missing value down any branch."""
    if node.missing is None or sole_route(node) is not None:
        return conditions(node)
    return tuple(attrs.evolve(condition, missing=True) for condition in conditions(node))


def _only_missing(condition: Condition) -> bool:
    return isinstance(condition, OneOf) and not condition.values


def _without_missing(condition: Condition) -> Condition:
    if condition.missing and not _only_missing(condition):
        return attrs.evolve(condition, missing=False)
    return condition

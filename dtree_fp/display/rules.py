"""A tree as one rule for each leaf."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from dtree_fp._support.tabular import Tabular
from dtree_fp.display.conditions import Condition, OneOf, both, conditions, describe, takes_missing
from dtree_fp.display.wording import confidence, evidence_text, is_weighted, spread_of, value_text
from dtree_fp.tree.nodes import Leaf, Tree, check_tree
from dtree_fp.tree.walks import TreePath, top_down


@attrs.frozen
class Rule:
    """If all the `conditions` hold, the answer is `value`.

    `rows` counts the training rows that reached the leaf at `path`, `support` is their share of
    the tree's weight, and `confidence` is the share of their weight that has the label. Each is
    None where the tree does not know it.
    """

    conditions: tuple[Condition, ...]
    value: Any
    path: TreePath
    rows: float | None = None
    support: float | None = None
    confidence: float | None = None
    _spread: float = attrs.field(default=0.0, repr=False, eq=False)
    _weighted: bool = attrs.field(default=False, repr=False, eq=False)

    def __str__(self) -> str:
        start = f"if {_conjunction(self.conditions)} then" if self.conditions else "always"
        evidence = evidence_text(self.rows, self.confidence, self._weighted)
        end = f" ({evidence})" if evidence else ""
        return f"{start} {value_text(self.value, self._spread)}{end}"


class Rules(Tabular, tuple[Rule, ...]):
    """A tuple of `Rule`s that prints one to a line, and converts to a data frame."""

    __slots__ = ()

    def columns(self) -> dict[str, list[Any]]:
        return {
            "conditions": [_conjunction(rule.conditions) for rule in self],
            "value": [rule.value for rule in self],
            "rows": [rule.rows for rule in self],
            "support": [rule.support for rule in self],
            "confidence": [rule.confidence for rule in self],
        }

    def __repr__(self) -> str:
        return "\n".join(map(str, self))


def _conjunction(tests: tuple[Condition, ...]) -> str:
    """A rule stands alone, so it lists every category."""
    texts = ((describe(test, missing=True, most=sys.maxsize), test) for test in tests)
    return " and ".join(
        f"({text})" if test.missing and not _only_missing(test) else text for text, test in texts
    )


def to_rules(tree: Tree, *, missing: bool = False) -> Rules:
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
    spread, weighted = spread_of(tree), is_weighted(tree)

    def rule(end: _Descent) -> Rule:
        leaf, stats = end.tree, end.tree.stats
        return Rule(
            conditions=tuple(c if missing else _without_missing(c) for c in end.met.values()),
            value=leaf.value,
            path=end.path,
            rows=stats.rows if stats else None,
            support=stats.weight / total if stats and total else None,
            confidence=confidence(leaf),
            spread=spread,
            weighted=weighted,
        )

    descents = top_down(_Descent(tree, (), {}), _onward)
    return Rules(rule(descent) for descent in descents if isinstance(descent.tree, Leaf))


class _Descent(NamedTuple):
    tree: Tree
    path: TreePath
    met: dict[str, Condition]  # on the way here, for each feature


def _onward(descent: _Descent) -> Iterator[_Descent]:
    node, path, met = descent
    if isinstance(node, Leaf):
        return
    for index, (condition, child) in enumerate(zip(conditions(node), node.children)):
        name = condition.feature
        new = attrs.evolve(condition, missing=takes_missing(node, index))
        merged = both(met[name], new) if name in met else new
        yield _Descent(child, (*path, index), {**met, name: merged})


def _only_missing(condition: Condition) -> bool:
    return isinstance(condition, OneOf) and not condition.values


def _without_missing(condition: Condition) -> Condition:
    if condition.missing and not _only_missing(condition):
        return attrs.evolve(condition, missing=False)
    return condition

"""A tree as one rule for each leaf."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from dtree_fp._support.tabular import Tabular
from dtree_fp.display.conditions import (
    Condition,
    OnBranch,
    both,
    conditions,
    describe,
    is_only_missing,
    mentions_missing,
    subject,
    takes_missing,
)
from dtree_fp.display.wording import (
    ROW_SHARE,
    bracketed,
    confidence,
    evidence_text,
    is_weighted,
    share_wording,
    spread_of,
    value_text,
)
from dtree_fp.tree.nodes import Leaf, Tree, check_tree
from dtree_fp.tree.walks import TreePath, top_down


@attrs.frozen
class Rule:
    """If all the `conditions` hold, the answer is `value`.

    `rows` counts the training rows that reached the leaf at `path`, `support` is their share of
    the tree's weight, and `confidence` is the leaf's probability for its label. Each is None
    where the tree does not know it.
    """

    conditions: tuple[Condition, ...]
    value: Any
    path: TreePath
    rows: float | None = None
    support: float | None = None
    confidence: float | None = None
    _spread: float = attrs.field(default=0.0, repr=False, eq=False)
    _share_wording: str = attrs.field(default=ROW_SHARE, repr=False, eq=False)

    def __str__(self) -> str:
        start = f"if {_conjunction(self.conditions)} then" if self.conditions else "always"
        evidence = evidence_text(self.rows, self.confidence, self._share_wording)
        return f"{start} {value_text(self.value, self._spread)}{bracketed(evidence)}"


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
    return " and ".join(map(_clause, tests))


def _clause(test: Condition) -> str:
    """A rule stands alone, so it lists every category."""
    text = describe(test, missing=True, most=sys.maxsize)
    has_or = " or " in text if isinstance(test, OnBranch) else mentions_missing(test)
    return f"({text})" if has_or else text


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
            share_wording=share_wording(leaf, weighted),
        )

    descents = top_down(_Descent(tree, (), {}), _onward)
    return Rules(rule(descent) for descent in descents if isinstance(descent.tree, Leaf))


class _Descent(NamedTuple):
    tree: Tree
    path: TreePath
    met: dict[object, Condition]  # on the way here, for each subject


def _onward(descent: _Descent) -> Iterator[_Descent]:
    node, path, met = descent
    if isinstance(node, Leaf):
        return
    for index, (condition, child) in enumerate(zip(conditions(node), node.children)):
        about = subject(condition)
        new = attrs.evolve(condition, missing=takes_missing(node, index))
        merged = both(met[about], new) if about in met else new
        yield _Descent(child, (*path, index), {**met, about: merged})


def _without_missing(condition: Condition) -> Condition:
    if condition.missing and not is_only_missing(condition):
        return attrs.evolve(condition, missing=False)
    return condition

"""How names, categories, thresholds and answers are written for people."""

import math
from collections.abc import Hashable
from datetime import date

from dtree_fp._support import remembered
from dtree_fp._support.formatting import amount, counted, percent, plain
from dtree_fp.tree.nodes import Tree, subtrees
from dtree_fp.tree.routing import class_shares


def cut_text(at: float | date) -> str:
    """A threshold in full, so that what is printed is true of the number printed."""
    return str(at) if isinstance(at, date) else repr(at + 0.0).removesuffix(".0")


def value_text(value: Hashable, spread: float = 0.0) -> str:
    """An answer. A number keeps enough digits to show differences as small as `spread`."""
    if isinstance(value, tuple):
        return f"({', '.join(value_text(part, spread) for part in value)})"
    if not isinstance(value, float):
        return plain(value)
    ratio = abs(value) / spread if spread else 0.0
    needed = math.ceil(math.log10(ratio)) + 2 if 1 < ratio < math.inf else 0
    return amount(value, min(max(6, needed), 17))


def spread_of(tree: Tree) -> float:
    """How far apart the numbers that a tree's first branches predict lie."""
    numbers = [child.value for child in tree.children if isinstance(child.value, float)]
    return max(numbers) - min(numbers) if numbers else 0.0


def confidence(tree: Tree) -> float | None:
    """The share of a subtree's training weight that has its own label, where that is known."""
    if tree.stats and tree.schema and tree.value in tree.schema.classes:
        return class_shares(tree, (tree.value,))[0]
    return None


@remembered
def is_weighted(tree: Tree) -> bool:
    """Whether a tree's rows had weights, so that a share of weight is no share of the rows."""
    return any(map(_shows_weights, subtrees(tree)))


def _shows_weights(part: Tree) -> bool:
    if part.schema and part.schema.class_weight:
        return True
    return bool(part.stats and not math.isclose(part.stats.rows, part.stats.weight))


def evidence_text(rows: float | None, share: float | None, weighted: bool = False) -> str:
    """Such as "5 rows, 80%". The share is left out where every row agrees."""
    if rows is None:
        return ""
    agreed = "100%" if share is None else percent(share)
    if agreed == "100%":
        return counted(rows, "row")
    return f"{counted(rows, 'row')}, {agreed}{' by weight' if weighted else ''}"


def answer_text(tree: Tree, spread: float = 0.0, weighted: bool = False) -> str:
    """A subtree's own answer, with the evidence for it. `weighted` is said of the whole tree."""
    rows = tree.stats.rows if tree.stats else None
    evidence = evidence_text(rows, confidence(tree), weighted or _shows_weights(tree))
    return value_text(tree.value, spread) + (f" ({evidence})" if evidence else "")

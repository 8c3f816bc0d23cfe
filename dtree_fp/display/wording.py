"""How answers, and the evidence for them, are written for people."""

import math
from collections.abc import Hashable
from numbers import Real

from dtree_fp._support import remembered
from dtree_fp._support.formatting import amount, counted, percent, plain
from dtree_fp.tree.nodes import Tree, subtrees
from dtree_fp.tree.protocols import is_model
from dtree_fp.tree.routing import class_shares

ROW_SHARE = "{}"
_MOST_OUTPUTS, _FIRST_OUTPUTS = 10, 4  # a longer tuple shows only its first few and its last
_LONGEST_OBJECT = 80  # characters, for an answer that does not say how it prints


def value_text(value: object, spread: float = 0.0) -> str:
    """An answer. A number keeps enough digits to show differences as small as `spread`."""
    if callable(describe := getattr(value, "describe", None)):
        return plain(describe())
    if isinstance(value, tuple) and not is_model(value):
        return _tuple_text(value, spread)
    if not isinstance(value, float):
        text = plain(value)
        is_whole = isinstance(value, str | Real) or len(text) <= _LONGEST_OBJECT
        return text if is_whole else f"{text[: _LONGEST_OBJECT - 4]} ..."
    ratio = abs(value) / spread if spread else 0.0
    needed = math.ceil(math.log10(ratio)) + 2 if 1 < ratio < math.inf else 0
    return amount(value, min(max(6, needed), 17))


def _tuple_text(parts: tuple[Hashable, ...], spread: float) -> str:
    if len(parts) <= _MOST_OUTPUTS:
        return f"({', '.join(value_text(part, spread) for part in parts)})"
    first = ", ".join(value_text(part, spread) for part in parts[:_FIRST_OUTPUTS])
    return f"({first}, ... {len(parts) - _FIRST_OUTPUTS - 1} more, {value_text(parts[-1], spread)})"


def spread_of(tree: Tree) -> float:
    """How far apart the numbers that a tree's first branches predict lie."""
    numbers = [child.value for child in tree.children if isinstance(child.value, float)]
    return max(numbers) - min(numbers) if numbers else 0.0


def confidence(tree: Tree) -> float | None:
    """A subtree's probability for its own label, where that is known."""
    if (tree.stats or tree.probabilities) and tree.schema and tree.value in tree.schema.classes:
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


def share_wording(tree: Tree, weighted: bool) -> str:
    """What a subtree's `confidence` is, as a template. `weighted` is said of the whole tree."""
    if tree.probabilities:
        return "probability {}"
    return "{} by weight" if weighted else ROW_SHARE


def evidence_text(rows: float | None, share: float | None, wording: str = ROW_SHARE) -> str:
    """Such as "5 rows, 80%". A share of 100% is left out."""
    parts = [] if rows is None else [counted(rows, "row")]
    if share is not None and percent(share) != "100%":
        parts.append(wording.format(percent(share)))
    return ", ".join(parts)


def evidence_for(tree: Tree, weighted: bool) -> str:
    rows = tree.stats.rows if tree.stats else None
    return evidence_text(rows, confidence(tree), share_wording(tree, weighted))


def bracketed(text: str) -> str:
    """A remark to follow other text, if there is one."""
    return f" ({text})" if text else ""


def answer_text(tree: Tree, spread: float, weighted: bool) -> str:
    """A subtree's own answer, with the evidence for it."""
    return value_text(tree.value, spread) + bracketed(evidence_for(tree, weighted))

"""Edits by path. Each returns a new tree that shares whatever it did not change."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs
import numpy as np
from toolz import unique

from dtree_fp.records.relabelled_costs import merged_classes, with_more_classes
from dtree_fp.records.schema import Column, Kind, Schema
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree, check_tree
from dtree_fp.tree.routing import CLASS_TIE, best_class, class_shares
from dtree_fp.tree.walks import as_leaf, fold, with_children
from dtree_fp.tree.whole_schema import schema_of


def trail(tree: Tree, path: Iterable[int]) -> tuple[list[tuple[Node, int]], Tree]:
    """The nodes along a path, each with the child taken, and the subtree at its end."""
    if not isinstance(path, Iterable) or isinstance(path, str):
        raise TypeError(f"A path is a tuple of child indices, such as (0, 1), not {path!r}.")
    above: list[tuple[Node, int]] = []
    tree = check_tree(tree)
    for index in path:
        if isinstance(index, bool) or not isinstance(index, int | np.integer):
            raise TypeError(f"A path holds child indices, such as (0, 1), not {index!r}.")
        if isinstance(tree, Leaf) or not 0 <= index < len(tree.children):
            found = f"has children 0 to {len(tree.children) - 1}" if tree.children else "is a leaf"
            raise IndexError(
                f"There is no child {index} at {tuple(i for _, i in above)}, which {found}."
            )
        above.append((tree, int(index)))
        tree = tree.children[index]
    return above, tree


def subtree_at(tree: Tree, path: Iterable[int]) -> Tree:
    """The subtree that a path of child indices leads to; `()` is the root.

    >>> dt.subtree_at(dt.id3(melons), (0, 1)).split.feature
    '色泽'
    """
    return trail(tree, path)[1]


def replace_at(tree: Tree, path: Iterable[int], new: Tree) -> Tree:
    """The tree with `new` at a path. The nodes above keep their statistics and own answers.

    >>> tree = dt.replace_at(dt.id3(melons), (2,), dt.Leaf("ask"))
    >>> dt.predict_one(tree, {"纹理": "模糊"}), dt.classes(tree)
    ('ask', ('是', '否', 'ask'))
    """
    above, old = trail(tree, path)
    if check_tree(new).value != old.value and _contradicts_stats(new):
        new = attrs.evolve(new, stats=None, probabilities=None)
    if new.schema is None and not above and old.schema:
        new = attrs.evolve(new, schema=old.schema)  # or the tree would forget how it was grown
    for node, index in reversed(above):
        children = list(node.children)
        children[index] = new
        new = with_children(node, tuple(children))
    return new


def collapse_at(tree: Tree, path: Iterable[int]) -> Tree:
    """The tree with the subtree at a path turned into a leaf that gives its own answer.

    >>> dt.to_dict(dt.collapse_at(dt.id3(melons), (0,)))["纹理"]["清晰"]
    '是'
    """
    steps = tuple(index for _, index in trail(tree, path)[0])
    return replace_at(tree, steps, as_leaf(subtree_at(tree, steps)))


def map_leaves(tree: Tree, function: Callable[[Leaf], Any]) -> Tree:
    """The tree with each leaf replaced by the answer, or the tree, that `function` gives for it.

    An inner node's own answer is mapped too, as the leaf it would collapse to, since rows can end
    there. A label that changes becomes certain; `relabel` keeps the probabilities.

    >>> wary = dt.map_leaves(dt.id3(melons), lambda leaf: leaf if leaf.stats.rows > 1 else "?")
    >>> dt.to_dict(wary.children[1])
    {'触感': {'硬滑': '否', '软粘': '?'}}
    """
    kept = False

    def leaf(old: Leaf) -> Tree:
        nonlocal kept
        result = function(old)
        new = result if isinstance(result, Leaf | Node) else Leaf(result)
        if isinstance(new, Node) or (new.value == old.value and type(new.value) is type(old.value)):
            kept = True
            return new if new.children or (new.stats and new != old) else old
        stats = None if old.schema and old.schema.classes else old.stats
        return Leaf(new.value, stats=stats, schema=old.schema)

    def node(old: Node, children: tuple[Tree, ...]) -> Tree:
        own = leaf(before := as_leaf(old))
        new = with_children(old, children)
        if own is before or isinstance(own, Node):
            return new
        return attrs.evolve(new, value=own.value, stats=own.stats, probabilities=own.probabilities)

    mapped = fold(tree, leaf, node)
    return mapped if kept or not mapped.schema else _with_new_target(mapped, mapped.schema)


def _with_new_target(tree: Tree, old: Schema) -> Tree:
    """No answer is as it was, so what the tree predicts is judged as if it were written by hand."""
    labels = schema_of(_with_fields(tree, lambda _: {"schema": None})).classes
    if not (labels or old.classes):
        return tree
    target = Column(old.target.name, "category" if labels else "number", labels)
    schema = attrs.evolve(
        old, target=target, sums=(), estimates_target=False, loss=None, class_weight=None
    )
    if (old.loss or old.class_weight) and set(labels) & set(old.classes):
        # Some old labels remain, and their costs with them.
        schema = with_more_classes(attrs.evolve(old, sums=()), tuple(unique(old.classes + labels)))
    return _with_fields(tree, lambda _: {"schema": schema, "stats": None})


def relabel(tree: Tree, names: Mapping[Any, Any] | Callable[[Any], Any]) -> Tree:
    """The tree with its classes renamed, by a function or a mapping of those that change.

    Probabilities, class weights and the loss are kept. Classes given one name are merged: their
    weights add up, each node takes the class that is now best, and the merged class gets the mean
    of their costs, by their rows in training.

    >>> tree = dt.relabel(dt.id3(melons), {"是": "ripe", "否": "unripe"})
    >>> dt.classes(tree), dt.predict_one(tree, {"纹理": "模糊"})
    (('ripe', 'unripe'), 'unripe')
    """
    whole = schema_of(check_tree(tree))
    if not whole.classes:
        raise ValueError("The tree predicts numbers, so it has no labels. Use map_leaves.")
    if isinstance(names, Mapping):
        if strays := [label for label in names if label not in whole.classes]:
            raise ValueError(f"{strays[0]!r} is not one of the classes {whole.classes[:20]}.")
        renamed = {label: Leaf(names.get(label, label)).value for label in whole.classes}
    else:
        renamed = {label: Leaf(names(label)).value for label in whole.classes}
    labels = tuple(unique(renamed.values()))
    position = {label: index for index, label in enumerate(labels)}
    merged = len(labels) < len(renamed)
    if merged:
        groups = [position[renamed[label]] for label in whole.classes]
        schema = merged_classes(whole, labels, groups, class_shares(tree, whole.classes))
    else:
        kind: Kind = "ordered" if whole.target.kind == "ordered" else "category"
        schema = attrs.evolve(whole, target=Column(whole.target.name, kind, labels))
    costs = np.array(schema.loss) if schema.loss else None

    def fields(part: Tree) -> dict[str, Any]:
        value, stats = renamed[part.value], None
        if part.stats and part.schema and part.value in (own := part.schema.classes):
            weights, sums = [0.0] * len(labels), part.stats.sums
            for label, weight in zip(own, sums):
                weights[position[renamed[label]]] += weight
            risk = part.stats.risk
            if merged and (total := sum(weights)) > 0:
                best = best_class(np.array([weights]) / total, schema.loss)[0]
                value = labels[best]
                if part.stats.weight:
                    risk = total - weights[best] if costs is None else costs[:, best] @ weights
            stats = Stats(
                part.stats.rows, part.stats.weight, risk, weights + list(sums[len(own) :])
            )
        probabilities = None
        if part.probabilities and part.schema and part.value in part.schema.classes:
            places = [position[renamed[label]] for label in part.schema.classes]
            probabilities = np.bincount(places, part.probabilities, len(labels))
            if merged:
                value = labels[best_class(probabilities[None], schema.loss)[0]]
        return {"value": value, "stats": stats, "schema": schema, "probabilities": probabilities}

    return _with_fields(tree, fields)


def _with_fields(tree: Tree, fields: Callable[[Tree], dict[str, Any]]) -> Tree:
    def rebuilt(part: Any, children: tuple[Tree, ...] = ()) -> Tree:
        below = {"children": children} if children else {}
        return check_tree(attrs.evolve(part, **fields(part), **below))

    return fold(tree, rebuilt, rebuilt)


def _contradicts_stats(part: Tree) -> bool:
    """Whether a subtree's label is not the one that its probabilities would give."""
    if not (
        (part.stats or part.probabilities) and part.schema and part.value in part.schema.classes
    ):
        return False
    labels = part.schema.classes
    shares = class_shares(part, labels)
    if part.schema.loss:
        return bool(labels[best_class(np.array([shares]), part.schema.loss)[0]] != part.value)
    return shares[labels.index(part.value)] < max(shares) - CLASS_TIE

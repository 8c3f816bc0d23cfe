"""Folding a tree into a value, and unfolding a value into a tree, without recursion."""

from collections.abc import Callable, Iterable, Iterator
from operator import is_
from typing import Any, TypeAlias, TypeVar

import attrs

from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree, subtrees, unchecked_node
from dtree_fp.tree.protocols import Split

R = TypeVar("R")
S = TypeVar("S")
TreePath: TypeAlias = tuple[int, ...]  # the index of the child taken at each level
Assemble = Callable[[tuple[Tree, ...]], Tree]


def fold(tree: Tree, leaf: Callable[[Leaf], R], node: Callable[[Node, tuple[R, ...]], R]) -> R:
    """Reduce a tree from the bottom up; `node` gets a node and its children's results.

    Subtrees are visited in the reverse of the order of `subtrees`.

    >>> dt.fold(dt.id3(melons), lambda leaf: 1, lambda node, below: sum(below))
    8
    """
    results: list[R] = []
    for subtree in reversed(list(subtrees(tree))):
        if isinstance(subtree, Leaf):
            results.append(leaf(subtree))
        else:
            count = len(subtree.children)
            results[-count:] = [node(subtree, tuple(results[: -count - 1 : -1]))]
    return results[0]


def unfold(seed: S, step: Callable[[S], Tree | tuple[Split | Assemble, Iterable[S]]]) -> Tree:
    """Grow a tree from the top down.

    `step` turns a seed into a finished tree, or into a split and one seed for each child. In
    place of the split it may give a function that makes the node from its finished children.

    >>> def halve(span):
    ...     low, high = span
    ...     mid = (low + high) // 2
    ...     if low == high:
    ...         return dt.Leaf(low)
    ...     return dt.Threshold("x", mid), [(low, mid), (mid + 1, high)]
    >>> dt.predict_one(dt.unfold((1, 8), halve), {"x": 5})
    5
    """
    steps: list[Tree | tuple[Split | Assemble, int]] = []
    pending = [seed]
    while pending:
        result = step(pending.pop())
        if isinstance(result, tuple):
            seeds = list(result[1])
            steps.append((result[0], len(seeds)))
            pending += reversed(seeds)
        else:
            steps.append(check_tree(result))
    made: list[Tree] = []
    for done in reversed(steps):
        if isinstance(done, tuple):
            head: Any = done[0]
            children = tuple(made.pop() for _ in range(done[1]))
            is_split = hasattr(head, "route") or not callable(head)
            made.append(Node(head, children) if is_split else head(children))
        else:
            made.append(done)
    return made[0]


def top_down(seed: S, below: Callable[[S], Iterable[S]]) -> Iterator[S]:
    """A seed, and then all that follow from each seed `below` it, in the order of `subtrees`.

    A seed is usually a subtree with whatever its ancestors hand down to it.

    >>> def below(seed):
    ...     tree, level = seed
    ...     return [(child, level + 1) for child in tree.children]
    >>> [level for _, level in top_down((dt.id3(melons, max_depth=1), 0), below)]
    [0, 1, 1, 1]
    """
    pending = [seed]
    while pending:
        yield (seed := pending.pop())
        pending += reversed(list(below(seed)))


def walk(tree: Tree) -> Iterator[tuple[TreePath, Tree]]:
    """Every subtree with its path, in the order of `subtrees`.

    >>> [path for path, _ in walk(dt.id3(melons).children[1])]
    [(), (0,), (1,)]
    """

    def below(seed: tuple[TreePath, Tree]) -> list[tuple[TreePath, Tree]]:
        path, subtree = seed
        return [((*path, index), child) for index, child in enumerate(subtree.children)]

    root: TreePath = ()
    return top_down((root, check_tree(tree)), below)


def leaves(tree: Tree) -> tuple[Leaf, ...]:
    """The leaves, from first branch to last.

    >>> len(dt.leaves(dt.id3(melons)))
    8
    """
    return tuple(subtree for subtree in subtrees(tree) if isinstance(subtree, Leaf))


def depth(tree: Tree) -> int:
    """The most splits between the root and a leaf.

    >>> dt.depth(dt.id3(melons)), dt.depth(dt.Leaf("yes"))
    (4, 0)
    """
    return fold(tree, lambda _: 0, lambda _, below: 1 + max(below))


def as_leaf(tree: Tree) -> Leaf:
    """The leaf that gives a subtree's own answer and keeps its statistics.

    >>> dt.as_leaf(dt.id3(melons))
    Leaf('否')
    """
    if isinstance(tree, Leaf):
        return tree
    return Leaf(tree.value, stats=tree.stats, schema=tree.schema, probabilities=tree.probabilities)


def unreached_leaf(parent: Tree) -> Leaf:
    """The leaf for a branch that no training row took. It answers as its parent does."""
    leaf = as_leaf(parent)
    if leaf.stats is None or leaf.schema is None:
        return leaf
    return attrs.evolve(leaf, stats=leaf.stats.unreached(len(leaf.schema.classes)))


def with_children(node: Node, children: tuple[Tree, ...], split: Split | None = None) -> Node:
    """The node over as many other children, and perhaps a like split; itself if none differs."""
    if split is None and all(map(is_, children, node.children)):
        return node
    return unchecked_node(
        split=node.split if split is None else split,
        children=children,
        missing=node.missing,
        value=node.value,
        stats=node.stats,
        schema=node.schema,
        probabilities=node.probabilities,
    )

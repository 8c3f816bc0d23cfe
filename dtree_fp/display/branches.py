"""A node's conditions as they are shown: without the categories that cannot get as far as it.

A split on an ordered feature lists all of its levels, so that it is complete in itself.
"""

from collections.abc import Hashable, Mapping
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

import attrs

from dtree_fp._support.formatting import percent
from dtree_fp.display.conditions import (
    Condition,
    OneOf,
    conditions,
    sole_route,
    split_conditions,
    takes_missing,
)
from dtree_fp.display.inputs import fill_notes, fills_every_gap
from dtree_fp.tree.nodes import Node, Tree
from dtree_fp.tree.splits import Shares, Subset, Surrogates, Threshold


@attrs.frozen
class Categories:
    """The categories of a feature that can reach a node: `only` these, if any are named."""

    only: frozenset[Hashable] | None = None
    ruled_out: frozenset[Hashable] = frozenset()

    def among(self, values: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
        only, ruled_out = self.only, self.ruled_out
        return tuple(v for v in values if v not in ruled_out and (only is None or v in only))

    def without(self, values: tuple[Hashable, ...]) -> "Categories":
        return Categories(self.only, self.ruled_out.union(values))


Reach: TypeAlias = Mapping[str, Categories]
EVERYTHING: Reach = MappingProxyType({})


class Branch(NamedTuple):
    condition: Condition
    child: Tree
    reach: Reach  # of the child


def branches(node: Node, reach: Reach) -> list[Branch]:
    """The branches of a node that the categories in `reach` can get to."""
    found = []
    for index, (condition, child) in enumerate(zip(conditions(node), node.children)):
        if not isinstance(condition, OneOf) or isinstance(node.split, Threshold):
            found.append(Branch(condition, child, reach))
            continue
        arriving = reach.get(condition.feature, Categories())
        values = arriving.among(condition.values)
        if isinstance(node.split, Subset) and takes_missing(node, index):
            # A category that neither side lists goes where missing values do.
            onward = arriving.without(node.split.groups[1 - index])
        else:
            onward = Categories(frozenset(values))
        shown = attrs.evolve(condition, values=values)
        found.append(Branch(shown, child, {**reach, condition.feature: onward}))
    return found


def missing_notes(node: Node, child: int, reach: Reach) -> list[str]:
    """What a branch gets of the missing values, where that is not simply all or none."""
    has_route = sole_route(node) is None and not fills_every_gap(node.split)
    return fill_notes(node.split) + (_route_notes(node, child, reach) if has_route else [])


def _route_notes(node: Node, child: int, reach: Reach) -> list[str]:
    match node.missing:
        case Shares(shares) if shares[child] > 0:
            return [f"{percent(shares[child])} of missing"]
        case Surrogates(stand_ins, otherwise):
            tests = (split_conditions(s.split)[child ^ s.flipped] for s in stand_ins)
            first, *rest = (str(narrowed(test, reach)) for test in tests)
            rest += ["here"] if child == otherwise else []
            return [f"if missing: {first}", *(f"else {text}" for text in rest)]
    return []


def narrowed(condition: Condition, reach: Reach) -> Condition:
    """A condition without the categories that are not in `reach`."""
    if isinstance(condition, OneOf) and condition.feature in reach:
        return attrs.evolve(condition, values=reach[condition.feature].among(condition.values))
    return condition

"""Workspaces, and keeping those of small fits for the next.

Making one takes as long as growing a small tree, and folds, forests and `build` ask for the same
few again and again. A fit leaves nothing in one that the next could read.
"""

from functools import lru_cache
from typing import NamedTuple

from dtree_fp._engine.growth import workspace
from dtree_fp._engine.growth.plan import Case, settings_for, sizes_for
from dtree_fp._engine.growth.workspace import Sizes
from dtree_fp._engine.state import Batch, Contest, GrowingTree, Progress, Stack, Tally, Wave
from dtree_fp._support import Array


class Workspace(NamedTuple):
    """The parts of a fit that do not hold the table."""

    sizes: Sizes
    settings: Array
    progress: Array
    stack: Stack
    wave: Wave
    contest: Contest
    tree: GrowingTree
    desk: Array
    tally: Tally
    batch: Batch


class Loan(NamedTuple):
    """A workspace that no other fit has. It is not given back after an error."""

    space: Workspace
    shelf: list[Workspace]

    def give_back(self) -> None:
        self.shelf.append(self.space)


@lru_cache(maxsize=16)
def _shelf(_case: Case) -> list[Workspace]:
    return []


def _new_workspace(case: Case) -> Workspace:
    sizes = sizes_for(case)
    return Workspace(
        sizes,
        settings_for(case),
        Progress.zeros(1),
        workspace.new_stack(sizes),
        workspace.new_wave(sizes),
        workspace.new_contest(sizes),
        workspace.new_tree(sizes),
        workspace.new_desk(sizes, 0),
        workspace.new_tally(sizes),
        workspace.new_batch(sizes),
    )


def borrow(case: Case) -> Loan:
    shelf = _shelf(case) if case.is_small else []
    try:
        return Loan(shelf.pop(), shelf)
    except IndexError:  # asking first would race with other threads
        return Loan(_new_workspace(case), shelf)

"""New flat trees from old ones, without making a node."""

from collections.abc import Sequence

import attrs
import numpy as np

from dtree_fp._engine.arrays.flat import Flat
from dtree_fp._engine.arrays.split_arrays import SplitArrays
from dtree_fp._engine.runtime.jit import expect, kernel
from dtree_fp._support import Array


@kernel
def _reach(
    links: Array, is_leaf: Array, standing: Array, kept: Array, new: Array, tests: Array
) -> tuple[int, int]:
    """List the places below `kept[0]`, breadth first, and the tests there. Returns both counts,
    or -1 if there is no room.

    The rows of `links` and `new` are branches, first child, first test and number of tests.
    """
    done, count, test_count = 0, 1, 0
    while done < count:
        node = standing[kept[done]]
        branches, own_tests = (0, 0) if is_leaf[node] else (links[0, node], links[3, node])
        if count + branches > len(kept) or test_count + own_tests > len(tests):
            return -1, -1
        new[0, done], new[1, done] = branches, count if branches else 0
        new[2, done], new[3, done] = test_count, own_tests
        for b in range(branches):
            kept[count + b] = links[1, node] + b
        for t in range(own_tests):
            tests[test_count + t] = links[2, node] + t
        done, count, test_count = done + 1, count + branches, test_count + own_tests
    return count, test_count


def _taken(by_node: Array | None, nodes: Array) -> Array | None:
    return None if by_node is None else by_node.take(nodes, axis=0)


def extracted(
    flat: Flat, root: int = 0, is_leaf: Array | None = None, standing: Array | None = None
) -> tuple[Flat, Array]:
    """The tree below `root`, and the old number of each of its nodes.

    It stops at the nodes marked as leaves, which have no open splits. `standing` is the node
    in each place.
    """
    size = len(flat.branches)
    is_leaf = np.zeros(size, bool) if is_leaf is None else is_leaf
    standing = np.arange(size) if standing is None else standing
    links = np.array([flat.branches, flat.first_child, flat.first_test, flat.test_count])
    expect(size / 50)
    count, room = -1, 1
    while count < 0:  # one subtree may stand in several places
        places, new = np.empty(room * size, np.int64), np.empty((4, room * size), np.int32)
        tests, places[0] = np.empty(room * len(flat.tests.at), np.int64), root
        count, test_count = _reach(links, is_leaf, standing, places, new, tests)
        room *= 2
    nodes = standing.take(places[:count])
    branches, first_child, first_test, counts = new[:, :count].copy()
    smaller = attrs.evolve(
        flat,
        branches=branches,
        first_child=first_child,
        fallback=flat.fallback.take(nodes),
        share=flat.share.take(places[:count]),
        first_test=first_test,
        test_count=counts,
        tests=flat.tests.take(tests[:test_count]),
        stats=flat.stats.take(nodes, axis=0),
        answer=flat.answer.take(nodes, axis=0),
        open_splits=_taken(flat.open_splits, nodes),
        models=_taken(flat.models, nodes),
        probabilities=_taken(flat.probabilities, nodes),
    )
    return smaller, nodes


def side_by_side(parts: Sequence[Flat]) -> Flat:
    """The nodes of several trees in one set of arrays, under the schema of the first."""

    def joined(arrays: list[Array], shifts: Sequence[int] = ()) -> Array:
        shifted = [array + np.int32(shift) for array, shift in zip(arrays, shifts)]
        return np.concatenate(shifted or arrays)

    nodes, tests, listed = (
        np.cumsum([0, *lengths]).tolist()
        for lengths in zip(*((len(p.branches), len(p.tests.at), len(p.tests.codes)) for p in parts))
    )

    def objects(arrays: list[Array | None]) -> Array | None:
        if all(own is None for own in arrays):
            return None
        blanks = (np.full(len(part.branches), None) for part in parts)
        return joined([blank if own is None else own for own, blank in zip(arrays, blanks)])

    def padded(tables: Sequence[Array | None], width: int) -> Array:
        whole = np.zeros((nodes[-1], width))
        for table, first in zip(tables, nodes):
            if table is not None:
                whole[first : first + len(table), : table.shape[1]] = table
        return whole

    stats = padded([part.stats for part in parts], max(part.stats.shape[1] for part in parts))
    probabilities = None
    if any(part.probabilities is not None for part in parts):
        probabilities = padded([p.probabilities for p in parts], len(parts[0].schema.classes))
    every_test = SplitArrays._make(map(np.concatenate, zip(*(part.tests for part in parts))))
    return attrs.evolve(
        parts[0],
        branches=joined([part.branches for part in parts]),
        first_child=joined([part.first_child for part in parts], nodes),
        fallback=joined([part.fallback for part in parts]),
        share=joined([part.share for part in parts]),
        first_test=joined([part.first_test for part in parts], tests),
        test_count=joined([part.test_count for part in parts]),
        tests=every_test._replace(
            first_listed=joined([p.tests.first_listed for p in parts], listed)
        ),
        stats=stats,
        answer=joined([part.answer for part in parts]),
        open_splits=objects([part.open_splits for part in parts]),
        models=objects([part.models for part in parts]),
        probabilities=probabilities,
    )

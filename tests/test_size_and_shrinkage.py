"""`to_size` against every subtree, and `shrink` against its formula."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import dtree_fp as dt
from tests.strategies import grow_options, problems

pytestmark = pytest.mark.properties


def every_subtree(tree):
    """The leaves and the risk of each."""
    yield 1, tree.stats.risk
    if tree.children:
        for parts in product(*map(every_subtree, tree.children)):
            yield tuple(map(sum, zip(*parts)))


def risk(tree):
    return sum(leaf.stats.risk for leaf in dt.leaves(tree))


@given(problems(), grow_options(), st.integers(1, 9))
def test_to_size_is_the_smallest_subtree_of_least_risk(problem, options, most):
    tree = dt.grow(*problem, max_leaves=12, **options)
    fitting = [pair for pair in every_subtree(tree) if pair[0] <= most]
    least = approx(min(own for _, own in fitting), abs=1e-12 * tree.stats.risk + 1e-12)
    small = dt.prune.to_size(tree, most)
    assert risk(small) == least
    assert len(dt.leaves(small)) == min(size for size, own in fitting if own == least)


def test_c45_and_cart_keep_the_best_subtree_within_max_leaves():
    penguins = dt.read_csv("data/penguins.csv", target="species")
    for recipe in dt.c45, dt.cart:
        assert recipe(penguins, max_leaves=4) == dt.prune.to_size(recipe(penguins), 4)
        with pytest.raises(ValueError, match="max_leaves"):
            recipe(penguins, max_leaves=0)


def test_c45_groups_categories_whose_branches_would_not_fit():
    codes = np.arange(200) % 10
    data = dt.dataset({"x": [f"c{code}" for code in codes], "y": codes % 2 > 0})
    assert dt.evaluate(dt.c45(data, max_leaves=4), data).accuracy == 1
    assert not dt.c45(data, max_leaves=4, categories="multiway").children


@given(problems(), grow_options(), st.floats(0.5, 50))
def test_shrink_divides_each_step_and_keeps_the_statistics(problem, options, strength):
    tree = dt.grow(*problem, max_leaves=12, **options)
    shrunk, labels = dt.shrink(tree, strength), dt.classes(tree)

    def answer(node):
        if not labels:
            return np.array(node.value)
        return np.array(node.probabilities or np.divide(node.stats.sums, sum(node.stats.sums)))

    assert answer(shrunk) == approx(answer(tree))
    for old, new in zip(dt.subtrees(tree), dt.subtrees(shrunk), strict=True):
        assert new.stats == old.stats
        if labels:
            assert answer(new)[labels.index(new.value)] == approx(answer(new).max())
        for before, after in zip(old.children, new.children):
            step = (answer(before) - answer(old)) / (1 + strength / old.stats.rows)
            assert answer(after) == approx(answer(new) + step, abs=1e-9)


def test_a_shrunk_tree_is_saved_whole():
    penguins = dt.read_csv("data/penguins.csv", target="species")
    tree = dt.shrink(dt.c45(penguins), 40)
    assert dt.from_json(dt.to_json(tree)) == tree
    with pytest.raises(ValueError, match="strength"):
        dt.shrink(tree, -1)

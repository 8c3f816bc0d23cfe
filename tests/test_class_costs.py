"""Class weights and losses stay with a tree, and the scale of small weights decides nothing."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dtree_fp as dt
from dtree_fp.sklearn import TreeClassifier
from tests.strategies import datasets

# Fraud is the minority at every hour, so only weights or a loss can make a leaf predict it.
CELLS = {(9, "fair"): 150, (9, "fraud"): 2, (23, "fair"): 36, (23, "fraud"): 12}
TABLE = pd.DataFrame([c for c, count in CELLS.items() for _ in range(count)], columns=["hour", "y"])
CARDS = dt.dataset(TABLE)
HEAVY = partial(dt.grow, score=dt.gini_gain, class_weight={"fraud": 8})
COSTLY = partial(dt.grow, score=dt.gini_gain, loss={("fraud", "fair"): 8})


def shape(tree):
    return [(part.split if part.children else None, part.value) for part in dt.subtrees(tree)]


def noisy(seed, rows=240, gaps=0.1):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    y = np.digitize(X[:, 0] + X[:, 1] + random.normal(size=rows), [0.3, 1.8])
    X[random.random(X.shape) < gaps] = np.nan
    return dt.from_arrays(X, np.array(list("abc"))[y])


@pytest.mark.parametrize("rows", [CARDS, TABLE, TABLE.to_dict("records")], ids=type)
def test_whatever_takes_rows_weighs_them_as_training_did(rows):
    tree = dt.from_json(dt.to_json(HEAVY(CARDS)))
    assert [leaf.stats.sums for leaf in dt.leaves(tree)] == [(150, 16), (36, 96)]
    assert dt.prune.reduced_error(tree, rows) == tree
    assert dt.prune.pre_pruned(tree, rows) == tree
    assert dt.prune.pessimistic(tree, data=rows) == tree
    assert dt.prune.cross_validated(tree, rows, HEAVY) == tree
    assert dt.refit(tree, rows) == tree
    assert dt.force_split(tree, (), tree.split, rows, HEAVY) == tree
    assert dt.evaluate(tree, rows).accuracy == (150 + 12) / 200


@pytest.mark.parametrize("recipe", [dt.id3, dt.c45, dt.cart])
def test_recipes_apply_and_keep_class_weights_once(recipe):
    data, factors = noisy(0), {"a": 1, "b": 2, "c": 7}
    tree = recipe(data, class_weight=factors)
    by_rows = recipe(data.with_weights([factors[label] for label in data.column("y")]))
    assert (shape(tree), tree.stats) == (shape(by_rows), by_rows.stats)
    assert dict(zip(dt.classes(tree), tree.schema.class_weight)) == factors


def test_a_forced_split_keeps_a_loss_that_its_grower_lacks():
    assert dt.force_split(
        COSTLY(CARDS), (), COSTLY(CARDS).split, CARDS, partial(dt.grow, score=dt.gini_gain)
    ) == COSTLY(CARDS)


@pytest.mark.parametrize(
    "grow", [partial(dt.grow, score=dt.gini_gain), partial(dt.cart, prune=False, missing="learn")]
)
def test_a_branch_that_is_grown_again_keeps_the_balance_of_the_whole(grow):
    fit = partial(grow, class_weight="balanced")
    tree = fit(noisy(1, gaps=0))
    forced = dt.force_split(tree, (1,), tree.children[1].split, noisy(1, gaps=0), fit)
    assert shape(forced) == shape(tree)
    assert forced.children[1].stats.sums == pytest.approx(tree.children[1].stats.sums)


def test_a_node_that_no_row_reaches_has_no_weight_and_its_parents_probabilities():
    tree = dt.refit(HEAVY(CARDS), TABLE[TABLE.hour == 23])
    assert (tree.children[0].stats.weight, tree.children[0].value) == (0, "fraud")
    assert dt.predict_proba(tree, {"hour": [9]})[0] == pytest.approx([36 / 132, 96 / 132])


def test_refitting_on_a_new_class_keeps_the_costs_of_the_old():
    rows = [*TABLE.to_dict("records"), {"hour": 9, "y": "test"}]
    assert dt.refit(HEAVY(CARDS), rows).stats.sums == (186, 112, 1)
    assert dt.refit(COSTLY(CARDS), rows).schema.loss == ((0, 1, 1), (8, 0, 1), (1, 1, 0))


@pytest.mark.parametrize("scale", [1, 100])
def test_a_new_label_leaves_the_loss_in_force_elsewhere(scale):
    data = noisy(2)
    loss = {(a, b): scale * (a != b) * (6 if a == "c" else 1) for a in "abc" for b in "abc"}
    tree = dt.grow(data, dt.gini_gain, loss=loss, missing="fractional", max_depth=3)
    edited = dt.replace_at(tree, (0,), dt.Leaf("ask"))
    goes_right = data.take(data.column(tree.split.feature) > tree.split.at)
    assert dt.predict(edited, goes_right).tolist() == dt.predict(tree, goes_right).tolist()


def test_renaming_and_mapping_keep_the_costs():
    tree = dt.grow(CARDS, dt.gini_gain, class_weight={"fraud": 2}, loss={("fraud", "fair"): 4})
    swapped = dt.map_leaves(tree, lambda leaf: "fair" if leaf.value == "fraud" else "fraud")
    for edited in dt.relabel(tree, str.upper), swapped:
        assert (edited.schema.class_weight, edited.schema.loss) == ((1, 2), ((0, 1), (4, 0)))
    assert dt.map_leaves(tree, lambda leaf: 0.5).schema.class_weight is None


def test_merged_classes_get_the_mean_of_their_costs():
    data = dt.dataset({"x": [0] * 10, "y": list("aaaaaabbbc")})
    tree = dt.grow(data, dt.gini_gain, loss={("b", "a"): 2, ("c", "a"): 6})
    merged = dt.relabel(tree, {"c": "b"})
    assert np.array(merged.schema.loss) == pytest.approx(np.array([[0, 1], [(3 * 2 + 6) / 4, 0]]))
    assert (merged.value, merged.stats.risk) == ("b", pytest.approx(6))
    merged = dt.relabel(dt.grow(data, dt.gini_gain, class_weight={"c": 5}), {"c": "b"})
    assert merged.schema.class_weight == pytest.approx((1, (3 + 5) / 4))


def test_a_bare_loss_matrix_needs_an_order():
    with pytest.raises(ValueError, match=r"loss=\{\('fraud', 'fair'\): 5\}"):
        dt.grow(CARDS, dt.gini_gain, loss=[[0, 1], [8, 0]])
    declared = TABLE.assign(y=pd.Categorical(TABLE.y, ["fraud", "fair"], ordered=True))
    numbered = TABLE.assign(y=(TABLE.y == "fair").astype(int))
    for table in declared, numbered:
        tree = dt.grow(dt.dataset(table), dt.gini_gain, loss=[[0, 8], [1, 0]])
        assert [leaf.stats.risk for leaf in dt.leaves(tree)] == [16, 36]


@pytest.mark.filterwarnings("error")
def test_options_may_name_a_class_that_the_rows_lack():
    loss = {("fraud", "fair"): 8, ("stolen", "fair"): 20}
    assert dt.grow(CARDS, dt.gini_gain, loss=loss) == COSTLY(CARDS)
    assert HEAVY(CARDS, class_weight={"fair": 1, "fraud": 8, "stolen": 20}) == HEAVY(CARDS)
    for labels, absent in ([0, 1], 2), (["fair", "fraud"], "stolen"):
        with pytest.warns(UserWarning, match="name every class"):
            model = TreeClassifier(loss={(absent, labels[0]): 9}).fit([[0], [1]], labels)
        assert model.predict([[1]]).tolist() == labels[1:]


@pytest.mark.parametrize(
    "options", [{"class_weight": {"Fraud": 8}}, {"loss": {("frad", "fair"): 8}}]
)
def test_a_misspelt_class_is_refused(options):
    with pytest.raises(ValueError, match="Use one of those"):
        dt.grow(CARDS, dt.gini_gain, **options)
    with pytest.raises(ValueError, match="Use one of those"):
        TreeClassifier(**options).fit(TABLE[["hour"]], TABLE.y)


@given(datasets(weights=False), st.sampled_from([2.0**-2, 2.0**-10, 2.0**-40]))
def test_small_weights_give_c45_the_tree_of_unit_weights(data, weight):
    light = data.with_weights(data.weights * weight)
    assert shape(dt.c45(light)) == shape(dt.c45(data))
    for prune in dt.prune.ineffective, dt.prune.pessimistic:
        assert shape(prune(dt.id3(light))) == shape(prune(dt.id3(data)))


def test_small_class_weights_do_not_leave_one_leaf():
    assert len(dt.leaves(dt.c45(CARDS, class_weight={"fair": 0.001, "fraud": 0.008}))) == 2


def test_carts_loss_steers_its_splits_and_leaves_its_statistics_true():
    data, loss = noisy(3, gaps=0), {("c", "a"): 9, ("c", "b"): 5}
    options = {"prune": False, "max_depth": 2}
    tree = dt.cart(data, loss=loss, **options)
    altered = dt.cart(data, class_weight={"a": 2, "b": 2, "c": 14}, **options)
    splits = [[split for split, _ in shape(t)] for t in (tree, altered, dt.cart(data, **options))]
    assert splits[0] == splits[1] != splits[2]
    labels, reached = data.column("y"), dt.apply(tree, data)
    for index, leaf in enumerate(dt.leaves(tree)):
        counts = {label: np.sum(labels[reached == index] == label) for label in dt.classes(tree)}
        assert leaf.stats.sums == tuple(counts.values())
        cost = {
            said: sum(n * loss.get((true, said), true != said) for true, n in counts.items())
            for said in counts
        }
        assert leaf.stats.risk == cost[leaf.value] == min(cost.values())
    assert dt.cart(data, loss=loss).stats == tree.stats

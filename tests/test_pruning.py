"""What must hold of every pruner, and what each one computes."""

import copy
from functools import partial
from itertools import compress, pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtree_fp as dt
from dtree_fp._engine.arrays.raising import estimated_errors
from tests import brute_force
from tests.strategies import datasets, grow_options, grown_trees, problems, trees
from tests.strategies import rows as any_row

pytestmark = pytest.mark.properties


def size(tree):
    return sum(1 for _ in dt.subtrees(tree))


def is_subtree(small, large):
    if not small.children:
        return small.stats == large.stats
    same_split = large.children and small.split == large.split
    return same_split and all(map(is_subtree, small.children, large.children))


def error_on(tree, data):
    result = dt.evaluate(tree, data)
    return 1 - result.accuracy if dt.classes(tree) else result.rmse


@given(problems(), grow_options(), st.floats(0, 0.3))
def test_pruning_adds_no_node_alters_nothing_and_is_idempotent(problem, options, alpha):
    data, score = problem
    train, validation = data[::2], data[1::2]
    tree = dt.grow(train, score, **options)
    pruners = [
        partial(dt.prune.cost_complexity, alpha=alpha * tree.stats.risk / tree.stats.weight),
        partial(dt.prune.reduced_error, validation=validation),
        partial(dt.prune.reduced_error, validation=validation, ties="keep"),
        partial(dt.prune.pre_pruned, validation=validation),
        dt.prune.redundant,
        dt.prune.ineffective,
    ]
    if dt.classes(tree):
        pruners += [dt.prune.pessimistic, partial(dt.prune.pessimistic, data=train)]
    before = copy.deepcopy(tree)
    for pruner in pruners:
        pruned = pruner(tree)
        assert size(pruned) <= size(tree)
        assert pruner(pruned) is pruned
        assert tree == before


@given(grown_trees(), st.floats(0, 0.3))
def test_untouched_subtrees_are_shared(grown, alpha):
    tree = grown[0]
    pairs = [(dt.prune.cost_complexity(tree, alpha), tree)]
    for pruned, original in pairs:
        assert (pruned is original) == (pruned == original)
        pairs += zip(pruned.children, original.children)


@given(grown_trees())
def test_the_path_is_nested_and_each_step_is_what_its_alpha_gives(grown):
    tree = grown[0]
    path = dt.prune.path(tree)
    trees = [dt.prune.cost_complexity(tree, step.alpha) for step in path]
    assert (path[0].alpha, path[-1].leaves) == (0, 1)
    for step, pruned in zip(path, trees):
        assert step.leaves == len(dt.leaves(pruned))
        risk = sum(leaf.stats.risk for leaf in dt.leaves(pruned)) / tree.stats.weight
        assert step.risk == pytest.approx(risk, abs=1e-10 * path[-1].risk)
    for (one, large), (two, small) in pairwise(zip(path, trees)):
        assert is_subtree(small, large)
        assert dt.prune.cost_complexity(tree, (one.alpha + two.alpha) / 2) == large


@given(problems(), grow_options(), st.floats(0, 0.4))
def test_cost_complexity_equals_brute_force(problem, options, share):
    tree = dt.grow(*problem, max_leaves=12, **options)
    cost = share * tree.stats.risk
    everything = [(risk + cost * leaves, leaves) for risk, leaves in brute_force.prunings(tree)]
    least = min(everything)[0] + 1e-11 * tree.stats.risk
    leaves = dt.leaves(dt.prune.cost_complexity(tree, cost / tree.stats.weight))
    assert sum(leaf.stats.risk + cost for leaf in leaves) <= least
    assert len(leaves) == min(count for total, count in everything if total <= least)


@given(problems(rows=80), grow_options(), st.sampled_from(["keep", "prune"]))
def test_reduced_error_never_raises_validation_error(problem, options, ties):
    data, score = problem
    tree = dt.grow(data[::2], score, **options)
    pruned = dt.prune.reduced_error(tree, data[1::2], ties=ties)
    assert error_on(pruned, data[1::2]) <= error_on(tree, data[1::2]) + 1e-9


def pruned_by_trying_each_collapse(tree, validation, ties):
    """Reduced-error pruning as it is defined: by evaluating the whole tree again and again."""
    while True:
        before, paths = tree, [()]
        for path in paths:
            paths += [(*path, i) for i in range(len(dt.subtree_at(tree, path).children))]
        for path in reversed(paths):
            if dt.subtree_at(tree, path).children:
                smaller = dt.collapse_at(tree, path)
                change = error_on(smaller, validation) - error_on(tree, validation)
                if change < (1e-10 if ties == "prune" else -1e-10):
                    tree = smaller
        if tree is before:
            return tree


@pytest.mark.parametrize("ties", ["keep", "prune"])
@pytest.mark.parametrize("score", [dt.gini_gain, dt.variance_reduction], ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_reduced_error_on_shared_rows_is_its_definition(seed, score, ties):
    random = np.random.default_rng(seed)
    X = random.normal(size=(160, 3))
    y = X.sum(axis=1) + random.normal(size=160)
    X[random.random(X.shape) < 0.3] = np.nan
    data = dt.from_arrays(X, np.digitize(y, [-1, 1]) if score is dt.gini_gain else y)
    tree = dt.grow(data[:80], score, missing="fractional", max_depth=6)
    expected = pruned_by_trying_each_collapse(tree, data[80:], ties)
    assert dt.prune.reduced_error(tree, data[80:], ties=ties) == expected

    def same_error(predictions, rows):
        truth = rows.column("y")
        return predictions != truth if dt.classes(tree) else (predictions - truth) ** 2

    assert dt.prune.reduced_error(tree, data[80:], ties=ties, error=same_error) == expected


def with_every_gap(data):
    """The rows with each set of features missing, and with unseen categories."""
    names = [column.name for column in data.schema.features]
    coded = {column.name: "new" for column in data.schema.features if column.kind == "category"}
    changes = [dict.fromkeys(compress(names, lost)) for lost in product([0, 1], repeat=len(names))]
    changes += [change | {name: "new"} for change in changes for name in coded]
    return [dict(row.features) | change for row in data for change in changes]


@given(datasets(rows=25), grow_options(missing=("fractional",)), st.integers(1, 4), st.booleans())
def test_redundant_changes_no_prediction_for_shared_rows(data, options, depth, costly):
    labels, rows = data.schema.classes, with_every_gap(data)
    loss = {(labels[-1], labels[0]): 3} if costly else None
    tree = dt.grow(data, dt.gini_gain, **options | {"max_depth": depth, "loss": loss})
    assert dt.predict(dt.prune.redundant(tree), rows).tolist() == dt.predict(tree, rows).tolist()


@given(trees(targets=["classes"]), st.lists(any_row(), min_size=8, max_size=8))
def test_redundant_changes_no_prediction_of_a_tree_written_by_hand(tree, rows):
    assert dt.predict(dt.prune.redundant(tree), rows).tolist() == dt.predict(tree, rows).tolist()


@pytest.mark.parametrize(("others", "leaves"), [("q" * 9, 3), ("q", 2)])
def test_redundant_merges_under_shared_rows_only_if_the_mixture_is_sure(others, leaves):
    # Where a is 0, both leaves say p, at 100% and 60%. A row that lacks a also gets some q.
    y = "ppppp" + "pppqq" + others
    table = {"a": [0] * 10 + [1] * len(others), "b": [0] * 5 + [1] * (len(y) - 5), "y": list(y)}
    data = dt.dataset(table)
    tree = dt.force_split(dt.id3(data), (), dt.Threshold("a", 0.5), data, dt.id3)
    assert len(dt.leaves(tree)) == 3
    assert len(dt.leaves(dt.prune.redundant(tree))) == leaves


@given(datasets(), grow_options(missing=("learn", "surrogate")))
def test_redundant_changes_no_prediction(data, options):
    tree = dt.grow(data[::2], dt.gini_gain, **options)
    merged = dt.prune.redundant(tree)
    assert dt.predict(merged, data).tolist() == dt.predict(tree, data).tolist()
    for node in dt.subtrees(merged):
        assert not node.children or len({leaf.value for leaf in dt.leaves(node)}) > 1


@given(problems(), grow_options(missing=("learn", "surrogate")))
def test_cross_validated_errors_are_those_of_the_pruned_fold_trees(problem, options):
    data, score = problem
    fit, folds = partial(dt.grow, score=score, **options), np.arange(len(data)) % 2
    path = dt.prune.cross_validated_path(fit(data), data, fit, folds=folds)
    typical = [(one.alpha * two.alpha) ** 0.5 for one, two in pairwise(path)] + [np.inf]
    for step, alpha in zip(path, typical):
        result = dt.cross_validate(
            data, lambda rows, a=alpha: dt.prune.cost_complexity(fit(rows), a), folds=folds
        )
        expected = 1 - result.score if result.metric == "accuracy" else result.score**2
        assert step.error == pytest.approx(expected, abs=1e-9 * max(1, path[-1].error))


@given(datasets(rows=80), grow_options())
def test_raised_subtrees_hold_the_statistics_of_their_rows(data, options):
    tree = dt.prune.pessimistic(dt.grow(data, dt.gini_gain, **options), data=data)
    for ours, counted in zip(dt.subtrees(tree), dt.subtrees(dt.refit(tree, data))):
        assert ours.stats.sums == pytest.approx(counted.stats.sums, abs=1e-9)


def test_the_one_standard_error_rule_takes_the_smallest_tree_within_it():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 4))
    data = dt.from_arrays(X, X[:, 0] + X[:, 1] + random.normal(size=600) > 0)
    fit = partial(dt.grow, score=dt.gini_gain)
    path = dt.prune.cross_validated_path(fit(data), data, fit)
    best = min(reversed(path), key=lambda step: round(step.error, 9))
    assert best.standard_error == pytest.approx((best.error * (1 - best.error) / 600) ** 0.5)
    within = min(step.leaves for step in path if step.error <= best.error + best.standard_error)
    assert len(dt.leaves(dt.prune.cross_validated(fit(data), data, fit))) == best.leaves
    assert len(dt.leaves(dt.prune.cross_validated(fit(data), data, fit, rule="one_se"))) == within


@pytest.mark.parametrize("kind", ["gini", "entropy", "squared_error"])
def test_the_path_with_impurity_risk_equals_scikit_learns(kind):
    random = np.random.default_rng(3)
    X, weights = random.normal(size=(2000, 4)).astype(np.float32), random.random(2000) + 0.5
    y = X[:, 0] * X[:, 1] + random.normal(size=2000)
    peer, score, risk = DecisionTreeRegressor, dt.variance_reduction, None
    if kind != "squared_error":
        y, peer, risk = np.digitize(y, [-1, 1]), DecisionTreeClassifier, getattr(dt, kind)
        score = dt.decrease(risk)
    theirs = peer(criterion=kind, min_samples_leaf=15, random_state=0).cost_complexity_pruning_path(
        X, y, weights
    )
    ours = dt.prune.path(dt.grow(dt.from_arrays(X, y, weights), score, min_leaf=15), risk=risk)
    real = np.diff(theirs.ccp_alphas, prepend=-1) > 1e-15  # rounding can make it split a pure node
    assert [step.alpha for step in ours] == pytest.approx(theirs.ccp_alphas[real], rel=1e-7)
    assert [step.risk for step in ours] == pytest.approx(theirs.impurities[real], rel=1e-7)


def test_pessimistic_estimates_match_the_published_figures():
    estimate = partial(estimated_errors, confidence=0.25, z=0.67449)
    assert (estimate(6, 0), estimate(16, 1)) == pytest.approx((1.2378, 2.4757), abs=1e-4)
    # Quinlan's example: leaves of 6, 9 and 1 rows lose to one leaf of 16 with an error.
    votes = dt.dataset({"x": ["n"] * 6 + ["y"] * 9 + ["u"], "party": ["d"] * 15 + ["r"]})
    assert len(dt.leaves(dt.id3(votes))) == 3
    assert dt.prune.pessimistic(dt.id3(votes)) == dt.as_leaf(dt.id3(votes))


def test_a_loss_matrix_sets_labels_and_what_pruning_keeps():
    data = dt.dataset({"x": [0] * 10 + [1] * 10, "y": ["ok"] * 17 + ["ill"] * 3})
    assert not dt.prune.cost_complexity(dt.grow(data, dt.gini_gain), 0).children
    costly = dt.grow(data, dt.gini_gain, loss={("ill", "ok"): 4})
    assert [(part.value, part.stats.risk) for part in dt.subtrees(costly)] == [
        ("ok", 12),
        ("ok", 0),
        ("ill", 7),
    ]
    assert dt.prune.path(costly)[1].alpha == pytest.approx(5 / 20)


@given(datasets(weights=False))
def test_class_weights_are_row_weights(data):
    labels = data.column("y")
    count = {label: np.sum(labels == label) for label in set(labels)}
    factors = {label: len(data) / len(count) / n for label, n in count.items()}
    expected = dt.grow(data.with_weights([factors[label] for label in labels]), dt.gini_gain)
    for class_weight in factors, "balanced":
        tree = dt.grow(data, dt.gini_gain, class_weight=class_weight)
        assert dt.diff(tree, expected) == ()
        assert [part.stats for part in dt.subtrees(tree)] == [
            part.stats for part in dt.subtrees(expected)
        ]
        assert tree.schema.class_weight == tuple(map(factors.get, dt.classes(tree)))


def test_pruners_say_what_they_need():
    by_hand = dt.Node(dt.Threshold("x", 1), (dt.Leaf("a"), dt.Leaf("b")))
    data = dt.dataset({"x": [1, 2, 3], "y": ["a", "a", "a"]})
    with pytest.raises(ValueError, match=r"dt\.refit"):
        dt.prune.cost_complexity(by_hand, 0.1)
    assert dt.prune.reduced_error(by_hand, data) == dt.Leaf("a")
    with pytest.raises(ValueError, match="rows that the tree was grown on"):
        dt.prune.pessimistic(dt.id3(data), data=data[:2])
    with pytest.raises(ValueError, match="alpha must be"):
        dt.prune.cost_complexity(dt.id3(data), -1)


@pytest.mark.parametrize("prune", [dt.prune.reduced_error, dt.prune.pre_pruned])
def test_rows_that_would_be_shared_too_finely_are_refused_by_column(prune):
    def sharing(feature, children):
        shares = dt.Shares([1 / len(children)] * len(children))
        return dt.Node(dt.Multiway(feature, range(len(children))), children, missing=shares)

    tree = sharing("kind", [sharing("town", [dt.Leaf("a"), dt.Leaf("b")] * 500)] * 2)
    rows = {"kind": [None, 0] * 20_000, "town": [None] * 40_000, "target": ["a"] * 40_000}
    with pytest.raises(ValueError, match=r"above all in 'town'.*limit is 20,000,000"):
        prune(tree, rows)
    assert prune(tree, rows | {"town": [0] * 40_000}) == dt.Leaf("a")

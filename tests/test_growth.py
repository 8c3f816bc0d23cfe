"""What must hold of every tree that `grow` makes."""

import copy
import pydoc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtree_fp as dt
from dtree_fp._engine.growth import plan, ranking, workspace
from dtree_fp._engine.runtime import jit, threads
from tests import brute_force
from tests.brute_force import shape
from tests.strategies import datasets, grow_options, grown_trees, problems, tables

pytestmark = pytest.mark.properties


@pytest.fixture(autouse=True, scope="module")
def _compiled():
    jit.expect(np.inf)


def sort_and_bound(patch):
    """Treat even a small table as the engine treats a large one."""
    patch.setattr(plan, "BOUNDS_FROM", 0)
    patch.setattr(ranking, "MOST_COUNTED", 3)


def without_bounds(score):
    return dt.decrease(score.impurity, statistic=score.statistic)


def test_an_impurity_in_place_of_a_score_is_told_to_use_decrease():
    with pytest.raises(dt.CriterionError, match=r"gini.*dt\.decrease"):
        dt.grow(dt.from_arrays([[0], [1]], [0, 1]), dt.gini)


@settings(max_examples=300)
@given(problems(rows=25), grow_options())
def test_the_chosen_split_is_the_best_by_brute_force(problem, options):
    data, score = problem
    del options["min_split"]
    best = brute_force.best_gains(data, score, **options)
    tree = dt.grow(data, score, max_depth=1, **options)
    if not best or len(set(data.targets.tolist())) == 1:
        assert isinstance(tree, dt.Leaf)
        return
    rounding = 1e-10 * brute_force.impurity(tuple(data), score)
    found = dt.score_features(data, score, **options)
    assert {name: found[name].score for name in found} == pytest.approx(best, abs=rounding)
    top = max(best.values())
    assert tree.split.feature == next(name for name in best if best[name] >= top - rounding)
    learnt = tree.missing if options["missing"] == "learn" else None
    groups = [[] for _ in tree.children]
    for record in data:
        branch = tree.split.branch(record.features[tree.split.feature])
        if (branch := learnt if branch is None else branch) is not None:
            groups[branch].append(record)
    assert brute_force.gain(groups, tuple(data), score) == pytest.approx(top, abs=rounding)


@settings(max_examples=150)
@given(problems(rows=400), grow_options())
def test_bounds_change_nothing(problem, options):
    data, score = problem
    with pytest.MonkeyPatch.context() as patch:
        sort_and_bound(patch)
        bounded = dt.grow(data, score, **options)
    assert bounded == dt.grow(data, without_bounds(score), **options)
    assert bounded == dt.grow(data, 1 * score, **options)


def test_bounds_skip_most_cuts():
    X = np.random.default_rng(0).normal(size=(20_000, 5))
    data, seen = dt.from_arrays(X, X[:, 0] + X[:, 1] > 0), []

    def counted_gini(p):
        seen.append(p.shape[1])
        return dt.gini(p)

    dt.grow(data, dt.decrease(counted_gini, concave=True), max_depth=2)
    assert sum(seen) < 0.2 * 2 * 2 * X.size


@given(problems(rows=60), grow_options())
def test_compiled_and_uncompiled_kernels_give_one_tree(problem, options):
    data, score = problem
    trees = []
    for mode in "never", "always":
        with pytest.MonkeyPatch.context() as patch:
            sort_and_bound(patch)
            patch.setattr(jit._State, "mode", mode)
            patch.setattr(jit._State, "compiled", mode == "always")
            tree = dt.grow(data, score, **options)
            trees.append((tree, dt.predict(tree, data).tolist(), dt.prune.path(tree)))
    assert trees[0] == trees[1]


@given(problems(rows=150), grow_options(), st.integers(2, 5), st.booleans())
def test_threads_batches_and_chunks_change_nothing(problem, options, count, selection):
    data, score = problem
    score = dt.above_average(score, then=score) if selection else score
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threads, "WORTH_A_THREAD", 10)
        sort_and_bound(patch)
        patch.setattr(workspace, "BATCH_CELLS", 0)
        patch.setattr(workspace, "TALLY_CELLS", 0)
        patch.setattr(workspace, "WAVE_NODES", count)
        patch.setattr(workspace, "_FIRST_TREE_CELLS", 0)
        divided = dt.grow(data, score, threads=count, **options)
    assert divided == dt.grow(data, score, threads=1, **options)


@given(problems(), grow_options(), st.randoms())
def test_row_order_changes_no_partition(problem, options, random):
    data, score = problem
    shuffled = data.take(random.sample(range(len(data)), len(data)))
    assert shape(dt.grow(shuffled, score, **options)) == shape(dt.grow(data, score, **options))


@given(problems(), grow_options(missing=("learn", "fractional")))
def test_increasing_transforms_change_no_partition(problem, options):
    data, score = problem
    numeric = [column.name for column in data.schema.features if column.kind == "number"]
    warped = data.with_columns({name: np.exp(data.column(name) / 9) - 5 for name in numeric})
    one, two = dt.grow(data, score, **options), dt.grow(warped, score, **options)
    assert [part.stats for part in dt.subtrees(one)] == [part.stats for part in dt.subtrees(two)]


@given(problems(), grow_options(missing=("learn", "fractional")), st.data())
def test_a_weight_of_two_equals_a_doubled_row(problem, options, draw):
    data, score = problem
    options.update(min_leaf=0, min_split=0, max_depth=5)  # the limits count rows, not weight
    twice = draw.draw(st.lists(st.integers(0, len(data) - 1), unique=True))
    heavier = data.with_weights(data.weights * (1 + np.isin(np.arange(len(data)), twice)))
    one, two = (
        dt.grow(heavier, score, **options),
        dt.grow(data + data.take(twice), score, **options),
    )
    assert shape(one) == shape(two)
    for a, b in zip(dt.subtrees(one), dt.subtrees(two)):
        assert a.stats.sums == pytest.approx(b.stats.sums, abs=1e-9)


@given(problems(), grow_options(), st.sampled_from([1e-30, 0.3, 1e30]))
def test_rescaling_the_weights_changes_nothing(problem, options, factor):
    data, score = problem
    scaled = data.with_weights(data.weights * factor)
    assert shape(dt.grow(scaled, score, **options)) == shape(dt.grow(data, score, **options))


@given(grown_trees())
def test_childrens_statistics_add_up_to_the_parents(grown):
    tree, data = grown
    assert (tree.stats.rows, tree.stats.weight) == pytest.approx((len(data), data.weights.sum()))
    for node in dt.subtrees(tree):
        if node.children:
            parts = [(s.rows, s.weight, *s.sums) for s in (c.stats for c in node.children)]
            whole = node.stats.rows, node.stats.weight, *node.stats.sums
            assert np.sum(parts, axis=0) == pytest.approx(whole, abs=1e-8)
            assert min(part[1] for part in parts) > 0


@given(datasets(), grow_options())
def test_a_batch_keeps_its_promises(data, options):
    def watchful(s):
        assert (s.parent == s.children.sum(axis=0)).all()
        assert (s.sizes > 0).all()
        assert ((s.children == 0) | (s.children > 1e-9)).all()
        assert (s.missing >= 0).all()
        assert s.known_share == pytest.approx(s.parent.sum(0) / (s.parent + s.missing).sum(0))
        return dt.gini_gain(s)

    assert dt.grow(data, watchful, max_depth=3, **options) == dt.grow(
        data, dt.gini_gain, max_depth=3, **options
    )


@given(tables(), grow_options())
def test_inputs_are_never_altered(table, options):
    table = {name: np.array(cells) for name, cells in table.items()}
    before = copy.deepcopy(table)
    data = dt.dataset(table, target="y", weight="w")
    records = tuple(data)
    dt.predict(dt.grow(data, dt.gini_gain, **options), table)
    assert all(np.array_equal(table[name], before[name]) for name in table)
    assert tuple(data) == records


@given(grown_trees(), st.randoms())
def test_the_three_ways_to_predict_agree(grown, random):
    tree, data = grown

    def cell(column):
        known = random.choice(data).features[column.name]
        return random.choice([known, known, None, "new" if column.levels else 0.3])

    rows = [{column.name: cell(column) for column in data.schema.features} for _ in range(20)]
    singly = [dt.predict_one(tree, row) for row in rows]
    assert dt.predict(tree, rows).tolist() == singly
    assert dt.predict(copy.deepcopy(tree), rows).tolist() == singly
    if labels := dt.classes(tree):
        shares = dt.predict_proba(tree, rows)
        assert shares.sum(axis=1) == pytest.approx(1)
        assert shares[range(20), list(map(labels.index, singly))] == pytest.approx(
            shares.max(axis=1)
        )


@given(problems(), grow_options(), st.integers(1, 8))
def test_max_leaves_takes_the_best_splits_first(problem, options, most):
    data, score = problem
    options["missing"] = "learn"

    def gain(path):
        rows = tuple(dt.rows_at(full, data, path))
        node = dt.subtree_at(full, path)
        groups = [tuple(dt.rows_at(full, data, (*path, i))) for i in range(len(node.children))]
        return brute_force.gain(groups, rows, score) * node.stats.weight

    full, limited = (
        dt.grow(data, score, **options),
        dt.grow(data, score, max_leaves=most, **options),
    )
    assert len(dt.leaves(limited)) <= most
    offers, spare = [()] * bool(full.children), most - 1
    while offers and spare:
        gains = sorted(map(gain, offers))
        if len(gains) > 1 and gains[-1] - gains[-2] < 1e-9 * abs(gains[-1]) + 1e-12:
            return  # from a tie on, more than one tree is right
        offers.remove(path := max(offers, key=gain))
        node = dt.subtree_at(full, path)
        if len(node.children) - 1 <= spare:
            assert dt.subtree_at(limited, path).split == node.split
            spare -= len(node.children) - 1
            offers += [(*path, i) for i, child in enumerate(node.children) if child.children]
    assert len(dt.leaves(limited)) == most - spare


@pytest.mark.parametrize("depth", [1, 3, 6])
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("kind", ["gini", "entropy", "squared_error"])
def test_training_loss_equals_scikit_learns(kind, gaps, depth):
    random = np.random.default_rng(depth)
    X, weights = random.normal(size=(30_000, 5)).astype(np.float32).round(3), random.random(30_000)
    y = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=len(X))
    X[random.random(X.shape) < gaps] = np.nan
    if kind == "squared_error":
        peer, score, risk = DecisionTreeRegressor, dt.variance_reduction, None
    else:
        y, peer = np.digitize(y, [-2, -1, 0, 0.5, 1, 2]), DecisionTreeClassifier
        score = risk = dt.gini_gain if kind == "gini" else dt.information_gain
    theirs = (
        peer(criterion=kind, max_depth=depth, min_samples_leaf=5)
        .fit(X, y, sample_weight=weights)
        .tree_
    )
    ours = dt.grow(dt.from_arrays(X, y, weights), score, max_depth=depth, min_leaf=5)
    losses = theirs.impurity * theirs.weighted_n_node_samples / weights.sum()
    assert dt.prune.path(ours, risk=risk)[0].risk == pytest.approx(
        losses[theirs.feature < 0].sum(), rel=1e-9
    )


@pytest.mark.parametrize("classes", [2, 5])
def test_many_levels_are_ordered_by_their_means(classes):
    random = np.random.default_rng(1)
    level = random.integers(40, size=4000)
    y = np.where(level % 2, 0, random.integers(1, classes, size=4000))
    split = dt.best_split(dt.dataset({"c": level, "y": y}, categorical="c"), dt.gini_gain)
    assert {frozenset(split.left), frozenset(split.right)} == {
        frozenset(range(start, 40, 2)) for start in (0, 1)
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categories": "subset"}, "categories='subset' is not known. Use one of 'subsets'"),
        ({"missing": "drop"}, "missing='drop'.*'fractional'"),
        ({"max_depth": -1}, "max_depth must be a whole number of at least 0"),
        ({"min_leaf": 0.1}, "min_leaf must be a whole number"),
        ({"min_gain": float("nan")}, "min_gain must be a number"),
        ({"threads": 0}, "threads must be a whole number of at least 1"),
        ({"class_weight": {"z": 2}}, "class_weight names 'z', but the classes are"),
        ({"loss": [[0, 1]]}, "Give a mapping from"),
    ],
)
def test_a_bad_option_names_the_cause_and_the_fix(options, message):
    with pytest.raises(ValueError, match=message):
        dt.grow(dt.dataset({"x": [1, 2], "y": ["a", "b"]}), dt.gini_gain, **options)


def test_a_target_that_does_not_suit_the_score_is_refused():
    with pytest.raises(ValueError, match=r"continuous.*dt.variance_reduction"):
        dt.id3(dt.dataset({"x": [1, 2, 3], "y": [0.1, 0.2, 0.3]}))
    with pytest.raises(ValueError, match=r"holds labels.*dt.gini_gain"):
        dt.grow(dt.dataset({"x": [1, 2], "y": ["a", "b"]}), dt.variance_reduction)
    with pytest.raises(ValueError, match="no rows"):
        dt.id3(dt.dataset({"x": [1, 2], "y": ["a", "b"]})[:0])


def test_shared_rows_are_refused_only_where_the_copies_would_be_very_many():
    def cabins(rows, levels):
        cabin = [f"C{row % levels}" if row < 2 * levels else None for row in range(rows)]
        return dt.dataset({"cabin": cabin, "y": ["ab"[row % levels % 2] for row in range(rows)]})

    assert len(dt.id3(cabins(891, 147)).children) == 147
    with pytest.raises(ValueError, match="'cabin' among all its branches"):
        dt.id3(cabins(6000, 1000))


def test_a_fit_is_not_changed_by_one_that_used_its_workspace_or_failed_in_it():
    random = np.random.default_rng(0)
    one, other = (
        dt.from_arrays(random.integers(5, size=(rows, 3)), np.arange(rows) % 3) for rows in (40, 60)
    )
    first, calls = dt.grow(one, dt.gini_gain), iter(range(3))
    before = dt.to_json(first)
    with pytest.raises(ZeroDivisionError):
        dt.grow(other, dt.score(lambda s: dt.gini_gain(s) + 1 / (2 - next(calls))))
    dt.grow(other, dt.gini_gain)
    assert dt.to_json(dt.grow(one, dt.gini_gain)) == before == dt.to_json(first)


def test_help_on_a_score_shows_its_functions():
    shown = pydoc.render_doc(0.5 * dt.gini_gain + dt.gain_ratio, renderer=pydoc.plaintext)
    assert "Gini index" in shown and "information gain" in shown and "__eq__" not in shown

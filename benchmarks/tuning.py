"""`tune` on the reference folds, with every choice made inside the training rows."""

from functools import partial

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtree_fp as dt
from benchmarks.timing import duration, header, row, side_by_side, versus

RECIPES = {
    "`cart`": dt.cart,
    "`tune`": dt.tune,
    "`tune`, plain splits and constant leaves": partial(dt.tune, oblique=False, linear=False),
}
LEAST_PROBABILITY = 1e-4


def score_of(table):
    return dt.variance_reduction if table.y.dtype.kind == "f" else dt.gini_gain


def terms(tree):
    splits = [node.split for node in dt.subtrees(tree) if node.children]
    return [len(split.terms) if isinstance(split, dt.Oblique) else 1 for split in splits]


def held_out(data, fit, folds):
    """Accuracy or R², log-loss, mean leaves, and mean terms in a split."""
    trees, losses = [], []

    def kept(rows):
        trees.append(fit(rows))
        return trees[-1]

    has_classes = fit.keywords["score"] == dt.gini_gain
    result = dt.cross_validate(data, kept, folds=folds, metric="accuracy" if has_classes else "r2")
    for tree, fold in zip(trees, np.unique(folds)) if has_classes else ():
        rows = data.take(folds == fold)
        given = dt.predict_proba(tree, rows)[np.arange(len(rows)), rows.targets]
        losses += (-np.log(given.clip(LEAST_PROBABILITY))).tolist()
    sizes = [size for tree in trees for size in terms(tree)] or [1]
    return result.score, np.mean(losses) if losses else np.nan, result.leaves, np.mean(sizes)


def cell(score, loss, leaves, terms):
    losses = "" if np.isnan(loss) else f", log-loss {loss:.3f}"
    return f"{score:.4f}{losses}, {leaves:.1f} leaves of {terms:.1f} terms"


def means(figures):
    score, loss, leaves, terms = np.array(figures).T
    return cell(score.mean(), loss.mean(), np.exp(np.log(leaves).mean()), terms.mean())


def accuracy(setup):
    header("Data set", *RECIPES)
    groups = {}
    for name in setup.names():
        score, folds = score_of(setup.table(name)), np.asarray(setup.folds(name))
        fits = (partial(recipe, score=score) for recipe in RECIPES.values())
        figures = [held_out(setup.dataset(name), fit, folds) for fit in fits]
        groups.setdefault("accuracy" if score == dt.gini_gain else "R²", []).append(figures)
        row(name, *(cell(*own) for own in figures))
    for metric, group in groups.items():
        row(f"**Mean {metric}** of {len(group)} (geometric for leaves)", *map(means, zip(*group)))


def times(setup):
    header("Data set", "`tune`", "`GridSearchCV`, 5 folds and 20 values of `ccp_alpha`")
    ratios = []
    for name in setup.names():
        table = setup.table(name)
        X, y, score = table.X, table.y, score_of(table)
        peer = (DecisionTreeClassifier if score == dt.gini_gain else DecisionTreeRegressor)()
        alphas = np.geomspace(1e-5, 0.1, 20) * (1 if score == dt.gini_gain else y.var())
        rivals = {
            "ours": lambda X=X, y=y, score=score: dt.tune(dt.from_arrays(X, y), score, threads=1),
            "grid": partial(GridSearchCV(peer, {"ccp_alpha": alphas}, cv=5).fit, X, y),
        }
        seconds = side_by_side(rivals)
        ratios.append(seconds["grid"] / seconds["ours"])
        row(name, duration(seconds["ours"]), versus(seconds, "grid"))
    row("**Geometric mean**", "", f"{np.exp(np.log(ratios).mean()):.2f}x")


def main(setup):
    accuracy(setup)
    print()
    times(setup)

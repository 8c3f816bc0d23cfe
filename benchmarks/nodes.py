"""What nodes cost: building them one by one, visiting them all, and editing a large tree."""

from functools import partial

import dtree_fp as dt
from benchmarks.problems import synthetic, target_name
from benchmarks.processes import both_versions
from benchmarks.timing import best_time, duration, header, row, seconds_of, versus
from benchmarks.user_code import GINI, fit

EDITED = 0, 1, 0, 1


def built_node(rows):
    X, y = synthetic(rows, 10, 2)
    # Release 0.1.0 has no `greedy`.
    choose = dt.greedy(GINI) if hasattr(dt, "greedy") else partial(dt.best_split, score=GINI)

    def build():
        return dt.build(dt.from_arrays(X, y), choose)

    return best_time(build, budget=1) / sum(1 for _ in dt.subtrees(build()))


def visit(tree):
    """Read every node's split, answer and statistics."""
    pending = [tree]
    while pending:
        node = pending.pop()
        _ = node.value, node.stats.rows, node.children and node.split
        pending += node.children
    return tree


def grown_and_visited(rows, classes):
    X, y = synthetic(rows, 10, classes)
    return best_time(lambda: visit(fit(X, y)), budget=1.5)


def fit_and_edit(rows):
    """The seconds of a fit, and of an edit with the next prediction. Each edits a new tree."""
    X, y = synthetic(rows, 10, 0)

    def edit(tree):
        return dt.predict(dt.collapse_at(tree, EDITED), X[:100])

    edited = min(seconds_of(partial(edit, fit(X, y))) for _ in range(3))
    return best_time(partial(fit, X, y)), edited


def show(work, times):
    row(work, duration(times["ours"]), versus(times, "released"))


def main(setup):
    header("Work on 10 features, fully grown", "dtree_fp", "0.1.0")
    with both_versions(setup.released) as call:
        few, many = setup.size(4000), setup.size(50_000)
        show(f"`build` with `greedy` on {few:,} rows, for each node", call(built_node, few))
        for classes in 2, 0:
            work = f"Growing and visiting every node, {many:,} rows, {target_name(classes)}"
            show(work, call(grown_and_visited, many, classes))
        results = call(fit_and_edit, many)
    edits = {version: edit for version, (_, edit) in results.items()}
    show(f"An edit and the next prediction, on {2 * many - 1:,} nodes", edits)
    shares = {version: f"{edit / whole:.2g}" for version, (whole, edit) in results.items()}
    row("The same, as a share of one fit", shares["ours"], shares.get("released", ""))

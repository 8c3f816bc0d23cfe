"""Growing a tree from a table, and reporting on it."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

from dtree_fp._support.formatting import amount, counted
from dtree_fp.cli.flags import FILE_OPTIONS, ROLE_OPTIONS, given, source
from dtree_fp.cli.notes import notes_on
from dtree_fp.cli.output import SUFFIXES, check_not_input, emit, show, tell
from dtree_fp.display.png import to_png
from dtree_fp.display.text import to_text
from dtree_fp.evaluation.cross_validate import cross_validate
from dtree_fp.evaluation.folds import Fit, train_test_split
from dtree_fp.evaluation.metrics import evaluate
from dtree_fp.export.saving import WRITERS, write_bytes
from dtree_fp.recipes.c45 import c45
from dtree_fp.recipes.cart import cart
from dtree_fp.recipes.id3 import id3
from dtree_fp.recipes.tune import tune
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.files.readers import read
from dtree_fp.records.matching import match_levels
from dtree_fp.records.schema import Column
from dtree_fp.scores.classics import gini_gain, variance_reduction
from dtree_fp.tree.nodes import Tree
from dtree_fp.tree.walks import leaves

_MOST_CLASSES = 20  # whole numbers with more values than this are taken as amounts
_TITLES = {"id3": "ID3", "c45": "C4.5", "cart": "CART", "tune": "Tuned"}


def _task(target: Column, options: Namespace) -> str:
    """Whether the tree is to predict "classes" or "numbers". A guess is announced."""
    if options.task:
        return str(options.task)
    if target.kind != "whole":
        return "classes" if target.is_coded else "numbers"
    few = len(target.levels) <= _MOST_CLASSES or options.algorithm in ("id3", "c45")
    task, other = ("classes", "numbers") if few else ("numbers", "classes")
    tell(
        f"note: {target.name!r} holds whole numbers ({counted(len(target.levels), 'value')}), "
        f"taken as {task}. To predict {other}, pass --task {other}."
    )
    return task


def _class_weight(target: Column, task: str, typed: list[Any] | None) -> dict[str, Any]:
    """The option for a recipe, with each class as the table has it and not as it was typed."""
    if typed is None:
        return {}
    if task == "numbers":
        raise ValueError(f"--class-weight needs classes, but {target.name!r} is taken as numbers.")
    if typed == ["balanced"]:
        return {"class_weight": "balanced"}
    factors = {}
    for (label, factor), code in zip(typed, match_levels([label for label, _ in typed], target)):
        if code < 0:
            raise ValueError(
                f"--class-weight names {label!r}, but the classes are {target.levels[:20]}."
            )
        factors[target.levels[code]] = factor
    if not any(factors.get(label, 1) for label in target.levels):
        raise ValueError("--class-weight must leave some class a weight above 0.")
    return {"class_weight": factors}


def _recipe(data: Dataset, task: str, options: Namespace) -> tuple[str, Fit]:
    name, target = options.algorithm or ("c45" if task == "classes" else "cart"), data.schema.target
    if task == "numbers" and any(not isinstance(v, int | float) for v in target.levels):
        raise ValueError(f"{target.name!r} holds labels, not numbers. Leave out --task numbers.")
    if task == "numbers" and name in ("id3", "c45"):
        raise ValueError(
            f"{_TITLES[name]} predicts classes, but {target.name!r} is taken as numbers. "
            "Pass --algorithm cart, or --task classes."
        )
    score, prune = gini_gain if task == "classes" else variance_reduction, not options.no_prune
    recipes: dict[str, Callable[..., Tree]] = {
        "id3": id3,
        "c45": partial(c45, prune=prune),
        "cart": partial(cart, score=score, prune=prune, seed=options.seed),
        "tune": partial(
            tune,
            score=score,
            oblique=not options.no_oblique,
            linear=not options.no_linear,
            seed=options.seed,
        ),
    }
    limits = given(options, "max_depth", "max_leaves", "min_leaf")
    weights = _class_weight(target, task, options.class_weight)
    return _TITLES[name], partial(recipes[name], **limits, **weights)


def _figure(metric: str, value: float) -> str:
    return f"{value:.1%}" if metric == "accuracy" else amount(value)


def _result(metric: str, value: float) -> str:
    return f"{metric.replace('rmse', 'RMSE')} {_figure(metric, value)}"


def _evaluated(tree: Tree, data: Dataset) -> str:
    result = evaluate(tree, data)
    return f"{_result(result.metric, result.score)} ({counted(len(data), 'row')})"


def _fitted(data: Dataset, options: Namespace) -> tuple[Tree, str]:
    """The tree, and the lines that say how well it does."""
    target = data.schema.target
    task = _task(target, options)
    if task == "classes" and not target.is_coded:
        data = data.with_columns({target.name: data.targets}, categorical=target.name)
    title, fit = _recipe(data, task, options)
    train, checks = data, []
    if options.holdout is not None:
        train, test = train_test_split(data, test=options.holdout, seed=options.seed)
    tree = fit(train)
    if options.holdout is not None:
        checks.append(f"Held-out {_evaluated(tree, test)}.")
    if options.cv is not None:
        cv = cross_validate(data, fit, folds=options.cv, seed=options.seed)
        checks.append(
            f"Cross-validated {_result(cv.metric, cv.score)} ({len(cv.folds)} folds, "
            f"standard error {_figure(cv.metric, cv.standard_error)})."
        )
    size = counted(len(leaves(tree)), "leaf", "leaves")
    return tree, "\n".join([f"{title}, {size}. Training {_evaluated(tree, train)}.", *checks])


def _export(path: str, options: Namespace) -> Callable[[Tree], bytes]:
    suffix = SUFFIXES.get(options.format) or os.path.splitext(path)[1].lower()
    if suffix == ".png":
        if not path:
            raise ValueError("A PNG cannot be printed. Name its file with --output.")
        return to_png
    if suffix not in WRITERS:
        raise ValueError(
            f"The suffix of {path!r} names no format. Pass --format, or use one of "
            f"{', '.join(SUFFIXES.values())}."
        )
    write = partial(WRITERS[suffix], **given(options, "dialect") if suffix == ".sql" else {})
    return lambda tree: (write(tree).rstrip("\n") + "\n").encode()


def fit_table(options: Namespace) -> None:
    """Grow the tree that the options ask for, write its files, and print it."""
    exports = {path: _export(path, options) for path in options.output}
    for path in exports:
        check_not_input(path, options.table)
    data = read(source(options), **given(options, *ROLE_OPTIONS, *FILE_OPTIONS))
    if not data.features:
        raise ValueError(
            f"There is no column besides the target {data.schema.target.name!r} to grow a tree on."
        )
    for note in notes_on(data, options):
        tell(f"note: {note}")
    tree, report = _fitted(data, options)
    for path, export in exports.items():  # first, in case nobody reads what is printed
        write_bytes(path, export(tree))
    if options.format and not exports:
        emit(_export("", options)(tree).decode().rstrip("\n"))
        show(report, sys.stderr)
    else:
        show(f"{to_text(tree)}\n\n{report}", sys.stdout)

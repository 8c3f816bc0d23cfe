"""Oblique trees on fixed folds, beside `cart` and YDF's sparse oblique tree."""

from functools import partial
from time import process_time

import numpy as np
import ydf

import dtree_fp as dt
from benchmarks.held_out import Outcome, cross_validated, is_labelled, mean_of
from benchmarks.timing import header, row

MOST_ROWS = 20_000


def pruned_oblique(data, score):
    choose = dt.oblique(score, categories="by_mean", min_split=5)
    fit = partial(dt.build, choose=choose)
    return dt.prune.cross_validated(fit(data), data, fit)


def leaves_of(node):
    return 1 if node.is_leaf else leaves_of(node.neg_child) + leaves_of(node.pos_child)


def sparse_oblique(data, folds, has_classes):
    """YDF prunes on a tenth of the rows."""
    frame = data.to_frame().set_axis([*(f"x{j}" for j in range(len(data.features))), "y"], axis=1)
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].astype(object).map("={}".format, na_action="ignore").fillna("")
    frame["y"] = data.targets if has_classes else frame["y"].astype(float)
    task = ydf.Task.CLASSIFICATION if has_classes else ydf.Task.REGRESSION
    answers, leaves, seconds = np.empty(len(data)), [], []
    for fold in np.unique(folds):
        learner = ydf.CartLearner(label="y", task=task, split_axis="SPARSE_OBLIQUE", num_threads=1)
        began = process_time()
        model = learner.train(frame[folds != fold], verbose=0)
        seconds.append(process_time() - began)
        leaves.append(leaves_of(model.get_tree(0).root))
        predict = model.predict_class if has_classes else model.predict
        answers[folds == fold] = predict(frame[folds == fold]).astype(float)
    y = frame["y"].to_numpy()
    quality = np.mean(answers == y) if has_classes else 1 - np.mean((answers - y) ** 2) / y.var()
    return Outcome(quality, np.mean(leaves), np.median(seconds))


def main(setup):
    header("Data set", "Metric", "`cart`", "`oblique`", "YDF, sparse oblique")
    results = {"accuracy": [], "R²": []}
    for name in setup.names(lambda rows, _: rows < MOST_ROWS):
        data, folds = setup.dataset(name), setup.folds(name)
        has_classes = is_labelled(data)
        score = dt.gini_gain if has_classes else dt.variance_reduction
        found = [
            cross_validated(partial(fit, score=score), data, folds)
            for fit in (dt.cart, pruned_oblique)
        ]
        found.append(sparse_oblique(data, folds, has_classes))
        metric = "accuracy" if has_classes else "R²"
        results[metric].append(found)
        row(name, metric, *found)
    for metric, found in results.items():
        if found:
            row("**Mean**", metric, *map(mean_of, zip(*found)))

"""Why a node split as it did: the gain table, and one feature's score across its cuts."""

from collections.abc import Iterable
from typing import Any, Unpack

import attrs

from dtree_fp._engine import Ancestry, Divider, Part, all_candidates, feature_candidates
from dtree_fp._support.frozen_mapping import OverEntries
from dtree_fp._support.tabular import Tabular
from dtree_fp.builders.class_costs import weighted
from dtree_fp.builders.options import GrowOptions, rules_from
from dtree_fp.display.conditions import describe, split_conditions
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.tables import no_such_column
from dtree_fp.records.targets import labelled_rows
from dtree_fp.scores.selection import Candidate, Criterion
from dtree_fp.tree.edits import trail
from dtree_fp.tree.nodes import Tree
from dtree_fp.tree.splits import Multiway, PlainSplit


def _summary(split: PlainSplit) -> str:
    if isinstance(split, Multiway):
        return f"{split.branches} branches"
    return describe(split_conditions(split)[0])


@attrs.frozen(repr=False, eq=False)
class FeatureScores(Tabular, OverEntries[str, Candidate]):
    """Each feature's best `Candidate`, in column order."""

    _entries: dict[str, Candidate]

    def columns(self) -> dict[str, list[Any]]:
        return {
            "feature": list(self),
            "score": [candidate.score for candidate in self.values()],
            "split": [_summary(candidate.split) for candidate in self.values()],
            "cuts": [candidate.cuts for candidate in self.values()],
        }


@attrs.frozen(repr=False)
class CutScores(Tabular):
    """A feature's `splits` in order, their `scores`, and the branch each gives `missing` rows."""

    splits: tuple[PlainSplit, ...]
    scores: tuple[float, ...]
    missing: tuple[int | None, ...]

    def columns(self) -> dict[str, list[Any]]:
        at = [getattr(split, "at", None) for split in self.splits]
        table = {"at": at} if None not in at else {"split": list(map(_summary, self.splits))}
        learnt = {"missing": list(self.missing)} if set(self.missing) - {None} else {}
        return {**table, **learnt, "score": list(self.scores)}


def _as_rows(data: Any, tree: Tree | None) -> Dataset:
    """With a tree, any rows that `evaluate` takes."""
    return (
        labelled_rows(tree.schema, data) if tree is not None and tree.schema else as_dataset(data)
    )


def rows_at(tree: Tree, data: Any, path: Iterable[int]) -> Dataset:
    """The rows that reach the subtree at `path`, a tuple of child indices.

    >>> len(dt.rows_at(dt.id3(melons), melons, (0, 1)))
    3
    """
    data = _as_rows(data, tree)
    divider, part = Divider(data), Part.whole(data)
    for node, child in trail(tree, path)[0]:
        part = divider.divide(node.split, node.missing, part)[0][child]
    return part.of(data)


def _node(
    data: Any, tree: Tree | None, path: Iterable[int], options: GrowOptions
) -> tuple[Dataset, Ancestry]:
    """The rows and the place of the node that is asked about."""
    rows, path = weighted(_as_rows(data, tree), options.get("class_weight")), tuple(path)
    if tree is None:
        if path:
            raise ValueError("A path needs the tree that it leads through. Pass tree= as well.")
        return rows, Ancestry()
    used = frozenset(name for node, _ in trail(tree, path)[0] for name in node.split.features)
    return rows_at(tree, rows, path), Ancestry(path, used)


def score_features(
    data: Any,
    score: Criterion,
    *,
    tree: Tree | None = None,
    path: Iterable[int] = (),
    **options: Unpack[GrowOptions],
) -> FeatureScores:
    """Each feature's best candidate, with `.score` and `.split`: the textbook's gain table.

    `tree=` and `path=` ask about an inner node; other options are `grow`'s. A feature with no
    admissible split is left out, and so is every feature of a pure node.

    >>> dt.score_features(melons, dt.information_gain, categories="multiway")
    feature     score  split       cuts
    色泽       0.1081  3 branches     1
    根蒂       0.1427  3 branches     1
    敲声       0.1408  3 branches     1
    纹理       0.3806  3 branches     1
    脐部       0.2892  3 branches     1
    触感     0.006046  2 branches     1
    """
    rules = rules_from("score_features", score, options, GrowOptions)
    rows, ancestry = _node(data, tree, path, options)
    found = feature_candidates(rows, rules, ancestry)
    return FeatureScores({candidate.split.feature: candidate for candidate in found})


def score_cuts(
    data: Any,
    score: Criterion,
    feature: str,
    *,
    tree: Tree | None = None,
    path: Iterable[int] = (),
    **options: Unpack[GrowOptions],
) -> CutScores:
    """The score of every admissible split on one feature. Options are those of `score_features`.

    >>> dt.score_cuts(penguins, dt.gini_gain, "year")
        at      score
    2007.5   0.00202
    2008.5  6.245e-05
    """
    names = [column.name for column in _as_rows(data, tree).schema.features]
    if feature not in names:
        raise no_such_column(feature, names, "among the features")
    rules = rules_from("score_cuts", score, options, GrowOptions)
    rows, ancestry = _node(data, tree, path, options)
    splits, scores, learnt = all_candidates(rows, rules, ancestry, names.index(feature))
    missing = tuple(None if branch < 0 else branch for branch in learnt.tolist())
    return CutScores(tuple(splits), tuple(scores.tolist()), missing)

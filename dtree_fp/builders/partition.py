"""The rows of each branch of a split, and where those go that it has no answer for."""

from collections.abc import Sequence

import numpy as np

from dtree_fp._engine import MISSING_POLICIES, Divider, Part, Terms
from dtree_fp._support import Array, check_choice
from dtree_fp.builders.choosers import Choice, greedy
from dtree_fp.builders.options import MissingPolicy
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record
from dtree_fp.records.schema import MISSING, Column, Schema
from dtree_fp.scores.classics import gini_gain
from dtree_fp.scores.score import veto
from dtree_fp.scores.statistic import Statistic, class_weights, moments
from dtree_fp.tree.protocols import Split, check_split
from dtree_fp.tree.splits import Missing, Surrogates, answers_unseen, is_plain, missing_branch


def statistic_for(target: Column) -> Statistic | None:
    """Classes for labels and two values, means for fractions, and for whole numbers no guess."""
    if target.kind == "whole" and len(target.levels) > 1:
        return None
    return class_weights if target.is_coded else moments


def _learnt_side(terms: Terms, part: Part, branch: Array, branches: int) -> int:
    """The branch in which the missing rows leave the least Gini impurity or squared error."""
    placed = branch >= MISSING
    group, rows, weight = branch[placed] + 1, part.row[placed], part.weight[placed]
    weight, classes = weight / weight.max(), terms.layout.classes
    if len(terms.labels):
        cells = np.bincount(
            group.astype(np.int64) * classes + terms.labels[rows], weight, (branches + 1) * classes
        )
        sums = cells.reshape(-1, classes)
    else:
        values = terms.table[: classes or None, rows]
        deviations = values - values[:, :1]
        sums = np.array([np.bincount(group, own * weight, branches + 1) for own in deviations]).T
    sizes = np.bincount(group, weight, branches + 1)
    gaps, known = sums[0], sums[1:]
    with np.errstate(all="ignore"):
        apart = np.nan_to_num((known**2).sum(axis=1) / sizes[1:])
        joined = ((known + gaps) ** 2).sum(axis=1) / (sizes[1:] + sizes[0])
    gain = joined - apart
    if np.count_nonzero(sizes[1:]) > 1:  # they alone should not speak for a branch
        gain[sizes[1:] == 0] = -np.inf
    # As in `grow`, a tie goes to the later branch.
    return int(np.flatnonzero(gain >= gain.max() - 1e-12 * joined.max())[-1])


def _surrogates(rows: Dataset, split: Split, branch: Array) -> Missing:
    """Those that `grow` would find, if one more feature held each row's branch."""
    others = [
        (c, v) for c, v in zip(rows.schema.features, rows.features) if c.name not in split.features
    ]
    marker = split.features[0]
    columns = (Column(marker, "ordered", (0, 1)), *(column for column, _ in others))
    codes = branch.astype(np.int32)
    marked = Dataset.from_columns(
        Schema(columns, Column("branch", "category", (0, 1))),
        [codes, *(values for _, values in others)],
        np.maximum(codes, 0),
        rows.weights,
    )
    only_marker = veto(gini_gain, when=lambda splits: splits.feature != marker)
    choice = greedy(only_marker, missing="surrogate")(marked)
    return choice.missing if choice and isinstance(choice.missing, Surrogates) else None


def divided(
    divider: Divider, part: Part, split: Split, missing: Missing | str, terms: Terms | None
) -> tuple[list[Part], Missing]:
    """Each child's rows and the node's route for missing rows. `missing` may name a policy."""
    if not is_plain(split):
        check_split(split)
    if isinstance(missing, str):
        check_choice("missing", missing, MISSING_POLICIES)
        branch = divider.branches(split, part.row)
        has_two_sides = split.branches == 2 and not answers_unseen(split)
        if missing == "surrogate" and has_two_sides and part.weight.any():
            missing = _surrogates(part.of(divider.data), split, branch) or missing
        elif (
            missing == "learn"
            and terms
            and missing_branch(split) is None
            and part.weight[branch == MISSING].any()
        ):
            missing = _learnt_side(terms, part, branch, split.branches)
    return divider.divide(split, missing, part)


def partition(
    data: Sequence[Record], split: Split | Choice, *, missing: Missing | MissingPolicy = None
) -> tuple[Dataset, ...]:
    """The rows of each branch.

    `missing` is a node's `missing`, or the name of a policy. Left out, it is that of a `Choice`,
    or else "learn": the side that suits the target best, or for a target of whole numbers, the
    heaviest. Rows with a category that a multiway split does not list are in no part.

    >>> [len(part) for part in dt.partition(melons, dt.Multiway("触感", ["硬滑", "软粘"]))]
    [12, 5]
    """
    rows, choice = (
        as_dataset(data),
        split if isinstance(split, Choice) else Choice(split),
    )
    route = next((given for given in (missing, choice.missing) if given is not None), "learn")
    statistic = statistic_for(rows.schema.target) if route == "learn" else None
    terms = Terms.of(statistic, rows) if statistic else None
    parts, _ = divided(Divider(rows), Part.whole(rows), choice.split, route, terms)
    return tuple(part.of(rows) for part in parts)

"""Trees from a Dask DataFrame. Rows stay where they lie; only sums travel."""

from collections.abc import Callable
from functools import partial
from typing import Any, Unpack

import attrs
import numpy as np
from toolz import partition_all

from dtree_fp import prediction
from dtree_fp._engine import RemoteGrowth, column_summaries, flat_of, grown_tree, partitions
from dtree_fp._support import Array, check_whole, import_extra
from dtree_fp.builders.class_costs import loss_matrix, weighted
from dtree_fp.builders.options import GrowOptions, check_names, rules_from
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import Schema
from dtree_fp.records.sources import Roles, assign_roles
from dtree_fp.scores.selection import Criterion
from dtree_fp.scores.statistic import Layout, class_count
from dtree_fp.tree.nodes import Tree, check_tree

__all__ = ["grow", "predict"]

dask = import_extra("dask", "dask")
dataframe = import_extra("dask.dataframe", "dask")

_FAN_IN = 4


def _task(function: Callable[..., Any], *fixed: Any, **named: Any) -> Any:
    # Bound by partial, arguments are opaque to Dask, which would otherwise rebuild each tuple.
    return dask.delayed(partial(function, *fixed, **named), pure=False)


def _reduced(parts: list[Any], merge: Any) -> Any:
    """Merge in a tree, always in the parts' order, so that scheduling changes no result."""
    while len(parts) > 1:
        parts = [merge(list(group)) for group in partition_all(_FAN_IN, parts)]
    return parts[0].compute()


def _checked(frame: Any) -> Any:
    if not isinstance(frame, dataframe.DataFrame):
        raise TypeError(
            f"A Dask DataFrame is needed, not a {type(frame).__name__}. "
            "For a table in memory, use dt.grow and dt.predict."
        )
    return frame


def _summary(frames: list[Any], roles: Roles, max_bins: int) -> column_summaries.TableSummary:
    summarise = _task(column_summaries.summarise_partition, roles=roles, max_bins=max_bins)
    merge = _task(column_summaries.merge_summaries, max_bins=max_bins)
    summary: column_summaries.TableSummary | None = _reduced(list(map(summarise, frames)), merge)
    if summary is None or not summary.rows:
        raise ValueError(
            "The frame has no rows, or all counts are zero. A tree needs at least one."
        )
    return summary


def _one_row_a_class(schema: Schema, totals: dict[Any, float]) -> Dataset:
    """Rows that stand for the whole frame, as far as class weights and a loss can tell."""
    weights = np.array([totals[label] for label in schema.classes])
    codes = np.arange(len(weights), dtype=np.int32)
    classes = Dataset.from_columns(Schema((), schema.target), (), codes, weights)
    class_count(classes)  # which refuses a continuous target
    return classes


def _layout(part: partitions.BinnedPart | None) -> Layout | None:
    return part.terms.layout if part else None


def _sum_partition(request: partitions.Request, part: partitions.BinnedPart) -> partitions.BinSums:
    return partitions.sum_partition(part, request)


def grow(
    frame: Any,
    score: Criterion,
    *,
    target: Any = None,
    max_bins: int = 255,
    ignore: Any = (),
    categorical: Any = (),
    weight: str | None = None,
    counts: str | None = None,
    extra: Any = (),
    **options: Unpack[GrowOptions],
) -> Tree:
    """`dt.grow` on quantile bins of a Dask DataFrame, with one pass over the rows for each level.

    Columns get their roles as in `dt.dataset`, and other options are `dt.grow`'s. It runs on the
    current Dask scheduler or client. Where a bin holds every value, the tree is `dt.grow`'s.

    >>> import dask.dataframe as dd
    >>> import dtree_fp.dask
    >>> frame = dd.read_csv("data/penguins.csv")
    >>> dt.to_dict(dtree_fp.dask.grow(frame, dt.gini_gain, target="species", max_depth=1))
    {'flipper_length_mm': {'<= 206.5': 'Adelie', '> 206.5': 'Gentoo'}}
    """
    check_names(
        "dtree_fp.dask.grow", options, [*(grow.__kwdefaults__ or ()), *GrowOptions.__annotations__]
    )
    rules = rules_from("dtree_fp.dask.grow", score, options, GrowOptions)
    class_weight, loss = options.get("class_weight"), options.get("loss")
    check_whole("max_bins", max_bins, 2)
    if rules.missing == "surrogate":
        raise ValueError(
            "missing='surrogate' needs pairs of features, which sums by bin do not keep. "
            "Use missing='learn' or missing='fractional'."
        )
    for option, given in ("weight", weight), ("counts", counts):
        if not isinstance(given, str | int | None):
            raise TypeError(f"{option} must name a column of the frame. Add it as a column.")
    statistic, by_name = rules.score.statistic, {str(c): c for c in _checked(frame).columns}
    labelled = statistic.predicts_classes
    if not labelled and (class_weight is not None or loss is not None):
        raise ValueError("class_weight and loss need a score for classes, such as dt.gini_gain.")
    roles = assign_roles(tuple(by_name), target, ignore, categorical, weight, extra, counts)
    needed = {*roles.features, roles.target, roles.weight, roles.counts, *roles.extra}
    frames = frame[[column for name, column in by_name.items() if name in needed]].to_delayed()

    found = _summary(frames, roles, max_bins)
    bins = [feature.bins.at_most(max_bins) for feature in found.features]
    features = tuple(own.describe(feature.column) for feature, own in zip(found.features, bins))
    extras = tuple(summary.column for summary in found.extras)
    schema = Schema(features, column_summaries.final_target(found.target), extras)
    factors, matrix = None, None
    if labelled:
        classes = weighted(_one_row_a_class(schema, found.class_totals), class_weight)
        schema = attrs.evolve(schema, class_weight=classes.schema.class_weight)
        factors = None if schema.class_weight is None else np.array(schema.class_weight)
        matrix = loss_matrix(classes, loss, statistic)

    encode = _task(
        column_summaries.encode_partition,
        roles=roles,
        schema=schema,
        bins=bins,
        factors=factors,
        statistic=statistic,
    )
    parts = dask.persist(*map(encode, frames))
    layouts = dask.compute(*map(_task(_layout), parts))
    parts = [part for part, layout in zip(parts, layouts) if layout]
    if not parts:
        raise ValueError("Every row has weight 0. Give at least one row a positive weight.")
    if len(distinct := set(filter(None, layouts))) > 1:
        raise ValueError(
            "The statistic's terms differ in shape between partitions. Give each a fixed width."
        )

    def fetch(request: partitions.Request) -> partitions.BinSums:
        merge = _task(partitions.merged, centred=statistic.centred)
        return _reduced(list(map(_task(_sum_partition, request), parts)), merge)  # type: ignore[no-any-return]

    tops: list[Array] = [
        np.arange(len(c.levels)) if c.is_coded else own.tops for c, own in zip(features, bins)
    ]
    return grown_tree(RemoteGrowth(schema, tops, distinct.pop(), rules, fetch).flat(matrix))


def _predicted(tree: Tree, frame: Any) -> Any:
    pandas = import_extra("pandas", "dask")
    answers, name = prediction.predict(tree, frame), flat_of(tree).schema.target.name
    if answers.ndim == 2:
        return pandas.DataFrame(answers, frame.index)
    return pandas.Series(answers, frame.index, answers.dtype, name)


def predict(tree: Tree, frame: Any) -> Any:
    """The tree's answers as a lazy Dask Series, with the frame's index and partitions.

    >>> import dask.dataframe as dd
    >>> import dtree_fp.dask
    >>> dtree_fp.dask.predict(dt.id3(melons), dd.read_csv("data/watermelon.csv")).compute()[8]
    '否'
    """
    each = partial(_predicted, check_tree(tree))
    # Dask's own empty frame has a placeholder among any categories that are not yet known.
    no_rows = _checked(frame)._meta.astype(object)
    return frame.map_partitions(each, meta=each(no_rows))

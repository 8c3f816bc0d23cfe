"""Trees from a Dask DataFrame. Rows stay where they lie; only sums travel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import attrs
import numpy as np
from toolz import partition_all

from dtree_fp import prediction
from dtree_fp._engine import BinnedGrowth, Rules, Workers, flat_of, grown_tree, surveys, tallies
from dtree_fp._support import Array, check_whole, import_extra
from dtree_fp.builders.class_costs import ClassWeight, LossLike, loss_matrix, weighted
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.schema import Schema
from dtree_fp.records.sources import assign_roles, dataset
from dtree_fp.scores.selection import Criterion
from dtree_fp.scores.statistic import Layout, class_count
from dtree_fp.tree.nodes import Tree, check_tree

__all__ = ["grow", "predict"]

dask = import_extra("dask", "dask")
dataframe = import_extra("dask.dataframe", "dask")

_FAN_IN = 4
_OPTIONS = tuple(attrs.fields_dict(Rules))[1:]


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


def _classes(found: surveys.Survey, declared: bool) -> Dataset:
    """One row for each class, with its total weight, in the kind that all the rows would have."""
    target = found.schema.target
    labels = dataset({target.name: list(target.levels)}, categorical=[target.name] * declared)
    class_count(labels)
    return labels.with_weights([found.class_totals[label] for label in target.levels])


def _layout(part: tallies.BinnedPart | None) -> Layout | None:
    return part.terms.layout if part else None


def _tally(request: tallies.Request, part: tallies.BinnedPart) -> tallies.Tally:
    return tallies.tally(part, request)


def grow(
    frame: Any,
    score: Criterion,
    *,
    target: Any = None,
    max_bins: int = 255,
    ignore: Any = (),
    categorical: Any = (),
    weight: str | None = None,
    extra: Any = (),
    class_weight: ClassWeight = None,
    loss: LossLike = None,
    threads: int | None = None,
    **options: Any,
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
    if unknown := sorted(options.keys() - set(_OPTIONS)):
        raise TypeError(f"grow has no option {unknown[0]!r}. It passes on {', '.join(_OPTIONS)}.")
    rules = Rules(score, **options)
    check_whole("max_bins", max_bins, 2)
    if rules.missing == "surrogate":
        raise ValueError(
            "missing='surrogate' needs pairs of features, which tallies do not keep. "
            "Use missing='learn' or missing='fractional'."
        )
    if weight is not None and not isinstance(weight, str | int):
        raise TypeError("weight must name a column of the frame. Add the weights as a column.")
    statistic, by_name = rules.score.statistic, {str(c): c for c in _checked(frame).columns}
    labelled = statistic.predicts_classes
    if not labelled and (class_weight is not None or loss is not None):
        raise ValueError("class_weight and loss need a score for classes, such as dt.gini_gain.")
    roles = assign_roles(tuple(by_name), target, ignore, categorical, weight, extra)
    needed = {*roles.features, roles.target, roles.weight, *roles.extra}
    frames = frame[[column for name, column in by_name.items() if name in needed]].to_delayed()

    survey = _task(surveys.survey, roles=roles, labelled=labelled, max_bins=max_bins)
    found = _reduced(list(map(survey, frames)), _task(surveys.merged, max_bins=max_bins))
    if found is None:
        raise ValueError("The frame has no rows. A tree needs at least one.")
    bins = [own.at_most(max_bins) for own in found.bins]
    features = tuple(own.describe(c) for c, own in zip(found.schema.features, bins))
    schema, factors, matrix = attrs.evolve(found.schema, features=features), None, None
    if labelled:
        declared = (
            roles.target in roles.categorical or frame.dtypes[by_name[roles.target]] == "category"
        )
        classes = _classes(found, declared)
        schema = Schema(features, classes.schema.target, schema.extra)
        factors = weighted(classes, class_weight).weights / np.where(
            classes.weights, classes.weights, 1
        )
        matrix = loss_matrix(classes, loss, statistic)

    encode = _task(
        surveys.encoded, roles=roles, schema=schema, bins=bins, factors=factors, statistic=statistic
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

    def fetch(request: tallies.Request) -> tallies.Tally:
        merge = _task(tallies.merged, centred=statistic.centred)
        return _reduced(list(map(_task(_tally, request), parts)), merge)  # type: ignore[no-any-return]

    tops: list[Array] = [
        np.arange(len(c.levels)) if c.is_coded else own.tops for c, own in zip(features, bins)
    ]
    with Workers(threads) as workers, np.errstate(all="ignore"):
        return grown_tree(
            BinnedGrowth(schema, tops, distinct.pop(), rules, workers, matrix, fetch).flat()
        )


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
    return _checked(frame).map_partitions(each, meta=each(frame._meta))

"""Fewer distinct values, for fewer cuts."""

from collections.abc import Sequence

import attrs
import numpy as np

from dtree_fp._engine import Bins
from dtree_fp._support import check_whole
from dtree_fp.records.dataset import Dataset, as_dataset
from dtree_fp.records.record import Record


def binned(data: Sequence[Record], max_bins: int = 255) -> Dataset:
    """The rows, with each number or date replaced by the largest in its quantile bin.

    Trees grown on the result have thresholds in the original units, in the gaps between bins, so
    they send the original rows just where they send the binned ones.

    >>> coarse = dt.binned(penguins, max_bins=4)
    >>> np.unique(coarse.column("body_mass_g"))
    array([3550., 4050., 4750., 6300.,   nan])
    >>> dt.best_split(coarse.select("body_mass_g"), dt.gini_gain)
    Threshold(feature='body_mass_g', at=4062.5)
    """
    check_whole("max_bins", max_bins, 2)
    data = as_dataset(data)
    columns, features = list(data.schema.features), list(data.features)
    for f, (column, values) in enumerate(zip(columns, features)):
        if not column.is_coded:
            bins = Bins.of(values).at_most(max_bins)
            columns[f] = bins.describe(column)
            features[f] = np.append(bins.tops, np.nan)[bins.codes(values)]
    schema = attrs.evolve(data.schema, features=tuple(columns))
    return Dataset.from_columns(
        schema, features, data.targets, data.weights, data.extras, data.shares
    )

"""The targets of new rows, read against a tree's classes."""

from collections.abc import Hashable

import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.matching import match_levels
from dtree_fp.records.schema import Schema


def true_classes(schema: Schema, data: Dataset) -> Array:
    """Each row's class as an index into a tree's classes; negative where the tree lacks it."""
    if not data.schema.target.is_coded:
        raise ValueError(
            f"The tree predicts classes, but the target {data.schema.target.name!r} is continuous. "
            "Pass the target that the tree was grown for. In a tree written by hand, numbers are "
            "floats: Leaf(10.0), not Leaf(10)."
        )
    return np.array(match_levels(data.schema.classes, schema.target))[data.targets]


def with_new_classes(schema: Schema, data: Dataset) -> tuple[tuple[Hashable, ...], Array]:
    """A tree's classes and then those that only the rows have; and each row's among them."""
    truth = true_classes(schema, data)
    new, place = np.unique(data.targets[truth < 0], return_inverse=True)
    truth[truth < 0] = len(schema.classes) + place
    return (*schema.classes, *(data.schema.classes[code] for code in new)), truth

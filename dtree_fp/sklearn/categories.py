"""The categorical splits that scikit-learn's trees have from version 1.10 on."""

from typing import Any, NamedTuple

import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.cells import cells_of
from dtree_fp.records.kinds import encode_feature
from dtree_fp.records.schema import MISSING, Column
from dtree_fp.tree.splits import Subset

# The values of `tree_.split_kind`.
_LEAF, _NUMERIC, _BITSET, _HASHED = -1, 0, 1, 2


class EncodedFeature(NamedTuple):
    """A categorical feature, and the level (or MISSING) for each of scikit-learn's codes."""

    column: Column
    level_of_code: Array


def encoded_features(model: Any, names: tuple[str, ...]) -> dict[int, EncodedFeature]:
    """The model's categorical features, by position."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    positions = np.flatnonzero(model.is_categorical_).tolist()
    encoder = model._categorical_encoder
    if encoder is None:
        raise ValueError(
            f"This tree has only codes for the categories of {names[positions[0]]!r}, because its "
            "ensemble keeps the categories themselves. Fit a single tree, or encode the "
            "categorical features before you fit the ensemble."
        )
    found = {}
    for position, categories in zip(positions, encoder.categories_):
        name, count = names[position], model.tree_._n_categories[position]
        column, levels = encode_feature(name, cells_of(categories, name), categorical=True)
        found[position] = EncodedFeature(column, levels[:count])  # a last NaN has no code
    return found


def _scrambled(words: Array) -> Array:
    """The "lowbias32" hash, with which an extra tree deals categories to its two sides."""
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B):
        words = (words ^ (words >> shift)) * np.uint32(factor)
    return np.asarray(words ^ (words >> 16))


def _goes_left(kind: int, words: Array, codes: Array) -> Array:
    if kind == _BITSET:
        return np.asarray((words[codes // 32] >> (codes % 32)) & 1, bool)
    return np.asarray(_scrambled(words[0] ^ codes) & 1, bool)


def _check_kinds(kinds: Array) -> None:
    if unknown := set(kinds.tolist()) - {_LEAF, _NUMERIC, _BITSET, _HASHED}:
        raise ValueError(
            f"This tree has splits of split_kind {min(unknown)}, which from_sklearn cannot "
            "translate. It knows those of scikit-learn 1.6 to 1.10."
        )


def subset_splits(source: Any, features: dict[int, EncodedFeature]) -> dict[int, Subset]:
    """The split of each categorical node of a `tree_`, over the categories that can reach it."""
    if not hasattr(source, "split_kind"):
        return {}
    _check_kinds(source.split_kind)
    if not features:
        return {}
    every = {at: np.arange(len(f.level_of_code), dtype=np.uint32) for at, f in features.items()}
    pending, splits = [(0, every)], {}
    while pending:
        node, reaching = pending.pop()
        kind, position = source.split_kind[node], int(source.feature[node])
        if kind == _LEAF:
            continue
        to_left = to_right = reaching
        if kind != _NUMERIC:
            codes = reaching[position]
            left = _goes_left(kind, source._left_cat_bitset[node], codes)
            gaps_left = bool(source.missing_go_to_left[node])
            splits[node] = _subset(features[position], codes, left, gaps_left)
            to_left = reaching | {position: codes[left]}
            to_right = reaching | {position: codes[~left]}
        pending.append((int(source.children_left[node]), to_left))
        pending.append((int(source.children_right[node]), to_right))
    return splits


def _subset(feature: EncodedFeature, codes: Array, left: Array, gaps_left: bool) -> Subset:
    column, levels = feature.column, feature.level_of_code[codes]
    known = levels != MISSING
    if (left[~known] != gaps_left).any():
        raise ValueError(
            f"scikit-learn took None in {column.name!r} (or a null, or NaT) for a category, and "
            "sends it another way than NaN and unseen categories. A Tree cannot tell these apart. "
            "Fill the gaps with NaN or with a label of their own, and fit again."
        )
    return Subset(
        column.name,
        [column.levels[level] for level in levels[known & left]],
        [column.levels[level] for level in levels[known & ~left]],
    )

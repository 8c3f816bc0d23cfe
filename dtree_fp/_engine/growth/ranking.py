"""Turning each feature's values into ranks: codes where they are few, sorted entries where many.

Equal values share a rank, a category's rank is its code, and missing values come last. An entry is
`rank << 32 | row`. Small whole numbers need no sort at all.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple, cast

import numpy as np

from dtree_fp._engine.runtime.jit import expect, helper, int64, kernel, unsigned
from dtree_fp._engine.runtime.threads import Workers
from dtree_fp._engine.state import MISSING_RANK, POSITION, Feature, RankedTable
from dtree_fp._support import Array, read_only
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.precision import as_written
from dtree_fp.records.schema import Column

TALLY_CELLS = 32_000
MOST_COUNTED = 2047  # ranks
_MOST_COUNTED_CELLS = 1 << 17  # ranks times sums
_BLOCK_CELLS = 60_000  # of the columns that are ranked together
_WHOLE_LIMIT = 2**30
_int32 = cast(Callable[[Any], int], np.int32)
_LARGEST = 0x7FFFFFFFFFFFFFFF
_FLOAT32, _DTYPE = np.dtype(np.float32), attrgetter("dtype")
_NUMBER = -1  # in place of a count of levels


class Ranking(NamedTuple):
    table: RankedTable
    most_levels: int  # of any categorical feature
    values: Array | None  # [feature, row], if that was one block, of values as cuts must see them
    most_codes: int  # of any counted feature
    bins: int  # 0 if they make several bands
    sorted_features: int
    has_gaps: bool


class FeatureKinds(NamedTuple):
    """What a fit asks of all its columns."""

    levels: Array  # [(count of levels, is categorical), feature]
    most_levels: int
    has_floors: bool


@lru_cache(maxsize=4)
def kinds_of(columns: tuple[Column, ...]) -> FeatureKinds:
    counts = [len(column.levels) if column.is_coded else _NUMBER for column in columns]
    categorical = [column.kind == "category" for column in columns]
    return FeatureKinds(
        np.array([counts, categorical], np.int64),
        max(compress(counts, categorical), default=0),
        any(column.floors for column in columns),
    )


@helper
def _whole_range(values: Array, most: int) -> tuple[float, int]:
    """The least value and the span of a column of whole numbers; a span above `most` otherwise."""
    low, high = _int32(_WHOLE_LIMIT), _int32(-_WHOLE_LIMIT)
    for first in range(0, len(values), 256):
        is_whole = True
        # Without branches, and in integers, the processor takes eight at a time.
        for row in range(unsigned(first), unsigned(min(first + 256, len(values)))):
            value = values[row]
            is_small = abs(value) < _WHOLE_LIMIT
            whole = _int32(value if is_small else 0.0)
            low = min(low, whole if is_small else _int32(_WHOLE_LIMIT))
            high = max(high, whole if is_small else _int32(-_WHOLE_LIMIT))
            is_whole &= (whole == value) | (value != value)
        if not is_whole or int64(high) - int64(low) >= most:
            return 0.0, most + 1
    return (float(low), int64(high) - int64(low) + 1) if low <= high else (0.0, 0)


@kernel
def _code_or_pack(
    table: RankedTable, values: Array, bits: Array, levels: Array, first: int, mask: int
) -> int:
    """Code the columns of small whole numbers. Returns how many others now have keys to sort.

    Keys sort as the values do, with the row in place of their last bits.
    """
    most, packed, codes = table.examples.shape[1] - 1, 0, table.bins
    for column in range(len(values)):
        feature, own = first + column, values[column]
        record, examples = table.features[feature], table.examples[feature]
        record.categorical, record.sorted_at = levels[1, feature] > 0, -1
        low, record.ranks = 0.0, levels[0, feature]
        if levels[0, feature] == _NUMBER:
            low, record.ranks = _whole_range(own, most)
        ranks, has_gaps = record.ranks, False
        if ranks <= most:
            for row in range(len(own)):
                is_known = own[row] >= low
                code = int64(own[row] - low) if is_known else ranks
                codes[row, unsigned(feature)], examples[unsigned(code)] = code, row
                has_gaps |= not is_known
            record.has_gaps = has_gaps
            continue
        record.sorted_at = first + packed
        keys, raw = table.entries[first + packed], bits[column]
        least = -math.inf if levels[0, feature] == _NUMBER else 0.0
        for row in range(len(own)):
            key = raw[row] if raw[row] >= 0 else -(raw[row] & _LARGEST)  # and -0.0 is 0.0
            keys[row] = (key if own[row] >= least else _LARGEST) & ~mask | row
        packed += 1
    return packed


@helper
def _mend_order(keys: Array, values: Array, known: int, mask: int) -> bool:
    """Put right what the lost bits decided, unless that is too much."""
    moves = 0
    for i in range(1, known):
        key, j = keys[i], i
        while j and keys[j - 1] | mask == key | mask:
            if values[keys[j - 1] & mask] <= values[key & mask]:
                break
            keys[j], keys[j - 1] = keys[j - 1], key
            j -= 1
            moves += 1
        if moves > 4 * len(values):
            return False
    return True


@kernel
def _rank_sorted(
    table: RankedTable, values: Array, levels: Array, first: int, begin: int, mask: int
) -> int:
    """Turn sorted keys into entries, or codes. Returns the first column that it could not."""
    count = values.shape[1]
    for column in range(begin, len(values)):
        feature, own, record = first + column, values[column], table.features[first + column]
        if record.sorted_at < 0:
            continue
        keys, known = table.entries[record.sorted_at], count
        while known and keys[known - 1] | mask == _LARGEST:
            known -= 1
        if not _mend_order(keys, own, known, mask):
            return column
        rank, before, is_coded = -1, ~keys[0], levels[0, feature] != _NUMBER
        for i in range(known):
            key = keys[i]
            if is_coded:
                rank = int(own[key & mask])
            elif key | mask != before | mask or own[key & mask] != own[before & mask]:
                rank += 1
            keys[i], before = rank << 32 | key & mask, key
        for i in range(known, count):
            keys[i] = MISSING_RANK << 32 | keys[i] & mask
        record.has_gaps = known < count
        record.ranks = levels[0, feature] if is_coded else rank + 1
        if record.ranks < table.examples.shape[1]:
            record.sorted_at = -1
            for i in range(count):
                code, row = min(keys[i] >> 32, record.ranks), keys[i] & POSITION
                table.bins[row, feature], table.examples[feature, code] = code, row
    return len(values)


@kernel
def _number_bins(table: RankedTable, band: int, shifts: Array) -> tuple[int, int, int, bool]:
    """Number the codes of the counted features one after another, in bands that a tally can hold.

    Returns the last four fields of a `Ranking`.
    """
    features, bins = table.features, table.bins
    most_codes = sorted_features = 0
    end, bands, has_gaps = 1, 1, False
    for f in range(len(features)):
        codes = 0 if features[f].sorted_at >= 0 else features[f].ranks + 1
        if codes and end > 1 and end + codes > band + 1:
            end, bands = 1, bands + 1
        features[f].first_bin = end
        shifts[0, f], shifts[1, f] = codes > 0, end * (codes > 0)
        end, most_codes = end + codes, max(most_codes, codes)
        sorted_features += codes == 0
        has_gaps |= features[f].has_gaps
    is_counted, first_bin = shifts[0], shifts[1]
    for row in range(len(bins) if most_codes else 0):
        own = bins[row]
        for f in range(len(own)):
            own[f] = own[f] * is_counted[f] + first_bin[f]
    return most_codes, end * (bands == 1), sorted_features, has_gaps


def band_bins(width: int) -> int:
    """How many bins are counted together, unless one feature has more."""
    return TALLY_CELLS // (width + 2)


def ranks_of(table: RankedTable, width: int, most_levels: int, values: Array | None) -> Ranking:
    """`table.bins` holds each feature's own codes so far."""
    shifts = np.empty((2, len(table.features)), np.uint16)
    return Ranking(table, most_levels, values, *_number_bins(table, band_bins(width), shifts))


def most_counted(rows: int, width: int) -> int:
    """The most ranks for which counting beats keeping a feature sorted."""
    return min(MOST_COUNTED, max(255, rows // 8), _MOST_COUNTED_CELLS // (width + 1))


def rank(data: Dataset, width: int, workers: Workers) -> Ranking:
    """The ranks of a dataset's features, for sums of this width."""
    count, columns = len(data), data.schema.features
    expect(count * len(columns))
    kinds = kinds_of(columns)
    levels, features = kinds.levels, data.features if data.matrix is None else data.matrix
    # Each feature uses its codes or its entries. Memory that is never touched costs nothing.
    table = RankedTable(
        Feature.empty(len(columns)),
        np.empty((count, len(columns)), np.uint16),
        np.empty((len(columns), most_counted(count, width) + 1), np.int32),
        np.empty((len(columns), count), np.int64),
    )
    mask, step = (1 << count.bit_length()) - 1, max(1, _BLOCK_CELLS // count)

    def rank_block(first: int) -> Array:
        values = read_only(np.ascontiguousarray(features[first : first + step], np.float64))
        if packed := _code_or_pack(table, values, values.view(np.int64), levels, first, mask):
            table.entries[first : first + packed].sort(axis=1)
            done = 0
            while (done := _rank_sorted(table, values, levels, first, done, mask)) < len(values):
                order = values[done].argsort(kind="stable")  # many differ only in their last bits
                keys = np.where(np.isnan(values[done, order]), _LARGEST, 0) & ~mask | order
                table.entries[table.features[first + done]["sorted_at"]] = keys
        return values

    def rank_and_forget(first: int) -> None:
        rank_block(first)

    values = rank_block(0) if 0 < len(columns) <= step else None
    if values is None:
        workers.map(rank_and_forget, range(0, len(columns), step), count * len(columns))
    if values is not None and (kinds.has_floors or _FLOAT32 in map(_DTYPE, data.features)):
        values = None
    return ranks_of(table, width, kinds.most_levels, values)


def values_at(data: Dataset, matrix: Array | None, feature: Array, rows: Array) -> Array:
    """The values that cuts lie between, as `rows` has their rows: `[(low, high), cut]`."""
    columns = data.schema.features
    if matrix is not None:
        return np.asarray(matrix.take(feature * len(data) + rows, mode="wrap"))
    values, order = np.empty(rows.shape), feature.argsort(kind="stable")
    ends = np.bincount(feature).cumsum().tolist()
    for f, (start, stop) in enumerate(zip([0, *ends], ends)):
        if start < stop:
            own = order[start:stop]
            values[:, own] = as_written(data.features[f][rows[:, own]])
            if columns[f].floors:
                values[1, own] = bin_floors(columns[f].floors, values[1, own])
    return values


def bin_floors(floors: tuple[float, ...], tops: Array) -> Array:
    """A binned value stands for the top of its bin, but a cut below it must clear the bottom."""
    least = np.array(floors)
    return np.asarray(np.minimum(tops, least[least.searchsorted(tops, "right") - 1]))

"""Small operations on Arrow columns of text. None converts a Python value: that loads pandas."""

from collections.abc import Collection
from typing import Any

import numpy as np

from dtree_fp._support import Array
from dtree_fp.records.cells import arrow_numbers


def _parts(column: Any) -> list[Any]:
    return list(getattr(column, "chunks", [column]))


def _bytes_of(texts: Any) -> list[Array]:
    return [np.frombuffer(part.buffers()[2] or b"", np.uint8) for part in _parts(texts)]


def may_hold(texts: Any, character: str) -> bool:
    """False if no cell holds an ASCII character. It is much quicker than a search of each cell."""
    return any((part == ord(character)).any() for part in _bytes_of(texts))


def floats(texts: Any) -> Array:
    """Cells that are numbers as Python writes them, with NaN for null."""
    numbers = (arrow_numbers(part, np.float64) for part in _parts(texts.cast("float64")))
    return np.concatenate([np.empty(0), *numbers])


def matches(texts: Any, pattern: str) -> Any:
    """For each cell, whether the whole of it matches."""
    import pyarrow.compute as pc

    return pc.match_substring_regex(texts, f"^({pattern})$")


def any_match(texts: Any, pattern: str) -> bool:
    import pyarrow.compute as pc

    return bool(pc.any(matches(texts, pattern)).as_py())


def all_match(texts: Any, pattern: str) -> bool:
    import pyarrow.compute as pc

    return bool(pc.all(matches(texts, pattern)).as_py())


def among(texts: Any, mask: Array) -> Any:
    """The cells where a NumPy mask is true."""
    import pyarrow as pa

    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return texts.filter(pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits]))


def without(texts: Any, marks: Collection[str]) -> Any:
    """The cells, with null for each that is one of `marks`."""
    import pyarrow as pa
    import pyarrow.compute as pc

    encoded = [mark.encode() for mark in marks if mark]
    # Digits come before letters, so one quick pass rules the marks out for most columns of numbers.
    highest = max((part.max(initial=0) for part in _bytes_of(texts)), default=0)
    if all(max(mark) > highest for mark in encoded):
        return texts
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    is_mark = pc.is_in(texts, pa.Array.from_buffers(pa.string(), len(encoded), buffers))
    return pc.if_else(is_mark, pa.nulls(1, pa.string())[0], texts)


def distinct(texts: Any) -> tuple[Array, Any]:
    """Each row's position among the distinct cells, and those cells without their padding."""
    import pyarrow.compute as pc

    coded = texts.dictionary_encode()
    if not coded.num_chunks:
        return np.empty(0, np.int32), texts
    coded = coded.combine_chunks()
    return arrow_numbers(coded.indices, np.int32), pc.utf8_trim_whitespace(coded.dictionary)


def is_blank(texts: Any) -> bool:
    """Whether a column holds nothing."""
    return not any(cell and cell.strip() for cell in texts.unique().to_pylist())

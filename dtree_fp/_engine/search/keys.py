"""A cut's key: the marks of the groups on either side of it, and one bit more.

The bit is 1 if the missing rows are on the left, or for a surrogate, if it is flipped. So the
lowest key is the lowest cut.
"""

from dtree_fp._engine.runtime.jit import helper


@helper
def cut_key(before: int, after: int, side: int) -> int:
    return after << 32 | before << 1 | side


@helper
def mark_before(key: int) -> int:
    return key >> 1 & 0x7FFFFFFF


@helper
def mark_after(key: int) -> int:
    return key >> 32


@helper
def side_of(key: int) -> int:
    return key & 1

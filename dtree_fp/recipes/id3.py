"""ID3 (Quinlan, 1986)."""

from collections.abc import Sequence
from typing import Unpack

import dtree_fp as dt
from dtree_fp.recipes._options import check_options


def id3(data: Sequence[dt.Record], **options: Unpack[dt.GrowOptions]) -> dt.Tree:
    """Quinlan's ID3 (1986): information gain, a branch for each category, and no pruning.

    Numbers are cut at midpoints, and rows with missing values are shared among the branches.
    The options are those of `grow`.

    >>> dt.to_dict(dt.id3(melons, max_depth=1))
    {'纹理': {'清晰': '是', '稍糊': '否', '模糊': '否'}}
    """
    check_options("id3", options)
    defaults: dt.GrowOptions = {"categories": "multiway", "missing": "fractional"}
    return dt.grow(data, dt.information_gain, **defaults | options)

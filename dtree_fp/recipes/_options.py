"""What the recipes share."""

from collections.abc import Iterable
from difflib import get_close_matches

import dtree_fp as dt


def check_options(recipe: str, options: Iterable[str]) -> None:
    """Refuse an option that `grow` lacks, in the name of the function that was called."""
    known = dt.GrowOptions.__optional_keys__
    for name in options:
        if name not in known:
            hint = "".join(
                f" Did you mean {close!r}?" for close in get_close_matches(name, known, 1)
            )
            raise TypeError(f"{recipe}() got an unexpected keyword argument {name!r}.{hint}")

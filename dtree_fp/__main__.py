"""The `dtree-fp` command."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from dtree_fp.cli.fitting import fit_table
from dtree_fp.cli.flags import parse
from dtree_fp.cli.messages import reason
from dtree_fp.cli.output import tell
from dtree_fp.cli.predicting import predict_table
from dtree_fp.cli.scoring import score_table


def _drop_unwritten_output() -> None:
    """Python would otherwise try again to write it at exit, and print that failure too."""
    try:
        sys.stdout.flush()
    except (OSError, AttributeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status.

    >>> main(["data/watermelon.csv", "--ignore", "编号", "--max-depth", "1"])
    好瓜 (17 rows)
    ├─ 纹理 = 清晰: 是 (9 rows, 78%)
    ├─ 纹理 = 稍糊: 否 (5 rows, 80%)
    └─ 纹理 = 模糊: 否 (3 rows)
    <BLANKLINE>
    C4.5, 3 leaves. Training accuracy 82.4% (17 rows).
    0
    """
    try:
        options = parse(arguments)
        if options.score is not None:
            score_table(options)
        else:
            (fit_table if options.predict is None else predict_table)(options)
    except KeyboardInterrupt:
        return 130  # as a shell reports SIGINT, and SIGPIPE below
    except BrokenPipeError:
        return 141
    except Exception as error:
        with suppress(OSError):
            tell(f"error: {reason(error)}")
        return 1
    finally:
        _drop_unwritten_output()
    return 0


if __name__ == "__main__":
    sys.exit(main())

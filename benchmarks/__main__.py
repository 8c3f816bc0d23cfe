"""Print the benchmark tables as Markdown. Run it on a machine that is doing nothing else."""

import argparse
import importlib
import io
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from time import perf_counter

# The sections that run by default, the most important first.
TIMED = [
    "real",
    "threads",
    "comparing",
    "recipes",
    "nodes",
    "floats",
    "shapes",
    "hard_inputs",
    "memory",
    "startup",
    "criteria",
    "interfaces",
    "cluster",
]
# These take long and measure accuracy, so they run only by name.
SLOW = ["accuracy", "oblique", "model_tree", "tuning"]


def arguments():
    from tests.reference_data import FOLDER

    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", help=f"{', '.join(TIMED)} (the default), or {', '.join(SLOW)}"
    )
    parser.add_argument(
        "--data", type=Path, default=FOLDER, help="the folder that holds real/ and reference/"
    )
    parser.add_argument("--released", type=Path, help="a checkout of 0.1.0, to time beside this")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="put the results in the manual")
    mode.add_argument("--smoke", action="store_true", help="tiny sizes, to see that it runs")
    given = parser.parse_args()
    if unknown := set(given.sections) - {*TIMED, *SLOW}:
        parser.error(f"there is no section {', '.join(sorted(unknown))}")
    if given.released and not (given.released / "dtree_fp").is_dir():
        parser.error(f"{given.released} has no folder dtree_fp")
    return given


def main():
    # Otherwise the first small tables would be timed as plain Python.
    os.environ["DTREE_FP_COMPILE"] = "always"
    from benchmarks import pages
    from benchmarks.problems import Setup, Unavailable

    given = arguments()
    setup = Setup(given.data, given.released, given.smoke)
    for section in given.sections or TIMED:
        print(f"\n### {section}\n", flush=True)
        began = perf_counter()
        try:
            with redirect_stdout(io.StringIO()) as tables:
                importlib.import_module(f"benchmarks.{section}").main(setup)
        except Unavailable as reason:
            print(f"Left out: {reason}", file=sys.stderr)
            continue
        print(f"{tables.getvalue()}\nThis took {perf_counter() - began:.0f} s.", flush=True)
        if given.write:
            pages.publish(section, tables.getvalue())


if __name__ == "__main__":
    main()

"""The first run and the one-time compile, each in a new process, starting with an empty cache."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import duration, header, row, seconds_of

ROOT = Path(__file__).parents[1]
PENGUINS = "-m", "dtree_fp", "data/penguins.csv", "--target", "species"
EVERYTHING = "-c", "from benchmarks.user_code import load_kernels; load_kernels()"
STEPS = {
    "The command on the penguins": PENGUINS,
    "`grow`, `c45`, `cart` and `predict`, which compile": EVERYTHING,
    "The same again, from the cache": EVERYTHING,
}


def main(setup):
    header("New process", "Time", "Kernels compiled")
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "DTREE_FP_COMPILE": "auto"}
        run = partial(subprocess.run, cwd=ROOT, env=environment, check=True, stdout=subprocess.PIPE)
        before = 0
        for name, arguments in STEPS.items():
            seconds = seconds_of(partial(run, [sys.executable, *arguments]))
            kernels = len(list(Path(cache).rglob("*.nbc")))
            row(name, duration(seconds), kernels - before)
            before = kernels

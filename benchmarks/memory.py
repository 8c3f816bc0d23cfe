"""Peak memory, each measurement in a new process. It reads Linux's /proc."""

import re
from functools import partial
from pathlib import Path

from benchmarks.hard_inputs import saved_tree
from benchmarks.problems import synthetic, target_name
from benchmarks.processes import new_process
from benchmarks.timing import header, row
from benchmarks.user_code import fit

FEATURES = 20


def _bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _peak(prepare, *arguments):
    run = prepare(*arguments)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _bytes("VmRSS")
    run()
    return _bytes("VmHWM") - before


def peak(prepare, *arguments):
    with new_process() as call:
        return call(_peak, prepare, *arguments)


def growth(rows, classes, depth):
    return partial(fit, *synthetic(rows, FEATURES, classes), depth)


def main(setup):
    header("Work", "Peak above the input", "Times the table as float64")
    rows, labels = setup.size(1_000_000), setup.size(30_000)
    for classes, depth in (2, 8), (0, None):
        used = peak(growth, rows, classes, depth)
        work = f"{rows:,} × {FEATURES}, {target_name(classes)}, depth {depth or 'full'}"
        row(work, f"{used / 1e6:,.0f} MB", f"{used / (rows * FEATURES * 8):.1f}")
    used = peak(saved_tree, labels)
    row(f"Loading a tree of {labels:,} labels, and one prediction", f"{used / 1e6:,.0f} MB", "")

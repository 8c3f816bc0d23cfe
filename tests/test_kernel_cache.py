"""A stale, damaged or unwritable cache of compiled kernels costs a compile, and nothing else."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dtree_fp as dt

HELPER = """
from dtree_fp._engine.runtime.jit import helper

@helper
def step(number):
    return number + {step}
"""
KERNEL = """
from dtree_fp._engine.probe_helper import step
from dtree_fp._engine.runtime.jit import kernel

@kernel
def next_after(number):
    return step(number)
"""
PROGRAM = """
from numba.core import event
from dtree_fp._engine.probe_kernel import next_after

with event.install_recorder("numba:compile") as compiles:
    print(next_after(10), "compiled" if compiles.buffer else "loaded")
"""


class Installation:
    """A copy of the package with a tiny kernel, whose helper is in another file."""

    def __init__(self, folder):
        self.folder, self.engine = folder, folder / "dtree_fp" / "_engine"
        without_caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(dt.__file__).parent, folder / "dtree_fp", ignore=without_caches)
        (self.engine / "probe_kernel.py").write_text(KERNEL)
        self.write_helper(step=1)

    def write_helper(self, step):
        (self.engine / "probe_helper.py").write_text(HELPER.format(step=step))

    def cached_kernel(self):
        (path,) = self.folder.rglob("*.nbc")
        return path

    def run(self):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
        own = {"DTREE_FP_COMPILE": "always", "XDG_CACHE_HOME": str(self.folder / "user-cache")}
        command = [sys.executable, "-B", "-c", PROGRAM]
        done = subprocess.run(
            command, cwd=self.folder, env=inherited | own, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


@pytest.fixture
def installed(tmp_path):
    return Installation(tmp_path)


def test_a_kernel_is_loaded_until_a_helper_in_another_file_changes(installed):
    assert installed.run() == "11 compiled"
    assert installed.run() == "11 loaded"
    installed.write_helper(step=2)
    assert installed.run() == "12 compiled"


def test_a_damaged_kernel_is_compiled_again_and_replaced(installed):
    installed.run()
    path = installed.cached_kernel()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    for damaged in content, b"":
        path.write_bytes(damaged)
        assert installed.run() == "11 compiled"
    assert installed.run() == "11 loaded"


def test_a_kernel_that_can_be_neither_read_nor_saved_still_runs(installed):
    installed.run()
    path = installed.cached_kernel()
    path.unlink()
    path.mkdir()  # permissions would not stop a superuser
    assert installed.run() == "11 compiled"


def test_a_kernel_runs_where_no_cache_folder_can_be_made(installed):
    for folder in installed.engine / "__pycache__", installed.folder / "user-cache":
        folder.write_text("a file in the folder's place")
    assert installed.run() == "11 compiled"
    assert not list(installed.folder.rglob("*.nbc"))

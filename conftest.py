"""What every test and executed example starts with."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import dtree_fp as dt
from tests.reference_data import FOLDER

ROOT = Path(__file__).parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _example_names(request, doctest_namespace, monkeypatch):
    """Examples run from the project's root, with `dt`, `np`, `melons` and `penguins` at hand."""
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(ROOT)
        doctest_namespace.update(
            dt=dt,
            np=np,
            melons=dt.read_csv("data/watermelon.csv", ignore=["编号"]),
            penguins=dt.read_csv("data/penguins.csv", target="species"),
        )


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout; tests that need it skip without it."""
    if not FOLDER.is_dir():
        pytest.skip("no reference data beside the checkout")
    return FOLDER

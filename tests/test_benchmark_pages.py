"""The benchmarks' results reach the right places in the manual."""

import shutil

import pytest

from benchmarks import pages
from benchmarks.__main__ import SLOW, TIMED
from benchmarks.timing import speed_table


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "machine", lambda: "A machine.")
    shutil.copytree(pages.ROOT / "docs", tmp_path / "docs")
    shutil.copy(pages.ROOT / "README.md", tmp_path)
    return tmp_path


@pytest.mark.parametrize("section", [*TIMED, *SLOW])
def test_a_new_table_replaces_the_last_and_nothing_else(root, section):
    page = root / "docs" / "benchmarks.md"
    pages.fill(page, section, "| first run |")
    first = page.read_text(encoding="utf-8")
    pages.fill(page, section, "| second run |")
    assert first.count("first run") == 1
    assert page.read_text(encoding="utf-8") == first.replace("first run", "second run")


def test_the_headline_and_the_chart_come_from_the_real_tables(root, capsys):
    speed_table("peer", {"oaks": {"Fully grown": (1, 2)}, "elms": {"Fully grown": (0.5, 4)}})
    pages.publish("real", capsys.readouterr().out, root)
    readme = " ".join((root / "README.md").read_text(encoding="utf-8").split())
    assert "On 2 real tables" in readme and "4.0 times" in readme and "from 2.0 to 8.0" in readme
    assert "elms" in (root / "docs" / "img" / "speed.svg").read_text(encoding="utf-8")

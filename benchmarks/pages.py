"""Putting measured tables into the manual, and the headline into the README."""

import os
import platform
import re
import textwrap
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = "numpy", "numba", "pandas", "sklearn", "ydf", "xgboost", "lightgbm"
HEADLINE = """On {count} real tables and one thread, a full tree grows **{mean:.1f} times as fast as
scikit-learn's** (the geometric mean; from {worst:.1f} to {best:.1f} times), with the criterion
written by the user in NumPy."""
CHART = "![Speed over scikit-learn on each real table](docs/img/speed.svg)"


def fill(page, name, content):
    """Replace what stands between the lines `<!-- name -->` and `<!-- /name -->`."""
    opening, closing = f"<!-- {name} -->\n", f"<!-- /{name} -->\n"
    before, _, rest = page.read_text(encoding="utf-8").partition(opening)
    if closing not in rest:
        raise ValueError(f"{page.name} has no place marked for {name!r}.")
    after = rest.partition(closing)[2]
    page.write_text(f"{before}{opening}\n{content.strip()}\n\n{closing}{after}", encoding="utf-8")


def machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    versions = ", ".join(f"{name} {import_module(name).__version__}" for name in PACKAGES)
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores "
        f"({processor[1] if processor else platform.machine()}) with {memory:.0f} GiB, "
        f"under Python {platform.python_version()}, {versions}."
    )


def speeds(table, column):
    """Each real table's speed over scikit-learn, and their geometric mean, as printed."""
    lines = [[cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    place = lines[0].index(column)
    found = {cells[0]: float(re.search(r"([\d.]+)x", cells[place])[1]) for cells in lines[2:]}
    found.pop("Worst")
    mean = found.pop("Geometric mean")
    return found, mean


def draw(by_table, mean, path):
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fixed"})
    names = sorted(by_table, key=by_table.get, reverse=True)
    figure, panel = plt.subplots(figsize=(9, 3.2), layout="constrained")
    bars = panel.bar(names, [by_table[name] for name in names], color="#0072B2")
    panel.bar_label(bars, fmt="%.1f", padding=2, fontsize=9)
    panel.axhline(1, color="#D55E00", label="scikit-learn")
    panel.set(title=f"Speed of growing a full tree on one thread: geometric mean {mean}", yticks=[])
    panel.set_xticks(range(len(names)), names, rotation=40, ha="right", rotation_mode="anchor")
    panel.margins(x=0.01, y=0.12)
    panel.legend(frameon=False)
    panel.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def publish(section, tables, root=ROOT):
    manual = root / "docs" / "benchmarks.md"
    fill(manual, section, tables)
    fill(manual, "machine", textwrap.fill(machine(), 100))
    if section == "real":
        by_table, mean = speeds(tables, "Fully grown")
        draw(by_table, mean, root / "docs" / "img" / "speed.svg")
        worst, *_, best = sorted(by_table.values())
        headline = HEADLINE.format(count=len(by_table), mean=mean, worst=worst, best=best)
        fill(root / "README.md", "headline", textwrap.fill(headline, 100))
        fill(root / "README.md", "chart", CHART)

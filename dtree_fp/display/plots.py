"""Charts of importances, of a pruning table and of a comparison, drawn by matplotlib."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dtree_fp._support import Array, check_whole, import_extra
from dtree_fp._support.formatting import plain
from dtree_fp.display.importance import importances
from dtree_fp.display.placement import shortened
from dtree_fp.tree.nodes import Tree

_BLUE, _ORANGE = "#0072b2", "#d55e00"
# matplotlib's own font has no Chinese, Japanese or Korean.
_WIDE_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Microsoft YaHei",
    "SimHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "Arial Unicode MS",
    "WenQuanYi Zen Hei",
)


def _axes(ax: Any, height: float) -> Any:
    if ax is not None:
        return ax
    pyplot = import_extra("matplotlib.pyplot", "plot")
    ax = pyplot.subplots(figsize=(6.4, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _fonts() -> list[str]:
    installed = import_extra("matplotlib.font_manager", "plot").fontManager.get_font_names()
    chosen = import_extra("matplotlib", "plot").rcParams["font.family"]
    return [*chosen, *(name for name in _WIDE_FONTS if name in installed)]


def plot_importances(source: Tree | Mapping[str, float], *, top: int = 20, ax: Any = None) -> Any:
    """Bars for the `top` features of a tree, or of a mapping from `importances`; returns the axes.

    >>> ax = dt.plot_importances(dt.id3(melons), top=2)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['纹理', '触感']
    """
    check_whole("top", top, 1)
    shares = source if isinstance(source, Mapping) else importances(source)
    names = sorted(shares, key=lambda name: -shares[name])[:top]
    ax = _axes(ax, 1.0 + 0.3 * max(len(names), 2))
    bars = ax.barh(range(len(names)), [shares[name] for name in names], color=_BLUE)
    ax.bar_label(bars, fmt="%.3f", padding=3)
    labels = [shortened(plain(name)) for name in names]
    ax.set_yticks(range(len(names)), labels, parse_math=False, fontfamily=_fonts())
    ax.yaxis.set_inverted(True)
    ax.margins(x=0.12)
    cut = f" (top {top} of {len(shares)} features)" if len(shares) > top else ""
    ax.set_xlabel(f"share of the decrease in impurity{cut}")
    return ax


def plot_pruning(steps: Iterable[Any], *, ax: Any = None) -> Any:
    """Training risk, and any cross-validated error, against the leaves kept; returns the axes.

    `steps` comes from `prune.path` or `prune.cross_validated_path`. The ring marks the path's
    `best("one_se")`, the smallest tree within one standard error of the least error.

    >>> dt.plot_pruning(dt.prune.path(dt.grow(penguins, dt.gini_gain))).get_xlabel()
    'leaves'
    """
    table = sorted(steps, key=lambda step: step.leaves)
    if not table:
        raise ValueError("There are no steps to plot. Give the result of dt.prune.path.")
    ax = _axes(ax, 4.0)
    sizes, marker = [step.leaves for step in table], "o" if len(table) <= 40 else ""
    risks = [step.risk for step in table]
    ax.plot(sizes, risks, "--", marker=marker, markersize=4, color=_BLUE, label="training")
    if all(step.error is not None for step in table):
        errors = [step.error for step in table]
        ax.plot(sizes, errors, marker=marker, markersize=4, color=_ORANGE, label="cross-validated")
        band = ([s.error + side * s.standard_error for s in table] for side in (-1, 1))
        ax.fill_between(sizes, *band, color=_ORANGE, alpha=0.2, linewidth=0)
        if hasattr(steps, "best"):  # a selection of steps makes no choice
            _mark_choice(ax, steps.best("lowest"), steps.best("one_se"))
    if sizes[-1] > 50:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
    else:
        ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="leaves", ylabel="loss")
    ax.legend(frameon=False)
    return ax


def _mark_choice(ax: Any, lowest: Any, chosen: Any) -> None:
    enough = lowest.error + lowest.standard_error
    ax.axhline(enough, color="grey", linestyle=":", label="least error + 1 standard error")
    label = f"leaves = {chosen.leaves}, alpha = {chosen.alpha:.3g}"
    ax.plot(chosen.leaves, chosen.error, "ko", markersize=11, fillstyle="none", label=label)


def plot_estimates(names: Sequence[str], values: Array, errors: Array, label: str, ax: Any) -> Any:
    """A dot for each name, the first at the top, with a bar of one standard error to each side."""
    ax, places = _axes(ax, 1.0 + 0.35 * max(len(names), 2)), range(len(names))
    ax.errorbar(values, places, xerr=errors, fmt="o", color=_BLUE, capsize=3)
    ax.set_yticks(places, list(map(plain, names)), parse_math=False, fontfamily=_fonts())
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.set_xlabel(f"{label} ± standard error")
    ax.grid(axis="x", alpha=0.3)
    return ax

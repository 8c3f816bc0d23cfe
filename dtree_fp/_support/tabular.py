"""Results as aligned text, as HTML and as data frames."""

from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import Any, NamedTuple

from toolz import concat

from dtree_fp._support.formatting import amount, plain

_MOST_ROWS = 60


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return amount(value, 4 if abs(value) < 100 else 6)
    return "" if value is None else plain(value)


class _PrintedColumn(NamedTuple):
    cells: list[str]  # the name first
    is_numeric: bool


def _printed(name: str, values: Sequence[Any]) -> _PrintedColumn:
    """A column as it is shown. The middle of a long one is left out."""
    if len(values) > _MOST_ROWS:
        half = _MOST_ROWS // 2
        values = list(concat([values[:half], ["..."], values[-half:]]))
    is_numeric = any(isinstance(value, int | float) for value in values)
    return _PrintedColumn([name and plain(name), *map(_cell, values)], is_numeric)


def table_text(columns: Iterable[tuple[str, Sequence[Any]]]) -> str:
    """Columns side by side, numbers to the right."""
    from wcwidth import wcswidth

    laid_out = []
    for cells, right in starmap(_printed, columns):
        width = max(map(wcswidth, cells))
        pads = [" " * (width - wcswidth(cell)) for cell in cells]
        laid_out.append([pad + cell if right else cell + pad for cell, pad in zip(cells, pads)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*laid_out))


def table_html(columns: Iterable[tuple[str, Sequence[Any]]]) -> str:
    """The same table for a notebook."""
    from html import escape

    laid_out = []
    for cells, right in starmap(_printed, columns):
        style = f'style="text-align: {"right" if right else "left"}"'
        name, *values = map(escape, cells)
        laid_out.append([f"<th {style}>{name}</th>", *(f"<td {style}>{v}</td>" for v in values)])
    rows = [f"<tr>{''.join(cells)}</tr>" for cells in zip(*laid_out)]
    head, body = "".join(rows[:1]), "\n".join(rows[1:])
    # The classes keep Jupyter from reading the text between two dollar signs as a formula.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">\n'
        f"<thead>{head}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"
    )


class Tabular:
    """A result that prints as a table and converts to a data frame."""

    __slots__ = ()

    def columns(self) -> dict[str, list[Any]]:
        raise NotImplementedError

    def to_frame(self, library: Any = "pandas") -> Any:
        """The table as a data frame of "pandas", "polars" or "pyarrow"."""
        import narwhals

        try:
            return narwhals.from_dict(self.columns(), backend=library).to_native()
        except ModuleNotFoundError as error:
            error.add_note(f'Run: pip install {error.name}. Or use to_frame("pyarrow").')
            raise

    def __repr__(self) -> str:
        return table_text(self.columns().items())

    def _repr_html_(self) -> str:
        return table_html(self.columns().items())

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))  # IPython would otherwise print a tuple's items

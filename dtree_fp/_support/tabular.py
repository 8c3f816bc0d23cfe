"""Results as aligned text and as data frames."""

from collections.abc import Iterable, Sequence
from typing import Any

from dtree_fp._support.formatting import amount, plain

_MOST_ROWS = 60


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return amount(value, 4 if abs(value) < 100 else 6)
    return "" if value is None else plain(value)


def table_text(columns: Iterable[tuple[str, Sequence[Any]]]) -> str:
    """Columns side by side, numbers to the right. The middle of a long table is left out."""
    from wcwidth import wcswidth

    laid_out = []
    for name, values in columns:
        cut = len(values) > _MOST_ROWS
        shown = [*values[: _MOST_ROWS // 2], "...", *values[-_MOST_ROWS // 2 :]] if cut else values
        cells = [name and plain(name), *map(_cell, shown)]
        width = max(map(wcswidth, cells))
        right = any(isinstance(value, int | float) for value in shown)
        pads = [" " * (width - wcswidth(cell)) for cell in cells]
        laid_out.append([pad + cell if right else cell + pad for cell, pad in zip(cells, pads)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*laid_out))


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

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(repr(self))  # IPython would otherwise print a tuple's items

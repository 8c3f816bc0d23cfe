"""A table from a file that states the type of each column, as Parquet and ARFF do."""

from collections.abc import Mapping
from typing import Any

import attrs

from dtree_fp._support.errors import InputError, Option
from dtree_fp.records.cells import Cells, Labels
from dtree_fp.records.kinds import is_number
from dtree_fp.records.matching import respelt
from dtree_fp.records.schema import Column, Notation, Schema
from dtree_fp.records.tables import Table


@attrs.frozen(eq=False)
class TypedTable:
    """The same members as a TextTable. `declared` has the columns whose levels the file lists."""

    table: Table
    declared: Mapping[str, Column] = attrs.field(factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return self.table.names

    @property
    def length(self) -> int:
        return self.table.length

    def as_typed(self, name: str) -> list[Any]:
        cells = self.table.cells(name)
        if isinstance(cells, Labels):
            return list(cells.spread(cells.levels, "", object))
        values = cells.astype(str) if cells.dtype.kind == "M" else cells
        return ["" if gap else value for value, gap in zip(values, cells != cells)]

    def as_labels(self, name: str) -> Cells:
        return self.table.cells(name)

    def as_found(self, name: str, *, numeric: bool = False, ints: bool = False) -> Cells:
        cells = self.table.cells(name)
        if not (numeric and isinstance(cells, Labels)):
            return cells
        try:
            numbers = [v if is_number(v) else float(str(v)) for v in cells.levels]
        except ValueError as error:
            raise InputError(f"Column {name!r} must hold numbers: {error}.") from None
        return cells.spread(numbers, float("nan"), float)

    def as_in(self, column: Column) -> Cells:
        cells = self.table.cells(column.name)
        if not isinstance(cells, Labels):
            return cells
        if not column.is_coded:
            return self.as_found(column.name, numeric=column.kind == "number")
        return respelt(attrs.evolve(cells, declared=None).as_they_appear(), column)

    def place_of(self, row: int) -> str:
        return f"row {row + 1} of the data"

    def advice_on_gaps(self, name: str, cells: Cells, rows: list[int]) -> list[str | Option]:
        return []

    def notation(self, schema: Schema) -> Notation:
        return Notation()

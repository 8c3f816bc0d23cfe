"""Datasets, and rows to predict for, from delimited text files."""

from collections.abc import Callable, Collection
from typing import Any

import attrs
import numpy as np
from toolz import concat

from dtree_fp._support import check_choice, check_whole
from dtree_fp.records.cells import Cells, Labels
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.files.cell_text import (
    NUMBER_MARKS,
    Spelling,
    missing_marks,
    read_cells,
    read_labels,
    shown_decimal,
)
from dtree_fp.records.files.delimited import Sheet, is_blank, read_sheet, read_text
from dtree_fp.records.kinds import unbinned
from dtree_fp.records.matching import respelt
from dtree_fp.records.schema import Column, Schema
from dtree_fp.records.sources import assign_roles, check_rows, encode_table
from dtree_fp.records.tables import Table, as_names, made_up_names

_THREADED = 20_000  # rows from which columns are converted side by side


def _columns_of(schema: Schema | None) -> dict[str, Column]:
    columns = (schema.target, *schema.extra, *schema.features) if schema else ()
    return {column.name: unbinned(column) for column in columns}


def _schema_in(like: Any) -> Schema:
    schema = getattr(like, "schema", like)
    if not isinstance(schema, Schema):
        raise TypeError("The file must be read like a grown tree, a Dataset or a Schema. Pass one.")
    return schema


def _without_blank_end(sheet: Sheet, least: int) -> Sheet:
    """A headerless file without the columns made by separators at the end of each line."""
    columns = list(sheet.columns.items())
    while len(columns) > least and is_blank(columns[-1][1]):
        columns.pop()
    return attrs.evolve(sheet, columns=dict(columns))


def _renamed_by_position(sheet: Sheet, schema: Schema) -> Sheet:
    """A headerless file with a schema's names: its features in order, then perhaps its target."""
    names, width = [column.name for column in schema.features], len(sheet.columns)
    as_trained = {*names} <= {*sheet.columns} and schema.target.name in made_up_names(width + 1)
    if as_trained and width != len(names):
        return sheet
    if width - len(names) not in (0, 1):
        raise ValueError(
            f"The file has {width} columns and no header, but the tree has {len(names)} features. "
            "Give all of them in order, or add a header."
        )
    columns = dict(zip([*names, schema.target.name], sheet.columns.values()))
    return attrs.evolve(sheet, columns=columns)


def _open(
    path: Any,
    schema: Schema | None,
    *,
    header: bool = True,
    separator: str | None = None,
    decimal: str | None = None,
    missing: Collection[str] | None = None,
    date_format: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
) -> tuple[Sheet, Spelling]:
    if not isinstance(header, bool):
        raise ValueError(f"header must be True or False, not {header!r}. skip= passes over lines.")
    if separator is not None and (len(separator) != 1 or separator in '"\r\n\0'):
        raise ValueError(f'separator must be one character, such as ";", not {separator!r}.')
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if skip is not None:
        check_whole("skip", skip, 0)
    marks, number_marks = missing_marks(None if missing is None else as_names(missing))
    levels = concat(column.levels for column in _columns_of(schema).values())
    nulls = marks.difference(levels) | {""}
    sheet = read_sheet(read_text(path, encoding), header, separator, skip, nulls)
    if not header:
        sheet = _without_blank_end(sheet, len(schema.features) if schema else 1)
    if schema and not header:
        sheet = _renamed_by_position(sheet, schema)
    usual = decimal or shown_decimal(concat(row.cells[:200] for row in sheet.sample))
    # Between commas, "1,2" in quotes is a label once other cells show decimal points.
    decimals = decimal or ("." if (usual, sheet.separator) == (".", ",") else ".,")
    return sheet, Spelling(marks, number_marks, decimals, usual, date_format, sheet.line_of)


def _read_like(sheet: Sheet, spelling: Spelling, column: Column) -> Cells:
    texts = sheet.columns[column.name]
    if not column.is_coded:
        return read_cells(texts, column.name, spelling, column.kind)
    worded = any(isinstance(level, str) for level in column.levels)
    marks = (spelling.marks if worded else spelling.number_marks).difference(column.levels)
    return respelt(read_labels(texts, marks), column)


def read_rows(path: Any, like: Any, **options: Any) -> Table:
    """A file's rows to predict for, each column read as the kind that it has in a tree.

    `like` is a grown tree, a Dataset or a Schema. The file needs no target, and only the columns
    that are used are looked at. The options are those of `read_csv`, from `header` on.

    >>> tree = dt.id3(melons)
    >>> dt.predict(tree, dt.read_rows("data/watermelon-3.0.csv", tree))[7:9].tolist()
    ['是', '否']
    """
    schema = _schema_in(like)
    sheet, spelling = _open(path, schema, **options)
    names, known = tuple(sheet.columns), _columns_of(schema)

    def read(at: int) -> Cells:
        if names[at] in known:
            return _read_like(sheet, spelling, known[names[at]])
        return read_labels(sheet.columns[names[at]], frozenset({""}))

    return Table(names, sheet.length, read)


def _each(read: Callable[[str], Cells], names: tuple[str, ...], length: int) -> list[Cells]:
    if length < _THREADED:
        return list(map(read, names))
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow as pa

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(read, names))


def _check_filled(cells: Cells, name: str, role: str, sheet: Sheet) -> None:
    lacking = cells.codes < 0 if isinstance(cells, Labels) else np.isnan(cells)
    if lacking[0] and NUMBER_MARKS.issuperset(sheet.sample[0].cells):
        raise ValueError(
            f"Line {sheet.line_of(0)} has no {role} {name!r}, nor any other value, so it looks "
            "like a row of units. Delete it, or if its marks are labels, pass missing=[]."
        )
    if lacking.any():
        raise ValueError(
            f"The {role} {name!r} is missing in {lacking.sum()} of {len(lacking)} rows, first in "
            f"line {sheet.line_of(int(lacking.argmax()))}. Fill those in or delete the rows. If a "
            "mark such as NA is a label here, pass missing=[]."
        )


def read_csv(
    path: Any,
    target: Any = None,
    *,
    ignore: Any = (),
    categorical: Any = (),
    weight: Any = None,
    extra: Any = (),
    like: Any = None,
    header: bool = True,
    separator: str | None = None,
    decimal: str | None = None,
    missing: Collection[str] | None = None,
    date_format: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
) -> Dataset:
    """A dataset from a delimited text file, given as a path or an open file, compressed or not.

    The options up to `extra` are those of `dataset`. `like`, a grown tree, a Dataset or a Schema,
    supplies the features, the target and their kinds. With `header=False` the columns are named
    x0, x1, ... The rest is found from the file unless given: the `separator` (" " for any run of
    blanks), the `decimal` mark, a `date_format` for `strptime`, the number of lines to `skip`
    above the table, and the `encoding`. The marks in `missing` are added to the usual ones, such
    as NA and ?, unless the list is empty or names one of those: then it replaces them.

    >>> dt.read_csv("data/penguins.csv", target="species", ignore="year")
    <Dataset: 344 rows, 6 features, target 'species'>
    """
    schema = None if like is None else _schema_in(like)
    sheet, spelling = _open(
        path, schema, header=header, separator=separator, decimal=decimal, missing=missing,
        date_format=date_format, skip=skip, encoding=encoding,
    )  # fmt: skip
    check_rows(sheet.length)
    known = _columns_of(schema)
    if schema and target is None and schema.target.name in sheet.columns:
        target = schema.target.name
    roles = assign_roles(tuple(sheet.columns), target, ignore, categorical, weight, extra)
    if schema:
        if roles.target in (column.name for column in schema.features) and target is None:
            raise ValueError(
                f"The file has no column {schema.target.name!r}. Name its target with target=, or "
                "use dt.read_rows for a file without one."
            )
        known.setdefault(roles.target, attrs.evolve(schema.target, name=roles.target))
        features = tuple(c.name for c in schema.features if c.name in roles.features)
        roles = attrs.evolve(roles, features=features)

    def read(name: str) -> Cells:
        texts = sheet.columns[name]
        if name in known:
            return _read_like(sheet, spelling, known[name])
        if name in roles.categorical:
            return read_labels(texts, spelling.marks)
        kind = "number" if name == roles.weight else None
        try:
            return read_cells(texts, name, spelling, kind, ints=name == roles.target)
        except ValueError:
            if name not in roles.extra or kind:
                raise
            return read_labels(texts, spelling.marks)  # extras are carried, whatever they hold

    used = {*roles.features, *roles.extra, roles.target, roles.weight}
    names = tuple(name for name in sheet.columns if name in used)
    cells = dict(zip(names, _each(read, names, sheet.length)))
    for role, name in ("target", roles.target), ("weight", roles.weight):
        if name is not None:
            _check_filled(cells[name], name, role, sheet)
    table = Table(names, sheet.length, lambda at: cells[names[at]], owned=True)
    return encode_table(table, roles, weight, known)

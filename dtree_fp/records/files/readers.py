"""Datasets, and rows to predict for, from files."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import attrs
import numpy as np

from dtree_fp._support.errors import InputError, Option, Wording
from dtree_fp.records.cells import Cells, Labels
from dtree_fp.records.dataset import Dataset
from dtree_fp.records.files.file_options import FileOptions
from dtree_fp.records.files.formats import FileTable, open_table
from dtree_fp.records.files.text_tables import TextTable
from dtree_fp.records.kinds import unbinned
from dtree_fp.records.schema import Column, Schema
from dtree_fp.records.sources import Roles, assign_roles, check_rows, encode_table
from dtree_fp.records.tables import Table, as_names, no_such_column

_THREADED = 20_000  # rows from which columns are converted side by side


def _columns_of(schema: Schema) -> dict[str, Column]:
    columns = (schema.target, *schema.extra, *schema.features)
    return {column.name: unbinned(column) for column in columns}


def _schema_in(like: Any) -> Schema:
    schema = getattr(like, "schema", like)
    if not isinstance(schema, Schema):
        raise TypeError("The file must be read like a grown tree, a Dataset or a Schema. Pass one.")
    return schema


def rows_like(file: FileTable, schema: Schema) -> Table:
    """A file's rows, in which a schema's columns have their kinds. Each is read when needed."""
    names, known = file.names, _columns_of(schema)

    def read_column(at: int) -> Cells:
        return file.as_in(known[names[at]]) if names[at] in known else file.as_labels(names[at])

    return Table(names, file.length, read_column)


def read_rows(
    path: Any,
    like: Any,
    *,
    header: bool = True,
    separator: str | None = None,
    decimal: str | None = None,
    missing: Collection[str] | None = None,
    date_format: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """A file's rows to predict for, read as the file that a tree was grown from was read.

    `like` is a grown tree, a Dataset or a Schema. The file needs no target, only the columns that
    are used are looked at, and a row of empty cells is kept. The options are those of `read`.

    >>> tree = dt.id3(melons)
    >>> dt.predict(tree, dt.read_rows("data/watermelon-3.0.csv", tree))[7:9].tolist()
    ['是', '否']
    """
    schema = _schema_in(like)
    options = FileOptions(
        header=header,
        separator=separator,
        decimal=decimal,
        missing=missing,
        date_format=date_format,
        skip=skip,
        encoding=encoding,
        sheet=sheet,
    )
    return rows_like(open_table(path, options, schema, keep_blank_rows=True), schema)


def _each(read_column: Callable[[str], Cells], names: tuple[str, ...], length: int) -> list[Cells]:
    if length < _THREADED:
        return list(map(read_column, names))
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow as pa

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(read_column, names))


def _check_filled(file: FileTable, cells: Cells, name: str, role: str) -> None:
    rows = np.flatnonzero(
        cells.codes < 0 if isinstance(cells, Labels) else np.isnan(cells)
    ).tolist()
    if rows:
        raise InputError(
            f"The {role} {name!r} is missing in {len(rows)} of {file.length} rows, first in "
            f"{file.place_of(rows[0])}. Fill those in or delete the rows.",
            *file.advice_on_gaps(name, cells, rows),
        )


def _check_numeric(numeric: tuple[str, ...], names: tuple[str, ...], roles: Roles) -> None:
    for name in numeric:
        if name not in names:
            raise no_such_column(name, names, "for ", Option("numeric"))
        if name in roles.categorical:
            raise InputError(
                f"{name!r} is in both ", Option("numeric"), " and ", Option("categorical"), "."
            )


def _roles_like(roles: Roles, schema: Schema, is_target_named: bool) -> Roles:
    """The roles, with only a schema's features, in its order."""
    features = [column.name for column in schema.features]
    if roles.target in features and not is_target_named:
        raise InputError(
            f"The file has no column {schema.target.name!r}. Name its target with ",
            Option("target"),
            Wording(", or use dt.read_rows for a file without one"),
            ".",
        )
    present = set(roles.features)
    return attrs.evolve(roles, features=tuple(name for name in features if name in present))


def _used_columns(
    file: FileTable, roles: Roles, known: Mapping[str, Column], numeric: tuple[str, ...]
) -> Table:
    """The columns that have a role, each read as its role and what is known of it demand."""
    numbers = {*numeric, roles.weight, roles.counts}

    def read_column(name: str) -> Cells:
        if name in known:
            return file.as_in(known[name])
        if name in roles.categorical and name not in file.declared:
            return file.as_labels(name)
        try:
            found = file.as_found(name, numeric=name in numbers, ints=name == roles.target)
        except ValueError:
            if name not in roles.extra or name in numbers:
                raise
            return file.as_labels(name)  # extras are carried, whatever they hold
        if name == roles.target and name in file.declared and isinstance(found, Labels):
            return attrs.evolve(found, declared="ordered")
        return found

    used = {*roles.features, *roles.extra, roles.target, roles.weight, roles.counts}
    names = tuple(name for name in file.names if name in used)
    cells = dict(zip(names, _each(read_column, names, file.length)))
    for role, name in ("target", roles.target), ("weight", roles.weight), ("count", roles.counts):
        if name is not None:
            _check_filled(file, cells[name], name, role)
    return Table(names, file.length, lambda at: cells[names[at]], owned=isinstance(file, TextTable))


def read(
    path: Any,
    target: Any = None,
    *,
    ignore: Any = (),
    categorical: Any = (),
    numeric: Any = (),
    weight: Any = None,
    counts: Any = None,
    extra: Any = (),
    like: Any = None,
    header: bool = True,
    separator: str | None = None,
    decimal: str | None = None,
    missing: Collection[str] | None = None,
    date_format: str | None = None,
    skip: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """A dataset from a file of delimited text, Parquet or ARFF, or from an Excel workbook.

    `path` is a path or an open file, compressed or not, and its content tells its format. The
    options up to `extra` are those of `dataset`, and `numeric` names columns that hold amounts
    though they look like codes, as 00150 does. `like`, a grown tree, a Dataset or a Schema,
    supplies the features, the target, their kinds and the notation of their values.

    With `header=False` the columns are named x0, x1, ... The rest is found from the file unless
    given: the `separator` (" " for any run of blanks), the `decimal` mark, a `date_format` for
    `strptime`, the number of lines to `skip` above the table, the `encoding`, and the name of a
    workbook's `sheet`. The marks in `missing` are added to the usual ones, such as NA and ?,
    unless the list is empty or names one of those: then it replaces them.

    >>> dt.read("data/penguins.csv", target="species", ignore="year")
    <Dataset: 344 rows, 6 features, target 'species'>
    """
    schema, numeric = None if like is None else _schema_in(like), as_names(numeric)
    options = FileOptions(
        header=header,
        separator=separator,
        decimal=decimal,
        missing=missing,
        date_format=date_format,
        skip=skip,
        encoding=encoding,
        sheet=sheet,
    )
    categorical = as_names(categorical)
    file = open_table(path, options, schema, labels=categorical)
    check_rows(file.length)
    if schema and target is None and schema.target.name in file.names:
        target = schema.target.name
    roles = assign_roles(file.names, target, ignore, categorical, weight, extra, counts)
    _check_numeric(numeric, file.names, roles)
    known = {}
    if schema:
        roles = _roles_like(roles, schema, target is not None)
        known = {roles.target: attrs.evolve(schema.target, name=roles.target)} | _columns_of(schema)
    table = _used_columns(file, roles, known, numeric)
    declared = {name: column for name, column in file.declared.items() if name not in numeric}
    roles = attrs.evolve(roles, categorical=roles.categorical.difference(declared))
    data = encode_table(table, roles, weight, declared | known, counts)
    noted = attrs.evolve(data.schema, notation=file.notation(data.schema))
    return Dataset.from_columns(noted, data.features, data.targets, data.weights, data.extras)


def read_csv(
    path: Any,
    target: Any = None,
    *,
    ignore: Any = (),
    categorical: Any = (),
    numeric: Any = (),
    weight: Any = None,
    counts: Any = None,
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
    """A dataset from a delimited text file. This is `read`, with the options that text can have.

    >>> dt.read_csv("data/penguins.csv", target="species", ignore="year")
    <Dataset: 344 rows, 6 features, target 'species'>
    """
    return read(
        path,
        target,
        ignore=ignore,
        categorical=categorical,
        numeric=numeric,
        weight=weight,
        counts=counts,
        extra=extra,
        like=like,
        header=header,
        separator=separator,
        decimal=decimal,
        missing=missing,
        date_format=date_format,
        skip=skip,
        encoding=encoding,
    )

"""How each database reads a cell as `predict` does, whatever the type of its column.

Each reading is a template in which `{cell}` stands for the column.
"""

import attrs


@attrs.frozen(kw_only=True)
class CellReadings:
    """Each is NULL where the cell is missing."""

    text: str  # compares exactly, whatever the column's collation
    number: str  # a double, for which a float32 gives its shortest decimal
    stored_number: str  # the same, but a float32 gives its stored value, as a whole one must
    number_label: str  # a number that may also be a truth value spelt in text
    moment: str  # ordered as the times are in UTC, to the microsecond
    is_number: str  # whether the cell is a number or a truth value, and not text that spells one


# Any SQLite column can hold text, and CAST makes 0 of text that is no number. The comparison
# converts the cell too, but only if all of it is a number.
_SQLITE_NUMBER = "CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL) END"

_SQLITE = CellReadings(
    text="CAST({cell} AS TEXT) COLLATE BINARY",
    number=_SQLITE_NUMBER,
    stored_number=_SQLITE_NUMBER,
    number_label=(
        "CASE LOWER({cell}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE " + _SQLITE_NUMBER + " END"
    ),
    # SQLite's date functions round to the millisecond, so the fraction is kept away from them.
    moment=(
        "DATETIME(SUBSTR({cell}, 1, 19) || LTRIM(SUBSTR({cell}, 20), '.0123456789'))"
        " || SUBSTR(PRINTF('%.6f', '0' || SUBSTR({cell}, 20, 7)), 2)"
    ),
    is_number="TYPEOF({cell}) IN ('integer', 'real')",
)


def _duckdb_number(through_text: str) -> str:
    """TYPEOF is settled before the query runs, so other types pay nothing for the choice."""
    return (
        f"NULLIF(CASE WHEN TYPEOF({{cell}}) IN ({through_text})"
        " THEN CAST(NULLIF(TRIM(CAST({cell} AS TEXT)), '') AS DOUBLE)"
        " ELSE CAST({cell} AS DOUBLE) END, 'NaN')"
    )


_DUCKDB_NUMBER = _duckdb_number("'FLOAT', 'VARCHAR'")

_DUCKDB = CellReadings(
    text='CAST({cell} AS TEXT) COLLATE "C"',
    number=_DUCKDB_NUMBER,
    stored_number=_duckdb_number("'VARCHAR'"),
    number_label=(
        "CASE LOWER(CAST({cell} AS TEXT)) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE "
        + _DUCKDB_NUMBER
        + " END"
    ),
    moment="EPOCH_US({cell})",
    is_number="REGEXP_MATCHES(TYPEOF({cell}), '^(BOOLEAN|FLOAT|DOUBLE|DECIMAL|[A-Z]*INT(EGER)?$)')",
)

# A boolean has no cast to a double, but every type has one to text.
_POSTGRES_NUMBER = (
    "CAST(CASE LOWER(TRIM(CAST({cell} AS TEXT))) WHEN '' THEN NULL WHEN 'nan' THEN NULL"
    " WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE CAST({cell} AS TEXT) END AS DOUBLE PRECISION)"
)

_POSTGRES = CellReadings(
    text='CAST({cell} AS TEXT) COLLATE "C"',
    number=_POSTGRES_NUMBER,
    stored_number=(
        "CASE WHEN PG_TYPEOF({cell}) = CAST('real' AS REGTYPE)"
        " THEN NULLIF(CAST(CAST({cell} AS TEXT) AS REAL), 'NaN') ELSE " + _POSTGRES_NUMBER + " END"
    ),
    number_label=_POSTGRES_NUMBER,
    moment="EXTRACT(EPOCH FROM {cell})",
    is_number=(
        "CAST(PG_TYPEOF({cell}) AS TEXT) IN"
        " ('boolean', 'smallint', 'integer', 'bigint', 'numeric', 'real', 'double precision')"
    ),
)

READINGS = {"sqlite": _SQLITE, "duckdb": _DUCKDB, "postgres": _POSTGRES}

"""Names and values in each database's SQL. sqlglot does all the quoting."""

import math
from collections.abc import Hashable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from typing import Any

from dtree_fp._support import check_choice, import_extra
from dtree_fp.records.schema import as_datetime

DIALECTS = ("sqlite", "duckdb", "postgres")


class Dialect:
    def __init__(self, name: str, table: str | None) -> None:
        check_choice("dialect", name, DIALECTS)
        sqlglot = import_extra("sqlglot", "sql")
        self.name, self._exp, self._table = name, sqlglot.exp, table
        self._write = sqlglot.Dialect.get_or_raise(name).generator().generate
        # SQLite takes a name in double quotes for text if there is no such column. It does not do
        # that to one in MySQL's backticks.
        self._name_style = "mysql" if name == "sqlite" else name
        self.double = self._write(self._exp.DataType.build("double"))
        self._names: dict[str, str] = {}
        self.column, self._text = cache(self._quote_column), cache(self._quote_text)

    def _quote_column(self, name: str) -> str:
        _check_text(name)
        if not name:
            raise ValueError("SQL cannot name a column with empty text. Rename the feature.")
        # SQLite and DuckDB ignore ASCII case in names, and PostgreSQL all after 63 bytes.
        seen_as = (name.encode()[:63] if self.name == "postgres" else name.encode().lower()).hex()
        if (other := self._names.setdefault(seen_as, name)) != name:
            raise ValueError(f"{self.name} cannot tell {name!r} from {other!r}. Rename one.")
        return str(self._exp.column(name, table=self._table, quoted=True).sql(self._name_style))

    def _quote_text(self, text: str) -> str:
        _check_text(text)
        return str(self._write(self._exp.Literal.string(text)))

    def number(self, number: float) -> str:
        """A literal that compares exactly with a double."""
        if not math.isfinite(number):
            if self.name == "sqlite":
                return {math.inf: "9e999", -math.inf: "-9e999"}.get(number, "NULL")
            return f"CAST('{number}' AS {self.double})"
        text = float.__repr__(number)
        if self.name == "sqlite":
            return text if _sqlite_reads(text, number) else _in_binary(number)
        return text + "e0" if self.name == "duckdb" and "e" not in text else text  # not a DECIMAL

    def value(self, value: Any) -> str:
        """A label, category or number."""
        if value is None:
            return "NULL"
        if isinstance(value, bool):  # in SQLite, TRUE means a column of that name if there is one
            return str(int(value)) if self.name == "sqlite" else str(value).upper()
        if isinstance(value, str):
            return self._text(str.__str__(value))
        if isinstance(value, float):
            text = self.number(value)
            return f"CAST({text} AS {self.double})" if self.name == "postgres" else text
        if isinstance(value, int | Decimal):
            return int.__repr__(value) if isinstance(value, int) else format(value, "f")
        if isinstance(value, date | time):
            kind = "TIME" if isinstance(value, time) else "DATE"
            if isinstance(value, datetime):
                kind, value = "TIMESTAMP", as_datetime(value)
            text = self._text(str(value))
            return text if self.name == "sqlite" else f"CAST({text} AS {kind})"
        raise TypeError(
            f"{value!r} ({type(value).__name__}) cannot be written in SQL. Use text, numbers, "
            "booleans or dates as labels and categories."
        )

    def check_one_type(self, values: Iterable[Hashable], what: str) -> None:
        """Only SQLite lets a column or an expression hold values of several types."""
        kinds = {
            next((kind for kind in (bool, str, date, time) if isinstance(value, kind)), float)
            for value in values
            if value is not None
        }
        if len(kinds) > 1 and self.name != "sqlite":
            raise ValueError(f"{what} are of several types, and {self.name} needs one. Use text.")


def _check_text(text: str) -> None:
    if any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
        raise ValueError(f"SQL cannot hold the text {text!r}. Remove the NUL or lone surrogate.")


def _sqlite_reads(text: str, number: float) -> bool:
    """SQLite can round a decimal wrongly if it is extreme, or nearly halfway between doubles."""
    if not 1e-20 < abs(number) < 1e20:
        return number == 0
    gap = math.ulp(math.nextafter(number, 0))
    return abs(float(Decimal(text) - Decimal(number))) < 0.49 * gap


def _in_binary(number: float) -> str:
    """A whole number times powers of two, each step of which is exact."""
    fraction, exponent = math.frexp(number)
    whole, rest = divmod(abs(exponent - 53), 62)
    sign = " * " if exponent > 53 else " / "
    factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *[str(2**62)] * whole, str(2**rest)]
    return f"({sign.join(factors)})"

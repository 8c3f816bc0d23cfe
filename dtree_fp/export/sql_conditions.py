"""A tree's conditions in SQL."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np
from toolz import groupby, isdistinct

from dtree_fp.display.conditions import Interval, OneOf, OnFeature
from dtree_fp.export.sql_cells import READINGS
from dtree_fp.export.sql_dialects import Dialect
from dtree_fp.records.cells import EXACT
from dtree_fp.records.files.cell_text import missing_marks
from dtree_fp.records.reading import meaning_of, number_in
from dtree_fp.records.schema import Schema, as_datetime

_NUMERIC = (int, float, Decimal)
_FLOAT32_RANGE = 2.0**24, float(np.finfo(np.float32).max)  # where text drops a whole one's digits


class Conditions:
    """Writes tests of one tree's features. A test is true where it holds, else false or NULL."""

    def __init__(self, sql: Dialect, schema: Schema) -> None:
        self._sql, self._readings = sql, READINGS[sql.name]
        self._columns = {column.name: column for column in schema.features}
        self._word_marks, self._number_marks = missing_marks(schema.notation.missing)
        numbers = {number_in(mark, schema.notation.decimal) for mark in self._number_marks}
        self._gap_numbers = sorted(float(number) for number in numbers if number is not None)
        self._ignores_padding = cache(self._levels_differ_unpadded)
        self._known = cache(self._null_if_missing)
        self._spelt = cache(self._numbers_spelt)
        self._kinds = cache(lambda name: set(map(_kind, self._columns[name].levels)))

    def refusals(self, features: Iterable[str]) -> list[str]:
        """WHEN clauses that stop the query at a cell which is no number or time, but should be.

        The other databases do that themselves. SQLite has no function to raise an error, but it
        quotes a JSON path that it cannot read.
        """
        if self._sql.name != "sqlite":
            return []
        marks = ", ".join(map(self._sql.value, sorted(self._number_marks)))
        clauses = []
        for name in features:
            if not (column := self._columns[name]).is_coded:
                cell, readings = self._sql.column(name), self._readings
                reading = readings.number if column.kind == "number" else readings.moment
                problem = self._sql.value(f"The column {name} must hold {column.kind}s, not: ")
                clauses.append(
                    f"WHEN {self._read(reading, name)} IS NULL"
                    f" AND TRIM({cell}, CHAR(9, 10, 13, 32, 160)) NOT IN ({marks})"
                    f" THEN JSON_EXTRACT('[]', {problem} || {cell})"
                )
        return clauses

    def holds(self, condition: OnFeature) -> str:
        if isinstance(condition, Interval):
            return self._interval(condition)
        tests = self._memberships(condition)
        tests += [f"{self._known(condition.feature)} IS NULL"] if condition.missing else []
        return " OR ".join(tests) or self._sql.value(False)

    def cell(self, feature: str) -> str:
        """A feature's value for a formula to use, or NULL if it is missing.

        Numbers and truth values are doubles, and a text category is spelt as the tree spells it.
        """
        column, kinds, readings = self._columns[feature], self._kinds(feature), self._readings
        if column.kind == "number":
            return self._known(feature)
        if not column.is_coded or kinds & {date, object}:
            is_text_time = self._sql.name == "sqlite" and object not in kinds
            return (
                self._read(readings.moment, feature) if is_text_time else self._sql.column(feature)
            )
        if kinds == {float}:
            value, respelt = self._read(readings.number_label, feature), []
        else:
            value, spelt = self._read(readings.text, feature), self._spelt(feature)
            value = f"TRIM({value})" if self._ignores_padding(feature) else value
            respelt = [v for v in column.levels if v in spelt or v != str(v).strip(" ")]
        cases = (
            f" WHEN {self.holds(OneOf(feature, (v,)))} THEN {self._sql.value(v)}" for v in respelt
        )
        return f"CASE{''.join(cases)} WHEN {self._known(feature)} IS NOT NULL THEN {value} END"

    def _read(self, reading: str, feature: str) -> str:
        return reading.format(cell=self._sql.column(feature))

    def _number(self, reading: str, feature: str) -> str:
        number = self._read(reading, feature)
        for gap in self._gap_numbers:  # such as -999
            number = f"NULLIF({number}, {self._sql.number(gap)})"
        return number

    def _null_if_missing(self, feature: str) -> str:
        column = self._columns[feature]
        if column.kind == "number":
            return self._number(self._readings.number, feature)
        if not column.is_coded:
            return self._read(self._readings.moment, feature)
        marks = self._word_marks
        if str not in self._kinds(feature):  # then floats count too, as the databases write them
            marks = self._number_marks.union(["NaN", "nan"], map(str, self._gap_numbers))
        cell = self._read(self._readings.text, feature)
        marks = marks.difference(str(level).strip() for level in column.levels)
        if not marks:
            return cell
        is_mark = _among(f"TRIM({cell})", map(self._sql.value, sorted(marks)))
        return f"CASE WHEN NOT {is_mark} THEN 1 END"

    def _interval(self, condition: Interval) -> str:
        sign, at = ("<=", condition.up_to) if condition.above is None else (">", condition.above)
        name, true = condition.feature, self._sql.value(True)
        if at is None:
            return true if condition.missing else f"{self._known(name)} IS NOT NULL"
        if isinstance(at, date):
            test = f"{self._read(self._readings.moment, name)} {sign} {self._moment(at)}"
        else:
            reading = self._readings.stored_number if _is_misread(at) else self._readings.number
            test = f"{self._number(reading, name)} {sign} {self._sql.number(at)}"
        return f"COALESCE({test}, {true})" if condition.missing else test

    def _moment(self, at: date) -> str:
        if self._sql.name == "sqlite":
            return self._sql.value(as_datetime(at).isoformat(" ", "microseconds"))
        return self._readings.moment.format(cell=self._sql.value(as_datetime(at)))

    def _memberships(self, condition: OneOf) -> list[str]:
        """Tests, of which one holds if the cell is among the values or spells one of them."""
        name, readings, value = condition.feature, self._readings, self._sql.value
        spelt, tests = self._spelt(name), []
        values: list[Any]
        for kind, values in groupby(_kind, condition.values).items():
            if kind is str:
                test = self._is_text(name, values)
                numbers = [spelt[text] for text in values if text in spelt]
                if numbers or self._is_mixed(name):
                    otherwise = self._is_one_of(name, numbers) if numbers else value(False)
                    is_number = self._read(readings.is_number, name)
                    test = f"CASE WHEN {is_number} THEN {otherwise} ELSE {test} END"
            elif kind is float:
                test = self._is_one_of(name, values)
                if self._is_mixed(name):
                    test = f"{test} AND {self._read(readings.is_number, name)}"
            elif kind is date:
                test = _among(self._read(readings.moment, name), map(self._moment, values))
            else:
                test = _among(self._sql.column(name), map(value, values))
            tests.append(test)
        return tests

    def _is_text(self, feature: str, labels: Sequence[str]) -> str:
        cell, value = self._read(self._readings.text, feature), self._sql.value
        if not self._ignores_padding(feature):
            return _among(cell, map(value, labels))
        test = _among(f"TRIM({cell})", (value(label.strip(" ")) for label in labels))
        meanings = map(self._spelt(feature).get, labels)
        if truths := [value(str(each).lower()) for each in meanings if isinstance(each, bool)]:
            return f"({test} OR {_among(f'LOWER(TRIM({cell}))', truths)})"
        return test

    def _levels_differ_unpadded(self, feature: str) -> bool:
        levels = self._columns[feature].levels
        return bool(isdistinct([level.strip() for level in levels if isinstance(level, str)]))

    def _is_one_of(self, feature: str, numbers: Sequence[Any]) -> str:
        if any(isinstance(number, int) and abs(number) >= EXACT for number in numbers):
            # A double cannot tell such numbers apart, but their digits can.
            texts = (self._sql.value(str(number)) for number in numbers)
            return _among(self._read(self._readings.text, feature), texts)
        literals = (self._sql.number(float(number)) for number in numbers)
        return _among(self._read(self._readings.number_label, feature), literals)

    def _is_mixed(self, feature: str) -> bool:
        """In SQLite "1" and 1 can both be levels, and then the cell's own type decides."""
        return self._kinds(feature) >= {str, float}

    def _numbers_spelt(self, feature: str) -> dict[Hashable, Any]:
        """The number or truth value that each text level stands for, where no other level does."""
        levels = self._columns[feature].levels
        self._sql.check_one_type(levels, f"The categories of {feature!r}")
        return {
            alike[0]: number
            for (_, number), alike in groupby(meaning_of, levels).items()
            if isinstance(number, _NUMERIC) and len(alike) == 1 and isinstance(alike[0], str)
        }


def _kind(level: Hashable) -> type:
    if isinstance(level, _NUMERIC):
        return float
    return next((kind for kind in (str, date) if isinstance(level, kind)), object)


def _among(cell: str, literals: Iterable[str]) -> str:
    listed = list(literals)
    return f"{cell} = {listed[0]}" if len(listed) == 1 else f"{cell} IN ({', '.join(listed)})"


def _is_misread(at: float) -> bool:
    """Whether a whole float32, which means itself, is across the threshold from its short text."""
    least, most = _FLOAT32_RANGE
    if not least <= abs(at) <= most:
        return False
    nearest = np.float32(at)
    return (float(nearest) <= at) != (float(str(nearest)) <= at)

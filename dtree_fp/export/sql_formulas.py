"""Oblique splits, leaf models and users' own splits in SQL."""

import math
from typing import Any

from dtree_fp.display.conditions import OnBranch, OneOf
from dtree_fp.export.own_kinds import own_expression
from dtree_fp.export.sql_conditions import Conditions
from dtree_fp.export.sql_dialects import Dialect
from dtree_fp.tree.linear import Linear, Oblique, Term
from dtree_fp.tree.protocols import UNKNOWN, LeafModel, kind_name

# Each term adds one to an expression's height, and SQLite and DuckDB stop at a height of 1,000.
MAX_TERMS = 500


class Formulas:
    """Writes what is computed from several of a row's cells. NULL stands for no result."""

    def __init__(self, sql: Dialect, conditions: Conditions) -> None:
        self._sql, self._conditions = sql, conditions

    def prediction(self, model: LeafModel) -> str:
        if type(model) is Linear:
            return self._total(model.intercept, model)
        number = self._own(model)
        return self._null_if_nan(f"CAST({number} AS {self._sql.double})")

    def on_branch(self, condition: OnBranch) -> str:
        """True where the condition holds, else false or NULL."""
        split, branch = condition.split, condition.branch
        if type(split) is not Oblique:
            child = f"COALESCE(CAST({self._own(split)} AS INTEGER), {UNKNOWN})"
            return (
                f"{child} IN ({branch}, {UNKNOWN})" if condition.missing else f"{child} = {branch}"
            )
        total = self._total(0.0, split)
        if branch == UNKNOWN:
            return f"{total} IS NULL"
        test = f"{total} {'>' if branch else '<='} {self._sql.number(split.at)}"
        return f"COALESCE({test}, {self._sql.value(True)})" if condition.missing else test

    def _own(self, reader: Any) -> str:
        return own_expression(reader, "SQL", lambda name: f"({self._conditions.cell(name)})")

    def _total(self, start: float, form: Linear | Oblique) -> str:
        """Added from left to right, as `predict` does, so that the rounding is the same."""
        if len(form.terms) > MAX_TERMS:
            raise ValueError(
                f"The tree holds a sum of {len(form.terms):,} terms ({kind_name(form)}), and SQL "
                f"is limited to {MAX_TERMS}. Grow it with fewer, or export it as Python."
            )
        value = self._sql.value
        parts = [value(start)] if start or not form.terms else []
        parts += [f"{value(term.coefficient)} * {self._input(term)}" for term in form.terms]
        return self._null_if_nan(f"({' + '.join(parts)})")

    def _null_if_nan(self, number: str) -> str:
        """SQLite does so itself. The others take NaN for the greatest number."""
        return number if self._sql.name == "sqlite" else f"NULLIF({number}, 'NaN')"

    def _input(self, term: Term) -> str:
        value, name = self._sql.value, term.feature
        fill = value(term.fill)
        if term.level is not None:
            yes, no = (value(min(max(number, term.low), term.high)) for number in (1.0, 0.0))
            is_gap = self._conditions.holds(OneOf(name, (), missing=True))
            is_level = self._conditions.holds(OneOf(name, (term.level,)))
            return f"CASE WHEN {is_level} THEN {yes} WHEN {is_gap} THEN {fill} ELSE {no} END"
        cell = self._conditions.cell(name)
        if term.fill is not None and term.low <= term.fill <= term.high:
            return self._clipped(f"COALESCE({cell}, {fill})", term)
        clipped = self._clipped(cell, term)
        if clipped == cell:
            return cell
        # GREATEST and LEAST pass over a NULL.
        return f"CASE WHEN {cell} IS NULL THEN {fill} ELSE {clipped} END"

    def _clipped(self, number: str, term: Term) -> str:
        larger, smaller = ("MAX", "MIN") if self._sql.name == "sqlite" else ("GREATEST", "LEAST")
        if term.low > -math.inf:
            number = f"{larger}({number}, {self._sql.value(term.low)})"
        if term.high < math.inf:
            number = f"{smaller}({number}, {self._sql.value(term.high)})"
        return number

"""A tree as Python source that needs nothing installed."""

import math
from collections.abc import Iterator
from datetime import date
from typing import Any

from dtree_fp.display.conditions import Condition, Interval, OnBranch, OneOf
from dtree_fp.export import python_helpers as fixed
from dtree_fp.export.copied_source import definitions_for
from dtree_fp.export.guards import Guard, has_forks, routing, spell
from dtree_fp.export.json_values import encode
from dtree_fp.export.own_kinds import own_expression
from dtree_fp.records import reading
from dtree_fp.records.matching import reader_call
from dtree_fp.records.schema import Schema
from dtree_fp.tree import splits
from dtree_fp.tree.linear import Linear, Oblique, Term
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree, subtrees
from dtree_fp.tree.protocols import UNKNOWN, LeafModel, Split, is_model
from dtree_fp.tree.routing import own_shares
from dtree_fp.tree.whole_schema import schema_of


def to_python(tree: Tree, *, proba: bool = False) -> str:
    """The source of a module that defines `predict(row)` and answers as `predict_one` does.

    With `proba`, it also defines `CLASSES` and `predict_proba(row)`.

    >>> module = {}
    >>> exec(dt.to_python(dt.id3(melons)), module)
    >>> module["predict"]({"纹理": "稍糊", "触感": None})
    '否'
    """
    schema = schema_of(check_tree(tree))
    if proba and not schema.classes:
        raise ValueError("The tree predicts numbers, so it has no probabilities. Leave out proba.")
    mixes = proba or has_forks(tree)
    source, position = _Source(schema), {label: index for index, label in enumerate(schema.classes)}

    def step(part: Tree, indent: str) -> Iterator[str | tuple[Tree, str]]:
        if isinstance(part, Leaf):
            answer = source.answer(part.value)
            if mixes and schema.classes:
                shares = {position[label]: share for label, share in own_shares(part).items()}
                answer += f", {shares}"
            yield f"{indent}return {answer}\n"
            return
        route = routing(part)
        if route.fork:
            parts = ", ".join(repr(way.share) for way in route.ways)
            yield f"{indent}way = fork({parts}) if {source.guard(route.fork)} else None\n"
        for index, way in enumerate(route.ways[:-1]):
            test = source.guard(way.guard)
            yield f"{indent}if {f'way == {index} or ' if way.share else ''}{test}:\n"
            yield way.tree, indent + "    "
        yield route.ways[-1].tree, indent

    signature = "_follow(row, fork)" if mixes else "predict(row)"
    blocks = [f"\ndef {signature}:\n" + spell((tree, "    "), step)]
    constants = ""
    if mixes:
        blocks += [fixed.MIXED_CLASSES if schema.classes else fixed.MIXED_NUMBERS, fixed.LANDINGS]
    if mixes and schema.classes:
        labels, loss = source.literal(schema.classes), source.literal(schema.loss)
        constants = f"\nCLASSES = {labels}\nLOSS = {loss}\n"
    blocks += [helper for helper in fixed.IN_ORDER if helper in source.helpers]
    blocks += source.readers(_groups(tree, schema))
    imports = "".join(f"\n{line}" for line in sorted(source.imports, key=_import_order))
    return "\n".join([fixed.HEAD + (imports and imports + "\n") + constants, *blocks])


def _groups(tree: Tree, schema: Schema) -> dict[str, tuple[Any, ...]]:
    """By feature, the multiway groups of several categories that no known category looks like."""
    known = {
        (column.name, frozenset(level) - {None})
        for column in schema.features
        for level in column.levels
        if isinstance(level, tuple | frozenset)
    }
    found: dict[str, tuple[Any, ...]] = {}
    for part in subtrees(tree):
        if isinstance(part, Node) and splits.answers_unseen(split := part.split):
            for group in split.groups:
                if len(group) > 1 and (split.feature, frozenset(group) - {None}) not in known:
                    found[split.feature] = (*found.get(split.feature, ()), group)
    return found


def _import_order(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line


class _Source:
    """Writes expressions, and notes the helpers and standard modules that they need."""

    def __init__(self, schema: Schema) -> None:
        self._columns = {column.name: column for column in schema.features}
        self._notation = schema.notation
        self.helpers: set[str] = set()
        self.imports: set[str] = set()
        self.features: set[str] = set()

    def readers(self, groups: dict[str, tuple[Any, ...]]) -> list[str]:
        """The library's own code for reading cells, and a reader for each feature that is used."""
        if not self.features:
            return []
        used = (column for column in self._columns.values() if column.name in self.features)
        calls = {column.name: reader_call(column, self._notation) for column in used}
        needed = ["cell_in", *(make.__name__ for make, _ in calls.values())]
        definitions = definitions_for(reading, needed)
        if groups:
            definitions = [*definitions, *definitions_for(splits, ["check_not_groups"])]
        self.imports.update(each.source for each in definitions if each.is_import)
        entries = ""
        for name, (make, arguments) in calls.items():
            reader = make.__name__ + self.literal(arguments)
            if name in groups:
                reader = f"_grouped({self.literal(name)}, {self.literal(groups[name])}, {reader})"
            entries += f"    {self.literal(name)}: {reader},\n"
        functions = [f"\n{each.source}\n" for each in definitions if not each.is_import]
        return [*functions, *[fixed.GROUPED] * bool(groups), f"\n_READERS = {{\n{entries}}}\n"]

    def literal(self, value: Any) -> str:
        if isinstance(value, tuple):
            return f"({', '.join(map(self.literal, value))}{',' * (len(value) == 1)})"
        return self._encoded(encode(value))

    def _encoded(self, item: Any) -> str:
        """From the JSON form, so that no object's own `repr` ever becomes code."""
        if not isinstance(item, dict):
            kinds: tuple[Any, ...] = bool, int, float, str, type(None)
            return str(next(kind for kind in kinds if isinstance(item, kind)).__repr__(item))
        ((tag, text),) = item.items()
        if tag in ("float", "bytes"):
            return f"float({text!r})" if tag == "float" else repr(bytes.fromhex(text))
        if tag in ("decimal", "uuid"):
            self.imports.add(f"import {tag}")
            return f"decimal.Decimal({text!r})" if tag == "decimal" else f"uuid.UUID({text!r})"
        self.imports.add("import datetime")
        if tag == "microseconds":
            return f"datetime.timedelta(microseconds={text})"
        return f"datetime.{tag}.fromisoformat({text!r})"

    def answer(self, value: Any) -> str:
        if type(value) is Linear:
            return self._total(value.intercept, value.terms)
        return f"float({self._own(value)})" if is_model(value) else self.literal(value)

    def guard(self, guard: Guard) -> str:
        if len(guard.cases) == 1:
            condition, verdict = guard.cases[0]
            return self._condition(condition, verdict)
        cases = (f"{verdict} if {self._condition(c)} else " for c, verdict in guard.cases)
        return f"({''.join(cases)}{guard.otherwise})"

    def _condition(self, condition: Condition, holds: bool = True) -> str:
        if isinstance(condition, OnBranch):
            return self._on_branch(condition)
        cell = self._arguments(condition.feature)
        if isinstance(condition, OneOf):
            values = (*condition.values, *[None] * condition.missing)
            if len(values) != 1:
                return f"_value{cell} {'in' if holds else 'not in'} {self.literal(values)}"
            signs = ("is not", "is") if values[0] is None else ("!=", "==")
            return f"_value{cell} {signs[holds]} {self.literal(values[0])}"
        return self._interval(condition, cell)

    def _arguments(self, feature: str, *more: Any) -> str:
        """What follows the name of a helper that reads a feature."""
        self.helpers.add(fixed.VALUE)
        self.features.add(feature)
        return f"(row, {', '.join(map(self.literal, (feature, *more)))})"

    def _cell(self, feature: str) -> str:
        """A feature's value: a float with NaN for missing, or a label or a datetime with None."""
        column = self._columns[feature]
        if column.is_coded:
            return f"_value{self._arguments(feature)}"
        name, helper = (
            ("_number", fixed.NUMBER) if column.kind == "number" else ("_moment", fixed.MOMENT)
        )
        self.helpers.add(helper)
        return name + self._arguments(feature)

    def _own(self, reader: Split | LeafModel) -> str:
        self.imports.update(["import datetime", "import math"])
        return own_expression(reader, "Python", self._cell)

    def _on_branch(self, condition: OnBranch) -> str:
        split, branch = condition.split, condition.branch
        if type(split) is not Oblique:
            self.helpers.add(fixed.BRANCH)
            test = f"in {branch, UNKNOWN}" if condition.missing else f"== {branch}"
            return f"_branch({self._own(split)}) {test}"
        total, at = self._total(0.0, split.terms), self.literal(split.at)
        if branch == UNKNOWN:
            self.imports.add("import math")
            return f"math.isnan({total})"
        if condition.missing:  # NaN fails the other branch's test too
            return f"not {total} {'<=' if branch else '>'} {at}"
        return f"{total} {'>' if branch else '<='} {at}"

    def _total(self, start: float, terms: tuple[Term, ...]) -> str:
        self.helpers.add(fixed.TOTAL)
        products = (f"{self.literal(term.coefficient)} * {self._input(term)}" for term in terms)
        return f"_total({', '.join([self.literal(start), *products])})"

    def _input(self, term: Term) -> str:
        if term.level is None:
            number = self._cell(term.feature)
        else:
            self.helpers.add(fixed.IS)
            number = f"_is{self._arguments(term.feature, term.level)}"
        if (term.low, term.high, term.fill) == (-math.inf, math.inf, None):
            return number
        self.helpers.add(fixed.GUARDED)
        guards = term.low, term.high, math.nan if term.fill is None else term.fill
        return f"_guarded({number}, {', '.join(map(self.literal, guards))})"

    def _interval(self, condition: Interval, cell: str) -> str:
        sign, at = ("<=", condition.up_to) if condition.above is None else (">", condition.above)
        if isinstance(at, date):
            self.helpers.add(fixed.MOMENT)
            test = f"_moment{cell} {sign} {self.literal(reading.as_datetime(at))}"
        elif at is None:
            return "True" if condition.missing else f"_value{cell} is not None"
        else:
            self.helpers.add(fixed.NUMBER)
            test = f"_number{cell} {sign} {self.literal(at)}"
        if condition.missing:
            return f"_value{cell} is None or {test}"
        return f"_value{cell} is not None and {test}" if isinstance(at, date) else test

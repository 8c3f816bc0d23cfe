"""A tree as Python source that needs nothing installed."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from dtree_fp.display.conditions import Condition, Interval, OneOf
from dtree_fp.export.copied_source import definitions_for
from dtree_fp.export.guards import Guard, has_forks, routing, spell
from dtree_fp.export.json_values import encode
from dtree_fp.records import reading
from dtree_fp.records.matching import reader_call
from dtree_fp.records.schema import Schema
from dtree_fp.tree.nodes import Leaf, Tree, check_tree
from dtree_fp.tree.routing import CLASS_TIE, own_shares
from dtree_fp.tree.whole_schema import schema_of

_HEAD = '"""A decision tree. A row maps each feature to its value, or to None if missing."""\n'

_VALUE = """
def _value(row, name):
    return _READERS[name](cell_in(row, name))
"""

_NUMBER = '''
def _number(row, name):
    """NaN if the value is missing, so that it fails every comparison."""
    value = _value(row, name)
    return float("nan") if value is None else value
'''

_MOMENT = """
def _moment(row, name):
    return as_datetime(_value(row, name))
"""

_LANDINGS = '''
def _landings(row):
    """Follow the tree once for each way through the splits that have no answer for the row."""
    landed, pending = [], [[]]
    while pending:
        ways, passed, share = pending.pop(), 0, 1.0

        def fork(*shares):
            nonlocal passed, share
            if passed == len(ways):
                first, *others = [way for way, part in enumerate(shares) if part > 0]
                pending.extend([*ways, way] for way in reversed(others))
                ways.append(first)
            way = ways[passed]
            passed, share = passed + 1, share * shares[way]
            return way

        answer = _follow(row, fork)
        landed.append((share, answer))
    return landed
'''

_CLASSES = f'''
def _mix(landed):
    mixed = [0.0] * len(CLASSES)
    for share, (_, shares) in landed:
        for index, part in shares.items():
            mixed[index] += share * part
    return mixed


def predict_proba(row):
    """The probability of each of CLASSES."""
    return _mix(_landings(row))


def predict(row):
    landed = _landings(row)
    if len(landed) == 1:
        return landed[0][1][0]
    merits = _mix(landed)
    if LOSS:
        worst = max(map(max, LOSS))
        merits = [sum(p * c / -worst for p, c in zip(merits, costs)) for costs in zip(*LOSS)]
    enough = max(merits) - {CLASS_TIE!r}
    return next(label for label, merit in zip(CLASSES, merits) if merit >= enough)
'''

_MEANS = """
def predict(row):
    shares, answers = zip(*_landings(row))
    if len(answers) == 1:
        return answers[0]
    if isinstance(answers[0], tuple):
        return tuple(sum(s * a for s, a in zip(shares, output)) for output in zip(*answers))
    return sum(s * a for s, a in zip(shares, answers))
"""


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
    source, position = _Source(), {label: index for index, label in enumerate(schema.classes)}

    def step(part: Tree, indent: str) -> Iterator[str | tuple[Tree, str]]:
        if isinstance(part, Leaf):
            answer = source.literal(part.value)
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
        blocks += [_CLASSES if schema.classes else _MEANS, _LANDINGS]
    if mixes and schema.classes:
        labels, loss = source.literal(schema.classes), source.literal(schema.loss)
        constants = f"\nCLASSES = {labels}\nLOSS = {loss}\n"
    blocks += [helper for helper in (_NUMBER, _MOMENT, _VALUE) if helper in source.helpers]
    blocks += source.readers(schema)
    imports = "".join(f"\n{line}" for line in sorted(source.imports, key=_import_order))
    return "\n".join([_HEAD + (imports and imports + "\n") + constants, *blocks])


def _import_order(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line


class _Source:
    """Writes expressions, and notes the helpers and standard modules that they need."""

    def __init__(self) -> None:
        self.helpers: set[str] = set()
        self.imports: set[str] = set()
        self.features: set[str] = set()

    def readers(self, schema: Schema) -> list[str]:
        """The library's own code for reading cells, and a reader for each feature that is used."""
        if not self.features:
            return []
        used = (column for column in schema.features if column.name in self.features)
        calls = {column.name: reader_call(column, schema.notation) for column in used}
        needed = ["cell_in", *(make.__name__ for make, _ in calls.values())]
        definitions = definitions_for(reading, needed)
        self.imports.update(each.source for each in definitions if each.is_import)
        entries = "".join(
            f"    {self.literal(name)}: {make.__name__}{self.literal(arguments)},\n"
            for name, (make, arguments) in calls.items()
        )
        functions = [f"\n{each.source}\n" for each in definitions if not each.is_import]
        return [*functions, f"\n_READERS = {{\n{entries}}}\n"]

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

    def guard(self, guard: Guard) -> str:
        if len(guard.cases) == 1:
            condition, verdict = guard.cases[0]
            return self._condition(condition, verdict)
        cases = (f"{verdict} if {self._condition(c)} else " for c, verdict in guard.cases)
        return f"({''.join(cases)}{guard.otherwise})"

    def _condition(self, condition: Condition, holds: bool = True) -> str:
        self.helpers.add(_VALUE)
        self.features.add(condition.feature)
        cell = f"(row, {self.literal(condition.feature)})"
        if isinstance(condition, OneOf):
            values = (*condition.values, *[None] * condition.missing)
            if len(values) != 1:
                return f"_value{cell} {'in' if holds else 'not in'} {self.literal(values)}"
            signs = ("is not", "is") if values[0] is None else ("!=", "==")
            return f"_value{cell} {signs[holds]} {self.literal(values[0])}"
        return self._interval(condition, cell)

    def _interval(self, condition: Interval, cell: str) -> str:
        sign, at = ("<=", condition.up_to) if condition.above is None else (">", condition.above)
        if isinstance(at, date):
            self.helpers.add(_MOMENT)
            test = f"_moment{cell} {sign} {self.literal(reading.as_datetime(at))}"
        elif at is None:
            return "True" if condition.missing else f"_value{cell} is not None"
        else:
            self.helpers.add(_NUMBER)
            test = f"_number{cell} {sign} {self.literal(at)}"
        if condition.missing:
            return f"_value{cell} is None or {test}"
        return f"_value{cell} is not None and {test}" if isinstance(at, date) else test

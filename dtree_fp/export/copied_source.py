"""The source of some of a module's definitions, for a program that cannot import the module."""

import ast
import inspect
from collections.abc import Iterable
from functools import cache
from types import ModuleType
from typing import NamedTuple


class Definition(NamedTuple):
    """An import or a function, and every name that it mentions."""

    source: str
    mentions: frozenset[str]
    is_import: bool


@cache
def _definitions(module: ModuleType) -> dict[str, Definition]:
    source = inspect.getsource(module)
    found = {}
    for statement in ast.parse(source).body:
        text = ast.get_source_segment(source, statement) or ""
        if isinstance(statement, ast.FunctionDef):
            names = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
            found[statement.name] = Definition(text, frozenset(names), is_import=False)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                found[alias.name] = Definition(text, frozenset(), is_import=True)
    return found


def definitions_for(module: ModuleType, names: Iterable[str]) -> list[Definition]:
    """The named functions, with the functions and imports that they need, in the module's order."""
    known, needed, pending = _definitions(module), set(), list(names)
    while pending:
        name = pending.pop()
        if name in known and name not in needed:
            needed.add(name)
            pending += known[name].mentions
    return [definition for name, definition in known.items() if name in needed]

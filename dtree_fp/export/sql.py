"""A tree as one SQL expression."""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing
from typing import Any, TypeAlias

import numpy as np
from toolz import concat, unique

from dtree_fp._support.errors import InputError, Option, Wording
from dtree_fp.display.conditions import Condition, OnBranch, can_answer
from dtree_fp.export.guards import Guard, Way, has_forks, routing, spell
from dtree_fp.export.sql_conditions import Conditions
from dtree_fp.export.sql_dialects import Dialect
from dtree_fp.export.sql_formulas import Formulas
from dtree_fp.records.schema import Schema
from dtree_fp.tree.nodes import Leaf, Node, Tree, check_tree, subtrees
from dtree_fp.tree.protocols import is_model
from dtree_fp.tree.routing import CLASS_TIE, class_shares
from dtree_fp.tree.walks import depth
from dtree_fp.tree.whole_schema import schema_of, splits_of

# Mixing nests two operators for each level, and SQLite and DuckDB stop at a height of 1,000.
MAX_MIXED_DEPTH = 150
_TERMS = 16  # longer sums are grouped, as each term adds to the height

_Pieces: TypeAlias = Iterator[str | tuple[Tree, str]]
_Answer: TypeAlias = Callable[[Leaf], str]


class _Writer:
    """What writes the parts of one tree's expression."""

    def __init__(self, sql: Dialect, schema: Schema) -> None:
        self.sql, self.value = sql, sql.value
        self.conditions = Conditions(sql, schema)
        self.formulas = Formulas(sql, self.conditions)

    def guard(self, guard: Guard) -> str:
        if len(guard.cases) == 1:
            condition, verdict = guard.cases[0]
            test = self._holds(condition)
            return test if verdict else f"({test}) IS NOT {self.value(True)}"
        cases = (f"WHEN {self._holds(c)} THEN {self.value(to)} " for c, to in guard.cases)
        return f"CASE {''.join(cases)}ELSE {self.value(guard.otherwise)} END"

    def number(self, answer: Any) -> str:
        return self.formulas.prediction(answer) if is_model(answer) else self.value(float(answer))

    def _holds(self, condition: Condition) -> str:
        if isinstance(condition, OnBranch):
            return self.formulas.on_branch(condition)
        return self.conditions.holds(condition)


def to_sql(
    tree: Tree,
    *,
    dialect: str = "sqlite",
    table: str | None = None,
    probability_of: Hashable = None,
    output: int | None = None,
) -> str:
    """One expression for "sqlite", "duckdb" or "postgres" that gives the tree's answer.

    NULL is a missing value, and `table` qualifies the column names. `probability_of` asks for
    one class's probability instead; `output` picks one number of a tree that predicts several.

    >>> tree = dt.Node(dt.Threshold("age", 17), (dt.Leaf("child"), dt.Leaf("adult")), missing=1)
    >>> print(dt.to_sql(tree, dialect="sqlite"))
    CASE
      WHEN ... <= 17.0 THEN 'child'
      ELSE 'adult'
    END
    """
    schema = schema_of(check_tree(tree))
    writer = _Writer(Dialect(dialect, table), schema)
    answer = _answer(tree, schema, writer, probability_of, output)
    text = _cases(tree, writer, answer, writer.conditions.refusals(unique(_features_read(tree))))
    if has_forks(tree):
        if depth(tree) > MAX_MIXED_DEPTH:
            raise _too_deep(tree, f"{dialect}, which can mix answers {MAX_MIXED_DEPTH} levels down")
        if schema.classes and probability_of is None:
            mixed = _best_class(tree, writer, schema)
        else:
            mixed = _weighted_sum(tree, writer, answer)
        text = f"COALESCE({text},\n{mixed})"  # complete rows never get as far as the mixing
    if dialect == "sqlite":
        _check_sqlite_parses(tree, text)
    return text


def _answer(
    tree: Tree, schema: Schema, writer: _Writer, label: Hashable, output: int | None
) -> _Answer:
    has_several = isinstance(tree.value, tuple) and not (schema.classes or is_model(tree.value))
    outputs = len(tree.value) if has_several else 0
    if output not in (range(outputs) if outputs else [None]):
        raise ValueError(
            f"An expression gives one number. Choose it with output=0 to {outputs - 1}."
            if outputs
            else "The tree has one answer for each row. Leave out output."
        )
    if label is not None:
        if label not in schema.classes:
            raise ValueError(f"{label!r} is not one of the classes {schema.classes[:20]}.")
        return lambda leaf: writer.value(class_shares(leaf, (label,))[0])
    if schema.classes:
        writer.sql.check_one_type({part.value for part in subtrees(tree)}, "The labels")
        return lambda leaf: writer.value(leaf.value)
    return lambda leaf: writer.number(leaf.value if output is None else leaf.value[output])


def _features_read(tree: Tree) -> Iterator[str]:
    for part in subtrees(tree):
        if isinstance(part, Node):
            yield from concat(split.features for split in splits_of(part))
        if is_model(part.value) and (isinstance(part, Leaf) or can_answer(part)):
            yield from part.value.features


def _cases(tree: Tree, writer: _Writer, answer: _Answer, refusals: list[str]) -> str:
    """The answer for a row that goes one way, and NULL for one that is shared."""

    def step(part: Tree, indent: str) -> _Pieces:
        if isinstance(part, Leaf) and not (part is tree and refusals):
            yield answer(part)
            return
        yield "CASE"
        if part is tree:
            yield from (f"\n  {clause}" for clause in refusals)
        while isinstance(part, Node):
            route = routing(part)
            if route.fork:
                yield f"\n{indent}  WHEN {writer.guard(route.fork)} THEN NULL"
            # CASE needs a WHEN, even where a split has one branch that takes everything.
            for way in route.ways[:-1] or route.ways:
                yield f"\n{indent}  WHEN {writer.guard(way.guard)} THEN "
                yield way.tree, indent + "  "
            part = route.ways[-1].tree
        yield f"\n{indent}  ELSE {answer(part)}\n{indent}END"

    return spell((tree, ""), step)


def _weighted_sum(tree: Tree, writer: _Writer, number: _Answer) -> str:
    """Each branch's number, times how much of the row goes there."""
    # Times 0, an infinity or a model's NULL is not 0, so such a tree skips what is not reached.
    skips = not all(_is_finite(part.value) for part in subtrees(tree))

    def step(part: Tree, indent: str) -> _Pieces:
        if isinstance(part, Leaf):
            yield number(part)
            return
        route = routing(part)
        fork = writer.guard(route.fork) if route.fork else ""

        def terms(ways: tuple[Way, ...]) -> _Pieces:
            size = 1 if len(ways) <= _TERMS else -(-len(ways) // _TERMS)
            for start in range(0, len(ways), size):
                yield f"\n{indent}+ " if start else ""
                if size > 1:
                    yield from bracketed(ways[start : start + size])
                    continue
                way = ways[start]
                shared = f" WHEN {fork} THEN {writer.value(way.share)}" if way.share else ""
                weight = f"CASE WHEN {writer.guard(way.guard)} THEN 1{shared} ELSE 0 END"
                yield f"CASE WHEN {weight} > 0 THEN " if skips else ""
                yield way.tree, indent + "  " * (way is not route.ways[-1])
                yield f" * {weight}" + (" ELSE 0 END" if skips else "")

        def bracketed(ways: tuple[Way, ...]) -> _Pieces:
            yield "("
            yield from terms(ways)
            yield ")"

        # The largest goes first, where a parser holds least, and is kept out of the long sum.
        largest, others = route.ways[-1:], route.ways[:-1]
        yield "("
        yield from terms(largest)
        if others:
            yield f"\n{indent}+ "
            yield from bracketed(others) if len(others) > 1 else terms(others)
        yield ")"

    return spell((tree, "  "), step)


def _is_finite(answer: Any) -> bool:
    parts = answer if isinstance(answer, tuple) else (answer,)
    return not is_model(answer) and all(math.isfinite(p) for p in parts if isinstance(p, float))


def _best_class(tree: Tree, writer: _Writer, schema: Schema) -> str:
    """A subquery with a row for each class, so that the tree is written once, not once a class."""
    labels, mark = schema.classes, "dt_"
    while any(column.name.lower().startswith(mark) for column in schema.features):
        mark += "_"  # the subquery's names must not hide the table's
    index, merit, top = f"{mark}class", f"{mark}merit", f"{mark}top"
    loss = None if schema.loss is None else np.array(schema.loss) / -np.max(schema.loss)

    def leaf_merit(leaf: Leaf) -> str:
        shares = np.array(class_shares(leaf, labels))
        merits = enumerate((shares if loss is None else shares @ loss).tolist())
        cases = "".join(f"WHEN {i} THEN {writer.value(each)} " for i, each in merits if each)
        return f"CASE {index} {cases}ELSE 0 END" if cases else "0"

    names = " ".join(f"WHEN {i} THEN {writer.value(label)}" for i, label in enumerate(labels))
    rows = ", ".join(f"({i})" for i in range(len(labels)))
    return (
        f"(WITH {mark}classes({index}) AS (VALUES {rows}),\n"
        f"{mark}merits AS (SELECT {index},\n  {_weighted_sum(tree, writer, leaf_merit)}\n"
        f"  AS {merit} FROM {mark}classes),\n"
        f"{mark}ranks AS (SELECT *, MAX({merit}) OVER () AS {top} FROM {mark}merits)\n"
        f"SELECT CASE MIN({index}) {names} END\n"
        f"FROM {mark}ranks WHERE {merit} >= {top} - {CLASS_TIE!r})"
    )


def _too_deep(tree: Tree, target: str) -> InputError:
    return InputError(
        f"The tree, of depth {depth(tree)}, is too deep for {target}. Prune it, grow it with ",
        Option("max_depth"),
        " or with ",
        Wording('missing="learn"', "--algorithm cart"),  # neither shares a row between branches
        ", or use ",
        Wording("to_python", "--format python"),
        ".",
    )


def _check_sqlite_parses(tree: Tree, text: str) -> None:
    """SQLite's limit on nesting depends on its version, so ask the one at hand."""
    import sqlite3

    with closing(sqlite3.connect(":memory:")) as database:
        try:  # The brackets leave room for the caller's query. With no table, it is only parsed.
            database.execute(f"SELECT {'(' * 8}{text}{')' * 8} FROM absent")
        except sqlite3.Error as error:
            if "no such table" not in str(error):
                raise _too_deep(tree, f"SQLite {sqlite3.sqlite_version} ({error})") from None

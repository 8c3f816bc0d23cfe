"""The saved form, which docs/shipping.md specifies, and what it may hold."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from toolz import unique

from dtree_fp.export.json_values import decode
from dtree_fp.records.schema import Schema
from dtree_fp.tree.nodes import Tree
from dtree_fp.tree.whole_schema import schema_of

FORMAT, VERSION = "dtree_fp.tree", 2


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def fields_of(item: Any, /, **types: type) -> list[Any]:
    """The values of an object that must have exactly these keys, of these types."""
    if not isinstance(item, dict) or item.keys() != types.keys():
        found = list(item) if isinstance(item, dict) else item
        raise ValueError(f"expected an object with the keys {list(types)}, found {found!r:.80}")
    for name, kind in types.items():
        if kind is not object and type(item[name]) is not kind:
            raise ValueError(f"{name!r} must be of type {kind.__name__}, not {item[name]!r:.60}")
    return [item[name] for name in types]


def numbers_in(items: Any) -> tuple[float, ...]:
    numbers = decode(items)
    if not (isinstance(numbers, tuple) and {*map(type, numbers)} <= {int, float}):
        raise ValueError(f"expected a list of numbers, found {items!r:.60}")
    return tuple(map(float, numbers))


def _check_schema(schema: Schema) -> None:
    names = [column.name for column in schema.features]
    require(len(set(names)) == len(names), "A schema names a feature twice.")
    for column in (*schema.features, schema.target, *schema.extra):
        distinct = len(set(column.levels)) == len(column.levels)
        require(distinct, f"The column {column.name!r} lists a level twice.")
        require(column.is_coded or not column.levels, f"{column.name!r} cannot have levels.")
    if schema.loss is not None:
        costs = [cost for row in schema.loss for cost in row]
        require(
            {len(schema.loss), *map(len, schema.loss)} == {len(schema.classes)}
            and _are_amounts(costs),
            "A loss matrix needs a cost of at least 0 for each pair of classes, and one above 0.",
        )
    if schema.class_weight is not None:
        require(
            len(schema.class_weight) == len(schema.classes) and _are_amounts(schema.class_weight),
            "Class weights need a factor of at least 0 for each class, and one above 0.",
        )


def _are_amounts(numbers: Sequence[float]) -> bool:
    return all(0 <= number < math.inf for number in numbers) and any(numbers)


def distinct_schemas(parts: list[Tree]) -> list[Schema]:
    return list(unique(part.schema for part in parts if part.schema))


def check_usable(tree: Tree, parts: list[Tree]) -> None:
    """What the constructors leave unchecked, and prediction or pruning relies on."""
    for schema in distinct_schemas(parts):
        _check_schema(schema)
    for part in parts:
        if stats := part.stats:
            sums, count = stats.sums, len(part.schema.classes) if part.schema else 0
            require(
                not part.schema or len(sums) == count + len(part.schema.sums),
                "A node's statistics must hold one number for each class and named sum.",
            )
            amounts = chain([stats.rows, stats.weight], sums[:count])
            require(
                all(0 <= amount < math.inf for amount in amounts),
                "A node's rows and weights must be finite and at least 0.",
            )
    whole = schema_of(tree)
    for column in (*whole.features, whole.target):
        known = all(level == level for level in column.levels)
        require(known, f"NaN is a missing value, so it cannot be a level of {column.name!r}.")
    if not whole.classes:
        shapes = {len(p.value) if isinstance(p.value, tuple) else None for p in parts}
        require(len(shapes) == 1, "Every answer must have the same number of outputs.")

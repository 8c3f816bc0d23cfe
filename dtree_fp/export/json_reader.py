"""Reading a saved tree, trusting none of it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, get_args

from dtree_fp._support import collector_paused
from dtree_fp._support.errors import InputError, Wording
from dtree_fp.export.json_format import (
    FORMAT,
    VERSION,
    check_usable,
    fields_of,
    numbers_in,
    require,
)
from dtree_fp.export.json_kinds import Kinds, kinds_by_name, read_answer, read_split
from dtree_fp.export.json_migration import (
    node_from_version_1,
    schema_from_version_1,
    with_classes_of_version_1,
)
from dtree_fp.export.json_values import decode
from dtree_fp.records.schema import Column, Kind, Notation, Schema
from dtree_fp.tree.nodes import Leaf, Node, Stats, Tree, subtrees
from dtree_fp.tree.splits import Shares, Surrogate, Surrogates, policy_shown

_POLICIES = ("learn", "fractional", "surrogate", None)


def from_json(text: str | bytes, *, kinds: Iterable[type] = ()) -> Tree:
    """The tree that `to_json` wrote. A damaged file raises ValueError.

    `kinds` lists the classes of any splits and answers of your own. Their `from_json` is the only
    code that loading runs.

    >>> dt.from_json('{"format": "dtree_fp.tree", "version": 9}')
    Traceback (most recent call last):
    ValueError: The tree was saved in format version 9, and this dtree_fp reads up to 2. ...
    """
    import json

    if not isinstance(text, str | bytes):
        raise TypeError(f"Give JSON text, not {type(text).__name__}. To read a file, use dt.load.")
    named = kinds_by_name(kinds)
    with collector_paused():
        with _reading("the JSON text"):
            whole = json.loads(text, object_pairs_hook=_without_repeats)
        if not isinstance(whole, dict) or whole.get("format") != FORMAT:
            raise InputError(
                f'This is no saved tree: it lacks "format": "{FORMAT}". ',
                Wording("For nested dicts, use dt.from_dict.", "Give a file that --output wrote."),
            )
        if type(version := whole.get("version")) is int and version > VERSION:
            raise ValueError(
                f"The tree was saved in format version {version}, and this dtree_fp reads "
                f"up to {VERSION}. Upgrade dtree_fp."
            )
        with _reading("the top level"):
            _, _, tables, entries = fields_of(
                whole, format=str, version=int, schemas=list, nodes=list
            )
            require(version in (1, VERSION), f"there is no version {version}")
            require(bool(entries), "there are no nodes")
            if version == 1:
                nodes = (entry for entry in entries if isinstance(entry, dict))
                policy = policy_shown(_read_missing(node.get("missing")) for node in nodes)
                tables = [schema_from_version_1(table, policy) for table in tables]
                entries = list(map(node_from_version_1, entries))
        with _reading("the schemas"):
            schemas = [_read_schema(table) for table in tables]
        made: dict[int, Tree] = {}
        for index in reversed(range(len(entries))):
            with _reading(f"node {index}"):
                made[index] = _read_node(entries[index], made, schemas, named)
        with _reading("the nodes"):
            require(len(made) == 1, f"node {max(made)} is the child of no node")
            check_usable(made[0], list(subtrees(made[0])))
    return with_classes_of_version_1(made[0]) if version == 1 else made[0]


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:  # the file is sound, and the call must change
        raise
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ValueError(f"The saved tree is damaged, in {place}: {reason}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    made = dict(pairs)
    require(len(made) == len(pairs), "an object repeats a key")
    return made


def _read_column(item: Any) -> Column:
    name, kind, levels = fields_of(item, name=str, kind=str, levels=list)
    require(kind in get_args(Kind), f"{kind!r:.60} is no kind of column")
    return Column(name, kind, decode(levels))


def _read_schema(item: Any) -> Schema:
    features, target, extra, sums, estimates, loss, class_weight, notation, policy = fields_of(
        item,
        features=list,
        target=dict,
        extra=list,
        sums=list,
        estimates_target=bool,
        loss=object,
        class_weight=object,
        notation=dict,
        missing=object,
    )
    require(all(isinstance(name, str) for name in sums), "'sums' must hold names")
    require(loss is None or isinstance(loss, list), "'loss' must be a matrix or null")
    require(policy in _POLICIES, f"{policy!r:.60} is no policy for missing values")
    return Schema(
        tuple(map(_read_column, features)),
        _read_column(target),
        tuple(map(_read_column, extra)),
        tuple(sums),
        None if loss is None else tuple(map(numbers_in, loss)),
        class_weight=None if class_weight is None else numbers_in(class_weight),
        notation=_read_notation(notation),
        estimates_target=estimates,
        missing=policy,
    )


def _read_notation(item: Any) -> Notation:
    decimal, marks, date_format = fields_of(
        item, decimal=object, missing=object, date_format=object
    )
    require(decimal in (None, ".", ","), "'decimal' must be a point, a comma or null")
    require(isinstance(date_format, str | None), "'date_format' must be text or null")
    require(
        marks is None or (isinstance(marks, list) and all(isinstance(m, str) for m in marks)),
        "the notation's 'missing' must be a list of text or null",
    )
    return Notation(decimal, None if marks is None else tuple(marks), date_format)


def _read_missing(item: Any) -> Any:
    if not isinstance(item, dict):
        return item  # Node checks it
    if "shares" in item:
        return Shares(numbers_in(*fields_of(item, shares=list)))
    stand_ins, otherwise = fields_of(item, surrogates=list, otherwise=int)
    return Surrogates(map(_read_surrogate, stand_ins), otherwise)


def _read_surrogate(item: Any) -> Any:
    split, flipped = fields_of(item, split=dict, flipped=bool)
    return Surrogate(read_split(split, {}), flipped)


def _read_node(item: Any, made: dict[int, Tree], schemas: list[Schema], kinds: Kinds) -> Tree:
    """Takes its children out of `made`, which holds only later nodes: no cycle, no sharing."""
    require(isinstance(item, dict), "a node must be an object")
    known: dict[str, Any] = {}
    if "stats" in item:
        numbers = numbers_in(item.pop("stats"))
        require(len(numbers) >= 3, "'stats' must start with rows, weight and risk")
        known["stats"] = Stats(numbers[0], numbers[1], numbers[2], numbers[3:])
    if "schema" in item:
        place = item.pop("schema")
        require(type(place) is int and 0 <= place < len(schemas), "there is no such schema")
        known["schema"] = schemas[place]
    if "probabilities" in item:
        known["probabilities"] = numbers_in(item.pop("probabilities"))
    if len(item) <= 1:
        (value,) = fields_of(item, value=object)
        return Leaf(read_answer(value, kinds), **known)
    value, split, places, missing = fields_of(
        item, value=object, split=dict, children=list, missing=object
    )
    children: list[Any] = []
    for place in places:
        if type(place) is not int or place not in made:
            raise ValueError(f"child {place!r:.60} must be a later node with no other parent")
        children.append(made.pop(place))
    known |= {"missing": _read_missing(missing), "value": read_answer(value, kinds)}
    return Node(read_split(split, kinds), children, **known)

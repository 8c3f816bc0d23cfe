"""Each kind of split and of answer in JSON, written and read.

A user's kind is saved under the name of its class. That name is only ever looked up among the
classes that the reader's caller gives, so a file cannot choose what code runs.
"""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from dtree_fp._support.errors import InputError, Wording
from dtree_fp._support.formatting import plain
from dtree_fp.export.json_format import fields_of, numbers_in, require
from dtree_fp.export.json_values import decode, encode
from dtree_fp.export.own_kinds import refusal
from dtree_fp.tree.linear import Linear, LinearForm, Oblique
from dtree_fp.tree.protocols import is_model, kind_name
from dtree_fp.tree.splits import Multiway, Subset, Threshold, is_plain

Kinds: TypeAlias = Mapping[str, Any]  # users' classes, by name

_PLAIN_SPLITS: dict[str, tuple[type, dict[str, type]]] = {
    "threshold": (Threshold, {"at": object}),
    "subset": (Subset, {"left": list, "right": list}),
    "multiway": (Multiway, {"values": list}),
}


def kinds_by_name(kinds: Iterable[type]) -> Kinds:
    named: dict[str, type] = {}
    for kind in [kinds] if isinstance(kinds, type) else kinds:
        if not (isinstance(kind, type) and hasattr(kind, "from_json")):
            raise TypeError(f"kinds must list classes that have from_json, not {kind!r:.60}.")
        if named.setdefault(kind.__name__, kind) is not kind:
            raise ValueError(
                f"Two classes are named {kind.__name__}, and a saved tree cannot tell them apart."
            )
    return named


def saves_itself(value: object) -> bool:
    return hasattr(value, "to_json") and hasattr(value, "from_json")


def write_split(split: Any) -> dict[str, Any]:
    if is_plain(split):
        kind = kind_name(split).lower()
        own = {name: encode(getattr(split, name)) for name in _PLAIN_SPLITS[kind][1]}
        return {"kind": kind, "feature": split.feature, **own}
    if type(split) is Oblique:
        return {"kind": "oblique", "terms": _write_terms(split), "at": split.at}
    return _write_own(split)


def read_split(item: dict[str, Any], kinds: Kinds) -> Any:
    kind = item.get("kind")
    if kind == "custom":
        return _read_own(item, kinds)
    if kind == "oblique":
        _, terms, at = fields_of(item, kind=str, terms=list, at=object)
        return Oblique(at=numbers_in([at])[0], **_read_terms(terms))
    require(isinstance(kind, str) and kind in _PLAIN_SPLITS, f"{kind!r:.60} is no kind of split")
    make, types = _PLAIN_SPLITS[str(kind)]
    _, feature, *own = fields_of(item, kind=str, feature=str, **types)
    require(not isinstance(own[0], bool), "a threshold must be a number or a date")
    return make(feature, *map(decode, own))


def write_answer(value: Any) -> Any:
    if type(value) is Linear:
        return {"kind": "linear", "intercept": value.intercept, "terms": _write_terms(value)}
    return _write_own(value) if is_model(value) or saves_itself(value) else encode(value)


def read_answer(item: Any, kinds: Kinds) -> Any:
    kind = item.get("kind") if isinstance(item, dict) else None
    if kind == "linear":
        _, intercept, terms = fields_of(item, kind=str, intercept=object, terms=list)
        return Linear(intercept=numbers_in([intercept])[0], **_read_terms(terms))
    return _read_own(item, kinds) if kind == "custom" else decode(item)


def _write_terms(form: LinearForm) -> list[dict[str, Any]]:
    return [
        {
            "input": encode(key),
            "coefficient": coefficient,
            "bounds": encode(form.bounds.get(key)),
            "fill": form.fill.get(key),
        }
        for key, coefficient in form.coefficients.items()
    ]


def _read_terms(items: list[Any]) -> dict[str, Any]:
    """The arguments that `Oblique` and `Linear` share."""
    coefficients, bounds, fill = {}, {}, {}
    for item in items:
        name, coefficient, ends, stand_in = fields_of(
            item, input=object, coefficient=object, bounds=object, fill=object
        )
        key = decode(name)
        require(key not in coefficients, f"the input {key!r:.60} has two terms")
        (coefficients[key],) = numbers_in([coefficient])
        if ends is not None:
            bounds[key] = numbers_in(ends)
        if stand_in is not None:
            (fill[key],) = numbers_in([stand_in])
    return {"coefficients": coefficients, "bounds": bounds, "fill": fill}


def _write_own(value: Any) -> dict[str, Any]:
    import json

    name = kind_name(value)
    if not saves_itself(value):
        raise refusal(value, "JSON", "a method to_json() and a class method from_json(data)")
    data = value.to_json()
    try:
        text = json.dumps(data, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name}.to_json must give what strict JSON can hold: {error}.") from None
    again = value.from_json(json.loads(text))
    has_equality = any("__eq__" in vars(base) for base in type(value).__mro__[:-1])
    if type(again) is not type(value) or (has_equality and again != value):
        raise ValueError(
            f"{name}.from_json gave {again!r:.80} for what {value!r:.80} wrote. It must give an "
            "equal value. JSON turns tuples into lists, and keys into text."
        )
    return {"kind": "custom", "name": name, "data": json.loads(text)}


def _read_own(item: Any, kinds: Kinds) -> Any:
    _, name, data = fields_of(item, kind=str, name=str, data=object)
    if name not in kinds:
        shown = plain(name[:60])
        raise InputError(
            f"The saved tree holds a {shown}, which is not one of the library's own kinds. ",
            Wording(f"Pass its class, as in kinds=[{shown}].", "Load it in Python."),
        )
    try:
        return kinds[name].from_json(data)
    except Exception as error:  # whatever damaged data does to the user's code
        raise ValueError(f"{name}.from_json raised {error!r:.200}") from error

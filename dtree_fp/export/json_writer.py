"""A tree as a flat list of nodes in JSON."""

from typing import Any

import attrs

from dtree_fp.export.json_format import FORMAT, VERSION, check_usable, distinct_schemas
from dtree_fp.export.json_kinds import kinds_by_name, saves_itself, write_answer, write_split
from dtree_fp.export.json_values import encode
from dtree_fp.records.schema import Column, Schema
from dtree_fp.tree.nodes import Node, Tree, subtrees
from dtree_fp.tree.splits import Missing, Shares, Surrogates


def to_json(tree: Tree) -> str:
    """The whole tree as strict JSON, one node to a line, which `from_json` reads back exactly.

    >>> tree = dt.id3(melons)
    >>> dt.from_json(dt.to_json(tree)) == tree
    True
    """
    import json

    parts = list(subtrees(tree))
    check_usable(tree, parts)  # never write what cannot be read
    held = {type(part.value) for part in parts} | {
        type(p.split) for p in parts if isinstance(p, Node)
    }
    kinds_by_name(filter(saves_itself, held))
    places = {schema: index for index, schema in enumerate(distinct_schemas(parts))}
    dump = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode
    lines = []
    finished: list[int] = []
    for index in reversed(range(len(parts))):
        part = parts[index]
        entry = {"value": write_answer(part.value)}
        if isinstance(part, Node):
            entry["split"] = write_split(part.split)
            entry["children"] = [finished.pop() for _ in part.children]
            entry["missing"] = _write_missing(part.missing)
        if stats := part.stats:
            entry["stats"] = encode((stats.rows, stats.weight, stats.risk, *stats.sums))
        if part.probabilities:
            entry["probabilities"] = part.probabilities
        if part.schema:
            entry["schema"] = places[part.schema]
        finished.append(index)
        lines.append(dump(entry))
    tables = ",\n".join(dump(_write_schema(schema)) for schema in places)
    nodes = ",\n".join(reversed(lines))
    head = f'"format": "{FORMAT}", "version": {VERSION}'
    text = f'{{{head},\n"schemas": [\n{tables}\n],\n"nodes": [\n{nodes}\n]}}\n'
    return text.encode("utf-8", "backslashreplace").decode()  # escapes lone surrogates


def _write_missing(missing: Missing) -> Any:
    match missing:
        case Shares(shares):
            return {"shares": shares}
        case Surrogates(stand_ins, otherwise):
            each = [{"split": write_split(s.split), "flipped": bool(s.flipped)} for s in stand_ins]
            return {"surrogates": each, "otherwise": int(otherwise)}
    return missing


def _write_schema(schema: Schema) -> dict[str, Any]:
    def column(each: Column) -> dict[str, Any]:
        return {"name": each.name, "kind": each.kind, "levels": encode(each.levels)}

    return {
        "features": list(map(column, schema.features)),
        "target": column(schema.target),
        "extra": list(map(column, schema.extra)),
        "sums": schema.sums,
        "estimates_target": schema.estimates_target,
        "loss": encode(schema.loss),
        "class_weight": encode(schema.class_weight),
        "notation": attrs.asdict(schema.notation),
        "missing": schema.missing,
    }

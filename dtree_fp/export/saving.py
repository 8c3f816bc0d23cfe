"""Saving and loading."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from dtree_fp._support.errors import InputError
from dtree_fp.display.dot import to_dot
from dtree_fp.display.png import to_png
from dtree_fp.display.rules import to_rules
from dtree_fp.display.svg import to_svg
from dtree_fp.display.text import to_text
from dtree_fp.export.json_reader import from_json
from dtree_fp.export.json_writer import to_json
from dtree_fp.export.python_source import to_python
from dtree_fp.export.sql import to_sql
from dtree_fp.tree.nodes import Tree


def _rules_text(tree: Tree, **options: Any) -> str:
    return str(to_rules(tree, **options))


WRITERS: dict[str, Callable[..., str]] = {
    ".json": to_json,
    ".svg": to_svg,
    ".dot": to_dot,
    ".gv": to_dot,
    ".txt": to_text,
    ".rules": _rules_text,
    ".py": to_python,
    ".sql": to_sql,
}


def write_text(path: str | os.PathLike[str], text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    """Write so that the file is always either the old one or the whole new one."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or device cannot be replaced
        with open(path, "wb") as stream:
            stream.write(data)
        return
    target = os.path.realpath(path)  # a link stays a link
    draft = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            if os.path.exists(target):
                os.chmod(draft, os.stat(target).st_mode & 0o777)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:  # name the caller's file, not the draft
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def save(tree: Tree, path: str | os.PathLike[str], **options: Any) -> None:
    """Write a tree as .json, .svg, .png, .dot, .txt, .rules, .py or .sql, with its options.

    A failure or an interruption leaves an existing file as it was.

    >>> dt.save(dt.id3(melons), getfixture("tmp_path") / "melons.sql", dialect="postgres")
    """
    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".png":
        write_bytes(path, to_png(tree, **options))
    elif suffix in WRITERS:
        write_text(path, WRITERS[suffix](tree, **options).removesuffix("\n") + "\n")
    else:
        known = ", ".join([*WRITERS, ".png"])
        raise ValueError(f"The suffix of {os.fspath(path)!r} names no format. Use one of {known}.")


def load(path: str | os.PathLike[str], *, kinds: Iterable[type] = ()) -> Tree:
    """Read a tree that was saved as JSON. `kinds` is as for `from_json`.

    >>> path = getfixture("tmp_path") / "melons.json"
    >>> dt.save(dt.id3(melons), path)
    >>> dt.load(path) == dt.id3(melons)
    True
    """
    with open(path, "rb") as stream:
        data = stream.read()
    try:
        return from_json(data, kinds=kinds)
    except ValueError as error:
        is_json = os.path.splitext(path)[1].lower() == ".json"
        stop = "" if str(error).endswith(".") else "."
        hint = "" if is_json else " Only a tree saved as .json can be loaded."
        parts = error.args if isinstance(error, InputError) else (str(error),)
        raise InputError(f"{os.fspath(path)}: ", *parts, stop + hint) from None

"""Users' own splits and answers, which can be exported only if they say how."""

from collections.abc import Callable, Mapping
from typing import Any

from dtree_fp.tree.protocols import LeafModel, Split, kind_name


def refusal(value: object, language: str, methods: str) -> TypeError:
    return TypeError(
        f"The tree holds a {kind_name(value)}, which does not say how to write itself in "
        f"{language}. Give its class {methods}, or keep the tree with pickle."
    )


def own_expression(reader: Split | LeafModel, language: str, cell: Callable[[str], str]) -> str:
    """What a split or a model writes for itself in "Python" or "SQL", in brackets."""
    method = f"to_{language.lower()}"
    write: Callable[[Mapping[str, str]], Any] | None = getattr(reader, method, None)
    if write is None:
        raise refusal(reader, language, f"a method {method}(cells)")
    text = write({name: cell(name) for name in reader.features})
    if not (isinstance(text, str) and text.strip()):
        raise TypeError(
            f"{kind_name(reader)}.{method} must give an expression as text, not {text!r:.60}."
        )
    return f"({text.strip()})"

"""Errors as the command reports them."""

import ast
import re
import shlex

from dtree_fp._support.formatting import plain
from dtree_fp.cli.options import FILE_OPTIONS, ROLE_OPTIONS, flag

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_PHRASES = {
    "header=False": "--no-header",
    "missing=[]": "--missing ''",
    ", with None for missing": "",
    ", or load it with its own library and pass the table to dt.dataset": "",
    "missing='learn' or categories='subsets'": "--algorithm cart",
    "use dt.variance_reduction": "pass --task numbers",
    " when you make the dataset": "",
    "separator must": "--separator must",
}
# Quoted text is matched first, so that what a user's file says is passed over.
_PYTHON = re.compile(
    rf"(?<!\w)(?:{_QUOTED})|{'|'.join(map(re.escape, _PHRASES))}"
    rf"|(?<!\S)(?P<name>{'|'.join(ROLE_OPTIONS + FILE_OPTIONS)})=\[?(?P<value>{_QUOTED}|\d+)?\]?"
)


def _as_flag(match: re.Match[str]) -> str:
    if not match["name"]:
        return _PHRASES.get(match[0], match[0])
    if not match["value"]:
        return flag(match["name"])
    return typed(match["name"], str(ast.literal_eval(match["value"])))


def typed(option: str, value: str) -> str:
    """A flag and its value, as they would be typed in a shell.

    >>> typed("ignore", "编号"), typed("ignore", "row id"), typed("missing", "-x")
    ('--ignore 编号', "--ignore 'row id'", '--missing=-x')
    """
    word = value if value.isalnum() else shlex.quote(value) if value.isprintable() else plain(value)
    return f"{flag(option)}{'=' if value.startswith('-') else ' '}{word}"


def reason(error: Exception) -> str:
    """One line on what went wrong, with the library's keywords turned into flags.

    >>> reason(ValueError("Rename 'skip=1', or pass header=False or categorical=['zip']."))
    "Rename 'skip=1', or pass --no-header or --categorical zip."
    """
    if isinstance(error, OSError) and error.strerror:
        return f"{plain(error.filename)}: " * bool(error.filename) + f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this table. Use fewer rows or columns."
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(error))
    if isinstance(error, ValueError | TypeError | ImportError):
        return _PYTHON.sub(_as_flag, text)
    return f"{type(error).__name__}: {text}"

"""Errors as the command reports them."""

import shlex
from typing import Any

from dtree_fp._support.errors import InputError, Option, Wording
from dtree_fp._support.formatting import plain
from dtree_fp.cli.flags import flag


def _word(value: Any) -> str:
    text = str(value)
    return text if text.isalnum() else shlex.quote(text) if text.isprintable() else plain(text)


def typed(option: Option) -> str:
    """An option as it would be typed in a shell.

    >>> typed(Option("ignore", ["编号", "row id"])), typed(Option("missing", ["-x"]))
    ("--ignore 编号 'row id'", '--missing=-x')
    >>> typed(Option("header", False)), typed(Option("missing", [])), typed(Option("skip"))
    ('--no-header', "--missing ''", '--skip')
    """
    name, value = option.name, option.value
    if value is ... or isinstance(value, bool):
        return flag(f"no_{name}" if value is False else name)
    values = (value or [""]) if isinstance(value, list | tuple) else [value]
    if any(str(each).startswith("-") for each in values):  # which would pass for a flag
        return " ".join(f"{flag(name)}={_word(each)}" for each in values)
    return " ".join([flag(name), *map(_word, values)])


def spelt(*parts: str | Option | Wording) -> str:
    """The parts of a message in the command's terms."""

    def words(part: str | Option | Wording) -> str:
        if isinstance(part, Option):
            return typed(part)
        return part.command if isinstance(part, Wording) else part

    return "".join(map(words, parts))


def reason(error: Exception) -> str:
    """One line on what went wrong.

    >>> reason(InputError("Rename 'skip=1', or pass ", Option("categorical", ["zip"]), "."))
    "Rename 'skip=1', or pass --categorical zip."
    """
    if isinstance(error, OSError) and error.strerror:
        return f"{plain(error.filename)}: " * bool(error.filename) + f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this table. Use fewer rows or columns."
    text = spelt(*error.args) if isinstance(error, InputError) else str(error)
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    is_expected = isinstance(error, ValueError | TypeError | ImportError)
    return text if is_expected else f"{type(error).__name__}: {text}"

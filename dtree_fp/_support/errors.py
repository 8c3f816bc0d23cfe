"""Errors whose advice names options, so that each front end can spell them in its own way."""

from typing import Any

import attrs


@attrs.frozen
class Option:
    """An option that an error recommends, with the value to give it unless that is left open."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return f"{self.name}=" + ("" if self.value is ... else repr(self.value))


@attrs.frozen
class Wording:
    """A phrase that differs between Python and the command."""

    python: str
    command: str = ""

    def __str__(self) -> str:
        return self.python


class InputError(ValueError):
    """A table or an option that cannot be used. The message is its parts, joined.

    >>> print(InputError("Line 1 looks like data. Pass ", Option("header", False), "."))
    Line 1 looks like data. Pass header=False.
    """

    args: tuple[str | Option | Wording, ...]

    def __str__(self) -> str:
        return "".join(map(str, self.args))

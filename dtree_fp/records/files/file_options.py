"""What a reader is told about a file, in place of finding it out."""

from collections.abc import Collection
from typing import Any

import attrs

from dtree_fp._support import check_choice, check_whole
from dtree_fp._support.errors import InputError, Option, Wording
from dtree_fp.records.files.dates import is_date_form
from dtree_fp.records.tables import as_names


def _as_marks(missing: Any) -> tuple[str, ...] | None:
    if isinstance(missing, set | frozenset):  # whose order differs from run to run
        return tuple(sorted(as_names(missing)))
    return None if missing is None else as_names(missing)


@attrs.frozen(kw_only=True)
class FileOptions:
    """The options of `read` that describe the file."""

    header: bool = True
    separator: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] | None = attrs.field(default=None, converter=_as_marks)
    date_format: str | None = None
    skip: int | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __attrs_post_init__(self) -> None:
        header, separator = self.header, self.separator
        if not isinstance(header, bool):
            raise InputError(
                f"header must be True or False, not {header!r}. skip= passes over lines."
            )
        if separator is not None and (len(separator) != 1 or separator in '"\r\n\0'):
            raise InputError(
                Wording("separator", "--separator"),
                f' must be one character, such as ";", not {separator!r}.',
            )
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.date_format is not None and not is_date_form(self.date_format):
            raise InputError(
                Option("date_format", self.date_format),
                " is not a format for dates. Write %d for the day, %m for the month and %Y for "
                "the year, as in ",
                Option("date_format", "%d/%m/%Y"),
                ".",
            )
        if self.skip is not None:
            check_whole("skip", self.skip, 0)

    def check_only(self, useful: Collection[str], file: str) -> None:
        """Refuse an option that would have no effect on a kind of file."""
        for field in attrs.fields(FileOptions):
            value = getattr(self, field.name)
            if field.name not in useful and value != field.default:
                option = Option(field.name, value)
                raise InputError(option, f" does not apply to {file}. Leave it out.")

"""Weka's ARFF files, which liac-arff reads.

That library knows no dates, cuts the fraction off an `integer`, which Weka keeps, and trips on tabs
and on comments at the end of a line. So each line is handed to it in a plain form.
"""

import re
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any

import attrs
import numpy as np

from dtree_fp._support import import_extra
from dtree_fp._support.errors import InputError
from dtree_fp.records.cells import Cells, Labels
from dtree_fp.records.files.contents import not_utf8
from dtree_fp.records.files.typed_tables import TypedTable
from dtree_fp.records.schema import MISSING, Column
from dtree_fp.records.tables import Table

_START = re.compile(rb"(?:\s++|%.*+)*+@relation\s", re.IGNORECASE)
_WORD = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s,{}%'"]++)"""
_DECLARATION = re.compile(
    rf"@attribute\s+(?P<name>{_WORD})\s*+(?:(?P<number>numeric|real|integer)\b.*|string"
    rf"|(?P<date>date)(?:\s+(?P<form>{_WORD}))?|\{{(?P<levels>(?:[\s,]*+{_WORD})++)[\s,]*\}})"
    r"\s*(?:%.*)?",
    re.IGNORECASE,
)
_ROW = re.compile(rf"(?P<values>(?:{_WORD}[\s,]*+)++)(?:%.*)?")
_JAVA_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "EEE": "%a",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "a": "%p",
    "mm": "%M",
    "ss": "%S",
    "SSS": "%f",
    "Z": "%z",
    "X": "%z",
    "XXX": "%z",
}


@attrs.frozen
class _Attribute:
    name: str
    plain_type: str
    is_date: bool = False
    date_format: str | None = None  # None is ISO 8601


def is_arff(text: bytes) -> bool:
    return bool(_START.match(text))


def _unquoted(word: str) -> str:
    return re.sub(r"\\(.)", r"\1", word[1:-1]) if word[0] in "'\"" else word


def _date_format(java_format: str, line: int) -> str:
    """A pattern of Java's SimpleDateFormat, for `strptime`."""

    def translated(part: re.Match[str]) -> str:
        if part[0].startswith("'"):
            return part[0].strip("'")
        if part[0] not in _JAVA_FIELDS:
            raise InputError(
                f"Line {line} has {part[0]!r} in a date format, which is not supported. "
                "Write the dates as yyyy-MM-dd HH:mm:ss."
            )
        return _JAVA_FIELDS[part[0]]

    return re.sub(r"'[^']*'|([A-Za-z])\1*", translated, java_format.replace("%", "%%"))


def _attribute(declaration: str, line: int) -> _Attribute:
    match = _DECLARATION.fullmatch(declaration)
    if not match:
        raise InputError(
            f"Line {line} is not an attribute that can be read. Give a name, in quotes if it has "
            "spaces, and then numeric, string, date or {its, levels}."
        )
    name = _unquoted(match["name"])
    if match["levels"]:
        return _Attribute(name, "{" + ",".join(re.findall(_WORD, match["levels"])) + "}")
    if match["date"]:
        form = _date_format(_unquoted(match["form"]), line) if match["form"] else None
        return _Attribute(name, "string", True, form)
    return _Attribute(name, "numeric" if match["number"] else "string")


def _loaded(text: str) -> tuple[list[_Attribute], Any]:
    arff = import_extra("arff", "arff")
    attributes: list[_Attribute] = []
    number, position = 1, 0

    def lines() -> Iterator[str]:
        nonlocal number, position
        for match in re.finditer(r"\S.*", text):
            number, position = number + text.count("\n", position, match.start()), match.start()
            line = match[0].rstrip()
            if line[:9].lower() == "@relation":
                yield "@relation unnamed"
            elif line[:10].lower() == "@attribute":
                attributes.append(_attribute(line, number))
                yield f"@attribute x{len(attributes)} {attributes[-1].plain_type}"
            elif re.search(r"[\s%]|,$", line) and (row := _ROW.fullmatch(line)):
                yield ",".join(re.findall(_WORD, row["values"]))
            else:
                yield line

    try:
        return attributes, arff.load(lines())
    except InputError:
        raise
    except arff.BadNominalValue:
        problem = "has a value that is not among the levels declared for its attribute"
    except arff.BadNumericalValue:
        problem = "has a word where a number was declared. Write ? for a missing value"
    except arff.BadDataFormat:
        problem = (
            f"does not have one value for each of the {len(attributes)} attributes. "
            "Write ? for a missing value, and put quotes around one that has spaces"
        )
    except (arff.ArffException, ValueError):
        problem = (
            "is not what ARFF has there: after @relation and @attribute comes @data, and then "
            "values between commas, in quotes if they have spaces"
        )
    raise InputError(f"Line {number} {problem}.")


def _moment(text: str, attribute: _Attribute) -> date:
    form = attribute.date_format
    try:
        moment = datetime.strptime(text, form) if form else datetime.fromisoformat(text)
    except (ValueError, re.error):
        raise InputError(
            f"Column {attribute.name!r} holds {text!r}, which is not a date in the declared form."
        ) from None
    return moment.date() if form and not re.search("%[HI]", form) else moment


def _cells(attribute: _Attribute, declared: Column | None, values: list[Any]) -> Cells | list[Any]:
    if declared:
        position = {level: code for code, level in enumerate(declared.levels)}
        codes = np.array([position.get(value, MISSING) for value in values], np.int32)
        return Labels(codes, declared.levels)
    if attribute.is_date:
        return [None if value is None else _moment(value, attribute) for value in values]
    return np.array(values, np.float64) if attribute.plain_type == "numeric" else values


def arff_table(text: bytes) -> TypedTable:
    """The table in the text of an ARFF file."""
    try:
        attributes, loaded = _loaded(text.decode())
    except UnicodeDecodeError as error:
        raise not_utf8(text.count(b"\n", 0, error.start) + 1) from None
    declared = {}
    for attribute, (_, levels) in zip(attributes, loaded["attributes"]):
        if isinstance(levels, list):
            known = tuple(level for level in dict.fromkeys(levels) if level is not None)
            declared[attribute.name] = Column(attribute.name, "category", known)
    names, rows = tuple(attribute.name for attribute in attributes), loaded["data"]

    def read(at: int) -> Any:
        return _cells(attributes[at], declared.get(names[at]), [row[at] for row in rows])

    return TypedTable(Table(names, len(rows), read), declared)

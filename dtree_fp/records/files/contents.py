"""What a file holds: its bytes, unpacked within a limit, and their text, as chardet decodes it."""

import codecs
import importlib
import io
import re
import zlib
from pathlib import Path
from typing import Any

from dtree_fp._support.errors import InputError, Option, Wording

MOST_UNPACKED = 2 << 30  # bytes
_ALWAYS_UNPACKED = 128 << 20  # bytes that are unpacked however few they came from
_MOST_GROWTH = 200  # tables shrink by a factor of 3 to 50 when they are compressed
_STEP = 1 << 22  # bytes unpacked between two checks
_COMPRESSED = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\xfd7zXZ": "lzma"}
_EXAMINED = 1 << 22  # bytes from which the encoding is told


def check_unpacked_size(unpacked: int, packed: int, advice: str) -> None:
    """Refuse a small file that would fill the memory."""
    if unpacked > MOST_UNPACKED:
        excess = f"{MOST_UNPACKED >> 30} GiB"
    elif unpacked > max(_ALWAYS_UNPACKED, _MOST_GROWTH * packed):
        excess = f"{_ALWAYS_UNPACKED >> 20} MiB and {_MOST_GROWTH} times its own size"
    else:
        return
    raise InputError(f"The file unpacks to more than {excess}, which is the limit. {advice}")


def _unpacked(content: bytes, compression: str) -> bytes:
    module = importlib.import_module(compression)
    packed, unpacked = io.BytesIO(content), io.BytesIO()
    try:
        with module.open(packed) as file:
            while unpacked.write(file.read(_STEP)):
                advice = "If it is meant to be that large, unpack it first."
                check_unpacked_size(unpacked.tell(), packed.tell(), advice)
    except (OSError, EOFError, zlib.error, getattr(module, "LZMAError", OSError)) as error:
        raise InputError(f"The {compression} file is damaged: {error}. Copy it again.") from None
    return unpacked.getvalue()


def read_content(source: Any) -> bytes | str:
    """What a path or an open file holds, unpacked. A file that is open for text gives text."""
    content = source.read() if hasattr(source, "read") else Path(source).expanduser().read_bytes()
    if isinstance(content, str):
        return content
    for start, compression in _COMPRESSED.items():
        if re.match(start, content):
            return _unpacked(content, compression)
    return bytes(content)


def _as_utf8(content: bytes, encoding: str | None) -> bytes:
    import chardet

    # With DOS and Mac code pages among the candidates, small Western files are often misjudged.
    era = chardet.EncodingEra.MODERN_WEB
    # A <meta charset> in a cell speaks of some web page, and chardet would apply it to the file.
    sample = re.sub(rb"<(?=(?i:meta|\?xml))", b" ", content[:_EXAMINED])
    encoding = encoding or chardet.detect(sample, encoding_era=era, max_bytes=_EXAMINED)["encoding"]
    if encoding is None:
        raise InputError(
            "The file is not text, nor Parquet or a workbook. Save it as CSV",
            Wording(", or load it with its own library and pass the table to dt.dataset"),
            ".",
        )
    try:
        is_utf8 = codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig")
        return content if is_utf8 else content.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"The file cannot be read as {encoding}: {error}. Give its encoding with ",
            Option("encoding"),
            ".",
        ) from None


def as_text(content: bytes | str, encoding: str | None) -> bytes:
    """A file's text as UTF-8, in which a line feed is the only line end."""
    text = content.encode() if isinstance(content, str) else _as_utf8(content, encoding)
    text = text.removeprefix(codecs.BOM_UTF8).replace(b"\0", b"")
    if b"\r" not in text:
        return text
    # Python's csv module writes the first of these on Windows, in a file opened for text.
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def not_utf8(line: int) -> InputError:
    """The error for a line whose encoding differs from that of the start of the file."""
    return InputError(
        f"Line {line} is not UTF-8, as the lines above it are. Give the file's encoding, as in ",
        Option("encoding", "cp1252"),
        ".",
    )

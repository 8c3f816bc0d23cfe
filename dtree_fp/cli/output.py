"""Writing to terminals, pipes and files."""

import os
import sys
from typing import TextIO

_ASCII_LINES = str.maketrans("├└─│", "|`-|")
SUFFIXES = {
    "text": ".txt",
    "json": ".json",
    "svg": ".svg",
    "png": ".png",
    "dot": ".dot",
    "rules": ".rules",
    "python": ".py",
    "sql": ".sql",
}


def show(text: str, stream: TextIO | None) -> None:
    """Print for a reader, with escapes for what the stream's encoding lacks."""
    if stream is None:  # it was closed before the command began
        return
    encoding = stream.encoding or "utf-8"
    if not "├".encode(encoding, "ignore"):
        text = text.translate(_ASCII_LINES)
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def tell(text: str) -> None:
    """Print a remark where it cannot get mixed into the result."""
    show(f"dtree-fp: {text}", sys.stderr)


def emit(text: str) -> None:
    """Print for a program: the same UTF-8 that a file would get."""
    if not hasattr(sys.stdout, "buffer") or sys.stdout.isatty():
        return show(text, sys.stdout)
    unwritten = memoryview(f"{text}\n".encode())
    while unwritten:  # an unbuffered stream can take less than it is given
        unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
    sys.stdout.buffer.flush()


def check_not_input(path: str, *inputs: str | None) -> None:
    """Refuse to write over a file that the command reads, by whatever name."""
    for name in filter(None, inputs):
        source = 0 if name == "-" else os.path.expanduser(name)  # as the reader takes it
        if os.path.isfile(path) and os.path.exists(source) and os.path.samefile(path, source):
            raise ValueError(f"--output {path} would replace the input. Choose another name.")

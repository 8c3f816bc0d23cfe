"""Compiled kernels on disk, valid only for the very source that they were compiled from.

Numba's own files are stamped with the kernel's file alone, though a kernel holds the helpers of
many, and a damaged one is an error. Here any file that fails its check is compiled afresh.
"""

import os
import pickle
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_ENGINE = Path(__file__).parents[1]
_CHECK_BYTES = sha256().digest_size


@cache
def _source_stamp() -> bytes:
    sources = (path.read_bytes() for path in sorted(_ENGINE.rglob("*.py")))
    return sha256(b"".join([numba.__version__.encode(), *sources])).digest()


class _CheckedFiles:
    """One file for each form of a kernel, which starts with a hash of the source and the rest."""

    def __init__(self, folder: str, name: str) -> None:
        self._folder, self._name = Path(folder), name

    def _path(self, key: Any) -> Path:
        signature, machine, _ = key
        form = repr((signature, machine, bool(numba.config.BOUNDSCHECK)))
        return self._folder / f"{self._name}.{sha256(form.encode()).hexdigest()[:16]}.nbc"

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            check, code = content[:_CHECK_BYTES], content[_CHECK_BYTES:]
            if check == sha256(_source_stamp() + code).digest():
                return pickle.loads(code)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        code, path = dumps(compiled), self._path(key)
        draft = path.with_suffix(f".{os.getpid()}.tmp")
        draft.write_bytes(sha256(_source_stamp() + code).digest() + code)
        draft.replace(path)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def use_cache(dispatcher: Any) -> None:
    with suppress(RuntimeError):  # neither the package nor the user's cache folder can be written
        dispatcher._cache = _KernelCache(dispatcher.py_func)

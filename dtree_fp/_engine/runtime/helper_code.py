"""Compiling a kernel's helpers as parts of it.

Numba would make each a finished program: linked with all that it calls, optimised and turned into
machine code, and then all that again in every caller. That took most of the compile time. Here a
helper is only translated, and the kernel that needs it does the rest once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core import compiler, imputils
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from toolz import unique


class _UnlinkedCode(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        # Nothing writes to a fit's own tuple, so its arrays need not be looked up after each store.
        for function in module.functions:
            for argument in function.args:
                if argument.name == "arg.fit":
                    argument.add_attribute("noalias")
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._finalized = True

    def with_all_it_calls(self) -> list[Any]:
        """Callers first, since the linker drops what nothing so far has asked for."""
        return list(unique([self, *self._linking_libraries]))


class _Flags(compiler.Flags):  # type: ignore[misc]
    """Numba compares flags for every operator that it types. Its own way lists all the defaults."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Flags) and self._values == other._values

    def __hash__(self) -> int:
        return len(self._values)


def _flags() -> Any:
    flags = _Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
    flags.nrt, flags.error_model, flags.boundscheck = False, "numpy", numba.config.BOUNDSCHECK
    return flags


@cache
def _translated(helper: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    typing, target = cpu_target.typing_context, cpu_target.target_context
    code = _UnlinkedCode(target.codegen(), helper.__name__)
    return compiler.compile_extra(typing, target, helper, arguments, None, _flags(), {}, code)


def register(helper: Callable[..., Any]) -> None:
    """Let compiled code call a plain function."""

    class Signature(AbstractTemplate):  # type: ignore[misc]
        key = helper

        def generic(self, arguments: tuple[Any, ...], _keywords: Any) -> Any:
            return _translated(helper, tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        translated = _translated(helper, signature.args)
        context.add_linking_libs(translated.library.with_all_it_calls())
        return context.call_internal(builder, translated.fndesc, signature, arguments)

    infer_global(helper, types.Function(Signature))
    imputils.lower_builtin(helper, types.VarArg(types.Any))(call)

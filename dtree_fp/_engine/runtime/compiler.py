"""Everything that needs Numba itself: compiling kernels, and the compiled form of `primitives`."""

# mypy: allow-untyped-decorators
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr

from dtree_fp._engine.runtime import primitives
from dtree_fp._engine.runtime.kernel_cache import use_cache

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_FOUR = cgutils.ir.VectorType(cgutils.ir.DoubleType(), 4)

# Once it has freed a block this large, glibc stops returning each batch's memory to the system,
# only to fault it in again for the next.
np.empty(2_000_000)


def compiled(kernel: Callable[..., Any], timer: Callable[[Any], Any]) -> Any:
    """`timer` decorates the making of each form of the kernel."""
    dispatcher = numba.njit(kernel, nogil=True, **_OPTIONS)
    if not numba.config.DISABLE_JIT:
        use_cache(dispatcher)
        dispatcher.compile = timer(dispatcher.compile)
    return dispatcher


class _Reference(types.Type):  # type: ignore[misc]
    """A pointer to a named tuple."""

    def __init__(self, held: Any) -> None:
        self.held = held
        super().__init__(f"Reference({held.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.held

    def field(self, name: str) -> Any:
        kind = self.held[self.held.fields.index(name)]
        return _Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@extending.register_model(_Reference)
class _ReferenceModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, models: Any, reference: _Reference) -> None:
        super().__init__(models, reference, cgutils.voidptr_t)


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.field(name) if name in reference.held.fields else None


@lower_getattr_generic(_Reference)
def _read_field(context: Any, builder: Any, reference: _Reference, address: Any, name: str) -> Any:
    held = builder.bitcast(address, context.get_value_type(reference.held).as_pointer())
    field = cgutils.gep_inbounds(builder, held, 0, reference.held.fields.index(name))
    if isinstance(reference.field(name), _Reference):
        return builder.bitcast(field, cgutils.voidptr_t)
    return builder.load(field)


@extending.type_callable(primitives.by_reference)
def _type_by_reference(_context: Any) -> Any:
    return lambda state: _Reference(state)


@extending.lower_builtin(primitives.by_reference, types.BaseNamedTuple)
def _by_reference(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.bitcast(cgutils.alloca_once_value(builder, arguments[0]), cgutils.voidptr_t)


@extending.type_callable(primitives.call_python)
def _type_call_python(_context: Any) -> Any:
    return lambda address, question, count, width: types.none(*[types.int64] * 4)


@extending.lower_builtin(primitives.call_python, types.VarArg(types.int64))
def _call_python(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    """Through Python's own API: a ctypes callback would print an exception and carry on."""
    python = context.get_python_api(builder)
    address, *numbers = arguments
    lock = python.gil_ensure()
    boxed = [python.long_from_longlong(number) for number in numbers]
    result = python.call_function_objargs(builder.inttoptr(address, python.pyobj), boxed)
    for held in *boxed, result:
        python.decref(held)
    python.gil_release(lock)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        context.call_conv.return_exc(builder)
    return context.get_dummy_value()


@extending.type_callable(primitives.lowest_bit)
def _type_lowest_bit(_context: Any) -> Any:
    return lambda word: types.int64(types.int64)


@extending.lower_builtin(primitives.lowest_bit, types.int64)
def _lowest_bit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.true_bit)


@extending.type_callable(primitives.add_four)
def _type_add_four(_context: Any) -> Any:
    return lambda cells, at, terms: types.none(cells, types.int64, terms)


@extending.lower_builtin(primitives.add_four, types.Array, types.int64, types.UniTuple)
def _add_four(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cells, at, terms = arguments
    cells, four = context.make_array(signature.args[0])(context, builder, cells), _FOUR(None)
    if context.enable_boundscheck:
        for end in at, builder.add(at, at.type(3)):
            cgutils.do_boundscheck(context, builder, end, cells.nitems)
    for lane, term in enumerate(cgutils.unpack_tuple(builder, terms)):
        four = builder.insert_element(four, term, cgutils.int32_t(lane))
    place = builder.bitcast(builder.gep(cells.data, [at]), _FOUR.as_pointer())
    builder.store(builder.fadd(builder.load(place, align=8), four), place, align=8)
    return context.get_dummy_value()

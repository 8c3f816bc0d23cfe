"""What kernels need beyond Numba's own language, in plain form. `compiler` has the other form."""

import ctypes
from operator import itemgetter
from typing import Annotated, Any, ClassVar, TypeAlias, TypeVar, get_args

import numpy as np

from dtree_fp._support import Array

T = TypeVar("T")

Int32: TypeAlias = Annotated[int, np.int32]  # for the records of which there are millions


_ArrayItem: Any = np.void  # which NumPy's stubs call final, though its own `record` extends it


class Fields(_ArrayItem):  # type: ignore[misc]
    """A record with named fields, declared as annotations. It lives in an array, and can change."""

    layout: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        widest = {int: np.int64, float: np.float64, bool: np.bool_}
        annotations = cls.__annotations__.items()
        fields = [(name, widest.get(kind) or get_args(kind)[1]) for name, kind in annotations]
        cls.layout = np.dtype((cls, np.dtype(fields, align=True)))
        for name, _ in fields:
            setattr(cls, name, _field(name))

    @classmethod
    def of(cls, **fields: float) -> Array:
        """An array of one record."""
        return np.array([tuple(map(fields.__getitem__, cls.__annotations__))], cls.layout)

    @classmethod
    def zeros(cls, shape: int | tuple[int, ...]) -> Array:
        return np.zeros(shape, cls.layout)

    @classmethod
    def empty(cls, shape: int | tuple[int, ...]) -> Array:
        return np.empty(shape, cls.layout)


def _field(name: str) -> property:
    return property(itemgetter(name), lambda record, value: record.__setitem__(name, value))


def by_reference(state: T) -> T:
    """A named tuple that helpers receive as one pointer, in place of a copy of all its fields."""
    return state


def call_python(address: int, question: int, count: int, width: int) -> None:
    """Call the Python object that has this `id`. What it raises passes through the kernel."""
    ctypes.cast(int(address), ctypes.py_object).value(int(question), int(count), int(width))


def lowest_bit(word: int) -> int:
    """The position of the lowest bit that is set."""
    return (int(word) & -int(word)).bit_length() - 1


def add_four(cells: Array, at: int, terms: tuple[float, float, float, float]) -> None:
    """Add to four neighbouring cells, which the processor does as one."""
    cells[at : at + 4] += terms

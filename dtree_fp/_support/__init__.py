"""Small parts with no tree logic: array types, bulk construction, caches and optional imports."""

import gc
import importlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from itertools import repeat
from types import ModuleType
from typing import Any, Generic, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
K = TypeVar("K")
T = TypeVar("T")


def read_only(array: Array) -> Array:
    """Lock an array that nobody else holds, and return a view that cannot be unlocked."""
    array.setflags(write=False)
    return array.view()


@cache
def _unfrozen(cls: type) -> type:
    writable = {"__setattr__": object.__setattr__, "__delattr__": object.__delattr__}
    return type(f"_Unfinished{cls.__name__}", (cls,), {"__slots__": (), **writable})


@cache
def _finisher(cls: type, names: tuple[str, ...]) -> Any:
    # Written out, as attrs writes __init__: plain assignments are many times faster than setattr.
    stores = "; ".join(f"self.{name} = {name}" for name in (*names, "__class__"))
    source = f"def finish(rows):\n  for self, {', '.join(names)} in rows: {stores}"
    exec(source, scope := {"__class__": cls})
    return scope["finish"]


def make_many(cls: type[T], count: int, **fields: Iterable[Any]) -> list[T]:
    """Instances of a slotted class from valid fields, several times faster than calling it."""
    kind = cast(type, cls)
    instances: list[T] = list(map(object.__new__, repeat(_unfrozen(kind), count)))
    _finisher(kind, tuple(fields))(zip(instances, *fields.values()))
    return instances


@contextmanager
def collector_paused() -> Iterator[None]:
    """Making many objects with no cycles would otherwise set off repeated, useless collections."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def remembered(function: Callable[[K], T]) -> Callable[[K], T]:
    """Keep what a function makes of an immutable object with the object, as `lazy` does."""
    name = f"_{function.__name__}"

    @wraps(function)
    def recall(value: K) -> T:
        known: T | None = getattr(value, name, None)
        if known is None:
            object.__setattr__(value, name, known := function(value))
        return known

    return recall


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, which is not installed. "
            f'In your copy of dtree_fp, run: pip install ".[{extra}]"'
        ) from error


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Refuse a misspelt option value."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{option}={value!r} is not known. Use one of {listed}.")


def check_whole(option: str, value: object, least: int) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{option} must be a whole number of at least {least}, not {value!r}.")


class lazy(Generic[T]):
    """`functools.cached_property` without its lock, which on Python 3.11 all instances share."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        self._function = function
        self.__doc__ = function.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        result = instance.__dict__[self._function.__name__] = self._function(instance)
        return result

"""Mappings that cannot be changed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class OverEntries(Mapping[K, V]):
    """Reads the dict that a subclass holds."""

    __slots__ = ()
    _entries: dict[K, V]

    def __getitem__(self, key: K) -> V:
        return self._entries[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class FrozenMapping(OverEntries[K, V]):
    """It can be hashed and pickled, which a `MappingProxyType` cannot."""

    def __init__(self, entries: Mapping[K, V] | Iterable[tuple[K, V]]) -> None:
        self._entries = dict(entries)

    def __hash__(self) -> int:
        return hash(frozenset(self._entries.items()))

    def __repr__(self) -> str:
        return repr(self._entries)

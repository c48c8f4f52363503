"""The items and the tasks of a stage, by index."""

from collections.abc import Iterator
from typing import Generic, Protocol, TypeVar

_T = TypeVar("_T")


class Series(Protocol[_T]):
    """A list that only grows."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> _T: ...

    def __iter__(self) -> Iterator[_T]: ...

    def append(self, member: _T, /) -> None: ...


class SparseList(Generic[_T]):
    """For a stage that lasts as long as its saga. Old members can be dropped, and the indexes go on counting."""

    def __init__(self, length: int, members: dict[int, _T]) -> None:
        self.length, self.members = length, members

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> _T:
        return self.members[index + self.length if index < 0 else index]

    def __iter__(self) -> Iterator[_T]:
        return iter(self.members.values())

    def append(self, member: _T) -> None:
        self.members[self.length] = member
        self.length += 1

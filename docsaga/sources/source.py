"""A source: a folder, or a prefix of a configured store."""

from collections.abc import Iterator
from typing import IO, Protocol

from docsaga.sources.selection import Listing, Selection


class Source(Protocol):
    """Paths are relative to it."""

    location: str
    name: str
    """The last part of its path."""

    def describe(self, path: str = "") -> str:
        """As a user would give it to a command."""

    def list(self, selection: Selection) -> Listing:
        """What cannot be listed is among the listing's `unreadable`, which has the empty path for all of it."""

    def decide(self, path: str, selection: Selection) -> str | None:
        """Why a file that the listing left undecided is skipped, or None if it is wanted."""

    def copy(self, path: str, sink: IO[bytes], max_bytes: int) -> None:
        """Raises `RefusedError` for a file that cannot be read or is past the limit."""

    def mounts(self) -> Iterator[str]:
        """The mount point that it is on, and those inside it."""

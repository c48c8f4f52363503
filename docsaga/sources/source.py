"""A source: a folder, a prefix of a configured store, or a folder of an rclone remote."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO, Protocol

from docsaga.coordinator.mirrors.facts import Look
from docsaga.errors import UsageError
from docsaga.events.values import Access
from docsaga.participants.errors import RefusedError
from docsaga.sources.selection import Listing, Selection

_MAX_LOOKED_INTO_BYTES = 2**29
"""A larger file without a document's name is a film or a backup."""


class AddressError(UsageError):
    """A source is written wrongly. The message does not quote it, since it may hold a secret."""


class Source(Protocol):
    """Paths are relative to it."""

    location: str
    name: str
    """The last part of its path."""

    def describe(self, path: str = "") -> str:
        """As a user would give it to a command."""

    def check(self) -> None:
        """Raises `WorkError` if nothing in it can be read."""

    def list(self, selection: Selection, folder: str = "") -> Listing:
        """What cannot be listed is among the listing's `unreadable`, which has the empty path for all of it."""

    def look(self, path: str, selection: Selection) -> Look:
        """What a listing would say of one path. Where asking is slow, it may answer from the last listing."""

    def signature(self, path: str, selection: Selection) -> str:
        """As a look would give it. Empty if there is no file."""

    def has(self, path: str) -> bool:
        """Asks the source itself whether a file has exactly this path."""

    def decide(self, path: str, selection: Selection) -> str | None:
        """Why a file that the listing left undecided is skipped, or None if it is wanted."""

    def copy(self, path: str, sink: IO[bytes], max_bytes: int, access: Access | None) -> None:
        """Raises `RefusedError` for a file that cannot be read, is past the limit, or no longer has this access."""

    def identity(self) -> object:
        """Changes when another folder takes its place, its readers change, or a drive is mounted or unmounted there."""

    def mounts(self) -> tuple[str, ...]:
        """The mount point that it is on, and those inside it."""


def is_export(signature: str) -> bool:
    """Whether the file is made anew for each read. A signature starts with the size, and such a file has none."""
    return signature.startswith("-1 ")


def decide_by_copy(source: Source, path: str, size: int, selection: Selection) -> str | None:
    """Looking into a remote file means downloading it, so that is done only for one that a pattern includes."""
    if selection.is_included(path, ()) and size <= _MAX_LOOKED_INTO_BYTES:
        try:
            with downloaded(source, path) as file:
                return selection.why_unwanted(file, is_included=True)
        except OSError as error:
            if error.errno != errno.EFBIG:
                raise
    suffix = PurePosixPath(path).suffix.lower()
    return f"a {suffix} file" if suffix else "a file with no extension"


@contextmanager
def downloaded(source: Source, path: str) -> Iterator[Path]:
    """A copy with the same extension. Raises `OSError` for a file that cannot be read."""
    suffix = PurePosixPath(path).suffix.lower()
    with NamedTemporaryFile("ab", suffix=suffix if suffix[1:].isalnum() else "") as file:
        try:
            source.copy(path, file, _MAX_LOOKED_INTO_BYTES, None)
        except RefusedError as error:
            raise OSError(errno.EFBIG if error.code == "too_large" else 0, error.message) from None
        file.flush()
        yield Path(file.name)


def unreadable(name: str, reason: str | None) -> RefusedError:
    return RefusedError("unreadable", f"{name} cannot be read: {reason}. Check the path and its permissions.", False)

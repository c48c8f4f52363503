"""What every store promises."""

import re
from collections.abc import Iterator
from typing import IO, NamedTuple, Protocol

from docsaga.participants.errors import PermanentError

LONGEST_KEY_BYTES = 900
LONGEST_SEGMENT_BYTES = 255
HEALTH_KEY_PREFIX = ".docsaga-"
"""Starts the name of anything that a store writes for itself. No id can start so."""

_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")


class Entry(NamedTuple):
    key: str
    size: int
    modified_at: float


class Store(Protocol):
    """Safe to call from any thread. Making one touches no network, and every failure is a `WorkError`."""

    @property
    def location(self) -> str:
        """The resolved place, with its prefix and without secrets. Two stores are one if their locations are."""

    def put(self, key: str, source: IO[bytes], *, size: int, sha256: str, content_type: str) -> None:
        """Write or replace an object, whole or not at all, durably. `source` is seekable and at its start."""

    def get(self, key: str, sink: IO[bytes]) -> None:
        """Copy an object into `sink`, or raise `MissingError`."""

    def delete(self, key: str) -> None:
        """Remove an object. One that is not there is no error, but a container that is not there is."""

    def list(self, prefix: str) -> Iterator[Entry]:
        """The objects under `prefix`, which is empty or ends in a slash, in no certain order."""

    def prepare(self) -> None:
        """Once, at start: make the folder, container, bucket or database if it is missing, and tidy up."""

    def check(self) -> None:
        """Write and remove a small object. Raises `UnhealthyError`, naming the setting to look at."""


def require_valid_key(key: str) -> None:
    """Refuse a key that some store would read as another place."""
    if (
        _FORBIDDEN.search(key)
        or len(key.encode()) > LONGEST_KEY_BYTES
        or any(part in ("", ".", "..") or len(part.encode()) > LONGEST_SEGMENT_BYTES for part in key.split("/"))
    ):
        raise PermanentError("bad_key", f"{key[:100]!r} cannot be the name of a stored object.", acted=False)

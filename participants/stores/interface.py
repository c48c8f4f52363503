"""The interface of every store."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, NamedTuple, Protocol, TypeVar

from docsaga.participants.errors import ConflictError, PermanentError

MAX_KEY_BYTES = 900
MAX_SEGMENT_BYTES = 255
RESERVED_PREFIX = ".docsaga"
"""Starts the name of anything that docsaga keeps for itself in a store. No id can start so."""

_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
_UNRESOLVED = frozenset({b"", b".", b".."})
_T = TypeVar("_T")
_MAX_ATTEMPTS = 30


class Entry(NamedTuple):
    key: str
    size: int
    modified_at: float
    etag: str = ""
    """Changes when the content does. Empty in a folder, and not comparable with a `Head`'s."""


class Stamp(NamedTuple):
    """Who wrote an object, and its fencing token."""

    owner: str
    """A log's id, of lower-case letters and digits. May be empty."""
    fence: int
    """From 0 to 2**63."""


class Head(NamedTuple):
    """What a key holds at one moment."""

    exists: bool
    stamp: Stamp | None
    """None if it was written without one, or edited by someone else. In a folder, a deleted key can have one."""
    etag: str
    """Opaque. Changes with every write."""


ABSENT = Head(False, None, "")
"""A key without an object, in a store that keeps no tombstones."""


class Condition(NamedTuple):
    """Makes a write a compare-and-swap: unless the key is still as `seen`, it raises `ConflictError`."""

    seen: Head
    stamp: Stamp
    seen_at: float | None = None
    """On the monotonic clock. A store that would read the key once more need not, if this is just now."""


class Store(Protocol):
    """Safe to call from any thread. Making one touches no network, and every failure is a `WorkError`."""

    @property
    def location(self) -> str:
        """The resolved place, with its prefix and without secrets. Two stores are one if their locations are."""

    def head(self, key: str) -> Head:
        """What the key holds now. A container that is not there is an error."""

    def read(self, key: str) -> tuple[Head, bytes | None]:
        """The same, with the content of that very version. It is for objects that fit in memory."""

    def put(
        self,
        key: str,
        source: IO[bytes],
        *,
        size: int,
        sha256: str,
        content_type: str,
        condition: Condition | None = None,
    ) -> None:
        """Write or replace an object, whole or not at all, durably. `source` is seekable and at its start."""

    def get(self, key: str, sink: IO[bytes]) -> None:
        """Copy an object into `sink`, or raise `MissingError`. After an error, the sink's content is not valid.

        A service's object is checked against its length and digest, and its `Content-Encoding` is undone.
        """

    def delete(self, key: str, condition: Condition | None = None) -> str | None:
        """Remove an object. One that is not there is no error, but a container that is not there is.

        If the service keeps bytes that cannot be removed, it returns a sentence that says so.
        """

    def list(self, prefix: str) -> Iterator[Entry]:
        """The objects under `prefix`, which is empty or ends in a slash, in no certain order. None is reserved."""

    def prepare(self) -> None:
        """Once, at start: make the folder, container, bucket or database if it is missing, and tidy up."""

    def check(self) -> str | None:
        """Write and remove a small object, and return what `delete` did.

        Raises `UnhealthyError`, naming the setting to look at. For lack of space, its code is `full`.
        """


class ServiceStore(Store, Protocol):
    """A store on a network. Other programs can give its objects keys that docsaga would never write.

    Its `list` takes any start of a key as the prefix.
    """

    def get_listed(self, entry: Entry, sink: IO[bytes]) -> bool:
        """Like `get`, for an entry of `list`, whatever its key. False if it finds that the object has changed."""


def is_reserved(key: str) -> bool:
    """Whether the key is one of docsaga's own, which listings leave out. Unlike a document's, it has no extension."""
    name = key.rpartition("/")[2]
    return name.startswith(RESERVED_PREFIX) and "." not in name[1:]


def conflict(key: str) -> ConflictError:
    return ConflictError("conflict", f"Something else changed {key} at the same time.", acted=False)


def require_unchanged(key: str, current: Head, condition: Condition) -> None:
    if current != condition.seen:
        raise conflict(key)


def is_valid_key(key: str) -> bool:
    """False for a key that some store would resolve to another place."""
    if _FORBIDDEN.search(key):
        return False
    parts = (encoded := key.encode()).split(b"/")
    is_short = len(encoded) <= MAX_KEY_BYTES and max(map(len, parts)) <= MAX_SEGMENT_BYTES
    return is_short and _UNRESOLVED.isdisjoint(parts)


def require_valid_key(key: str) -> None:
    if not is_valid_key(key):
        raise PermanentError("bad_key", f"{key[:100]!r} cannot be the name of a stored object.", acted=False)


def retry_on_conflict(attempt: Callable[[], _T]) -> _T:
    """Repeats a read and the write that depends on it, while other writers get in between."""
    with suppress(ConflictError):
        return attempt()  # Nearly always, and setting the retries up would take longer.
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

    return Retrying(
        retry=retry_if_exception_type(ConflictError),
        wait=wait_random_exponential(multiplier=0.01, max=0.3),
        stop=stop_after_attempt(_MAX_ATTEMPTS),
        reraise=True,
    )(attempt)

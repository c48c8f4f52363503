"""Reading and writing whole objects that fit in memory, and repeating a compare-and-swap."""

import hashlib
from collections.abc import Callable
from io import BytesIO, RawIOBase
from typing import IO, TypeVar, cast

from docsaga.participants.errors import ConflictError, MissingError
from docsaga.participants.stores.interface import Condition, Store

_T = TypeVar("_T")
_MOST_CONFLICTS = 20


def read(store: Store, key: str) -> bytes | None:
    content = BytesIO()
    try:
        store.get(key, content)
    except MissingError:
        return None
    return content.getvalue()


def as_line(content: bytes | None) -> str | None:
    """The text of an object that holds one id. None if it is missing or blank."""
    return (content or b"").decode(errors="replace").strip() or None


def write(store: Store, key: str, content: bytes, condition: Condition | None = None) -> None:
    sha256 = hashlib.sha256(content).hexdigest()
    store.put(key, BytesIO(content), size=len(content), sha256=sha256, content_type="text/plain", condition=condition)


class _Digest(RawIOBase):
    def __init__(self) -> None:
        self.sha256 = hashlib.sha256()

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.sha256.update(data)
        return len(data)


def digest_of(store: Store, key: str) -> str | None:
    """The SHA-256 of an object of any size."""
    sink = _Digest()
    try:
        store.get(key, cast(IO[bytes], sink))
    except MissingError:
        return None
    return sink.sha256.hexdigest()


def without_conflict(attempt: Callable[[], _T]) -> _T:
    """Each conflict means that another writer got through, so there is no need to pause."""
    for _ in range(_MOST_CONFLICTS):
        try:
            return attempt()
        except ConflictError:
            continue
    return attempt()

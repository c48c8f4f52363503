"""Reading and writing whole objects that fit in memory."""

import hashlib
from io import BytesIO
from typing import IO, cast

from docsaga.participants.errors import MissingError
from docsaga.participants.stores.digests import HashingSink
from docsaga.participants.stores.interface import Condition, Head, Store, conflict, retry_on_conflict


def read(store: Store, key: str) -> bytes | None:
    content = BytesIO()
    try:
        store.get(key, content)
    except MissingError:
        return None
    return content.getvalue()


def read_between_heads(store: Store, key: str) -> tuple[Head, bytes | None]:
    """`Store.read`, where no single request gives both."""

    def attempt() -> tuple[Head, bytes | None]:
        if not (head := store.head(key)).exists:
            return head, None
        content = read(store, key)
        if content is None or store.head(key) != head:
            raise conflict(key)
        return head, content

    return retry_on_conflict(attempt)


def as_line(content: bytes | None) -> str | None:
    """The text of an object that holds one id. None if it is missing or blank."""
    return (content or b"").decode(errors="replace").strip() or None


def write(store: Store, key: str, content: bytes, condition: Condition | None = None) -> None:
    sha256 = hashlib.sha256(content).hexdigest()
    store.put(key, BytesIO(content), size=len(content), sha256=sha256, content_type="text/plain", condition=condition)


def digest_of(store: Store, key: str) -> str | None:
    """The SHA-256 of an object of any size."""
    sink = HashingSink()
    try:
        store.get(key, cast(IO[bytes], sink))
    except MissingError:
        return None
    return sink.sha256.hexdigest()

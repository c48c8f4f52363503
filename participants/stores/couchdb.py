"""A CouchDB or Cloudant database as a store: each object is a document with one attachment."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO

from docsaga.participants.stores import small_objects
from docsaga.participants.stores.couchdb_client import CouchDbClient
from docsaga.participants.stores.couchdb_database import Database
from docsaga.participants.stores.couchdb_encoding import Attachment, Fields, stub_matches
from docsaga.participants.stores.digests import md5_of
from docsaga.participants.stores.interface import (
    ABSENT,
    Condition,
    Entry,
    Head,
    Stamp,
    is_reserved,
    require_unchanged,
    require_valid_key,
    retry_on_conflict,
)
from docsaga.participants.stores.settings import CouchDbSettings, key_prefix, location_of

_ATTACHMENT = "content"


class CouchDbStore:
    def __init__(self, settings: CouchDbSettings, setting: str) -> None:
        self.location = location_of(settings)
        self._prefix = key_prefix(settings.prefix)
        self._database = Database(CouchDbClient(settings, setting), settings.database, "database")

    def head(self, key: str) -> Head:
        require_valid_key(key)
        return _head_of(self._database.read(self._prefix + key))

    def read(self, key: str) -> tuple[Head, bytes | None]:
        return small_objects.read_between_heads(self, key)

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
        document: Fields = {"_id": self._prefix + key, "sha256": sha256, "modified_at": time.time()}
        if condition:
            # The fence is a string, since JavaScript cannot hold every 64-bit number.
            owner, fence = condition.stamp
            document["stamp"] = {"owner": owner, "fence": str(fence), "length": size, "md5": md5_of(source).base64}

        def write(current: Fields) -> None:
            revisions = {name: current[name] for name in ("_rev", "_conflicts") if name in current}
            self._database.write(document | revisions, Attachment(_ATTACHMENT, content_type, size, source))

        self._change(key, condition, write)

    def get(self, key: str, sink: IO[bytes]) -> None:
        require_valid_key(key)
        self._database.download(self._prefix + key, _ATTACHMENT, sink)

    def get_listed(self, entry: Entry, sink: IO[bytes]) -> bool:
        """A `_rev` never comes back, so the next listing shows any change."""
        self._database.download(self._prefix + entry.key, _ATTACHMENT, sink)
        return True

    def delete(self, key: str, condition: Condition | None = None) -> None:
        self._change(key, condition, lambda current: self._database.remove(current) if current else None)

    def list(self, prefix: str) -> Iterator[Entry]:
        for document in self._database.documents(self._prefix + prefix):
            key = document["_id"].removeprefix(self._prefix)
            if (stub := document.get("_attachments", {}).get(_ATTACHMENT)) and not is_reserved(key):
                yield Entry(key, stub["length"], document.get("modified_at", 0), document["_rev"])

    def prepare(self) -> None:
        self._database.prepare()

    def check(self) -> None:
        self._database.check()

    def _change(self, key: str, condition: Condition | None, write: Callable[[Fields], None]) -> None:
        """Calls `write` with the current document, or an empty one. Without a condition, a conflict is retried."""
        require_valid_key(key)

        def attempt() -> None:
            current = self._database.read(self._prefix + key)
            if condition:
                require_unchanged(key, _head_of(current), condition)
            write(current or {})

        if condition:
            attempt()
        else:
            retry_on_conflict(attempt)


def _head_of(document: Fields | None) -> Head:
    if document is None:
        return ABSENT
    stub = document.get("_attachments", {}).get(_ATTACHMENT)
    stamp = None
    with suppress(KeyError, TypeError, ValueError):
        fields = document["stamp"]
        # Someone who replaces the attachment leaves the fields as they were.
        if stub and stub_matches(stub, fields["length"], fields["md5"]):
            stamp = Stamp(fields["owner"], int(fields["fence"]))
    return Head(stub is not None, stamp, document["_rev"])

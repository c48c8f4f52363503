"""A CouchDB or Cloudant database as a store: each object is a document with one attachment."""

import time
from collections.abc import Iterator
from typing import IO

from docsaga.participants.stores.couchdb_client import CouchDbClient
from docsaga.participants.stores.couchdb_database import Attachment, Database, Fields, until_no_conflict
from docsaga.participants.stores.interface import Entry, require_valid_key
from docsaga.participants.stores.settings import CouchDbSettings, key_prefix, location_of

_ATTACHMENT = "content"


class CouchDbStore:
    def __init__(self, settings: CouchDbSettings, setting: str) -> None:
        self.location = location_of(settings)
        self._prefix = key_prefix(settings.prefix)
        self._database = Database(CouchDbClient(settings, setting), settings.database, "database")

    def put(self, key: str, source: IO[bytes], *, size: int, sha256: str, content_type: str) -> None:
        require_valid_key(key)

        def attempt() -> None:
            document: Fields = {"_id": self._prefix + key, "sha256": sha256, "modified_at": time.time()}
            if current := self._database.read(document["_id"]):
                document["_rev"] = current["_rev"]
            self._database.write(document, Attachment(_ATTACHMENT, content_type, size, source))

        until_no_conflict(attempt)

    def get(self, key: str, sink: IO[bytes]) -> None:
        require_valid_key(key)
        self._database.download(self._prefix + key, _ATTACHMENT, sink)

    def delete(self, key: str) -> None:
        require_valid_key(key)

        def attempt() -> None:
            if current := self._database.read(self._prefix + key):
                self._database.remove(current)

        until_no_conflict(attempt)

    def list(self, prefix: str) -> Iterator[Entry]:
        for document in self._database.documents(self._prefix + prefix):
            if stub := document.get("_attachments", {}).get(_ATTACHMENT):
                yield Entry(document["_id"].removeprefix(self._prefix), stub["length"], document.get("modified_at", 0))

    def prepare(self) -> None:
        self._database.prepare()

    def check(self) -> None:
        self._database.check()

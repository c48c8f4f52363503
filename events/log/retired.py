"""What the log knows only by a keyed hash: forgotten documents, and the requests that a checkpoint has retired."""

import hmac
from collections.abc import Collection, Iterable, Mapping

from msgspec import json
from sqlalchemy import Connection, bindparam, delete, select, update

from docsaga.events.log import tables
from docsaga.events.log.reading import chunks, read_property
from docsaga.events.log.writing import Transaction
from docsaga.events.values import FORGOTTEN, Tombstone

Key = tuple[str, str]
"""A request's kind and id, or `COPY` and a submission."""
COPY = "copy"

_DOCUMENT_DIGITS, _KEY_DIGITS = 24, 16
_retired, _tombstones, _properties = tables.retired.c, tables.tombstones.c, tables.properties.c
# Every new document asks, and most logs have no tombstone.
_KEY_IF_ANY_TOMBSTONE = select(_properties.value).where(
    _properties.name == tables.HASH_KEY, select(_tombstones.id).exists()
)
_BY_DIGESTS = select(_retired.digest, _retired.refusal).where(
    _retired.document == bindparam("document"),
    _retired.kind == bindparam("kind"),
    _retired.digest == bindparam("digest"),
)
_OF_DOCUMENT, _IS_COPY = _retired.document == bindparam("hashed"), _retired.kind == COPY
_EXPIRE = delete(tables.retired).where(
    _OF_DOCUMENT,
    _retired.refusal.is_distinct_from(FORGOTTEN),
    (_retired.at < bindparam("requests_before")) | (_IS_COPY & (_retired.at <= bindparam("copies_before"))),
)
_DROP_COPIES = delete(tables.retired).where(_OF_DOCUMENT, _IS_COPY)
_REFUSE_ALL = update(tables.retired).where(_OF_DOCUMENT).values(refusal=FORGOTTEN)


def _hashed(secret: str, digits: int, *parts: str) -> str:
    return hmac.digest(secret.encode(), json.encode(parts), "sha256").hex()[:digits]


def read_tombstones(connection: Connection, saga_ids: Collection[str]) -> dict[str, Tombstone]:
    if not saga_ids or not (secret := connection.scalar(_KEY_IF_ANY_TOMBSTONE)):
        return {}
    ids = {_hashed(secret, _DOCUMENT_DIGITS, each): each for each in saga_ids}
    found = (connection.execute(select(tables.tombstones).where(_tombstones.id.in_(chunk))) for chunk in chunks(ids))
    return {ids[hashed]: json.decode(data, type=Tombstone) for rows in found for hashed, data in rows}


class Retired:
    """Within one transaction."""

    def __init__(self, writer: Transaction) -> None:
        self._writer, self._connection = writer, writer.connection
        self._secret: str | None = None

    def find(self, saga_id: str, keys: Iterable[Key]) -> dict[Key, str | None]:
        """Those that have been seen, each with the code of its refusal."""
        document = self._hash(saga_id)
        return {
            key: refusal
            for key in keys
            for _, refusal in self._connection.execute(
                _BY_DIGESTS, {"document": document, "kind": key[0], "digest": self._hash(saga_id, *key)}
            )
        }

    def add(self, saga_id: str, refusals: Mapping[Key, str | None], now: float) -> None:
        document = self._hash(saga_id)
        rows = [(document, key[0], self._hash(saga_id, *key), now, code) for key, code in refusals.items()]
        self._writer.put_retired(rows)

    def expire(self, saga_id: str, *, requests_before: float, copies_before: float) -> None:
        """Those from before the document was forgotten stay for ever."""
        times = {"requests_before": requests_before, "copies_before": copies_before}
        self._connection.execute(_EXPIRE, {"hashed": self._hash(saga_id), **times})

    def bury(self, saga_id: str, tombstone: Tombstone) -> None:
        """From now on, a repeat of any of its requests is refused."""
        for statement in (_DROP_COPIES, _REFUSE_ALL):
            self._connection.execute(statement, {"hashed": self._hash(saga_id)})
        self._writer.put_tombstone(self._hash(saga_id), json.encode(tombstone).decode())

    def _hash(self, saga_id: str, *key: str) -> str:
        self._secret = self._secret or read_property(self._connection, tables.HASH_KEY) or ""
        return _hashed(self._secret, _KEY_DIGITS if key else _DOCUMENT_DIGITS, saga_id, *key)

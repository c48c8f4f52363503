"""Resolves the conflicting revisions (leaves) that a cluster or a replication makes in a document of the record."""

import tempfile
from contextlib import suppress

from docsaga.participants.record.merging import erased_version, foreign_fields, has_attachment, version_of
from docsaga.participants.stores.couchdb_database import Database
from docsaga.participants.stores.couchdb_encoding import Attachment, Fields
from docsaga.participants.stores.interface import conflict
from docsaga.participants.stores.translation import TooLargeError


def resolved(database: Database, document: Fields, ufile: Fields) -> Fields:
    """The document with one leaf left. May raise `ConflictError`.

    CouchDB's winner is the leaf with the most edits, which may be older than a delete. So the leaf with the highest
    saga version stays, and takes over what only the others have. A document of `dbmd` or `dbimage` keeps no trace of a
    delete, so that is taken from its `ufile`.
    """
    if "_conflicts" not in document:
        return document
    leaves = [_leaf(database, document, revision) for revision in (document["_rev"], *document["_conflicts"])]
    kept = max(leaves, key=version_of)
    losers = [leaf for leaf in leaves if leaf is not kept]
    merged = kept
    for loser in losers:
        merged = foreign_fields(loser) | merged
        for field in ("saga_erased_version", "saga_edited_version"):
            if loser.get(field, -1) > merged.get(field, -1):
                merged[field] = loser[field]
    if merged != kept:
        kept = _leaf(database, kept, database.write(merged))
    for loser in losers:
        # Or else its attachments belong to something that was deleted.
        if version_of(loser) > max(erased_version(kept), erased_version(ufile)):
            kept = _with_attachments_of(database, loser, kept)
    database.remove_losers(kept | {"_conflicts": [loser["_rev"] for loser in losers]})
    return kept


def _leaf(database: Database, document: Fields, revision: str) -> Fields:
    leaf = database.read(document["_id"], revision)
    if leaf is None:
        raise conflict(document["_id"])
    return leaf


def _with_attachments_of(database: Database, loser: Fields, kept: Fields) -> Fields:
    """Without docsaga's own, if that is of another file."""
    is_replaced = loser.get("saga_sha256") not in (None, kept.get("saga_sha256"))
    own_name = loser.get("filename" if "correlation_id" in loser else "name")
    for name, stub in loser.get("_attachments", {}).items():
        if not has_attachment(kept, name) and not (is_replaced and name == own_name):
            with tempfile.TemporaryFile() as copy, suppress(TooLargeError):
                database.download(loser["_id"], name, copy, loser["_rev"])
                revision = database.write(kept, Attachment(name, stub["content_type"], copy.tell(), copy))
                kept = _leaf(database, kept, revision)
    return kept

"""Queries about the sources that `sync` mirrors."""

from collections.abc import Collection
from typing import Any, TypeVar

from msgspec import Struct, json
from sqlalchemy import CursorResult, func, select, update

from docsaga.events.log import tables
from docsaga.events.log.database import Database
from docsaga.events.log.reading import chunks
from docsaga.events.log.rows import SourceRow

_sagas, _summaries, _files = tables.sagas.c, tables.summaries.c, tables.files.c

REPORTED_APART = ("failed", "waiting")
"""The states that a pass does not also count as outdated, since `reconvert --outdated` may leave them alone."""


class Output(Struct, gc=False):
    location: str
    markdown: str | None
    pictures: tuple[str, ...]
    revision: int = 1
    chunks: str | None = None


class Outputs(Struct, gc=False):
    """The part of a summary that a pass compares with the destinations."""

    outputs: tuple[Output, ...]
    revision: int = 1


decode_outputs = json.Decoder(Outputs).decode


class Known(Struct, gc=False):
    """A mirrored document that has not been deleted."""

    path: str
    id: str
    state: str
    busy: bool
    fingerprint: str | None
    sha256: str
    summary: str


class Seen(Struct, gc=False):
    path: str
    signature: str
    content: str


_Row = TypeVar("_Row", Known, Seen)

_KNOWN = (
    select(_sagas.name, _sagas.id, _sagas.state, _sagas.busy, _sagas.fingerprint, _summaries.sha256, _summaries.data)
    .join(tables.sagas, _sagas.id == _summaries.id)
    .where(_sagas.state != "deleted")
)
_SEEN = select(_files.path, _files.signature, _files.content)


def read_sources(database: Database) -> list[SourceRow]:
    with database.reading() as connection:
        return [SourceRow(*row) for row in connection.execute(select(tables.sources).order_by(tables.sources.c.name))]


def update_source(database: Database, key: str, **values: Any) -> bool:
    """False if there is no such source."""
    with database.writing() as connection:
        return bool(
            connection.execute(update(tables.sources).where(tables.sources.c.key == key).values(values)).rowcount
        )


def read_mirror(
    database: Database, source: str, ids: Collection[str] | None = None
) -> tuple[dict[str, Known], dict[str, Seen]]:
    """Both by path: of the whole source, or of some of its documents."""
    known: dict[str, Known] = {}
    seen: dict[str, Seen] = {}
    filters = [(_summaries.id.in_(chunk), _files.id.in_(chunk)) for chunk in chunks(ids or ())]
    with database.snapshot() as connection:
        for documents, files in [(_summaries.source == source, _files.source == source)] if ids is None else filters:
            known |= _by_path(Known, connection.execute(_KNOWN.where(documents)))
            seen |= _by_path(Seen, connection.execute(_SEEN.where(files)))
    return known, seen


def _by_path(kind: type[_Row], result: CursorResult[Any]) -> dict[str, _Row]:
    """From the driver's own cursor, since SQLAlchemy's rows would double the time."""
    with result:
        return {row[0]: kind(*row) for row in result.cursor}  # type: ignore[attr-defined]


def with_content(database: Database, source: str, sha256: str, limit: int) -> list[str]:
    query = select(_summaries.id).join(tables.sagas, _sagas.id == _summaries.id).where(_sagas.state == "completed")
    with database.reading() as connection:
        return list(
            connection.scalars(query.where(_summaries.source == source, _summaries.sha256 == sha256).limit(limit))
        )


def count_other_fingerprints(database: Database, source: str, fingerprint: str) -> int:
    """Of the source's documents that are neither deleted nor `REPORTED_APART`."""
    query = _KNOWN.with_only_columns(func.count(_summaries.id)).where(_sagas.state.not_in(REPORTED_APART))
    with database.reading() as connection:
        return connection.scalar(query.where(_summaries.source == source, _sagas.fingerprint != fingerprint)) or 0


def count_mirrored(database: Database, ids: Collection[str]) -> int:
    query = select(func.count()).select_from(tables.summaries).where(tables.IS_MIRRORED)
    with database.reading() as connection:
        return sum(connection.scalar(query.where(_summaries.id.in_(chunk))) or 0 for chunk in chunks(ids))

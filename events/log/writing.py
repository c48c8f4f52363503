"""One write transaction: events, the rows derived from them, and the messages that they send."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any

from msgspec import json, msgpack
from sqlalchemy import Column, Connection, Table, bindparam, delete, select, update

from docsaga.events.bus.interface import Message
from docsaga.events.history import SCHEMA_VERSION, Event
from docsaga.events.log import tables
from docsaga.events.log.database import Database
from docsaga.events.log.reading import read_events
from docsaga.events.log.rows import (
    AllowedHoldRow,
    CheckpointRow,
    EventRow,
    FileRow,
    HeartbeatRow,
    PlaceRow,
    RefusedSourceRow,
    SagaRow,
    SourceRow,
    SummaryRow,
    WorkerRow,
)

_decode_messages = msgpack.Decoder(list[Message]).decode
_events = tables.events.c
# Every commit runs one of these. With one parameter for all ids, the database prepares it only once.
_LOCK_ON_SQLITE = "SELECT id, version FROM sagas WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id"
_LOCK_ON_POSTGRESQL = "SELECT id, version FROM sagas WHERE id = ANY(%b::text[]) ORDER BY id FOR UPDATE"
_DROP_EVENTS = delete(tables.events).where(_events.saga_id == bindparam("saga"), _events.version <= bindparam("last"))
_LAST_VERSION = 2**31 - 1
_ARRAY_TYPES = {str: "text", int: "integer", float: "float8", bool: "boolean", bytes: "bytea"}


@contextmanager
def transaction(database: Database) -> Iterator["Transaction"]:
    with database.writing() as connection:
        yield Transaction(connection)


class Transaction:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._gathered: dict[str, tuple[Any, ...]] | None = None

    @contextmanager
    def as_one_statement(self) -> Iterator[None]:
        """For writes to different rows that nothing reads meanwhile. PostgreSQL runs them as one, in any order."""
        gathered: dict[str, tuple[Any, ...]] = {}
        self._gathered = gathered
        try:
            yield
        finally:
            self._gathered = None
        if gathered:
            parts = ", ".join(f"part{index} AS ({sql})" for index, sql in enumerate(gathered))
            self.connection.exec_driver_sql(f"WITH {parts} SELECT", tuple(chain(*gathered.values())))

    def lock(self, saga_ids: Collection[str]) -> dict[str, int]:
        """The versions of those that exist. Locking only avoids conflicts: the key of `events` is what forbids them."""
        if not saga_ids:
            return {}
        if self.connection.dialect.name == "sqlite":
            found = self.connection.exec_driver_sql(_LOCK_ON_SQLITE, (json.encode(list(saga_ids)).decode(),))
        else:
            found = self.connection.exec_driver_sql(_LOCK_ON_POSTGRESQL, (list(saga_ids),))
        return {row[0]: row[1] for row in found}

    def events(self, after: dict[str, int]) -> Iterator[tuple[str, Event]]:
        return read_events(self.connection, after)

    def append(self, rows: Sequence[EventRow]) -> None:
        """Give them in order of saga id, so that two transactions cannot wait for each other."""
        self._insert(tables.events, rows, replace=False)

    def drop_events(self, saga_id: str, last_version: int) -> None:
        """The database refuses, unless the saga's baseline covers them."""
        self.connection.execute(_DROP_EVENTS, {"saga": saga_id, "last": last_version})

    def drop_stream(self, saga_id: str) -> None:
        """Its events, and all that is derived from them."""
        self.put_checkpoints(tables.baselines, [CheckpointRow(saga_id, _LAST_VERSION, SCHEMA_VERSION, "")])
        self.drop_events(saga_id, _LAST_VERSION)
        for table in (tables.baselines, tables.checkpoints, tables.sagas, tables.summaries):
            self.drop(table, [saga_id])

    def put_checkpoints(self, table: Table, rows: Sequence[CheckpointRow]) -> None:
        self._insert(table, rows, replace=True)

    def put_retired(self, rows: Sequence[tuple[str, str, str, float, str | None]]) -> None:
        self._insert(tables.retired, rows, replace=True)

    def put_tombstone(self, hashed_id: str, data: str) -> None:
        self._insert(tables.tombstones, [(hashed_id, data)], replace=True)

    def put_places(self, rows: Sequence[PlaceRow]) -> None:
        self._insert(tables.places, sorted(rows), replace=True)

    def put_source(self, row: SourceRow) -> None:
        self._insert(tables.sources, [row], replace=True)

    def put_allowed_holds(self, rows: Sequence[AllowedHoldRow]) -> None:
        self._insert(tables.allowed_holds, sorted(rows), replace=True)

    def put_refused_source(self, row: RefusedSourceRow) -> None:
        self._insert(tables.refused_sources, [row], replace=True)

    def put_files(self, rows: Sequence[FileRow]) -> None:
        self._insert(tables.files, sorted(rows), replace=True)

    def drop_place(self, location: str) -> None:
        self.connection.execute(delete(tables.places).where(tables.places.c.location == location))

    def put_property(self, name: str, value: str) -> None:
        self._insert(tables.properties, [(name, value)], replace=True)

    def put_sagas(self, rows: Sequence[SagaRow]) -> None:
        self._insert(tables.sagas, rows, replace=True)

    def put_summaries(self, rows: Sequence[SummaryRow]) -> None:
        self._insert(tables.summaries, rows, replace=True)

    def drop(self, table: Table, ids: Collection[str]) -> None:
        if ids and self.connection.dialect.name == "sqlite":
            self.connection.exec_driver_sql(f"DELETE FROM {table.name} WHERE id = ?", [(each,) for each in ids])
        elif ids:
            self._run_on_postgresql(f"DELETE FROM {table.name} WHERE id = ANY(%b::text[])", (list(ids),))

    def put_heartbeats(self, workers: Sequence[WorkerRow], heartbeats: Sequence[HeartbeatRow]) -> None:
        self._insert(tables.workers, sorted(workers), replace=True)
        self._insert(tables.heartbeats, sorted(heartbeats), replace=True)

    def forget_heartbeats(self, before: float) -> None:
        for table in (tables.workers, tables.heartbeats):
            self.connection.execute(delete(table).where(table.c.heard_at < before))

    def put_outbox(self, outbox_entry_id: str, messages: Sequence[Message], claimed_until: float) -> None:
        self._insert(tables.outbox, [(outbox_entry_id, claimed_until, msgpack.encode(messages))], replace=False)

    def drop_outbox(self, entry_ids: Collection[str]) -> None:
        self.drop(tables.outbox, entry_ids)

    def clear_outbox(self) -> None:
        self.connection.execute(delete(tables.outbox))

    def claim_outbox(self, now: float, until: float, limit: int) -> dict[str, list[Message]]:
        """Takes over entries that nobody has claimed, or whose claim has run out."""
        outbox = tables.outbox.c
        query = select(outbox.id, outbox.messages).where(outbox.claimed_until <= now)
        query = query.order_by(outbox.claimed_until, outbox.id).limit(limit).with_for_update(skip_locked=True)
        entries = {entry_id: _decode_messages(messages) for entry_id, messages in self.connection.execute(query)}
        if entries:
            self.connection.execute(update(tables.outbox).where(outbox.id.in_(entries)).values(claimed_until=until))
        return entries

    def _insert(self, table: Table, rows: Sequence[tuple[Any, ...]], *, replace: bool) -> None:
        """The hot path, so rows go to the driver as they are: one by one to SQLite, as columns to PostgreSQL."""
        if not rows:
            return
        if self.connection.dialect.name == "sqlite":
            self.connection.exec_driver_sql(_insert_sql(table, True, replace), list(rows))
        else:
            columns = tuple(map(_array, table.columns, zip(*rows, strict=True)))
            self._run_on_postgresql(_insert_sql(table, False, replace), columns)

    def _run_on_postgresql(self, sql: str, parameters: tuple[Any, ...]) -> None:
        if self._gathered is None:
            self.connection.exec_driver_sql(sql, parameters)
        else:
            assert sql not in self._gathered
            self._gathered[sql] = parameters


def _array(column: Column[Any], values: tuple[Any, ...]) -> list[Any]:
    """To Python an int is a float, and the driver refuses an array that has both."""
    if column.type.python_type is float:
        return [None if value is None else float(value) for value in values]
    return list(values)


@cache
def _insert_sql(table: Table, is_sqlite: bool, replace: bool) -> str:
    names = [column.name for column in table.columns]
    if is_sqlite:
        source = f"VALUES ({', '.join('?' * len(names))})"
    else:
        arrays = (f"%b::{_ARRAY_TYPES[column.type.python_type]}[]" for column in table.columns)
        source = f"SELECT * FROM unnest({', '.join(arrays)})"
    sql = f"INSERT INTO {table.name} ({', '.join(names)}) {source}"
    keys = table.primary_key.columns.keys()
    changes = ", ".join(f"{name} = excluded.{name}" for name in names if name not in keys)
    return f"{sql} ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {changes}" if replace else sql

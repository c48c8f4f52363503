"""Compares the derived tables with a fresh fold of the events, and rewrites them. It sends nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import DecodeError, json
from msgspec.structs import replace
from sqlalchemy import Connection, select

from docsaga.coordinator import checkpoints
from docsaga.coordinator.documents.retirement import what_matters
from docsaga.coordinator.documents.rows import saga_row, summary_row
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.log import tables
from docsaga.events.log.codec import UnreadableError
from docsaga.events.log.database import Database
from docsaga.events.log.rows import SagaRow
from docsaga.events.log.writing import transaction
from docsaga.events.summary import Summary, moment

_PAGE = 200
_baselines, _checkpoints = tables.baselines.c, tables.checkpoints.c
_STARTS = select(_baselines.id, _baselines.version)
_NOT_DERIVED = (tables.events, tables.properties, tables.baselines, tables.tombstones, tables.retired)


class Finding(NamedTuple):
    saga_id: str
    events: int
    differences: list[str]


def check(database: Database, saga_id: str | None = None) -> Iterator[Finding]:
    """One finding for each stream. Each page is read in one snapshot, so a running system does not disturb it."""
    for page in _pages(database, saga_id):
        with database.snapshot() as connection:
            sagas, unreadable = _fold(connection, page)
            from_checkpoints = _from_checkpoints(connection, list(sagas))
            starts = dict(connection.execute(_STARTS.where(_baselines.id.in_(page))).all())
            stored_rows, stored_summaries = (
                connection.execute(select(table).where(table.c.id.in_(page))).all()
                for table in (tables.sagas, tables.summaries)
            )
        rows = {row[0]: SagaRow(*row) for row in stored_rows}
        summaries = {row[0]: row[1] for row in stored_summaries}
        yield from (Finding(each, 0, [reason]) for each, reason in unreadable.items())
        for saga in sagas.values():
            differences = _differences(saga, rows.get(saga.id), summaries.get(saga.id))
            if saga.id in from_checkpoints and from_checkpoints[saga.id] != what_matters(saga):
                differences.append("its checkpoint differs")
            yield Finding(saga.id, saga.version - starts.get(saga.id, 0), differences)


def rebuild(database: Database, saga_id: str | None = None) -> Iterator[str]:
    """Gives the id of each stream that it has rewritten."""
    with database.writing() as connection:
        derived = [table for table in tables.metadata.sorted_tables if table not in _NOT_DERIVED]
        tables.metadata.create_all(connection, derived)
    for page in _pages(database, saga_id):
        with transaction(database) as writer:
            writer.lock(page)
            sagas = _fold(writer.connection, page)[0].values()
            writer.drop(tables.summaries, [saga.id for saga in sagas if saga.state is None])
            writer.drop(tables.sagas, [saga.id for saga in sagas if not saga.version])
            writer.put_sagas([saga_row(saga) for saga in sagas if saga.version])
            writer.put_summaries([summary_row(saga) for saga in sagas if saga.state])
            writer.drop(tables.checkpoints, page)
        yield from page


def _pages(database: Database, saga_id: str | None) -> Iterator[list[str]]:
    """Every id in the events or in a derived table."""
    if saga_id:
        yield [saga_id]
        return
    events = tables.events.c
    last = ""
    while True:
        queries = [
            select(events.saga_id).where(events.saga_id > last, events.version == 1).order_by(events.saga_id),
            *(
                select(each.c.id).where(each.c.id > last).order_by(each.c.id)
                for each in (tables.sagas, tables.summaries, tables.baselines, tables.checkpoints)
            ),
        ]
        with database.reading() as connection:
            page = sorted({each for query in queries for each in connection.scalars(query.limit(_PAGE))})[:_PAGE]
        if not page:
            return
        yield page
        last = page[-1]


def _fold(connection: Connection, page: list[str]) -> tuple[dict[str, DocumentState], dict[str, str]]:
    """Gives the sagas, and by id why others cannot be read."""
    try:
        sagas = checkpoints.load(connection, page, whole=True)
    except UnreadableError as error:
        sagas, unreadable = _fold(connection, [each for each in page if each != error.saga_id])
        return sagas, {**unreadable, error.saga_id: str(error)}
    # A forgotten document has no events, and so must have no rows.
    return sagas | {each: DocumentState(each) for each, saga in sagas.items() if saga.is_forgotten}, {}


def _from_checkpoints(connection: Connection, page: list[str]) -> dict[str, object]:
    """For those that have a checkpoint, what it leads to. None if the later events do not fit it."""
    found: dict[str, object] = {}
    for saga_id in connection.scalars(select(_checkpoints.id).where(_checkpoints.id.in_(page))).all():
        try:
            found[saga_id] = what_matters(checkpoints.load(connection, [saga_id])[saga_id])
        except (LookupError, AssertionError):
            found[saga_id] = None
    return found


def _differences(saga: DocumentState, row: SagaRow | None, summary: str | None) -> list[str]:
    if not saga.version:
        return ["it has rows but no events"]
    if row is None:
        return ["its row is missing"]
    pairs = zip(SagaRow._fields, row, saga_row(saga), strict=True)
    differences = [f"{name} is {stored!r}, not {folded!r}" for name, stored, folded in pairs if stored != folded]
    folded_summary = summary_row(saga).data if saga.state else None
    if summary != folded_summary and _substance(summary) != _substance(folded_summary):
        differences.append("its summary differs")
    return differences


def _substance(summary: str | None) -> object:
    """A stored summary takes its version and time from the saga's row."""
    try:
        return summary and replace(json.decode(summary, type=Summary), version=0, updated_at=moment(0))
    except DecodeError:
        return summary

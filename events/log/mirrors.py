"""Queries about the sources that `sync` mirrors, and their files."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, get_args

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    bindparam,
    delete,
    func,
    insert,
    literal,
    null,
    select,
    union_all,
    update,
)

from docsaga.events.log import tables
from docsaga.events.log.database import Database
from docsaga.events.log.hints import Unindexed
from docsaga.events.log.reading import IS_WITHDRAWN, Reach, chunks
from docsaga.events.log.retired import read_tombstones
from docsaga.events.log.rows import AllowedHoldRow, FileRow, FileStatus, RefusedSourceRow, SourceRow
from docsaga.events.log.writing import transaction
from docsaga.events.summary import State

_sagas, _summaries, _files = tables.sagas.c, tables.summaries.c, tables.files.c
_WITH_SAGAS = tables.files.outerjoin(tables.sagas, _sagas.id == _files.id)
_IS_PRESENT = _files.status.in_(("mirrored", "submitted", "unfinished", "failed", "unreadable", "missing", "edited"))
_OTHER_STATUSES = [each for each in get_args(FileStatus) if each != "mirrored"]
_OTHER_STATES = [each for each in get_args(State) if each != "completed"]
_IS_OURS = _files.source == bindparam("source")


def _of_sagas(*columns: Any) -> Any:
    """For a query that is to start from an index of the sagas: no index serves this test of the source."""
    joined = tables.sagas.join(tables.files, _sagas.id == _files.id)
    return select(*columns).select_from(joined).where(Unindexed(_files.source) == bindparam("source"))


# These run for every change of a watched file, and building them would take longer than running them.
_SOURCES = select(tables.sources).order_by(tables.sources.c.name)
_BY_IDS = select(tables.files).where(_files.id.in_(bindparam("ids")))
_WITHDRAWN = select(_files.id).where(_files.id.in_(bindparam("ids")), IS_WITHDRAWN)
_BY_CONTENT = select(tables.files).where(_IS_OURS, _files.content.in_(bindparam("digests")))
_HELD_BY_CONTENT = _BY_CONTENT.where(Unindexed(_files.status) == "held")
_IS_OUR_SUMMARY = _summaries.source == bindparam("source")
_KNOWN = select(_summaries.sha256).where(_IS_OUR_SUMMARY, _summaries.sha256.in_(bindparam("digests"))).distinct()
_COMPLETED_WITH = (
    select(_summaries.id)
    .join(tables.sagas, _sagas.id == _summaries.id)
    .where(_sagas.state == "completed", _IS_OUR_SUMMARY, _summaries.sha256 == bindparam("digest"))
    .limit(bindparam("limit"))
)
_CHANGED = _of_sagas(_files.path).where(
    _sagas.updated_at > bindparam("since"), _sagas.version != _files.version, _sagas.state != "deleted", ~_sagas.busy
)
_COUNTS = union_all(
    _of_sagas(_files.status, _sagas.state, _sagas.code, func.count())
    .where(_sagas.state.in_(_OTHER_STATES))
    .group_by(_files.status, _sagas.state, _sagas.code),
    select(_files.status, null(), null(), func.count())
    .where(_IS_OURS, _files.status.in_(_OTHER_STATUSES))
    .group_by(_files.status),
    select(null(), null(), null(), func.count()).where(_IS_OURS),
)
_HOLD_SIZES = (
    select(_files.counted_at, func.count()).where(_IS_OURS, tables.IS_HELD).group_by(_files.counted_at).subquery()
)
_REASON_OF_HOLD = select(_files.reason).where(_IS_OURS, tables.IS_HELD, _files.counted_at == _HOLD_SIZES.c.counted_at)
_HOLDS = select(_HOLD_SIZES, _REASON_OF_HOLD.limit(1).scalar_subquery()).order_by(_HOLD_SIZES.c.counted_at)
_DELETED_WHILE_HELD = (
    _of_sagas(_files.counted_at, func.count())
    .where(_sagas.state == "deleted", Unindexed(_files.status) == "held")
    .group_by(_files.counted_at)
)
_LARGE_GROUP = 10_000
"""In files. Sorting more than this for a page takes longer than passing over the other paths."""

Listed = tuple[str, str, str, str, str, bool]
"""A row's path, signature, status, reason and outputs, and whether its document is complete and as the row saw it."""


class Group(NamedTuple):
    """The files that have one status, and whose documents have one state and error code."""

    status: FileStatus
    state: State | None = None
    """None if it is `completed`, or if there is no document."""
    code: str | None = None


class Hold(NamedTuple):
    """The removals that were held back at one moment. A file can leave a hold, but none joins it later."""

    at: float
    reason: str
    files: int
    allowed_by: str | None


def read_sources(database: Database) -> list[SourceRow]:
    with database.reading() as connection:
        return [SourceRow(*row) for row in connection.execute(_SOURCES)]


def update_source(database: Database, key: str, **values: Any) -> None:
    with database.writing() as connection:
        connection.execute(update(tables.sources).where(tables.sources.c.key == key).values(values))


def read_refused_sources(database: Database) -> dict[str, RefusedSourceRow]:
    with database.reading() as connection:
        return {row[0]: RefusedSourceRow(*row) for row in connection.execute(select(tables.refused_sources))}


def drop_refused_source(database: Database, name: str) -> None:
    """Every pass asks for this, and a quiet one writes as little as it can."""
    if name in read_refused_sources(database):
        with database.writing() as connection:
            connection.execute(delete(tables.refused_sources).where(tables.refused_sources.c.name == name))


def completed_with(database: Database, source: str, digests: Collection[str], limit: int) -> dict[str, list[str]]:
    """By content, up to so many of the source's completed documents that have it."""
    values = {"source": source, "limit": limit}
    with database.reading() as connection:
        known = [each for chunk in chunks(digests) for each in connection.scalars(_KNOWN, values | {"digests": chunk})]
        return {each: list(connection.scalars(_COMPLETED_WITH, values | {"digest": each})) for each in known}


def count_mirrored(database: Database, ids: Collection[str]) -> int:
    query = select(func.count()).select_from(tables.summaries).where(tables.IS_MIRRORED)
    with database.reading() as connection:
        return sum(connection.scalar(query.where(_summaries.id.in_(chunk))) or 0 for chunk in chunks(ids))


def read_files(database: Database, ids: Collection[str]) -> dict[str, FileRow]:
    with database.reading() as connection:
        found = (connection.execute(_BY_IDS, {"ids": chunk}) for chunk in chunks(ids))
        return {row[0]: FileRow(*row) for rows in found for row in rows}


def withdrawn(connection: Connection, ids: Collection[str]) -> list[str]:
    """Those of the documents whose files have become private, and whose removal is still to come."""
    return [each for chunk in chunks(ids) for each in connection.scalars(_WITHDRAWN, {"ids": chunk})]


class Files:
    """The rows of one source's files."""

    def __init__(self, database: Database, source: str) -> None:
        self.database, self.source = database, source

    def save(self, rows: Sequence[FileRow], dropped_ids: Collection[str] = ()) -> None:
        if rows or dropped_ids:
            with transaction(self.database) as writer:
                # A row that was made before its document was forgotten would put the path back.
                writer.lock(ids := [row.id for row in rows if row.version])  # A forget holds this lock too.
                forgotten = read_tombstones(writer.connection, ids)
                writer.put_files(
                    [row for row in rows if row.id not in forgotten or row.version >= forgotten[row.id].version]
                )
                for chunk in chunks(dropped_ids):
                    writer.drop(tables.files, chunk)

    def listed(self) -> Iterator[Listed]:
        is_as_seen = (_sagas.state == "completed") & (_sagas.version == _files.version)
        columns = _files.path, _files.signature, _files.status, _files.reason, _files.outputs, is_as_seen
        # In the table's own order, which is quicker than that of any index.
        query = select(*columns).select_from(_WITH_SAGAS).where(Unindexed(_files.source) == bindparam("source"))
        with self.database.reading() as connection, connection.execute(query, {"source": self.source}) as result:
            # From the driver's own cursor, since SQLAlchemy's rows would double the time.
            yield from result.cursor  # type: ignore[misc]

    def under(self, folder: str) -> list[str]:
        """The paths of the rows below a folder."""
        in_range = (_files.path > f"{folder}/") & (_files.path < f"{folder}0")
        inside = in_range if self.database.is_sqlite else _files.path.startswith(f"{folder}/", autoescape=True)
        return [row.path for row in self._rows(inside, _files.status != "foreign")]

    def with_status(self, *statuses: FileStatus, limit: int | None = None) -> list[FileRow]:
        return self._rows(_files.status.in_(statuses), limit=limit)

    def skipped_as(self, reason: str) -> list[FileRow]:
        return self._rows(_files.status == "skipped", _files.reason == reason)

    def with_contents(self, digests: Collection[str], *, only_held: bool = False) -> list[FileRow]:
        query = _HELD_BY_CONTENT if only_held else _BY_CONTENT
        return [FileRow(*row) for chunk in chunks(digests) for row in self._all(query, digests=chunk)]

    def reasons(self, status: FileStatus) -> Counter[str]:
        query = select(_files.reason, func.count()).where(_IS_OURS, _files.status == status)
        return Counter(dict(self._all(query.group_by(_files.reason))))

    def counted_since(self, at: float) -> list[FileRow]:
        """The removals that the limit has counted since then."""
        return self._rows(_files.status.in_(("held", "allowed", "removed", "skipped")), _files.counted_at > at)

    def allowed_holds(self) -> dict[float, str]:
        """By the time of the hold, who has allowed it."""
        holds = tables.allowed_holds.c
        return dict(self._all(select(holds.held_at, holds.actor).where(holds.source == bindparam("source"))))

    def holds(self) -> list[Hold]:
        """The oldest first. The files of a hold share its reason. One whose document has been deleted has left it."""
        found, deleted, allowed = self._all(_HOLDS), dict(self._all(_DELETED_WHILE_HELD)), self.allowed_holds()
        holds = (Hold(at, reason, count - deleted.get(at, 0), allowed.get(at)) for at, count, reason in found)
        return [each for each in holds if each.files > 0]

    def allow(self, held_at: Collection[float], actor: str, now: float) -> None:
        """It also asks for a pass, which looks at each of the files again."""
        with transaction(self.database) as writer:
            writer.put_allowed_holds([AllowedHoldRow(self.source, each, actor, now) for each in held_at])
            sources = tables.sources
            writer.connection.execute(update(sources).where(sources.c.key == self.source).values(wanted_at=now))

    def count_staying(self, seen_at: float, added_before: float, limit: int) -> int:
        """As `Removals.count_staying` says."""
        was_there = (_files.added_at <= seen_at) & ((_files.returned_at <= seen_at) | (_files.added_at < added_before))
        staying = select(_files.id).where(_IS_OURS, _IS_PRESENT, was_there).limit(limit)
        return int(self._all(select(func.count()).select_from(staying.subquery()))[0][0])

    def has_present(self) -> bool:
        return bool(self._rows(_IS_PRESENT, limit=1))

    def document_ids(self, limit: int | None = None) -> list[str]:
        """Of those that are not deleted."""
        query = select(_files.id).select_from(_WITH_SAGAS).where(_IS_OURS, _sagas.state != "deleted")
        return [saga_id for (saga_id,) in self._all(query.limit(limit))]

    def changed_by_others(self, since: float) -> list[str]:
        """The paths whose documents are at rest, not deleted, and have moved on since their rows saw them."""
        return [path for (path,) in self._all(_CHANGED, since=since)]

    def counts(self) -> Counter[Group]:
        """It goes by indexes alone for the rows that are `mirrored` and completed, which are nearly all."""
        counts: Counter[Group] = Counter()
        for status, state, code, count in self._all(_COUNTS):
            counts[Group(status or "mirrored", state, code)] += count
            # A narrower group is taken out of the wider one that it is part of.
            if status:
                counts[Group(status if state else "mirrored")] -= count
        return +counts

    def in_group(self, group: Group, size: int, reach: Reach | None, after: str, limit: int | None) -> list[FileRow]:
        """By path, those after a path. `size` is the group's count.

        A reach leaves out the paths that have no document, and perhaps those that have been withdrawn.
        """
        path: ColumnElement[str] = _files.path if self.database.is_sqlite else _files.path.collate("C")
        is_walked = bool(limit) and size > _LARGE_GROUP and not group.state
        status, path = (Unindexed(_files.status), path) if is_walked else (_files.status, Unindexed(path))
        if group.state:
            query = _of_sagas(tables.files).where(_sagas.state == group.state, _sagas.code == group.code)
        else:
            is_at_rest = (Unindexed(_sagas.state) == "completed") | _sagas.id.is_(None)
            query = select(tables.files).select_from(_WITH_SAGAS).where(_IS_OURS, is_at_rest)
        if reach:
            query = query.where(Unindexed(_sagas.state).is_not(None), _files.status != "skipped")
        if reach and not reach.with_withdrawn:
            query = query.where(_sagas.state != "deleted", ~IS_WITHDRAWN)
        query = query.where(status == group.status, path > after).order_by(path).limit(limit)
        return [FileRow(*row) for row in self._all(query)]

    def add_missing_rows(self) -> None:
        """Each document has a row, unless the table has been damaged."""
        values = {"id": _sagas.id, "source": _summaries.source, "path": _sagas.name, "content": _summaries.sha256}
        columns = [values.get(name, literal(FileRow._field_defaults.get(name))) for name in FileRow._fields]
        lacking = select(*columns).join_from(tables.summaries, tables.sagas, _sagas.id == _summaries.id)
        lacking = lacking.where(_summaries.source == self.source, _sagas.state != "deleted")
        with self.database.writing() as connection:
            lacking = lacking.where(~select(_files.id).where(_files.id == _sagas.id).exists())
            connection.execute(insert(tables.files).from_select(FileRow._fields, lacking))

    def _rows(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[FileRow]:
        return [FileRow(*row) for row in self._all(select(tables.files).where(_IS_OURS, *conditions).limit(limit))]

    def _all(self, query: Any, **values: object) -> Sequence[Any]:
        with self.database.reading() as connection:
            return connection.execute(query, {"source": self.source, **values}).all()


def scratch_copy(database: Database | None, source: str) -> Files:
    """The source's rows in a database in memory, which a dry run may change."""
    scratch = Database(URL.create("sqlite"))
    with scratch.writing() as writer:
        tables.metadata.create_all(writer)
    if database:
        with database.snapshot() as reader, transaction(scratch) as copy:
            copy.put_files(
                [FileRow(*row) for row in reader.execute(select(tables.files).where(_files.source == source))]
            )
            allowed = select(tables.allowed_holds).where(tables.allowed_holds.c.source == source)
            copy.put_allowed_holds([AllowedHoldRow(*row) for row in reader.execute(allowed)])
            sagas = select(tables.sagas).join(tables.files, _sagas.id == _files.id).where(_files.source == source)
            copy.put_sagas([tuple(row) for row in reader.execute(sagas)])  # type: ignore[misc]
    return Files(scratch, source)

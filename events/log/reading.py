"""Queries. None of them changes anything."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from msgspec import json
from msgspec.structs import replace
from sqlalchemy import Connection, Select, bindparam, false, func, or_, select, tuple_, union_all

from docsaga.events.history import Event
from docsaga.events.log import codec, tables
from docsaga.events.log.database import Database
from docsaga.events.log.hints import Unindexed
from docsaga.events.log.rows import LEAVING, HeartbeatRow, PlaceRow, Recorded, SagaRow, WorkerRow, fold_for_search
from docsaga.events.summary import Summary, moment

_T = TypeVar("_T")
_IDS_A_QUERY = 500
_MANY = 2000
"""In documents. Sorting more than this for a page takes longer than passing over the newer ones among the rest."""
_NO_REVISION = '"outputs":[],"revision":1,'
"""In the summary of a document that has delivered nothing, and is at its first revision."""
_decode_summary = json.Decoder(Summary).decode
_events, _sagas, _files = tables.events.c, tables.sagas.c, tables.files.c
IS_WITHDRAWN = _files.is_closed & _files.status.in_(LEAVING)
"""Of a file's row: it has become private, and its removal is still to come."""
_WITHDRAWN = select(_files.id).where(IS_WITHDRAWN)
# Building a statement takes longer than running it, so those that every change needs are built once.
_STREAMS: Any = select(_events.saga_id, _events.schema_version, _events.data).order_by(_events.saga_id, _events.version)
_WHOLE_STREAMS = _STREAMS.where(_events.saga_id.in_(bindparam("ids")))
_PROPERTY = select(tables.properties.c.value).where(tables.properties.c.name == bindparam("name"))
_ALL_TIMERS = select(_sagas.id, _sagas.wake_at).where(tables.HAS_TIMER).order_by(_sagas.wake_at, _sagas.id)
_TIMERS = _ALL_TIMERS.limit(bindparam("limit"))
_UNCLAIMED = select(tables.outbox.c.id).where(tables.outbox.c.claimed_until <= bindparam("now")).limit(1)
_PAGE_AFTER = select(tables.sagas).where(_sagas.id > bindparam("last")).order_by(_sagas.id).limit(bindparam("limit"))
_BUSY_PAGES = _PAGE_AFTER.where(tables.IS_BUSY), _PAGE_AFTER.where(tables.IS_NOTIFYING)
_START = select(tables.baselines.c.version).where(tables.baselines.c.id == bindparam("id"))


class Outdated(NamedTuple):
    """Selects the documents whose converter, conversion settings or steps are not today's."""

    fingerprints: Mapping[str, Sequence[str]]
    """By pipeline, those that are outdated. They tell for a document that is completed and has a fingerprint."""
    ids: Sequence[str]
    """Those of the others that are outdated, which only their events can tell."""


class Selection(NamedTuple):
    """Which documents to list. An empty field selects all."""

    states: Sequence[str] = ()
    codes: Sequence[str] = ()
    since: float | None = None
    until: float | None = None
    text: str | None = None
    """Words, each of which is part of the name or the id."""
    source: str | None = None
    """The key of a mirrored source."""
    outdated: Outdated | None = None


class Reach(NamedTuple):
    """The documents that a token may know of."""

    sources: tuple[str, ...] | None
    """The names of mirrored sources. None is every document."""
    owner: str | None
    """With `sources`, the documents that this token uploaded count too."""
    with_withdrawn: bool
    """Those whose files have become private, and those that were deleted from a mirror, perhaps for that reason."""


class Status(NamedTuple):
    row: SagaRow
    summary: Summary


def chunks(items: Collection[_T], size: int = _IDS_A_QUERY) -> Iterator[list[_T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def read_events(connection: Connection, after: dict[str, int]) -> Iterator[tuple[str, Event]]:
    """For each saga, its events after the given version, in order. Raises `UnreadableError`."""
    if not after:
        return
    whole = [saga_id for saga_id, version in after.items() if not version]
    queries: list[tuple[Any, dict[str, object]]] = [(_WHOLE_STREAMS, {"ids": chunk}) for chunk in chunks(whole)]
    for chunk in chunks([each for each in after.items() if each[1]], 100):
        queries.append((_tails(len(chunk)), {f"p{index}": each for index, each in enumerate(chain(*chunk))}))
    for query, values in queries:
        for saga_id, group in groupby(connection.execute(query, values).all(), itemgetter(0)):
            rows, skipped = list(group), 0
            if after[saga_id] and rows[0][1] == 1:
                # An old event is upgraded in the light of those before it.
                rows, skipped = list(connection.execute(_WHOLE_STREAMS, {"ids": [saga_id]})), after[saga_id]
            events = codec.decode_stream(saga_id, (row[1:] for row in rows))
            yield from ((saga_id, event) for event in islice(events, skipped, None))


@cache
def _tails(count: int) -> Select[Any]:
    """Its parameters are each saga's id and version in turn."""
    pairs: Iterator[tuple[Any, Any]] = (
        (bindparam(f"p{2 * index}"), bindparam(f"p{2 * index + 1}")) for index in range(count)
    )
    query: Select[Any] = _STREAMS.where(
        or_(*((_events.saga_id == saga_id) & (_events.version > version) for saga_id, version in pairs))
    )
    return query


def read_places(connection: Connection) -> dict[str, PlaceRow]:
    return {row[0]: PlaceRow(*row) for row in connection.execute(select(tables.places))}


def read_property(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(_PROPERTY, {"name": name})
    return value


def read_samples(connection: Connection) -> dict[str, tuple[str, ...]]:
    """By location, some of the keys that were delivered to a folder before folders had marks."""
    return json.decode(read_property(connection, tables.SAMPLES) or "{}", type=dict[str, tuple[str, ...]])


class LogReader:
    def __init__(self, database: Database, reach: Reach | None = None) -> None:
        """A reach narrows every lookup, list and count of documents. The queries about workers and work ignore it."""
        self.database, self.reach = database, reach

    def events(self, saga_id: str, after: int = 0) -> list[Event]:
        with self.database.reading() as connection:
            return [event for _, event in read_events(connection, {saga_id: after})]

    def recorded(self, saga_id: str, after: int = 0) -> list[tuple[int, Event]]:
        """Each event with its version. Where history has been pruned, the first may be later than was asked for."""
        with self.database.snapshot() as connection:
            after = max(after, connection.scalar(_START, {"id": saga_id}) or 0)
            return list(enumerate((event for _, event in read_events(connection, {saga_id: after})), after + 1))

    def places(self) -> dict[str, PlaceRow]:
        with self.database.reading() as connection:
            return read_places(connection)

    def property(self, name: str) -> str | None:
        with self.database.reading() as connection:
            return read_property(connection, name)

    def fingerprints(self) -> list[tuple[str, str | None]]:
        """The pipelines and fingerprints that documents have. There are few, and no join is needed to find them."""
        query = select(_sagas.pipeline, _sagas.fingerprint).where(_sagas.state != "deleted").distinct()
        return [(pipeline, fingerprint) for pipeline, fingerprint in self._all(query)]

    def maybe_outdated(self, selection: Selection, fingerprints: Mapping[str, Sequence[str]]) -> list[str]:
        """Those of which `Outdated.fingerprints` cannot tell."""
        summaries = tables.summaries.c
        is_unclear = _sagas.fingerprint.is_(None) | ((_sagas.state != "completed") & _has_one_of(fingerprints))
        query = select(_sagas.id).where(_sagas.state != "deleted", _sagas.pipeline.in_(fingerprints), is_unclear)
        # Every file that never converted has no fingerprint either, and there may be thousands.
        query = query.join(tables.summaries, summaries.id == Unindexed(_sagas.id))
        query = query.where((_sagas.state == "completed") | ~summaries.data.contains(_NO_REVISION))
        return [saga_id for (saga_id,) in self._all(self._selected(query, selection))]

    def rows(self, saga_ids: Collection[str]) -> dict[str, SagaRow]:
        found = (self._all(_rows_within(self.reach), ids=chunk) for chunk in chunks(saga_ids))
        return {row[0]: SagaRow(*row) for rows in found for row in rows}

    def statuses(self, saga_ids: Collection[str]) -> dict[str, Status]:
        query = _within(_STATUSES, self.reach, by_id=True)
        found = (self._statuses(query.where(_sagas.id.in_(chunk))) for chunk in chunks(saga_ids))
        return {status.row.id: status for statuses in found for status in statuses}

    def latest(self, selection: Selection, limit: int, before: tuple[float, str] | None = None) -> list[Status]:
        """A page, newest first. `before` is the `updated_at` and id of the last of the page before."""
        query = self._selected(_STATUSES, selection).order_by(_sagas.updated_at.desc(), _sagas.id.desc()).limit(limit)
        return self._statuses(query.where(tuple_(_sagas.updated_at, _sagas.id) < before) if before else query)

    def position_after(self, selection: Selection, position: tuple[float, str], count: int) -> tuple[float, str] | None:
        """The `before` of the page of `count` that ends at `position`. None if that is the first page."""
        query = self._selected(select(_sagas.updated_at, _sagas.id), selection).order_by(_sagas.updated_at, _sagas.id)
        found = self._all(query.where(tuple_(_sagas.updated_at, _sagas.id) >= position).offset(count).limit(1))
        return (found[0][0], found[0][1]) if found else None

    def count_runnable(self, selection: Selection) -> tuple[int, float | None]:
        """How many have a working copy or an undo to finish, and when the latest of those changed."""
        query = self._selected(select(func.count(), func.max(_sagas.updated_at)), selection)
        ((count, latest),) = self._all(query.where(_sagas.submission.is_not(None) | (_sagas.state == "stuck")))
        return count, latest

    def ids(self, selection: Selection) -> list[str]:
        """Newest first."""
        query = self._selected(select(_sagas.id), selection).order_by(_sagas.updated_at.desc(), _sagas.id.desc())
        return [saga_id for (saga_id,) in self._all(query)]

    def ids_starting(self, prefix: str, limit: int) -> list[str]:
        query = select(_sagas.id).where(_sagas.id >= prefix, _sagas.id < prefix + "\x7f", _sagas.state.is_not(None))
        query = _within(query, self.reach, by_id=True)
        return [saga_id for (saga_id,) in self._all(query.order_by(_sagas.id).limit(limit))]

    def mentioning(self, text: str, limit: int | None = None) -> list[Status]:
        """Those whose summary has this string among its values, and perhaps a few more. It reads every summary."""
        mentions = tables.summaries.c.data.contains(json.encode(text).decode(), autoescape=True)
        return self._statuses(_within(_STATUSES, self.reach).where(mentions).limit(limit))

    def counts(self, selection: Selection) -> dict[tuple[str, str | None], int]:
        """By state and error code."""
        query = self._selected(select(_sagas.state, _sagas.code, func.count()), selection)
        return {(state, code): count for state, code, count in self._all(query.group_by(_sagas.state, _sagas.code))}

    def counts_by_source(self, selection: Selection) -> dict[str | None, int]:
        return dict(self._all(self._selected(select(_sagas.source, func.count()), selection).group_by(_sagas.source)))

    def busy(self) -> list[SagaRow]:
        """With those that have only notifications left to send."""
        rows = select(tables.sagas)
        query = rows.where(tables.IS_BUSY).union_all(rows.where(tables.IS_NOTIFYING, ~_sagas.busy))
        return [SagaRow(*row) for row in self._all(query)]

    def busy_after(self, last_id: str, limit: int) -> list[SagaRow]:
        """A page of `busy`, in order of id."""
        rows = {row[0]: row for page in _BUSY_PAGES for row in self._all(page, last=last_id, limit=limit)}
        return [SagaRow(*rows[saga_id]) for saga_id in sorted(rows)[:limit]]

    def notifying(self) -> list[SagaRow]:
        return [SagaRow(*row) for row in self._all(select(tables.sagas).where(tables.IS_NOTIFYING))]

    def retrying(self) -> list[SagaRow]:
        """Those whose commands for some queue all wait for their next attempt."""
        query = select(tables.sagas).where(tables.HAS_TIMER, _sagas.waits.contains(":null"))
        return [SagaRow(*row) for row in self._all(query)]

    def unfinished(self, now: float) -> list[str]:
        """The documents that a coordinator has work for."""
        overdue = select(_sagas.id).where(tables.HAS_TIMER, _sagas.wake_at <= now, _sagas.state == "waiting")
        return [saga_id for (saga_id,) in self._all(select(_sagas.id).where(tables.IS_BUSY).union(overdue))]

    def timers(self, limit: int, only: Collection[str] | None = None) -> list[tuple[str, float]]:
        """The soonest first."""
        rows = self._all(_TIMERS, limit=limit) if only is None else self._all(_ALL_TIMERS)
        return [(saga_id, wake_at) for saga_id, wake_at in rows if only is None or saga_id in only][:limit]

    def has_unclaimed_outbox(self, now: float) -> bool:
        return bool(self._all(_UNCLAIMED, now=now))

    def workers(self, heard_since: float) -> list[WorkerRow]:
        """With those that have said goodbye, whose concurrency is zero."""
        workers = tables.workers.c
        query = select(tables.workers).where(workers.heard_at >= heard_since)
        return [WorkerRow(*row) for row in self._all(query.order_by(workers.worker, workers.instance))]

    def heartbeats(self, heard_since: float) -> list[HeartbeatRow]:
        query = select(tables.heartbeats).where(tables.heartbeats.c.heard_at >= heard_since)
        return [HeartbeatRow(*row) for row in self._all(query)]

    def dead_letters(self, limit: int | None = None) -> list[Recorded]:
        """Newest first."""
        query = select(_events.saga_id, _events.version, _events.data)
        rows = self._all(query.where(tables.IS_DEAD_LETTER).order_by(_events.at.desc()).limit(limit))
        return [Recorded(saga, version, codec.decode(saga, data)) for saga, version, data in rows]

    def _selected(self, query: Any, selection: Selection) -> Any:
        """A small reach or source is found by its own index. In a large one, the selection's find a page sooner."""
        reach, summaries = self.reach, tables.summaries.alias().c
        if selection.source is not None:
            ids = select(summaries.id).where(summaries.source == selection.source)
            query = query.where(_sagas.source == selection.source if self._are_many(ids) else _sagas.id.in_(ids))
        is_large = reach is not None and reach.sources is not None and self._are_many(_ids_in(reach))
        few_withdrawn = reach is not None and not reach.with_withdrawn and not self._are_many(_WITHDRAWN)
        return _selected(_within(query, reach, by_id=is_large, few_withdrawn=few_withdrawn), selection)

    def _are_many(self, ids: Any) -> bool:
        return bool(self._all(ids.offset(_MANY).limit(1)))

    def _statuses(self, query: Select[Any]) -> list[Status]:
        statuses = []
        for *columns, data in self._all(query):
            row = SagaRow(*columns)
            # A stored summary is rewritten only when more than these two changed.
            summary = replace(_decode_summary(data), version=row.version, updated_at=moment(row.updated_at))
            statuses.append(Status(row, summary))
        return statuses

    def _all(self, query: Any, **values: object) -> Sequence[Any]:
        with self.database.reading() as connection:
            return connection.execute(query, values).all()


_STATUSES: Any = select(tables.sagas, tables.summaries.c.data).join(
    tables.summaries, tables.summaries.c.id == _sagas.id
)


@lru_cache(256)
def _rows_within(reach: Reach | None) -> Any:
    return _within(select(tables.sagas).where(_sagas.id.in_(bindparam("ids"))), reach, by_id=True)


def _within(query: Any, reach: Reach | None, *, by_id: bool = False, few_withdrawn: bool = False) -> Any:
    """`by_id` tests each row that the query comes to. Otherwise it starts from the ids that are in the reach.

    `few_withdrawn` says that it is quicker to list the withdrawn files once than to look up each row's.
    """
    if reach is None:
        return query
    if not reach.with_withdrawn:
        its_file = _WITHDRAWN.where(_files.id == _sagas.id).correlate(tables.sagas)
        query = query.where(_sagas.id.not_in(_WITHDRAWN) if few_withdrawn else ~its_file.exists())
        query = query.where((_sagas.state != "deleted") | _sagas.source.is_(None))
    if reach.sources is None:
        return query
    if not by_id:
        return query.where(_sagas.id.in_(_ids_in(reach)))
    summaries = tables.summaries.alias().c
    is_own = select(summaries.id).where(summaries.id == _sagas.id, _is_own(reach, summaries)).correlate(tables.sagas)
    return query.where(_sagas.source.in_(_keys_in(reach)) | (_sagas.source.is_(None) & is_own.exists()))


def _ids_in(reach: Reach) -> Any:
    """A union, so that each part can use its own index."""
    summaries = tables.summaries.alias().c
    ways = summaries.source.in_(_keys_in(reach)), _is_own(reach, summaries)
    return union_all(*(select(summaries.id).where(each) for each in ways))


def _keys_in(reach: Reach) -> Any:
    return select(tables.sources.c.key).where(tables.sources.c.name.in_(reach.sources or ()))


def _is_own(reach: Reach, summaries: Any) -> Any:
    return summaries.owner == reach.owner if reach.owner else false()


def _selected(query: Any, selection: Selection) -> Any:
    query = query.where(_sagas.state.in_(selection.states) if selection.states else _sagas.state.is_not(None))
    if selection.codes:
        query = query.where(_sagas.code.in_(selection.codes))
    if selection.since is not None:
        query = query.where(_sagas.updated_at >= selection.since)
    if selection.until is not None:
        query = query.where(_sagas.updated_at <= selection.until)
    for word in dict.fromkeys(map(fold_for_search, (selection.text or "").split())):
        query = query.where(or_(*(each.contains(word, autoescape=True) for each in (_sagas.folded_name, _sagas.id))))
    if (outdated := selection.outdated) and not (outdated.ids or any(outdated.fingerprints.values())):
        query = query.where(false())
    elif outdated:
        is_named = _sagas.id.in_(_literals(outdated.ids))
        is_completed = Unindexed(_sagas.state) == "completed"  # Nearly all are, so the index of states is a detour.
        query = query.where((is_completed & _has_one_of(outdated.fingerprints)) | is_named)
    return query


def _has_one_of(fingerprints: Mapping[str, Sequence[str]]) -> Any:
    found = ((name, _literals(each)) for name, each in fingerprints.items() if each)
    return or_(false(), *((_sagas.pipeline == name) & _sagas.fingerprint.in_(each) for name, each in found))


def _literals(texts: Sequence[str]) -> Any:
    """There may be more than a statement can have parameters."""
    return bindparam(None, list(texts), literal_execute=True)

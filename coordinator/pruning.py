"""Removes a document's old events, and puts a baseline in their place."""

from collections.abc import Collection, Iterator, Sequence

from sqlalchemy import bindparam, func, select, update

from docsaga.coordinator import checkpoints
from docsaga.coordinator.documents import checkpoint, retirement
from docsaga.coordinator.documents.evolve import evolve, fold
from docsaga.coordinator.documents.retirement import Named, what_matters
from docsaga.coordinator.documents.rows import saga_row
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.history import Event, HistoryPruned, Requested
from docsaga.events.log import codec, tables
from docsaga.events.log.database import Database
from docsaga.events.log.retired import Retired
from docsaga.events.log.writing import Transaction, transaction
from docsaga.events.logger import log

RUNS_KEPT = 1
"""Before the latest. A late reply is likeliest from there, and the log itself can then undo its write."""
_REQUESTS_KEPT_SECONDS = 30 * 86400
"""At least this long, a repeat of a request is known for one."""
_PAGE = 500
_events, _sagas, _files = tables.events.c, tables.sagas.c, tables.files.c
_IN_FORMAT_1 = select(func.count()).where(_events.saga_id == bindparam("saga"), _events.schema_version == 1)
_STILL_AS_SEEN = (
    update(tables.files)
    .where(_files.id == bindparam("saga"), _files.version == bindparam("seen"))
    .values(version=_files.version + 1)
)


def with_old_events(database: Database, before: float) -> Iterator[str]:
    """The documents that have some. The note of an earlier prune does not count, or none would ever be done."""
    is_history = (_events.saga_id == _sagas.id) & (_events.type != HistoryPruned.__name__)
    first_at = select(_events.at).where(is_history).order_by(_events.version).limit(1).scalar_subquery()
    query = select(_sagas.id).where(_sagas.state.is_not(None), first_at <= before).order_by(_sagas.id).limit(_PAGE)
    page = [""]
    while page:
        with database.reading() as connection:
            page = list(connection.scalars(query.where(_sagas.id > page[-1])))
        yield from page


def prune(
    database: Database,
    saga_ids: Collection[str],
    before: float,
    now: float,
    actor: str | None,
) -> dict[str, int]:
    """In one transaction. Gives how many events each has lost. One whose events cannot be read loses none."""
    removed = {}
    with transaction(database) as writer:
        retired = Retired(writer)
        for saga_id in writer.lock(saga_ids):
            try:
                removed[saga_id] = _prune(writer, retired, saga_id, before, now, actor)
            except codec.UnreadableError as error:
                log.warning(str(error))
    return {saga_id: count for saga_id, count in removed.items() if count}


def _prune(writer: Transaction, retired: Retired, saga_id: str, before: float, now: float, actor: str | None) -> int:
    connection = writer.connection
    start = checkpoints.starting_states(connection, [saga_id], whole=True)[saga_id]
    first, events = start.version, [event for _, event in writer.events({saga_id: start.version})]
    # An event of format 1 can be read only with all before it.
    least = connection.scalar(_IN_FORMAT_1, {"saga": saga_id}) or 0
    whole = checkpoint.decode(checkpoint.encode(start))
    count = _fold_to_find_cut(whole, events, before)
    if count < least or all(type(each) is HistoryPruned for each in events[:count]):
        return 0
    baseline, tail = fold(start, events[:count]), events[count:]
    named = retirement.named_by(tail)
    named = named._replace(runs=named.runs.union(range(baseline.runs - RUNS_KEPT, baseline.runs + 1)))
    row = checkpoints.take(retired, baseline, named, min(now, events[count - 1].at))
    # Events cannot be brought back, so this is checked each time.
    if what_matters(fold(checkpoint.decode(row.data), tail)) != what_matters(whole):
        log.error(f"The history of {saga_id} is kept, since a checkpoint would change its state. Please report this.")
        return 0
    writer.put_checkpoints(tables.baselines, [row])
    writer.drop_events(saga_id, row.version)
    retired.expire(saga_id, requests_before=min(before, now - _REQUESTS_KEPT_SECONDS), copies_before=before)
    _note(writer, retired, fold(baseline, tail), HistoryPruned(now, first + count, actor))
    return count


def _fold_to_find_cut(state: DocumentState, events: Sequence[Event], before: float) -> int:
    """How many of the events may go: they are old enough, and end between two requests with the document at rest."""
    count, is_old = 0, True
    for index, event in enumerate(events, 1):
        evolve(state, event)
        is_old = is_old and event.at <= before
        following = events[index] if index < len(events) else None
        is_between = following is None or following.at != event.at or isinstance(following, Requested)
        if is_old and is_between and state.state and not state.is_unfinished:
            count = index
    return count


def _note(writer: Transaction, retired: Retired, state: DocumentState, event: HistoryPruned) -> None:
    """The event also tells each process that a state which it has in memory may hold more than the log."""
    writer.append(codec.encode(state.id, state.version, [event]))
    # A mirror need not look at the file again for this.
    writer.connection.execute(_STILL_AS_SEEN, {"saga": state.id, "seen": state.version})
    writer.put_sagas([saga_row(evolve(state, event))])
    writer.drop(tables.checkpoints, [state.id])
    if retirement.is_checkpoint_due(state):
        writer.put_checkpoints(tables.checkpoints, [checkpoints.take(retired, state, Named(), event.at)])

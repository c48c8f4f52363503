"""Loads a document from a checkpoint and the events after it, and writes checkpoints.

The latest checkpoint only saves time. A *baseline* is a checkpoint that stands in for events that have been pruned, and
the *whole* state is folded from there, or else from the first event.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress

from msgspec import DecodeError
from sqlalchemy import Connection, bindparam, literal, select

from docsaga.coordinator.documents import checkpoint, forgetting, retirement
from docsaga.coordinator.documents.decide import Input
from docsaga.coordinator.documents.evolve import evolve
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.history import SCHEMA_VERSION, Event, HistoryPruned
from docsaga.events.log import tables
from docsaga.events.log.codec import UnreadableError, newer_release
from docsaga.events.log.reading import chunks, read_events
from docsaga.events.log.retired import COPY, Key, Retired, read_tombstones
from docsaga.events.log.rows import CheckpointRow
from docsaga.events.requests import BaseRequest, Request, Signal, Submit, request_key
from docsaga.events.values import FORGOTTEN, Problem

_checkpoints, _baselines = tables.checkpoints.c, tables.baselines.c
_LATEST = select(tables.checkpoints, literal(False)).where(_checkpoints.id.in_(bindparam("ids")))
_BASELINES = select(tables.baselines, literal(True)).where(_baselines.id.in_(bindparam("ids")))
_LATEST_OR_BASELINE = _LATEST.union_all(
    _BASELINES.where(~select(_checkpoints.id).where(_checkpoints.id == _baselines.id).exists())
)
_VERSIONS = select(_checkpoints.id, _checkpoints.version).where(_checkpoints.id.in_(bindparam("ids")))


def load(connection: Connection, saga_ids: Collection[str], *, whole: bool = False) -> dict[str, DocumentState]:
    """Call it in a snapshot, or with the sagas locked. Raises `UnreadableError`."""
    states = starting_states(connection, saga_ids, whole=whole)
    # Before the events: a forgotten document has no row to lock, and may be submitted again at this very moment.
    tombstones = read_tombstones(connection, [each.id for each in states.values() if not each.version])
    states |= {saga_id: forgetting.state_after(saga_id, each) for saga_id, each in tombstones.items()}
    for saga_id, event in read_events(connection, {each.id: each.version for each in states.values()}):
        evolve(states[saga_id], event)
    return states


def starting_states(connection: Connection, saga_ids: Collection[str], *, whole: bool) -> dict[str, DocumentState]:
    """Those to which the events have yet to be applied."""
    found: dict[str, DocumentState] = {}
    query = _BASELINES if whole else _LATEST_OR_BASELINE
    rows = [row for chunk in chunks(saga_ids) for row in connection.execute(query, {"ids": chunk})]
    for saga_id, _, schema_version, data, is_baseline in rows:
        if schema_version > SCHEMA_VERSION:
            raise newer_release(saga_id)
        with suppress(DecodeError, LookupError):
            found[saga_id] = checkpoint.decode(data)
        if saga_id not in found and is_baseline:
            raise UnreadableError(saga_id, ValueError("the checkpoint that its history starts from is damaged"))
        if saga_id not in found:
            found |= starting_states(connection, [saga_id], whole=True)
    return {saga_id: found.get(saga_id) or DocumentState(saga_id) for saga_id in saga_ids}


def catch_up(connection: Connection, states: dict[str, DocumentState], versions: dict[str, int]) -> set[str]:
    """Brings states that were kept in memory up to these versions. Gives those that must be loaded again.

    A state may hold only what the log's checkpoint does, or its events could name something that others lack.
    """
    behind = {each: state.version for each, state in states.items() if state.version < versions.get(each, 0)}
    # One that is ahead has been forgotten, or its log has gone back, as after a restore or a failover.
    stale = {each for each, state in states.items() if state.version > versions.get(each, 0)}
    if not behind:
        return stale
    stale.update(each for each, at in connection.execute(_VERSIONS, {"ids": list(behind)}) if at > behind[each])
    tails: dict[str, list[Event]] = {each: [] for each in behind.keys() - stale}
    for saga_id, event in read_events(connection, {each: behind[each] for each in sorted(tails)}):
        tails[saga_id].append(event)
    for saga_id, events in tails.items():
        if behind[saga_id] + len(events) != versions[saga_id] or HistoryPruned in map(type, events):
            stale.add(saga_id)
        for event in () if saga_id in stale else events:
            evolve(states[saga_id], event)
    return stale


def recall(connection: Connection, retired: Retired, state: DocumentState, inputs: Sequence[Input]) -> DocumentState:
    """The state that these inputs need: the same one, or the whole if they are about something that is retired."""
    if not state.retired_at:
        return state
    requests = [each for each in inputs if isinstance(each, BaseRequest)]
    seen = retired.find(state.id, {key for request in requests for key in _keys(state, request)})
    # A refusal's words are only in its event.
    is_named = any(kind == COPY or code not in (None, FORGOTTEN) for (kind, _), code in seen.items())
    if state.state and (is_named or any(retirement.needs_history(state, each) for each in inputs)):
        # Those that an earlier commit has recalled were not looked up again, and may have no event.
        recalled, state = state.requests, load(connection, [state.id], whole=True)[state.id]
        state.requests = recalled | state.requests
    for key, code in seen.items():
        if key[0] != COPY and key not in state.requests:
            state.requests[key] = _refusal(state.id, code) if code else None
    return state


def _keys(state: DocumentState, request: Request) -> list[Key]:
    file = request.result if isinstance(request, Signal) else None
    submission = request.document.submission if isinstance(request, Submit) else file.submission if file else None
    is_listed = not submission or submission in state.held or submission in state.discarded
    keys: list[Key] = [] if request_key(request) in state.requests else [request_key(request)]
    return keys if is_listed else [*keys, (COPY, submission or "")]


def _refusal(saga_id: str, code: str) -> Problem:
    if code == FORGOTTEN:
        return forgetting.refusal(saga_id)
    return Problem(code, f"This repeats a request about {saga_id} that was refused. To ask again, give it a new id.")


def retire_requests(retired: Retired, state: DocumentState, now: float) -> None:
    retired.add(state.id, {key: refusal.code if refusal else None for key, refusal in state.requests.items()}, now)


def take(retired: Retired, state: DocumentState, named: retirement.Named, now: float) -> CheckpointRow:
    """Retires from the state, in place, what no longer matters."""
    retire_requests(retired, state, now)
    retired.add(state.id, dict.fromkeys((COPY, each) for each in retirement.retire(state, named)), now)
    return row_of(state)


def row_of(state: DocumentState) -> CheckpointRow:
    return CheckpointRow(state.id, state.version, SCHEMA_VERSION, checkpoint.encode(state))

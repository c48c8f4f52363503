"""One transaction a batch: load the sagas, let them decide, and append their events with their outbox row."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, repeat
from random import Random

from cachetools import FIFOCache
from msgspec import json

from docsaga.coordinator import checkpoints, erasure
from docsaga.coordinator.batch import Batch, parking
from docsaga.coordinator.documents.commands import LogIdentity
from docsaga.coordinator.documents.decide import PROCEED, Input
from docsaga.coordinator.documents.evolve import fold
from docsaga.coordinator.documents.forgetting import forget_at, state_after
from docsaga.coordinator.documents.reaction import Reaction, react
from docsaga.coordinator.documents.retirement import Named, is_checkpoint_due
from docsaga.coordinator.documents.rows import changes_summary, saga_row, summary_row
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.bus import names
from docsaga.events.faults import describe
from docsaga.events.history import Event
from docsaga.events.log import codec, tables
from docsaga.events.log.database import ConflictError, Database
from docsaga.events.log.reading import read_places, read_property, read_samples
from docsaga.events.log.retired import Retired
from docsaga.events.log.rows import CheckpointRow, EventRow, PlaceRow, SagaRow, SummaryRow
from docsaga.events.log.tables import LOG_ID
from docsaga.events.log.writing import Transaction, transaction
from docsaga.events.logger import log
from docsaga.events.replies import Park
from docsaga.events.requests import BaseRequest, Submit, request_key
from docsaga.events.values import FORGOTTEN, Problem

MAX_CACHED_SAGAS = 20_000
_MAX_CONFLICTS = 20
_MAX_FORGOTTEN = 200
"""In one transaction, for which other work waits. The rest are still due at the next."""
_MARKS_KEPT_SECONDS = 1


@dataclass(slots=True)
class Committed:
    reaction: Reaction = field(default_factory=Reaction)
    recorded: list[tuple[str, int, Event]] = field(default_factory=list)
    """Each event, after its saga's id and its version."""
    rows: list[SagaRow] = field(default_factory=list)
    outbox_entry_id: str | None = None
    """The outbox row that holds the reaction's messages."""
    faulty: list[str] = field(default_factory=list)
    """Sagas for which an input raised."""
    forgotten: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Rows:
    events: list[EventRow] = field(default_factory=list)
    summaries: list[SummaryRow] = field(default_factory=list)
    checkpoints: list[CheckpointRow] = field(default_factory=list)
    baselines: list[CheckpointRow] = field(default_factory=list)


class Committer:
    """Any number may share a log, in any processes. The cache only saves reading."""

    def __init__(self, database: Database, clock: Callable[[], float], random: Random) -> None:
        self.database = database
        self.clock = clock
        self._random = random
        self._entry_ids = map(f"{random.getrandbits(96):024x}-{{:012d}}".format, count())
        self._cache: FIFOCache[str, DocumentState] = FIFOCache(MAX_CACHED_SAGAS)
        self._identity: LogIdentity | None = None
        self._identity_read_at = 0.0
        self._lock = threading.Lock()

    def commit(self, batch: Batch, *, claim_seconds: float) -> Committed:
        """With `claim_seconds` the caller publishes the messages. With none, any running coordinator does."""
        with self._lock:
            for _ in range(_MAX_CONFLICTS):
                try:
                    with transaction(self.database) as writer:
                        sagas, committed = self._write(writer, batch, claim_seconds)
                except ConflictError:
                    continue
                for saga in sagas:
                    if saga.is_unfinished or saga.notifying:
                        self._cache[saga.id] = saga
                    else:
                        saga.dispose()
                return committed
        raise ConflictError

    def _load(self, writer: Transaction, saga_ids: list[str], versions: dict[str, int]) -> dict[str, DocumentState]:
        # They are out of the cache while they hold events that may never be committed.
        sagas = {each: self._cache.pop(each) for each in saga_ids if each in self._cache}
        stale = checkpoints.catch_up(writer.connection, sagas, versions)
        if missing := [each for each in saga_ids if each not in sagas or each in stale]:
            sagas |= checkpoints.load(writer.connection, missing)
        return {each: sagas[each] for each in saga_ids}

    def _write(self, writer: Transaction, batch: Batch, claim_seconds: float) -> tuple[list[DocumentState], Committed]:
        """Also gives the states that may be kept for the next commit."""
        versions = writer.lock(batch.inputs.keys())
        sagas, now = self._load(writer, sorted(batch.inputs), versions), self.clock()
        identity, retired = self._read_identity(writer, now), Retired(writer)
        committed, rows, kept = Committed(), _Rows(), []
        writer.drop_outbox(batch.sent_outbox_entries)
        due = [each for each, saga in sagas.items() if saga.forgetting and _is_due(saga, batch.inputs[each], now)]
        committed.forgotten, erasures = erasure.erase(writer, due[:_MAX_FORGOTTEN], now) if due else ([], {})
        for saga_id, loaded in sagas.items():
            if saga_id in committed.forgotten:
                continue
            inputs = [erasures[saga_id]] if saga_id in erasures else batch.inputs[saga_id]
            saga = checkpoints.recall(writer.connection, retired, loaded, inputs)
            version, is_recalled = saga.version, saga is not loaded
            baseline = _baseline_after_tombstone(saga)
            try:
                reaction = react(saga, inputs, now, self._random.random, identity)
                encoded = codec.encode(saga_id, version, reaction.events)
            except Exception:
                committed.faulty.append(saga_id)
                saga, reaction = self._react_one_by_one(writer, saga_id, inputs, now, identity)
                encoded, is_recalled = codec.encode(saga_id, version, reaction.events), True
            committed.reaction.add(reaction)
            if reaction.marks:
                identity = self._keep_marks(writer, reaction, identity)
            if baseline:
                _retire_refused(retired, saga_id, inputs, reaction, now)
                rows.baselines += [baseline] if reaction.events else []
            lacks_rows = saga.version and saga_id not in versions and not baseline
            if reaction.events or lacks_rows:
                rows.events += encoded
                committed.recorded += zip(repeat(saga_id), count(version + 1), reaction.events)
                committed.rows.append(saga_row(saga))
                if saga.state and (lacks_rows or changes_summary(saga, reaction.events)):
                    rows.summaries.append(summary_row(saga))
            # Events that may name what is retired must come before a checkpoint, or nobody could fold them.
            if reaction.events and ((is_recalled and loaded.retired_at) or is_checkpoint_due(saga)):
                rows.checkpoints.append(checkpoints.take(retired, saga, Named(), now))
            kept.append(saga if reaction.events else loaded)
        committed.reaction.messages += batch.messages
        writer.append(rows.events)
        writer.put_sagas(committed.rows)
        writer.put_summaries(rows.summaries)
        writer.put_checkpoints(tables.checkpoints, rows.checkpoints)
        writer.put_checkpoints(tables.baselines, rows.baselines)
        heartbeats = [each for each in batch.heartbeats.values() if each.saga_id in versions]
        writer.put_heartbeats(list(batch.workers.values()), heartbeats)
        if committed.reaction.messages:
            committed.outbox_entry_id = next(self._entry_ids)
            writer.put_outbox(committed.outbox_entry_id, committed.reaction.messages, now + claim_seconds)
        return [each for each in kept if each.id not in committed.faulty], committed

    def _read_identity(self, writer: Transaction, now: float) -> LogIdentity:
        """A command with a mark that has just changed only waits, and is then sent again with the new one."""
        if self._identity is None or not 0 <= now - self._identity_read_at < _MARKS_KEPT_SECONDS:
            marks = {location: place.mark for location, place in read_places(writer.connection).items()}
            self._identity = LogIdentity(
                read_property(writer.connection, LOG_ID) or "", marks, read_samples(writer.connection)
            )
            self._identity_read_at = now
        return self._identity

    def _keep_marks(self, writer: Transaction, reaction: Reaction, identity: LogIdentity) -> LogIdentity:
        """The first mark that the log learns for a location stays."""
        known = read_places(writer.connection)
        found = (PlaceRow(location, claim.mark or "", claim.mount) for location, claim in reaction.marks.items())
        new = [place for place in found if place.location not in known]
        writer.put_places(new)
        self._identity = None
        return identity._replace(marks={place.location: place.mark for place in (*known.values(), *new)})

    def _react_one_by_one(
        self, writer: Transaction, saga_id: str, inputs: Sequence[Input], now: float, identity: LogIdentity
    ) -> tuple[DocumentState, Reaction]:
        """Finds the inputs that raise, parks them, and lets the others through."""

        def stored() -> DocumentState:
            whole = checkpoints.load(writer.connection, [saga_id], whole=True)[saga_id]
            return checkpoints.recall(writer.connection, Retired(writer), whole, inputs)

        saga, reaction = stored(), Reaction()
        for input in inputs:
            try:
                one = react(saga, [input], now, self._random.random, identity)
                codec.encode(saga_id, 0, one.events)
                reaction.add(one)
            except Exception as error:
                saga = fold(stored(), reaction.events)
                reaction.add(quarantine(saga_id, input, error, now))
        return saga, reaction


def _is_due(saga: DocumentState, inputs: Sequence[Input], now: float) -> bool:
    """To be forgotten. Any input but its timer may give it more to undo."""
    at = forget_at(saga)
    return at is not None and at <= now and all(each is PROCEED for each in inputs)


def _baseline_after_tombstone(saga: DocumentState) -> CheckpointRow | None:
    """A forgotten document has no stream. If it is submitted again, its new one starts from this."""
    if saga.tombstone is None or saga.state is not None:
        return None
    return checkpoints.row_of(state_after(saga.id, saga.tombstone))


def _retire_refused(retired: Retired, saga_id: str, inputs: Sequence[Input], reaction: Reaction, now: float) -> None:
    """A submission that was too late has left no event. A repeat of it would come with a new time."""
    refused = (each for each in inputs if isinstance(each, Submit) and (saga_id, each.request_id) in reaction.refusals)
    retired.add(saga_id, {request_key(each): FORGOTTEN for each in refused}, now)


def quarantine(saga_id: str, input: Input, error: Exception, now: float) -> Reaction:
    reason = f"docsaga failed on a message for {saga_id} ({describe(error)}). Please report this."
    reason = str(error) if isinstance(error, codec.UnreadableError) else reason
    log.error(reason, saga_id=saga_id, command_id=getattr(input, "command_id", None))
    # Parking a note about parking would never end.
    reaction = Reaction(
        messages=[] if isinstance(input, Park) else parking(names.INBOX, "internal", reason, json.encode(input), None)
    )
    if isinstance(input, BaseRequest):
        reaction.refuse(input, Problem("internal", reason), now)
    return reaction

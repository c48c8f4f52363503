"""One transaction a batch: load the sagas, let them decide, and append their events with their outbox row."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, repeat
from random import Random

from cachetools import FIFOCache
from msgspec import json

from docsaga.coordinator.batch import Batch, parking
from docsaga.coordinator.documents.commands import LogIdentity
from docsaga.coordinator.documents.decide import Input
from docsaga.coordinator.documents.evolve import evolve, fold
from docsaga.coordinator.documents.reaction import Reaction, react
from docsaga.coordinator.documents.rows import changes_summary, saga_row, summary_row
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.state_cache import StateCache
from docsaga.events.bus import names
from docsaga.events.faults import describe
from docsaga.events.history import Event
from docsaga.events.log import codec
from docsaga.events.log.database import ConflictError, Database
from docsaga.events.log.reading import read_places, read_property, read_samples
from docsaga.events.log.rows import EventRow, PlaceRow, SagaRow
from docsaga.events.log.tables import LOG_ID
from docsaga.events.log.writing import Transaction, transaction
from docsaga.events.logger import log
from docsaga.events.replies import Park
from docsaga.events.requests import BaseRequest
from docsaga.events.values import Problem

MAX_CACHED_SAGAS = 20_000
_MAX_CONFLICTS = 20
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


class Committer:
    """Any number may share a log, in any processes. The cache only saves reading."""

    def __init__(self, database: Database, clock: Callable[[], float], random: Random) -> None:
        self.database = database
        self.clock = clock
        self._random = random
        self._entry_ids = map(f"{random.getrandbits(96):024x}-{{:012d}}".format, count())
        self._cache: FIFOCache[str, DocumentState] = FIFOCache(MAX_CACHED_SAGAS)
        self._finished = StateCache()
        self._identity: LogIdentity | None = None
        self._identity_read_at = 0.0
        self._lock = threading.Lock()

    def commit(self, batch: Batch, *, claim_seconds: float) -> Committed:
        """With `claim_seconds` the caller publishes the messages. With none, any running coordinator does."""
        with self._lock:
            for _ in range(_MAX_CONFLICTS):
                try:
                    with transaction(self.database) as writer:
                        # They are out of the cache while they hold events that may never be committed.
                        sagas = {each: self._take(writer, each) for each in sorted(batch.inputs)}
                        committed = self._write(writer, sagas, batch, claim_seconds)
                except ConflictError:
                    continue
                for saga in sagas.values():
                    if saga.is_unfinished or saga.notifying:
                        self._cache[saga.id] = saga
                    elif not self._finished.keep(saga):
                        saga.dispose()
                return committed
        raise ConflictError

    def _take(self, writer: Transaction, saga_id: str) -> DocumentState:
        return self._cache.pop(saga_id, None) or self._finished.take(writer.connection, saga_id)

    def _write(
        self, writer: Transaction, sagas: dict[str, DocumentState], batch: Batch, claim_seconds: float
    ) -> Committed:
        versions = writer.lock(sagas.keys())
        for saga_id in [each for each, saga in sagas.items() if saga.version > versions.get(each, 0)]:
            # The log has gone back, as after a restore or a failover, and the log is the truth.
            sagas[saga_id] = DocumentState(saga_id)
        behind = {each: saga.version for each, saga in sagas.items() if saga.version != versions.get(each)}
        for saga_id, event in writer.events(behind):
            evolve(sagas[saga_id], event)
        now = self.clock()
        identity = self._read_identity(writer, now)
        committed = Committed()
        event_rows: list[EventRow] = []
        summaries = []
        for saga_id, saga in sagas.items():
            version, inputs = saga.version, batch.inputs[saga_id]
            try:
                reaction = react(saga, inputs, now, self._random.random, identity)
                encoded = codec.encode(saga_id, version, reaction.events)
            except Exception:
                committed.faulty.append(saga_id)
                saga, reaction = self._react_one_by_one(writer, saga_id, inputs, now, identity)
                sagas[saga_id], encoded = saga, codec.encode(saga_id, version, reaction.events)
            event_rows += encoded
            committed.reaction.add(reaction)
            if reaction.marks:
                identity = self._keep_marks(writer, reaction, identity)
            lacks_rows = saga.version and saga_id not in versions
            if reaction.events or lacks_rows:
                committed.recorded += zip(repeat(saga_id), count(version + 1), reaction.events)
                committed.rows.append(saga_row(saga))
                if saga.state and (lacks_rows or changes_summary(saga, reaction.events)):
                    summaries.append(summary_row(saga))
        committed.reaction.messages += batch.messages
        writer.append(event_rows)
        writer.put_sagas(committed.rows)
        writer.put_summaries(summaries)
        writer.put_heartbeats(list(batch.workers.values()), list(batch.heartbeats.values()))
        writer.drop_outbox(batch.sent_outbox_entries)
        if committed.reaction.messages:
            committed.outbox_entry_id = next(self._entry_ids)
            writer.put_outbox(committed.outbox_entry_id, committed.reaction.messages, now + claim_seconds)
        return committed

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
        stored = [event for _, event in writer.events({saga_id: 0})]
        saga, reaction = fold(saga_id, stored), Reaction()
        for input in inputs:
            try:
                one = react(saga, [input], now, self._random.random, identity)
                codec.encode(saga_id, 0, one.events)
                reaction.add(one)
            except Exception as error:
                saga = fold(saga_id, (*stored, *reaction.events))
                reaction.add(quarantine(saga_id, input, error, now))
        return saga, reaction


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

"""One transaction a batch: load the sagas, let them decide, and append their events with their outbox row."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, repeat
from random import Random

from cachetools import FIFOCache
from msgspec import json
from msgspec.structs import replace

from docsaga.coordinator import checkpoints, erasure
from docsaga.coordinator.batch import Batch, parking
from docsaga.coordinator.documents.commands import LogIdentity
from docsaga.coordinator.documents.decide import PROCEED, Input
from docsaga.coordinator.documents.evolve import fold
from docsaga.coordinator.documents.forgetting import forget_at, state_after
from docsaga.coordinator.documents.reaction import Reaction, react
from docsaga.coordinator.documents.requests import may_publish
from docsaga.coordinator.documents.retirement import Named, is_checkpoint_due
from docsaga.coordinator.documents.rows import changes_summary, saga_row, summary_row
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.bus import names
from docsaga.events.faults import describe
from docsaga.events.history import Event
from docsaga.events.log import codec, tables
from docsaga.events.log.database import ConflictError, Database
from docsaga.events.log.mirrors import withdrawn
from docsaga.events.log.reading import read_places, read_property, read_samples
from docsaga.events.log.retired import Retired
from docsaga.events.log.rows import CheckpointRow, EventRow, PlaceRow, SagaRow, SummaryRow
from docsaga.events.log.tables import LOG_ID
from docsaga.events.log.writing import Transaction, transaction
from docsaga.events.logger import log
from docsaga.events.replies import Park
from docsaga.events.requests import BaseRequest, request_key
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

    def _load(self, writer: Transaction, batch: Batch, versions: dict[str, int]) -> dict[str, DocumentState]:
        saga_ids = sorted(batch.inputs)
        # They are out of the batch and the cache while they hold events that may never be committed.
        given = (batch.loaded.pop(each) for each in saga_ids if each in batch.loaded)
        sagas = {each.id: each for each in given if each.state and each.version == versions.get(each.id)}
        sagas |= {each: self._cache.pop(each) for each in saga_ids if each in self._cache}
        stale = checkpoints.catch_up(writer.connection, sagas, versions)
        if missing := [each for each in saga_ids if each not in sagas or each in stale]:
            sagas |= checkpoints.load(writer.connection, missing)
        return {each: sagas[each] for each in saga_ids}

    def _write(self, writer: Transaction, batch: Batch, claim_seconds: float) -> tuple[list[DocumentState], Committed]:
        """Also gives the states that may be kept for the next commit."""
        versions = writer.lock(batch.inputs.keys())
        sagas, now = self._load(writer, batch, versions), self.clock()
        commit = _Commit(writer, now, self._read_identity(writer, now), self._random)
        committed = commit.committed
        due = [each for each, saga in sagas.items() if saga.forgetting and _is_due(saga, batch.inputs[each], now)]
        if due:  # A message in the outbox keeps its document from being forgotten.
            writer.drop_outbox(batch.sent_outbox_entries)
        committed.forgotten, erasures = erasure.erase(writer, due[:_MAX_FORGOTTEN], now) if due else ([], {})
        inputs = batch.inputs | _of_withdrawn(writer, sagas, batch) | {each: [erasures[each]] for each in erasures}
        kept = [
            commit.add(saga, inputs[each], has_rows=each in versions)
            for each, saga in sagas.items()
            if each not in committed.forgotten
        ]
        if committed.reaction.marks:
            self._identity = None
        heartbeats = [each for each in batch.heartbeats.values() if each.saga_id in versions]
        writer.put_heartbeats(list(batch.workers.values()), heartbeats)
        committed.reaction.messages += batch.messages
        with writer.as_one_statement():
            commit.write_rows()
            if committed.reaction.messages:
                committed.outbox_entry_id = next(self._entry_ids)
                writer.put_outbox(committed.outbox_entry_id, committed.reaction.messages, now + claim_seconds)
            writer.drop_outbox(batch.sent_outbox_entries)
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


class _Commit:
    """What the sagas of one transaction have decided, and the rows that follow from it."""

    def __init__(self, writer: Transaction, now: float, identity: LogIdentity, random: Random) -> None:
        self.committed = Committed()
        self._writer, self._now, self._identity, self._random = writer, now, identity, random
        self._retired = Retired(writer)
        self._events: list[EventRow] = []
        self._summaries: list[SummaryRow] = []
        self._checkpoints: list[CheckpointRow] = []
        self._baselines: list[CheckpointRow] = []

    def add(self, loaded: DocumentState, inputs: Sequence[Input], *, has_rows: bool) -> DocumentState:
        """Gives the saga's state afterwards."""
        committed, saga_id, version = self.committed, loaded.id, loaded.version
        tombstone = loaded.tombstone if loaded.is_forgotten else None
        saga = checkpoints.recall(self._writer.connection, self._retired, loaded, inputs)
        try:
            reaction = react(saga, inputs, self._now, self._random.random, self._identity)
            encoded = codec.encode(saga_id, version, reaction.events)
        except Exception:
            committed.faulty.append(saga_id)
            saga, reaction = self._react_one_by_one(saga_id, inputs)
            encoded = codec.encode(saga_id, version, reaction.events)
        committed.reaction.add(reaction)
        if reaction.marks:
            self._keep_marks(reaction)
        if tombstone:
            self._retire_turned_away(saga, inputs)
            # If it is submitted again, its new stream starts from the tombstone.
            self._baselines += [checkpoints.row_of(state_after(saga_id, tombstone))] if reaction.events else []
        lacks_rows = saga.version and not (has_rows or tombstone)
        if reaction.events or lacks_rows:
            self._events += encoded
            committed.recorded += zip(repeat(saga_id), count(version + 1), reaction.events)
            committed.rows.append(saga_row(saga))
            if saga.state and (lacks_rows or changes_summary(saga, reaction.events)):
                self._summaries.append(summary_row(saga))
        if not reaction.events:
            return loaded
        # Events that may name what is retired must come before a checkpoint, or nobody could fold them.
        if (saga is not loaded and loaded.retired_at) or is_checkpoint_due(saga):
            self._checkpoints.append(checkpoints.take(self._retired, saga, Named(), self._now))
        return saga

    def write_rows(self) -> None:
        self._writer.append(self._events)
        self._writer.put_sagas(self.committed.rows)
        self._writer.put_summaries(self._summaries)
        self._writer.put_checkpoints(tables.checkpoints, self._checkpoints)
        self._writer.put_checkpoints(tables.baselines, self._baselines)

    def _keep_marks(self, reaction: Reaction) -> None:
        """The first mark that the log learns for a location stays."""
        known = read_places(self._writer.connection)
        found = (PlaceRow(location, claim.mark or "", claim.mount) for location, claim in reaction.marks.items())
        new = [place for place in found if place.location not in known]
        self._writer.put_places(new)
        marks = {place.location: place.mark for place in (*known.values(), *new)}
        self._identity = self._identity._replace(marks=marks)

    def _retire_turned_away(self, saga: DocumentState, inputs: Sequence[Input]) -> None:
        """A request about a forgotten document leaves no event, and its repeat must not act on a new one."""
        keys = (request_key(each) for each in inputs if isinstance(each, BaseRequest))
        self._retired.add(saga.id, {key: FORGOTTEN for key in keys if key not in saga.requests}, self._now)

    def _react_one_by_one(self, saga_id: str, inputs: Sequence[Input]) -> tuple[DocumentState, Reaction]:
        """Finds the inputs that raise, parks them, and lets the others through."""
        connection = self._writer.connection

        def stored() -> DocumentState:
            whole = checkpoints.load(connection, [saga_id], whole=True)[saga_id]
            return checkpoints.recall(connection, self._retired, whole, inputs)

        saga, reaction = stored(), Reaction()
        for input in inputs:
            try:
                one = react(saga, [input], self._now, self._random.random, self._identity)
                codec.encode(saga_id, 0, one.events)
                reaction.add(one)
            except Exception as error:
                saga = fold(stored(), reaction.events)
                reaction.add(quarantine(saga_id, input, error, self._now))
        return saga, reaction


def _of_withdrawn(writer: Transaction, sagas: dict[str, DocumentState], batch: Batch) -> dict[str, list[Input]]:
    """The inputs of those whose files have become private, with each request marked. Only a file's row knows that."""
    asked = {
        saga_id
        for saga_id, saga in sagas.items()
        for each in batch.inputs[saga_id]
        if isinstance(each, BaseRequest) and may_publish(saga, each)
    }
    return {
        saga_id: [
            replace(each, is_withdrawn=True) if isinstance(each, BaseRequest) else each
            for each in batch.inputs[saga_id]
        ]
        for saga_id in withdrawn(writer.connection, asked)
    }


def _is_due(saga: DocumentState, inputs: Sequence[Input], now: float) -> bool:
    """To be forgotten. Any input but its timer may give it more to undo."""
    at = forget_at(saga)
    return at is not None and at <= now and all(each is PROCEED for each in inputs)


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

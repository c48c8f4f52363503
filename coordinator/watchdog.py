"""Finds commands that may be lost or overdue. Time in a queue proves nothing, so it watches the queues themselves."""

from collections import defaultdict, deque
from collections.abc import Collection

from msgspec import json

from docsaga.coordinator.batch import Batch, Probe
from docsaga.coordinator.documents.decide import Audit
from docsaga.events.bus import names
from docsaga.events.bus.interface import Bus, Message
from docsaga.events.log.reading import LogReader, chunks
from docsaga.events.log.rows import SagaRow
from docsaga.events.replies import UNNAMED_CONSUMERS, Presence

_SAGAS_A_CHECK = 5000


class Watchdog:
    def __init__(self, reader: LogReader, bus: Bus, grace_seconds: float) -> None:
        self._reader = reader
        self._bus = bus
        self.grace_seconds = grace_seconds
        self._answered: dict[str, float] = {}
        self._sightings: defaultdict[str, deque[tuple[float, float]]] = defaultdict(deque)
        """By queue: at this time, all that had been sent by that time had left it."""
        self._drained_until: dict[str, float] = {}
        self._last_id = ""
        self._queues: set[str] = set()
        """Those that sagas wait on, on whichever page."""

    def note_answers(self, answered: dict[str, float]) -> None:
        for queue, sent_at in answered.items():
            self._answered[queue] = max(sent_at, self._answered.get(queue, 0))

    def check(self, now: float, only: Collection[str] | None) -> None:
        if self._bus.trouble():
            return
        waiting = [(row, row.sent_times()) for row in self._next_page() if only is None or row.id in only]
        self._queues.update(queue for _, waits in waiting for queue in waits)
        self._look_at_queues(sorted(self._queues), now)
        suspects = [
            row.id
            for row, waits in waiting
            if (row.timeout_at is not None and row.timeout_at <= now)
            or any(sent is not None and sent <= self._drained_until.get(queue, -1) for queue, sent in waits.items())
        ]
        probes = (Probe(now, self._drained_until, tuple(chunk)) for chunk in chunks(sorted(suspects)))
        if suspects:
            self._bus.publish([Message(names.INBOX, json.encode(probe)) for probe in probes])

    def _next_page(self) -> list[SagaRow]:
        """A long outage may leave millions in flight. Then they are looked at in turn, so a check costs no more."""
        rows = self._reader.busy_after(self._last_id, _SAGAS_A_CHECK)
        is_last = len(rows) < _SAGAS_A_CHECK
        if is_last and not self._last_id:
            self._queues.clear()
        self._last_id = "" if is_last else rows[-1].id
        return rows

    def forget(self) -> None:
        """After a jump of the clock, what it has seen cannot be compared with what it will see."""
        self._answered.clear()
        self._sightings.clear()
        self._drained_until.clear()

    def add_audits(self, batch: Batch, now: float) -> None:
        for probe in batch.probes:
            if probe.as_of > now + self.grace_seconds:
                # It is from before the clock was set back, and would find all work overdue.
                continue
            heard = self._reader.heartbeats(probe.as_of - self.grace_seconds)
            held = frozenset((*batch.heartbeats, *(row.command_id for row in heard)))
            audit = Audit(probe.as_of, probe.drained_until, held, self.grace_seconds)
            for saga_id in probe.saga_ids:
                batch.inputs[saga_id].append(audit)

    def _look_at_queues(self, queues: list[str], now: float) -> None:
        answered, self._answered = self._answered, {}
        for queue in queues:
            worker = names.worker_of(queue) or ""
            depth, undos = self._bus.depth(queue), self._bus.depth(names.undo_queue(worker))
            if depth and depth.consumers:
                presence = Presence(worker, UNNAMED_CONSUMERS + queue, now, depth.consumers, 0)
                self._bus.publish([Message(names.INBOX, json.encode(presence))])
            if undos and undos.ready:
                continue  # A silent command may be one of those.
            if depth and not depth.ready:
                self._sightings[queue].append((now, now))
            elif queue in answered:
                # Commands that were sent close together may have been published in either order.
                self._sightings[queue].append((now, answered[queue] - self.grace_seconds))
        for queue, sightings in self._sightings.items():
            while sightings and sightings[0][0] <= now - self.grace_seconds:
                self._drained_until[queue] = max(sightings.popleft()[1], self._drained_until.get(queue, -1))

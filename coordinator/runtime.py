"""The coordinator: it gathers inputs from the bus and the timers, commits them, publishes, then acknowledges."""

import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from random import Random

from docsaga.coordinator.batch import Batch
from docsaga.coordinator.committer import Committed, Committer, quarantine
from docsaga.coordinator.documents.decide import PROCEED, Resume
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.event_logging import log_events
from docsaga.coordinator.watchdog import Watchdog
from docsaga.events.bus import names
from docsaga.events.bus.interface import Bus, Envelope, Message, Subscription
from docsaga.events.clock import ClockJumps
from docsaga.events.log.database import Database, LogError, LogUnavailableError
from docsaga.events.log.reading import LogReader, chunks
from docsaga.events.log.vacuum import is_vacuum_due, vacuum
from docsaga.events.log.writing import transaction
from docsaga.events.logger import log
from docsaga.events.replies import PRESENCE_SECONDS
from docsaga.events.requests import Request

BATCH_SIZE = 1000
CLAIM_SECONDS = 10
"""How long a coordinator has to publish its outbox row before another may."""
POLL_SECONDS = 0.25
"""For timers and outbox rows that other processes wrote. This one's own work never waits for it."""
_GATHER_SECONDS_A_SAGA = 5e-5
_MAX_GATHER_SECONDS = 0.04
"""A commit costs as much as a dozen replies do. While many sagas are at work, replies gather for a moment."""
_ENOUGH_MESSAGES = 48
"""With this many, the commit's own cost hardly counts, and waiting would only leave the workers idle."""
_FAULTY_PAUSE_SECONDS = 60
_MAX_RECLAIMED_ENTRIES = 10_000
_HEARTBEATS_KEPT_SECONDS = 600
_VACUUM_SHARE = 0.02
"""Of the time. No other transaction can write during a vacuum, so those of a large log come further apart."""


class Coordinator:
    def __init__(
        self,
        database: Database,
        bus: Bus,
        *,
        lost_after_seconds: float,
        clock: Callable[[], float] = time.time,
        random: Random | None = None,
    ) -> None:
        self.observers: list[Callable[[Committed], None]] = [log_events]
        """Told of every commit, on the thread that made it."""
        self.only: set[str] | None = None
        """If set, the timers and silent commands of other sagas are left alone."""
        self.trouble: str | None = None
        """Why it cannot commit."""
        self._database, self._bus, self._clock = database, bus, clock
        self._reader = LogReader(database)
        self._committer = Committer(database, clock, random or Random())
        self._watchdog = Watchdog(self._reader, bus, lost_after_seconds)
        self._subscriptions: list[Subscription] = []
        self._waiting: deque[Envelope] = deque()
        self._unconfirmed: set[str] = set()
        self._confirmed: deque[str] = deque()
        self._faulty_until: dict[str, float] = {}
        self._at_work: set[str] = set()
        """Sagas that it has changed lately and left busy. Each check empties it, since others may finish them."""
        self._poll_at = self._check_at = self._vacuum_at = 0.0
        self._sweep_at = clock() + _HEARTBEATS_KEPT_SECONDS
        self._jumps: ClockJumps | None = None
        """Only `run` watches for them: whoever calls `step` itself moves the clock as it likes."""
        self._stranded_after: float | None = clock() + CLAIM_SECONDS
        """Sagas that changed after this time have timers from before the clock was set back."""
        self._wake, self._has_enough = threading.Event(), threading.Event()
        self._stopping = threading.Event()

    def subscribe(self) -> None:
        for queue in (names.INBOX, names.DEAD):
            self._subscriptions.append(self._bus.subscribe(queue, self._receive, prefetch=2 * BATCH_SIZE))

    def submit(
        self,
        requests: Sequence[Request],
        *,
        resume: Collection[str] = (),
        loaded: dict[str, DocumentState] | None = None,
    ) -> Committed:
        """From any thread. When this returns, the requests are accepted or refused for good.

        Sagas in `resume` are resumed after their request, so that a cancel does not first send its work out again.
        """
        batch = Batch.of(requests, loaded)
        for saga_id in resume:
            batch.inputs[saga_id].append(Resume())
        return self._commit(batch)

    def resume(self, saga_ids: Collection[str]) -> None:
        """For a bus that starts empty: send again whatever these sagas were waiting for."""
        for chunk in chunks(saga_ids):
            self._commit_or_split(_resuming(chunk))

    def forget_earlier_processes(self) -> None:
        """For a bus that starts empty: its workers are gone, and `resume` stands in for its outbox."""
        with transaction(self._database) as writer:
            writer.forget_heartbeats(before=math.inf)
            writer.clear_outbox()

    def step(self) -> None:
        """Do what there is to do, without waiting. If this raises, nothing was acknowledged."""
        now = self._clock()
        if self._jumps:
            self._follow_clock(self._jumps, now)
        envelopes: list[Envelope] = []
        batch = Batch()
        try:
            # A message may hold many replies, and each saga is a parameter of a query.
            while self._waiting and len(envelopes) < BATCH_SIZE and len(batch.inputs) < BATCH_SIZE:
                envelopes.append(self._waiting.popleft())
                batch.add(envelopes[-1], now)
            self._watchdog.add_audits(batch, now)
            polling = now >= self._poll_at
            if polling:
                self._poll(batch, now)
            # Sent outbox rows go with the next commit, and get one of their own only when all is quiet.
            if batch or (polling and self._confirmed):
                self._commit_or_split(batch)
        except LogUnavailableError:
            self._waiting.extendleft(reversed(envelopes))
            raise
        self._bus.acknowledge(envelopes)
        if now >= self._check_at:
            self._check_at = now + min(PRESENCE_SECONDS, self._watchdog.grace_seconds / 4)
            self._at_work.clear()
            self._watchdog.check(now, self.only)
            self._vacuum_if_due()
        if now >= self._sweep_at:
            self._sweep_at = now + _HEARTBEATS_KEPT_SECONDS
            with transaction(self._database) as writer:
                writer.forget_heartbeats(before=now - _HEARTBEATS_KEPT_SECONDS)

    def _vacuum_if_due(self) -> None:
        started_at = time.monotonic()
        if started_at < self._vacuum_at or not is_vacuum_due(self._database):
            return
        if trouble := vacuum(self._database):
            log.warning(trouble)
        pause_seconds = (time.monotonic() - started_at) / _VACUUM_SHARE
        self._vacuum_at = started_at + max(pause_seconds, _FAULTY_PAUSE_SECONDS if trouble else 0)

    def run(self) -> None:
        """Until `stop`. A database that goes away is waited for."""
        self._jumps = ClockJumps(self._clock())
        while not self._stopping.is_set():
            self._wake.clear()
            self._has_enough.clear()
            gather_until = time.monotonic() + self._gather_seconds()
            try:
                self.step()
            except LogUnavailableError as error:
                self.trouble = str(error)
                log.warning(self.trouble)
                self._wait_for_log()
            if not self._waiting:
                self._wake.wait(max(0, min(POLL_SECONDS, self._poll_at - self._clock())))
            if len(self._waiting) < _ENOUGH_MESSAGES and (seconds := gather_until - time.monotonic()) > 0:
                self._has_enough.wait(seconds)

    def _gather_seconds(self) -> float:
        return min(_MAX_GATHER_SECONDS, _GATHER_SECONDS_A_SAGA * len(self._at_work))

    def _wait_for_log(self) -> None:
        from tenacity import Retrying, retry_if_exception_type, stop_when_event_set, wait_exponential

        retrying = Retrying(
            retry=retry_if_exception_type(LogUnavailableError),
            wait=wait_exponential(multiplier=0.1, max=3),
            stop=stop_when_event_set(self._stopping),
            sleep=self._pause,
            reraise=True,
        )
        with suppress(LogUnavailableError):
            retrying(self.step)
            self.trouble = None
            log.info("The log is available again.")

    def _pause(self, seconds: float) -> None:
        self._stopping.wait(seconds)

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()

    def drain(self, timeout_seconds: float) -> None:
        """Once `run` has returned: finish what is in hand. Whatever is left comes again to the next coordinator."""
        for subscription in self._subscriptions:
            subscription.pause()
        try:
            while self._waiting:
                self.step()
            self._bus.flush(timeout_seconds)
            if self._confirmed:
                self._commit(Batch())
            self._vacuum_at = 0
            self._vacuum_if_due()
        except LogUnavailableError as error:
            log.warning(str(error))
        for subscription in self._subscriptions:
            subscription.close()

    def _receive(self, envelope: Envelope) -> None:
        self._waiting.append(envelope)
        if not self._wake.is_set():
            self._wake.set()
        if len(self._waiting) == _ENOUGH_MESSAGES:
            self._has_enough.set()

    def _follow_clock(self, jumps: ClockJumps, now: float) -> None:
        if jump_seconds := jumps.measure(now):
            log.info("The clock jumped, or this process was paused.", seconds=round(jump_seconds))
            self._watchdog.forget()
            self._faulty_until = {}
            self._poll_at, self._sweep_at = now, now + _HEARTBEATS_KEPT_SECONDS
            # Until workers have been heard again, all their work looks silent and overdue.
            self._check_at = now + max(PRESENCE_SECONDS, self._watchdog.grace_seconds)
            if jump_seconds < -CLAIM_SECONDS:
                self._stranded_after = -math.inf
        if self._stranded_after is not None:
            self._resume_stranded(self._stranded_after, now)
            self._stranded_after = None

    def _resume_stranded(self, after: float, now: float) -> None:
        """Stored times cannot be moved, so what waits for one that now lies far ahead is sent at once."""
        rows = (row for row in self._reader.busy() if self.only is None or row.id in self.only)
        stranded = [row.id for row in rows if row.updated_at > after]
        if stranded or after == -math.inf:
            with transaction(self._database) as writer:
                writer.claim_outbox(math.inf, now, _MAX_RECLAIMED_ENTRIES)
                writer.forget_heartbeats(before=math.inf)
        for chunk in chunks(stranded):
            self._commit_or_split(_resuming(chunk))

    def _poll(self, batch: Batch, now: float) -> None:
        self._poll_at = now + POLL_SECONDS
        self._faulty_until = {each: until for each, until in self._faulty_until.items() if until > now}
        for saga_id, wake_at in self._reader.timers(BATCH_SIZE + len(self._faulty_until), self.only):
            if wake_at > now:
                self._poll_at = min(self._poll_at, wake_at)
                break
            if saga_id not in self._faulty_until:
                batch.inputs[saga_id].append(PROCEED)
        if not self._bus.trouble() and self._reader.has_unclaimed_outbox(now):
            with transaction(self._database) as writer:
                entries = writer.claim_outbox(now, now + CLAIM_SECONDS, BATCH_SIZE // 10)
            for outbox_entry_id, messages in entries.items():
                if outbox_entry_id not in self._unconfirmed:
                    self._publish(outbox_entry_id, messages)
            self._poll_at = now

    def _commit_or_split(self, batch: Batch) -> None:
        """A saga that cannot be loaded or stored must not stop every coordinator that is given its messages."""
        try:
            self._commit(batch)
        except LogError:
            raise
        except Exception as error:
            if not batch.inputs:
                raise
            rest = replace(batch, inputs=defaultdict(list))
            if len(batch.inputs) > 1:
                for saga_id, inputs in batch.inputs.items():
                    self._commit_or_split(Batch(defaultdict(list, {saga_id: inputs})))
            else:
                [(saga_id, inputs)] = batch.inputs.items()
                self._faulty_until[saga_id] = (now := self._clock()) + _FAULTY_PAUSE_SECONDS
                rest.messages += (each for input in inputs for each in quarantine(saga_id, input, error, now).messages)
            self._commit(rest)

    def _commit(self, batch: Batch) -> Committed:
        # A failed commit leaves these rows to be claimed and sent again, which is harmless.
        batch.sent_outbox_entries = _take_all(self._confirmed)
        self._unconfirmed.difference_update(batch.sent_outbox_entries)
        committed = self._committer.commit(batch, claim_seconds=CLAIM_SECONDS)
        if committed.outbox_entry_id:
            self._publish(committed.outbox_entry_id, committed.reaction.messages)
        if committed.reaction.unstored:
            self._bus.publish(committed.reaction.unstored)
        if committed.forgotten:
            self._vacuum_if_due()
        self._watchdog.note_answers(committed.reaction.answered)
        for saga_id in committed.faulty:
            self._faulty_until[saga_id] = self._clock() + _FAULTY_PAUSE_SECONDS
        for row in committed.rows:
            (self._at_work.add if row.busy else self._at_work.discard)(row.id)
        timers = [row.wake_at for row in committed.rows if row.wake_at is not None]
        self._poll_at = min((self._poll_at, *timers))
        for observer in self.observers:
            observer(committed)
        return committed

    def _publish(self, outbox_entry_id: str, messages: Sequence[Message]) -> None:
        self._unconfirmed.add(outbox_entry_id)
        self._bus.publish(messages, partial(self._confirmed.append, outbox_entry_id))


def _resuming(saga_ids: Collection[str]) -> Batch:
    return Batch(defaultdict(list, {saga_id: [Resume()] for saga_id in saga_ids}))


def _take_all(items: deque[str]) -> list[str]:
    """Safe while other threads add and take."""
    taken = []
    with suppress(IndexError):
        for _ in range(len(items)):
            taken.append(items.popleft())
    return taken

"""A worker: it takes commands, has its participant carry them out, replies, and only then acknowledges."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from functools import partial

from cachetools import FIFOCache
from msgspec import DecodeError, json

from docsaga.events.bus import names
from docsaga.events.bus.interface import Envelope, Message, Subscription, WorkerBus
from docsaga.events.clock import awake_seconds
from docsaga.events.commands import Abort, decode_commands
from docsaga.events.logger import log, standard_logger
from docsaga.events.replies import PRESENCE_SECONDS, Deferred, Failed, Heartbeat, Presence, Reply, Succeeded, Waiting
from docsaga.events.retraction import Retraction
from docsaga.participants.errors import FULL, UNMARKED, WorkError
from docsaga.participants.participant import Participant
from docsaga.participants.runtime.answering import answer, never_started
from docsaga.participants.runtime.breaker import CircuitBreaker
from docsaga.participants.runtime.health import HealthMonitor
from docsaga.participants.runtime.performed import PerformedCommands
from docsaga.participants.runtime.pool import Concurrency, HeldCommand, Pool, Priority, Receipt
from docsaga.participants.runtime.sender import ReplySender
from docsaga.participants.runtime.sizing import Prefetch, Scaler

TICK_SECONDS = 0.5
_WORKING_HEARTBEAT_SECONDS = 1.5
_WAITING_HEARTBEAT_SECONDS = 4
_MAX_WAIT_SECONDS = 300
"""A command that waits longer goes back, so that its wait and its work fit in the broker's consumer timeout."""
_READ_AHEAD = 1000
"""Further commands that it takes for a moment, to find one that a cancel is waiting for."""
_READ_AHEAD_SECONDS = 3
_MAX_REMEMBERED_ABORTS = 100_000
_GUILTY_RETURNS = 3

_encode = json.Encoder().encode


class Worker:
    def __init__(
        self, name: str, participant: Participant, bus: WorkerBus, concurrency: Concurrency, site: str = ""
    ) -> None:
        """`site` starts the instance's name, and tells workers on a private bus from those on the broker."""
        self.name = name
        self.health_problem: str | None = None
        """Why it is unhealthy, as its presence says."""
        self.checked = threading.Event()
        """Set once its first health check has ended, whatever it found."""
        self.observers: list[Callable[[HeldCommand, Reply], None]] = []
        """Told of each command that was carried out, on its thread."""
        self._participant, self._bus = participant, bus
        self._instance = f"{site}{socket.gethostname()}:{os.getpid()}:{name}"
        self._prefetch_each = concurrency.prefetch_each
        self._scaler = Scaler(concurrency)
        self._pool = Pool(name, concurrency.least, self._execute)
        self._paced_prefetch = Prefetch()
        self._sender = ReplySender(name, bus, self._note_acknowledged)
        self._subscriptions: list[Subscription] = []
        self._controls: list[Subscription] = []
        self._performed = PerformedCommands(name)
        self._aborted: FIFOCache[str, None] = FIFOCache(_MAX_REMEMBERED_ABORTS)
        self._paused_for: set[str] = {"health"}
        """Why it takes no commands."""
        self._gate = threading.RLock()
        self._stopping = threading.Event()
        self._announce_at = 0.0
        self._read_ahead_until: float | None = None
        self._health = HealthMonitor(name, participant, self._follow_health)
        self._breaker = CircuitBreaker()
        self._lowest_priority = Priority.BULK

    def start(self) -> None:
        for key, receiver in ((self.name, self._receive_abort), (names.RETRACTIONS, self._receive_retraction)):
            self._controls.append(self._bus.listen(names.CONTROL, key, receiver))
        threading.Thread(target=self._health.check, name=f"{self.name} health", daemon=True).start()
        threading.Thread(target=self._monitor, name=f"{self.name} watch", daemon=True).start()

    def stop_taking(self) -> None:
        self._pause("stop", "The worker is stopping.")

    def stop(self, drain_seconds: float) -> None:
        """Work that is not done in time is interrupted and handed back, using no attempt."""
        self.stop_taking()
        idle = self._pool.wait_until_idle(drain_seconds)
        self._stopping.set()
        self._health.stop()
        if not idle:
            for held in self._pool.all():
                held.abort()
            self._pool.wait_until_idle(2)
        self._announce(0)
        self._sender.flush(5)
        self._sender.close()
        for subscription in (*self._subscriptions, *self._controls):
            subscription.close()
        self._participant.close()

    def _receive(self, envelope: Envelope, *, bulk: bool) -> None:
        try:
            commands = decode_commands(envelope.message.body)
        except (DecodeError, ValueError):
            log.error("rejected a message that is not a command", worker=self.name, command_id=envelope.message.id)
            self._bus.reject(envelope)
            return
        receipt, now = Receipt(envelope, len(commands), len(envelope.message.body) // len(commands)), awake_seconds()
        arrivals = [HeldCommand(command, receipt, now) for command in commands]
        self._pool.add(filter(self._takes, arrivals) if self._aborted or self._paused_for else arrivals, bulk=bulk)

    def _takes(self, held: HeldCommand) -> bool:
        """A command that it does not take is answered at once."""
        is_aborted = held.command.id in self._aborted
        if not (is_aborted or self._paused_for) or self._pool.find(held.command.id):
            return True
        if is_aborted:
            self._sender.send(never_started(held), held.receipts)
        else:
            self._defer([held], self.health_problem or "The worker is not taking commands.")
        return False

    def _receive_abort(self, envelope: Envelope) -> None:
        """A saga's undos wait for the answers to these commands, so those that have not started are answered now."""
        abort = json.decode(envelope.message.body, type=Abort)
        self._aborted.update(dict.fromkeys(abort.command_ids))
        found = [held for held in map(self._pool.find, abort.command_ids) if held]
        for held in found:
            held.abort()
        for held in self._pool.withdraw(lambda held: held.aborted) if found else ():
            self._sender.send(never_started(held), held.receipts)
        if abort.urgent and len(found) < len(abort.command_ids):
            self._read_ahead_until = awake_seconds() + _READ_AHEAD_SECONDS
            self._apply_prefetch()

    def _receive_retraction(self, envelope: Envelope) -> None:
        if undos := self._performed.retract(json.decode(envelope.message.body, type=Retraction)):
            self._bus.publish(undos)

    def _end_read_ahead(self) -> None:
        """What it has taken beyond its prefetch goes back, if there is another worker to take it."""
        self._read_ahead_until = None
        self._apply_prefetch()
        depth = self._bus.depth(names.command_queue(self.name))
        if depth and depth.consumers > 1:
            excess = set(self._pool.all()[self._prefetch() :])
            self._defer(self._pool.withdraw(excess.__contains__), "The worker is leaving this to others.")

    def _execute(self, held: HeldCommand) -> None:
        alone = held.returns >= _GUILTY_RETURNS
        if alone:
            # If this one kills the process again, no other command's delivery count rises with it.
            self._pause("suspect", "The worker is trying a command that other workers died with.")
            time.sleep(TICK_SECONDS)
            self._sender.flush(5)
        reply = answer(self._participant, held, self._health, self._breaker)
        if isinstance(reply, Deferred):
            self._follow_health()
        elif self.health_problem and isinstance(reply, Succeeded | Waiting):
            self._note_success(held)
        elif isinstance(reply, Failed) and held.aborted and self._stopping.is_set():
            reply = Deferred(reply.command_id, "The worker stopped.", reply.acted)
        self._pool.release(held)
        receipt = held.receipts[0]
        self._performed.add(held.command, reply, receipt.envelope.message.body, receipt.command_bytes)
        self._sender.send(reply, held.receipts)
        if standard_logger.isEnabledFor(logging.DEBUG):
            log.debug("answered", saga_id=held.command.saga_id, command_id=reply.command_id, reply=type(reply).__name__)
        for observer in self.observers:
            observer(held, reply)
        if alone:
            self._resume("suspect")

    def _note_success(self, held: HeldCommand) -> None:
        self._health.recheck_soon()
        # A delete works on a full disk, and so says nothing about writes.
        if held.command.action != "undo" or self._lowest_priority is not Priority.UNDO:
            self._breaker.reset()
            self._follow_health()

    def _note_acknowledged(self, count: int) -> None:
        if self._paced_prefetch.note_finished(count):
            self._apply_prefetch()

    def _defer(self, unstarted: list[HeldCommand], reason: str) -> None:
        """As a reply, because a requeue would count toward the delivery limit."""
        for held in unstarted:
            self._sender.send(Deferred(held.command.id, reason, held.came_before), held.receipts)

    def _pause(self, cause: str, reason: str) -> None:
        with self._gate:
            self._paused_for.add(cause)
            for subscription in self._subscriptions:
                subscription.pause()
        self._defer(self._pool.withdraw(), reason)

    def _resume(self, cause: str) -> None:
        with self._gate:
            self._paused_for.discard(cause)
            if self._paused_for:
                return
            for subscription in self._subscriptions:
                subscription.resume()
            for queue in () if self._subscriptions else names.queues_of(self.name):
                receiver = partial(self._receive, bulk=queue == names.command_queue(self.name, bulk=True))
                self._subscriptions.append(self._bus.subscribe(queue, receiver, prefetch=self._prefetch()))

    def _prefetch(self) -> int:
        usual = max(self._pool.size * self._prefetch_each + 1, self._paced_prefetch.size)
        return usual + (_READ_AHEAD if self._read_ahead_until else 0)

    def _apply_prefetch(self) -> None:
        for subscription in self._subscriptions:
            subscription.set_prefetch(self._prefetch())

    def _follow_health(self) -> None:
        """Decide what the worker takes and what it reports, from its last health check and its circuit breaker."""
        with self._gate:
            failed_check, deferral = self._health.error, self._breaker.error
            error = failed_check or deferral
            self._report_health(error.message if error else None)
            self._restrict(_lowest_open_priority(failed_check or (deferral if self._breaker.tripped else None)))
            if failed_check and failed_check.code not in (FULL, UNMARKED):
                self._pause("health", failed_check.message)
            elif "health" in self._paused_for:
                self._resume("health")
        self.checked.set()

    def _restrict(self, lowest_priority: Priority) -> None:
        if lowest_priority is not self._lowest_priority:
            self._lowest_priority = lowest_priority
            self._pool.open_through(lowest_priority)

    def _report_health(self, reason: str | None) -> None:
        if reason and reason != self.health_problem:
            log.warning("waiting", worker=self.name, reason=reason)
        elif self.health_problem and not reason:
            log.info("healthy again", worker=self.name)
        if reason != self.health_problem:
            self.health_problem = reason
            self._announce(self._pool.size)

    def _check_breaker(self) -> None:
        self._breaker.review(self._pool.all())
        self._follow_health()
        if not self._breaker.wants_trial or self._health.error or self._pool.running:
            return
        if trial := self._pool.first_waiting(self._breaker.trial_order):
            self._pool.admit(trial)

    def _monitor(self) -> None:
        while not self._stopping.is_set():
            now = awake_seconds()
            if not self._bus.trouble():
                self._send_heartbeats(now)
                if now >= self._announce_at:
                    self._announce(self._pool.size)
            overdue = self._pool.withdraw(lambda held: awake_seconds() - held.received_at > _MAX_WAIT_SECONDS)
            self._defer(overdue, "The worker is busy with longer work.")
            if self._breaker.error:
                self._check_breaker()
            if self._read_ahead_until and now > self._read_ahead_until:
                self._end_read_ahead()
            if self._paced_prefetch.end_period():
                self._apply_prefetch()
            self._rescale(now)
            self._stopping.wait(TICK_SECONDS)

    def _send_heartbeats(self, now: float) -> None:
        for held in self._pool.all():
            started_at = held.working_since
            interval = _WAITING_HEARTBEAT_SECONDS if started_at is None else _WORKING_HEARTBEAT_SECONDS
            if now - max(held.heartbeat_at, started_at or 0) >= interval:
                held.heartbeat_at = now
                heartbeat = Heartbeat(held.command.id, None if started_at is None else now - started_at, held.progress)
                self._sender.send(heartbeat)

    def _rescale(self, now: float) -> None:
        size = self._scaler.size(self._pool.size, self._pool.running, self._backlog, now)
        if size != self._pool.size:
            log.info("resized", worker=self.name, concurrency=size)
            self._pool.resize(size)
            self._apply_prefetch()
            self._announce(size)

    def _backlog(self) -> int:
        depths = map(self._bus.depth, names.queues_of(self.name))
        if self._paused_for or self._lowest_priority is not Priority.BULK:
            return 0
        return self._pool.waiting + sum(depth.ready for depth in depths if depth)

    def _announce(self, concurrency: int) -> None:
        self._announce_at = awake_seconds() + PRESENCE_SECONDS
        presence = Presence(
            self.name, self._instance, time.time(), concurrency, self._pool.running, self.health_problem
        )
        self._bus.publish([Message(names.INBOX, _encode(presence))])


def _lowest_open_priority(outage: WorkError | None) -> Priority:
    if outage is None or outage.code == UNMARKED:
        return Priority.BULK
    return Priority.UNDO if outage.code == FULL else Priority.ADMITTED

"""The commands that a worker holds, and the threads that take them in turn."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

from msgspec import Struct

from docsaga.events.bus.interface import Envelope
from docsaga.events.clock import awake_seconds
from docsaga.events.commands import Command
from docsaga.participants.participant import Work

_IDLE_SECONDS = 30
_STALL_SECONDS = 0.002
"""Another thread joins in when no command has started for this long. More would only fight for the interpreter."""
_SUSPECT_RETURNS = 2


class Concurrency(NamedTuple):
    least: int
    most: int
    prefetch_each: int = 1
    """The least number of messages that it holds for each thread."""


class Priority(IntEnum):
    """Waiting commands start in this order."""

    ADMITTED = 0
    UNDO = 1
    NORMAL = 2
    BULK = 3


class Receipt(Struct):
    """A message, and how many of its commands have no confirmed reply yet."""

    envelope: Envelope
    unanswered: int
    command_bytes: int = 0
    """The message's size, divided among its commands."""


class HeldCommand(Work):
    """A command in a worker's hands, waiting or running."""

    def __init__(self, command: Command, receipt: Receipt, received_at: float) -> None:
        super().__init__(command)
        self.receipts = [receipt]
        """More than one if the command came again while it was held."""
        self.received_at = received_at
        self.started_at: float | None = None
        """On the monotonic clock, for telemetry."""
        self.heartbeat_at = self.received_at
        self.returns = receipt.envelope.returns
        """How many consumers have died holding it."""

    @property
    def came_before(self) -> bool:
        return len(self.receipts) > 1 or self.receipts[0].envelope.redelivered

    @property
    def working_seconds(self) -> float | None:
        since = self.working_since
        return None if since is None else awake_seconds() - since

    @property
    def suspect(self) -> bool:
        return self.returns >= _SUSPECT_RETURNS


class Pool:
    """Threads start when there is work for them, and end when there has been none for a while."""

    def __init__(self, name: str, size: int, execute: Callable[[HeldCommand], None]) -> None:
        self.size = size
        self._name = name
        self._execute = execute
        self._lock = threading.Lock()
        self._changed, self._emptied = threading.Condition(self._lock), threading.Condition(self._lock)
        self._stalled = threading.Condition(self._lock)
        self._held: dict[str, HeldCommand] = {}
        self._queues: list[deque[HeldCommand]] = [deque() for _ in Priority]
        self._open_queues = self._queues
        self._idle = self.running = 0
        self._waking = self._is_awaited = False
        self._suspect_running = False
        self._started_at = 0.0
        self._aside: set[str] = set()
        """The running commands that no longer take a place."""

    def add(self, arrivals: Iterable[HeldCommand], *, bulk: bool) -> None:
        undos, others = self._queues[Priority.UNDO], self._queues[Priority.BULK if bulk else Priority.NORMAL]
        with self._lock:
            for held in arrivals:
                if (same := self._held.setdefault(held.command.id, held)) is held:
                    (undos if held.command.action == "undo" else others).append(held)
                else:
                    same.receipts += held.receipts
            self._wake_one()

    def release(self, held: HeldCommand) -> None:
        """Its answer is about to go out, so from now a copy of the command is a new one."""
        with self._lock:
            del self._held[held.command.id]

    def find(self, command_id: str) -> HeldCommand | None:
        return self._held.get(command_id)

    def all(self) -> list[HeldCommand]:
        with self._lock:
            return list(self._held.values())

    @property
    def waiting(self) -> int:
        return sum(map(len, self._queues))

    def withdraw(self, which: Callable[[HeldCommand], bool] = lambda _: True) -> list[HeldCommand]:
        """Take commands that have not started out of the queues."""
        with self._lock:
            withdrawn = [held for queue in self._queues for held in queue if which(held)]
            for held in withdrawn:
                del self._held[held.command.id]
            for queue in self._queues if withdrawn else ():
                staying = [held for held in queue if held.command.id in self._held]
                queue.clear()
                queue += staying
            return withdrawn

    def open_through(self, last: Priority) -> None:
        """Commands of lower priorities wait."""
        with self._lock:
            self._open_queues = self._queues[: last + 1]
            self._wake_one()

    def admit(self, held: HeldCommand) -> None:
        """Start a waiting command next, even if its priority is held back."""
        with self._lock:
            for queue in self._queues[Priority.UNDO :]:
                if held in queue:
                    queue.remove(held)
                    self._queues[Priority.ADMITTED].append(held)
                    self._wake_one()

    def first_waiting(self, order: Callable[[HeldCommand], Any]) -> HeldCommand | None:
        with self._lock:
            return min((held for queue in self._queues for held in queue), key=order, default=None)

    def resize(self, size: int) -> None:
        with self._lock:
            self.size = size
            self._wake_one()

    def wait_until_idle(self, timeout_seconds: float) -> bool:
        with self._lock:
            self._is_awaited = True
            return self._emptied.wait_for(lambda: not self.running, timeout_seconds)

    def _next_queue(self) -> deque[HeldCommand] | None:
        queue = next(filter(None, self._open_queues), None)
        if not queue or self.running - len(self._aside) >= self.size:
            return None
        # Commands that workers keep dying with run alone, so that the guilty one ends up first in its queue.
        return None if self._suspect_running or (queue[0].suspect and self.running) else queue

    def _wake_one(self) -> None:
        """Each thread wakes the next."""
        if self._waking and not self.running:
            self._stalled.notify()
        if self._waking or self._next_queue() is None:
            return
        self._waking = True
        if self._idle:
            self._changed.notify()
        else:
            threading.Thread(target=self._serve, name=self._name, daemon=True).start()

    def _step_aside(self, command_id: str) -> None:
        with self._lock:
            self._aside.add(command_id)
            self._started_at = 0
            self._stalled.notify()
            self._wake_one()

    def _await_stall(self) -> None:
        while self.running and self._next_queue() and (quiet := time.monotonic() - self._started_at) < _STALL_SECONDS:
            self._stalled.wait(_STALL_SECONDS - quiet)
        self._waking = False

    def _serve(self) -> None:
        with self._lock:
            self._await_stall()
            while True:
                queue = self._next_queue()
                if queue is None:
                    self._idle += 1
                    notified = self._changed.wait(_IDLE_SECONDS)
                    self._idle -= 1
                    self._await_stall()
                    if not notified and self._next_queue() is None:
                        return
                    continue
                held = queue.popleft()
                held.started_at, held.working_since = time.monotonic(), awake_seconds()
                self._started_at, held.step_aside = held.started_at, partial(self._step_aside, held.command.id)
                self.running += 1
                self._suspect_running = held.suspect
                self._wake_one()
                self._lock.release()
                try:
                    self._execute(held)
                finally:
                    self._lock.acquire()
                    self.running -= 1
                    self._aside.discard(held.command.id)
                    self._suspect_running = False
                    if not self.running and self._is_awaited:
                        self._emptied.notify_all()

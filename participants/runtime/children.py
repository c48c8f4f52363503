"""Child processes for work that may hang, eat memory or crash. They are reused, recycled, and killed at a limit."""

import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Literal, NamedTuple

from docsaga.events.clock import awake_seconds
from docsaga.participants.errors import TransientError, UnhealthyError, WorkError
from docsaga.participants.participant import Result, Work

Performer = Callable[[Work], Result]
Fate = Literal["timeout", "memory", "crashed"]

_WATCH_SECONDS = 0.05
_START_SECONDS = 900
"""Long enough to download a model."""
_IDLE_SECONDS = 120
_STANDARD_ERROR = 2
"""The descriptor, since a notebook replaces `sys.stderr` with a stream that may have none."""


class ChildLostError(Exception):
    def __init__(self, fate: Fate, detail: str = "") -> None:
        self.fate = fate
        self.detail = detail


class Limits(NamedTuple):
    memory_bytes: int
    commands_each: int


class Child:
    """One process, which ends with this one. Its main module is given a socket and the pipe that tells of that end."""

    def __init__(self, show_output: bool, module: str = "docsaga.participants.runtime.child") -> None:
        import psutil  # A child imports this module too, and starts sooner without it.

        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        output = _STANDARD_ERROR if show_output else subprocess.DEVNULL
        # -P keeps the current folder off the import path, where its files could hide libraries.
        command = [sys.executable, "-P", "-m", module, str(theirs.fileno()), str(lifeline)]
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=(theirs.fileno(), lifeline),
                start_new_session=True,
            )
        except OSError as error:
            os.close(self._lifeline)
            raise UnhealthyError("unavailable", f"No process can be started: {error.strerror}.", acted=False) from None
        finally:
            theirs.close()
            os.close(lifeline)
        self.connection = Connection(ours.detach())
        self._poll = select.poll()  # The connection's own would build a selector for each call.
        self._poll.register(self.connection, select.POLLIN)
        self._usage = psutil.Process(self._process.pid)
        self._memory_bytes, self._measured_at = 0, 0.0
        self.commands = 0
        self.idle_since = time.monotonic()

    @property
    def alive(self) -> bool:
        return not self._poll.poll(0)

    @property
    def memory_bytes(self) -> int:
        """As of a moment ago, which is too short for it to have grown much."""
        import psutil

        if time.monotonic() - self._measured_at >= _WATCH_SECONDS:
            with suppress(psutil.Error):
                self._memory_bytes, self._measured_at = self._usage.memory_info().rss, time.monotonic()
        return self._memory_bytes

    def warm_up(self, call: Callable[[], None]) -> None:
        """Has it make the call, without waiting for that. Its first `ask` tells of any failure."""
        with suppress(OSError):
            self.connection.send(call)

    def ask(self, request: object, work: Work | None, timeout_seconds: float, memory_bytes: int) -> Any:
        command_id = work.command.id if work else None
        deadline = awake_seconds() + timeout_seconds
        try:
            self.connection.send(request)
            while True:
                # Read before the poll, so that an answer that is already there is never taken for a timeout.
                overdue = awake_seconds() >= deadline
                while self._poll.poll(0 if overdue else 1000 * _WATCH_SECONDS):
                    about, kind, value = self.connection.recv()
                    if about == command_id and kind == "done":
                        return value
                    # A thread that an earlier command left behind may still report.
                    if about == command_id and work:
                        work.report(*value)
                    if not overdue:
                        break
                if overdue:
                    raise ChildLostError("timeout")
                if self.memory_bytes > memory_bytes:
                    raise ChildLostError("memory")
        except (EOFError, OSError):
            raise ChildLostError("crashed", self.fate()) from None

    def fate(self) -> str:
        """Once its socket has closed: the signal that has ended it, or its exit status."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        status = self._process.returncode or 0
        return signal.strsignal(-status) or "" if status < 0 else f"exit {status}"

    def kill(self) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self.connection.close()
        os.close(self._lifeline)


class Children:
    """`build` is pickled, and called once in each child to make what carries out the commands."""

    def __init__(
        self, build: Callable[[], Performer], limits: Limits, *, show_output: bool, spares: list[Child] | None = None
    ) -> None:
        """It takes children out of `spares` before it starts any."""
        self._spares = spares or []
        self._build, self._limits, self._show_output = build, limits, show_output
        self._idle: list[Child] = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._retire_idle, name="children", daemon=True).start()

    def check(self) -> None:
        """Have one child ready, so that what keeps them from starting is known before any document is blamed."""
        if not self._idle:
            self._put_back(self._take(None))

    def perform(self, work: Work) -> Result:
        """Raises `ChildLostError` if the child had to be killed, or died."""
        work.working_since = None
        child = self._take(work)
        work.working_since = awake_seconds()
        try:
            work.on_abort(child.kill)
            outcome = child.ask(work.command, work, work.command.timeout_seconds, self._limits.memory_bytes)
        except ChildLostError:
            work.on_abort(None)
            child.close()
            if work.aborted:
                raise _aborted(acted=True) from None
            raise
        work.on_abort(None)
        child.commands += 1
        # Memory that one document left behind must not count against the next.
        worn_out = child.commands >= self._limits.commands_each or child.memory_bytes > self._limits.memory_bytes / 3
        if worn_out or work.aborted:
            child.close()
        else:
            self._put_back(child)
        if isinstance(outcome, WorkError):
            raise outcome
        result: Result = outcome
        return result

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            idle, self._idle = self._idle, []
        for child in idle:
            child.close()

    def _take(self, work: Work | None) -> Child:
        with self._lock:
            while self._idle:
                if (child := self._idle.pop()).alive:
                    return child
                child.close()
            spare = self._spares.pop() if self._spares else None
        child = spare or Child(self._show_output)
        try:
            if work:
                work.on_abort(child.kill)
            error = child.ask(self._build, None, _START_SECONDS, sys.maxsize)
        except ChildLostError as lost:
            message = f"A worker process did not start ({lost.detail or lost.fate}). Check the installation."
            error = _aborted(acted=False) if work and work.aborted else UnhealthyError("unavailable", message, False)
        if error:
            if work:
                work.on_abort(None)
            child.close()
            raise error
        return child

    def _put_back(self, child: Child) -> None:
        child.idle_since = time.monotonic()
        with self._lock:
            self._idle.append(child)
        if self._closed.is_set():
            self.close()

    def _retire_idle(self) -> None:
        """One stays, so that the next document does not wait for imports."""
        while not self._closed.wait(_IDLE_SECONDS / 4):
            with self._lock:
                while len(self._idle) > 1 and time.monotonic() - self._idle[0].idle_since > _IDLE_SECONDS:
                    self._idle.pop(0).close()


def _aborted(*, acted: bool) -> WorkError:
    return TransientError("aborted", "The work was interrupted.", acted)

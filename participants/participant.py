"""What the worker runtime needs of a participant, and what it gives one."""

import threading
from collections.abc import Callable
from typing import NamedTuple, Protocol

from docsaga.events.commands import Command
from docsaga.events.values import Notice, Output, Progress
from docsaga.participants.errors import UnhealthyError


class Result(NamedTuple):
    output: Output
    warnings: tuple[Notice, ...] = ()
    wait: str | None = None
    """If set, the task waits for a signal, with this message."""
    unflushed: tuple[str, ...] = ()
    """From a child process: paths in the working store that its parent must flush before it replies."""


class Work:
    """One command while it is being carried out."""

    def __init__(self, command: Command) -> None:
        self.command = command
        self.progress: Progress | None = None
        self.aborted = False
        self.working_since: float | None = None
        """On the clock of `awake_seconds`. None while it waits, for its turn or for a process to start."""
        self.step_aside: Callable[[], None] = lambda: None
        """Says that it only waits from here on, so that the next command need not wait for it."""
        self._interrupt: Callable[[], None] | None = None
        self._lock = threading.Lock()

    def report(self, done: float, total: float) -> None:
        self.progress = Progress(done, total)

    def abort(self) -> None:
        with self._lock:
            self.aborted = True
            if self._interrupt:
                self._interrupt()

    def on_abort(self, interrupt: Callable[[], None] | None) -> None:
        """Name what stops the work. Once this returns, the one named before is never called."""
        with self._lock:
            self._interrupt = interrupt
            if interrupt and self.aborted:
                interrupt()


class Participant(Protocol):
    def perform(self, work: Work) -> Result:
        """Do or undo, idempotently, or raise a `WorkError`. Called from several threads at once."""

    def check(self) -> None:
        """Raise `UnhealthyError` if something that it depends on is unhealthy. The first call may also prepare it."""

    def close(self) -> None: ...


class AtHome:
    """Keeps a worker from judging a document by a working store that the document was never in.

    The default working store follows the current folder, so two processes of one system easily have two.
    The wrong one would find the original missing and fail the document, or find nothing to erase and call it deleted.
    """

    def __init__(self, participant: Participant, location: str) -> None:
        self._participant, self._location = participant, location

    def perform(self, work: Work) -> Result:
        kept_in = work.command.document.kept_in
        if kept_in not in (None, self._location):
            message = (
                f"A document is in the working store {kept_in}, and this process has {self._location}. "
                "Give every process the same DOCSAGA_HOME, or the same [working]."
            )
            raise UnhealthyError("other_home", message, acted=False)
        return self._participant.perform(work)

    def check(self) -> None:
        self._participant.check()

    def close(self) -> None:
        self._participant.close()

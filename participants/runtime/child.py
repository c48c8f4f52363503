"""The main program of a child process. `children` is its other end."""

import fcntl
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from docsaga.events.commands import Command
from docsaga.events.faults import describe
from docsaga.participants.errors import TransientError, UnhealthyError, WorkError
from docsaga.participants.participant import Work

_REPORT_SECONDS = 0.25


class _Channel:
    """The connection to the parent. Each message names its command, and a fork of this process can send none."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        # A process that kept the socket open would also hide this one's death from the parent.
        os.set_inheritable(connection.fileno(), False)
        os.register_at_fork(after_in_child=connection.close)

    def send(self, command_id: str | None, kind: str, value: object) -> None:
        if not self._connection.closed:
            with self._lock:
                self._connection.send((command_id, kind, value))


class _ReportedWork(Work):
    def __init__(self, command: Command, channel: _Channel) -> None:
        super().__init__(command)
        self._channel = channel
        self._report_at = 0.0

    def report(self, done: float, total: float) -> None:
        if time.monotonic() >= self._report_at:
            self._report_at = time.monotonic() + _REPORT_SECONDS
            self._channel.send(self.command.id, "progress", (float(done), float(total)))


def die_with_parent(lifeline: int) -> None:
    """The kernel kills this process group when the pipe closes, so it works while a parser holds the interpreter."""
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    else:
        signal.signal(signal.SIGIO, lambda *_: os.killpg(0, signal.SIGKILL))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if wait([lifeline], 0):
        sys.exit()


def main(connection: Connection, lifeline: int) -> None:
    die_with_parent(lifeline)
    channel = _Channel(connection)
    with suppress(OSError):
        # When the machine runs out of memory, this process should go, not the one that holds other documents.
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        # A child that was started early is first sent a call that only warms it up.
        while (perform := connection.recv()()) is None:
            pass
    except Exception as error:
        broken = UnhealthyError("unavailable", f"A worker process did not start ({describe(error)}).", False)
        channel.send(None, "done", error if isinstance(error, WorkError) else broken)
        return
    channel.send(None, "done", None)
    while True:
        command: Command = connection.recv()
        try:
            outcome = perform(_ReportedWork(command, channel))
        except WorkError as error:
            outcome = error
        except Exception as error:
            message = f"docsaga failed on {command.document.name} ({describe(error)}). Please report this."
            outcome = TransientError("internal", message)
        channel.send(command.id, "done", outcome)


if __name__ == "__main__":
    with suppress(EOFError):
        main(Connection(int(sys.argv[1])), int(sys.argv[2]))

"""The main program of a child process. `children` is its other end."""

import fcntl
import os
import select
import signal
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from docsaga.events.commands import Command
from docsaga.events.faults import describe
from docsaga.participants.errors import TransientError, UnhealthyError, WorkError
from docsaga.participants.participant import Work

_REPORT_SECONDS = 0.25


class _ReportedWork(Work):
    def __init__(self, command: Command, connection: Connection) -> None:
        super().__init__(command)
        self._connection = connection
        self._report_at = 0.0

    def report(self, done: float, total: float) -> None:
        with self._lock:
            if time.monotonic() >= self._report_at:
                self._report_at = time.monotonic() + _REPORT_SECONDS
                self._connection.send(("progress", (float(done), float(total))))


def _die_with_parent(lifeline: int) -> None:
    """The kernel kills this process group when the pipe closes, so it works while a parser holds the interpreter."""
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    else:
        signal.signal(signal.SIGIO, lambda *_: os.killpg(0, signal.SIGKILL))
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:
        sys.exit()


def main(connection: Connection, lifeline: int) -> None:
    _die_with_parent(lifeline)
    with suppress(OSError):
        # When the machine runs out of memory, this process should go, not the one that holds other documents.
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        perform = connection.recv()()
    except Exception as error:
        broken = UnhealthyError("unavailable", f"A worker process did not start ({describe(error)}).", False)
        connection.send(("done", error if isinstance(error, WorkError) else broken))
        return
    connection.send(("done", None))
    while True:
        command: Command = connection.recv()
        try:
            outcome = perform(_ReportedWork(command, connection))
        except WorkError as error:
            outcome = error
        except Exception as error:
            message = f"docsaga failed on {command.document.name} ({describe(error)}). Please report this."
            outcome = TransientError("internal", message)
        connection.send(("done", outcome))


if __name__ == "__main__":
    with suppress(EOFError):
        main(Connection(int(sys.argv[1])), int(sys.argv[2]))

"""A pass on a thread of its own, so that it is made whether or not anyone reads its changes."""

import queue
import threading
from collections.abc import Generator
from contextlib import closing

from docsaga.client.public_errors import public_errors
from docsaga.client.sync.file_change import FileChange
from docsaga.client.sync.job import Change
from docsaga.client.sync.tally import Tally
from docsaga.errors import Error, SyncError
from docsaga.events.logger import log

Updates = Generator[Change | Tally | None, None, None]
"""Each change, None after each look, and each mirror's tally."""


class BackgroundPass:
    def __init__(self, updates: Updates) -> None:
        self.is_abandoned = False
        """Its reader has left, or has been told how it ended."""
        self.error: Error | None = None
        self._is_stopping = False
        self._changes: queue.SimpleQueue[FileChange | None] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self._run, args=(updates,), name="sync", daemon=True)
        self.thread.start()

    def changes(self) -> Generator[FileChange, None, None]:
        try:
            yield from iter(self._changes.get, None)
            if self.error:
                raise self.error
        finally:
            # The garbage collector may run this on any thread, so it takes no lock.
            self.is_abandoned = self._is_stopping = True

    def stop(self) -> None:
        """It submits no more files. Those that it has submitted go on."""
        self._is_stopping = True

    def _run(self, updates: Updates) -> None:
        try:
            with public_errors(), closing(updates):
                self._follow(updates)
        except Error as error:
            self.error = error
            log.warning(str(error))
        finally:
            self._changes.put(None)

    def _follow(self, updates: Updates) -> None:
        tallies = []
        for each in updates:
            if self._is_stopping:
                raise SyncError("stopped", "The pass was stopped before its end. The next one continues it.")
            if isinstance(each, Tally):
                tallies.append(each)
            elif each and each.change:
                self._changes.put(FileChange.of(each.summary, each.path, each.change))
        if complaints := [complaint for tally in tallies for complaint in tally.complaints()]:
            code = "unfinished" if any(tally.troubles for tally in tallies) else "held_back"
            raise SyncError(code, " ".join(complaints))

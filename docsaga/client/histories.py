"""The documents that were lately looked at. A page of pictures would otherwise fold its events once for each."""

import threading
from dataclasses import replace
from functools import cached_property

from cachetools import LRUCache

from docsaga.client.content import Content
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.evolve import fold
from docsaga.coordinator.documents.state import DocumentState
from docsaga.errors import RequestError
from docsaga.events.history import Event
from docsaga.events.log.reading import LogReader
from docsaga.events.log.rows import SagaRow

_MAX_EVENTS = 100_000


class History:
    """A document at one version. It never changes, so threads may share it."""

    def __init__(self, saga_id: str, events: list[Event]) -> None:
        self.saga_id, self.events = saga_id, events

    @cached_property
    def state(self) -> DocumentState:
        return fold(self.saga_id, self.events)

    @cached_property
    def content(self) -> Content:
        return Content(self.state)

    def of_revision(self, number: int | None) -> "History":
        """For reading content. A revision in progress is shown as if it were committed, since a reviewer needs it."""
        if number is not None and number == views.new_revision(self.state):
            return self._new_revision
        if number is None or not self.state.work or views.is_current(self.state, number):
            return self
        message = f"Revision {number} of {self.saga_id} is neither delivered nor in progress."
        raise RequestError("old_revision", f"{message} Its status shows the revisions that are.")

    @cached_property
    def _new_revision(self) -> "History":
        history = History(self.saga_id, self.events)
        history.state = replace(self.state, committed=None)
        return history

    def at(self, version: int) -> DocumentState:
        return self.state if version >= len(self.events) else fold(self.saga_id, self.events[:version])


class Histories:
    def __init__(self, reader: LogReader) -> None:
        self._reader = reader
        self._kept: LRUCache[str, History] = LRUCache(_MAX_EVENTS, lambda each: min(_MAX_EVENTS, len(each.events)))
        self._lock = threading.Lock()

    def of(self, row: SagaRow) -> History:
        """At least as new as the row."""
        with self._lock:
            history = self._kept.get(row.id)
        if history is None or len(history.events) < row.version:
            known = history.events if history else []
            history = History(row.id, [*known, *self._reader.events(row.id, len(known))])
            with self._lock:
                self._kept[row.id] = history
        return history

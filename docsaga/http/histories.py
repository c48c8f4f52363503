"""The sagas that were lately looked at. A page of pictures would otherwise fold its saga once for each picture."""

import threading
from collections import OrderedDict
from functools import cached_property

from docsaga.coordinator.documents.evolve import fold
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.history import Event
from docsaga.events.log.reading import LogReader
from docsaga.events.log.rows import SagaRow
from docsaga.http.products import Products

_MOST_SAGAS = 64
_MOST_EVENTS = 100_000


class History:
    """A saga at one version. It never changes, so threads may share it."""

    def __init__(self, saga_id: str, events: list[Event]) -> None:
        self.saga_id, self.events = saga_id, events

    @cached_property
    def saga(self) -> Saga:
        return fold(self.saga_id, self.events)

    @cached_property
    def products(self) -> Products:
        return Products(self.saga)

    def at(self, version: int) -> Saga:
        return self.saga if version >= len(self.events) else fold(self.saga_id, self.events[:version])


class Histories:
    def __init__(self, reader: LogReader) -> None:
        self._reader = reader
        self._kept: OrderedDict[str, History] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, row: SagaRow) -> History:
        """At least as new as the row."""
        history = self._kept.get(row.id)
        if history is None or len(history.events) < row.version:
            known = history.events if history else []
            history = History(row.id, [*known, *self._reader.events(row.id, len(known))])
        with self._lock:
            self._kept[row.id] = history
            self._kept.move_to_end(row.id)
            while len(self._kept) > 1 and self._is_too_full():
                self._kept.popitem(last=False)
        return history

    def _is_too_full(self) -> bool:
        return len(self._kept) > _MOST_SAGAS or sum(len(each.events) for each in self._kept.values()) > _MOST_EVENTS

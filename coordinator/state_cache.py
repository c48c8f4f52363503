"""Keeps the states of documents with long histories, so that a revision does not cost more than the one before."""

import threading
from collections.abc import Hashable

from cachetools import LRUCache
from sqlalchemy import Connection

from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.log.reading import read_event_time

_MIN_EVENTS = 200
_MAX_EVENTS = 200_000
"""In all the states that are kept."""


class StateCache:
    """A state changes in place, so each has an owner, and only that one gets it back."""

    def __init__(self) -> None:
        self._states: LRUCache[tuple[Hashable, str], DocumentState] = LRUCache(_MAX_EVENTS, _weight)
        self._lock = threading.Lock()

    def take(self, connection: Connection, saga_id: str, owner: Hashable = None) -> DocumentState:
        """A state to which later events have yet to be applied. If none is kept, that is the empty one."""
        with self._lock:
            state = self._states.pop((owner, saga_id), None)
        # After a restore or a failover, the log may have other events under the same numbers.
        is_valid = state and read_event_time(connection, saga_id, state.version) == state.last_event_at
        return state if state and is_valid else DocumentState(saga_id)

    def keep(self, state: DocumentState, owner: Hashable = None) -> bool:
        """False if its history is too short to be worth keeping."""
        if state.version < _MIN_EVENTS:
            return False
        with self._lock:
            self._states[owner, state.id] = state
        return True


def _weight(state: DocumentState) -> int:
    return min(state.version, _MAX_EVENTS)

"""The events that the log has of a document, and its state after each."""

from functools import cached_property

from docsaga.coordinator import checkpoints
from docsaga.coordinator.documents import checkpoint
from docsaga.coordinator.documents.evolve import fold
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.history import Event
from docsaga.events.log.database import Database
from docsaga.events.log.reading import read_events


class Timeline:
    """It never changes, so threads may share it."""

    def __init__(self, database: Database, saga_id: str) -> None:
        with database.snapshot() as connection:
            start = checkpoints.starting_states(connection, [saga_id], whole=True)[saga_id]
            self.events = [event for _, event in read_events(connection, {saga_id: start.version})]
        self.saga_id, self._start = saga_id, checkpoint.encode(start)
        self.first, self.last = start.version + 1, start.version + len(self.events)
        """The versions of its events. The first is 1, unless history has been pruned or forgotten."""

    @cached_property
    def state(self) -> DocumentState:
        return self._fold(self.last)

    def at(self, version: int) -> DocumentState:
        """A version outside the timeline stands for its nearer end."""
        return self.state if version >= self.last else self._fold(max(version, self.first))

    def event(self, version: int) -> Event:
        return self.events[version - self.first]

    def _fold(self, version: int) -> DocumentState:
        return fold(checkpoint.decode(self._start), self.events[: version - self.first + 1])

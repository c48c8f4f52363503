"""The upload participant: it copies a file from the working store to a destination, or removes it again."""

from collections.abc import Callable

import msgspec

from docsaga.events.values import File
from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError
from docsaga.participants.participant import Result, Work
from docsaga.participants.stores.health import Health
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.working import WorkingStore


class UploadParticipant:
    def __init__(
        self, store: Store, working: WorkingStore, elsewhere: Callable[[str], Store | None], *, used_before: bool
    ) -> None:
        """`elsewhere` finds the store at a location that this destination's name no longer points at."""
        self._store, self._working, self._elsewhere = store, working, elsewhere
        self._health = Health(store, used_before=used_before)

    def perform(self, work: Work) -> Result:
        target = work.command.target
        assert target is not None
        if target.location == self._store.location:
            return self._perform_in(self._store, work, target.prefix)
        store = self._elsewhere(target.location)
        if store is None:
            message = (
                f'Destination "{target.destination}" was {target.location} and is now {self._store.location}. '
                "Configure a destination for the old place, under any name, then retry."
            )
            raise PermanentError("destination_moved", message, acted=False)
        try:
            return self._perform_in(store, work, target.prefix)
        except UnhealthyError as error:
            # Waiting for the old place would hold up every document for the new one.
            raise TransientError(error.code, error.message, error.acted) from error

    def _perform_in(self, store: Store, work: Work, prefix: str) -> Result:
        file = msgspec.convert(work.command.item, File)
        if work.command.action == "undo":
            store.delete(prefix + file.name)
        else:
            with self._working.open(file) as source:
                store.put(
                    prefix + file.name, source, size=file.size, sha256=file.sha256, content_type=file.content_type
                )
        return Result({})

    def check(self) -> None:
        self._health.check()
        self._working.check()

    def close(self) -> None:
        pass

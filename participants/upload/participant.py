"""The upload participant: it finds a command's destination, checks its mark, and runs the command there."""

from collections.abc import Callable
from functools import cache

import msgspec

from docsaga.events.commands import Command
from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError
from docsaga.participants.participant import Result, Work
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.marks import mount_of, read_mark
from docsaga.participants.stores.working import WorkingStore
from docsaga.participants.upload.place import Place
from docsaga.participants.upload.uploads import Upload


class UploadParticipant:
    def __init__(self, store: Store, working: WorkingStore, elsewhere: Callable[[str], Store | None]) -> None:
        """`elsewhere` finds the store at a location that this destination's name no longer points at."""
        self._place, self._working = Place(store), working
        self._elsewhere = cache(lambda location: (other := elsewhere(location)) and Place(other))

    def perform(self, work: Work) -> Result:
        command, target = work.command, work.command.target
        assert target is not None
        if target.location == self._place.store.location:
            return self._perform_in(self._place, command)
        place = self._elsewhere(target.location)
        if not place:
            message = (
                f'Destination "{target.destination}" was {target.location} and is now {self._place.store.location}. '
                "If it has moved, run `docsaga relocate OLD NEW`. If not, configure a destination for the old place, "
                "under any name. Then retry."
            )
            raise PermanentError("destination_moved", message, acted=False)
        try:
            return self._perform_in(place, command)
        except UnhealthyError as error:
            # Waiting for the old place would hold up every document for the new one.
            raise TransientError(error.code, error.message, error.acted) from error

    def _perform_in(self, place: Place, command: Command) -> Result:
        target, is_do = command.target, command.action == "do"
        assert target is not None
        if command.step == "claim" and not (is_do or target.mark or read_mark(place.store)):
            return Result({})  # A claim marks the place before it writes, so none has come this far.
        with place.present(target.mark, target.sample, may_be_new=is_do and not target.held) as store:
            upload = Upload(store, self._working, command)
            if command.step != "claim":
                return upload.put() if is_do else upload.undo()
            if not is_do:
                return upload.release()
            claim = upload.claim()
            if target.mark is None:
                claim = msgspec.structs.replace(claim, mark=place.mark, mount=mount_of(target.location))
            return Result(msgspec.json.decode(msgspec.json.encode(claim)))

    def check(self) -> None:
        self._place.check()
        self._working.check()

    def close(self) -> None:
        pass

"""The intake's commands: erasing a submission's folder of the working store, and listing the items of a JSON input."""

from docsaga.events.replies import BYTES_KEPT
from docsaga.events.values import PARKED_PREFIX, Notice
from docsaga.participants.participant import Result, Work
from docsaga.participants.steps.results import Resolver, output_for
from docsaga.participants.stores.working import WorkingStore


class IntakeParticipant:
    def __init__(self, working: WorkingStore) -> None:
        self._working = working

    def perform(self, work: Work) -> Result:
        command = work.command
        if command.action == "undo":
            is_parked = command.item.startswith(PARKED_PREFIX)
            working = self._working
            kept = working.store.delete(command.item) if is_parked else working.erase(command.saga_id, command.item)
            return Result({}, (Notice(BYTES_KEPT, kept),) if kept else ())
        original = command.document.original
        return Result(output_for("input", Resolver(self._working).value(original), original, command.fan_out))

    def check(self) -> None:
        self._working.check()

    def close(self) -> None:
        pass

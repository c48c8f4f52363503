"""Keeps a worker from judging a document by a working store that the document was never in."""

from docsaga.participants.errors import UnhealthyError
from docsaga.participants.participant import Participant, Result, Work


class AtHome:
    """The default working store follows the current folder, so two processes of one system easily have two.

    The wrong one would find the original missing and fail the document, or find nothing to erase and call it deleted.
    """

    def __init__(self, participant: Participant, location: str) -> None:
        self._participant, self._location = participant, location

    def perform(self, work: Work) -> Result:
        kept_in = work.command.document.kept_in
        if kept_in not in (None, self._location):
            message = (
                f"A document is in the working store {kept_in}, and this process has {self._location}. "
                "Give every process the same DOCSAGA_HOME, or the same [working]."
            )
            raise UnhealthyError("other_home", message, acted=False)
        return self._participant.perform(work)

    def check(self) -> None:
        self._participant.check()

    def close(self) -> None:
        self._participant.close()

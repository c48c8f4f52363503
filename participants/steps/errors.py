"""What a user's handler may raise. Any other exception is a transient failure."""

import traceback

from docsaga.events.faults import describe
from docsaga.participants.errors import TransientError, WorkError


class PermanentError(Exception):
    """Another attempt is no use: undo the run. The message is kept in the log for ever."""

    def __init__(self, message: str = "The handler gave up.", code: str = "step_failed") -> None:
        super().__init__(message)
        self.code = code


class UnavailableError(Exception):
    """A service that the handler needs is down. The task waits and comes again, using no attempt."""


class HandlerError(Exception):
    """Stands for any other exception. Its text may quote the document or a secret, so it stays out of messages."""

    def __init__(self, who: str, error: BaseException) -> None:
        super().__init__(f"{who} raised {describe(error, frames=1)}.")
        self.traceback = "".join(traceback.format_exception(error)).encode(errors="backslashreplace")

    def with_traceback_in(self, place: str) -> WorkError:
        return TransientError("step_error", f"{self} The traceback is in {place}")

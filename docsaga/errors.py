"""Errors that end a command with a sentence, and no traceback."""


class UsageError(Exception):
    """Wrong usage or settings: exit status 2."""


class CheckFailedError(Exception):
    """Something that the command needs is unhealthy: exit status 1."""


class RequestError(Exception):
    """A request about a document was refused. `code` is for programs."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

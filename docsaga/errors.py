"""Errors that end a command with a sentence and no traceback, and that `docsaga.Client` raises."""


class Error(Exception):
    """The base of all that `docsaga.Client` raises. The message is for people, and `code` is for programs."""

    code: str


class _CodedError(Error):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


class UsageError(Error):
    """Wrong usage or settings: exit status 2."""

    code = "usage"


class RequestError(_CodedError):
    """A request about a document was refused."""


class ServiceError(_CodedError):
    """The log, the broker, a store or a worker cannot be used. What was accepted is safe in the log."""


class SyncError(_CodedError):
    """A pass could not finish, or held removals back."""


class WaitTimeoutError(Error, TimeoutError):
    """A document did not finish in time. Its work goes on."""

    code = "timeout"


class CheckFailedError(Exception):
    """Something that the command needs is unhealthy: exit status 1."""


def explain_os_error(error: OSError) -> str:
    return f"{error.filename or 'A file'} cannot be used: {error.strerror}. Check its permissions and its disk."

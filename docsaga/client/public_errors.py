"""Turns whatever goes wrong inside into one of the errors that `docsaga.Client` documents."""

from collections.abc import Iterator
from contextlib import contextmanager

from docsaga.errors import CheckFailedError, Error, RequestError, ServiceError
from docsaga.events.faults import describe
from docsaga.events.log.codec import UnreadableError
from docsaga.events.log.database import LogError
from docsaga.participants.errors import WorkError


@contextmanager
def public_errors() -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except CheckFailedError as error:
        raise ServiceError("unavailable", str(error)) from None
    except LogError as error:
        raise ServiceError("log_unavailable", str(error)) from None
    except UnreadableError as error:
        raise RequestError("unreadable_log", str(error)) from None
    except WorkError as error:
        raise (ServiceError if error.kind == "transient" else RequestError)(error.code, error.message) from None
    except OSError as error:
        raise ServiceError("unavailable", explain_os_error(error)) from error
    except Exception as error:
        raise ServiceError("internal", f"docsaga failed ({describe(error)}). Please report this.") from error


def explain_os_error(error: OSError) -> str:
    return f"{error.filename or 'A file'} cannot be used: {error.strerror}. Check its permissions and its disk."

"""Classifies what a conversion raises: the file's errors are permanent, and the converter's are retried."""

import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from docsaga.events.faults import describe
from docsaga.participants.convert import input_errors
from docsaga.participants.convert.input_errors import InputError
from docsaga.participants.errors import RefusedError, TransientError, WorkError
from docsaga.participants.steps.errors import HandlerError

# How parsers say that their input is malformed: by package and class name, since each is imported only when needed.
DAMAGE = {
    ("zipfile", "BadZipFile"),
    ("pptx", "InvalidXmlError"),
    ("pypdfium2", "PdfiumError"),
}


class ConverterError(Exception):
    """A bug or a failure of the machine. The traceback may quote the document, so it stays out of messages."""

    def __init__(self, name: str, error: Exception) -> None:
        super().__init__(f"The converter failed on {name} ({describe(error)}). The file itself may be fine.")
        self.traceback = "".join(traceback.format_exception(error)).encode(errors="backslashreplace")

    def with_traceback_in(self, place: str) -> WorkError:
        remedy = "If a retry fails too, check this machine's disk and memory, then report the error."
        return TransientError("internal", f"{self} {remedy} The traceback is in {place}")


@contextmanager
def classify_errors(name: str) -> Iterator[None]:
    """Turns an exception into a `RefusedError` if the file called `name` is at fault, and else a `ConverterError`."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They quote the document.
            yield
    except (MemoryError, WorkError, HandlerError):
        raise  # The caller knows what these mean.
    except Exception as error:
        if not isinstance(error, InputError) and not is_damage(error):
            raise ConverterError(name, error) from None
        input_error = error if isinstance(error, InputError) else input_errors.corrupt()
        raise RefusedError(input_error.code, f"{name} {input_error.reason}", acted=False) from None


def is_damage(error: BaseException) -> bool:
    return any((kind.__module__.partition(".")[0], kind.__name__) in DAMAGE for kind in type(error).__mro__)

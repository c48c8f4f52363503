"""Retries a compare-and-swap."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from docsaga.participants.errors import ConflictError

_T = TypeVar("_T")
_MAX_ATTEMPTS = 30


def retry_on_conflict(attempt: Callable[[], _T]) -> _T:
    """Repeats a read and the write that depends on it, while other writers get in between."""
    with suppress(ConflictError):
        return attempt()  # Nearly always, and setting the retries up would take longer.
    from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

    return Retrying(
        retry=retry_if_exception_type(ConflictError),
        wait=wait_random_exponential(multiplier=0.01, max=0.3),
        stop=stop_after_attempt(_MAX_ATTEMPTS),
        reraise=True,
    )(attempt)

"""Repeats a call while a service is away for a moment."""

from collections.abc import Callable
from typing import Any, TypeVar

_T = TypeVar("_T")


def retrying(seconds: float, is_transient: Callable[[BaseException], bool]) -> Callable[[Callable[[], _T]], _T]:
    def call_with_retries(call: Callable[[], Any]) -> Any:
        try:
            return call()
        except Exception as error:
            if not is_transient(error):
                raise
        # Imported only now, since nearly every call succeeds at once.
        from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_exponential

        pauses = wait_exponential(0.1, max=1)
        return Retrying(
            retry=retry_if_exception(is_transient), stop=stop_after_delay(seconds), wait=pauses, reraise=True
        )(call)

    return call_with_retries

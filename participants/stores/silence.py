"""Tells a service that has gone silent from one request that is slow, by the time that the request times out."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from docsaga.participants.errors import UnhealthyError, WorkError

SILENT = "silent"

_PING_AT_FRACTION = 0.25
"""Of the timeout. A ping goes out between once and twice this, so it has half of the timeout for its answer."""
_TIMED_OUT_FRACTION = 0.95
"""Of the timeout. A socket's timer and ours do not start together."""
_VERDICT_SECONDS = 3
"""For this long, requests fail at once. The health check that follows an error would otherwise wait all over again."""


class SilenceDetector:
    """While requests wait and nothing is answered, it pings the service with a small read."""

    def __init__(self, setting: str, timeout_seconds: float) -> None:
        self.ping: Callable[[], object] = lambda: None
        """Set by the store, once it can send requests."""
        self._setting, self._timeout_seconds = setting, timeout_seconds
        self._message = (
            f"The service at {setting} has answered nothing for {timeout_seconds:g} s. "
            f"Check that it is working, or raise {setting}.timeout_seconds."
        )
        self._lock = threading.Lock()
        self._waiting, self._has_pinger = 0, False
        self._answered_at = self._verdict_until = float("-inf")
        self._verdict = ""

    def note_answer(self) -> None:
        """Of any kind, since an error shows that the service is there too."""
        self._answered_at, self._verdict_until = time.monotonic(), float("-inf")

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Around a request. Turns its timeout into an `UnhealthyError` if nothing else was answered meanwhile."""
        began_at = time.monotonic()
        if began_at < self._verdict_until:
            raise UnhealthyError(SILENT, self._verdict, acted=False)
        with self._lock:
            if not self._has_pinger:
                threading.Thread(target=self._ping_while_waiting, name=f"{self._setting} ping", daemon=True).start()
            self._waiting, self._has_pinger = self._waiting + 1, True
        try:
            yield
        except WorkError as error:
            now = time.monotonic()
            if now - max(began_at, self._answered_at) < self._timeout_seconds * _TIMED_OUT_FRACTION:
                raise
            # A failed login or connection has its own remedy.
            self._verdict = error.message if isinstance(error, UnhealthyError) else self._message
            self._verdict_until = now + _VERDICT_SECONDS
            raise UnhealthyError(SILENT, self._verdict, error.acted) from None
        finally:
            with self._lock:
                self._waiting -= 1

    def _ping_while_waiting(self) -> None:
        pause_seconds = self._timeout_seconds * _PING_AT_FRACTION
        while True:
            time.sleep(pause_seconds)
            with self._lock:
                if not self._waiting:
                    self._has_pinger = False
                    return
            if time.monotonic() - self._answered_at >= pause_seconds:
                with suppress(WorkError):
                    self.ping()

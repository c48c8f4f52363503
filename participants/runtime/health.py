"""Runs a participant's health check, and repeats it for as long as it fails."""

import threading
from collections.abc import Callable

from tenacity import Retrying, retry_if_result, wait_exponential

from docsaga.events.faults import describe
from docsaga.participants.errors import UnhealthyError, WorkError
from docsaga.participants.participant import Participant

_BACKOFF = wait_exponential(multiplier=0.5, max=10)


class HealthMonitor:
    def __init__(self, name: str, participant: Participant, on_result: Callable[[], None]) -> None:
        self.error: WorkError | None = None
        """What the last check found."""
        self._name, self._participant, self._on_result = name, participant, on_result
        self._checking = threading.Lock()
        self._wake = threading.Event()
        self._stopped = False

    def check(self) -> WorkError | None:
        """A check that is already failing is not run again, so many failing commands cost the service one check."""
        with self._checking:
            if self.error is None:
                self._run_check()
                if self.error:
                    threading.Thread(
                        target=self._recheck_until_healthy, name=f"{self._name} health", daemon=True
                    ).start()
            return self.error

    def recheck_soon(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()

    def _recheck_until_healthy(self) -> None:
        self._sleep(1)
        Retrying(retry=retry_if_result(bool), wait=_BACKOFF, sleep=self._sleep)(self._still_fails)

    def _still_fails(self) -> bool:
        with self._checking:
            if not self._stopped:
                self._run_check()
            return self.error is not None and not self._stopped

    def _sleep(self, seconds: float) -> None:
        self._wake.wait(seconds)
        self._wake.clear()

    def _run_check(self) -> None:
        try:
            self._participant.check()
        except WorkError as error:
            self.error = error
        except Exception as error:
            self.error = UnhealthyError("internal", f"A health check failed ({describe(error)}). Please report this.")
        else:
            self.error = None
        self._on_result()

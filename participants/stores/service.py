"""Sends a store's requests, and repeats the few that a service refuses without being unhealthy."""

from collections.abc import Callable
from typing import TypeVar

from tenacity import RetryCallState, Retrying, stop_after_attempt, wait_random_exponential

from docsaga.participants.stores.failures import Answer, Failures
from docsaga.participants.stores.login import Login

T = TypeVar("T")

_MOST_ATTEMPTS = 10
_LONGEST_PAUSE_SECONDS = 2
_backoff = wait_random_exponential(multiplier=0.25, max=_LONGEST_PAUSE_SECONDS)


class Service:
    def __init__(self, failures: Failures, login: Login | None) -> None:
        """`login` is given if a new one can cure a refusal, as with a session or a token."""
        self.failures = failures
        self._login = login

    def send(
        self, subject: str, request: Callable[[], T], *, writes: bool = False, probe: Callable[[], object] | None = None
    ) -> T:
        """Returns what `request` does, or raises a `WorkError` about `subject`.

        `probe` tries the same credentials on another object. If that works and `request` is denied again, the denial
        concerns this object alone, and is permanent.
        """
        with self.failures.sorting(subject, writes=writes):
            try:
                return self._with_retry(request)
            except Exception as error:
                if not (probe and self._denial(error)):
                    raise
            probe()
            try:
                return self._with_retry(request)
            except Exception as error:
                if not (answer := self._denial(error)):
                    raise
            raise self.failures.forbidden(answer, subject)

    def _with_retry(self, request: Callable[[], T]) -> T:
        def attempt() -> T:
            try:
                return request()
            except Exception as error:
                if self._login and self._denial(error):
                    self._login.forget()
                raise

        stop = stop_after_attempt(_MOST_ATTEMPTS)
        return Retrying(retry=self._is_routine, wait=self._pause_seconds, stop=stop, reraise=True)(attempt)

    def _is_routine(self, state: RetryCallState) -> bool:
        """Whether it met a rate limit or an expired login. Neither has had any effect."""
        status = self._answer(state).status
        return status == 429 or (status == 401 and self._login is not None and state.attempt_number == 1)

    def _pause_seconds(self, state: RetryCallState) -> float:
        answer = self._answer(state)
        if answer.status != 429:
            return 0
        asked = answer.retry_after
        return min(int(asked), _LONGEST_PAUSE_SECONDS) if asked.isdecimal() else _backoff(state)

    def _answer(self, state: RetryCallState) -> Answer:
        error = state.outcome.exception() if state.outcome else None
        return (self.failures.answer_of(error) if isinstance(error, Exception) else None) or Answer(0)

    def _denial(self, error: Exception) -> Answer | None:
        answer = self.failures.answer_of(error)
        return answer if answer and self.failures.outcome_of(answer) == "credentials" else None

"""Sends a store's requests, and retries after a rate limit or an expired login."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from tenacity import RetryCallState, Retrying, stop_after_attempt, wait_random_exponential

from docsaga.participants.stores.login import Login
from docsaga.participants.stores.silence import SilenceDetector
from docsaga.participants.stores.translation import ErrorResponse, ErrorTranslator

_T = TypeVar("_T")

_MAX_ATTEMPTS = 10
_MAX_PAUSE_SECONDS = 2
_backoff = wait_random_exponential(multiplier=0.25, max=_MAX_PAUSE_SECONDS)


class RequestSender:
    def __init__(self, translator: ErrorTranslator, login: Login | None, silence: SilenceDetector) -> None:
        """`login` is given if logging in again can help, as with a session or a token."""
        self.translator, self.silence = translator, silence
        self._login = login

    def send(
        self,
        subject: str,
        request: Callable[[], _T],
        *,
        writes: bool = False,
        probe: Callable[[], object] | None = None,
    ) -> _T:
        """Returns the result of `request`, or raises a `WorkError` about `subject`.

        `probe` tries the same credentials on another object. If that works and `request` is denied again, the denial
        concerns this object alone, and is permanent.
        """
        with self.silence.waiting(), self.translator.translating(subject, writes=writes):
            try:
                return self._with_retry(request)
            except Exception as error:
                if not (probe and self._denial(error)):
                    raise
            probe()
            try:
                return self._with_retry(request)
            except Exception as error:
                if not (response := self._denial(error)):
                    raise
            raise self.translator.forbidden(response, subject)

    def receive(self, subject: str, body: Iterable[bytes]) -> Iterator[bytes]:
        """The chunks of a response's body, with errors as `send` raises them."""
        chunks = iter(body)
        while True:
            with self.silence.waiting(), self.translator.translating(subject):
                chunk = next(chunks, None)
            if chunk is None:
                return
            self.silence.note_answer()
            yield chunk

    def _with_retry(self, request: Callable[[], _T]) -> _T:
        def attempt() -> _T:
            try:
                result = request()
            except Exception as error:
                if self.translator.response_of(error):
                    self.silence.note_answer()
                if self._login and self._denial(error):
                    self._login.forget()
                raise
            self.silence.note_answer()
            return result

        stop = stop_after_attempt(_MAX_ATTEMPTS)
        return Retrying(retry=self._is_retryable, wait=self._pause_seconds, stop=stop, reraise=True)(attempt)

    def _is_retryable(self, state: RetryCallState) -> bool:
        """Whether it met a rate limit or an expired login. Neither has had any effect."""
        status = self._response(state).status
        return status == 429 or (status == 401 and self._login is not None and state.attempt_number == 1)

    def _pause_seconds(self, state: RetryCallState) -> float:
        response = self._response(state)
        if response.status != 429:
            return 0
        asked = response.retry_after
        return min(int(asked), _MAX_PAUSE_SECONDS) if asked.isdecimal() else _backoff(state)

    def _response(self, state: RetryCallState) -> ErrorResponse:
        error = state.outcome.exception() if state.outcome else None
        return (self.translator.response_of(error) if isinstance(error, Exception) else None) or ErrorResponse(0)

    def _denial(self, error: Exception) -> ErrorResponse | None:
        response = self.translator.response_of(error)
        return response if response and self.translator.outcome_of(response) == "credentials" else None

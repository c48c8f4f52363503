"""The participant that posts an outcome to one webhook, signed as Standard Webhooks specifies."""

import math
import threading
import time
from datetime import UTC, datetime
from http import HTTPStatus

import requests
from msgspec import json
from standardwebhooks import Webhook
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from docsaga.events.summary import Summary
from docsaga.participants.errors import TransientError, UnhealthyError
from docsaga.participants.intake.naming import digest
from docsaga.participants.notify.settings import WebhookSettings
from docsaga.participants.participant import Result, Work
from docsaga.participants.stores.translation import mute_sdk_loggers

_TIMEOUT_SECONDS = 15
_FAILURES_BEFORE_PAUSE = 50
_MAX_PAUSE_SECONDS = 300
_MAX_RETRY_AFTER_SECONDS = 6 * 3600
"""So that a wrong header cannot stop a webhook for good."""
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


class NotifyParticipant:
    """While it is paused it is unhealthy, so notifications stay in the log and use no attempt."""

    def __init__(self, name: str, settings: WebhookSettings) -> None:
        self._name, self._settings = name, settings
        self._lock, self._trial = threading.Lock(), threading.Lock()
        self._failures = 0
        """In a row."""
        self._pause_seconds = self._paused_until = 0.0
        self._cause = ""
        self._hold_until, self._hold_reason = 0.0, ""
        """A pause that the receiver has asked for. Nothing at all is posted before it ends."""
        self._needs_trial = True
        """At the start and after a hold, one post goes alone, to learn whether the receiver wants more."""
        mute_sdk_loggers()

    def perform(self, work: Work) -> Result:
        summary = work.command.summary
        assert summary is not None
        with self._trial:
            self._require_no_hold()
            if self._needs_trial:
                self._needs_trial = False
                return self._notify(summary)
        return self._notify(summary)

    def check(self) -> None:
        """An endpoint has no health check. While it keeps failing the worker pauses, since each try adds events."""
        self._require_no_hold()
        if time.monotonic() < self._paused_until:
            message = f'The webhook "{self._name}" keeps failing: {self._cause}. Check notify.{self._name}.'
            raise UnhealthyError("unavailable", message)

    def close(self) -> None:
        pass

    def _notify(self, summary: Summary) -> Result:
        name = self._name
        start = f'The webhook "{name}" was not told that the document is {summary.state}'
        try:
            status, asked_seconds = _post(self._settings, summary)
        except (requests.RequestException, ValueError) as error:
            # The exception's text has the address, which may hold a token.
            raise self._failure(start, _cause(error)) from None
        if status // 100 == 2:
            with self._lock:
                self._failures, self._pause_seconds, self._paused_until = 0, 0, 0
            return Result({})
        if status == HTTPStatus.GONE:
            self._hold(math.inf, f"answered 410 Gone. Correct or remove notify.{name}, then restart docsaga")
        elif asked_seconds or status in _OVERLOADED:
            with self._lock:
                # Posts that were under way together count as one.
                is_held = time.monotonic() < self._hold_until
                seconds = asked_seconds or (0 if is_held else self._next_pause_seconds())
            self._hold(seconds, f"answered {status}, so nothing is posted to it for {seconds:,.0f} s")
        redirect = ", and redirects are not followed" if status // 100 == 3 else ""
        raise self._failure(start, f"it answered {status}{redirect}")

    def _hold(self, seconds: float, reason: str) -> None:
        with self._lock:
            if (until := time.monotonic() + seconds) > self._hold_until:
                self._hold_reason = f'The webhook "{self._name}" {reason}. Its notifications are kept.'
                self._hold_until, self._needs_trial = until, True

    def _require_no_hold(self) -> None:
        if time.monotonic() < self._hold_until:
            raise UnhealthyError("throttled", self._hold_reason, acted=False)

    def _failure(self, start: str, cause: str) -> TransientError:
        with self._lock:
            self._failures, self._cause, now = self._failures + 1, cause, time.monotonic()
            if self._failures >= _FAILURES_BEFORE_PAUSE and now >= max(self._paused_until, self._hold_until):
                self._paused_until = now + self._next_pause_seconds()
        return TransientError("webhook_failed", f"{start}: {cause}. Check notify.{self._name}. It will be tried again.")

    def _next_pause_seconds(self) -> float:
        self._pause_seconds = min(_MAX_PAUSE_SECONDS, 2 * self._pause_seconds or 2)
        return self._pause_seconds


def probe(name: str, settings: WebhookSettings) -> str:
    """For `doctor`. It asks with HEAD, which many webhooks refuse, since only a real outcome may be posted."""
    mute_sdk_loggers()
    try:
        status = requests.head(settings.url.reveal(), timeout=_TIMEOUT_SECONDS, allow_redirects=False).status_code
    except (requests.RequestException, ValueError) as error:
        cause = _cause(error)
    else:
        if status != HTTPStatus.GONE:
            return f"reachable: it answered {status} to HEAD"
        cause = "it answered 410 Gone"
    raise UnhealthyError("unavailable", f'The webhook "{name}" failed: {cause}. Check notify.{name}.')


def _post(settings: WebhookSettings, summary: Summary) -> tuple[int, float]:
    """Gives the status, and the seconds that the answer asks to wait."""
    body = json.encode({"type": f"document.{summary.state}", "timestamp": summary.updated_at, "data": summary})
    # With the time in it, an id is not used again after the log has been restored from a backup.
    message_id, now = f"msg_{digest(summary.id, summary.version, summary.updated_at)}", datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": f"{int(now.timestamp())}",
    }
    if settings.secret:
        headers["webhook-signature"] = Webhook(settings.secret.reveal()).sign(message_id, now, body.decode())
    # The answer's body is never read, so its size does not matter.
    with requests.post(
        settings.url.reveal(), body, headers=headers, timeout=_TIMEOUT_SECONDS, allow_redirects=False, stream=True
    ) as response:
        return response.status_code, _seconds_in(response.headers.get("Retry-After", "0"))


def _seconds_in(retry_after: str) -> float:
    """The header has seconds or a date. One that has neither asks for nothing."""
    try:
        return min(Retry().parse_retry_after(retry_after), _MAX_RETRY_AFTER_SECONDS)
    except (InvalidHeader, ValueError, OverflowError):
        return 0


def _cause(error: Exception) -> str:
    match error:
        case requests.exceptions.SSLError():
            return "its TLS certificate or handshake was not accepted"
        case requests.Timeout():
            return f"it gave no answer in {_TIMEOUT_SECONDS} s"
    return "it could not be reached"

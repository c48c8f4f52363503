"""The participant that posts an outcome to one webhook, signed as Standard Webhooks specifies."""

import time
from datetime import UTC, datetime
from http import HTTPStatus

import requests
from msgspec import json
from standardwebhooks import Webhook

from docsaga.events.summary import Summary
from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError
from docsaga.participants.intake.naming import digest
from docsaga.participants.notify.settings import WebhookSettings
from docsaga.participants.participant import Result, Work
from docsaga.participants.stores.translation import mute_sdk_loggers

_TIMEOUT_SECONDS = 15
_FAILURES_BEFORE_PAUSE = 50
_MAX_PAUSE_SECONDS = 300


class NotifyParticipant:
    def __init__(self, name: str, settings: WebhookSettings) -> None:
        self._name, self._settings = name, settings
        self._failures = 0
        """In a row."""
        self._pause_seconds = self._paused_until = 0.0
        self._cause = ""
        mute_sdk_loggers()

    def perform(self, work: Work) -> Result:
        summary = work.command.summary
        assert summary is not None
        start = f'The webhook "{self._name}" was not told that the document is {summary.state}'
        try:
            status = _post(self._settings, summary)
        except (requests.RequestException, ValueError) as error:
            # The exception's text has the address, which may hold a token.
            raise self._failure(start, _cause(error)) from None
        if status == HTTPStatus.GONE:
            raise PermanentError("webhook_gone", f"{start}: it answered 410 Gone, so this is not sent again.")
        if status // 100 != 2:
            redirect = ", and redirects are not followed" if status // 100 == 3 else ""
            raise self._failure(start, f"it answered {status}{redirect}")
        self._failures, self._pause_seconds, self._paused_until = 0, 0, 0
        return Result({})

    def check(self) -> None:
        """An endpoint has no health check. While it keeps failing the worker pauses, since each try adds events."""
        if time.monotonic() < self._paused_until:
            message = f'The webhook "{self._name}" keeps failing: {self._cause}. Check notify.{self._name}.'
            raise UnhealthyError("unavailable", message)

    def close(self) -> None:
        pass

    def _failure(self, start: str, cause: str) -> TransientError:
        self._failures, self._cause, now = self._failures + 1, cause, time.monotonic()
        if self._failures >= _FAILURES_BEFORE_PAUSE and now >= self._paused_until:
            self._pause_seconds = min(_MAX_PAUSE_SECONDS, 2 * self._pause_seconds or 2)
            self._paused_until = now + self._pause_seconds
        return TransientError("webhook_failed", f"{start}: {cause}. Check notify.{self._name}. It will be tried again.")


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


def _post(settings: WebhookSettings, summary: Summary) -> int:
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
        return response.status_code


def _cause(error: Exception) -> str:
    match error:
        case requests.exceptions.SSLError():
            return "its TLS certificate or handshake was not accepted"
        case requests.Timeout():
            return f"it gave no answer in {_TIMEOUT_SECONDS} s"
    return "it could not be reached"

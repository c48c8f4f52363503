"""The participant that posts an outcome to one webhook, signed as Standard Webhooks specifies."""

from datetime import UTC, datetime
from http import HTTPStatus

import requests
from msgspec import json
from standardwebhooks import Webhook

from docsaga.events.summary import Summary
from docsaga.participants.errors import PermanentError, TransientError
from docsaga.participants.intake.naming import digest
from docsaga.participants.notify.settings import WebhookSettings
from docsaga.participants.participant import Result, Work
from docsaga.participants.stores.translation import mute_sdk_loggers

_TIMEOUT_SECONDS = 15


class NotifyParticipant:
    def __init__(self, name: str, settings: WebhookSettings | None) -> None:
        """Without settings it serves a webhook that has been removed, and drops its notifications."""
        self._name, self._settings = name, settings
        mute_sdk_loggers()

    def perform(self, work: Work) -> Result:
        summary = work.command.summary
        assert summary is not None
        start = f'The webhook "{self._name}" was not told that the document is {summary.state}'
        if self._settings is None:
            raise PermanentError("webhook_removed", f"{start}, because it has been removed from the settings.")
        remedy = f"Check notify.{self._name}. It will be tried again."
        try:
            status = _post(self._settings, summary)
        except (requests.RequestException, ValueError) as error:
            # The exception's text has the address, which may hold a token.
            raise TransientError("webhook_unreachable", f"{start}: {_cause(error)}. {remedy}") from None
        if status == HTTPStatus.GONE:
            raise PermanentError("webhook_gone", f"{start}: it answered 410 Gone, so this is not sent again.")
        if status >= HTTPStatus.MULTIPLE_CHOICES:
            redirect = ", and redirects are not followed" if status < HTTPStatus.BAD_REQUEST else ""
            raise TransientError("webhook_refused", f"{start}: it answered {status}{redirect}. {remedy}")
        return Result({})

    def check(self) -> None:
        """An endpoint can be asked nothing but to take a notification."""

    def close(self) -> None:
        pass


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

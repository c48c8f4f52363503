"""A `[notify.NAME]` table."""

import base64
import re
from typing import Annotated, get_args
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from docsaga.events.saga_events import RestState
from docsaga.participants.stores.secret import Secret

_SECRET = re.compile(r"(?:whsec_)?((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2,3}={0,2})?)")
_MIN_SECRET_BYTES = 24
"""Standard Webhooks asks for that many. Whoever sees one notification could find a short secret by trying."""


class WebhookSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    url: Secret
    """Chat services put their token in it."""
    secret: Secret | None = None
    states: Annotated[tuple[RestState, ...], Meta(min_length=1)] = get_args(RestState)

    def __post_init__(self) -> None:
        if not _is_web_address(self.url.reveal()):
            raise ValueError("url must be an http:// or https:// address")
        if self.secret and not _is_secret(self.secret.reveal()):
            raise ValueError(
                f"secret must be whsec_ and at least {_MIN_SECRET_BYTES} bytes in Base64. Make one, and give it to "
                "the receiver too: echo whsec_$(openssl rand -base64 32)"
            )


def _is_secret(text: str) -> bool:
    match = _SECRET.fullmatch(text)
    return match is not None and len(base64.b64decode(f"{match[1]}==")) >= _MIN_SECRET_BYTES


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False

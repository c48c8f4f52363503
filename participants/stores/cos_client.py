"""An S3 client that is logged in, never retries, and can send conditional writes."""

import os
import threading
from contextlib import suppress
from typing import Any

from ibm_botocore.config import Config
from ibm_botocore.exceptions import ClientError
from ibm_botocore.session import Session

from docsaga.participants.errors import UnhealthyError
from docsaga.participants.stores.connections import POOL_SIZE
from docsaga.participants.stores.iam import iam_login
from docsaga.participants.stores.login import Login
from docsaga.participants.stores.sending import RequestSender
from docsaga.participants.stores.settings import CosSettings
from docsaga.participants.stores.silence import SilenceDetector
from docsaga.participants.stores.translation import ErrorResponse, ErrorTranslator, mute_sdk_loggers

_OUTCOME_BY_CODE = {
    "NoSuchKey": "missing",
    "NoSuchVersion": "missing",
    "NotImplemented": "rejected",
    "EntityTooLarge": "too_large",
    "InvalidObjectState": "rejected",
    "AuthorizationHeaderMalformed": "credentials",
    "ExpiredToken": "credentials",
    "InvalidToken": "credentials",
    "BucketQuotaExceeded": "full",
    "QuotaExceeded": "full",
    "XMinioAdminBucketQuotaExceeded": "full",
    "PreconditionFailed": "conflict",
    "ConditionalRequestConflict": "conflict",
    "SlowDown": "throttled",
    "BadDigest": "failed",
    "IncompleteBody": "failed",
    "OperationAborted": "failed",
    "RequestTimeout": "failed",
    "XAmzContentSHA256Mismatch": "failed",
}

_SENT_AT_ONCE_BYTES = 2**16
"""The SDK asks whether it may send a body, which for a small one only costs a round trip."""

# The settings alone decide: no profile or file of the user's other tools is read.
_NO_PROFILE = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


def connect(settings: CosSettings, setting: str) -> tuple[Any, RequestSender]:
    """The client's `put_object` and `delete_object` also take `Headers`, since the SDK has no `IfMatch` for them."""
    mute_sdk_loggers()
    login = None
    credentials = "role" if settings.role else "access_key_id, secret_access_key and region"
    if settings.session_token:
        credentials = f"session_token, {credentials}"
    if settings.api_key:
        credentials = "api_key"
        login = iam_login(
            settings.api_key,
            url=settings.iam_url,
            setting=setting,
            ca_file=settings.ca_file,
            timeout_seconds=settings.timeout_seconds,
        )
    translator = ErrorTranslator(
        setting=setting,
        container=f"the bucket {settings.bucket}",
        container_setting=f"{setting}.bucket",
        address_setting=f"{setting}.endpoint",
        credentials_setting=f"{setting}.{credentials}",
        ca_file=settings.ca_file,
        response_of=response_of,
        outcome_by_code=_OUTCOME_BY_CODE,
    )
    client = _client(settings, setting, login)
    client.meta.events.register("provide-client-params.s3", _take_headers)
    client.meta.events.register("before-call.s3", _add_headers)
    return client, RequestSender(translator, login, SilenceDetector(setting, settings.timeout_seconds))


def response_of(error: Exception) -> ErrorResponse | None:
    if not isinstance(error, ClientError):
        return None
    reply = error.response["ResponseMetadata"]
    retry_after = reply.get("HTTPHeaders", {}).get("retry-after", "")
    return ErrorResponse(reply["HTTPStatusCode"], error.response["Error"].get("Code") or "", retry_after)


def _take_headers(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
    context["docsaga_headers"] = params.pop("Headers", {})


def _add_headers(params: dict[str, Any], context: dict[str, Any], **_: object) -> None:
    headers = params["headers"]
    headers.update(context["docsaga_headers"])
    if int(headers.get("Content-Length", 0)) <= _SENT_AT_ONCE_BYTES:
        headers.pop("Expect", None)


class _Role:
    """The role of the container or the instance, as the SDK's credentials. They are fetched at the first request."""

    def __init__(self, session: Any, setting: str) -> None:
        chain = session.get_component("credential_provider")
        # Not the whole chain, which would also take keys from the environment and from files.
        self._providers = [chain.get_provider(name) for name in ("container-role", "iam-role")]
        self._setting = setting
        self._lock = threading.Lock()
        self._credentials: Any = None

    def load_credentials(self) -> "_Role":
        return self

    def get_frozen_credentials(self) -> Any:
        with self._lock, suppress(Exception):
            self._credentials = self._credentials or next(filter(None, (each.load() for each in self._providers)))
            return self._credentials.get_frozen_credentials()
        message = f"This machine has no role credentials. Attach a role to it, or check {self._setting}.role."
        raise UnhealthyError("credentials", message, acted=False)


class _Tokens:
    """A `Login` as the SDK's token manager."""

    def __init__(self, login: Login) -> None:
        self.get_token = login.token

    def set_from_config(self, config: object) -> None:
        """The SDK offers its proxies. Ours come from the environment."""


def _client(settings: CosSettings, setting: str, login: Login | None) -> Any:
    config = Config(
        signature_version="oauth" if login else "s3v4",
        retries={"total_max_attempts": 1},
        connect_timeout=settings.timeout_seconds,
        read_timeout=settings.timeout_seconds,
        max_pool_connections=POOL_SIZE,
        s3={"addressing_style": settings.addressing},
        # Newer checksums are sent as trailers, which many S3 servers do not read.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        # The mode `auto`, which the environment can choose, asks a metadata address for the region.
        defaults_mode="legacy",
    )
    session = Session(session_vars=_NO_PROFILE)
    if settings.role:
        session.register_component("credential_provider", _Role(session, setting))
    return session.create_client(
        "s3",
        region_name=settings.region,
        endpoint_url=settings.endpoint.rstrip("/"),
        verify=settings.ca_file,
        config=config,
        token_manager=login and _Tokens(login),
        ibm_service_instance_id=settings.service_instance_id,
        aws_access_key_id=settings.access_key_id and settings.access_key_id.reveal(),
        aws_secret_access_key=settings.secret_access_key and settings.secret_access_key.reveal(),
        aws_session_token=settings.session_token and settings.session_token.reveal(),
    )

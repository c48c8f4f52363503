"""An Azure SDK client for one container, which is logged in and never retries."""

import re
import time
from typing import Any

from azure.core.credentials import AccessToken, AzureNamedKeyCredential, AzureSasCredential, TokenCredential
from azure.core.exceptions import ClientAuthenticationError, HttpResponseError
from azure.core.pipeline.transport import RequestsTransport
from azure.identity import ClientSecretCredential, ManagedIdentityCredential
from azure.storage.blob import ContainerClient

from docsaga.participants.errors import UnhealthyError
from docsaga.participants.stores.connections import pooled_session
from docsaga.participants.stores.login import Login, Token
from docsaga.participants.stores.sending import RequestSender
from docsaga.participants.stores.settings import AzureSettings
from docsaga.participants.stores.silence import SilenceDetector
from docsaga.participants.stores.translation import ErrorResponse, ErrorTranslator, mute_sdk_loggers

_BLOCK_BYTES = 4 * 2**20
_SCOPE = "https://storage.azure.com/.default"
_UNSIGNED = ErrorResponse(401, "AccountKeyIsNotBase64")
_OUTCOME_BY_CODE = {
    "BlobNotFound": "missing",
    "ContainerBeingDeleted": "unavailable",
    "ContainerDisabled": "unavailable",
    "InvalidAuthenticationInfo": "credentials",
    "RequestBodyTooLarge": "too_large",
    "Md5Mismatch": "failed",
    "InvalidOperation": "failed",  # Azurite's code for a wrong MD5.
    # Another writer of the same blob has committed, or replaced it during a download.
    "InvalidBlockList": "failed",
    "InvalidBlobOrBlock": "failed",
    "ConditionNotMet": "conflict",
    "BlobAlreadyExists": "conflict",
}


def connect(settings: AzureSettings, setting: str) -> tuple[ContainerClient, RequestSender]:
    mute_sdk_loggers()
    way = "connection_string" if settings.connection_string else "client_id"
    translator = ErrorTranslator(
        setting=setting,
        container=f"the container {settings.container}",
        container_setting=f"{setting}.container",
        address_setting=f"{setting}.{'account_url' if settings.account_url else 'connection_string'}",
        credentials_setting=f"{setting}.{way}",
        ca_file=settings.ca_file,
        response_of=_response_of,
        outcome_by_code=_OUTCOME_BY_CODE,
    )
    container = ContainerClient(
        settings.endpoint,
        settings.container,
        _credential(settings, setting),
        transport=_transport(settings),
        retry_total=0,
        permit_redirects=False,
        max_single_put_size=_BLOCK_BYTES,
        max_block_size=_BLOCK_BYTES,
        max_single_get_size=_BLOCK_BYTES,
        max_chunk_get_size=_BLOCK_BYTES,
    )
    return container, RequestSender(translator, None, SilenceDetector(setting, settings.timeout_seconds))


class _EntraCredential:
    """Keeps a failed login apart from a failure of the storage account, which the SDK reports alike."""

    def __init__(self, settings: AzureSettings, setting: str) -> None:
        options: dict[str, Any] = {"transport": _transport(settings), "retry_total": 0}
        self._identity: TokenCredential
        if settings.tenant_id and settings.client_id and settings.client_secret:
            self._identity = ClientSecretCredential(
                settings.tenant_id,
                settings.client_id,
                settings.client_secret.reveal(),
                authority=settings.authority,
                disable_instance_discovery=True,
                **options,
            )
            self._remedy = f"Check {setting}.client_secret, client_id, tenant_id and authority."
        else:
            self._identity = ManagedIdentityCredential(client_id=settings.client_id, **options)
            self._remedy = f"Check {setting}.managed_identity and client_id."
        self._login = Login(self._fetch)

    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        # Marked as expired, so that the SDK asks each time and only `Login` decides when to renew.
        return AccessToken(self._login.token(), 0)

    def _fetch(self) -> Token:
        try:
            token = self._identity.get_token(_SCOPE)
            return Token(token.token, token.expires_on - time.time())
        except Exception as error:
            code = re.search(r"AADSTS\d+", str(error))
        if code:
            raise UnhealthyError(
                "credentials", f"Microsoft Entra rejected the login ({code[0]}). {self._remedy}", False
            )
        raise UnhealthyError("unavailable", f"Microsoft Entra returned no token. {self._remedy}", acted=False)


def _credential(
    settings: AzureSettings, setting: str
) -> AzureNamedKeyCredential | AzureSasCredential | TokenCredential:
    fields = settings.connection_fields
    if not fields:
        return _EntraCredential(settings, setting)
    if fields.get("accountname") and fields.get("accountkey"):
        return AzureNamedKeyCredential(fields["accountname"], fields["accountkey"])
    return AzureSasCredential(fields["sharedaccesssignature"])


def _transport(settings: AzureSettings) -> RequestsTransport:
    return RequestsTransport(
        session=pooled_session(),
        connection_timeout=settings.timeout_seconds,
        read_timeout=settings.timeout_seconds,
        connection_verify=settings.ca_file or True,
        connection_data_block_size=2**18,
    )


def _response_of(error: Exception) -> ErrorResponse | None:
    if isinstance(error, ClientAuthenticationError) and error.response is None:  # It could not sign the request.
        return _UNSIGNED
    if isinstance(error, HttpResponseError) and error.response and (error.status_code or 0) >= 300:
        headers = error.response.headers  # type: ignore[attr-defined]
        return ErrorResponse(error.status_code or 0, headers.get("x-ms-error-code", ""), headers.get("Retry-After", ""))
    return None

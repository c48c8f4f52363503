"""An Azure Blob Storage container as a store."""

import io
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from azure.core.credentials import AccessToken, AzureNamedKeyCredential, AzureSasCredential, TokenCredential
from azure.core.exceptions import HttpResponseError
from azure.core.pipeline.transport import RequestsTransport
from azure.identity import ClientSecretCredential, ManagedIdentityCredential
from azure.storage.blob import ContainerClient, ContentSettings

from docsaga.participants.errors import MissingError, UnhealthyError
from docsaga.participants.stores.connections import pooled_session
from docsaga.participants.stores.failures import Answer, Failures, drain, mute_sdk_loggers
from docsaga.participants.stores.interface import RESERVED_PREFIX, Entry, require_valid_key
from docsaga.participants.stores.login import Login, Token
from docsaga.participants.stores.settings import AzureSettings, key_prefix, location_of

_BLOCK_BYTES = 4 * 2**20
_SCOPE = "https://storage.azure.com/.default"
_UNSIGNED = Answer(401, "AccountKeyIsNotBase64")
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
    "ConditionNotMet": "failed",
}


class AzureStore:
    def __init__(self, settings: AzureSettings, setting: str) -> None:
        mute_sdk_loggers()
        self.location = location_of(settings)
        self._prefix = key_prefix(settings.prefix)
        way = "connection_string" if settings.connection_string else "client_id"
        self._failures = Failures(
            setting=setting,
            container=f"the container {settings.container}",
            container_setting=f"{setting}.container",
            address_setting=f"{setting}.{'account_url' if settings.account_url else 'connection_string'}",
            credentials_setting=f"{setting}.{way}",
            ca_file=settings.ca_file,
            answer_of=_answer_of,
            outcome_by_code=_OUTCOME_BY_CODE,
        )
        self._container = ContainerClient(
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

    def put(self, key: str, source: IO[bytes], *, size: int, sha256: str, content_type: str) -> None:
        require_valid_key(key)
        with self._failures.sorting(key, writes=True):
            # Each request carries an MD5, which the service checks and the SDK compares with the one it returns.
            self._container.get_blob_client(self._prefix + key).upload_blob(
                source,
                length=size,
                overwrite=True,
                validate_content=True,
                content_settings=ContentSettings(content_type=content_type),
            )

    def get(self, key: str, sink: IO[bytes]) -> None:
        require_valid_key(key)
        drain(self._chunks(key), sink)

    def delete(self, key: str) -> None:
        require_valid_key(key)
        with suppress(MissingError), self._failures.sorting(key, writes=True):
            self._container.delete_blob(self._prefix + key, delete_snapshots="include")

    def list(self, prefix: str) -> Iterator[Entry]:
        with self._failures.sorting("the list of blobs"):
            for blob in self._container.list_blobs(self._prefix + prefix or None, include=["metadata"]):
                key = blob.name.removeprefix(self._prefix)
                # An account with a hierarchical namespace lists its folders too.
                if not key.startswith(RESERVED_PREFIX) and "hdi_isfolder" not in (blob.metadata or {}):
                    yield Entry(key, blob.size, blob.last_modified.timestamp())

    def prepare(self) -> None:
        with self._failures.as_health(), self._failures.sorting("the container"):
            try:
                self._container.create_container()
            except HttpResponseError as error:
                if _answer_of(error) != (409, "ContainerAlreadyExists") and not self._failures.is_forbidden(error):
                    raise

    def check(self) -> None:
        key = f"{RESERVED_PREFIX}-health"
        with self._failures.as_health():
            self.put(key, io.BytesIO(b"ok"), size=2, sha256="", content_type="text/plain")
            self.delete(key)

    def _chunks(self, key: str) -> Iterator[bytes]:
        with self._failures.sorting(key):
            yield from self._container.download_blob(self._prefix + key).chunks()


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
        # Given as expired, so that the SDK asks each time and only `Login` decides when to renew.
        return AccessToken(self._login.token(), 0)

    def _fetch(self) -> Token:
        try:
            token = self._identity.get_token(_SCOPE)
            return Token(token.token, token.expires_on - time.time())
        except Exception as error:
            refusal = re.search(r"AADSTS\d+", str(error))
        if refusal:
            raise UnhealthyError(
                "credentials", f"Microsoft Entra refused the login ({refusal[0]}). {self._remedy}", False
            )
        raise UnhealthyError("unavailable", f"Microsoft Entra gave no token. {self._remedy}", acted=False)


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


def _answer_of(error: Exception) -> Answer | None:
    if type(error).__name__ == "AzureSigningError":  # The SDK keeps this class private.
        return _UNSIGNED
    if isinstance(error, HttpResponseError) and error.response and (error.status_code or 0) >= 300:
        headers = error.response.headers  # type: ignore[attr-defined]
        return Answer(error.status_code or 0, headers.get("x-ms-error-code", ""))
    return None

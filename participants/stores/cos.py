"""An IBM Cloud Object Storage bucket, or any other S3 bucket, as a store."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import IO, Any

from ibm_botocore.config import Config
from ibm_botocore.exceptions import ClientError
from ibm_botocore.session import Session

from docsaga.participants.errors import MissingError
from docsaga.participants.stores.connections import POOL_SIZE
from docsaga.participants.stores.failures import Answer, Failures, drain, mute_sdk_loggers
from docsaga.participants.stores.iam import iam_login
from docsaga.participants.stores.interface import RESERVED_PREFIX, Entry, require_valid_key
from docsaga.participants.stores.login import Login
from docsaga.participants.stores.md5 import md5_of
from docsaga.participants.stores.settings import CosSettings, key_prefix, location_of

_OUTCOME_BY_CODE = {
    "NoSuchKey": "missing",
    "EntityTooLarge": "too_large",
    "InvalidObjectState": "rejected",
    "AuthorizationHeaderMalformed": "credentials",
    "ExpiredToken": "credentials",
    "InvalidToken": "credentials",
    "BucketQuotaExceeded": "full",
    "QuotaExceeded": "full",
    "SlowDown": "throttled",
    "BadDigest": "failed",
    "IncompleteBody": "failed",
    "OperationAborted": "failed",
    "RequestTimeout": "failed",
    "XAmzContentSHA256Mismatch": "failed",
}

# The settings alone decide: no profile or file of the user's other tools is read.
_NO_PROFILE = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


class CosStore:
    def __init__(self, settings: CosSettings, setting: str) -> None:
        mute_sdk_loggers()
        self.location = location_of(settings)
        self._settings = settings
        self._bucket = settings.bucket
        self._prefix = key_prefix(settings.prefix)
        login = None
        if settings.api_key:
            login = iam_login(
                settings.api_key,
                url=settings.iam_url,
                setting=setting,
                ca_file=settings.ca_file,
                timeout_seconds=settings.timeout_seconds,
            )
        self._failures = Failures(
            setting=setting,
            container=f"the bucket {settings.bucket}",
            container_setting=f"{setting}.bucket",
            address_setting=f"{setting}.endpoint",
            credentials_setting=f"{setting}.{'api_key' if login else 'access_key_id, secret_access_key and region'}",
            ca_file=settings.ca_file,
            answer_of=_answer_of,
            outcome_by_code=_OUTCOME_BY_CODE,
            on_refused_credentials=login.forget if login else None,
        )
        self._client = _client(settings, login)

    def put(self, key: str, source: IO[bytes], *, size: int, sha256: str, content_type: str) -> None:
        require_valid_key(key)
        with self._failures.sorting(key, writes=True):
            md5 = md5_of(source)
            # One streamed request, since an abandoned multipart upload would keep its parts for ever.
            reply = self._client.put_object(
                Bucket=self._bucket,
                Key=self._prefix + key,
                Body=source,
                ContentLength=size,
                ContentType=content_type,
                ContentMD5=md5.base64,
            )
        # Not every server checks Content-MD5. The ETag is the MD5 too, except under a key management service.
        etag = reply.get("ETag", "").strip('"').lower()
        is_md5 = re.fullmatch(r"[0-9a-f]{32}", etag) and "kms" not in reply.get("ServerSideEncryption", "")
        if not etag or (is_md5 and etag != md5.hexadecimal):
            raise self._failures.damaged(key)

    def get(self, key: str, sink: IO[bytes]) -> None:
        require_valid_key(key)
        drain(self._chunks(key), sink)

    def delete(self, key: str) -> None:
        require_valid_key(key)
        with suppress(MissingError), self._failures.sorting(key, writes=True):
            self._client.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def list(self, prefix: str) -> Iterator[Entry]:
        with self._failures.sorting("the list of objects"):
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
                for item in page.get("Contents", ()):
                    key = item["Key"].removeprefix(self._prefix)
                    # A console shows a folder by making an empty object whose name ends in a slash.
                    if not key.startswith(RESERVED_PREFIX) and not item["Key"].endswith("/"):
                        yield Entry(key, item["Size"], item["LastModified"].timestamp())

    def prepare(self) -> None:
        with self._failures.as_health(), self._failures.sorting("the bucket"):
            try:
                if not self._exists():
                    self._create()
            except ClientError as error:
                made_meanwhile = error.response["Error"].get("Code") == "BucketAlreadyOwnedByYou"
                if not made_meanwhile and not self._failures.is_forbidden(error):
                    raise

    def check(self) -> None:
        key = f"{RESERVED_PREFIX}-health"
        with self._failures.as_health():
            self.put(key, io.BytesIO(b"ok"), size=2, sha256="", content_type="text/plain")
            self.delete(key)

    def _chunks(self, key: str) -> Iterator[bytes]:
        with self._failures.sorting(key):
            body = self._client.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"]
            with closing(body):
                yield from body.iter_chunks(2**18)

    def _exists(self) -> bool:
        try:
            self._client.head_bucket(Bucket=self._bucket)
        except ClientError as error:
            # IAM cannot create a bucket without knowing in which instance, so then the 404 stands.
            can_create = self._settings.service_instance_id or not self._settings.api_key
            if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404 and can_create:
                return False
            raise
        return True

    def _create(self) -> None:
        try:
            self._client.create_bucket(Bucket=self._bucket)
        except ClientError as error:
            # IBM takes the region from the endpoint. Amazon wants it said again.
            if error.response["Error"].get("Code") != "IllegalLocationConstraintException":
                raise
            place = {"LocationConstraint": self._settings.region}
            self._client.create_bucket(Bucket=self._bucket, CreateBucketConfiguration=place)


class _Tokens:
    """A `Login` as the SDK's token manager."""

    def __init__(self, login: Login) -> None:
        self.get_token = login.token

    def set_from_config(self, config: object) -> None:
        """The SDK offers its proxies. Ours come from the environment."""


def _client(settings: CosSettings, login: Login | None) -> Any:
    config = Config(
        signature_version="oauth" if login else "s3v4",
        retries={"total_max_attempts": 1},
        connect_timeout=settings.timeout_seconds,
        read_timeout=settings.timeout_seconds,
        max_pool_connections=POOL_SIZE,
        s3={"addressing_style": "path"},
        # Newer checksums are sent as trailers, which many S3 servers do not read.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
        # The mode `auto`, which the environment can choose, asks a metadata address for the region.
        defaults_mode="legacy",
    )
    return Session(session_vars=_NO_PROFILE).create_client(
        "s3",
        region_name=settings.region,
        endpoint_url=settings.endpoint.rstrip("/"),
        verify=settings.ca_file,
        config=config,
        token_manager=login and _Tokens(login),
        ibm_service_instance_id=settings.service_instance_id,
        aws_access_key_id=settings.access_key_id and settings.access_key_id.reveal(),
        aws_secret_access_key=settings.secret_access_key and settings.secret_access_key.reveal(),
    )


def _answer_of(error: Exception) -> Answer | None:
    if not isinstance(error, ClientError):
        return None
    return Answer(error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"].get("Code") or "")

"""An IBM Cloud Object Storage bucket, or any other S3 bucket, as a store."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from io import BytesIO
from typing import IO, Any

from ibm_botocore.exceptions import ClientError

from docsaga.participants.errors import MissingError, WorkError
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.cos_client import connect
from docsaga.participants.stores.cos_conditions import ConditionalWriter, Operation
from docsaga.participants.stores.cos_versions import BucketVersions
from docsaga.participants.stores.digests import md5_of
from docsaga.participants.stores.downloads import Download, copy_download
from docsaga.participants.stores.interface import (
    ABSENT,
    Condition,
    Entry,
    Head,
    is_reserved,
    require_unchanged,
    require_valid_key,
)
from docsaga.participants.stores.metadata import entry_in, metadata_for, stamp_in
from docsaga.participants.stores.probe import Probe
from docsaga.participants.stores.settings import CosSettings, key_prefix, location_of


class CosStore:
    def __init__(self, settings: CosSettings, setting: str) -> None:
        self.location = location_of(settings)
        self._settings = settings
        self._bucket = settings.bucket
        self._prefix = key_prefix(settings.prefix)
        self._client, self._sender = connect(settings, setting)
        self._translator = self._sender.translator
        self._probe = Probe(self, self._translator)
        self._versions = BucketVersions(self._client, self._sender, settings.bucket)
        self._conditional = ConditionalWriter(self, self._client, self._object, self._probe.new_key)
        self._sender.silence.ping = self._probe.read
        self._has_key_protect = False

    def head(self, key: str) -> Head:
        require_valid_key(key)
        try:
            reply = self._sender.send(key, partial(self._describe, key), probe=self._probe.for_read(key))
        except MissingError:
            return ABSENT
        return _head_of(reply)

    def read(self, key: str) -> tuple[Head, bytes | None]:
        require_valid_key(key)
        try:
            reply = self._request(key)
        except MissingError:
            return ABSENT, None
        if not reply.get("ETag", "").startswith('"'):  # A server that has transcoded the object gives a weak one.
            reply["Body"].close()
            return small_objects.read_between_heads(self, key)
        self._copy(key, reply, content := BytesIO(), None)
        return _head_of(reply), content.getvalue()

    def put(
        self,
        key: str,
        source: IO[bytes],
        *,
        size: int,
        sha256: str,
        content_type: str,
        condition: Condition | None = None,
    ) -> None:
        require_valid_key(key)
        with self._translator.translating(key):
            md5 = md5_of(source)

        def upload(**options: Any) -> Any:
            source.seek(0)
            # One streamed request, since an abandoned multipart upload would keep its parts for ever.
            return self._client.put_object(
                Body=source,
                ContentLength=size,
                ContentType=content_type,
                ContentMD5=md5.base64,
                Metadata=metadata_for(condition),
                **options,
            )

        reply = self._write("put", upload, key, condition, self._probe.for_put(key))
        # Not every server checks Content-MD5. Swift sends no ETag when it drops a write that a later one has overtaken.
        is_other = self._md5_in(reply) not in (None, md5.hexadecimal)
        if not reply.get("ETag") or (is_other and not self._is_under_key_protect()):
            raise self._translator.damaged(key)

    def get(self, key: str, sink: IO[bytes]) -> None:
        require_valid_key(key)
        self._copy(key, self._request(key), sink, None)

    def get_listed(self, entry: Entry, sink: IO[bytes]) -> bool:
        return self._copy(entry.key, self._request(entry.key), sink, entry)

    def delete(self, key: str, condition: Condition | None = None) -> str | None:
        require_valid_key(key)
        if condition and not condition.seen.exists:
            require_unchanged(key, self.head(key), condition)
        else:
            with suppress(MissingError):
                probe = self._probe.for_delete(key)
                self._versions.note_delete(self._write("delete", self._client.delete_object, key, condition, probe))
        # Also for an object that was gone, since an earlier attempt may have stopped here.
        return self._versions.remove_own(self._prefix + key, condition)

    def list(self, prefix: str) -> Iterator[Entry]:
        request = partial(self._client.list_objects_v2, Bucket=self._bucket, Prefix=self._prefix + prefix)
        while True:
            page = self._sender.send("the list of objects", request)
            for item in page.get("Contents", ()):
                name = item["Key"]
                # A console shows a folder by making an empty object whose name ends in a slash.
                if not is_reserved(name) and not name.endswith("/"):
                    modified_at = item["LastModified"].timestamp()
                    yield Entry(name.removeprefix(self._prefix), item["Size"], modified_at, item.get("ETag", ""))
            if not page.get("IsTruncated"):
                return
            request = partial(request, ContinuationToken=page["NextContinuationToken"])

    def prepare(self) -> None:
        with self._translator.as_unhealthy():
            self._sender.send("the bucket", self._create_if_missing)
        self._versions.prepare()

    def check(self) -> str | None:
        return self._probe.check()

    def _object(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _describe(self, key: str) -> Any:
        """Reads one byte, since HEAD gives the same bare 404 for a missing key and a missing bucket."""
        try:
            reply = self._client.get_object(**self._object(key), Range="bytes=0-0")
        except ClientError as error:
            # It is there, but is empty or archived.
            if error.response["Error"].get("Code") not in ("InvalidRange", "InvalidObjectState"):
                raise
            return self._client.head_object(**self._object(key))
        with closing(reply["Body"]) as body:
            body.read(1)
        return reply

    def _write(
        self,
        operation: Operation,
        call: Callable[..., Any],
        key: str,
        condition: Condition | None,
        probe: Callable[[], object] | None,
    ) -> Any:
        request = partial(call, **self._object(key))
        if condition:
            request = partial(self._conditional.write, operation, request, key, condition)
        return self._sender.send(key, request, writes=True, probe=probe)

    def _md5_in(self, reply: Any) -> str | None:
        """The ETag, if it has the shape of an MD5. It is none for an object in parts, or under a customer's key."""
        etag = reply.get("ETag", "").strip('"').lower()
        is_plain = reply.get("ServerSideEncryption", "AES256") == "AES256" and "SSECustomerAlgorithm" not in reply
        return etag if self._settings.check_md5 and is_plain and re.fullmatch(r"[0-9a-f]{32}", etag) else None

    def _is_under_key_protect(self) -> bool:
        """IBM reports this for the bucket, and not in the reply to a put."""
        if not self._has_key_protect:
            with suppress(WorkError):
                reply = self._sender.send("the bucket", partial(self._client.head_bucket, Bucket=self._bucket))
                self._has_key_protect = bool(reply.get("IBMSSEKPEnabled"))
        return self._has_key_protect

    def _request(self, key: str) -> Any:
        """One request, so the bytes are all of one version."""
        request = partial(self._client.get_object, **self._object(key))
        return self._sender.send(key, request, probe=self._probe.for_read(key))

    def _copy(self, key: str, reply: Any, sink: IO[bytes], listed: Entry | None) -> bool:
        with closing(reply["Body"]) as body:
            md5 = self._md5_in(reply)
            download = Download(
                self._sender.receive(key, body.iter_chunks(2**18)),
                reply.get("ContentLength"),
                bytes.fromhex(md5) if md5 else None,
                reply.get("ContentEncoding", ""),
                reply.get("ETag", ""),
                lambda: not self._is_under_key_protect(),
                f"If the bucket's ETags are not MD5s, set {self._translator.setting}.check_md5 = false.",
            )
            return copy_download(download, sink, key, self._translator.setting, listed)

    def _create_if_missing(self) -> None:
        try:
            if not self._exists():
                self._create()
        except ClientError as error:
            made_meanwhile = error.response["Error"].get("Code") == "BucketAlreadyOwnedByYou"
            if not made_meanwhile and not self._translator.is_forbidden(error):
                raise

    def _exists(self) -> bool:
        try:
            self._client.head_bucket(Bucket=self._bucket)
        except ClientError as error:
            # IAM cannot create a bucket without knowing in which instance, so then the 404 is raised.
            can_create = self._settings.service_instance_id or not self._settings.api_key
            if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404 and can_create:
                return False
            raise
        return True

    def _create(self) -> None:
        try:
            self._client.create_bucket(Bucket=self._bucket)
        except ClientError as error:
            # IBM takes the region from the endpoint. Amazon needs it in the request too.
            if error.response["Error"].get("Code") != "IllegalLocationConstraintException":
                raise
            place = {"LocationConstraint": self._settings.region}
            self._client.create_bucket(Bucket=self._bucket, CreateBucketConfiguration=place)


def _head_of(reply: Any) -> Head:
    entry = entry_in(reply.get("Metadata"))
    # S3's ETag stays the same when the same bytes are written again.
    return Head(True, stamp_in(entry), f"{reply['ETag']} {entry}")

"""An Azure Blob Storage container as a store."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from io import BytesIO
from itertools import takewhile
from typing import IO, Any

from azure.core import MatchConditions
from azure.core.exceptions import HttpResponseError
from azure.storage.blob import BlobClient, BlobProperties, ContentSettings

from docsaga.participants.errors import MissingError, PermanentError, WorkError
from docsaga.participants.stores.azure_client import connect
from docsaga.participants.stores.azure_download import BlobDownload
from docsaga.participants.stores.downloads import copy_download
from docsaga.participants.stores.interface import (
    ABSENT,
    Condition,
    Entry,
    Head,
    conflict,
    is_reserved,
    require_unchanged,
    require_valid_key,
)
from docsaga.participants.stores.metadata import entry_in, metadata_for, stamp_in
from docsaga.participants.stores.probe import Probe
from docsaga.participants.stores.settings import AzureSettings, key_prefix, location_of
from docsaga.participants.stores.versions import VERSIONS_A_PAGE, Version, remove_own_versions


class AzureStore:
    def __init__(self, settings: AzureSettings, setting: str) -> None:
        self.location = location_of(settings)
        self._prefix = key_prefix(settings.prefix)
        self._container, self._sender = connect(settings, setting)
        self._translator = self._sender.translator
        self._probe = Probe(self, self._translator)
        self._sender.silence.ping = self._probe.read

    def head(self, key: str) -> Head:
        require_valid_key(key)
        try:
            blob = self._sender.send(key, self._blob(key).get_blob_properties, probe=self._probe.for_read(key))
        except MissingError:
            return ABSENT
        return _head_of(blob)

    def read(self, key: str) -> tuple[Head, bytes | None]:
        require_valid_key(key)
        blob, content = self._download(key), BytesIO()
        try:
            self._copy(key, blob, content, None)
        except MissingError:
            return ABSENT, None
        return _head_of(blob.properties), content.getvalue()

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

        def upload() -> None:
            source.seek(0)
            # Each request carries an MD5, which the service checks and the SDK compares with the one it returns.
            self._blob(key).upload_blob(
                source,
                length=size,
                overwrite=True,
                validate_content=True,
                content_settings=ContentSettings(content_type=content_type),
                metadata=metadata_for(condition),
                **_precondition(condition),
            )

        try:
            self._sender.send(key, upload, writes=True, probe=self._probe.for_put(key))
        except MissingError:
            raise conflict(key) from None

    def get(self, key: str, sink: IO[bytes]) -> None:
        require_valid_key(key)
        self._copy(key, self._download(key), sink, None)

    def get_listed(self, entry: Entry, sink: IO[bytes]) -> bool:
        if (name := self._prefix + entry.key) in (".", ".."):
            require_valid_key(name)  # No URL can name it.
        return self._copy(entry.key, self._download(entry.key), sink, entry)

    def delete(self, key: str, condition: Condition | None = None) -> str | None:
        require_valid_key(key)
        is_soft = False

        def old_versions() -> Iterator[Version]:
            nonlocal is_soft
            for blob in self._history(key):
                if blob.deleted:
                    is_soft = True
                elif blob.version_id and not blob.is_current_version:
                    yield Version(blob.version_id, entry_in(blob.metadata))

        def note(reply: Any) -> None:
            nonlocal is_soft
            # The last reply counts: with versioning, only that for a version tells whether its bytes have gone.
            if reply.http_response.status_code == 202:
                is_soft = reply.http_response.headers.get("x-ms-delete-type-permanent") == "false"

        remove = partial(self._blob(key).delete_blob, raw_response_hook=note)

        def remove_version(version_id: str) -> None:
            self._sender.send(key, partial(remove, version_id=version_id), writes=True)

        if condition and not condition.seen.exists:
            require_unchanged(key, self.head(key), condition)
        else:
            request = partial(remove, delete_snapshots="include", **_precondition(condition))
            try:
                self._sender.send(key, request, writes=True, probe=self._probe.for_delete(key))
            except MissingError:
                if condition:
                    raise conflict(key) from None
        # Also for a blob that was gone, since an earlier attempt may have stopped here.
        retained = remove_own_versions(old_versions(), remove_version, condition, self._translator)
        self._remove_empty_folders(key)
        if is_soft and not retained:
            return self._translator.retained("deleted blobs, since soft delete is on", "They go when its period ends")
        return retained

    def list(self, prefix: str) -> Iterator[Entry]:
        for blob in self._blobs(self._prefix + prefix, include=["metadata"]):
            if not is_reserved(blob.name) and not _is_folder(blob):
                yield Entry(blob.name.removeprefix(self._prefix), blob.size, blob.last_modified.timestamp(), blob.etag)

    def prepare(self) -> None:
        with self._translator.as_unhealthy():
            self._sender.send("the container", self._create_container)

    def check(self) -> str | None:
        return self._probe.check()

    def _blob(self, key: str) -> BlobClient:
        return self._container.get_blob_client(self._prefix + key)

    def _create_container(self) -> None:
        try:
            self._container.create_container()
        except HttpResponseError as error:
            response = self._translator.response_of(error)
            if not (response and (response.status == 403 or response.code == "ContainerAlreadyExists")):
                raise

    def _download(self, key: str) -> BlobDownload:
        return BlobDownload(self._container, self._prefix + key, key, self._sender)

    def _copy(self, key: str, blob: BlobDownload, sink: IO[bytes], listed: Entry | None) -> bool:
        download = self._sender.send(key, blob.start, probe=self._probe.for_read(key))
        return copy_download(download, sink, key, self._translator.setting, listed)

    def _blobs(self, start: str, **options: Any) -> Iterator[BlobProperties]:
        """Those whose names begin with `start`, in the order of their names."""
        pages = self._container.list_blobs(start or None, **options).by_page()
        while (page := self._sender.send("the list of blobs", lambda: next(pages, None))) is not None:
            yield from page

    def _history(self, key: str) -> Iterator[BlobProperties]:
        """A blob's versions and soft-deleted copies. The reply to a delete does not say whether it left a version."""
        name = self._prefix + key
        blobs = self._blobs(name, include=["deleted", "metadata", "versions"], results_per_page=VERSIONS_A_PAGE)
        with suppress(PermanentError):  # A kind of account that has no versions may reject this request.
            yield from takewhile(lambda blob: blob.name == name, blobs)

    def _remove_empty_folders(self, key: str) -> None:
        """With a hierarchical namespace, a put makes real folders. The service deletes only empty ones."""
        with suppress(WorkError):
            while (key := key.rpartition("/")[0]) and self._may_have_folders:
                folder = self._blob(key)
                if not _is_folder(self._sender.send(key, folder.get_blob_properties)):
                    return
                self._sender.send(key, folder.delete_blob, writes=True)

    @cached_property
    def _may_have_folders(self) -> bool:
        def ask() -> bool:
            try:
                return bool(self._container.get_account_information().get("is_hns_enabled"))
            except HttpResponseError as error:
                if not self._translator.is_forbidden(error):
                    raise
                return True

        return self._sender.send("the account", ask)


def _head_of(blob: BlobProperties) -> Head:
    return Head(True, stamp_in(entry_in(blob.metadata)), blob.etag)


def _is_folder(blob: BlobProperties) -> bool:
    return "hdi_isfolder" in (blob.metadata or {})


def _precondition(condition: Condition | None) -> dict[str, Any]:
    if condition is None:
        return {}
    if condition.seen.exists:
        return {"etag": condition.seen.etag, "match_condition": MatchConditions.IfNotModified}
    return {"match_condition": MatchConditions.IfMissing}

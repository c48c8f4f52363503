"""The versions and delete markers of an S3 bucket."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from ibm_botocore.exceptions import ClientError

from docsaga.participants.errors import WorkError
from docsaga.participants.stores.interface import Condition
from docsaga.participants.stores.metadata import entry_in
from docsaga.participants.stores.sending import RequestSender
from docsaga.participants.stores.versions import VERSIONS_A_PAGE, Version, remove_own_versions


class BucketVersions:
    def __init__(self, client: Any, sender: RequestSender, bucket: str) -> None:
        self._client = client
        self._sender = sender
        self._bucket = bucket
        self._is_versioned: bool | None = None
        """Unknown until the first delete, which is usually the health check's."""

    def prepare(self) -> None:
        """Once versioning is suspended, Swift keeps a deleted object's versions and does not say so in its reply."""
        with suppress(WorkError):
            reply = self._sender.send("the bucket", partial(self._client.get_bucket_versioning, Bucket=self._bucket))
            self._is_versioned = True if reply.get("Status") else self._is_versioned

    def note_delete(self, reply: Any) -> None:
        """In S3, a delete adds a marker exactly if versioning is on or suspended. Seeing that needs no permission."""
        self._is_versioned = self._is_versioned or bool(reply.get("DeleteMarker"))

    def remove_own(self, name: str, condition: Condition | None) -> str | None:
        """Removes our old versions of a deleted object. Returns a sentence if any may remain."""
        if self._is_versioned is False:
            return None
        versions: set[str] = set()
        markers: list[str] = []
        has_latest = False

        def old_versions() -> Iterator[Version]:
            nonlocal has_latest
            for page in self._pages(name):
                markers.extend(each["VersionId"] for each in page.get("DeleteMarkers", ()) if each["Key"] == name)
                for each in page.get("Versions", ()):
                    if each["Key"] == name:
                        versions.add(each["VersionId"])
                        has_latest |= each["IsLatest"]  # That was written after the delete.
                        is_old = not each["IsLatest"] and bool(markers or has_latest)
                        if is_old and (entry := self._entry(name, each["VersionId"])) is not None:
                            yield Version(each["VersionId"], entry)

        def remove(version_id: str) -> None:
            request = partial(self._client.delete_object, Bucket=self._bucket, Key=name, VersionId=version_id)
            self._sender.send(name, request, writes=True)
            versions.discard(version_id)

        retained = remove_own_versions(old_versions(), remove, condition, self._sender.translator)
        if versions and not (markers or has_latest):
            # Swift leaves no marker while versioning is suspended, and removing a version brings the next one back.
            return self._sender.translator.retained(
                "old versions from before versioning was suspended", "Remove them there if you need to"
            )
        # Above a version that stays, a marker is what keeps the object deleted.
        if not retained and not versions:
            with suppress(WorkError):
                for marker in markers:
                    if marker != "null":  # With versioning suspended, the next put takes that id.
                        remove(marker)
        return retained if self._is_versioned or markers else None

    def _pages(self, name: str) -> Iterator[Any]:
        """A key sorts before all others that start with it, so the listing ends at the first other key."""
        request = partial(self._client.list_object_versions, Bucket=self._bucket, Prefix=name, MaxKeys=VERSIONS_A_PAGE)
        while True:
            page = self._sender.send("the list of versions", request)
            yield page
            if not page.get("IsTruncated") or page["NextKeyMarker"] != name:
                return
            request = partial(request, KeyMarker=name, VersionIdMarker=page["NextVersionIdMarker"])

    def _entry(self, name: str, version_id: str) -> str | None:
        """None if the version has gone meanwhile."""

        def request() -> str | None:
            try:
                reply = self._client.head_object(Bucket=self._bucket, Key=name, VersionId=version_id)
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                    return None
                raise
            return entry_in(reply.get("Metadata"))

        return self._sender.send(name, request)

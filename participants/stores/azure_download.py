"""The download of one blob, which Azure's SDK makes range by range."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlsplit

from azure.storage.blob import BlobProperties, ContainerClient

from docsaga.participants.errors import TransientError
from docsaga.participants.stores.downloads import Download
from docsaga.participants.stores.interface import is_valid_key
from docsaga.participants.stores.sending import RequestSender


class BlobDownload:
    """Each range is asked for on the condition that the blob is still the same, and is checked against its own MD5.

    The service computes that one as it sends the range. The MD5 in a blob's properties is only what some client has
    claimed, and an append leaves it stale.
    """

    def __init__(self, container: ContainerClient, name: str, key: str, sender: RequestSender) -> None:
        """`name` is the blob's, and `key` is what messages call it."""
        self._container, self._name, self._key, self._sender = container, name, key, sender
        self.properties = BlobProperties()
        """Known after `start`."""
        self._last_range: str | None = None
        self._md5_by_offset: dict[int, str] = {}

    def start(self) -> Download:
        """Sends the first request, and raises the SDK's errors."""
        self._last_range = None
        # Left to decompress, the SDK inflates the first range alone, and goes on from the inflated length. Its own
        # `validate_content` would check the inflated bytes.
        blob = self._container.get_blob_client(self._name).download_blob(
            decompress=False, raw_request_hook=self._before_request, raw_response_hook=self._after_response
        )
        self.properties = blob.properties
        encoding = blob.properties.content_settings.content_encoding or ""
        return Download(self._checked(blob.chunks()), blob.size, None, encoding, blob.properties.etag)

    def _before_request(self, pipeline_request: Any) -> None:
        request = pipeline_request.http_request
        if not is_valid_key(self._key):
            # The HTTP client would resolve `a/../b`, and so leave the prefix or even the container.
            path = f"{urlsplit(self._container.url).path}/{quote(self._name, safe='')}"
            request.url = urlsplit(request.url)._replace(path=path).geturl()
        if wanted := request.headers.get("x-ms-range"):  # An empty blob is read without one.
            if wanted == self._last_range:
                # Whatever its settings, the SDK tries three times for a body, each with the whole timeout.
                message = f"The request to {self._sender.translator.setting} for {self._key} did not finish."
                raise TransientError("interrupted", message, acted=False)
            self._last_range, request.headers["x-ms-range-get-content-md5"] = wanted, "true"

    def _after_response(self, pipeline_response: Any) -> None:
        headers = pipeline_response.http_response.headers
        if (start := re.match(r"bytes (\d+)-", headers.get("Content-Range", ""))) and "Content-MD5" in headers:
            self._md5_by_offset[int(start[1])] = headers["Content-MD5"]

    def _checked(self, ranges: Iterator[bytes]) -> Iterator[bytes]:
        offset = 0
        for data in self._sender.receive(self._key, ranges):
            md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
            if self._md5_by_offset.pop(offset, md5) != md5:  # The SDK does not ask for a page blob's empty ranges.
                message = f"What the service at {self._sender.translator.setting} sent of {self._key} was damaged."
                raise TransientError("damaged", message, acted=False)
            offset += len(data)
            yield data

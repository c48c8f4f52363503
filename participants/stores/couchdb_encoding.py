"""A CouchDB document and one attachment as the body of a request."""

import base64
import itertools
import json
import os
from collections.abc import Iterator
from typing import IO, Any, NamedTuple
from urllib.parse import quote

Fields = dict[str, Any]

CHUNK_BYTES = 2**18


class Attachment(NamedTuple):
    name: str
    content_type: str
    size: int
    source: IO[bytes]


class _Multipart:
    """A request body that streams, and has the length that CouchDB needs in advance."""

    def __init__(self, head: bytes, attachment: Attachment, tail: bytes) -> None:
        self._length = len(head) + attachment.size + len(tail)
        self._chunks = itertools.chain([head], iter(lambda: attachment.source.read(CHUNK_BYTES), b""), [tail])

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks


def encode(document: Fields, attachment: Attachment | None) -> tuple[bytes | _Multipart, str]:
    """The body, and its content type."""
    if attachment is None:
        return json.dumps(document).encode(), "application/json"
    attachment.source.seek(0)
    inline = attachment.size <= CHUNK_BYTES
    stub: Fields = {"content_type": attachment.content_type}
    if inline:
        stub["data"] = base64.b64encode(attachment.source.read()).decode()
    else:
        stub |= {"follows": True, "length": attachment.size}
    text = json.dumps(document | {"_attachments": document.get("_attachments", {}) | {attachment.name: stub}})
    if inline:
        return text.encode(), "application/json"
    boundary = os.urandom(16).hex()
    head = (
        f"--{boundary}\r\nContent-Type: application/json\r\n\r\n{text}\r\n--{boundary}\r\n"
        f"Content-Disposition: attachment; filename*=utf-8''{quote(attachment.name, safe='')}\r\n"
        f"Content-Type: {attachment.content_type}\r\n\r\n"
    )
    body = _Multipart(head.encode(), attachment, f"\r\n--{boundary}--".encode())
    return body, f'multipart/related; boundary="{boundary}"'


def size_and_md5(stub: Fields) -> tuple[int | None, bytes | None]:
    """Of an attachment's content, as far as the server's description of it says."""
    if "encoding" in stub:
        # CouchDB compresses text, and its digest is then that of the compressed bytes. So is the length of an
        # attachment that was uploaded compressed.
        return None if stub.get("length") == stub.get("encoded_length") else stub.get("length"), None
    kind, _, digest = stub.get("digest", "").partition("-")
    return stub.get("length"), base64.b64decode(digest) if kind == "md5" else None


def stub_matches(stub: Fields, size: int, md5_base64: str) -> bool:
    """Whether the server's description of an attachment is that of these bytes."""
    return stub.get("length") == size and ("encoding" in stub or size_and_md5(stub)[1] == base64.b64decode(md5_base64))

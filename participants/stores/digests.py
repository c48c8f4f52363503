"""The digests of files: SHA-256, which names content everywhere in docsaga, and MD5, which S3 and CouchDB give."""

import base64
import hashlib
import io
import shutil
from typing import IO, NamedTuple


class HashingSink(io.RawIOBase):
    def __init__(self, copy: IO[bytes] | None = None) -> None:
        """`copy` is given the bytes too."""
        self.sha256, self._copy = hashlib.sha256(), copy

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.sha256.update(data)
        return self._copy.write(data) if self._copy else len(data)


def measure(source: IO[bytes]) -> tuple[str, int]:
    """The SHA-256 and size of a seekable file, which is left at its start."""
    source.seek(0)
    # `hashlib.file_digest` would clear a buffer of 256 KiB, which takes longer than hashing most files.
    shutil.copyfileobj(source, sink := HashingSink())
    size = source.tell()
    source.seek(0)
    return sink.sha256.hexdigest(), size


class Md5(NamedTuple):
    hexadecimal: str
    base64: str


def md5_of(source: IO[bytes]) -> Md5:
    """Of a seekable file, which is left at its start."""
    digest = hashlib.md5(usedforsecurity=False)
    source.seek(0)
    while chunk := source.read(2**18):
        digest.update(chunk)
    source.seek(0)
    return Md5(digest.hexdigest(), base64.b64encode(digest.digest()).decode())

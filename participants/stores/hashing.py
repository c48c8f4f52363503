"""A sink that hashes what is written to it."""

import hashlib
import io
from typing import IO


class HashingSink(io.RawIOBase):
    def __init__(self, copy: IO[bytes] | None = None) -> None:
        """`copy` is given the bytes too."""
        self.sha256, self._copy = hashlib.sha256(), copy

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.sha256.update(data)
        return self._copy.write(data) if self._copy else len(data)

"""`run` needs a file once for its id and again to submit it. A remote file is kept on disk in between."""

import os
import shutil
import weakref
from collections.abc import Callable
from functools import partial
from tempfile import TemporaryFile, gettempdir
from typing import IO

from docsaga.participants.intake.staging import Snapshot

_SHARE_OF_FREE_SPACE = 0.5
"""Downloads and conversions need the rest, and the log may be on the same disk."""
_CHUNK_BYTES = 2**20


class Spool:
    """One file without a name holds all the copies, so none is left behind."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._max_bytes = shutil.disk_usage(gettempdir()).free * _SHARE_OF_FREE_SPACE

    def has_room(self, copy: IO[bytes]) -> bool:
        return self._file.tell() + copy.seek(0, os.SEEK_END) <= self._max_bytes

    def keep(self, name: str, copy: IO[bytes]) -> Callable[[], Snapshot]:
        start = self._file.tell()
        copy.seek(0)
        shutil.copyfileobj(copy, self._file)
        self._file.flush()
        return partial(self._copy, name, start, self._file.tell())

    def _copy(self, name: str, start: int, end: int) -> Snapshot:
        copy = Snapshot(name, end - start)
        for offset in range(start, end, _CHUNK_BYTES):
            copy.write(os.pread(self._file.fileno(), min(_CHUNK_BYTES, end - offset), offset))
        copy.file.seek(0)
        return copy

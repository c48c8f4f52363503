"""Files that a service makes anew for each read, as Google does with its own documents. Their bytes may differ."""

import os
import shutil
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo


class KeptExports:
    """`run` reads a file once for its id and again to submit it, so it must keep an export. One file holds them all."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115

    def keep(self, export: IO[bytes]) -> Callable[[], bytes]:
        start = self._file.tell()
        export.seek(0)
        shutil.copyfileobj(export, self._file)
        self._file.flush()
        return partial(self._read, start, self._file.tell() - start)

    def _read(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, start)


def without_dates(file: Path, max_bytes: int) -> Path:
    """An Office file's parts are dated when it is exported. Without that, a moved document is known by its content.

    Gives a file beside it, or the file itself if it is no sound archive. The converter will say what is wrong with it.
    """
    undated = file.with_name(f"{file.name}.undated")
    try:
        with ZipFile(file) as archive, ZipFile(undated, "w") as copy:
            if sum(part.file_size for part in archive.infolist()) > max_bytes:
                return file
            for part in archive.infolist():
                (entry := ZipInfo(part.filename)).compress_type = part.compress_type
                with archive.open(part) as content, copy.open(entry, "w") as target:
                    shutil.copyfileobj(content, target)
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error):
        return file
    return undated

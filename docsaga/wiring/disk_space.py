"""Refuses a file for which the disks have no room, before it is accepted."""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from docsaga.participants.errors import UnhealthyError
from docsaga.participants.stores.settings import FolderSettings
from docsaga.settings.schema import Settings

_SPARE_BYTES = 32 * 2**20
"""Left free on the log's disk, so that it can still note what becomes of the documents it has accepted."""


def require_disk_space(settings: Settings, size: int) -> None:
    """The file is held twice for a moment: as it arrives, and in the working store."""
    folders = [(tempfile.gettempdir(), size)]
    if isinstance(working := settings.working_store, FolderSettings):
        folders.append((working.path, size))
    if settings.database_url is None:
        folders.append((settings.home, _SPARE_BYTES))
    needed_bytes: Counter[int] = Counter()
    for folder, size_there in folders:
        disk, free_bytes = _disk_of(folder)
        needed_bytes[disk] += size_there
        if free_bytes < needed_bytes[disk]:
            what = "this file" if size else "new files"
            raise UnhealthyError("full", f"The disk of {folder} has no room for {what}. Free space there.", False)


def _disk_of(folder: str) -> tuple[int, int]:
    """The device that it is or would be on, and the bytes that are free there."""
    try:
        return os.stat(folder).st_dev, shutil.disk_usage(folder).free  # noqa: PTH116 (it runs for every file)
    except (FileNotFoundError, NotADirectoryError):
        return _disk_of(str(Path(folder).parent))

"""Refuses a file for which the disks have no room, before it is accepted."""

import os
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
        disk = _disk_of(folder)
        needed_bytes[disk.f_fsid] += size_there
        if disk.f_bavail * disk.f_frsize < needed_bytes[disk.f_fsid]:
            what = "this file" if size else "new files"
            raise UnhealthyError("full", f"The disk of {folder} has no room for {what}. Free space there.", False)


def _disk_of(folder: str) -> os.statvfs_result:
    try:
        return os.statvfs(folder)
    except (FileNotFoundError, NotADirectoryError):
        return _disk_of(str(Path(folder).parent))

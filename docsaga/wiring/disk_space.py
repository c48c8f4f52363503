"""Refuses a file for which the disks have no room, before it is accepted."""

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
    folders = [(Path(tempfile.gettempdir()), size)]
    if isinstance(working := settings.working_store, FolderSettings):
        folders.append((Path(working.path), size))
    if settings.log_path:
        folders.append((settings.log_path.parent, _SPARE_BYTES))
    needed_bytes: Counter[int] = Counter()
    for folder, size_there in folders:
        existing = next(each for each in (folder, *folder.parents) if each.exists())
        needed_bytes[disk := existing.stat().st_dev] += size_there
        if shutil.disk_usage(existing).free < needed_bytes[disk]:
            what = "this file" if size else "new files"
            raise UnhealthyError("full", f"The disk of {folder} has no room for {what}. Free space there.", False)

"""A file that holds disk space beside a SQLite log, so that `status`, `prune` and `delete` work on a full disk."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_RESERVE_BYTES = 4 * 2**20
_RELEASE_BYTES = _RESERVE_BYTES // 2
"""Not all at once, since a running service may take the first part."""
_LOW_BYTES = 2**20
_AMPLE_BYTES = 4 * _RESERVE_BYTES


def is_nearly_full(log_path: Path) -> bool:
    try:
        return shutil.disk_usage(log_path.parent).free < _LOW_BYTES
    except OSError:
        return False


def adjust_reserve(log_path: Path) -> None:
    """Give space up if the disk is full, and take it back once there is plenty. A read-only home has no reserve."""
    path = log_path.with_name(log_path.name + "-reserve")
    with suppress(OSError):
        size = path.stat().st_size if path.exists() else 0
        if size and is_nearly_full(log_path):
            os.truncate(path, max(0, size - _RELEASE_BYTES))
        elif size < _RESERVE_BYTES and shutil.disk_usage(path.parent).free > _AMPLE_BYTES:
            # Random, because zeros take no space on a file system that compresses.
            path.write_bytes(os.urandom(2**18) * (_RESERVE_BYTES // 2**18))

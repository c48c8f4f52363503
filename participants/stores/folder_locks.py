"""Temporary files and lock files in a folder store's root, and the sweep of those that a crash left.

Both are held with `flock`, which excludes threads as well as processes, works on NFS, and ends with its holder.
The filelock library is not used because it opens paths, where the store works from a handle of the root.
"""

import errno
import fcntl
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from docsaga.participants.stores.folder_handles import PLAIN_FILE, if_there, open_handle
from docsaga.participants.stores.interface import RESERVED_PREFIX

_LOCK_PREFIX = f"{RESERVED_PREFIX}-lock-"
# Version 0.1.0 named its temporary files without "tmp-".
_SWEPT = re.compile(re.escape(RESERVED_PREFIX) + r"-((tmp-)?[0-9a-f]{24}|lock-[0-9a-f]{32})")


class RaceError(Exception):
    """Another thread or process changed a file between two system calls."""


def retrying_races() -> Retrying:
    return Retrying(retry=retry_if_exception_type(RaceError), stop=stop_after_attempt(1000), reraise=True)


def key_hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


@contextmanager
def temporary_file(root: int, mode: int = 0o666) -> Iterator[tuple[str, IO[bytes]]]:
    """A new file and its name, locked against the sweep. The caller moves or removes it, unless it fails."""
    name = f"{RESERVED_PREFIX}-tmp-{os.urandom(12).hex()}"
    file = os.fdopen(retrying_races()(_acquire, root, name, os.O_EXCL, mode), "wb")
    try:
        yield name, file
    except BaseException:
        with suppress(OSError):
            os.unlink(name, dir_fd=root)
        raise
    finally:
        with suppress(OSError):  # Closing repeats a flush that has already failed.
            file.close()


@contextmanager
def key_lock(root: int, hashed_key: str) -> Iterator[None]:
    """Excludes other holders for this key. The lock file exists only while it is held."""
    name = _LOCK_PREFIX + hashed_key
    file = retrying_races()(_acquire, root, name)
    try:
        yield
    finally:
        with suppress(OSError):
            os.unlink(name, dir_fd=root)
        with suppress(OSError):  # A fork of this process would otherwise keep the lock.
            fcntl.flock(file, fcntl.LOCK_UN)
        os.close(file)


def wait_for_key_lock(root: int, hashed_key: str) -> None:
    """Returns once the present holder, if any, has finished. It writes nothing."""
    with suppress(OSError), ExitStack() as handles:
        fcntl.flock(open_handle(_LOCK_PREFIX + hashed_key, os.O_RDONLY | PLAIN_FILE, root, handles), fcntl.LOCK_SH)


def sweep(root: int) -> None:
    """Removes the files whose holders have died. Those of another user are left to that user."""
    for name in filter(_SWEPT.fullmatch, os.listdir(root)):
        with suppress(OSError), ExitStack() as handles:
            file = open_handle(name, os.O_WRONLY | PLAIN_FILE, root, handles)
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _has_name(file, root, name):
                os.unlink(name, dir_fd=root)


def _acquire(root: int, name: str, flags: int = 0, mode: int = 0o666) -> int:
    """Opens or creates a file and locks it. Raises `RaceError` if it was removed before the lock was granted."""
    file = os.open(name, os.O_WRONLY | os.O_CREAT | PLAIN_FILE | flags, mode, dir_fd=root)
    try:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not _has_name(file, root, name):
            raise RaceError
    except BaseException as error:
        os.close(file)
        if isinstance(error, OSError) and error.errno == errno.ESTALE:  # How NFS reports the same.
            raise RaceError from None
        raise
    return file


def _has_name(file: int, root: int, name: str) -> bool:
    # An NFS client may answer `stat` from its cache, but asks the server on `open`.
    with if_there(), ExitStack() as handles:
        return os.path.sameopenfile(file, open_handle(name, os.O_WRONLY | PLAIN_FILE, root, handles))
    return False

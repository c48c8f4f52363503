"""Temporary files and lock files in a folder store, and the sweep of those that a crash left.

Both are held with `flock`, which excludes threads as well as processes, works on NFS, and ends with its holder.
The filelock library is not used because it opens paths, where the store works from a handle of the root.
"""

import errno
import fcntl
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from docsaga.participants.stores.folder_handles import PLAIN_FILE, Handles, if_there
from docsaga.participants.stores.interface import RESERVED_PREFIX

_T = TypeVar("_T")
_MAX_RACES = 1000
_LOCK_PREFIX = f"{RESERVED_PREFIX}-lock-"
# Version 0.1.0 named its temporary files without "tmp-".
_SWEPT = re.compile(re.escape(RESERVED_PREFIX) + r"-((tmp-)?[0-9a-f]{24}|lock-[0-9a-f]{32})")


class RaceError(Exception):
    """Another thread or process changed a file between two system calls."""


def retrying_races(call: Callable[..., _T], *arguments: Any) -> _T:
    for _ in range(_MAX_RACES):
        try:
            return call(*arguments)
        except RaceError:
            continue
    raise RaceError


def key_hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


@contextmanager
def temporary_file(root: int, mode: int = 0o666, prefix: str = "") -> Iterator[tuple[str, int]]:
    """A new file and its name, locked against the sweep. The caller moves or removes it, unless it fails."""
    name = f"{prefix}{RESERVED_PREFIX}-tmp-{os.urandom(12).hex()}"
    file = retrying_races(_create_locked, root, name, mode)
    try:
        yield name, file
    except BaseException:
        with suppress(OSError):
            os.unlink(name, dir_fd=root)
        raise
    finally:
        with suppress(OSError):  # NFS repeats here the error of a flush that has failed.
            os.close(file)


@contextmanager
def key_lock(root: int, hashed_key: str, mode: int = 0o666) -> Iterator[tuple[str, int]]:
    """Excludes other holders for this key, with a new file that exists only while it is held.

    As in git, the holder's last step may be to fill that file and move it into place, which saves making another.
    """
    name = _LOCK_PREFIX + hashed_key
    file = retrying_races(_acquire_lock, root, name, mode)
    try:
        yield name, file
    finally:
        with suppress(OSError):
            _remove_if_named(file, root, name)
        with suppress(OSError):  # A fork of this process would otherwise keep the lock.
            fcntl.flock(file, fcntl.LOCK_UN)
        with suppress(OSError):
            os.close(file)


def wait_for_key_lock(root: int, hashed_key: str) -> None:
    """Returns once the present holder, if any, has finished. It writes nothing."""
    with suppress(OSError), Handles() as handles:
        fcntl.flock(handles.open(_LOCK_PREFIX + hashed_key, os.O_RDONLY | PLAIN_FILE, root), fcntl.LOCK_SH)


def sweep(root: int) -> None:
    """Removes the files whose holders have died. Those of another user are left to that user."""
    for name in filter(_SWEPT.fullmatch, os.listdir(root)):
        with suppress(OSError):
            _remove_once_free(root, name, fcntl.LOCK_NB)


def _acquire_lock(root: int, name: str, mode: int) -> int:
    try:
        return _create_locked(root, name, mode)
    except FileExistsError:
        with _stale_as_race(), suppress(FileNotFoundError):
            _remove_once_free(root, name)
        raise RaceError from None


def _create_locked(root: int, name: str, mode: int) -> int:
    """Raises `RaceError` if the file was taken for abandoned, and removed, before the lock was granted."""
    file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=root)
    try:
        with _stale_as_race():
            fcntl.flock(file, fcntl.LOCK_EX)
            if not _has_name(file, root, name):
                raise RaceError
    except BaseException:
        os.close(file)
        raise
    return file


def _remove_once_free(root: int, name: str, flags: int = 0) -> None:
    """A file that still has its name when its lock is free has lost its holder."""
    with Handles() as handles:
        file = handles.open(name, os.O_WRONLY | PLAIN_FILE, root)
        fcntl.flock(file, fcntl.LOCK_EX | flags)
        _remove_if_named(file, root, name)


def _remove_if_named(file: int, root: int, name: str) -> None:
    if _has_name(file, root, name):
        os.unlink(name, dir_fd=root)


@contextmanager
def _stale_as_race() -> Iterator[None]:
    """That is how NFS reports a file that another client has removed."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ESTALE:
            raise RaceError from None
        raise


def _has_name(file: int, root: int, name: str) -> bool:
    # An NFS client may answer `stat` from its cache, but asks the server on `open`.
    with if_there(), Handles() as handles:
        return os.path.sameopenfile(file, handles.open(name, os.O_WRONLY | PLAIN_FILE, root))
    return False

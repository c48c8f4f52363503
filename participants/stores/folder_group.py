"""New files in a folder store that are flushed together, for a writer that tells nobody of them until then.

They are written under their final names, so a crash may leave one torn. That suits only keys which end in their
content's digest: a reader checks that, and a later writer replaces a file that differs.
"""

import os
import resource
import stat
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import IO, Self

from docsaga.participants.stores.folder_handles import (
    DIRECTORY,
    PLAIN_FILE,
    SUBDIRECTORY,
    Handles,
    chunks_of,
    sync_directory,
    write_all,
)

_MAX_HANDLES = 320
"""Enough for a batch of originals. All the groups of a process together also keep to half of its limit."""
_MAX_THREADS = 64
"""A disk carries out the flushes that wait together as one."""
_SLOW_FLUSH_SECONDS = 0.001
"""Below this, starting threads takes longer than it saves."""

_open_groups: set["WriteGroup"] = set()


class Flusher:
    """Runs flushes one after another while they are quick, and otherwise in parallel."""

    def __init__(self) -> None:
        self.was_slow = False
        """Whether even the quickest was slow the last time, so that the first is not worth waiting for alone."""

    def run(self, flushes: Iterable[Callable[[], None]]) -> None:
        waiting, seconds, errors = deque(flushes), list[float](), list[OSError]()

        def work(until_slow: bool = False) -> None:
            with suppress(IndexError):
                # One flush alone may only have waited for a core.
                while not (errors or (until_slow and seconds[1:] and min(seconds[-2:]) > _SLOW_FLUSH_SECONDS)):
                    flush, started_at = waiting.popleft(), time.monotonic()
                    try:
                        flush()
                    except OSError as error:
                        errors.append(error)
                    seconds.append(time.monotonic() - started_at)

        if not self.was_slow:
            work(until_slow=True)
        threads: list[threading.Thread] = []
        try:
            with suppress(RuntimeError):  # No thread can start once the interpreter is ending.
                while len(waiting) > 1 and len(threads) < _MAX_THREADS and not errors:
                    (thread := threading.Thread(target=work, name="flush", daemon=True)).start()
                    threads.append(thread)
            work()
        finally:
            waiting.clear()
            for thread in threads:
                thread.join()
        if errors:
            raise errors[0]
        self.was_slow = min(seconds) > _SLOW_FLUSH_SECONDS if seconds else self.was_slow


class WriteGroup:
    """A context manager, at whose end all of its files are durable."""

    def __init__(
        self,
        root: str,
        flusher: Flusher,
        explained: Callable[[], AbstractContextManager[None]],
        *,
        trusts_folders: bool,
    ) -> None:
        """`explained` turns a system error into the store's. `trusts_folders` if those that are there are durable."""
        self._root, self._flusher, self._explained, self._trusts_folders = root, flusher, explained, trusts_folders
        self._handles, self._max_held_by_all = Handles(), resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2
        self._folders: dict[str, int] = {}
        self._flushes: dict[str, Callable[[], None]] = {}
        """By path. A folder's ends in a slash."""
        self._failure: OSError | None = None
        """Of a flush on the way. The writer may carry on with other files, so the end of the group fails too."""

    def __enter__(self) -> Self:
        _open_groups.add(self)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        _open_groups.discard(self)
        with self._handles:
            if kind is None:
                self._flush()

    def add(self, key: str, source: IO[bytes]) -> bool:
        """False if the key has other content, or on any error. An ordinary `put` then replaces it, or says why not."""
        held_by_all = sum(len(group._handles) for group in _open_groups.copy())
        if len(self._handles) >= _MAX_HANDLES or held_by_all >= self._max_held_by_all:
            self._flush()
        path, _, name = key.rpartition("/")
        try:
            folder = self._folder(path)
            file = self._file(folder, name, source)
        except OSError:
            return False
        self._flushes |= {key: partial(_flush_file, folder, name, file), f"{path}/": partial(sync_directory, folder)}
        return True

    def hand_over(self) -> tuple[str, ...]:
        """On a slow disk, leaves the last flushes to the caller, and gives their paths for `flush_path`."""
        paths = tuple(self._flushes) if self._flusher.was_slow else ()
        self._flushes = {} if paths else self._flushes
        return paths

    def _flush(self) -> None:
        flushes = self._flushes.values()
        self._folders, self._flushes = {}, {}
        with self._explained(), self._handles:
            if self._failure:
                raise self._failure
            try:
                self._flusher.run(flushes)
            except OSError as error:
                self._failure = error
                raise

    def _folder(self, path: str) -> int:
        if path not in self._folders:
            self._folders[path] = self._subfolder(path) if path else self._handles.open(self._root, DIRECTORY)
        return self._folders[path]

    def _subfolder(self, path: str) -> int:
        above, _, name = path.rpartition("/")
        parent = self._folder(above)
        if self._trusts_folders:
            with suppress(FileNotFoundError):
                return self._handles.open(name, SUBDIRECTORY, parent)
        with suppress(FileExistsError):
            os.mkdir(name, dir_fd=parent)
        self._flushes[f"{above}/"] = partial(sync_directory, parent)
        return self._handles.open(name, SUBDIRECTORY, parent)

    def _file(self, folder: int, name: str, source: IO[bytes]) -> int:
        try:
            file = self._handles.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, folder)
        except FileExistsError:
            file = self._handles.open(name, os.O_RDONLY | PLAIN_FILE, folder)
            is_file = stat.S_ISREG(os.fstat(file).st_mode)
            if not (is_file and all(each == source.read(len(each)) for each in chunks_of(file)) and not source.read(1)):
                raise
            os.utime(file)  # Its time says that a writer is at work on its folder.
            return file
        try:
            write_all(file, source)
        except BaseException:
            _unlink(folder, name, file)
            raise
        return file


def flush_path(root: int, path: str) -> None:
    """What has been erased meanwhile needs no flush."""
    *folders, name = path.split("/")
    with Handles() as handles, suppress(FileNotFoundError):
        for folder in filter(None, folders):
            root = handles.open(folder, SUBDIRECTORY, root)
        if name:
            _flush_file(root, name, handles.open(name, os.O_RDONLY | PLAIN_FILE, root))
        else:
            sync_directory(root)


def _flush_file(folder: int, name: str, file: int) -> None:
    try:
        os.fsync(file)
    except OSError:
        _unlink(folder, name, file)  # The kernel would go on showing content that it has failed to store.
        raise


def _unlink(folder: int, name: str, file: int) -> None:
    """Unless another writer has replaced it."""
    with suppress(OSError):
        if os.path.samestat(os.fstat(file), os.lstat(name, dir_fd=folder)):
            os.unlink(name, dir_fd=folder)

"""A folder as a store.

Every path is walked from the root by directory handles, so no symbolic link inside the root is ever followed.
"""

import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from docsaga.participants.errors import MissingError, PermanentError, TransientError, UnhealthyError, WorkError
from docsaga.participants.stores.interface import HEALTH_KEY_PREFIX, Entry, require_valid_key
from docsaga.participants.stores.settings import FolderSettings, location_of

_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY
_SUBDIRECTORY = _DIRECTORY | os.O_NOFOLLOW
_PLAIN_FILE = os.O_NOFOLLOW | os.O_NONBLOCK
_MOST_RACES = 100

# What stands in the way of one key, and says nothing about the folder's health.
_OBSTACLES = {
    errno.ENOTDIR: "a file or link stands where a folder is needed",
    errno.ELOOP: "a link stands where a folder is needed",
    errno.EISDIR: "a folder stands in its place",
    errno.EACCES: "permission is denied",
    errno.EPERM: "permission is denied",
    errno.EXDEV: "its folder is on another file system",
    errno.EFBIG: "it is too large for the file system",
    errno.ENAMETOOLONG: "the file system does not take so long a name",
    errno.EILSEQ: "the file system does not take its name",
    errno.EINVAL: "the file system does not take its name",
}
_DENIED = {errno.EACCES, errno.EPERM}
# What may not be looked at may well be there.
_NOT_THERE = {errno.ENOENT, *_OBSTACLES} - _DENIED


class FolderStore:
    def __init__(self, settings: FolderSettings, setting: str) -> None:
        self.location = location_of(settings)
        self._root = Path(self.location.removeprefix("folder:"))
        self._setting = setting

    def put(self, key: str, source: IO[bytes], *, size: int, sha256: str, content_type: str) -> None:
        require_valid_key(key)
        with self._open_root() as root, self._temporary(root) as (name, file):
            try:
                shutil.copyfileobj(source, file, 2**20)
                file.flush()
                os.fsync(file.fileno())
            except OSError as error:
                raise self._refusal(error, key, "written", acted=False) from None
            self._move(root, name, key)

    def get(self, key: str, sink: IO[bytes]) -> None:
        require_valid_key(key)
        *folders, name = key.split("/")
        with self._open_root() as root, self._denied(key, "read"), ExitStack() as handles:
            chain = _descend(root, folders, handles)
            if len(chain) > len(folders):
                with _if_there():
                    file = _open(name, os.O_RDONLY | _PLAIN_FILE, chain[-1], handles)
                    if stat.S_ISREG(os.fstat(file).st_mode):
                        self._copy(file, sink)
                        return
        raise MissingError("missing", f"{key} is not in the folder {self._root}.", acted=False)

    def delete(self, key: str) -> None:
        require_valid_key(key)
        *folders, name = key.split("/")
        with self._open_root(acted=True) as root, self._denied(key, "removed"), ExitStack() as handles:
            chain = _descend(root, folders, handles)
            if len(chain) > len(folders) and _is_file_or_link(name, chain[-1]):
                try:
                    with suppress(FileNotFoundError):
                        os.unlink(name, dir_fd=chain[-1])
                except OSError as error:
                    raise self._refusal(error, key, "removed", acted=False) from None
            depth = len(chain) - 1
            with suppress(OSError):  # The first folder that is not empty ends the climb.
                while depth:
                    os.rmdir(folders[depth - 1], dir_fd=chain[depth - 1])
                    depth -= 1
            _sync_directory(chain[depth])

    def list(self, prefix: str) -> Iterator[Entry]:
        if prefix:
            require_valid_key(prefix.removesuffix("/"))
        folders = prefix.split("/")[:-1]
        with self._open_root() as root, self._denied(prefix or "A folder", "listed"), ExitStack() as handles:
            chain = _descend(root, folders, handles)
            if len(chain) > len(folders):
                yield from _walk(chain[-1], prefix)

    def holds(self, key: str) -> bool:
        """Several times quicker than a listing, which matters to a run over many unchanged files."""
        return os.path.isfile(self.location.removeprefix("folder:") + key)  # noqa: PTH113

    @property
    def looks_unmounted(self) -> bool:
        """The root is missing, and so is all around it. One that was merely removed would have left neighbours."""
        return not self._root.exists() and not any(self._root.parent.glob("*"))

    def prepare(self) -> None:
        try:
            missing = [folder for folder in (self._root, *self._root.parents) if not folder.exists()]
            self._root.mkdir(parents=True, exist_ok=True)
            with ExitStack() as handles:
                for folder in missing:
                    _sync_directory(_open(str(folder.parent), _DIRECTORY, None, handles))
        except OSError as error:
            raise self._unhealthy(error, acted=False) from None
        with self._open_root() as root, os.scandir(root) as entries:
            for entry in entries:
                if entry.name.startswith(HEALTH_KEY_PREFIX) and entry.is_file(follow_symlinks=False):
                    _sweep(entry.name, root)

    def check(self) -> None:
        with self._open_root() as root, self._temporary(root) as (name, file):
            file.write(b"docsaga")
            file.flush()
            os.fsync(file.fileno())
            os.unlink(name, dir_fd=root)

    @contextmanager
    def _open_root(self, acted: bool = False) -> Iterator[int]:
        """Any system error that the caller does not sort is the folder's own."""
        try:
            with ExitStack() as handles:
                yield _open(str(self._root), _DIRECTORY, None, handles)
        except OSError as error:
            raise self._unhealthy(error, acted) from None

    @contextmanager
    def _denied(self, key: str, verb: str) -> Iterator[None]:
        try:
            yield
        except PermissionError as error:
            raise self._refusal(error, key, verb, acted=False) from None

    @contextmanager
    def _temporary(self, root: int) -> Iterator[tuple[str, IO[bytes]]]:
        """A new file in the root, locked against the sweep. The caller moves or removes it, unless it fails."""
        for _ in range(_MOST_RACES):
            name = HEALTH_KEY_PREFIX + os.urandom(12).hex()
            file = os.fdopen(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=root), "wb")
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
                if os.fstat(file.fileno()).st_nlink:  # Otherwise a sweep came between the creation and the lock.
                    yield name, file
                    return
            except BaseException:
                with suppress(OSError):
                    os.unlink(name, dir_fd=root)
                raise
            finally:
                with suppress(OSError):  # Closing repeats a flush that has already failed.
                    file.close()
        raise self._contended(acted=False)

    def _move(self, root: int, temporary: str, key: str) -> None:
        *folders, name = key.split("/")
        acted = False
        for _ in range(_MOST_RACES):
            try:
                with ExitStack() as handles:
                    directory, changed = root, []
                    for folder in folders:
                        with suppress(FileExistsError):
                            os.mkdir(folder, dir_fd=directory)
                            acted = True
                        if acted:
                            changed.append(directory)
                        directory = _open(folder, _SUBDIRECTORY, directory, handles)
                    os.rename(temporary, name, src_dir_fd=root, dst_dir_fd=directory)
                    acted = True
                    for handle in (directory, *reversed(changed)):
                        _sync_directory(handle)
                    return
            except FileNotFoundError as error:
                # A delete has removed a folder that it found empty, unless the root itself has gone.
                if not self._root.is_dir():
                    raise self._unhealthy(error, acted) from None
            except OSError as error:
                raise self._refusal(error, key, "written", acted) from None
        raise self._contended(acted)

    def _copy(self, file: int, sink: IO[bytes]) -> None:
        try:
            while chunk := os.read(file, 2**18):
                sink.write(chunk)
        except OSError as error:
            message = f"A file could not be copied out of the folder {self._root}: {error.strerror}. Check the disks."
            raise UnhealthyError("unavailable", message, acted=False) from None

    def _refusal(self, error: OSError, key: str, verb: str, acted: bool) -> WorkError:
        if error.errno not in _OBSTACLES:
            return self._unhealthy(error, acted)
        message = f"{key} cannot be {verb} in {self._root}: {_OBSTACLES[error.errno]}. Put that right, then retry."
        return PermanentError("rejected", message, acted)

    def _unhealthy(self, error: OSError, acted: bool) -> UnhealthyError:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return UnhealthyError("full", f"The folder {self._root} ({self._setting}) is full. Free some space.", acted)
        reason = "it is not a folder" if error.errno in (errno.EEXIST, errno.ENOTDIR) else error.strerror
        message = f"The folder {self._root} cannot be used: {reason}. Check {self._setting}."
        return UnhealthyError("unavailable", message, acted)

    def _contended(self, acted: bool) -> TransientError:
        return TransientError("contended", f"Something keeps removing what is written in {self._root}.", acted)


@contextmanager
def _if_there() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_THERE:
            raise


def _open(name: str, flags: int, directory: int | None, handles: ExitStack) -> int:
    handle = os.open(name, flags, dir_fd=directory)
    handles.callback(os.close, handle)
    return handle


def _descend(root: int, folders: Sequence[str], handles: ExitStack) -> Sequence[int]:
    """The root, then as many of the nested folders as are there."""
    chain = [root]
    with _if_there():
        for folder in folders:
            chain.append(_open(folder, _SUBDIRECTORY, chain[-1], handles))
    return chain


def _is_file_or_link(name: str, directory: int) -> bool:
    with _if_there():
        return not stat.S_ISDIR(os.lstat(name, dir_fd=directory).st_mode)
    return False


def _walk(directory: int, prefix: str) -> Iterator[Entry]:
    with os.scandir(directory) as entries:
        for entry in entries:
            key = prefix + entry.name
            if key.startswith(HEALTH_KEY_PREFIX):
                continue
            with _if_there(), ExitStack() as handles:
                if entry.is_dir(follow_symlinks=False):
                    yield from _walk(_open(entry.name, _SUBDIRECTORY, directory, handles), f"{key}/")
                elif entry.is_file(follow_symlinks=False):
                    status = entry.stat(follow_symlinks=False)
                    yield Entry(key, status.st_size, status.st_mtime)


def _sweep(name: str, root: int) -> None:
    """Remove a temporary file unless its writer lives. One that belongs to another user is left to that user."""
    with suppress(OSError), ExitStack() as handles:
        fcntl.flock(_open(name, os.O_WRONLY | _PLAIN_FILE, root, handles), fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.unlink(name, dir_fd=root)


def _sync_directory(directory: int) -> None:
    try:
        os.fsync(directory)
    except OSError as error:
        # Some network file systems cannot sync a directory; their renames are already on the server.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise

"""A folder as a store."""

import copy
import errno
import io
import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from docsaga.events.commands import Permissions
from docsaga.events.plans import FOLDER
from docsaga.participants.errors import FULL, MissingError, PermanentError, TransientError, UnhealthyError, WorkError
from docsaga.participants.stores import marks
from docsaga.participants.stores.folder_fences import (
    FENCES_FOLDER,
    encode_sidecar,
    read_head,
    remove_old_tombstones,
    sidecar_key,
)
from docsaga.participants.stores.folder_group import Flusher, WriteGroup, flush_path
from docsaga.participants.stores.folder_handles import (
    DIRECTORY,
    KEY_ERRORS,
    NO_SPACE,
    SUBDIRECTORY,
    Handles,
    chunks_of,
    descend,
    file_mode,
    make_folder,
    open_file,
    read_small_file,
    signature_of,
    signatures,
    sync_directory,
    walk,
    write_all,
)
from docsaga.participants.stores.folder_locks import (
    RaceError,
    key_hash,
    key_lock,
    retrying_races,
    sweep,
    temporary_file,
    wait_for_key_lock,
)
from docsaga.participants.stores.folder_permissions import apply_to_file, apply_to_folder, restrict
from docsaga.participants.stores.interface import (
    ABSENT,
    Condition,
    Entry,
    Head,
    Stamp,
    Store,
    require_unchanged,
    require_valid_key,
)
from docsaga.participants.stores.settings import FolderSettings, location_of
from docsaga.participants.stores.small_objects import as_line

_MAX_REMEMBERED_FOLDERS = 10_000


class FolderStore:
    def __init__(self, settings: FolderSettings, setting: str) -> None:
        self.location = location_of(settings)
        self._root = Path(self.location.removeprefix(FOLDER))
        self._root_prefix = f"{self._root}/"
        self._setting = setting
        self._mark: str | None = None
        self._permissions: Permissions | None = None
        self._temporary_prefix = ""
        self._root_handle: int | None = None
        self._flusher = Flusher()
        self._durable_folders: set[str] = set()
        """Those whose names it has flushed. One that is merely there may be another writer's, and not flushed yet."""

    def with_mark(self, mark: str) -> "FolderStore":
        """A copy that works only in a root with this mark, so never in the bare mount point of an unmounted drive."""
        marked = copy.copy(self)
        marked._mark = mark
        return marked

    def with_permissions(self, permissions: Permissions) -> "FolderStore":
        """A copy that writes with these."""
        closing = copy.copy(self)
        closing._permissions = permissions
        return closing

    def with_temporary_files_in(self, prefix: str) -> "FolderStore":
        """A copy for writing to a folder that fewer people may be able to read than the root."""
        inside = copy.copy(self)
        inside._temporary_prefix = prefix
        return inside

    @contextmanager
    def opened(self) -> Iterator["FolderStore"]:
        """A copy for several calls in a row, which finds the root and its mark only once."""
        with Handles() as handles:
            opened = copy.copy(self)
            with self._explained():
                opened._root_handle = self._find_root(handles)
            yield opened

    def write_group(self, *, trusts_folders: bool) -> WriteGroup:
        return WriteGroup(str(self._root), self._flusher, self._explained, trusts_folders=trusts_folders)

    def flush(self, paths: Sequence[str]) -> None:
        """Those that a write group has handed over."""
        with self._open_root(acted=True) as root:
            self._flusher.run(partial(flush_path, root, each) for each in paths)

    def head(self, key: str) -> Head:
        require_valid_key(key)
        with self._open_root() as root, self._denied(key, "read"):
            return retrying_races(_settled_head, root, key, None)

    def read(self, key: str) -> tuple[Head, bytes | None]:
        require_valid_key(key)
        with self._open_root() as root, self._denied(key, "read"):
            head = retrying_races(_settled_head, root, key, content := bytearray())
        return head, bytes(content) if head.exists else None

    def put(
        self,
        key: str,
        source: IO[bytes],
        *,
        size: int,
        sha256: str,
        content_type: str,
        condition: Condition | None = None,
    ) -> None:
        require_valid_key(key)
        mode = 0o600 if self._permissions else 0o666
        with self._open_root() as root:
            if condition is None:
                with temporary_file(root, mode, self._temporary_prefix) as (name, file):
                    self._fill(file, key, source)
                    self._move(root, name, key, self._permissions)
            elif condition.seen == ABSENT and not (condition.stamp.fence or self._temporary_prefix):
                # A first delivery blocks no other write, so it needs no sidecar, and the lock file becomes the object.
                with key_lock(root, key_hash(key), mode) as (name, file):
                    self._fill(file, key, source)
                    self._swap(root, name, key, condition)
            else:
                with temporary_file(root, mode, self._temporary_prefix) as (name, file):
                    self._fill(file, key, source)
                    with key_lock(root, key_hash(key)) as lock:
                        self._swap(root, name, key, condition)
                        self._write_stamp(root, key, condition.stamp, file, lock)

    def _fill(self, file: int, key: str, source: IO[bytes]) -> None:
        if self._permissions:
            apply_to_file(file, self._permissions, str(self._root))
        try:
            _write_durably(file, source)
        except OSError as error:
            raise self._key_error(error, key, "written", acted=False) from None

    def _swap(self, root: int, temporary: str, key: str, condition: Condition) -> None:
        """Call it with the key's lock."""
        with self._denied(key, "written"):
            require_unchanged(key, read_head(root, key), condition)
        self._move(root, temporary, key, self._permissions)

    def get(self, key: str, sink: IO[bytes]) -> None:
        require_valid_key(key)
        with self._open_root() as root, self._denied(key, "read"), Handles() as handles:
            file = open_file(root, key, handles)
            if file is None:
                raise MissingError("missing", f"{key} is not in the folder {self._root}.", acted=False)
            self._copy(file, sink)

    def delete(self, key: str, condition: Condition | None = None) -> None:
        require_valid_key(key)
        with self._open_root(acted=True) as root, self._denied(key, "removed"), ExitStack() as files:
            *folders, name = key.split("/")
            if condition is None:
                self._remove(root, folders, [name])
                return
            # A delete is how a full folder gets space, so it does without the files that cannot be made.
            lock = None
            with _unless_full():
                lock = files.enter_context(key_lock(root, key_hash(key)))
            require_unchanged(key, read_head(root, key), condition)
            self._remove(root, folders, [name])
            if lock:
                with _unless_full():
                    self._write_stamp(root, key, condition.stamp, None, lock)

    def delete_below(self, prefix: str) -> None:
        """All the objects under a prefix, with one flush for each folder."""
        names: dict[str, list[str]] = {prefix[:-1]: []}
        with self.opened() as store, store._open_root(acted=True) as root, self._denied(prefix, "removed"):
            for key, _ in store._walk(prefix):
                folder, _, name = key.rpartition("/")
                names.setdefault(folder, []).append(name)
            for folder in sorted(names, reverse=True):
                self._remove(root, folder.split("/"), names[folder])

    def list(self, prefix: str) -> Iterator[Entry]:
        for key, file in self._walk(prefix):
            try:
                status = file.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            except PermissionError as error:
                raise self._key_error(error, key, "listed", acted=False) from None
            except OSError as error:
                raise self._unhealthy(error, acted=False) from None
            yield Entry(key, status.st_size, status.st_mtime)

    def signatures(self, prefix: str, unopened: tuple[str, ...] = ()) -> dict[str, str]:
        """By key, each file's size and time. Unlike `list`, it passes over folders that it may not read."""
        with self._open_root() as root, self._denied(prefix or "A folder", "listed"), Handles() as handles:
            folders = prefix.split("/")[:-1]
            is_there = len(descend(root, folders, handles)) > len(folders)
            found = signatures(self._root_prefix, prefix, FENCES_FOLDER, unopened) if is_there else {}
        self._require_root()
        return found

    def signature(self, key: str) -> str | None:
        """As in `signatures`."""
        try:
            status = os.lstat(self._root_prefix + key)
        except OSError:
            return None
        return signature_of(status) if stat.S_ISREG(status.st_mode) else None

    def _walk(self, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        if prefix:
            require_valid_key(prefix.removesuffix("/"))
        folders = prefix.split("/")[:-1]
        with self._open_root() as root, self._denied(prefix or "A folder", "listed"), Handles() as handles:
            chain = descend(root, folders, handles)
            if len(chain) > len(folders):
                yield from walk(self._root_prefix, prefix, FENCES_FOLDER)
        self._require_root()

    def _require_root(self) -> None:
        """After a walk, which goes by path, and so is incomplete if the drive has gone meanwhile."""
        with self._explained(), Handles() as handles:
            self._find_root(handles)

    def set_closed(self, key: str, *, is_closed: bool) -> None:
        """Leaves a file for its owner alone, or gives it the usual mode again. One that cannot be changed is left."""
        *folders, name = key.split("/")
        with self._open_root() as root, suppress(OSError), Handles() as handles:
            chain = descend(root, folders, handles)
            if len(chain) > len(folders) and stat.S_ISREG(file_mode(name, chain[-1])):
                handle = handles.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, chain[-1])
                restrict(handle, 0o600 if is_closed else 0o777, "")

    def is_link(self, key: str) -> bool:
        """The other methods treat a symbolic link as a missing object."""
        *folders, name = key.split("/")
        with self._open_root() as root, self._denied(key, "read"), Handles() as handles:
            chain = descend(root, folders, handles)
            return len(chain) > len(folders) and stat.S_ISLNK(file_mode(name, chain[-1]))

    def holds(self, key: str) -> bool:
        """Whether there is a file at `key`. Faster than a listing, which matters to a run over many unchanged files."""
        return os.path.isfile(self._root_prefix + key)  # noqa: PTH113

    def prepare(self) -> None:
        if self._mark is None:
            self._make_root()
        self.sweep("")

    def sweep(self, prefix: str) -> None:
        """Removes the temporary files that a crash has left in one folder."""
        with self._open_root() as root, Handles() as handles:
            sweep(descend(root, prefix.split("/")[:-1], handles)[-1])

    def _make_root(self) -> None:
        try:
            make_folder(self._root)
        except OSError as error:
            raise self._unhealthy(error, acted=False) from None

    def check(self) -> None:
        with self._open_root() as root, temporary_file(root) as (name, file):
            _write_durably(file, io.BytesIO(b"docsaga"))
            os.unlink(name, dir_fd=root)

    def expire_tombstones(self) -> None:
        with self._open_root() as root:
            remove_old_tombstones(root)

    @contextmanager
    def _open_root(self, acted: bool = False) -> Iterator[int]:
        with self._explained(acted), Handles() as handles:
            yield self._find_root(handles) if self._root_handle is None else self._root_handle

    def _find_root(self, handles: Handles) -> int:
        root = handles.open(self._root_prefix, DIRECTORY)
        if self._mark:
            marks.require_match(self.location, as_line(read_small_file(root, marks.MARK_KEY)), self._mark)
        return root

    @contextmanager
    def _explained(self, acted: bool = False) -> Iterator[None]:
        """A system error that the caller does not handle makes the folder unhealthy."""
        try:
            yield
        except OSError as error:
            if self._mark and marks.is_missing_folder(self):
                raise marks.not_there(self.location) from None
            raise self._unhealthy(error, acted) from None
        except RaceError:
            raise TransientError("contended", f"Another process keeps changing the files in {self._root}.") from None

    @contextmanager
    def _denied(self, key: str, verb: str) -> Iterator[None]:
        try:
            yield
        except PermissionError as error:
            raise self._key_error(error, key, verb, acted=False) from None

    def _move(self, root: int, temporary: str, key: str, permissions: Permissions | None = None) -> None:
        """Renames a temporary file to `key`, durably, making the folders on the way."""
        *folders, name = key.split("/")
        acted = False

        def attempt() -> None:
            nonlocal acted
            try:
                with Handles() as handles:
                    chain, unflushed = [root], {}
                    for depth, folder in enumerate(folders):
                        path = "/".join(folders[: depth + 1])
                        try:
                            chain.append(handles.open(folder, SUBDIRECTORY, chain[-1]))
                        except FileNotFoundError:
                            self._durable_folders.discard(path)
                            with suppress(FileExistsError):
                                os.mkdir(folder, dir_fd=chain[-1])
                                acted = True
                            chain.append(handles.open(folder, SUBDIRECTORY, chain[-1]))
                        if path not in self._durable_folders:
                            unflushed[path] = chain[-2]
                        if permissions:
                            apply_to_folder(chain[-1], permissions, depth)
                    os.rename(temporary, name, src_dir_fd=root, dst_dir_fd=chain[-1])
                    acted = True
                    for handle in (chain[-1], *reversed(unflushed.values())):
                        sync_directory(handle)
                    if len(self._durable_folders) > _MAX_REMEMBERED_FOLDERS:
                        self._durable_folders.clear()
                    self._durable_folders.update(unflushed)
            except FileNotFoundError as error:
                if not self._root.is_dir():
                    raise self._unhealthy(error, acted) from None
                # A delete may have removed a folder that it found empty. But exFAT also says this of a forbidden name.
                if folders or not file_mode(temporary, root):
                    raise RaceError from None
                raise self._key_error(OSError(errno.EINVAL, ""), key, "written", acted) from None
            except OSError as error:
                raise self._key_error(error, key, "written", acted) from None

        retrying_races(attempt)

    def _remove(self, root: int, folders: Sequence[str], names: Sequence[str]) -> None:
        """Removes files from one folder, durably, and the folders that this empties."""
        with Handles() as handles:
            chain = descend(root, folders, handles)
            for name in names if len(chain) > len(folders) else ():
                if (mode := file_mode(name, chain[-1])) and not stat.S_ISDIR(mode):
                    try:
                        with suppress(FileNotFoundError):
                            os.unlink(name, dir_fd=chain[-1])
                    except OSError as error:
                        raise self._key_error(error, "/".join((*folders, name)), "removed", acted=False) from None
            depth = len(chain) - 1
            with suppress(OSError):  # It stops at the first folder that is not empty.
                while depth:
                    os.rmdir(folders[depth - 1], dir_fd=chain[depth - 1])
                    depth -= 1
            sync_directory(chain[depth])

    def _write_stamp(self, root: int, key: str, stamp: Stamp, file: int | None, lock: tuple[str, int]) -> None:
        """Turns the lock file into the sidecar. The object has changed by now, so every error says `acted`."""
        try:
            if stamp.fence or read_small_file(root, sidecar_key(key)):
                _write_durably(lock[1], io.BytesIO(encode_sidecar(stamp, None if file is None else os.fstat(file))))
                self._move(root, lock[0], sidecar_key(key))
        except OSError as error:
            raise self._unhealthy(error, acted=True) from None
        except WorkError as error:
            raise error.with_acted(True) from None

    def _copy(self, file: int, sink: IO[bytes]) -> None:
        try:
            for chunk in chunks_of(file):
                sink.write(chunk)
        except OSError as error:
            message = f"A file could not be copied out of the folder {self._root}: {error.strerror}. Check the disks."
            raise UnhealthyError("unavailable", message, acted=False) from None

    def _key_error(self, error: OSError, key: str, verb: str, acted: bool) -> WorkError:
        if error.errno not in KEY_ERRORS:
            return self._unhealthy(error, acted)
        message = f"{key} cannot be {verb} in {self._root}: {KEY_ERRORS[error.errno]}. Fix that, then retry."
        return PermanentError("rejected", message, acted)

    def _unhealthy(self, error: OSError, acted: bool) -> UnhealthyError:
        if error.errno in NO_SPACE:
            return UnhealthyError(FULL, f"The folder {self._root} ({self._setting}) is full. Free some space.", acted)
        reason = "it is not a folder" if error.errno in (errno.EEXIST, errno.ENOTDIR) else error.strerror
        message = f"The folder {self._root} cannot be used: {reason}. Check {self._setting}."
        return UnhealthyError("unavailable", message, acted)


def checking_mark(store: Store, mark: str) -> Store:
    """The store, made to look for its mark at every call if it is a folder. No other kind can be unmounted."""
    return store.with_mark(mark) if isinstance(store, FolderStore) else store


def _settled_head(root: int, key: str, content: bytearray | None) -> Head:
    """A file without a stamp is read twice, so as not to catch a writer between it and its sidecar."""
    head = read_head(root, key, content)
    if head.stamp is None and head != ABSENT:
        wait_for_key_lock(root, key_hash(key))
        if read_head(root, key) != head:
            raise RaceError
    return head


def _write_durably(file: int, source: IO[bytes]) -> None:
    write_all(file, source)
    # The kernel's own file times advance only every few milliseconds, which would give two writes one ETag.
    with suppress(OSError):
        os.utime(file, ns=(time.time_ns(),) * 2)
    os.fsync(file)


@contextmanager
def _unless_full() -> Iterator[None]:
    """Suppresses a failure for lack of space."""
    try:
        yield
    except OSError as error:
        if error.errno not in NO_SPACE:
            raise
    except UnhealthyError as error:
        if error.code != FULL:
            raise

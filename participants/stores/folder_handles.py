"""Walks a folder by directory handles, so that no symbolic link inside it is ever followed."""

import errno
import os
import stat
from collections.abc import Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager

from docsaga.participants.stores.interface import is_reserved

DIRECTORY = os.O_RDONLY | os.O_DIRECTORY
SUBDIRECTORY = DIRECTORY | os.O_NOFOLLOW
PLAIN_FILE = os.O_NOFOLLOW | os.O_NONBLOCK

KEY_ERRORS = {
    errno.ENOTDIR: "a file or link is where a folder is needed",
    errno.ELOOP: "a link is where a folder is needed",
    errno.EISDIR: "a folder has that name",
    errno.EACCES: "permission is denied",
    errno.EPERM: "permission is denied",
    errno.EXDEV: "its folder is on another file system",
    errno.EFBIG: "it is too large for the file system",
    errno.ENAMETOOLONG: "its name is too long for the file system",
    errno.EILSEQ: "the file system rejects its name",
    errno.EINVAL: "the file system rejects its name",
}
"""Errors that concern one key, and say nothing about the folder's health."""
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
_SMALL_FILE_BYTES = 4096

# A path that we have no permission for may still exist.
_DENIED = {errno.EACCES, errno.EPERM}
_LINKS_OF_A_LEAF = 2
_NOT_THERE = {errno.ENOENT, *KEY_ERRORS} - _DENIED


@contextmanager
def if_there() -> Iterator[None]:
    """Suppresses the errors which mean that a path does not exist."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_THERE:
            raise


def open_handle(name: str, flags: int, directory: int | None, handles: ExitStack) -> int:
    handle = os.open(name, flags, dir_fd=directory)
    handles.callback(os.close, handle)
    return handle


def descend(root: int, folders: Sequence[str], handles: ExitStack) -> Sequence[int]:
    """The root, then as many of the nested folders as are there."""
    chain = [root]
    with if_there():
        for folder in folders:
            chain.append(open_handle(folder, SUBDIRECTORY, chain[-1], handles))
    return chain


def open_file(root: int, key: str, handles: ExitStack) -> int | None:
    """Opens the regular file at `key` for reading, if there is one."""
    *folders, name = key.split("/")
    chain = descend(root, folders, handles)
    if len(chain) > len(folders):
        with if_there():
            file = open_handle(name, os.O_RDONLY | PLAIN_FILE, chain[-1], handles)
            if stat.S_ISREG(os.fstat(file).st_mode):
                return file
    return None


def read_small_file(root: int, key: str) -> bytes:
    """Empty if there is no file."""
    with ExitStack() as handles:
        file = open_file(root, key, handles)
        return b"" if file is None else os.read(file, _SMALL_FILE_BYTES)


def file_mode(name: str, directory: int) -> int:
    """0 if nothing has that name."""
    with if_there():
        return os.lstat(name, dir_fd=directory).st_mode
    return 0


def walk(
    root: str, prefix: str, skipped_folder: str, ignored_errors: Set[int] = _NOT_THERE, unopened: tuple[str, ...] = ()
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The regular files at any depth below `root + prefix`, each with its key, apart from those with reserved names.

    It only reads names, so it opens each folder by its path. Use an entry before asking for the next.
    A folder whose name ends with one of `unopened` is given instead of its files, with a slash after its key.
    """
    folders = [prefix]
    while folders:
        folder = folders.pop()
        with ExitStack() as handles:
            try:
                # An entry's `stat` then looks up one name, and not the whole path again.
                entries = list(os.scandir(open_handle(root + folder, DIRECTORY, None, handles)))
            except OSError as error:
                if error.errno not in ignored_errors:
                    raise
                continue
            for entry in entries:
                name = entry.name
                if entry.is_file(follow_symlinks=False):
                    if name[0] != "." or not is_reserved(name):
                        yield folder + name, entry
                elif name != skipped_folder and entry.is_dir(follow_symlinks=False):
                    if name.endswith(unopened):
                        yield f"{folder}{name}/", entry
                    else:
                        folders.append(f"{folder}{name}/")


def signatures(root: str, prefix: str, skipped_folder: str, unopened: tuple[str, ...] = ()) -> dict[str, str]:
    """The size and time of each file that `walk` gives, apart from those that may not be read.

    An unopened folder has an empty signature. It is opened after all if, by its link count, it may have folders.
    """
    found = {}
    for key, entry in walk(root, prefix, skipped_folder, _NOT_THERE | _DENIED, unopened):
        try:
            status = entry.stat(follow_symlinks=False)
        except (FileNotFoundError, PermissionError):
            continue
        if key[-1] != "/":
            found[key] = f"{status.st_size} {status.st_mtime_ns}"
        elif status.st_nlink == _LINKS_OF_A_LEAF:
            found[key] = ""
        else:
            found |= signatures(root, key, skipped_folder)
    return found


def sync_directory(directory: int) -> None:
    try:
        os.fsync(directory)
    except OSError as error:
        # Some network file systems cannot sync a directory; their renames are already on the server.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise

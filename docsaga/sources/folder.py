"""A folder as a source."""

import fcntl
import os
import shutil
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import IO

from docsaga.events.plans import FOLDER
from docsaga.participants.intake.naming import as_text, document_name
from docsaga.participants.intake.staging import require_size
from docsaga.participants.stores.marks import MARK_KEY, mount_of, mount_points
from docsaga.sources.errors import unreadable
from docsaga.sources.selection import DELIVERED, LINK, OWN, SPECIAL, VANISHED, Listing, Selection

_OPEN_WRITER_SECONDS = 60
"""An editor keeps a file open for as long as it shows it, so an open file counts as unfinished only this long."""


class FolderSource:
    def __init__(self, given: str, base: str = "") -> None:
        self.root = os.path.abspath(os.path.join(base, os.path.expanduser(given)))
        self.location = f"{FOLDER}{as_text(os.path.realpath(self.root)).rstrip('/')}/"
        self.name = as_text(os.path.basename(self.root))
        self._roots = (given.rstrip("/"), self.root)

    def describe(self, path: str = "") -> str:
        return os.path.join(self.root, path) if path else self.root

    def list(self, selection: Selection) -> Listing:
        listing, identity = Listing(), identity_of(self.root)
        folders = [""]
        while folders:
            inside = folders.pop()
            try:
                with os.scandir(self.describe(inside)) as found:
                    entries = sorted(found, key=attrgetter("name"))
            except OSError as error:
                listing.unreadable[inside.rstrip("/")] = error.strerror or "it cannot be listed"
                listing.unlisted.add(inside.rstrip("/"))
                continue
            for entry in entries:
                if self._add(listing, selection, entry.name, inside + entry.name, entry):
                    folders.append(f"{inside}{entry.name}/")
        if identity_of(self.root) != identity:
            listing.unreadable[""] = "it was moved or unmounted while it was being listed"
        return listing

    def list_file(self, path: str, selection: Selection) -> Listing | None:
        """What `list` would say of one file. None for a folder or a path that is gone, which need a listing."""
        listing, names = Listing(), path.split("/")
        for depth, name in enumerate(names, 1):
            inside = "/".join(names[:depth])
            if not os.path.lexists(self.describe(inside)):
                is_ignored = selection.reason_to_skip(name, inside, self._roots)
                return Listing() if is_ignored else None
            if not self._add(listing, selection, name, inside, Path(self.describe(inside))):
                return listing if depth == len(names) or listing.skipped else None
        return None

    def decide(self, path: str, selection: Selection) -> str | None:
        return selection.why_unwanted(Path(self.describe(path)))

    def signature(self, path: str) -> str | None:
        with suppress(OSError):
            return _signature(os.stat(self.describe(path)))
        return None

    def seconds_since_change(self, path: str) -> float:
        with suppress(OSError):
            return abs(time.time() - os.stat(self.describe(path)).st_mtime)
        return float("inf")

    def has_writer(self, path: str) -> bool:
        """Linux denies a read lease on a file that is open for writing. Other systems cannot tell."""
        if sys.platform != "linux" or self.seconds_since_change(path) > _OPEN_WRITER_SECONDS:
            return False
        with suppress(OSError), open(self.describe(path), "rb", buffering=0) as file:
            # A writer that comes meanwhile sends a signal. The usual one would end the process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return _is_local(self.location)
        return False

    def copy(self, path: str, sink: IO[bytes], max_bytes: int) -> None:
        name = document_name(path)
        try:
            with open(self.describe(path), "rb", buffering=0) as file:
                require_size(name, os.fstat(file.fileno()).st_size, max_bytes)
                # A larger buffer would be mapped and unmapped for every file.
                shutil.copyfileobj(file, sink, 2**16)
        except OSError as error:
            raise unreadable(name, error.strerror) from None

    def mounts(self) -> Iterator[str]:
        yield mount_of(self.location)
        yield from (each for each in mount_points() if f"{FOLDER}{each}".startswith(self.location))

    def _has_mark(self, folder: str) -> bool:
        return os.path.lexists(self.describe(folder + MARK_KEY))

    def _add(
        self, listing: Listing, selection: Selection, name: str, path: str, entry: "os.DirEntry[str] | Path"
    ) -> bool:
        """Returns True for a folder that is to be walked."""
        if reason := selection.reason_to_skip(name, path, self._roots):
            listing.skipped[path] = reason
            return False
        try:
            status = entry.stat()
        except OSError as error:
            is_gone = isinstance(error, FileNotFoundError)
            if is_gone and not entry.is_symlink():
                listing.skipped[path] = VANISHED
            # A broken link with a document's name is reported, so that it fails visibly.
            elif not is_gone or selection.takes(name, path, self._roots):
                listing.unreadable[path] = error.strerror or "it cannot be read"
            return False
        is_file = stat.S_ISREG(status.st_mode)
        if is_file and selection.is_delivered(path, self._has_mark):
            listing.skipped[path] = DELIVERED
        elif is_file:
            files = listing.files if selection.takes(name, path, self._roots) else listing.undecided
            files[path] = _signature(status)
        elif not stat.S_ISDIR(status.st_mode):
            listing.skipped[path] = SPECIAL
        elif f"{FOLDER}{os.path.realpath(entry)}/" in selection.own:
            listing.skipped[path] = OWN
        elif entry.is_symlink():
            listing.skipped[path] = LINK
        else:
            return True
        return False


def identity_of(folder: str) -> tuple[int, int] | None:
    """Changes when the folder is moved away, replaced, mounted or unmounted."""
    with suppress(OSError):
        status = os.stat(folder)
        return status.st_dev, status.st_ino
    return None


def _signature(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def _is_local(location: str) -> bool:
    """A network file system denies a lease whenever its server has not delegated the file."""
    return not mount_points().get(mount_of(location), "").startswith(("nfs", "cifs", "smb"))

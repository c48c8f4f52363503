"""A folder as a source."""

import fcntl
import os
import re
import shutil
import signal
import stat
import sys
import time
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import IO

from docsaga.coordinator.mirrors.facts import OPEN_WRITER_SECONDS, Look
from docsaga.events.front_matter import MAX_FRONT_MATTER_BYTES, FrontMatter
from docsaga.events.plans import FOLDER
from docsaga.events.values import CLAIM_NAME
from docsaga.participants.intake.naming import as_text, document_name
from docsaga.participants.intake.staging import require_size
from docsaga.participants.stores.marks import MARK_KEY, mount_of, mount_points
from docsaga.sources.selection import DELIVERED, LINK, OWN, SPECIAL, VANISHED, Listing, Selection, folders_of
from docsaga.sources.source import unreadable

_PICTURE = re.compile(r"(?:^|[/.])pictures(?:~[^/]*|/\d+-\d+)?/\d+\.\w+$")
_IN_A_DOCUMENTS_FOLDER = re.compile(r"-[0-9a-f]{16}(?:~\d+)?/[^/]+$")
_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb")


class FolderSource:
    def __init__(self, given: str, base: str = "") -> None:
        self.root = os.path.abspath(os.path.join(base, os.path.expanduser(given)))
        self.location = f"{FOLDER}{as_text(os.path.realpath(self.root)).rstrip('/')}/"
        self.name = as_text(os.path.basename(self.root))
        self._roots = (given.rstrip("/"), self.root)

    def describe(self, path: str = "") -> str:
        return os.path.join(self.root, path) if path else self.root

    def check(self) -> None:
        try:
            os.scandir(self.root).close()
        except OSError as error:
            raise unreadable(as_text(self.root), error.strerror) from None

    def list(self, selection: Selection, folder: str = "") -> Listing:
        listing, identity = Listing(), identity_of(self.root)
        folders = [f"{folder}/" if folder else ""] if not folder or self._walk_to(folder, selection) is None else []
        while folders:
            inside = folders.pop()
            try:
                with os.scandir(self.describe(inside)) as found:
                    entries = sorted(found, key=attrgetter("name"))
            except OSError as error:
                is_gone = inside and isinstance(error, FileNotFoundError | NotADirectoryError)
                reason = VANISHED if is_gone else error.strerror or "it cannot be listed"
                (listing.skipped if is_gone else listing.unreadable)[inside.rstrip("/")] = reason
                continue
            for entry in entries:
                if self._add(listing, selection, entry.name, inside + entry.name, entry):
                    folders.append(f"{inside}{entry.name}/")
        if identity_of(self.root) != identity:
            listing.unreadable[""] = "it was moved or unmounted while it was being listed"
        return listing

    def look(self, path: str, selection: Selection) -> Look:
        return self._walk_to(path, selection) or Look("gone")

    def signature(self, path: str) -> str:
        with suppress(OSError):
            return _signature(os.stat(self.describe(path)))
        return ""

    def has(self, path: str) -> bool:
        """A file system that ignores case still finds a file under the name that it was renamed from."""
        with suppress(OSError):
            places = (each.rpartition("/") for each in (path, *folders_of(path)))
            return all(name in os.listdir(self.describe(folder)) for folder, _, name in places) and os.path.isfile(
                self.describe(path)
            )
        return False

    def decide(self, path: str, selection: Selection) -> str | None:
        if not (path.endswith(".md") and self._is_in_a_destination(path)):
            return selection.why_unwanted(Path(self.describe(path)))
        # People keep Markdown of their own in a destination too.
        has_claim = os.path.lexists(os.path.join(os.path.dirname(self.describe(path)), CLAIM_NAME))
        with open(self.describe(path), "rb") as file:
            is_output = (
                has_claim or _IN_A_DOCUMENTS_FOLDER.search(path) or FrontMatter.read(file.read(MAX_FRONT_MATTER_BYTES))
            )
        return DELIVERED if is_output else None

    def copy(self, path: str, sink: IO[bytes], max_bytes: int) -> None:
        name = document_name(path)
        try:
            with open(self.describe(path), "rb", buffering=0) as file:
                require_size(name, os.fstat(file.fileno()).st_size, max_bytes)
                # A larger buffer would be mapped and unmapped for every file.
                shutil.copyfileobj(file, sink, 2**16)
        except OSError as error:
            raise unreadable(name, error.strerror) from None

    def identity(self) -> object:
        return identity_of(self.root), self.mounts()

    def mounts(self) -> tuple[str, ...]:
        return mount_of(self.location), *(
            each for each in mount_points() if f"{FOLDER}{each}".startswith(self.location)
        )

    def _walk_to(self, path: str, selection: Selection) -> Look | None:
        """None for a folder that a listing walks."""
        names = path.split("/")
        for depth, name in enumerate(names, 1):
            if name in ("", ".", ".."):
                return Look("gone")
            inside, listing = "/".join(names[:depth]), Listing()
            if self._add(listing, selection, name, inside, Path(self.describe(inside))):
                continue
            if trouble := listing.unreadable.get(inside):
                return Look("unknown", reason=trouble)
            reason, signature = listing.skipped.get(inside, ""), (listing.files | listing.undecided).get(inside)
            if depth == len(names) and signature is not None:
                changed_at = int(signature.split()[1]) / 1e9 if signature else 0
                kind = "file" if listing.files else "undecided"
                return Look(kind, signature, "", changed_at, self._has_writer(path, changed_at))  # type: ignore[arg-type]
            if reason and reason != VANISHED and os.path.lexists(self.describe(path)):
                return Look("skipped" if depth == len(names) else "gone", reason=reason)
            with suppress(OSError):
                return Look("gone", changed_at=os.stat(os.path.dirname(self.describe(inside))).st_mtime)
            return Look("unknown")
        return None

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
            is_gone, is_link = isinstance(error, FileNotFoundError), os.path.islink(entry)
            if is_link and selection.takes(name, path, self._roots):
                listing.files[path] = ""  # A broken link with a document's name fails visibly.
            elif not is_gone:
                listing.unreadable[path] = error.strerror or "it cannot be read"
            elif not is_link:
                listing.skipped[path] = VANISHED
            return False
        if stat.S_ISREG(status.st_mode):
            is_markdown = name.endswith(".md")
            may_be_output = selection.converts and (is_markdown or ("pictures" in path and _PICTURE.search(path)))
            if not (may_be_output and self._is_in_a_destination(path)):
                (listing.files if selection.takes(name, path, self._roots) else listing.undecided)[path] = _signature(
                    status
                )
            elif is_markdown:
                listing.undecided[path] = _signature(status)
            else:
                listing.skipped[path] = DELIVERED
        elif not stat.S_ISDIR(status.st_mode):
            listing.skipped[path] = SPECIAL
        elif entry.is_symlink():
            listing.skipped[path] = OWN if f"{FOLDER}{os.path.realpath(entry)}/" in selection.own else LINK
        elif f"{self.location}{path}/" in selection.own:
            listing.skipped[path] = OWN
        else:
            return True
        return False

    def _is_in_a_destination(self, path: str) -> bool:
        """Any log's."""
        return any(os.path.lexists(os.path.join(self.describe(each), MARK_KEY)) for each in ("", *folders_of(path)))

    def _has_writer(self, path: str, changed_at: float) -> bool | None:
        """Linux denies a read lease on a file that is open for writing. Only the file's owner may ask for one."""
        if abs(time.time() - changed_at) > OPEN_WRITER_SECONDS:
            return False
        with suppress(OSError), open(self.describe(path), "rb", buffering=0) as file:
            if sys.platform == "linux":
                # A writer that comes meanwhile sends a signal. The usual one would end the process.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                try:
                    fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                except BlockingIOError:
                    # A network file system denies a lease whenever its server has not delegated the file.
                    return (
                        None
                        if mount_points().get(mount_of(self.location), "").startswith(_NETWORK_FILE_SYSTEMS)
                        else True
                    )
                return False
        return None


def identity_of(folder: str) -> tuple[int, int] | None:
    """Changes when the folder is moved away, replaced, mounted or unmounted."""
    with suppress(OSError):
        status = os.stat(folder)
        return status.st_dev, status.st_ino
    return None


def _signature(status: os.stat_result) -> str:
    """Two files that were swapped may well have one size and time."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino} {status.st_ctime_ns}"

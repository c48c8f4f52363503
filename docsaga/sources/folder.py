"""A folder as a source."""

import errno
import fcntl
import os
import signal
import stat
import sys
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import IO

from docsaga.coordinator.mirrors.facts import DENIED, LEADS_OUT, OPEN_WRITER_SECONDS, RESTRICTED, Look
from docsaga.events.plans import FOLDER
from docsaga.events.values import CLAIM_NAME, TEXT_SUFFIXES, Access
from docsaga.participants.convert.skipped_names import OWN, reason_to_skip
from docsaga.participants.intake.naming import as_text, document_name
from docsaga.participants.intake.staging import require_size
from docsaga.participants.stores.folder_handles import DIRECTORY, SUBDIRECTORY, Handles, chunks_of
from docsaga.participants.stores.marks import MARK_KEY, mount_of, mount_points
from docsaga.sources import delivered
from docsaga.sources.permissions import Readers, access_of, readers_above, readers_of
from docsaga.sources.selection import (
    BROKEN_LINK,
    DELIVERED,
    LINK,
    SPECIAL,
    VANISHED,
    Listing,
    Selection,
    folders_of,
)
from docsaga.sources.share_acls import share_acl_of
from docsaga.sources.source import unreadable

_NETWORK_FILE_SYSTEMS = ("nfs", "cifs", "smb")
_NO_TARGET = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_CLOSED = (RESTRICTED, DENIED)
_READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class _ForbiddenLinkError(OSError):
    """Its `strerror` is the reason to skip it."""


class _Entry:
    """Like an `os.DirEntry`, for one path. Only a link takes a second system call."""

    def __init__(self, path: str) -> None:
        self._path, self._is_link = path, False

    def __fspath__(self) -> str:
        return self._path

    def stat(self) -> os.stat_result:
        status = os.lstat(self._path)
        self._is_link = stat.S_ISLNK(status.st_mode)
        return os.stat(self._path) if self._is_link else status

    def is_symlink(self) -> bool:
        """After `stat`."""
        return self._is_link


class FolderSource:
    def __init__(self, given: str, base: str = "") -> None:
        self.root = os.path.abspath(os.path.join(base, os.path.expanduser(given)))
        self.location = f"{FOLDER}{as_text(os.path.realpath(self.root)).rstrip('/')}/"
        self.name = as_text(os.path.basename(self.root))
        self._roots = (given.rstrip("/"), self.root)
        self.outputs: Sequence[str] | None = None
        """The folders that a `run` delivers to. The folders above the root then narrow a file's access too."""
        self.is_named = False
        """It holds a file that a person has named, which is taken wherever it leads and whoever can read it."""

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
        tags = {each: self._tag_above(each.rstrip("/")) for each in folders}
        while folders:
            inside = folders.pop()
            try:
                tag = self._tag(inside, tags.pop(inside))
                with os.scandir(self.describe(inside)) as found:
                    entries = sorted(found, key=attrgetter("name"))
            except OSError as error:
                skipped = self._reason_to_skip(error, inside, selection) if inside else None
                reason = skipped or error.strerror or "it cannot be listed"
                (listing.skipped if skipped else listing.unreadable)[inside.rstrip("/")] = reason
                continue
            for entry in entries:
                if self._add(listing, selection, entry.name, inside + entry.name, entry, tag):
                    folders.append(f"{inside}{entry.name}/")
                    tags[folders[-1]] = tag
        if identity_of(self.root) != identity:
            listing.unreadable[""] = "it was moved or unmounted while it was being listed"
        return listing

    def look(self, path: str, selection: Selection) -> Look:
        look = self._walk_to(path, selection)
        if look is None:
            is_open = os.access(self.describe(path), os.R_OK | os.X_OK)
            reason = None if is_open else self._reason_to_skip(PermissionError(), path, selection)
            look = Look("skipped", reason=reason) if reason else Look("gone")
        elif look.kind in ("file", "undecided"):
            look = self.with_access(path, look, selection)
        if look.kind in ("gone", "skipped"):  # Its removal may be held back, and its output must not stay open.
            look = look._replace(is_restricted=self._is_restricted(path))
        # When a login to a network drive expires, everything is denied, and nothing has become restricted.
        is_shut_out = look.reason in _CLOSED and not os.access(self.root, os.R_OK | os.X_OK)
        return Look("unknown") if is_shut_out else look

    def with_access(self, path: str, look: Look, selection: Selection) -> Look:
        """For a file that a listing has found. One that cannot be opened for another reason fails when it is read."""
        try:
            with Handles() as handles:
                access = self._open(path, handles)[1]
                reason = RESTRICTED if access.restricted and not selection.takes_restricted else None
                reason, look = reason or self._reason_to_skip_target(path, selection), look._replace(access=access)
        except OSError as error:
            reason = None if self.is_named else self._reason_to_skip(error, path, selection)
        return Look("skipped", look.signature, reason, look.changed_at) if reason and reason != VANISHED else look

    def signature(self, path: str, selection: Selection) -> str:
        with suppress(OSError):
            file = _Entry(self.describe(path))
            return self._signature(path, file, file.stat(), self._tag_above(path), selection)
        return ""

    def has(self, path: str) -> bool:
        """A file system that ignores case still finds a file under the name that it was renamed from."""
        try:
            places = (each.rpartition("/") for each in (path, *folders_of(path)))
            is_listed = all(name in os.listdir(self.describe(folder)) for folder, _, name in places)
        except OSError as error:
            return not isinstance(error, FileNotFoundError | NotADirectoryError)
        return is_listed and os.path.isfile(self.describe(path))

    def decide(self, path: str, selection: Selection) -> str | None:
        if not (path.endswith(".md") and self._is_in_a_destination(path)):
            return selection.why_unwanted(
                Path(self.describe(path)), is_included=selection.is_included(path, self._roots)
            )
        has_claim = os.path.lexists(os.path.join(os.path.dirname(self.describe(path)), CLAIM_NAME))
        return DELIVERED if delivered.is_markdown(path, Path(self.describe(path)), has_claim=has_claim) else None

    def copy(self, path: str, sink: IO[bytes], max_bytes: int, access: Access | None) -> None:
        name = document_name(path)
        try:
            with Handles() as handles:
                handle, found, size = self._open(path, handles)
                if found != access and (access or found.restricted):
                    raise unreadable(name, "its permissions have changed")
                require_size(name, size, max_bytes)
                sink.writelines(chunks_of(handle))
        except OSError as error:
            raise unreadable(name, error.strerror) from None

    def identity(self) -> object:
        return identity_of(self.root), self.mounts(), self.root_readers()

    def root_readers(self) -> Readers | None:
        with suppress(OSError):
            return self._readers("")
        return None

    def mounts(self) -> tuple[str, ...]:
        points = mount_points()
        return mount_of(self.location, points), *(
            each for each in points if f"{FOLDER}{each}".startswith(self.location)
        )

    def _open(self, path: str, handles: Handles) -> tuple[int, Access, int]:
        """The file's handle, access and size. It follows no link unchecked, so the access is that of the very file."""
        above, is_link = self.root, False
        chain: Sequence[int]
        if self.is_named:
            chain = [handles.open(above := os.path.realpath(self.describe(path)), _READING)]
        elif (found := self._open_without_links(path, handles)) is not None:
            chain = found
        else:
            chain, is_link = self._open_target(path, handles), True
        if not stat.S_ISREG((status := os.fstat(chain[-1])).st_mode):
            raise OSError(0, f"it is {SPECIAL}")
        file, way = readers_of(chain[-1], status), [readers_of(each, os.fstat(each)) for each in chain[:-1]]
        outer = readers_above(os.path.realpath(above), self.outputs) if self.outputs is not None else ()
        access = access_of(file, way[1:], way[0] if way else None, outer)
        return chain[-1], self._with_folders_of(path, access) if is_link else access, status.st_size

    def _open_without_links(self, path: str, handles: Handles) -> Sequence[int] | None:
        """The handles of the root, the folders and the file. None if the path must be resolved first."""
        if not {"", ".", ".."}.isdisjoint(names := path.split("/")):
            return None
        try:
            return _open_below(self.root, names, handles)
        except OSError as error:
            if error.errno not in (errno.ELOOP, errno.ENOTDIR):
                raise
        return None

    def _open_target(self, path: str, handles: Handles) -> Sequence[int]:
        root, real = os.path.realpath(self.root), os.path.realpath(self.describe(path))
        if not real.startswith(root.rstrip("/") + "/"):
            raise _ForbiddenLinkError(0, LEADS_OUT)
        return _open_below(root, os.path.relpath(real, root).split("/"), handles)

    def _reason_to_skip(self, error: OSError, path: str, selection: Selection) -> str | None:
        """This account can read the root, so what it is denied is restricted, even by an ACL that the mount hides."""
        if isinstance(error, _ForbiddenLinkError):
            return error.strerror
        if not isinstance(error, PermissionError):
            return VANISHED if isinstance(error, FileNotFoundError | NotADirectoryError) else None
        if not selection.takes_restricted:
            return RESTRICTED
        return DENIED if self._is_restricted(path) else None

    def _is_restricted(self, path: str) -> bool:
        """Judged from the root down, as far as the path is still there."""
        with suppress(OSError):
            root, way = self._readers(""), reversed((path, *folders_of(path)))
            return not all(self._readers(each).include(root) for each in way)
        return False

    def _reason_to_skip_target(self, path: str, selection: Selection) -> str | None:
        """A link must not bring in what a pattern excludes."""
        if self.is_named or not os.path.islink(self.describe(path)):
            return None
        target = os.path.relpath(os.path.realpath(self.describe(path)), os.path.realpath(self.root))
        places = ((os.path.basename(each), each) for each in (target, *folders_of(target)))
        return next(filter(None, (selection.reason_to_skip(*each, self._roots) for each in places)), None)

    def _with_folders_of(self, link: str, access: Access) -> Access:
        """A link's name and place are those of its output, so its own folders count as well as its target's."""
        root, *folders = (self._readers(each) for each in ("", *reversed(list(folders_of(link)))))
        own = access_of(self._readers(link), folders, root, ())
        mode = access.mode & own.mode & (0o777 if own.mode & 0o004 or own.group == access.group else 0o700)
        return Access(access.owner, access.group, mode, access.restricted or own.restricted, own.restricted_folders)

    def _readers(self, path: str) -> Readers:
        return readers_of(place := self.describe(path), os.stat(place))

    def _tag(self, folder: str, above: int) -> int:
        """Changes when the readers of a folder do, or those of one above it."""
        return _tag_of(self._readers(folder), above)

    def _tag_above(self, path: str) -> int:
        tag = 0
        with suppress(OSError):
            for folder in ("", *reversed(list(folders_of(path)))) if path else ():
                tag = self._tag(folder, tag)
        return tag

    def _signature(
        self, path: str, entry: "os.DirEntry[str] | _Entry", status: os.stat_result, tag: int, selection: Selection
    ) -> str:
        """Two files that were swapped may well have one size and time. A network drive may not give a change time."""
        if entry.is_symlink():
            tag = zlib.crc32(repr(self.with_access(path, Look("file"), selection)).encode(), tag)
        try:
            if acl := share_acl_of(os.fspath(entry), status):
                tag = zlib.crc32(repr(acl).encode(), tag)
        except OSError:
            tag += 1  # Opening the file will say what is wrong.
        return (
            f"{status.st_size} {status.st_mtime_ns} {status.st_ino} {status.st_ctime_ns} "
            f"{hash((tag, status.st_mode, status.st_uid, status.st_gid, selection.takes_restricted)):x}"
        )

    def _walk_to(self, path: str, selection: Selection) -> Look | None:
        """None for a folder that a listing walks."""
        names = path.split("/")
        for depth, name in enumerate(names, 1):
            if name in ("", ".", ".."):
                return Look("gone")
            inside, listing = "/".join(names[:depth]), Listing()
            tag = self._tag_above(path) if depth == len(names) else 0
            if self._add(listing, selection, name, inside, _Entry(self.describe(inside)), tag):
                continue
            if trouble := listing.unreadable.get(inside):
                return Look("unknown", reason=trouble)
            reason, signature = listing.skipped.get(inside, ""), (listing.files | listing.undecided).get(inside)
            if depth == len(names) and signature is not None:
                changed_at = int(signature.split()[1]) / 1e9 if signature else 0
                kind = "file" if listing.files else "undecided"
                return Look(kind, signature, "", changed_at, self._has_writer(path, changed_at))  # type: ignore[arg-type]
            if reason in _CLOSED or (reason and reason != VANISHED and os.path.lexists(self.describe(path))):
                return Look("skipped" if depth == len(names) and reason not in _CLOSED else "gone", reason=reason)
            with suppress(OSError):
                return Look("gone", changed_at=os.stat(os.path.dirname(self.describe(inside))).st_mtime)
            return Look("unknown")
        return None

    def _add(
        self, listing: Listing, selection: Selection, name: str, path: str, entry: "os.DirEntry[str] | _Entry", tag: int
    ) -> bool:
        """Returns True for a folder that is to be walked."""
        if reason := selection.reason_to_skip(name, path, self._roots):
            listing.skipped[path] = reason
            return False
        try:
            status = entry.stat()
        except OSError as error:
            is_gone, is_link = isinstance(error, FileNotFoundError), os.path.islink(entry)
            if (reason := self._reason_to_skip(error, path, selection)) and reason in _CLOSED:
                listing.skipped[path] = reason
            elif is_link and selection.takes(name, path, self._roots):
                if self.outputs is None and error.errno in _NO_TARGET:
                    listing.skipped[path] = BROKEN_LINK  # If it failed, a mirror would keep its target's content.
                else:
                    listing.files[path] = ""  # It fails visibly.
            elif not is_gone:
                listing.unreadable[path] = error.strerror or "it cannot be read"
            elif not is_link:
                listing.skipped[path] = VANISHED
            return False
        if stat.S_ISREG(status.st_mode):
            may_be_output = name.endswith(TEXT_SUFFIXES) or ("pictures" in path and self._is_picture(path))
            signature = self._signature(path, entry, status, tag, selection)
            if not (may_be_output and selection.converts and self._is_in_a_destination(path)):
                (listing.files if selection.takes(name, path, self._roots) else listing.undecided)[path] = signature
            elif name.endswith(".md"):
                listing.undecided[path] = signature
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

    def _is_picture(self, path: str) -> bool:
        above = os.path.dirname(os.path.dirname(file := self.describe(path)))
        return delivered.is_picture(file, has_claim_above=os.path.lexists(os.path.join(above, CLAIM_NAME)))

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


def _open_below(root: str, names: Sequence[str], handles: Handles) -> list[int]:
    if reason := next(filter(None, map(reason_to_skip, names)), None):
        raise _ForbiddenLinkError(0, reason)
    chain = [handles.open(root, DIRECTORY)]
    for folder in names[:-1]:
        chain.append(handles.open(folder, SUBDIRECTORY, chain[-1]))
    return [*chain, handles.open(names[-1], _READING, chain[-1])]


@lru_cache(1024)
def _tag_of(readers: Readers, above: int) -> int:
    return zlib.crc32(repr(readers).encode(), above)


def identity_of(folder: str) -> tuple[int, int] | None:
    """Changes when the folder is moved away, replaced, mounted or unmounted."""
    with suppress(OSError):
        status = os.stat(folder)
        return status.st_dev, status.st_ino
    return None

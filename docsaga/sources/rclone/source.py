"""A folder of a remote as a source."""

import posixpath
import secrets
import shutil
from dataclasses import replace
from pathlib import Path
from typing import IO, Literal

from docsaga.coordinator.mirrors.facts import DENIED, Look
from docsaga.events.values import CLAIM_NAME, OWNER_KEY, TEXT_SUFFIXES, Access
from docsaga.participants.errors import MissingError, PermanentError, RefusedError, WorkError
from docsaga.participants.intake.naming import document_name
from docsaga.participants.intake.staging import require_size
from docsaga.participants.stores.marks import MARK_KEY
from docsaga.sources import delivered
from docsaga.sources.candidates import SourceFile
from docsaga.sources.keys import folded
from docsaga.sources.rclone import exports
from docsaga.sources.rclone.address import Address
from docsaga.sources.rclone.remote import IS_A_FILE, IS_DENIED, Entry, Remote
from docsaga.sources.rclone.tree import Tree
from docsaga.sources.selection import DELIVERED, VANISHED, Listing, Selection, folders_of
from docsaga.sources.source import decide_by_copy, downloaded

_CHECK_SECONDS = 60
"""A person waits for a check. A pass waits as long as the server answers, since it may be throttling."""
_MAX_DOWNLOADS = 3
_LEFT_OUT = "the server has it, and leaves it out of its folder's listing"


class RcloneSource:
    def __init__(self, address: Address) -> None:
        self._remote = Remote(address)
        self.location = address.shown
        self.name = posixpath.basename(address.path) or address.name.removeprefix(":")
        self._start_afresh()
        self._destinations: tuple[str, ...] = ()
        """The folders that have a destination's mark or a mirror's, each with its slash."""
        self._has_found_gone = False

    def describe(self, path: str = "") -> str:
        return self.location + path

    def check(self) -> None:
        try:
            self._remote.connect(_CHECK_SECONDS)
            self._remote.list("", timeout_seconds=_CHECK_SECONDS)
        except WorkError as error:
            raise self._remote.outage(error.code, error.message) from None

    def as_file(self) -> SourceFile | None:
        """If the address is a file's. Raises `UnhealthyError` if that cannot be told."""
        try:
            self._remote.connect()
        except WorkError as error:
            if error.code != IS_A_FILE:
                raise self._remote.outage(error.code, error.message) from None
            folder, name = posixpath.split(self._remote.address.path)
            holder = RcloneSource(replace(self._remote.address, path=folder))
            holder._remote.connect()
            holder._tree.refresh(name)
            return SourceFile(holder, name)
        return None

    def list(self, selection: Selection, folder: str = "") -> Listing:
        self._start_afresh()
        listing, tree = Listing(), self._tree
        try:
            self._remote.connect()
            tree.walk(lambda each: self._reason_to_skip(each, selection))
        except WorkError as error:
            listing.unreadable[""] = self._remote.without_name(error.message).rstrip(".")
            return listing
        marks = (path for path in tree.files if path.endswith((MARK_KEY, OWNER_KEY)))
        self._destinations = tuple(path.removesuffix(posixpath.basename(path)) for path in marks)
        for path in sorted(tree.folders):
            if self._reason_above(path, selection):
                continue
            if reason := self._reason_to_skip(path, selection) or (VANISHED if path in tree.vanished else None):
                listing.skipped[path] = reason
            elif path in tree.denied:
                listing.skipped[path] = DENIED
            elif path in tree.unreadable:
                listing.unreadable[path] = tree.unreadable[path]
        kinds = {"file": listing.files, "undecided": listing.undecided}
        for path in sorted(tree.files):
            if not self._reason_above(path, selection):
                kind, reason = self._kind_of(path, selection)
                kinds.get(kind, listing.skipped)[path] = reason or self._signature(tree.files[path])
        return listing

    def look(self, path: str, selection: Selection) -> Look:
        """A file that was listed is as the listing says, until it is read. About any other, the remote is asked."""
        if reason := self._reason_above(path, selection):
            return Look("gone", reason=reason)
        reason = self._reason_to_skip(path, selection)
        if path not in self._tree.files and path not in self._tree.folders and not reason and path not in self._doubts:
            self.has(path)
        if path in self._tree.denied and not reason:
            # It has no signature, since a change of access would not change that.
            return Look("skipped" if path in self._tree.files or path in self._tree.folders else "gone", reason=DENIED)
        if entry := self._tree.files.get(path):
            kind, reason = self._kind_of(path, selection)
            if reason:
                return Look("skipped", reason=reason)
            # A file is written in place on many servers, and none says whether its writer has finished.
            return Look(kind, self._signature(entry), changed_at=entry.modified_at, has_writer=None)
        if reason and path in self._tree.folders:
            return Look("skipped", reason=reason)
        return Look("unknown", reason=doubt) if (doubt := self._doubts.get(path)) else Look("gone")

    def signature(self, path: str, selection: Selection) -> str:
        entry = self._tree.files.get(path)
        return self._signature(entry) if entry and path not in self._tree.denied else ""

    def has(self, path: str) -> bool:
        """True unless the remote says that there is no such file. Raises `UnhealthyError` in an outage."""
        tree = self._tree
        try:
            is_there, doubt = self._ask_for(path)
        except PermanentError as error:
            tree.require_root()
            # Some servers answer with an error for a path that leads through a file.
            has_file_above = any(each in tree.files and each not in tree.folders for each in folders_of(path))
            if error.code == IS_DENIED:
                tree.denied.add(path)
            is_there, doubt = False, "" if has_file_above or error.code == IS_DENIED else error.message.rstrip(".")
        self._doubts[path] = doubt
        self._has_found_gone |= not is_there
        return is_there or bool(doubt)

    def decide(self, path: str, selection: Selection) -> str | None:
        size = entry.size if (entry := self._tree.files.get(path)) else 0
        if not (path.endswith(".md") and self._is_in_a_destination(path)):
            return decide_by_copy(self, path, size, selection)
        with downloaded(self, path) as file:
            has_claim = posixpath.join(posixpath.dirname(path), CLAIM_NAME) in self._tree.files
            return DELIVERED if delivered.is_markdown(path, file, has_claim=has_claim) else None

    def copy(self, path: str, sink: IO[bytes], max_bytes: int, access: Access | None) -> None:
        """The file must be the same after the download as before it."""
        tree = self._tree  # A read may outlast a pass that an outage has ended, and must leave the next one's alone.
        try:
            listed = before = tree.files.get(path) or _listed_now(tree, path)
            for _ in range(_MAX_DOWNLOADS):
                if path in tree.duplicates:
                    raise _duplicate(path)
                require_size(document_name(path), before.size, max_bytes)
                try:
                    with self._remote.download(path) as file:
                        if (after := self._remote.stat(path)) and after.is_like(before):
                            return _pass_on(file, sink, max_bytes, is_export=before.size < 0)
                except PermanentError:
                    if _listed_now(tree, path) == listed:
                        raise
                    after = None
                listed = _listed_now(tree, path)
                before = after or listed
            raise PermanentError("rclone", "it keeps changing.")
        except PermanentError as error:
            tree.require_root()  # If the rest of the remote answers, this file harms only itself.
            if error.code == IS_DENIED:
                tree.denied.add(path)
            raise RefusedError("unreadable", f"{document_name(path)} cannot be read: {error.message}", False) from None

    def identity(self) -> None:
        """It is asked before any batch takes effect. Files that went with the root are not gone, so it then raises."""
        has_found_gone, self._has_found_gone = self._has_found_gone, False
        if has_found_gone:
            self._tree.require_root()

    def mounts(self) -> tuple[str, ...]:
        return ()

    def _start_afresh(self) -> None:
        self._tree = Tree(self._remote)
        self._listing_id = secrets.token_hex(8)
        """The signature of a file that has none of its own, so that each pass reads it once."""
        self._skipped_folders: dict[str, str | None] = {"": None}
        self._doubts: dict[str, str] = {}
        """By each path that has been asked for, why it cannot be called gone. Empty if it can."""

    def _ask_for(self, path: str) -> tuple[bool, str]:
        """Whether the file is there, or else why it may be."""
        if not self._remote.stat(path):
            return False, ""
        if self._tree.refresh(path):
            return True, ""
        return False, "" if self._remote.omits_links or self._has_other_spelling(path) else _LEFT_OUT

    def _has_other_spelling(self, path: str) -> bool:
        """A remote that ignores case still finds a file under the name that it was renamed from."""
        for place in reversed((path, *folders_of(path))):
            listed = {each.path for each in self._remote.list(posixpath.dirname(place))}
            if place not in listed:
                return folded(place) in map(folded, listed)
        return False

    def _signature(self, entry: Entry) -> str:
        return "" if entry.path in self._tree.duplicates else entry.signature or self._listing_id

    def _kind_of(self, path: str, selection: Selection) -> tuple[Literal["file", "undecided", "skipped"], str]:
        if reason := self._reason_to_skip(path, selection):
            return "skipped", reason
        if self._destinations and selection.converts and self._may_be_output(path):
            return ("undecided", "") if path.endswith(".md") else ("skipped", DELIVERED)
        return "file" if selection.takes(path.rpartition("/")[2], path, ()) else "undecided", ""

    def _reason_to_skip(self, path: str, selection: Selection) -> str | None:
        return selection.reason_to_skip(path.rpartition("/")[2], path, ())

    def _reason_above(self, path: str, selection: Selection) -> str | None:
        """Why a folder that it lies in is skipped."""
        if (folder := path.rpartition("/")[0]) not in self._skipped_folders:
            reason = self._reason_above(folder, selection) or self._reason_to_skip(folder, selection)
            self._skipped_folders[folder] = reason
        return self._skipped_folders[folder]

    def _may_be_output(self, path: str) -> bool:
        """A destination may be a mount of this remote, or the same bucket. Only its mark tells."""
        has_claim = posixpath.join(posixpath.dirname(posixpath.dirname(path)), CLAIM_NAME) in self._tree.files
        is_named_so = path.endswith(TEXT_SUFFIXES) or delivered.is_picture(path, has_claim_above=has_claim)
        return is_named_so and self._is_in_a_destination(path)

    def _is_in_a_destination(self, path: str) -> bool:
        return path.startswith(self._destinations)


def _listed_now(tree: Tree, path: str) -> Entry:
    if entry := tree.refresh(path):
        return entry
    raise MissingError("rclone", "it is gone.")


def _pass_on(file: Path, sink: IO[bytes], max_bytes: int, *, is_export: bool) -> None:
    with (exports.without_dates(file, max_bytes) if is_export else file).open("rb") as content:
        shutil.copyfileobj(content, sink)


def _duplicate(path: str) -> RefusedError:
    message = f"Several files in one folder are named {document_name(path)}, so none is read. Rename all but one."
    return RefusedError("unreadable", message, False)

"""A mirror's audience: those who can read its source's root. Its folders are closed to everyone else.

Who can read a bucket or a remote is not known, so a new mirror of one is closed to all but its owner.
"""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import json

from docsaga.errors import CheckFailedError, UsageError
from docsaga.events.values import Access
from docsaga.mirror.mirrors import Mirror
from docsaga.participants.convert.skipped_names import reason_to_skip
from docsaga.participants.intake.naming import as_text
from docsaga.participants.stores import marks
from docsaga.participants.stores.folder_handles import DIRECTORY, Handles, make_folder, sync_directory
from docsaga.participants.stores.folder_permissions import restrict
from docsaga.sources.folder import FolderSource
from docsaga.sources.permissions import Readers, access_of, readers_above, readers_of


class Audience:
    def __init__(self, mirror: Mirror, known: str | None, *, take_over: bool) -> None:
        """`known` is from the last pass. Raises `CheckFailedError` if the root has lost readers since."""
        self._prefix, self._take_over = mirror.prefix, take_over
        source = mirror.source
        self._root = os.path.realpath(source.root) if isinstance(source, FolderSource) else ""
        self._readers = source.root_readers() if isinstance(source, FolderSource) else None
        self.text = json.encode(self._readers).decode() if self._readers else known
        self.is_new_since(known)

    def is_new_since(self, known: str | None) -> bool:
        """Whether a folder that was closed for those readers must be closed again. Raises like the constructor."""
        has_narrowed = bool(known and self._readers and not self._readers.include(json.decode(known, type=Readers)))
        if has_narrowed and not self._take_over:
            raise CheckFailedError(
                f"Fewer people can read {as_text(self._root)} than before, so files that were restricted would now "
                "reach the mirror's readers. Nothing was added or removed. Open it again; or, if that is meant, run "
                "this again with --take-over, which closes the mirror's folders likewise."
            )
        return self._readers is not None and (known is None or has_narrowed)

    def is_empty(self, location: str) -> bool:
        """Whether the mirror's folder in a destination is missing, or holds nothing of anyone's."""
        with suppress(OSError):
            folder = self._folder(location)
            return folder is None or all(map(reason_to_skip, os.listdir(folder)))  # noqa: PTH208
        return True

    def require_closable(self, location: str) -> None:
        """For a destination that is new to the mirror. One that holds other files is not docsaga's to close."""
        if self._readers and not self.is_empty(location) and (folder := self._folder(location)):
            self._require_closed(folder)

    def close(self, location: str) -> None:
        """Only once, so whoever opens the folder afterwards has the last word."""
        if (folder := self._folder(location)) is None:
            return
        access = self._source_access(folder)
        with suppress(OSError), Handles() as handles:
            make_folder(folder)
            handle = handles.open(str(folder), DIRECTORY)
            if access.mode & 0o004 or restrict(handle, access.mode & os.fstat(handle).st_mode, access.group):
                sync_directory(handle)
                return
        if self._readers:
            self._require_closed(folder)

    def _folder(self, location: str) -> Path | None:
        folder = marks.folder_of(location)
        return Path(folder, self._prefix) if folder else None

    def _source_access(self, folder: Path) -> Access:
        if self._readers is None:
            return Access("", "", 0o700)
        return access_of(self._readers, (), None, readers_above(self._root, [str(folder)]))

    def _require_closed(self, folder: Path) -> None:
        assert self._readers is not None
        source, own = self._source_access(folder), readers_of(str(folder), folder.stat())
        if acl := own.share_acl:
            admits = self._readers.as_share_acl().admits
            is_open = not all(admits(each) for each in acl.audience if each.who != acl.owner)
        else:
            found = access_of(own, (), None, readers_above(str(folder), [self._root]))
            is_for_other_group = found.mode & 0o040 and (found.group != source.group or not source.mode & 0o040)
            is_open = bool(found.mode & 0o004 or is_for_other_group)
        if is_open and not source.mode & 0o004 and not self._take_over:
            remedy = "Narrow its ACL" if acl else "Close it with chmod, or give a new folder"
            raise UsageError(
                f"{as_text(str(folder))} is open to people who cannot read {as_text(self._root)}. {remedy}. "
                "If they may read the mirror, run this again with --take-over."
            )

"""What a remote has below its root. It is listed folder by folder, so one that fails hides only itself."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from docsaga.participants.errors import MissingError, PermanentError
from docsaga.sources.parallel import in_parallel
from docsaga.sources.rclone.remote import IS_DENIED, Entry, Remote
from docsaga.sources.selection import folders_of

_TWO_FOLDERS = "several folders have this name. Rename all but one, or merge them with `rclone dedupe`"


class Tree:
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self.files: dict[str, Entry] = {}
        self.duplicates: set[str] = set()
        """The paths that several files have."""
        self.folders: set[str] = set()
        self.unreadable: dict[str, str] = {}
        """Folders, each with the reason."""
        self.denied: set[str] = set()
        """Files and folders that the account may not read, though it can list the root."""
        self.vanished: set[str] = set()
        """Folders that went between their parent's listing and their own."""

    def walk(self, is_skipped: Callable[[str], object]) -> None:
        """Raises `WorkError` if the root cannot be listed, at the start or after another failure."""
        if self._remote.lists_recursively:
            self._add(self._remote.list("", recursively=True))
            # A path below two folders of one name does not say which is meant.
            for path in list(self.files) if self.unreadable else ():
                if not self.unreadable.keys().isdisjoint(folders_of(path)):
                    del self.files[path]
            return
        waiting = deque(each for each in self._add(self._remote.list("")) if not is_skipped(each))
        for folder, listing in in_parallel(self._remote.list, waiting):
            try:
                waiting.extend(each for each in self._add(listing.result()) if not is_skipped(each))
            except PermanentError as error:
                self.require_root()  # In an outage, each of the other folders would take its time to fail.
                if error.code == IS_DENIED:
                    self.denied.add(folder)
                    continue
                self.unreadable[folder] = error.message.rstrip(".")
                with suppress(PermanentError):
                    if isinstance(error, MissingError) and not self._find(folder, is_dir=True):
                        self.vanished.add(folder)
                        del self.unreadable[folder]

    def require_root(self) -> None:
        """Raises `UnhealthyError` unless the root is there now. One that has become empty may be unmounted."""
        try:
            reason = "" if self._remote.list("") else "it has become empty."
        except PermanentError as error:
            reason = error.message
        if reason:
            raise self._remote.outage("rclone", reason)

    def refresh(self, path: str) -> Entry | None:
        """Lists the folders on the way to one file again. Only listings tell of links, spellings and duplicates."""
        found = self._find(path, is_dir=False)
        (self.duplicates.add if len(found) > 1 else self.duplicates.discard)(path)
        if found:
            self.files[path] = found[0]
        else:
            self.files.pop(path, None)
        return self.files.get(path)

    def _find(self, path: str, *, is_dir: bool) -> list[Entry]:
        found: list[Entry] = []
        for place in reversed((path, *folders_of(path))):
            entries = self._remote.list(place.rpartition("/")[0])
            found = [each for each in entries if each.path == place and each.is_dir == (is_dir or place != path)]
            if not found:
                break
        return found

    def _add(self, entries: Iterable[Entry]) -> list[str]:
        """Gives the folders among them that can be walked."""
        folders = []
        for entry in entries:
            if not entry.is_dir:
                if self.files.setdefault(entry.path, entry) != entry:
                    self.duplicates.add(entry.path)
            elif entry.path not in self.folders:
                self.folders.add(entry.path)
                folders.append(entry.path)
            elif entry.id:  # Without ids, it is one folder that a bucket has named twice.
                self.unreadable[entry.path] = _TWO_FOLDERS
        return [each for each in folders if each not in self.unreadable]

"""A prefix of a configured store as a source."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import IO

from docsaga.participants.errors import PermanentError, WorkError
from docsaga.participants.intake.naming import document_name
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.settings import key_prefix
from docsaga.sources.errors import unreadable
from docsaga.sources.selection import OWN, Listing, Selection


class StoreSource:
    def __init__(self, store_name: str, store: Store, prefix: str) -> None:
        self._store_name, self._store, self._prefix = store_name, store, key_prefix(prefix)
        self.location = store.location + self._prefix
        self.name = PurePosixPath(prefix).name or store_name

    def describe(self, path: str = "") -> str:
        return f"{self._store_name}:{self._prefix}{path}"

    def list(self, selection: Selection) -> Listing:
        listing = Listing()
        own = tuple(
            each.removeprefix(self.location)
            for each in selection.own
            if each.startswith(self.location) and each != self.location
        )
        try:
            for entry in self._store.list(self._prefix):
                path = entry.key.removeprefix(self._prefix)
                names = path.split("/")
                reasons = (
                    selection.reason_to_skip(name, "/".join(names[:depth]), ()) for depth, name in enumerate(names, 1)
                )
                if folder := next((each for each in own if path.startswith(each)), None):
                    listing.skipped[folder.rstrip("/")] = OWN
                elif reason := next(filter(None, reasons), None):
                    listing.skipped[path] = reason
                else:
                    files = listing.files if selection.takes(names[-1], path, ()) else listing.undecided
                    files[path] = f"{entry.size} {entry.etag or entry.modified_at}"
        except WorkError as error:
            # A listing comes in no certain order, so any file may have been on the page that failed.
            listing.unreadable[""] = error.message.rstrip(".")
        return listing

    def decide(self, path: str, selection: Selection) -> str | None:
        """By its name alone, since looking into an object would mean downloading it."""
        suffix = PurePosixPath(path).suffix.lower()
        return f"a {suffix} file" if suffix else "a file with no extension"

    def copy(self, path: str, sink: IO[bytes], max_bytes: int) -> None:
        """The sink enforces the size limit."""
        try:
            self._store.get(self._prefix + path, sink)
        except PermanentError as error:
            raise unreadable(document_name(path), error.message.rstrip(".")) from None

    def mounts(self) -> Iterator[str]:
        return iter(())

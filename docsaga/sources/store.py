"""A prefix of a configured store as a source."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile
from typing import IO, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, stop_after_delay, wait_random_exponential

from docsaga.coordinator.mirrors.facts import Look
from docsaga.events.values import Access
from docsaga.participants.convert.skipped_names import OWN
from docsaga.participants.errors import FULL, MissingError, PermanentError, RefusedError, WorkError
from docsaga.participants.intake.naming import document_name
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.settings import key_prefix
from docsaga.sources.selection import Listing, Selection
from docsaga.sources.source import unreadable

_T = TypeVar("_T")
_MAX_ATTEMPTS = 5
_MAX_RETRY_SECONDS = 30
_MAX_LOOKED_INTO_BYTES = 2**29
"""A larger object without a document's name is a film or a backup."""


class StoreSource:
    def __init__(self, store_name: str, store: Store, prefix: str) -> None:
        self._store_name, self._store, self._prefix = store_name, store, key_prefix(prefix)
        self.location = store.location + self._prefix
        self.name = PurePosixPath(prefix).name or store_name
        self._signatures: dict[str, str] = {}
        """By path, from the last listing. Only a listing gives ETags that compare with those of the next."""

    def describe(self, path: str = "") -> str:
        return f"{self._store_name}:{self._prefix}{path}"

    def check(self) -> None:
        next(self._store.list(self._prefix), None)

    def list(self, selection: Selection, folder: str = "") -> Listing:
        listing = Listing()
        try:
            self._signatures = _with_retries(self._listed)
        except WorkError as error:
            # A listing comes in no certain order, so any file may have been on the page that failed.
            listing.unreadable[""] = error.message.rstrip(".")
            return listing
        kinds = {"file": listing.files, "undecided": listing.undecided}
        for path, signature in self._signatures.items():
            look = self.look(path, selection)
            if look.kind != "gone":
                kinds.get(look.kind, listing.skipped)[path] = look.reason or signature
        return listing

    def look(self, path: str, selection: Selection) -> Look:
        location, names = self.location + path, path.split("/")
        is_own = any(location.startswith(each) for each in selection.own if len(each) > len(self.location))
        if is_own or path not in self._signatures:
            return Look("gone", reason=OWN if is_own else "")
        reasons = (selection.reason_to_skip(name, "/".join(names[:depth]), ()) for depth, name in enumerate(names, 1))
        if reason := next(filter(None, reasons), None):
            return Look("skipped", reason=reason)
        return Look("file" if selection.takes(names[-1], path, ()) else "undecided", self._signatures[path])

    def signature(self, path: str, selection: Selection) -> str:
        return self._signatures.get(path, "")

    def has(self, path: str) -> bool:
        try:
            is_there = _with_retries(lambda: self._store.head(self._prefix + path).exists)
        except PermanentError:
            return path in self._signatures
        if is_there:
            self._signatures.setdefault(path, "")
        return is_there

    def decide(self, path: str, selection: Selection) -> str | None:
        """Looking into an object means downloading it, so that is done only for one that a pattern includes."""
        suffix = PurePosixPath(path).suffix.lower()
        size = int(self._signatures.get(path, "").partition(" ")[0] or 0)
        if selection.is_included(path, ()) and size <= _MAX_LOOKED_INTO_BYTES:
            with NamedTemporaryFile("ab", suffix=suffix if suffix[1:].isalnum() else "") as file:
                try:
                    self.copy(path, file, _MAX_LOOKED_INTO_BYTES, None)
                except RefusedError as error:
                    raise OSError(0, error.message) from None
                file.flush()
                return selection.why_unwanted(Path(file.name), is_included=True)
        return f"a {suffix} file" if suffix else "a file with no extension"

    def copy(self, path: str, sink: IO[bytes], max_bytes: int, access: Access | None) -> None:
        """The sink enforces the size limit."""

        def attempt() -> None:
            sink.truncate(0)
            self._store.get(self._prefix + path, sink)

        try:
            _with_retries(attempt)
        except WorkError as error:
            if error.kind == "refused" or error.code == FULL:
                raise
            if error.kind == "transient":
                self.check()  # If the rest of the store answers, this file harms only itself.
            elif isinstance(error, MissingError):
                self._signatures.pop(path, None)
            raise unreadable(document_name(path), error.message.rstrip(".")) from None

    def identity(self) -> None:
        return None

    def mounts(self) -> tuple[str, ...]:
        return ()

    def _listed(self) -> dict[str, str]:
        entries = self._store.list(self._prefix)
        return {each.key.removeprefix(self._prefix): f"{each.size} {each.etag or each.modified_at}" for each in entries}


def _with_retries(call: Callable[[], _T]) -> _T:
    return Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, WorkError) and error.kind == "transient"),
        wait=wait_random_exponential(0.2, max=2),
        stop=stop_after_attempt(_MAX_ATTEMPTS) | stop_after_delay(_MAX_RETRY_SECONDS),
        reraise=True,
    )(call)

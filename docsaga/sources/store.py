"""A prefix of a configured store as a source."""

import io
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, TypeVar, cast

from docsaga.coordinator.mirrors.facts import Look
from docsaga.events.values import Access
from docsaga.participants.convert.skipped_names import OWN
from docsaga.participants.errors import FULL, MissingError, PermanentError, RefusedError, WorkError
from docsaga.participants.intake.naming import document_name
from docsaga.participants.intake.staging import require_size
from docsaga.participants.stores.downloads import UNDECODABLE
from docsaga.participants.stores.interface import Entry, ServiceStore, is_valid_key
from docsaga.participants.stores.settings import key_prefix
from docsaga.participants.stores.silence import SILENT
from docsaga.sources.selection import Listing, Selection
from docsaga.sources.source import decide_by_copy, unreadable

_T = TypeVar("_T")
_MAX_ATTEMPTS = 5
_MAX_RETRY_SECONDS = 30
_REPLACED = " replaced"
"""Ends the signature of an object that a read has found changed since the listing, so that no listing matches it."""
_TIME = re.compile(r"-?\d+\.\d+")
"""What a signature has in place of the ETag, if the listing gave none."""


class StoreSource:
    """Several threads may read from it at once."""

    def __init__(self, store_name: str, store: ServiceStore, prefix: str) -> None:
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
            signatures = _with_retries(self._listed)
        except WorkError as error:
            # A listing comes in no certain order, so any file may have been on the page that failed.
            listing.unreadable[""] = error.message.rstrip(".")
            return listing
        kinds = {"file": listing.files, "undecided": listing.undecided}
        self._signatures = dict(signatures)  # A copy, since a read in another thread may change it.
        for path, signature in signatures.items():
            look = self.look(path, selection)
            if look.kind != "gone":
                kinds.get(look.kind, listing.skipped)[path] = look.reason or signature
        return listing

    def look(self, path: str, selection: Selection) -> Look:
        location, names = self.location + path, path.split("/")
        is_own = any(location.startswith(each) for each in selection.own if len(each) > len(self.location))
        if is_own or (signature := self._signatures.get(path)) is None:
            return Look("gone", reason=OWN if is_own else "")
        reasons = (selection.reason_to_skip(name, "/".join(names[:depth]), ()) for depth, name in enumerate(names, 1))
        if reason := next(filter(None, reasons), None):
            return Look("skipped", reason=reason)
        return Look("file" if selection.takes(names[-1], path, ()) else "undecided", signature)

    def signature(self, path: str, selection: Selection) -> str:
        return self._signatures.get(path, "")

    def has(self, path: str) -> bool:
        key = self._prefix + path
        try:
            is_there = _with_retries(
                lambda: self._store.head(key).exists if is_valid_key(key) else bool(self._find(key))
            )
        except PermanentError:
            return path in self._signatures
        if is_there:
            self._signatures.setdefault(path, "")
        return is_there

    def decide(self, path: str, selection: Selection) -> str | None:
        return decide_by_copy(self, path, self.size(path), selection)

    def size(self, path: str) -> int:
        """As it was listed, or 0."""
        return int(self._signatures.get(path, "").partition(" ")[0] or 0)

    def copy(self, path: str, sink: IO[bytes], max_bytes: int, access: Access | None) -> None:
        """The limit is on the content as it is inflated, if the object is stored with a `Content-Encoding`."""

        def attempt() -> None:
            sink.truncate(0)
            entry = self._entry(path)
            if not self._store.get_listed(entry, cast(IO[bytes], _LimitedSink(sink, document_name(path), max_bytes))):
                # If the listed content came back, the next listing would vouch for what has just been read.
                self._signatures[path] = _signature(entry) + _REPLACED

        try:
            _with_retries(attempt)
        except WorkError as error:
            if error.kind == "refused" or error.code == FULL:
                raise
            if error.code == UNDECODABLE:
                raise RefusedError("unreadable", error.message, acted=False) from None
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
        # The empty path stands for the whole source, and a blob of that name only marks the folder.
        return {path: _signature(each) for each in entries if (path := each.key.removeprefix(self._prefix))}

    def _entry(self, path: str) -> Entry:
        key, signature = self._prefix + path, self._signatures.get(path, "")
        size, _, etag = signature.removesuffix(_REPLACED).partition(" ")
        if signature or is_valid_key(key):
            return Entry(key, int(size or 0), 0, "" if _TIME.fullmatch(etag) else etag)
        # Such a key is asked for only if the store has listed it, since a server may resolve it to another.
        if entry := self._find(key):
            return entry
        raise MissingError("missing", f"{key} is not in {self._store_name}.", acted=False)

    def _find(self, key: str) -> Entry | None:
        return next((each for each in self._store.list(key) if each.key == key), None)


class _LimitedSink(io.RawIOBase):
    def __init__(self, sink: IO[bytes], name: str, max_bytes: int) -> None:
        self._sink, self._name, self._max_bytes, self._size = sink, name, max_bytes, 0

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._size += len(data)
        require_size(self._name, self._size, self._max_bytes)
        return self._sink.write(data)


def _signature(entry: Entry) -> str:
    return f"{entry.size} {entry.etag or entry.modified_at}"


def _is_worth_retrying(error: BaseException) -> bool:
    """A silent service has had its whole timeout already."""
    return isinstance(error, WorkError) and error.kind == "transient" and error.code != SILENT


def _with_retries(call: Callable[[], _T]) -> _T:
    from tenacity import Retrying, retry_if_exception, stop_after_attempt, stop_after_delay, wait_random_exponential

    return Retrying(
        retry=retry_if_exception(_is_worth_retrying),
        wait=wait_random_exponential(0.2, max=2),
        stop=stop_after_attempt(_MAX_ATTEMPTS) | stop_after_delay(_MAX_RETRY_SECONDS),
        reraise=True,
    )(call)

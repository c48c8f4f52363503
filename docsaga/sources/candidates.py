"""Files that are about to be submitted: their ids, digests and copies."""

import hashlib
import io
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple, TypeVar, cast

from docsaga.events.summary import Summary, moment
from docsaga.events.values import Access, Problem
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.naming import as_text, document_id, document_name
from docsaga.participants.intake.staging import Snapshot, require_size
from docsaga.participants.stores.digests import HashingSink, measure
from docsaga.sources.folder import FolderSource
from docsaga.sources.source import Source
from docsaga.sources.store import StoreSource

REJECTION_CODES = ("too_large", "unreadable")
_T = TypeVar("_T")
_SMALL_OBJECT_BYTES = 2**20
_SMALL_OBJECTS_AT_A_TIME = 32
"""Reading one is nearly all waiting for the answer, and a bucket takes thousands of requests a second."""


class Outcome(NamedTuple):
    summary: Summary
    unchanged: bool = False


class SourceFile(NamedTuple):
    source: Source
    path: str
    access: Access | None = None
    """As a look has found it."""

    def __str__(self) -> str:
        return self.source.describe(self.path)


@dataclass(slots=True)
class Candidate:
    """One name and content, at one or more paths."""

    id: str
    name: str
    sha256: str
    paths: list[str]
    content: SourceFile | bytes | Callable[[], Snapshot] | None = None
    """Where to read it. A JSON input, which may be one line of its file, is held here. A call gives a kept copy."""
    rejection: Problem | None = None
    """Why it cannot be stored. Its id then comes from its path."""
    rounds: int = 0
    """How often this command has submitted it."""
    access: Access | None = None

    @property
    def sources(self) -> list[str]:
        return [as_text(path) for path in self.paths]

    def join(self, other: "Candidate") -> None:
        """The same content at further paths. It is no secret to anyone who can read one of them."""
        self.paths += other.paths
        self.access = max(self.access, other.access, key=lambda each: each.mode & 0o044 if each else 0o044)

    def failed(self, code: str, message: str) -> Summary:
        """A summary for a file that did not reach the log. Its version is 0, as it has no events."""
        return Summary(
            self.id, self.name, self.sources, "failed", 0, moment(time.time()), Problem(code, message), [], []
        )


class _LimitedHashingSink(HashingSink):
    def __init__(self, name: str, max_bytes: int) -> None:
        super().__init__()
        self._name, self._max_bytes, self._size = name, max_bytes, 0

    def truncate(self, size: int | None = 0) -> int:
        self.sha256, self._size = hashlib.sha256(), 0
        return 0

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._size += len(data)
        require_size(self._name, self._size, self._max_bytes)
        return super().write(data)


def unread(path: str, pipeline: str, error: WorkError | None = None) -> Candidate:
    name, rejection = document_name(path), Problem(error.code, error.message) if error else None
    return Candidate(document_id(name, as_text(path), pipeline), name, "", [path], rejection=rejection)


def identify(file: SourceFile, pipeline: str, max_bytes: int) -> Candidate:
    """Raises `RefusedError` for a file that cannot be read, or is past the limit."""
    name = document_name(file.path)
    digest = _LimitedHashingSink(name, max_bytes)
    file.source.copy(file.path, cast(IO[bytes], digest), max_bytes, file.access)
    sha256 = digest.sha256.hexdigest()
    return Candidate(document_id(name, sha256, pipeline), name, sha256, [str(file)], file, access=file.access)


def of_content(name: str, content: bytes, source: str, pipeline: str) -> Candidate:
    sha256 = hashlib.sha256(content).hexdigest()
    return Candidate(document_id(name, sha256, pipeline), name, sha256, [source], content)


def of_copy(file: SourceFile, copy: IO[bytes], pipeline: str) -> Candidate:
    name, sha256 = document_name(file.path), measure(copy)[0]
    return Candidate(document_id(name, sha256, pipeline), name, sha256, [str(file)], file)


@contextmanager
def snapshot(content: SourceFile | bytes | Callable[[], Snapshot] | None, max_bytes: int) -> Iterator[IO[bytes]]:
    if content is None or isinstance(content, bytes):
        yield io.BytesIO(content or b"")
    else:
        with copy_of(content, max_bytes) if isinstance(content, SourceFile) else content() as copy:
            yield copy.file


def copy_of(file: SourceFile, max_bytes: int) -> Snapshot:
    """The caller closes it."""
    copy = Snapshot(document_name(file.path), max_bytes)
    file.source.copy(file.path, cast(IO[bytes], copy), max_bytes, file.access)
    copy.file.seek(0)
    return copy


def read_ahead(read: Callable[[SourceFile], _T], files: Sequence[SourceFile]) -> Iterator[Callable[[], _T]]:
    """For each file in turn, a call that gives what `read` makes of it. Remote files are read several at a time."""
    from docsaga.sources.parallel import AT_A_TIME, in_parallel

    def at_a_time(file: SourceFile) -> int:
        is_small = isinstance(file.source, StoreSource) and file.source.size(file.path) <= _SMALL_OBJECT_BYTES
        return _SMALL_OBJECTS_AT_A_TIME if is_small else AT_A_TIME

    remote = deque(each for each in files if not isinstance(each.source, FolderSource))
    started = in_parallel(read, remote, at_a_time)
    for file in files:
        yield partial(read, file) if isinstance(file.source, FolderSource) else next(started)[1].result

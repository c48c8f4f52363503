"""Files on their way to becoming documents."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import IO, NamedTuple, cast

from docsaga.events.summary import Summary, moment
from docsaga.events.values import Problem
from docsaga.participants.errors import RefusedError, WorkError
from docsaga.participants.intake.naming import as_text, document_id, document_name
from docsaga.participants.intake.staging import Snapshot, require_size

REJECTION_CODES = ("too_large", "unreadable")


class Outcome(NamedTuple):
    summary: Summary
    unchanged: bool = False


@dataclass(slots=True)
class Candidate:
    """One name and content, at one or more paths."""

    id: str
    name: str
    sha256: str
    paths: list[str]
    content: bytes | None = None
    """Of a JSON input, which may be one line of its file."""
    rejection: Problem | None = None
    """Why it cannot be stored. Its id then comes from its path."""
    rounds: int = 0
    """How often this command has submitted it."""

    @property
    def sources(self) -> list[str]:
        return [as_text(path) for path in self.paths]

    def failed(self, code: str, message: str) -> Summary:
        """For a document that no saga speaks for. Its version is 0, as it has no events."""
        return Summary(
            self.id, self.name, self.sources, "failed", 0, moment(time.time()), Problem(code, message), [], []
        )


def unread(path: str, pipeline: str, error: WorkError | None = None) -> Candidate:
    name, rejection = document_name(path), Problem(error.code, error.message) if error else None
    return Candidate(document_id(name, as_text(path), pipeline), name, "", [path], rejection=rejection)


def identify(path: str, pipeline: str, most_bytes: int) -> Candidate:
    """Raises `RefusedError` for a file that cannot be read, or is past the limit."""
    name = document_name(path)
    digest = hashlib.sha256()
    with _opened(path, name, most_bytes) as file:
        # A larger buffer would be mapped and unmapped for every file.
        while chunk := file.read(2**16):
            digest.update(chunk)
    sha256 = digest.hexdigest()
    return Candidate(document_id(name, sha256, pipeline), name, sha256, [path])


def of_content(name: str, content: bytes, source: str, pipeline: str) -> Candidate:
    sha256 = hashlib.sha256(content).hexdigest()
    return Candidate(document_id(name, sha256, pipeline), name, sha256, [source], content)


@contextmanager
def snapshot(candidate: Candidate, most_bytes: int) -> Iterator[IO[bytes]]:
    if candidate.content is not None:
        yield BytesIO(candidate.content)
        return
    with Snapshot(candidate.name, most_bytes) as copy:
        with _opened(candidate.paths[0], candidate.name, most_bytes) as file:
            shutil.copyfileobj(file, cast(IO[bytes], copy), 2**20)
        copy.file.seek(0)
        yield copy.file


def unreadable(name: str, reason: str | None) -> RefusedError:
    return RefusedError("unreadable", f"{name} cannot be read: {reason}. Check the path and its permissions.", False)


@contextmanager
def _opened(path: str, name: str, most_bytes: int) -> Iterator[IO[bytes]]:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (this runs for every file of a large walk)
            require_size(name, os.fstat(file.fileno()).st_size, most_bytes)
            yield file
    except OSError as error:
        raise unreadable(name, error.strerror) from None

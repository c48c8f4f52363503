"""Rows of the log's tables. Each has its table's columns, in their order."""

import re
import unicodedata
from typing import Literal, NamedTuple

from msgspec import json

from docsaga.events.history import Event
from docsaga.events.summary import State

_decode_waits = json.Decoder(dict[str, float | None]).decode
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f]")
"""Those of Latin, Greek and Cyrillic, and the points of Hebrew and Arabic. Elsewhere, a mark makes another letter."""
_PLAIN_LETTERS = str.maketrans("\u00f8\u0142\u0111\u0127\u0131", "oldhi")
"""For those with a stroke or without their dot, which Unicode does not take apart."""


class Recorded(NamedTuple):
    saga_id: str
    version: int
    event: Event


EventRow = tuple[str, int, str, int, float, str]
"""A plain tuple, which is several times quicker to make than a named one."""


class SagaRow(NamedTuple):
    id: str
    version: int
    state: State | None
    """None for a stream that holds no document: only refused requests, or a parked message."""
    code: str | None
    name: str
    pipeline: str
    submission: str | None
    """None once the working copy is discarded."""
    busy: bool
    created_at: float
    updated_at: float
    wake_at: float | None
    timeout_at: float | None
    waits: str
    """JSON: by queue, when the oldest unanswered command was sent; null if all wait to be tried again."""
    done: int
    total: int
    fingerprint: str | None
    """Of the steps that made the committed revision, if they have versions, and of what its conversion depends on."""
    folded_name: str
    """For searches, because the two databases disagree on letters outside ASCII."""
    notifying: bool
    """A webhook has yet to take one of its outcomes. That does not make it `busy`."""
    source: str | None
    """The key of the source that it is mirrored from. Only its summary's is indexed, since that seldom changes."""

    def sent_times(self) -> dict[str, float | None]:
        return _decode_waits(self.waits)

    def is_idle(self, now: float) -> bool:
        """Nothing will change it until someone asks. A wait that is past its deadline has yet to be ended."""
        return not self.busy and not (self.state == "waiting" and self.wake_at is not None and self.wake_at <= now)


class SummaryRow(NamedTuple):
    id: str
    data: str
    source: str | None
    sha256: str | None
    """These two are set for a mirrored document."""
    owner: str | None = None


class CheckpointRow(NamedTuple):
    id: str
    version: int
    schema_version: int
    data: str


class SourceRow(NamedTuple):
    key: str
    """Goes into its documents' ids, and never changes."""
    name: str
    location: str
    mounts: str
    """JSON: the mount point that it is on, and those inside it."""
    last_pass: str | None = None
    """JSON."""
    succeeded_at: float | None = None
    wanted_at: float | None = None
    """When someone last asked for a pass."""
    destinations: str | None = None
    """JSON: by location, the prefix that its last pass delivered under."""
    listed_at: float = 0
    """When the latest listing began of which every path has been looked at."""
    audience: str | None = None
    """JSON: who could read its root at the last pass."""
    dismissed_at: float | None = None
    dismissed_by: str | None = None
    """A source that someone has dismissed is left out of overviews until its next pass."""


class AllowedHoldRow(NamedTuple):
    """A person's leave for the removals that were held back at one moment."""

    source: str
    held_at: float
    actor: str
    at: float


class RefusedSourceRow(NamedTuple):
    """Why a server could not begin a pass of a `[sync.NAME]`, which may not have earned a row in `sources`."""

    name: str
    location: str
    message: str
    at: float


FileStatus = Literal[
    "new", "submitted", "mirrored", "missing", "edited", "failed", "unfinished", "unreadable", "unlisted", "skipped",
    "gone", "held", "allowed", "removed", "foreign",
]  # fmt: skip
"""What the last look at a path found.

new                        it has no row yet
submitted, mirrored        work on it is under way; or the state of its document says the rest
missing, edited            its output is not as it was delivered
failed                     it could not be submitted
unfinished, unreadable     the file is still being written; or a folder above it cannot be read
unlisted, skipped          a folder that cannot be read; or a file or a folder that is not to be mirrored
gone, held, allowed        its removal awaits a verdict, is held back, or may go ahead
removed                    it is kept while the limit on removals still counts it
foreign                    not a path of the source, but someone else's Markdown in a destination
"""
LEAVING: tuple[FileStatus, ...] = ("gone", "held", "allowed")

Pending = Literal["", "added", "updated", "restored", "adopted", "removed"]


class FileRow(NamedTuple):
    """One path of a mirrored source."""

    id: str
    """Its document's."""
    source: str
    path: str
    signature: str = ""
    content: str = ""
    """The SHA-256 that the file had with that signature."""
    status: FileStatus = "new"
    reason: str = ""
    pending: Pending = ""
    """The change whose outcome has yet to be reported."""
    outputs: str = ""
    """JSON: for each destination, the signatures that its files had when they were found whole."""
    version: int = 0
    """Its document's, at the last look."""
    added_at: float = 0
    changed_at: float = 0
    """When it got this content."""
    seen_at: float = 0
    gone_at: float = 0
    """For a file that is gone: when it was last known to be there, and when it was first missed."""
    counted_at: float = 0
    """When the limit on removals counted it. Those that were held back at one moment are one hold."""
    returned_at: float = 0
    """When it last came back from a hold."""
    is_closed: bool = False
    """Its output in folders was closed ahead of its withdrawal, or of a revision with its new access."""
    absence: str = ""
    """For a file that is leaving: why it no longer belongs in the mirror. Empty if it is gone."""
    allowed_by: str = ""
    """Who allowed its removal after a hold."""


class WorkerRow(NamedTuple):
    instance: str
    worker: str
    heard_at: float
    concurrency: int
    busy: int
    unwell: str | None


class HeartbeatRow(NamedTuple):
    command_id: str
    saga_id: str
    heard_at: float
    working_seconds: float | None
    done: float | None
    total: float | None


class PlaceRow(NamedTuple):
    location: str
    mark: str
    mount: str
    """For a folder, the mount point of the file system that it is on."""


def column_text(text: str) -> str:
    """PostgreSQL refuses NUL, and one such value would fail its whole batch."""
    return text.replace("\0", "\ufffd")


def fold_for_search(text: str) -> str:
    """Equal for texts that differ only in case, in accents or in how Unicode spells them."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed).translate(_PLAIN_LETTERS))

"""What a worker tells the coordinator."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import force_setattr

from docsaga.events.values import Notice, Output, Progress, Value

FailureKind = Literal["transient", "permanent", "refused"]

PRESENCE_SECONDS = 5
"""How often a worker says that it is there."""

UNNAMED_CONSUMERS = "queue:"
"""Starts the instance of a presence that a coordinator made up, for consumers that may send none of their own."""

NO_MIRROR = "no_mirror"
"""The failure code of a write to a mirror's folder that was removed. The next pass makes that again."""

WORKING_COPY_LOST = "working_copy_lost"
"""The failure code after which the next run makes the working copies again."""

BYTES_KEPT = "bytes_kept"
"""The code of an undo's warning that a service still has what was removed."""
RECORD_REMOVED = "removed"
"""The field of the record worker's output that says that nothing of the document is left there."""
SUPERSEDED = "superseded"
"""The failure code of a write whose key has a higher fencing token."""
_MAX_WORK_SECONDS = 10**9
_MAX_COUNT = 2**53
_LATEST_TIME = 10**11


def _clamped(number: float, most: float) -> float:
    """A wild number in a sign of life is not refused, because that would fail the work. NaN becomes 0."""
    return float(min(number, most)) if number > 0 else 0.0


class Succeeded(Value, frozen=True, tag="succeeded"):
    command_id: str
    output: Annotated[Output, Meta(description="Kept in the log: references and counts, not content")] = {}
    warnings: tuple[Notice, ...] = ()


class Failed(Value, frozen=True, tag="failed"):
    command_id: str
    code: str
    message: str
    kind: Annotated[
        FailureKind,
        Meta(description="transient is tried again; permanent ends the run; refused also blames the file itself"),
    ] = "transient"
    acted: Annotated[bool, Meta(description="False only on a first delivery that certainly had no effect")] = True


class Deferred(Value, frozen=True, tag="deferred"):
    """Hands a command back, using no attempt: the worker is stopping, or what it depends on is unhealthy."""

    command_id: str
    reason: str
    acted: bool = True


class Waiting(Value, frozen=True, tag="waiting"):
    """Ends the work on a command, and leaves its task waiting for a signal."""

    command_id: str
    message: Annotated[str, Meta(description="Tells people what is awaited. Kept in the log")] = ""
    warnings: tuple[Notice, ...] = ()

    @property
    def acted(self) -> bool:
        return True


class Heartbeat(Value, frozen=True, tag="heartbeat"):
    """Says that a worker still holds a command, so that it is not taken for lost."""

    command_id: str
    working_seconds: Annotated[float | None, Meta(description="Since work began; null while it waits its turn")] = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.working_seconds is not None:
            force_setattr(self, "working_seconds", _clamped(self.working_seconds, _MAX_WORK_SECONDS))
        if self.progress:
            done, total = (_clamped(each, _MAX_COUNT) for each in (self.progress.done, self.progress.total))
            force_setattr(self, "progress", Progress(done, total))


class Presence(Value, frozen=True, tag="presence"):
    """Says that a worker is there, and whether it is taking commands."""

    worker: str
    instance: str
    at: float
    concurrency: int
    """Zero when it has left."""
    busy: int
    unwell: str | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "at", _clamped(self.at, _LATEST_TIME))


class Park(Value, frozen=True, tag="park"):
    """Asks the coordinator to note a message that could not be used."""

    fingerprint: str
    """The same for each delivery of the message, so that it is noted once."""
    queue: str
    code: str
    message: str
    kept_at: str
    message_id: str | None = None


Reply = Succeeded | Failed | Deferred | Waiting
FromWorker = Reply | Heartbeat
"""What a worker says about a command."""

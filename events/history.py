"""The events of a saga. They are stored for ever: a change of meaning needs a new `SCHEMA_VERSION`."""

from typing import Literal

from docsaga.events.commands import Action
from docsaga.events.plans import Plan
from docsaga.events.requests import RequestKind
from docsaga.events.summary import RestState
from docsaga.events.values import Document, Notice, Output, Problem, ReplyAddress, Value

SCHEMA_VERSION = 1

Goal = Literal["failed", "cancelled", "deleted"]


class BaseEvent(Value, frozen=True, tag=True):
    at: float


class Requested(BaseEvent, frozen=True):
    """Kept even when the request changes nothing, so that its redelivery cannot act on a later state."""

    request: RequestKind
    request_id: str
    refusal: Problem | None = None


class OutcomeAwaited(BaseEvent, frozen=True):
    reply_to: ReplyAddress
    of_queued_run: bool = False


class OutcomeAnnounced(BaseEvent, frozen=True):
    pass


class DocumentAccepted(BaseEvent, frozen=True):
    """The first copy of the document, or one that replaces a copy that is gone."""

    document: Document


class SourceNoted(BaseEvent, frozen=True):
    path: str


class CopyDiscarded(BaseEvent, frozen=True):
    """A submission's folder in the working store is to be erased."""

    submission: str


class RunQueued(BaseEvent, frozen=True):
    """A run that starts when the present one is over. It replaces any that was queued before."""

    plan: Plan
    document: Document | None = None
    missing: tuple[str, ...] = ()
    traceparent: str | None = None
    found: tuple[str, ...] = ()


class QueuedRunDropped(BaseEvent, frozen=True):
    pass


class RunStarted(BaseEvent, frozen=True):
    run: int
    plan: Plan
    prefixes: dict[str, str] = {}
    """By slug, the key prefix in each destination that this run delivers to."""
    kept: dict[str, int] = {}
    """By step name, the earlier run whose work stands in for the step."""
    missing: tuple[str, ...] = ()
    """Locations whose latest delivery was found incomplete, and is made again under its prefix."""
    traceparent: str | None = None
    found: tuple[str, ...] = ()
    """Locations where the document already stood, delivered by another log."""


class CommandsIssued(BaseEvent, frozen=True):
    run: int
    stage: str
    action: Action
    items: tuple[int, ...]


class CommandResent(BaseEvent, frozen=True):
    command_id: str


class WorkStarted(BaseEvent, frozen=True):
    """Only work that lasts long enough to send a heartbeat has this event."""

    command_id: str
    started_at: float


class CommandSucceeded(BaseEvent, frozen=True):
    command_id: str
    output: Output = {}
    warnings: tuple[Notice, ...] = ()


class CommandFailed(BaseEvent, frozen=True):
    command_id: str
    problem: Problem
    acted: bool
    retry_at: float | None = None
    """None if this was the last attempt."""


class CommandDeferred(BaseEvent, frozen=True):
    command_id: str
    reason: str
    acted: bool
    retry_at: float


class CommandDeadLettered(BaseEvent, frozen=True):
    command_id: str
    queue: str
    reason: str


class CommandAbandoned(BaseEvent, frozen=True):
    """The run no longer wants it, and does not wait for its answer."""

    command_id: str


class LateEffectSeen(BaseEvent, frozen=True):
    """Something may have been written after the saga took the item for clean."""

    run: int
    stage: str
    item: int


class DeadlinePassed(BaseEvent, frozen=True):
    run: int
    stage: str
    action: Action
    problem: Problem


class CompensationStarted(BaseEvent, frozen=True):
    goal: Goal
    problem: Problem | None = None
    refused: bool = False
    """The file itself is at fault."""


class UndoResumed(BaseEvent, frozen=True):
    pass


class CameToRest(BaseEvent, frozen=True):
    state: RestState


class MessageParked(BaseEvent, frozen=True):
    """A message that could not be used. It has a stream of its own, since it may belong to no saga."""

    queue: str
    code: str
    message: str
    kept_at: str
    message_id: str | None = None


Event = (
    Requested
    | OutcomeAwaited
    | OutcomeAnnounced
    | DocumentAccepted
    | SourceNoted
    | CopyDiscarded
    | RunQueued
    | QueuedRunDropped
    | RunStarted
    | CommandsIssued
    | CommandResent
    | WorkStarted
    | CommandSucceeded
    | CommandFailed
    | CommandDeferred
    | CommandDeadLettered
    | CommandAbandoned
    | LateEffectSeen
    | DeadlinePassed
    | CompensationStarted
    | UndoResumed
    | CameToRest
    | MessageParked
)

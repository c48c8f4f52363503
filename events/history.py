"""The events of a document. They are never altered: a change of meaning needs a new `SCHEMA_VERSION`."""

from typing import Literal

from docsaga.events.plans import Plan, Webhook
from docsaga.events.requests import RequestKind
from docsaga.events.saga_events import BaseEvent, SagaEvent
from docsaga.events.values import PICTURES, Document, Given, Problem, ReplyAddress, Value

SCHEMA_VERSION = 3


class Requested(BaseEvent, frozen=True):
    """Kept even when the request changes nothing, so that its redelivery cannot act on a later state."""

    request: RequestKind
    request_id: str
    refusal: Problem | None = None
    actor: str | None = None
    """Who asked. Events before schema 3 do not say."""


class OutcomeAwaited(BaseEvent, frozen=True):
    reply_to: ReplyAddress
    of_queued_run: bool = False


class OutcomeAnnounced(BaseEvent, frozen=True):
    pass


class WebhooksChanged(BaseEvent, frozen=True):
    """From now on, these are told of the document's outcomes."""

    webhooks: tuple[Webhook, ...]


class WebhookRemoved(BaseEvent, frozen=True):
    """It is told nothing more, not even of the outcomes that it has yet to take."""

    name: str


class ForgetRequested(BaseEvent, frozen=True):
    """Once the document is deleted everywhere, its stream is removed. Until then it takes no submission."""


class HistoryPruned(BaseEvent, frozen=True):
    """The events up to this version were removed. A checkpoint stands in for them."""

    version: int
    actor: str | None = None


class DocumentAccepted(BaseEvent, frozen=True):
    """The copy of the document that the next run works from."""

    document: Document


class SourceNoted(BaseEvent, frozen=True):
    path: str


class CopyDiscarded(BaseEvent, frozen=True):
    """A submission's folder in the working store is to be erased."""

    submission: str


class RunQueued(BaseEvent, frozen=True):
    """What the next run is to achieve. It replaces any that was queued before."""

    plan: Plan
    document: Document | None = None
    """A copy that came with the request, for use if it is new content or the last copy is gone."""
    traceparent: str | None = None
    repair: bool = False
    """Deliveries that are committed in the plan's destinations are checked, and what is missing is put back."""
    reconvert: Literal["always", "outdated", "access"] | None = None
    rejection: Problem | None = None
    """Why no copy could be stored. The run only records that."""
    given: Given | None = None
    overwrite: tuple[tuple[str, str], ...] = ()
    """Locations and keys that a repair writes even if they are there."""


class QueuedRunDropped(BaseEvent, frozen=True):
    pass


class OriginalRequested(BaseEvent, frozen=True):
    """A mirrored document needs a new revision, and has no working copy. The next submission of its file makes one."""


class DeliveryOrder(Value, frozen=True):
    """What a run does about one delivery."""

    number: int
    """Among the document's deliveries. One that is already taken names an earlier delivery."""
    name: str
    """Ends the names of its stages."""
    destination: int
    """Among the plan's."""
    folder: str
    """Goes before every key, unless the claim finds it taken."""
    pictures: str = PICTURES
    omits: tuple[str, ...] = ()
    fence: int = 0
    claim: bool = False
    """The folder is claimed before anything is written in it."""
    claim_is_optional: bool = False
    """It is left out if there is only one file, whose own write checks all that the claim would."""
    repair: bool = False
    """The delivery is committed. Only what is missing is written, and a failure undoes none of it."""
    overwrite: tuple[str, ...] = ()
    """Keys that a repair writes even if they are there."""
    shared: bool = False
    """Another log has delivered the document there, so nothing is written or removed."""


class RunStarted(BaseEvent, frozen=True):
    run: int
    plan: Plan
    revision: int = 1
    deliveries: tuple[DeliveryOrder, ...] = ()
    kept: dict[str, int] = {}
    """By step name, the earlier run whose work stands in for the step."""
    key_runs: dict[str, int] = {}
    """By step name, the earlier run whose idempotency keys the step goes on using."""
    omits: tuple[str, ...] = ()
    """Steps that are left out, since the run only repairs."""
    traceparent: str | None = None
    spare: Document | None = None
    """A fresh copy, with which the run starts again if it finds the working copy damaged."""
    given: Given | None = None
    is_repair: bool = False
    """A repair, after which the document is again in the state that the run before left it in."""


class LocationMoved(BaseEvent, frozen=True):
    """All that was at or under one location is now at another."""

    old: str
    new: str


class DestinationDropped(BaseEvent, frozen=True):
    """The deliveries at this location are given up: nothing there is restored, replaced or removed any more."""

    location: str


class CommandDeadLettered(BaseEvent, frozen=True):
    command_id: str
    queue: str
    reason: str


class MessageParked(BaseEvent, frozen=True):
    """A message that could not be used. It has a stream of its own, since it may belong to no saga."""

    queue: str
    code: str
    message: str
    kept_at: str
    message_id: str | None = None


Event = (
    SagaEvent
    | Requested
    | OutcomeAwaited
    | OutcomeAnnounced
    | WebhooksChanged
    | WebhookRemoved
    | ForgetRequested
    | HistoryPruned
    | DocumentAccepted
    | SourceNoted
    | CopyDiscarded
    | RunQueued
    | QueuedRunDropped
    | OriginalRequested
    | RunStarted
    | LocationMoved
    | DestinationDropped
    | CommandDeadLettered
    | MessageParked
)

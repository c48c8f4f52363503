"""What users ask of a saga, once an interface has checked it and stored any file."""

from typing import Literal, cast

from docsaga.events.plans import Plan, Webhook
from docsaga.events.values import Document, File, Given, Problem, ReplyAddress, Value

RequestKind = Literal[
    "submit", "retry", "reconvert", "cancel", "delete", "signal", "prune", "repair", "relocate", "drop", "record",
    "unsubscribe",
]  # fmt: skip


class BaseRequest(Value, frozen=True, kw_only=True):
    saga_id: str
    request_id: str
    """The log keeps it, so a request takes effect once however often it arrives."""
    anonymous: bool = False
    """Its sender gave it no id, so a repeat of it cannot be told from a new request."""
    reply_to: ReplyAddress | None = None
    webhooks: tuple[Webhook, ...] | None = None
    """Those that the sender's settings have. None leaves the document's as they are."""
    actor: str | None = None
    """Who asks: a token's name, a system user or a broker's user. The interface sets it, never its client."""
    asked_at: float | None = None
    """When an interface took it. One from before its document was forgotten is refused."""
    is_withdrawn: bool = False
    """Its document's file has become private, and is leaving its mirror. The coordinator sets it, from the log."""


class Submit(BaseRequest, frozen=True, kw_only=True, tag="submit"):
    document: Document
    plan: Plan
    source: str | None = None
    repair: bool = True
    """False if the sender has just seen every committed delivery whole."""
    overwrite: tuple[tuple[str, str], ...] = ()
    """Locations and keys that hold an older revision, which a repair is to replace."""
    reconvert: bool = False
    given: Given | None = None
    rejection: Problem | None = None
    """Why the file could not be stored. `document` then refers to no copy."""
    traceparent: str | None = None
    seen_version: int = 0
    """The document's, if the sender has read the log. Unlike `asked_at`, it does not depend on the sender's clock."""


class RetryRun(BaseRequest, frozen=True, kw_only=True, tag="retry"):
    plans: dict[str, Plan] = {}
    """Today's plan for each pipeline, with every configured destination, so that corrected settings take effect."""


class Reconvert(BaseRequest, frozen=True, kw_only=True, tag="reconvert"):
    plans: dict[str, Plan] = {}
    """As for a retry."""
    outdated: bool = False
    """Only what differs from today's plan is done again, which may be nothing."""


class Cancel(BaseRequest, frozen=True, kw_only=True, tag="cancel"):
    pass


class Delete(BaseRequest, frozen=True, kw_only=True, tag="delete"):
    redelivered: bool = False
    unless_delivered: bool = False
    """Refused if a delivery is committed."""
    submissions: tuple[str, ...] = ()
    """All that the working store had of the document, with any that was stored and never accepted."""
    forget: bool = False
    """Once it is deleted everywhere, its events are removed too."""
    if_deleted: bool = False
    """Refused unless it is deleted already, since it may have been submitted again after the sender looked."""


class Signal(BaseRequest, frozen=True, kw_only=True, tag="signal"):
    step: str
    item: int | None = None
    revision: int | None = None
    """If set, the signal is refused for any other."""
    result: File | None = None
    """Stored as a submission of its own, since it may hold a document's text."""
    list_lengths: dict[str, int] = {}
    """Of the lists in the result, by field. A later step may fan out over one."""
    failure: str | None = None
    redelivered: bool = False


class Prune(BaseRequest, frozen=True, kw_only=True, tag="prune"):
    pass


class Repair(BaseRequest, frozen=True, kw_only=True, tag="repair"):
    """Each field holds pairs of a location and a key. A key that the log never issued is ignored."""

    missing: tuple[tuple[str, str], ...] = ()
    altered: tuple[tuple[str, str], ...] = ()
    orphans: tuple[tuple[str, str], ...] = ()
    submissions: tuple[str, ...] = ()
    """Copies in the working store that the document does not hold."""


class Relocate(BaseRequest, frozen=True, kw_only=True, tag="relocate"):
    old: str
    new: str


class DropDestination(BaseRequest, frozen=True, kw_only=True, tag="drop"):
    location: str


class RewriteRecord(BaseRequest, frozen=True, kw_only=True, tag="record"):
    pass


class Unsubscribe(BaseRequest, frozen=True, kw_only=True, tag="unsubscribe"):
    """These webhooks have left the settings, so the notifications that wait for them are given up."""

    names: tuple[str, ...]


Request = (
    Submit
    | RetryRun
    | Reconvert
    | Cancel
    | Delete
    | Signal
    | Prune
    | Repair
    | Relocate
    | DropDestination
    | RewriteRecord
    | Unsubscribe
)


def request_key(request: Request) -> tuple[RequestKind, str]:
    """Its kind and its id, under which the log knows it."""
    return cast(RequestKind, request.__struct_config__.tag), request.request_id

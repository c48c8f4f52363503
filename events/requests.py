"""What users ask of a saga, once a front door has checked it and stored any file."""

from typing import Literal

from docsaga.events.plans import Plan
from docsaga.events.values import Document, ReplyAddress, Value

RequestKind = Literal["submit", "retry", "cancel", "delete", "prune", "record"]


class BaseRequest(Value, frozen=True, kw_only=True):
    saga_id: str
    request_id: str
    """The log keeps it, so a request takes effect once however often it arrives."""
    anonymous: bool = False
    """Its sender gave it no id, so a repeat of it cannot be told from a new request."""
    reply_to: ReplyAddress | None = None


class Submit(BaseRequest, frozen=True, kw_only=True, tag="submit"):
    document: Document
    plan: Plan
    source: str | None = None
    missing: tuple[str, ...] = ()
    """Locations whose delivery was found incomplete, and is to be made again."""
    found: tuple[str, ...] = ()
    """Locations where another log has delivered the same document, which a run that fails must not remove."""
    traceparent: str | None = None


class RetryRun(BaseRequest, frozen=True, kw_only=True, tag="retry"):
    plans: dict[str, Plan] = {}
    """Today's plan for each pipeline, with every configured destination, so that mended settings take effect."""


class Cancel(BaseRequest, frozen=True, kw_only=True, tag="cancel"):
    pass


class Delete(BaseRequest, frozen=True, kw_only=True, tag="delete"):
    redelivered: bool = False


class Prune(BaseRequest, frozen=True, kw_only=True, tag="prune"):
    pass


class RewriteRecord(BaseRequest, frozen=True, kw_only=True, tag="record"):
    pass


Request = Submit | RetryRun | Cancel | Delete | Prune | RewriteRecord

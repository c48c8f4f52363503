"""A saga as its users see it: the JSON of `status`, of replies and of `docsaga.events`."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from docsaga.events.values import Access, Notice, Problem

State = Literal["running", "waiting", "compensating", "completed", "failed", "cancelled", "stuck", "deleted"]
IN_FLIGHT: tuple[State, ...] = ("running", "compensating")


class Delivery(Struct, frozen=True):
    """One document in one destination. Keys are relative to the destination's location."""

    destination: str
    markdown: str | None
    pictures: list[str]
    location: str
    revision: int = 1
    chunks: str | UnsetType = UNSET
    docling_json: str | UnsetType = UNSET

    @property
    def keys(self) -> list[str]:
        return [key for key in (*self.pictures, self.chunks, self.docling_json, self.markdown) if key]


class Wait(Struct, frozen=True):
    """A step that waits for a signal."""

    step: str
    message: str
    since: datetime
    deadline: datetime | None
    items: list[int] | None
    """For a step with `each`, those that wait."""


class Summary(Struct, frozen=True):
    id: str
    name: str
    sources: list[str]
    state: State | Literal["refused"]
    """`refused` answers a request that was not accepted; no saga is ever in that state."""
    version: int
    updated_at: datetime
    error: Problem | None
    warnings: list[Notice]
    outputs: list[Delivery]
    revision: int = 1
    """That of the latest run. If the run failed, `outputs` has the revision that is committed."""
    awaiting: list[Wait] = []
    access: Access | UnsetType = UNSET
    """That of the committed revision's file, if its output in a folder is closed to some."""

    @property
    def is_forgotten(self) -> bool:
        """Only the answer to a request can say so, since the log no longer knows the document."""
        return self.state == "deleted" and not self.name

    @property
    def is_out_of_date(self) -> bool:
        """Its latest revision has failed, and the last good one is kept."""
        return self.state in ("failed", "cancelled") and any(each.revision != self.revision for each in self.outputs)


def moment(unix_seconds: float) -> datetime:
    return datetime.fromtimestamp(unix_seconds, UTC)


def refusal(saga_id: str, name: str, problem: Problem, now: float) -> Summary:
    return Summary(saga_id, name, [], "refused", 0, moment(now), problem, [], [])

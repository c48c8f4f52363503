"""All that can happen to a saga. Time and chance come in as a `Moment`."""

from typing import NamedTuple

from msgspec import Struct

from docsaga.events.replies import Heartbeat, Park, Reply
from docsaga.events.requests import Request


class Moment(NamedTuple):
    now: float
    chance: float
    """Uniform in [0, 1)."""


class Proceed(Struct, frozen=True):
    """Nothing new: do what the state and the time allow. A timer is this input, given when it is due."""


class DeadLetter(Struct, frozen=True):
    command_id: str
    queue: str
    reason: str


class Audit(Struct, frozen=True):
    """What is known of silent commands, once every reply sent before `as_of` has been read."""

    as_of: float
    drained_until: dict[str, float]
    """By queue: a command sent by this time left the queue a grace period ago."""
    held: frozenset[str]
    """Commands that a worker has lately said it holds."""
    grace_seconds: float


class Resume(Struct, frozen=True):
    """The bus is new and empty, so every command that was out is lost."""


Input = Request | Reply | Heartbeat | DeadLetter | Audit | Resume | Park | Proceed

PROCEED = Proceed()

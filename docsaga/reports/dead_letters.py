"""Dead letters and parked messages, in one shape."""

from datetime import datetime

from msgspec import Struct

from docsaga.events import history
from docsaga.events.log.rows import Recorded
from docsaga.events.summary import moment

_CAUSES = {
    "rejected": "A worker rejected it.",
    "delivery_limit": "Workers kept dying while they held it.",
    "expired": "It expired in its queue.",
    "too_large": "It was too large for the broker.",
}


class DeadLetter(Struct, frozen=True):
    at: datetime
    saga_id: str | None
    queue: str
    message_id: str | None
    reason: str
    message: str
    kept_at: str | None
    """Where the message itself is. A command needs no keeping: the log can make it again."""


def dead_letter(recorded: Recorded) -> DeadLetter:
    event, at = recorded.event, moment(recorded.event.at)
    if isinstance(event, history.MessageParked):
        return DeadLetter(at, None, event.queue, event.message_id, event.code, event.message, event.kept_at)
    assert isinstance(event, history.CommandDeadLettered)
    cause = _CAUSES.get(event.reason, "The broker dead-lettered it.")
    return DeadLetter(at, recorded.saga_id, event.queue, event.command_id, event.reason, cause, None)

"""Events to rows and back."""

from msgspec import DecodeError, json

from docsaga.events.history import SCHEMA_VERSION, Event
from docsaga.events.log.database import LogError
from docsaga.events.log.rows import Recorded

_encode = json.Encoder().encode
_decode = json.Decoder(Event).decode


def to_row(recorded: Recorded) -> tuple[str, int, str, int, float, str]:
    saga_id, version, event = recorded
    return saga_id, version, type(event).__name__, SCHEMA_VERSION, event.at, _encode(event).decode()


def from_row(saga_id: str, schema_version: int, data: str) -> Event:
    if schema_version > SCHEMA_VERSION:
        raise LogError(f"{saga_id} has events that a newer release of docsaga wrote. Upgrade docsaga.")
    try:
        event: Event = _decode(data)
    except DecodeError as error:
        raise LogError(f"An event of {saga_id} cannot be read ({error}). Restore the log from a backup.") from None
    return event

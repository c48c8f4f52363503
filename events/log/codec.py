"""Events to rows and back."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import DecodeError, json

from docsaga.events.history import SCHEMA_VERSION, Event
from docsaga.events.log.database import LogError
from docsaga.events.log.format_1 import Upgrader
from docsaga.events.log.rows import EventRow
from docsaga.events.saga_events import CommandsIssued, CommandSucceeded

_encode = json.Encoder().encode
_decode = json.Decoder(Event).decode


class UnreadableError(Exception):
    """One saga's events cannot be read. The rest of the log is not affected."""

    def __init__(self, saga_id: str, cause: Exception) -> None:
        super().__init__(f"An event of {saga_id} cannot be read ({cause}). Other documents are not affected.")
        self.saga_id = saga_id


def newer_release(saga_id: str) -> LogError:
    return LogError(f"{saga_id} has events that a newer release of docsaga wrote. Upgrade docsaga.")


def encode(saga_id: str, after_version: int, events: Sequence[Event]) -> list[EventRow]:
    """Raises `DecodeError` for an event that could not be read back, such as one with an infinite number."""
    rows = []
    for version, event in enumerate(events, after_version + 1):
        data = _encode(event)
        if not _is_only_ids(event):
            _decode(data)
        rows.append((saga_id, version, type(event).__name__, SCHEMA_VERSION, event.at, data.decode()))
    return rows


def _is_only_ids(event: Event) -> bool:
    """Most events are, and need not be tried."""
    return type(event) is CommandsIssued or (type(event) is CommandSucceeded and not (event.output or event.warnings))


def decode(saga_id: str, data: str) -> Event:
    """One event alone. Of an older format, it lacks the fields that only an upgrade of its whole stream gives."""
    return next(decode_stream(saga_id, [(SCHEMA_VERSION, data)]))


def decode_stream(saga_id: str, rows: Iterable[Sequence[int | str]]) -> Iterator[Event]:
    """Each row is a schema version and the data. Rows of an older format must start at the first."""
    upgrader = None
    try:
        for schema_version, data in rows:
            assert isinstance(data, str)
            if schema_version in (SCHEMA_VERSION, 2):  # Format 3 only added events and fields.
                yield _decode(data)
            elif schema_version == 1:
                upgrader = upgrader or Upgrader()
                yield upgrader.upgrade(data)
            else:
                raise newer_release(saga_id)
    except DecodeError as error:
        raise UnreadableError(saga_id, error) from None

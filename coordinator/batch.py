"""What goes into one transaction, and how messages from the bus are sorted into it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import DecodeError, Raw, Struct, json
from msgspec.structs import replace

from docsaga.coordinator.documents.decide import DeadLetter, Input
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.bus import names
from docsaga.events.bus.interface import Envelope, Message
from docsaga.events.command_id import CommandId
from docsaga.events.log.rows import HeartbeatRow, WorkerRow, column_text
from docsaga.events.replies import Failed, FromWorker, Heartbeat, Park, Presence
from docsaga.events.requests import Request
from docsaga.events.values import ID_PATTERN, Value


class Probe(Value, frozen=True, tag="probe"):
    """The watchdog's note to itself. It queues behind the replies, so a reply that only waits is not taken for lost."""

    as_of: float
    drained_until: dict[str, float]
    saga_ids: tuple[str, ...]


class _Addressed(Struct):
    command_id: str


class _Identified(Struct):
    id: str


_decode = json.Decoder(FromWorker | list[FromWorker] | Presence | Park | Probe | Request).decode
_decode_ids = json.Decoder(list[_Identified]).decode
_is_id = re.compile(ID_PATTERN).fullmatch


@dataclass(slots=True)
class Batch:
    inputs: defaultdict[str, list[Input]] = field(default_factory=lambda: defaultdict(list))
    messages: list[Message] = field(default_factory=list)
    """To be sent whatever the sagas decide."""
    workers: dict[str, WorkerRow] = field(default_factory=dict)
    heartbeats: dict[str, HeartbeatRow] = field(default_factory=dict)
    probes: list[Probe] = field(default_factory=list)
    sent_outbox_entries: list[str] = field(default_factory=list)
    """Outbox rows whose messages the broker has confirmed."""
    loaded: dict[str, DocumentState] = field(default_factory=dict)
    """States that the sender has read and no longer needs. The commit takes them out, and saves reading them again."""

    @classmethod
    def of(cls, requests: Iterable[Request], loaded: dict[str, DocumentState] | None = None) -> "Batch":
        batch = cls(loaded=loaded or {})
        for request in requests:
            batch.inputs[request.saga_id].append(request)
        return batch

    def __bool__(self) -> bool:
        return bool(self.inputs or self.messages or self.workers or self.sent_outbox_entries)

    def add(self, envelope: Envelope, now: float) -> None:
        message, death = envelope.message, envelope.death
        try:
            if death and names.worker_of(death.queue) is not None:
                is_batch = message.body.startswith(b"[")
                for command_id in [each.id for each in _decode_ids(message.body)] if is_batch else [message.id or ""]:
                    letter = DeadLetter(command_id, death.queue, death.reason)
                    self.inputs[CommandId.parse(command_id).saga_id].append(letter)
            else:
                # A dead letter of the inbox is read like any other message of it, so nothing is lost.
                self._add_inbox_message(message.body, now)
        except (DecodeError, ValueError, RecursionError) as error:
            self._add_malformed(envelope, error, now)

    def _add_inbox_message(self, body: bytes, now: float) -> None:
        word = _decode(body)
        if isinstance(word, list):
            self._add_replies(word, now)
        elif isinstance(word, FromWorker):
            self._add_replies([word], now)
        elif isinstance(word, Request):
            if not _is_id(word.saga_id):
                raise ValueError("saga_id is not an id")
            self.inputs[word.saga_id].append(word)
        elif isinstance(word, Presence):
            instance, worker = column_text(word.instance[:200]), column_text(word.worker[:200])
            unwell = word.unwell and column_text(word.unwell[:2000])
            concurrency, busy = (max(0, min(count, 10**6)) for count in (word.concurrency, word.busy))
            self.workers[instance] = WorkerRow(instance, worker, min(word.at, now), concurrency, busy, unwell)
        elif isinstance(word, Park):
            self.inputs[parked_stream(word.fingerprint)].append(word)
        elif all(map(_is_id, word.saga_ids)):
            self.probes.append(word)

    def _add_replies(self, replies: list[FromWorker], now: float) -> None:
        saga_ids = [CommandId.parse(each.command_id).saga_id for each in replies]
        for saga_id, word in zip(saga_ids, replies, strict=True):
            self.inputs[saga_id].append(word)
            if type(word) is Heartbeat:
                done, total = (word.progress.done, word.progress.total) if word.progress else (None, None)
                row = HeartbeatRow(word.command_id, saga_id, now, word.working_seconds, done, total)
                self.heartbeats[word.command_id] = row

    def _add_malformed(self, envelope: Envelope, error: Exception, now: float) -> None:
        message = envelope.message
        if not (envelope.death and names.worker_of(envelope.death.queue)) and (parts := _parts(message.body)):
            # One bad reply must not take the rest of its batch with it.
            for part in parts:
                self.add(replace(envelope, message=replace(message, body=part)), now)
            return
        # msgspec quotes the value that it refuses, which could be a document's text.
        cause = re.sub(r"""'.*'|".*\"""", "a value", str(error))[:300]
        reason = f"The message is not a reply that the schema allows ({cause}). Fix the program that sent it."
        self.messages += parking(envelope.queue, "malformed", reason, message.body, message.id)
        try:
            command_id = json.decode(message.body, type=_Addressed).command_id
            saga_id = CommandId.parse(command_id).saga_id
        except (DecodeError, ValueError, RecursionError):
            return
        # Otherwise the command would be taken for lost, and answered the same way for ever.
        self.inputs[saga_id].append(Failed(command_id, "bad_reply", reason, "permanent"))


def _parts(body: bytes) -> list[bytes]:
    """The objects of a batch. Empty if it is no array of objects."""
    try:
        parts = [bytes(each) for each in json.decode(body, type=list[Raw])]
    except (DecodeError, ValueError, RecursionError):
        return []
    return parts if all(part.startswith(b"{") for part in parts) else []


def parked_stream(fingerprint: str) -> str:
    """No id starts with `!`."""
    return "!parked-" + hashlib.sha256(fingerprint.encode()).hexdigest()[:24]


def parking(queue: str, code: str, reason: str, body: bytes, message_id: str | None) -> list[Message]:
    """The messages that keep an unusable one, and note it in the log."""
    park = Park(hashlib.sha256(body).hexdigest(), queue, code, reason, f"queue {names.PARKED}", message_id)
    return [Message(names.PARKED, body, id=message_id), Message(names.INBOX, json.encode(park))]

"""What every bus promises: each message at least once, in no certain order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

from msgspec import Struct

MAX_MESSAGE_BYTES = 16 * 2**20 - 2**16
"""RabbitMQ 4 refuses a message over 16 MiB. Senders stay under this, which leaves room for the properties."""

DELIVERY_LIMIT = 5
"""How often a message comes back after its consumer died, before it is a dead letter."""
_MAX_BATCH_BYTES = 2**18


class Message(Struct, frozen=True, omit_defaults=True):
    route: str
    """A queue's name, or the routing key if there is an exchange."""
    body: bytes
    exchange: str = ""
    id: str | None = None
    type: str | None = None
    content_type: str | None = "application/json"
    reply_to: str | None = None
    correlation_id: str | None = None
    headers: dict[str, Any] | None = None
    user: str | None = None
    """Only for sending, since a broker refuses any but the connection's own. The receiver finds it on the envelope."""


class Death(Struct, frozen=True):
    queue: str
    reason: str
    """`rejected`, `delivery_limit`, `expired`, or another word of the broker's."""


class Envelope(Struct, frozen=True):
    """A message in a consumer's hands."""

    message: Message
    queue: str
    redelivered: bool
    receipt: Any
    """The bus's own way to find the delivery again."""
    death: Death | None = None
    """In a dead-letter queue: where the message last died, and why."""
    returns: int = 0
    """How often it has gone back to its queue unacknowledged."""
    user: str | None = None
    """Who published it, if the broker vouches for that."""


class Depth(Struct, frozen=True):
    ready: int
    """Messages that no consumer holds."""
    consumers: int


Receiver = Callable[[Envelope], None]
"""Called on a thread of the bus's choosing, so it only hands the envelope on. It may call the bus."""


class Subscription(Protocol):
    def pause(self) -> None:
        """Stop taking messages. A few that were on their way may still arrive; all can still be acknowledged."""

    def resume(self) -> None: ...

    def set_prefetch(self, prefetch: int) -> None:
        """Change how many unacknowledged messages it may hold."""

    def close(self) -> None:
        """Stop for good. What is unacknowledged goes back to the queue, and counts toward its delivery limit."""


class WorkerBus(Protocol):
    """What a worker needs. Any thread may call it. Only `depth` and `flush` wait, and a lost connection is no error."""

    def publish(self, messages: Sequence[Message], confirmed: Callable[[], None] | None = None) -> None:
        """Keep trying until the messages are safe with the broker, then call `confirmed`, which must not block."""

    def subscribe(self, queue: str, receiver: Receiver, *, prefetch: int) -> Subscription:
        """Consume a queue, making it if need be, and again after a reconnection or the queue's deletion."""

    def listen(self, exchange: str, pattern: str, receiver: Receiver) -> Subscription:
        """Hear a topic exchange while connected, with nothing to acknowledge. `pattern` is one key, or `#`."""

    def acknowledge(self, envelopes: Sequence[Envelope]) -> None:
        """Does nothing for an envelope whose connection has gone: the message comes again."""

    def reject(self, envelope: Envelope) -> None:
        """Make the message a dead letter."""

    def depth(self, queue: str) -> Depth | None:
        """Of one of our queues, counting all that was confirmed before the call. None if the broker does not say."""

    def trouble(self) -> str | None:
        """Why messages are not moving, as a sentence with no secret in it. None when they are."""

    def flush(self, timeout_seconds: float) -> bool:
        """Wait until everything published is confirmed and every acknowledgement is sent."""


class Bus(WorkerBus, Protocol):
    def open_reply_queue(self, receiver: Receiver) -> str:
        """Make a queue for this process alone, with nothing to acknowledge, and return its name.

        What is sent to it while the connection is lost is dropped, so a client repeats a request that gets no answer.
        """

    def close(self) -> None: ...


def batched(bodies: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Joins commands or replies into JSON arrays, since a broker's cost is by the message and not by the byte.

    Gives each message's body, after the number of values in it. A value that is alone stays as it is.
    """
    batch: list[bytes] = []
    size = 0
    for body in bodies:
        if batch and size + len(body) > _MAX_BATCH_BYTES:
            yield _joined(batch)
            batch, size = [], 0
        batch.append(body)
        size += len(body)
    if batch:
        yield _joined(batch)


def _joined(batch: list[bytes]) -> tuple[int, bytes]:
    return len(batch), batch[0] if len(batch) == 1 else b"[%b]" % b",".join(batch)

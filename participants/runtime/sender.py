"""Sends a worker's replies, and acknowledges each message once the replies to all its commands are confirmed."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec import json

from docsaga.events.bus import names
from docsaga.events.bus.interface import MAX_MESSAGE_BYTES, Message, WorkerBus, batched
from docsaga.events.replies import Failed, FromWorker
from docsaga.participants.runtime.pool import Receipt

_encode = json.Encoder().encode


class ReplySender:
    """Its thread sends all that has gathered. Nothing waits on a timer, so batches form only under load."""

    def __init__(self, name: str, bus: WorkerBus, on_acknowledged: Callable[[int], None]) -> None:
        self._bus, self._on_acknowledged = bus, on_acknowledged
        self._waiting: deque[tuple[bytes, Sequence[Receipt]]] = deque()
        self._wake, self._sending = threading.Event(), threading.Lock()
        self._is_closed = False
        threading.Thread(target=self._run, name=f"{name} replies", daemon=True).start()

    def send(self, reply: FromWorker, receipts: Sequence[Receipt] = ()) -> None:
        body = _encode(reply)
        if len(body) > MAX_MESSAGE_BYTES:
            message = "The step's output has too many items for one message. Split the document."
            body = _encode(Failed(reply.command_id, "too_large", message, "permanent"))
        self._waiting.append((body, receipts))
        if not self._wake.is_set():
            self._wake.set()

    def flush(self, timeout_seconds: float) -> None:
        self._publish()
        self._bus.flush(timeout_seconds)

    def close(self) -> None:
        self._is_closed = True
        self._wake.set()

    def _run(self) -> None:
        while not self._is_closed:
            self._wake.wait()
            self._wake.clear()
            self._publish()

    def _publish(self) -> None:
        with self._sending:
            if taken := [self._waiting.popleft() for _ in range(len(self._waiting))]:
                messages = [Message(names.INBOX, body) for _, body in batched(body for body, _ in taken)]
                self._bus.publish(messages, partial(self._acknowledge, [each for _, some in taken for each in some]))

    def _acknowledge(self, receipts: Iterable[Receipt]) -> None:
        answered = []
        for receipt in receipts:
            receipt.unanswered -= 1
            if not receipt.unanswered:
                answered.append(receipt.envelope)
        if answered:
            self._bus.acknowledge(answered)
            self._on_acknowledged(len(answered))

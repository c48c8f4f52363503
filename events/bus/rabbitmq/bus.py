"""The bus on RabbitMQ 3.10 to 4.x. Its methods only hand work to the I/O thread."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from pika.channel import Channel

from docsaga.events.bus import names
from docsaga.events.bus.interface import Depth, Envelope, Message, Receiver, Subscription
from docsaga.events.bus.rabbitmq import topology
from docsaga.events.bus.rabbitmq.address import parse_hosts
from docsaga.events.bus.rabbitmq.consumer import Consumer
from docsaga.events.bus.rabbitmq.declarer import Declarer
from docsaga.events.bus.rabbitmq.io_thread import IoThread
from docsaga.events.bus.rabbitmq.private_queues import Listener, PrivateConsumer, ReplyConsumer
from docsaga.events.bus.rabbitmq.publisher import Publisher
from docsaga.events.bus.rabbitmq.reconnecting_connection import ReconnectingConnection
from docsaga.events.bus.rabbitmq.recovering_channel import RecoveringChannel
from docsaga.events.bus.rabbitmq.trouble import Troubles, not_yet_connected

CLOSING_FLUSH_SECONDS = 5.0
_CLOSING_HANDSHAKE_SECONDS = 2.0
_DEPTH_TIMEOUT_SECONDS = 5.0


class _PublicQueues(RecoveringChannel):
    """Declares them on each connection. Its channel is idle, and only shows that the connection is there."""

    def __init__(self, broker: ReconnectingConnection, declarer: Declarer) -> None:
        super().__init__(broker, declarer, names.SUBMIT)

    def _declarations(self) -> Sequence[topology.Step]:
        return topology.public_queues()

    def _opened(self, channel: Channel) -> None:
        self._worked()

    def _lost(self, error: Exception) -> None:
        """It holds nothing."""


class RabbitBus:
    """Connects in the background. Raises ValueError for a bad URL.

    It publishes on one connection and does all else on another, because a broker under an alarm stops reading from
    connections that publish, and only acknowledgements can relieve it.
    """

    def __init__(self, url: str) -> None:
        self._hosts = parse_hosts(url)
        self._troubles = Troubles()
        self._thread = IoThread()
        self._consuming = ReconnectingConnection(self._thread, self._hosts, self._troubles)
        self._publishing = ReconnectingConnection(self._thread, self._hosts, self._troubles)
        self._declarer = Declarer(self._consuming)
        self._publisher = Publisher(self._publishing, self._declarer)
        self._consumers: list[Consumer] = []
        self._public_queues = _PublicQueues(self._publishing, self._declarer)
        self._thread.post(self._public_queues.open)
        self._closing = threading.Lock()

    def publish(self, messages: Sequence[Message], confirmed: Callable[[], None] | None = None) -> None:
        self._thread.post(self._publisher.publish, tuple(messages), confirmed)

    def subscribe(self, queue: str, receiver: Receiver, *, prefetch: int) -> Subscription:
        consumer = Consumer(self._consuming, self._declarer, queue, receiver, prefetch)
        self._thread.post(self._start, consumer)
        return consumer

    def listen(self, exchange: str, pattern: str, receiver: Receiver) -> Subscription:
        listener = Listener(self._consuming, self._declarer, exchange, pattern, receiver)
        self._thread.post(self._start, listener)
        return listener

    def open_reply_queue(self, receiver: Receiver) -> str:
        consumer = ReplyConsumer(self._consuming, self._declarer, receiver)
        self._thread.post(self._start, consumer)
        return consumer.name

    def acknowledge(self, envelopes: Sequence[Envelope]) -> None:
        self._thread.post(_acknowledge, [envelope.receipt for envelope in envelopes])

    def reject(self, envelope: Envelope) -> None:
        if envelope.receipt is not None:
            self._thread.post(self._reject, envelope)

    def depth(self, queue: str) -> Depth | None:
        if not (names.is_ours(queue) and self._thread.can_be_waited_for) or self._is_cut_off:
            return None
        answers: SimpleQueue[Any] = SimpleQueue()
        self._thread.post(self._declarer.declare, topology.queue(queue), answers.put)
        try:
            answer = answers.get(timeout=_DEPTH_TIMEOUT_SECONDS)
        except Empty:
            return None
        return None if isinstance(answer, Exception) else Depth(answer.message_count, answer.consumer_count)

    def trouble(self) -> str | None:
        if self._troubles.current is None and not (self._consuming.is_open and self._publishing.is_open):
            return not_yet_connected(self._hosts)
        return self._troubles.current

    def flush(self, timeout_seconds: float) -> bool:
        """Also waits until the queues of listeners and for replies are there."""
        if not self._thread.can_be_waited_for:
            return False
        flushed = threading.Event()
        self._thread.post(self._after_everything, flushed.set)
        return flushed.wait(timeout_seconds)

    def close(self) -> None:
        """Gives what is unconfirmed a few seconds. Its `confirmed` is never called if that is not enough."""
        if self._closing.acquire(blocking=False):
            self._thread.post(self._begin_closing)
        self._thread.join(CLOSING_FLUSH_SECONDS + _CLOSING_HANDSHAKE_SECONDS + 2)

    @property
    def _is_cut_off(self) -> bool:
        return not self._consuming.is_open and self._troubles.current is not None

    # The rest runs on the I/O thread.

    def _start(self, consumer: Consumer) -> None:
        self._consumers = [*(other for other in self._consumers if not other.closed), consumer]
        if isinstance(consumer, PrivateConsumer):
            # The answer to a request that is published next must find the queue there.
            consumer.once_declared = self._publisher.hold_back()
        consumer.open()

    def _reject(self, envelope: Envelope) -> None:
        consumer, channel, tag = envelope.receipt
        if not consumer.holds(channel, tag):
            return
        if names.dead_letter_queue(envelope.queue) is None:  # The broker would drop it.
            self._publisher.park(envelope, partial(consumer.acknowledge, channel, tag))
        else:
            consumer.reject(channel, tag)

    def _after_everything(self, done: Callable[[], None]) -> None:
        # The extra post lets through the acknowledgements that the last confirms gave rise to.
        self._publisher.after_confirms(partial(self._thread.post, self._after_acknowledgements, done))

    def _after_acknowledgements(self, done: Callable[[], None]) -> None:
        one_done = _after_calls(len(self._consumers) + 1, done)
        for consumer in self._consumers:
            consumer.after_acknowledgements(one_done)
        one_done()

    def _begin_closing(self) -> None:
        for consumer in self._consumers:
            consumer.pause()
            if isinstance(consumer, PrivateConsumer):
                consumer.shut()
        disconnect = _after_calls(1, partial(self._thread.post, self._disconnect))
        self._after_everything(disconnect)
        self._thread.later(CLOSING_FLUSH_SECONDS, disconnect)

    def _disconnect(self) -> None:
        self._troubles.silence()
        self._publisher.shut()
        for channel in (*self._consumers, self._public_queues):
            channel.shut()
        one_closed = _after_calls(2, self._thread.stop)
        for broker in (self._consuming, self._publishing):
            self._thread.later(_CLOSING_HANDSHAKE_SECONDS, broker.abort)
            broker.close(one_closed)


def _acknowledge(receipts: list[Any]) -> None:
    for receipt in receipts:
        if receipt is not None:
            consumer, channel, tag = receipt
            consumer.acknowledge(channel, tag)


def _after_calls(count: int, done: Callable[[], None]) -> Callable[[], None]:
    """A function that calls `done` when it is itself called for the `count`th time, and never again."""

    def call() -> None:
        nonlocal count
        count -= 1
        if count == 0:
            done()

    return call

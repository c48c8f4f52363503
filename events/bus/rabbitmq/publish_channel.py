"""Publishes to one queue or exchange on a channel of its own, so that its failures hold up no other."""

import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from pika.channel import Channel
from pika.exceptions import ChannelClosed, ConnectionClosedByBroker
from pika.frame import Header
from pika.spec import Basic

from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.bus.rabbitmq import topology, wire
from docsaga.events.bus.rabbitmq.declarer import Declarer
from docsaga.events.bus.rabbitmq.reconnecting_connection import ReconnectingConnection
from docsaga.events.bus.rabbitmq.recovering_channel import RecoveringChannel, is_crash

CONFIRM_TIMEOUT_SECONDS = 30.0
REFUSALS_BEFORE_GIVING_UP = 8
"""Only for what goes to clients' queues, which may be full for ever."""

_SLOWEST_BYTES_PER_SECOND = 100_000
_WINDOW_MESSAGES = 4096
_WINDOW_BYTES = 32 * 2**20
_TOO_LARGE = re.compile(r"message size \d+ is larger than \D*(\d+)")


class Outgoing(Struct):
    message: Message
    settled: Callable[[], None]
    marks: dict[str, Any] | None = None
    """Headers of the bus's own."""


class _Nacked(Exception):
    """The broker would not take some messages."""


class PublishChannel(RecoveringChannel):
    """`undeliverable` takes over each message that the channel will never get through, with the reason."""

    def __init__(
        self,
        broker: ReconnectingConnection,
        declarer: Declarer,
        first: Message,
        undeliverable: Callable[[Outgoing, str], None],
    ) -> None:
        super().__init__(broker, declarer, first.exchange or first.route)
        self._exchange = first.exchange
        self._to_our_queue = not first.exchange and names.is_ours(first.route)
        self.is_worth_reporting = bool(first.exchange) or self._to_our_queue
        self._undeliverable = undeliverable
        self._waiting: deque[Outgoing] = deque()
        self._unconfirmed: dict[int, Outgoing] = {}
        self._unconfirmed_bytes = 0
        self._nacked: list[Outgoing] = []
        self._is_open = False
        self._last_tag = 0
        self._settled_through_tag = 0
        self._refusals = 0
        self._moved_at = time.monotonic()

    def add(self, outgoing: Outgoing) -> None:
        if not self._waiting:
            self._thread.at_end_of_turn(self._send)
        self._waiting.append(outgoing)

    def is_idle(self, now: float) -> bool:
        """Clients come and go, and their channels must go too."""
        busy = self._waiting or self._unconfirmed
        return not self.is_worth_reporting and not busy and now - self._moved_at > 2

    def check_deadline(self, now: float) -> None:
        allowed_seconds = CONFIRM_TIMEOUT_SECONDS + self._unconfirmed_bytes / _SLOWEST_BYTES_PER_SECOND
        if self._broker.blocked:
            self._moved_at = now
        elif self._unconfirmed and now - self._moved_at > allowed_seconds:
            self._fail(TimeoutError())

    def _declarations(self) -> Sequence[topology.Step]:
        if self._exchange:
            return topology.exchange(self.name)
        return topology.queue(self.name) if self._to_our_queue else []

    def _opened(self, channel: Channel) -> None:
        self._last_tag = self._settled_through_tag = 0
        if self._to_our_queue:
            channel.add_on_return_callback(self._on_return)
        channel.confirm_delivery(partial(self._on_confirm, channel))
        self._is_open = True
        self._thread.at_end_of_turn(self._send)

    def _send(self) -> None:
        channel, waiting, unconfirmed = self._channel, self._waiting, self._unconfirmed
        if channel is None or not (self._is_open and channel.is_open) or self.closed or self._nacked:
            return
        if not unconfirmed:
            self._moved_at = time.monotonic()
        while waiting and len(unconfirmed) < _WINDOW_MESSAGES and self._unconfirmed_bytes < _WINDOW_BYTES:
            outgoing = waiting.popleft()
            message = outgoing.message
            try:
                self._publish(channel, outgoing)
            except Exception:
                self._undeliverable(outgoing, "Its name, ids or headers do not fit into AMQP.")
            else:
                self._last_tag += 1
                unconfirmed[self._last_tag] = outgoing
                self._unconfirmed_bytes += len(message.body)

    def _publish(self, channel: Channel, outgoing: Outgoing) -> None:
        """Raises, with one of many kinds of error, if AMQP cannot hold the message."""
        message = outgoing.message
        properties = wire.properties_of(message, outgoing.marks)
        if message.headers and len(Header(0, 0, properties).marshal()) > channel.connection.params.frame_max:
            raise ValueError("The properties must fit into one frame, or the broker ends the connection.")
        # A Return for anything but our own queues would only be thrown away.
        channel.basic_publish(self._exchange, message.route, message.body, properties, mandatory=self._to_our_queue)

    def _on_confirm(self, channel: Channel, frame: Any) -> None:
        if channel is not self._channel:
            return
        method = frame.method
        tag = method.delivery_tag
        first = tag
        if method.multiple:
            first, self._settled_through_tag = self._settled_through_tag + 1, tag
        elif tag == self._settled_through_tag + 1:
            self._settled_through_tag = tag
        answered = [outgoing for each in range(first, tag + 1) if (outgoing := self._unconfirmed.pop(each, None))]
        self._unconfirmed_bytes -= sum([len(outgoing.message.body) for outgoing in answered])
        self._moved_at = time.monotonic()
        if isinstance(method, Basic.Ack):
            self._refusals = 0
            self._worked()
            for outgoing in answered:
                outgoing.settled()
        else:
            self._nacked += answered
        if self._nacked and not self._unconfirmed:
            # After a queue's leader has died, a channel that was nacked once is nacked for ever.
            self._fail(_Nacked())
        elif self._waiting:
            self._thread.at_end_of_turn(self._send)

    def _on_return(self, channel: Channel, *_: object) -> None:
        # The queue is gone. An Ack follows the Return, and must not be believed.
        if channel is self._channel:
            self._fail(LookupError())

    def _lost(self, error: Exception) -> None:
        doubtful = [*self._nacked, *self._unconfirmed.values()]
        self._is_open = False
        self._nacked.clear()
        self._unconfirmed.clear()
        self._unconfirmed_bytes = 0
        # A malformed direct reply-to address makes the broker end the whole connection.
        if doubtful and not self._to_our_queue and (is_crash(error) or isinstance(error, _Nacked | TimeoutError)):
            self._refusals += 1
            if self._refusals >= REFUSALS_BEFORE_GIVING_UP:
                self._worked()
                for outgoing in doubtful:
                    self._undeliverable(outgoing, "The broker keeps rejecting it.")
                return
        for outgoing in doubtful:
            outgoing.marks = (outgoing.marks or {}) | {wire.RESENT: True}
        self._waiting.extendleft(reversed(doubtful))
        if isinstance(error, ChannelClosed | ConnectionClosedByBroker) and (
            found := _TOO_LARGE.search(error.reply_text)
        ):
            self._give_up_larger_than(int(found[1]))

    def _give_up_larger_than(self, limit_bytes: int) -> None:
        self._worked()
        everything, self._waiting = self._waiting, deque()
        for outgoing in everything:
            if len(outgoing.message.body) > limit_bytes:
                self._undeliverable(outgoing, f"It is over the broker's limit of {limit_bytes} bytes.")
            else:
                self._waiting.append(outgoing)

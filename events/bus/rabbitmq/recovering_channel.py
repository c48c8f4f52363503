"""A channel that is opened again whenever it fails, each time after declaring what it needs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pika
from pika.channel import Channel
from pika.exceptions import AMQPConnectionError, ConnectionClosedByBroker, NoFreeChannels

from docsaga.events.bus.rabbitmq import trouble
from docsaga.events.bus.rabbitmq.declarer import Declarer, discard
from docsaga.events.bus.rabbitmq.reconnecting_connection import ReconnectingConnection, delay_seconds
from docsaga.events.bus.rabbitmq.topology import Step

_BROKER_SHUTDOWN = 320


def is_crash(error: Exception) -> bool:
    """Whether the broker ended the whole connection over something that was sent on it."""
    return isinstance(error, ConnectionClosedByBroker) and error.reply_code != _BROKER_SHUTDOWN


class RecoveringChannel(ABC):
    """A subclass says what to declare, and hears when the channel comes and goes."""

    is_worth_reporting = True

    def __init__(self, broker: ReconnectingConnection, declarer: Declarer, name: str) -> None:
        self.name = name
        self.closed = False
        self._broker = broker
        self._thread = broker.thread
        self._declarer = declarer
        self._channel: Channel | None = None
        self._failures = 0

    def open(self) -> None:
        if not self.closed:
            self._declarer.declare(self._declarations(), self._on_declared)

    def shut(self) -> None:
        self.closed = True
        channel, self._channel = self._channel, None
        discard(channel)
        self._broker.troubles.clear(self)

    @abstractmethod
    def _declarations(self) -> Sequence[Step]: ...

    @abstractmethod
    def _opened(self, channel: Channel) -> None: ...

    @abstractmethod
    def _lost(self, error: Exception) -> None: ...

    def _worked(self) -> None:
        if self._failures:
            self._failures = 0
            self._broker.troubles.clear(self)

    def _fail(self, error: Exception) -> None:
        """Give the channel up, and open another soon."""
        channel, self._channel = self._channel, None
        discard(channel)
        self._thread.later(delay_seconds(self._failures), self.open)
        # The connection has its own backoff, and an outage should leave no channel slow to come back.
        if is_crash(error) or not isinstance(error, AMQPConnectionError):
            self._failures += 1
        if self.is_worth_reporting and (sentence := trouble.of_channel(self.name, error, self._failures)):
            self._broker.troubles.report(self, sentence)
        self._lost(error)

    def _on_declared(self, result: object) -> None:
        if self.closed:
            return
        if isinstance(result, Exception):
            self._fail(result)
        else:
            self._broker.when_open(self._open_channel)

    def _open_channel(self, connection: pika.SelectConnection) -> None:
        if self.closed:
            return
        try:
            self._channel = connection.channel(on_open_callback=self._opened)
        except NoFreeChannels:  # Channels to clients that have gone will soon give theirs back.
            self._thread.later(1, self.open)
        else:
            self._channel.add_on_close_callback(self._on_close)

    def _on_close(self, channel: Channel, error: Exception) -> None:
        if channel is self._channel:
            self._fail(error)

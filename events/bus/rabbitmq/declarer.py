"""Runs declarations, one at a time.

A quorum queue is visible a moment before it works, so two declarations side by side could let one of them use it early.
"""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pika
from pika.channel import Channel
from pika.exceptions import AMQPError, ChannelClosedByBroker

from docsaga.events.bus.rabbitmq.reconnecting_connection import ReconnectingConnection
from docsaga.events.bus.rabbitmq.topology import Step

TIMEOUT_SECONDS = 30

Done = Callable[[Any], None]
"""Gets the broker's answer to the last step, or the exception that stopped them."""


class Declarer:
    def __init__(self, broker: ReconnectingConnection) -> None:
        self._broker = broker
        self._jobs: deque[tuple[deque[Step], Done]] = deque()
        self._channel: Channel | None = None
        self._sending = False
        self._attempt = 0
        """Goes up whenever a step ends, which disarms its timer."""

    def declare(self, steps: Sequence[Step], done: Done) -> None:
        """Waits for the connection if need be."""
        if not steps:
            done(None)
            return
        self._jobs.append((deque(steps), done))
        if len(self._jobs) == 1:
            self._broker.when_open(self._send)

    def _send(self, connection: pika.SelectConnection) -> None:
        self._sending = True
        self._broker.thread.later(TIMEOUT_SECONDS, self._on_timeout, self._attempt)
        try:
            if self._channel is None:
                self._channel = connection.channel(on_open_callback=self._on_open)
                self._channel.add_on_close_callback(self._on_close)
            else:
                self._jobs[0][0][0].send(self._channel, callback=partial(self._on_answer, self._channel))
        except (AMQPError, ValueError) as error:
            self._finish(error)

    def _on_open(self, channel: Channel) -> None:
        if channel is self._channel:
            self._go_on()

    def _on_answer(self, channel: Channel, frame: Any) -> None:
        if channel is not self._channel:
            return
        steps = self._jobs[0][0]
        steps.popleft()
        if steps:
            self._go_on()
        else:
            self._finish(frame.method)

    def _on_close(self, channel: Channel, error: Exception) -> None:
        if channel is not self._channel:
            return
        self._channel = None
        if not self._sending:
            return
        steps = self._jobs[0][0]
        if isinstance(error, ChannelClosedByBroker) and error.reply_code == 404 and steps[0].if_missing:
            steps[0] = steps[0].if_missing
            self._go_on()
        else:
            self._finish(error)

    def _on_timeout(self, attempt: int) -> None:
        if attempt == self._attempt:
            channel, self._channel = self._channel, None
            discard(channel)
            self._finish(TimeoutError())

    def _finish(self, result: object) -> None:
        _, done = self._jobs.popleft()
        self._go_on()
        done(result)

    def _go_on(self) -> None:
        self._attempt += 1
        self._sending = False
        if self._jobs:
            # pika is still in the midst of the last answer.
            self._broker.thread.post(self._broker.when_open, self._send)


def discard(channel: Channel | None) -> None:
    if channel is not None and (channel.is_open or channel.is_opening):
        channel.close()

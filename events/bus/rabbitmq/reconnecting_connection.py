"""One connection to the broker, made again whenever it is lost, on whichever host answers."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import pika

from docsaga.events.bus.rabbitmq import trouble
from docsaga.events.bus.rabbitmq.connection import Connection
from docsaga.events.bus.rabbitmq.io_thread import IoThread

_FIRST_SECONDS = 0.05
_MAX_SECONDS = 5.0


class ReconnectingConnection:
    def __init__(
        self, thread: IoThread, hosts: Sequence[pika.ConnectionParameters], troubles: trouble.Troubles
    ) -> None:
        self.thread = thread
        self.troubles = troubles
        self.blocked = False
        self._hosts = hosts
        self._connection: Connection | None = None
        self._waiting: list[Callable[[pika.SelectConnection], None]] = []
        self._turn = 0
        self._failures = 0
        self._refusal: str | None = None
        self._closed: Callable[[], None] | None = None
        thread.post(self._connect)

    @property
    def is_open(self) -> bool:
        """Any thread may ask."""
        connection = self._connection
        return connection is not None and connection.is_open

    def when_open(self, use: Callable[[pika.SelectConnection], None]) -> None:
        if self._connection is not None and self._connection.is_open:
            use(self._connection)
        else:
            self._waiting.append(use)

    def close(self, closed: Callable[[], None]) -> None:
        self._closed = closed
        if self._connection is None:
            closed()
        elif self.blocked:
            self._connection.abort()
        else:
            self._connection.close()

    def abort(self) -> None:
        if self._connection is not None:
            self._connection.abort()

    @property
    def _host(self) -> pika.ConnectionParameters:
        return self._hosts[self._turn % len(self._hosts)]

    def _connect(self) -> None:
        if self._closed is not None:
            return
        try:
            self._connection = Connection(self._host, self._on_open, self._on_end, self._on_end, self.thread.loop)
        except Exception as error:
            self._on_end(None, error)

    def _on_open(self, connection: Any) -> None:
        self._failures = 0
        self._refusal = None
        self.troubles.clear(self)
        connection.add_on_connection_blocked_callback(self._on_blocked)
        connection.add_on_connection_unblocked_callback(self._on_unblocked)
        waiting, self._waiting = self._waiting, []
        for use in waiting:
            self.thread.post(self.when_open, use)

    def _on_end(self, _connection: object, error: BaseException) -> None:
        self._connection = None
        self.blocked = False
        if self._closed is not None:
            self._closed()
            return
        self._refusal = self._refusal or trouble.of_connecting(self._host, error)
        self._turn += 1
        self._failures += 1
        rounds, into_round = divmod(self._failures, len(self._hosts))
        if into_round == 0:
            self.troubles.report(self, self._refusal or trouble.unreachable(self._hosts))
            self._refusal = None
        self.thread.later(delay_seconds(0 if into_round else rounds), self._connect)

    def _on_blocked(self, _connection: object, frame: Any) -> None:
        self.blocked = True
        self.troubles.report(self, trouble.blocked(frame.method.reason))

    def _on_unblocked(self, _connection: object, _frame: object) -> None:
        self.blocked = False
        self.troubles.clear(self)


def delay_seconds(failures: int) -> float:
    """Doubles with each failure in a row. The jitter keeps processes that failed together from returning together."""
    return min(_FIRST_SECONDS * 2.0 ** min(failures, 16), _MAX_SECONDS) * random.uniform(0.5, 1)

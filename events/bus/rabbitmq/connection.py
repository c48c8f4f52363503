"""pika's connection, with three changes for which it has no public API. All use of pika's internals is here."""

import logging
from typing import Any

import pika
from pika.frame import Header

# pika logs a traceback for each failed attempt, and at lower levels whole frames, with the password and the bodies.
# A level that the program has chosen itself stays.
logging.getLogger("pika").setLevel(logging.getLogger("pika").level or logging.CRITICAL + 1)


class Connection(pika.SelectConnection):
    def abort(self) -> None:
        """Drop the socket. `close` waits for the broker's answer, which a blocked or lost broker never gives."""
        self._terminate_stream(ConnectionAbortedError())

    def _send_method(self, *arguments: Any, **keywords: Any) -> None:
        # pika tells the channels of a lost connection one by one, so the first one's callback may use another. An
        # error would end that loop, and nobody would hear that the connection is lost.
        if not self.is_closed:
            super()._send_method(*arguments, **keywords)

    def _process_frame(self, frame_value: Any) -> None:
        if type(frame_value) is Header:
            # pika rejects a message whose headers nest too deeply, and a queue with no dead-letter target then drops
            # it. This way it arrives, without its properties.
            frame_value.decode_error = None
        super()._process_frame(frame_value)

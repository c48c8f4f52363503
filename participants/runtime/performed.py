"""The commands that a worker has lately carried out, in case the coordinator retracts one."""

import threading
import time
from collections import deque

from msgspec import Struct

from docsaga.events.bus.interface import Message
from docsaga.events.commands import Command, decode_commands
from docsaga.events.replies import Reply, Succeeded
from docsaga.events.retraction import Retraction, can_be_retracted, undos_of
from docsaga.events.values import Output

_MAX_BYTES = 2 * 2**20
"""Of their messages. That is a few thousand uploads."""
_KEPT_SECONDS = 900


class _Entry(Struct, gc=False):
    command_id: str
    body: bytes
    """Of the message that brought it. Keeping thousands of decoded commands would slow the worker down."""
    output: Output | None
    size: int
    until: float


class PerformedCommands:
    """A plain queue, since nearly every command is added and hardly any is looked for."""

    def __init__(self, worker: str) -> None:
        self._worker, self._lock = worker, threading.Lock()
        self._entries: deque[_Entry] = deque()
        self._bytes = 0

    def add(self, command: Command, reply: Reply, body: bytes, size: int) -> None:
        """`size` is the command's share of `body`."""
        if can_be_retracted(command):
            entries, now, size = self._entries, time.monotonic(), min(size, _MAX_BYTES)
            output = reply.output if isinstance(reply, Succeeded) else None
            with self._lock:
                entries.append(_Entry(command.id, body, output, size, now + _KEPT_SECONDS))
                self._bytes += size
                while self._bytes > _MAX_BYTES or entries[0].until < now:
                    self._bytes -= entries.popleft().size

    def retract(self, retraction: Retraction) -> list[Message]:
        with self._lock:
            found = [each for each in self._entries if each.command_id == retraction.command_id]
            for each in found:
                self._entries.remove(each)
                self._bytes -= each.size
        if not found:
            return []
        command = next(each for each in decode_commands(found[-1].body) if each.id == retraction.command_id)
        return undos_of(command, found[-1].output, self._worker, retraction)

"""The commands that a worker has lately carried out, in case the coordinator retracts one."""

import threading
import time
from collections import deque

from msgspec import Struct

from docsaga.events.bus.interface import Message
from docsaga.events.commands import Command
from docsaga.events.replies import Reply, Succeeded
from docsaga.events.retraction import Retraction, can_be_retracted, undos_of

_MAX_BYTES = 2 * 2**20
"""Of their messages. That is a few thousand uploads."""
_KEPT_SECONDS = 900


class _Entry(Struct):
    command: Command
    reply: Reply
    size: int
    until: float


class PerformedCommands:
    """A plain queue, since nearly every command is added and hardly any is looked for."""

    def __init__(self, worker: str) -> None:
        self._worker, self._lock = worker, threading.Lock()
        self._entries: deque[_Entry] = deque()
        self._bytes = 0

    def add(self, command: Command, reply: Reply, size: int) -> None:
        if can_be_retracted(command):
            entries, now, size = self._entries, time.monotonic(), min(size, _MAX_BYTES)
            with self._lock:
                entries.append(_Entry(command, reply, size, now + _KEPT_SECONDS))
                self._bytes += size
                while self._bytes > _MAX_BYTES or entries[0].until < now:
                    self._bytes -= entries.popleft().size

    def retract(self, retraction: Retraction) -> list[Message]:
        with self._lock:
            found = [each for each in self._entries if each.command.id == retraction.command_id]
            for each in found:
                self._entries.remove(each)
                self._bytes -= each.size
        if not found:
            return []
        command, reply = found[-1].command, found[-1].reply
        return undos_of(command, reply.output if isinstance(reply, Succeeded) else None, self._worker, retraction)

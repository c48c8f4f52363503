"""The commands that a worker has lately carried out, in case the coordinator retracts one."""

import threading
from typing import NamedTuple

from cachetools import TTLCache

from docsaga.events.bus.interface import Message
from docsaga.events.commands import Command
from docsaga.events.replies import Reply, Succeeded
from docsaga.events.retraction import Retraction, can_be_retracted, undos_of
from docsaga.events.values import Output

_MAX_BYTES = 2 * 2**20
"""Of their messages. That is a few thousand uploads."""
_KEPT_SECONDS = 900


class _Entry(NamedTuple):
    command: Command
    output: Output | None
    size: int


class PerformedCommands:
    def __init__(self, worker: str) -> None:
        self._worker, self._lock = worker, threading.Lock()
        self._entries: TTLCache[str, _Entry] = TTLCache(_MAX_BYTES, _KEPT_SECONDS, getsizeof=lambda each: each.size)

    def add(self, command: Command, reply: Reply, size: int) -> None:
        if can_be_retracted(command):
            entry = _Entry(command, reply.output if isinstance(reply, Succeeded) else None, min(size, _MAX_BYTES))
            with self._lock:
                self._entries[command.id] = entry

    def retract(self, retraction: Retraction) -> list[Message]:
        with self._lock:
            entry = self._entries.pop(retraction.command_id, None)
        return undos_of(entry.command, entry.output, self._worker, retraction) if entry else []

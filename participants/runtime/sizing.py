"""How many commands a worker carries out at once, and how many messages it holds."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from docsaga.participants.runtime.pool import Concurrency

_SHRINK_AFTER_SECONDS = 5
_MAX_PREFETCH = 256
_CGROUP = Path("/sys/fs/cgroup")


class Scaler:
    """Doubles a pool while commands wait, and halves it while they do not. Running work is never disturbed."""

    def __init__(self, concurrency: Concurrency) -> None:
        self._least, self._most = concurrency.least, concurrency.most
        self._needed_at = 0.0

    def size(self, size: int, running: int, backlog: Callable[[], int], now: float) -> int:
        if self._least == self._most:
            return size
        if waiting := backlog():
            self._needed_at = now
            return min(self._most, 2 * size, size + waiting)
        if now - self._needed_at < _SHRINK_AFTER_SECONDS:
            return size
        self._needed_at = now
        return min(size, max(self._least, running, size // 2))


class Prefetch:
    """Quick work needs many messages in hand, to cover the trip to the broker. Slow work must leave them to others."""

    def __init__(self) -> None:
        self.size = 1
        """About half of what the worker finishes in a period."""
        self._finished = 0

    def note_finished(self, count: int) -> bool:
        """True if `size` has changed."""
        self._finished += count
        if self._finished < 4 * self.size or self.size >= _MAX_PREFETCH:
            return False
        self.size *= 2
        return True

    def end_period(self) -> bool:
        """True if `size` has changed."""
        before, finished, self._finished = self.size, self._finished, 0
        while self.size > max(1, finished):
            self.size //= 2
        return self.size != before


def processes_that_fit(memory_each_bytes: int) -> int:
    """One for each core, as far as memory allows. A container's limits count, since the machine's do not show them."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    with suppress(OSError, ValueError):
        memory = min(memory, int((_CGROUP / "memory.max").read_text()))
    return max(1, min(cores, memory // memory_each_bytes))

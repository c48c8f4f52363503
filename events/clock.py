"""A clock for timeouts, which stands still while the process is stopped or suspended, and a detector of clock jumps."""

import threading
import time

_TICK_SECONDS = 0.25
_MAX_GAP_SECONDS = 1.0
_MIN_JUMP_SECONDS = 2.0


class _AwakeClock:
    """The monotonic clock runs on through SIGSTOP, so a thread reads it often, and a long gap is left out."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._read_at: float | None = None
        self._paused_seconds = 0.0

    def read(self) -> float:
        now, read_at = time.monotonic(), self._read_at
        # `_read_at` moves only after a pause has been counted.
        return now - self._paused_seconds if read_at and now - read_at <= _MAX_GAP_SECONDS else self._advance()

    def _advance(self) -> float:
        with self._lock:
            now = time.monotonic()
            if self._read_at is None:
                threading.Thread(target=self._tick, name="clock", daemon=True).start()
            elif now - self._read_at > _MAX_GAP_SECONDS:
                self._paused_seconds += now - self._read_at - _TICK_SECONDS
            self._read_at = now
            return now - self._paused_seconds

    def _tick(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            self._advance()


awake_seconds = _AwakeClock().read


class ClockJumps:
    """Compares the time of day with `awake_seconds`. A pause of the process shows as a jump forward."""

    def __init__(self, now: float) -> None:
        self._offset = now - awake_seconds()

    def measure(self, now: float) -> float:
        """By how many seconds the time of day has jumped since the last jump; 0 if by too little to matter."""
        jump_seconds = now - awake_seconds() - self._offset
        if abs(jump_seconds) < _MIN_JUMP_SECONDS:
            return 0
        self._offset += jump_seconds
        return jump_seconds

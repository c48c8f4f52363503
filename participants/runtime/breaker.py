"""A circuit breaker for failures that a health check does not see, such as those of a service that a handler calls."""

import threading

from cachetools import LRUCache

from docsaga.events.clock import awake_seconds
from docsaga.participants.errors import WorkError
from docsaga.participants.runtime.pool import HeldCommand

_DOCUMENTS_TO_TRIP = 3
_TRIAL_PAUSE_SECONDS = 2
_FORGET_SECONDS = 120
"""A deferred command comes again sooner than this, unless it was cancelled or another worker has done it."""
_MAX_REMEMBERED_DOCUMENTS = 10_000


class CircuitBreaker:
    """Trips when several documents in a row are deferred. One alone may be too large, or need something of its own."""

    def __init__(self) -> None:
        self.error: WorkError | None = None
        """Why the last command was deferred, until one succeeds."""
        self.tripped = False
        self._lock = threading.Lock()
        self._streak: set[str] = set()
        self._deferred_at: LRUCache[str, float] = LRUCache(_MAX_REMEMBERED_DOCUMENTS)
        self._last_deferred_at = self._slowest_seconds = 0.0

    def note_deferral(self, held: HeldCommand, error: WorkError) -> None:
        with self._lock:
            self.error = error
            self._deferred_at[held.command.saga_id] = self._last_deferred_at = awake_seconds()
            self._slowest_seconds = max(self._slowest_seconds, held.working_seconds or 0)
            if not self.tripped:
                self._streak.add(held.command.saga_id)
                self.tripped = len(self._streak) >= _DOCUMENTS_TO_TRIP

    def reset(self) -> None:
        with self._lock:
            self.error, self.tripped, self._slowest_seconds = None, False, 0
            self._streak.clear()

    def review(self, in_hand: list[HeldCommand]) -> None:
        """Reset without a success: if work is lasting far longer than any failure took, or none is left to try."""
        if any((held.working_seconds or 0) > 2 * self._slowest_seconds + _TRIAL_PAUSE_SECONDS for held in in_hand) or (
            not in_hand and awake_seconds() - self._last_deferred_at > _FORGET_SECONDS
        ):
            self.reset()

    @property
    def wants_trial(self) -> bool:
        return self.tripped and awake_seconds() - self._last_deferred_at >= _TRIAL_PAUSE_SECONDS

    def trial_order(self, held: HeldCommand) -> tuple[float, int]:
        """Documents that have not been tried come first, and of those the smallest."""
        with self._lock:
            return self._deferred_at.get(held.command.saga_id, 0), held.command.document.original.size

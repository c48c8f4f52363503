"""The dirty paths of a mirror. Each is queued once, however often it is marked."""

import heapq
from collections import OrderedDict
from dataclasses import dataclass, field

from docsaga.coordinator.mirrors.facts import OPEN_WRITER_SECONDS, Action


@dataclass(slots=True)
class Item:
    """A path, from when it becomes dirty until nothing is left to do about it. Losing one costs only a second look."""

    path: str
    marked_at: float
    changed_at: float
    seen_at: float = 0
    """When the file was still there, if an event has told that it is gone."""
    must_read: bool = False
    """Its file and its output are read even if they seem unchanged, as for `--checksum`."""
    is_open: bool | None = None
    """Whether someone is writing the file, if its events have told."""
    tried: dict[Action, str] = field(default_factory=dict)
    """The requests that have been made for it, each with the file's signature then, so that none is made twice."""
    last_action: Action = "none"
    waits: int = 0
    reads: int = 0
    """How often it was waited for and read. A single pass gives up on a file that never comes to rest."""
    is_unfinished: bool = False
    """Someone is still writing it, which keeps no pass from ending."""
    converts: str | None = None
    """The digest of the content that is being converted for it. Copies of the file wait, and take that conversion."""
    has_waited_for_copy: bool = False
    """It is such a copy, and has had its one wait."""

    def note(self, action: Action, signature: str) -> None:
        """That a request has been made. After a removal or an adoption, the document starts afresh."""
        kept = ("adopt", "clear") if action in ("adopt", "remove") else self.tried
        self.tried = {each: self.tried[each] for each in kept if each in self.tried} | {action: signature}
        self.last_action = action


class WorkQueue:
    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self.ready: OrderedDict[str, None] = OrderedDict()
        self.timers: dict[str, float] = {}
        """By path, when it is to be ready again."""
        self._heap: list[tuple[float, str]] = []
        self._blocked: dict[str, list[str]] = {}

    def add(self, path: str, marked_at: float, *, seen_at: float = 0, is_urgent: bool = False) -> Item:
        item = self.items.get(path) or self.items.setdefault(path, Item(path, marked_at, marked_at, seen_at))
        self.timers.pop(path, None)
        self.ready[path] = None
        if is_urgent:
            self.ready.move_to_end(path, last=False)
        return item

    def add_at(self, item: Item, at: float) -> None:
        """For a path that has had its turn and must wait. One that has been marked again meanwhile stays ready."""
        if item.path in self.ready:
            return
        self.timers[item.path] = at
        heapq.heappush(self._heap, (at, item.path))

    def postpone(self, item: Item, *, until: float) -> None:
        """Moves a path that is ready to a timer."""
        del self.ready[item.path]
        self.add_at(item, until)

    def add_after(self, item: Item, other_path: str) -> None:
        self._blocked.setdefault(other_path, []).append(item.path)

    def release(self, path: str) -> None:
        """Those that waited for this path are ready."""
        for other in reversed(self._blocked.pop(path, ())):
            if other in self.items:
                self.add(other, 0, is_urgent=True)

    def done(self, item: Item) -> None:
        self.items.pop(item.path, None)
        self.ready.pop(item.path, None)
        self.timers.pop(item.path, None)
        self.release(item.path)

    def take(self, count: int) -> list[Item]:
        return [self.items[self.ready.popitem(last=False)[0]] for _ in range(min(count, len(self.ready)))]

    def fire_timers(self, now: float) -> None:
        """A timer that lies further ahead than any is set is from before the clock was turned back."""
        while self._heap and not now < self._heap[0][0] <= now + OPEN_WRITER_SECONDS:
            at, path = heapq.heappop(self._heap)
            if self.timers.get(path) == at:
                self.add(path, 0, is_urgent=True)

    def seconds_to_next_timer(self, now: float) -> float:
        return max(0, self._heap[0][0] - now) if self._heap else float("inf")

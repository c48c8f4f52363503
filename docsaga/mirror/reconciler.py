"""The loop of a mirror, for one pass, a watch or a dry run: it marks paths as dirty, and gives them to the worker."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec import json

from docsaga.client.requests import Gateway
from docsaga.coordinator.mirrors.facts import RESTRICTED, Policy
from docsaga.coordinator.mirrors.removals import Removals, closed_if_moved, judge_removals, needs_listing
from docsaga.errors import CheckFailedError
from docsaga.events.log.database import LogUnavailableError
from docsaga.events.log.mirrors import Files, drop_refused_source, read_files, read_sources, scratch_copy, update_source
from docsaga.mirror import ownership
from docsaga.mirror.audience import Audience
from docsaga.mirror.destinations import Destinations
from docsaga.mirror.mirrors import Mirror
from docsaga.mirror.observer import Observer
from docsaga.mirror.passes import Change, Pass
from docsaga.mirror.worker import Worker
from docsaga.participants.errors import WorkError
from docsaga.reports.sources import count_files, troubles_of
from docsaga.sources import keys
from docsaga.wiring.resources import Resources

_POLL_SECONDS = 1
_RETRY_SECONDS = 15
_BURST_GAP_SECONDS = 1
"""Events that are closer together than this are one change of the source, such as the copy of a folder."""
_REPLACEMENT_SECONDS = 60
"""Files that came so shortly before others went may have been put in their place, and do not enlarge the mirror."""
_COMMIT_LAG_SECONDS = 10
"""A commit is stamped before it is visible, and by another machine's clock."""
_OUTAGES = (WorkError, CheckFailedError, LogUnavailableError)
"""They end a pass, and a watch goes on."""


class FirstScan(NamedTuple):
    """Options that hold until a scan has succeeded."""

    checksum: bool = False
    take_over: bool = False


class Event(NamedTuple):
    """A hint that something has happened at a path of the source. The empty path is all of it."""

    path: str
    is_folder: bool = False
    is_gone: bool = False
    is_open: bool | None = None
    """Whether a writer has the file open. Only a write, a close and a rename tell."""

    @property
    def is_write(self) -> bool:
        """Whether the file has just been written, or renamed into its place."""
        return self.is_open is not None and not self.is_gone


class Reconciler:
    """Only `wait` sleeps, and a crash may lose all that it holds. Without a gateway, it is a dry run."""

    def __init__(
        self,
        resources: Resources,
        gateway: Gateway | None,
        mirror: Mirror,
        policy: Policy,
        first_scan: FirstScan,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.mirror, self.has_ended = mirror, False
        self._resources, self._gateway, self._policy, self._clock = resources, gateway, policy, clock
        self._first_scan = first_scan
        self._is_first_pass = self._wants_scan = True
        self._pass = Pass(mirror, is_dry=gateway is None)
        self._files: Files | None = None
        self._worker: Worker | None = None
        """None until a scan succeeds, and again after an outage."""
        self._events: list[Event] = []
        self._scanned_at = self._next_scan_at = self._polled_at = self._burst_at = self._last_event_at = 0.0

    @property
    def dirty(self) -> int:
        return len(self._worker.queue.items) if self._worker else 0

    def mark(self, event: Event) -> None:
        """The next `step` puts its path in the worker's queue."""
        self._events.append(event)

    def wait(self, for_event: Callable[[float], object]) -> None:
        """Until the next `step` may have something to do."""
        worker = self._worker
        if self._events or self._wants_scan or self.has_ended or (worker and worker.queue.ready and worker.room):
            return
        seconds = min(_POLL_SECONDS, worker.queue.seconds_to_next_timer(self._clock())) if worker else _POLL_SECONDS
        if worker and worker.follower and worker.follower.pending:
            worker.follower.wait(seconds)
        else:
            for_event(seconds)

    def step(self) -> Iterator[Change | Pass]:
        """Raises `UsageError` for someone else's mirror."""
        try:
            yield from self._step()
        except _OUTAGES as error:
            self._pass.troubles.append(str(error))
            self._worker, self._wants_scan, self._scanned_at = None, False, self._clock()
            self._next_scan_at = self._scanned_at + min(_RETRY_SECONDS, self.mirror.interval_seconds)
            yield self._end_pass()

    def _step(self) -> Iterator[Change | Pass]:
        now = self._clock()
        self._take_events(now)
        if self._policy.is_watch and not self._wants_scan:
            self._poll(now)
            if not (self._scanned_at <= now < self._next_scan_at or (self._worker and self._worker.queue.ready)):
                self._wants_scan = True
                if self._pass.is_active:
                    yield self._end_pass()  # On a drive that is never still, it would have no end.
        if self._wants_scan:
            self._scan(now)
        if (worker := self._worker) is None:
            return
        for change in worker.work():
            self._pass.count(change)
            if not change.is_adoption or change.lost_edits:
                yield change
        self._pass.is_active, worker.has_written = self._pass.is_active or worker.has_written, False
        # Every new file has been read by now, so a removal that is a move is known for one.
        # A pass judges them all at once, with those that a conversion finds to have a password.
        if not worker.queue.ready and (self._policy.is_watch or not (worker.queue.timers or worker.is_following)):
            self._judge_removals(worker)
        if self._pass.is_active and not (worker.is_busy or self._wants_scan):
            yield self._end_pass()

    def _take_events(self, now: float) -> None:
        events, self._events, worker = self._events, [], self._worker
        if events and abs(now - self._last_event_at) > _BURST_GAP_SECONDS:
            self._burst_at = now
        for event in events:
            self._last_event_at, path = now, keys.path_text(event.path)
            seen_at = self._burst_at - _REPLACEMENT_SECONDS if event.is_gone else 0
            if worker is None:
                self._next_scan_at = min(self._next_scan_at, self._scanned_at + _POLL_SECONDS)
            elif not path:
                self._wants_scan = True
            elif event.is_folder:
                for each in worker.observer.scan_folder(path):
                    worker.queue.add(each, self._burst_at, seen_at=seen_at).changed_at = now
            else:
                worker.observer.note_event(path, is_gone=event.is_gone)
                known = worker.queue.items.get(path)
                is_fresh = known is None or (path in worker.queue.timers and now - known.marked_at < _BURST_GAP_SECONDS)
                item = worker.queue.add(path, self._burst_at, seen_at=seen_at, is_urgent=True)
                item.changed_at, item.is_open = now, item.is_open if event.is_open is None else event.is_open
                # A look would only find that the file has not settled. One that is written for long is looked at.
                if is_fresh and event.is_write:
                    worker.queue.postpone(item, until=now + self._policy.settle_seconds)

    def _poll(self, now: float) -> None:
        """Finds what no event tells: a request for a pass, another drive, a removed mirror, and others' changes."""
        files, worker = self._files, self._worker
        if files is None or abs(now - self._polled_at) < _POLL_SECONDS:
            return
        try:
            wanted_at = next((row.wanted_at for row in read_sources(files.database) if row.key == files.source), None)
            changed = files.changed_by_others(self._polled_at - _COMMIT_LAG_SECONDS) if worker else []
        except LogUnavailableError:
            return
        self._polled_at = now
        has_changed = worker and (worker.observer.has_moved() or worker.observer.destinations.lack_owner_file())
        self._wants_scan = self._scanned_at < (wanted_at or 0) <= now or bool(has_changed)
        for path in changed:
            if worker and path not in worker.queue.items:
                worker.queue.add(path, now)

    def _scan(self, now: float) -> None:
        resources, gateway, mirror, options = self._resources, self._gateway, self.mirror, self._first_scan
        self._pass.has_scanned = self._pass.is_active = True
        if gateway and self._policy.is_watch:
            # It also finishes what others have left, such as notifications and deadlines.
            gateway.dispatcher.serve_if_free()
        owned = resources.with_retry(lambda: ownership.find(resources, mirror, take_over=options.take_over))
        if gateway:
            files = self._files = Files(resources.database, owned.row.key)
            ownership.introduce(resources, mirror, owned)
        else:
            files = self._files = self._files or scratch_copy(
                resources.database if resources.has_log else None, owned.row.key
            )
        observer = Observer(mirror, owned.row, files)
        audience = Audience(mirror, owned.row.audience, take_over=options.take_over)
        stores = ownership.open_stores(gateway, mirror, owned._replace(row=observer.row), audience)
        if gateway:
            drop_refused_source(resources.database, mirror.name)
        if gateway and (options.checksum or not files.document_ids(1)):
            files.add_missing_rows()
        observer.require_files()
        destinations = Destinations(stores, partial(resources.load, whole=True))
        dirty = observer.scan(destinations, everything=options.checksum or self._policy.reconverts)
        worker = self._worker = self._worker or Worker(resources, gateway, observer, self._policy, self._clock)
        worker.observer = observer
        for path in dirty:
            worker.queue.add(path, now).must_read |= options.checksum
        self._first_scan, self._wants_scan = FirstScan(), False
        self._scanned_at, self._next_scan_at = now, now + mirror.interval_seconds
        self._polled_at, self._last_event_at = now, 0

    def _judge_removals(self, worker: Worker) -> None:
        observer, files, now = worker.observer, worker.observer.files, self._clock()
        if observer.row.listed_at != self._scanned_at:
            observer.row = observer.row._replace(listed_at=self._scanned_at)
            update_source(files.database, files.source, listed_at=self._scanned_at)
        if not worker.due:
            return
        due = [row for row in read_files(files.database, worker.due).values() if row.status in ("gone", "held")]
        others = [*files.with_status("gone"), *files.counted_since(now - self._policy.window_seconds)]
        same_content = files.with_contents({row.content for row in (*due, *others)} - {""})
        removals = Removals(due, others, same_content, files.count_staying, files.allowed_holds())
        judged = judge_removals(removals, self._policy, now, is_asked=self._is_first_pass)
        if any(row.status == "held" and not row.is_closed for row in judged):
            judged = closed_if_moved(judged, files.skipped_as(RESTRICTED))
        changed = set(judged) - set(due)
        is_stale = needs_listing(changed, self._scanned_at, observer.unlisted, is_empty=not files.has_present())
        self._wants_scan = is_stale and self._gateway is not None
        if not self._wants_scan:
            files.save(list(changed))
            self._pass.has_held |= any(row.status == "held" for row in changed)
            self._pass.is_active |= bool(changed)
            worker.resume({row.id for row in judged if row.status == "allowed" or (row.is_closed and row in changed)})

    def _end_pass(self) -> Pass:
        ended, files, now = self._pass, self._files, self._clock()
        self._pass, self.has_ended = Pass(self.mirror, is_dry=ended.is_dry), not self._policy.is_watch
        self._is_first_pass &= self._worker is None
        try:
            if files:
                ended.counts, ended.files = count_files(self._resources, files, with_outdated=ended.has_scanned), files
                ended.troubles += troubles_of(files) if ended.counts.unreadable else []
            if files and ended.is_news:
                success = {} if ended.troubles or ended.counts.held else {"succeeded_at": now}
                update_source(
                    files.database, files.source, last_pass=json.encode(ended.record(now)).decode(), **success
                )
        except LogUnavailableError as error:
            ended.troubles += [] if ended.troubles else [str(error)]
        return ended

"""Waits for the outcomes of documents and for their notifications, and gives up, saying why, when none can come."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from docsaga.client.queries import forgotten_statuses
from docsaga.errors import CheckFailedError
from docsaga.events.clock import awake_seconds
from docsaga.events.log.reading import Status
from docsaga.events.log.rows import SagaRow
from docsaga.events.summary import Summary
from docsaga.events.values import Problem
from docsaga.reports.activity import Activity, awaited_workers
from docsaga.reports.terminal import counted
from docsaga.wiring.dispatcher import Dispatcher

_MAX_IN_FLIGHT = 1000
_SUBMITTED_FIRST = 25
"""Few, so that the work starts soon."""
SUBMITTED_TOGETHER = 100
_BRIEF_WAIT_SECONDS = 3
_POLL_SECONDS = 0.25
_SECONDS_A_ROW = 2.5e-4
"""The pause between polls grows with the sagas polled, so that polling takes a small share of the time."""


class Answer(NamedTuple):
    """To a request about one document."""

    id: str
    refusal: Problem | None = None
    changed: bool = False
    """False if the document already was as the request would make it."""
    needs_original: bool = False
    """It has no working copy, and its file is to be read from its source."""


def outcomes(dispatcher: Dispatcher, answers: Iterable[Answer], *, wait: bool) -> Iterator[Summary | Problem | None]:
    """Gives each request's refusal or outcome, and None after each poll.

    Without `wait`, work that another process does is waited for only briefly.
    """
    follower, reader = Follower(dispatcher), dispatcher.resources.reader
    for answer in answers:
        if answer.refusal:
            yield answer.refusal
        else:
            follower.add([answer.id])
    dispatcher.adopt(sorted(follower.pending))
    leave_at = time.monotonic() + _BRIEF_WAIT_SECONDS
    try:
        while follower.pending and (wait or dispatcher.is_working or time.monotonic() < leave_at):
            yield from (status.summary for status in follower.collect())
            yield None
            if follower.pending:
                follower.wait()
    except StalledError:
        yield from (status.summary for status in reader.statuses(follower.pending).values())
        raise
    last = reader.statuses(follower.pending)
    last |= forgotten_statuses(reader.database, follower.pending - last.keys())
    yield from (status.summary for status in last.values())


class Follower:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.pending: set[str] = set()
        self.rows: list[SagaRow] = []
        """Of the pending sagas, at the last poll."""
        self.activity: Activity | None = None
        self._dispatcher = dispatcher
        self._progress: object = None
        self._moved_at = awake_seconds()
        self._health_problems: dict[str, str] = {}
        """By worker, since the last progress."""

    def add(self, saga_ids: Iterable[str]) -> None:
        self.pending.update(saga_ids)

    @property
    def room(self) -> int:
        """How many to submit before the next poll. A poll costs as much as the sagas in flight, so as many again."""
        return max(0, min(_MAX_IN_FLIGHT - len(self.pending), max(_SUBMITTED_FIRST, len(self.pending))))

    def wait(self, seconds: float = _POLL_SECONDS) -> None:
        time.sleep(min(1, _SECONDS_A_ROW * len(self.pending)))
        self._dispatcher.changed.wait(min(seconds, _POLL_SECONDS))

    def collect(self) -> list[Status]:
        """Those that have nothing left to do, record included. They are no longer pending."""
        self._dispatcher.serve_if_free()
        self._dispatcher.changed.clear()
        reader = self._dispatcher.resources.reader
        rows = self._dispatcher.resources.with_retry(lambda: reader.rows(self.pending))
        now = time.time()
        idle = [row.id for row in rows.values() if row.is_idle(now)]
        found = self._dispatcher.resources.with_retry(lambda: reader.statuses(idle)).values()
        statuses = [each for each in found if each.row.is_idle(now)]
        if gone := self.pending - rows.keys():
            statuses += self._dispatcher.resources.with_retry(
                lambda: forgotten_statuses(reader.database, gone)
            ).values()
        self.pending.difference_update(status.row.id for status in statuses)
        self.rows = [rows[each] for each in self.pending]
        self.activity = self._dispatcher.resources.with_retry(lambda: Activity(reader))
        self._watch_for_stall(self.activity)
        return statuses

    def finish_the_rest(self) -> Iterator[int]:
        """A process that serves a home alone finishes all that is unfinished in it. Gives how many are left."""
        dispatcher = self._dispatcher
        dispatcher.serve_if_free()
        while (
            dispatcher.service
            and dispatcher.service.embedded
            and (busy := dispatcher.resources.with_retry(self._unfinished))
        ):
            self.add(busy)
            while self.pending:
                yield len(self.pending)
                self.wait()
                self.collect()

    def _unfinished(self) -> list[str]:
        """Without any whose events cannot be read, which would never finish."""
        resources = self._dispatcher.resources
        states = resources.load_all(resources.reader.unfinished(time.time()))
        return [saga_id for saga_id, state in states.items() if not isinstance(state, Problem)]

    def _watch_for_stall(self, activity: Activity) -> None:
        now, service = awake_seconds(), self._dispatcher.service
        patience_seconds = self._dispatcher.resources.settings.patience_seconds
        progress = {(row.id, row.state, row.done) for row in self.rows}
        awaited = {worker for row in self.rows for worker in awaited_workers(row)}
        reasons = {worker: activity.obstacle(worker) for worker in awaited}
        trouble = (service.coordinator.trouble or service.bus.trouble()) if service else None
        is_at_work = any(each.busy and not reasons[name] for name in awaited for each in activity.workers[name])
        if progress != self._progress or (is_at_work and not trouble):
            self._progress, self._moved_at = progress, now
            self._health_problems.clear()
        self._health_problems.update(
            (name, reason) for name, reason in reasons.items() if reason and activity.workers[name]
        )
        present = (reason or self._health_problems.get(name) for name, reason in reasons.items())
        recent = [trouble] if trouble else list(dict.fromkeys(filter(None, present)))
        if not recent and not awaited and any(row.state == "deleted" for row in self.rows):
            recent = ["Nothing is finishing the forget: start `docsaga coordinator`."]
        if self.pending and recent and now - self._moved_at > patience_seconds:
            raise StalledError(
                f"Gave up after {patience_seconds:g} s without progress. {' '.join(recent)} "
                f"{counted(len(self.pending), 'document is', 'documents are')} unfinished and safe in the log. "
                "Run the same command to continue."
            )


class StalledError(CheckFailedError):
    pass


def flush_notifications(dispatcher: Dispatcher) -> str | None:
    """For as long as some go out within `patience_seconds` of each other. Says in a sentence if any are left."""
    resources = dispatcher.resources
    workers = {each.worker for each in resources.catalog.webhooks or ()}
    if not workers or not (rows := dispatcher.resources.with_retry(resources.reader.notifying)):
        return None
    if resources.settings.broker_url and dispatcher.service is None:
        return None  # The system's own workers send them.
    dispatcher.serve_if_free()
    only = dispatcher.service.coordinator.only if dispatcher.service else None
    pending = {row.id for row in rows if only is None or row.id in only}
    patience_seconds, moved_at = resources.settings.patience_seconds, awake_seconds()
    while pending:
        dispatcher.serve_if_free()
        dispatcher.changed.clear()
        rows = dispatcher.resources.with_retry(resources.reader.notifying)
        rows = [row for row in rows if row.id in pending and not workers.isdisjoint(awaited_workers(row))]
        if len(rows) < len(pending):
            pending, moved_at = {row.id for row in rows}, awake_seconds()
        left_seconds = moved_at + patience_seconds - awake_seconds()
        if left_seconds <= 0 or not any(_is_tried_within(row, left_seconds) for row in rows):
            break
        time.sleep(min(1, _SECONDS_A_ROW * len(rows)))
        dispatcher.changed.wait(_POLL_SECONDS)
    if not pending:
        return None
    # A worker that its receiver has paused ends with this process, and nothing can tell the reason afterwards.
    activity = resources.with_retry(lambda: Activity(resources.reader))
    reasons = " ".join(filter(None, (activity.obstacle(each) for each in sorted(workers) if activity.workers[each])))
    return (
        f"{counted(len(pending), 'document has', 'documents have')} notifications that could not be sent yet. "
        f"{reasons or '`docsaga status` says why.'} They are kept, and the next `run`, `sync` or `serve` sends them."
    )


def _is_tried_within(row: SagaRow, seconds: float) -> bool:
    is_out = any(sent_at is not None for sent_at in row.sent_times().values())
    return is_out or row.wake_at is None or row.wake_at < time.time() + seconds

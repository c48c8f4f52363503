"""Waits for sagas to come to rest, and gives up, saying why, when they cannot."""

import time
from collections.abc import Iterable, Iterator

from docsaga.errors import CheckFailedError
from docsaga.events.clock import awake_seconds
from docsaga.events.log.reading import Status
from docsaga.events.log.rows import SagaRow
from docsaga.reports.terminal import counted
from docsaga.reports.waiting import Activity, awaited_workers
from docsaga.wiring.desk import Desk

_POLL_SECONDS = 0.25
_SECONDS_A_ROW = 1e-4
"""The pause between looks grows with the sagas looked at, so that looking takes a small share of the time."""


class Follower:
    def __init__(self, desk: Desk) -> None:
        self.pending: set[str] = set()
        self.rows: list[SagaRow] = []
        """Of the pending sagas, at the last look."""
        self.activity: Activity | None = None
        self._desk = desk
        self._footprint: object = None
        self._moved_at = awake_seconds()
        self._health_problems: dict[str, str] = {}
        """By worker, since the last progress."""

    def add(self, saga_ids: Iterable[str]) -> None:
        self.pending.update(saga_ids)

    def wait(self) -> None:
        time.sleep(min(1, _SECONDS_A_ROW * len(self.pending)))
        self._desk.changed.wait(_POLL_SECONDS)

    def collect(self) -> list[Status]:
        """Those that have nothing left to do, record included. They are no longer pending."""
        self._desk.serve_if_free()
        self._desk.changed.clear()
        reader = self._desk.resources.reader
        rows = self._desk.with_retry(lambda: reader.rows(self.pending))
        idle = [row.id for row in rows.values() if not row.busy]
        statuses = [each for each in self._desk.with_retry(lambda: reader.statuses(idle)).values() if not each.row.busy]
        self.pending.difference_update(status.row.id for status in statuses)
        self.rows = [rows[each] for each in self.pending]
        self.activity = self._desk.with_retry(lambda: Activity(reader))
        self._watch_for_stall(self.activity)
        return statuses

    def finish_the_rest(self) -> Iterator[int]:
        """A process that serves a home alone sees to all that is unfinished in it. Gives how many are left."""
        desk = self._desk
        desk.serve_if_free()
        while desk.service and desk.service.embedded and (busy := desk.with_retry(desk.resources.reader.busy)):
            self.add(row.id for row in busy)
            while self.pending:
                yield len(self.pending)
                self.wait()
                self.collect()

    def _watch_for_stall(self, activity: Activity) -> None:
        now, service = awake_seconds(), self._desk.service
        patience_seconds = self._desk.resources.settings.patience_seconds
        footprint = {(row.id, row.state, row.done) for row in self.rows}
        awaited = {worker for row in self.rows for worker in awaited_workers(row)}
        reasons = {worker: activity.obstacle(worker) for worker in awaited}
        trouble = (service.coordinator.trouble or service.bus.trouble()) if service else None
        is_at_work = any(each.busy and not reasons[name] for name in awaited for each in activity.workers[name])
        if footprint != self._footprint or (is_at_work and not trouble):
            self._footprint, self._moved_at = footprint, now
            self._health_problems.clear()
        self._health_problems.update(
            (name, reason) for name, reason in reasons.items() if reason and activity.workers[name]
        )
        present = (reason or self._health_problems.get(name) for name, reason in reasons.items())
        recent = [trouble] if trouble else list(dict.fromkeys(filter(None, present)))
        if self.pending and recent and now - self._moved_at > patience_seconds:
            raise StalledError(
                f"Gave up after {patience_seconds:g} s without progress. {' '.join(recent)} "
                f"{counted(len(self.pending), 'document is', 'documents are')} unfinished and safe in the log; "
                "the same command goes on from here."
            )


class StalledError(CheckFailedError):
    pass

"""Why a saga is not moving, from what the workers have lately said of themselves."""

import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from docsaga.events.bus import names
from docsaga.events.command_id import CommandId
from docsaga.events.history import Event
from docsaga.events.log.codec import UnreadableError
from docsaga.events.log.reading import LogReader, read_events
from docsaga.events.log.rows import HeartbeatRow, SagaRow, WorkerRow
from docsaga.events.replies import PRESENCE_SECONDS, UNNAMED_CONSUMERS
from docsaga.events.saga_events import (
    CommandDeferred,
    CommandFailed,
    CommandSucceeded,
    CompensationStarted,
    DeadlinePassed,
    WaitStarted,
)

EMBEDDED_SITE = "embedded:"
"""Starts the instance name of a worker on an in-process bus."""

_SILENCE_SECONDS = 3 * PRESENCE_SECONDS
_HEARTBEAT_SECONDS = 6
_LATEST_EVENTS = 40


class LongStep(NamedTuple):
    step: str
    working_seconds: float
    done: float | None
    total: float | None

    def __str__(self) -> str:
        progress = f", {amount(self.done)} of {amount(self.total)}" if self.total and self.done is not None else ""
        return f"{self.step} for {self.working_seconds:.0f} s{progress}"


def amount(number: float) -> str:
    """Never with an exponent."""
    return f"{number:,.2f}".rstrip("0").rstrip(".")


def setbacks(reader: LogReader, rows: Iterable[SagaRow], *, of_webhooks: bool = False) -> dict[str, str]:
    """By saga, why a task that is still open was last handed back or failed. Its worker may well be healthy."""
    tails = {row.id: max(0, row.version - _LATEST_EVENTS) for row in rows if awaited_workers(row)}
    reasons: defaultdict[str, dict[tuple[int, str, int], str]] = defaultdict(dict)
    with suppress(UnreadableError), reader.database.reading() as connection:
        for saga_id, event in read_events(connection, tails):
            _note_setback(reasons[saga_id], event)
    return {
        saga_id: reason
        for saga_id, by_task in reasons.items()
        for (_, stage, _), reason in by_task.items()
        if is_webhook(stage) == of_webhooks
    }


def is_webhook(stage_or_worker: str) -> bool:
    return stage_or_worker.startswith("notify.")


def _note_setback(reasons: dict[tuple[int, str, int], str], event: Event) -> None:
    if isinstance(event, CompensationStarted | DeadlinePassed):
        reasons.clear()
    elif isinstance(event, CommandSucceeded | CommandFailed | CommandDeferred | WaitStarted):
        command = CommandId.parse(event.command_id)
        reasons.pop(task := (command.run, command.stage, command.item), None)
        if isinstance(event, CommandDeferred):
            reasons[task] = event.reason
        elif isinstance(event, CommandFailed) and event.retry_at:
            reasons[task] = event.problem.message


def awaited_workers(row: SagaRow) -> list[str]:
    return list(dict.fromkeys(filter(None, map(names.worker_of, row.sent_times()))))


class Activity:
    """The workers and the long steps of one moment."""

    def __init__(self, reader: LogReader) -> None:
        now = time.time()
        # Why a worker is unwell may be what it said of another source's document.
        self._gives_reasons = reader.reach is None or reader.reach.sources is None
        self.workers: defaultdict[str, list[WorkerRow]] = defaultdict(list)
        heard = reader.workers(now - _SILENCE_SECONDS)
        speak_for_themselves = {each.worker for each in heard if not each.instance.startswith(UNNAMED_CONSUMERS)}
        for each in heard:
            is_unnamed = each.instance.startswith(UNNAMED_CONSUMERS)
            if each.concurrency and not (is_unnamed and each.worker in speak_for_themselves):
                self.workers[each.worker].append(each)
        self._heartbeats: defaultdict[str, list[HeartbeatRow]] = defaultdict(list)
        for heartbeat in reader.heartbeats(now - _HEARTBEAT_SECONDS):
            self._heartbeats[heartbeat.saga_id].append(heartbeat)

    def obstacle(self, worker: str) -> str | None:
        instances = self.workers.get(worker)
        if not instances:
            return f"No worker is serving {worker}."
        if not all(instance.unwell for instance in instances):
            return None
        return instances[0].unwell if self._gives_reasons else f"The worker {worker} is unhealthy."

    def obstacles(self, row: SagaRow) -> list[str]:
        return list(self.obstructed(row).values())

    def obstructed(self, row: SagaRow) -> dict[str, str]:
        """By worker, why the saga gets no answer from it."""
        # A worker in another language may send heartbeats and no presence, or neither.
        heard = {step.step for step in self.long_steps(row)}
        return {each: reason for each in awaited_workers(row) if each not in heard and (reason := self.obstacle(each))}

    def long_steps(self, row: SagaRow) -> list[LongStep]:
        # A heartbeat from before all that is out was for a command that has since been answered.
        since = min(filter(None, row.sent_times().values()), default=float("inf"))
        return [
            LongStep(CommandId.parse(beat.command_id).stage, beat.working_seconds, beat.done, beat.total)
            for beat in self._heartbeats.get(row.id, ())
            if beat.heard_at >= since and beat.working_seconds is not None
        ]

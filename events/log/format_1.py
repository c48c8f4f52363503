"""Reads events of format 1 as today's, one for one, so that every version keeps its number.

Format 1 left some decisions to the fold: what a compensation covers, which failures are skipped, and which
idempotency keys a run goes on using. They are made again here by that format's rules, and written into the events.
"""

from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from docsaga.events import history, saga_events
from docsaga.events.command_id import CommandId
from docsaga.events.history import DeliveryOrder, Event
from docsaga.events.plans import Plan, Step
from docsaga.events.saga_events import BaseEvent, StageKey
from docsaga.events.values import Document

_RECORD, _COPIES = (0, "record"), (0, "copy")
_PLANS = ('{"type":"RunStarted"', '{"type":"RunQueued"')


class RunStarted(BaseEvent, frozen=True):
    run: int
    plan: Plan
    prefixes: dict[str, str] = {}
    kept: dict[str, int] = {}
    traceparent: str | None = None
    found: tuple[str, ...] = ()


class RunQueued(BaseEvent, frozen=True):
    plan: Plan
    document: Document | None = None
    missing: tuple[str, ...] = ()
    traceparent: str | None = None


class _Stage(NamedTuple):
    step: Step
    document: Document | None
    key_run: int
    place: str | None = None
    """A location and a prefix."""


_decode = json.Decoder(Event).decode
_decode_planned = json.Decoder(RunStarted | RunQueued).decode


class Upgrader:
    """For one stream, from its first event."""

    def __init__(self) -> None:
        self._document: Document | None = None
        self._run = 0
        self._stages: dict[StageKey, _Stage] = {}
        self._deliveries: dict[str, int] = {}
        self._spared: set[str] = set()
        """Places where another log had delivered."""
        self._stopped: set[StageKey] = set()
        self._undoing: tuple[StageKey, ...] = ()
        self._has_copies = self._is_deleting = False

    def upgrade(self, data: str) -> Event:
        if data.startswith(_PLANS):
            # An infinite timeout was accepted, and written as null.
            old = _decode_planned(data.replace('"timeout_seconds":null', '"timeout_seconds":1e9'))
            if isinstance(old, RunStarted):
                return self._run_started(old)
            return history.RunQueued(old.at, _upgraded(old.plan), old.document, old.traceparent, bool(old.missing))
        event: Event = _decode(data)
        match event:
            case history.DocumentAccepted():
                self._document = event.document
            case history.CopyDiscarded():
                self._has_copies = True
            case saga_events.CommandFailed() if event.retry_at is None:
                command = CommandId.parse(event.command_id)
                return replace(event, skipped=command.action == "do" and self._skips((command.run, command.stage)))
            case saga_events.DeadlinePassed():
                return replace(event, skipped=event.action == "do" and self._skips((event.run, event.stage)))
            case saga_events.CompensationStarted():
                self._is_deleting = event.goal == "deleted"
                self._undoing = tuple(self._stages) if self._is_deleting else self._scope()
                self._stopped.update(self._undoing)
                return replace(event, stages=self._being_undone())
            case saga_events.UndoResumed():
                return replace(event, stages=self._being_undone())
            case saga_events.CameToRest(state="completed"):
                self._spared -= self._places()
        return event

    def _skips(self, key: StageKey) -> bool:
        return key == _RECORD or (self._stages[key].step.optional and key not in self._stopped)

    def _places(self) -> set[str]:
        return {stage.place for (run, _), stage in self._stages.items() if run == self._run and stage.place}

    def _scope(self) -> tuple[StageKey, ...]:
        places = self._places() - self._spared
        return tuple(
            key
            for key, stage in self._stages.items()
            if (stage.place in places if stage.place else key[0] == self._run)
        )

    def _being_undone(self) -> tuple[StageKey, ...]:
        return (*self._undoing, _COPIES) if self._is_deleting and self._has_copies else self._undoing

    def _run_started(self, old: RunStarted) -> history.RunStarted:
        if self._is_deleting:
            self._spared.clear()
        self._run, self._is_deleting = old.run, False
        orders, places = [], {}
        for index, destination in enumerate(old.plan.destinations):
            if prefix := old.prefixes.get(destination.slug):
                places[destination] = place = destination.location + prefix
                self._spared |= {place} if destination.location in old.found else set()
                number = self._deliveries.setdefault(place, len(self._deliveries))
                order = DeliveryOrder(number, destination.slug, index, prefix, omits=destination.omits)
                orders.append(replace(order, shared=place in self._spared))
        is_new: dict[str, bool] = {}
        """By step: it, or something before it, is made anew."""
        key_runs = {}
        for step in old.plan.steps:
            after_new = any(is_new.get(name) for name in (*step.after, (step.each or "").partition(".")[0]))
            earlier = self._stages.get((old.run - 1, step.name))
            is_new[step.name] = after_new
            if step.per_destination:
                for destination in (each for each in places if step.name not in each.omits):
                    stage = _Stage(step, self._document, old.run, places[destination])
                    self._stages[old.run, f"{step.name}.{destination.slug}"], is_new[step.name] = stage, True
            elif step.name not in old.kept:
                if earlier and not earlier.step.undo and earlier.document == self._document and not after_new:
                    key_runs[step.name] = earlier.key_run
                is_new[step.name] = step.name not in key_runs
                self._stages[old.run, step.name] = _Stage(step, self._document, key_runs.get(step.name, old.run))
        plan = _upgraded(old.plan)
        return history.RunStarted(old.at, old.run, plan, 1, tuple(orders), old.kept, key_runs, (), old.traceparent)


def _upgraded(plan: Plan) -> Plan:
    steps = (replace(step, overwrites=step.per_destination and step.name == "markdown") for step in plan.steps)
    return replace(plan, steps=tuple(steps))

"""Which parts of a document's state still matter. The others are retired, so that it does not grow with its history.

A decision on the state that is left is the same as on the whole, unless `needs_history` says otherwise.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from msgspec import json

from docsaga.coordinator.documents import checkpoint
from docsaga.coordinator.documents.state import (
    COPIES,
    MAINTENANCE_RUN,
    MAX_WRITTEN,
    Delivery,
    DocumentStage,
    DocumentState,
)
from docsaga.coordinator.saga.stage import SparseList
from docsaga.events import history, requests, saga_events
from docsaga.events.command_id import CommandId
from docsaga.events.history import Event

_MIN_EVENTS = 32
"""Between two checkpoints. A small revision has about 20, and folding fewer is quicker than writing a checkpoint."""
_EVENTS_A_TASK = 2
"""A checkpoint grows with the tasks, so a large document has them further apart."""
_MAX_EVENTS_AT_REST = 200
_SETTLED = ("done", "undone", "failed")


class Named(NamedTuple):
    """What must stay, whether or not it still matters."""

    runs: frozenset[int] = frozenset()
    items: frozenset[tuple[str, int]] = frozenset()
    """Of the stages that belong to no run, each after its stage's name."""


def is_checkpoint_due(state: DocumentState) -> bool:
    events = state.version - state.retired_at
    if events < _MIN_EVENTS or state.run is None:
        return False
    if events >= _MAX_EVENTS_AT_REST and not state.has_commands_out:
        return True
    tasks = sum(len(stage.items) for stage in state.run.stages)
    backlog = sum(len(stage.items) - stage.finished for stage in state.notifications)
    return events >= _MIN_EVENTS + _EVENTS_A_TASK * (tasks + backlog)


def needs_history(state: DocumentState, input: object) -> bool:
    """Whether the input may be about something that has been retired."""
    if not state.retired_at:
        return False
    match input:
        case requests.Relocate() | requests.DropDestination():
            return True
        case requests.Repair():
            return bool(input.orphans)
        case requests.Submit():
            return any(each.pictures for each in input.plan.destinations)
    command_id = getattr(input, "command_id", None)
    return command_id is not None and state.find(command_id) is None


def named_by(events: Iterable[Event]) -> Named:
    """All that must be in a state for these events to be folded into it."""
    runs: set[int] = set()
    items: set[tuple[str, int]] = set()
    for event in events:
        match event:
            case saga_events.CommandsIssued():
                runs.add(event.run)
                items.update((event.stage, item) for item in event.items)
            case saga_events.LateEffectSeen():
                runs.add(event.run)
                items.add((event.stage, event.item))
            case saga_events.DeadlinePassed() | saga_events.SignalReceived():
                runs.add(event.run)
            case saga_events.RunCommitted() | saga_events.CompensationStarted() | saga_events.UndoResumed():
                runs.update(run for run, _ in event.stages)
            case history.RunStarted():
                runs.update(event.kept.values())
            case _ if command_id := getattr(event, "command_id", None):
                command = CommandId.parse(command_id)
                runs.add(command.run)
                items.add((command.stage, command.item))
    return Named(frozenset(runs), frozenset(items))


def retire(state: DocumentState, named: Named) -> list[str]:
    """Changes `state` in place, and empties its `requests`. Gives the erased submissions that it no longer lists."""
    whole = _deliveries_that_matter(state)
    kept = _closure(chain(_stages_that_matter(state, named), *(each.stages for each in whole)))
    whole.update(stage.delivery for stage in kept if stage.delivery)
    _retire_deliveries(state, whole)
    state.stages = {key: stage for key, stage in state.stages.items() if stage in kept}
    state.signals = {key: each for key, each in state.signals.items() if key in state.stages or key[0] > state.runs}
    state.replaced = [
        revision
        for revision in state.replaced
        if kept.issuperset(revision.stages.values()) and named.runs & {each.run for each in revision.stages.values()}
    ]
    copies = (state.document, state.committed and state.committed.document, *(stage.document for stage in kept))
    submissions = {copy.submission for copy in copies if copy} | state.held.keys()
    state.damaged = {each: run for each, run in state.damaged.items() if each in submissions}
    for stage in (each for each in state.stages.values() if each.run == MAINTENANCE_RUN):
        _retire_tasks(stage, named, submissions)
    listed = {task.index for task in state.stages[COPIES].tasks} if state.discarded else set()
    unlisted = [submission for submission, item in state.discarded.items() if item not in listed]
    state.discarded = {submission: item for submission, item in state.discarded.items() if item in listed}
    state.requests, state.retired_at = {}, state.version
    state.clear_lookup()
    return unlisted


def what_matters(state: DocumentState) -> object:
    """Equal for states that differ only in what is retired. It changes `state` in place."""
    retire(state, Named())
    return json.decode(checkpoint.encode(state))  # As text, 1 would differ from 1.0.


def _stages_that_matter(state: DocumentState, named: Named) -> Iterator[DocumentStage]:
    for run in filter(None, (state.run, state.run and state.run.interrupted)):
        yield from chain(run.stages, run.scope, run.undoing, run.work.values())
    yield from state.committed.stages.values() if state.committed else ()
    since = state.run.started_at if state.run and state.in_flight else None
    for key, stage in state.stages.items():
        still_stands = stage.step.undo and stage.state != "undoing"
        # A commit repeats the restores that were sent during its run.
        is_recent = since is not None and stage.step.overwrites and any(each.sent_at >= since for each in stage.tasks)
        if stage.run == MAINTENANCE_RUN or stage.run in named.runs or key in state.live or still_stands or is_recent:
            yield stage


def _deliveries_that_matter(state: DocumentState) -> set[Delivery]:
    """Those that stand, and for each set of keys the last that wrote there and was undone.

    That one shows that the keys have been used, and its undo puts right a late write of any earlier one.
    """
    runs = filter(None, (state.run, state.run and state.run.interrupted))
    standing = (each for each in state.deliveries.values() if each.state in ("pending", "committed"))
    last_used = {
        (each.destination.location, each.folder, each.destination.stem, stage.step.name): each
        for each in state.deliveries.values()
        if each.state in ("removed", "dropped") and not each.shared
        for stage in each.stages
        if stage.tasks
    }
    return {*standing, *last_used.values(), *(each for run in runs for each in run.deliveries)}


def _closure(roots: Iterable[DocumentStage]) -> set[DocumentStage]:
    found: set[DocumentStage] = set()
    waiting = list(roots)
    while waiting:
        if (stage := waiting.pop()) not in found:
            found.add(stage)
            waiting += (*stage.inputs, *stage.sources, *(stage.delivery.stages if stage.delivery else ()))
    return found


def _retire_deliveries(state: DocumentState, whole: set[Delivery]) -> None:
    """The others lose their stages. What is left of them stays for as long as a command or a warning may need it."""
    places: Counter[str] = Counter()
    seen = set()
    for delivery in reversed(list(state.deliveries.values())):
        place = delivery.destination
        places[place.location] += 1
        is_last_there = (key := (place.location, place.slug, place.stem, delivery.state == "dropped")) not in seen
        seen.add(key)
        if delivery in whole:
            continue
        delivery.written, delivery.stages, delivery.uploads, delivery.backups = delivery.digests(), [], {}, {}
        # A claim must not take the late write of a failed revision for a backup of the committed one.
        is_later = delivery.written and any(old.number < delivery.number for old in state.committed_in(place.location))
        if not (places[place.location] <= MAX_WRITTEN or is_last_there or is_later or delivery.shared):
            del state.deliveries[delivery.number]


def _retire_tasks(stage: DocumentStage, named: Named, submissions: set[str]) -> None:
    assert isinstance(stage.tasks, SparseList) and isinstance(stage.items, SparseList)
    for task in list(stage.tasks)[:-1]:
        is_in_use = stage.key == COPIES and stage.items[task.index] in submissions
        if task.state in _SETTLED and not is_in_use and (stage.name, task.index) not in named.items:
            del stage.tasks.members[task.index], stage.items.members[task.index]

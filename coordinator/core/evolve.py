"""`evolve(state, event) -> state`. It decides nothing: all that it does follows from the event."""

from collections.abc import Callable, Iterable
from typing import Any

from docsaga.coordinator.core import evolve_commands as commands
from docsaga.coordinator.core.layout import lay_out, open_ready_stages
from docsaga.coordinator.core.stage import Stage, Task
from docsaga.coordinator.core.state import CHORES, COPY, Saga
from docsaga.events import history
from docsaga.events.history import Event
from docsaga.events.replies import WORKING_COPY_LOST


def evolve(saga: Saga, event: Event) -> Saga:
    """Changes `saga` in place: copying it would make a reply cost more in a large saga than in a small one."""
    saga.version += 1
    saga.updated_at = event.at
    _HANDLERS[type(event)](saga, event)
    return saga


def fold(saga_id: str, events: Iterable[Event]) -> Saga:
    saga = Saga(saga_id)
    for event in events:
        evolve(saga, event)
    return saga


def _requested(saga: Saga, event: history.Requested) -> None:
    saga.requests[event.request, event.request_id] = event.refusal
    if event.request == "record" and event.refusal is None:
        commands.want_record(saga)


def _outcome_awaited(saga: Saga, event: history.OutcomeAwaited) -> None:
    (saga.later_waiters if event.of_queued_run else saga.waiters).append(event.reply_to)


def _outcome_announced(saga: Saga, event: history.OutcomeAnnounced) -> None:
    saga.waiters = []


def _document_accepted(saga: Saga, event: history.DocumentAccepted) -> None:
    saga.document = event.document
    saga.copy_suspect = False
    saga.created_at = saga.created_at or event.at


def _source_noted(saga: Saga, event: history.SourceNoted) -> None:
    saga.sources[event.path] = None


def _copy_discarded(saga: Saga, event: history.CopyDiscarded) -> None:
    copies = saga.stages.setdefault((CHORES, COPY.name), Stage(CHORES, COPY.name, COPY, None, CHORES, items=[]))
    assert copies.items is not None
    task = Task(len(copies.items), skipped=True)
    copies.items.append(event.submission)
    copies.tasks.append(task)
    copies.mark_dirty(task)
    copies.refile(task)
    if saga.run and saga.deleting and copies not in saga.run.undoing:
        saga.run.undoing.append(copies)


def _run_queued(saga: Saga, event: history.RunQueued) -> None:
    saga.queued = event


def _queued_run_dropped(saga: Saga, event: object) -> None:
    saga.queued = None
    _stop_waiting_for_queued_run(saga)


def _stop_waiting_for_queued_run(saga: Saga) -> None:
    saga.waiters += saga.later_waiters
    saga.later_waiters = []


def _run_started(saga: Saga, event: history.RunStarted) -> None:
    assert saga.document is not None
    run = lay_out(saga, saga.document, event)
    places = {stage.place for stage in run.stages}
    spared = {stage.place for stage in saga.stages.values() if stage.spared}
    for stage in run.stages:
        stage.spared = stage.destination is not None and (
            stage.destination.location in event.found or stage.place in spared
        )
    for earlier in saga.stages.values():
        if earlier.destination and earlier.place in places:
            # The new run has taken the place over, so a late write there is undone only if that run is.
            earlier.stopped = earlier.standing = False
            for task in earlier.tasks:
                earlier.refile(task)
    saga.stages.update(((stage.run, stage.name), stage) for stage in run.stages)
    saga.run, saga.state = run, "running"
    _queued_run_dropped(saga, event)
    open_ready_stages(run)


def _compensation_started(saga: Saga, event: history.CompensationStarted) -> None:
    run = saga.run
    assert run is not None
    run.goal, run.problem, run.refused = event.goal, event.problem, event.refused
    saga.state = "compensating"
    if event.goal == "deleted":
        run.undoing = [stage for stage in saga.stages.values() if stage is not saga.record]
        # The id may come back with other content, which no straggler of this one may overwrite.
        saga.spent.update(stage.place for stage in run.undoing if stage.place and stage.tasks)
    else:
        places = {stage.place for stage in run.stages if stage.place}
        run.undoing = [stage for stage in saga.stages.values() if stage.run == run.number or stage.place in places]
    if event.problem and event.problem.code == WORKING_COPY_LOST:
        saga.copy_suspect = True
        for stage in saga.stages.values():
            stage.products_lost = True
    for stage in run.undoing:
        stage.stopped, stage.standing = True, False
        stage.spared &= event.goal != "deleted"
        for task in stage.tasks:
            if task.out != "undo":
                _start_undo_afresh(task)
            stage.refile(task)


def _undo_resumed(saga: Saga, event: history.UndoResumed) -> None:
    assert saga.run is not None
    saga.state = "compensating"
    for stage in saga.run.undoing:
        for task in list(stage.given_up.values()):
            _start_undo_afresh(task)
            stage.refile(task)


def _start_undo_afresh(task: Task) -> None:
    task.retry_at = task.undo_problem = None
    task.failures = task.deferrals = 0


def _came_to_rest(saga: Saga, event: history.CameToRest) -> None:
    assert saga.run is not None
    saga.state = event.state
    if event.state == "completed":
        for stage in (*saga.run.kept, *saga.run.stages):
            stage.standing = True
        places = {stage.place for stage in saga.run.stages}
        for stage in saga.stages.values():
            stage.spared &= stage.place not in places
    if event.state == "stuck":
        _stop_waiting_for_queued_run(saga)
    commands.want_record(saga)


def _only_noted(saga: Saga, event: object) -> None:
    pass


_HANDLERS: dict[type, Callable[[Saga, Any], None]] = {
    history.Requested: _requested,
    history.OutcomeAwaited: _outcome_awaited,
    history.OutcomeAnnounced: _outcome_announced,
    history.DocumentAccepted: _document_accepted,
    history.SourceNoted: _source_noted,
    history.CopyDiscarded: _copy_discarded,
    history.RunQueued: _run_queued,
    history.QueuedRunDropped: _queued_run_dropped,
    history.RunStarted: _run_started,
    history.CommandsIssued: commands.issued,
    history.CommandResent: commands.resent,
    history.WorkStarted: commands.started,
    history.CommandSucceeded: commands.succeeded,
    history.CommandFailed: commands.failed,
    history.CommandDeferred: commands.deferred,
    history.CommandDeadLettered: _only_noted,
    history.CommandAbandoned: commands.abandoned,
    history.LateEffectSeen: commands.late_effect_seen,
    history.DeadlinePassed: commands.deadline_passed,
    history.CompensationStarted: _compensation_started,
    history.UndoResumed: _undo_resumed,
    history.CameToRest: _came_to_rest,
    history.MessageParked: _only_noted,
}

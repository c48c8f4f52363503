"""What a saga does next: issue commands, come to rest, tell who waits, start the run that is queued."""

from itertools import islice

from docsaga.coordinator.core.runs import start_run
from docsaga.coordinator.core.stage import Stage
from docsaga.coordinator.core.state import Saga
from docsaga.events.commands import Action
from docsaga.events.history import (
    CameToRest,
    CommandAbandoned,
    CommandsIssued,
    CompensationStarted,
    CopyDiscarded,
    DeadlinePassed,
    Event,
    OutcomeAnnounced,
)
from docsaga.events.summary import RestState

_ACTIONS: tuple[Action, ...] = ("do", "undo")


def proceed(saga: Saga, now: float) -> list[Event]:
    """Gives the first kind of thing that there is to do, so each kind sees the state that the one before left."""
    return _pass_deadline(saga, now) or _issue(saga, now) or _rest(saga, now) or _move_on(saga, now)


def wake_at(saga: Saga) -> float | None:
    """When `proceed` will have something to do though no message came."""
    times: list[float] = []
    for stage in saga.stages.values():
        if stage.active:
            times += (task.retry_at for task in stage.active.values() if task.retry_at is not None)
            times += (deadline for _, deadline in _running_deadlines(stage))
    return min(times, default=None)


def _running_deadlines(stage: Stage) -> list[tuple[Action, float]]:
    if stage.step.deadline_seconds is None:
        return []
    running = {task.out or stage.wants(task) for task in stage.active.values()}
    return [(action, at) for action in _ACTIONS if action in running and (at := stage.deadline(action)) is not None]


def _pass_deadline(saga: Saga, now: float) -> list[Event]:
    for stage in saga.stages.values():
        for action, deadline in _running_deadlines(stage) if stage.active else ():
            if deadline <= now:
                what = "Undoing step" if action == "undo" else "Step"
                message = (
                    f'{what} "{stage.step.name}" passed its deadline of {stage.step.deadline_seconds:g} s. '
                    "See that its worker runs and is well, or allow it longer, then retry."
                )
                problem = stage.problem("deadline", message)
                events: list[Event] = [DeadlinePassed(now, stage.run, stage.name, action, problem)]
                if action == "do" and not stage.stopped and not stage.step.optional:
                    events.append(CompensationStarted(now, "failed", problem))
                return events
    return []


def _issue(saga: Saga, now: float) -> list[Event]:
    events: list[Event] = []
    for stage in saga.stages.values():
        if stage.items is None:
            continue
        items: dict[Action, list[int]] = {"do": [], "undo": []}
        for task in stage.active.values():
            if task.retry_at is not None and task.retry_at <= now:
                action = stage.wants(task)
                items[action].append(task.index)
            elif stage.stopped and task.out == "do" and not stage.step.undo and task.started_at is None:
                # With nothing to undo there is no need to wait for a worker that may never come.
                events.append(CommandAbandoned(now, saga.command_id(stage, task, "do")))
        room = stage.step.window - len(stage.active)
        if room > 0 and stage.to_undo and not _undo_must_wait(saga, stage):
            items["undo"] += islice(stage.to_undo, room)
            room -= min(room, len(stage.to_undo))
        if room > 0 and _takes_new_work(saga, stage):
            items["do"] += range(len(stage.tasks), min(len(stage.items), len(stage.tasks) + room))
        events += (
            CommandsIssued(now, stage.run, stage.name, each, tuple(items[each])) for each in items if items[each]
        )
    return events


def _takes_new_work(saga: Saga, stage: Stage) -> bool:
    current = saga.run is not None and stage.run == saga.run.number
    return stage is saga.record or (current and not stage.stopped and not stage.expired)


def _undo_must_wait(saga: Saga, stage: Stage) -> bool:
    """Undo runs in reverse order of the plan, but one destination never waits for another."""
    return stage.stopped and any(
        later.stopped
        and not later.clean
        and stage.step.name in later.ancestors
        and (stage.place is None or later.place is None or stage.place == later.place)
        for later in saga.stages.values()
    )


def _rest(saga: Saga, now: float) -> list[Event]:
    run = saga.run
    if run is None:
        return []
    state: RestState
    if run.goal is None:
        if not all(stage.complete and not stage.active for stage in run.stages):
            return []
        state = "completed"
    elif any(stage.active for stage in run.undoing):
        return []
    elif not all(stage.clean for stage in run.undoing):
        state = "stuck"
    elif run.goal == "deleted" and saga.document and saga.has_copy:
        # The working copy goes last, because a user's undo may read it.
        return [CopyDiscarded(now, saga.document.submission)]
    else:
        state = run.goal
    return [] if state == saga.state else [CameToRest(now, state)]


def _move_on(saga: Saga, now: float) -> list[Event]:
    if saga.in_flight:
        return []
    queued = saga.queued if saga.state != "stuck" else None
    # The outcome waits for the record, so that whoever hears it can read the record at once.
    if saga.waiters and (queued or not (saga.record and saga.record.active)):
        return [OutcomeAnnounced(now)]
    return start_run(saga, queued, now) if queued else []

"""How each event changes a saga. Nothing is decided here.

The saga is changed in place, because a copy would make a reply cost more in a large saga than in a small one.
"""

from collections.abc import Callable, Iterable
from typing import Any

from docsaga.coordinator.saga.stage import ACTION_OF, Stage, Task
from docsaga.coordinator.saga.state import Run, S, Saga, is_awaited
from docsaga.events import saga_events as events
from docsaga.events.command_id import CommandId
from docsaga.events.saga_events import Goal, StageKey
from docsaga.events.values import Notice, Output


def start(saga: Saga[S], run: Run[S]) -> None:
    saga.run = run
    saga.stages.update((stage.key, stage) for stage in run.stages)
    _open_ready_stages(saga)


def preset(stage: Stage, output: Output, warnings: Iterable[Notice]) -> None:
    """Before its run starts: makes a stage done, with a result that is already known."""
    stage.state, stage.opened, stage.items, stage.finished = "done", True, [None], 1
    stage.tasks, stage.warnings = [Task(0, "done", output=output)], dict.fromkeys(warnings)


def give_up(saga: Saga[S], stage: S) -> None:
    """For a stage with nothing to undo: its tasks end where they are, and its other items are never issued."""
    for task in list(stage.active.values()):
        stage.move(task, "failed")
    for index in range(len(stage.tasks), len(stage.items)):
        stage.tasks.append(Task(index, "failed"))
    stage.state, stage.finished, stage.warnings = "done", len(stage.items), {}
    saga.track(stage)


def _issued(saga: Saga[S], event: events.CommandsIssued) -> None:
    stage = saga.stages[event.run, event.stage]
    stage.since.setdefault(event.action, event.at)
    for index in event.items:
        if index == len(stage.tasks):
            stage.tasks.append(Task(index))
        task = stage.tasks[index]
        if event.action == "do":
            task.do_serial += 1
        else:
            task.undo_serial += 1
        task.sent_at, task.resends, task.retry_at, task.started_at = event.at, 0, None, None
        stage.move(task, "doing" if event.action == "do" else "undoing")


def _resent(saga: Saga[S], event: events.CommandResent) -> None:
    stage, task, command = _find(saga, event.command_id)
    task.sent_at, task.started_at = event.at, None
    task.resends += 1
    if command.action == "do":
        # It may be the reply that was lost.
        stage.note_effect(task)


def _started(saga: Saga[S], event: events.WorkStarted) -> None:
    _find(saga, event.command_id)[1].started_at = event.started_at


def _succeeded(saga: Saga[S], event: events.CommandSucceeded) -> None:
    stage, task, command = _find(saga, event.command_id)
    for notice in event.warnings:
        stage.warn(notice)
    if command.action == "do":
        if task.state == "waiting" and (signal := saga.signal_for(stage, task.index)) and signal.actor:
            stage.approvers[signal.actor] = None
        task.output = event.output
        stage.note_effect(task)
        stage.move(task, "done")
        _finish_item(saga, stage)
    else:
        if task.undo_needed is not None and command.attempt >= task.undo_needed:
            task.undo_needed = None
        if is_awaited(task, command) or task.state in ("to_undo", "retrying_undo", "stuck"):
            stage.move(task, "to_undo")
    saga.track(stage)


def _failed(saga: Saga[S], event: events.CommandFailed) -> None:
    stage, task, command = _find(saga, event.command_id)
    task.retry_at = event.retry_at
    task.failures += 1
    if command.action == "undo":
        task.undo_problem = event.problem
        stage.move(task, "stuck" if event.retry_at is None else "retrying_undo")
    else:
        if event.acted:
            stage.note_effect(task)
        stage.move(task, "to_undo" if event.skipped else "failed" if event.retry_at is None else "retrying")
        if event.skipped:
            stage.warn(event.problem)
            _finish_item(saga, stage)
    saga.track(stage)


def _deferred(saga: Saga[S], event: events.CommandDeferred) -> None:
    stage, task, command = _find(saga, event.command_id)
    task.retry_at = event.retry_at
    task.deferrals += 1
    if command.action == "do" and event.acted:
        stage.note_effect(task)
    stage.move(task, "retrying" if command.action == "do" else "retrying_undo")
    saga.track(stage)


def _wait_started(saga: Saga[S], event: events.WaitStarted) -> None:
    stage, task, _ = _find(saga, event.command_id)
    for notice in event.warnings:
        stage.warn(notice)
    stage.note_effect(task)
    stage.move(task, "waiting")
    if task.state == "waiting":
        stage.waiting[task.index] = event
    saga.track(stage)


def _signal_received(saga: Saga[S], event: events.SignalReceived) -> None:
    saga.signals.setdefault((event.run, event.stage), {})[event.item] = event
    stage = saga.stages.get((event.run, event.stage))
    if stage and stage.waiting and (event.item is None or event.item in stage.waiting):
        _end_wait(saga)


def _end_wait(saga: Saga[S]) -> None:
    assert saga.run is not None
    saga.run.state = "running"


def _abandoned(saga: Saga[S], event: events.CommandAbandoned) -> None:
    stage, task, _ = _find(saga, event.command_id)
    stage.note_effect(task)
    stage.move(task, "failed")
    saga.track(stage)


def _late_effect_seen(saga: Saga[S], event: events.LateEffectSeen) -> None:
    stage = saga.stages[event.run, event.stage]
    stage.note_effect(stage.tasks[event.item])
    saga.track(stage)


def _deadline_passed(saga: Saga[S], event: events.DeadlinePassed) -> None:
    stage = saga.stages[event.run, event.stage]
    waiting = [stage.tasks[index] for index in stage.waiting] if event.action == "do" else []
    if waiting:
        _end_wait(saga)
    overdue = (each for each in stage.active.values() if ACTION_OF[each.state] == event.action)
    for task in (*overdue, *waiting, *(stage.to_undo.values() if event.action == "undo" else ())):
        if task.state == "doing":
            stage.note_effect(task)
        if event.action == "undo":
            task.undo_problem = event.problem
        stage.move(task, "stuck" if event.action == "undo" else "to_undo" if event.skipped else "failed")
    if event.skipped:
        stage.state = "done"
        stage.warn(event.problem)
        _open_ready_stages(saga)
    saga.track(stage)


def _committed(saga: Saga[S], event: events.RunCommitted) -> None:
    _undo(saga, "completed", event.stages)


def _compensation_started(saga: Saga[S], event: events.CompensationStarted) -> None:
    run = _undo(saga, event.goal, event.stages)
    run.problem, run.refused = event.problem, event.refused


def _undo(saga: Saga[S], goal: Goal, keys: Iterable[StageKey]) -> Run[S]:
    run = saga.run
    assert run is not None
    _restart_undo_deadlines(saga)
    covered = dict.fromkeys(saga.stages[key] for key in keys)
    run.state, run.goal = "compensating", goal
    run.undoing = [*covered, *(stage for stage in run.stages if stage not in covered and stage.state != "done")]
    for stage in run.undoing:
        if stage in covered and stage.step.undo:
            stage.state = "undoing"
        elif stage.state in ("pending", "running"):
            stage.state = "stopped"
        for task in stage.tasks if stage.state != "done" else ():
            if not task.out:
                stage.move(task, "to_undo" if task.state in ("retrying_undo", "stuck") else task.state)
        saga.track(stage)
    return run


def _undo_resumed(saga: Saga[S], event: events.UndoResumed) -> None:
    assert saga.run is not None
    _restart_undo_deadlines(saga)
    saga.run.state = "compensating"
    for stage in map(saga.stages.__getitem__, event.stages):
        for task in list(stage.stuck.values()):
            stage.move(task, "to_undo")


def _restart_undo_deadlines(saga: Saga[S]) -> None:
    """An undo that waited behind a stuck one has not had the time that has passed since."""
    for stage in saga.live.values() if saga.run and saga.run.state == "stuck" else ():
        if not stage.active:
            stage.since.pop("undo", None)


def _came_to_rest(saga: Saga[S], event: events.CameToRest) -> None:
    assert saga.run is not None
    saga.run.state = event.state


def _find(saga: Saga[S], command_id: str) -> tuple[S, Task, CommandId]:
    found = saga.find(command_id)
    assert found is not None
    return found


def _finish_item(saga: Saga[S], stage: S) -> None:
    stage.finished += 1
    if stage.step.splits and stage.finished == len(stage.items):
        stage.items = [*stage.items, *_further_parts(stage)]
    if stage.finished == len(stage.items) and stage.state != "undoing":
        stage.state = "done"
        _open_ready_stages(saga)


def _further_parts(stage: Stage) -> list[Any]:
    first, *parts = (task.output or {} for task in stage.tasks)
    if not parts:
        return [{"part": part} for part in first.get("parts", ())]
    return [] if "join" in stage.items[-1] else [{"join": parts}]


def _open_ready_stages(saga: Saga[S]) -> None:
    for stage in saga.run.stages if saga.run else ():
        if stage.state == "pending" and all(earlier.state == "done" for earlier in stage.inputs):
            stage.items, stage.opened = _items(stage), True
            stage.state = "running" if stage.items else "done"
            saga.track(stage)


def _items(stage: Stage) -> list[Any]:
    if stage.step.each is None:
        return [None] if stage.is_needed else []
    field = stage.step.each.partition(".")[2]
    # Of a step that was split into parts, only the last task has the step's output.
    tasks = (task for each in stage.sources for task in (each.tasks if each.step.each else list(each.tasks)[-1:]))
    outputs = [task.output for task in tasks if task.output is not None]
    if not field:
        return outputs
    # A field that is no list is one item.
    values = [output[field] for output in outputs if output.get(field) is not None]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


HANDLERS: dict[type, Callable[[Any, Any], None]] = {
    events.CommandsIssued: _issued,
    events.CommandResent: _resent,
    events.WorkStarted: _started,
    events.CommandSucceeded: _succeeded,
    events.CommandFailed: _failed,
    events.CommandDeferred: _deferred,
    events.WaitStarted: _wait_started,
    events.SignalReceived: _signal_received,
    events.CommandAbandoned: _abandoned,
    events.LateEffectSeen: _late_effect_seen,
    events.DeadlinePassed: _deadline_passed,
    events.RunCommitted: _committed,
    events.CompensationStarted: _compensation_started,
    events.UndoResumed: _undo_resumed,
    events.CameToRest: _came_to_rest,
}
"""By type of event, the function that folds it into a saga."""

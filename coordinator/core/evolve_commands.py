"""The part of `evolve` that follows each command from its issue to its answer."""

from docsaga.coordinator.core.layout import open_ready_stages
from docsaga.coordinator.core.stage import Stage, Task
from docsaga.coordinator.core.state import CHORES, Saga, is_awaited, record_step
from docsaga.events import history
from docsaga.events.commands import CommandId
from docsaga.events.values import Notice, Problem


def issued(saga: Saga, event: history.CommandsIssued) -> None:
    stage = saga.stages[event.run, event.stage]
    if event.action == "do":
        stage.do_since = event.at if stage.do_since is None else stage.do_since
    else:
        stage.undo_since = event.at if stage.undo_since is None else stage.undo_since
        if stage.place:
            saga.spent.add(stage.place)
    for index in event.items:
        if index == len(stage.tasks):
            stage.tasks.append(Task(index))
        task = stage.tasks[index]
        if event.action == "do":
            task.do_serial += 1
        else:
            task.undo_serial += 1
        task.out, task.sent_at, task.resends = event.action, event.at, 0
        task.retry_at = task.started_at = None
        stage.refile(task)


def resent(saga: Saga, event: history.CommandResent) -> None:
    stage, task, command = _find(saga, event.command_id)
    task.sent_at, task.started_at = event.at, None
    task.resends += 1
    if command.action == "do":
        # It may be the reply that was lost.
        stage.mark_dirty(task)


def started(saga: Saga, event: history.WorkStarted) -> None:
    _find(saga, event.command_id)[1].started_at = event.started_at


def succeeded(saga: Saga, event: history.CommandSucceeded) -> None:
    stage, task, command = _find(saga, event.command_id)
    if is_awaited(task, command):
        task.out = None
    if command.action == "undo":
        if command.attempt >= task.clean_from:
            task.dirty = False
            task.retry_at = task.undo_problem = None
        task.failures = task.deferrals = 0
    else:
        task.output = event.output
        stage.mark_dirty(task)
        if stage is saga.record:
            stage.warnings.clear()
        for notice in event.warnings:
            stage.warn(notice)
        _finish(saga, stage, task)
    stage.refile(task)


def failed(saga: Saga, event: history.CommandFailed) -> None:
    stage, task, command = _find(saga, event.command_id)
    task.out, task.retry_at = None, event.retry_at
    if command.action == "undo":
        task.failures += 1
        task.undo_problem = event.problem if event.retry_at is None else None
    else:
        if event.acted:
            stage.mark_dirty(task)
        if event.retry_at is not None:
            task.failures += 1
        elif stage.step.optional and not stage.stopped:
            _skip(stage, task, event.problem)
            _finish(saga, stage, task)
    _drop_needless_retry(stage, task, command)


def deferred(saga: Saga, event: history.CommandDeferred) -> None:
    stage, task, command = _find(saga, event.command_id)
    task.out, task.retry_at = None, event.retry_at
    task.deferrals += 1
    if command.action == "do" and event.acted:
        stage.mark_dirty(task)
    _drop_needless_retry(stage, task, command)


def abandoned(saga: Saga, event: history.CommandAbandoned) -> None:
    stage, task, _ = _find(saga, event.command_id)
    task.out = None
    stage.mark_dirty(task)
    stage.refile(task)


def late_effect_seen(saga: Saga, event: history.LateEffectSeen) -> None:
    stage = saga.stages[event.run, event.stage]
    task = stage.tasks[event.item]
    stage.mark_dirty(task)
    stage.refile(task)


def deadline_passed(saga: Saga, event: history.DeadlinePassed) -> None:
    stage = saga.stages[event.run, event.stage]
    skipping = event.action == "do" and stage.step.optional and not stage.stopped
    for task in (*stage.active.values(), *stage.to_undo.values()):
        if (task.out or stage.wants(task)) != event.action:
            continue
        if task.out == "do":
            stage.mark_dirty(task)
        task.out = task.retry_at = None
        if event.action == "undo":
            task.undo_problem = event.problem
        elif skipping:
            _skip(stage, task, event.problem)
        stage.refile(task)
    if skipping and saga.run:
        stage.expired = True
        stage.warn(_skipped(stage, event.problem))
        open_ready_stages(saga.run)


def want_record(saga: Saga) -> None:
    """A record command is built from the state when it is issued, so one that waits its turn serves every change."""
    projection = saga.run.plan.projection if saga.run else None
    if projection is None:
        return
    step = record_step(projection.worker)
    record = saga.stages.setdefault((CHORES, step.name), Stage(CHORES, step.name, step, None, CHORES, items=[]))
    assert record.items is not None
    if len(record.items) == len(record.tasks):
        record.items.append(None)


def _find(saga: Saga, command_id: str) -> tuple[Stage, Task, CommandId]:
    found = saga.find(command_id)
    assert found is not None
    return found


def _finish(saga: Saga, stage: Stage, task: Task) -> None:
    task.finished = True
    task.failures = task.deferrals = 0
    stage.finished += 1
    run = saga.run
    if run and stage.run == run.number and stage.complete and not stage.stopped:
        open_ready_stages(run)
        if run.plan.projection and run.plan.projection.after == stage.step.name:
            want_record(saga)


def _skip(stage: Stage, task: Task, problem: Problem) -> None:
    task.skipped = True
    task.failures = task.deferrals = 0
    stage.warn(_skipped(stage, problem))


def _skipped(stage: Stage, problem: Problem) -> Notice:
    if stage.run == CHORES:
        return Notice("record_failed", f"The record was not written. {problem.message}")
    return Notice("step_skipped", f'The optional step "{stage.step.name}" failed ({problem.code}). {problem.message}')


def _drop_needless_retry(stage: Stage, task: Task, command: CommandId) -> None:
    if command.action != stage.wants(task) or (command.action == "undo" and not task.dirty):
        task.retry_at = task.undo_problem = None
        task.failures = task.deferrals = 0
    stage.refile(task)

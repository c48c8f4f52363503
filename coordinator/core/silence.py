"""What a saga does about commands that get no answer."""

from docsaga.coordinator.core.inputs import Audit, Moment
from docsaga.coordinator.core.replies import fail
from docsaga.coordinator.core.stage import Stage, Task
from docsaga.coordinator.core.state import Saga
from docsaga.events.commands import Action
from docsaga.events.history import CommandAbandoned, CommandResent, CommandsIssued, CompensationStarted, Event
from docsaga.events.replies import Failed

_MOST_DOUBLINGS = 5


def timeout_at(stage: Stage, task: Task) -> float | None:
    """A little after the step's limit, so that a worker that enforces the limit is heard first."""
    limit = stage.step.timeout_seconds
    return None if task.started_at is None else task.started_at + limit + max(5, limit / 10)


def audit(saga: Saga, audit: Audit, moment: Moment) -> list[Event]:
    events: list[Event] = []
    for stage, task, action in saga.awaited():
        command_id = saga.command_id(stage, task, action)
        limit = timeout_at(stage, task)
        if limit is not None and limit <= audit.as_of:
            message = f'Step "{stage.step.name}" gave no answer in {stage.step.timeout_seconds:g} s of work.'
            events += fail(saga, stage, task, Failed(command_id, "timeout", message), moment)
            if isinstance(events[-1], CompensationStarted):
                # The state changes under the other tasks, so they wait for the next audit.
                break
        elif command_id not in audit.held and _left_its_queue(stage, task, audit):
            events.append(_lost(saga, stage, task, action, moment.now))
    return events


def _left_its_queue(stage: Stage, task: Task, audit: Audit) -> bool:
    # Patience doubles, so a slow worker that sends no heartbeats is not buried in duplicates.
    patience = audit.grace_seconds * 2 ** min(task.resends, _MOST_DOUBLINGS)
    drained_until = audit.drained_until.get(stage.queue)
    return drained_until is not None and task.sent_at <= min(drained_until, audit.as_of - patience)


def resume(saga: Saga, now: float) -> list[Event]:
    events = [_lost(saga, stage, task, action, now) for stage, task, action in saga.awaited()]
    # Whoever starts the system again has probably mended something, so retries do not sit out their delay.
    for stage in saga.stages.values():
        for task in stage.active.values():
            if task.retry_at is not None:
                events.append(CommandsIssued(now, stage.run, stage.name, stage.wants(task), (task.index,)))
    return events


def _lost(saga: Saga, stage: Stage, task: Task, action: Action, now: float) -> Event:
    command_id = saga.command_id(stage, task, action)
    return CommandResent(now, command_id) if action == stage.wants(task) else CommandAbandoned(now, command_id)

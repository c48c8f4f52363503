"""What a saga does about commands that get no answer. Time in a queue counts for nothing."""

from msgspec import Struct

from docsaga.coordinator.saga.replies import Moment, fail
from docsaga.coordinator.saga.stage import ACTION_OF, Stage, Task
from docsaga.coordinator.saga.state import S, Saga
from docsaga.events.command_id import Action
from docsaga.events.replies import Failed
from docsaga.events.saga_events import CommandAbandoned, CommandResent, CommandsIssued, CompensationStarted, SagaEvent

_MAX_DOUBLINGS = 5


class Audit(Struct, frozen=True):
    """What is known of silent commands, once every reply sent before `as_of` has been read."""

    as_of: float
    drained_until: dict[str, float]
    """By queue: a command sent by this time left the queue a grace period ago."""
    held: frozenset[str]
    """Commands that a worker has lately said it holds."""
    grace_seconds: float


def timeout_at(stage: Stage, task: Task) -> float | None:
    """A little after the step's limit, so that a worker that enforces the limit is heard first."""
    limit = stage.step.timeout_seconds
    return None if task.started_at is None else task.started_at + limit + max(5, limit / 10)


def on_audit(saga: Saga[S], audit: Audit, moment: Moment) -> list[SagaEvent]:
    """Fails work that has run too long, and sends again what left its queue and is held by nobody."""
    events: list[SagaEvent] = []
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


def on_restart(saga: Saga[S], now: float) -> list[SagaEvent]:
    """For when every command that was out is known to be lost."""
    events = [_lost(saga, stage, task, action, now) for stage, task, action in saga.awaited()]
    # Whoever starts the system again has probably fixed something, so retries do not sit out their delay.
    for stage in saga.live.values():
        for task in stage.active.values():
            if task.retry_at is not None:
                events.append(CommandsIssued(now, stage.run, stage.name, ACTION_OF[task.state], (task.index,)))
    return events


def _left_its_queue(stage: Stage, task: Task, audit: Audit) -> bool:
    # The wait doubles, so a slow worker that sends no heartbeats is not buried in duplicates.
    wait_seconds = audit.grace_seconds * 2 ** min(task.resends, _MAX_DOUBLINGS)
    drained_until = audit.drained_until.get(stage.queue)
    return drained_until is not None and task.sent_at <= min(drained_until, audit.as_of - wait_seconds)


def _lost(saga: Saga[S], stage: Stage, task: Task, action: Action, now: float) -> SagaEvent:
    command_id = saga.command_id(stage, task, action)
    is_wanted = action == "undo" or stage.state == "running"
    return CommandResent(now, command_id) if is_wanted else CommandAbandoned(now, command_id)

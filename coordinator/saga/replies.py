"""What a saga makes of a worker's answer or heartbeat, however late or repeated."""

from msgspec import Struct
from msgspec.structs import replace

from docsaga.coordinator.saga.scheduling import compensate
from docsaga.coordinator.saga.stage import Stage, Task
from docsaga.coordinator.saga.state import S, Saga, is_awaited
from docsaga.events.command_id import CommandId
from docsaga.events.replies import Deferred, Failed, Heartbeat, Reply, Succeeded, Waiting
from docsaga.events.saga_events import (
    CommandDeferred,
    CommandFailed,
    CommandSucceeded,
    LateEffectSeen,
    SagaEvent,
    WaitStarted,
    WorkStarted,
)

_MAX_MESSAGE_LENGTH = 2000
_MAX_DEFERRAL_SECONDS = 30
_RESTART_SECONDS = 5
"""A start of work that is this much later than the known one means that another worker has taken the command."""


class Moment(Struct, frozen=True):
    """Time and chance, which the engine is given so that it stays pure."""

    now: float
    chance: float
    """Uniform in [0, 1). It spreads retries out."""


def on_reply(
    saga: Saga[S], stage: Stage, task: Task, command: CommandId, reply: Reply, moment: Moment
) -> list[SagaEvent]:
    if not is_awaited(task, command):
        return _late(stage, task, command, reply, moment.now)
    match reply:
        case Succeeded():
            is_final = command.action == "do" and not (stage.step.splits and _is_partial(stage, task, reply))
            for field in stage.fan_out if is_final and stage.state == "running" else ():
                if reply.output.get(field) is None:
                    message = f'Step "{stage.step.name}" returned no "{field}", which a later step fans out over.'
                    return fail(saga, stage, task, Failed(reply.command_id, "bad_output", message, "permanent"), moment)
            output = reply.output if command.action == "do" else {}
            return [CommandSucceeded(moment.now, reply.command_id, output, reply.warnings)]
        case Failed(code="aborted" | "deadline", acted=False) | Deferred(acted=False) if stage.step.overwrites:
            # That is true of this copy of the command, but a duplicate may be writing, so it is undone all the same.
            return on_reply(saga, stage, task, command, replace(reply, acted=True), moment)
        case Failed():
            return fail(saga, stage, task, reply, moment)
        case Waiting() if command.action == "undo":
            message = f'The undo of step "{stage.step.name}" asked to wait for a signal, which only the step can do.'
            return fail(saga, stage, task, Failed(reply.command_id, "bad_reply", message, "permanent"), moment)
        case Waiting() if stage.step.never_waits:
            return on_reply(saga, stage, task, command, Succeeded(reply.command_id, {}, reply.warnings), moment)
        case Waiting():
            return [WaitStarted(moment.now, reply.command_id, reply.message[:_MAX_MESSAGE_LENGTH], reply.warnings)]
        case Deferred():
            # The first comes back at once, since another worker may be healthy. Later ones slow down.
            delay = min(_MAX_DEFERRAL_SECONDS, 2 ** min(task.deferrals, 10) - 1) * (1 + moment.chance) / 2
            reason = reply.reason[:_MAX_MESSAGE_LENGTH]
            return [CommandDeferred(moment.now, reply.command_id, reason, reply.acted, moment.now + delay)]


def on_heartbeat(task: Task, command: CommandId, heartbeat: Heartbeat, now: float) -> list[SagaEvent]:
    if heartbeat.working_seconds is None or not is_awaited(task, command):
        return []
    started_at = now - heartbeat.working_seconds
    is_news = task.started_at is None or started_at > task.started_at + _RESTART_SECONDS
    return [WorkStarted(now, heartbeat.command_id, started_at)] if is_news else []


def fail(saga: Saga[S], stage: Stage, task: Task, reply: Failed, moment: Moment) -> list[SagaEvent]:
    """Ends the awaited command as a failure, and the run too if no attempt is left."""
    problem = stage.problem(reply.code[:100], reply.message[:_MAX_MESSAGE_LENGTH])
    policy, now = stage.step.retry, moment.now
    is_wanted = task.state in ("doing", "waiting") and stage.state == "running"
    if (is_wanted or task.state == "undoing") and reply.kind == "transient" and task.failures + 1 < policy.attempts:
        delay = min(policy.longest_delay_seconds, policy.first_delay_seconds * 2 ** min(task.failures, 30))
        return [CommandFailed(now, reply.command_id, problem, reply.acted, now + delay * (1 + moment.chance) / 2)]
    # A signal that rejects the work is a decision, and no mishap that an optional step may pass over.
    is_skipped = is_wanted and stage.step.optional and task.state != "waiting"
    failed = CommandFailed(now, reply.command_id, problem, reply.acted, skipped=is_skipped)
    if is_wanted and not failed.skipped:
        return [failed, compensate(saga, now, "failed", problem, refused=reply.kind == "refused")]
    return [failed]


def _is_partial(stage: Stage, task: Task, reply: Succeeded) -> bool:
    return bool(reply.output.get("parts")) if task.index == 0 else "part" in stage.items[task.index]


def _late(stage: Stage, task: Task, command: CommandId, reply: Reply, now: float) -> list[SagaEvent]:
    """An answer that is not awaited, from a duplicate or from a worker that was taken for dead."""
    events: list[SagaEvent] = []
    needed = task.undo_needed
    if command.action == "undo" and isinstance(reply, Succeeded) and needed is not None and command.attempt >= needed:
        events.append(CommandSucceeded(now, reply.command_id))
    acted = isinstance(reply, Succeeded) or reply.acted
    has_effect = acted and (stage.step.undo if command.action == "do" else stage.step.overwrites)
    # There is nothing to note if an undo that has yet to be issued covers the effect anyway.
    if has_effect and (needed is None or needed <= task.undo_serial):
        events.append(LateEffectSeen(now, stage.run, stage.name, task.index))
    return events

"""What a saga makes of a worker's answer, a heartbeat or a dead letter, however late or repeated."""

from docsaga.coordinator.core.inputs import DeadLetter, Moment
from docsaga.coordinator.core.layout import fan_out_fields
from docsaga.coordinator.core.requests import drop_queued_run
from docsaga.coordinator.core.stage import Stage, Task
from docsaga.coordinator.core.state import CHORES, COPY, Saga, is_awaited
from docsaga.events.commands import CommandId
from docsaga.events.history import (
    CommandDeadLettered,
    CommandDeferred,
    CommandFailed,
    CommandSucceeded,
    CompensationStarted,
    Event,
    LateEffectSeen,
    WorkStarted,
)
from docsaga.events.replies import Deferred, Failed, Heartbeat, Reply, Succeeded

LONGEST_MESSAGE = 2000
_RESTART_SECONDS = 5
"""A start of work that is this much later than the known one means that another worker has taken the command."""
_LONGEST_DEFERRAL_SECONDS = 30
_DEAD_LETTER_SPREAD = 4


def decide(saga: Saga, input: Reply | Heartbeat | DeadLetter, moment: Moment) -> list[Event]:
    found = saga.find(input.command_id)
    if found is None:
        return []
    stage, task, command = found
    if isinstance(input, Heartbeat):
        return _heartbeat(task, input, moment.now) if is_awaited(task, command) else []
    events: list[Event] = []
    if isinstance(input, DeadLetter):
        events.append(CommandDeadLettered(moment.now, input.command_id, input.queue, input.reason))
        # Commands that died together are spread out, so that they do not meet the poisonous one again.
        moment = Moment(moment.now, moment.chance * 2 * _DEAD_LETTER_SPREAD - 1)
        input = _dead_letter_failure(input)
    if not is_awaited(task, command):
        return events + _late(saga, stage, task, command, input, moment.now)
    match input:
        case Succeeded():
            return _succeeded(saga, stage, task, command, input, moment)
        case Failed():
            return events + fail(saga, stage, task, input, moment)
        case Deferred():
            # The first comes back at once, since another worker may be well. A pattern of them slows down.
            delay = min(_LONGEST_DEFERRAL_SECONDS, 2 ** min(task.deferrals, 10) - 1) * (1 + moment.chance) / 2
            reason = input.reason[:LONGEST_MESSAGE]
            return [CommandDeferred(moment.now, input.command_id, reason, input.acted, moment.now + delay)]


def _heartbeat(task: Task, heartbeat: Heartbeat, now: float) -> list[Event]:
    if heartbeat.working_seconds is None:
        return []
    started_at = now - heartbeat.working_seconds
    is_news = task.started_at is None or started_at > task.started_at + _RESTART_SECONDS
    return [WorkStarted(now, heartbeat.command_id, started_at)] if is_news else []


def _dead_letter_failure(letter: DeadLetter) -> Failed:
    if letter.reason == "rejected":
        message = f"A worker rejected the command from {letter.queue}. Its log says why; mend that, then retry."
        return Failed(letter.command_id, "rejected", message, "permanent")
    if letter.reason == "too_large":
        message = "The command is too large for the broker. Have earlier steps return less, or fan out over them."
        return Failed(letter.command_id, "command_too_large", message, "permanent")
    # Not permanent: whatever was prefetched beside a poisonous message reaches the delivery limit with it.
    message = (
        f"The broker gave the command up ({letter.reason}) in {letter.queue}. See why its workers die, then retry."
    )
    return Failed(letter.command_id, "dead_letter", message)


def _succeeded(
    saga: Saga, stage: Stage, task: Task, command: CommandId, reply: Succeeded, moment: Moment
) -> list[Event]:
    if command.action == "undo":
        return [CommandSucceeded(moment.now, reply.command_id)]
    if saga.run and not stage.stopped and not stage.destination:
        for field in fan_out_fields(saga.run.plan, stage.step):
            if reply.output.get(field) is None:
                message = f'Step "{stage.step.name}" returned no "{field}", which a later step fans out over.'
                return fail(saga, stage, task, Failed(reply.command_id, "bad_output", message, "permanent"), moment)
    return [CommandSucceeded(moment.now, reply.command_id, reply.output, reply.warnings)]


def fail(saga: Saga, stage: Stage, task: Task, reply: Failed, moment: Moment) -> list[Event]:
    """End the awaited command as a failure, and the run too if no attempt is left."""
    problem = stage.problem(reply.code[:100], reply.message[:LONGEST_MESSAGE])
    policy = stage.step.retry
    wanted = task.out == stage.wants(task)
    if wanted and reply.kind == "transient" and task.failures + 1 < policy.attempts:
        delay = min(policy.longest_delay_seconds, policy.first_delay_seconds * 2 ** min(task.failures, 30))
        retry_at = moment.now + delay * (1 + moment.chance) / 2
        return [CommandFailed(moment.now, reply.command_id, problem, reply.acted, retry_at)]
    events: list[Event] = [CommandFailed(moment.now, reply.command_id, problem, reply.acted)]
    if wanted and task.out == "do" and not stage.step.optional:
        refused = reply.kind == "refused"
        events += drop_queued_run(saga, moment.now) if refused else []
        events.append(CompensationStarted(moment.now, "failed", problem, refused))
    return events


def _late(saga: Saga, stage: Stage, task: Task, command: CommandId, reply: Reply, now: float) -> list[Event]:
    if command.action == "undo":
        cleans = isinstance(reply, Succeeded) and task.dirty and command.attempt >= task.clean_from
        return [CommandSucceeded(now, reply.command_id)] if cleans else []
    if not isinstance(reply, Succeeded) and not reply.acted:
        return []
    events: list[Event] = []
    # There is nothing to note if an undo that will be issued later covers the effect anyway.
    if stage.step.undo and not (task.dirty and task.clean_from > task.undo_serial):
        events.append(LateEffectSeen(now, stage.run, stage.name, task.index))
    if stage.document and not stage.destination and (item := saga.discarded(stage.document.submission)) is not None:
        events.append(LateEffectSeen(now, CHORES, COPY.name, item))
    return events

"""The messages that an event sends. Replay never calls this, so it sends nothing."""

from msgspec import json

from docsaga.coordinator.core.layout import fan_out_fields, outputs_for, whole_output
from docsaga.coordinator.core.stage import Stage, Task
from docsaga.coordinator.core.state import Saga
from docsaga.coordinator.core.summary import summarize
from docsaga.events import history
from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.commands import Abort, Action, Command, Target
from docsaga.events.history import Event
from docsaga.events.values import ReplyAddress

_encode = json.Encoder().encode


def messages_for(saga: Saga, event: Event, waiters: list[ReplyAddress]) -> list[Message]:
    """`saga` has the event folded in; `waiters` are those it had before."""
    match event:
        case history.CommandSucceeded():
            return []
        case history.CommandsIssued():
            stage = saga.stages[event.run, event.stage]
            return [_command(saga, stage, stage.tasks[index], event.action) for index in event.items]
        case history.CommandResent():
            found = saga.find(event.command_id)
            return [_command(saga, found[0], found[1], found[2].action)] if found else []
        case history.CompensationStarted():
            return _aborts(saga)
        case history.CameToRest():
            return [Message(f"document.{event.state}", _encode(summarize(saga)), names.EVENTS, type="outcome")]
        case history.OutcomeAnnounced():
            outcome = _encode(summarize(saga))
            return [reply_message(waiter, "outcome", outcome) for waiter in waiters]
    return []


def reply_message(address: ReplyAddress, kind: str, body: bytes) -> Message:
    return Message(address.queue, body, type=kind, correlation_id=address.correlation_id)


def abort_message(stage: Stage, command_ids: list[str]) -> Message:
    worker = names.worker_of(stage.queue)
    assert worker is not None
    return Message(worker, _encode(Abort(tuple(command_ids))), names.CONTROL, type="abort")


def _aborts(saga: Saga) -> list[Message]:
    messages = []
    for stage in saga.stages.values():
        unwanted = [task for task in stage.active.values() if task.out == "do" and stage.stopped]
        if unwanted:
            messages.append(abort_message(stage, [saga.command_id(stage, task, "do") for task in unwanted]))
    return messages


def _command(saga: Saga, stage: Stage, task: Task, action: Action) -> Message:
    run, step, destination = saga.run, stage.step, stage.destination
    document = stage.document or saga.document
    assert stage.items is not None and document is not None
    is_record = stage is saga.record
    command = Command(
        id=saga.command_id(stage, task, action),
        saga_id=saga.id,
        step=step.name,
        action=action,
        attempt=task.failures + 1,
        idempotency_key=f"{saga.id}:{stage.epoch}:{stage.name}:{task.index}",
        timeout_seconds=step.timeout_seconds,
        document=document,
        index=task.index if step.each else None,
        item=stage.items[task.index],
        outputs=_outputs_for_record(saga) if is_record else outputs_for(stage, task.index),
        output=task.output if action == "undo" else None,
        fan_out=fan_out_fields(run.plan, step) if run and not destination else (),
        target=Target(destination.name, destination.location, stage.prefix) if destination else None,
        expires_at=stage.deadline("do") if action == "do" else None,
        summary=summarize(saga) if is_record else None,
        traceparent=run.traceparent if run else None,
    )
    return Message(stage.queue, _encode(command), id=command.id, type="command", reply_to=names.INBOX)


def _outputs_for_record(saga: Saga) -> dict[str, object]:
    run = saga.run
    if run is None or run.plan.projection is None or saga.deleting:
        return {}
    stages = (stage for stage in (*run.kept, *run.stages) if stage.step.name == run.plan.projection.after)
    return {stage.step.name: whole_output(stage) for stage in stages if stage.complete}

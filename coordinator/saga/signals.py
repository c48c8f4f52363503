"""Ends the waits for which a signal has come, whether before the wait began or after."""

from docsaga.coordinator.saga.replies import Moment, fail
from docsaga.coordinator.saga.state import S, Saga
from docsaga.events.replies import Failed
from docsaga.events.saga_events import CommandSucceeded, SagaEvent

REJECTED = "step_rejected"


def end_waits(saga: Saga[S], moment: Moment) -> list[SagaEvent]:
    events: list[SagaEvent] = []
    for stage in saga.live.values() if saga.signals else ():
        signals = saga.signals.get(stage.key, {})
        for index in stage.waiting if signals else ():
            if (signal := signals.get(index) or signals.get(None)) is None:
                continue
            command_id = stage.waiting[index].command_id
            if signal.failure is not None:
                reply = Failed(command_id, REJECTED, signal.failure, "permanent")
                return [*events, *fail(saga, stage, stage.tasks[index], reply, moment)]
            events.append(CommandSucceeded(moment.now, command_id, signal.output))
    return events

"""Acts on the signals that have come, whether before their step began to wait or after."""

from docsaga.coordinator.saga.replies import Moment, fail
from docsaga.coordinator.saga.scheduling import compensate
from docsaga.coordinator.saga.state import S, Saga
from docsaga.events.replies import Failed
from docsaga.events.saga_events import CommandSucceeded, SagaEvent

REJECTED = "step_rejected"


def apply_signals(saga: Saga[S], moment: Moment) -> list[SagaEvent]:
    return (_end_waits(saga, moment) or _reject_early(saga, moment.now)) if saga.signals else []


def _end_waits(saga: Saga[S], moment: Moment) -> list[SagaEvent]:
    events: list[SagaEvent] = []
    for stage in saga.live.values():
        for index in stage.waiting if stage.key in saga.signals else ():
            if (signal := saga.signal_for(stage, index)) is None:
                continue
            command_id = stage.waiting[index].command_id
            if signal.failure is not None:
                reply = Failed(command_id, REJECTED, signal.failure, "permanent")
                return [*events, *fail(saga, stage, stage.tasks[index], reply, moment)]
            events.append(CommandSucceeded(moment.now, command_id, signal.output))
    return events


def _reject_early(saga: Saga[S], now: float) -> list[SagaEvent]:
    """A rejection fails the run at once, since its step might never wait."""
    for stage in saga.run.stages if saga.run and saga.in_flight and saga.run.goal is None else ():
        for signal in saga.signals.get(stage.key, {}).values():
            if signal.failure is not None:
                return [compensate(saga, now, "failed", stage.problem(REJECTED, signal.failure))]
    return []

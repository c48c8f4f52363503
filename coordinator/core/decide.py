"""`decide(state, input) -> events`, and the loop that gives a saga an input and lets it go as far as it can."""

from collections.abc import Iterator

from docsaga.coordinator.core import replies, requests, silence
from docsaga.coordinator.core.evolve import evolve
from docsaga.coordinator.core.inputs import PROCEED, Audit, DeadLetter, Input, Moment, Proceed, Resume
from docsaga.coordinator.core.messages import messages_for
from docsaga.coordinator.core.proceed import proceed
from docsaga.coordinator.core.state import Saga
from docsaga.events.bus.interface import Message
from docsaga.events.history import Event, MessageParked
from docsaga.events.replies import Deferred, Failed, Heartbeat, Park, Succeeded


def decide(saga: Saga, input: Input, moment: Moment) -> list[Event]:
    match input:
        case Proceed():
            return proceed(saga, moment.now)
        case Succeeded() | Failed() | Deferred() | Heartbeat() | DeadLetter():
            return replies.decide(saga, input, moment)
        case Audit():
            return silence.audit(saga, input, moment)
        case Resume():
            return silence.resume(saga, moment.now)
        case Park():
            parked = MessageParked(moment.now, input.queue, input.code, input.message, input.kept_at, input.message_id)
            return [] if saga.version else [parked]
        case _:
            return requests.decide(saga, input, moment.now)


def apply(saga: Saga, input: Input, moment: Moment) -> Iterator[tuple[Event, list[Message]]]:
    """Decide on one input and fold the events in, giving each with the messages that it sends."""
    for event in decide(saga, input, moment):
        waiters = saga.waiters
        evolve(saga, event)
        yield event, messages_for(saga, event, waiters)


def settle(saga: Saga, moment: Moment) -> Iterator[tuple[Event, list[Message]]]:
    """Proceed until nothing more can be done. Several replies may share one settling; a request needs its own."""
    version = None
    while version != saga.version:
        version = saga.version
        yield from apply(saga, PROCEED, moment)

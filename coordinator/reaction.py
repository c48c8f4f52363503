"""All that one saga makes of its share of a batch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import json

from docsaga.coordinator.core.decide import apply, settle
from docsaga.coordinator.core.inputs import Input, Moment
from docsaga.coordinator.core.messages import abort_message, reply_message
from docsaga.coordinator.core.requests import request_key
from docsaga.coordinator.core.state import Saga, is_awaited
from docsaga.coordinator.core.summary import summarize
from docsaga.events.bus.interface import Message
from docsaga.events.history import Event
from docsaga.events.replies import Deferred, Failed, Heartbeat, Succeeded
from docsaga.events.requests import BaseRequest, Request, Submit
from docsaga.events.summary import refusal
from docsaga.events.values import Problem


@dataclass(slots=True)
class Reaction:
    events: list[Event] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    refusals: dict[tuple[str, str], Problem] = field(default_factory=dict)
    """By saga id and request id."""
    answered: dict[str, float] = field(default_factory=dict)
    """By queue, when the latest command that was answered had been sent."""

    def take(self, steps: Iterable[tuple[Event, list[Message]]]) -> None:
        for event, messages in steps:
            self.events.append(event)
            self.messages += messages

    def add(self, other: "Reaction") -> None:
        self.events += other.events
        self.messages += other.messages
        self.refusals |= other.refusals
        for queue, sent_at in other.answered.items():
            self.answered[queue] = max(sent_at, self.answered.get(queue, 0))

    def refuse(self, request: Request, problem: Problem, now: float) -> None:
        self.refusals[request.saga_id, request.request_id] = problem
        if request.reply_to:
            name = request.document.name if isinstance(request, Submit) else ""
            body = json.encode(refusal(request.saga_id, name, problem, now))
            self.messages.append(reply_message(request.reply_to, "refused", body))


def react(saga: Saga, inputs: Sequence[Input], now: float, chance: Callable[[], float]) -> Reaction:
    reaction = Reaction()
    for input in inputs:
        moment = Moment(now, chance())
        if isinstance(input, BaseRequest):
            if reaction.events:
                reaction.take(settle(saga, moment))
            reaction.take(apply(saga, input, moment))
            _answer(saga, input, reaction, now)
            continue
        if isinstance(input, Succeeded | Failed | Deferred | Heartbeat):
            _observe(saga, input, reaction)
        reaction.take(apply(saga, input, moment))
    reaction.take(settle(saga, Moment(now, 0)))
    return reaction


def _answer(saga: Saga, request: Request, reaction: Reaction, now: float) -> None:
    if problem := saga.requests[request_key(request)]:
        reaction.refuse(request, problem, now)
    elif request.reply_to:
        reaction.messages.append(reply_message(request.reply_to, "accepted", json.encode(summarize(saga))))


def _observe(saga: Saga, word: Succeeded | Failed | Deferred | Heartbeat, reaction: Reaction) -> None:
    found = saga.find(word.command_id)
    if found is None:
        return
    stage, task, command = found
    awaited = is_awaited(task, command)
    if isinstance(word, Heartbeat):
        if command.action == "do" and (stage.stopped or not awaited):
            # The worker missed the abort, or its command has timed out.
            reaction.messages.append(abort_message(stage, [word.command_id]))
    elif awaited and not task.resends:
        # After a resend there is no telling which copy this answers.
        queue = stage.queue
        reaction.answered[queue] = max(task.sent_at, reaction.answered.get(queue, 0))

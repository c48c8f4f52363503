"""Applies a batch's inputs to one document, and collects its events and messages. Replay never comes here."""

from collections.abc import Callable, Iterable, Sequence

import msgspec

from docsaga.coordinator.documents import forgetting
from docsaga.coordinator.documents.commands import LogIdentity, build_command
from docsaga.coordinator.documents.decide import Input, Moment, apply, has_unknown_effect, settle
from docsaga.coordinator.documents.requests import judge
from docsaga.coordinator.documents.state import DocumentStage, DocumentState
from docsaga.coordinator.documents.summary import summarize
from docsaga.coordinator.saga.stage import Task
from docsaga.coordinator.saga.state import is_awaited
from docsaga.events.bus import names
from docsaga.events.bus.interface import Message, batched
from docsaga.events.command_id import Action, CommandId
from docsaga.events.commands import Abort, Claim
from docsaga.events.history import Event, OutcomeAnnounced
from docsaga.events.replies import FromWorker, Heartbeat
from docsaga.events.requests import BaseRequest, Delete, Request, Signal, Submit, request_key
from docsaga.events.retraction import Retraction, erasure
from docsaga.events.saga_events import CameToRest, CommandResent, CommandsIssued, CommandSucceeded, CompensationStarted
from docsaga.events.summary import refusal
from docsaga.events.values import Document, Problem, ReplyAddress

_encode = msgspec.json.Encoder().encode


class Reaction(msgspec.Struct):
    events: list[Event] = []
    messages: list[Message] = []
    unstored: list[Message] = []
    """Messages about a forgotten document. They go past the outbox, which would put its id back in the log."""
    refusals: dict[tuple[str, str], Problem] = {}
    """By saga id and request id."""
    answered: dict[str, float] = {}
    """By queue, when the latest command that was answered had been sent."""
    marks: dict[str, Claim] = {}
    """By location, claims that have reported a mark which the log did not know."""

    def add(self, other: "Reaction") -> None:
        self.events += other.events
        self.messages += other.messages
        self.unstored += other.unstored
        self.refusals |= other.refusals
        self.marks |= other.marks
        for queue, sent_at in other.answered.items():
            self.answered[queue] = max(sent_at, self.answered.get(queue, 0))

    def refuse(self, request: Request, problem: Problem, now: float) -> None:
        self.refusals[request.saga_id, request.request_id] = problem
        if request.reply_to:
            name = request.document.name if isinstance(request, Submit) else ""
            body = _encode(refusal(request.saga_id, name, problem, now))
            self.messages.append(_answer(request.reply_to, "refused", body))


def react(
    state: DocumentState, inputs: Sequence[Input], now: float, chance: Callable[[], float], identity: LogIdentity
) -> Reaction:
    reactor = _Reactor(state, identity)
    for input in inputs:
        moment = Moment(now, chance())
        if isinstance(input, FromWorker):
            reactor.observe(input)
            reactor.take(apply(state, input, moment))
        elif isinstance(input, BaseRequest) and _must_leave_no_event(state, input):
            reactor.turn_away(input, now)
        elif isinstance(input, BaseRequest):
            reactor.take(settle(state, moment) if reactor.reaction.events else ())
            reactor.take(apply(state, input, moment))
            reactor.acknowledge(input, now)
        else:
            reactor.take(apply(state, input, moment))
    reactor.take(settle(state, Moment(now, 0)))
    return reactor.reaction


def _must_leave_no_event(state: DocumentState, request: Request) -> bool:
    """Even a refusal would put the id in the log."""
    if not state.is_forgotten:
        return False
    is_new = request_key(request) not in state.requests and not forgetting.is_from_before(state, request)
    return not (is_new and isinstance(request, Submit))


class _Reactor:
    def __init__(self, state: DocumentState, identity: LogIdentity) -> None:
        self.reaction = Reaction()
        self._state, self._identity = state, identity

    def take(self, events: Iterable[Event]) -> None:
        """Each event is folded into the state as it is taken from `events`."""
        waiters = self._state.listeners
        for event in events:
            self.reaction.events.append(event)
            if type(event) is CommandSucceeded:
                if "mark" in event.output:
                    self._note_mark(event)
            else:
                self.reaction.messages += self._messages(event, waiters)
                waiters = self._state.listeners

    def acknowledge(self, request: Request, now: float) -> None:
        if problem := self._state.requests[request_key(request)]:
            self.reaction.refuse(request, problem, now)
        elif request.reply_to:
            self.reaction.messages.append(_answer(request.reply_to, "accepted", _encode(summarize(self._state))))

    def turn_away(self, request: Request, now: float) -> None:
        state, answers = self._state, Reaction()
        if state.tombstone and isinstance(request, Delete):
            body = _encode(forgetting.last_summary(state.id, state.tombstone))
            kinds = ("accepted", "outcome")
            answers.messages += (_answer(request.reply_to, kind, body) for kind in kinds if request.reply_to)
        elif isinstance(request, Submit):
            answers.refuse(request, forgetting.refusal(state.id), now)
            stored = [request.document.submission] if request.document.submission else []
            answers.messages += (erasure(state.id, request.document, each) for each in stored)
        elif isinstance(verdict := judge(state, request, now), Problem):
            answers.refuse(request, verdict, now)
            if isinstance(request, Signal) and (result := request.result):
                holder = Document(result.name, "", result.submission, result)
                answers.messages.append(erasure(state.id, holder, result.submission))
        self.reaction.unstored += answers.messages
        self.reaction.refusals |= answers.refusals

    def _retract(self, reply: FromWorker) -> None:
        state, command = self._state, CommandId.parse(reply.command_id)
        past = state.tombstone
        # The items of a stage of no run go on counting, as the runs do.
        is_forgotten = past and (command.run <= past.runs if command.run else command.item < past.version)
        if has_unknown_effect(state, reply) and command.attempt and (command.run or is_forgotten):
            message = Retraction(reply.command_id, tuple(state.held), bool(is_forgotten)).message()
            (self.reaction.messages if state.state else self.reaction.unstored).append(message)

    def observe(self, reply: FromWorker) -> None:
        found = self._state.find(reply.command_id)
        if found is None:
            self._retract(reply)
            return
        stage, task, command = found
        awaited, answered = is_awaited(task, command), self.reaction.answered
        if type(reply) is Heartbeat:
            if command.action == "do" and (stage.state != "running" or not awaited):
                # The worker missed the abort, or its command has timed out.
                self.reaction.messages.append(_abort(stage, [reply.command_id]))
        elif awaited and not task.resends and _queue(stage, command.action) == stage.queue:
            # After a resend there is no telling which copy this answers.
            answered[stage.queue] = max(task.sent_at, answered.get(stage.queue, 0))

    def _messages(self, event: Event, waiters: list[ReplyAddress]) -> list[Message]:
        state = self._state
        match event:
            case CommandsIssued():
                stage = state.stages[event.run, event.stage]
                return self._commands(stage, [stage.tasks[index] for index in event.items], event.action)
            case CommandResent():
                found = state.find(event.command_id)
                return self._commands(found[0], [found[1]], found[2].action) if found else []
            case CompensationStarted():
                return self._aborts(is_asked_for=event.goal != "failed")
            case CameToRest():
                return [Message(f"document.{event.state}", _encode(summarize(state)), names.EVENTS, type="outcome")]
            case OutcomeAnnounced():
                outcome = _encode(summarize(state))
                return [_answer(waiter, "outcome", outcome) for waiter in waiters]
        return []

    def _commands(self, stage: DocumentStage, tasks: list[Task], action: Action) -> list[Message]:
        commands = [build_command(self._state, stage, task, action, self._identity) for task in tasks]
        # Only docsaga's upload worker takes batches. A further attempt goes alone, in case it is poisonous.
        is_batch = stage.step.per_destination and all(task.serial(action) == 1 for task in tasks)
        bodies = batched(map(_encode, commands)) if is_batch else ((1, _encode(each)) for each in commands)
        queue, messages, first = _queue(stage, action), [], 0
        for count, body in bodies:
            messages.append(Message(queue, body, id=commands[first].id, type="command", reply_to=names.INBOX))
            first += count
        return messages

    def _aborts(self, *, is_asked_for: bool) -> list[Message]:
        unwanted: dict[DocumentStage, list[str]] = {}
        blocked = set()
        for stage, task, action in self._state.awaited():
            if action == "do" and stage.state != "running":
                unwanted.setdefault(stage, []).append(self._state.command_id(stage, task, action))
                if is_asked_for and stage.step.undo and task.started_at is None:
                    blocked.add(stage)
        return [_abort(stage, ids, is_urgent=stage in blocked) for stage, ids in unwanted.items()]

    def _note_mark(self, event: CommandSucceeded) -> None:
        found = self._state.find(event.command_id)
        if found and found[0].is_claim and (location := found[0].branch) and location not in self._identity.marks:
            claim = self.reaction.marks[location] = msgspec.convert(event.output, Claim)
            # The uploads that this claim lets out must carry the mark already.
            self._identity = self._identity._replace(marks={**self._identity.marks, location: claim.mark or ""})


def _queue(stage: DocumentStage, action: Action) -> str:
    """Undos do not wait behind other documents' work, unless the worker may know only its command queue."""
    is_ours = action == "undo" and (stage.step.per_destination or stage.step.code)
    return names.undo_queue(_worker(stage)) if is_ours else stage.queue


def _worker(stage: DocumentStage) -> str:
    worker = names.worker_of(stage.queue)
    assert worker is not None
    return worker


def _answer(address: ReplyAddress, kind: str, body: bytes) -> Message:
    return Message(address.queue, body, type=kind, correlation_id=address.correlation_id)


def _abort(stage: DocumentStage, command_ids: list[str], *, is_urgent: bool = False) -> Message:
    return Message(_worker(stage), _encode(Abort(tuple(command_ids), is_urgent)), names.CONTROL, type="abort")

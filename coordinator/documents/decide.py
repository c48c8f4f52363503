"""`decide(state, input) -> events`, and the loops that fold the events in."""

from collections.abc import Iterator

from msgspec import Struct

from docsaga.coordinator.documents import forgetting, lifecycle, signals
from docsaga.coordinator.documents.evolve import evolve
from docsaga.coordinator.documents.requests import on_request
from docsaga.coordinator.documents.state import COPIES, DocumentState
from docsaga.coordinator.saga import replies, scheduling, timeouts
from docsaga.coordinator.saga.replies import Moment as Moment
from docsaga.coordinator.saga.signals import apply_signals
from docsaga.coordinator.saga.state import is_awaited
from docsaga.coordinator.saga.timeouts import Audit as Audit
from docsaga.events.command_id import CommandId
from docsaga.events.history import CommandDeadLettered, CopyDiscarded, Event, MessageParked
from docsaga.events.replies import Failed, FromWorker, Heartbeat, Park, Reply, Succeeded
from docsaga.events.requests import Request
from docsaga.events.saga_events import LateEffectSeen

_DEAD_LETTER_SPREAD = 4


class Proceed(Struct, frozen=True):
    """Nothing new: do what the state and the time allow. A timer is this input, given when it is due."""


class Resume(Struct, frozen=True):
    """The bus is new and empty, so every command that was out is lost."""


class DeadLetter(Struct, frozen=True):
    command_id: str
    queue: str
    reason: str


class Erase(Struct, frozen=True):
    """Messages that the intake refused, and that name a document which is about to be forgotten."""

    keys: tuple[str, ...]


Input = Request | Reply | Heartbeat | DeadLetter | Audit | Resume | Park | Proceed | Erase

PROCEED = Proceed()


def decide(state: DocumentState, input: Input, moment: Moment) -> list[Event]:
    now = moment.now
    if isinstance(input, Reply):
        events = _on_reply(state, input, moment)
        return [*events, *forgetting.on_late_record(state, input, now)] if state.forgetting else events
    match input:
        case Proceed():
            # Each kind of thing to do sees the state that the one before has left.
            return (
                [*apply_signals(state, moment)]
                or [*scheduling.schedule(state, now)]
                or signals.supersede(state, now)
                or lifecycle.come_to_rest(state, now)
                or lifecycle.move_on(state, now)
            )
        case Heartbeat():
            found = state.find(input.command_id)
            return [*replies.on_heartbeat(found[1], found[2], input, now)] if found else []
        case DeadLetter():
            return _on_dead_letter(state, input, moment)
        case Audit():
            return [*timeouts.on_audit(state, input, moment)]
        case Resume():
            return [*timeouts.on_restart(state, now)]
        case Erase():
            return [CopyDiscarded(now, key) for key in input.keys]
        case Park():
            parked = MessageParked(now, input.queue, input.code, input.message, input.kept_at, input.message_id)
            return [] if state.version else [parked]
        case _:
            return on_request(state, input, now)


def apply(state: DocumentState, input: Input, moment: Moment) -> Iterator[Event]:
    """Decides on one input. Each event is folded in just before it is given."""
    for event in decide(state, input, moment):
        evolve(state, event)
        yield event


def settle(state: DocumentState, moment: Moment) -> Iterator[Event]:
    """Proceeds until nothing more can be done. Several replies may share one settling; a request needs its own."""
    version = None
    while version != state.version:
        version = state.version
        yield from apply(state, PROCEED, moment)


def _on_reply(state: DocumentState, reply: Reply, moment: Moment) -> list[Event]:
    found = state.find(reply.command_id)
    if found is None:
        return _restore_reused_keys(state, reply, moment.now)
    stage, task, command = found
    events: list[Event] = [*replies.on_reply(state, stage, task, command, reply, moment)]
    if state.discarded and command.action == "do" and not is_awaited(task, command):
        writes_products = stage.document and (stage.is_claim or not stage.delivery)
        item = state.discarded.get(stage.document.submission) if stage.document and writes_products else None
        if item is not None and (isinstance(reply, Succeeded) or reply.acted):
            events.append(LateEffectSeen(moment.now, *COPIES, item))
    return events


def has_unknown_effect(state: DocumentState, reply: FromWorker) -> bool:
    """For a reply that has no task in the whole state: whether it is of work that the log has kept nothing of."""
    has_acted = not isinstance(reply, Heartbeat) and (isinstance(reply, Succeeded) or reply.acted)
    command = CommandId.parse(reply.command_id)
    # A log that was restored from a backup may have a stage, and not know all of its commands.
    is_gone = command.run <= state.runs and (not command.run or (command.run, command.stage) not in state.stages)
    return has_acted and state.retired_at > 0 and is_gone


def _restore_reused_keys(state: DocumentState, reply: Reply, now: float) -> list[Event]:
    """The undo of a later write to the same key puts back what belongs there, whichever write came last."""
    if not has_unknown_effect(state, reply):
        return []
    name = CommandId.parse(reply.command_id).stage
    stages = (stage for each in state.deliveries.values() if each.state == "removed" for stage in each.stages)
    return [
        LateEffectSeen(now, *stage.key, task.index)
        for stage in stages
        if (stage.is_claim or stage.step.overwrites) and stage.step.undo and name.startswith(f"{stage.step.name}.")
        for task in stage.tasks
    ]


def _on_dead_letter(state: DocumentState, letter: DeadLetter, moment: Moment) -> list[Event]:
    if state.find(letter.command_id) is None:
        return []
    # Commands that died together are spread out, so that they do not meet the poisonous one again.
    spread = Moment(moment.now, moment.chance * 2 * _DEAD_LETTER_SPREAD - 1)
    noted = CommandDeadLettered(moment.now, letter.command_id, letter.queue, letter.reason)
    return [noted, *_on_reply(state, _as_failure(letter), spread)]


def _as_failure(letter: DeadLetter) -> Failed:
    if letter.reason == "rejected":
        message = f"A worker rejected the command from {letter.queue}. Its log says why; fix that, then retry."
        return Failed(letter.command_id, "rejected", message, "permanent")
    if letter.reason == "too_large":
        message = "The command is too large for the broker. Have earlier steps return less, or fan out over them."
        return Failed(letter.command_id, "command_too_large", message, "permanent")
    # Not permanent: whatever was prefetched beside a poisonous message reaches the delivery limit with it.
    message = f"The broker dead-lettered the command ({letter.reason}) in {letter.queue}."
    return Failed(letter.command_id, "dead_letter", f"{message} See why its workers die, then retry.")

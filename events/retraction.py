"""Takes back a late write of which the log has kept nothing, because its history was pruned or it was forgotten.

The coordinator has only the command's id. So it tells every worker, and the one that still has the command undoes it.
"""

from msgspec import json
from msgspec.structs import replace

from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.command_id import CommandId
from docsaga.events.commands import Command
from docsaga.events.values import Document, Output, Value

_ERASURE_TIMEOUT_SECONDS = 900


class Retraction(Value, frozen=True):
    command_id: str
    held: tuple[str, ...] = ()
    """The document's submissions that must stay in the working store."""
    forgotten: bool = False
    """Otherwise the log itself puts right the keys that are reused, since it knows what belongs there."""

    def message(self) -> Message:
        return Message(names.RETRACTIONS, json.encode(self), names.CONTROL, type="retraction")


def can_be_retracted(command: Command) -> bool:
    """An undo writes only if it puts an earlier revision back."""
    return command.action == "do" or bool(command.target and command.target.restore)


def undos_of(command: Command, output: Output | None, worker: str, retraction: Retraction) -> list[Message]:
    """For a command that this worker has carried out. No saga awaits their replies, so each is tried once."""
    undo_id = str(CommandId.parse(command.id)._replace(action="undo"))
    undo, target = replace(command, id=undo_id, action="undo", output=output, expires_at=None), command.target
    if command.summary:
        return [_message(worker, replace(undo, forget=True))] if command.step == "record" else []
    messages = [_message(worker, undo)] if command.has_undo else []
    if target and (retraction.forgotten or command.step == "pictures"):
        messages.append(_message(worker, replace(undo, target=replace(target, held=(), restore=None))))
    submission = command.document.submission
    if (target is None or target.back_up) and submission not in retraction.held:
        messages.append(erasure(command.saga_id, command.document, submission))
    return messages


def erasure(saga_id: str, document: Document, submission: str) -> Message:
    """Erases a submission's folder of the working store. No command of a saga is attempt 0."""
    command_id = str(CommandId(saga_id, 0, "copy", 0, "undo", 0))
    fields = command_id, saga_id, "copy", "undo", 1, f"{saga_id}:{submission}", _ERASURE_TIMEOUT_SECONDS, document
    return _message("intake", Command(*fields, item=submission))  # type: ignore[arg-type]


def _message(worker: str, command: Command) -> Message:
    body = json.encode(command)
    return Message(names.command_queue(worker), body, id=command.id, type="command", reply_to=names.INBOX)

"""Workers. A job moves one small step at a time, so anything can come between. Uploads are the real participant's."""

from io import BytesIO

import msgspec
from msgspec import json

from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.command_id import CommandId
from docsaga.events.commands import decode_commands
from docsaga.events.conversion import Converted
from docsaga.events.replies import RECORD_REMOVED, Deferred, Failed, Heartbeat, Succeeded, Waiting
from docsaga.participants.errors import UnhealthyError, WorkError
from docsaga.participants.participant import Work
from tests.simulation.stores import Stored


def take_jobs(log, queue):
    """One for each command of the next message. The list holds the message until it is empty."""
    batch = []
    envelope = log.broker.take(queue, batch)
    batch += [Job(log, envelope, command, batch) for command in decode_commands(envelope.message.body)]
    log.commands += (job.command for job in batch)
    return list(batch)


class Job:
    def __init__(self, log, envelope, command, batch):
        self.log, self.world, self.envelope, self.command, self.batch = log, log.world, envelope, command, batch
        self.id = CommandId.parse(self.command.id)
        self.worker = names.worker_of(envelope.queue)
        self.frozen_until = 0
        self.reply = None
        self.reply_item = None
        self.unfinished_writes = []
        self.started_at = None
        self._steps = self._live()

    @property
    def is_duplicate(self):
        return self.command.id in self.log.denied

    @property
    def was_heard(self):
        return self.reply_item is not None and self.reply_item.consumed

    @property
    def is_answered(self):
        """The log has heard of it, and whatever it had to retract is undone."""
        return self.was_heard and not self.log.retention.is_being_retracted(self.command.id)

    def is_late(self, store):
        """Whether the log has moved on from what the command was sent for."""
        if self.log.referee.is_forgotten(self.id):
            return True
        if store is self.log.working.store:
            return (self.id.saga_id, self.command.document.submission) in self.log.undos_issued
        return self.id[:4] in self.log.undos_issued and (self.id.action == "do" or not self.log.awaits(self))

    def advance(self):
        """False once it has ended."""
        return next(self._steps, False)

    def heartbeat(self):
        working_seconds = None if self.started_at is None else self.world.now - self.started_at
        if working_seconds is not None:
            self.log.started.setdefault(self.command.id, self.started_at)
        self._say(Heartbeat(self.command.id, working_seconds))

    def _say(self, word):
        return self.log.broker.put(Message(names.INBOX, json.encode(word)))

    def _live(self):
        self.started_at = self.world.now
        refusal = self._refusal()
        yield True
        self.reply = refusal or self._act()
        yield True
        for write in self.unfinished_writes:
            write()
            yield True
        if isinstance(self.reply, Failed):
            self.log.failures.add(self.command.id)
        if not getattr(self.reply, "acted", True):
            self.log.denied.add(self.command.id)
        self.log.retention.note_reply(self)
        self.reply_item = self._say(self.reply)
        yield True
        self.batch.remove(self)
        if not self.batch:
            self.log.broker.acknowledge(self.envelope.receipt, self.batch)

    def _refusal(self):
        world, command, again = self.world, self.command, self.envelope.redelivered
        if self.worker in world.down:
            return Deferred(command.id, "unhealthy", again)
        if command.id in self.log.aborted and world.random.random() < 0.5:
            return Failed(command.id, "aborted", "", acted=again)
        if command.expires_at is not None and world.now > command.expires_at:
            return Failed(command.id, "deadline", "", "permanent", again)
        if command.step == "convert":
            # What it has read, it may write long after the working copy has gone.
            try:
                self._original = self.log.working.read(command.document.original)
            except WorkError as error:
                return Failed(command.id, error.code, "", error.kind, again)
        if world.happens("refusal"):
            kinds = {"convert": ("transient", "permanent", "refused"), "notify.hook": ("transient",)}
            kinds = kinds.get(command.step, ("transient", "permanent"))
            return Failed(command.id, "refusal", "", world.random.choice(kinds), again)
        return None

    def _act(self):
        command, again = self.command, self.envelope.redelivered
        self.world.working_job = self
        try:
            if command.target:
                output = self.log.uploader(command.target.location).perform(Work(command)).output
            else:
                output = self._do() if command.action == "do" else self._undo()
        except UnhealthyError as error:
            return Deferred(command.id, error.code, error.acted or again)
        except WorkError as error:
            return Failed(command.id, error.code, "", error.kind, error.acted or again)
        finally:
            self.world.working_job = None
        if self.world.happens("failure after acting"):
            return Failed(command.id, "broke", "")
        is_own = command.step.startswith(("own", "before", "after"))
        if is_own and command.action == "do" and self.world.random.random() < self.world.wait_odds:
            return Waiting(command.id)
        return Succeeded(command.id, output or {})

    def _do(self):
        command = self.command
        if command.step == "record":
            if command.forget:
                return self._remove_record()
            if command.summary.version > self.log.records.get(command.saga_id, (0,))[0]:
                self.log.records[command.saga_id] = (command.summary.version, command.summary.state, self)
            return None
        if command.step == "notify.hook":
            self.log.notified.add((command.saga_id, command.summary.version, command.summary.state))
            return None
        if command.step == "convert":
            return self._convert()
        self.log.effects[command.idempotency_key] = Stored(b"", None, "", self, self.is_late(None))
        return {"pictures": list(range(int(command.document.original.sha256[-1], 16) % 3))}

    def _remove_record(self):
        if self.log.records.get(self.command.saga_id, (0,))[0] <= self.command.summary.version:
            self.log.records.pop(self.command.saga_id, None)
        return {RECORD_REMOVED: True}

    def _convert(self):
        command, pictures = self.command, int(self._original[-1:])
        if command.item is None and pictures == 3:
            return {"parts": [{"size": 1}, {"size": 2}]}
        if command.item and "part" in command.item:
            return {"pictures": "Only the join may read this"}
        origin = f"{self._original.decode()} by {self.world.converter}"

        def keep(name, text):
            where = command.saga_id, command.document.submission
            return self.log.working.keep(*where, BytesIO(text.encode()), name=name, content_type="")

        names = [f"pictures/00{number}.png" for number in range(pictures)]
        markdown = keep("text.md", "\n".join((origin, *(f"![]({name})" for name in names))))
        pictures = [keep(name, f"{origin}\n{name}") for name in names]
        chunks = keep("text.chunks.jsonl", origin) if "chunks" in command.fan_out else None
        return msgspec.to_builtins(Converted(markdown, pictures, chunks=chunks))

    def _undo(self):
        if self.command.step == "copy":
            self.log.working.erase(self.command.saga_id, self.command.item)
        elif self.command.forget:
            self._remove_record()
        else:
            self.log.effects.pop(self.command.idempotency_key, None)

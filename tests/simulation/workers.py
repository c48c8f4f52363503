"""Workers and the stores that they write. A job moves one small step at a time, so anything can come between."""

from dataclasses import dataclass

from msgspec import json

from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.command_id import CommandId
from docsaga.events.commands import Command
from docsaga.events.replies import WORKING_COPY_LOST, Deferred, Failed, Heartbeat, Succeeded

_decode = json.Decoder(Command).decode


@dataclass
class Write:
    content: str
    job: "Job | None"
    after_undo: bool = False
    """The saga had already issued the undo that should have removed it."""


class Stores:
    def __init__(self):
        self.objects = {}
        """By location and key. The working store is the location `working`, and a user's effects are `own`."""
        self.tampered = set()
        self.records = {}
        self.denied = set()
        """Commands of which some copy has said, truly for itself, that it had no effect."""
        self.down = set()
        """Workers whose service is unwell."""


def picture_names(content):
    return [f"pictures/{number}.png" for number in range(int(content[-1]))]


class Job:
    def __init__(self, world, queue):
        self.world = world
        self.envelope = world.broker.take(queue, self)
        self.command = _decode(self.envelope.message.body)
        self.id = CommandId.parse(self.command.id)
        self.worker = names.worker_of(queue)
        self.frozen_until = 0
        self.reply = None
        self.reply_item = None
        self._started_at = None
        self._steps = self._live()

    @property
    def is_duplicate(self):
        return self.command.id in self.world.stores.denied

    @property
    def was_heard(self):
        return self.reply_item is not None and self.reply_item.consumed

    def advance(self):
        """False once it has ended."""
        return next(self._steps, False)

    def heartbeat(self):
        working_seconds = None if self._started_at is None else self.world.now - self._started_at
        if working_seconds is not None:
            self.world.started.setdefault(self.command.id, self._started_at)
        self._say(Heartbeat(self.command.id, working_seconds))

    def _say(self, word):
        return self.world.broker.put(Message(names.INBOX, json.encode(word)))

    def _live(self):
        self._started_at = self.world.now
        # What it has read, it may write long after the working copy has gone.
        refusal = self._refusal()
        yield True
        self.reply = refusal or self._act()
        yield True
        if isinstance(self.reply, Failed):
            self.world.failures.add(self.command.id)
        if not getattr(self.reply, "acted", True):
            self.world.stores.denied.add(self.command.id)
        self.reply_item = self._say(self.reply)
        yield True
        self.world.broker.acknowledge(self.envelope.receipt, self)

    def _refusal(self):
        world, command, again = self.world, self.command, self.envelope.redelivered
        if self.worker in world.stores.down:
            return Deferred(command.id, "unwell", again)
        if command.id in world.aborted and world.random.random() < 0.5:
            return Failed(command.id, "aborted", "", acted=again)
        if command.expires_at is not None and world.now > command.expires_at:
            return Failed(command.id, "deadline", "", "permanent", again)
        reads = command.action == "do" and (command.target or command.step == "convert")
        if reads and (command.item or {"key": command.document.original.key})["key"] not in self._working():
            return Failed(command.id, WORKING_COPY_LOST, "", "permanent", again)
        if world.happens("refusal"):
            kinds = ("transient", "permanent", "refused") if command.step == "convert" else ("transient", "permanent")
            return Failed(command.id, "refusal", "", world.random.choice(kinds), again)
        return None

    def _working(self):
        return [key for location, key in self.world.stores.objects if location == "working"]

    def _act(self):
        output = self._do() if self.command.action == "do" else self._undo()
        if self.world.happens("failure after acting"):
            return Failed(self.command.id, "broke", "")
        return Succeeded(self.command.id, output or {})

    def _do(self):
        command = self.command
        content = command.document.original.sha256
        if command.step == "record":
            if command.summary.version > self.world.stores.records.get(command.saga_id, (0,))[0]:
                self.world.stores.records[command.saga_id] = (command.summary.version, command.summary.state)
            return None
        if command.target:
            return self._write(command.target.location, command.target.prefix + command.item["name"], content)
        if command.step != "convert":
            self._write("own", command.idempotency_key, content)
            return {"pictures": list(range(int(content[-1]) % 3))}
        folder = f"{command.saga_id}/{command.document.submission}/"
        files = [{"name": name, "key": folder + name} for name in ("text.md", *picture_names(content))]
        for file in files:
            self._write("working", file["key"], content)
        return {"markdown": files[0], "pictures": files[1:]}

    def _write(self, location, key, content):
        undone = self.world.undos_issued
        mark = (self.id.saga_id, self.command.document.submission) if location == "working" else self.id[:4]
        self.world.stores.objects[location, key] = Write(content, self, mark in undone)
        self.world.stores.tampered.discard((location, key))

    def _undo(self):
        command, objects = self.command, self.world.stores.objects
        if command.step == "copy":
            for key in self._working():
                if key.startswith(f"{command.saga_id}/{command.item}/"):
                    del objects["working", key]
        elif command.target:
            objects.pop((command.target.location, command.target.prefix + command.item["name"]), None)
        else:
            objects.pop(("own", command.idempotency_key), None)

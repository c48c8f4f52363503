"""The real client, coordinator and upload worker on one thread, with a made-up converter and made-up steps."""

import sqlite3
import threading
from io import BytesIO
from itertools import count
from random import Random

import msgspec
from msgspec import json

from docsaga.client.requests import Gateway
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.runtime import Coordinator
from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.commands import decode_commands
from docsaga.events.conversion import Converted
from docsaga.events.replies import Failed, Succeeded, Waiting
from docsaga.events.values import task_id
from docsaga.participants.errors import RefusedError, WorkError
from docsaga.participants.intake.staging import Sender
from docsaga.participants.participant import Work
from docsaga.participants.stores.working import WorkingStore
from docsaga.participants.upload.participant import UploadParticipant
from docsaga.settings.schema import Settings, StepSettings
from docsaga.wiring.resources import Resources
from tests.simulation.broker import Broker, Connection
from tests.simulation.database import empty_database
from tests.simulation.mirror.destinations import Bucket

STEPS = {"index": StepSettings(undo=True), "review": StepSettings(before_pictures=True)}


class _Resources(Resources):
    has_log = True

    def with_retry(self, call):
        return call()


class System:
    """It is also the gateway's dispatcher."""

    service = None

    def __init__(self, world, folder, stores, steps):
        self.world, self.changed = world, threading.Event()
        self.database, self.working = empty_database(0), WorkingStore(Bucket(world, "working://"), is_own=True)
        self.index = {}
        """By task id, the access of what the step `index` has added and not taken back."""
        self._settings = Settings(
            base=str(folder), file="docsaga.toml", home=str(folder), steps={name: STEPS[name] for name in steps}
        )
        self._stores, self._request_ids, self._backup = stores, count(), None
        self.restart()

    def restart(self):
        """As an embedded system does: the bus is lost, and what was out is sent again."""
        resources = self.resources = _Resources(self._settings)
        resources.database = resources.unchecked_database = self.database
        resources.working = self.working
        resources.store_at = lambda location, **_: next(
            (each for each in self._stores if each.location == location), None
        )
        self.gateway = Gateway(resources, resumes_all=True, interactive=True)
        self.gateway.dispatcher, self.gateway.sender = self, lambda _=None: Sender(f"request-{next(self._request_ids)}")
        self._uploaders = {
            each.location: UploadParticipant(each, self.working, lambda _: None) for each in self._stores
        }
        self._broker = Broker(self.world.random, lambda message: None)
        self._connection = Connection(self._broker)
        self._coordinator = Coordinator(
            self.database, self._connection, lost_after_seconds=10**6, clock=lambda: self.world.now, random=Random(0)
        )
        self._coordinator.observers[:] = [self._note]
        self._coordinator.subscribe()
        self._coordinator.forget_earlier_processes()
        self._coordinator.resume([row.id for row in resources.reader.busy()])

    def back_up_or_restore(self):
        """True if it has restored the log, with its working store."""
        if self._backup is None:
            self.world.note("the log is backed up")
            self.world.referee.note_backup()
            self._backup = sqlite3.connect(":memory:"), self.working.store.files()
            self.database.raw.backup(self._backup[0])
            return False
        self.world.note("the log is restored")
        (log, files), self._backup = self._backup, None
        log.backup(self.database.raw)
        self.working.store.objects.clear()
        for key, content in files.items():
            self.working.store.tamper(key, content)
        return True

    @property
    def has_work(self):
        return bool(
            self._connection.outgoing
            or self._broker.ready()
            or self.database.raw.execute("SELECT 1 FROM sagas WHERE busy UNION ALL SELECT 1 FROM outbox").fetchone()
        )

    def advance(self, odds):
        """Each queue is served with these odds."""
        self._connection.transmit()
        for queue in [
            each for each in self._broker.ready() if names.worker_of(each) and self.world.random.random() < odds
        ]:
            while self._broker.queues[queue]:
                for command in decode_commands(self._broker.queues[queue].pop(0).message.body):
                    self._broker.put(Message(names.INBOX, json.encode(self._answer(command))))
        if self.has_work:
            self._connection.receive(1000)
            self._coordinator.step()

    def send(self, requests, loaded=()):
        for request in requests:
            self.world.referee.witness_request(request)
        states = {each.id: each for each in loaded if isinstance(each, DocumentState)}
        return self._coordinator.submit(requests, loaded=states).reaction.refusals

    def serve_if_free(self, *_):
        pass

    expect = start_workers = serve_folders = serve_if_free

    def _note(self, committed):
        self.world.history += [(event.at % 10**5, (saga_id, event)) for saga_id, _, event in committed.recorded]
        assert not committed.faulty, "The core raised"

    def _answer(self, command):
        try:
            if command.target:
                output, warnings, *_ = self._uploaders[command.target.location].perform(Work(command))
                self.world.referee.witness_upload(command, warnings)
                return Succeeded(command.id, output, warnings)
            if command.step == "review":
                return Waiting(command.id)
            return Succeeded(command.id, self._do(command) or {})
        except WorkError as error:
            return Failed(command.id, error.code, error.message, error.kind, error.acted)

    def _do(self, command):
        if command.step == "copy":
            return self.working.erase(command.saga_id, command.item)
        if command.step == "index":
            key = task_id(command.saga_id, command.revision)
            self.index.pop(key, None)
            return self.index.update({key: command.document.access} if command.action == "do" else {})
        text = self.working.read(command.document.original).decode()
        if text.startswith("broken"):
            raise RefusedError("corrupt", "It is damaged.", False)
        if text.startswith("locked"):
            raise RefusedError("encrypted", "It has a password.", False)

        def keep(name, content):
            return self.working.keep(
                command.saga_id, command.document.submission, BytesIO(content.encode()), name=name, content_type=""
            )

        pictures = [f"pictures/00{number}.png" for number in range(int(text[-1]))]
        markdown = keep("text.md", "\n".join((text, *(f"![]({name})" for name in pictures))))
        properties = keep("properties.json", json.encode({"title": text}).decode())
        return msgspec.to_builtins(Converted(markdown, [keep(name, text) for name in pictures], properties=properties))

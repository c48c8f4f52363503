"""One log, with its coordinators, its broker, its working store and its users."""

from io import BytesIO
from random import Random

from msgspec import json
from msgspec.structs import replace

from docsaga.coordinator.documents.forgetting import forget_at
from docsaga.coordinator.documents.summary import summarize
from docsaga.coordinator.saga.state import is_awaited
from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.commands import Abort
from docsaga.events.log.database import LogUnavailableError
from docsaga.events.requests import Cancel, Delete, Prune, Reconvert, Repair, RetryRun, Signal, Submit
from docsaga.events.values import Document, ReplyAddress
from docsaga.participants.stores.working import WorkingStore
from docsaga.participants.upload.participant import UploadParticipant
from tests.simulation import plans
from tests.simulation.broker import Broker, Connection
from tests.simulation.database import FAULTS, Crash, empty_database
from tests.simulation.guarantees import Referee
from tests.simulation.retention import Retention
from tests.simulation.stores import MemoryStore

GRACE_SECONDS = 30
_HARMLESS_REQUESTS = (Submit, RetryRun, Prune, Reconvert)
_ALL_REQUESTS = (Submit, Submit, Submit, RetryRun, RetryRun, Reconvert, Reconvert, Cancel, Delete, Prune, Repair)


class Log:
    def __init__(self, world, number, coordinator_class):
        self.world, self.number, self.random = world, number, world.random
        self.database, self.referee = empty_database(number), Referee(self)
        self.retention = Retention(self)
        self.broker = Broker(self.random, self._reach_client)
        self.broker.reorders = self.random.random() < 0.7
        self.working = WorkingStore(MemoryStore(world, "working://", "bucket"))
        self.requests, self.started, self.records, self.effects = {}, {}, {}, {}
        """`effects` are those of users' steps, by idempotency key."""
        self.commands = []
        self.notified = set()
        """The id, version and state of each outcome that the webhook has been sent."""
        self.aborted, self.failures, self.undos_issued = set(), set(), set()
        self.denied = set()
        """Commands of which some copy has said, truly for itself, that it had no effect."""
        self.tampered = set()
        """Locations and keys that a person has removed, and this log has not written since."""
        self._uploaders, self._contents, self._coordinator_class = {}, {}, coordinator_class
        self._embedded = self.random.random() < 0.2
        self.coordinators = [self._new_coordinator() for _ in range(1 if self._embedded else self.random.randint(1, 2))]

    def uploader(self, location):
        if location not in self._uploaders:
            self._uploaders[location] = UploadParticipant(self.world.stores[location], self.working, lambda _: None)
        return self._uploaders[location]

    def awaits(self, job):
        found = self.referee.sagas[job.id.saga_id].find(job.command.id)
        return bool(found) and is_awaited(*found[1:])

    def command_queues(self):
        return [queue for queue in self.broker.ready() if names.worker_of(queue)]

    def has_work(self):
        unsent = self.database.raw.execute("SELECT 1 FROM outbox").fetchone()
        return unsent or self.broker.unacknowledged or self._unfinished()

    def _unfinished(self):
        sagas = self.referee.sagas.values()
        return [saga.id for saga in sagas if saga.is_unfinished or saga.notifying or forget_at(saga) is not None]

    def coordinate(self, which, most_messages):
        coordinator, connection = self.coordinators[which]
        connection.receive(most_messages)
        self.database.fault = self.random.choice(FAULTS) if self.world.happens("commit fault") else None
        crashed = self.world.happens("coordinator crash")
        try:
            coordinator.step()
        except Crash:
            crashed = True
        except LogUnavailableError:
            pass
        self.database.fault = None
        self.referee.read_new_events()
        if crashed:
            self._restart(which)
        elif not self.world.odds or self.random.random() < 0.8:
            connection.transmit()
        self.referee.check_always()
        self.referee.check_idle_sagas()

    def user_acts(self):
        saga_id = self.random.choice(self.world.ids)
        kind = self.random.choice(_HARMLESS_REQUESTS if self.world.patient else _ALL_REQUESTS)
        if self.world.forgets and self.random.random() < 0.2:
            self.request(Delete, saga_id, forget=True)
        elif kind is Submit:
            self.submit(saga_id)
        elif kind is Reconvert:
            self.request(kind, saga_id, plans={"any": self.world.plan}, outdated=self.random.random() < 0.4)
        elif kind is RetryRun:
            self.request(kind, saga_id, plans={"any": self.world.plan})
        elif kind is Repair:
            self.request(kind, saga_id, missing=tuple(sorted(self.tampered)))
        else:
            self.request(kind, saga_id)

    def submit(self, saga_id):
        random, submission = self.random, f"request-{len(self.requests)}"
        # The last digit is the number of pictures.
        content = f"content-{(len(saga_id) + int(saga_id[-1]) + (random.random() < 0.2)) % 4}".encode()
        original = self.working.keep(saga_id, submission, BytesIO(content), name="document", content_type="")
        destinations = random.sample(plans.DESTINATIONS, random.randint(1, 2))
        if random.random() < 0.15 and plans.DESTINATIONS[0] not in destinations:
            destinations.append(plans.PICTURES_ONLY)
        plan = self.world.plan
        plan = replace(
            plan, destinations=tuple(destinations) if any(step.per_destination for step in plan.steps) else ()
        )
        document = Document("document", "any", submission, original)
        repair, reconvert = bool(self.tampered) or random.random() < 0.5, random.random() < 0.2
        self.request(Submit, saga_id, document=document, plan=plan, repair=repair, reconvert=reconvert)
        self._contents[submission] = content

    def signal_at_random(self):
        """It may be early, late, repeated, or for another revision."""
        random, steps = self.random, [step for step in self.world.plan.steps if not step.per_destination]
        step, fails = random.choice(steps), not self.world.patient and random.random() < 0.25
        item = random.choice((None, 0, 1)) if step.each else None
        self._signal(random.choice(self.world.ids), step.name, fails, item=item, revision=random.choice((None, 1, 2)))

    def end_waits(self):
        for saga in self.referee.sagas.values():
            for wait in summarize(saga).awaiting if saga.state == "waiting" else ():
                self._signal(saga.id, wait.step, False)

    def _signal(self, saga_id, step, fails, **fields):
        if fails or saga_id not in self.referee.sagas or self.referee.sagas[saga_id].state is None:
            self.request(Signal, saga_id, step=step, failure="No" if fails else None, **fields)
            return
        submission, length = f"request-{len(self.requests)}", self.random.randrange(3)
        self._contents[submission] = content = f"result-{length}".encode()
        result = self.working.keep(saga_id, submission, BytesIO(content), name="result.json", content_type="")
        self.request(Signal, saga_id, step=step, result=result, list_lengths={"pictures": length}, **fields)

    def request(self, kind, saga_id, **fields):
        request_id = f"request-{len(self.requests)}"
        fields |= {"reply_to": ReplyAddress("client", request_id), "webhooks": self.world.webhooks}
        fields["asked_at"] = self.world.now
        request = kind(saga_id=saga_id, request_id=request_id, **fields)
        self.requests[request_id] = (request, [self.broker.put(Message(names.INBOX, json.encode(request)))])

    def haunt(self):
        """After a forget, old requests come again, and so may the file itself."""
        for saga in [each for each in self.referee.sagas.values() if each.tombstone]:
            if self.random.random() < 0.15:
                self.redeliver_a_request()
            if saga.is_forgotten and self.random.random() < 0.05:
                self.submit(saga.id)

    def redeliver_a_request(self):
        request, items = self.random.choice(list(self.requests.values()))
        if content := self._contents.get(request.request_id):
            self.working.keep(request.saga_id, request.request_id, BytesIO(content), name="any", content_type="")
        # A client's repeat goes through the intake again, which gives it a new time.
        is_restaged = items[0].consumed and self.random.random() < 0.5
        request = replace(request, asked_at=self.world.now) if is_restaged else request
        items.append(self.broker.put(Message(names.INBOX, json.encode(request))))

    def _new_coordinator(self):
        connection, random = Connection(self.broker, self.retention.note_published), Random(self.random.random())
        coordinator = self._coordinator_class(
            self.database, connection, lost_after_seconds=GRACE_SECONDS, clock=lambda: self.world.now, random=random
        )
        coordinator.observers.clear()
        coordinator.subscribe()
        return coordinator, connection

    def _restart(self, which):
        connection = self.coordinators[which][1]
        connection.transmit(partly=True)
        self.broker.give_back(connection)
        self.coordinators[which] = self._new_coordinator()
        if self._embedded:
            self.broker.lose_all()
            self._uploaders.clear()
            self.world.jobs[:] = [job for job in self.world.jobs if job.log is not self]
            self.coordinators[which][0].resume(self._unfinished())
            self.referee.read_new_events()

    def _reach_client(self, message):
        if message.type == "retraction":
            self.retention.retract(message)
        elif message.exchange == names.CONTROL:
            self.aborted.update(json.decode(message.body, type=Abort).command_ids)
        else:
            self.referee.hear(message)

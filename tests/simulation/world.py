"""One seed: first chaos, with safety checked at every step, then calm, in which everything must come to rest."""

from random import Random

from msgspec import json

from docsaga.coordinator.runtime import Coordinator
from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.commands import Abort
from docsaga.events.log.database import LogUnavailableError
from docsaga.events.plans import Plan
from docsaga.events.requests import Cancel, Delete, Prune, RetryRun, Submit
from docsaga.events.values import Document, File, ReplyAddress
from tests.simulation import plans
from tests.simulation.broker import Broker, Connection
from tests.simulation.database import FAULTS, Crash, empty_database
from tests.simulation.guarantees import Referee, require
from tests.simulation.workers import Job, Stores, Write

CHAOS_STEPS = 150
LULL_ODDS = 0.05
CALM_ROUNDS = 400
GRACE_SECONDS = 30

# Each seed turns a random part of these on, at a random strength: a fault that is always there hides others.
_HARMLESS = {"coordinator crash": 0.1, "commit fault": 0.2, "loss": 0.05, "repeat": 0.2, "wipe": 0.02}
_HARMLESS |= {"outage": 0.05, "long wait": 0.05, "freeze": 0.1, "redelivered request": 0.05}
_HARMFUL = {"refusal": 0.15, "failure after acting": 0.1, "worker crash": 0.05, "zombie": 0.2, "reject": 0.02}
_HARMFUL |= {"heartbeat": 0.4, "tampering": 0.05}


class World:
    def __init__(self, seed, coordinator_class=Coordinator):
        self.random = random = Random(seed)
        self.patient = random.random() < 0.15
        """Nothing goes wrong with any document, so each must complete however long it waits."""
        faults = _HARMLESS if self.patient else _HARMLESS | _HARMFUL
        self.odds = {name: most * random.random() for name, most in faults.items() if random.random() < 0.6}
        self.now, self.step = 1000.0, 0
        self.database, self.stores, self.referee = empty_database(), Stores(), Referee(self)
        self.broker = Broker(random, self._reach_client)
        self.broker.reorders = random.random() < 0.7
        self.requests, self.started = {}, {}
        self.aborted, self.failures, self.undos_issued = set(), set(), set()
        self.jobs = []
        self._coordinator_class = coordinator_class
        self._steps, self._projection = (
            plans.random_steps(random, patient=self.patient),
            plans.random_projection(random),
        )
        self._ids = [f"document-{number}" for number in range(random.randint(1, 3))]
        self._embedded = random.random() < 0.2
        self.coordinators = [self._new_coordinator() for _ in range(1 if self._embedded else random.randint(1, 2))]

    def happens(self, fault):
        return fault in self.odds and self.random.random() < self.odds[fault]

    def run(self):
        for saga_id in self._ids:
            self._submit(saga_id)
        for self.step in range(CHAOS_STEPS):
            self._chaos_step()
            if self.random.random() < LULL_ODDS:
                self._lull()
        self._calm()
        for saga in list(self.referee.sagas.values()):
            if saga.state == "stuck":
                self._request(self.random.choice((Cancel, RetryRun, Delete)), saga.id)
        self._calm()
        self.referee.check_at_the_end()

    def _chaos_step(self):
        random = self.random
        self.now += random.expovariate(1) + (random.choice((40, 400, 4000)) if self.happens("long wait") else 0)
        if random.random() < 0.08:
            self._user_acts()
        for fault, strike in (
            ("loss", self.broker.lose_one),
            ("repeat", self.broker.repeat_one),
            ("wipe", self.broker.lose_all),
        ):
            if self.happens(fault):
                strike()
        if self.happens("outage"):
            self.stores.down ^= {random.choice(("upload.a", "upload.b", "record", "intake"))}
        if self.happens("redelivered request"):
            self._send(random.choice(list(self.requests.values()))[0])
        for queue in self._command_queues():
            if random.random() < 0.6:
                self.jobs.append(Job(self, queue))
        for job in list(self.jobs):
            if job.frozen_until <= self.step:
                self._disturb_or_advance(job)
        if random.random() < 0.5:
            self._coordinate(random.randrange(len(self.coordinators)), random.choice((1, 3, 100)))

    def _disturb_or_advance(self, job):
        if self.happens("worker crash") or (job.reply is None and self.happens("reject")):
            self.broker.give_back(job, "rejected" if self.happens("reject") else None)
            self.jobs.remove(job)
        elif self.happens("zombie"):
            # The broker takes it for dead and gives its command to another, and much later it wakes.
            self.broker.give_back(job)
            job.frozen_until = self.step + self.random.choice((3, 20, 80))
        elif self.happens("freeze"):
            job.frozen_until = self.step + self.random.choice((3, 20, 80))
        elif self.happens("heartbeat"):
            job.heartbeat()
        else:
            self._advance(job)

    def _advance(self, job):
        if not job.advance():
            self.jobs.remove(job)
        self.referee.check_always()

    def _command_queues(self):
        return [queue for queue in self.broker.ready() if names.worker_of(queue)]

    def _new_coordinator(self):
        connection = Connection(self.broker)
        random = Random(self.random.random())
        coordinator = self._coordinator_class(
            self.database, connection, lost_after_seconds=GRACE_SECONDS, clock=lambda: self.now, random=random
        )
        coordinator.observers.clear()
        coordinator.subscribe()
        return coordinator, connection

    def _coordinate(self, which, most_messages):
        coordinator, connection = self.coordinators[which]
        connection.receive(most_messages)
        self.database.fault = self.random.choice(FAULTS) if self.happens("commit fault") else None
        crashed = self.happens("coordinator crash")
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
        elif not self.odds or self.random.random() < 0.8:
            connection.transmit()
        self.referee.check_always()
        self.referee.check_idle_sagas()

    def _restart(self, which):
        connection = self.coordinators[which][1]
        connection.transmit(partly=True)
        self.broker.give_back(connection)
        self.coordinators[which] = self._new_coordinator()
        if self._embedded:
            self.broker.lose_all()
            self.jobs.clear()
            self.coordinators[which][0].resume([saga.id for saga in self.referee.sagas.values() if saga.busy])
            self.referee.read_new_events()

    def _lull(self):
        """Sagas get to rest, and a user acts on them, while frozen jobs sleep on."""
        odds, self.odds = self.odds, {name: self.odds[name] for name in self.odds.keys() & {"refusal"}}
        for _ in range(self.random.randint(2, 10)):
            for job in [job for job in self.jobs if job.frozen_until <= self.step]:
                self._finish(job)
            self._serve_everything()
            self.now += 1 if self.broker.ready() else GRACE_SECONDS
        self.odds = odds
        self._user_acts()

    def _serve_everything(self):
        for queue in self._command_queues():
            while self.broker.queues[queue]:
                self.jobs.append(job := Job(self, queue))
                self._finish(job)
        for which in range(len(self.coordinators)):
            self._coordinate(which, 1000)

    def _calm(self):
        self.odds, self.stores.down = {}, set()
        self.jobs.sort(key=lambda job: job.frozen_until)
        for _ in range(CALM_ROUNDS):
            if self.jobs and self.random.random() < 0.5:
                # Sleepers wake one at a time, some of them after all else has ended.
                self._finish(self.jobs[0])
            self._serve_everything()
            if self.broker.ready():
                self.now += 0.1
            elif self.jobs or self._has_work():
                self.now += GRACE_SECONDS
            else:
                return
        busy = [saga.id for saga in self.referee.sagas.values() if saga.busy]
        require(False, "1. Accepted means finished", f"no rest in calm; busy: {busy}")

    def _has_work(self):
        unsent = self.database.raw.execute("SELECT 1 FROM outbox").fetchone()
        return unsent or self.broker.unacknowledged or any(saga.busy for saga in self.referee.sagas.values())

    def _finish(self, job):
        while job in self.jobs:
            self._advance(job)

    def _user_acts(self):
        saga_id = self.random.choice(self._ids)
        kinds = (
            (Submit, RetryRun, Prune) if self.patient else (Submit, Submit, RetryRun, RetryRun, Cancel, Delete, Prune)
        )
        kind = self.random.choice(kinds)
        if kind is Submit:
            self._submit(saga_id)
        else:
            self._request(kind, saga_id)

    def _submit(self, saga_id):
        random, submission = self.random, f"request-{len(self.requests)}"
        # The last digit is the number of pictures.
        content = f"content-{(len(saga_id) + int(saga_id[-1]) + (random.random() < 0.2)) % 4}"
        original = File("document", f"{saga_id}/{submission}/original", content, 1, "")
        destinations = random.sample(plans.DESTINATIONS, random.randint(1, 2))
        if random.random() < 0.15 and plans.DESTINATIONS[0] not in destinations:
            destinations.append(plans.PICTURES_ONLY)
        delivers = any(step.per_destination for step in self._steps)
        plan = Plan(self._steps, tuple(destinations) if delivers else (), self._projection)
        promised = [place for place in self.referee.promised.get(saga_id, ()) if place[0] != "own"]
        if promised and self.happens("tampering"):
            self.stores.tampered.add(place := random.choice(promised))
            self.stores.objects.pop(place, None)
        missing = tuple(sorted({place[0] for place in promised if place in self.stores.tampered}))
        self._request(
            Submit, saga_id, document=Document("document", "any", submission, original), plan=plan, missing=missing
        )

    def _request(self, kind, saga_id, **fields):
        request_id = f"request-{len(self.requests)}"
        request = kind(saga_id=saga_id, request_id=request_id, reply_to=ReplyAddress("client", request_id), **fields)
        self.requests[request_id] = (request, [])
        self._send(request)

    def _send(self, request):
        if isinstance(request, Submit):
            original = request.document.original
            self.stores.objects["working", original.key] = Write(original.sha256, None)
        self.requests[request.request_id][1].append(self.broker.put(Message(names.INBOX, json.encode(request))))

    def _reach_client(self, message):
        if message.exchange == names.CONTROL:
            self.aborted.update(json.decode(message.body, type=Abort).command_ids)
        else:
            self.referee.hear(message)

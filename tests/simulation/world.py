"""One seed: first chaos, with safety checked at every step, then calm, in which everything must come to rest."""

from random import Random
from unittest.mock import patch

from msgspec.structs import replace

from docsaga.coordinator import pruning
from docsaga.coordinator.documents import retirement
from docsaga.coordinator.runtime import Coordinator
from docsaga.events.plans import Plan
from docsaga.events.requests import Cancel, Delete, RetryRun
from docsaga.participants.stores import marks
from tests.simulation import plans
from tests.simulation.guarantees import require
from tests.simulation.log import GRACE_SECONDS, Log
from tests.simulation.stores import MemoryStore
from tests.simulation.workers import take_jobs

CHAOS_STEPS = 150
LULL_ODDS = 0.06
CALM_ROUNDS = 600

# Each seed turns a random part of these on, at a random strength: a fault that is always there hides others.
_HARMLESS = {"coordinator crash": 0.1, "commit fault": 0.2, "loss": 0.05, "repeat": 0.2, "wipe": 0.02, "unmount": 0.04}
_HARMLESS |= {"outage": 0.05, "long wait": 0.05, "freeze": 0.1, "redelivered request": 0.05, "upgrade": 0.03}
_HARMFUL = {"refusal": 0.1, "failure after acting": 0.1, "worker crash": 0.05, "zombie": 0.2, "reject": 0.02}
_HARMFUL |= {"heartbeat": 0.4, "tampering": 0.02, "late markdown": 0.5}


class World:
    def __init__(self, seed, coordinator_class=Coordinator, *, removes=True, checkpoint_events=None):
        """Unless it `removes`, nothing is pruned or forgotten. `checkpoint_events` is the distance of checkpoints."""
        self.random = random = Random(seed)
        self.patient = random.random() < 0.15
        """Nothing goes wrong with any document, so each must complete however long it waits."""
        faults = _HARMLESS if self.patient else _HARMLESS | _HARMFUL
        self.odds = {name: most * random.random() for name, most in faults.items() if random.random() < 0.6}
        self.prunes = random.random() < 0.5 and removes
        self.forgets = random.random() < 0.4 and removes and not self.patient
        usual_distance, self._runs_kept = random.choice((1, 10, 32)), random.choice((0, pruning.RUNS_KEPT))
        self._checkpoint_events = checkpoint_events or usual_distance
        self.now, self.step, self.converter = 1000.0, 0, 1
        self.jobs, self.history, self.down, self.working_job = [], [], set(), None
        self.plan = Plan(plans.random_steps(random, patient=self.patient), (), plans.random_projection(random))
        self.webhooks = plans.random_webhooks(random)
        self.wait_odds = random.choice((0, 0.5, 1))
        """That a user's step waits for a signal."""
        self.logs = [Log(self, number, coordinator_class) for number in range(1 + (random.random() < 0.25))]
        self.ids = [f"document-{number}" for number in range(random.randint(1, 3 - len(self.logs)))]
        cloud = "bucket" if len(self.logs) > 1 else random.choice(("bucket", "careless"))
        self.stores = {
            each.location: MemoryStore(self, each.location, "folder" if marks.folder_of(each.location) else cloud)
            for each in plans.DESTINATIONS
        }
        if "unmount" in self.odds:
            # Before a log knows a mark, it cannot tell a bare mount point from a new folder.
            for store in self.stores.values():
                for log in self.logs:
                    log.database.raw.execute(
                        "INSERT INTO places VALUES (?, ?, '')", (store.location, marks.set_up(store, "m"))
                    )

    def __str__(self):
        stores = {each.location[-2]: each.kind for each in self.stores.values()}
        return f"faults: {', '.join(self.odds)}; stores: {stores}"

    def happens(self, fault):
        return fault in self.odds and self.random.random() < self.odds[fault]

    def run(self):
        # A seed is too short to retire much with the usual limits.
        distances = dict.fromkeys(("_MIN_EVENTS", "_MAX_EVENTS_AT_REST"), self._checkpoint_events)
        with (
            patch.multiple(retirement, **distances, _EVENTS_A_TASK=0),
            patch.object(pruning, "RUNS_KEPT", self._runs_kept),
        ):
            self._run()

    def _run(self):
        for saga_id in self.ids:
            self.random.choice(self.logs).submit(saga_id)
        for self.step in range(CHAOS_STEPS):
            self._chaos_step()
            if self.random.random() < LULL_ODDS:
                self._lull()
        self._calm()
        for log in self.logs:
            for saga in list(log.referee.sagas.values()):
                if saga.forgetting:
                    log.request(Delete, saga.id, forget=True)
                elif saga.state == "stuck":
                    log.request(self.random.choice((Cancel, RetryRun, Delete)), saga.id)
        self._calm()
        for log in self.logs:
            log.referee.check_at_the_end()
            log.retention.check_checkpoints()

    def _chaos_step(self):
        random = self.random
        self.now += random.expovariate(1) + (random.choice((40, 400, 4000)) if self.happens("long wait") else 0)
        if random.random() < 0.06:
            random.choice(self.logs).user_acts()
        if self.wait_odds and random.random() < 0.08:
            random.choice(self.logs).signal_at_random()
        if self.prunes and random.random() < 0.03:
            random.choice(self.logs).retention.prune()
        if self.forgets:
            random.choice(self.logs).haunt()
        for fault, strike in (
            ("unmount", self._mount_or_unmount),
            ("upgrade", self._upgrade),
            ("tampering", self._tamper),
        ):
            if self.happens(fault):
                strike()
        if self.happens("outage"):
            self.down ^= {random.choice(("upload.a", "upload.c", "record", "intake", "notify.hook"))}
        for log in self.logs:
            for fault, strike in (
                ("loss", log.broker.lose_one),
                ("repeat", log.broker.repeat_one),
                ("wipe", log.broker.lose_all),
            ):
                if self.happens(fault):
                    strike()
            if log.requests and self.happens("redelivered request"):
                log.redeliver_a_request()
            self.jobs += (
                job for queue in log.command_queues() if random.random() < 0.6 for job in take_jobs(log, queue)
            )
        for job in list(self.jobs):
            if job.frozen_until <= self.step:
                self._disturb_or_advance(job)
        for log in self.logs:
            if random.random() < 0.5:
                log.coordinate(random.randrange(len(log.coordinators)), random.choice((1, 3, 100)))

    def _mount_or_unmount(self):
        store = self.stores[self.random.choice(plans.DESTINATIONS[:2]).location]
        store.objects = {} if store.objects is store.disk else store.disk

    def _upgrade(self):
        """A new converter, or a changed step of the user's."""
        changed = self.random.choice([step for step in self.plan.steps if not step.per_destination])
        self.converter += changed.name == "convert"
        steps = (replace(step, version=f"{step.version}+") if step is changed else step for step in self.plan.steps)
        toggles = changed.name == "convert" and self.random.random() < 0.5
        self.plan = replace(self.plan, steps=plans.with_chunks_toggled(tuple(steps)) if toggles else tuple(steps))

    def _tamper(self):
        """A person removes one object, or a document's whole folder."""
        store = self.random.choice(list(self.stores.values()))
        if keys := [key for key in store.disk if "/" in key and not key.endswith("-owner")]:
            start = self.random.choice(keys)
            start = start.partition("/")[0] + "/" if self.random.random() < 0.3 else start
            self.history.append((self.now, f"a person removes {store.location[-2:]}{start}"))
            for key in [key for key in store.disk if key.startswith(start)]:
                del store.disk[key]
                for log in self.logs:
                    log.tampered.add((store.location, key))

    def _disturb_or_advance(self, job):
        if self.happens("worker crash") or (job.reply is None and self.happens("reject")):
            job.log.broker.give_back(job.batch, "rejected" if self.happens("reject") else None)
            self.jobs.remove(job)
        elif self.happens("zombie"):
            self._take_for_dead(job)
        elif self.happens("freeze"):
            job.frozen_until = self.step + self.random.choice((3, 20, 80))
        elif self.happens("heartbeat"):
            job.heartbeat()
        else:
            self._advance(job)

    def _take_for_dead(self, job):
        """The broker gives its command to another, and much later it wakes."""
        job.log.broker.give_back(job.batch)
        job.frozen_until = self.step + self.random.choice((3, 20, 80))

    def _advance(self, job):
        if not job.advance():
            self.jobs.remove(job)
        elif job.command.step == "markdown" and not job.frozen_until and job.reply_item is None:
            is_about_to_write = job.unfinished_writes or job.reply is None
            if is_about_to_write and not job.envelope.redelivered and self.happens("late markdown"):
                self._take_for_dead(job)
        for log in self.logs:
            log.referee.check_always()

    def _lull(self):
        """Documents get to rest, and a user acts on them, while frozen jobs sleep on."""
        odds, self.odds = (
            self.odds,
            {name: self.odds[name] for name in ("refusal", "late markdown") if name in self.odds},
        )
        for _ in range(self.random.randint(2, 14)):
            for job in list(self.jobs):
                self._finish(job)
            self._serve_everything()
            self.now += 1 if self._has_messages() else GRACE_SECONDS
        self.odds = odds
        log = self.random.choice(self.logs)
        if self.prunes and self.random.random() < 0.7:
            log.retention.prune()
        log.end_waits() if self.wait_odds and self.random.random() < 0.5 else log.user_acts()

    def _serve_everything(self):
        for log in self.logs:
            for queue in log.command_queues():
                while log.broker.queues[queue]:
                    self.jobs += (jobs := take_jobs(log, queue))
                    for job in jobs:
                        self._finish(job)
            for which in range(len(log.coordinators)):
                log.coordinate(which, 1000)

    def _calm(self):
        self.odds, self.down = {}, set()
        for store in self.stores.values():
            store.objects = store.disk
        self.jobs.sort(key=lambda job: job.frozen_until)
        for _ in range(CALM_ROUNDS):
            if self.jobs and self.random.random() < 0.5:
                # Sleepers wake one at a time, some of them after all else has ended.
                self.jobs[0].frozen_until = 0
                self._finish(self.jobs[0])
            self._serve_everything()
            if self._has_messages():
                self.now += 0.1
            elif self.jobs or any(log.has_work() for log in self.logs):
                self.now += GRACE_SECONDS
                for log in self.logs:
                    log.end_waits()
            else:
                return
        busy = [saga.id for log in self.logs for saga in log.referee.sagas.values() if saga.is_unfinished]
        require(False, "1. Accepted means finished", f"no rest in calm; busy: {busy}")

    def _has_messages(self):
        return any(log.broker.ready() for log in self.logs)

    def _finish(self, job):
        while job in self.jobs and job.frozen_until <= self.step:
            self._advance(job)

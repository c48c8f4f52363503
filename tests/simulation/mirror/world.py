"""One seed: people use a drive while its mirror is kept, and now and then all goes still and the mirror must match."""

import tempfile
from pathlib import Path
from random import Random
from unittest import mock

from docsaga.coordinator import pruning
from docsaga.coordinator.documents import retirement
from docsaga.coordinator.mirrors.facts import WATCH, Policy
from docsaga.events.log.database import LogUnavailableError
from docsaga.events.log.reading import Selection
from docsaga.events.requests import Prune
from docsaga.events.submissions import ReconvertDocument, SignalDocument
from docsaga.maintenance.retention import documents_to_forget
from docsaga.mirror.mirrors import Mirror
from docsaga.mirror.passes import Pass
from docsaga.mirror.reconciler import FirstScan, Reconciler
from docsaga.reports.sources import name_of_hold
from docsaga.sources.selection import Selection as FileSelection
from tests.simulation.database import FAULTS, Crash
from tests.simulation.guarantees import require
from tests.simulation.mirror.destinations import Bucket, Folder, People, site_of
from tests.simulation.mirror.drive import NAMES, Drive, Source
from tests.simulation.mirror.guarantees import CONVERGES, Referee
from tests.simulation.mirror.system import System

FEW_REMOVALS = 2
"""In place of ten, so that a small drive meets the limit."""
ROUNDS, STEPS_A_ROUND = 2, 10
CALM_STEPS = 400
WATCH_SECONDS = 30
"""In which a watch must converge. A file may be written for 20 of them, and an event be late for 6."""

_FAULTS = {"lost event": 0.3, "late event": 0.4, "overflow": 0.05, "race": 0.1, "broken file": 0.2, "restart": 0.15}
_FAULTS |= {
    "commit fault": 0.15,
    "tampering": 0.25,
    "restore": 0.12,
    "wrong share": 0.8,
    "prune": 0.1,
    "reconvert": 0.1,
    "access": 0.6,
    "password": 0.2,
    "pruned history": 0.2,
    "forget": 0.3,
}
_MEMORY = "/dev/shm" if Path("/dev/shm").is_dir() else None


class World:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.odds = {name: most * random.random() for name, most in _FAULTS.items() if random.random() < 0.55}
        self.is_watch = random.random() < 0.6
        self.takes_restricted = random.random() < 0.4
        self.steps = [name for name in ("index", "review") if random.random() < 0.25]
        self._kinds = random.choice((*[["bucket"]] * 5, ["folder"], ["folder"], ["bucket", "folder"]))
        self._checkpoint_events = random.choice((1, 32))
        self.now, self.step, self.history, self.working_job = 10.0**9, 0, [], None
        self.few_removals = FEW_REMOVALS
        self.has_allowed = self.was_restored = False
        self.rejected = set()
        self._admin = Random(f"admin {seed}")
        """Apart from the rest, so that a seed takes another course only once the admin has allowed something."""
        self._admin_odds = self._admin.choice((0, 0.4))
        self._seen_holds, self._seen_paths = [], {}
        self._reconciler = self._last_pass = None
        self._is_calm = False

    def __str__(self):
        mode = "a watch" if self.is_watch else "passes"
        mode += " of restricted files too" if self.takes_restricted else ""
        return f"{mode} to {self._kinds} with {self.steps}; faults: {', '.join(self.odds)}"

    def happens(self, fault):
        return not self._is_calm and fault in self.odds and self.random.random() < self.odds[fault]

    def note(self, what):
        self.history.append((self.now % 10**5, what))

    def run(self):
        with (
            tempfile.TemporaryDirectory(prefix="docsaga-simulation-", dir=_MEMORY) as folder,
            mock.patch("time.time", lambda: self.now),
            mock.patch("psutil.disk_partitions", lambda all: []),
            mock.patch.multiple(retirement, _MIN_EVENTS=self._checkpoint_events, _EVENTS_A_TASK=0),
            mock.patch.object(pruning, "RUNS_KEPT", 0),
        ):
            self._set_up(Path(folder).resolve())
            for _ in range(ROUNDS):
                self._calm()
                self._switch_shares()
                for _ in range(STEPS_A_ROUND):
                    self._chaos_step()
            self._calm()
            self._look_at_holds()
            if self._seen_holds and self._admin.random() < self._admin_odds:
                self._allow()
                self._calm()
                require(not self.referee.files.with_status("held"), CONVERGES, "An admin has allowed every hold")
            if self.referee.files.with_status("held"):
                self.has_allowed = True
                self._start(max_delete=1000)
                self._calm()
            require(not self.referee.files.with_status("held"), CONVERGES, "A person has allowed every removal")
            self.referee.check_at_the_end()

    def _set_up(self, folder):
        self.drive = Drive(self, folder / "drive")
        for name in self.random.sample(NAMES, self.random.randint(3, 5)):
            self.drive.write(name, self.drive.new_content())
        stores = [
            Bucket(self, "cos://simulated/mirror/") if kind == "bucket" else Folder(folder / "mirror")
            for kind in self._kinds
        ]
        self.people, self.referee = People(self, stores), Referee(self)
        self.system = System(self, folder, stores, self.steps)
        selection = FileSelection((), (), (), lambda name: name.endswith(".txt"), lambda _: "temporary")
        selection.takes_restricted = self.takes_restricted
        sites = list(map(site_of, self._kinds, stores))
        self._mirror = Mirror("drive", True, Source(self.drive), sites, selection, "", "default", 300, False)

    def _start(self, **options):
        policy = (WATCH if self.is_watch else Policy())._replace(few_removals=FEW_REMOVALS, **options)
        self.note("a pass starts" if not self.is_watch else "the watch starts")
        self._reconciler = Reconciler(
            self.system.resources, self.system.gateway, self._mirror, policy, FirstScan(), lambda: self.now
        )
        self.drive.events.clear()
        self.drive.has_lost_events = False

    def _restart(self):
        self.note("everything is restarted")
        self.system.database.fault = None
        self.system.restart()
        self._reconciler = None

    def _switch_shares(self):
        self._is_calm, drive = False, self.drive
        if drive.right_share is not None:
            self.referee.protected = {}
            drive.mount_right_share()
            if self.random.random() < 0.6:
                return
            self._calm()
            self._is_calm = False
        elif not self.happens("wrong share"):
            return
        self.referee.protect()
        drive.mount_wrong_share()

    def _chaos_step(self):
        random, system = self.random, self.system
        self._pass_time(random.choice((0.05, 0.2, 0.2, 0.6, 1.5)))
        if random.random() < 0.5 and not self.referee.protected:
            self.drive.act()
        if self.happens("tampering"):
            self.people.act()
        if self.happens("restore") and system.back_up_or_restore():
            self.was_restored = True
            self.referee.note_restore()
            self._restart()
        if self.happens("restart"):
            self._restart()
        self._act_on_a_document()
        if self._admin.random() < self._admin_odds:
            self._allow() if self._seen_holds else self._look_at_holds()
        system.database.fault = random.choice(FAULTS[1:]) if self.happens("commit fault") else None
        system.database.commits_to_fault = random.randrange(3)
        try:
            self._reconcile()
            system.advance(0.7)
        except Crash:
            self._restart()
        except LogUnavailableError:
            pass
        system.database.fault = None

    def _act_on_a_document(self):
        gateway, reader = self.system.gateway, self.system.resources.reader
        if self.happens("prune"):
            self.note("everything is pruned")
            request_id = gateway.sender().request_id
            list(
                gateway.request(
                    [Prune(saga_id=each, request_id=request_id) for each in sorted(reader.ids(Selection()))]
                )
            )
        if self.happens("pruned history"):
            self.note("all history is pruned")
            self.referee.note_pruning()
            pruning.prune(reader.database, reader.ids(Selection()), self.now, self.now, None)
        if self.happens("forget") and (requests := documents_to_forget(gateway, 0)):
            self.note("what is deleted is forgotten")
            self.referee.note_pruning()
            list(gateway.request(requests))
        if self.happens("reconvert") and (ids := sorted(reader.ids(Selection(["completed"])))):
            list(gateway.change([ReconvertDocument(self.random.choice(ids))]))
        if "review" in self.steps and self.random.random() < 0.3:
            self._review(rejects=self.random.random() < 0.2)

    def _look_at_holds(self):
        self._seen_holds = self.referee.files.holds()
        self._seen_paths = self.referee.held_now()

    def _allow(self):
        """What the admin saw, however long ago that was."""
        seen, self._seen_holds = self._seen_holds, []
        if name_of_hold(seen) == name_of_hold(self.referee.files.holds()):
            self.note(f"an admin allows the removal of {sorted(self._seen_paths)}")
            self.referee.files.allow([each.at for each in seen], "ada", self.now)
            self.referee.note_allowance(self._seen_paths)

    def _review(self, *, rejects):
        ids = sorted(self.system.resources.reader.ids(Selection(["waiting"])))
        self.rejected.update(ids[:1] if rejects else [])
        signals = [
            SignalDocument(each, "review", fail="No." if rejects else None) for each in ids[: 1 if rejects else None]
        ]
        answers = [self.system.gateway.signal(each) for each in signals]
        return any(not answer.refusal for answer in answers)

    def _pass_time(self, seconds):
        self.now, self.step = self.now + seconds, self.step + 1
        self.drive.tick()

    def _reconcile(self):
        if self._reconciler is None or self._reconciler.has_ended:
            self._start()
        for event in self.drive.take_events() if self.is_watch else ():
            self._reconciler.mark(event)
        for update in self._reconciler.step():
            if isinstance(update, Pass):
                self._last_pass = update
                self.note(f"the pass ends: {update.record(0)} {' '.join(update.complaints())}")
        self.referee.note_holds()

    def _calm(self):
        """The source is still, so one pass, or a few seconds of a watch, must be enough."""
        self._is_calm, drive = True, self.drive
        self.note("all is still")
        while drive.saving or drive.writing:
            self._calm_step(2 if drive.writing and not drive.saving else 0.2)
        if not self.is_watch:
            if self._reconciler and not self._reconciler.has_ended:
                self._until_still()
            self._start(max_delete=1000 if self.has_allowed else None)
        elif (
            drive.has_lost_events
            or self.people.touched
            or self.was_restored
            or (self._last_pass and self._last_pass.troubles)
        ):
            # No event tells of these, so they are found by the next scan.
            self._until_still()
            self._pass_time(self._mirror.interval_seconds)
            drive.has_lost_events = False
        self._until_still()
        while "review" in self.steps and self._review(rejects=False):
            self._reconciler = self._reconciler if self.is_watch else None
            self._until_still()
        self.referee.check_converged(None if self.is_watch else self._last_pass)

    def _until_still(self):
        quiet_steps, began = 0, self.now
        for _ in range(CALM_STEPS):
            self._calm_step(0.05 if self.system.has_work else 1)
            is_quiet = not (self._reconciler.dirty or self.drive.events or self.system.has_work)
            quiet_steps = quiet_steps + 1 if is_quiet else 0
            if self._reconciler.has_ended or quiet_steps > 1:
                while self.system.has_work:
                    self._pass_time(1)
                    self.system.advance(1)
                require(self.now - began < WATCH_SECONDS, CONVERGES, f"It took {self.now - began:.0f} s")
                return
        require(False, CONVERGES, "It never comes to rest")

    def _calm_step(self, seconds):
        self._pass_time(seconds)
        self._reconcile()
        for _ in range(3):
            self.system.advance(1)

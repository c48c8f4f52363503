"""One run: documents, a changing source and faults together, then calm until all is at rest, then the check."""

import contextlib
import os
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import psycopg

from tests.chaos import corpus, faults
from tests.chaos.checker import check
from tests.chaos.checker.findings import HELD, LATE_MARKDOWN, LATE_WRITE, UNACCEPTED
from tests.chaos.client import Client
from tests.chaos.evidence import Evidence, gather
from tests.chaos.fragile_worker import BROKER_ERRORS
from tests.chaos.history import CLOUDS, MIRROR, PLACES
from tests.chaos.installation import FRAGILE_QUEUE
from tests.chaos.reader import Reader

_MAX_IN_FLIGHT = 200
_DOCUMENTS_FOR_EACH_NONSENSE = 10
_QUIET_SECONDS = 3
_UNDOING_WORKERS = ("reviewed.review", *(f"upload.{place}" for place in PLACES))
_QUEUES = [
    "docsaga.submit",
    "docsaga.dead",
    FRAGILE_QUEUE,
    *(f"docsaga.commands.{worker}" for worker in ("intake", "convert", "record", "notify.chat", *_UNDOING_WORKERS)),
    *(f"docsaga.undo.{worker}" for worker in _UNDOING_WORKERS),
]
_UNFINISHED = """
    SELECT id FROM sagas WHERE busy OR notifying
    UNION ALL SELECT id FROM files WHERE status IN ('gone', 'allowed')
    UNION ALL SELECT saga_id FROM events WHERE type = 'ForgetRequested'
"""
_SYNCED = """
    SELECT key FROM sources WHERE succeeded_at > %s
    OR listed_at > %s AND EXISTS (SELECT FROM files WHERE status = 'held')
"""
"""A pass that holds removals back has not succeeded."""


class Scale(NamedTuple):
    documents: int
    mirrored_files: int
    source_changes: int
    seconds: float
    """Documents, changes and faults are spread over this time. Every kind of fault strikes, even if later."""
    mean_pause_seconds: float
    """Between two faults."""
    longest_fault_seconds: float
    lost_after_seconds: int
    prune_seconds: int
    """The age at which a document is pruned, and the least time between two prunes."""


LONG = Scale(400, 40, 160, 200, mean_pause_seconds=4, longest_fault_seconds=30, lost_after_seconds=10, prune_seconds=10)
SHORT = Scale(35, 16, 16, 8, mean_pause_seconds=0.8, longest_fault_seconds=7, lost_after_seconds=4, prune_seconds=1)


class Result(NamedTuple):
    struck: Counter
    changes: Counter
    evidence: Evidence
    findings: list
    after_repair: list
    """The findings once `verify --repair`, `prune` and `sync --max-delete` have dealt with what the docs allow."""

    @property
    def violations(self):
        before = (each for each in self.findings if each.rule not in (LATE_WRITE, UNACCEPTED, HELD))
        return [each for each in dict.fromkeys((*before, *self.after_repair)) if each.rule != LATE_MARKDOWN]


class ChaosRun:
    def __init__(self, installation, seed, scale, say=print):
        self.installation, self._seed, self._scale, self._say = installation, seed, scale, say
        self._documents = corpus.documents(seed, scale.documents)
        self._keys = {each.id: f"{each.id}/{each.name.rpartition('.')[0]}.md" for each in self._documents}
        self._client = installation.enter_context(contextlib.closing(Client(installation.broker_url)))
        self._reader = Reader(installation.destinations)
        self._connection = self._pruning = None
        self._prune_at = 0
        self._asked_to_forget = set()
        # It is longer than a command that was lost several times is waited for.
        self._stalled_seconds = 40 * scale.lost_after_seconds

    def run(self):
        calm, done = threading.Event(), threading.Event()
        schedule = faults.schedule(self._seed, self._scale.mean_pause_seconds, self._scale.longest_fault_seconds)
        with ThreadPoolExecutor(2) as threads, contextlib.ExitStack() as ending:
            ending.callback(done.set)
            ending.callback(calm.set)
            reading = threads.submit(self._reader.read_until, done, self._markdown_keys)
            storm = threads.submit(faults.strike_until, calm, self.installation, schedule, self._say)
            self._feed(calm)
            calm.set()
            while not storm.done():
                self._tend()
            struck = storm.result()
            self._say("calm")
            evidence = self._evidence_at_rest()
        reading.result()
        findings = after_repair = check(evidence)
        if self.repair(findings):
            after_repair = check(self._evidence_at_rest())
        return Result(struck, self.installation.source.made, evidence, findings, after_repair)

    def gather(self):
        return gather(self.installation, self._documents, self._client.answers, self._reader.sightings)

    def repair(self, findings):
        """Does what the docs advise for each kind of orphan that they allow, and for a hold. False if there is none."""
        site = self.installation.site
        if late := {each.saga_id for each in findings if each.rule == LATE_WRITE}:
            site.call("verify", "--repair", *late, expect=None)
        if unaccepted := {each.saga_id for each in findings if each.rule == UNACCEPTED}:
            for path in (
                path for saga_id in unaccepted for path in (self.installation.working.path / saga_id).rglob("*")
            ):
                os.utime(path, (time.time() - 2 * 86400,) * 2)
            site.call("prune", "--older-than", "1d")
        if held := sum(each.rule == HELD for each in findings):
            self.installation.processes["sync"].stop()
            site.call("sync", "share", "--max-delete", held, expect=None)
            self.installation.launch("sync")
        return bool(late or unaccepted or held)

    def _feed(self, calm):
        """No faster than the system works, so that faults and requests meet documents at every stage."""
        installation, client, scale = self.installation, self._client, self._scale
        waiting, source = deque(self._documents), installation.source
        moved_at = began = time.monotonic()
        while (waiting or source.changes_to_come) and not installation.crashes:
            if time.monotonic() - moved_at > self._stalled_seconds:
                return
            share = (time.monotonic() - began) / scale.seconds
            if share > 1:
                calm.set()
            [(busy,)] = self._query("SELECT count(*) FROM sagas WHERE busy") or [(_MAX_IN_FLIGHT,)]
            for _ in range(min(len(waiting), _MAX_IN_FLIGHT - busy - len(client.unanswered))):
                if (sent := len(self._documents) - len(waiting)) > share * len(self._documents):
                    break
                if sent % 100 == 0:
                    self._say(f"{sent} documents sent")
                if sent % _DOCUMENTS_FOR_EACH_NONSENSE == 0:
                    client.send_nonsense()
                client.begin(waiting.popleft())
                moved_at = time.monotonic()
            if source.changes_to_come > max(0, 1 - share) * scale.source_changes:
                source.change()
            self._tend()

    def _tend(self):
        """Lets the client work for a moment, and sees to the steps of its stories that are no requests."""
        client = self._client
        for _ in range(3):
            client.work(0.1)
        query = (
            "SELECT id, state, submission FROM sagas WHERE id = ANY(%s) AND state NOT IN ('running', 'compensating')"
        )
        for saga_id, state, submission in self._query(query, list(client.paused)):
            document, place = client.paused[saga_id]
            action = document.story[place][0]
            if action == "prune" and state == "completed" and submission:
                self._prune()
                continue
            for name in ("notes.txt", "pictures/sketch.png") if action == "annotate" else ():
                self.installation.put_foreign(f"{saga_id}/{name}")
            client.resume(saga_id)
        for path in self._paths_to_forget():
            query = "SELECT saga_id FROM witness.events WHERE version < 5 AND strpos(data, %s) > 0 LIMIT 1"
            for (saga_id,) in self._query(query, f'"path":"{path}"'):
                (_, file), *_ = self.installation.source.timeline[path]
                client.begin(corpus.Document(saga_id, path, "default", file, [("forget", 0)]))
                self._asked_to_forget.add(path)

    def _paths_to_forget(self):
        return set(self.installation.source.to_forget) - self._asked_to_forget

    def _prune(self):
        if time.monotonic() > self._prune_at and not (self._pruning and self._pruning.running):
            seconds = self._scale.prune_seconds
            ages = "--older-than", f"{seconds}s", "--history", f"{seconds}s"
            self._pruning = self.installation.site.start("prune", *ages, "--state", "completed")
            self._prune_at = time.monotonic() + seconds

    def _markdown_keys(self):
        asked_at = {self._keys[each]: at for each, at in self._client.asked_at.copy().items() if each in self._keys}
        for path, changes in self.installation.source.timeline.copy().items():
            asked_at[f"{MIRROR}{path}.md"] = changes[-1][0] if changes else 0
        return sorted(asked_at, key=asked_at.get)

    def _query(self, sql, *parameters):
        """No rows if the database does not answer. For pacing only: the checker ignores these tables."""
        try:
            if not self._connection or self._connection.closed:
                self._connection = psycopg.connect(self.installation.database_url, autocommit=True)
                self.installation.callback(self._connection.close)
            return self._connection.execute(sql, parameters).fetchall()
        except psycopg.OperationalError:
            return []

    def _evidence_at_rest(self):
        """A system that stalls is read as it stands, and the checker names what is unfinished."""
        installation, calm_at = self.installation, time.time()

        def activity():
            writes = [len(installation.services[cloud].writes) for cloud in CLOUDS]
            return self._query("SELECT sum(version) FROM sagas"), writes

        last, moved_at = activity(), time.monotonic()
        quiet_since = time.time()
        deadline = moved_at + 3 * self._stalled_seconds
        while time.monotonic() < min(deadline, moved_at + self._stalled_seconds):
            if installation.crashes or not all(child.running for child in installation.processes.values()):
                break
            self._tend()
            if (now := activity()) != last:
                last, moved_at, quiet_since = now, time.monotonic(), time.time()
            elif time.monotonic() - moved_at > _QUIET_SECONDS and self._is_idle(calm_at, quiet_since):
                self._say("at rest")
                evidence = self.gather()
                # A duplicate that was still in a worker's hands has shown itself by now.
                if activity() == last:
                    return evidence
        self._say("no rest")
        return replace(self.gather(), is_at_rest=False)

    def _is_idle(self, calm_at, quiet_since):
        client = self._client
        if client.unanswered or client.paused or self._paths_to_forget() or self._query(_UNFINISHED):
            return False
        if self.installation.report.stat().st_mtime < quiet_since:
            return False
        with contextlib.suppress(*BROKER_ERRORS):
            is_synced = self._query(_SYNCED, *[calm_at + _QUIET_SECONDS] * 2)
            return is_synced and not client.waiting_messages(_QUEUES)
        return False

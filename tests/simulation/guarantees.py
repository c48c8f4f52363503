"""Guarantees 1 to 6, 10, 11 and 16, checked against the stores and one log."""

import hashlib
import re
from itertools import pairwise
from typing import NamedTuple

from msgspec import json

from docsaga.coordinator import replay
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.evolve import evolve
from docsaga.coordinator.documents.forgetting import state_after
from docsaga.coordinator.documents.state import RECORD, DocumentState
from docsaga.coordinator.documents.summary import summarize
from docsaga.events import history, saga_events
from docsaga.events.command_id import CommandId
from docsaga.events.log import codec
from docsaga.events.log.retired import read_tombstones
from docsaga.events.requests import Submit, request_key
from docsaga.events.summary import Summary
from docsaga.events.values import CLAIM_NAME, TEXT_SUFFIXES

WHOLE = "10. A revision replaces the last one whole"
FORGOTTEN = "16. A document can be forgotten"


class Broken(AssertionError):
    pass


def require(holds, guarantee, detail):
    if not holds:
        raise Broken(f"{guarantee}: {detail}")


class Promise(NamedTuple):
    sha256: str
    is_text: bool


class Referee:
    def __init__(self, log):
        self.log, self.world = log, log.world
        self.sagas = {}
        self.promised = {}
        """By document, then by location and key: every object that the log says stands."""
        self.promised_effects = {}
        self.outcomes = set()
        self._to_notify, self._new_waits = set(), set()
        self._waiting, self._signals, self._last_signal = set(), {}, {}
        self._row = 0
        self._forgotten_before = {}
        """By document, how many requests had been made when it was last forgotten."""
        self._sharing = set()
        self._writes = {}
        """By location and key, the jobs that have changed it."""

    def read_new_events(self):
        query = "SELECT rowid, saga_id, data FROM journal WHERE rowid > ? ORDER BY rowid"
        for row, saga_id, data in self.log.database.raw.execute(query, (self._row,)).fetchall():
            self._row = row
            if data is None:
                self._witness_forget(self.sagas[saga_id])
                continue
            event = codec.decode(saga_id, data)
            self.world.history.append((event.at, (f"log{self.log.number} {saga_id}", event)))
            require(not isinstance(event, history.MessageParked), "The core raised", event)
            self._witness(evolve(self.sagas.setdefault(saga_id, DocumentState(saga_id)), event), event)

    def _witness_forget(self, saga):
        self.world.history.append((self.world.now, f"log{self.log.number} {saga.id} is forgotten"))
        require(saga.forgetting and saga.state == "deleted" and not saga.is_unfinished, FORGOTTEN, saga.state)
        require(not any(stage.stuck for stage in saga.live.values()), FORGOTTEN, "an undo is stuck")
        self._check_nothing_is_left(saga)
        with self.log.database.reading() as connection:
            self.sagas[saga.id] = state_after(saga.id, read_tombstones(connection, [saga.id])[saga.id])
        self._forgotten_before[saga.id] = len(self.log.requests)
        self._to_notify -= {each for each in self._to_notify if each[0] == saga.id} - self.log.notified
        self.log.retention.check_no_trace(saga.id)

    def is_forgotten(self, command):
        tombstone = self.sagas[command.saga_id].tombstone
        return tombstone and (command.run <= tombstone.runs if command.run else command.item < tombstone.version)

    def _is_from_before(self, request):
        return int(request.request_id.rpartition("-")[2]) < self._forgotten_before.get(request.saga_id, 0)

    def _witness(self, saga, event):
        self._witness_waits(saga, event)
        if isinstance(event, saga_events.CameToRest):
            self._witness_outcome(saga, event)
        match event:
            case saga_events.CameToRest() | saga_events.RunCommitted():
                self._note_promises(saga, event)
            case saga_events.CompensationStarted(goal="deleted"):
                self.promised[saga.id], self.promised_effects[saga.id] = {}, set()
            case history.CopyDiscarded():
                self.log.undos_issued.add((saga.id, event.submission))
            case saga_events.CommandsIssued(action="undo"):
                self.log.undos_issued.update((saga.id, event.run, event.stage, item) for item in event.items)
            case saga_events.CommandsIssued(action="do") if event.run and saga.committed:
                stage, done = saga.stages[event.run, event.stage], saga.committed.stages.get(event.stage)
                is_repeat = done and not done.step.repeatable and stage.revision == saga.committed.number
                require(not is_repeat, "3. A completed step is never repeated", event)
            case history.Requested(refusal=None):
                require(not self._is_from_before(self.log.requests[event.request_id][0]), FORGOTTEN, event)
            case saga_events.CommandFailed():
                self._require_cause(saga, event)

    def _witness_waits(self, saga, event):
        match event:
            case saga_events.WaitStarted():
                self._waiting.add(event.command_id)
                self._new_waits.add(saga.id)
            case history.Requested(request="signal"):
                self._last_signal[saga.id] = self.log.requests[event.request_id][0]
            case saga_events.SignalReceived():
                self._signals[saga.id, event.run, event.stage, event.item] = self._last_signal[saga.id]
            case saga_events.CommandsIssued(action="do") | saga_events.CommandResent():
                stage = saga.stages.get((event.run, event.stage)) if hasattr(event, "run") else None
                sent = [saga.command_id(stage, stage.tasks[each], "do") for each in event.items] if stage else []
                tasks = {CommandId.parse(each)[:4] for each in sent or [event.command_id] if ":do:" in each}
                waiting = {CommandId.parse(each)[:4] for each in self._waiting}
                require(tasks.isdisjoint(waiting), "A wait holds no message", event)
            case saga_events.CommandSucceeded() | saga_events.CommandFailed() if event.command_id in self._waiting:
                task = CommandId.parse(event.command_id)[:4]
                key = task if task in saga_signals(saga) else (*task[:3], None)
                signal = self._signals.get(key)
                require(signal, "Only a signal answers a wait", event)
                revision = saga.stages[task[1:3]].revision
                require(signal.revision in (None, revision), "A signal is for its revision", (signal, revision))
        if saga.state == "waiting" and isinstance(event, saga_events.CameToRest):
            for stage in saga.live.values():
                keys = ((saga.id, *stage.key, item) for item in (*stage.waiting, None) if stage.waiting)
                require(not any(key in saga_signals(saga) for key in keys), "An early signal is kept", stage.key)

    def _witness_outcome(self, saga, event):
        is_repair = saga.runs != saga.run.number and not saga.deleting
        is_news = event.state != "waiting" or saga.id in self._new_waits
        self._new_waits.discard(saga.id)
        if is_news and not is_repair and any(event.state in webhook.states for webhook in self.world.webhooks):
            self._to_notify.add((saga.id, saga.version, event.state))

    def _note_promises(self, saga, event):
        if saga.state == "waiting":
            return
        before = self.promised.get(saga.id, {})
        committed = [each for each in views.deliveries(saga) if each.is_committed and not each.shared]
        self.promised[saga.id] = now = {
            (each.destination.location, file.key): Promise(file.sha256, file.key.endswith(TEXT_SUFFIXES))
            for each in committed
            for file in each.files
        }
        stages = [
            each for each in (saga.committed.stages.values() if saga.committed else ()) if not each.step.repeatable
        ]
        done = ((stage, task) for stage in stages for task in stage.tasks if task.state == "done")
        effects = {f"{saga.id}:{stage.key_run}:{stage.name}:{task.index}" for stage, task in done}
        # What another log keeps may go at any time, as if a person had removed it.
        was_moved = saga.id in self._sharing or any(place in self.log.tampered for place in before)
        self._sharing -= {saga.id}
        self._sharing |= {saga.id for each in saga.delivered.values() if each.shared}
        if getattr(event, "state", None) in ("failed", "cancelled") and not was_moved:
            require(now == before, WHOLE, f"{saga.id} failed, and what stands has changed")
            require(effects == self.promised_effects.get(saga.id, set()), WHOLE, f"{saga.id} failed, and lost effects")
        if getattr(event, "state", None) == "completed":
            locations = {each.location for each in saga.run.plan.destinations}
            revisions = {each.revision for each in summarize(saga).outputs if each.location in locations}
            require(revisions <= {saga.run.revision}, WHOLE, f"{saga.id} has revisions {revisions}")
        # A repair that finds its folder taken moves to another. Until it succeeds, what was removed is still missing.
        moved = now.keys() - before.keys() if was_moved else ()
        self.log.tampered.update(place for place in moved if place[1] not in self.world.stores[place[0]].disk)
        self.promised_effects[saga.id] = effects

    def _require_cause(self, saga, event):
        started_at = self.log.started.get(event.command_id)
        command = CommandId.parse(event.command_id)
        limit = saga.stages[command.run, command.stage].step.timeout_seconds
        worked_too_long = started_at is not None and event.at - started_at >= limit
        caused = event.command_id in self.log.failures or event.problem.code in (
            "rejected",
            "dead_letter",
            "step_rejected",
        )
        require(caused or worked_too_long, "6. Waiting is not failing", event)

    def witness_write(self, store, key, content, job):
        if store is self.log.working.store:
            return
        place, verb = (store.location, key), "removes" if content is None else "writes"
        self.world.history.append(
            (self.world.now, f"log{self.log.number} {job.command.id} {verb} {store.location[-2:]}{key}")
        )
        require(store.objects is store.disk, "11. Nothing is done to a place that is not there", place)
        for other in (log for log in self.world.logs if log is not self.log and place not in log.tampered):
            is_theirs = any(place in promised for promised in other.referee.promised.values())
            require(not is_theirs, "11. Only what this log put there is touched", place)
        self._writes.setdefault(place, []).append(job)
        if content is not None and not job.is_late(store) and job.id.action == "do":
            self.log.tampered -= (
                {place} if not key.endswith(TEXT_SUFFIXES) or job.command.target.mode == "repair" else set()
            )

    def hear(self, message):
        """A message that has reached a client."""
        if message.type in ("accepted", "refused"):
            request = self.log.requests[message.correlation_id][0]
            is_kept = self._is_kept(request) or self._leaves_no_event(request)
            require(is_kept, "1. A request is answered only once it is committed", request)
        if message.correlation_id and message.type in ("outcome", "refused"):
            self.outcomes.add(message.correlation_id)
            state = json.decode(message.body, type=Summary).state
            require(state not in ("running", "compensating"), "1. An outcome is a rest", message)

    def _is_kept(self, request):
        return request.saga_id in self.sagas and request_key(request) in self.sagas[request.saga_id].requests

    def _leaves_no_event(self, request):
        return request.saga_id in self._forgotten_before

    def check_always(self):
        for saga_id, promised in self.promised.items():
            for place, promise in promised.items():
                if not self._is_unfenced(place) and place not in self.log.tampered:
                    self._check_promise(self.sagas[saga_id], place, promise)
        for effects in self.promised_effects.values():
            require(effects <= self.log.effects.keys(), "3. Completed stays whole", effects)
        for store in self.world.stores.values():
            for key, stored in store.disk.items():
                is_ours = key.endswith(".md") and stored.job.log is self.log
                if is_ours and not self._is_unfenced((store.location, key)):
                    self._check_links(store, key, stored)

    def _check_promise(self, saga, place, promise):
        stored = self.world.stores[place[0]].disk.get(place[1])
        require(stored, WHOLE if promise.is_text else "3. Completed stays whole", f"{place} is gone")
        if digest(stored.content) != promise.sha256:
            # Only the next revision may stand in its place, and only until that is committed or undone.
            stage = saga.stages.get(stored.job.id[1:3]) if stored.job.log is self.log else None
            is_next = stage and stored.job.id.action == "do" and stage.order.fence > max(self._fences(saga, place))
            is_undone = stage and stage.state == "undoing" and stage.clean
            is_excused = is_undone and stored.job.is_duplicate and not stored.job.was_heard
            require(promise.is_text and is_next and (not is_undone or is_excused), WHOLE, f"{place} is another's")

    def _fences(self, saga, place):
        return (each.fence for each in saga.committed_in(place[0]))

    def _check_links(self, store, key, stored):
        # The fence goes with an object that a person removes, and in a bucket with any delete.
        place = store.location, key
        is_fenced = place not in self.log.tampered and any(place in each for each in self.promised.values())
        if _is_straggler(stored) and not is_fenced:
            return
        origin, folder = stored.content.partition(b"\n")[0], key.removesuffix("text.md")
        for link in re.findall(r"\((.*)\)", stored.content.decode()):
            picture = store.disk.get(folder + link)
            is_there = picture and picture.content.partition(b"\n")[0] == origin
            is_excused = (store.location, folder + link) in self.log.tampered or stored.job.is_duplicate
            require(is_there or is_excused, "4. Markdown last", (store.location, folder + link))

    def _is_unfenced(self, place):
        """A store that cannot compare and swap lets a late write in, until its reply has led to a repair."""
        if self.world.stores[place[0]].kind != "careless" or not (jobs := self._writes.get(place)):
            return False
        was_overtaken = any(job.command.target.fence > later.command.target.fence for job, later in pairwise(jobs))
        saga = self.sagas[jobs[0].id.saga_id]
        is_repaired = (
            all(job.was_heard for job in jobs)
            and not saga.is_unfinished
            and not any(each.stuck for each in saga.live.values())
        )
        if (
            was_overtaken
            and not (saga.committed and saga.committed.document.submission in saga.held)
            and saga.delivered
        ):
            self.log.tampered.add(place)  # After a prune, only the file itself can bring the Markdown back.
        overtakers = (later for job, later in pairwise(jobs) if job.command.target.fence > later.command.target.fence)
        if any(self.is_forgotten(job.id) for job in overtakers):
            self.log.tampered.add(place)  # The same after a forget, though what it wrote is still taken back.
        return was_overtaken and not is_repaired

    def check_idle_sagas(self):
        for saga in self.sagas.values():
            if (saga.state or saga.is_forgotten) and not saga.is_unfinished:
                self._check_nothing_is_left(saga)

    def _check_nothing_is_left(self, saga):
        if any(stage.stuck for stage in saga.live.values()):
            summary = summarize(saga)
            said = summary.error.message if summary.state == "stuck" else " ".join(w.message for w in summary.warnings)
            require("Could not be undone" in said, "2. What cannot be undone is named", summary)
            return
        require(saga.state != "stuck", "2. Stuck", saga.id)
        guarantee = {"deleted": "11. Deleted means gone", None: FORGOTTEN}.get(saga.state, "2. All or nothing")
        promised = self.promised.get(saga.id, {})
        for place in promised.keys() & self.log.tampered:
            stored = self.world.stores[place[0]].disk.get(place[1])
            if stored and stored.job.log is self.log and all(job.is_answered for job in self._writes[place]):
                require(digest(stored.content) == promised[place].sha256, WHOLE, f"{place} came back wrong")
        claims = {(each.destination.location, each.folder + CLAIM_NAME) for each in saga.delivered.values()}
        left = [
            (f"{key} in {location}", stored)
            for location, store in self.world.stores.items()
            for key, stored in store.disk.items()
            if key.startswith(saga.id) and stored.job.log is self.log
            if (location, key) not in promised
            and (location, key) not in claims
            and not self._is_unfenced((location, key))
            # A late claim may take a second folder, which stays empty and goes with the delivery.
            and not (key.endswith(CLAIM_NAME) and any(saga.committed_in(location)))
        ]
        effects = (each for each in self.log.effects.items() if each[0].startswith(saga.id))
        left += (
            each for each in effects if each[1].job.command.has_undo and each[0] not in self.promised_effects[saga.id]
        )
        objects = self.log.working.store.disk
        left += (each for each in objects.items() if each[0].startswith(saga.id) and not self._is_in_use(saga, *each))
        for what, stored in left:
            # The design's one exception: a straggler whose reply has not come, and may never.
            excused = stored.job and _is_straggler(stored) and not stored.job.is_answered
            require(excused, guarantee, f"{what} is left at {saga.state}")
        if saga.is_forgotten and (record := self.log.records.get(saga.id)):
            require(not record[2].is_answered, FORGOTTEN, f"{saga.id} is in the record")
        if saga.has_copy:
            require(saga.document.original.key in objects, "1. The original stays", saga.id)
        if saga.committed and saga.committed.document.submission in saga.held:
            outputs = (task.output or {} for stage in saga.committed.stages.values() for task in stage.tasks)
            results = {output["result"]["key"] for output in outputs if "result" in output}
            is_pruned = any(kind == "prune" for kind, _ in saga.requests)
            require(results <= objects.keys() or is_pruned, "A signal's result stays", results)

    def _is_in_use(self, saga, key, stored):
        submission = key.split("/")[1]
        copies = (saga.document, saga.committed and saga.committed.document)
        is_current = submission in saga.held and submission in [each.submission for each in copies if each]
        is_current |= submission in self._results_in_use(saga)
        if is_current or stored.job:
            return is_current
        return not self.log.requests[submission][1][-1].consumed or self.log.retention.is_being_retracted(submission)

    def _results_in_use(self, saga):
        works = (saga.run.work, saga.committed.stages if saga.committed else {}) if saga.work else ()
        keys = {(saga.id, *stage.key) for work in works for stage in work.values()}
        signals = (each for key, each in saga_signals(saga).items() if key[:3] in keys or key[1] > saga.runs)
        return {each.output["result"]["key"].split("/")[1] for each in signals if each.output} & saga.held.keys()

    def check_at_the_end(self):
        # A dead letter that a worker has rejected is the one way to lose a notification.
        dropped = sum(
            getattr(each[1], "reason", "") == "rejected" for _, each in self.world.history if type(each) is tuple
        )
        missing = self._to_notify - self.log.notified
        require(len(missing) <= dropped and not self._unasked_notifications(), "Each outcome is posted", missing)
        for saga in self.sagas.values():
            require(
                not saga.is_unfinished and not saga.queued, "1. Accepted means finished", f"{saga.id} is {saga.state}"
            )
            require(not saga.forgetting, FORGOTTEN, f"{saga.id} is still in the log")
            if saga.is_forgotten:
                self.log.retention.check_no_trace(saga.id)
            require(saga.state != "stuck", "2. A destination that is back lets the undo finish", saga.id)
            require(not saga.waiters and not saga.later_waiters, "1. Whoever waits is told", saga.id)
            if RECORD in saga.stages and not saga.stages[RECORD].warnings:
                record = self.log.records.get(saga.id)
                require(record and record[1] == saga.state, "5. The record follows the log", (saga.id, record))
        for request, items in self.log.requests.values():
            is_kept = self._is_kept(request)
            if not is_kept and self._leaves_no_event(request):
                continue
            require(
                is_kept or all(item.lost for item in items), "1. A request that the broker kept is in the log", request
            )
            require(not is_kept or request.request_id in self.outcomes, "1. Whoever waits is told", request)
            if is_kept and self.world.patient and isinstance(request, Submit):
                self._require_delivered(self.sagas[request.saga_id], request)
        self.check_always()
        self.check_idle_sagas()
        for finding in replay.check(self.log.database):
            require(not finding.differences, "5. The log is the truth", finding)

    def _unasked_notifications(self):
        """One that was on its way when its document was forgotten may still be posted."""
        return {each for each in self.log.notified - self._to_notify if each[0] not in self._forgotten_before}

    def _require_delivered(self, saga, request):
        if saga.requests[request_key(request)] is None:
            locations = {delivery.location for delivery in summarize(saga).outputs}
            is_delivered = saga.state == "completed" and locations >= {
                each.location for each in request.plan.destinations
            }
            require(is_delivered, "6. Waiting is not failing", f"{saga.id} is {saga.state} in {locations}")


def saga_signals(saga):
    return {(saga.id, *key, item): signal for key, signals in saga.signals.items() for item, signal in signals.items()}


def digest(content):
    return hashlib.sha256(content).hexdigest()


def _is_straggler(stored):
    return stored.late or stored.job.is_duplicate

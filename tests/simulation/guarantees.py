"""Guarantees 1 to 6, held against the stores and the log."""

from msgspec import json

from docsaga.coordinator import replay
from docsaga.coordinator.documents.evolve import evolve
from docsaga.coordinator.documents.requests import request_key
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.documents.summary import summarize
from docsaga.events import history, saga_events
from docsaga.events.command_id import CommandId
from docsaga.events.log import codec
from docsaga.events.requests import Submit
from docsaga.events.summary import Summary
from tests.simulation.workers import picture_names


class Broken(AssertionError):
    pass


def require(holds, guarantee, detail):
    if not holds:
        raise Broken(f"{guarantee}: {detail}")


class Referee:
    def __init__(self, world):
        self.world = world
        self.sagas = {}
        self.promised = {}
        """By saga, every object that a completed run has told its user of, and its content."""
        self.history = []
        self.outcomes = set()
        self._row = 0
        self._steps_that_stand = {}
        self._spent = set()

    def read_new_events(self):
        query = "SELECT rowid, saga_id, schema_version, data FROM events WHERE rowid > ? ORDER BY rowid"
        for row, saga_id, schema_version, data in self.world.database.raw.execute(query, (self._row,)):
            self._row = row
            event = codec.from_row(saga_id, schema_version, data)
            self.history.append((saga_id, event))
            require(not isinstance(event, history.MessageParked), "The core raised", event)
            self._witness(evolve(self.sagas.setdefault(saga_id, Saga(saga_id)), event), event)

    def _witness(self, saga, event):
        promised = self.promised.setdefault(saga.id, {})
        standing = self._steps_that_stand.setdefault(saga.id, set())
        match event:
            case saga_events.CameToRest(state="completed"):
                for delivery in summarize(saga).outputs:
                    for key in filter(None, (delivery.markdown, *delivery.pictures)):
                        promised[delivery.location, key] = saga.document.original.sha256
                for stage in saga.run.stages:
                    if not stage.destination and not stage.step.repeatable:
                        standing.add(stage.name)
                        for task in (task for task in stage.tasks if not task.skipped and task.finished):
                            key = f"{saga.id}:{stage.epoch}:{stage.name}:{task.index}"
                            promised["own", key] = saga.document.original.sha256
            case history.RunStarted():
                again = [each for each in event.plan.destinations if each.location in event.missing]
                prefixes = tuple(each.location + event.prefixes[each.slug] for each in again)
                for place in [place for place in promised if "".join(place).startswith(prefixes)]:
                    del promised[place]
            case saga_events.CompensationStarted(goal="deleted"):
                promised.clear()
                standing.clear()
            case history.CopyDiscarded():
                self.world.undos_issued.add((saga.id, event.submission))
            case saga_events.CommandsIssued(action="undo"):
                self.world.undos_issued.update((saga.id, event.run, event.stage, item) for item in event.items)
            case saga_events.CommandsIssued(action="do"):
                require(event.stage not in standing, "3. A completed step is never repeated", event)
            case saga_events.CommandFailed():
                self._require_cause(saga, event)

    def _require_cause(self, saga, event):
        started_at = self.world.started.get(event.command_id)
        command = CommandId.parse(event.command_id)
        limit = saga.stages[command.run, command.stage].step.timeout_seconds
        worked_too_long = started_at is not None and event.at - started_at >= limit
        caused = event.command_id in self.world.failures or event.problem.code in ("rejected", "dead_letter")
        require(caused or worked_too_long, "6. Waiting is not failing", event)

    def hear(self, message):
        """A message that has reached a client."""
        if message.type in ("accepted", "refused"):
            request = self.world.requests[message.correlation_id][0]
            is_kept = request.saga_id in self.sagas and request_key(request) in self.sagas[request.saga_id].requests
            require(is_kept, "1. A request is answered only once it is committed", request)
        if message.correlation_id and message.type in ("outcome", "refused"):
            self.outcomes.add(message.correlation_id)
            state = json.decode(message.body, type=Summary).state
            require(state not in ("running", "compensating"), "1. An outcome is a rest", message)

    def check_always(self):
        objects, tampered = self.world.stores.objects, self.world.stores.tampered
        for promised in self.promised.values():
            for place, content in promised.items():
                is_whole = place in tampered or (place in objects and objects[place].content == content)
                require(is_whole, "3. Completed stays whole", place)
        for (location, key), write in objects.items():
            if location.startswith("folder:") and key.endswith(".md") and not _is_straggler(write):
                for name in picture_names(write.content):
                    picture = (location, key.removesuffix("text.md") + name)
                    require(picture in objects or picture in tampered, "4. Markdown last", picture)

    def check_idle_sagas(self):
        for saga in self.sagas.values():
            if saga.state and not saga.busy:
                self._check_nothing_is_left(saga)

    def _check_nothing_is_left(self, saga):
        summary = summarize(saga)
        if summary.state == "stuck" or any(warning.code == "left_behind" for warning in summary.warnings):
            require(summary.state != "stuck" or "Could not be undone" in summary.error.message, "2. Stuck", summary)
            return
        undoable = {stage.name for stage in saga.stages.values() if stage.step.undo}
        for (location, key), write in self.world.stores.objects.items():
            if not key.startswith((f"{saga.id}/", f"{saga.id}~", f"{saga.id}:")):
                continue
            if location == "working":
                belongs = self._is_in_use(saga, key.split("/")[1], write)
            else:
                belongs = (location, key) in self.promised[saga.id]
                belongs |= location == "own" and key.split(":")[2] not in undoable
            # The design's one exception: a straggler whose reply has not come, and may never.
            excused = write.job and _is_straggler(write) and not write.job.was_heard
            require(belongs or excused, "2. All or nothing", f"{key} is left in {location} at {summary.state}")
        if saga.has_copy:
            require(
                ("working", saga.document.original.key) in self.world.stores.objects, "1. The original stays", saga.id
            )

    def _is_in_use(self, saga, submission, write):
        is_heard_of = any(item.consumed for item in self.world.requests[submission][1][-1:])
        return (saga.has_copy and submission == saga.document.submission) or (not write.job and not is_heard_of)

    def check_at_the_end(self):
        for saga in self.sagas.values():
            require(not saga.busy and not saga.queued, "1. Accepted means finished", f"{saga.id} is {saga.state}")
            require(saga.state != "stuck", "2. A mended destination lets the undo finish", saga.id)
            require(not saga.waiters and not saga.later_waiters, "1. Whoever waits is told", saga.id)
            if saga.record and not saga.record.warnings:
                record = self.world.stores.records.get(saga.id)
                require(record and record[1] == saga.state, "5. The record follows the log", (saga.id, record))
        for request, items in self.world.requests.values():
            is_kept = request.saga_id in self.sagas and request_key(request) in self.sagas[request.saga_id].requests
            require(
                is_kept or all(item.lost for item in items), "1. A request that the broker kept is in the log", request
            )
            require(not is_kept or request.request_id in self.outcomes, "1. Whoever waits is told", request)
            if is_kept and self.world.patient and isinstance(request, Submit):
                self._require_delivered(self.sagas[request.saga_id], request)
        self.check_idle_sagas()
        for finding in replay.check(self.world.database):
            require(not finding.differences, "5. The log is the truth", finding)

    def _require_delivered(self, saga, request):
        if saga.requests[request_key(request)] is None:
            locations = {delivery.location for delivery in summarize(saga).outputs}
            is_delivered = saga.state == "completed" and locations >= {
                each.location for each in request.plan.destinations
            }
            require(is_delivered, "6. Waiting is not failing", f"{saga.id} is {saga.state} in {locations}")


def _is_straggler(write):
    return write.after_undo or write.job.is_duplicate

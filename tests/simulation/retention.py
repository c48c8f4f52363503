"""Prunes a log's history, follows retractions, and checks guarantee 16 and the checkpoints."""

import math
from collections import defaultdict
from copy import deepcopy

from msgspec import json

from docsaga.coordinator import checkpoints, pruning
from docsaga.coordinator.documents.retirement import what_matters
from docsaga.events.commands import decode_commands
from docsaga.events.log import tables
from docsaga.events.log.database import LogUnavailableError
from docsaga.events.replies import Succeeded
from docsaga.events.retraction import Retraction
from docsaga.participants.runtime.performed import PerformedCommands
from tests.logs import capture_logs
from tests.simulation.database import FAULTS, Crash
from tests.simulation.guarantees import FORGOTTEN, require


class Retention:
    def __init__(self, log):
        self.log, self.world = log, log.world
        self._performed = {}
        """By worker, as its runtime remembers them."""
        self._undelivered = set()
        """The ids of the commands whose retraction a coordinator has published, and no worker has heard yet."""
        self._unfinished = defaultdict(dict)
        """By retracted command, or by submission, when each undo was last sent, until it succeeds."""

    def prune(self):
        log, now = self.log, self.world.now
        before = now - self.world.random.choice((0, 0, 20, 500))
        log.database.fault = self.world.random.choice(FAULTS) if self.world.happens("commit fault") else None
        with capture_logs() as lines:
            try:
                pruning.prune(log.database, list(pruning.with_old_events(log.database, before)), before, now, None)
            except (Crash, LogUnavailableError):
                self.world.history.append((now, "a prune is interrupted"))
        log.database.fault = None
        require(not lines, "5. What remains replays to the same state", lines)
        log.referee.read_new_events()

    def note_published(self, messages):
        for message in messages:
            if message.type == "retraction":
                self._undelivered.add(json.decode(message.body, type=Retraction).command_id)
            elif message.type == "command" and message.id.endswith(":0"):
                self._unfinished[decode_commands(message.body)[0].item][message.body] = self.world.now

    def note_reply(self, job):
        performed = self._performed.setdefault(job.worker, PerformedCommands(job.worker))
        performed.add(job.command, job.reply, job.envelope.message.body, 1)
        for undos in self._unfinished.values() if isinstance(job.reply, Succeeded) else ():
            # An erasure that is sent again is the same message, and a late reply may be to the earlier one.
            if job.started_at >= undos.get(job.envelope.message.body, math.inf):
                del undos[job.envelope.message.body]

    def retract(self, message):
        retraction = json.decode(message.body, type=Retraction)
        self._undelivered.discard(retraction.command_id)
        for undo in (undo for each in self._performed.values() for undo in each.retract(retraction)):
            self.world.history.append((self.world.now, f"log{self.log.number} {retraction.command_id} is retracted"))
            self._unfinished[retraction.command_id][undo.body] = self.world.now
            self.log.broker.put(undo)

    def is_being_retracted(self, command_id_or_submission):
        """A retraction is tried once, so one that was lost or has failed stays so."""
        return command_id_or_submission in self._undelivered or bool(self._unfinished.get(command_id_or_submission))

    def check_no_trace(self, saga_id):
        for table in tables.metadata.tables:
            rows = self.log.database.raw.execute(f"SELECT * FROM {table}").fetchall()
            require(saga_id not in repr(rows), FORGOTTEN, f"{saga_id} is in {table}")

    def check_checkpoints(self):
        """The referee has folded every event that there ever was."""
        sagas = self.log.referee.sagas
        with self.log.database.snapshot() as connection:
            for whole in (False, True):
                for saga_id, state in checkpoints.load(connection, list(sagas), whole=whole).items():
                    is_same = what_matters(state) == what_matters(deepcopy(sagas[saga_id]))
                    require(is_same, "5. What remains replays to the same state", saga_id)

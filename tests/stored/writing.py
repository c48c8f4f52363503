"""usage: python -m tests.stored.writing FOLDER

Writes a small log on each database, with a saga in every state, and its stores. Every release that changes what is
stored adds one such folder beside this file, and none is ever changed or removed.
"""

import fcntl
import io
import shutil
import sys
import tarfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from random import Random

from msgspec import json
from sqlalchemy import text

from docsaga.coordinator import pruning
from docsaga.coordinator.batch import Batch
from docsaga.coordinator.committer import Committer
from docsaga.events.bus import names
from docsaga.events.bus.interface import Envelope, Message
from docsaga.events.commands import decode_commands
from docsaga.events.replies import Failed, Succeeded, Waiting
from docsaga.events.requests import Cancel, Delete, Prune
from docsaga.events.submissions import Options, ReconvertDocument, SignalDocument
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.staging import Sender, Stager
from docsaga.participants.participant import Work
from docsaga.wiring import worker_registry
from tests.documents import word_document
from tests.servers.postgres import Postgres
from tests.site import Site

STEP = """
from pathlib import Path

def run(task):
    Path("index", task.id).write_text(task.idempotency_key)
    return {"pictures": len(task.outputs["convert"]["pictures"])}

def undo(task):
    Path("index", task.id).unlink(missing_ok=True)

def ask(task):
    return task.wait("Is it right?")
"""


@contextmanager
def fixed_site(kind):
    """A log names its folders by their real paths, so it is written and opened at the same one."""
    folder = Path("/tmp/docsaga-stored", kind)
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(folder, ignore_errors=True)
        yield Site(folder)
        shutil.rmtree(folder)


class Driver(ExitStack):
    """The real coordinator and participants, one command at a time, so that a saga can be left at any point."""

    def __init__(self, site):
        super().__init__()
        self.resources = self.enter_context(closing(site.resources()))
        self.stager = Stager(self.resources.working, self.resources.catalog)
        self._committer = Committer(self.resources.database, time.time, Random())
        worker_specs = worker_registry.worker_specs(self.resources)
        self._participants = {
            name: self.enter_context(closing(spec.participant())) for name, spec in worker_specs.items()
        }
        for participant in self._participants.values():
            participant.check()

    def submit(self, saga_id, content=None, pipeline="default", request_id="submit", **script):
        source = io.BytesIO(word_document(saga_id, pictures=2) if content is None else content)
        options = Options(id=saga_id, pipeline=pipeline, source=f"/documents/{saga_id}.docx")
        self.give(self.stager.submission(source, f"{saga_id}.docx", options, Sender(request_id)), **script)

    def give(self, word, *, holds=(), refuses=()):
        """`holds` and `refuses` are parts of the ids of commands that get no answer, or a refusal."""
        bodies = [json.encode(word)]
        while bodies:
            batch = Batch()
            batch.add(Envelope(Message(names.INBOX, bodies.pop(0)), names.INBOX, False, None), time.time())
            committed = self._committer.commit(batch, claim_seconds=0)
            messages = committed.reaction.messages
            held = [each for each in messages if each.type == "command" and any(part in each.id for part in holds)]
            for message in messages:
                if message.route == names.INBOX:
                    bodies.append(message.body)
                elif message.type == "command" and message not in held:
                    worker = names.worker_of(message.route)
                    bodies += (
                        json.encode(self._answer(worker, each, refuses)) for each in decode_commands(message.body)
                    )
            if committed.outbox_entry_id and not held:
                self._committer.commit(Batch(sent_outbox_entries=[committed.outbox_entry_id]), claim_seconds=0)

    def _answer(self, worker, command, refuses):
        if any(part in command.id for part in refuses):
            return Failed(command.id, "rejected", "The destination refused it.", "permanent", acted=False)
        try:
            output, warnings, wait, _ = self._participants[worker].perform(Work(command))
        except WorkError as error:
            return Failed(command.id, error.code, error.message, error.kind, error.acted)
        return Succeeded(command.id, output, warnings) if wait is None else Waiting(command.id, wait, warnings)


def write_what_retention_leaves(site):
    """`trimmed` has a baseline and a later checkpoint, `forgotten` a tombstone, and `reborn` has come back from one."""
    with Driver(site) as driver:
        for saga_id in ("trimmed", "forgotten", "reborn"):
            driver.submit(saga_id)
    site.call("delete", "forgotten", "reborn", "--forget")
    with Driver(site) as driver:
        for number in range(3):
            driver.give(driver.stager.change(ReconvertDocument("trimmed"), Sender(f"reconvert-{number}")))
            if number == 0:
                assert pruning.prune(driver.resources.database, ["trimmed"], time.time(), time.time(), "Ada")
        driver.submit("reborn", request_id="again")
        with driver.resources.database.reading() as connection:
            assert connection.scalar(text("SELECT count(*) FROM checkpoints WHERE id = 'trimmed'"))


def fill(site):
    site.write("step.py", STEP)
    (site / "index").mkdir()
    folders = {name: {"type": "folder", "path": name} for name in "ab"}
    site.environment["HOOK_URL"] = "http://127.0.0.1/never-called"
    site.configure(
        destinations=folders,
        steps={"index": {"handler": "step.py:run", "undo": "step.py:undo"}},
        pipelines={"plain": {"deliver": True}, "reviewed": {"steps": {"ask": {"handler": "step.py:ask"}}}},
        sync={"drive": {"source": "drive", "to": ["./mirror"], "pipeline": "plain"}},
        notify={"chat": {"url": {"env": "HOOK_URL"}, "states": ["waiting"]}},
    )
    site.environment["DOCSAGA_CONVERT__DOCLING_JSON"] = "true"
    for words in ("Draft", "Final"):
        site.write("drive/hr/leave.docx", word_document(words, pictures=1))
        site.call("sync")
    del site.environment["DOCSAGA_CONVERT__DOCLING_JSON"]
    write_what_retention_leaves(site)
    with Driver(site) as driver:
        for saga_id in ("completed", "pruned", "deleted"):
            driver.submit(saga_id)
        driver.give(Prune(saga_id="pruned", request_id="prune"))
        driver.give(Delete(saga_id="deleted", request_id="delete"))
        driver.submit("refused", content=b"")
        driver.submit("failed", refuses=["markdown.b"])
        driver.submit("cancelled", holds=["convert"])
        driver.give(Cancel(saga_id="cancelled", request_id="cancel"))
        driver.submit("unconverted", holds=["convert"])
        driver.submit("running", holds=["pictures.b:1"])
        driver.submit("compensating", refuses=["markdown.b"], holds=["markdown.a:0:undo"])
        driver.submit("stuck", refuses=["markdown.b", "pictures.a:1:undo"])
        for saga_id in ("waiting", "signalled"):
            driver.submit(saga_id, pipeline="reviewed", holds=["notify"])
        driver.give(driver.stager.change(SignalDocument("signalled", "ask", {"by": "Ada"}), Sender("signal")))
        driver.give("This is no reply.")
    site.write("status.jsonl", site.call("status", "--json").stdout)


def pack(site, archive):
    def anonymous(entry):
        return None if "__pycache__" in entry.name else entry.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(archive, "w:xz") as packed:
        packed.add(site.folder, ".", filter=anonymous)


if __name__ == "__main__":
    (target := Path(sys.argv[1])).mkdir()
    with fixed_site("sqlite") as embedded:
        fill(embedded)
        pack(embedded, target / "sqlite.tar.xz")
    with Postgres() as postgres, fixed_site("postgresql") as shared:
        shared.environment["DOCSAGA_DATABASE_URL"] = url = postgres.new_database()
        fill(shared)
        shared.write("log.sql", postgres.client("pg_dump", "--no-owner", url))
        pack(shared, target / "postgresql.tar.xz")

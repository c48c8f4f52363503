"""The system under test: its servers, a proxy before each of them, its drives and its processes."""

import os
import re
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import psycopg

from tests.chaos.destinations import CONTAINER, Bucket, Container, Folder
from tests.chaos.files import PRIVATE_WORDS, UNDELIVERABLE, UNREVISABLE
from tests.chaos.history import MIRROR, PLACES
from tests.chaos.receiver import Receiver
from tests.chaos.source import ON_A_DRIVE, TAKEN, Source
from tests.servers import postgres, rabbitmq
from tests.servers.azurite import Azurite
from tests.servers.fault_proxy import FaultProxy, Refusal
from tests.servers.moto import Moto
from tests.servers.pouchdb import PouchDb
from tests.servers.process import Child
from tests.servers.small_disk import Drive, SmallDisk
from tests.servers.tcp_proxy import TcpProxy
from tests.site import Site, eventually

REPORT = "report.csv"
COMMANDS = {
    "coordinator-1": ["coordinator"],
    "coordinator-2": ["coordinator"],
    "converter-1": ["worker", "intake", "convert", "reviewed", "--concurrency", "1"],
    "converter-2": ["worker", "intake", "convert", "reviewed", "--concurrency", "1"],
    "uploader-1": ["worker", "upload", "record", "notify"],
    "uploader-2": ["worker", "upload", "record", "notify"],
    "sync": ["sync", "--watch", "--report", REPORT],
}
"""`sync` is a coordinator and every kind of worker as well."""
FRAGILE_QUEUE = "docsaga.commands.fragile.index"

_HERE = Path(__file__).parent
_PIPELINES = {
    "reviewed": {
        "deliver": True,
        # The pictures go out before the review, so that a rejection has something to undo.
        "steps": {
            "review": {"handler": f"{_HERE}/review.py:run", "undo": f"{_HERE}/review.py:undo", "before_pictures": False}
        },
    },
    "fragile": {"deliver": True, "steps": {"index": {"after": "pictures", "undo": True, "attempts": 1}}},
}
_KEEP_EVERY_EVENT = """
    CREATE SCHEMA witness;
    CREATE TABLE witness.events (saga_id text, version integer, data text);
    CREATE FUNCTION witness.keep() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN INSERT INTO witness.events VALUES (NEW.saga_id, NEW.version, NEW.data); RETURN NULL; END';
    CREATE TRIGGER witness AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION witness.keep();
"""
"""The checker needs the events that are pruned or forgotten too."""


class Write(NamedTuple):
    """A PUT or a DELETE that a cloud carried out, at some moment between the two times."""

    method: str
    key: str
    began: float
    ended: float
    markdown: bytes | None = None


class WatchedCloud(FaultProxy):
    """Notes when each write began and ended."""

    def __init__(self, upstream, gate=None):
        super().__init__(upstream, gate=gate)
        self.writes = []

    def answer(self, handler, request):
        request.began = time.time()
        super().answer(handler, request)

    def _forward(self, request):
        response, body = super()._forward(request)
        key = unquote(urlsplit(request.path).path).partition(f"/{CONTAINER}/")[2]
        if (request.method, response.status) == ("DELETE", 404) or (
            request.method in ("PUT", "DELETE") and response.status < 300
        ):
            markdown = request.body if key.endswith(".md") and request.method == "PUT" else None
            self.writes.append(Write(request.method, key, request.began, time.time(), markdown))
        return response, body


def _refuse_some_markdown(request):
    text = request.body.decode() if request.method == "PUT" and request.path.endswith(".md") else ""
    is_refused = UNDELIVERABLE in text or (UNREVISABLE in text and "](pictures~" in text)
    return Refusal(400, "InvalidRequest") if is_refused else None


class Installation(ExitStack):
    def __init__(self, folder, seed, scale):
        super().__init__()
        self.site = Site(folder / "site")
        self.working = Folder(self.site / ".docsaga/working")
        self.reviews = Folder(self.site / "reviews")
        self.report = self.site / REPORT
        self._seed, self._scale = seed, scale
        self.processes = {}
        self.deaths = []
        """The name and the time of each process that was killed."""
        self.crashes = []
        """The processes that ended though nobody killed them."""
        self.unmounts = []
        """From when until when the drive was not mounted."""
        self.wrong_mounts = Counter()
        """What the mirror made of each."""
        self.foreign = {}
        """By place and key, someone else's files."""

    def start(self):
        """Returns once the source has been mirrored and pruned, so that its changes meet output that stands."""
        self._start_servers()
        self._mount_drives()
        self.destinations = {"azure": Container(self.azurite), "ibm": Bucket(self.moto), "drive": self._disk}
        self.reviews.path.mkdir()
        self._configure()
        self.callback(self.site.close)
        self.site.call("migrate")
        with psycopg.connect(self.database_url) as connection:
            connection.execute(_KEEP_EVERY_EVENT)
        self.put_foreign(f"{MIRROR}{TAKEN}.md", ["drive"])
        for name in COMMANDS:
            self.launch(name)
        restarting = ["sh", "-c", 'while :; do "$@"; done', "sh", sys.executable, "-P", _HERE / "fragile_worker.py"]
        self.site.children.append(Child([*restarting, self.broker_url, FRAGILE_QUEUE]))
        for name, log in zip(COMMANDS, self.site.logs, strict=True):
            sign = r"[1-9]\d* added, " if name == "sync" else "started"
            eventually(lambda sign=sign, log=log: re.search(sign, log.read_text()), f"{name} to start", 300)
        for path in self.source.notes[:20]:
            self.put_foreign(f"{MIRROR}{path}.pictures/sketch.png")
        self.site.call("prune", "--older-than", "0", "--state", "completed", "--history", "0")
        return self

    def launch(self, name):
        self.processes[name] = self.site.start(*COMMANDS[name])
        # The servers share this machine, and one that restarts must not starve behind hundreds of workers' threads.
        os.setpriority(os.PRIO_PGRP, self.processes[name].pid, min(19, os.nice(0) + 5))

    def kill(self, name):
        if not self.processes[name].running:
            self.crashes.append(name)
        self.processes[name].kill()
        self.deaths.append((name, time.time()))

    def put_foreign(self, key, places=PLACES):
        for place in places:
            self.foreign[place, key] = f"Someone else's {key}".encode()
            self.destinations[place].write(key, self.foreign[place, key])

    @property
    def secrets(self):
        services = self.azurite.key, self.moto.secret, self.pouchdb.password, self.services["webhook"].secret
        return [*services, postgres.PASSWORD, rabbitmq.PASSWORD, PRIVATE_WORDS]

    def _start_servers(self):
        self.cluster = self.enter_context(closing(rabbitmq.RabbitCluster()))
        with ThreadPoolExecutor(1) as thread:
            cluster = thread.submit(self.cluster.start)
            servers = postgres.Postgres(), Azurite(), Moto(), PouchDb()
            self.postgres, self.azurite, self.moto, self.pouchdb = map(self.enter_context, servers)
        self.broker_url, self.database_url = cluster.result().new_vhost(), self.postgres.new_database()
        self.wires = [self.enter_context(TcpProxy(each.port)) for each in (self.postgres, *self.cluster.nodes)]
        self.services = {
            "azure": self.enter_context(WatchedCloud(self.azurite.url)),
            "ibm": self.enter_context(WatchedCloud(self.moto.url, _refuse_some_markdown)),
            "record": self.enter_context(FaultProxy(self.pouchdb.url)),
            "webhook": self.enter_context(Receiver()),
        }
        self.record = self.pouchdb.record_table(url=self.services["record"].url)

    def _mount_drives(self):
        disk = self.enter_context(SmallDisk(2**30))
        self._disk, self.drive = Folder(disk.path), self.enter_context(disk.removable(self.site / "drive"))
        # A handle that was opened before the mount still leads to what lies beneath it.
        self.drive.unmount()
        self.callback(os.close, handle := os.open(self.drive.path, os.O_DIRECTORY))
        self.beneath_the_drive = Folder(Path(f"/proc/self/fd/{handle}"))
        self.drive.mount()

        share = self.enter_context(self.enter_context(SmallDisk(2**26)).removable(self.site / "share"))
        (folder := share.path / "source").mkdir()
        other_disk = self.enter_context(SmallDisk(2**26))
        (other_folder := other_disk.path / "source").mkdir()
        self.other_share = Drive(other_disk.path, share.path), other_folder
        drive = self.enter_context(self.enter_context(SmallDisk(2**26)).removable(folder / ON_A_DRIVE))
        self.source = Source(folder, drive, self._seed, self._scale.mirrored_files, self._scale.source_changes)

    def _configure(self):
        broker_url, lost_after_seconds = self.broker_url, self._scale.lost_after_seconds
        for wire in self.wires[1:]:
            broker_url = wire.in_front_of(broker_url)
        webhook = self.services["webhook"]
        self.site.configure(
            # The heartbeat is short, so that the broker gives a frozen process up before it thaws.
            broker_url=f"{broker_url}?heartbeat={lost_after_seconds}",
            database_url=self.wires[0].in_front_of(self.database_url),
            lost_after_seconds=lost_after_seconds,
            log_level="debug",
            convert={"pdf_engine": "basic"},
            destinations={
                "azure": self.azurite.table(url=self.services["azure"].url) | {"container": CONTAINER},
                "ibm": self.moto.table(url=self.services["ibm"].url) | {"bucket": CONTAINER},
                "drive": {"type": "folder", "path": str(self.drive.path)},
            },
            record=self.record,
            pipelines=_PIPELINES,
            sync={
                "share": {"source": "share/source", "prefix": MIRROR[:-1], "interval_seconds": lost_after_seconds / 2}
            },
            notify={"chat": {"url": webhook.url, "secret": f"whsec_{webhook.secret}"}},
        )

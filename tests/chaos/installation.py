"""The system under test: its servers, a proxy before each of them, and its processes."""

import time
from contextlib import ExitStack, closing
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from tests.chaos.corpus import PRIVATE_WORDS, UNDELIVERABLE
from tests.chaos.history import linked_keys
from tests.servers import postgres, rabbitmq
from tests.servers.azurite import Azurite
from tests.servers.fault_proxy import FaultProxy, Refusal
from tests.servers.moto import Moto
from tests.servers.pouchdb import PouchDb
from tests.servers.tcp_proxy import TcpProxy
from tests.site import Site, eventually

CLOUDS = ("azure", "ibm")
COMMANDS = {
    "coordinator-1": ["coordinator"],
    "coordinator-2": ["coordinator"],
    "converter-1": ["worker", "intake", "convert", "--concurrency", "1"],
    "converter-2": ["worker", "intake", "convert", "--concurrency", "1"],
    "uploader-1": ["worker", "upload", "record"],
    "uploader-2": ["worker", "upload", "record"],
}


class Write(NamedTuple):
    """A PUT or a DELETE that a cloud carried out, at some moment between the two times."""

    method: str
    key: str
    began: float
    ended: float
    links: tuple[str, ...] = ()
    """The keys of the pictures that a Markdown file shows."""


class WatchedCloud(FaultProxy):
    """Notes when each write began and ended."""

    def __init__(self, upstream, container, gate=None):
        super().__init__(upstream, gate=gate)
        self._container = container
        self.writes = []

    def answer(self, handler, request):
        request.began = time.time()
        super().answer(handler, request)

    def _forward(self, request):
        response, body = super()._forward(request)
        key = unquote(urlsplit(request.path).path).partition(f"/{self._container}/")[2]
        if (request.method, response.status) == ("DELETE", 404) or (
            request.method in ("PUT", "DELETE") and response.status < 300
        ):
            links = linked_keys(key, request.body) if key.endswith(".md") else ()
            self.writes.append(Write(request.method, key, request.began, time.time(), links))
        return response, body


def _refuse_undeliverable(request):
    is_refused = request.method == "PUT" and UNDELIVERABLE in request.path and request.path.endswith(".md")
    return Refusal(400, "InvalidRequest") if is_refused else None


class Installation(ExitStack):
    def __init__(self, folder, lost_after_seconds):
        super().__init__()
        self.site = Site(folder / "site")
        self.working_folder = self.site / ".docsaga/working"
        self._lost_after_seconds = lost_after_seconds
        self.processes = {}
        self.deaths = []
        """The name and the time of each process that was killed."""
        self.crashes = []
        """The processes that ended though nobody killed them."""

    def start(self):
        self.cluster = self.enter_context(closing(rabbitmq.RabbitCluster())).start()
        servers = postgres.Postgres(), Azurite(), Moto(), PouchDb()
        self.postgres, self.azurite, self.moto, self.pouchdb = map(self.enter_context, servers)
        self.broker_url, self.database_url = self.cluster.new_vhost(), self.postgres.new_database()
        self.wires = [self.enter_context(TcpProxy(each.port)) for each in (self.postgres, *self.cluster.nodes)]
        self.stores = {
            "azure": self.enter_context(WatchedCloud(self.azurite.url, "documents")),
            "ibm": self.enter_context(WatchedCloud(self.moto.url, "documents", _refuse_undeliverable)),
            "record": self.enter_context(FaultProxy(self.pouchdb.url)),
        }
        self.record = self.pouchdb.record_table(url=self.stores["record"].url)
        self._configure()
        self.callback(self.site.close)
        self.site.call("migrate")
        for name in COMMANDS:
            self.launch(name)
        for child in self.processes.values():
            eventually(lambda child=child: "started" in child.output(), "a process to start", 300)
        return self

    def launch(self, name):
        self.processes[name] = self.site.start(*COMMANDS[name])

    def kill(self, name):
        if not self.processes[name].running:
            self.crashes.append(name)
        self.processes[name].kill()
        self.deaths.append((name, time.time()))

    @property
    def secrets(self):
        stores = self.azurite.key, self.moto.secret, self.pouchdb.password
        return [*stores, postgres.PASSWORD, rabbitmq.PASSWORD, PRIVATE_WORDS]

    def _configure(self):
        broker_url = self.broker_url
        for wire in self.wires[1:]:
            broker_url = wire.in_front_of(broker_url)
        self.site.configure(
            # The heartbeat is short, so that the broker gives a frozen process up before it thaws.
            broker_url=f"{broker_url}?heartbeat={self._lost_after_seconds}",
            database_url=self.wires[0].in_front_of(self.database_url),
            lost_after_seconds=self._lost_after_seconds,
            log_level="debug",
            convert={"pdf_engine": "basic"},
            destinations={
                "azure": self.azurite.table(url=self.stores["azure"].url) | {"container": "documents"},
                "ibm": self.moto.table(url=self.stores["ibm"].url) | {"bucket": "documents"},
            },
            record=self.record,
        )

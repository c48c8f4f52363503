"""The request table, through every door: a request has one effect, wherever it comes from."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import docsaga
from tests.distributed.client import Client
from tests.documents import word_document
from tests.doors.doors import Amqp, CommandLine, Http, Python
from tests.http.served import Served, eventually
from tests.servers.broker_fixtures import rabbitmq  # noqa: F401
from tests.servers.process import fresh_name
from tests.site import files_under

SETTINGS = f"""
[destinations.out]
type = "folder"
path = "out"

[steps.index]
handler = "{Path(__file__).with_name("steps.py")}:run"
undo = "{Path(__file__).with_name("steps.py")}:undo"
after = "pictures"
concurrency = 6
"""
CONTENT = word_document()
DOORS = ("cli", "http", "amqp", "python")
REQUESTS = ("submit", "retry", "cancel", "delete", "reconvert")

# For each state, what each request leads to: the refusal, or the state and the revision that then stands.
TABLE = {
    "running": [("completed", 1), ("completed", 1), ("cancelled", None), ("deleted", None), ("completed", 2)],
    "waiting": [("waiting", None), ("waiting", None), ("cancelled", None), ("deleted", None), ("completed", 2)],
    "compensating": [("failed", None), ("failed", None), ("failed", None), ("deleted", None), ("completed", 1)],
    "completed": [("completed", 1), ("completed", 1), "completed", ("deleted", None), ("completed", 2)],
    "failed": [("completed", 1), ("completed", 1), ("failed", None), ("deleted", None), ("completed", 1)],
    "cancelled": [("completed", 1), ("completed", 1), ("cancelled", None), ("deleted", None), ("completed", 1)],
    "stuck": [("completed", 1), ("completed", 1), ("failed", None), ("deleted", None), ("completed", 1)],
    "deleted": [("completed", 1), "deleted", ("deleted", None), ("deleted", None), "deleted"],
}
SIGNALS = {
    "running": ("completed", 1),
    "waiting": ("completed", 1),
    "compensating": "not_waiting",
    "completed": "not_waiting",
    "deleted": "deleted",
}


@pytest.fixture(scope="module")
def systems(tmp_path_factory, request):
    """Gives a server and a door to it. Each is started when it is first wanted."""
    started = {}

    def system(kind):
        has_broker = kind == "amqp"
        if has_broker not in started:
            (folder := tmp_path_factory.mktemp("doors")).joinpath("index").mkdir()
            url = request.getfixturevalue("rabbitmq").new_vhost() if has_broker else ""
            server = stack.enter_context(Served(folder, SETTINGS, DOCSAGA_BROKER_URL=url))
            client = stack.enter_context(closing(Client(url))) if has_broker else None
            if client:
                eventually(lambda: (depth := client.depth("docsaga.submit")) and depth.consumer_count)
            started[has_broker] = server, client
        server, client = started[has_broker]
        if kind == "python":
            python = docsaga.Client(server.folder / "docsaga.toml", environment=server.environment)
            return server, Python(stack.enter_context(python))
        return server, Amqp(client) if has_broker else {"cli": CommandLine, "http": Http}[kind](server)

    with ExitStack() as stack:
        yield system


class Subject:
    def __init__(self, server):
        self.server, self.id = server, f"d{fresh_name()}"

    def order(self, *orders):
        for order in orders:
            (self.server.folder / f"{order}-{self.id}").touch()

    def withdraw(self, *orders):
        for order in orders:
            (self.server.folder / f"{order}-{self.id}").unlink(missing_ok=True)

    def wait_until_begun(self, action):
        eventually((self.server.folder / f"began-{action}-{self.id}").exists)

    def at_rest(self):
        return eventually(lambda: (status := self.server.status(self.id))["progress"] is None and status)

    def bring_to(self, state):
        http = Http(self.server)
        orders = {"running": ["hold-do"], "cancelled": ["hold-do"], "compensating": ["fail-do", "hold-undo"]}
        orders |= {"waiting": ["wait-do"], "failed": ["fail-do"], "stuck": ["fail-do", "fail-undo"]}
        self.order(*orders.get(state, ()))
        http.submit(self.id, CONTENT)
        self.wait_until_begun("undo" if state == "compensating" else "do")
        if state in ("cancelled", "deleted"):
            http.change({"cancelled": "cancel", "deleted": "delete"}[state], self.id)
        status = self.server.status(self.id) if state in ("running", "compensating") else self.at_rest()
        assert status["state"] == state
        self.withdraw("fail-do", "fail-undo", "wait-do")
        return self

    def outcome(self):
        """Also checks that the stores hold what the status says, and nothing else."""
        self.withdraw("hold-do", "hold-undo")
        status, folder = self.at_rest(), self.server.folder
        if status["state"] == "waiting":  # Its pictures are there, and are no output yet.
            return "waiting", None
        keys = {key for output in status["outputs"] for key in (output["markdown"], *output["pictures"])}
        assert {f"{self.id}/{key}" for key in files_under(folder / "out" / self.id)} == keys
        revision = next((output["revision"] for output in status["outputs"]), None)
        indexed = {None: [], 1: [self.id]}.get(revision, [f"{self.id}~{revision}"])
        assert [path.name for path in folder.glob(f"index/{self.id}*")] == indexed
        return status["state"], revision


@pytest.mark.parametrize("kind", DOORS)
def test_the_request_table(kind, systems):
    server, door = systems(kind)

    def result(state, request):
        subject = Subject(server).bring_to(state)
        refusal = door.submit(subject.id, CONTENT) if request == "submit" else door.change(request, subject.id)
        outcome = subject.outcome()
        return refusal or outcome

    # pika's connection takes one thread.
    with ThreadPoolExecutor(1 if kind == "amqp" else len(REQUESTS)) as threads:
        assert {state: list(threads.map(result, [state] * len(REQUESTS), REQUESTS)) for state in TABLE} == TABLE
        assert dict(zip(SIGNALS, threads.map(result, SIGNALS, ["signal"] * len(SIGNALS)), strict=True)) == SIGNALS


@pytest.mark.parametrize("kind", DOORS)
def test_what_else_a_request_does(kind, systems):
    server, door = systems(kind)
    subject = Subject(server).bring_to("completed")
    folder = server.folder / "out" / subject.id
    delivered = files_under(folder)
    assert door.submit(subject.id, word_document("Other words")) == "id_taken"

    for is_pruned in (False, True):
        if is_pruned:
            assert server.run("prune", "--older-than", "0", "--state", "completed").returncode == 0
            assert door.change("reconvert", subject.id) == "pruned"
        shutil.rmtree(folder)
        assert door.submit(subject.id, CONTENT) is None
        assert (subject.outcome(), files_under(folder)) == (("completed", 1), delivered)

    assert door.submit(subject.id, CONTENT, reconvert=True) is None
    assert subject.outcome() == ("completed", 2)
    assert door.change("delete", f"{subject.id}~2") is None
    assert subject.outcome() == ("deleted", None)

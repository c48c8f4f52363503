"""The reference saga: one conversion, 7 pictures to each of two clouds, one closing step. The steps do nothing.

All else is the product as users run it: the coordinator, the log, the bus and the worker runtime. Each step has the
default pool of its kind: a converter's, an uploader's, and that of a user's step.
"""

import multiprocessing
import os
import queue
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import Any

import msgspec

from docsaga.events.bus import names
from docsaga.events.bus.interface import Envelope, Message
from docsaga.events.plans import Code, Destination, Plan, Retry, Step
from docsaga.events.requests import Submit
from docsaga.events.values import Document, File
from docsaga.participants.participant import Result, Work
from docsaga.settings.loader import load_settings
from docsaga.wiring.logs import configure_logs
from docsaga.wiring.process import tune_gc
from docsaga.wiring.resources import Resources
from docsaga.wiring.service import Service
from docsaga.wiring.worker_registry import UPLOAD_CONCURRENCY, WorkerSpec, step_worker

CLOUDS = ("azure", "ibm")
IN_FLIGHT = 1000
"""As many as `docsaga run` keeps in flight."""
_RETRY = Retry(5, 1, 60)
PLAN = Plan(
    (
        Step("convert", "reference-convert", _RETRY, 900, repeatable=True),
        Step("pictures", "reference-upload", _RETRY, 900, each="convert.pictures", per_destination=True, undo=True),
        Step("close", "reference-close", _RETRY, 900, after=("pictures",)),
    ),
    tuple(Destination(cloud, cloud, f"{cloud}://reference/documents/") for cloud in CLOUDS),
)
_DIGEST = "0" * 64


class Idle:
    """A conversion names as many pictures as the document's size says."""

    def perform(self, work: Work) -> Result:
        command = work.command
        if command.step != "convert":
            return Result({})
        key = f"{command.saga_id}/{command.document.submission}/{_DIGEST}"
        pictures = [
            File(f"pictures/{number}.png", key, _DIGEST, 1000, "image/png")
            for number in range(command.document.original.size)
        ]
        return Result({"pictures": msgspec.to_builtins(pictures)})

    def check(self) -> None:
        pass

    def close(self) -> None:
        pass


def submission(pictures: int = 7) -> Submit:
    saga_id = f"reference-{uuid.uuid4().hex[:16]}"
    original = File("report.docx", f"{saga_id}/{saga_id[-16:]}/{_DIGEST}", _DIGEST, pictures, "application/pdf")
    document = Document("report.docx", "reference", saga_id[-16:], original)
    return Submit(saga_id=saga_id, request_id=saga_id, document=document, plan=PLAN)


class Rig:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.finished = 0
        self._outcomes: queue.SimpleQueue[Envelope] = queue.SimpleQueue()
        service.bus.listen(names.EVENTS, "#", self._outcomes.put)
        if not service.bus.flush(30):
            sys.exit(service.bus.trouble())

    def run(self, sagas: int, *, pictures: int = 7, in_flight: int = IN_FLIGHT) -> float:
        """Seconds from the first submission to the last outcome, both of them messages on the bus."""
        started = time.perf_counter()
        sent = 0
        for finished in range(sagas):
            if sent - finished <= in_flight // 2 and sent < sagas:
                requests = [submission(pictures) for _ in range(min(sagas - sent, in_flight - (sent - finished)))]
                self.service.bus.publish([Message(names.INBOX, msgspec.json.encode(each)) for each in requests])
                sent += len(requests)
            if (route := self._outcomes.get(timeout=300).message.route) != "document.completed":
                sys.exit(f"A saga ended as {route}.")
        self.finished += sagas
        return time.perf_counter() - started


def service_in(home: str) -> Service:
    variables = {name: os.environ.get(name, "") for name in ("DOCSAGA_DATABASE_URL", "DOCSAGA_BROKER_URL")}
    configure_logs("info")
    tune_gc()  # As every command does.
    return Service(Resources(load_settings(None, {**variables, "DOCSAGA_HOME": home, "DOCSAGA_CONFIG": os.devnull})))


def _start_workers(service: Service) -> None:
    pools = {f"reference-upload.{cloud}": UPLOAD_CONCURRENCY for cloud in CLOUDS}
    pools["reference-convert"] = service.worker_specs["convert"].concurrency
    pools["reference-close"] = step_worker(service.resources, Code("", "", 0)).concurrency
    for name, concurrency in pools.items():
        service.start_worker(name, WorkerSpec(Idle, concurrency))


def _serve_workers(home: str, parent: Any) -> None:
    with tempfile.TemporaryFile("w") as log, redirect_stderr(log):
        _start_workers(service := service_in(home))
        parent.poll(None)
        service.stop(5)


@contextmanager
def workers_apart(home: str) -> Iterator[None]:
    ours, theirs = multiprocessing.Pipe()
    workers = multiprocessing.get_context("spawn").Process(target=_serve_workers, args=(home, theirs))
    workers.start()
    try:
        yield
    finally:
        ours.close()
        workers.join()


@contextmanager
def rig(home: str | None = None) -> Iterator[Rig]:
    """With a broker the workers have a process of their own, as they would in use. Log lines go to a file."""
    with ExitStack() as stack:
        home = home or stack.enter_context(tempfile.TemporaryDirectory(prefix="docsaga-benchmark-"))
        stack.enter_context(redirect_stderr(stack.enter_context(tempfile.TemporaryFile("w"))))
        service = service_in(home)
        stack.callback(service.stop, 5)
        service.coordinate()
        if service.embedded:
            _start_workers(service)
        else:
            stack.enter_context(workers_apart(home))
        ready = Rig(service)
        ready.run(20)
        yield ready

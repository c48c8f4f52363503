"""`serve`, `coordinator` and `worker`: the commands that run until they are stopped."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from docsaga.cli.options import Config, opened, start_logging
from docsaga.errors import UsageError
from docsaga.participants.errors import WorkError
from docsaga.settings.schema import pool_sizes
from docsaga.wiring.resources import Resources

if TYPE_CHECKING:
    from docsaga.wiring.service import Service


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 8080,
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 lets other machines in.")] = "127.0.0.1",
    front_only: Annotated[
        bool, typer.Option("--front-only", help="Serve only HTTP, and leave the work to other processes.")
    ] = False,
    config: Config = None,
) -> None:
    """Serve the HTTP API and the web console, with a coordinator and all workers."""
    from docsaga.http.server import run_server

    with opened(config) as resources:
        start_logging(resources, service=True)
        run_server(resources, host, port, front_only=front_only)


def coordinator(config: Config = None) -> None:
    """Run a coordinator. Any number may share a log and a broker."""
    from docsaga.client.requests import Gateway
    from docsaga.maintenance.retention import Retention
    from docsaga.telemetry.instrument import instrument

    stopping = threading.Event()

    def start(service: "Service") -> None:
        service.resources.wait_for_log()
        # Other logs that share the working store must know of this one, which may have no other process with the log.
        with suppress(WorkError):
            _ = service.resources.settings.working and service.resources.marked_working
        instrument(service, coordinates=True)
        service.coordinate()
        Retention(Gateway(service.resources, resumes_all=True, interactive=False), stopping).start()

    with opened(config) as resources:
        try:
            _run_until_stopped(resources, start)
        finally:
            stopping.set()


def worker(
    worker_names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...",
            help="intake, convert, record, upload[.DEST], notify[.NAME], a step, a pipeline, or all.",
        ),
    ],
    concurrency: Annotated[
        str | None, typer.Option(metavar="N|MIN:MAX", help="Commands in parallel. A range grows with the backlog.")
    ] = None,
    config: Config = None,
) -> None:
    """Run workers. They need the broker and the stores, and never the log."""
    from docsaga.telemetry.instrument import instrument
    from docsaga.wiring import worker_registry

    sizes = _sizes(concurrency) if concurrency else {}
    with opened(config) as resources:
        worker_specs = worker_registry.worker_specs(resources)
        chosen = []
        for given in worker_names:
            found = [name for name in worker_specs if given in ("all", name, name.partition(".")[0])]
            if not found:
                raise UsageError(f"There is no worker {given!r}. The settings define {', '.join(worker_specs)}.")
            chosen += found

        def start(service: "Service") -> None:
            instrument(service, coordinates=False)
            for name in chosen:
                service.start_worker(
                    name, worker_specs[name]._replace(concurrency=worker_specs[name].concurrency._replace(**sizes))
                )
            if "intake" in chosen:
                service.listen_for_submissions()

        _run_until_stopped(resources, start)


def _sizes(concurrency: str) -> dict[str, int]:
    try:
        least, most = pool_sizes(concurrency)
    except ValueError as error:
        raise UsageError(f"--{error}.") from None
    return {"least": least, "most": most}


def _run_until_stopped(resources: Resources, start: Callable[["Service"], None]) -> None:
    from docsaga.events.logger import log
    from docsaga.wiring.service import Service

    resources.require_broker()
    start_logging(resources, service=True)
    service = Service(resources)
    try:
        start(service)
        log.info("started", workers=list(service.workers))
        while service.failure is None:
            time.sleep(0.5)
        raise service.failure
    except KeyboardInterrupt:
        log.info("stopping")
    finally:
        service.stop(resources.settings.drain_seconds)

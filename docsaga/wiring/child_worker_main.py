"""The main program of a `ChildWorker`. It imports only what its one participant needs, and never the log."""

import logging
import sys
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import NamedTuple

from docsaga.participants.participant import AtHome, Participant
from docsaga.participants.runtime.child import die_with_parent
from docsaga.participants.runtime.pool import Concurrency
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.working import WorkingStore
from docsaga.settings import destinations
from docsaga.settings.destinations import Site
from docsaga.settings.schema import Settings
from docsaga.wiring.logs import import_structlog_without_rich


class Assignment(NamedTuple):
    name: str
    """`convert`, `intake`, or that of the uploads to `site`."""
    settings: Settings
    site: Site | None
    concurrency: Concurrency
    instance_prefix: str
    log_level: int
    is_working_prepared: bool


class _ToParent(logging.Handler):
    def __init__(self, call: Callable[..., None]) -> None:
        super().__init__()
        self._call = call

    def emit(self, record: logging.LogRecord) -> None:
        self._call("log", record.levelno, vars(record)["fields"])


def _participant(assignment: Assignment) -> Participant:
    """As `worker_registry` makes it, which would import the log."""
    name, settings, site = assignment.name, assignment.settings, assignment.site
    working = WorkingStore(open_store(settings.working_store, setting="working"))
    working.is_prepared = assignment.is_working_prepared
    participant: Participant
    if site:
        from docsaga.participants.upload.participant import UploadParticipant

        find = partial(destinations.at_location, settings, any_folder=True)
        participant = UploadParticipant(site.open(), working, lambda place: (other := find(place)) and other.open())
    elif name == "convert":
        from docsaga.participants.convert.participant import ConvertParticipant

        participant = ConvertParticipant(settings.convert, working, settings.working_store, settings.base)
    else:
        assert name == "intake"
        from docsaga.participants.intake.participant import IntakeParticipant

        participant = IntakeParticipant(working)
    return participant if settings.working else AtHome(participant, working.store.location)


def main(connection: Connection, lifeline: int) -> None:
    die_with_parent(lifeline)
    import_structlog_without_rich()
    from docsaga.events.bus.relay import RelayedBus
    from docsaga.events.logger import standard_logger
    from docsaga.participants.runtime.worker import Worker

    assignment: Assignment = connection.recv()
    bus, stops = RelayedBus(connection), SimpleQueue[float]()
    standard_logger.handlers = [_ToParent(bus.call)]
    standard_logger.setLevel(assignment.log_level)
    worker = Worker(assignment.name, _participant(assignment), bus, assignment.concurrency, assignment.instance_prefix)

    def serve() -> None:
        try:
            bus.serve()
        finally:
            stops.put(0)

    bus.handlers |= {"stop_taking": worker.stop_taking, "stop": stops.put}
    worker.start()
    threading.Thread(target=serve, daemon=True).start()
    worker.stop(stops.get())


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), int(sys.argv[2]))

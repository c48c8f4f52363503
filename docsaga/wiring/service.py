"""A coordinator and workers, running on threads of this process or, for a large job, in its children."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from docsaga.coordinator.documents import views
from docsaga.coordinator.runtime import Coordinator
from docsaga.errors import UsageError
from docsaga.events.bus import names
from docsaga.events.bus.interface import Bus, Envelope
from docsaga.events.bus.memory import MemoryBus
from docsaga.events.commands import decode_commands
from docsaga.events.logger import log, standard_logger
from docsaga.participants.errors import UnhealthyError
from docsaga.participants.participant import AtHome
from docsaga.participants.runtime.sizing import processes_that_fit
from docsaga.participants.runtime.worker import Worker
from docsaga.reports.activity import EMBEDDED_SITE
from docsaga.settings import destinations
from docsaga.settings.handler_checks import require_handlers
from docsaga.wiring import worker_registry
from docsaga.wiring.home_lock import HomeLock
from docsaga.wiring.resources import OTHER_SYSTEM, Resources
from docsaga.wiring.worker_registry import WorkerSpec

if TYPE_CHECKING:
    from docsaga.participants.intake.listener import Listener
    from docsaga.wiring.child_worker import ChildWorker

_CHILD_BYTES = 2**28
"""Ample for a worker's process."""


class Service:
    def __init__(self, resources: Resources) -> None:
        require_handlers(resources.settings, resources.catalog.pipelines.values())
        for pipeline in resources.catalog.pipelines:
            resources.catalog.schema(pipeline)
        self.resources = resources
        self.embedded = resources.settings.broker_url is None
        self.bus: Bus = MemoryBus(self._serve_on_demand) if self.embedded else resources.open_broker()
        self.worker_specs = worker_registry.worker_specs(resources)
        self.workers: dict[str, Worker] = {}
        self.has_large_job = False
        """Embedded, the conversions, uploads and intake that start from then on get processes of their own."""
        self._child_workers: dict[str, ChildWorker] = {}
        self._has_lost_child = False
        self.on_worker_start: list[Callable[[Worker], None]] = []
        self.failure: BaseException | None = None
        """What stopped the coordinator's thread."""
        self._coordinator: Coordinator | None = None
        self._coordinating: threading.Thread | None = None
        self._listener: Listener | None = None
        self._starting_workers = threading.RLock()
        self._stopping = False
        self._home_lock: HomeLock | None = None

    @property
    def coordinator(self) -> Coordinator:
        """It takes requests at once, and replies and timers only after `coordinate`."""
        if self._coordinator is None:
            lost_after_seconds = self.resources.settings.lost_after_seconds
            self._coordinator = Coordinator(self.resources.database, self.bus, lost_after_seconds=lost_after_seconds)
        return self._coordinator

    def coordinate(self) -> None:
        if not self.embedded and self.resources.settings.log_path:
            self._require_own_broker()
        self.coordinator.subscribe()
        self._coordinating = threading.Thread(target=self._run_coordinator, name="coordinator", daemon=True)
        self._coordinating.start()

    def _require_own_broker(self) -> None:
        """Coordinators with different logs on one broker would drop each other's replies and requests.

        A SQLite log is on this machine, so whoever shares it also shares the home's lock.
        """
        self._home_lock = HomeLock(self.resources.home)
        if self._home_lock.take_alone() and (inbox := self.bus.depth(names.INBOX)) and inbox.consumers:
            raise UsageError(OTHER_SYSTEM)
        self._home_lock.share()

    def start_worker(self, name: str, spec: WorkerSpec | None = None) -> Worker | None:
        """Gives the worker, unless it is in a child or the service is stopping."""
        with self._starting_workers:
            if name in self.workers or name in self._child_workers or self._stopping:
                return self.workers.get(name)
            spec = spec or self.worker_specs[name]
            if self._start_in_child(name, spec):
                return None
            participant = spec.participant()
            if self.resources.settings.working is None:
                participant = AtHome(participant, self.resources.working.store.location)
            worker = Worker(name, participant, self.bus, spec.concurrency, EMBEDDED_SITE if self.embedded else "")
            self.workers[name] = worker
            for hook in self.on_worker_start:
                hook(worker)
            worker.start()
            return worker

    def _start_in_child(self, name: str, spec: WorkerSpec) -> bool:
        """Not if telemetry watches the workers, as in `serve`, or if no core or memory is left for one."""
        is_worth_it = self.has_large_job and not (self._has_lost_child or self.on_worker_start)
        is_worth_it = is_worth_it and processes_that_fit(_CHILD_BYTES) > 1
        if not (is_worth_it and isinstance(self.bus, MemoryBus) and (spec.site or name in ("convert", "intake"))):
            return False
        from docsaga.wiring.child_worker import ChildWorker
        from docsaga.wiring.child_worker_main import Assignment

        def take_over(fate: str) -> None:
            log.warning(f"A worker's process has ended ({fate}), and this one does its work.", worker=name)
            with self._starting_workers:
                self._has_lost_child = True
                del self._child_workers[name]
                self.start_worker(name, spec)

        settings, level = self.resources.settings, standard_logger.getEffectiveLevel()
        is_prepared = self.resources.working.is_prepared
        assignment = Assignment(name, settings, spec.site, spec.concurrency, EMBEDDED_SITE, level, is_prepared)
        with suppress(UnhealthyError):  # Then it works in this process.
            self._child_workers[name] = ChildWorker(self.bus, assignment, take_over)
        return name in self._child_workers

    def start_upload_worker(self, location: str, worker: str) -> None:
        """For a folder that was named on a command line, or a destination that has been renamed."""
        if site := destinations.at_location(self.resources.settings, location, any_folder=True):
            self.start_worker(
                worker, self.worker_specs.get(worker) or worker_registry.upload_worker(self.resources, site)
            )

    def listen_for_submissions(self) -> None:
        self._listener = worker_registry.submit_listener(self.resources, self.bus)
        self._listener.start()

    def stop(self, drain_seconds: float) -> None:
        with self._starting_workers:
            self._stopping = True
        members: list[Worker | ChildWorker | Listener] = [*self.workers.values(), *self._child_workers.values()]
        members += filter(None, [self._listener])
        for member in members:
            member.stop_taking()
        # An executor refuses work once the main thread has ended, and a program may close its client later.
        threads = [threading.Thread(target=member.stop, args=(drain_seconds,)) for member in members]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if self._coordinator:
            self._coordinator.stop()
            if self._coordinating:
                self._coordinating.join()
            if self.failure is None:
                self._coordinator.drain(5)
        self.bus.close()
        if self._home_lock:
            self._home_lock.close()

    def _run_coordinator(self) -> None:
        try:
            self.coordinator.run()
        except BaseException as error:
            self.failure = error

    def _serve_on_demand(self, envelope: Envelope) -> None:
        """Embedded, a worker starts with its first command, so a command that converts nothing loads no converter."""
        name = names.worker_of(envelope.queue)
        if name is None or name in self.workers or name in self._child_workers:
            return
        command = decode_commands(envelope.message.body)[0]
        if name in self.worker_specs:
            self.start_worker(name)
        elif command.target:
            self.start_upload_worker(command.target.location, name)
        elif code := views.step_code(self.resources.load(command.saga_id), command.id):
            # The step has left the settings since this saga began.
            self.start_worker(name, worker_registry.step_worker(self.resources, code))

"""Commits requests. Without a broker it also starts the work in this process, unless another process is doing it."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from msgspec.structs import replace

from docsaga.coordinator.batch import Batch
from docsaga.coordinator.committer import Committed, Committer
from docsaga.coordinator.documents.state import DocumentState
from docsaga.errors import UsageError
from docsaga.events.plans import Destination
from docsaga.events.replies import UNNAMED_CONSUMERS
from docsaga.events.requests import Request, Submit
from docsaga.events.values import FORGOTTEN, Problem
from docsaga.reports.activity import EMBEDDED_SITE, Activity
from docsaga.settings.catalog import LARGE_JOB
from docsaga.settings.destinations import is_unconfigured_folder
from docsaga.wiring.home_lock import HomeLock
from docsaga.wiring.process import system_user
from docsaga.wiring.removed_webhooks import unsubscriptions
from docsaga.wiring.resources import Resources

if TYPE_CHECKING:
    from docsaga.wiring.service import Service


class Dispatcher:
    def __init__(self, resources: Resources, *, resumes_all: bool) -> None:
        """Without `resumes_all`, sagas that an earlier process left unfinished are touched only if asked about."""
        self.resources = resources
        self.service: Service | None = None
        self.changed = threading.Event()
        """Set when this process has finished a saga."""
        self.on_serve: list[Callable[[Service], None]] = []
        """Called when this process begins to do the work, before anything is resumed."""
        self._starting = threading.RLock()
        self._resumes_all = resumes_all
        self._own: set[str] = set()
        self._committer = Committer(resources.database, time.time, Random())
        self._folders: Service | None = None
        self._lock: HomeLock | None = None
        self._once_healthy: set[str] = set()
        self._is_closed = False

    def close(self, drain_seconds: float) -> None:
        with self._starting:
            self._is_closed = True
        self._stop(drain_seconds)

    def _stop(self, drain_seconds: float) -> None:
        for service in filter(None, (self.service, self._folders)):
            service.stop(drain_seconds)
        self.service = self._folders = None
        if self._lock:
            self._lock.close()
            self._lock = None

    def send(
        self, requests: Sequence[Request], loaded: Iterable[DocumentState | Problem] = ()
    ) -> dict[tuple[str, str], Problem]:
        """From any thread. Returns the refusals, by saga id and request id. Every other request is then in the log.

        The states in `loaded` are given up: the commit changes them, in place of reading them again.
        """
        now = time.time()
        requests = [
            replace(each, actor=each.actor or system_user(), asked_at=each.asked_at or now) for each in requests
        ]
        states = {each.id: each for each in loaded if isinstance(each, DocumentState)}
        refusals = self._commit(requests, states).reaction.refusals
        for request in (each for each in requests if isinstance(each, Submit) and each.document.submission):
            # A forgotten document has no saga to erase the copy, and this process may have no worker to do it.
            if (refusal := refusals.get((request.saga_id, request.request_id))) and refusal.code == FORGOTTEN:
                self.resources.working.erase(request.saga_id, request.document.submission)
        return refusals

    def _commit(self, requests: Sequence[Request], loaded: dict[str, DocumentState]) -> Committed:
        self.serve_if_free()
        fresh = self._make_own(request.saga_id for request in requests)
        if self.service is None:
            return self.resources.with_retry(lambda: self._leave_for_others(Batch.of(requests, loaded)))
        coordinator = self.service.coordinator
        return self.resources.with_retry(lambda: coordinator.submit(requests, resume=fresh, loaded=loaded))

    def expect(self, documents: int) -> None:
        """Says how many are about to be sent. For a large job, it starts the service now if the home is free."""
        if documents >= LARGE_JOB:
            self.serve_if_free()
            if self.service:
                self.service.has_large_job = True

    def adopt(self, saga_ids: Sequence[str]) -> None:
        """Resumes these sagas too, though there is no request for them."""
        self.serve_if_free()
        fresh = self._make_own(saga_ids)
        if self.service:
            self.service.coordinator.resume(fresh)

    def _make_own(self, saga_ids: Iterable[str]) -> set[str]:
        """Gives those that have yet to be resumed."""
        fresh = set() if self._resumes_all else set(saga_ids) - self._own
        self._own |= fresh
        return fresh

    def serve_if_free(self) -> None:
        """Called again while waiting, so that this process takes over from one that ends."""
        if self.service and self.service.failure:
            raise self.service.failure
        with self._starting:
            if self._may_start and self.resources.settings.broker_url is None and self._take_home():
                self._start()

    @property
    def _may_start(self) -> bool:
        return self.service is None and not self._is_closed

    def _start(self) -> None:
        try:
            self.serve(self._new_service())
        except BaseException:
            # A program may go on after the error, and must not hold a home that it does not serve.
            self._stop(0)
            raise

    def _new_service(self) -> "Service":
        from docsaga.wiring.service import Service

        return Service(self.resources)

    def start_workers(self, destinations: Iterable[Destination], checked: Iterable[str]) -> None:
        """For a command that sees its documents through. The workers in `checked` must be healthy."""
        if self.resources.settings.broker_url:
            self.join_broker(destinations)
        elif self.service and self.service.has_large_job:
            # Their processes then start while the first documents are converted, and not afterwards.
            self._start_upload_workers(self.service, destinations)
        self._require_healthy(checked)

    def _require_healthy(self, worker_names: Iterable[str]) -> None:
        """Start these workers now, so that a handler that cannot be loaded is known before anything is submitted.

        One that has been healthy is not asked again: documents wait for a service that goes down later.
        """
        self.serve_if_free()
        if service := self.service:
            for worker in [service.start_worker(name) for name in worker_names if name not in self._once_healthy]:
                if worker and worker.checked.wait() and worker.health_problem:
                    raise UsageError(f"{worker.health_problem} Nothing was submitted.")
                self._once_healthy.update([worker.name] if worker else [])

    def join_broker(self, destinations: Iterable[Destination]) -> None:
        """Work beside whoever else uses the broker, so that the command ends even if nobody does."""
        with self._starting:
            if self._may_start:
                self._start()
        if (service := self.service) is None:
            return
        for name in service.worker_specs:
            service.start_worker(name)
        self._start_upload_workers(service, destinations)

    @staticmethod
    def _start_upload_workers(service: "Service", destinations: Iterable[Destination]) -> None:
        for destination in destinations:
            service.start_upload_worker(destination.location, f"upload.{destination.slug}")

    def serve_folders(self, places: Iterable[Destination]) -> None:
        """With a broker, no long-running worker serves a folder that `run --to` named, so this process does."""
        for place in places if self.resources.settings.broker_url else ():
            # A folder that is not here is on another machine, and its objects would not be found.
            if is_unconfigured_folder(place) and Path(place.name).is_dir():
                with self._starting:
                    self._folders = self._folders or self._new_service()
                self._folders.start_upload_worker(place.location, f"upload.{place.slug}")

    @property
    def is_working(self) -> bool:
        return bool(self.service or self._folders)

    def serve(self, service: "Service") -> None:
        """With a broker, any number of processes may. Without one, only after `take_home`."""
        self.service = service
        coordinator = service.coordinator
        coordinator.observers.append(self._note_commit)
        if service.embedded:
            coordinator.only = None if self._resumes_all else self._own
            self.resources.with_retry(coordinator.forget_earlier_processes)
        for hook in self.on_serve:
            hook(service)
        if service.embedded and self._resumes_all and (ended := unsubscriptions(self.resources, 0)):
            self.resources.with_retry(lambda: coordinator.submit(ended))
        if service.embedded:
            busy = [row.id for row in self.resources.with_retry(self.resources.reader.busy)]
            busy = [each for each in busy if self._resumes_all or each in self._own]
            service.has_large_job = len(busy) >= LARGE_JOB
            coordinator.resume(busy)
        service.coordinate()

    def _take_home(self) -> bool:
        # Workers on a broker mean a distributed system, whose broker_url this command was not given.
        workers = self.resources.with_retry(lambda: Activity(self.resources.reader)).workers.values()
        if any(
            not each.instance.startswith((EMBEDDED_SITE, UNNAMED_CONSUMERS))
            for instances in workers
            for each in instances
        ):
            return False
        self._lock = self._lock or HomeLock(self.resources.home)
        return self._lock.take_alone()

    def _leave_for_others(self, batch: Batch) -> Committed:
        return self._committer.commit(batch, claim_seconds=0)

    def _note_commit(self, committed: Committed) -> None:
        if committed.forgotten or not all(row.busy for row in committed.rows):
            self.changed.set()

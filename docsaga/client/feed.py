"""Submits many documents, a bounded number at a time, and follows each to its end."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec.structs import replace

from docsaga.client.following import Follower
from docsaga.client.gateway import Gateway
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.state import DocumentState
from docsaga.errors import CheckFailedError
from docsaga.events.log.reading import Status
from docsaga.events.plans import Plan
from docsaga.events.requests import Repair, Request
from docsaga.events.summary import Summary
from docsaga.events.values import Problem
from docsaga.participants.errors import PermanentError, WorkError
from docsaga.sources.candidates import Candidate

_C = TypeVar("_C", bound=Candidate)
_R = TypeVar("_R")

_MAX_IN_FLIGHT = 1000
_SUBMITTED_TOGETHER = 25


class Feed(ABC, Generic[_C, _R]):
    plan: Plan

    def __init__(self, gateway: Gateway) -> None:
        self.waiting: deque[_C] = deque()
        self._gateway, self._resources = gateway, gateway.resources
        self._following: dict[str, _C] = {}

    @abstractmethod
    def _requests(self, candidate: _C, status: Status | None) -> list[Request] | None:
        """With none, the document is followed as it is. With None, it is dropped."""

    @abstractmethod
    def _conclude(self, candidate: _C, summary: Summary) -> Iterator[_R]:
        """For a document that has ended, or waits for a signal. It may put the candidate back among the waiting."""

    @abstractmethod
    def _refuse(self, candidate: _C, summary: Summary) -> _R:
        """For one that could not be submitted."""

    def run_to_end(self, follower: Follower, *, wait: bool) -> Iterator[_R | None]:
        """Gives None after each poll. Without `wait`, it leaves to another process whatever that is doing."""
        while self.waiting or follower.pending:
            free = _MAX_IN_FLIGHT - len(follower.pending)
            # A poll costs as much as the sagas in flight, so as many are submitted between two polls.
            for _ in range(min(free, len(self.waiting), max(1, len(follower.pending))) // _SUBMITTED_TOGETHER + 1):
                chunk = [self.waiting.popleft() for _ in range(min(_SUBMITTED_TOGETHER, len(self.waiting), free))]
                yield from self._submit(chunk)
            if not wait and self._gateway.dispatcher.service is None:
                continue
            follower.add(self._following.keys() - follower.pending)
            if follower.pending and (free <= 0 or not self.waiting):
                follower.wait()
            for status in follower.collect():
                if candidate := self._following.pop(status.row.id, None):
                    yield from self._conclude(candidate, status.summary)
            yield None

    def submit_all(self) -> Iterator[_R]:
        """Gives those that need no work or are refused, and follows none of the others."""
        while self.waiting:
            yield from self._submit([self.waiting.popleft()])

    def unfinished(self) -> list[Summary]:
        return [status.summary for status in self._resources.reader.statuses(self._following).values()]

    def abandon(self) -> None:
        """What has been submitted goes on without being followed."""
        self.waiting.clear()
        self._following.clear()

    def _load(self, saga_id: str) -> DocumentState:
        state = self._gateway.dispatcher.with_retry(lambda: self._resources.load_all([saga_id]))[saga_id]
        if isinstance(state, Problem):
            raise PermanentError(state.code, state.message)
        return state

    def _repair_of(self, state: DocumentState) -> list[Request]:
        """Puts back a document's last good output in the plan's destinations, if its working copy is still there."""
        if state.is_unfinished or not (state.committed and state.committed.document.submission in state.held):
            return []
        wanted = {each.location for each in self.plan.destinations}
        committed = (each for each in views.deliveries(state) if each.is_committed)
        last_files = ((each.destination.location, one.key) for each in committed for one in each.files[-1:])
        missing = tuple((location, key) for location, key in last_files if location in wanted)
        request_id = self._gateway.sender().request_id
        return [Repair(saga_id=state.id, request_id=request_id, missing=missing)] if missing else []

    def _submit(self, chunk: list[_C]) -> Iterator[_R]:
        dispatcher = self._gateway.dispatcher
        statuses = dispatcher.with_retry(lambda: self._resources.reader.statuses([each.id for each in chunk]))
        requests: list[Request] = []
        for candidate in (each for each in chunk if each.id not in self._following):
            candidate.rounds += 1
            status = statuses.get(candidate.id)
            try:
                needed = self._requests(candidate, status)
            except WorkError as error:
                if error.kind == "transient":
                    raise CheckFailedError(f"{error.message} Run the same command to continue.") from None
                yield self._refuse(candidate, candidate.failed(error.code, error.message))
                continue
            if needed == [] and status and status.row.is_idle(time.time()):
                yield from self._conclude(candidate, status.summary)
            elif needed is not None:
                requests += needed
                self._following[candidate.id] = candidate
        for (saga_id, _), problem in (dispatcher.send(requests) if requests else {}).items():
            if refused := self._following.pop(saga_id, None):
                yield self._refuse(refused, replace(refused.failed(problem.code, problem.message), state="refused"))

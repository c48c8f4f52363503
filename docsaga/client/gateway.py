"""Submits files, changes documents and reads them. Every interface that has the log goes through here."""

import uuid
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import IO, Self

from msgspec.structs import replace

from docsaga.client import places
from docsaga.client.dispatcher import Dispatcher
from docsaga.client.following import Answer
from docsaga.client.histories import Histories, History
from docsaga.client.ids import unknown
from docsaga.client.outputs import Outputs
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.requests import judge
from docsaga.coordinator.documents.revisions import fingerprint, is_outdated
from docsaga.coordinator.documents.state import DocumentState
from docsaga.errors import RequestError
from docsaga.events.log.reading import Selection, Status, chunks
from docsaga.events.log.rows import SagaRow
from docsaga.events.requests import Reconvert, Repair, Request, RetryRun, RewriteRecord
from docsaga.events.submissions import Change, Options
from docsaga.events.values import Problem, document_of, revision_of
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.naming import digest, is_id
from docsaga.participants.intake.staging import Sender, Stager
from docsaga.participants.stores.interface import Store
from docsaga.settings.catalog import BULK_FROM
from docsaga.wiring.resources import Resources

_LOADED_TOGETHER = 200
_NO_DOCUMENT = ("unknown", "unreadable_log")


class Gateway:
    def __init__(self, resources: Resources, *, resumes_all: bool, interactive: bool) -> None:
        """`interactive` is for a command that a person gave. Unlike a service, it may set a removed folder up again."""
        self.resources, self.reader = resources, resources.reader
        self.dispatcher = Dispatcher(resources, resumes_all=resumes_all)
        self.outputs = Outputs(resources)
        self.interactive = interactive
        self.checked_stores: dict[str, Store] = {}
        """By location, the destinations that have passed their health check."""
        self._histories = Histories(resources.reader)
        places.follow_moved_destinations(resources)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dispatcher.close(0)

    @cached_property
    def stager(self) -> Stager:
        return Stager(self.resources.marked_working, self.resources.catalog)

    def sender(self, idempotency_key: str | None = None, traceparent: str | None = None) -> Sender:
        """A request that is repeated with the same key takes effect once."""
        request_id = f"http-{digest(idempotency_key)}" if idempotency_key else uuid.uuid4().hex[:16]
        return Sender(request_id, traceparent=traceparent)

    def submit(self, source: IO[bytes], name: str, options: Options, sender: Sender) -> str:
        """Returns the document's id, once the request is in the log."""
        request = self.stager.submission(source, name, options, sender)
        status = self.reader.statuses([request.saga_id]).get(request.saga_id)
        try:
            request = replace(request, repair=not (status and self.outputs.are_whole(status.summary, request.plan)))
        except WorkError:
            request = replace(request, repair=True)
        for problem in self.dispatcher.send([request]).values():
            raise RequestError(problem.code, problem.message)
        return request.saga_id

    def change(self, changes: Sequence[Change], idempotency_key: str | None = None) -> Iterator[Answer]:
        """Retries, reconverts, cancels or deletes."""
        stager, is_bulk = Stager(self.resources.working, self.resources.catalog), len(changes) >= BULK_FROM
        requests = [stager.change(each, self.sender(idempotency_key), bulk=is_bulk) for each in changes]
        return self.request(requests, repeatable=bool(idempotency_key))

    def request(self, requests: Sequence[Request], *, repeatable: bool = False) -> Iterator[Answer]:
        """Each request is judged first, and one that would change nothing is not sent.

        One that is `repeatable` is sent all the same, so that its repeat cannot act on a later state.
        """
        for chunk in chunks(requests, _LOADED_TOGETHER):
            states = self.dispatcher.with_retry(partial(self.resources.load_all, {each.saga_id for each in chunk}))
            answers = [self._ask(states[request.saga_id], request) for request in chunk]
            needed = [
                request
                for request, answer in zip(chunk, answers, strict=True)
                if answer.changed or (repeatable and not (answer.refusal and answer.refusal.code in _NO_DOCUMENT))
            ]
            refusals = self.dispatcher.send(needed) if needed else {}
            sent = {request.saga_id for request in needed}
            for request, answer in zip(chunk, answers, strict=True):
                refusal = refusals.get((request.saga_id, request.request_id))
                yield answer._replace(refusal=refusal) if request.saga_id in sent else answer

    def _ask(self, state: DocumentState | Problem, request: Request) -> Answer:
        if isinstance(state, Problem):
            return Answer(request.saga_id, state)
        verdict = judge(state, request, 0)
        if isinstance(verdict, Problem):
            return Answer(request.saga_id, verdict)
        if self.interactive:
            # A delete that went on in a new, empty folder would call erased what is still in the old one.
            if isinstance(request, RetryRun | Reconvert | Repair) and not state.deleting:
                places.set_up_if_removed(self.resources, {each.location for each in views.destinations(state)})
            self.dispatcher.serve_folders(views.destinations(state))
        return Answer(request.saga_id, None, bool(verdict) or isinstance(request, RewriteRecord))

    def outdated(self, selection: Selection) -> list[str]:
        """The documents whose converter, conversion settings or steps are not today's."""
        plans = self.resources.catalog.todays_plans(bulk=False)
        found = []
        for chunk in chunks(
            self.reader.maybe_outdated(selection, {fingerprint(each.steps) for each in plans.values()})
        ):
            for state in self.resources.load_all(chunk).values():
                if not isinstance(state, Problem) and state.document and (plan := plans.get(state.document.pipeline)):
                    found += [state.id] if is_outdated(state, plan) else []
        return found

    def delivered(self, saga_ids: Sequence[str]) -> set[str]:
        """Those of which a completed run's output is in place."""
        states = (state for chunk in chunks(saga_ids) for state in self.resources.load_all(chunk).values())
        return {state.id for state in states if not isinstance(state, Problem) and state.committed}

    def find(self, given_id: str) -> SagaRow | None:
        saga_id = document_of(given_id)
        row = self.reader.rows([saga_id]).get(saga_id) if is_id(saga_id) else None
        return row if row and row.state else None

    def row(self, given_id: str) -> SagaRow:
        if row := self.find(given_id):
            return row
        raise unknown(given_id)

    def status(self, given_id: str) -> Status:
        saga_id = document_of(given_id)
        if status := is_id(saga_id) and self.reader.statuses([saga_id]).get(saga_id):
            return status
        raise unknown(given_id)

    def history(self, given_id: str) -> History:
        return self._histories.of(self.row(given_id))

    def revision(self, given_id: str) -> History:
        """For reading content. With `~N` after the id, that is revision N's."""
        return self.history(given_id).of_revision(revision_of(given_id))

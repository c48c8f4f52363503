"""Requests: submissions, changes and signals. What each does is decided in the core, which is only asked here."""

import copy
import os
import uuid
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import IO, Self

from msgspec import json
from msgspec.structs import replace

from docsaga.client import places
from docsaga.client.outcomes import Answer
from docsaga.client.queries import Queries
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.requests import judge, reconversion_plan
from docsaga.coordinator.documents.state import DocumentState
from docsaga.errors import RequestError
from docsaga.events.history import OriginalRequested
from docsaga.events.log.mirrors import read_sources
from docsaga.events.log.reading import Reach, chunks
from docsaga.events.plans import Plan
from docsaga.events.requests import Delete, Reconvert, Repair, Request, RetryRun, RewriteRecord, Submit
from docsaga.events.submissions import Change, Options, SignalDocument
from docsaga.events.values import Access, Document, File, Mirrored, Problem
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.naming import digest
from docsaga.participants.intake.signals import unstored_signal
from docsaga.participants.intake.staging import Sender, Stager
from docsaga.participants.stores.interface import Store
from docsaga.settings.catalog import BULK_FROM
from docsaga.settings.schema import SERVER_TOKEN
from docsaga.sources import candidates, keys, opening
from docsaga.wiring.disk_space import require_disk_space
from docsaga.wiring.dispatcher import Dispatcher
from docsaga.wiring.resources import Resources

_LOADED_TOGETHER = 200
_MAX_UNCHECKED_BYTES = 2**20
"""Stored between two looks at the disks. A disk that fills up meanwhile refuses the write itself."""
_BYTES_A_DOCUMENT = 2**15
"""For its folders and its events."""
_NEVER_SENT = ("unknown", "unreadable_log")


def draft(
    saga_id: str,
    name: str,
    pipeline: str,
    plan: Plan,
    sha256: str = "",
    mirrored: Mirrored | None = None,
    access: Access | None = None,
) -> Submit:
    """A submission whose file has not been stored yet, so that the core can be asked what it would do."""
    original = File(name, "", sha256, 0, "application/octet-stream")
    document = Document(name, pipeline, "unstaged", original, mirrored=mirrored, access=access)
    return Submit(saga_id=saga_id, request_id="", document=document, plan=plan, repair=False)


class Gateway:
    def __init__(self, resources: Resources, *, resumes_all: bool, interactive: bool) -> None:
        """`interactive` is for a command that a person gave. Unlike a service, it may set a removed folder up again."""
        self.resources, self.reader, self.queries = resources, resources.reader, Queries(resources)
        self.dispatcher = Dispatcher(resources, resumes_all=resumes_all)
        self.interactive = interactive
        self.token_name: str | None = None
        """The actor of its requests. Without one, that is the system user."""
        self.checked_stores: dict[str, Store] = {}
        """By location, the destinations that have passed their health check."""
        self._unchecked_bytes = _MAX_UNCHECKED_BYTES
        places.follow_moved_destinations(resources)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.dispatcher.close(0)

    def for_token(self, name: str, reach: Reach | None) -> Self:
        """A view whose requests name the token, and whose queries find only the documents within its reach."""
        view = copy.copy(self)
        view.token_name, view.queries = name, self.queries.within(reach)
        view.reader = view.queries.reader
        return view

    @cached_property
    def stager(self) -> Stager:
        return Stager(self.resources.marked_working, self.resources.catalog)

    def sender(self, idempotency_key: str | None = None, traceparent: str | None = None) -> Sender:
        """A request that is repeated with the same key takes effect once. Each named token has keys of its own."""
        scope = () if self.token_name in (None, SERVER_TOKEN) else (self.token_name,)
        request_id = f"http-{digest(*scope, idempotency_key)}" if idempotency_key else uuid.uuid4().hex[:16]
        return Sender(request_id, traceparent=traceparent, actor=self.token_name)

    def stage(self, request: Submit, content: IO[bytes] | None, version: int) -> Submit:
        """Stores the file of a draft, which can then be sent. `version` is the document's. A rejection has no file."""
        document = request.document
        # The same after a crash, so the copy that was stored and never accepted is the one that is used.
        asked = request.plan, request.repair, request.reconvert, request.rejection, document.access
        request_id = f"file-{digest(version, json.encode(asked))}"
        if content is None:
            webhooks = self.resources.catalog.webhooks
            return replace(
                request, request_id=request_id, webhooks=webhooks, actor=self.token_name, seen_version=version
            )
        size = content.seek(0, os.SEEK_END)
        self._unchecked_bytes += size + _BYTES_A_DOCUMENT
        if self._unchecked_bytes >= _MAX_UNCHECKED_BYTES:
            require_disk_space(self.resources.settings, size)
            self._unchecked_bytes = 0
        options = Options(
            id=request.saga_id,
            pipeline=document.pipeline,
            source=request.source,
            reconvert=request.reconvert,
            access=document.access,
        )
        staged = self.stager.submission(
            content,
            document.name,
            options,
            Sender(request_id, actor=self.token_name),
            plan=request.plan,
            sha256=document.original.sha256,
            mirrored=document.mirrored,
        )
        return replace(staged, repair=request.repair, overwrite=request.overwrite, seen_version=version)

    def submit(
        self, content: IO[bytes], name: str, options: Options, sender: Sender, plan: Plan, owner: str | None
    ) -> str:
        """For a sender that has its own id for the request. Returns the document's id, once that is in the log."""
        request = self.stager.submission(content, name, options, sender, plan=plan, owner=owner)
        status = self.reader.statuses([request.saga_id]).get(request.saga_id)
        try:
            request = replace(request, repair=not (status and self.queries.are_whole(status.summary, request.plan)))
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

    def signal(self, change: SignalDocument, idempotency_key: str | None = None) -> Answer:
        """It is judged first, so that the result of a signal that is refused or repeated is not stored."""
        resources, (unstored, content) = self.resources, unstored_signal(change)
        state = self.load([unstored.saga_id])[unstored.saga_id]
        if isinstance(state, Problem):
            return Answer(unstored.saga_id, state)
        verdict = judge(state, unstored, 0)
        if not verdict:
            return Answer(state.id)
        # With a key it may repeat a signal that was accepted for an earlier run, which only the coordinator can tell.
        if isinstance(verdict, Problem) and not (idempotency_key and (state.signals or state.retired_at)):
            return Answer(state.id, verdict)
        if content and not any(True for _ in resources.working.store.list(f"{state.id}/")):
            message = f"The working store at {resources.working.store.location} does not have {state.id}."
            return Answer(
                state.id, Problem("wrong_store", f"{message} Signal with the settings of the system that does.")
            )
        stager = self.stager if content else Stager(resources.working, resources.catalog)
        return next(self.request([stager.change(change, self.sender(idempotency_key))], repeatable=True))

    def request(self, requests: Sequence[Request], *, repeatable: bool = False) -> Iterator[Answer]:
        """Each request is judged first, and one that would change nothing is not sent.

        One that is `repeatable` is sent all the same, so that its repeat cannot act on a later state.
        """
        self.dispatcher.expect(len(requests))
        for chunk in chunks(requests, _LOADED_TOGETHER):
            states = self.load([each.saga_id for each in chunk])
            answers = [self._ask(states[request.saga_id], request) for request in chunk]
            needed = [
                request
                for request, answer in zip(chunk, answers, strict=True)
                if answer.changed or (repeatable and not (answer.refusal and answer.refusal.code in _NEVER_SENT))
            ]
            refusals = self.dispatcher.send(needed, states.values()) if needed else {}
            sent = {request.saga_id for request in needed}
            for request, answer in zip(chunk, answers, strict=True):
                refusal = refusals.get((request.saga_id, request.request_id))
                if answer.needs_original and not refusal and isinstance(request, RetryRun | Reconvert):
                    refusal = self._supply_original(request)
                yield answer._replace(refusal=refusal) if request.saga_id in sent else answer

    def load(self, saga_ids: Sequence[str]) -> dict[str, DocumentState | Problem]:
        return self.resources.with_retry(partial(self.resources.load_all, set(saga_ids)))

    def _ask(self, state: DocumentState | Problem, request: Request) -> Answer:
        if isinstance(state, Problem):
            return Answer(request.saga_id, state)
        if state.is_forgotten and isinstance(request, Delete):
            return Answer(request.saga_id)
        verdict = judge(state, request, 0)
        if isinstance(verdict, Problem):
            return Answer(request.saga_id, verdict)
        if self.interactive:
            # A delete that went on in a new, empty folder would call erased what is still in the old one.
            if isinstance(request, RetryRun | Reconvert | Repair) and not state.deleting:
                places.set_up_if_removed(self.resources, {each.location for each in views.destinations(state)})
            self.dispatcher.serve_folders(views.destinations(state))
        needs_original = any(isinstance(event, OriginalRequested) for event in verdict)
        return Answer(request.saga_id, None, bool(verdict) or isinstance(request, RewriteRecord), needs_original)

    def _supply_original(self, request: RetryRun | Reconvert) -> Problem | None:
        """Reads a pruned document's file from its source. Only a pass may take other content."""
        state, settings = self.load([request.saga_id])[request.saga_id], self.resources.settings
        if isinstance(state, Problem) or not (state.needs_original and state.document and state.document.mirrored):
            return None
        document, mirrored = state.document, state.document.mirrored
        plan = reconversion_plan(state, request.plans)
        wanted = draft(
            state.id, document.name, document.pipeline, plan, document.original.sha256, mirrored, document.access
        )
        rows = [row for row in read_sources(self.resources.database) if row.key == mirrored.source]
        source = opening.at_location(settings, rows[0].location) if rows else None
        cause = "These settings do not have its source."
        try:
            if source:
                file = candidates.SourceFile(source, keys.raw_path(mirrored.path), document.access)
                with candidates.snapshot(file, settings.convert.max_file_bytes) as content:
                    staged = self.stage(wanted, content, state.version)
                return next(iter(self.dispatcher.send([staged]).values()), None)
        except WorkError as error:
            cause = "Its file has changed." if error.code == "changed" else error.message
        message = (
            f"{state.id} has no working copy. {cause} The next pass of `sync` over its source makes the new revision."
        )
        return Problem("pruned", message)

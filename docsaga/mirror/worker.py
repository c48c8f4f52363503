"""Works on a mirror's dirty paths: a fresh look at each, the core's decision, and the request that carries it out."""

from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from typing import IO

from msgspec.structs import replace

from docsaga.client.outcomes import SUBMITTED_TOGETHER, Follower
from docsaga.client.places import marked_folder
from docsaga.client.requests import Gateway
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.documents.summary import summarize
from docsaga.coordinator.mirrors.decision import Decision, Facts, decide
from docsaga.coordinator.mirrors.facts import Policy
from docsaga.errors import CheckFailedError
from docsaga.events.log.mirrors import read_files
from docsaga.events.log.reading import chunks
from docsaga.events.log.rows import LEAVING, FileRow
from docsaga.events.requests import Request, Submit
from docsaga.events.submissions import DeleteDocument, Options
from docsaga.events.summary import Summary, moment, refusal
from docsaga.events.values import Problem
from docsaga.mirror.observer import Observer
from docsaga.mirror.passes import Change, kind_of
from docsaga.mirror.workqueue import Item, WorkQueue
from docsaga.participants.errors import RefusedError, WorkError
from docsaga.participants.intake.naming import as_text, document_name
from docsaga.participants.intake.staging import Snapshot
from docsaga.participants.stores.digests import measure
from docsaga.settings.catalog import BULK_FROM
from docsaga.sources import keys
from docsaga.sources.candidates import copy_of, read_ahead
from docsaga.wiring.resources import Resources


@dataclass
class _Batch:
    """What comes of some paths together."""

    rows: dict[str, FileRow] = field(default_factory=dict)
    dropped_ids: list[str] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    unconverted: list[Submit] = field(default_factory=list)
    """Further requests, which may yet get the conversion of another path."""
    changes: list[Change] = field(default_factory=list)
    states: list[DocumentState] = field(default_factory=list)
    """As they were before the requests."""


class Worker:
    """Without a gateway, it only says what it would do."""

    def __init__(
        self,
        resources: Resources,
        gateway: Gateway | None,
        observer: Observer,
        policy: Policy,
        clock: Callable[[], float],
    ) -> None:
        self.observer, self.queue = observer, WorkQueue()
        self.follower = Follower(gateway.dispatcher) if gateway else None
        """It tells when a document's run has ended."""
        self.due: dict[str, Item] = {}
        """By id, the paths that await the verdict on their removal."""
        self._resources, self._gateway, self._policy, self._clock = resources, gateway, policy, clock
        self._followed: dict[str, str] = {}
        """By id, the paths whose documents are at work."""
        self._converting: dict[str, Item] = {}
        """By content, the path that is being converted. Copies of it wait, and take its conversion."""
        self.has_written = False
        """It has changed a row since this was last reset."""

    @property
    def room(self) -> int:
        """For how many more paths, beside the documents that are at work."""
        return self.follower.room if self.follower else SUBMITTED_TOGETHER

    @property
    def is_busy(self) -> bool:
        """A file that is still being written does not count, since that may go on for ever."""
        timed = (self.queue.items[path] for path in self.queue.timers)
        return bool(self.queue.ready or self._followed or self.due) or not all(item.is_unfinished for item in timed)

    @property
    def is_following(self) -> bool:
        return bool(self._followed)

    def resume(self, ids: Collection[str]) -> None:
        """After the verdict on those that are `due`: these need another look."""
        due, self.due = self.due, {}
        for saga_id, item in due.items():
            if saga_id in ids:
                self.queue.add(item.path, item.marked_at)
            elif item.path not in self.queue.ready:
                self._done(item, is_gone=False)

    def work(self) -> Iterator[Change]:
        """On as many paths as there is room for."""
        ended = self.follower.collect() if self.follower and self.follower.pending else []
        for status in ended:
            self.queue.add(self._followed.pop(status.row.id), self._clock(), is_urgent=True)
        self.queue.fire_timers(self._clock())
        for items in chunks(self.queue.take(self.room + len(ended)), SUBMITTED_TOGETHER):
            with self._resources.working.flushing_once() if self._gateway else nullcontext():
                batch = self._reconcile(items)
            yield from self._commit(batch)

    def _reconcile(self, items: list[Item]) -> _Batch:
        resources, observer, files, mirror = self._resources, self.observer, self.observer.files, self.observer.mirror
        ids = [keys.mirrored_id(files.source, item.path) for item in items]
        rows = resources.with_retry(lambda: read_files(files.database, ids))
        states = resources.with_retry(lambda: resources.load_all(ids)) if resources.has_log else {}
        options = Options(pipeline=mirror.pipeline, priority="bulk" if len(self.queue.items) >= BULK_FROM else "normal")
        plan, batch = resources.catalog.with_engines(resources.catalog.plan_for(mirror.sites, options)), _Batch()
        unread: list[tuple[Item, FileRow, Facts]] = []
        for item, saga_id in zip(items, ids, strict=True):
            row = rows.get(saga_id) or FileRow(saga_id, files.source, item.path, added_at=item.marked_at)
            state = states.get(saga_id) or DocumentState(saga_id)
            self.due.pop(saga_id, None)
            with self._failing_alone(item, row, batch):
                if isinstance(state, Problem):
                    raise RefusedError(state.code, state.message)
                batch.states.append(state)
                facts = observer.facts(item, row, state, plan)
                if (decision := decide(facts, self._policy, self._clock())).action == "read":
                    unread.append((item, row, facts))
                else:
                    self._carry_out(item, row, facts, decision, None, batch)
        read = partial(copy_of, max_bytes=resources.settings.convert.max_file_bytes)
        copies = read_ahead(read, [observer.file(facts) for _, _, facts in unread])
        for (item, row, facts), copy in zip(unread, copies, strict=True):
            with self._failing_alone(item, row, batch):
                self._decide_on_content(item, row, facts, copy, batch)
        if batch.unconverted:
            from docsaga.mirror.submissions import with_reused_conversions

            batch.requests += with_reused_conversions(resources, files.source, batch.unconverted)
        if observer.has_moved():
            raise CheckFailedError(
                f"{as_text(mirror.source.describe())} was moved, unmounted or closed during the pass."
            )
        return batch

    @contextmanager
    def _failing_alone(self, item: Item, row: FileRow, batch: _Batch) -> Iterator[None]:
        """Only an outage ends the pass."""
        try:
            yield
        except WorkError as error:
            if error.kind == "transient":
                raise
            self._fail(item, row, Problem(error.code, error.message), batch)

    def _decide_on_content(
        self, item: Item, before: FileRow, facts: Facts, copy: Callable[[], Snapshot], batch: _Batch
    ) -> None:
        item.reads += 1
        with ExitStack() as stack:
            try:
                content = stack.enter_context(copy()).file
                facts = facts._replace(content=measure(content)[0])
            except RefusedError as error:
                content, facts = None, facts._replace(content=Problem(error.code, error.message))
            if self.observer.has_changed(item.path, facts.look):
                self.queue.add(item.path, item.marked_at)
                return
            item.must_read = False
            self._carry_out(item, before, facts, decide(facts, self._policy, self._clock()), content, batch)

    def _carry_out(
        self, item: Item, before: FileRow, facts: Facts, decision: Decision, content: IO[bytes] | None, batch: _Batch
    ) -> None:
        self._act(item, facts, decision, content, batch)
        row = decision.row
        if self._gateway and row and (row.is_closed or before.is_closed):
            unnamed = cache(partial(marked_folder, self._resources))
            self.observer.destinations.set_closed(
                item.path, facts.state, facts.outputs, unnamed, is_closed=row.is_closed
            )
        if row is None:
            batch.dropped_ids += [before.id] if before.status != "new" else []
        elif row != before:
            batch.rows[row.id] = row
        is_lost = row is not None and row.status in ("missing", "failed") and row.status != before.status
        if decision.ended or is_lost:
            batch.changes.append(self._outcome(facts, decision, is_lost=is_lost))

    def _act(self, item: Item, facts: Facts, decision: Decision, content: IO[bytes] | None, batch: _Batch) -> None:
        action, row = decision.action, decision.row
        if action != "follow":
            self._release_copies(item)
        if action == "none":
            self._done(item, is_gone=row is None or row.status in ("skipped", "removed"))
        elif action == "wait":
            item.waits = 0 if row and row.status == "gone" else item.waits + 1
            item.is_unfinished = self._policy.is_watch and row is not None and row.status == "unfinished"
            self.queue.add_at(item, decision.at)
        elif action == "judge":
            self.due[facts.state.id], item.waits = item, 0
        elif self._gateway is None:
            self._predict(item, facts, decision, batch)
        elif action == "submit" and (other := self._blocker(item, facts)):
            self.queue.add_after(item, other)
        else:
            if action != "follow":
                self._add_request(self._gateway, facts, decision, content, batch)
                item.note(action, facts.look.signature)
            self._followed[facts.state.id] = item.path

    def _blocker(self, item: Item, facts: Facts) -> str | None:
        """The path to wait for: a twin that leaves its key to this one, or a copy that is being converted."""
        for twin in () if facts.state.committed else self.observer.destinations.twins(item.path):
            if twin in self.queue.items and self.observer.is_missed(twin):
                return twin
        if not isinstance(facts.content, str):
            return None
        first = self._converting.setdefault(facts.content, item)
        item.converts = facts.content if first is item else None
        # Only once, or the copies would go one by one, and all be read again after each.
        if first is item or item.has_waited_for_copy:
            return None
        item.has_waited_for_copy = True
        return first.path

    def _release_copies(self, item: Item) -> None:
        if item.converts:
            del self._converting[item.converts]
            item.converts = None
            self.queue.release(item.path)

    def _add_request(
        self, gateway: Gateway, facts: Facts, decision: Decision, content: IO[bytes] | None, batch: _Batch
    ) -> None:
        request, state, observer = decision.request, facts.state, self.observer
        if decision.action == "adopt":
            from docsaga.mirror.submissions import adoption

            batch.requests.append(adoption(self._resources, facts, observer.destinations.stores, observer.file(facts)))
        elif request is None:
            sender = gateway.sender()._replace(actor=facts.row.allowed_by or gateway.token_name)
            batch.requests.append(gateway.stager.change(DeleteDocument(state.id), sender))
        elif not isinstance(request, Submit):
            batch.requests.append(replace(request, request_id=gateway.sender().request_id))
        else:
            is_known = state.committed and state.committed.document.original.sha256 == facts.content
            # New access needs no conversion, even if the working copy was pruned.
            is_repeated = request.repair or request.reconvert or state.state != "completed"
            is_known = is_known and (state.can_restore or is_repeated)
            requests = batch.requests if content is None or is_known or state.needs_original else batch.unconverted
            requests.append(gateway.stage(request, content, state.version))

    def _commit(self, batch: _Batch) -> list[Change]:
        """The rows are saved before the requests are sent, so that no document is without one."""
        files, gateway, mirror = self.observer.files, self._gateway, self.observer.mirror
        new_ids = self._followed.keys() - self.follower.pending if self.follower else set()
        if gateway and new_ids:
            gateway.dispatcher.expect(len(self.queue.items))
            steps = self._resources.catalog.pipelines[mirror.pipeline].plan.steps
            checked = (step.worker for step in steps if gateway.interactive and step.code)
            gateway.dispatcher.start_workers((site.destination for site in mirror.sites), checked)
        self._resources.with_retry(lambda: files.save(list(batch.rows.values()), batch.dropped_ids))
        self.has_written |= bool(batch.rows or batch.dropped_ids)
        refused = _Batch(changes=batch.changes)
        refusals = gateway.dispatcher.send(batch.requests, batch.states) if gateway and batch.requests else {}
        asked = {each.saga_id for each in batch.requests}
        for state in (each for each in batch.states if each.id not in asked):
            state.dispose()
        for (saga_id, _), problem in refusals.items():
            item = self.queue.items[self._followed.pop(saga_id)]
            if row := read_files(files.database, [saga_id]).get(saga_id):
                self._fail(item, row, problem, refused)
            else:
                self.queue.add(item.path, item.marked_at)  # Its document has just been forgotten.
        files.save(list(refused.rows.values()))
        if self.follower:
            self.follower.pending = set(self._followed)
        # Content that has arrived may be that of a file whose removal is held.
        arrived = {row.content for row in batch.rows.values() if row.content and row.status not in LEAVING}
        for row in files.with_contents(arrived, only_held=True) if self._policy.is_watch else ():
            self.queue.add(row.path, self._clock())
        return batch.changes

    def _done(self, item: Item, *, is_gone: bool) -> None:
        self._release_copies(item)
        self.observer.forget(item.path, is_gone=is_gone)
        self.queue.done(item)

    def _outcome(self, facts: Facts, decision: Decision, *, is_lost: bool) -> Change:
        row, state, ended = decision.row, facts.state.state, decision.ended
        good = {"removed": ("deleted",), "added": ("completed", "waiting"), "updated": ("completed", "waiting")}
        reason = row.reason if row and row.status in ("missing", "failed") else ""
        has_failed = is_lost or bool(reason) or state not in good.get(ended, (state,))
        return Change(facts.row.path, kind_of(ended), self._summary(facts), has_failed, reason, ended == "adopted")

    def _fail(self, item: Item, row: FileRow, problem: Problem, batch: _Batch) -> None:
        """For a path about which no request could be made."""
        summary = refusal(row.id, document_name(item.path), problem, self._clock())
        batch.changes.append(Change(item.path, kind_of(row.pending or "added"), summary, True))
        if row.status != "held":
            batch.rows[row.id] = row._replace(status="failed", reason=problem.message, pending="")
        self._done(item, is_gone=False)

    def _predict(self, item: Item, facts: Facts, decision: Decision, batch: _Batch) -> None:
        row, strays = decision.row, facts.outputs.strays
        if decision.action in ("adopt", "clear"):
            item.note(decision.action, facts.look.signature)
            if decision.action == "clear":
                self.observer.destinations.forget(item.path, is_gone=True)
            self.queue.add(item.path, item.marked_at)
            return
        self._done(item, is_gone=False)
        is_adopted = decision.action == "submit" and any(each.fields.sha256 == facts.content for each in strays)
        if row and row.pending and not is_adopted:
            kind = "updated" if strays and row.pending == "added" else kind_of(row.pending)
            batch.changes.append(Change(item.path, kind, self._summary(facts)))

    def _summary(self, facts: Facts) -> Summary:
        """A document that is not in the log yet has version 0."""
        if facts.state.state:
            return summarize(facts.state)
        name, sources = facts.request.document.name, [facts.request.source or ""]
        return Summary(facts.state.id, name, sources, "running", 0, moment(self._clock()), None, [], [])

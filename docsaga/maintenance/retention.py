"""Removes what has outlived its use: working copies, history, deleted documents, and a removed webhook's backlog."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from docsaga.client.outcomes import Answer, outcomes
from docsaga.client.requests import Gateway
from docsaga.coordinator import pruning
from docsaga.coordinator.documents.forgetting import last_summary, tombstone_of
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.mirrors.facts import WATCH
from docsaga.errors import CheckFailedError
from docsaga.events.faults import describe
from docsaga.events.log.database import LogError
from docsaga.events.log.mirrors import read_files
from docsaga.events.log.reading import Selection, chunks
from docsaga.events.log.vacuum import ask_for_vacuum, is_worth_a_vacuum, vacuum
from docsaga.events.log.writing import transaction
from docsaga.events.logger import log
from docsaga.events.requests import Delete, Prune, Request
from docsaga.events.values import Problem
from docsaga.maintenance.places import expire_fences
from docsaga.participants.errors import WorkError
from docsaga.wiring.removed_webhooks import unsubscriptions
from docsaga.wiring.resources import Resources

FINISHED = ("completed", "failed", "cancelled")
ORPHAN_AGE_SECONDS = 86400
"""A younger working copy that no document knows of may belong to a request that is still in a queue."""

_ACTOR = "[retention]"
_PRUNED_TOGETHER = 10
"""Documents in one transaction, for which every other writer of a SQLite log waits."""
_LONGEST_INTERVAL_SECONDS, _SHORTEST_INTERVAL_SECONDS = 3600, 10
_SILENT_WORKER_SECONDS = 600
"""With a broker, a webhook that these settings lack has been removed if no worker has served it for this long."""


def copies_to_drop(gateway: Gateway, seconds: float, states: Sequence[str] = FINISHED) -> list[Prune]:
    reader = gateway.reader
    rows = reader.rows(reader.ids(Selection(states, until=time.time() - seconds))).values()
    sender = gateway.sender
    return [
        Prune(saga_id=row.id, request_id=sender().request_id, actor=gateway.token_name)
        for row in rows
        if row.submission
    ]


def erase_orphans(resources: Resources, older_than_seconds: float) -> int:
    """Working copies that no document knows of: a client stored them, and died before its request was committed."""
    latest = time.time() - max(older_than_seconds, ORPHAN_AGE_SECONDS)
    old = [folder for folder, modified_at in resources.marked_working.submissions().items() if modified_at < latest]
    return sum(_erase_unknown(resources, chunk) for chunk in chunks(old))


def _erase_unknown(resources: Resources, folders: Collection[tuple[str, str]]) -> int:
    rows = resources.reader.rows({saga_id for saga_id, _ in folders})
    doubtful = [each for each in folders if each[0] not in rows or rows[each[0]].submission != each[1]]
    # The events are asked, because nothing may be erased on the word of a derived table.
    states = resources.load_all({saga_id for saga_id, _ in doubtful})
    erased = 0
    for saga_id, submission in doubtful:
        state = states[saga_id]
        if not (
            isinstance(state, Problem) or state.is_unfinished or state.state == "stuck" or submission in state.held
        ):
            resources.working.erase(saga_id, submission)
            erased += 1
    return erased


def documents_to_forget(gateway: Gateway, seconds: float) -> list[Request]:
    """It logs what their deletes had to leave, since nobody can ask about that afterwards."""
    now, reader = time.time(), gateway.reader
    ids = reader.ids(Selection(["deleted"], until=now - seconds))
    # The limit on a mirror's removals is counted from their rows, which would go with the documents.
    counted = {
        row.id for row in read_files(reader.database, ids).values() if now - row.counted_at < WATCH.window_seconds
    }
    ids = [each for each in ids if each not in counted]
    for state in (state for chunk in chunks(ids) for state in gateway.load(chunk).values()):
        if isinstance(state, DocumentState):
            for warning in last_summary(state.id, tombstone_of(state, now)).warnings:
                log.warning(f"{state.id} is being forgotten. {warning.message}", code=warning.code)
    return [
        Delete(
            saga_id=each, request_id=gateway.sender().request_id, actor=gateway.token_name, forget=True, if_deleted=True
        )
        for each in ids
    ]


def prune_history(resources: Resources, seconds: float, actor: str) -> Iterator[dict[str, int]]:
    """After each transaction, gives how many events each of its documents has lost."""
    before = time.time() - seconds
    ids = pruning.with_old_events(resources.database, before)
    while chunk := list(islice(ids, _PRUNED_TOGETHER)):
        yield resources.with_retry(lambda: pruning.prune(resources.database, chunk, before, time.time(), actor))


def schedule_vacuum(resources: Resources) -> None:
    with transaction(resources.database) as writer:
        ask_for_vacuum(writer)


class Retention:
    """Applies `[retention]` unattended. What goes wrong is logged, and tried again the next time."""

    def __init__(self, gateway: Gateway, stopping: threading.Event | None = None) -> None:
        self._gateway, self._resources = gateway.for_token(_ACTOR, None), gateway.resources
        self._ages, self._stopping = gateway.resources.settings.retention.seconds(), stopping or threading.Event()

    def start(self) -> None:
        """Beside a service's work, until `stopping` is set."""
        threading.Thread(target=self._keep_applying, name="retention", daemon=True).start()

    def apply_once(self) -> None:
        """At the end of a `sync`. It sees its requests through."""
        self._try(wait=True, ends_backlogs=self._resources.settings.broker_url is None)

    def _try(self, *, wait: bool, ends_backlogs: bool) -> None:
        done: Counter[str] = Counter()
        gateway, resources, ages = self._gateway, self._resources, self._ages
        if ends_backlogs:
            with self._attempt("A removed webhook's backlog could not be ended"):
                self._send(unsubscriptions(resources, _SILENT_WORKER_SECONDS), wait)
        if wait and resources.settings.broker_url is None:
            with self._attempt("A document could not be forgotten yet"):
                self._finish_forgetting()
        if (seconds := ages.get("deleted")) is not None:
            with self._attempt("retention.deleted could not be applied in full"):
                done["forgotten"] = self._send(documents_to_forget(gateway, seconds), wait)
        if (seconds := ages.get("working_copies")) is not None:
            with self._attempt("retention.working_copies could not be applied in full"):
                done["working_copies"] = self._send(copies_to_drop(gateway, seconds), wait)
                erase_orphans(resources, seconds)
        if (seconds := ages.get("history")) is not None:
            with self._attempt("retention.history could not be applied in full"):
                self._prune_history(seconds, done, wait)
        with self._attempt("What was removed could not be cleared away"):
            if wait and (trouble := vacuum(resources.database)):
                log.warning(trouble)
            if ages:
                expire_fences(resources)
        if +done:
            log.info("retention", **done)

    @contextmanager
    def _attempt(self, failure: str) -> Iterator[None]:
        """One part that cannot be done, as when a destination is away, must not keep the others from being done."""
        try:
            yield
        except (CheckFailedError, LogError, WorkError, OSError) as error:
            if not self._stopping.is_set():
                log.warning(f"{failure}. That will be tried again. {error}")

    def _prune_history(self, seconds: float, done: Counter[str], wait: bool) -> None:
        started_at = time.monotonic()
        for removed in prune_history(self._resources, seconds, _ACTOR):
            done["events"] += sum(removed.values())
            # A service leaves the log to others for as long as it has held it.
            if self._stopping.wait(0 if wait else time.monotonic() - started_at):
                return
            started_at = time.monotonic()
        if done["events"] and is_worth_a_vacuum(self._resources.database):
            schedule_vacuum(self._resources)

    def _finish_forgetting(self) -> None:
        """For a forget that was cut off. A pass resumes only what concerns its own files."""
        rows = (row for row in self._resources.reader.busy() if row.state in ("compensating", "deleted"))
        states = self._gateway.load([row.id for row in rows]).values()
        self._wait_for([Answer(each.id) for each in states if isinstance(each, DocumentState) and each.forgetting])

    def _wait_for(self, answers: Sequence[Answer]) -> None:
        for _ in outcomes(self._gateway.dispatcher, answers, wait=True) if answers else ():
            pass

    def _send(self, requests: Sequence[Request], wait: bool) -> int:
        answers: list[Answer] = []
        for answer in self._gateway.request(requests):
            answers += [] if answer.refusal else [answer]
            if self._stopping.is_set():
                break
        if wait:
            self._wait_for(answers)
        return len(answers)

    def _keep_applying(self) -> None:
        shortest_age = min(self._ages.values(), default=_LONGEST_INTERVAL_SECONDS)
        interval = min(_LONGEST_INTERVAL_SECONDS, max(_SHORTEST_INTERVAL_SECONDS, shortest_age))
        started_at = time.monotonic()
        while not self._stopping.is_set():
            try:
                # After an outage of the whole system, no worker has been heard for a long time.
                self._try(wait=False, ends_backlogs=time.monotonic() - started_at > _SILENT_WORKER_SECONDS)
            except Exception as error:
                log.error(f"docsaga failed to apply [retention] ({describe(error)}). Please report this.")
            self._stopping.wait(interval)

"""Removes what has outlived its use: working copies, history, deleted documents, and a removed webhook's backlog."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from docsaga.client.outcomes import Answer, outcomes
from docsaga.client.places import expire_tombstones
from docsaga.client.requests import Gateway
from docsaga.coordinator import pruning
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.mirrors.facts import WATCH
from docsaga.errors import CheckFailedError
from docsaga.events.faults import describe
from docsaga.events.log.database import LogError
from docsaga.events.log.mirrors import read_files
from docsaga.events.log.reading import Selection
from docsaga.events.log.vacuum import ask_for_vacuum, is_worth_a_vacuum, vacuum
from docsaga.events.log.writing import transaction
from docsaga.events.logger import log
from docsaga.events.requests import Delete, Prune, Request
from docsaga.maintenance.orphans import erase_orphans
from docsaga.participants.errors import WorkError
from docsaga.wiring.removed_webhooks import unsubscriptions
from docsaga.wiring.resources import Resources

FINISHED = ("completed", "failed", "cancelled")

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


def documents_to_forget(gateway: Gateway, seconds: float) -> list[Request]:
    now, reader = time.time(), gateway.reader
    ids = reader.ids(Selection(["deleted"], until=now - seconds))
    # The limit on a mirror's removals is counted from their rows, which would go with the documents.
    counted = {
        row.id for row in read_files(reader.database, ids).values() if now - row.counted_at < WATCH.window_seconds
    }
    return [
        Delete(
            saga_id=each, request_id=gateway.sender().request_id, actor=gateway.token_name, forget=True, if_deleted=True
        )
        for each in ids
        if each not in counted
    ]


def prune_history(resources: Resources, seconds: float, actor: str) -> Iterator[dict[str, int]]:
    """After each transaction, gives how many events each of its documents has lost."""
    before = time.time() - seconds
    ids = pruning.with_old_events(resources.database, before)
    while chunk := list(islice(ids, _PRUNED_TOGETHER)):
        yield resources.with_retry(lambda: pruning.prune(resources.database, chunk, before, time.time(), actor))


def shrink(resources: Resources) -> None:
    """Makes a vacuum due."""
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
        try:
            if ends_backlogs:
                self._send(unsubscriptions(self._resources, _SILENT_WORKER_SECONDS), wait)
            if wait and self._resources.settings.broker_url is None:
                self._finish_forgetting()
            self._apply(done, wait)
        except (CheckFailedError, LogError, WorkError, OSError) as error:
            if not self._stopping.is_set():
                log.warning(f"[retention] could not be applied in full, and will be tried again. {error}")
        if +done:
            log.info("retention", **done)

    def _apply(self, done: Counter[str], wait: bool) -> None:
        gateway, resources, ages = self._gateway, self._resources, self._ages
        if (seconds := ages.get("deleted")) is not None:
            done["forgotten"] = self._send(documents_to_forget(gateway, seconds), wait)
        if (seconds := ages.get("working_copies")) is not None:
            done["working_copies"] = self._send(copies_to_drop(gateway, seconds), wait)
        if (seconds := ages.get("history")) is not None:
            started_at = time.monotonic()
            for removed in prune_history(resources, seconds, _ACTOR):
                done["events"] += sum(removed.values())
                # A service leaves the log to others for as long as it has held it.
                if self._stopping.wait(0 if wait else time.monotonic() - started_at):
                    return
                started_at = time.monotonic()
            if done["events"] and is_worth_a_vacuum(resources.database):
                shrink(resources)
        if wait and (trouble := vacuum(resources.database)):
            log.warning(trouble)
        # Last, since a coordinator may be unable to reach the stores.
        if ages:
            expire_tombstones(resources)
        if (seconds := ages.get("working_copies")) is not None:
            erase_orphans(resources, seconds)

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

"""Queries about documents: their rows, their histories, and whether their output is in place."""

import copy
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Self

from docsaga.client.history import History
from docsaga.client.ids import unknown
from docsaga.client.timeline import Timeline
from docsaga.coordinator.documents.forgetting import last_summary, state_after
from docsaga.coordinator.documents.rows import saga_row
from docsaga.events.history import DocumentAccepted, Requested, RunQueued
from docsaga.events.log.database import Database
from docsaga.events.log.reading import LogReader, Reach, Status, chunks
from docsaga.events.log.retired import read_tombstones
from docsaga.events.log.rows import SagaRow
from docsaga.events.plans import Plan
from docsaga.events.summary import Delivery, Summary
from docsaga.events.values import Document, Problem, document_of, revision_of
from docsaga.participants.intake.naming import is_id
from docsaga.participants.stores.folder import FolderStore
from docsaga.wiring.resources import Resources

_CACHED_HISTORIES, _CACHED_TIMELINES = 32, 4


def forgotten_statuses(database: Database, saga_ids: Collection[str]) -> dict[str, Status]:
    """Of those that have been forgotten, for whoever was following them."""
    with database.reading() as connection:
        tombstones = read_tombstones(connection, saga_ids)
    return {
        saga_id: Status(
            saga_row(state_after(saga_id, each))._replace(state="deleted", created_at=each.at, updated_at=each.at),
            last_summary(saga_id, each),
        )
        for saga_id, each in tombstones.items()
    }


class Queries:
    def __init__(self, resources: Resources) -> None:
        self.resources, self.reader = resources, resources.reader
        # By id and version. A page of pictures would otherwise load its document once for each.
        self._histories = lru_cache(_CACHED_HISTORIES)(lambda saga_id, _: History(resources.load(saga_id)))
        self._timelines = lru_cache(_CACHED_TIMELINES)(lambda saga_id, _: Timeline(resources.database, saga_id))

    def within(self, reach: Reach | None) -> Self:
        """To these queries, a document outside the reach does not exist."""
        view = copy.copy(self)
        view.reader = LogReader(self.reader.database, reach)
        return view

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
        row = self.row(given_id)
        if (history := self._histories(row.id, (row.version, row.updated_at))).state.state is None:
            raise unknown(given_id)
        return history

    def timeline(self, given_id: str) -> Timeline:
        row = self.row(given_id)
        if not (timeline := self._timelines(row.id, (row.version, row.updated_at))).events:
            raise unknown(given_id)
        return timeline

    def last_status(self, saga_id: str) -> Status:
        """For a document that the caller has seen, and that may have been forgotten since."""
        found = self.reader.statuses([saga_id]) or forgotten_statuses(self.reader.database, [saga_id])
        if saga_id not in found:
            raise unknown(saga_id)
        return found[saga_id]

    def revision(self, given_id: str) -> History:
        """For reading content. With `~N` after the id, that is revision N's."""
        return self.history(given_id).of_revision(revision_of(given_id))

    def uploader(self, saga_id: str, document: Document) -> str | None:
        """The actor of the request that brought this copy. None for a mirror's, or if that history has been pruned."""
        if document.owner or document.mirrored:
            return document.owner
        request = None
        for event in self.timeline(saga_id).events:
            if isinstance(event, Requested):
                request = event
            elif isinstance(event, DocumentAccepted | RunQueued) and event.document == document:
                return request.actor if request and (request.request, request.at) == ("submit", event.at) else None
        return None

    def are_whole(self, summary: Summary, plan: Plan) -> bool:
        """Whether the deliveries that are committed in the plan's destinations have all their files."""
        wanted = {destination.location for destination in plan.destinations}
        return all(self._is_whole(each) for each in summary.outputs if each.location in wanted)

    def satisfy(self, summary: Summary, plan: Plan) -> bool:
        """Whether the document is complete, and whole in every destination of the plan."""
        current = [each for each in summary.outputs if each.revision == summary.revision]
        has_markdown, has_any = (
            {each.location for each in current if each.markdown},
            {each.location for each in current},
        )
        is_delivered = all(each.location in (has_any if each.omits else has_markdown) for each in plan.destinations)
        return summary.state == "completed" and is_delivered and self.are_whole(summary, plan)

    def _is_whole(self, delivery: Delivery) -> bool:
        keys = delivery.keys
        store = self.resources.store_at(delivery.location, any_folder=True)
        if isinstance(store, FolderStore):
            return all(map(store.holds, keys))
        if store is None or not keys:
            return not keys
        return {entry.key for entry in store.list(keys[0].partition("/")[0] + "/")}.issuperset(keys)

"""What forgetting a document does not reach: other documents that are the same file, the file itself, and strays."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain

from msgspec import json
from sqlalchemy import ColumnElement, false, or_, select, true

from docsaga.client.queries import Queries
from docsaga.coordinator import checkpoints
from docsaga.coordinator.documents import views
from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.history import DocumentAccepted, SourceNoted
from docsaga.events.log import codec, tables
from docsaga.events.log.database import Database
from docsaga.events.log.mirrors import read_sources
from docsaga.events.log.reading import chunks
from docsaga.events.plans import FOLDER
from docsaga.events.values import PICTURES, Notice
from docsaga.participants.errors import WorkError
from docsaga.sources import keys, opening
from docsaga.wiring.resources import Resources

_MAX_NAMED = 20
_MAX_SEARCHED = 20
_MAX_RENAMES = 5
"""Each that is followed reads the log once more."""


def beyond_reach(queries: Queries, saga_ids: Collection[str], *, with_paths: bool) -> dict[str, list[Notice]]:
    """By id. Ask before forgetting, since nothing can tell afterwards. `with_paths` looks at this machine's files."""
    notices: dict[str, list[Notice]] = {each: [] for each in saga_ids}
    related = _related(queries, saga_ids)
    for chunk in chunks(saga_ids):
        for state in queries.resources.load_all(chunk).values():
            if isinstance(state, DocumentState):
                notices[state.id] += _in_source(queries.resources, state, with_paths)
                notices[state.id] += _unknown_pictures(queries.resources, state)
    for saga_id, others in related.items():
        rows = sorted(queries.reader.rows(others.difference(saga_ids)).values())
        if named := ", ".join(f"{row.id} ({row.name}, {row.state})" for row in rows[:_MAX_NAMED]):
            more = f" and {len(rows) - _MAX_NAMED:,} more" if len(rows) > _MAX_NAMED else ""
            message = f"These documents have had the same content or path, and are not forgotten: {named}{more}."
            notices[saga_id].append(
                Notice("related_documents", f"{message} Forget them too if they are the same file.")
            )
    return notices


def _related(queries: Queries, saga_ids: Collection[str]) -> dict[str, set[str]]:
    """A file that was renamed has left a deleted document, through which its still earlier names are found."""
    database, events, baselines = queries.reader.database, tables.events.c, tables.baselines.c
    found = {each: {each} for each in saga_ids}
    followed = set(saga_ids)
    latest = set(saga_ids)
    for _ in range(_MAX_RENAMES):
        marks: defaultdict[str, set[str]] = defaultdict(set)
        own = (_marks(database, events.saga_id.in_(each), baselines.id.in_(each)) for each in chunks(latest))
        for saga_id, mark in chain.from_iterable(own):
            marks[mark].add(saga_id)
        neighbours: defaultdict[str, set[str]] = defaultdict(set)
        for other, mark in _marks(database, _may_name(events.data, marks), _may_name(baselines.data, marks)):
            for saga_id in marks.get(mark, ()):
                neighbours[saga_id].add(other)
        for group in found.values():
            group.update(*(neighbours[each] for each in group & latest))
        new = set[str]().union(*neighbours.values()) - followed
        if not (latest := {row.id for row in queries.reader.rows(new).values() if row.state == "deleted"}):
            break
        followed |= latest
    return found


def _may_name(data: ColumnElement[str], marks: Collection[str]) -> ColumnElement[bool]:
    """The database searches text far faster than events are decoded, unless there is much to search for."""
    if len(marks) > _MAX_SEARCHED:
        return true()
    return or_(false(), *(data.contains(json.encode(each).decode(), autoescape=True) for each in marks))


def _marks(
    database: Database, of_events: ColumnElement[bool], of_baselines: ColumnElement[bool]
) -> Iterator[tuple[str, str]]:
    """Each digest and path that these events and baselines name, after its document's id."""
    events, types = tables.events.c, (DocumentAccepted.__name__, SourceNoted.__name__)
    accepted = select(events.saga_id, events.data).where(events.type.in_(types), of_events)
    with database.snapshot() as connection:
        for saga_id, data in connection.execute(accepted.execution_options(yield_per=1000)):
            with suppress(codec.UnreadableError):
                event = codec.decode(saga_id, data)
                if isinstance(event, SourceNoted):
                    yield saga_id, event.path
                elif isinstance(event, DocumentAccepted) and event.document.original.size:
                    yield saga_id, event.document.original.sha256
        for chunk in chunks(connection.scalars(select(tables.baselines.c.id).where(of_baselines)).all()):
            with suppress(codec.UnreadableError):
                for state in checkpoints.starting_states(connection, chunk, whole=True).values():
                    originals = (each.original for each in state.copies)
                    marks = (*state.sources, *(each.sha256 for each in originals if each.size))
                    yield from ((state.id, mark) for mark in marks)


def _unknown_pictures(resources: Resources, state: DocumentState) -> Iterator[Notice]:
    """A mirror that was rolled back may have pictures that a pruned or restored log does not know, and will leave."""
    known = {file.key for each in views.deliveries(state) for file in each.files}
    for location, stem in sorted({(each.location, each.stem) for each in views.destinations(state) if each.stem}):
        with suppress(WorkError):
            store, folder = resources.store_at(location, any_folder=True), f"{stem}.{PICTURES}"
            if store and any(entry.key not in known for entry in store.list(folder)):
                where = (location + folder).removeprefix(FOLDER)
                yield Notice("output_left", f"{where} has files that the log does not know. Remove them.")


def _in_source(resources: Resources, state: DocumentState, with_paths: bool) -> Iterator[Notice]:
    mirrored = state.document.mirrored if state.document else None
    if mirrored is None:
        for path in (each for each in state.sources if with_paths and each.startswith("/") and os.path.isfile(each)):  # noqa: PTH113
            yield Notice(
                "still_in_source", f"The file is still at {path}. Submitting it again brings the document back."
            )
        return
    consequence = "the next pass of `sync` brings the document back, or lists the file as skipped"
    for row in (each for each in read_sources(resources.database) if each.key == mirrored.source):
        with suppress(WorkError, OSError):
            if source := opening.at_location(resources.settings, row.location):
                if source.has(keys.raw_path(mirrored.path)):
                    message = f"{mirrored.path} is still in the source {row.name}. Remove it there, or {consequence}."
                    yield Notice("still_in_source", message)
                return
        message = f"The source {row.name} could not be looked at. If it still has {mirrored.path}, {consequence}."
        yield Notice("still_in_source", message)

"""Output that no document in the log accounts for: a mirror's Markdown, and late writes for forgotten documents."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from msgspec import json
from sqlalchemy import select

from docsaga.coordinator.documents import views
from docsaga.events.log import tables
from docsaga.events.log.mirrors import read_sources
from docsaga.events.log.reading import Selection
from docsaga.events.log.retired import read_tombstones
from docsaga.events.log.rows import SourceRow
from docsaga.events.plans import Destination
from docsaga.events.values import ID_PATTERN, Problem
from docsaga.maintenance.verifier import Finding
from docsaga.mirror.destinations import MirrorStore
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.naming import looks_derived
from docsaga.participants.stores import marks
from docsaga.participants.stores.interface import Store
from docsaga.participants.upload import claims
from docsaga.sources import keys
from docsaga.wiring.resources import Resources

_DOCUMENTS_FOLDER = re.compile(rf"({ID_PATTERN})(?:~\d+)?/")


def find_strays(resources: Resources) -> Iterator[Finding]:
    for source in read_sources(resources.database):
        for location, prefix in json.decode(source.destinations or "{}", type=dict[str, str]).items():
            # A destination that cannot be read is reported with its documents.
            with suppress(WorkError):
                if store := resources.store_at(location, any_folder=True):
                    yield from _strays_in(resources, source, store, prefix)
    with resources.database.reading() as connection:
        has_forgotten = connection.scalar(select(tables.tombstones.c.id).limit(1)) is not None
    for location in resources.reader.places() if has_forgotten else ():
        with suppress(WorkError):
            if store := resources.store_at(location, any_folder=True):
                yield from _of_forgotten(resources, store)


def _of_forgotten(resources: Resources, store: Store) -> Iterator[Finding]:
    """The log keeps only a hash of such an id, so the name of each folder is tried."""
    folders: defaultdict[str, set[str]] = defaultdict(set)
    for entry in store.list(""):
        if match := _DOCUMENTS_FOLDER.match(entry.key):
            folders[match[1]].add(match[0])
    with resources.database.reading() as connection:
        forgotten = read_tombstones(connection, folders)
    log_id = resources.reader.property(tables.LOG_ID)
    for saga_id in sorted(forgotten.keys() - resources.reader.rows(forgotten).keys()):
        # An id that its sender chose, such as `reports`, may well be the name of someone's own folder.
        ours = (log_id, None) if looks_derived(saga_id) else (log_id,)
        for folder in (each for each in sorted(folders[saga_id]) if claims.owner_of(store, each) in ours):
            message = "Its document has been forgotten, so the log cannot tell what it holds. Remove it."
            yield Finding(saga_id, "orphan", marks.folder_of(store.location) or store.location, folder, message)


def _strays_in(resources: Resources, source: SourceRow, store: Store, prefix: str) -> Iterator[Finding]:
    statuses = resources.reader.statuses(resources.reader.ids(Selection(source=source.key))).values()
    known = {each.markdown for status in statuses for each in status.summary.outputs if each.location == store.location}
    plain, restricted = (
        MirrorStore(Destination("", "", store.location), store, prefix, is_like_windows=each) for each in (False, True)
    )
    plain.refresh()
    for key in sorted(each for each in plain.unmatched.keys() - known if each.endswith(".md")):
        if (path := plain.path_of(key, source.key) or restricted.path_of(key, source.key)) is None:
            continue
        [(saga_id, state)] = resources.load_all([keys.mirrored_id(source.key, path)], whole=True).items()
        sent = () if isinstance(state, Problem) else views.deliveries(state)
        files = (file for each in sent if each.destination.location == store.location for file in each.files)
        if keys.folded(key) not in (keys.folded(file.key) for file in files):
            message = f"The log does not know it. A `sync` of {source.name} takes it over, or removes it."
            yield Finding(saga_id, "orphan", marks.folder_of(store.location) or store.location, key, message)

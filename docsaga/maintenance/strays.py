"""Markdown in a mirror that is ours by its front matter, at a key that the log has never delivered to."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import json

from docsaga.coordinator.documents import views
from docsaga.events.log.mirrors import read_sources
from docsaga.events.log.reading import Selection
from docsaga.events.log.rows import SourceRow
from docsaga.events.plans import Destination
from docsaga.events.values import Problem
from docsaga.maintenance.verifier import Finding
from docsaga.mirror.destinations import MirrorStore
from docsaga.participants.errors import WorkError
from docsaga.participants.stores import marks
from docsaga.participants.stores.interface import Store
from docsaga.sources import keys
from docsaga.wiring.resources import Resources


def find_strays(resources: Resources) -> Iterator[Finding]:
    for source in read_sources(resources.database):
        for location, prefix in json.decode(source.destinations or "{}", type=dict[str, str]).items():
            # A destination that cannot be read is reported with its documents.
            with suppress(WorkError):
                if store := resources.store_at(location, any_folder=True):
                    yield from _strays_in(resources, source, store, prefix)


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

"""Points the log at the new place of a destination, or of a whole project that has been moved or copied."""

import os
import time
import uuid
from pathlib import Path
from random import Random

from msgspec import Struct, json

from docsaga.events.log.database import Database
from docsaga.events.log.mirrors import read_sources
from docsaga.events.log.reading import LogReader, Selection, chunks
from docsaga.events.log.rows import PlaceRow
from docsaga.events.log.tables import PROJECT
from docsaga.events.log.writing import transaction
from docsaga.events.plans import FOLDER
from docsaga.participants.intake.naming import as_text
from docsaga.participants.stores.marks import MARK_KEY, mount_of
from docsaga.settings import destinations
from docsaga.settings.schema import LOG_FILE, Settings

_SAMPLED_DOCUMENTS = 200


class _Project(Struct, frozen=True):
    home: str
    moves: int = 0
    """Makes the id of each move's requests, so that one that is interrupted and repeated acts once."""


def relocate(database: Database, old: str, new: str, request_id: str | None = None) -> None:
    """Both are locations, or starts of them."""
    relocate_documents(database, old, new, request_id)
    relocate_places(database, old, new)


def relocate_documents(database: Database, old: str, new: str, request_id: str | None = None) -> int:
    """Returns how many were changed."""
    from docsaga.coordinator.batch import Batch
    from docsaga.coordinator.committer import Committer
    from docsaga.events.history import LocationMoved
    from docsaga.events.log.codec import UnreadableError
    from docsaga.events.requests import Relocate
    from docsaga.wiring.process import system_user

    reader, committer, request_id = (
        LogReader(database),
        Committer(database, time.time, Random()),
        request_id or uuid.uuid4().hex,
    )
    changed = 0
    for chunk in chunks(reader.ids(Selection())):
        while chunk:
            requests = [
                Relocate(saga_id=each, request_id=request_id, actor=system_user(), old=old, new=new) for each in chunk
            ]
            try:
                events = committer.commit(Batch.of(requests), claim_seconds=0).reaction.events
            except UnreadableError as error:
                chunk.remove(error.saga_id)
                continue
            changed, chunk = changed + sum(isinstance(event, LocationMoved) for event in events), []
    return changed


def relocate_places(database: Database, old: str, new: str) -> None:
    """With the rows of the sources."""
    moved = [place for place in LogReader(database).places().values() if place.location.startswith(old)]
    sources = read_sources(database)

    def relocated(location: str) -> str:
        return new + location.removeprefix(old) if location.startswith(old) else location

    with transaction(database) as writer:
        for source in sources:
            named = {relocated(location): each for location, each in json.decode(source.destinations or "{}").items()}
            source = source._replace(destinations=source.destinations and json.encode(named).decode())
            is_moved = source.location.startswith(old)
            writer.put_source(source._replace(location=relocated(source.location), mounts="[]") if is_moved else source)
        for place in moved:
            writer.drop_place(place.location)
        locations = ((relocated(place.location), place.mark) for place in moved)
        writer.put_places([PlaceRow(location, mark, mount_of(location)) for location, mark in locations])


def follow_moved_project(database: Database, settings: Settings) -> None:
    """The folders beside an embedded log's home are the project's own, so they go where the home goes."""
    home = Path(as_text(os.path.realpath(settings.home)))
    reader = LogReader(database)
    stored = reader.property(PROJECT)
    before = json.decode(stored, type=_Project) if stored else _Project(str(_earlier_home(reader, settings, home)))
    if stored and before.home == str(home):
        return
    old = Path(before.home)
    if old != home:
        is_home_alone = old.parent.is_dir() and not (old / LOG_FILE).exists()
        is_home_alone = is_home_alone or (bool(stored) and _project_has_stayed(reader, settings, old, home))
        pair = (old, home) if is_home_alone or old.parent == home.parent else (old.parent, home.parent)
        source, target = (f"{FOLDER}{str(each).rstrip('/')}/" for each in pair)
        relocate(database, source, target, f"move-{before.moves}")
    with transaction(database) as writer:
        writer.put_property(PROJECT, json.encode(_Project(str(home), before.moves + 1)).decode())


def _project_has_stayed(reader: LogReader, settings: Settings, old_home: Path, home: Path) -> bool:
    """Whether only the home was copied: the settings still lead to the old folders, and none has come along."""
    project = f"{FOLDER}{str(old_home.parent).rstrip('/')}/"
    places = {location for location in reader.places() if location.startswith(project)}
    if any((home.parent / location.removeprefix(project) / MARK_KEY).exists() for location in places):
        return False
    configured = {site.destination.location for site in destinations.configured(settings).values()}
    return Path(settings.base).resolve() == old_home.parent or not places.isdisjoint(configured)


def _earlier_home(reader: LogReader, settings: Settings, home: Path) -> Path:
    """Format 1 did not note its home. It has moved if its output is now found in the same folder of this project."""
    project = f"{FOLDER}{home.parent}"
    own = {site.destination.location for site in destinations.configured(settings).values()}
    for status in reader.latest(Selection(), _SAMPLED_DOCUMENTS):
        # A document that was handled here may simply have gone to two folders of one name.
        seen_at = [each.location for each in status.summary.outputs] + [
            FOLDER + each for each in status.summary.sources
        ]
        if any(each.startswith(f"{project}/") for each in seen_at):
            continue
        for output in (each for each in status.summary.outputs if each.markdown and each.location.startswith(FOLDER)):
            if output.location in own:
                continue
            old = Path(output.location.removeprefix(FOLDER))
            for parent in old.parents:
                if (home.parent / old.relative_to(parent) / str(output.markdown)).is_file():
                    return parent / home.name
    return home

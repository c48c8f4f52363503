"""Setting destinations up, and following those that have moved."""

from collections.abc import Iterable
from contextlib import suppress

from docsaga.events.log.mirrors import count_mirrored
from docsaga.events.log.reading import read_samples
from docsaga.events.log.rows import PlaceRow
from docsaga.events.log.writing import transaction
from docsaga.events.logger import log
from docsaga.participants.errors import WorkError
from docsaga.participants.stores import marks
from docsaga.participants.stores.folder import FolderStore, checking_mark
from docsaga.participants.stores.interface import Store
from docsaga.settings import destinations
from docsaga.sources.listed_names import hide_names_again
from docsaga.wiring.relocation import relocate
from docsaga.wiring.resources import Resources

_MAX_SAMPLE = 20


def set_up(resources: Resources, store: Store) -> Store:
    """For a command that a person gave. A plain folder that was removed is made again, and one on a drive is not.

    Gives the store, which from now on checks its mark.
    """
    known, found = resources.reader.places().get(store.location), _mark_if_readable(store)
    if known and found != known.mark and (found or not _is_plain(known)):
        raise marks.not_there(store.location, is_another=found is not None)
    if not known and not found and isinstance(store, FolderStore):
        marks.require_sample(store, sample_of(resources, store))
    # If the drive goes now, its mount point must not be given the mark.
    mark = marks.set_up(checking_mark(store, found) if found else store, known.mark if known else None)
    if known is None:
        remember(resources, store, mark)
    elif found is None and (folder := marks.folder_of(store.location)):
        hide_known_names(resources, store)
        log.warning(
            f"{folder} was missing or had lost its {marks.MARK_KEY}, so it has been set up again. If you moved it, "
            "the files in the moved folder are no longer tracked, and `docsaga delete` will not remove them."
        )
    return checking_mark(store, mark)


def hide_known_names(resources: Resources, store: Store) -> None:
    """For a folder that has been made again. A mirror's is closed by its next pass."""
    closed = [each.row.id for each in resources.reader.mentioning(store.location) if each.summary.access]
    if len(closed) > count_mirrored(resources.database, closed):
        hide_names_again(store.location)


def set_up_if_removed(resources: Resources, locations: Iterable[str]) -> set[str]:
    """Returns the locations that it has set up. For any other, the worker reports what is wrong."""
    done = set()
    for location in locations:
        store = resources.store_at(location, any_folder=True)
        if not isinstance(store, FolderStore) or _mark_if_readable(store):
            continue
        if location in resources.reader.places() or resources.settings.broker_url is None:
            with suppress(WorkError):
                set_up(resources, store)
                done.add(location)
    return done


def marked_folder(resources: Resources, location: str) -> Store | None:
    """The store of a folder that the log has delivered to, which checks its mark."""
    known = resources.reader.places().get(location) if marks.folder_of(location) else None
    store = resources.store_at(location, any_folder=True) if known else None
    return checking_mark(store, known.mark) if store and known else None


def follow_moved_destinations(resources: Resources) -> None:
    """Relocates a folder whose mark is gone from its old path, and is now at a configured destination."""
    known = resources.reader.places()
    by_mark = {place.mark: place for place in known.values() if marks.folder_of(place.location)}
    for site in destinations.configured(resources.settings).values() if by_mark else ():
        if site.destination.location in known or not marks.folder_of(site.destination.location):
            continue
        if old := by_mark.get(_mark_if_readable(site.open()) or ""):
            before = resources.store_at(old.location, any_folder=True)
            if before is None or _mark_if_readable(before) != old.mark:
                relocate(resources.database, old.location, site.destination.location)


def sample_of(resources: Resources, store: Store) -> list[str]:
    """Some of the keys that have been delivered there."""
    with resources.database.reading() as connection:
        noted = read_samples(connection).get(store.location, ())
    outputs = (
        each for status in resources.reader.mentioning(store.location, _MAX_SAMPLE) for each in status.summary.outputs
    )
    return [*noted, *(key for each in outputs if each.location == store.location for key in each.keys[-1:])]


def _is_plain(place: PlaceRow) -> bool:
    """Whether its file system is mounted, and it is not the mount point itself."""
    return place.mount == marks.mount_of(place.location) and place.mount != marks.folder_of(place.location)


def _mark_if_readable(store: Store) -> str | None:
    with suppress(WorkError):
        return marks.read_mark(store)
    return None


def remember(resources: Resources, store: Store, mark: str) -> None:
    with transaction(resources.database) as writer:
        writer.put_places([PlaceRow(store.location, mark, marks.mount_of(store.location))])

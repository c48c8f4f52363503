"""Setting destinations up, and following those that have moved."""

import time
from collections.abc import Iterable
from contextlib import suppress

from docsaga.errors import UsageError
from docsaga.events.log.reading import read_samples
from docsaga.events.log.rows import PlaceRow
from docsaga.events.log.writing import transaction
from docsaga.events.logger import log
from docsaga.participants.errors import WorkError
from docsaga.participants.stores import marks
from docsaga.participants.stores.folder import FolderStore, checking_mark
from docsaga.participants.stores.interface import Store
from docsaga.settings import destinations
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
        marks.require_sample(store, _sample(resources, store))
    # If the drive goes now, its mount point must not be given the mark.
    mark = marks.set_up(checking_mark(store, found) if found else store, known.mark if known else None)
    if known is None:
        _remember(resources, store, mark)
    elif found is None and (folder := marks.folder_of(store.location)):
        log.warning(
            f"{folder} was missing or had lost its {marks.MARK_KEY}, so it has been set up again. If you moved it, "
            "the files in the moved folder are no longer tracked, and `docsaga delete` will not remove them."
        )
    return checking_mark(store, mark)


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


def require_gone(resources: Resources, store: Store, *, force: bool) -> None:
    """Before a `reset`: the destination has been used, and its drive is not merely unmounted."""
    known = resources.reader.places().get(store.location) if resources.has_log else None
    is_configured = destinations.at_location(resources.settings, store.location, any_folder=False)
    if not (known or is_configured or force or (resources.has_log and _sample(resources, store))):
        raise UsageError(
            f"Nothing has been delivered to {marks.folder_of(store.location)}, so there is nothing to reset. "
            "Check the name, or add --force."
        )
    if known and known.mount != marks.mount_of(store.location) and not force:
        raise UsageError(
            f"{marks.folder_of(store.location)} was on the file system at {known.mount}, and is now on that at "
            f"{marks.mount_of(store.location)}. Mount the drive, or add --force."
        )


def reset(resources: Resources, store: Store, *, is_dropped: bool) -> bool:
    """Sets up a destination in place of one that is gone for good. False if nothing needs it any longer."""
    is_configured = destinations.at_location(resources.settings, store.location, any_folder=False)
    if is_dropped and not (is_configured or _sample(resources, store) or resources.reader.unfinished(time.time())):
        with transaction(resources.database) as writer:
            writer.drop_place(store.location)
        return False
    known = resources.reader.places().get(store.location)
    _remember(resources, store, marks.set_up(store, known.mark if known else None))
    return True


def move(resources: Resources, old: str, new: str, *, force: bool) -> int:
    """Both are locations. Returns how many documents were changed."""
    for place in (each for each in resources.reader.places().values() if each.location.startswith(old) and not force):
        location = new + place.location.removeprefix(old)
        store = resources.store_at(location, any_folder=True)
        if store is None or marks.read_mark(store) != place.mark:
            raise UsageError(
                f"{marks.folder_of(location) or location} lacks the {marks.MARK_KEY} of {place.location}. "
                "Copy that file too, or add --force."
            )
    changed = relocate(resources.database, old, new)
    for place in (each for each in resources.reader.places().values() if each.location.startswith(new) and force):
        if store := resources.store_at(place.location, any_folder=True):
            _remember(resources, store, marks.set_up(store, place.mark))
    return changed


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


def expire_fences(resources: Resources) -> None:
    """A folder that cannot be used is left until next time."""
    for place in resources.reader.places().values():
        if isinstance(store := resources.store_at(place.location, any_folder=True), FolderStore):
            with suppress(WorkError):
                store.with_mark(place.mark).expire_tombstones()


def _sample(resources: Resources, store: Store) -> list[str]:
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


def _remember(resources: Resources, store: Store, mark: str) -> None:
    with transaction(resources.database) as writer:
        writer.put_places([PlaceRow(store.location, mark, marks.mount_of(store.location))])

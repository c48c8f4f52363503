"""The upkeep of destinations: resetting one that is gone, relocating one, and expiring its fences."""

import time
from contextlib import suppress

from docsaga.client.places import hide_known_names, remember, sample_of
from docsaga.errors import UsageError
from docsaga.events.log.writing import transaction
from docsaga.participants.errors import WorkError
from docsaga.participants.stores import marks
from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import Store
from docsaga.settings import destinations
from docsaga.wiring.relocation import relocate_documents, relocate_places
from docsaga.wiring.resources import Resources


def require_gone(resources: Resources, store: Store, *, force: bool) -> None:
    """Before a `reset`: the destination has been used, and its drive is not merely unmounted."""
    known = resources.reader.places().get(store.location) if resources.has_log else None
    is_configured = destinations.at_location(resources.settings, store.location, any_folder=False)
    if not (known or is_configured or force or (resources.has_log and sample_of(resources, store))):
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
    if is_dropped and not (is_configured or sample_of(resources, store) or resources.reader.unfinished(time.time())):
        with transaction(resources.database) as writer:
            writer.drop_place(store.location)
        return False
    known = resources.reader.places().get(store.location)
    remember(resources, store, marks.set_up(store, known.mark if known else None))
    hide_known_names(resources, store)
    return True


def move(resources: Resources, old: str, new: str, *, force: bool) -> int | None:
    """Both are locations. Returns how many documents were changed, or None if the log knows no destination there."""
    for place in (each for each in resources.reader.places().values() if each.location.startswith(old) and not force):
        location = new + place.location.removeprefix(old)
        store = resources.store_at(location, any_folder=True)
        if store is None or marks.read_mark(store) != place.mark:
            raise UsageError(
                f"{marks.folder_of(location) or location} lacks the {marks.MARK_KEY} of {place.location}. "
                "Copy that file too, or add --force."
            )
    changed = relocate_documents(resources.database, old, new)
    if not (changed or any(each.startswith(old) for each in resources.reader.places())):
        return None
    relocate_places(resources.database, old, new)
    for place in (each for each in resources.reader.places().values() if each.location.startswith(new) and force):
        if store := resources.store_at(place.location, any_folder=True):
            remember(resources, store, marks.set_up(store, place.mark))
    return changed


def expire_fences(resources: Resources) -> None:
    """A folder that cannot be used is left until next time."""
    for place in resources.reader.places().values():
        if isinstance(store := resources.store_at(place.location, any_folder=True), FolderStore):
            with suppress(WorkError):
                store.with_mark(place.mark).expire_tombstones()

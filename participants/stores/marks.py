"""A destination's mark: a random id in its root, which tells it from an empty mount point or another folder."""

import os
import secrets
from collections.abc import Iterable, Sequence

from docsaga.events.plans import FOLDER
from docsaga.participants.errors import UNMARKED, UnhealthyError
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.interface import Condition, Stamp, Store, retry_on_conflict

MARK_KEY = ".docsaga-mark"


def folder_of(location: str) -> str | None:
    return location.removeprefix(FOLDER).rstrip("/") or "/" if location.startswith(FOLDER) else None


def is_missing_folder(store: Store) -> bool:
    folder = folder_of(store.location)
    return folder is not None and not os.path.lexists(folder)


def read_mark(store: Store) -> str | None:
    return None if is_missing_folder(store) else small_objects.as_line(small_objects.read(store, MARK_KEY))


def set_up(store: Store, mark: str | None = None) -> str:
    """Makes the place if it is missing, and marks it unless it has a mark. Returns the mark that it then has."""
    store.prepare()

    def attempt() -> str:
        head = store.head(MARK_KEY)
        if found := read_mark(store):
            return found
        new = mark or secrets.token_hex(12)
        small_objects.write(store, MARK_KEY, f"{new}\n".encode(), Condition(head, Stamp("", 0)))
        return new

    return retry_on_conflict(attempt)


def require_mark(store: Store, mark: str) -> None:
    found = read_mark(store)
    if found is None and folder_of(store.location) is None:
        # A bucket cannot be unmounted, and its lifecycle rules may expire any object.
        found = set_up(store, mark)
    require_match(store.location, found, mark)


def require_sample(store: Store, keys: Sequence[str]) -> None:
    """A folder that was delivered to before it had a mark is known only by its output, so some must be seen."""
    if keys and not read_mark(store) and (is_missing_folder(store) or not any(store.head(key).exists for key in keys)):
        raise not_there(store.location)


def require_match(location: str, found: str | None, mark: str) -> None:
    if found != mark:
        raise not_there(location, is_another=found is not None)


def not_there(location: str, *, is_another: bool = False) -> UnhealthyError:
    place = folder_of(location) or location
    cause = f"has a different {MARK_KEY}" if is_another else f"is missing or has no {MARK_KEY}"
    message = (
        f"{place} {cause}, so it is not the destination that docsaga delivered to. If it is on a drive, mount that. "
        "If it has moved, run `docsaga relocate OLD NEW`. If it is gone for good, run `docsaga reset` on it."
    )
    return UnhealthyError(UNMARKED, message, acted=False)


def mount_of(location: str, points: Iterable[str] = ()) -> str:
    """The mount point of the file system that a folder is on, or would be made on. Empty for other stores."""
    if folder_of(location) is None:
        return ""
    above = (each for each in points or mount_points() if location.startswith(f"{FOLDER}{each.rstrip('/')}/"))
    return max(above, key=len, default="/")


def mount_points() -> dict[str, str]:
    """Each with the type of its file system."""
    import psutil

    return {each.mountpoint: each.fstype for each in psutil.disk_partitions(all=True)}

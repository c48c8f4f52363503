"""Destinations: those in the settings, and folders that are named on the command line."""

import difflib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from docsaga.errors import UsageError
from docsaga.events.plans import FOLDER, Destination
from docsaga.participants.intake.naming import as_text, digest
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import FolderSettings, StoreSettings, location_of
from docsaga.settings.schema import Settings

DEFAULT_NAME = "out"


class Site(NamedTuple):
    """A destination, with what it takes to reach it."""

    destination: Destination
    store_settings: StoreSettings
    setting: str

    def open(self) -> Store:
        return open_store(self.store_settings, setting=self.setting)


def configured(settings: Settings) -> dict[str, Site]:
    if not settings.destinations:
        site = folder(str(Path(settings.base, DEFAULT_NAME)))
        # A home that is used from several folders has several of these, and each needs a worker of its own.
        if settings.broker_url or Path(settings.home).parent == Path(settings.base):
            site = site._replace(destination=replace(site.destination, slug=DEFAULT_NAME))
        return {DEFAULT_NAME: site}
    return {
        name: Site(
            Destination(name, name, location_of(store), ("markdown",) if store.content == "pictures" else ()),
            store,
            f"destinations.{name}",
        )
        for name, store in settings.destinations.items()
    }


def folder(path: str) -> Site:
    store = FolderSettings(path=os.path.realpath(path))
    location = location_of(store)
    if as_text(location) != location:
        raise UsageError(f"The path of the folder {as_text(path)} is not UTF-8. Deliver to another folder.")
    return Site(Destination(store.path, _slug_of_folder(location), location), store, "--to")


def is_unconfigured_folder(destination: Destination) -> bool:
    return re.fullmatch("folder-[0-9a-f]{10}", destination.slug) is not None


def _slug_of_folder(location: str) -> str:
    return f"folder-{digest(location)[:10]}"


def named(settings: Settings, names: Iterable[str], base: str = "") -> list[Site]:
    """For the command line, where a name that is not configured is a folder. No names means all that are."""
    known = configured(settings)
    sites = []
    for name in names:
        if not name.strip() or "://" in name:
            raise UsageError("--to takes a folder, or the name of a destination that the settings define.")
        if name.startswith("rclone:"):
            raise UsageError(
                "A remote of rclone's can only be a source. Deliver to a folder, and copy that with rclone."
            )
        _require_no_misspelling(settings, name, base)
        sites.append(known[name] if name in settings.destinations else at_place(known, folder(str(Path(base, name)))))
    return sites or list(known.values())


def _require_no_misspelling(settings: Settings, name: str, base: str) -> None:
    if name in settings.destinations or "/" in name or os.path.isdir(Path(base, name)):  # noqa: PTH112
        return
    names = {each.lower(): each for each in settings.destinations}
    for close in difflib.get_close_matches(name.lower(), names, 1, 0.7):
        raise UsageError(
            f'There is no destination "{name}". Did you mean {names[close]}? For a new folder, write ./{name}.'
        )


def at_place(known: dict[str, Site], site: Site) -> Site:
    """The configured destination that is the same folder, if there is one: its worker can serve it."""
    wanted = (site.destination.location, ())
    return next(
        (each for each in known.values() if (each.destination.location, each.destination.omits) == wanted), site
    )


def at_location(settings: Settings, location: str, *, any_folder: bool) -> Site | None:
    """`any_folder` is for commands that this machine's own user started, not for those from a broker."""
    for site in configured(settings).values():
        if site.destination.location == location:
            return site
    if any_folder and location.startswith(FOLDER):
        site = folder(location.removeprefix(FOLDER))
        # A link that now stands in the path would lead somewhere else.
        return site if site.destination.location == location else None
    return None


def distinct(sites: Iterable[Site]) -> tuple[Destination, ...]:
    """Two names for one place are one destination, which gets all that either would."""
    by_location: dict[str, Destination] = {}
    for destination, _, _ in sites:
        if destination.location not in by_location or by_location[destination.location].omits:
            by_location[destination.location] = destination
    return tuple(by_location.values())
